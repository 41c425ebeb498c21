"""Losses, defined once for leaderboards, combiners, out-of-bag estimates and boosting.

`y` holds numbers or class positions. A prediction has one column, or one a class. A score is a prediction before
the inverse link, where two classes need only one column.
"""

from collections.abc import Callable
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

    @property
    def title(self) -> str:
        """What a table calls it."""
        return TITLES.get(type(self)) or (repr(self) if attrs.has(type(self)) else type(self).__name__)

    @property
    def least_prediction(self) -> float:
        """Below this, a prediction makes no sense."""
        return -np.inf

    @property
    def has_gradient(self) -> bool:
        return type(self).gradient is not Loss.gradient

    @property
    def has_link(self) -> bool:
        """Whether scores are on a scale of their own, such as the log. Otherwise they are in the outcome's units."""
        return type(self).predict is not Loss.predict

    @property
    def can_boost(self) -> bool:
        return self.has_gradient and (type(self).curvature is not Loss.curvature or type(self).step is not Loss.step)

    def objection(self, outcome: Outcome, y: Array) -> str | None:
        """Why this loss cannot judge this outcome, if it cannot."""
        return None if outcome.classes is None else "a number as the outcome"

    def predict(self, score: Array) -> Array:
        return score

    def start(self, y: Array, weights: Array, width: int) -> Array:
        """The best constant score."""
        from scipy.optimize import minimize_scalar

        def total(score: float) -> float:
            return float(weights @ self(y, self.predict(np.full((len(y), 1), score))))

        if self.has_link:
            return np.array([minimize_scalar(total).x])
        options = {"xatol": 1e-9 * np.ptp(y)}
        return np.array([minimize_scalar(total, bounds=(y.min(), y.max()), options=options).x])

    def gradient(self, y: Array, score: Array) -> Array:
        raise NotImplementedError

    def curvature(self, y: Array, score: Array) -> Array:
        raise NotImplementedError(f"Boosting needs the second derivative too. Give {self!r} a curvature(y, score).")

    def derivatives(self, y: Array, score: Array) -> tuple[Array, Array]:
        return self.gradient(y, score), self.curvature(y, score)

    def step(self, y: Array, weights: Array, score: Array, direction: Array) -> Array:
        """How far to move each column of the score along `direction`: a Newton step, under a link at most 4 a row."""
        gradient, curvature = self.derivatives(y, score)
        slope = weights @ (gradient * direction)
        bend = weights @ (curvature * direction**2)
        least_bend = np.abs(slope * direction).max(axis=0) / 4 if self.has_link else 0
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

    def start(self, y: Array, weights: Array, width: int) -> Array:
        return np.array([np.average(y, weights=weights)])

    def gradient(self, y: Array, score: Array) -> Array:
        return np.asarray(2 * (score - y[:, None]))

    def curvature(self, y: Array, score: Array) -> Array:
        return np.full(score.shape, 2.0)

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

    def derivatives(self, y: Array, score: Array) -> tuple[Array, Array]:
        """For boosting, where a line search stands in for the curvature.

        Rows that are all but fitted pull less. They would otherwise flip from side to side, and drown the others.
        """
        errors = np.abs(score - y[:, None])
        near = max(errors.mean() / 10, 1e-300)
        return self.gradient(y, score) * np.minimum(errors / near, 1), np.ones_like(score)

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

    @property
    def least_prediction(self) -> float:
        return 0.0

    def __call__(self, y: Array, prediction: Array) -> Array:
        rate = np.maximum(prediction[:, 0], 1e-12)
        return np.asarray(2 * (y * np.log(np.where(y > 0, y, 1) / rate) - y + rate))

    def objection(self, outcome: Outcome, y: Array) -> str | None:
        if outcome.classes is None and y.min() < 0:
            return "outcomes of at least 0"
        return Loss.objection(self, outcome, y)

    def predict(self, score: Array) -> Array:
        return np.asarray(np.exp(score.clip(None, 230)))  # at most 1e100

    def start(self, y: Array, weights: Array, width: int) -> Array:
        mean = Squared().start(y, weights, width)
        return np.asarray(np.log(mean.clip(1e-12)))

    def gradient(self, y: Array, score: Array) -> Array:
        return np.asarray(2 * (self.predict(score) - y[:, None]))

    def curvature(self, y: Array, score: Array) -> Array:
        return 2 * self.predict(score)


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
        return self.derivatives(y, score)[0]

    def curvature(self, y: Array, score: Array) -> Array:
        return self.derivatives(y, score)[1]

    def derivatives(self, y: Array, score: Array) -> tuple[Array, Array]:
        """p - 1 for the true class and p for the others, and p (1 - p)."""
        if score.shape[1] == 1:
            second = 1 / (1 + np.exp(-score.clip(-700, 700)))
            return second - y[:, None], second * (1 - second)
        probabilities = self.predict(score)
        curvature = probabilities * (1 - probabilities)
        probabilities[np.arange(len(y)), y] -= 1
        return probabilities, curvature


@attrs.frozen(eq=False, repr=False)
class Exponential(Log):
    """AdaBoost's loss, exp(-margin), where the margin is half the log-odds of the true class."""

    def __call__(self, y: Array, prediction: Array) -> Array:
        return np.asarray(np.sqrt(1 / _of_truth(y, prediction) - 1))

    def objection(self, outcome: Outcome, y: Array) -> str | None:
        return None if outcome.width == 2 else "exactly two classes as the outcome"

    def derivatives(self, y: Array, score: Array) -> tuple[Array, Array]:
        curvature = np.exp((0.5 - y[:, None]) * score) / 4
        return (2 - 4 * y[:, None]) * curvature, curvature


@attrs.frozen(eq=False, repr=False)
class FunctionLoss(Loss):
    """A user's `function(y, prediction)`, which gives each row's loss. It can judge, but has no gradient.

    The prediction is a vector: of numbers, or of the positive class's probabilities. For more classes it is a matrix.
    """

    function: Callable[[Array, Array], object]
    is_about_first: bool = attrs.field(default=False, repr=False)  # of two classes

    @property
    def title(self) -> str:
        return getattr(self.function, "__name__", repr(self.function))

    def __call__(self, y: Array, prediction: Array) -> Array:
        if self.is_about_first:
            y, prediction = 1 - y, prediction[:, ::-1]
        given = prediction[:, -1] if prediction.shape[1] <= 2 else prediction
        losses = np.asarray(self.function(y.copy(), given.copy()), dtype=float)
        if losses.shape != y.shape:
            raise ValueError(
                f"The loss {self.title} gave shape {losses.shape} for {len(y)} rows. Return one number a row, or for "
                "a score of all the rows together use metrics= or greedy()."
            )
        if not np.isfinite(losses).all():
            raise ValueError(f"The loss {self.title} gave NaN or infinity. Clip the prediction to where it is defined.")
        return losses

    def objection(self, outcome: Outcome, y: Array) -> None:
        return None


def _of_truth(y: Array, prediction: Array) -> Array:
    return np.asarray(prediction[np.arange(len(y)), y].clip(LEAST_PROBABILITY, 1))


quantile = Quantile
LossLike: TypeAlias = Loss | str | Callable[[Array, Array], object] | None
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
TITLES = {
    Squared: "squared error",
    Absolute: "absolute error",
    Poisson: "Poisson deviance",
    Log: "log loss",
    Exponential: "exponential loss",
}


def as_loss(given: object) -> Loss:
    loss = LOSSES.get(given.removesuffix("_error").removesuffix("_loss")) if isinstance(given, str) else given
    if isinstance(loss, Loss):
        return loss
    if callable(loss) and not isinstance(loss, type):
        return FunctionLoss(loss)
    raise ValueError(
        f"loss={given!r} is not known. Pass one of {listing(LOSSES, 9)}, quantile(level), or a function of y and "
        "the prediction."
    )


def loss_for(given: LossLike, outcome: Outcome, y: Array) -> Loss:
    """The loss that `given` names. By default, squared error for a number and log loss for classes."""
    if given is None:
        return Squared() if outcome.width == 1 else Log()
    loss = as_loss(given)
    if needed := loss.objection(outcome, y):
        raise ValueError(f"loss={given!r} needs {needed}. Pass another loss, or check the Task's kind=.")
    if isinstance(loss, FunctionLoss):
        return FunctionLoss(loss.function, is_about_first=outcome.width == 2 and outcome.about == 0)
    return loss


def loss_to_fit(given: LossLike, outcome: Outcome, y: Array, who: str) -> Loss:
    """The same, for the learner `who`, which follows the loss's gradient."""
    loss = loss_for(given, outcome, y)
    if not loss.has_gradient:
        raise ValueError(
            f"{who}() needs the gradient of its loss, and {given!r} has none. Subclass Loss with gradient() and "
            "curvature(), or pass this loss to a stack, which only judges by it."
        )
    if outcome.classes is not None and isinstance(loss, Squared):
        raise ValueError(f"{who}() needs two or more classes, and the logistic or the exponential loss for them.")
    return loss
