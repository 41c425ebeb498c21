"""The step that picks columns by name or by code."""

from collections.abc import Hashable

import attrs

from crossfn.core.values import BARE, as_names, listing
from crossfn.data.names import Inputs
from crossfn.data.tables import names_of
from crossfn.data.task import Task
from crossfn.learning.learner import Gives, Learner
from crossfn.learning.picked import Picked


@attrs.frozen(eq=False, repr=False)
class Columns(Learner):
    """Picks the predictors `names`, and, after a treatment, all the variables made by one of `codes`.

    >>> table = pd.DataFrame({"a": [1, 2], "b": [3, 4]})
    >>> cf.columns(["b"]).fit(cf.Task(table))(table).columns.tolist()
    ['b']
    """

    spelling = "columns"
    is_cached = False
    names: tuple[Hashable, ...] = attrs.field(default=(), converter=as_names, metadata=BARE)
    codes: tuple[Hashable, ...] = attrs.field(default=(), converter=as_names, kw_only=True)

    @property
    def gives(self) -> Gives:
        return Gives.PLAIN

    @property
    def needs_no_past(self) -> bool:
        return True

    def fit(self, task: Task) -> Picked:
        table = task.table if task.role_names.get("time") in self.names else task.x
        present = names_of(table)
        if absent := [name for name in self.names if name not in present]:
            raise ValueError(f"columns() found no predictor {listing(absent)}. The predictors are {listing(present)}.")
        if self.codes and len(present) and not task.notes:
            raise ValueError("columns(codes=...) picks among a treatment's variables. Put treat() >> in front.")
        coded = [name for name, note in task.notes.items() if note.code in self.codes]
        wanted = list(dict.fromkeys([*self.names, *coded]))
        return Picked(Inputs.of(table), present[present.get_indexer(wanted)])


columns = Columns
