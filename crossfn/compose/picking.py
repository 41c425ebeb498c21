"""The step that picks columns by name or by code."""

from collections.abc import Hashable

import attrs
from attrs.converters import optional

from crossfn.core.values import BARE, as_names, listing
from crossfn.data.names import Inputs
from crossfn.data.tables import names_of
from crossfn.data.task import Task
from crossfn.data.variable import KINDS
from crossfn.learning.learner import Gives, Learner
from crossfn.learning.picked import Picked, named_columns


@attrs.frozen(eq=False, repr=False)
class Columns(Learner):
    """Picks the predictors `names`, and, after a treatment, all the variables made by one of `codes`.

    `drop` leaves out columns, and the variables made from them. Alone, it picks all the others, and a named time.
    `trend=False` leaves out a treated time itself, and keeps its parts, such as the weekday.

    >>> table = pd.DataFrame({"a": [1, 2], "b": [3, 4]})
    >>> cf.columns(["b"]).fit(cf.Task(table))(table).columns.tolist()
    ['b']
    """

    spelling = "columns"
    is_cached = False
    names: tuple[Hashable, ...] = attrs.field(default=(), converter=as_names, metadata=BARE)
    codes: tuple[Hashable, ...] = attrs.field(default=(), converter=as_names, kw_only=True)
    drop: tuple[Hashable, ...] | None = attrs.field(default=None, converter=optional(as_names), kw_only=True)
    trend: bool = attrs.field(default=True, kw_only=True)

    @property
    def gives(self) -> Gives:
        return Gives.PLAIN

    @property
    def needs_no_past(self) -> bool:
        return True

    def fit(self, task: Task) -> Picked:
        is_all_but = (self.drop is not None or not self.trend) and not self.names and not self.codes
        table = task.table if is_all_but or task.role_names.get("time") in self.names else task.x
        present = names_of(table)
        if absent := [name for name in self.names if name not in present]:
            raise ValueError(f"columns() found no predictor {listing(absent)}. The predictors are {listing(present)}.")
        if self.codes and len(present) and not task.notes:
            raise ValueError("columns(codes=...) picks among a treatment's variables. Put treat() >> in front.")
        if unknown := [code for code in self.codes if code not in KINDS]:
            raise ValueError(f"columns() got the code {listing(unknown)}. Pass some of {listing(KINDS, 12)}.")
        coded = [name for name, note in task.notes.items() if note.kind in self.codes]
        picked = present.tolist() if is_all_but else dict.fromkeys([*self.names, *coded])
        left_out = self._left_out(task)
        wanted = [name for name in picked if name not in left_out]
        return Picked(Inputs.of(table), present[present.get_indexer(wanted)])

    def _left_out(self, task: Task) -> set[Hashable]:
        left_out = set(self.drop or ())
        if self.drop:
            left_out.update(names_of(task.x)[named_columns(task, self.drop, "columns")])
        if not self.trend:
            left_out.update(name for name, note in task.notes.items() if note.is_time)
        return left_out


columns = Columns
