"""Steps that only pick columns."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from crossfn.core.foreign import is_sparse
from crossfn.core.values import as_names, listing
from crossfn.learning.learner import Learner, Link
from crossfn.learning.model import Model
from crossfn.learning.tables import Inputs, Table, as_frame, locate, names_of
from crossfn.learning.task import Task, as_task


@attrs.frozen(eq=False, repr=False)
class Picked(Model):
    inputs: Inputs
    columns: pd.Index

    def apply(self, x: Table) -> Table:
        if is_sparse(x):
            return self.inputs(x)[:, self.columns.to_numpy()]
        frame = x if isinstance(x, pd.DataFrame) and self.inputs.named else as_frame(self.inputs(x))
        picked = frame.take(locate(self.columns, frame), axis=1)
        return picked.set_axis(x.index) if isinstance(x, pd.DataFrame) and frame is not x else picked


class FittedOnce(Learner):
    """A step whose output holds no trace of any one outcome, so the next step may train on it as it is."""

    def predicts(self) -> bool:
        return False

    def hand_on(self, task: Task, link: Link) -> tuple[Task, Model]:
        model = self.fit(task)
        return task.with_x(model.apply(task.x)), model


@attrs.frozen(eq=False, repr=False)
class Columns(FittedOnce):
    """Picks the predictors `names`, and, after a treatment, all the variables made by one of `codes`.

    >>> table = pd.DataFrame({"a": [1, 2], "b": [3, 4]})
    >>> cf.columns(["b"]).fit(cf.Task(table))(table).columns.tolist()
    ['b']
    """

    spelling = "columns"
    names: tuple[Any, ...] = attrs.field(default=(), converter=as_names, metadata={"bare": True})
    codes: tuple[str, ...] = attrs.field(default=(), converter=as_names, kw_only=True)

    def fit(self, task: Task) -> Picked:
        present = names_of(as_task(task).x)
        if absent := [name for name in self.names if name not in present]:
            raise ValueError(f"columns() found no predictor {listing(absent)}. The predictors are {listing(present)}.")
        if self.codes and len(present) and not task.notes:
            raise ValueError("columns(codes=...) picks among a treatment's variables. Put treat() >> in front.")
        coded = [name for name, note in task.notes.items() if note.code in self.codes]
        chosen = present.get_indexer(list(dict.fromkeys([*self.names, *coded])))
        return Picked(Inputs.of(task.x), present[np.asarray(chosen, dtype=int)])


columns = Columns
