"""Honest estimates of loss."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from crossfn.adapters.lifting import library
from crossfn.core.cross import cross_apply
from crossfn.core.folds import Folds
from crossfn.core.resolve import FoldsLike, resolve
from crossfn.core.summing import sum_rows
from crossfn.core.values import Array
from crossfn.data.repeats import warn_of_repeats
from crossfn.data.task import Task, as_task
from crossfn.inference.each import Each, by_row_name
from crossfn.scoring.errors import mean_and_se
from crossfn.scoring.losses import Loss, LossLike, loss_for
from crossfn.scoring.metrics import Metric, Metrics, named_metrics, scorer


def evaluate(
    learners: object,
    task: Task,
    folds: FoldsLike = 5,
    *,
    metrics: Metrics = (),
    by_fold: bool = False,
    loss: LossLike = None,
) -> pd.DataFrame:
    """The cross-validated `loss` of one learner or several, best first, with `se` and the paired `se_to_best`.

    A stack comes with its members and its `discrete` choice among them. Each of the scikit-learn `metrics` adds a
    column, averaged over the folds. `by_fold=True` gives a row for each learner and fold instead.

    >>> x = np.linspace(0, 1, 50)
    >>> cf.evaluate([cf.mean(), cf.linear(0)], cf.Task(x, 3 * x), metrics=["r2"]).round(1)[["loss", "r2"]].abs()
             loss   r2
    learner
    linear    0.0  1.0
    mean      0.8  0.0
    """
    of_row = loss_for(loss, as_task(task).need_outcome("evaluate()"), task.target)
    scorers = named_metrics(metrics)
    for metric in scorers.values():
        scorer(metric, task)  # a misspelt name should not wait for the fits
    folds = resolve(folds, task)
    warn_of_repeats(task)
    each = Each.of(library(learners), with_choices=bool(scorers and task.classes))
    outputs = cross_apply(each, task, folds, combine=iter)

    roles = task.without_x()
    scores: dict[tuple[str, int], dict[str, float]] = {}

    def losses_by_fold() -> Iterator[pd.DataFrame]:
        """Each fold's predictions are scored as they come, and then let go."""
        for number, (output, positions) in enumerate(zip(outputs, folds.applied())):
            held = roles[positions]
            predictions, choices = by_row_name(output)
            if (scorers or by_fold) and held.row_weights().any():
                for name, row in _fold_scores(predictions, choices, held, of_row, scorers).items():
                    scores[name, number] = row
            yield pd.DataFrame({name: of_row(held.target, one) for name, one in predictions.items()}, held.index)

    table = _summary(sum_rows(losses_by_fold(), task, folds), roles, folds)
    if not scores:
        return table
    each_fold = pd.DataFrame(scores.values(), pd.MultiIndex.from_tuples(scores, names=["learner", "fold"]))
    if by_fold:
        return each_fold.loc[table.index]
    return table.join(each_fold[list(scorers)].groupby("learner").mean())


def _fold_scores(
    predictions: dict[str, Array], choices: dict[str, Array], held: Task, loss: Loss, metrics: dict[str, Metric]
) -> dict[str, dict[str, float]]:
    scorers = {name: scorer(metric, held) for name, metric in metrics.items()}
    rows = {}
    for learner, prediction in predictions.items():
        mean_loss = float(np.average(loss(held.target, prediction), weights=held.weights))
        scores = {name: score(prediction, choices.get(learner)) for name, score in scorers.items()}
        rows[learner] = {"loss": mean_loss} | scores
    return rows


def _summary(losses: pd.DataFrame, task: Task, folds: Folds) -> pd.DataFrame:
    """From a loss for each covered row and learner, a row a learner."""
    covered = task[folds.covered]
    fold_of_row = folds.owner_of_covered()
    values = losses.to_numpy()
    mean, se = mean_and_se(values, covered, fold_of_row)
    _, se_to_best = mean_and_se(values - values[:, [mean.argmin()]], covered, fold_of_row)
    table = pd.DataFrame({"loss": mean, "se": se, "se_to_best": se_to_best}, losses.columns.rename("learner"))
    return table.sort_values("loss", kind="stable")
