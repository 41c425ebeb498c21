"""From each fold's predictions to the table that `evaluate` gives."""

from collections.abc import Iterator

import attrs
import numpy as np
import pandas as pd

from crossfn.core.folds import Folds
from crossfn.core.summing import sum_rows
from crossfn.core.values import Array
from crossfn.data.task import Task
from crossfn.inference.each import Predictions, by_row_name
from crossfn.scoring.errors import Means
from crossfn.scoring.losses import Loss, LossLike, loss_for
from crossfn.scoring.metric_errors import metric_variance, se_of_mean
from crossfn.scoring.metrics import Metric, is_about_one_class, scorer, warn_of_majority, with_legend

COLUMNS = ("loss", "se", "se_to_best", "low", "high")


@attrs.frozen(eq=False)
class Scorecard:
    roles: Task
    loss: Loss
    metrics: dict[str, Metric]

    @staticmethod
    def of(task: Task, loss: LossLike, metrics: dict[str, Metric]) -> "Scorecard":
        """A mistake shows here, and does not wait for the fits."""
        of_row = loss_for(loss, task.need_outcome("evaluate()"), task.target)
        for name, metric in metrics.items():
            if name in COLUMNS:
                raise ValueError(f"The table has a column {name!r} of its own. Give that metric another name.")
            scorer(metric, task)
        if any(map(is_about_one_class, metrics.values())):
            warn_of_majority(task)
        return Scorecard(task.without_x(), of_row, metrics)

    def filled(self, outputs: Iterator[Predictions], folds: Folds, *, by_fold: bool) -> pd.DataFrame:
        scores: dict[tuple[str, int], dict[str, float]] = {}
        # In time, a fold is one observation, so only the spread between folds tells of the error.
        with_variances = not by_fold and (self.roles.times is None or len(folds) == 1)

        def losses_by_fold() -> Iterator[pd.DataFrame]:
            """Each fold's predictions are scored as they come, and then let go."""
            for number, (output, positions) in enumerate(zip(outputs, folds.applied())):
                held = self.roles[positions]
                predictions, choices = by_row_name(output)
                losses = {name: self.loss(held.target, prediction) for name, prediction in predictions.items()}
                if (self.metrics or by_fold) and held.row_weights().any():
                    for name, prediction in predictions.items():
                        scores[name, number] = self._scores(held, prediction, choices.get(name), with_variances)
                        scores[name, number]["loss"] = float(held.shares() @ losses[name])
                yield pd.DataFrame(losses, held.index)

        table = self._summary(sum_rows(losses_by_fold(), self.roles, folds), folds)
        if scores:
            each_fold = pd.DataFrame(scores.values(), pd.MultiIndex.from_tuples(scores, names=["learner", "fold"]))
            if by_fold:
                table = each_fold.loc[table.index, ["loss", *self.metrics]]
            else:
                table = self._with_metrics(table, each_fold, repeats=float(folds.uses[folds.covered].mean()))
        return with_legend(table, self.loss, self.roles.need_outcome("evaluate()"), self.metrics.values())

    def _scores(self, held: Task, prediction: Array, choices: Array | None, with_variances: bool) -> dict[str, float]:
        scores = {}
        for name, metric in self.metrics.items():
            scores[name] = scorer(metric, held)(prediction, choices)
            is_wanted = with_variances and not np.isnan(scores[name])
            scores[f"{name} variance"] = metric_variance(metric, held, prediction, choices) if is_wanted else np.nan
        return scores

    def _summary(self, losses: pd.DataFrame, folds: Folds) -> pd.DataFrame:
        """From a loss for each covered row and learner, a row a learner."""
        covered = self.roles[folds.covered]
        fold_of_row = folds.owner_of_covered()
        values = losses.to_numpy()
        means = Means.of(values, covered, fold_of_row)
        to_best = Means.of(values - values[:, [means.mean.argmin()]], covered, fold_of_row)
        low, high = means.interval()
        if not (values < 0).any():
            low = low.clip(0)
        figures = np.column_stack([means.mean, means.se, to_best.se, low, high])
        return pd.DataFrame(figures, losses.columns.rename("learner"), COLUMNS).sort_values("loss", kind="stable")

    def _with_metrics(self, table: pd.DataFrame, each_fold: pd.DataFrame, repeats: float) -> pd.DataFrame:
        learners = [each_fold.loc[name] for name in table.index]
        columns = {}
        for name in self.metrics:
            columns[name] = [folds[name].mean() for folds in learners]
            columns[f"{name}_se"] = [
                se_of_mean(folds[name].to_numpy(), folds[f"{name} variance"].to_numpy(), repeats) for folds in learners
            ]
        return table.assign(**columns)
