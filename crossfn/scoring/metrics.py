"""scikit-learn's scorers, applied to predictions that are already made."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

import attrs
import numpy as np

from crossfn.core.process import keeping_filters
from crossfn.core.values import Array
from crossfn.data.task import Task

Metric: TypeAlias = str | Callable[..., float]  # a scorer, or its name
Metrics: TypeAlias = Metric | Iterable[Metric] | Mapping[str, Metric]


def named_metrics(metrics: Metrics) -> dict[str, Metric]:
    if isinstance(metrics, Mapping):
        return dict(metrics)
    if isinstance(metrics, str) or callable(metrics):
        metrics = [metrics]
    named: dict[str, Metric] = {}
    for number, metric in enumerate(metrics, 1):
        name = _name(metric)
        named[f"{name}_{number}" if name in named else name] = metric
    return named


def _name(metric: Metric) -> str:
    if isinstance(metric, str):
        return metric
    function = getattr(metric, "_score_func", metric)
    return getattr(function, "__name__", "metric")


def scorer(metric: Metric, task: Task) -> Callable[..., float]:
    """A function from a prediction for the rows of `task`, and any choices of class, to the metric. More is better."""
    from sklearn import config_context
    from sklearn.metrics import get_scorer

    if callable(metric) and next(iter(inspect.signature(metric).parameters), None) in ("y_true", "y1", "labels_true"):
        raise TypeError(
            f"{_name(metric)} compares outcomes with predictions, and does not say which kind it needs. "
            "Pass a scorer's name, such as 'roc_auc', or sklearn.metrics.make_scorer(metric, response_method=...)."
        )
    score = get_scorer(metric)
    outcome = task.need_outcome("A metric")
    live = np.flatnonzero(task.unit_weights())
    y = task.target[live]
    weights = None if task.weights is None else task.weights[live]
    columns = np.arange(outcome.width)
    echo = _Echo(None)
    if outcome.classes is not None:
        absent = np.setdiff1d(columns, y)
        if len(absent) and getattr(score, "_response_method", None) == "predict_proba":
            # Scorers of probabilities want to see every class, so each absent one gets a row of weight 0.
            weights = np.append(task.unit_weights()[live], np.zeros(len(absent)))
            live = np.append(live, np.zeros_like(absent))
            y = np.append(y, absent)
        # A named metric such as "f1" takes 1 for the positive class. A user's own scorer may name a label.
        labels = columns if isinstance(metric, str) else np.asarray(outcome.classes)
        y = labels[y]
        columns = np.argsort(labels)
        echo = _Echo(labels[columns])
    options = {} if weights is None else {"sample_weight": weights}

    def of(prediction: Array, choices: Array | None = None) -> float:
        estimator = echo if choices is None else attrs.evolve(echo, choices=choices[live][:, columns])
        with keeping_filters, config_context(enable_metadata_routing=False):
            return float(score(estimator, prediction[live][:, columns], y, **options))

    return of


@attrs.frozen(eq=False)
class _Echo:
    """An estimator whose input is its prediction."""

    classes_: Array | None
    choices: Array | None = None  # 1 for the class that the model chose, which need not be the most probable

    def predict(self, prediction: Array) -> Array:
        if self.classes_ is None:
            return prediction[:, 0]
        votes = prediction if self.choices is None else self.choices
        return np.asarray(self.classes_[votes.argmax(axis=1)])

    def predict_proba(self, prediction: Array) -> Array:
        return prediction

    def __sklearn_tags__(self) -> object:
        from sklearn.utils import Tags, TargetTags

        return Tags("regressor" if self.classes_ is None else "classifier", TargetTags(required=True))
