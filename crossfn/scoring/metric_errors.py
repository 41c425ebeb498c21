"""How far a metric would move on other rows."""

from collections.abc import Callable

import attrs
import numpy as np

from crossfn.core.values import Array
from crossfn.data.task import Task
from crossfn.scoring.errors import observations
from crossfn.scoring.losses import Log, Squared
from crossfn.scoring.metrics import Metric, scorer

LEAST_ROWS = 20  # of a fold, for it to tell its own error
BLOCKS = 10  # of a fold, for the jackknife


def metric_variance(metric: Metric, task: Task, prediction: Array, choices: Array | None = None) -> float:
    """The variance of the metric on these rows. NaN if they are too few to tell."""
    live = np.flatnonzero(task.row_weights())
    if choices is None:
        choices = task.need_outcome("A metric").as_columns(prediction.argmax(axis=1))
    rows = _Rows(task[live], prediction[live], choices[live])
    units = observations(rows.task, fold_of_row=np.zeros(1))
    count = len(live) if units is None else units.max() + 1
    if count < (LEAST_ROWS if units is None else 2):
        return np.nan
    if not isinstance(metric, str) or not _has_formula(metric, task):
        return _jackknife(metric, rows, units)
    with np.errstate(divide="ignore", invalid="ignore"):
        pulls = rows.shares * INFLUENCES[metric](rows)
    if units is None:
        return float(pulls @ pulls)
    return float(np.sum(np.bincount(units, pulls) ** 2) * count / (count - 1))


def se_of_mean(scores: Array, variances: Array, repeats: float) -> float:
    """The standard error of a metric's mean over folds, which use each row `repeats` times.

    Where a fold cannot tell its own variance, the spread between the folds stands in.
    """
    is_defined = ~np.isnan(scores)
    scores, variances = scores[is_defined], variances[is_defined]
    if not len(scores):
        return np.nan
    variance = variances.mean()
    if np.isnan(variance) and len(scores) > 1:
        variance = scores.var(ddof=1)
    return float(np.sqrt(variance * min(repeats / len(scores), 1)))


@attrs.frozen(eq=False, slots=False)
class _Rows:
    """Each method is an influence function: what each row adds to the error of a statistic, to first order."""

    task: Task
    prediction: Array
    choices: Array

    @property
    def shares(self) -> Array:
        return self.task.shares()

    def mean(self, values: Array) -> Array:
        return np.asarray(values - self.shares @ values)

    def ratio(self, top: Array, bottom: Array) -> Array:
        """Of the mean of `top` over the mean of `bottom`."""
        below = self.shares @ bottom
        return np.asarray((top - bottom * (self.shares @ top) / below) / below)

    @property
    def positive(self) -> int:
        return self.task.need_outcome("A metric").about

    @property
    def actual(self) -> Array:
        return np.asarray(self.task.target == self.positive, dtype=float)

    @property
    def chosen(self) -> Array:
        return self.choices[:, self.positive]

    @property
    def is_right(self) -> Array:
        return np.asarray(self.choices[np.arange(len(self.task)), self.task.target])

    @property
    def squared_errors(self) -> Array:
        return Squared()(self.task.target, self.prediction)

    def root_mean_squared_error(self) -> Array:
        return np.asarray(self.mean(self.squared_errors) / (2 * np.sqrt(self.shares @ self.squared_errors)))

    def balanced_accuracy(self) -> Array:
        y = self.task.target
        present, kind = np.unique(y, return_inverse=True)
        class_shares = np.bincount(kind, self.shares)
        recalls = np.bincount(kind, self.shares * self.is_right) / class_shares
        return np.asarray((self.is_right - recalls[kind]) / class_shares[kind] / len(present))

    def _by_score(self) -> tuple[Array, Array, Array]:
        """Each row's rank among the distinct scores, and for each of those the share of positives and of negatives."""
        _, rank = np.unique(self.prediction[:, self.positive], return_inverse=True)
        return rank, np.bincount(rank, self.shares * self.actual), np.bincount(rank, self.shares * (1 - self.actual))

    def roc_auc(self) -> Array:
        """DeLong's: a row's share of the other class that it is rightly ranked against, where a tie counts half."""
        rank, positives, negatives = self._by_score()
        negatives_below = (np.cumsum(negatives) - negatives / 2) / negatives.sum()
        positives_above = 1 - (np.cumsum(positives) - positives / 2) / positives.sum()
        auc = positives @ negatives_below / positives.sum()
        if_positive = (negatives_below - auc) / positives.sum()
        if_negative = (positives_above - auc) / negatives.sum()
        return np.asarray(np.where(self.actual, if_positive[rank], if_negative[rank]))

    def average_precision(self) -> Array:
        """A positive adds its own precision to the mean, and any row moves the precision of the positives below it."""
        rank, positives, negatives = self._by_score()
        flagged = np.cumsum((positives + negatives)[::-1])[::-1]
        precision = np.cumsum(positives[::-1])[::-1] / flagged
        own = self.ratio(self.actual * precision[rank], self.actual)
        lifts = np.cumsum(positives / flagged)[rank]
        dilutes = np.cumsum(positives * precision / flagged)[rank]
        return np.asarray(own + (self.actual * lifts - dilutes) / positives.sum())


# Up to their signs. The jackknife gives the same for any metric, at ten times the cost of the metric itself.
INFLUENCES: dict[str, Callable[[_Rows], Array]] = {
    "accuracy": lambda rows: rows.mean(rows.is_right),
    "average_precision": _Rows.average_precision,
    "balanced_accuracy": _Rows.balanced_accuracy,
    "f1": lambda rows: rows.ratio(2 * rows.actual * rows.chosen, rows.actual + rows.chosen),
    "neg_log_loss": lambda rows: rows.mean(Log()(rows.task.target, rows.prediction)),
    "neg_mean_absolute_error": lambda rows: rows.mean(np.sqrt(rows.squared_errors)),
    "neg_mean_squared_error": lambda rows: rows.mean(rows.squared_errors),
    "neg_root_mean_squared_error": _Rows.root_mean_squared_error,
    "precision": lambda rows: rows.ratio(rows.actual * rows.chosen, rows.chosen),
    "r2": lambda rows: rows.ratio(rows.squared_errors, rows.mean(rows.task.target) ** 2),
    "recall": lambda rows: rows.ratio(rows.actual * rows.chosen, rows.actual),
    "roc_auc": _Rows.roc_auc,
}


def _has_formula(metric: str, task: Task) -> bool:
    """A metric for numbers may be asked of classes, and the other way round, and then means something else."""
    is_for_numbers = metric == "r2" or metric.endswith("_error")
    return metric in INFLUENCES and is_for_numbers != bool(task.classes)


def _jackknife(metric: Metric, rows: _Rows, units: Array | None) -> float:
    """From the metric without each of a few blocks of observations."""
    if units is None:
        units = np.arange(len(rows.task))
    block = np.random.default_rng(0).permutation(units.max() + 1)[units] % BLOCKS
    without = []
    for number in range(block.max() + 1):
        kept = np.flatnonzero(block != number)
        without.append(scorer(metric, rows.task[kept])(rows.prediction[kept], rows.choices[kept]))
    return float(np.var(without) * (len(without) - 1))
