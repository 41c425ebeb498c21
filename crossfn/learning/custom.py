"""A user's function of `x`, as a model."""

from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from crossfn.core import rows
from crossfn.core.foreign import from_polars, is_polars, is_sparse
from crossfn.core.summing import is_reordered
from crossfn.core.values import Array
from crossfn.data.names import Inputs
from crossfn.data.outcome import Outcome
from crossfn.data.tables import Table, index_of, own_copy
from crossfn.learning.drift import ColumnRead, all_alike
from crossfn.learning.model import Model, Stages, prediction_values, shown_from


@attrs.frozen(eq=False, repr=False)
class Custom(Model):
    """Puts the output of `function` in the form of a prediction, where it is one. It shows its attributes."""

    function: Callable[[Table], object]
    inputs: Inputs
    outcome: Outcome | None

    def apply(self, x: Table) -> Table:
        return self._tidied(self.function(own_copy(self.inputs(x))), index_of(x))

    def stages(self, x: Table) -> Stages:
        if not hasattr(self.function, "stages"):
            raise TypeError("The model has no stages(x). Give it one that yields each step with its prediction.")
        for step, output in self.function.stages(own_copy(self.inputs(x))):
            yield step, prediction_values(self._tidied(output, index_of(x)), self.outcome, "The learner")

    def _tidied(self, output: Any, index: pd.Index) -> Table:
        if is_polars(output):
            output = from_polars(output)
        has_rows = isinstance(output, list) or np.ndim(output) > 0
        if not has_rows or rows.count(output) != len(index):
            raise ValueError(f"The learner returned shape {np.shape(output)} for {len(index)} rows. Return one each.")
        if is_sparse(output):
            return output
        if is_reordered(output, index):
            raise ValueError("The learner returned its rows in another order. Keep the order of x.")
        is_named = isinstance(output, pd.DataFrame) and not isinstance(output.columns, pd.RangeIndex)
        frame = output if is_named else _named(np.asarray(output), self.outcome)
        if self.outcome is not None and self.outcome.classes is not None:
            frame = _with_every_class(frame, self.outcome.classes)
        return frame.set_axis(index)

    def columns_read(self) -> Sequence[ColumnRead]:
        return all_alike(self.inputs.names)

    def predicted(self) -> Outcome | None:
        return self.outcome

    def __getattr__(self, name: str) -> Any:
        return shown_from(self, "function", name)


def _named(values: Array, outcome: Outcome | None) -> pd.DataFrame:
    if values.ndim == 1:
        values = values[:, None]
    if outcome is not None and outcome.classes is not None and values.shape[1] == 1:
        codes = outcome.classes.get_indexer(values[:, 0])
        if values.dtype.kind == "f" and outcome.width == 2:
            values = outcome.widen(values)
        elif (codes >= 0).all():
            values = outcome.as_columns(codes)
    if outcome is not None and values.shape[1] == outcome.width:
        return pd.DataFrame(values, columns=outcome.columns)
    return pd.DataFrame(values).add_prefix("output_")


def _with_every_class(frame: pd.DataFrame, classes: pd.Index) -> pd.DataFrame:
    """Probabilities of only some classes, completed: of two the other gets the rest, and of more the others get 0."""
    if not frame.columns.isin(classes).all():
        return frame
    is_one_of_two = frame.shape[1] == 1 and len(classes) == 2
    rest = 1 - frame.to_numpy() if is_one_of_two else 0.0
    is_absent = ~classes.isin(frame.columns)
    return frame.reindex(columns=classes, fill_value=0.0) + np.where(is_absent, rest, 0.0)
