"""Folds in time leave out the earliest rows, which have no past. These folds cover those too."""

from functools import partial

import attrs
import numpy as np

from crossfn.core.folds import Blocks, Fold, Folds, blocked
from crossfn.core.plans import KFold
from crossfn.core.rows import Roles
from crossfn.core.values import Array

LEAST_ROWS = 10  # of one time, for folds among them


def with_opening(folds: Folds, known: Roles) -> Folds:
    """`folds`, after opening folds for the rows that they leave out. None of those sees a later time.

    If the rows share one time, they are crossed among themselves. Otherwise their one fold trains on nothing.
    """
    early = np.flatnonzero(folds.uses == 0)
    if not len(early):
        return folds
    labels = _opening_labels(early, known)
    count = int(labels.max()) + 1
    if folds.blocks is not None:
        opened = blocked(_with_first_block_split(folds.blocks, early, labels, count))
    else:
        opened = Folds(folds.size, count + len(folds), partial(_fold, folds, early, labels, count))
    return attrs.evolve(opened, made_for=folds.made_for, opening=count)


def _opening_labels(early: Array, known: Roles) -> Array:
    if known.time is None or len(early) < LEAST_ROWS or known.time[early].min() < known.time[early].max():
        return np.zeros(len(early), dtype=np.int8)
    strata = None if known.strata is None else known.strata[early]
    group = None if known.group is None else known.group[early]
    copies = None if known.copies is None else known.copies[early]
    together = copies if group is None else group.codes
    if together is not None and not np.ptp(together):
        return np.zeros(len(early), dtype=np.int8)
    return KFold().split(len(early), Roles(strata=strata, group=group, copies=copies, nested=True)).owners()


def _fold(folds: Folds, early: Array, labels: Array, count: int, number: int) -> Fold:
    if number < count:
        return Fold(early[labels != number], early[labels == number])
    return folds[number - count]


def _with_first_block_split(blocks: Blocks, early: Array, labels: Array, count: int) -> Blocks:
    """Block 0 holds the early rows. It becomes `count` blocks, and each block has the fold of its own number."""
    of_row = blocks.of_row + np.int8(count - 1)
    of_row[early] = labels
    size = count + len(blocks.trains_on)
    trains_on = np.tri(size, k=-1, dtype=bool)
    trains_on[:count, :count] = ~np.eye(count, dtype=bool)
    return Blocks(of_row, trains_on, np.arange(size, dtype=np.int8))
