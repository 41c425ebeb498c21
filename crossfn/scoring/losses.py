"""Losses, defined once for leaderboards, combiners, out-of-bag estimates and boosting.

`y` holds numbers or class positions. A prediction has one column, or one a class. A score is a prediction before
the inverse link, where two classes need only one column.
"""

from typing import TypeAlias

import attrs
import numpy as np

from crossfn.core.values import BARE, Array, Recipe, between, listing
from crossfn.data.outcome import Outcome

LEAST_PROBABILITY = 1e-6  # one confident miss costs at most 13.8


class Loss(Recipe):
    """`loss(y, prediction)` is the loss of each row. Learners take one of these, or its name.

    >>> cf.quantile(0.75)(np.array([4.0, 0.0]), np.array([[2.0], [2.0]]))
    array([1.5, 0.5])
    """

    def __call__(self, y: Array, prediction: Array) -> Array:
        raise NotImplementedError

    def objection(self, outcome: Outcome, y: Array) -> str | None:
        """Why this loss cannot judge this outcome, if it cannot."""
        return None if outcome.classes is None else "a number as the outcome"

    def predict(self, score: Array) -> Array:
        return score

    def start(self, y: Array, weights: Array, width: int) -> Array:
        """The best constant score."""
        return np.array([np.average(y, weights=weights)])

    def gradient(self, y: Array, score: Array) -> Array:
        raise NotImplementedError

    def curvature(self, y: Array, score: Array) -> Array:
        raise NotImplementedError

    def step(self, y: Array, weights: Array, score: Array, direction: Array) -> Array:
        """How far to move each column of the score along `direction`: a Newton step, of at most 4 in any row."""
        slope = weights @ (self.gradient(y, score) * direction)
        bend = weights @ (self.curvature(y, score) * direction**2)
        least_bend = np.abs(slope * direction).max(axis=0) / 4
        return np.asarray(-slope / np.maximum(bend, least_bend).clip(1e-300))


@attrs.frozen(eq=False, repr=False)
class Squared(Loss):
    """Squared error. For classes, the Brier score."""

    def __call__(self, y: Array, prediction: Array) -> Array:
        if prediction.shape[1] == 1 and y.dtype.kind == "f":
            return np.asarray((y - prediction[:, 0]) ** 2)
        errors = (prediction - (y[:, None] == np.arange(prediction.shape[1]))) ** 2
        return np.asarray(errors[:, 1] if prediction.shape[1] == 2 else errors.sum(axis=1))

    def objection(self, outcome: Outcome, y: Array) -> None:
        return None

    def gradient(self, y: Array, score: Array) -> Array:
        return np.asarray(2 * (score - y[:, None]))

    def step(self, y: Array, weights: Array, score: Array, direction: Array) -> Array:
        return np.array([0.5])  # which makes the direction a fit to the residuals, as L2 boosting has it


@attrs.frozen(eq=False, repr=False)
class Quantile(Loss):
    """The pinball loss, which the `level` quantile minimises.

    >>> cf.convex(cf.quantile(0.9))
    convex(quantile(0.9))
    """

    spelling = "quantile"
    level: float = attrs.field(default=0.5, validator=between(0, 1, strict=True), metadata=BARE)

    def __call__(self, y: Array, prediction: Array) -> Array:
        return np.asarray(self.gradient(y, prediction)[:, 0] * (prediction[:, 0] - y))

    def start(self, y: Array, weights: Array, width: int) -> Array:
        return self.step(y, weights, np.zeros((len(y), 1)), np.ones((len(y), 1)))

    def gradient(self, y: Array, score: Array) -> Array:
        return np.select([score > y[:, None], score < y[:, None]], [1 - self.level, -self.level], 0.0)

    def step(self, y: Array, weights: Array, score: Array, direction: Array) -> Array:
        """The exact minimum: along a line the loss bends once a row, so this is a weighted quantile of the bends."""
        moved = np.flatnonzero(np.abs(direction[:, 0]) > 1e-12)
        if not len(moved):
            return np.zeros(1)
        along = direction[moved, 0]
        bends = (y - score[:, 0])[moved] / along
        mass = weights[moved] * np.abs(along)  # how much the slope rises at each bend
        descent = mass @ np.where(along > 0, self.level, 1 - self.level)  # the slope before the first is -descent
        order = np.argsort(bends)
        turn = int(np.searchsorted(np.cumsum(mass[order]), descent))
        return np.array([bends[order[min(turn, len(moved) - 1)]]])


@attrs.frozen(eq=False, repr=False)
class Absolute(Quantile):
    def __call__(self, y: Array, prediction: Array) -> Array:
        return np.asarray(np.abs(y - prediction[:, 0]))

    def gradient(self, y: Array, score: Array) -> Array:
        return np.asarray(np.sign(score - y[:, None]))


@attrs.frozen(eq=False, repr=False)
class Poisson(Loss):
    """Poisson deviance, with the score on the log scale."""

    def __call__(self, y: Array, prediction: Array) -> Array:
        rate = np.maximum(prediction[:, 0], 1e-12)
        return np.asarray(2 * (y * np.log(np.where(y > 0, y, 1) / rate) - y + rate))

    def objection(self, outcome: Outcome, y: Array) -> str | None:
        if outcome.classes is None and y.min() < 0:
            return "outcomes of at least 0"
        return Loss.objection(self, outcome, y)

    def predict(self, score: Array) -> Array:
        return np.asarray(np.exp(score))

    def start(self, y: Array, weights: Array, width: int) -> Array:
        mean = Loss.start(self, y, weights, width)
        return np.asarray(np.log(mean.clip(1e-12)))

    def gradient(self, y: Array, score: Array) -> Array:
        return np.asarray(2 * (np.exp(score) - y[:, None]))

    def curvature(self, y: Array, score: Array) -> Array:
        return np.asarray(2 * np.exp(score))


@attrs.frozen(eq=False, repr=False)
class Tweedie(Poisson):
    """The deviance for a variance that goes with the mean to a `power` from 1 (Poisson) to 2 (gamma). For judging."""

    power: float = attrs.field(default=1.5, metadata=BARE)

    def __call__(self, y: Array, prediction: Array) -> Array:
        mean, p = np.maximum(prediction[:, 0], 1e-12), self.power
        if p == 1:
            return Poisson.__call__(self, y, prediction)
        if p == 2:
            return np.asarray(2 * (np.log(mean / y) + y / mean - 1))
        own = y ** (2 - p) / ((1 - p) * (2 - p))
        return np.asarray(2 * (own - y * mean ** (1 - p) / (1 - p) + mean ** (2 - p) / (2 - p)))


@attrs.frozen(eq=False, repr=False)
class Huber(Loss):
    """Half the squared error up to `delta`, and in proportion beyond it. For judging."""

    delta: float = attrs.field(default=1.0, metadata=BARE)

    def __call__(self, y: Array, prediction: Array) -> Array:
        error = np.abs(y - prediction[:, 0])
        near = np.minimum(error, self.delta)
        return np.asarray(near * (error - near / 2))


@attrs.frozen(eq=False, repr=False)
class Log(Loss):
    """Log loss: logistic for two classes, multinomial for more."""

    def __call__(self, y: Array, prediction: Array) -> Array:
        return np.asarray(-np.log(_of_truth(y, prediction)))

    def objection(self, outcome: Outcome, y: Array) -> str | None:
        return None if outcome.width >= 2 else "two or more classes as the outcome"

    def predict(self, score: Array) -> Array:
        if score.shape[1] == 1:
            return np.asarray(np.exp(-np.logaddexp(0, score * [1, -1])))
        odds = np.exp(score - score.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def start(self, y: Array, weights: Array, width: int) -> Array:
        shares = np.bincount(y, weights, width) / weights.sum()
        logs = np.log(shares.clip(1e-300))
        return np.asarray(np.diff(logs) if width == 2 else logs)

    def gradient(self, y: Array, score: Array) -> Array:
        probabilities = self.predict(score)
        is_truth = y[:, None] == np.arange(probabilities.shape[1])
        return np.asarray(probabilities - is_truth)[:, -score.shape[1] :]

    def curvature(self, y: Array, score: Array) -> Array:
        probabilities = self.predict(score)[:, -score.shape[1] :]
        return np.asarray(probabilities * (1 - probabilities))


@attrs.frozen(eq=False, repr=False)
class Exponential(Log):
    """AdaBoost's loss, exp(-margin), where the margin is half the log-odds of the true class."""

    def __call__(self, y: Array, prediction: Array) -> Array:
        return np.asarray(np.sqrt(1 / _of_truth(y, prediction) - 1))

    def objection(self, outcome: Outcome, y: Array) -> str | None:
        return None if outcome.width == 2 else "exactly two classes as the outcome"

    def gradient(self, y: Array, score: Array) -> Array:
        return np.asarray((2 - 4 * y[:, None]) * self.curvature(y, score))

    def curvature(self, y: Array, score: Array) -> Array:
        return np.asarray(np.exp((0.5 - y[:, None]) * score) / 4)


def _of_truth(y: Array, prediction: Array) -> Array:
    return np.asarray(prediction[np.arange(len(y)), y].clip(LEAST_PROBABILITY, 1))


quantile = Quantile
LossLike: TypeAlias = Loss | str | None
LOSSES: dict[str, Loss] = {
    "squared": Squared(),
    "absolute": Absolute(),
    "quantile": Quantile(),
    "poisson": Poisson(),
    "log": Log(),
    "logistic": Log(),
    "multinomial": Log(),
    "exponential": Exponential(),
}


def loss_for(given: LossLike, outcome: Outcome, y: Array) -> Loss:
    """The loss that `given` names. By default, squared error for a number and log loss for classes."""
    if given is None:
        return Squared() if outcome.width == 1 else Log()
    loss = LOSSES.get(given.removesuffix("_error").removesuffix("_loss")) if isinstance(given, str) else given
    if not isinstance(loss, Loss):
        raise ValueError(f"loss={given!r} is not known. Pass one of {listing(LOSSES, 9)}, or quantile(level).")
    if needed := loss.objection(outcome, y):
        raise ValueError(f"loss={given!r} needs {needed}. Pass another loss, or leave it to the default.")
    return loss
