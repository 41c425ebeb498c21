"""Thresholds: from which probability to predict the positive class, chosen on out-of-fold probabilities."""

import numbers

import attrs
import numpy as np

from crossfn.compose.finishing import Finishing, FromProbabilities
from crossfn.core.values import BARE, Array, Setting, between
from crossfn.data.outcome import Outcome
from crossfn.data.task import Task
from crossfn.learning.model import unchanged
from crossfn.scoring.metrics import Metric, is_about_choices, is_about_one_class, scorer, warn_of_majority

CANDIDATES = 100


def _check_rule(recipe: "Threshold", setting: Setting, rule: object) -> None:
    if not isinstance(rule, str) and not callable(rule):
        between(0, 1)(recipe, setting, rule)
    elif not is_about_choices(rule):
        raise ValueError(
            f"No threshold changes the metric {rule!r}. Pass one that judges the chosen classes, such as 'f1' or "
            "'balanced_accuracy', or a probability."
        )


@attrs.frozen(eq=False, repr=False)
class Threshold(Finishing):
    """`learner >> threshold(rule)` predicts the task's positive class wherever it is at least so probable.

    `rule` is that probability, or a scikit-learn metric to choose it by. The probabilities stay as they are.

    >>> x = np.random.default_rng(0).normal(size=1000)
    >>> task = cf.Task(x, x + np.random.default_rng(1).logistic(size=1000) > 3)
    >>> (cf.linear() >> cf.threshold("f1")).fit(task).threshold < 0.3
    True
    """

    spelling = "threshold"
    is_final = True
    rule: Metric | float = attrs.field(default="balanced_accuracy", validator=_check_rule, metadata=BARE)

    @property
    def learns(self) -> bool:
        return not isinstance(self.rule, numbers.Real)

    @property
    def chooses(self) -> bool:
        return True

    def need_classes(self, task: Task) -> Outcome:
        outcome = Finishing.need_classes(self, task)
        if outcome.width > 2 and outcome.positive is None:
            raise ValueError(f"threshold() is about one class, and there are {outcome.width}. Give the Task positive=.")
        return outcome

    def fit(self, task: Task) -> "Thresholded":
        outcome = self.need_classes(task)
        if not isinstance(self.rule, str) and not callable(self.rule):
            warn_of_majority(task)
            return Thresholded(outcome, unchanged, float(self.rule))
        if is_about_one_class(self.rule):
            warn_of_majority(task)
        return Thresholded(outcome, unchanged, _best_cutoff(self.rule, self.probabilities(task), task, outcome))


threshold = Threshold


def _best_cutoff(metric: Metric, probabilities: Array, task: Task, outcome: Outcome) -> float:
    cutoffs = _candidates(probabilities[:, outcome.about], task.target == outcome.about)
    if isinstance(metric, str):
        probabilities, task = _alike_merged(probabilities, task, outcome, cutoffs)
    score = scorer(metric, task)
    scores = [score(probabilities, outcome.as_columns(outcome.choices(probabilities, one))) for one in cutoffs]
    if np.isnan(scores).all():
        raise ValueError(f"The metric {metric!r} is undefined on these rows. Choose another.")
    best = np.flatnonzero(scores == np.nanmax(scores))
    return float(cutoffs[best[len(best) // 2]])


def _candidates(probability: Array, is_positive: Array) -> Array:
    """Just above all the rows, and just below positive ones: to go lower than that only adds false alarms."""
    distinct = np.unique(probability)
    gaps = (np.append(0, distinct) + np.append(distinct, 1)) / 2
    positives = np.sort(probability[is_positive])
    spaced = np.linspace(0, len(positives) - 1, min(len(positives), CANDIDATES)).round().astype(int)
    return np.unique(np.append(gaps[np.searchsorted(distinct, positives[spaced])], gaps[-1]))


def _alike_merged(probabilities: Array, task: Task, outcome: Outcome, cutoffs: Array) -> tuple[Array, Task]:
    """Rows that have the same class, and get the same choice at every cutoff, as one row with all their weight."""
    between_cutoffs = np.searchsorted(cutoffs, probabilities[:, outcome.about], side="right")
    runner_up = outcome.choices(probabilities, np.inf)
    kind = (between_cutoffs * outcome.width + runner_up) * outcome.width + task.target
    _, first, which = np.unique(kind, return_index=True, return_inverse=True)
    return probabilities[first], task.without_x()[first].replace(weights=np.bincount(which, task.unit_weights()))


@attrs.frozen(eq=False, repr=False)
class Thresholded(FromProbabilities):
    threshold: float

    def cutoff(self) -> float:
        return self.threshold
