"""Ridge regression from moments, which merge, so that all folds and penalties share one pass over the rows."""

import attrs
import numpy as np

from crossfn.core.values import Array
from crossfn.data.tables import Matrix


@attrs.frozen(eq=False)
class Moments:
    """Of some rows, with z for a row's predictors and then its outcome."""

    rows: int
    weight: float  # Σw
    mean: Array  # Σwz / Σw
    scatter: Array  # Σw (z - mean)(z - mean)ᵀ


def moments(x: Array, y: Array, weights: Array | None, positions: Array) -> Moments:
    width = x.shape[1] + 1
    if weights is not None:
        positions = positions[weights[positions] > 0]
    if not len(positions):
        return Moments(0, 0.0, np.zeros(width), np.zeros((width, width)))
    x = gather(x, positions)
    y = y[positions]
    w = np.ones(len(y)) if weights is None else weights[positions]
    mean = np.append(w @ x, w @ y) / w.sum()
    x -= mean[:-1]
    y = y - mean[-1]
    if weights is not None:
        x *= np.sqrt(w)[:, None]
        y *= np.sqrt(w)
    scatter = np.empty((width, width))
    scatter[:-1, :-1] = x.T @ x
    scatter[-1, :-1] = scatter[:-1, -1] = y @ x
    scatter[-1, -1] = y @ y
    return Moments(len(y), float(w.sum()), mean, scatter)


def gather(x: Array, positions: Array) -> Array:
    """A copy of some rows of `x`, read along whichever axis is contiguous."""
    return x.take(positions, axis=0) if x.flags.c_contiguous else x.T.take(positions, axis=1).T


def merge(a: Moments, b: Moments) -> Moments:
    """The moments of both sets of rows, by Chan, Golub and LeVeque's pairwise update.

    With d between the means, scatter = scatter_a + scatter_b + d dᵀ weight_a weight_b / (weight_a + weight_b).
    """
    if not a.rows:
        return b
    if not b.rows:
        return a
    weight = a.weight + b.weight
    share = b.weight / weight
    apart = b.mean - a.mean
    scatter = a.scatter + b.scatter + a.weight * share * np.outer(apart, apart)
    return Moments(a.rows + b.rows, weight, a.mean + share * apart, scatter)


def solve(of: Moments, penalties: Array) -> tuple[Array, Array]:
    """Coefficients (a column a penalty) and intercepts, in original units.

    On standardised columns, ridge is β = (XᵀX + λI)⁻¹ Xᵀy. With the eigendecomposition XᵀX = V S Vᵀ, that is
    V (Vᵀ Xᵀy) / (S + λ), so one decomposition serves every λ.
    """
    if not of.rows:
        raise ValueError("All the training rows have weight 0. Give more rows a positive weight.")
    x_mean, y_mean = of.mean[:-1], of.mean[-1]
    scale = inverse_sd(x_mean, np.diag(of.scatter)[:-1] / of.weight)
    scatter = of.scatter * (of.rows / of.weight)  # weights are relative: they average 1
    xx = scatter[:-1, :-1] * np.outer(scale, scale)
    xy = scatter[-1, :-1] * scale
    sizes, axes = np.linalg.eigh(xx)
    is_real = sizes > 1e-13 * sizes.max(initial=0)  # the rest is collinearity, and gets the least-norm solution
    sizes, axes = sizes[is_real], axes[:, is_real]
    along_axes = (xy @ axes)[:, None] / (sizes[:, None] + penalties)
    coef = scale[:, None] * (axes @ along_axes)
    return coef, y_mean - x_mean @ coef


def inverse_sd(mean: Array, variance: Array) -> Array:
    """What standardises each column: 0 for one that is constant up to rounding."""
    sd = np.sqrt(np.maximum(variance, 0))
    return np.asarray(np.divide(1, sd, out=np.zeros_like(sd), where=sd > 1e-13 * np.abs(mean)))


def standardised(x: Matrix, shares: Array) -> tuple[Matrix, Array, Array]:
    """`(x - centre) * scale`, with that centre and scale. A sparse column is centred only if it is mostly full."""
    mean = shares @ x
    if isinstance(x, np.ndarray):
        centred = x - mean
        scale = inverse_sd(mean, np.einsum("i,ij,ij->j", shares, centred, centred))
        centred *= scale
        return centred, mean, scale
    from scipy import sparse

    is_mostly_full = 2 * mean**2 > shares @ x.power(2)  # for a column of 0 and 1: more than half are 1
    centre = np.where(is_mostly_full, mean, 0)
    ones = sparse.csr_array(np.ones((x.shape[0], 1)))
    centred = sparse.csr_array(x) - ones @ sparse.csr_array(centre[None, :])
    # The variance is E (x - c)² - (E x - c)², about any c.
    scale = inverse_sd(mean, shares @ centred.power(2) - (mean - centre) ** 2)
    return centred.multiply(scale).tocsr(), centre, scale
