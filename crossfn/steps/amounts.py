"""Which columns are amounts, and so can be bent, divided or subtracted."""

from collections.abc import Hashable

import numpy as np

from crossfn.core.foreign import is_sparse
from crossfn.data.numbers import as_floats, not_numbers
from crossfn.data.tables import as_frame
from crossfn.data.task import Task


def amounts(task: Task, who: str) -> list[Hashable]:
    """The columns of more than two numbers, but for codes, a treatment's codes and the task's time."""
    if is_sparse(task.x):
        raise ValueError(f"{who}() needs a dense table, and this one is sparse. Make it dense, or leave {who}() out.")
    frame = as_frame(task.x)
    made = [name for name, note in task.notes.items() if note.code != "clean" or note.is_time]
    others = {*made, *task.categorical, *not_numbers(frame)}
    return [name for name in frame.columns if name not in others and _has_three_values(as_floats(frame[name]))]


def _has_three_values(values: np.ndarray) -> bool:
    return bool(((values > np.fmin.reduce(values)) & (values < np.fmax.reduce(values))).any())
