"""scikit-learn's histogram boosting, as one learner for both kinds of outcome."""

from typing import Any, Literal

import attrs
import numpy as np

from crossfn.core.values import Array, between
from crossfn.learning.estimators import EstimatorModel
from crossfn.learning.learner import Learner
from crossfn.learning.model import Model
from crossfn.learning.tables import Numbers, as_frame
from crossfn.learning.task import Task, coarse
from crossfn.models.mean import Mean
from crossfn.models.threads import one_thread

MOST_STEPS, MOST_STEPS_FOR_MANY_CLASSES = 200, 90  # with many classes, each step is a tree a class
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

    @property
    def most_steps(self) -> int:
        return MOST_STEPS if self.steps == "auto" else self.steps

    def _fit(self, task: Task) -> Model:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        outcome = task.need_outcome("hist_boost()")
        read = Numbers.of(as_frame(task.x), task.categorical, "hist_boost", np.float64, True)
        if not task.x.shape[1] or not np.ptp(task.target):
            return Mean()._fit(task)
        task = task.replace(weights=None if task.weights is None else coarse(task.weights))
        present, y = np.unique(task.target, return_inverse=True) if task.classes else (None, task.target)
        data = (read(task.x), y, None if task.weights is None else task.unit_weights())
        estimator = (HistGradientBoostingClassifier if task.classes else HistGradientBoostingRegressor)(
            max_iter=MOST_STEPS_FOR_MANY_CLASSES if self.steps == "auto" and outcome.width > 2 else self.most_steps,
            max_leaf_nodes=max(int(1.3 * len(task) ** 0.25), 4) if self.leaves == "auto" else self.leaves,
            learning_rate=self.rate,
            min_samples_leaf=3,
            max_features=0.5,
            l2_regularization=0.3,
            early_stopping=False,
            random_state=task.seed,
        )
        shares = np.bincount(y, task.unit_weights()) / len(y) if task.classes else None
        with one_thread(when=data[0].size < 200_000):
            estimator = _until_noise(estimator, data, shares) if self.steps == "auto" else estimator.fit(*data)
        return EstimatorModel(outcome, read, estimator, present, task.seed)


hist_boost = HistBoost


def _until_noise(estimator: Any, data: tuple[Array, Array, Array | None], shares: Array | None) -> Any:
    """Fits while the loss falls by a larger part of itself than the same trees would gain on pure noise."""
    _, y, weights = data
    # What a leaf gains on noise, as a part of the loss times the rows. The factors are tuned: a step for a number is
    # cheap, and is stopped late.
    if shares is None:
        loss, per_leaf = float(np.cov(y, aweights=weights, ddof=0)) / 2, 1.8
    else:
        loss = float(-shares @ np.log(shares))
        per_leaf = 3 * (len(shares) - 1) / loss
    part = PATIENCE * estimator.learning_rate * (estimator.max_leaf_nodes - 1) * per_leaf / len(y)
    estimator.set_params(early_stopping=True, validation_fraction=None, n_iter_no_change=PATIENCE, warm_start=True)
    # scikit-learn's tolerance is absolute, so it is renewed for as long as the loss has fallen far below the last.
    while True:
        estimator.set_params(tol=min(part, 0.2) * loss).fit(*data)
        if estimator.n_iter_ == estimator.max_iter or not 0 < -estimator.train_score_[-1] < 0.7 * loss:
            return estimator
        loss = -estimator.train_score_[-1]
