"""The model of any step that only picks columns."""

from collections.abc import Hashable, Sequence

import attrs
import numpy as np
import pandas as pd

from crossfn.core.foreign import is_sparse
from crossfn.core.values import Array, listing
from crossfn.data.names import Inputs, locate
from crossfn.data.tables import Table, as_frame, index_of, names_of
from crossfn.data.task import Task
from crossfn.data.variable import origins
from crossfn.learning.drift import ColumnRead, all_alike
from crossfn.learning.model import Model
from crossfn.learning.program import Program, places


@attrs.frozen(eq=False, repr=False)
class Picked(Model):
    inputs: Inputs
    columns: pd.Index

    def apply(self, x: Table) -> Table:
        if is_sparse(x):
            return self.inputs(x)[:, self.columns.to_numpy()]
        if isinstance(x, pd.DataFrame) and self.inputs.named:  # the columns that were not picked may be absent
            return self._pick(x)
        return self._pick(as_frame(self.inputs(x))).set_axis(index_of(x))

    def program(self, names: pd.Index | None) -> Program | None:
        at = places(self.columns, names)
        return None if at is None else Program(lambda x: x[:, at], self.columns)

    def column_sources(self) -> Sequence[Hashable]:
        return list(self.columns)

    def columns_read(self) -> Sequence[ColumnRead]:
        left = self.inputs.names.difference(self.columns, sort=False)
        return [*all_alike(self.columns), *(ColumnRead(name, "dropped", "it is not picked") for name in left)]

    def _pick(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.take(locate(self.columns, frame), axis=1)


def named_columns(task: Task, names: Sequence[Hashable], who: str) -> Array:
    """A mask of the predictors that are among `names`, or that an earlier step made from one of them."""
    present = names_of(task.x).tolist()
    behind = [origins([name], task.notes) for name in present]
    # An earlier step may have dropped a column in this fold alone, as a treatment does a constant one.
    known = {task.role_names.get("time")}.union(*behind, *task.earlier_columns)
    if absent := [name for name in names if name not in known]:
        raise ValueError(f"{who}() found no predictor {listing(absent)}. The predictors are {listing(present)}.")
    return np.array([not set(names).isdisjoint(columns) for columns in behind], dtype=bool)
