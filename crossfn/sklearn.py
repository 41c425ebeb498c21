"""crossfn's learners as scikit-learn estimators."""

from typing import Any, Self

import attrs
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

import crossfn as cf
from crossfn.core.foreign import is_polars, is_sparse
from crossfn.core.values import Array, as_names, listing
from crossfn.learning.beside import Beside
from crossfn.learning.chain import Chain
from crossfn.learning.estimators import Foreign
from crossfn.learning.learner import Link, fitted
from crossfn.learning.outcome import AmbiguousOutcome, Kind
from crossfn.learning.tables import Inputs, Table, as_table, names_of, safe_names


class _Wrapper(BaseEstimator):  # type: ignore[misc]
    def __init__(self, learner: Any = None, *, categorical: Any = ()) -> None:
        self.learner = learner
        self.categorical = categorical

    def _default(self) -> cf.Learner:
        return cf.auto()

    def _recipe(self) -> cf.Learner:
        return self._default() if self.learner is None else cf.learner(self.learner)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep)
        ours = self._default() if self.learner is None else self.learner
        return params | (_settings(ours, "learner__") if deep and isinstance(ours, cf.Learner) else {})

    def set_params(self, **params: Any) -> Self:
        nested = {name: params.pop(name) for name in list(params) if name.startswith("learner__")}
        super().set_params(**params)
        for name, value in nested.items():  # a learner is frozen, so a setting makes a new one
            self.learner = _with_setting(self._recipe(), name.removeprefix("learner__"), value)
        return self

    def _checked(self, x: Any, *, reset: bool) -> Table:
        """A frame as it is, and an array as scikit-learn checks it."""
        if not (isinstance(x, pd.DataFrame) or is_polars(x)):
            options = {"dtype": None, "ensure_all_finite": False, "ensure_min_samples": 1 + reset}
            return validate_data(self, x, reset=reset, accept_sparse="csr", **options)
        x = as_table(x)
        return validate_data(self, x, skip_check_array=True) if reset else x

    def _task(self, x: Any, y: Any, weight: Any, groups: Any, kind: Kind | None) -> cf.Task:
        x = self._checked(x, reset=True)
        self._inputs = Inputs.of(x)
        x = self._named(x)
        names = names_of(x)
        codes = [name if isinstance(name, str) or name in names else names[name] for name in as_names(self.categorical)]
        y, weight, groups = map(_by_position, (y, weight, groups))
        return cf.Task(x, y, weight=weight, group=groups, categorical=codes, kind=kind)

    def _named(self, x: Table) -> Table:
        if isinstance(x, np.ndarray):
            return pd.DataFrame(x, columns=[f"x{at}" for at in range(x.shape[1])], copy=False)
        return x

    def _new_rows(self, x: Any) -> Table:
        check_is_fitted(self, "model_")
        x = self._checked(x, reset=False)
        return x if isinstance(x, pd.DataFrame) and self._inputs.named else self._named(self._inputs(x))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _by_position(values: Any) -> Any:
    """scikit-learn pairs rows by position, whatever their index."""
    return values if values is None else values.array if isinstance(values, pd.Series) else np.asarray(values)


class Transformer(TransformerMixin, _Wrapper):  # type: ignore[misc]
    """`learner`, by default `treat()`, as a transformer whose `fit_transform` gives the cross frame.

    `categorical` names integer codes. Unless `kind` says otherwise, an outcome of a few integers is classes.

    >>> x = pd.DataFrame({"shop": list("ab") * 5})
    >>> Transformer(cf.treat(codes="impact", smoothing=0)).fit_transform(x, [1.0, 3.0] * 5)[:2]
    array([[-1.],
           [ 1.]])
    """

    def __init__(self, learner: Any = None, *, categorical: Any = (), kind: Kind | None = None) -> None:
        super().__init__(learner, categorical=categorical)
        self.kind = kind

    def _default(self) -> cf.Learner:
        return cf.treat()

    def _any_task(self, *data: Any) -> cf.Task:
        try:
            return self._task(*data, self.kind)  # type: ignore[call-arg]
        except AmbiguousOutcome:
            return self._task(*data, "classification")  # type: ignore[call-arg]

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        task = self._any_task(X, y, sample_weight, groups)
        self.model_ = model = fitted(self._recipe(), task)
        self._names = model.names if isinstance(model, cf.Treatment) else names_of(model.apply(task[:1].x))
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Any:
        task = self._any_task(X, y, sample_weight, groups)
        handed, model = self._recipe().hand_on(task.nested(), Link())
        if len(handed) < len(task):
            raise ValueError(f"The folds of {self.learner!r} leave rows out. Use folds that apply to every row.")
        self.model_, self._names = model, names_of(handed.x)
        return self._output(handed.x)

    def transform(self, X: Any) -> Any:
        x = self._new_rows(X)
        return self._output(self.model_(x))

    def _output(self, output: Table) -> Any:
        if is_sparse(output):
            return output
        # A treatment's output is ours alone, so it needs no copy. Another step's may be a view of the user's table.
        array = output.to_numpy(copy=not isinstance(self.model_, cf.Treatment))
        array.flags.writeable = True
        return array

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self, "model_")
        known = getattr(self, "feature_names_in_", None)
        if input_features is not None and len(input_features) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to {self.n_features_in_}, as in fit.")
        if input_features is not None and known is not None and not np.array_equal(input_features, known):
            raise ValueError("input_features is not equal to feature_names_in_. Pass the names seen in fit.")
        names = [str(name) for name in self._names]
        if input_features is not None and not self._inputs.named:  # an earlier step's array lost the names
            given = {f"x{at}": str(name) for at, name in enumerate(input_features)}
            names = safe_names(
                given.get(stem, stem) + bar + rest for stem, bar, rest in (n.partition("_") for n in names)
            )
        return np.array(names, dtype=object)


class Regressor(RegressorMixin, _Wrapper):  # type: ignore[misc]
    """`learner`, by default `auto()`, as a regressor. The fitted model is `model_`.

    >>> Regressor(cf.linear(0)).fit([[0], [1], [2]], [1, 3, 5]).predict([[3]]).round(6)
    array([7.])
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        task = self._task(X, column_or_1d(y, warn=True), sample_weight, groups, "regression")
        self.model_ = fitted(self._recipe(), task)
        return self

    def predict(self, X: Any) -> Array:
        x = self._new_rows(X)
        return np.array(self.model_.predict(x))


class Classifier(ClassifierMixin, _Wrapper):  # type: ignore[misc]
    """`learner`, by default `auto()`, as a classifier. The fitted model is `model_`.

    >>> Classifier(cf.tree()).fit([[0], [1], [2]], ["no", "no", "yes"]).predict([[3]]).tolist()
    ['yes']
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        y = column_or_1d(y, warn=True)
        if y.dtype.kind == "f":
            check_classification_targets(y)
        task = self._task(X, y, sample_weight, groups, "classification")
        self.model_, self.classes_ = fitted(self._recipe(), task), np.array(task.classes, dtype=y.dtype)
        return self

    def predict_proba(self, X: Any) -> Array:
        x = self._new_rows(X)
        return np.array(self.model_(x))

    def predict(self, X: Any) -> Array:
        most_probable = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[most_probable])


def _parts(learner: cf.Learner) -> dict[str, Any]:
    """What a nested setting can name: a chain's steps, members, an estimator's parameters, or a learner's own."""
    if isinstance(learner, Chain):
        steps = _steps(learner)
        return dict(zip(safe_names(step.label() for step in steps), steps))
    if isinstance(learner, Beside):
        return dict(learner.learners)
    if isinstance(learner, Foreign):
        return dict(learner.estimator.get_params())
    return {field.name: getattr(learner, field.name) for field in getattr(learner, "__attrs_attrs__", ()) if field.repr}


def _steps(learner: cf.Learner) -> list[cf.Learner]:
    return [*_steps(learner.first), learner.last] if isinstance(learner, Chain) else [learner]


def _relinked(learner: cf.Learner, steps: list[Any]) -> cf.Learner:
    last = cf.learner(steps[-1])
    return last.after(_relinked(learner.first, steps[:-1]), learner.link) if isinstance(learner, Chain) else last


def _settings(learner: cf.Learner, prefix: str) -> dict[str, Any]:
    settings = {}
    for name, part in _parts(learner).items():
        settings[prefix + name] = part
        settings |= _settings(part, f"{prefix}{name}__") if isinstance(part, cf.Learner) else {}
    return settings


def _with_setting(learner: cf.Learner, path: str, value: Any) -> cf.Learner:
    if isinstance(learner, Foreign):
        return cf.learner(clone(learner.estimator).set_params(**{path: value}))
    parts, (name, _, rest) = _parts(learner), path.partition("__")
    if name not in parts or (rest and not isinstance(parts[name], cf.Learner)):
        raise ValueError(f"{learner!r} has no setting {path!r}. It has {listing(_settings(learner, ''), 20)}.")
    parts[name] = _with_setting(parts[name], rest, value) if rest else value
    if isinstance(learner, Chain):
        return _relinked(learner, list(parts.values()))
    return Beside(parts) if isinstance(learner, Beside) else attrs.evolve(learner, **parts)  # type: ignore[misc]
