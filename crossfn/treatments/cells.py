"""Sums by level over the training rows of many fits at once: one fit a fold, and last the fit on everything.

A cell is a level in a fit. No sum for a fold ever touches that fold's own rows, not even to subtract them.
"""

from collections.abc import Iterator

import attrs
import numpy as np

from crossfn.core.folds import Folds
from crossfn.core.summaries import blocks
from crossfn.core.values import Array


@attrs.frozen(eq=False)
class Fits:
    """Which rows each fit trains on, and which fit serves each row of the cross frame."""

    block: Array  # of each row
    trains_on: Array | None  # fits by blocks; None for a partition into too many folds for that
    rows: Array | slice  # the rows of the cross frame
    serving: Array
    count: int

    @classmethod
    def whole(cls, size: int) -> "Fits":
        return cls(np.zeros(size, dtype=np.int8), np.ones((1, 1)), slice(0), np.zeros(0, dtype=np.int8), 1)

    @classmethod
    def over(cls, folds: Folds) -> "Fits | None":
        if (cut := blocks(folds)) is None:
            return None if folds.labels is None else cls(folds.labels, None, slice(None), folds.labels, len(folds) + 1)
        if folds.labels is None and folds.uses.max() > 1:
            return None
        block, trains_on = cut[0], np.vstack([cut[1], np.ones(cut[1].shape[1])])
        if folds.labels is not None:
            return cls(block, trains_on, slice(None), block, len(trains_on))
        return cls(block.astype(np.int8), trains_on, folds.covered, folds.owners()[folds.covered], len(trains_on))

    def totals(self, values: Array | None) -> Array:
        """The sum of per-row `values` over each fit's training rows. None counts the rows."""
        if self.trains_on is not None:
            return np.asarray(self.trains_on @ np.bincount(self.block, values, self.trains_on.shape[1]))
        own = np.bincount(self.block, values).astype(float)
        return np.asarray(np.append(0, np.cumsum(own)) + np.append(np.cumsum(own[:0:-1])[::-1], [0, 0]))

    def training(self) -> Iterator[Array]:
        """For each fit, a mask of the blocks that it trains on."""
        if self.trains_on is not None:
            return iter(self.trains_on > 0)
        return (np.arange(self.count - 1) != fit for fit in range(self.count))

    def cells(self, slots: Array, size: int) -> "Cells":
        crowded = self.serving is self.block and self.count > 11 and self.count * size > max(2 * len(slots), 2**16)
        return (
            SparseCells.of(self, slots, size) if crowded or self.trains_on is None else DenseCells.of(self, slots, size)
        )


@attrs.frozen(eq=False)
class DenseCells:
    """Every level in every fit, as a fits-by-levels table."""

    trains_on: Array
    size: int
    source: Array  # each row's place in a blocks-by-levels table
    served: Array  # the cell of each row of the cross frame

    @classmethod
    def of(cls, fits: Fits, slots: Array, size: int) -> "DenseCells":
        assert fits.trains_on is not None
        source = np.multiply(fits.block, size, dtype=np.intp)
        source += slots
        served = source if fits.serving is fits.block else fits.serving.astype(np.intp) * size + slots[fits.rows]
        return cls(fits.trains_on, size, source, served)

    def sums(self, values: Array | None) -> Array:
        own = np.bincount(self.source, values, self.trains_on.shape[1] * self.size)
        return np.asarray(self.trains_on @ own.reshape(-1, self.size).astype(float, copy=False))

    def over_levels(self, a: Array, b: Array) -> Array:
        """For each fit, the sum of `a * b` over its levels."""
        return np.asarray(np.einsum("fl,fl->f", a, b))

    def spread(self, by_fit: Array) -> Array:
        return by_fit[:, None]

    def final(self, by_cell: Array) -> Array:
        return np.array(by_cell[-1])


@attrs.frozen(eq=False)
class SparseCells:
    """For many folds: only the levels that each fold holds, in order of level, and then the final fit's levels."""

    slots: Array
    served: Array
    level: Array
    fit: Array
    size: int
    by_fit: Array  # the folds' cells in order of fold

    @classmethod
    def of(cls, fits: Fits, slots: Array, size: int) -> "SparseCells":
        present, served = np.unique(slots.astype(np.int64) * fits.count + fits.block, return_inverse=True)
        level, fit = np.divmod(present, fits.count)
        return cls(
            slots, served, level, np.append(fit, np.full(size, fits.count - 1)), size, np.argsort(fit, stable=True)
        )

    def sums(self, values: Array | None) -> Array:
        own, at = np.bincount(self.served, values).astype(float), np.arange(len(self.level))
        edges = np.searchsorted(self.level, np.arange(self.size + 1))
        around = range_sums(own, np.append(edges[self.level], at + 1), np.append(at, edges[self.level + 1]))
        return np.append(around[: len(at)] + around[len(at) :], np.bincount(self.slots, values, self.size))

    def over_levels(self, a: Array, b: Array) -> Array:
        # A level that a fold lacks is, for that fold, as it is in the final fit. Those lie in the gaps.
        held, final = np.split(a * b, [len(self.level)])
        level, fit = self.level[self.by_fit], self.fit[self.by_fit]
        opens = np.diff(fit, prepend=-1) > 0
        last = level[np.roll(opens, -1)]
        starts = np.append(np.where(opens, 0, np.roll(level, 1) + 1), last + 1)
        gaps = range_sums(final, starts, np.append(level, np.full(len(last), self.size)))
        return np.append(np.bincount(fit, held[self.by_fit] + gaps[: len(level)]) + gaps[len(level) :], final.sum())

    def spread(self, by_fit: Array) -> Array:
        return np.asarray(by_fit[self.fit])

    def final(self, by_cell: Array) -> Array:
        return np.array(by_cell[-self.size :])


Cells = DenseCells | SparseCells


def range_sums(values: Array, starts: Array, stops: Array) -> Array:
    """`values[start:stop].sum()` for each range, from the values inside it alone.

    A range crosses one highest power-of-two boundary, so it is a suffix of one aligned block and a prefix of the next.
    """
    padded = np.zeros(2 ** len(values).bit_length())
    padded[: len(values)] = values
    ends = stops - 1
    heights = np.where(starts <= ends, np.frexp(starts ^ ends)[1], -1).astype(np.int8)
    sums = np.where(heights == 0, padded[starts], 0)
    for height in np.unique(heights[heights > 0]).tolist():
        at, aligned = np.flatnonzero(heights == height), padded.reshape(-1, 2 ** (height - 1))
        suffixes = aligned[:, ::-1].cumsum(axis=1).ravel()
        sums[at] = suffixes[starts[at] ^ (aligned.shape[1] - 1)] + aligned.cumsum(axis=1).ravel()[ends[at]]
    return sums
