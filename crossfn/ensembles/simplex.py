"""Minimising a loss over the simplex: weights that are at least 0 and sum to 1."""

from collections.abc import Callable

import numpy as np

from crossfn.core.values import Array


def least_norm(errors: Array) -> Array:
    """The point w of the simplex that minimises |errors @ w|, exactly.

    It is u / Σu for the u ≥ 0 that minimises |errors @ u|² + (1 - Σu)², which is non-negative least squares.
    """
    from scipy.optimize import nnls

    count = errors.shape[1]
    norms = np.linalg.norm(errors, axis=0)
    if not norms.all():  # a learner with no error at all
        return corner(count, int(norms.argmin()))
    # Each column is scaled to length 1, so that a wild learner cannot drown the others in rounding.
    # R of the QR decomposition has the same |R @ u| as the errors, in far fewer rows.
    triangle = np.linalg.qr(errors / norms, mode="r")
    system = np.vstack([triangle, norms.min() / norms])
    wanted = corner(len(system), -1)  # no error, and a sum of 1
    scaled, _ = nnls(system, wanted, maxiter=100 * count)
    found = scaled / norms
    return np.asarray(found / found.sum())


def most_likely(likelihoods: Array, shares: Array) -> Array:
    """The mixture weights w that maximise Σ share log(likelihoods @ w), by Newton's method.

    With r = (likelihoods @ w') / (likelihoods @ w), log r is 1/2 - (r - 2)² / 2 to second order about r = 1. So the
    Newton point w' minimises Σ share (r - 2)² on the simplex, which `least_norm` solves exactly.
    """
    weights = np.full(likelihoods.shape[1], 1 / likelihoods.shape[1])
    for _ in range(100):
        mixed = likelihoods @ weights
        errors = (likelihoods / mixed[:, None] - 2) * np.sqrt(shares)[:, None]
        move = least_norm(errors) - weights
        change = likelihoods @ move / mixed  # r - 1, for each row
        slope = shares @ change
        length = np.abs(move).max()
        if length < 1e-8 or slope < 1e-14:
            return np.asarray(weights + move if length < 1e-4 else weights)
        # Armijo's rule: halve the step until it gains a tenth of what the slope promises.
        size = 1.0
        while shares @ np.log1p(size * change) < 0.1 * size * slope and size > 1e-9:
            size /= 2
        weights = weights + size * move
    return weights


def search(mean_loss: Callable[[Array], float], count: int) -> Array:
    """The minimum of any convex loss, by sequential quadratic programming. It is never worse than the best corner."""
    from scipy.optimize import LinearConstraint, minimize

    best_corner = min(np.eye(count), key=mean_loss)
    unit = abs(mean_loss(best_corner)) or 1.0
    result = minimize(
        lambda weights: mean_loss(weights) / unit,
        (best_corner + 1 / count) / 2,
        method="SLSQP",
        bounds=[(0, 1)] * count,
        constraints=LinearConstraint(np.ones(count), 1, 1),
        options={"ftol": 1e-12, "maxiter": 300},
    )
    found = result.x.clip(0)
    return np.asarray(min(best_corner, found / found.sum(), key=mean_loss))


def corner(count: int, at: int) -> Array:
    """All the weight on one."""
    weights = np.zeros(count)
    weights[at] = 1
    return weights
