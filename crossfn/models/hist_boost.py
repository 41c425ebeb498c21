"""scikit-learn's histogram boosting, as one learner for both kinds of outcome."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import attrs
import numpy as np

from crossfn.core.process import one_thread
from crossfn.core.values import Array, between
from crossfn.data.task import Task
from crossfn.learning.mean import Mean
from crossfn.learning.model import Model
from crossfn.learning.steps import whole_steps
from crossfn.models.boosted_trees import BoostedTrees
from crossfn.models.hist_model import HistModel
from crossfn.models.noise import NoiseFloor
from crossfn.models.symmetric_boost import SymmetricBoost
from crossfn.scoring.losses import Absolute, Log, Loss, Poisson, Quantile, Squared, loss_to_fit

if TYPE_CHECKING:
    from crossfn.models.hist_estimators import Classifier, Regressor

MOST_STEPS_FOR_MANY_CLASSES = 90  # where each step is a tree a class
MOST_TREES = 2400  # on a path that ends itself
MOST_CLASSES = 10  # that get a tree each
LOSS_NAMES: dict[type[Loss], str] = {
    Squared: "squared_error",
    Absolute: "absolute_error",
    Quantile: "quantile",
    Poisson: "poisson",
    Log: "log_loss",
}


@attrs.frozen(eq=False, repr=False)
class HistBoost(BoostedTrees):
    """Boosted trees on binned numbers: the booster for large tables. It takes missing values.

    It holds out no rows of its own, so it cannot split a group or look ahead. `steps="auto"` goes on, up to a limit,
    while the training loss falls faster than fitting noise would make it. `leaves="auto"` grows with the rows.
    For more than ten classes it is `symmetric_boost`, in which one tree serves them all.

    >>> x = np.linspace(0, 1, 100)
    >>> cf.hist_boost().fit(cf.Task(x, x > 0.5)).predict(np.array([0.2, 0.8])).tolist()
    [False, True]
    """

    spelling = "hist_boost"
    most_auto_steps = 200
    leaves: int | Literal["auto"] = attrs.field(
        default="auto", kw_only=True, validator=between(2, whole=True, also=["auto"])
    )
    rate: float = attrs.field(default=0.2, kw_only=True, validator=between(0, strict=True))

    def fit(self, task: Task) -> Model:
        if len(task.classes) > MOST_CLASSES:
            return self._with_shared_trees().fit(task)
        is_cut_short = self.steps == "auto" and len(task.classes) > 2
        (model,) = self.fit_path(task, [MOST_STEPS_FOR_MANY_CLASSES if is_cut_short else self.most_steps()])
        return model

    def fit_path(self, task: Task, values: Sequence[float]) -> list[Model]:
        from crossfn.models.hist_estimators import after, start_and_nodes

        if len(task.classes) > MOST_CLASSES:
            return self._with_shared_trees().fit_path(task, values)
        outcome = task.need_outcome("hist_boost()")
        loss = self._loss(task)
        steps = whole_steps(values)
        read = self.numbers(task)
        if not task.x.shape[1] or not np.ptp(task.target):
            return [Mean(self.loss).fit(task)] * len(steps)
        task = task.with_coarse_weights()
        x = read(task.x)
        is_empty = np.isnan(x).all(axis=0)
        if is_empty.any():  # scikit-learn finds no bins for such a column. It never splits on a constant one either
            x = np.where(is_empty, 0, x)
        present, y = np.unique(task.target, return_inverse=True) if task.classes else (None, task.target)
        if isinstance(loss, Quantile):  # scikit-learn takes a tie for a miss, so with many ties it finds no split
            y = y + 1e-9 * np.ptp(y) * np.random.default_rng(task.seed).normal(size=len(y))
        estimator = self._estimator(task, loss, max(*steps, 1))
        with one_thread(when=x.size < 200_000):
            estimator.fit(x, y, None if task.weights is None else task.unit_weights())
        first_scores, nodes = start_and_nodes(estimator)
        start, scored = _among_all_classes(first_scores, present, outcome.width)
        return [
            HistModel(outcome, read, loss, start, nodes.first(count * len(scored)), scored, after(estimator, count))
            for count in steps
        ]

    def _loss(self, task: Task) -> Loss:
        if self.loss is None:
            return Log() if task.classes else Squared()
        loss = loss_to_fit(self.loss, task.need_outcome("hist_boost()"), task.target, "hist_boost")
        if type(loss) not in LOSS_NAMES:
            raise ValueError(f"hist_boost() cannot fit loss={self.loss!r}. Use symmetric_boost() or boost() for it.")
        return loss

    def _estimator(self, task: Task, loss: Loss, steps: int) -> "Classifier | Regressor":
        from scipy.special import xlogy

        from crossfn.models.hist_estimators import Classifier, Regressor

        leaves = max(int(1.3 * len(task) ** 0.25), 4) if self.leaves == "auto" else self.leaves
        ends_itself = self.steps == "auto"
        estimator = (Classifier if task.classes else Regressor)(
            loss=LOSS_NAMES[type(loss)],
            max_iter=min(steps, MOST_TREES // max(len(task.classes), 1)) if ends_itself else steps,
            max_leaf_nodes=leaves,
            learning_rate=self.rate,
            min_samples_leaf=20 if isinstance(loss, Quantile) and len(task) >= 200 else 3,  # a leaf takes a quantile
            # Where a split may not use the column that matters, the time stands in for it, which fails on later rows.
            max_features=0.5 if task.times is None else 1.0,
            max_bins=int(np.clip(20_000 // task.x.shape[1], 32, 255)),  # each split costs a sweep over all the bins
            l2_regularization=0.3,
            early_stopping=ends_itself,
            validation_fraction=None,
            random_state=task.seed,
        )
        if type(loss) is Quantile:
            estimator.set_params(quantile=loss.level)
        # A leaf is the best of many splits, so it gains several times what a leaf drawn at random would.
        estimator.floor = NoiseFloor.of(task, self.rate, 3 * (leaves - 1))
        y = task.target
        estimator.omitted = float(task.shares() @ (xlogy(y, y) - y)) if isinstance(loss, Poisson) else 0.0
        return estimator

    def _with_shared_trees(self) -> SymmetricBoost:
        depth: int | Literal["auto"] = "auto" if self.leaves == "auto" else min((self.leaves - 1).bit_length(), 12)
        return SymmetricBoost(self.steps, depth=depth, rate=self.rate, loss=self.loss)


hist_boost = HistBoost


def _among_all_classes(first_scores: Array, present: Array | None, width: int) -> tuple[Array, Array]:
    """All the first scores, and which of them the trees add to. A class that training lacks gets probability 0."""
    if present is None or width == 2:
        return first_scores, np.zeros(1, dtype=int)
    scored = present[-len(first_scores) :]  # of two classes, the first has the score 0
    start = np.full(width, -np.inf)
    start[present] = 0
    start[scored] = first_scores
    return start, scored
