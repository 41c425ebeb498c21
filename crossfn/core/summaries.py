"""What shortcuts are made of: summarise the rows once, and build each complement from other rows' summaries.

A complement is never the total less its own fold, which would let the fold's outcomes back in through rounding.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import accumulate, chain, compress
from typing import TypeVar

import numpy as np

from crossfn.core.folds import Folds, partition
from crossfn.core.values import Array

Summary = TypeVar("Summary")
MOST_BLOCKS = 32


def blocks(folds: Folds) -> tuple[Array, Array] | None:
    """Cut the rows into a few blocks, such that each fold trains on whole blocks.

    Gives the block of each row, and a folds-by-blocks mask of who trains on what; None if there is no such cut.
    """
    if folds.blocks is not None:
        return folds.blocks.of_row, folds.blocks.trains_on
    if len(folds) > MOST_BLOCKS:
        return None
    if folds.labels is not None:
        return folds.labels, ~np.eye(len(folds), dtype=bool)
    trained_by = np.zeros(folds.size, dtype=np.int64)  # a bit for each fold that trains on the row
    for number, fold in enumerate(folds):
        counts = np.bincount(fold.train, minlength=folds.size)
        if counts.max() > 1:
            return None
        trained_by |= counts << number
    patterns = np.unique(trained_by)
    if len(patterns) > 2 * MOST_BLOCKS:
        return None
    block_of_row = np.searchsorted(patterns, trained_by)
    trains_on = (patterns >> np.arange(len(folds))[:, None]) % 2 == 1
    return block_of_row, trains_on


def complements(
    folds: Folds, summarise: Callable[[Array], Summary], merge: Callable[[Summary, Summary], Summary]
) -> Iterator[Summary] | None:
    """The summary of each fold's training rows, from one pass over the rows; None if the folds allow no such pass."""
    if folds.labels is not None:
        own = [summarise(positions) for positions in folds.applied()]
        before = list(accumulate(own[:-1], merge))  # for each fold but the first, the folds before it
        after = list(accumulate(reversed(own[1:]), merge))[::-1]  # for each but the last, those after it
        return chain([after[0]], map(merge, before, after[1:]), [before[-1]])
    cut = blocks(folds)
    if cut is None:
        return None
    block_of_row, trains_on = cut
    own = [summarise(positions) for positions in partition(block_of_row).applied()]
    return (reduce(merge, compress(own, trained)) for trained in trains_on)
