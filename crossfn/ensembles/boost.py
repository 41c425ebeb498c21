"""Gradient boosting over any base learner."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np
import pandas as pd
import toolz

from crossfn.adapters.lifting import lift
from crossfn.core.progress import tick
from crossfn.core.rows import reseed
from crossfn.core.values import BARE, Array, between
from crossfn.data.numbers import Numbers
from crossfn.data.outcome import Outcome
from crossfn.data.tables import Table
from crossfn.data.task import Task
from crossfn.ensembles.reading import Reader, converted, member_values, reader_for
from crossfn.learning.drift import ColumnRead
from crossfn.learning.learner import Learner
from crossfn.learning.model import Model, Predictor, Stages, read_by_any
from crossfn.models.linear import LinearModel
from crossfn.models.tree import Tree
from crossfn.scoring.losses import Loss, LossLike, loss_to_fit


def _as_base(base: object) -> Learner | None:
    return None if base is None else lift(base)


@attrs.frozen(eq=False, repr=False)
class Boost(Learner):
    """From the best constant, `steps` times: fit `base` to the loss's negative gradient, and move `rate` of the way.

    `base` is by default a tree of depth 3. `loss` is "squared" (L2 boosting, the default for a number), "logistic"
    or "multinomial" (the default for classes), "exponential" (AdaBoost), "absolute", "poisson" or `quantile(level)`.

    >>> x = np.linspace(0, 1, 50)
    >>> cf.boost().fit(cf.Task(x, x > 0.5)).predict(np.array([0.2, 0.8])).tolist()
    [False, True]
    """

    spelling = "boost"
    base: Learner | None = attrs.field(default=None, converter=_as_base, metadata=BARE)
    loss: LossLike = attrs.field(default=None, kw_only=True)
    rate: float = attrs.field(default=0.1, kw_only=True, validator=between(0, strict=True))
    steps: int = attrs.field(default=100, kw_only=True, validator=between(0, whole=True))

    def fit(self, task: Task) -> "Boosted":
        outcome = task.need_outcome("boost()")
        loss = loss_to_fit(self.loss, outcome, task.target, "boost")
        base = self.base or Tree(3)
        read = reader_for(base, task, "boost")
        # Whatever the outcome is, the base learner fits a number.
        data = converted(task.with_coarse_weights(), read).replace(outcome=Outcome(None))
        y, weights = task.target, data.unit_weights()
        start = loss.start(y, weights, outcome.width)
        score = np.tile(start, (len(task), 1))
        rounds = []
        for step in range(1, self.steps + 1):
            downhill = -loss.derivatives(y, score)[0]
            models = [base.fit(reseed(data.replace(target=column), step)) for column in downhill.T]
            direction = _direction(models, data.table, read)
            sizes = self.rate * loss.step(y, weights, score, direction)
            score += sizes * direction
            rounds.append(Round(models, sizes))
            tick()
        return Boosted(outcome, read, loss, start, tuple(rounds))

    @property
    def judged_by(self) -> LossLike:
        return self.loss

    def most_steps(self) -> int:
        return self.steps

    def with_steps(self, steps: int) -> "Boost":
        return attrs.evolve(self, steps=steps)


boost = Boost


class Round(NamedTuple):
    """For each column of the score, a model and the size of its step."""

    models: Sequence[Model]
    sizes: Array


def _direction(models: Sequence[Model], x: Table, read: Reader) -> Array:
    return np.concatenate([member_values(model, x, read) for model in models], axis=1)


@attrs.frozen(eq=False, repr=False)
class Boosted(Predictor):
    loss: Loss
    start: Array
    rounds: tuple[Round, ...]

    def _scores(self, x: Table) -> Iterator[Array]:
        score = np.tile(self.start, (x.shape[0], 1))
        yield score
        for models, sizes in self.rounds:
            score = score + sizes * _direction(models, x, self.read)
            yield score

    def stages(self, x: Table) -> Stages:
        return enumerate(map(self.loss.predict, self._scores(self.read(x))))

    def columns_read(self) -> Sequence[ColumnRead]:
        return Predictor.columns_read(self) or read_by_any(model for models, _ in self.rounds for model in models)

    def compute(self, x: Table) -> Array:
        return self.loss.predict(toolz.last(self._scores(x)))

    def _line(self) -> LinearModel:
        """A sum of linear steps is one linear score."""
        is_linear = all(isinstance(model, LinearModel) for models, _ in self.rounds for model in models)
        if not is_linear or not isinstance(self.read, Numbers):
            raise AttributeError("Only boosting over componentwise() or linear() has coefficients.")
        slopes = np.zeros((len(self.read.inputs.names), len(self.start)))
        offsets = self.start.copy()
        for models, sizes in self.rounds:
            slopes += sizes * np.hstack([model.slopes for model in models])
            offsets += sizes * np.hstack([model.offsets for model in models])
        return LinearModel(self.outcome, self.read, slopes, offsets, 0, self.loss)

    @property
    def coef(self) -> pd.Series | pd.DataFrame:
        return self._line().coef

    @property
    def intercept(self) -> float | pd.Series:
        return self._line().intercept
