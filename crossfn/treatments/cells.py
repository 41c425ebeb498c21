"""Sums by level over the training rows of many fits at once. A cell is a level in a fit.

    sum(fit, level) = Σ over the blocks that the fit trains on of own(block, level)

No sum for a fold ever touches that fold's own rows, not even to subtract them.
"""

from typing import TypeAlias

import attrs
import numpy as np

from crossfn.core.values import Array
from crossfn.treatments.fits import Fits


@attrs.frozen(eq=False)
class DenseCells:
    """Every level in every fit, as a fits-by-levels table. The formula is then one matrix product."""

    trains_on: Array
    size: int  # how many levels
    source: Array  # each row's place in a blocks-by-levels table
    served: Array  # the cell of each row of the cross frame

    @classmethod
    def of(cls, fits: Fits, trains_on: Array, slots: Array, size: int) -> "DenseCells":
        source = np.multiply(fits.block, size, dtype=np.intp)
        source += slots
        served = source if fits.is_partition else fits.serving.astype(np.intp) * size + slots[fits.rows]
        return cls(trains_on, size, source, served)

    def sums(self, values: Array | None) -> Array:
        """For each cell, the sum of per-row `values`. None counts the rows."""
        own = np.bincount(self.source, values, self.trains_on.shape[1] * self.size)
        return np.asarray(self.trains_on @ own.reshape(-1, self.size).astype(float, copy=False))

    def over_levels(self, a: Array, b: Array) -> Array:
        """For each fit, the sum of `a * b` over its levels."""
        return np.asarray(np.einsum("fl,fl->f", a, b))

    def spread(self, by_fit: Array) -> Array:
        """A value a cell, from a value a fit."""
        return by_fit[:, None]

    def final(self, by_cell: Array) -> Array:
        """The final fit's value for each level."""
        return np.array(by_cell[-1])


@attrs.frozen(eq=False)
class SparseCells:
    """For a partition into many folds: only the cells that differ from the final fit's.

    Those are the levels that each fold holds. They come in order of level, and the final fit's cells follow.
    """

    slots: Array
    served: Array
    level: Array  # of each of the folds' cells
    fit: Array  # of each cell
    size: int
    by_fit: Array  # the folds' cells in order of fold

    @classmethod
    def of(cls, fits: Fits, slots: Array, size: int) -> "SparseCells":
        present, served = np.unique(slots.astype(np.int64) * fits.count + fits.block, return_inverse=True)
        level, fold = np.divmod(present, fits.count)
        fit = np.append(fold, np.full(size, fits.count - 1))
        return cls(slots, served, level, fit, size, np.argsort(fold, stable=True))

    def sums(self, values: Array | None) -> Array:
        # A level's cells lie in one run, so the other folds' rows are the rest of the run, on either side.
        own = np.bincount(self.served, values).astype(float)
        cell = np.arange(len(self.level))
        runs = np.searchsorted(self.level, np.arange(self.size + 1))
        starts = np.append(runs[self.level], cell + 1)
        stops = np.append(cell, runs[self.level + 1])
        before, after = np.split(range_sums(own, starts, stops), 2)
        return np.append(before + after, np.bincount(self.slots, values, self.size))

    def over_levels(self, a: Array, b: Array) -> Array:
        # A level that a fold lacks is, for that fold, as it is in the final fit. Such levels lie in the gap before
        # each level that the fold holds, and in the gap after its last.
        held, final = np.split(a * b, [len(self.level)])
        level, fold = self.level[self.by_fit], self.fit[self.by_fit]
        is_first_of_fold = np.diff(fold, prepend=-1) > 0
        last_level = level[np.roll(is_first_of_fold, -1)]
        after_previous = np.where(is_first_of_fold, 0, np.roll(level, 1) + 1)
        starts = np.append(after_previous, last_level + 1)
        stops = np.append(level, np.full(len(last_level), self.size))
        gap_before, gap_after = np.split(range_sums(final, starts, stops), [len(level)])
        by_fold = np.bincount(fold, held[self.by_fit] + gap_before) + gap_after
        return np.append(by_fold, final.sum())

    def spread(self, by_fit: Array) -> Array:
        return np.asarray(by_fit[self.fit])

    def final(self, by_cell: Array) -> Array:
        return np.array(by_cell[-self.size :])


Cells: TypeAlias = DenseCells | SparseCells


def cells_of(fits: Fits, slots: Array, size: int) -> Cells:
    """The cells of a column whose rows are in `slots`, of which there are `size`."""
    is_mostly_idle = fits.count > 11 and fits.count * size > max(2 * len(slots), 2**16)
    if fits.trains_on is None or (fits.is_partition and is_mostly_idle):
        return SparseCells.of(fits, slots, size)
    return DenseCells.of(fits, fits.trains_on, slots, size)


def range_sums(values: Array, starts: Array, stops: Array) -> Array:
    """`values[start:stop].sum()` for each range, from the values inside it alone: a disjoint sparse table.

    A range crosses one highest power-of-two boundary, so it is a suffix of one aligned block and a prefix of the next.
    """
    padded = np.zeros(2 ** len(values).bit_length())
    padded[: len(values)] = values
    lasts = stops - 1
    _, highest_differing_bit = np.frexp(starts ^ lasts)
    heights = np.where(starts <= lasts, highest_differing_bit, -1).astype(np.int8)  # 0 for one value, -1 for none
    sums = np.where(heights == 0, padded[starts], 0)
    for height in np.unique(heights[heights > 0]).tolist():
        width = 2 ** (height - 1)
        aligned = padded.reshape(-1, width)
        prefixes = aligned.cumsum(axis=1).ravel()
        suffixes = aligned[:, ::-1].cumsum(axis=1).ravel()  # each block backwards, which `^ (width - 1)` undoes
        at = np.flatnonzero(heights == height)
        sums[at] = suffixes[starts[at] ^ (width - 1)] + prefixes[lasts[at]]
    return sums
