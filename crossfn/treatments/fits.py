"""Many fits at once: one a fold, and last the fit on everything."""

from collections.abc import Iterator

import attrs
import numpy as np

from crossfn.core.folds import Folds
from crossfn.core.summaries import blocks
from crossfn.core.values import Array


@attrs.frozen(eq=False)
class Fits:
    """Which rows each fit trains on, and which fit serves each row of the cross frame.

    The rows are cut into blocks, such that each fit trains on whole blocks.
    """

    block: Array  # of each row
    trains_on: Array | None  # fits by blocks, 1 or 0; None for a partition into too many folds for such a table
    rows: Array | slice  # the rows of the cross frame
    serving: Array  # for each of those, its fit
    count: int

    @classmethod
    def whole(cls, size: int) -> "Fits":
        """The final fit alone."""
        return cls(np.zeros(size, dtype=np.int8), np.ones((1, 1)), slice(0), np.zeros(0, dtype=np.int8), 1)

    @classmethod
    def over(cls, folds: Folds) -> "Fits | None":
        """None where the folds cannot be cut into blocks, or overlap."""
        count = len(folds) + 1
        cut = blocks(folds)
        if cut is None:
            return None if folds.labels is None else cls(folds.labels, None, slice(None), folds.labels, count)
        block, folds_train_on = cut
        trains_on = np.vstack([folds_train_on, np.ones(folds_train_on.shape[1])])
        if folds.labels is not None:
            return cls(block, trains_on, slice(None), block, count)
        if folds.uses.max() > 1:
            return None
        return cls(block.astype(np.int8), trains_on, folds.covered, folds.owner_of_covered(), count)

    @property
    def is_partition(self) -> bool:
        """Whether each block is a fold, which trains on all the others."""
        return self.serving is self.block

    def totals(self, values: Array | None) -> Array:
        """The sum of per-row `values` over each fit's training rows. None counts the rows."""
        if self.trains_on is not None:
            return np.asarray(self.trains_on @ np.bincount(self.block, values, self.trains_on.shape[1]))
        # Fit i trains on the blocks before i and those after it. For the final fit, all are before.
        own = np.bincount(self.block, values).astype(float)
        before = np.append(0, np.cumsum(own))
        after = np.append(np.cumsum(own[:0:-1])[::-1], [0, 0])
        return np.asarray(before + after)

    def training(self) -> Iterator[Array]:
        """For each fit, a mask of the blocks that it trains on."""
        if self.trains_on is not None:
            return iter(self.trains_on > 0)
        return (np.arange(self.count - 1) != fit for fit in range(self.count))
