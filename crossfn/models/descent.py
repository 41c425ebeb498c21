"""Linear models under a lasso penalty or any loss with a gradient. With s for the scale of the outcome, each minimises

    Σ weight loss + penalty ((1 - l1) |β|² / 2 + l1 |β|₁)

for the outcome in units of s, on standardised columns. Squared error, absolute error and Poisson deviance count half.
"""

from collections.abc import Iterator

import attrs
import numpy as np

from crossfn.core.values import Array
from crossfn.data.tables import Matrix
from crossfn.data.task import Task
from crossfn.scoring.losses import Loss, Poisson, Quantile, Squared

Solution = tuple[Array, Array]  # slopes, as columns by scores, and offsets
EXACT = {"ftol": 1e-13, "gtol": 1e-8, "maxiter": 2000}
ROUGH = {"ftol": 1e-7, "gtol": 1e-8, "maxiter": 200}  # good enough to compare penalties by


def descend(task: Task, x: Matrix, penalties: Array, l1: float, loss: Loss, *, exact: bool) -> Iterator[Solution]:
    """A solution for each of the falling `penalties`. Each starts from the one before."""
    weights = task.unit_weights()
    centre, scale = _units(task.target, weights, loss)
    y = task.target if task.classes else (task.target - centre) / scale
    if isinstance(loss, Squared) and isinstance(x, np.ndarray) and x.shape[1]:
        solutions = _by_coordinates(x, y, weights, penalties, l1, exact)
    else:
        offsets = loss.start(y, weights, task.need_outcome("linear()").width)
        solutions = _by_quasi_newton(_Problem(x, y, weights, l1, exact), penalties, loss, offsets)
    return ((scale * slopes, centre + scale * offsets) for slopes, offsets in solutions)


def _units(y: Array, weights: Array, loss: Loss) -> tuple[float, float]:
    """For the losses that no shift or stretch of the outcome changes, so that none changes the penalty either."""
    if not isinstance(loss, Squared | Quantile):
        return 0.0, 1.0
    centre = float(loss.start(y, weights, 1)[0])
    power = 2 if isinstance(loss, Squared) else 1
    return centre, float(np.average(np.abs(y - centre) ** power, weights=weights) ** (1 / power)) or 1.0


def _by_coordinates(x: Array, y: Array, weights: Array, penalties: Array, l1: float, exact: bool) -> Iterator[Solution]:
    """scikit-learn's coordinate descent, for centred `x` and `y`."""
    from sklearn.linear_model import enet_path

    x = np.asfortranarray(x * np.sqrt(weights)[:, None])
    y = y * np.sqrt(weights)
    sums = {"precompute": x.T @ x, "Xy": y @ x} if len(y) > x.shape[1] else {"precompute": False}
    options = {"l1_ratio": l1, "tol": 1e-8 if exact else 1e-4, "max_iter": 5000, "check_input": False, **sums}
    slopes = np.zeros((x.shape[1], 1))
    for penalty in penalties:
        _, slopes, _ = enet_path(x, y, alphas=[penalty / len(y)], coef_init=slopes[:, 0].copy(), **options)
        yield slopes, np.zeros(1)


def _by_quasi_newton(problem: "_Problem", penalties: Array, loss: Loss, offsets: Array) -> Iterator[Solution]:
    solution = np.zeros((problem.x.shape[1], len(offsets))), offsets
    smooth = [loss]
    if isinstance(loss, Quantile):  # its corner is rounded, less each time
        widths = [0.1, 0.01, 0.001] if problem.exact else [0.05]
        smooth = [_Rounded(loss.level, width) for width in widths]
    for penalty in penalties:
        for one in smooth:
            solution = problem.solve(one, penalty, solution)
        yield solution


@attrs.frozen(eq=False)
class _Problem:
    x: Matrix
    y: Array
    weights: Array
    l1: float
    exact: bool

    def solve(self, loss: Loss, penalty: float, start: Solution) -> Solution:
        """By L-BFGS-B. Each slope is a rise less a fall, both at least 0, which makes |β|₁ their plain sum."""
        from scipy.optimize import Bounds, minimize

        slopes, offsets = start
        shares = self.weights / len(self.y) * (0.5 if isinstance(loss, Squared | Poisson) else 1)
        lasso, ridge = penalty / len(self.y) * np.array([self.l1, 1 - self.l1])

        def unpack(packed: Array) -> Solution:
            rise, fall = packed[: 2 * slopes.size].reshape(2, *slopes.shape)
            return rise - fall, packed[2 * slopes.size :]

        def value_and_gradient(packed: Array) -> tuple[float, Array]:
            beta, intercepts = unpack(packed)
            score = self.x @ beta + intercepts
            value = shares @ loss(self.y, loss.predict(score))
            value += ridge * np.sum(beta**2) / 2 + lasso * packed[: 2 * slopes.size].sum()
            pulls = shares[:, None] * loss.gradient(self.y, score)
            by_slope = np.ravel(self.x.T @ pulls + ridge * beta)
            return float(value), np.concatenate([lasso + by_slope, lasso - by_slope, pulls.sum(axis=0)])

        packed = np.concatenate([slopes.clip(0).ravel(), (-slopes).clip(0).ravel(), offsets])
        lowest = np.append(np.zeros(2 * slopes.size), np.full(len(offsets), -np.inf))
        options = EXACT if self.exact else ROUGH
        found = minimize(
            value_and_gradient, packed, jac=True, method="L-BFGS-B", bounds=Bounds(lowest), options=options
        )
        return unpack(found.x)


@attrs.frozen(eq=False, repr=False)
class _Rounded(Loss):
    """The pinball loss, with a parabola in place of its corner for errors within `width`."""

    level: float
    width: float

    def __call__(self, y: Array, prediction: Array) -> Array:
        error = prediction[:, 0] - y
        near = np.minimum(np.abs(error), self.width)
        rounded_size = np.abs(error) - near + near**2 / (2 * self.width)
        return np.asarray(rounded_size / 2 + (0.5 - self.level) * error)

    def gradient(self, y: Array, score: Array) -> Array:
        rounded_sign = ((score - y[:, None]) / self.width).clip(-1, 1)
        return np.asarray(rounded_sign / 2 + 0.5 - self.level)
