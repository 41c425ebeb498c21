"""What happens around every learner's `fit`, ours and users' alike."""

import functools
from collections.abc import Callable
from types import CellType, MethodType
from typing import ClassVar, Protocol

from crossfn.data.names import Inputs
from crossfn.data.task import Task, as_task
from crossfn.learning.cache import remembered
from crossfn.learning.custom import Custom
from crossfn.learning.model import Model


class Terms(Protocol):
    """What a learner may say about how it is fitted."""

    is_cached: ClassVar[bool]
    sees_weightless_rows: ClassVar[bool]


class CheckedFit:
    """A `fit` method under the contract: it gets a Task without the rows of weight 0, and its result is a Model."""

    def __init__(self, fit: Callable[..., object]) -> None:
        functools.update_wrapper(self, fit)
        self.written = fit
        self.is_ours = fit.__module__.startswith("crossfn.")

    def __call__(self, learner: Terms, task: Task, *arguments: object, **options: object) -> Model:
        task = as_task(task).nested()
        if not learner.sees_weightless_rows:
            task = task.weighed()
        if not self.is_ours:
            model = self.written(learner, task.for_user(), *arguments, **options)
        elif learner.is_cached:
            model = remembered(learner, task, lambda: self.written(learner, task))
        else:
            model = self.written(learner, task)
        if isinstance(model, Model):
            return model
        if not callable(model):
            raise TypeError(f"{type(learner).__name__}.fit returned {model!r}. Return a function from x to a frame.")
        return Custom(model, Inputs.of(task.x), task.outcome)

    def __get__(self, learner: Terms | None, owner: type) -> Callable[..., Model]:
        return self if learner is None else MethodType(self, learner)

    @property
    def __closure__(self) -> tuple[CellType, ...] | None:
        # attrs builds a class twice, and mends each method's `super()` through this.
        return self.written.__closure__
