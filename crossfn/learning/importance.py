"""Permutation importance, for any learner."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from crossfn.core.cross import cross_apply
from crossfn.core.foreign import is_sparse
from crossfn.core.resolve import FoldsLike, resolve
from crossfn.core.values import Array
from crossfn.learning.leaderboard import mean_and_se
from crossfn.learning.learner import Learner, fitted
from crossfn.learning.lifting import lift
from crossfn.learning.losses import Loss, LossLike, loss_for
from crossfn.learning.model import Model, values_of
from crossfn.learning.tables import Table, names_of
from crossfn.learning.task import Task, as_task


def importance(learner: Any, task: Task, folds: FoldsLike = 5, *, loss: LossLike = None) -> pd.DataFrame:
    """How far the cross-validated loss rises when each predictor is shuffled among the held-out rows.

    >>> table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["noise", "signal"])
    >>> cf.importance(cf.linear(), cf.Task(table, 2 * table["signal"].to_numpy())).index.tolist()
    ['signal', 'noise']
    """
    of_row = loss_for(loss, as_task(task).need_outcome("importance()"), task.target)
    folds = resolve(folds, task)
    if max(map(len, folds.applied())) < 2:
        raise ValueError("Folds of one row leave nothing to shuffle. Pass folds=5.")
    rises = cross_apply(partial(_fit_and_shuffle, lift(learner), of_row), task, folds)
    return importance_table(task, *mean_and_se(rises.to_numpy(), task[folds.covered], folds.owners()[folds.covered]))


def importance_table(task: Task, mean: Array, se: Array) -> pd.DataFrame:
    table = pd.DataFrame({"importance": mean, "se": se}, names_of(task.x).rename("predictor"))
    return table.sort_values("importance", ascending=False, kind="stable")


def _fit_and_shuffle(learner: Learner, loss: Loss, train: Task, held: Task) -> Array:
    return loss_rises(fitted(learner, train), held, loss, train.seed)


def loss_rises(model: Model, held: Task, loss: Loss, seed: int) -> Array:
    """For each row and predictor, the rise in the row's loss when that predictor is shuffled."""
    random, base = np.random.default_rng(seed), loss(held.target, values_of(model, held.x))
    live = np.arange(len(held)) if held.weights is None else np.flatnonzero(held.weights)
    x = held.x.copy()
    rises = np.empty(x.shape, order="F")
    for column in range(x.shape[1]):
        order = np.arange(len(held))
        order[live] = random.permutation(live)
        rises[:, column] = loss(held.target, values_of(model, _refill(x, held.x, column, order))) - base
        if isinstance(x, np.ndarray):
            x[:, column] = held.x[:, column]
    return rises


def _refill(scratch: Table, x: Table, column: int, order: Array) -> Table:
    """`x` with one column in another order. An array is written into `scratch`, which saves a copy a column."""
    if is_sparse(x):
        from scipy import sparse

        return sparse.hstack([x[:, :column], x[:, [column]][order], x[:, column + 1 :]], format="csr")
    if isinstance(x, pd.DataFrame):
        scratch = x.copy(deep=False)
        scratch.isetitem(column, x.iloc[:, column].array.take(order))
    else:
        scratch[:, column] = x[order, column]
    return scratch
