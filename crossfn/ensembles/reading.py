"""Converting a table once, for an ensemble that fits one learner many times."""

from collections.abc import Callable
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np

from crossfn.core.values import Array
from crossfn.data.numbers import Numbers
from crossfn.data.tables import Table
from crossfn.data.task import Task
from crossfn.learning.learner import Learner
from crossfn.learning.model import Model, unchanged, values_of

Reader: TypeAlias = Callable[[Table], Table]


@runtime_checkable
class ReadsNumbers(Protocol):
    """A learner whose models compute on the matrix that its `reader` gives."""

    def reader(self, task: Task, who: str) -> Numbers: ...


def reader_for(learner: Learner, task: Task, who: str) -> Reader:
    return learner.reader(task, who) if isinstance(learner, ReadsNumbers) else unchanged


def converted(task: Task, read: Reader) -> Task:
    """The task with `x` in the form that `read` gives."""
    if not isinstance(read, Numbers):
        return task
    x = read(task.x)
    return task.with_x(np.ascontiguousarray(x) if isinstance(x, np.ndarray) else x).replace(is_converted=True)


def member_values(member: Model, x: Table, read: Reader) -> Array:
    """A member's prediction for an `x` that has been through the ensemble's `read`."""
    values: Array = member.compute(x) if isinstance(read, Numbers) else values_of(member, x)
    return values
