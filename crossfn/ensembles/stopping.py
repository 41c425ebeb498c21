"""Early stopping: the minimum of the cross-validated loss by step."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np
import pandas as pd

from crossfn.adapters.lifting import lift
from crossfn.compose.chain import Chain
from crossfn.core.cross import cross_apply
from crossfn.core.resolve import FoldsLike
from crossfn.core.values import Array
from crossfn.data.outcome import Outcome
from crossfn.data.tables import Table
from crossfn.data.task import Task
from crossfn.learning.drift import ColumnRead
from crossfn.learning.learner import Learner
from crossfn.learning.link import Link, frozen_folds
from crossfn.learning.mean import Mean
from crossfn.learning.model import Model, shown_from, values_of
from crossfn.learning.program import Program
from crossfn.learning.steps import SelfTuning, Stepwise
from crossfn.scoring.losses import Loss, LossLike, loss_for

MOST_TRAINING_ROWS = 1000  # of each fold, for the training curve, which is only looked at


@attrs.frozen(eq=False, repr=False)
class StopEarly(Learner):
    """`learner` with the number of steps that has the least cross-validated `loss`, from one fit a fold.

    It takes `boost`, `hist_boost`, LightGBM, XGBoost, CatBoost, any other learner that works in steps, or a
    chain that ends in one. The model has `.stop`, and `.curve`: the `train` and `cv` loss by step, from step 0.

    >>> x = np.linspace(0, 1, 50)
    >>> cf.stop_early(cf.boost(steps=10)).fit(cf.Task(x, x)).stop
    10
    """

    spelling = "stop_early"
    is_cached = False
    learner: Learner = attrs.field(converter=lift)
    folds: FoldsLike | None = attrs.field(default=5, converter=frozen_folds)
    loss: LossLike = attrs.field(default=None, kw_only=True)

    def fit(self, task: Task) -> "Stopped":
        stepwise = _last_step(self.learner)
        outcome = task.need_outcome("stop_early()")
        if isinstance(stepwise, SelfTuning):
            stepwise = stepwise.pinned(task)
        steps = stepwise.most_steps()
        with_all_steps = stepwise.with_steps(steps)
        loss = loss_for(self.loss or with_all_steps.judged_by, outcome, task.target)
        longest = _ending_in(self.learner, with_all_steps)
        folds = Link(self.folds).folds_for(task)
        totals = cross_apply(partial(_loss_by_step, longest, steps, loss), task, folds, combine=sum)
        weights, losses = totals[0], totals[1:]
        curve = pd.DataFrame(losses / weights, columns=["train", "cv"]).rename_axis("step")
        stop = int(curve["cv"].argmin())
        return Stopped(_ending_in(self.learner, stepwise.with_steps(stop)).fit(task), stop, curve)

    @property
    def chooses(self) -> bool:
        return self.learner.chooses

    def enclosing(self, extend: Callable[[Learner], Learner]) -> "StopEarly":
        return attrs.evolve(self, learner=extend(self.learner))


stop_early = StopEarly


def _last_step(learner: Learner) -> Stepwise:
    if isinstance(learner, Chain):
        return _last_step(learner.last)
    if not isinstance(learner, Stepwise):
        raise TypeError(
            f"stop_early() cannot follow {learner!r} step by step. Pass boost(), hist_boost(), a booster that only "
            "adds trees, or a learner with most_steps() and with_steps(steps)."
        )
    return learner


def _ending_in(learner: Learner, last: Learner) -> Learner:
    if isinstance(learner, Chain):
        return attrs.evolve(learner, last=_ending_in(learner.last, last))
    return last


def _loss_by_step(learner: Learner, steps: int, loss: Loss, train: Task, held: Task) -> Array:
    """A column for each side of the fold: its weight, and then its total loss at each step."""
    model = learner.fit(train)
    mean = Mean(_last_step(learner).with_steps(steps).judged_by).fit(train)

    def column(side: Task) -> Array:
        weights = side.row_weights()
        totals = np.full(steps + 1, weights @ loss(side.target, values_of(mean, side.x)))
        for step, prediction in model.stages(side.table):
            totals[step:] = weights @ loss(side.target, prediction)  # for later steps too, in case the model ends early
        return np.append(weights.sum(), totals)

    if len(train) > MOST_TRAINING_ROWS:
        sample = np.random.default_rng(0).choice(len(train), MOST_TRAINING_ROWS, replace=False)
        train = train[sample]
    return np.column_stack([column(train), column(held)])


@attrs.frozen(eq=False, repr=False)
class Stopped(Model):
    """It shows the attributes of the `model` with `stop` steps."""

    model: Model
    stop: int
    curve: pd.DataFrame

    def apply(self, x: Table) -> Table:
        return self.model.apply(x)

    def program(self, names: pd.Index | None) -> Program | None:
        return self.model.program(names)

    def columns_read(self) -> Sequence[ColumnRead]:
        return self.model.columns_read()

    def decide(self, x: Table) -> Array:
        return self.model.decide(x)

    def predicted(self) -> Outcome | None:
        return self.model.predicted()

    def __getattr__(self, name: str) -> Any:
        return shown_from(self, "model", name)
