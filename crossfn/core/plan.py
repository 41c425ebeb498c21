"""What all plans share: reading the roles that folds must respect."""

import enum
from collections.abc import Callable
from typing import TypeVar

import attrs
import numpy as np
import pandas as pd

from crossfn.core import rows
from crossfn.core.folds import Folds
from crossfn.core.leaks import check_roles
from crossfn.core.roles import as_groups, as_times, is_name, read_role, time_array
from crossfn.core.rows import Roles
from crossfn.core.values import Array, Recipe


class Default(enum.Enum):
    FROM_TASK = enum.auto()


FROM_TASK = Default.FROM_TASK
DOMINANT = 0.9  # of the rows
Role = TypeVar("Role")


class Plan(Recipe):
    """A way to make folds: `plan(data)` gives `Folds`.

    `strata`, `group` and `time` take a column name or an array. On a Task they default to its outcome, group and
    time, and None turns one off.

    >>> len(cf.kfold(3)(np.zeros(9)))
    3
    """

    def __call__(self, data: object) -> Folds:
        size = rows.count(data)
        known = usable_roles(data)
        _check_size(size, known)
        folds = self.split(size, self._own_roles(known, size))
        check_roles(folds, known)
        return attrs.evolve(folds, made_for=known.origin)

    def split(self, size: int, known: Roles) -> Folds:
        raise NotImplementedError

    def arrays(self) -> dict[str, pd.Series]:
        """The roles that it was given as a value a row."""
        given = {role: getattr(self, role, None) for role in ("strata", "group", "time")}
        return {role: pd.Series(values) for role, values in given.items() if not is_name(values)}

    def _own_roles(self, known: Roles, size: int) -> Roles:
        def own(role: str, convert: Callable[[pd.Series], Role]) -> Role | None:
            given = getattr(self, role, None)
            if given is FROM_TASK:
                of_task: Role | None = getattr(known, role)
                return of_task
            if given is None or given is False:
                return None
            return convert(read_role(role, given, known, size))

        strata = own("strata", _as_strata)
        group = own("group", as_groups)
        time = own("time", lambda values: time_array(as_times(values)))
        return attrs.evolve(known, strata=strata, group=group, time=time)


def _as_strata(values: pd.Series) -> Array:
    if values.dtype.kind in "iuf":
        return np.asarray(values, float)
    return np.asarray(pd.factorize(values)[0])


def _check_size(size: int, known: Roles) -> None:
    if size >= 2:
        return
    problem = f"Folds need at least 2 rows, and there is {size}"
    if known.partial:
        raise ValueError(f"{problem} left for a nested learner. Pass more data, or fewer outer folds.")
    raise ValueError(f"{problem}. Pass more data.")


def usable_roles(data: object) -> Roles:
    """The roles that folds must respect.

    Inside a learner, a lone time leaves nothing to keep apart. Nor does a group with nearly all the rows: a model of
    those rows that had only the others to learn from would say nothing about the model that new rows get.
    """
    known = rows.roles(data)
    if known.nested and known.group is not None and _has_dominant(known.group.codes, known.copies):
        known = attrs.evolve(known, group=None)
    if known.nested and known.time is not None and known.time.min() == known.time.max():
        known = attrs.evolve(known, time=None)
    return known


def _has_dominant(groups: Array, copies: Array | None) -> bool:
    if copies is not None:  # a draw of whole groups makes none of them larger
        groups = groups[np.unique(copies, return_index=True)[1]]
    return bool(np.bincount(groups).max() >= DOMINANT * len(groups))


def whole_units(size: int, known: Roles, wanted: int) -> tuple[Array | None, int]:
    """What stays whole, numbered from 0: groups, else copies, else None for single rows. And how many there are."""
    together = known.copies if known.group is None else known.group.codes
    units = None if together is None else pd.factorize(together)[0]
    count = size if units is None else int(units.max()) + 1
    needed = 2 if known.nested else wanted
    if count < needed:
        what = "distinct rows" if known.group is None else "groups"
        remedy = f"Ask for at most {count} folds." if count > 1 else "Pass more data."
        raise ValueError(f"These folds need at least {wanted} {what}, and the data has {count}. {remedy}")
    return units, count


def by_row(of_unit: Array, units: Array | None) -> Array:
    """A value a row, from a value a unit."""
    return of_unit if units is None else of_unit[units]
