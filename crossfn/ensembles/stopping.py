"""Early stopping: the minimum of the cross-validated loss by step."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

import attrs
import numpy as np
import pandas as pd

from crossfn.core.cross import cross_apply
from crossfn.core.values import Array
from crossfn.ensembles.boost import Boost, Boosted
from crossfn.learning.chain import Chain
from crossfn.learning.estimators import Estimator, EstimatorModel, last_step
from crossfn.learning.learner import Learner, Link, fitted, frozen_folds
from crossfn.learning.lifting import as_learner
from crossfn.learning.losses import Loss, LossLike, loss_for
from crossfn.learning.model import Model, shown_from, values_of
from crossfn.learning.outcome import Outcome
from crossfn.learning.steps import Steps
from crossfn.learning.tables import Table
from crossfn.learning.task import Task, as_task
from crossfn.models.hist_boost import HistBoost
from crossfn.models.mean import Mean


@attrs.frozen(eq=False, repr=False)
class StopEarly(Learner):
    """`learner` with the number of steps that has the least cross-validated `loss`, from one fit a fold.

    It takes `boost`, `hist_boost`, an estimator with staged predictions, or a chain that ends in one. The model has
    `.stop`, and `.curve`: the `train` and `cv` loss by step, from step 0.

    >>> x = np.linspace(0, 1, 50)
    >>> cf.stop_early(cf.boost(steps=10)).fit(cf.Task(x, x)).stop
    10
    """

    spelling = "stop_early"
    learner: Learner = attrs.field(converter=as_learner)
    folds: Any = attrs.field(default=5, converter=frozen_folds)
    loss: LossLike = attrs.field(default=None, kw_only=True)

    def after(self, first: Learner, link: Link) -> Learner:
        return attrs.evolve(self, learner=self.learner.after(first, link))

    def fit(self, task: Task) -> "Stopped":
        task = as_task(task).nested().weighed()
        last = self.learner.last if isinstance(self.learner, Chain) else self.learner
        own_loss = last.loss if isinstance(last, Boost) else None
        loss = loss_for(self.loss or own_loss, task.need_outcome("stop_early()"), task.target)
        steps = _steps(last)
        by_step = partial(_loss_by_step, _cut(self.learner, steps), steps, loss)
        totals = cross_apply(by_step, task, Link(self.folds).folds_for(task), combine=sum)
        curve = pd.DataFrame(totals[1:] / totals[0], columns=["train", "cv"]).rename_axis("step")
        stop = int(curve["cv"].argmin())
        return Stopped(fitted(_cut(self.learner, stop), task), stop, curve)


stop_early = StopEarly


def _loss_by_step(learner: Learner, steps: int, loss: Loss, train: Task, held: Task) -> Array:
    """A column for each side of the fold: its weight, and then its total loss at each step."""
    model, constant = fitted(learner, train), Mean().fit(train)
    columns = []
    for side in (train, held):
        weights = np.ones(len(side)) if side.weights is None else side.weights
        stages = _stages(model, side.x, values_of(constant, side.x))
        totals = [weights.sum(), *(weights @ loss(side.target, prediction) for prediction in stages)]
        columns.append(np.pad(totals, (0, steps + 2 - len(totals)), mode="edge"))  # an estimator may end early
    return np.column_stack(columns)


def _stages(model: Model, x: Table, constant: Array) -> Iterator[Array]:
    if isinstance(model, Steps):
        return _stages(model.last, model.before.apply(x), constant)
    if isinstance(model, Boosted):
        return model.stages(model.read(x))
    return chain([constant], model.stages(model.read(x)) if isinstance(model, EstimatorModel) else [])


def _steps(learner: Learner) -> int:
    if isinstance(learner, Boost | HistBoost):
        return learner.steps if isinstance(learner, Boost) else learner.most_steps
    setting = _steps_setting(learner)
    return int(learner.estimator.get_params()[setting])  # type: ignore[attr-defined]


def _steps_setting(learner: Learner) -> str:
    prefix, step = last_step(learner.estimator if isinstance(learner, Estimator) else None)
    for name in ("n_estimators", "max_iter", "iterations"):
        if hasattr(step, "staged_predict") and name in step.get_params():
            return prefix + name
    raise TypeError(
        f"stop_early() cannot follow {learner!r} step by step. Pass boost(), hist_boost(), or an estimator that has "
        "staged_predict and a set number of steps, such as HistGradientBoostingRegressor."
    )


def _cut(learner: Learner, steps: int) -> Learner:
    """`learner` with this many steps."""
    if isinstance(learner, Chain):
        return attrs.evolve(learner, last=_cut(learner.last, steps))
    if isinstance(learner, Boost):
        return attrs.evolve(learner, steps=steps)
    if not steps:
        return Mean()
    if isinstance(learner, HistBoost):
        return attrs.evolve(learner, steps=steps)
    cut, setting = Estimator(learner.estimator), _steps_setting(learner)  # type: ignore[attr-defined]
    # An estimator's own early stopping holds out shuffled rows, whatever their groups and times.
    own = {"early_stopping": False, "n_iter_no_change": None}
    prefix, step = last_step(cut.estimator)
    off = next(({prefix + name: value} for name, value in own.items() if name in step.get_params()), {})
    return Estimator(cut.estimator.set_params(**{setting: steps}, **off))


@attrs.frozen(eq=False, repr=False)
class Stopped(Model):
    """It shows the attributes of the `model` with `stop` steps."""

    model: Model
    stop: int
    curve: pd.DataFrame

    def apply(self, x: Table) -> Table:
        return self.model.apply(x)

    def predicted(self) -> Outcome | None:
        return self.model.predicted()

    def __getattr__(self, name: str) -> Any:
        return shown_from(self, "model", name)
