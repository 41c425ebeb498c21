"""Repeated rows that the task does not know about, which flatter any cross-validated loss."""

import numpy as np
import pandas as pd

from crossfn.core.foreign import is_sparse
from crossfn.core.messages import warn
from crossfn.core.values import Array
from crossfn.data.tables import as_frame
from crossfn.data.task import Task

LEAST_SHARE = 0.5  # of the rows


def warn_of_repeats(task: Task) -> None:
    keeps_them_together = any(role is not None for role in (task.groups, task.times, task.copies))
    if task.is_fold or task.outcome is None or keeps_them_together or is_sparse(task.x):
        return
    if share := _repeated_share(as_frame(task.x), task.target):
        warn(
            f"{share:.0%} of the rows are repeats of one another, so folds put copies on both sides, and losses look "
            "better than they will be on new rows. Pass group= with what the repeats share, or drop them."
        )


def _repeated_share(x: pd.DataFrame, target: Array) -> float:
    """The share of rows that equal another, if it is large and the table is too detailed for chance. Otherwise 0."""
    kinds, outcomes = pd.factorize(target)  # equal for rows that are equal so far
    distinct_by_column = [len(outcomes)]
    for _, values in x.items():
        if _share_with_twin(kinds) < LEAST_SHARE:
            return 0
        codes, distinct = pd.factorize(values.astype(str) if values.dtype == object else values, use_na_sentinel=False)
        is_row_number = len(distinct) == len(values) and values.dtype.kind != "f"
        if not is_row_number:
            kinds, _ = pd.factorize(kinds * len(distinct) + codes)
            distinct_by_column.append(len(distinct))
    distinct_rows = kinds.max() + 1
    detailed_columns = sum(count >= 0.3 * distinct_rows for count in distinct_by_column)
    is_chance = distinct_rows < 30 or detailed_columns < 2 or len(distinct_by_column) < 3
    share = _share_with_twin(kinds)
    return 0 if is_chance or share < LEAST_SHARE else share


def _share_with_twin(kinds: Array) -> float:
    return float(1 - np.count_nonzero(np.bincount(kinds) == 1) / len(kinds))
