"""scikit-learn's histogram boosting, as one learner for both kinds of outcome."""

from typing import TYPE_CHECKING, Literal

import attrs
import numpy as np

from crossfn.adapters.estimators import EstimatorModel
from crossfn.core.process import one_thread
from crossfn.core.values import Array, between
from crossfn.data.numbers import Numbers
from crossfn.data.tables import as_frame
from crossfn.data.task import Task
from crossfn.learning.learner import Learner
from crossfn.learning.mean import Mean
from crossfn.learning.model import Model

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

MOST_STEPS = 200
MOST_STEPS_FOR_MANY_CLASSES = 90  # where each step is a tree a class
PATIENCE = 5


@attrs.frozen(eq=False, repr=False)
class HistBoost(Learner):
    """Boosted trees on binned numbers: the booster for large tables. It takes missing values.

    It holds out no rows of its own, so it cannot split a group or look ahead. `steps="auto"` goes on, up to a limit,
    while the training loss falls faster than fitting noise would make it. `leaves="auto"` grows with the rows.

    >>> x = np.linspace(0, 1, 100)
    >>> cf.hist_boost().fit(cf.Task(x, x > 0.5)).predict(np.array([0.2, 0.8])).tolist()
    [False, True]
    """

    spelling = "hist_boost"
    steps: int | Literal["auto"] = attrs.field(default="auto", validator=between(1, whole=True, also=["auto"]))
    leaves: int | Literal["auto"] = attrs.field(
        default="auto", kw_only=True, validator=between(2, whole=True, also=["auto"])
    )
    rate: float = attrs.field(default=0.2, kw_only=True, validator=between(0, strict=True))

    def fit(self, task: Task) -> Model:
        outcome = task.need_outcome("hist_boost()")
        read = Numbers.of(as_frame(task.x), task.categorical, "hist_boost", missing=True)
        read = read.holding_time(task.x, task.notes)
        if not task.x.shape[1] or not np.ptp(task.target):
            return Mean().fit(task)
        task = task.with_coarse_weights()
        x = read(task.x)
        is_empty = np.isnan(x).all(axis=0)
        if is_empty.any():  # scikit-learn finds no bins for such a column. It never splits on a constant one either
            x = np.where(is_empty, 0, x)
        present, y = np.unique(task.target, return_inverse=True) if task.classes else (None, task.target)
        weights = None if task.weights is None else task.unit_weights()
        estimator = self._estimator(task)
        with one_thread(when=x.size < 200_000):
            if self.steps == "auto":
                _fit_until_noise(estimator, x, y, weights, classifies=bool(task.classes))
            else:
                estimator.fit(x, y, weights)
        return EstimatorModel(outcome, read, estimator, present, None)

    def _estimator(self, task: Task) -> "BaseEstimator":
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        kind = HistGradientBoostingClassifier if task.classes else HistGradientBoostingRegressor
        is_cut_short = self.steps == "auto" and len(task.classes) > 2
        return kind(
            max_iter=MOST_STEPS_FOR_MANY_CLASSES if is_cut_short else self.most_steps(),
            max_leaf_nodes=max(int(1.3 * len(task) ** 0.25), 4) if self.leaves == "auto" else self.leaves,
            learning_rate=self.rate,
            min_samples_leaf=3,
            # Where a split may not use the column that matters, the time stands in for it, which fails on later rows.
            max_features=0.5 if task.times is None else 1.0,
            l2_regularization=0.3,
            early_stopping=False,
            random_state=task.seed,
        )

    def most_steps(self) -> int:
        return MOST_STEPS if self.steps == "auto" else self.steps

    def with_steps(self, steps: int) -> Learner:
        return attrs.evolve(self, steps=steps) if steps else Mean()


hist_boost = HistBoost


def _fit_until_noise(
    estimator: "BaseEstimator", x: Array, y: Array, weights: Array | None, *, classifies: bool
) -> None:
    """Fits while the loss falls by a larger part of itself than the same trees would gain on pure noise."""
    # What a leaf gains on noise, as a part of the loss times the rows. The factors are tuned: a step for a number is
    # cheap, and is stopped late.
    if classifies:
        shares = np.bincount(y, weights) / len(y)
        loss = float(-shares @ np.log(shares))
        per_leaf = 3 * (len(shares) - 1) / loss
    else:
        loss = float(np.cov(y, aweights=weights, ddof=0)) / 2
        per_leaf = 1.8
    part = PATIENCE * estimator.learning_rate * (estimator.max_leaf_nodes - 1) * per_leaf / len(y)
    estimator.set_params(early_stopping=True, validation_fraction=None, n_iter_no_change=PATIENCE, warm_start=True)
    # scikit-learn's tolerance is absolute, so it is renewed for as long as the loss has fallen far below the last.
    while True:
        estimator.set_params(tol=min(part, 0.2) * loss)
        estimator.fit(x, y, weights)
        reached = -estimator.train_score_[-1]
        if estimator.n_iter_ == estimator.max_iter or not 0 < reached < 0.7 * loss:
            return
        loss = reached
