"""scikit-learn's scorers, applied to predictions that are already made."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

import attrs
import numpy as np
import pandas as pd

from crossfn.core.messages import warn
from crossfn.core.process import keeping_filters
from crossfn.core.values import Array
from crossfn.data.outcome import Outcome
from crossfn.data.task import Task
from crossfn.scoring.losses import Loss

Metric: TypeAlias = str | Callable[..., float]  # a scorer, or its name
Metrics: TypeAlias = Metric | Iterable[Metric] | Mapping[str, Metric]

ABOUT_ONE_CLASS = {
    "average_precision",
    "f1",
    "jaccard",
    "neg_negative_likelihood_ratio",
    "positive_likelihood_ratio",
    "precision",
    "recall",
}
SAYS_POSITIVE = {"1", "1.0", "true", "t", "yes", "y", "pos", "positive"}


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


def is_about_one_class(metric: Metric) -> bool:
    """Whether it depends on which class is positive, and leaves that to the task."""
    if isinstance(metric, str):
        return metric in ABOUT_ONE_CLASS
    function, settings = getattr(metric, "_score_func", None), getattr(metric, "_kwargs", {})
    if function is None or "pos_label" in settings or settings.get("average", "binary") != "binary":
        return False
    return "pos_label" in inspect.signature(function).parameters


def is_about_choices(metric: Metric) -> bool:
    """Whether it may judge the chosen classes, and not only their probabilities."""
    from sklearn.metrics import get_scorer

    return getattr(get_scorer(metric), "_response_method", "predict") == "predict"


def warn_of_majority(task: Task) -> None:
    """Of "bad" and "good", the second is positive only by the alphabet."""
    if task.is_fold or len(task.classes) != 2 or task.need_outcome("A metric").positive is not None:
        return
    share = task.shares() @ task.target
    if share > 0.6 and str(task.positive).lower() not in SAYS_POSITIVE:
        warn(
            f"The positive class is taken to be {task.positive!r}, which {share:.0%} of the rows are. Pass "
            f"positive={task.classes[0]!r} to the Task, or positive={task.positive!r} if that is meant."
        )


def with_legend(table: pd.DataFrame, loss: Loss, outcome: Outcome, metrics: Iterable[Metric] = ()) -> pd.DataFrame:
    """`table`, with its loss and any class that its metrics are about: in `.attrs`, and in its top left corner."""
    legend: dict[str, object] = {"loss": loss.title}
    corner = f"({loss.title})"
    if outcome.classes is not None and any(_is_one_against_the_rest(metric, outcome) for metric in metrics):
        legend["positive"] = outcome.classes.tolist()[outcome.about]
        corner = f"({loss.title}; positive {legend['positive']!r})"
    table = table.rename_axis(columns=corner)
    table.attrs = legend
    return table


def _is_one_against_the_rest(metric: Metric, outcome: Outcome) -> bool:
    if outcome.width > 2:
        return outcome.positive is not None and (metric == "roc_auc" or is_about_one_class(metric))
    if outcome.classes is None or outcome.width < 2 or not is_about_one_class(metric):
        return False
    has_own_default = not isinstance(metric, str) and 1 in outcome.classes.tolist()  # scikit-learn's pos_label=1
    return outcome.positive is not None or not has_own_default


def scorer(metric: Metric, task: Task) -> Callable[..., float]:
    """A function from a prediction for the rows of `task`, and any choices of class, to the metric. More is better."""
    from sklearn.metrics import get_scorer

    if callable(metric) and next(iter(inspect.signature(metric).parameters), None) in ("y_true", "y1", "labels_true"):
        raise TypeError(
            f"{_name(metric)} compares outcomes with predictions, and does not say which kind it needs. "
            "Pass a scorer's name, such as 'roc_auc', or sklearn.metrics.make_scorer(metric, response_method=...)."
        )
    score = get_scorer(metric)
    outcome = task.need_outcome("A metric")
    is_for_classes = metric in ("accuracy", "balanced_accuracy", "neg_log_loss", "roc_auc", *ABOUT_ONE_CLASS)
    if is_for_classes and outcome.classes is None and len(np.unique(task.target)) > 2:
        raise ValueError(f"The metric {metric!r} is for classes, and the outcome is a number. Pass one such as 'r2'.")
    if outcome.width > 2 and outcome.positive is None and (metric == "roc_auc" or metric in ABOUT_ONE_CLASS):
        raise ValueError(
            f"The metric {metric!r} is about one class, and there are {outcome.width}. Pass positive= to the Task, "
            "or a metric that averages over the classes, such as 'f1_macro' or 'roc_auc_ovr'."
        )
    if _is_one_against_the_rest(metric, outcome):
        return _against_the_rest(score, task, outcome)
    # A named metric goes by the classes' positions. A user's own scorer may name a label.
    return _scoring(score, task, outcome, by_label=not isinstance(metric, str))


def _against_the_rest(score: Callable[..., float], task: Task, outcome: Outcome) -> Callable[..., float]:
    """The scorer on a task of 0 and 1, where 1 is the positive class."""
    flag = Outcome(None, pd.Index([0, 1]))
    of_flag = _scoring(score, task.replace(target=(task.target == outcome.about).astype(int)), flag, by_label=False)

    def of(prediction: Array, choices: Array | None = None) -> float:
        if choices is None:
            choices = outcome.as_columns(outcome.choices(prediction))
        return of_flag(flag.widen(prediction[:, outcome.about]), flag.widen(choices[:, outcome.about]))

    return of


def _scoring(score: Callable[..., float], task: Task, outcome: Outcome, *, by_label: bool) -> Callable[..., float]:
    from sklearn import config_context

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
        labels = np.asarray(outcome.classes) if by_label else columns
        y = labels[y]
        columns = np.argsort(labels)
        echo = _Echo(labels[columns])
    options = {} if weights is None else {"sample_weight": weights}

    def of(prediction: Array, choices: Array | None = None) -> float:
        estimator = echo if choices is None else attrs.evolve(echo, choices=choices[live][:, columns])
        with keeping_filters, config_context(enable_metadata_routing=False, skip_parameter_validation=not by_label):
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
