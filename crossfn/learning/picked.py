"""The model of any step that only picks columns."""

from collections.abc import Sequence

import attrs
import pandas as pd

from crossfn.core.foreign import is_sparse
from crossfn.data.names import Inputs, locate
from crossfn.data.tables import Table, as_frame, index_of
from crossfn.learning.drift import ColumnRead, all_alike
from crossfn.learning.model import Model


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

    def columns_read(self) -> Sequence[ColumnRead]:
        left = self.inputs.names.difference(self.columns, sort=False)
        return [*all_alike(self.columns), *(ColumnRead(name, "dropped", "it is not picked") for name in left)]

    def _pick(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.take(locate(self.columns, frame), axis=1)
