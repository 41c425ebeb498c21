"""The model of `hist_boost`."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from crossfn.core.values import Array
from crossfn.learning.model import shown_from
from crossfn.models.nodes import Nodes
from crossfn.models.questions import Questions, with_missing_last
from crossfn.models.tree_sums import TreeSum

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


@attrs.frozen(eq=False, repr=False)
class HistModel(TreeSum):
    """Until it is saved, it shows the attributes of scikit-learn's `estimator`, which it needs for nothing else."""

    nodes: Nodes
    scored: Array  # the scores that each step has a tree for
    estimator: "BaseEstimator | None" = None

    @property
    def length(self) -> int:
        return len(self.nodes.roots) // len(self.scored)

    @cached_property
    def _questions(self) -> Questions | None:
        return Questions.of(self.nodes)

    def adding(self, x: Array) -> Callable[[int, int], Array]:
        width, questions = len(self.scored), self._questions
        has_missing = bool(np.isnan(x).any())
        by_column = np.vstack([with_missing_last(x), x.T]) if has_missing else np.ascontiguousarray(x.T)

        def added(first: int, last: int) -> Array:
            trees = slice(first * width, last * width)
            if questions is None:
                values = self.nodes.values[self.nodes.walk(x, self.nodes.roots[trees]), 0]
            else:
                values = questions.reached(by_column, trees, has_missing=has_missing)
            totals = np.zeros((len(self.start), len(x)))
            totals[self.scored] = values.reshape(last - first, width, len(x)).sum(axis=0)
            return totals.T

        return added

    def __getattr__(self, name: str) -> Any:
        if name == "classes_" and self.outcome.classes is not None:  # the estimator knows them by number
            return np.asarray(self.outcome.classes)
        if name == "score" and self.outcome.classes is not None:
            raise AttributeError("This model has no score(). Compare model.predict(x) with the outcomes.")
        return shown_from(self, "estimator", name)
