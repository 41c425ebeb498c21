"""Crossing a stack on its own folds. The members fitted without folds i and j then serve both i and j."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations, combinations_with_replacement

import numpy as np

from crossfn.core import rows
from crossfn.core.cross import cross_apply
from crossfn.core.folds import Fold, Folds, recognised
from crossfn.core.values import Array
from crossfn.data.tables import Table
from crossfn.data.task import Task
from crossfn.learning.crossed import output_for
from crossfn.learning.learner import Learner
from crossfn.learning.link import Link
from crossfn.learning.model import mean_of

MOST_KEPT = 2**25  # predictions. Sharing keeps each member's for every row, once a fold


def can_share(link: Link, members: int, task: Task, folds: Folds) -> bool:
    """Whether the stack's explicit folds are `folds`, a partition that leaves two or more in each training side."""
    width = 1 if task.outcome is None else task.outcome.width
    if len(folds) < 3 or callable(link.refit) or len(folds) * len(task) * members * width > MOST_KEPT:
        return False
    own = link.explicit_folds(task)
    if own is None or len(own) != len(folds) or recognised(own).labels is None:
        return False
    return all(map(_is_same, own, folds)) and all(task.row_weights()[held].any() for held in folds.applied())


def _is_same(a: Fold, b: Fold) -> bool:
    return a.seed == b.seed and np.array_equal(a.train, b.train) and np.array_equal(a.apply, b.apply)


def shared_fits(members: Learner, combiner: Learner, refit: bool, task: Task, folds: Folds) -> Iterator[Table]:
    """The stack's output on each fold."""
    labels = folds.owners()
    numbers = range(len(folds))
    # The pair (i, i) is the refit on all of fold i's training rows.
    pairs = list(combinations_with_replacement(numbers, 2) if refit else combinations(numbers, 2))
    without_pairs = Folds(len(task), len(pairs), partial(_without, labels, pairs))
    outputs = dict(zip(pairs, cross_apply(members, task, without_pairs, combine=list)))

    def output_on(fold: int, also_without: int) -> Table:
        pair = (min(fold, also_without), max(fold, also_without))
        labels_held = labels[np.isin(labels, pair)]
        return rows.take(outputs[pair], np.flatnonzero(labels_held == fold))

    roles = task.without_x()
    for number, fold in enumerate(folds):
        others = [other for other in numbers if other != number]
        by_inner_fold = rows.bind(*(output_on(other, also_without=number) for other in others))
        in_row_order = np.argsort(np.argsort(labels[fold.train], kind="stable"))
        handed = rows.take(roles, fold.train).with_x(rows.take(by_inner_fold, in_row_order))
        new_rows = mean_of(output_on(number, also_without=other) for other in ([number] if refit else others))
        held = rows.take(task, fold.apply).with_x(new_rows)
        yield output_for(combiner.fit(handed), held)


def _without(labels: Array, pairs: list[tuple[int, int]], number: int) -> Fold:
    is_held = np.isin(labels, pairs[number])
    return Fold(np.flatnonzero(~is_held), np.flatnonzero(is_held))
