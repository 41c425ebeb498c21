"""How each member of a stack did out of fold."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from crossfn.core.values import Array
from crossfn.data.task import Task
from crossfn.scoring.errors import Means
from crossfn.scoring.losses import LossLike, loss_for
from crossfn.scoring.metric_errors import metric_variance
from crossfn.scoring.metrics import Metric, named_metrics, scorer, with_legend


def leaderboard(
    predictions: Mapping[str, Array], task: Task, fold_of_row: Array, loss: LossLike, metric: Metric | None
) -> pd.DataFrame:
    """Each learner's mean `loss` and its `se`, best first. A `metric` comes before those, and then decides."""
    board = pd.DataFrame(np.nan, pd.Index(list(predictions), name="learner"), ["loss", "se"])
    if not predictions:
        return board
    outcome = task.need_outcome("A leaderboard")
    of_row = loss_for(loss, outcome, task.target)
    losses = np.column_stack([of_row(task.target, prediction) for prediction in predictions.values()])
    means = Means.of(losses, task, fold_of_row)
    board["loss"], board["se"] = means.mean, means.se
    if metric is None:
        return with_legend(board.sort_values("loss", kind="stable"), of_row, outcome)

    (name,) = named_metrics(metric)
    score = scorer(metric, task)
    board.insert(0, name, [score(prediction) for prediction in predictions.values()])
    board.insert(1, f"{name}_se", np.sqrt([metric_variance(metric, task, one) for one in predictions.values()]))
    return with_legend(board.sort_values([name, "loss"], ascending=[False, True]), of_row, outcome, [metric])
