"""Regressors and classifiers as learners."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crossfn.adapters.anatomy import (
    Part,
    estimator_type,
    first_step,
    ignores_names,
    is_a,
    is_pipeline,
    last_step,
    settings_of,
    unfitted_copy,
)
from crossfn.adapters.boosters import library_of
from crossfn.adapters.fitting import fitted_copy, training_and_validation
from crossfn.adapters.foreign import Foreign
from crossfn.adapters.labels import labels_for
from crossfn.adapters.library import Rows
from crossfn.adapters.readers import Native, Reader, reader_for
from crossfn.adapters.transformers import as_step
from crossfn.core.process import calling_foreign_code
from crossfn.core.values import Array
from crossfn.data.tables import Table
from crossfn.data.task import Task, as_task
from crossfn.learning.drift import ColumnRead
from crossfn.learning.learner import Learner
from crossfn.learning.mean import Mean
from crossfn.learning.model import Constant, Model, Predictor, Stages, shown_from, unchanged
from crossfn.scoring.losses import LossLike

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


@attrs.frozen(eq=False, repr=False)
class Estimator(Foreign):
    """A regressor or a classifier."""

    @property
    def chooses(self) -> bool:
        return estimator_type(self.estimator) == "classifier"

    def fit(self, task: Task) -> Model:
        outcome = task.need_outcome(self.label())
        classifies = estimator_type(self.estimator) == "classifier"
        if classifies != bool(task.classes) and outcome.width != 2:
            raise ValueError(
                f"{self.label()} is a {'classifier' if classifies else 'regressor'}, and the task is a "
                f"{task.kind}. Use the other kind of estimator, or pass kind= to the Task."
            )
        read = reader_for(self.estimator, task)
        train, held = training_and_validation(self.estimator, task)
        present = np.unique(train.target) if classifies else None
        if present is not None and len(present) == 1:
            return Constant(outcome, unchanged, outcome.as_columns(present)[0])
        labels = labels_for(self.estimator, train) if classifies else None
        validation = None if held is None else Rows(read(held.x), _y_of(held, labels), held.weights)
        fitted = fitted_copy(self._prepared(read), train, read(train.x), _y_of(train, labels), validation)
        if labels is not None and present is not None:  # in the order of its columns
            position = dict(zip(labels[present].tolist(), present.tolist()))
            present = np.array([position[label] for label in _classes(fitted, labels[present])])
        return EstimatorModel(outcome, read, fitted, present, self.global_seed_for_calls(task.seed))

    def __call__(self, train: Task, apply: Task) -> Table:
        """scikit-learn checks a frame for a millisecond, and a model that nobody keeps needs no column names."""
        if not self._ignores_names or not _are_plain(as_task(train), as_task(apply)):
            return Foreign.__call__(self, train, apply)
        return Foreign.__call__(self, train.with_x(train.x.to_numpy()), apply.with_x(apply.x.to_numpy()))

    @cached_property
    def _ignores_names(self) -> bool:
        return ignores_names(self.estimator)

    def _prepared(self, read: Reader) -> "BaseEstimator":
        """The estimator, told what it cannot see in its table."""
        entry = first_step(self.estimator)
        changes = {}
        if isinstance(read, Native):
            changes = library_of(entry).declaring(settings_of(entry), list(read.levels))
        elif is_a(entry, "IsotonicRegression") and entry.out_of_bounds == "nan":
            changes = {"out_of_bounds": "clip"}  # a new row beyond training's range needs a prediction too
        if not changes:
            return self.estimator
        estimator = unfitted_copy(self.estimator)
        first_step(estimator).set_params(**changes)
        return estimator

    def before_another(self) -> Learner:
        """Some predictors are used to select or to reduce, as they are in a pipeline."""
        _, step = last_step(self.estimator)
        reduces = hasattr(step, "transform") and settings_of(step).get("n_components") is not None
        return as_step(self.estimator) if reduces or hasattr(step, "get_support") else self


def _are_plain(train: Task, apply: Task) -> bool:
    """Whether both have the same frame of ordinary numbers."""
    if train.categorical or not isinstance(train.x, pd.DataFrame) or not isinstance(apply.x, pd.DataFrame):
        return False
    dtypes = {*train.x.dtypes, *apply.x.dtypes}
    is_numbers = all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in dtypes)
    return is_numbers and train.x.columns.equals(apply.x.columns)


def _y_of(task: Task, labels: Array | None) -> Array:
    return task.target.astype(float) if labels is None else np.asarray(labels[task.target])


def _classes(classifier: "BaseEstimator", labels: Array) -> list[object]:
    return list(np.asarray(getattr(classifier, "classes_", np.sort(labels))).tolist())


@attrs.frozen(eq=False, repr=False)
class StagedEstimator(Estimator):
    """An estimator that can predict after each of a set number of steps."""

    @property
    def _part(self) -> Part:
        _, step = last_step(self.estimator)
        return Part(step, settings_of(step), ())

    @property
    def judged_by(self) -> LossLike:
        return library_of(self._part.estimator).own_loss(self._part)

    def most_steps(self) -> int:
        return library_of(self._part.estimator).most_steps(self._part.estimator) or 0

    def with_steps(self, steps: int) -> Learner:
        if not steps:
            return Mean(self.judged_by)
        step, settings, _ = self._part
        library = library_of(step)
        return self._with(library.with_steps(settings, steps) | library.without_stopping(settings))

    def pinned(self, task: Task) -> "StagedEstimator":
        step, settings, _ = self._part
        library = library_of(step)
        unstopped = self._with(library.without_stopping(settings))._part.estimator
        labels = labels_for(step, task) if estimator_type(step) == "classifier" else None
        return self._with(library.pinned(unstopped, Rows(task.x, _y_of(task, labels), task.weights)))

    def _with(self, changes: Mapping[str, object]) -> "StagedEstimator":
        estimator = unfitted_copy(self.estimator)
        _, step = last_step(estimator)
        step.set_params(**changes)
        return StagedEstimator(estimator)


@attrs.frozen(eq=False, repr=False)
class EstimatorModel(Predictor):
    """A fitted estimator. It shows the estimator's attributes, such as `coef_`."""

    estimator: "BaseEstimator"
    present: Array | None  # for a classifier, which class each of its columns is
    seed: int | None  # for numpy's global generator, if it may draw from that

    def compute(self, x: Table) -> Array:
        with calling_foreign_code(self.seed):
            output = self.estimator.predict(x) if self.present is None else _probabilities(self.estimator, x)
        return self._spread(output)

    def decide(self, x: Table) -> Array:
        """A classifier's own choice, which a threshold may move away from the most probable class."""
        if self.present is None or not x.shape[0] or not hasattr(self.estimator, "classes_"):
            return Predictor.decide(self, x)
        with calling_foreign_code(self.seed):
            labels = np.asarray(self.estimator.predict(self.read(x))).reshape(-1, 1)
        return np.asarray(self.present[(labels == self.estimator.classes_).argmax(axis=1)])

    def stages(self, x: Table) -> Stages:
        x = self.read(x)
        estimator = self.estimator
        while is_pipeline(estimator):  # which does not pass staged calls on
            if len(estimator) > 1:
                x = estimator[:-1].transform(x)
            estimator = estimator[-1]
        outputs = library_of(estimator).stages(estimator, x, classifies=self.present is not None)
        return enumerate(map(self._spread, outputs), 1)

    def columns_read(self) -> Sequence[ColumnRead]:
        return self.read.columns_read() if isinstance(self.read, Reader) else Predictor.columns_read(self)

    def _spread(self, output: ArrayLike) -> Array:
        """The estimator's output as a whole prediction."""
        values = np.array(output, dtype=float)
        values = values.reshape(len(values), -1)
        if self.outcome.classes is None:
            return values
        if self.present is None:  # a regressor for two classes
            return self.outcome.widen(values.clip(0, 1))
        if values.min() < -1e-6 or values.max() > 1 + 1e-6:
            name = type(self.estimator).__name__
            raise ValueError(f"{name} gives probabilities outside 0 to 1. Give it an objective that has probabilities.")
        spread = np.zeros((len(values), self.outcome.width))
        spread[:, self.present] = values
        return spread

    def __getattr__(self, name: str) -> Any:
        if name in ("classes_", "score") and self.present is not None:  # it may know the classes by other labels
            labels = np.asarray(self.outcome.columns.take(self.present))
            if name == "classes_":
                return labels
            if labels.tolist() != list(self.estimator.classes_):
                raise AttributeError("This model has no score(). Compare model.predict(x) with the outcomes.")
        return shown_from(self, "estimator", name)


def _probabilities(classifier: "BaseEstimator", x: Table) -> Array:
    if hasattr(classifier, "predict_proba"):
        return np.asarray(classifier.predict_proba(x))
    _, step = last_step(classifier)
    scores_pairs = getattr(step, "decision_function_shape", None) == "ovo" and len(classifier.classes_) > 2
    if scores_pairs or not hasattr(classifier, "decision_function"):
        return np.asarray(np.asarray(classifier.predict(x))[:, None] == classifier.classes_)
    from scipy.special import softmax

    scores = classifier.decision_function(x)
    if scores.ndim == 1:
        scores = np.column_stack([np.zeros_like(scores), scores])
    return np.asarray(softmax(scores, axis=1))
