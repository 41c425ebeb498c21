"""A table with roles."""

from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from html import escape
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crossfn.core import rows
from crossfn.core.foreign import is_sparse
from crossfn.core.messages import warn
from crossfn.core.origin import Origin
from crossfn.core.roles import read_role, time_array
from crossfn.core.values import Array, as_names
from crossfn.data.intake import task_fields, without_outcome
from crossfn.data.outcome import Kind, Outcome, read_outcome, reread_outcome
from crossfn.data.tables import Table, as_frame, as_table, index_of, names_of
from crossfn.data.text_columns import Readings, readings_at, readings_of, text_columns
from crossfn.data.variable import Notes
from crossfn.data.weights import coarse


@attrs.frozen(eq=False, repr=False, init=False, slots=False)
class Task:
    """A frozen table with roles. Slicing it slices the roles, so they reach every level of a nested learner.

    Each role is a column name, which then leaves the predictors `x`, or an array with a value a row. `group` says
    that new rows will come from new groups, and `time` that they will come later. `categorical` names integer codes.
    `positive` is the class that metrics and thresholds are about.

    >>> task = cf.Task(pd.DataFrame({"zip": [10, 20, 10], "sold": ["no", "yes", "no"]}), "sold", categorical=["zip"])
    >>> task
    <Task: 3 rows, 1 predictors; classification of 'sold' (2 classes)>
    >>> task[[0, 2]].classes
    ('no', 'yes')
    """

    x: Any  # a Table of the form that the user passed, who should need no cast to use it
    index: pd.Index
    origin: Origin  # where these rows stood
    categorical: tuple[Hashable, ...]
    # The roles as learners compute with them. `y`, `weight`, `group` and `time` show them as Series.
    outcome: Outcome | None = None
    target: Array = np.empty(0)  # numbers, or positions in `classes`; empty with no outcome
    weights: Array | None = None
    groups: pd.Categorical | None = None
    times: pd.Index | None = None
    role_names: Mapping[str, Hashable] = {}
    readings: Readings = {}  # noqa: RUF008
    time_column: pd.api.extensions.ExtensionArray | None = None  # a time that was a column, and so can predict
    doubts: tuple[str, ...] = ()  # about the predictors. The first learner to get the task reports them
    notes: Notes = {}  # noqa: RUF008  (a Mapping, which nothing writes to)
    earlier_columns: tuple[pd.Index, ...] = ()  # of the tables that the earlier steps of a chain got
    copies: Array | None = None  # equal for copies of one row
    is_converted: bool = False  # by an ensemble, for its members, which must then read `x` as it is
    is_fold: bool = False  # one side of a fold
    is_nested: bool = False  # inside a learner. There, as in a fold, folds bend to the rows that are left
    given: int | None = None  # the origin's key of the rows that the user's function handed to a learner
    seed: int = 0  # of the random draw that these rows are

    def __init__(
        self,
        data: object,
        outcome: object = None,
        *,
        weight: object = None,
        group: object = None,
        time: object = None,
        categorical: Hashable | Iterable[Hashable] = (),
        kind: Kind | None = None,
        positive: Hashable = None,
    ) -> None:
        roles = {"outcome": outcome, "weight": weight, "group": group, "time": time}
        given = {role: value for role, value in roles.items() if value is not None}
        defaults = {field.name: field.default for field in attrs.fields(Task)}
        self.__dict__.update(defaults, **task_fields(data, given, as_names(categorical), kind))
        if positive is not None:
            self.__dict__["outcome"] = self.need_outcome("positive=").with_positive(positive)

    @property
    def kind(self) -> Kind | None:
        if self.outcome is None:
            return None
        return "regression" if self.outcome.classes is None else "classification"

    @property
    def classes(self) -> tuple[Hashable, ...]:
        if self.outcome is None or self.outcome.classes is None:
            return ()
        return tuple(self.outcome.classes)

    @property
    def positive(self) -> Hashable:
        """The class that was named so or, of two, the second."""
        if self.outcome is None or (self.outcome.positive is None and len(self.classes) != 2):
            return None
        return self.classes[self.outcome.about]

    @property
    def y(self) -> pd.Series:
        if self.outcome is None:
            return None
        labels = self.target if self.outcome.classes is None else self.outcome.classes.take(self.target)
        return pd.Series(labels, self.index, name=self.outcome.name, copy=True)

    @property
    def weight(self) -> pd.Series:
        return self._series("weight", self.weights)

    @property
    def group(self) -> pd.Series:
        labels = None if self.groups is None else self.groups.categories.take(self.groups.codes)
        return self._series("group", labels)

    @property
    def time(self) -> pd.Series:
        return self._series("time", self.times)

    @property
    def table(self) -> Table:
        """What a model is called on: `x`, with a time that was given by name."""
        if self.time_column is None:
            return self.x
        table = self.x.copy(deep=False)
        table[self.role_names["time"]] = self.time_column
        return table

    def _series(self, role: str, values: Array | pd.Index | None) -> pd.Series | None:
        if values is None:
            return None
        return pd.Series(values, self.index, name=self.role_names.get(role), copy=True)

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, chosen: slice | ArrayLike) -> "Task":
        """The rows at some positions, or where a mask is true."""
        if isinstance(chosen, slice):
            return self._take(np.arange(len(self))[chosen])
        if isinstance(chosen, pd.Series) and chosen.dtype.kind == "b":
            chosen = read_role("mask", chosen, rows.Roles(self.index), len(self))
        picks = np.atleast_1d(np.asarray(chosen))
        if not picks.size:
            return self[:0]
        if picks.dtype.kind not in "iub":
            raise TypeError("task[...] takes row positions or a mask, with no gaps. For a column, use task.x[name].")
        return self._take(np.arange(len(self))[picks])

    def _take(self, positions: Array, **changes: object) -> "Task":
        for name in ("weights", "groups", "times", "time_column", "copies"):
            if (values := getattr(self, name)) is not None:
                changes[name] = values.take(positions)
        if self.outcome is not None:
            changes["target"] = self.target.take(positions)
        if self.copies is None and _has_repeats(positions):
            changes["copies"] = positions
        if self.readings:
            changes["readings"] = readings_at(self.readings, positions)
        x = rows.take(self.x, positions)
        return self.replace(x=x, index=index_of(x), origin=self.origin.take(positions), **changes)

    def replace(self, **changes: object) -> "Task":
        """A copy with other fields, unchecked."""
        task = object.__new__(Task)
        task.__dict__.update(self.__dict__, **changes)
        return task

    def with_outcome(self, y: object) -> "Task":
        """The same task with another outcome. It keeps its kind and classes if the new values fit them."""
        values = read_role("outcome", y, rows.Roles(self.index, self.x), len(self))
        if self.outcome is None:
            outcome, target = read_outcome(values, None)
        else:
            outcome, target = reread_outcome(values, self.outcome, self.target)
        x = without_outcome(self.x, values)
        categorical = tuple(name for name in self.categorical if name in names_of(x))
        return self.replace(x=x, categorical=categorical, outcome=outcome, target=target)

    def with_x(self, x: Table, notes: Notes | None = None) -> "Task":
        """The same rows and roles with other predictors. A column that is unchanged is read as it was."""
        x = as_table(x)
        if x.shape[0] != len(self):
            raise ValueError(f"with_x() got {x.shape[0]:,} rows for a task of {len(self):,}. Slice the task first.")
        if not isinstance(x, pd.DataFrame):
            readings = readings_of(text_columns(x), ())
            return self.replace(x=x, categorical=(), readings=readings, time_column=None, notes={})
        frame: pd.DataFrame = x
        if frame.index is not self.index:
            frame = pd.DataFrame(frame, copy=False).copy(deep=False)
            frame.index = self.index
        is_all_variables = notes is not None and len(notes) == frame.shape[1]  # as a treatment gives
        text = {} if is_all_variables else text_columns(frame)
        unchanged = [name for name in dict.fromkeys([*self.categorical, *text]) if self._has_column(frame, name)]
        keeps_time = self.time_column is not None and self.role_names["time"] not in frame
        if keeps_time:
            unchanged.append(self.role_names["time"])
        kept_readings = {name: reading for name, reading in self.readings.items() if name in unchanged}
        every_note = {**self.notes, **(notes or {})}
        return self.replace(
            x=frame,
            categorical=tuple(name for name in self.categorical if name in unchanged),
            readings={**kept_readings, **readings_of(text, unchanged)},
            time_column=self.time_column if keeps_time else None,
            notes={name: every_note[name] for name in frame.columns.tolist() if name in every_note},
        )

    def handed(self, x: Table, notes: Notes | None = None) -> "Task":
        """The same, where `x` is a step's output. New rows bring the next step nothing else, so not the time."""
        earlier = (*self.earlier_columns, names_of(self.x))
        return self.replace(time_column=None, doubts=(), earlier_columns=earlier).with_x(x, notes)

    def _has_column(self, frame: pd.DataFrame, name: Hashable) -> bool:
        """Whether `frame` has this task's column `name`, as it is."""
        if name not in frame or name not in names_of(self.x) or is_sparse(self.x):
            return False
        return bool(frame[name].array.equals(as_frame(self.x)[name].array))

    def without_x(self) -> "Task":
        """The roles alone, which are cheap to slice."""
        return self.with_x(np.empty((len(self), 0)))

    def nested(self) -> "Task":
        """This task as the inside of a learner sees it. On the way in, any doubts are reported."""
        if self.given is not None:
            return self
        return self.announced().replace(is_nested=True, given=self.origin.key)

    def announced(self) -> "Task":
        """This task, with its doubts reported, so that nothing that is made of it reports them again."""
        for doubt in self.doubts:
            warn(doubt)
        return self.replace(doubts=()) if self.doubts else self

    def for_other_code(self) -> "Task":
        """A copy whose table may be written to. Its model is given only `x`, so the time cannot predict there."""
        return self.replace(x=self.x.copy(), time_column=None)

    def for_user(self) -> "Task":
        """A copy for a user's function, which is also free to make folds for these very rows."""
        return self.for_other_code().replace(given=None)

    def weighed(self) -> "Task":
        """Without the rows of weight 0, so that they can have no influence."""
        if self.weights is None or self.weights.all():
            return self
        if not self.weights.any():
            raise ValueError(f"All {len(self)} training rows have weight 0. Give more rows a positive weight.")
        return self._take(np.flatnonzero(self.weights))

    def with_coarse_weights(self) -> "Task":
        return self if self.weights is None else self.replace(weights=coarse(self.weights))

    def row_weights(self) -> Array:
        """The weights as given, or ones."""
        return np.ones(len(self)) if self.weights is None else self.weights

    def unit_weights(self) -> Array:
        """The weights scaled to a mean of 1."""
        return np.ones(len(self)) if self.weights is None else self.weights / self.weights.mean()

    def shares(self) -> Array:
        """The weights scaled to a sum of 1."""
        return self.unit_weights() / len(self)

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
            parts.append(str(self.kind))
            if self.outcome.name is not None:
                parts[-1] += f" of {self.outcome.name!r}"
            if self.classes:
                parts[-1] += f" ({len(self.classes)} classes)"
            if self.outcome.positive is not None:
                parts.append(f"positive {self.positive!r}")
        for role in ("weight", "group", "time"):
            if role in self.role_names:
                parts.append(f"{role} {self.role_names[role]!r}")
            elif getattr(self, f"{role}s") is not None:
                parts.append(role)
        return f"<Task: {'; '.join(parts)}>"

    def _repr_html_(self) -> str:
        head = self[:5]
        shown = {role: getattr(head, role) for role in ("y", "weight", "group", "time")}
        roles = pd.DataFrame({role: values.array for role, values in shown.items() if values is not None}, head.index)
        x = head.x[:, :20].toarray() if is_sparse(head.x) else head.x
        table = pd.concat([roles, as_frame(x).set_axis(head.index)], axis=1)
        return f"<p>{escape(repr(self)[1:-1])}</p>{table.to_html(max_cols=20)}"


def _has_repeats(positions: Array) -> bool:
    is_rising = (positions[1:] > positions[:-1]).all()  # the usual case, and quick to see
    return not is_rising and bool(np.bincount(positions).max() > 1)


def as_task(task: object) -> Task:
    if not isinstance(task, Task):
        raise TypeError(f"A learner learns from a Task, not a {type(task).__name__}. Pass cf.Task(data, outcome).")
    return task


rows.count.register(Task, len)
rows.enter.register(Task, Task.nested)
rows.take.register(Task, lambda task, positions: task._take(positions, is_fold=True, doubts=()))
rows.reseed.register(Task, lambda task, seed: task.replace(seed=(task.seed * 1_000_003 + seed) % 2**31))


@rows.roles.register(Task)
def _roles(task: Task) -> rows.Roles:
    strata = None if task.outcome is None else task.target
    if strata is not None and task.weights is not None:  # not even the folds may feel an outcome of weight 0
        strata = np.where(task.weights > 0, strata, strata[task.weights.argmax()])
    named = {name: partial(getattr, task, role.replace("outcome", "y")) for role, name in task.role_names.items()}
    return rows.Roles(
        index=task.index,
        table=task.x,
        named=named,
        strata=strata,
        group=task.groups,
        time=None if task.times is None else time_array(task.times),
        copies=task.copies,
        nested=task.is_fold or task.is_nested,
        partial=task.is_fold,
        origin=task.origin,
    )
