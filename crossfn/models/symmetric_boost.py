"""Boosted symmetric trees as a learner. One tree serves all the classes."""

from collections.abc import Callable, Sequence
from typing import Literal

import attrs
import numpy as np

from crossfn.core.plans import Holdout
from crossfn.core.values import Array, between
from crossfn.data.task import Task
from crossfn.learning.mean import Mean
from crossfn.learning.model import Model
from crossfn.learning.steps import whole_steps
from crossfn.models.boosted_trees import BoostedTrees
from crossfn.models.questions import with_missing_last
from crossfn.models.symmetric_growth import Booster
from crossfn.models.symmetric_trees import Trees
from crossfn.models.tree_sums import TreeSum
from crossfn.scoring.losses import loss_to_fit

WITNESSES = 0.15  # of the rows
LEAST_ROWS = 20  # to spare any


@attrs.frozen(eq=False, repr=False)
class SymmetricBoost(BoostedTrees):
    """Boosted trees that ask the same question all across a level, as CatBoost's do. It takes missing values.

    It is smoother than `hist_boost`, takes any `loss` with a gradient, and stays quick with many classes.
    `steps="auto"` ends by some of its training rows, which still count in the leaves.

    >>> x = np.linspace(0, 1, 100)
    >>> cf.symmetric_boost().fit(cf.Task(x, x > 0.5)).predict(np.array([0.2, 0.8])).tolist()
    [False, True]
    """

    spelling = "symmetric_boost"
    most_auto_steps = 400
    depth: int | Literal["auto"] = attrs.field(
        default="auto", kw_only=True, validator=between(1, 12, whole=True, also=["auto"])
    )
    rate: float = attrs.field(default=0.1, kw_only=True, validator=between(0, strict=True))

    def fit(self, task: Task) -> Model:
        model, best = self._fit(task, self.most_steps())
        return model.after(best) if isinstance(model, SymmetricModel) else model

    def fit_path(self, task: Task, values: Sequence[float]) -> list[Model]:
        steps = whole_steps(values)
        model, _ = self._fit(task, max(*steps, 1))
        return [model.after(some) if isinstance(model, SymmetricModel) else model for some in steps]

    def _fit(self, task: Task, steps: int) -> tuple[Model, int]:
        """The longest model, and the best number of steps as far as this fit can tell."""
        outcome = task.need_outcome("symmetric_boost()")
        read = self.numbers(task)
        if len(task.classes) == 1:
            return Mean().fit(task), 0
        loss = loss_to_fit(self.loss, outcome, task.target, "symmetric_boost")
        if not task.x.shape[1] or not np.ptp(task.target):
            return Mean(self.loss).fit(task), 0
        depth = int(np.clip(round(np.log2(len(task)) / 2), 3, 8)) if self.depth == "auto" else self.depth
        start = loss.start(task.target, task.unit_weights(), outcome.width)
        if self.steps == "auto":  # a few rows are soon learned by heart
            steps = min(steps, 3 * len(task))
        booster = Booster(loss, start, depth, self.rate)
        trees, best = booster.grow(task.with_x(read(task.x)), self._witnesses(task), steps)
        return SymmetricModel(outcome, read, loss, start, trees), best

    def _witnesses(self, task: Task) -> Array:
        """A mask of the rows that say when to end: whole groups, or the latest."""
        is_witness = np.zeros(len(task), dtype=bool)
        is_enough = (len(task) if task.copies is None else len(np.unique(task.copies))) >= LEAST_ROWS
        if self.steps == "auto" and is_enough:
            is_witness[Holdout(WITNESSES)(task)[0].apply] = True
        return is_witness


symmetric_boost = SymmetricBoost


@attrs.frozen(eq=False, repr=False)
class SymmetricModel(TreeSum):
    trees: Trees

    def after(self, steps: int) -> "SymmetricModel":
        return attrs.evolve(self, trees=self.trees.part(0, steps))

    @property
    def length(self) -> int:
        return len(self.trees.values)

    def adding(self, x: Array) -> Callable[[int, int], Array]:
        by_column = with_missing_last(x)
        return lambda first, last: self.trees.part(first, last).total(by_column)
