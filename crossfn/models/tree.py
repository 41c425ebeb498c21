"""Decision trees: scikit-learn's, without their per-call checks."""

from typing import TYPE_CHECKING, Literal

import attrs
import numpy as np

from crossfn.core.process import keeping_filters
from crossfn.core.values import Array, between
from crossfn.data.numbers import Numbers
from crossfn.data.tables import Matrix, Table
from crossfn.data.task import Task
from crossfn.data.weights import coarse
from crossfn.learning.learner import Learner
from crossfn.learning.mean import Mean
from crossfn.learning.model import Model, Predictor
from crossfn.models.nodes import Nodes

if TYPE_CHECKING:
    from sklearn.tree import BaseDecisionTree


@attrs.frozen(eq=False, repr=False)
class Tree(Learner):
    """A decision tree. It takes missing values, and the settings mean what they do in scikit-learn.

    `max_features` is a count or a fraction. "auto" gives a forest's defaults: a third of the features and splits of
    nodes above 5 rows for regression, their square root and any node for classes.

    >>> cf.tree(1).fit(cf.Task(np.arange(4.0), [1.0, 1.0, 5.0, 7.0])).predict(np.array([0.5, 9.0])).tolist()
    [1.0, 6.0]
    """

    spelling = "tree"
    max_depth: int | None = attrs.field(default=None, validator=between(1, whole=True, also=[None]))
    min_samples_leaf: int = attrs.field(default=1, kw_only=True, validator=between(1, whole=True))
    min_samples_split: int | Literal["auto"] = attrs.field(
        default=2, kw_only=True, validator=between(2, whole=True, also=["auto"])
    )
    max_features: float | str | None = attrs.field(
        default=None, kw_only=True, validator=between(0, strict=True, also=[None, "auto", "sqrt"])
    )
    splitter: str = attrs.field(default="best", kw_only=True, validator=attrs.validators.in_(["best", "random"]))
    seed: int = attrs.field(default=0, kw_only=True, validator=between(0, whole=True))

    def reader(self, task: Task, who: str = "tree") -> Numbers:
        read = Numbers.of(task.x, task.categorical, who, dtype=np.float32, missing=True)
        return read if task.is_converted else read.keeping_detail(task.x)

    def fit(self, task: Task) -> Model:
        outcome = task.need_outcome("tree()")
        read = self.reader(task)
        if not task.x.shape[1]:
            return Mean().fit(task)
        x, y, weights = _distinct(read(task.x), task)
        if task.classes:
            grown = self._grown(task, x, y, weights)
            values = grown.tree_.value[:, 0]
            if values.shape[1] < outcome.width:
                values = values @ outcome.as_columns(grown.classes_)
        else:
            # scikit-learn's variances cancel for outcomes far from 0, and pass for 0 when they are tiny.
            centre, scale = _standard(y)
            grown = self._grown(task, x, (y - centre) / scale, weights)
            values = centre + scale * grown.tree_.value[:, 0]
        return TreeModel(outcome, read, Nodes.of(grown.tree_, values))

    def _grown(self, task: Task, x: Matrix, y: Array, weights: Array | None) -> "BaseDecisionTree":
        from sklearn import config_context
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        kind = DecisionTreeClassifier if task.classes else DecisionTreeRegressor
        usual_split = 2 if task.classes else 6
        estimator = kind(
            max_depth=self.max_depth,
            min_samples_leaf=self.min_samples_leaf,
            min_samples_split=usual_split if self.min_samples_split == "auto" else self.min_samples_split,
            max_features=self.features_per_split(task),
            splitter=self.splitter,
            random_state=np.random.RandomState(np.random.PCG64([self.seed, task.seed])),  # far quicker than an int
        )
        with config_context(skip_parameter_validation=True):
            if isinstance(x, np.ndarray) and not np.isnan(x).any():
                return estimator.fit(np.asfortranarray(x), y, weights, check_input=False)
            with keeping_filters:
                return estimator.fit(_with_short_indices(x), y, weights)

    def features_per_split(self, task: Task) -> int:
        width = int(task.x.shape[1])
        wanted = self.max_features
        if wanted is None:
            return width
        if isinstance(wanted, str):
            takes_root = bool(task.classes) or wanted == "sqrt"
            return max(int(width**0.5) if takes_root else width // 3, 1)
        if isinstance(wanted, float) and wanted <= 1:
            return max(int(wanted * width), 1)
        return min(int(wanted), width)


tree = Tree


def _with_short_indices(x: Matrix) -> Matrix:
    """scikit-learn's sparse kernels take only 32-bit positions."""
    if isinstance(x, np.ndarray):
        return x
    return type(x)((x.data, x.indices.astype(np.int32), x.indptr.astype(np.int32)), x.shape)


def _standard(y: Array) -> tuple[float, float]:
    """A centre near `y` and a scale, both round in binary, so that using them adds next to no rounding."""
    low, high = float(y.min()), float(y.max())
    if high == low:
        return low, 1.0
    _, exponent = np.frexp(high - low)
    scale = float(2.0**exponent)
    return int(low / scale) * scale, scale


def _distinct(x: Matrix, task: Task) -> tuple[Matrix, Array, Array | None]:
    """Each row once, with its copies as weight: a bootstrap sample then costs only its distinct rows."""
    weights = None if task.weights is None else coarse(task.weights)
    if task.copies is None:
        return x, task.target, weights
    one_copy = np.empty(int(task.copies.max()) + 1, dtype=np.intp)
    one_copy[task.copies] = np.arange(len(task))
    if (task.target[one_copy[task.copies]] != task.target).any():  # the copies have been given outcomes of their own
        return x, task.target, weights
    totals = np.bincount(task.copies, weights)
    present = np.flatnonzero(totals)
    kept = one_copy[present]
    return x[kept], task.target[kept], totals[present].astype(float)


@attrs.frozen(eq=False, repr=False)
class TreeModel(Predictor):
    nodes: Nodes

    def leaves(self, x: Matrix) -> Array:
        return self.nodes.leaves(_with_short_indices(x))

    def compute(self, x: Table) -> Array:
        return self.nodes.values.take(self.leaves(x), axis=0)
