"""Regressors and classifiers as learners."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from crossfn.adapters.anatomy import (
    Part,
    estimator_type,
    first_step,
    is_a,
    is_pipeline,
    last_step,
    parts_of,
    settings_of,
    unfitted_copy,
)
from crossfn.adapters.boosters import library_of
from crossfn.adapters.fitting import fitted_copy, training_and_validation
from crossfn.adapters.foreign import Foreign
from crossfn.adapters.library import Rows
from crossfn.adapters.readers import Native, Reader, reader_for
from crossfn.adapters.transformers import as_step
from crossfn.core.process import calling_foreign_code
from crossfn.core.values import Array
from crossfn.data.outcome import Outcome
from crossfn.data.tables import Table
from crossfn.data.task import Task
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
        labels = None if present is None else self._labels(outcome, present)

        def y_of(rows: Task) -> Array:
            if labels is None or present is None:
                return rows.target.astype(float)
            return np.asarray(labels[np.searchsorted(present, rows.target)])

        validation = None if held is None else Rows(read(held.x), y_of(held), held.weights)
        fitted = fitted_copy(self._prepared(read), train, read(train.x), y_of(train), validation)
        if labels is not None and present is not None:  # in the order of its columns
            position = dict(zip(labels.tolist(), present.tolist()))
            present = np.array([position[label] for label in _classes(fitted, labels)])
        return EstimatorModel(outcome, read, fitted, present, self.global_seed_for_calls(task.seed))

    def _labels(self, outcome: Outcome, present: Array) -> Array:
        """What the estimator is told each class is. XGBoost takes only 0, 1, ..., and a setting may name the labels."""
        parts = list(parts_of(self.estimator))
        labels = np.asarray(outcome.columns.take(present))
        takes_any = not any(part.is_a("XGBModel") for part in parts)
        has_one = labels.dtype.kind in "iu" and 1 in labels  # which scorers take for the positive class
        if (takes_any and has_one) or any(_names_classes(part.settings) for part in parts):
            return labels
        return np.arange(len(present))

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


def _classes(classifier: "BaseEstimator", labels: Array) -> list[object]:
    return list(np.asarray(getattr(classifier, "classes_", np.sort(labels))).tolist())


def _names_classes(settings: Mapping[str, object]) -> bool:
    """Whether a setting, or any value that a search tries for one, speaks of the classes by their labels."""
    for path, value in settings.items():
        name = path.rpartition("__")[2]
        tried = value if isinstance(value, list | tuple) else [value]
        if name.startswith("class_weight") and any(isinstance(one, dict) for one in tried):
            return True
        if name in ("constant", "pos_label", "class_names") and value is not None:
            return True
        if name == "scoring" and ("pos_label=" in repr(value) or "labels=" in repr(value)):
            return True
        if name.startswith("param_") and any(isinstance(grid, dict) and _names_classes(grid) for grid in tried):
            return True
    return False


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
            return Mean()
        step, settings, _ = self._part
        library = library_of(step)
        return self._with(library.with_steps(settings, steps) | library.without_stopping(settings))

    def pinned(self, task: Task) -> "StagedEstimator":
        step, settings, _ = self._part
        library = library_of(step)
        unstopped = self._with(library.without_stopping(settings))._part.estimator
        return self._with(library.pinned(unstopped, Rows(task.x, task.target, task.weights)))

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
        spread = np.zeros((len(values), self.outcome.width))
        spread[:, self.present] = values
        return spread

    def __getattr__(self, name: str) -> Any:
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
