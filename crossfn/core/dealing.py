"""Stratification: an order of rows or groups in which dealing them out in turn balances the folds."""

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
        sizes = np.bincount(units)
        size_class = np.log2(sizes.max() / sizes).astype(np.int64)
        if strata is None:
            key = size_class
        else:
            typical = np.bincount(units, _bands(strata, len(strata))) / sizes
            key = _bands(typical, max(count // (4 * k), 2)) * 64 + size_class
    elif strata is None:
        return shuffled
    else:
        key = _bands(strata, max(count // k, 1))
    if key.max() < 2**16:  # numpy sorts 16-bit integers in linear time
        return shuffled[np.argsort(key.astype(np.uint16)[shuffled], kind="stable")]
    # Unique keys let the fast, unstable sort give the same order on every machine.
    return np.asarray(shuffled[np.sort(key[shuffled] * count + np.arange(count)) % count])


def _bands(values: Array, most: int) -> Array:
    """Classes (integers) as they are. Numbers by rank, in at most `most` bands that keep ties together."""
    if values.dtype.kind != "f":
        return values
    order = np.argsort(values)
    ordered = values[order]
    ranks = np.zeros(len(values), dtype=np.int64)
    np.cumsum(ordered[1:] != ordered[:-1], out=ranks[1:])
    bands = np.empty_like(ranks)
    bands[order] = ranks // -(-(int(ranks[-1]) + 1) // most)
    return bands
