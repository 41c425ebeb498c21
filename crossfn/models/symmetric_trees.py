"""Trees that ask every row the same few questions, so that a tree is three small arrays and needs no recursion."""

import math
from typing import NamedTuple

import numpy as np

from crossfn.core.values import Array
from crossfn.models.questions import answers

CUTS = 240  # of each column. With any offset below STRIDE, a row's rank among them still fits a byte
STRIDE = 16  # a split tries every sixteenth cut, from a random offset
BINS = (CUTS + STRIDE) // STRIDE
_BITS = 2 ** np.arange(16, dtype=np.uint16)[::-1, None]


class Trees(NamedTuple):
    columns: Array  # trees by levels
    cuts: Array
    values: Array  # trees by leaves by scores

    def part(self, start: int, stop: int) -> "Trees":
        return Trees(self.columns[start:stop], self.cuts[start:stop], self.values[start:stop])

    def total(self, by_column: Array) -> Array:
        """The sum of the trees' values for each row of a table, given as columns by rows, with missing values last."""
        trees, leaves, width = self.values.shape
        places = leaves_of(by_column, self.columns, self.cuts) + np.arange(0, trees * leaves, leaves)[:, None]
        return np.asarray(self.values.reshape(-1, width).take(places, axis=0).sum(axis=0))


class Ranked(NamedTuple):
    """A table as ranks: a value is above cut number c exactly if its rank is above c. A missing one is above all."""

    cuts: Array  # columns by cuts
    ranks: Array  # columns by rows


def ranked(x: Array) -> Ranked:
    cuts = np.array([_cuts(column) for column in x.T])
    ranks = np.array([np.searchsorted(of_column, column) for of_column, column in zip(cuts, x.T)], dtype=np.uint8)
    return Ranked(cuts, ranks)


def _cuts(column: Array) -> Array:
    """Halfway between neighbours, spread evenly over the distinct values if they are few, and else over the rows."""
    present = np.sort(column[~np.isnan(column)])
    distinct = np.unique(present)
    if not len(distinct):
        return np.full(CUTS, np.inf)
    above = np.append(distinct[:-1] / 2 + distinct[1:] / 2, np.inf)
    spread_over = distinct if len(distinct) < CUTS else present
    count = CUTS - STRIDE  # the last stride is infinite, so that missing values always have a bin to themselves
    places = (np.arange(1, count + 1) * len(spread_over) - 1) // count
    return np.append(above[np.searchsorted(distinct, spread_over[places])], np.full(STRIDE, np.inf))


def best_questions(
    ranks: Array, pulls: Array, depth: int, ridge: float, random: np.random.Generator
) -> tuple[Array, Array]:
    """Each level's column, the best of a few drawn at random, and the number of its cut.

    A row's pull is its gradient g plus i times its curvature h, so that one sum serves for both. A leaf with the sums
    G and H gains G² / (H + ridge), and a question is chosen for its gain over all the leaves.
    """
    width = len(ranks)
    offered = random.random((depth, width)).argsort()[:, : math.ceil(min(1.3 * width**0.5, width / 2))]
    offsets = random.integers(STRIDE, size=depth)
    leaf = np.zeros(len(pulls), dtype=np.intp)
    columns, cuts = [], []
    for level, (candidates, offset) in enumerate(zip(offered, offsets.tolist())):
        bins = (ranks[candidates] + offset) // STRIDE
        first_bin = leaf * BINS
        sums = np.zeros((len(candidates), 2**level * BINS), dtype=complex)
        for of_column, bin_of_row in zip(sums, bins):
            np.add.at(of_column, first_bin + bin_of_row, pulls)
        left = sums.reshape(len(candidates), -1, BINS).cumsum(axis=2)
        right = left[:, :, -1:] - left
        gains = left.real**2 / (left.imag + ridge) + right.real**2 / (right.imag + ridge)
        best, last_left_bin = divmod(int(gains.sum(axis=1)[:, :-1].argmax()), BINS - 1)
        leaf = 2 * leaf + (bins[best] > last_left_bin)
        columns.append(int(candidates[best]))
        cuts.append((last_left_bin + 1) * STRIDE - offset - 1)
    return np.array(columns), np.array(cuts, dtype=np.uint8)


def leaves_of(by_column: Array, columns: Array, cuts: Array) -> Array:
    """For trees by levels of `columns` and `cuts`, trees by rows of leaves. Each answer is one bit of the leaf."""
    bits = _BITS[-columns.shape[1] :]
    return answers(by_column, columns.T, cuts.T, bits if len(bits) > 8 else bits.astype(np.uint8))
