"""Crossing a stack on its own folds. The members fitted without folds i and j then serve both i and j."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations, combinations_with_replacement
from typing import TypeAlias

import attrs
import numpy as np

from crossfn.core import rows
from crossfn.core.cross import cross_apply
from crossfn.core.folds import Fold, Folds, recognised
from crossfn.core.values import Array
from crossfn.data.tables import Table
from crossfn.data.task import Task
from crossfn.learning.crossed import KeepingModel, output_for
from crossfn.learning.learner import Learner
from crossfn.learning.link import Link
from crossfn.learning.model import Model, average, mean_of

MOST_KEPT = 2**25  # predictions. Sharing keeps each member's for every row, once a fold
Pair: TypeAlias = tuple[int, int]


def can_share(link: Link, members: int, task: Task, folds: Folds) -> bool:
    """Whether the stack's explicit folds are `folds`, a partition that leaves two or more in each training side."""
    width = 1 if task.outcome is None else task.outcome.width
    if len(folds) < 3 or len(folds) * len(task) * members * width > MOST_KEPT:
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
    outputs = cross_apply(members, task, _without_pairs(labels, pairs), combine=list)
    predicted = _ByPair(labels, dict(zip(pairs, outputs)))
    roles = task.without_x()
    for outer, fold in enumerate(folds):
        blend = combiner.fit(rows.take(roles, fold.train).with_x(predicted.inner_frame(outer)))
        # It is applied to the outer fold, predicted by the refit or else by the fits that it learned from.
        others = [outer] if refit else [inner for inner in numbers if inner != outer]
        new_rows = mean_of(predicted.output(on=outer, also_without=other) for other in others)
        yield output_for(blend, rows.take(task, fold.apply).handed(new_rows))


def inner_fits(members: Learner, task: Task, folds: Folds) -> Iterator[tuple[Table, Model]]:
    """For each fold, the members' cross frame of its training rows, and the mean of the models that made it."""
    labels = folds.owners()
    pairs = list(combinations(range(len(folds)), 2))
    fits = cross_apply(KeepingModel(members), task, _without_pairs(labels, pairs), combine=list)
    predicted = _ByPair(labels, {pair: output for pair, (_, output) in zip(pairs, fits)})
    for outer in range(len(folds)):
        models = [model for pair, (model, _) in zip(pairs, fits) if outer in pair]
        yield predicted.inner_frame(outer), average(models)


def _without_pairs(labels: Array, pairs: list[Pair]) -> Folds:
    return Folds(len(labels), len(pairs), partial(_without, labels, pairs))


def _without(labels: Array, pairs: list[Pair], number: int) -> Fold:
    is_held = np.isin(labels, pairs[number])
    return Fold(np.flatnonzero(~is_held), np.flatnonzero(is_held))


@attrs.frozen(eq=False)
class _ByPair:
    """The members' outputs on each pair of folds, from their fit without it."""

    labels: Array
    outputs: dict[Pair, Table]

    def output(self, *, on: int, also_without: int) -> Table:
        pair = (min(on, also_without), max(on, also_without))
        labels_held = self.labels[np.isin(self.labels, pair)]
        return rows.take(self.outputs[pair], np.flatnonzero(labels_held == on))

    def inner_frame(self, outer: int) -> Table:
        """The rows of the other folds, each predicted without its own fold and without the `outer` one."""
        inner_labels = self.labels[self.labels != outer]
        by_inner_fold = rows.bind(*(self.output(on=inner, also_without=outer) for inner in np.unique(inner_labels)))
        rows_by_fold = np.argsort(inner_labels, kind="stable")
        return rows.take(by_inner_fold, np.argsort(rows_by_fold))  # back in the order of the rows
