"""scikit-learn's transformers and selectors as steps of a chain."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import pandas as pd

from crossfn.adapters.foreign import Foreign, Typed
from crossfn.core.foreign import is_sparse
from crossfn.core.seeding import global_seed
from crossfn.data.names import Inputs
from crossfn.data.tables import Table, as_frame, as_table, index_of, names_of
from crossfn.data.task import Task
from crossfn.learning.drift import ColumnRead, all_alike
from crossfn.learning.learner import Gives
from crossfn.learning.model import Model, shown_from
from crossfn.learning.picked import Picked

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


@attrs.frozen(eq=False, repr=False, slots=False)
class Selector(Foreign):
    @property
    def gives(self) -> Gives:
        return Gives.SELECTION

    def fit(self, task: Task) -> Picked:
        selector = self._fitted(task, None if task.outcome is None else task.target)
        return Picked(Inputs.of(task.x), names_of(task.x)[selector.get_support()])


@attrs.frozen(eq=False, repr=False, slots=False)
class Transformer(Foreign):
    """Tags cannot be trusted to say whether a transformer needs the outcome, so it is first tried without."""

    columns: pd.Index | None = None  # those of its output, if they are fixed. One that a fit lacks is 0

    @property
    def gives(self) -> Gives:
        return Gives.UNKNOWN

    def fit(self, task: Task) -> "Transformed":
        try:
            return self._model(task, self._fitted(task, None), saw_outcome=False)
        except Exception:
            if task.outcome is None:
                raise
        return self._model(task, self._fitted(task, task.target), saw_outcome=True)

    def _model(self, task: Task, fitted: "BaseEstimator", *, saw_outcome: bool) -> "Transformed":
        return Transformed(fitted, Typed.of(task.x), self.label(), task[:1].x, saw_outcome, self.columns)


@attrs.frozen(eq=False, repr=False)
class Transformed(Model):
    estimator: "BaseEstimator"
    read: Typed
    label: str
    example: Table  # one training row
    saw_outcome: bool
    columns: pd.Index | None

    def apply(self, x: Table) -> Table:
        if not x.shape[0]:  # which scikit-learn refuses
            return self.apply(self.example)[:0]
        with global_seed(0):
            output = as_table(self.estimator.transform(self.read(x)))
        if is_sparse(output):
            if self.columns is not None and output.shape[1] != len(self.columns):
                raise ValueError(f"{self.label} gives sparse columns that differ between folds. Make its output dense.")
            return output
        frame = self._named(output)
        if self.columns is not None:
            frame = frame.reindex(columns=self.columns, fill_value=0.0)
        return frame.set_axis(index_of(x))

    def columns_read(self) -> Sequence[ColumnRead]:
        return all_alike(self.read.inputs.names)

    def _named(self, output: Table) -> pd.DataFrame:
        if isinstance(output, pd.DataFrame):
            return output
        frame = as_frame(output).set_axis(self._names(output.shape[1]), axis=1)
        return frame.infer_objects() if output.dtype == object else frame

    def _names(self, width: int) -> list[Hashable]:
        try:
            return list(self.estimator.get_feature_names_out())
        except AttributeError:  # also from a Pipeline with a step that has no names
            return [f"{self.label}_{number}" for number in range(width)]

    def __getattr__(self, name: str) -> Any:
        return shown_from(self, "estimator", name)
