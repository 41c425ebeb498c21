"""What shortcuts are made of: summarise the rows once, and build each complement from other rows' summaries.

A complement is never the total less its own fold, which would let the fold's outcomes back in through rounding.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import accumulate, chain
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
    if len(folds) > MOST_BLOCKS:
        return None
    if folds.labels is not None:
        return folds.labels, ~np.eye(len(folds), dtype=bool)
    trained_by = np.zeros(folds.size, dtype=np.int64)
    for number, fold in enumerate(folds):
        counts = np.bincount(fold.train, minlength=folds.size)
        if counts.max() > 1:
            return None
        trained_by |= counts << number
    patterns = np.unique(trained_by)
    if len(patterns) > 2 * MOST_BLOCKS:
        return None
    return np.searchsorted(patterns, trained_by), (patterns >> np.arange(len(folds))[:, None]) % 2 == 1


def complements(
    folds: Folds, summarise: Callable[[Array], Summary], merge: Callable[[Summary, Summary], Summary]
) -> Iterator[Summary] | None:
    """The summary of each fold's training rows, from one pass over the rows; None if the folds allow no such pass."""
    if folds.labels is not None:
        own = [summarise(positions) for positions in folds.applied()]
        before, after = list(accumulate(own[:-1], merge)), list(accumulate(own[:0:-1], merge))[::-1]
        return chain(after[:1], map(merge, before, after[1:]), before[-1:])
    if (cut := blocks(folds)) is None:
        return None
    own = [summarise(positions) for positions in partition(cut[0]).applied()]
    return (reduce(merge, [own[block] for block in np.flatnonzero(trains)]) for trains in cut[1])
