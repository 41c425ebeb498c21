"""What happens around every learner's `fit`, ours and users' alike."""

import functools
import inspect
from collections.abc import Callable
from types import CellType, MethodType
from typing import ClassVar, Protocol

from crossfn.data.names import Inputs
from crossfn.data.task import Task, as_task
from crossfn.learning.cache import remembered
from crossfn.learning.custom import Custom
from crossfn.learning.drift import warn_if_nothing_is_read
from crossfn.learning.model import Model
from crossfn.learning.seen import note_training


class Terms(Protocol):
    """What a learner may say about how it is fitted."""

    is_cached: ClassVar[bool]
    sees_weightless_rows: ClassVar[bool]


def put_under_contract(cls: type[Terms]) -> None:
    """Wrap the `fit` that a new subclass of `Learner` has, however it came by it."""
    fit = inspect.getattr_static(cls, "fit")
    if isinstance(fit, CheckedFit):
        return

    def bound_late(learner: Terms, *arguments: object, **options: object) -> object:
        """A mixin's method stays where it is, so that a later subclass may still come before it."""
        method = fit.__get__(learner, type(learner)) if is_own else super(cls, learner).fit  # type: ignore[misc]
        return method(*arguments, **options)

    is_own = "fit" in vars(cls)
    if is_own and inspect.isfunction(fit):
        checked = CheckedFit(fit, is_ours=cls.__module__.startswith("crossfn."))
    else:
        checked = CheckedFit(bound_late, is_ours=False)
    cls.fit = checked  # type: ignore[attr-defined]


class CheckedFit:
    """A `fit` method under the contract: it gets a Task without the rows of weight 0, and its result is a Model."""

    def __init__(self, fit: Callable[..., object], *, is_ours: bool) -> None:
        functools.update_wrapper(self, fit)
        self.written = fit
        self.is_ours = is_ours

    def __call__(self, learner: Terms, task: Task, *arguments: object, **options: object) -> Model:
        is_outermost = as_task(task).given is None and not task.is_fold
        task = task.nested()
        if not learner.sees_weightless_rows:
            task = task.weighed()
        if not self.is_ours:
            model = self.written(learner, task.for_other_code(), *arguments, **options)
        elif learner.is_cached:
            model = remembered(learner, task, lambda: self.written(learner, task))
        else:
            model = self.written(learner, task)
        if not callable(model):
            raise TypeError(f"{type(learner).__name__}.fit returned {model!r}. Return a function from x to a frame.")
        if not isinstance(model, Model):
            model = Custom(model, Inputs.of(task.x), task.outcome)
        if is_outermost:
            note_training(model, task)
        if is_outermost and self.is_ours:
            warn_if_nothing_is_read(model.columns_read())
        return model

    def __get__(self, learner: Terms | None, owner: type) -> Callable[..., Model]:
        return self if learner is None else MethodType(self, learner)

    @property
    def __closure__(self) -> tuple[CellType, ...] | None:
        # attrs builds a class twice, and mends each method's `super()` through this.
        return self.written.__closure__
