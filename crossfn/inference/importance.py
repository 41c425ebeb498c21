"""Permutation importance, for any learner."""

import attrs
import numpy as np
import pandas as pd

from crossfn.adapters.lifting import lift
from crossfn.core.cross import cross_apply
from crossfn.core.resolve import FoldsLike, resolve
from crossfn.core.values import Array, Recipe
from crossfn.data.task import Task, as_task
from crossfn.inference.holdout import as_holdout
from crossfn.inference.own_loss import own_loss
from crossfn.inference.rises import importance_table, loss_rises
from crossfn.learning.learner import Learner
from crossfn.learning.model import Model
from crossfn.scoring.errors import Means
from crossfn.scoring.losses import Loss, LossLike, loss_for
from crossfn.scoring.metrics import with_legend


def importance(learner: object, task: Task, folds: FoldsLike = 5, *, loss: LossLike = None) -> pd.DataFrame:
    """How far the loss rises when each predictor is shuffled among the held-out rows: of each fold or, for a fitted
    model, of `task`.

    >>> table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["noise", "signal"])
    >>> cf.importance(cf.linear(), cf.Task(table, 2 * table["signal"].to_numpy())).index.tolist()
    ['signal', 'noise']
    """
    judged = learner if isinstance(learner, Model) else lift(learner)
    task = as_holdout(as_task(task), [judged]) if isinstance(judged, Model) else as_task(task)
    outcome = task.need_outcome("importance()")
    of_row = loss_for(loss or own_loss([judged]), outcome, task.target)
    if isinstance(judged, Model):
        _check_size(len(task), "Pass more rows.")
        means = Means.of(loss_rises(judged, task, of_row, task.seed), task, fold_of_row=np.zeros(1))
    else:
        folds = resolve(folds, task)
        _check_size(max(map(len, folds.applied())), "Pass folds=5.")
        rises = cross_apply(_FitAndShuffle(judged, of_row), task, folds)
        means = Means.of(rises.to_numpy(), task.without_x()[folds.covered], folds.owner_of_covered())
    return with_legend(importance_table(task, means.mean, se=means.se), of_row, outcome)


def _check_size(held_rows: int, remedy: str) -> None:
    if held_rows < 2:
        raise ValueError(f"Folds of one row leave nothing to shuffle. {remedy}")


@attrs.frozen(eq=False, repr=False)
class _FitAndShuffle(Recipe):
    learner: Learner
    loss: Loss

    def __call__(self, train: Task, held: Task) -> Array:
        return loss_rises(self.learner.fit(train), held, self.loss, train.seed)
