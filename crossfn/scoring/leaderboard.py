"""How each member of a stack did out of fold."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from crossfn.core.values import Array
from crossfn.data.task import Task
from crossfn.scoring.errors import mean_and_se
from crossfn.scoring.losses import LossLike, loss_for


def leaderboard(predictions: Mapping[str, Array], task: Task, fold_of_row: Array, loss: LossLike) -> pd.DataFrame:
    """Each learner's mean `loss` and its `se`, best first."""
    board = pd.DataFrame(np.nan, pd.Index(list(predictions), name="learner"), ["loss", "se"])
    if predictions:
        of_row = loss_for(loss, task.need_outcome("A leaderboard"), task.target)
        losses = np.column_stack([of_row(task.target, prediction) for prediction in predictions.values()])
        board["loss"], board["se"] = mean_and_se(losses, task, fold_of_row)
    return board.sort_values("loss", kind="stable")
