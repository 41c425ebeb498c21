"""scikit-learn's scorers, applied to predictions that are already made."""

from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np

from crossfn.core.values import Array
from crossfn.learning.task import Task


def named_metrics(metrics: Any) -> dict[str, Any]:
    if isinstance(metrics, Mapping):
        return dict(metrics)
    metrics = [metrics] if isinstance(metrics, str) or callable(metrics) else list(metrics)
    names = [
        one if isinstance(one, str) else getattr(getattr(one, "_score_func", one), "__name__", "metric")
        for one in metrics
    ]
    return {name if names.index(name) == at else f"{name}_{at + 1}": metrics[at] for at, name in enumerate(names)}


def scorer(metric: Any, task: Task) -> Callable[[Array], float]:
    """A function from a prediction for the rows of `task` to the metric, where more is better."""
    from sklearn.metrics import get_scorer

    score, outcome = get_scorer(metric), task.need_outcome("A metric")
    live = np.flatnonzero(task.unit_weights())
    y, weights = task.target[live], None if task.weights is None else task.weights[live]
    echo, order = _Echo(None), np.arange(outcome.width)
    if outcome.classes is not None:
        absent = np.setdiff1d(order, y)
        if len(absent) and getattr(score, "_response_method", None) == "predict_proba":
            # Scorers of probabilities want to see every class, so each absent one gets a row of weight 0.
            weights = np.append(task.unit_weights()[live], 0.0 * absent)
            live, y = np.append(live, 0 * absent), np.append(y, absent)
        # A named metric such as "f1" takes 1 for the positive class. A user's own scorer may name a label.
        labels = order if isinstance(metric, str) else np.asarray(outcome.classes)
        echo, order, y = _Echo(np.sort(labels)), np.argsort(labels), labels[y]
    options = {} if weights is None else {"sample_weight": weights}
    return lambda prediction: float(score(echo, prediction[live][:, order], y, **options))


@attrs.frozen(eq=False)
class _Echo:
    """An estimator whose input is its prediction."""

    classes_: Any

    def predict(self, prediction: Array) -> Any:
        return prediction[:, 0] if self.classes_ is None else self.classes_[prediction.argmax(axis=1)]

    def predict_proba(self, prediction: Array) -> Array:
        return prediction

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags("regressor" if self.classes_ is None else "classifier", TargetTags(required=True))
