"""Decision trees: scikit-learn's, without their per-call checks."""

from typing import Any, Literal

import attrs
import numpy as np

from crossfn.core.foreign import is_sparse
from crossfn.core.values import Array, between
from crossfn.learning.learner import Learner
from crossfn.learning.model import Model, Predictor
from crossfn.learning.tables import Numbers
from crossfn.learning.task import Task, coarse
from crossfn.models.mean import Mean


@attrs.frozen(eq=False, repr=False)
class Tree(Learner):
    """A decision tree. It takes missing values, and the settings mean what they do in scikit-learn.

    `max_features` is a count or a fraction. "auto" gives R's forest defaults: a third of the features and splits of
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
        return Numbers.of(task.x, task.categorical, who, np.float32, True)

    def _fit(self, task: Task) -> Model:
        from sklearn import config_context
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        outcome, read = task.need_outcome("tree()"), self.reader(task)
        if not task.x.shape[1]:
            return Mean()._fit(task)
        x, y, weights = _distinct(read(task.x), task)
        # scikit-learn's variances cancel for outcomes far from 0, and pass for 0 when they are tiny.
        centre, scale = (0, 1) if task.classes else _standard(y)
        estimator = (DecisionTreeClassifier if task.classes else DecisionTreeRegressor)(
            max_depth=self.max_depth,
            min_samples_leaf=self.min_samples_leaf,
            min_samples_split=(2 if task.classes else 6)
            if self.min_samples_split == "auto"
            else self.min_samples_split,
            max_features=self.features_per_split(task),
            splitter=self.splitter,
            random_state=np.random.RandomState(np.random.PCG64([self.seed, task.seed])),  # far quicker than an int
        )
        plain = not is_sparse(x) and not np.isnan(x).any()
        with config_context(skip_parameter_validation=True):
            estimator.fit(
                np.asfortranarray(x) if plain else x,
                y if task.classes else (y - centre) / scale,
                weights,
                check_input=not plain,
            )
        values = estimator.tree_.value[:, 0]
        if not task.classes:
            values = centre + scale * values
        elif values.shape[1] < outcome.width:
            values = values @ outcome.as_columns(estimator.classes_)
        return TreeModel(outcome, read, estimator.tree_, values)

    def features_per_split(self, task: Task) -> int:
        width, wanted = int(task.x.shape[1]), self.max_features
        if isinstance(wanted, str):
            return max(int(width**0.5) if task.classes or wanted == "sqrt" else width // 3, 1)
        if isinstance(wanted, float) and wanted <= 1:
            return max(int(wanted * width), 1)
        return width if wanted is None else min(int(wanted), width)


tree = Tree


def _standard(y: Array) -> tuple[float, float]:
    """A centre near `y` and a scale, both round in binary, so that using them adds next to no rounding."""
    low, high = float(y.min()), float(y.max())
    scale = float(2.0 ** np.frexp(high - low)[1])
    return (int(low / scale) * scale, scale) if high > low else (low, 1.0)


def _distinct(x: Any, task: Task) -> tuple[Any, Array, Array | None]:
    """Each row once, with its copies as weight: a bootstrap sample then costs only its distinct rows."""
    weights = None if task.weights is None else coarse(task.weights)
    if task.copies is None:
        return x, task.target, weights
    where = np.empty(int(task.copies.max()) + 1, dtype=np.intp)
    where[task.copies] = np.arange(len(task))
    if (task.target[where[task.copies]] != task.target).any():
        return x, task.target, weights
    totals = np.bincount(task.copies, weights)
    kept = np.flatnonzero(totals)
    return x[where[kept]], task.target[where[kept]], totals[kept].astype(float)


@attrs.frozen(eq=False, repr=False)
class TreeModel(Predictor):
    nodes: Any  # scikit-learn's `tree_`
    values: Array  # the prediction at each node

    def leaves(self, x: Any) -> Array:
        if type(x) is not np.ndarray:  # the sparse kernel takes only 32-bit positions
            x = type(x)((x.data, x.indices.astype(np.int32), x.indptr.astype(np.int32)), x.shape)
        return self.nodes.apply(x)  # type: ignore[no-any-return]

    def compute(self, x: Any) -> Array:
        return self.values.take(self.leaves(x), axis=0)
