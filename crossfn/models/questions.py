"""Small trees answer quickest if every row is asked all of their questions, with no branching."""

from typing import NamedTuple

import numpy as np

from crossfn.core.values import Array
from crossfn.models.nodes import LEAF, Nodes

LARGEST = np.finfo(float).max  # as a cut, only a missing value is above it
MOST_LEAVES = 64  # the bits of a word
MANY_ROWS = 3000  # from which copying a column for each question costs more than a call does


def answers(by_column: Array, columns: Array, cuts: Array, bits: Array) -> Array:
    """For questions by trees of the others, trees by rows of the `bits` of those where the row is above the cut."""
    rows = by_column.shape[1]
    if rows < MANY_ROWS:
        is_above = by_column.take(columns, axis=0) > cuts[:, :, None]
    else:
        is_above = np.empty((*columns.shape, rows), dtype=bool)
        for column, cut, out in zip(columns.flat, cuts.flat, is_above.reshape(-1, rows)):
            np.greater(by_column[column], cut, out=out)
    return np.asarray(np.bitwise_or.reduce(is_above.view(np.uint8) * bits[:, :, None], axis=0))


def with_missing_last(x: Array) -> Array:
    """Columns by rows, where a missing value is above every cut."""
    by_column = np.ascontiguousarray(x.T)
    is_missing = np.isnan(by_column)
    return np.where(is_missing, np.inf, by_column) if is_missing.any() else by_column


class Questions(NamedTuple):
    """QuickScorer (Lucchese et al., 2015): going right rules out the leaves to the left. The first one left wins."""

    columns: Array  # questions by trees
    missing_goes_left: Array
    cuts: Array
    ruled_out: Array  # a bit a leaf
    values: Array  # trees by leaves

    @staticmethod
    def of(nodes: Nodes) -> "Questions | None":
        """None if a tree has too many leaves."""
        is_leaf = nodes.columns == LEAF
        sizes = np.diff(nodes.roots, append=len(is_leaf))
        most = int(sizes.max(initial=1) + 1) // 2
        if most > MOST_LEAVES:
            return None
        tree = np.repeat(np.arange(len(sizes)), sizes)
        root = nodes.roots[tree]
        earlier_leaves = np.cumsum(is_leaf) - is_leaf
        leaf = earlier_leaves - earlier_leaves[root]  # of a split, its first
        values = np.zeros((len(sizes), most))
        values[tree[is_leaf], leaf[is_leaf]] = nodes.values[is_leaf, 0]

        splits = np.flatnonzero(~is_leaf)
        place = splits - root[splits] - leaf[splits], tree[splits]
        powers = 2 ** np.arange(most, dtype=np.min_scalar_type(2**most - 1))
        ruled_out = powers[leaf[splits + nodes.right[splits]]] - powers[leaf[splits]]

        def table(of_split: Array) -> Array:
            padded = np.zeros((max(most - 1, 1), len(sizes)), of_split.dtype)
            padded[place] = of_split
            return padded

        columns, cuts = table(nodes.columns[splits]), table(nodes.cuts[splits].clip(None, LARGEST))
        return Questions(columns, table(nodes.missing_goes_left[splits]), cuts, table(ruled_out), values)

    def reached(self, by_column: Array, trees: slice, *, has_missing: bool) -> Array:
        """Trees by rows of values. With any missing, the columns come twice: missing last, and then missing first."""
        columns = self.columns[:, trees]
        if has_missing:
            columns = columns + self.missing_goes_left[:, trees] * (len(by_column) // 2)
        ruled_out = answers(by_column, columns, self.cuts[:, trees], self.ruled_out[:, trees])
        leaves = np.bitwise_count(ruled_out & ~(ruled_out + 1))  # the ones below the lowest zero
        values = self.values[trees]
        return np.asarray(values.take(leaves + np.arange(0, values.size, values.shape[1])[:, None]))
