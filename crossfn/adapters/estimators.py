"""scikit-learn's regressors and classifiers as learners."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from crossfn.adapters.foreign import Foreign, Typed, estimator_type, is_pipeline, last_step, unfitted_copy
from crossfn.core.seeding import global_seed
from crossfn.core.values import Array
from crossfn.data.outcome import Outcome
from crossfn.data.tables import Table
from crossfn.data.task import Task
from crossfn.learning.drift import ColumnRead, all_alike
from crossfn.learning.learner import Learner
from crossfn.learning.mean import Mean
from crossfn.learning.model import Constant, Model, Predictor, Stages, shown_from, unchanged

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


@attrs.frozen(eq=False, repr=False, slots=False)
class Estimator(Foreign):
    """A regressor or a classifier."""

    @cached_property
    def _classifies(self) -> bool:
        return estimator_type(self.estimator) == "classifier"

    def fit(self, task: Task) -> Model:
        outcome = task.need_outcome(self.label())
        if self._classifies != bool(task.classes) and outcome.width != 2:
            raise ValueError(
                f"{self.label()} is a {'classifier' if self._classifies else 'regressor'}, and the task is a "
                f"{task.kind}. Use the other kind of estimator, or pass kind= to the Task."
            )
        if self._classifies:
            return self._fit_classes(task, outcome)
        estimator = self._fitted(task, task.target.astype(float))
        return EstimatorModel(outcome, Typed.of(task.x), estimator, None, task.seed)

    def _fit_classes(self, task: Task, outcome: Outcome) -> Model:
        present, codes = np.unique(task.target, return_inverse=True)
        if len(present) == 1:
            return Constant(outcome, unchanged, outcome.as_columns(present)[0])
        # XGBoost takes only the codes 0, 1, ..., but a setting that names classes needs their labels.
        if any(_names_classes(name, value) for name, value in self._settings.items()):
            estimator = self._fitted(task, np.asarray(outcome.columns.take(task.target)))
            present = outcome.columns.get_indexer(estimator.classes_)
        else:
            estimator = self._fitted(task, codes)
        return EstimatorModel(outcome, Typed.of(task.x), estimator, present, task.seed)


def _names_classes(setting: str, value: object) -> bool:
    setting = setting.rpartition("__")[2]
    if setting.startswith("class_weight"):
        return isinstance(value, dict)
    return setting == "constant" and value is not None


@attrs.frozen(eq=False, repr=False, slots=False)
class StagedEstimator(Estimator):
    """An estimator that can predict after each of a set number of steps."""

    @staticmethod
    def steps_setting(estimator: "BaseEstimator") -> str | None:
        prefix, step = last_step(estimator)
        if not hasattr(step, "staged_predict"):
            return None
        names = [name for name in ("n_estimators", "max_iter", "iterations") if name in step.get_params()]
        return prefix + names[0] if names else None

    def most_steps(self) -> int:
        return int(self.estimator.get_params()[self.steps_setting(self.estimator)])

    def with_steps(self, steps: int) -> Learner:
        if not steps:
            return Mean()
        changes: dict[str, object] = {str(self.steps_setting(self.estimator)): steps}
        # An estimator's own early stopping holds out shuffled rows, whatever their groups and times.
        prefix, step = last_step(self.estimator)
        if "early_stopping" in step.get_params():
            changes[f"{prefix}early_stopping"] = False
        elif "n_iter_no_change" in step.get_params():
            changes[f"{prefix}n_iter_no_change"] = None
        return StagedEstimator(unfitted_copy(self.estimator).set_params(**changes))


@attrs.frozen(eq=False, repr=False)
class EstimatorModel(Predictor):
    """A fitted estimator. It shows the estimator's attributes, such as `coef_`."""

    estimator: "BaseEstimator"
    present: Array | None  # for a classifier, which class each of its columns is
    seed: int

    def compute(self, x: Table) -> Array:
        with global_seed(self.seed):
            output = self.estimator.predict(x) if self.present is None else _probabilities(self.estimator, x)
        return self._spread(output)

    def stages(self, x: Table) -> Stages:
        x = self.read(x)
        estimator = self.estimator
        while is_pipeline(estimator):  # which does not pass staged calls on
            if len(estimator) > 1:
                x = estimator[:-1].transform(x)
            estimator = estimator[-1]
        staged = estimator.staged_predict if self.present is None else estimator.staged_predict_proba
        return enumerate(map(self._spread, staged(x)), 1)

    def columns_read(self) -> Sequence[ColumnRead]:
        return all_alike(self.read.inputs.names) if isinstance(self.read, Typed) else Predictor.columns_read(self)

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
