"""Folds inside a learner, which must follow whichever of the user's rows reach them."""

from collections.abc import Callable, Iterable
from itertools import dropwhile
from typing import TypeAlias, TypeVar, cast

import attrs
import numpy as np

from crossfn.core.folds import Folds, restricted
from crossfn.core.opening import with_opening
from crossfn.core.origin import Source
from crossfn.core.plan import Plan, usable_roles
from crossfn.core.plans import TimeFolds
from crossfn.core.resolve import FoldsLike, Splitter, explicit, is_splitter, resolve, spanned
from crossfn.core.rows import Roles
from crossfn.data.task import Task

DEFAULT_FOLDS = 5
STRETCHES = 30
STRETCHES_WITH_GROUPS = 5  # which each take a pass over the rows
Refit: TypeAlias = bool | Callable[[Task], bool]
SomePlan = TypeVar("SomePlan", bound=Plan)


def frozen_folds(folds: FoldsLike | None) -> FoldsLike | None:
    """Folds that a recipe can keep: a generator would be spent after one fit, and an array could change."""
    if not isinstance(folds, Iterable) or isinstance(folds, Folds | str):
        return folds
    return np.array(folds) if hasattr(folds, "ndim") else list(folds)


@attrs.frozen(eq=False)
class Link:
    """How one step of a chain is crossed for the next."""

    folds: FoldsLike | None = attrs.field(default=None, converter=frozen_folds)
    refit: Refit = True

    def refits(self, task: Task) -> bool:
        return self.refit(task) if callable(self.refit) else self.refit

    def folds_for(self, task: Task) -> Folds:
        """The folds, on the rows of `task`."""
        task = task.nested()
        if isinstance(self.folds, Plan):
            return resolve(within(self.folds, task), task)
        spelled = self.explicit_folds(task)
        if spelled is None:
            return resolve(DEFAULT_FOLDS if self.folds is None else self.folds, task)
        if not len(spelled) and task.is_fold:  # one fold is all that is left, as when the outer folds are these
            return resolve(DEFAULT_FOLDS, task)
        return resolve(spelled, task)

    def explicit_folds(self, task: Task) -> Folds | None:
        """The folds cut down to the rows of `task`, if they were spelled out row by row."""
        folds = self.folds
        if folds is None or isinstance(folds, int | np.integer | Plan):
            return None
        if is_splitter(folds):
            if not hasattr(folds, "test_fold"):  # of the splitters, only a PredefinedSplit is explicit
                return None
            folds = list(cast(Splitter, folds).split())
        if isinstance(folds, Folds) and (places := folds.places_of(task.origin)) is not None:
            return restricted(folds, places)
        table = _table_meant(task, spanned(folds))
        return restricted(explicit(folds, table.size, Roles()), table.places)

    def options(self) -> list[str]:
        """The settings that differ from the defaults, as they are written."""
        options = []
        if self.folds is not None:
            options.append(f"folds={self.folds!r}")
        if self.refit is not True:
            options.append(f"refit={getattr(self.refit, '__name__', self.refit)}")
        return options


def from_the_start(folds: FoldsLike | None, task: Task) -> Folds | None:
    """Folds in time that cover every row. None with no time, or where the user chose which rows to leave out."""
    if task.times is None or not (folds is None or isinstance(folds, int | np.integer | TimeFolds)):
        return None
    known = usable_roles(task)
    if known.time is None:
        return None
    if folds is None:  # a row's codes come from the stretches before its own, so the stretches should be short
        folds = STRETCHES if known.group is None else STRETCHES_WITH_GROUPS
    return with_opening(Link(folds).folds_for(task), known)


def within(plan: SomePlan, task: Task) -> SomePlan:
    """`plan`, with any arrays that it was given for the user's rows cut down to the rows of `task`."""
    cut_down = {}
    for role, values in plan.arrays().items():
        table = _table_meant(task, len(values))
        if table.size == len(values):
            cut_down[role] = values.array.take(table.places)
    return attrs.evolve(plan, **cut_down) if cut_down else plan  # type: ignore[misc]


def _table_meant(task: Task, size: int) -> Source:
    """Which of the tables that `task` came from a bare array for `size` rows is about.

    Unlike `Folds`, an array cannot say. It is older than any sample that a learner drew, so the tables that the user's
    function held come first, however many rows such a sample has.
    """
    lineage = task.origin.lineage()
    held = list(dropwhile(lambda table: table.key != task.given, lineage)) or lineage
    for table in [*held, *lineage]:
        if table.size == size:
            return table
    for table in held:
        if table.size > size:  # pairs need not reach the last row
            return table
    return held[0]
