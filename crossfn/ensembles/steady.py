"""The combiner of `auto()`: convex weights, made steadier for the rows that come next."""

import attrs
import numpy as np
import pandas as pd

from crossfn.core.values import Array
from crossfn.data.tables import Table
from crossfn.data.task import Task
from crossfn.ensembles import simplex
from crossfn.ensembles.combiners import Blend, Convex
from crossfn.scoring.errors import effective_count
from crossfn.scoring.losses import LEAST_PROBABILITY, Log, Squared

RECENCY = 3.0
ROWS_FOR_RECENCY = 500  # with fewer, the latest rows alone are too few to judge by
LUCK = 3.0  # what a blend gains on pure noise, in rows' worth of loss


@attrs.frozen(eq=False, repr=False)
class Steady(Convex):
    """`convex`, with three changes. With a time, the latest rows count most. A gain that luck could explain goes to
    the member that varies least. For log loss, one `.temperature` then sharpens or softens the blend.

    >>> members = pd.DataFrame({"was": np.arange(600.0), "is": np.arange(600.0) + 9})
    >>> task = cf.Task(members, np.where(members.index < 400, members["was"], members["is"]), time=members.index)
    >>> [combiner.fit(task).weights.idxmax() for combiner in (cf.convex(), cf.steady())]
    ['was', 'is']
    """

    spelling = "steady"
    stack_name = "stack"

    def fit(self, task: Task) -> Blend:
        task = favouring_the_latest(task, RECENCY)
        blend = Convex.fit(self, task)
        if type(self._loss(task)) is not Log:
            return blend
        temperature = _best_temperature(blend.compute(blend.read(task.x)), task)
        return Tempered(blend.outcome, blend.read, blend.weights, blend.least, temperature)

    def weigh(self, predictions: Array, task: Task) -> Array:
        """James and Stein's rule: a blend that gains G rows' worth over the flattest member keeps 1 - LUCK / G."""
        weights = Convex.weigh(self, predictions, task)
        flattest = simplex.corner(len(predictions), int(predictions.var(axis=1).sum(axis=1).argmin()))
        loss, shares = self._loss(task), task.shares()
        losses = np.array([loss(task.target, np.tensordot(w, predictions, 1)) for w in (weights, flattest)])
        if not isinstance(loss, Log | Squared):  # a user's loss may have a fixed part, which no prediction can change
            losses -= losses.min()
        blended, flat = losses @ shares
        if not 0 < blended < flat:
            return weights
        gain = effective_count(shares) * np.log(flat / blended)
        trust = max(1 - LUCK / gain, 0.0)
        return weights if trust > 0.99 else np.asarray(trust * weights + (1 - trust) * flattest)


steady = Steady


def favouring_the_latest(task: Task, recency: float) -> Task:
    """With weights by which each fifth of the time counts `recency` times the one before."""
    if task.times is None:
        return task
    fifths = 5 * pd.Series(task.times).rank(pct=True).to_numpy()
    strength = min(len(task) / ROWS_FOR_RECENCY, 1)
    return task.replace(weights=task.unit_weights() * recency ** (strength * fifths))


def _best_temperature(probabilities: Array, task: Task) -> float:
    from scipy.optimize import minimize_scalar

    shares = task.shares()
    rows = effective_count(shares)

    def penalised_loss(log_temperature: float) -> float:
        prior = 8 * log_temperature**2 / rows  # a normal one about 1, so that a few rows cannot move it far
        return float(shares @ Log()(task.target, _tempered(probabilities, np.exp(log_temperature))) + prior)

    return float(np.exp(minimize_scalar(penalised_loss, bounds=(-0.7, 0.7), options={"xatol": 1e-3}).x))


def _tempered(probabilities: Array, temperature: float) -> Array:
    """p to the power 1 / temperature, scaled to a sum of 1."""
    powers = probabilities.clip(LEAST_PROBABILITY) ** (1 / temperature)
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


@attrs.frozen(eq=False, repr=False)
class Tempered(Blend):
    temperature: float

    def compute(self, x: Table) -> Array:
        return _tempered(Blend.compute(self, x), self.temperature)
