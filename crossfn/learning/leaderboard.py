"""Mean losses, with standard errors that respect groups and time."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from crossfn.core.values import Array
from crossfn.learning.losses import LossLike, loss_for
from crossfn.learning.task import Task


def observations(task: Task, fold_of_row: Array) -> Array | None:
    """Which rows count as one observation: a fold in time, a group, or a row's copies. None for each row alone."""
    if task.times is not None:
        return np.asarray(pd.factorize(fold_of_row if np.ptp(fold_of_row) else task.times)[0])
    together = task.copies if task.groups is None else task.groups.codes
    return None if together is None else np.asarray(pd.factorize(together)[0])


def mean_and_se(values: Array, task: Task, fold_of_row: Array) -> tuple[Array, Array]:
    """The weighted mean of each column of per-row `values`, and its cluster-robust standard error."""
    weights: Array = task.unit_weights() / len(task)
    values = values if weights.all() else np.where(weights[:, None] > 0, values, 0)
    mean = (weights[:, None] * values).sum(axis=0)
    pulls, units = weights[:, None] * (values - mean), observations(task, fold_of_row)
    if units is not None:
        pulls, weights = np.column_stack([np.bincount(units, pull) for pull in pulls.T]), np.bincount(units, weights)
    count = np.count_nonzero(weights)
    return mean, np.sqrt((pulls**2).sum(axis=0) * (count / (count - 1) if count > 1 else np.nan))


def leaderboard(
    predictions: Mapping[str, Array], task: Task, fold_of_row: Array, loss: LossLike, weights: pd.Series | None
) -> pd.DataFrame:
    """Each member's out-of-fold `loss`, its `se`, and its `weight` if the combiner has weights. Best first."""
    board = pd.DataFrame(np.nan, pd.Index(list(predictions), name="learner"), ["loss", "se"])
    if predictions:
        of_row = loss_for(loss, task.need_outcome("A leaderboard"), task.target)
        losses = np.column_stack([of_row(task.target, prediction) for prediction in predictions.values()])
        board["loss"], board["se"] = mean_and_se(losses, task, fold_of_row)
    if weights is not None:
        board["weight"] = weights
    return board.sort_values("loss", kind="stable")
