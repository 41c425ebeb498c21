"""The effect of an exposure on the outcome, by double machine learning (Chernozhukov et al., 2018)."""

from collections.abc import Hashable
from functools import partial

import attrs
import numpy as np
import pandas as pd

from crossfn.adapters.lifting import lift
from crossfn.core.cross import cross_apply
from crossfn.core.folds import Fold, Folds
from crossfn.core.messages import warn
from crossfn.core.resolve import FoldsLike, resolve
from crossfn.core.values import Array
from crossfn.data.task import Task, as_task
from crossfn.inference.exposure import outcome_and_exposure
from crossfn.learning.learner import Learner
from crossfn.learning.model import finite, prediction_values
from crossfn.scoring.errors import Means

LEAST_PROPENSITY = 0.01
LEAST_UNEXPLAINED = 0.01  # of the variance of an exposure that is a number


@attrs.frozen(eq=False, repr=False)
class Effect:
    """An `estimate` with its `se` and 95% interval. `frame` has each row's out-of-fold predictions and its score.

    `overlap` is the share of rows with a propensity from 1 to 99% or, for a number, of its variance left unexplained.

    >>> cf.Effect("x on y, a unit", 2.0, 0.5, 1.0, 3.0, 0.9, pd.DataFrame())
    <Effect of x on y, a unit: 2 (95%: 1 to 3), se 0.5, overlap 90.0%>
    """

    contrast: str
    estimate: float
    se: float
    low: float
    high: float
    overlap: float
    frame: pd.DataFrame

    def __repr__(self) -> str:
        interval = f"{self.estimate:.4g} (95%: {self.low:.4g} to {self.high:.4g})"
        return f"<Effect of {self.contrast}: {interval}, se {self.se:.3g}, overlap {self.overlap:.1%}>"


def effect(
    learner: object, task: Task, exposure: object, folds: FoldsLike = 5, *, exposure_learner: object = None
) -> Effect:
    """The mean effect of `exposure`, a column name or an array, if the other predictors hold all that confounds it.

    For two values, it is of the second against the first. For a number, it is of one unit more. `learner` predicts the
    outcome and, unless there is an `exposure_learner`, the exposure too.

    >>> age, noise, luck = np.random.default_rng(0).normal(size=(3, 2000))
    >>> table = pd.DataFrame({"age": age, "treated": age + 2 * luck > 0}).eval("y = age + 2 * treated + @noise")
    >>> round(cf.effect(cf.linear(), cf.Task(table, "y"), "treated").estimate)
    2
    """
    of_outcome = lift(learner)
    of_exposure = of_outcome if exposure_learner is None else lift(exposure_learner)
    outcomes, exposures = outcome_and_exposure(as_task(task), exposure)
    folds = resolve(folds, exposures)  # one set for all the models, balanced over the exposure
    estimator = _doubly_robust if exposures.classes else _partialling_out
    columns, overlap = estimator(of_outcome, of_exposure, outcomes, exposures, folds)

    covered = outcomes.without_x()[folds.covered]
    means = Means.of(columns["score"][:, None], covered, folds.owner_of_covered())
    estimate, se, margin = float(means.mean[0]), float(means.se[0]), float(means.margin[0])
    frame = pd.DataFrame(columns, task.index[folds.covered])
    return Effect(_contrast(outcomes, exposures), estimate, se, estimate - margin, estimate + margin, overlap, frame)


def _doubly_robust(
    of_outcome: Learner, of_exposure: Learner, outcomes: Task, exposures: Task, folds: Folds
) -> tuple[dict[str, Array], float]:
    """The score is m1 - m0 + d (y - m1) / p - (1 - d) (y - m0) / (1 - p)."""
    with_exposure, without = (_training_on(folds, exposures, value) for value in (1, 0))
    propensity = _crossed(of_exposure, exposures, folds)
    m1 = _crossed(of_outcome, outcomes, with_exposure)
    m0 = _crossed(of_outcome, outcomes, without)

    y, d = outcomes.target[folds.covered], exposures.target[folds.covered]
    p = propensity.clip(LEAST_PROPENSITY, 1 - LEAST_PROPENSITY)
    score = m1 - m0 + d * (y - m1) / p - (1 - d) * (y - m0) / (1 - p)

    weights = outcomes.row_weights()[folds.covered]
    overlap = float(np.average(p == propensity, weights=weights))
    if clipped := np.count_nonzero(weights[p != propensity]):
        warn(
            f"Poor overlap: {clipped:,} of {len(p):,} rows have a propensity below 1% or above 99%, where it is "
            "clipped. Any that had the unlikely value counts 100 times, and the others rest on the outcome's model. "
            "See .frame['propensity']: leave out the rows that could not have had either value, or pass a calmer "
            "exposure_learner."
        )
    return {"propensity": propensity, "if_exposed": m1, "if_not": m0, "score": score}, overlap


def _partialling_out(
    of_outcome: Learner, of_exposure: Learner, outcomes: Task, exposures: Task, folds: Folds
) -> tuple[dict[str, Array], float]:
    """The slope of what is unexpected in the outcome, u, on what is unexpected in the exposure, v."""
    expected_outcome = _crossed(of_outcome, outcomes, folds)
    expected_exposure = _crossed(of_exposure, exposures, folds)

    y, d = outcomes.target[folds.covered], exposures.target[folds.covered]
    u, v = y - expected_outcome, d - expected_exposure
    mean = partial(np.average, weights=outcomes.row_weights()[folds.covered])
    unexplained = max(mean(v**2), 1e-300)
    slope = mean(u * v) / unexplained
    score = slope + (u - slope * v) * v / unexplained

    overlap = float(min(unexplained / max(mean((d - mean(d)) ** 2), 1e-300), 1))
    if overlap < LEAST_UNEXPLAINED:
        warn(
            f"Poor overlap: the other predictors explain {1 - overlap:.2%} of the exposure's variance, so little is "
            "left to tell its effect by. Drop any predictor that is made from the exposure."
        )
    return {"expected_exposure": expected_exposure, "expected_outcome": expected_outcome, "score": score}, overlap


def _crossed(learner: Learner, task: Task, folds: Folds) -> Array:
    """Each row's out-of-fold number, or probability of the second class."""
    frame = cross_apply(learner, task, folds)
    return finite(prediction_values(frame, task.outcome, "The learner"), learner.label())[:, -1]


def _training_on(folds: Folds, exposures: Task, value: int) -> Folds:
    """The same folds, which train only on the rows with one value of the exposure."""
    has_value = (exposures.target == value) & (exposures.row_weights() > 0)
    narrowed = Folds(folds.size, len(folds), partial(_narrowed, folds, has_value), made_for=folds.made_for)
    if not all(len(fold.train) for fold in narrowed):
        raise ValueError(
            f"A fold has no training row with the exposure {exposures.classes[value]!r}, so there is nothing to "
            "compare with. Both values must occur in several groups, and from the earliest times on."
        )
    return narrowed


def _narrowed(folds: Folds, is_kept: Array, number: int) -> Fold:
    fold = folds[number]
    return Fold(fold.train[is_kept[fold.train]], fold.apply, fold.seed)


def _contrast(outcomes: Task, exposures: Task) -> str:
    def name(task: Task, otherwise: str) -> Hashable:
        return task.need_outcome("effect()").name or otherwise

    cause, result = name(exposures, "the exposure"), name(outcomes, "the outcome")
    if exposures.classes:
        first, second = exposures.classes
        return f"{cause} = {second} against {first} on {result}"
    return f"one more of {cause} on {result}"
