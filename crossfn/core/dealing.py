"""Stratification: an order of rows or groups in which dealing them out in turn balances the folds."""

import math

import numpy as np

from crossfn.core.values import Array


def strata_order(
    count: int, strata: Array | None, units: Array | None, k: int, random: np.random.Generator | None
) -> Array:
    """The `count` rows or `units`, like next to like, and at random among the alike.

    Only the ranks of numeric strata matter, so shifting or scaling an outcome never changes its folds.
    """
    shuffled = np.arange(count) if random is None else random.permutation(count)
    if units is not None:
        likeness = _likeness_of_units(units, strata, max(count // (4 * k), 2))
    elif strata is not None:
        likeness = _bands(strata, max(count // k, 1))
    else:
        return shuffled
    return np.asarray(shuffled[_stable_order(likeness[shuffled])])


def _likeness_of_units(units: Array, strata: Array | None, bands: int) -> Array:
    """Equal for units with a like outcome, and with sizes within a factor of two."""
    sizes = np.bincount(units)
    size_class: Array = np.log2(sizes.max() / sizes).astype(np.int64)
    if strata is None:
        return size_class
    mean_rank = np.bincount(units, _bands(strata, len(strata))) / sizes
    return np.asarray(_bands(mean_rank, bands) * 64 + size_class)


def _stable_order(keys: Array) -> Array:
    if keys.max() < 2**16:  # numpy sorts 16-bit integers in linear time
        return np.argsort(keys.astype(np.uint16), kind="stable")
    # Unique keys let the fast, unstable sort give the same order on every machine.
    unique_keys = keys * len(keys) + np.arange(len(keys))
    return np.asarray(np.sort(unique_keys) % len(keys))


def _bands(values: Array, most: int) -> Array:
    """Classes (integers) as they are. Numbers by rank, in at most `most` bands that keep ties together."""
    if values.dtype.kind != "f":
        return values
    order = np.argsort(values)
    ordered = values[order]
    ranks = np.zeros(len(values), dtype=np.int64)
    np.cumsum(ordered[1:] != ordered[:-1], out=ranks[1:])
    ranks_per_band = math.ceil((ranks[-1] + 1) / most)
    bands = np.empty_like(ranks)
    bands[order] = ranks // ranks_per_band
    return bands
