"""Gradient boosting over any base learner."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
import pandas as pd

from crossfn.core.rows import reseed
from crossfn.core.values import Array, between
from crossfn.ensembles.bag import converted, member_values
from crossfn.learning.learner import Learner, fitted
from crossfn.learning.lifting import lift
from crossfn.learning.losses import Loss, LossLike, Squared, loss_for
from crossfn.learning.model import Predictor
from crossfn.learning.outcome import Outcome
from crossfn.learning.task import Task, coarse
from crossfn.models.linear import LinearModel
from crossfn.models.tree import Tree


def _as_base(base: Any) -> Learner | None:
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
    base: Learner | None = attrs.field(default=None, converter=_as_base, metadata={"bare": True})
    loss: LossLike = attrs.field(default=None, kw_only=True)
    rate: float = attrs.field(default=0.1, kw_only=True, validator=between(0, strict=True))
    steps: int = attrs.field(default=100, kw_only=True, validator=between(0, whole=True))

    def _fit(self, task: Task) -> "Boosted":
        outcome, base = task.need_outcome("boost()"), self.base or Tree(3)
        task = task.replace(weights=None if task.weights is None else coarse(task.weights))
        y, weights, read = task.target, task.unit_weights(), base.reader(task, "boost")
        loss = loss_for(self.loss, outcome, y)
        if task.classes and isinstance(loss, Squared):
            raise ValueError("boost() needs two or more classes, and the logistic or the exponential loss for them.")
        start, data = loss.start(y, weights, outcome.width), converted(task, read).replace(outcome=Outcome(None))
        score, rounds = np.tile(start, (len(task), 1)), []
        for step in range(self.steps):
            downhill = -loss.gradient(y, score)
            models = [fitted(base, reseed(data.replace(target=column), step + 1)) for column in downhill.T]
            direction = _direction(models, data.x, read)
            rounds.append((models, self.rate * loss.step(y, weights, score, direction)))
            score += rounds[-1][1] * direction
        return Boosted(outcome, read, loss, start, tuple(rounds))


boost = Boost


def _direction(models: list[Any], x: Any, read: Any) -> Array:
    return np.concatenate([member_values(model, x, read) for model in models], axis=1)


@attrs.frozen(eq=False, repr=False)
class Boosted(Predictor):
    loss: Loss
    start: Array
    rounds: tuple[tuple[list[Any], Array], ...]  # for each column of the score, a model and the size of its step

    def _scores(self, x: Any) -> Iterator[Array]:
        yield (score := np.tile(self.start, (x.shape[0], 1)))
        for models, sizes in self.rounds:
            yield (score := score + sizes * _direction(models, x, self.read))

    def stages(self, x: Any) -> Iterator[Array]:
        """The prediction after 0, 1, 2, ... steps."""
        return map(self.loss.predict, self._scores(x))

    def compute(self, x: Any) -> Array:
        return self.loss.predict(deque(self._scores(x), maxlen=1)[0])

    def _line(self) -> LinearModel:
        """A sum of linear steps is one linear score."""
        read: Any = self.read
        if not all(isinstance(model, LinearModel) for models, _ in self.rounds for model in models):
            raise AttributeError("Only boosting over componentwise() or linear() has coefficients.")
        slopes, offsets = np.zeros((len(read.inputs.names), len(self.start))), self.start.copy()
        for models, sizes in self.rounds:
            slopes += sizes * np.hstack([model.slopes for model in models])
            offsets += sizes * np.hstack([model.offsets for model in models])
        return LinearModel(self.outcome, read, slopes, offsets, 0)

    @property
    def coef(self) -> pd.Series | pd.DataFrame:
        return self._line().coef

    @property
    def intercept(self) -> float | pd.Series:
        return self._line().intercept
