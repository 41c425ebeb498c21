"""Means of per-row values, with standard errors that respect groups and time."""

import numpy as np
import pandas as pd

from crossfn.core.values import Array
from crossfn.data.task import Task


def observations(task: Task, fold_of_row: Array) -> Array | None:
    """Which rows count as one observation: a fold in time, a group, or a row's copies. None for each row alone."""
    if task.times is not None:
        together = fold_of_row if np.ptp(fold_of_row) else task.times
    elif task.groups is not None:
        together = task.groups.codes
    elif task.copies is not None:
        together = task.copies
    else:
        return None
    return np.asarray(pd.factorize(together)[0])


def mean_and_se(values: Array, task: Task, fold_of_row: Array) -> tuple[Array, Array]:
    """The weighted mean of each column of per-row `values`, and its cluster-robust standard error.

    se² = m / (m - 1) Σ pull², over m observations, where the pull of one is the sum of share (value - mean) in it.
    """
    shares = task.shares()
    if not shares.all():
        values = np.where(shares[:, None] > 0, values, 0)
    mean = (shares[:, None] * values).sum(axis=0)
    pulls = shares[:, None] * (values - mean)
    units = observations(task, fold_of_row)
    if units is not None:
        pulls = np.column_stack([np.bincount(units, column) for column in pulls.T])
        shares = np.bincount(units, shares)
    count = np.count_nonzero(shares)
    correction = count / (count - 1) if count > 1 else np.nan
    return mean, np.sqrt((pulls**2).sum(axis=0) * correction)
