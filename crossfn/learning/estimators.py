"""scikit-learn estimators as learners."""

import inspect
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd

from crossfn.core.cross import cross_apply
from crossfn.core.foreign import is_sparse
from crossfn.core.running import global_seed
from crossfn.core.values import Array
from crossfn.learning.learner import Learner, Link, covered_task, cross_fit
from crossfn.learning.model import Constant, Model, Predictor, shown_from, unchanged
from crossfn.learning.picking import Picked
from crossfn.learning.tables import Inputs, Table, as_table, index_of, names_of, own_copy
from crossfn.learning.task import Task


def _copy(estimator: Any) -> Any:
    from sklearn.base import clone

    return clone(estimator, safe=False)


@attrs.frozen(eq=False, repr=False, slots=False)
class Foreign(Learner):
    """Holds its own unfitted copy of an estimator, so the caller's object and this recipe never affect each other."""

    estimator: Any = attrs.field(converter=_copy)

    def label(self) -> str:
        return type(last_step(self.estimator)[1]).__name__

    def __repr__(self) -> str:
        return f"learner({self.estimator!r})"

    @cached_property
    def _settings(self) -> dict[str, Any]:
        return self.estimator.get_params() if hasattr(self.estimator, "get_params") else {}

    @cached_property
    def _weight_keyword(self) -> str | None:
        prefix, step = last_step(self.estimator)
        taken = inspect.signature(step.fit).parameters if hasattr(step, "fit") else {}
        if "sample_weight" in taken:
            return f"{prefix}sample_weight"
        if self.predicts() and any(given.kind is given.VAR_KEYWORD for given in taken.values()):  # as in a search
            return f"{prefix}{last_step(getattr(step, 'estimator', getattr(step, 'regressor', None)))[0]}sample_weight"
        return None

    def __getstate__(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False)  # without the cached properties, which would change its cache key

    def _fitted(self, task: Task, *y: Array) -> Any:
        estimator = _copy(self.estimator)
        seeds = [name for name in self._settings if name.rpartition("__")[2] == "random_state"]
        # In a bag, each draw brings its own seed.
        if unseeded := [name for name in seeds if task.seed or self._settings[name] is None]:
            estimator.set_params(**dict.fromkeys(unseeded, task.seed))
        options = {}
        if task.weights is not None and self._weight_keyword is not None:
            options[self._weight_keyword] = task.weights.copy()
        elif task.weights is not None and self.predicts() and np.ptp(task.weights) > 0:
            raise ValueError(
                f"{self.label()} takes no sample_weight, and the task has weights. "
                "Use another estimator, or a task without weights."
            )
        with global_seed(task.seed):
            estimator.fit(task.x.copy(), *(values.copy() for values in y), **options)
        return estimator


def last_step(estimator: Any) -> tuple[str, Any]:
    if not isinstance(getattr(estimator, "steps", None), list):
        return "", estimator
    name, step = estimator.steps[-1]
    prefix, step = last_step(step)
    return f"{name}__{prefix}", step


@attrs.frozen(eq=False)
class _Typed:
    """Matches columns by name, and gives a record or a loosely typed batch the types that training had."""

    inputs: Inputs
    categories: list[Any]

    @classmethod
    def of(cls, x: Table) -> "_Typed":
        dtypes = x.dtypes.items() if isinstance(x, pd.DataFrame) else ()
        return cls(Inputs.of(x), [name for name, dtype in dtypes if isinstance(dtype, pd.CategoricalDtype)])

    def __call__(self, x: Table) -> Table:
        x = own_copy(self.inputs(x))
        return x.astype(dict.fromkeys(self.categories, "category")) if self.categories else x


@attrs.frozen(eq=False, repr=False, slots=False)
class Estimator(Foreign):
    """A regressor or a classifier."""

    @cached_property
    def _classifies(self) -> bool:
        return estimator_type(self.estimator) == "classifier"

    def _fit(self, task: Task) -> Model:
        outcome, read = task.need_outcome(self.label()), _Typed.of(task.x)
        if self._classifies != (outcome.classes is not None) and outcome.width != 2:
            raise ValueError(
                f"{self.label()} is a {'classifier' if self._classifies else 'regressor'}, and the task is a "
                f"{task.kind}. Use the other kind of estimator, or pass kind= to the Task."
            )
        if not self._classifies:
            return EstimatorModel(outcome, read, self._fitted(task, task.target.astype(float)), None, task.seed)
        present, codes = np.unique(task.target, return_inverse=True)
        if len(present) == 1:
            return Constant(outcome, unchanged, outcome.as_columns(present)[0])
        # XGBoost takes only the codes 0, 1, ..., but a setting that names classes needs their labels.
        if any(_names_classes(name, value) for name, value in self._settings.items()):
            estimator = self._fitted(task, np.asarray(outcome.columns.take(task.target)))
            return EstimatorModel(outcome, read, estimator, outcome.columns.get_indexer(estimator.classes_), task.seed)
        return EstimatorModel(outcome, read, self._fitted(task, codes), present, task.seed)


def _names_classes(setting: str, value: Any) -> bool:
    setting = setting.rpartition("__")[2]
    return (
        isinstance(value, dict) if setting.startswith("class_weight") else setting == "constant" and value is not None
    )


def estimator_type(estimator: Any) -> str | None:
    if hasattr(estimator, "__sklearn_tags__"):
        return estimator.__sklearn_tags__().estimator_type  # type: ignore[no-any-return]
    guess = "classifier" if hasattr(estimator, "predict_proba") else "regressor"
    return getattr(estimator, "_estimator_type", guess if hasattr(estimator, "predict") else None)


@attrs.frozen(eq=False, repr=False)
class EstimatorModel(Predictor):
    """A fitted estimator. It shows the estimator's attributes, such as `coef_`."""

    estimator: Any
    present: Array | None  # for a classifier, which class each of its columns is
    seed: int

    def compute(self, x: Any) -> Array:
        with global_seed(self.seed):
            if self.present is None:
                return self._spread(self.estimator.predict(x))
            if hasattr(self.estimator, "predict_proba"):
                return self._spread(self.estimator.predict_proba(x))
            is_by_pair = getattr(last_step(self.estimator)[1], "decision_function_shape", None) == "ovo"
            if not hasattr(self.estimator, "decision_function") or (is_by_pair and len(self.present) > 2):
                return self._spread(np.asarray(self.estimator.predict(x))[:, None] == self.estimator.classes_)
            scores = self.estimator.decision_function(x)
        from scipy.special import softmax

        return self._spread(softmax(np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores, axis=1))

    def stages(self, x: Any) -> Iterator[Array]:
        method = "staged_predict" if self.present is None else "staged_predict_proba"
        estimator = self.estimator
        while isinstance(getattr(estimator, "steps", None), list):  # a Pipeline does not pass staged calls on
            x, estimator = estimator[:-1].transform(x) if len(estimator) > 1 else x, estimator[-1]
        return map(self._spread, getattr(estimator, method)(x))

    def _spread(self, output: Any) -> Array:
        values = np.array(output, dtype=float).reshape(len(output), -1)
        if self.present is None:
            return values if self.outcome.classes is None else self.outcome.widen(values.clip(0, 1))
        spread = np.zeros((len(values), self.outcome.width))
        spread[:, self.present] = values
        return spread

    def __getattr__(self, name: str) -> Any:
        return shown_from(self, "estimator", name)


@attrs.frozen(eq=False, repr=False, slots=False)
class Transformer(Foreign):
    """A transformer. Tags cannot be trusted to say whether it needs the outcome, so it is first tried without."""

    def predicts(self) -> bool:
        return False

    def screens(self) -> bool:
        return hasattr(self.estimator, "get_support")

    def _fit(self, task: Task) -> Model:
        if self.screens():
            support = self._fitted(task, *([] if task.outcome is None else [task.target])).get_support()
            return Picked(Inputs.of(task.x), names_of(task.x)[support])
        try:
            return Transformed(self._fitted(task), _Typed.of(task.x), self.label(), task[:1].x, saw_outcome=False)
        except Exception:
            if task.outcome is None:
                raise
        return Transformed(
            self._fitted(task, task.target), _Typed.of(task.x), self.label(), task[:1].x, saw_outcome=True
        )

    def hand_on(self, task: Task, link: Link) -> tuple[Task, Model]:
        model = self.fit(task)
        if not getattr(model, "saw_outcome", False):
            return task.with_x(model.apply(task.x)), model
        folds = link.folds_for(task)
        aligned = _Aligned(self, names_of(model.apply(task[:1].x)))
        if not link.refits(task):
            crossed = cross_fit(aligned, task, folds, refit=False)
            return crossed.task, crossed.model
        return covered_task(task, folds, cross_apply(aligned, task, folds)), model


@attrs.frozen(eq=False, repr=False)
class _Aligned(Learner):
    """A transformer under the columns of its full fit. A column that a fold lacks is 0."""

    transformer: Transformer
    columns: pd.Index

    def fit(self, task: Task) -> Model:
        return attrs.evolve(self.transformer.fit(task), columns=self.columns)  # type: ignore[misc]


@attrs.frozen(eq=False, repr=False)
class Transformed(Model):
    estimator: Any
    read: _Typed
    label: str
    example: Table  # one training row
    saw_outcome: bool
    columns: pd.Index | None = None

    def apply(self, x: Table) -> Table:
        if not x.shape[0]:  # which scikit-learn refuses
            return self.apply(self.example)[:0]
        with global_seed(0):
            output = as_table(self.estimator.transform(self.read(x)))
        if is_sparse(output):
            return output if self.columns is None else self._aligned(output)
        if not isinstance(output, pd.DataFrame):
            output = pd.DataFrame(output, columns=self._names(output.shape[1]), copy=False)
            output = output.infer_objects() if output.dtypes.eq(object).any() else output
        output = output if self.columns is None else output.reindex(columns=self.columns, fill_value=0.0)
        return output.set_axis(index_of(x))

    def _names(self, width: int) -> list[Any]:
        try:
            return list(self.estimator.get_feature_names_out())
        except AttributeError:  # also from a Pipeline with a step that has no names
            return [f"{self.label}_{number}" for number in range(width)]

    def _aligned(self, output: Any) -> Any:
        if self.columns is not None and output.shape[1] != len(self.columns):
            raise ValueError(f"{self.label} gives sparse columns that differ between folds. Make its output dense.")
        return output

    def __getattr__(self, name: str) -> Any:
        return shown_from(self, "estimator", name)
