"""Permutation importance, for any learner."""

import attrs
import numpy as np
import pandas as pd

from crossfn.adapters.lifting import lift
from crossfn.core.cross import cross_apply
from crossfn.core.foreign import is_sparse
from crossfn.core.resolve import FoldsLike, resolve
from crossfn.core.values import Array, Recipe
from crossfn.data.tables import Table, as_frame, names_of
from crossfn.data.task import Task, as_task
from crossfn.learning.learner import Learner
from crossfn.learning.model import Model, values_of
from crossfn.scoring.errors import mean_and_se
from crossfn.scoring.losses import Loss, LossLike, loss_for


def importance(learner: object, task: Task, folds: FoldsLike = 5, *, loss: LossLike = None) -> pd.DataFrame:
    """How far the cross-validated loss rises when each predictor is shuffled among the held-out rows.

    >>> table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["noise", "signal"])
    >>> cf.importance(cf.linear(), cf.Task(table, 2 * table["signal"].to_numpy())).index.tolist()
    ['signal', 'noise']
    """
    of_row = loss_for(loss, as_task(task).need_outcome("importance()"), task.target)
    folds = resolve(folds, task)
    if max(map(len, folds.applied())) < 2:
        raise ValueError("Folds of one row leave nothing to shuffle. Pass folds=5.")
    rises = cross_apply(_FitAndShuffle(lift(learner), of_row), task, folds)
    covered = task.without_x()[folds.covered]
    mean, se = mean_and_se(rises.to_numpy(), covered, folds.owner_of_covered())
    return importance_table(task, mean, se)


def importance_table(task: Task, mean: Array, se: Array) -> pd.DataFrame:
    table = pd.DataFrame({"importance": mean, "se": se}, names_of(task.table).rename("predictor"))
    return table.sort_values("importance", ascending=False, kind="stable")


@attrs.frozen(eq=False, repr=False)
class _FitAndShuffle(Recipe):
    learner: Learner
    loss: Loss

    def __call__(self, train: Task, held: Task) -> Array:
        return loss_rises(self.learner.fit(train), held, self.loss, train.seed)


def loss_rises(model: Model, held: Task, loss: Loss, seed: int) -> Array:
    """For each row and predictor, the rise in the row's loss when that predictor is shuffled."""
    random = np.random.default_rng(seed)
    x = held.table
    unshuffled = loss(held.target, values_of(model, x))
    live = np.flatnonzero(held.row_weights())
    scratch = x.copy()
    rises = np.empty(scratch.shape, order="F")
    for column in range(scratch.shape[1]):
        order = np.arange(len(held))
        order[live] = random.permutation(live)
        shuffled = _reordered(x, column, order, scratch)
        rises[:, column] = loss(held.target, values_of(model, shuffled)) - unshuffled
        if isinstance(scratch, np.ndarray):
            scratch[:, column] = x[:, column]
    return rises


def _reordered(x: Table, column: int, order: Array, scratch: Table) -> Table:
    """`x` with one column in another order. An array is written into `scratch`, which saves a copy a column."""
    if is_sparse(x):
        from scipy import sparse

        return sparse.hstack([x[:, :column], x[:, [column]][order], x[:, column + 1 :]], format="csr")
    if isinstance(x, np.ndarray):
        scratch[:, column] = x[order, column]
        return scratch
    frame = as_frame(x).copy(deep=False)
    frame.isetitem(column, frame.iloc[:, column].array.take(order))
    return frame
