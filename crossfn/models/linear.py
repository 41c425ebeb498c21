"""Linear models: ridge, logistic regression, the lasso and their kin."""

from collections.abc import Iterator, Sequence
from typing import Literal

import attrs
import numpy as np
import pandas as pd

from crossfn.core.cross import cross_apply
from crossfn.core.folds import Folds
from crossfn.core.plans import Holdout
from crossfn.core.progress import tick
from crossfn.core.values import BARE, Array, between
from crossfn.data.numbers import Numbers
from crossfn.data.tables import Table
from crossfn.data.task import Task, as_task
from crossfn.learning.learner import Learner
from crossfn.learning.model import Predictor
from crossfn.models.lines import Aim, Line, has_moments, lines, ridge_paths
from crossfn.scoring.losses import Loss, LossLike, Squared, loss_to_fit


@attrs.frozen(eq=False, repr=False)
class Linear(Learner):
    """A penalised linear model on standardised columns: by default, ridge or logistic. A `penalty` of 0 is the GLM.

    "auto" picks it by cross-validation, within the task's groups and time. `l1` is the lasso's share of it, and `loss`
    may be any with a gradient. The model has `.coef` and `.intercept`, in original units, and `.penalty`.

    >>> table = pd.DataFrame({"x": [0.0, 1.0, 2.0], "noise": [0.0, 1.0, 0.0], "y": [1.0, 3.1, 5.0]})
    >>> cf.linear(0.3, l1=1).fit(cf.Task(table, "y")).coef.round(1).to_dict()
    {'x': 1.8, 'noise': 0.0}
    """

    spelling = "linear"
    penalty: float | Literal["auto"] = attrs.field(default="auto", validator=between(0, also=["auto"]), metadata=BARE)
    l1: float = attrs.field(default=0, kw_only=True, validator=between(0, 1))
    loss: LossLike = attrs.field(default=None, kw_only=True)

    @property
    def judged_by(self) -> LossLike:
        return self.loss

    def reader(self, task: Task, who: str = "linear") -> Numbers:
        return Numbers.of(task.x, task.categorical, who).bounding_codes(task.x, task.notes)

    def fit(self, task: Task) -> "LinearModel":
        aim = self._aim(task)
        read = self.reader(task)
        task = task.with_x(read(task.x))
        penalty = _best_penalty(task, aim) if self.penalty == "auto" else self.penalty
        (model,) = _models(task, read, [penalty], aim, exact=True)
        return model

    def usual_path(self) -> Sequence[float]:
        if self.l1:
            return [10_000, 3000, 1000, 300, 100, 30, 10, 3, 1, 0.3]
        return [10_000, 1000, 100, 10, 1, 0.1]

    def fit_path(self, task: Task, values: Sequence[float]) -> list["LinearModel"]:
        aim = self._aim(task)
        read = self.reader(task)
        falling = sorted(values, reverse=True)
        models = dict(zip(falling, _models(task.with_x(read(task.x)), read, falling, aim, exact=False)))
        return [models[value] for value in values]

    def _aim(self, task: Task) -> Aim:
        outcome = task.need_outcome("linear()")
        if self.loss is None and outcome.width == 1:  # which is also so for a single class
            return Aim(Squared(), 0 if task.classes else self.l1)
        return Aim(loss_to_fit(self.loss, outcome, task.target, "linear"), self.l1)

    def shortcut(self, task: Task, folds: Folds) -> Iterator[pd.DataFrame] | None:
        if self.penalty == "auto" or not has_moments(as_task(task)) or task.notes or not self._aim(task).is_ridge:
            return None
        read = self.reader(task)
        paths = ridge_paths(task.with_x(read(task.x)), folds, np.array([self.penalty]))
        if paths is None:
            return None
        columns = task.need_outcome("linear()").columns
        return (pd.DataFrame(path, task.index[held], columns, copy=False) for held, path in zip(folds.applied(), paths))


linear = Linear


def _models(task: Task, read: Numbers, penalties: Sequence[float], aim: Aim, *, exact: bool) -> Iterator["LinearModel"]:
    outcome = task.need_outcome("linear()")
    for penalty, line in zip(penalties, lines(task, np.array(penalties, dtype=float), aim, exact=exact)):
        yield LinearModel(outcome, read, line.slopes, line.offsets, penalty, aim.loss)
        tick()


@attrs.frozen(eq=False, repr=False)
class LinearModel(Predictor):
    read: Numbers
    slopes: Array
    offsets: Array
    penalty: float
    loss: Loss  # whose link takes the score to the prediction

    @property
    def coef(self) -> pd.Series | pd.DataFrame:
        """One a predictor (for two classes, on the log-odds of the second), or a column a class."""
        if self.slopes.shape[1] == 1:
            return pd.Series(self.slopes[:, 0], self.read.inputs.names, name="coef", copy=True)
        return pd.DataFrame(self.slopes, self.read.inputs.names, self.outcome.columns, copy=True)

    @property
    def intercept(self) -> float | pd.Series:
        return float(self.offsets[0]) if len(self.offsets) == 1 else pd.Series(self.offsets, self.outcome.columns)

    def compute(self, x: Table) -> Array:
        return self.loss.predict(Line(self.slopes, self.offsets).score(x))


def _best_penalty(task: Task, aim: Aim) -> float:
    is_one_row = len(task) < 2 or (task.copies is not None and not np.ptp(task.copies))
    if is_one_row:
        return 1.0
    is_quick = aim.is_ridge and has_moments(task)
    # From a penalty that outweighs all the rows, down to next to none.
    largest = np.ceil(np.log10(len(task))) + 1
    penalties = 10.0 ** np.arange(largest, -3.1, -0.25 if is_quick else -2 / 3)
    if aim.l1:  # from the least that leaves no slope
        penalties = len(task) / max(aim.l1, 0.01) * 10.0 ** np.arange(0, -5.1, -0.125)
    # Where each fit is slow, a fifth of many rows judges the penalties as well as five folds would.
    folds = 5 if is_quick or len(task) < 10_000 else Holdout(0.2)
    losses = cross_apply(_LossByPenalty(penalties, aim, is_quick), task, folds, combine=sum)
    if task.times is not None:
        # A tiny penalty lets a line play columns off against each other that have moved together so far, as a date
        # and its month do until the year ends. So it must halve the loss to be chosen.
        losses = np.where(penalties < len(task) / 1000, 2 * losses, losses)
    return float(penalties[losses.argmin()])


@attrs.frozen(eq=False)
class _LossByPenalty:
    penalties: Array  # falling
    aim: Aim
    is_quick: bool

    def __call__(self, train: Task, held: Task) -> Array:
        loss = self.aim.loss
        losses: list[float] = []
        for line in lines(train, self.penalties, self.aim, exact=False):
            prediction = loss.predict(line.score(held.x))
            losses.append(np.sum(held.row_weights() * loss(held.target, prediction)))
            if not self.is_quick and _is_past_its_best(losses):
                break
        return np.pad(losses, (0, len(self.penalties) - len(losses)), mode="edge")

    def shortcut(self, task: Task, folds: Folds) -> Iterator[Array] | None:
        paths = ridge_paths(task, folds, self.penalties) if self.is_quick else None
        if paths is None:
            return None
        weights = task.row_weights()
        return (weights[held] @ (path - task.target[held, None]) ** 2 for held, path in zip(folds.applied(), paths))


def _is_past_its_best(losses: list[float]) -> bool:
    """Whether smaller penalties, which are slower to fit, only make the loss worse or have stopped changing it."""
    if len(losses) < 3:
        return False
    is_rising = losses[-1] > losses[-2] > losses[-3] and losses[-1] > 1.01 * min(losses)
    is_flat = losses[-1] < 0.99 * losses[0] and losses[-2] - losses[-1] < 2e-4 * losses[-1]
    return is_rising or is_flat
