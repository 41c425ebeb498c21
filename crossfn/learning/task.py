"""A table with roles."""

from collections.abc import Hashable, Mapping
from functools import partial
from html import escape
from typing import Any

import attrs
import numpy as np
import pandas as pd

from crossfn.core import rows
from crossfn.core.foreign import is_sparse
from crossfn.core.roles import as_groups, as_times, is_name, read_role, time_array
from crossfn.core.values import Array, as_names
from crossfn.learning.outcome import Kind, Outcome, read_outcome
from crossfn.learning.tables import (
    Table,
    as_floats,
    as_frame,
    as_table,
    index_of,
    locate,
    mixed_columns,
    refuse_repeats,
)


@attrs.frozen(eq=False, repr=False, init=False, slots=False)
class Task:
    """A frozen table with roles. Slicing it slices the roles, so they reach every level of a nested learner.

    Each role is a column name, which then leaves the predictors `x`, or an array with a value a row. `group` says
    that new rows will come from new groups, and `time` that they will come later. `categorical` names integer codes.

    >>> task = cf.Task(pd.DataFrame({"zip": [10, 20, 10], "sold": ["no", "yes", "no"]}), "sold", categorical=["zip"])
    >>> task
    <Task: 3 rows, 1 predictors; classification of 'sold' (2 classes)>
    >>> task[[0, 2]].classes
    ('no', 'yes')
    """

    x: Table
    index: pd.Index
    categorical: tuple[Hashable, ...]
    # The roles as learners compute with them. `y`, `weight`, `group` and `time` show them as Series.
    outcome: Outcome | None = None
    target: Any = None  # an array of numbers, or of positions in `classes`
    weights: Array | None = None
    groups: pd.Categorical | None = None
    times: pd.Index | None = None
    role_names: Mapping[str, Hashable] = {}
    notes: Mapping[Hashable, Any] = {}  # what the step that made a predictor says of it
    copies: Array | None = None  # equal for copies of one row
    # Inside a learner: by the size of each task that these rows came from, outermost first, where they stood in it.
    places_in: Mapping[int, Array] = {}
    is_fold: bool = False
    seed: int = 0  # of the random draw that these rows are

    def __init__(
        self,
        data: Any,
        outcome: Any = None,
        *,
        weight: Any = None,
        group: Any = None,
        time: Any = None,
        categorical: Any = (),
        kind: Kind | None = None,
    ) -> None:
        given = {"outcome": outcome, "weight": weight, "group": group, "time": time}
        given = {role: value for role, value in given.items() if value is not None}
        names = {role: value for role, value in given.items() if is_name(value)}
        x, categorical = as_table(data), as_names(categorical)
        if isinstance(x, pd.DataFrame):
            refuse_repeats(x.columns)
        categorical = tuple(dict.fromkeys([*categorical, *mixed_columns(x)]))
        x = as_frame(x) if categorical else x
        if not x.shape[0]:
            raise ValueError("The table has no rows. Pass some data.")
        if categorical:
            locate(pd.Index(categorical), x)
        known = rows.roles(x) if isinstance(data, pd.DataFrame | pd.Series) else rows.Roles(table=x)
        read = {role: read_role(role, value, known, x.shape[0]) for role, value in given.items()}
        if isinstance(x, pd.DataFrame):
            leaving = {*names.values(), *([read["outcome"].name] if "outcome" in read else [])}
            x = x.drop(columns=[name for name in x.columns.tolist() if name in leaving])
        elif isinstance(x, np.ndarray):
            x = x.view()
            x.flags.writeable = False
        fields = {field.name: field.default for field in attrs.fields(Task)}
        fields.update(x=x, index=index_of(x), role_names=names)
        fields.update(categorical=tuple(name for name in categorical if name in x.columns))
        if "outcome" in read:
            fields["outcome"], fields["target"] = read_outcome(read["outcome"], kind)
        for role, convert in (("weight", _as_weights), ("group", as_groups), ("time", as_times)):
            fields[f"{role}s"] = convert(read[role]) if role in read else None
        self.__dict__.update(fields)

    @property
    def kind(self) -> Kind | None:
        return None if self.outcome is None else "regression" if self.outcome.classes is None else "classification"

    @property
    def classes(self) -> tuple[Any, ...]:
        return () if self.outcome is None or self.outcome.classes is None else tuple(self.outcome.classes)

    @property
    def y(self) -> Any:
        if self.outcome is None:
            return None
        labels = self.target if self.outcome.classes is None else self.outcome.classes.take(self.target)
        return pd.Series(labels, self.index, name=self.outcome.name, copy=True)

    @property
    def weight(self) -> Any:
        return self._series("weight", self.weights)

    @property
    def group(self) -> Any:
        return self._series("group", None if self.groups is None else self.groups.categories.take(self.groups.codes))

    @property
    def time(self) -> Any:
        return self._series("time", self.times)

    def _series(self, role: str, values: Any) -> pd.Series | None:
        return None if values is None else pd.Series(values, self.index, name=self.role_names.get(role), copy=True)

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, chosen: Any) -> "Task":
        """The rows at some positions, or where a mask is true."""
        if isinstance(chosen, pd.Series) and chosen.dtype.kind == "b":
            chosen = read_role("mask", chosen, rows.Roles(self.index), len(self))
        chosen = chosen if isinstance(chosen, slice) else np.atleast_1d(chosen)
        if not isinstance(chosen, slice) and chosen.size and chosen.dtype.kind not in "iub":
            raise TypeError("task[...] takes row positions or a mask. For a column, use task.x[name].")
        return self._take(np.arange(len(self))[chosen if np.size(chosen) else slice(0)])

    def _take(self, positions: Array, **changes: Any) -> "Task":
        x = rows.take(self.x, positions)
        for name in ("target", "weights", "groups", "times", "copies"):
            if (values := getattr(self, name)) is not None:
                changes[name] = values.take(positions)
        changes["places_in"] = {size: places.take(positions) for size, places in self.places_in.items()}
        if self.copies is None and (positions[1:] <= positions[:-1]).any() and np.bincount(positions).max() > 1:
            changes["copies"] = positions
        return self.replace(x=x, index=index_of(x), **changes)

    def replace(self, **changes: Any) -> "Task":
        """A copy with other fields, unchecked."""
        task = object.__new__(Task)
        task.__dict__.update(self.__dict__, **changes)
        return task

    def with_outcome(self, y: Any) -> "Task":
        """The same task with another outcome. It keeps its kind and classes if the new values fit them."""
        values = read_role("outcome", y, rows.Roles(self.index, self.x), len(self))
        outcome, target = read_outcome(values, None, self.outcome)
        x = self.x.drop(columns=values.name) if values.name in getattr(self.x, "columns", ()) else self.x
        return self.with_x(x).replace(outcome=outcome, target=target)

    def with_x(self, x: Table, notes: Mapping[Hashable, Any] | None = None) -> "Task":
        """The same rows and roles with other predictors. A column of codes that is unchanged stays categorical."""
        if not isinstance(x, pd.DataFrame):
            return self.replace(x=x, categorical=(), notes={})
        x = x if x.index is self.index else pd.DataFrame(x, copy=False).copy(deep=False)
        x.index = self.index
        categorical = tuple(name for name in self.categorical if name in x.columns and x[name].equals(self.x[name]))
        notes = {name: note for name, note in {**self.notes, **(notes or {})}.items() if name in x.columns}
        return self.replace(x=x, categorical=categorical, notes=notes)

    def nested(self) -> "Task":
        """This task as the inside of a learner sees it, where folds bend to the rows that are left."""
        return (
            self
            if len(self) in self.places_in
            else self.replace(places_in={**self.places_in, len(self): np.arange(len(self))})
        )

    def weighed(self) -> "Task":
        """Without the rows of weight 0, so that they can have no influence."""
        if self.weights is None or self.weights.all():
            return self
        if not self.weights.any():
            raise ValueError(f"All {len(self)} training rows have weight 0. Give more rows a positive weight.")
        return self._take(np.flatnonzero(self.weights))

    def unit_weights(self) -> Array:
        """The weights scaled to a mean of 1."""
        return np.ones(len(self)) if self.weights is None else self.weights / self.weights.mean()

    def need_outcome(self, who: str) -> Outcome:
        if self.outcome is None:
            raise ValueError(f"{who} needs an outcome, and the task has none. Build it as Task(data, outcome).")
        return self.outcome

    def __sizeof__(self) -> int:
        # Dask sends an argument only once if it looks large.
        cells = self.x.nnz if is_sparse(self.x) else self.x.size
        return 1000 + 8 * (int(cells) + len(self))

    def __repr__(self) -> str:
        parts = [f"{len(self):,} rows, {self.x.shape[1]:,} predictors"]
        if self.outcome is not None:
            named = "" if self.outcome.name is None else f" of {self.outcome.name!r}"
            parts.append(f"{self.kind}{named}" + f" ({len(self.classes)} classes)" * bool(self.classes))
        for role in ("weight", "group", "time"):
            if getattr(self, f"{role}s") is not None:
                parts.append(f"{role} {self.role_names[role]!r}" if role in self.role_names else role)
        return f"<Task: {'; '.join(parts)}>"

    def _repr_html_(self) -> str:
        head = self[:5]
        shown = {role: getattr(head, role) for role in ("y", "weight", "group", "time")}
        roles = pd.DataFrame({role: values.array for role, values in shown.items() if values is not None}, head.index)
        x = as_frame(head.x[:, :20].toarray() if is_sparse(head.x) else head.x).set_axis(head.index)
        return f"<p>{escape(repr(self)[1:-1])}</p>{pd.concat([roles, x], axis=1).to_html(max_cols=20)}"


def coarse(weights: Array) -> Array:
    """Relative weights with the last bits rounded off. Trees break ties on those bits, which rescaling would change."""
    return np.asarray((weights / weights.max()).astype(np.float32).clip(1e-37), dtype=float)


def _as_weights(values: pd.Series) -> Array:
    try:
        weights = np.array(as_floats(values))
    except (TypeError, ValueError):
        raise ValueError(f"The weight has dtype {values.dtype}. Pass numbers.") from None
    if bad := int(np.sum((weights < 0) | np.isinf(weights))):
        raise ValueError(f"The weight is negative or infinite in {bad} rows. Pass finite weights of at least 0.")
    if not weights.any():
        raise ValueError("Every weight is zero. Give some rows a positive weight.")
    return weights


def as_task(task: Any) -> Task:
    if not isinstance(task, Task):
        raise TypeError(f"A learner learns from a Task, not a {type(task).__name__}. Pass cf.Task(data, outcome).")
    return task


rows.count.register(Task, len)
rows.take.register(Task, lambda task, positions: task.nested()._take(positions, is_fold=True))
rows.reseed.register(Task, lambda task, seed: task.replace(seed=(task.seed * 1_000_003 + seed) % 2**31))


@rows.roles.register(Task)
def _roles(task: Task) -> rows.Roles:
    strata = task.target
    if strata is not None and task.weights is not None:  # not even the folds may feel an outcome of weight 0
        strata = np.where(task.weights > 0, strata, strata[task.weights.argmax()])
    named = {name: partial(getattr, task, role.replace("outcome", "y")) for role, name in task.role_names.items()}
    time = None if task.times is None else time_array(task.times)
    return rows.Roles(
        task.index, task.x, {**named}, strata, task.groups, time, task.copies, bool(task.places_in), task.is_fold
    )
