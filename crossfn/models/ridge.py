"""Ridge regression from moments, which merge, so that all folds and penalties share one pass over the rows."""

from typing import Any

import attrs
import numpy as np

from crossfn.core.foreign import is_sparse
from crossfn.core.values import Array


@attrs.frozen(eq=False)
class Moments:
    """The weighted means and centred cross products of the predictors, with the outcome as the last column."""

    rows: int
    weight: float
    mean: Array
    scatter: Array


def moments(x: Array, y: Array, weights: Array | None, positions: Array) -> Moments:
    width = x.shape[1] + 1
    positions = positions if weights is None else positions[weights[positions] > 0]
    if not len(positions):
        return Moments(0, 0.0, np.zeros(width), np.zeros((width, width)))
    block, y = gather(x, positions), y[positions]
    w = np.ones(len(y)) if weights is None else weights[positions]
    mean = np.append(w @ block, w @ y) / w.sum()
    block -= mean[:-1]
    y = y - mean[-1]
    if weights is not None:
        block *= np.sqrt(w)[:, None]
        y *= np.sqrt(w)
    scatter = np.empty((width, width))
    scatter[:-1, :-1], scatter[-1, -1] = block.T @ block, y @ y
    scatter[-1, :-1] = scatter[:-1, -1] = y @ block
    return Moments(len(y), float(w.sum()), mean, scatter)


def gather(x: Array, positions: Array) -> Array:
    """Rows of `x`, read along whichever axis is contiguous."""
    return x.take(positions, axis=0) if x.flags.c_contiguous else x.T.take(positions, axis=1).T


def merge(a: Moments, b: Moments) -> Moments:
    if not (a.rows and b.rows):
        return a if a.rows else b
    weight, apart = a.weight + b.weight, b.mean - a.mean
    share = b.weight / weight
    scatter = a.scatter + b.scatter + a.weight * share * np.outer(apart, apart)
    return Moments(a.rows + b.rows, weight, a.mean + share * apart, scatter)


def inverse_sd(mean: Array, variance: Array) -> Array:
    """What standardises each column: 0 for one that is constant up to rounding."""
    sd = np.sqrt(np.maximum(variance, 0))
    return np.asarray(np.divide(1, sd, out=np.zeros_like(sd), where=sd > 1e-13 * np.abs(mean)))


def standardised(x: Any, shares: Array) -> tuple[Any, Array, Array]:
    """`(x - centre) * scale`, with that centre and scale. A sparse column is centred only if it is mostly full."""
    mean = shares @ x
    if not is_sparse(x):
        x = x - mean
        scale = inverse_sd(mean, np.einsum("i,ij,ij->j", shares, x, x))
        return np.multiply(x, scale, out=x), mean, scale
    from scipy import sparse

    centre = np.where(2 * mean**2 > shares @ x.power(2), mean, 0)
    x = sparse.csr_array(x) - sparse.csr_array(np.ones((x.shape[0], 1))) @ sparse.csr_array(centre[None, :])
    scale = inverse_sd(mean, shares @ x.power(2) - (mean - centre) ** 2)
    return x.multiply(scale).tocsr(), centre, scale


def solve(of: Moments, penalties: Array) -> tuple[Array, Array]:
    """Coefficients (a column a penalty) and intercepts, in original units, from one eigendecomposition."""
    if not of.rows:
        raise ValueError("All the training rows have weight 0. Give more rows a positive weight.")
    scale = inverse_sd(of.mean[:-1], np.diag(of.scatter)[:-1] / of.weight)
    scatter = of.scatter * (of.rows / of.weight)  # weights are relative: they average 1
    sizes, axes = np.linalg.eigh(scatter[:-1, :-1] * np.outer(scale, scale))
    real = sizes > 1e-13 * sizes.max(initial=0)  # the rest is collinearity, and gets the least-norm solution
    along = (scatter[-1, :-1] * scale) @ axes[:, real]
    coef = scale[:, None] * (axes[:, real] @ (along[:, None] / (sizes[real, None] + penalties)))
    return coef, of.mean[-1] - of.mean[:-1] @ coef
