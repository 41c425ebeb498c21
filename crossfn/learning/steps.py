"""What a learner with a path can offer: to `stop_early`, and to `path`."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import attrs

from crossfn.core.values import Array
from crossfn.data.numbers import Numbers
from crossfn.data.tables import Table
from crossfn.data.task import Task
from crossfn.learning.learner import Learner
from crossfn.learning.model import Model, Predictor


@runtime_checkable
class Stepwise(Protocol):
    """A learner that works in steps. Its model has `stages(x)`, which yields each step with its prediction.

    Step 0 is the mean, unless `stages` says otherwise.
    """

    def most_steps(self) -> int: ...
    def with_steps(self, steps: int) -> Learner: ...


@runtime_checkable
class SelfTuning(Protocol):
    """A learner that may choose its rate by its number of steps, so that fewer steps would be another path."""

    def pinned(self, task: Task) -> Stepwise: ...


@runtime_checkable
class Tunable(Protocol):
    """A learner that gets a model for each value of one setting from one fit. The simplest model comes first."""

    def usual_path(self) -> Sequence[float]: ...
    def fit_path(self, task: Task, values: Sequence[float]) -> Sequence[Model]: ...


@attrs.frozen(eq=False, repr=False)
class Cumulative(Predictor):
    """A model whose steps add up, so that one pass gives each point of its path."""

    read: Numbers

    @property
    def length(self) -> int:
        """How many steps it has."""
        raise NotImplementedError

    def along(self, x: Table, shorter: Sequence[Model]) -> list[Array]:
        """The predictions of models that are this one's first so many steps."""
        raise NotImplementedError


def doubling(most: int) -> list[int]:
    """Up to eight numbers of steps, each half of the next."""
    return sorted({most // 2**halvings for halvings in range(8)} - {0})


def whole_steps(values: Sequence[float]) -> list[int]:
    if any(value % 1 for value in values):
        raise ValueError(f"path() got at={list(values)} for a learner that works in steps. Pass whole numbers.")
    return [int(value) for value in values]
