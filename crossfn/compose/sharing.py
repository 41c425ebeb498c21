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

    def output(*, on: int, also_without: int) -> Table:
        """The members' output on the fold `on`, from their fit without it and one other."""
        pair = (min(on, also_without), max(on, also_without))
        labels_held = labels[np.isin(labels, pair)]
        return rows.take(outputs[pair], np.flatnonzero(labels_held == on))

    roles = task.without_x()
    for outer, fold in enumerate(folds):
        inners = [number for number in numbers if number != outer]

        # The combiner learns from each inner fold, predicted without that fold and without the outer one.
        by_inner_fold = rows.bind(*(output(on=inner, also_without=outer) for inner in inners))
        rows_by_fold = np.argsort(labels[fold.train], kind="stable")
        frame = rows.take(by_inner_fold, np.argsort(rows_by_fold))  # back in the order of the rows
        blend = combiner.fit(rows.take(roles, fold.train).with_x(frame))

        # It is applied to the outer fold, predicted by the refit or else by those same fits.
        if refit:
            new_rows = output(on=outer, also_without=outer)
        else:
            new_rows = mean_of(output(on=outer, also_without=inner) for inner in inners)
        yield output_for(blend, rows.take(task, fold.apply).handed(new_rows))


def _without(labels: Array, pairs: list[tuple[int, int]], number: int) -> Fold:
    is_held = np.isin(labels, pairs[number])
    return Fold(np.flatnonzero(~is_held), np.flatnonzero(is_held))
