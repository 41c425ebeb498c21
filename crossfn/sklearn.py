"""crossfn's learners as scikit-learn estimators."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

import crossfn as cf
from crossfn.compose.declaring import Declaring
from crossfn.compose.hand_on import hand_on
from crossfn.compose.nested_settings import nested_settings, with_setting
from crossfn.core.foreign import is_polars, is_sparse
from crossfn.core.values import Array, as_names
from crossfn.data.names import Inputs, safe_names
from crossfn.data.outcome import AmbiguousOutcome, Kind
from crossfn.data.tables import Matrix, Table, as_frame, as_table, names_of
from crossfn.learning.link import Link

Names = Hashable | Iterable[Hashable]
Column = ArrayLike | None


class _Wrapper(BaseEstimator):  # type: ignore[misc]
    def __init__(self, learner: object = None, *, categorical: Names = ()) -> None:
        self.learner = learner
        self.categorical = categorical

    def _default(self) -> cf.Learner:
        return cf.auto()

    def _recipe(self) -> cf.Learner:
        return self._default() if self.learner is None else cf.learner(self.learner)

    def as_learner(self) -> cf.Learner:
        """What it is when crossfn lifts it, so that the task's roles reach the learner inside."""
        codes = as_names(self.categorical)
        return Declaring(self._recipe(), codes) if codes else self._recipe()

    def get_params(self, deep: bool = True) -> dict[str, object]:
        params: dict[str, object] = super().get_params(deep)
        ours = self._default() if self.learner is None else self.learner
        if deep and isinstance(ours, cf.Learner):
            params |= nested_settings(ours, "learner__")
        return params

    def set_params(self, **params: object) -> Self:
        nested = {name: params.pop(name) for name in list(params) if name.startswith("learner__")}
        super().set_params(**params)
        for name, value in nested.items():  # a learner is frozen, so a setting makes a new one
            self.learner = with_setting(self._recipe(), name.removeprefix("learner__"), value)
        return self

    def _checked(self, x: object, *, reset: bool) -> Table:
        """A frame as it is, and an array as scikit-learn checks it."""
        if not (isinstance(x, pd.DataFrame) or is_polars(x)):
            options = {"dtype": None, "ensure_all_finite": False, "ensure_min_samples": 2 if reset else 1}
            return validate_data(self, x, reset=reset, accept_sparse="csr", **options)
        table = as_table(x)
        return validate_data(self, table, skip_check_array=True) if reset else table

    def _task(
        self, x: object, y: Column, weight: Column, groups: Column, kind: Kind | None, positive: Hashable = None
    ) -> cf.Task:
        table = self._checked(x, reset=True)
        self._inputs = Inputs.of(table)
        table = self._named(table)
        names = names_of(table)
        codes = [name if isinstance(name, str) or name in names else names[name] for name in as_names(self.categorical)]
        y, weight, groups = map(_by_position, (y, weight, groups))
        return cf.Task(table, y, weight=weight, group=groups, categorical=codes, kind=kind, positive=positive)

    def _named(self, x: Table) -> Table:
        if isinstance(x, np.ndarray):
            return pd.DataFrame(x, columns=[f"x{at}" for at in range(x.shape[1])], copy=False)
        return x

    def _new_rows(self, x: object) -> Table:
        check_is_fitted(self, "model_")
        table = self._checked(x, reset=False)
        if isinstance(table, pd.DataFrame) and self._inputs.named:
            return table
        return self._named(self._inputs(table))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _by_position(values: Column) -> Column:
    """scikit-learn pairs rows by position, whatever their index."""
    if values is None:
        return None
    return values.array if isinstance(values, pd.Series) else np.asarray(values)


class Transformer(TransformerMixin, _Wrapper):  # type: ignore[misc]
    """`learner`, by default `treat()`, as a transformer whose `fit_transform` gives the cross frame.

    `categorical` names integer codes. Unless `kind` says otherwise, an outcome of a few integers is classes.

    >>> x = pd.DataFrame({"shop": list("ab") * 5})
    >>> Transformer(cf.treat(codes="impact", smoothing=0)).fit_transform(x, [1.0, 3.0] * 5)[:2]
    array([[-1.],
           [ 1.]])
    """

    def __init__(self, learner: object = None, *, categorical: Names = (), kind: Kind | None = None) -> None:
        super().__init__(learner, categorical=categorical)
        self.kind = kind

    def _default(self) -> cf.Learner:
        return cf.treat()

    def _any_task(self, x: object, y: Column, weight: Column, groups: Column) -> cf.Task:
        try:
            return self._task(x, y, weight, groups, self.kind)
        except AmbiguousOutcome:
            return self._task(x, y, weight, groups, "classification")

    def fit(self, X: object, y: Column = None, sample_weight: Column = None, groups: Column = None) -> Self:
        task = self._any_task(X, y, sample_weight, groups)
        self.model_ = model = self._recipe().fit(task)
        self._names = model.names if isinstance(model, cf.Treatment) else names_of(model.apply(task[:1].x))
        return self

    def fit_transform(self, X: object, y: Column = None, sample_weight: Column = None, groups: Column = None) -> Any:
        task = self._any_task(X, y, sample_weight, groups)
        handed, model = hand_on(self._recipe(), task.nested(), Link())
        if len(handed) < len(task):
            raise ValueError(f"The folds of {self.learner!r} leave rows out. Use folds that apply to every row.")
        self.model_ = model
        self._names = names_of(handed.x)
        return self._output(handed.x)

    def transform(self, X: object) -> Any:
        x = self._new_rows(X)
        return self._output(self.model_(x))

    def _output(self, output: Table) -> Matrix:
        if is_sparse(output):
            return output
        # A treatment's output is ours alone, so it needs no copy. Another step's may be a view of the user's table.
        array = as_frame(output).to_numpy(copy=not isinstance(self.model_, cf.Treatment))
        array.flags.writeable = True
        return array

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        check_is_fitted(self, "model_")
        known = getattr(self, "feature_names_in_", None)
        if input_features is not None and len(input_features) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to {self.n_features_in_}, as in fit.")
        if input_features is not None and known is not None and not np.array_equal(input_features, known):
            raise ValueError("input_features is not equal to feature_names_in_. Pass the names seen in fit.")
        names = [str(name) for name in self._names]
        if input_features is not None and not self._inputs.named:  # an earlier step's array lost the names
            given = {f"x{at}": str(name) for at, name in enumerate(input_features)}
            parted = [name.partition("_") for name in names]
            names = safe_names(given.get(stem, stem) + bar + rest for stem, bar, rest in parted)
        return np.array(names, dtype=object)


class Regressor(RegressorMixin, _Wrapper):  # type: ignore[misc]
    """`learner`, by default `auto()`, as a regressor. The fitted model is `model_`.

    >>> Regressor(cf.linear(0)).fit([[0], [1], [2]], [1, 3, 5]).predict([[3]]).round(6)
    array([7.])
    """

    def fit(self, X: object, y: Column, sample_weight: Column = None, groups: Column = None) -> Self:
        task = self._task(X, column_or_1d(y, warn=True), sample_weight, groups, "regression")
        self.model_ = self._recipe().fit(task)
        return self

    def predict(self, X: object) -> Array:
        x = self._new_rows(X)
        return np.array(self.model_.predict(x))


class Classifier(ClassifierMixin, _Wrapper):  # type: ignore[misc]
    """`learner`, by default `auto()`, as a classifier. The fitted model is `model_`.

    `positive` is the class that a `threshold` is about.

    >>> Classifier(cf.tree()).fit([[0], [1], [2]], ["no", "no", "yes"]).predict([[3]]).tolist()
    ['yes']
    """

    def __init__(self, learner: object = None, *, categorical: Names = (), positive: Hashable = None) -> None:
        super().__init__(learner, categorical=categorical)
        self.positive = positive

    def fit(self, X: object, y: Column, sample_weight: Column = None, groups: Column = None) -> Self:
        labels = column_or_1d(y, warn=True)
        if labels.dtype.kind == "f":
            check_classification_targets(labels)
        task = self._task(X, labels, sample_weight, groups, "classification", self.positive)
        self.model_ = self._recipe().fit(task)
        self.classes_ = np.array(task.classes, dtype=labels.dtype)
        return self

    def predict_proba(self, X: object) -> Array:
        x = self._new_rows(X)
        return np.array(self.model_.predict_proba(x))

    def predict(self, X: object) -> Array:
        x = self._new_rows(X)
        return np.array(self.model_.predict(x), dtype=self.classes_.dtype)
