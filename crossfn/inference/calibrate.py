"""Calibration: a rising curve from out-of-fold probabilities to how often they came true."""

import attrs
import numpy as np

from crossfn.compose.finishing import Finishing, FromProbabilities
from crossfn.core.process import one_thread
from crossfn.core.values import Array
from crossfn.data.task import Task
from crossfn.learning.model import unchanged
from crossfn.scoring.errors import effective_count
from crossfn.scoring.losses import Log

MOST_PIECES = 8
LEAST_SLOPE = 0.01  # so that the rows keep their order
STIFFNESS = 2.0  # of a curve against bending, in rows' worth of loss


@attrs.frozen(eq=False, repr=False)
class Calibrate(Finishing):
    """`learner >> calibrate()` makes the probabilities mean what they say. For two classes it keeps their order.

    >>> x = np.random.default_rng(0).normal(size=2000)
    >>> task = cf.Task(x, x + np.random.default_rng(1).logistic(size=2000) > 0)
    >>> cf.evaluate({"timid": cf.linear(5000), "calibrated": cf.linear(5000) >> cf.calibrate()}, task).index[0]
    'calibrated'
    """

    spelling = "calibrate"

    def fit(self, task: Task) -> "Calibrated":
        outcome = self.need_classes(task)
        probabilities = self.probabilities(task)
        classes = [1] if outcome.width == 2 else range(outcome.width)
        weights = task.shares() * effective_count(task.shares())
        curves = tuple(_fit_curve(probabilities[:, at], task.target == at, weights) for at in classes)
        return Calibrated(outcome, unchanged, curves)


calibrate = Calibrate


@attrs.frozen(eq=False)
class Curve:
    """Straight pieces from log-odds to log-odds. One piece is Platt's scaling, and many are nearly isotonic."""

    floor: float  # added to both sides of the odds, which keeps 0 and 1 near the other probabilities
    knots: Array
    heights: Array

    def __call__(self, probability: Array) -> Array:
        return np.asarray(np.interp(_log_odds(probability, self.floor), self.knots, self.heights))


def _log_odds(probability: Array, floor: float) -> Array:
    probability = probability.clip(0, 1)
    return np.asarray(np.log((probability + floor) / (1 - probability + floor)))


def _fit_curve(probability: Array, came_true: Array, weights: Array) -> Curve:
    """Logistic regression on how far each row gets along each piece, with slopes that are positive and alike."""
    from scipy.optimize import minimize

    nearest_end = np.minimum(probability, 1 - probability)
    floor = max(nearest_end[nearest_end > 0].min(initial=0.02) / 2, 1e-300)
    score = _log_odds(probability, floor)
    events, others = weights @ came_true, weights @ ~came_true
    knots = _knots(score, came_true if events < others else ~came_true, floor)
    unit = score.std() or 1.0
    lengths = np.diff(knots) / unit
    progress = ((score - knots[:-1, None]) / unit).clip(0, lengths[:, None])
    centre = progress.mean(axis=1)
    progress -= centre[:, None]
    # Platt's targets, which keep the curve finite where the classes can be told apart.
    wanted = np.where(came_true, (events + 1) / (events + 2), 1 / (others + 2))

    def loss_and_gradient(line: Array) -> tuple[float, Array]:
        offset, slopes = line[0], line[1:]
        log_odds = offset + slopes @ progress
        bends = np.diff(slopes)
        loss = weights @ (np.logaddexp(0, log_odds) - wanted * log_odds) + STIFFNESS * bends @ bends / 2
        errors = weights * Log().gradient(wanted, log_odds[:, None])[:, 0]
        by_slope = progress @ errors - STIFFNESS * np.diff(bends, prepend=0, append=0)
        return float(loss), np.append(errors.sum(), by_slope)

    start = np.append(np.log((events + 1) / (others + 1)), np.ones(len(lengths)))
    bounds = [(None, None), *[(LEAST_SLOPE, None)] * len(lengths)]
    with one_thread():
        line = minimize(loss_and_gradient, start, jac=True, bounds=bounds, options={"ftol": 1e-8}).x
    offset, slopes = line[0], line[1:]
    return Curve(floor, knots, offset - slopes @ centre + np.append(0, np.cumsum(slopes * lengths)))


def _knots(score: Array, is_rarer: Array, floor: float) -> Array:
    """From probability 0 to 1, with about as many rows of the rarer class in each piece."""
    pieces = int(np.clip(np.sqrt(is_rarer.sum() / 10), 1, MOST_PIECES))
    ends = _log_odds(np.array([0.0, 1.0]), floor)
    if pieces == 1:
        return ends
    return np.unique([*ends, *np.quantile(score[is_rarer], np.arange(1, pieces) / pieces)])


@attrs.frozen(eq=False, repr=False)
class Calibrated(FromProbabilities):
    curves: tuple[Curve, ...]  # of two classes the second has one, and of more each

    def finish(self, probabilities: Array) -> Array:
        if len(self.curves) == 1:
            return Log().predict(self.curves[0](probabilities[:, 1])[:, None])
        log_odds = np.column_stack([curve(column) for curve, column in zip(self.curves, probabilities.T)])
        return Log().predict(-np.logaddexp(0, -log_odds))  # each class's own probability, scaled to a sum of 1
