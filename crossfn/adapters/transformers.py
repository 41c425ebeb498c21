"""scikit-learn's transformers and selectors as steps of a chain."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import pandas as pd

from crossfn.adapters.fitting import fitted_copy
from crossfn.adapters.foreign import Foreign
from crossfn.adapters.labels import outcome_for_step
from crossfn.adapters.readers import Reader, reader_for
from crossfn.core.foreign import is_sparse
from crossfn.core.process import calling_foreign_code
from crossfn.data.names import Inputs
from crossfn.data.tables import Table, as_frame, as_table, index_of, names_of
from crossfn.data.task import Task
from crossfn.learning.drift import ColumnRead
from crossfn.learning.learner import Gives
from crossfn.learning.model import Model, shown_from
from crossfn.learning.picked import Picked

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


def as_step(estimator: "BaseEstimator") -> Foreign:
    return Selector(estimator) if hasattr(estimator, "get_support") else Transformer(estimator)


@attrs.frozen(eq=False, repr=False)
class Selector(Foreign):
    @property
    def gives(self) -> Gives:
        return Gives.SELECTION

    def fit(self, task: Task) -> Picked:
        x = reader_for(self.estimator, task)(task.x)
        selector = fitted_copy(self.estimator, task, x, outcome_for_step(self.estimator, task))
        return Picked(Inputs.of(task.x), names_of(task.x)[selector.get_support()])


@attrs.frozen(eq=False, repr=False)
class Transformer(Foreign):
    """Tags cannot be trusted to say whether a transformer needs the outcome, so it is first tried without."""

    columns: pd.Index | None = None  # those of its output, if they are fixed. One that a fit lacks is 0

    @property
    def gives(self) -> Gives:
        return Gives.UNKNOWN

    def fit(self, task: Task) -> "Transformed":
        read = reader_for(self.estimator, task)
        saw_outcome = False
        try:
            fitted = fitted_copy(self.estimator, task, read(task.x), None)
        except Exception:
            if task.outcome is None:
                raise
            saw_outcome = True
        if saw_outcome:
            fitted = fitted_copy(self.estimator, task, read(task.x), outcome_for_step(self.estimator, task))
        seed = self.global_seed_for_calls(0)
        return Transformed(fitted, read, self.label(), task[:1].x, saw_outcome, self.columns, seed)


@attrs.frozen(eq=False, repr=False)
class Transformed(Model):
    estimator: "BaseEstimator"
    read: Reader
    label: str
    example: Table  # one training row
    saw_outcome: bool
    columns: pd.Index | None
    seed: int | None  # for numpy's global generator, if it may draw from that

    def apply(self, x: Table) -> Table:
        if not x.shape[0]:  # which scikit-learn refuses
            return self.apply(self.example)[:0]
        with calling_foreign_code(self.seed):
            output = self.estimator.transform(self.read(x))
        if isinstance(output, np.ndarray) and output.ndim == 1:  # one column, or SparsePCA's one row
            output = output.reshape(x.shape[0], -1)
        output = as_table(output)
        if is_sparse(output):
            if self.columns is not None and output.shape[1] != len(self.columns):
                raise ValueError(f"{self.label} gives sparse columns that differ between folds. Make its output dense.")
            return output
        frame = self._named(output)
        if self.columns is not None:
            frame = frame.reindex(columns=self.columns, fill_value=0.0)
        return frame.set_axis(index_of(x))

    def columns_read(self) -> Sequence[ColumnRead]:
        return self.read.columns_read()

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
