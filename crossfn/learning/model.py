"""Models: the frozen results of fitting."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import pandas as pd

from crossfn.core import rows
from crossfn.core.foreign import from_polars, is_polars, is_sparse, to_polars
from crossfn.core.summing import is_reordered
from crossfn.core.values import Array, listing
from crossfn.learning.outcome import Outcome
from crossfn.learning.tables import Inputs, Table, as_rows, index_of, own_copy


class Model:
    """A fitted learner. `model(x)` is a frame on the index of `x`, and `model.predict(x)` a Series.

    `x` is a table, or one record as a dict. Columns are matched by name, and extra ones are ignored.

    >>> model = cf.mean().fit(cf.Task(pd.DataFrame({"x": [1, 2, 3, 4]}), ["a", "b", "b", "b"]))
    >>> model({"x": 5})
          a     b
    0  0.25  0.75
    >>> model.predict({"x": 5}).tolist()
    ['b']
    """

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...  # which attributes there are depends on the learner

    def apply(self, x: Table) -> Table:
        """The output for a table that needs no conversion. Models call each other through this."""
        raise NotImplementedError

    def predicted(self) -> Outcome | None:
        """The outcome, if the output is a prediction of it."""
        return None

    def column_notes(self) -> Mapping[Hashable, Any]:
        """What later steps may want to know about the output's columns."""
        return {}

    def __call__(self, x: Any) -> pd.DataFrame:
        output = self._direct(as_rows(x))
        return to_polars(output) if is_polars(x) and not is_sparse(output) else output

    def _direct(self, x: Table) -> Table:
        return self.apply(x)

    def predict(self, x: Any) -> pd.Series:
        """The predicted number, or the most probable class."""
        output = self.apply(as_rows(x))
        outcome = self.predicted()
        values = prediction_values(output, outcome, "This model")
        assert outcome is not None
        labels = values[:, 0] if outcome.classes is None else outcome.classes.take(values.argmax(axis=1))
        name = "prediction" if outcome.name is None else outcome.name
        result = pd.Series(labels, output.index, name=name, copy=True)
        return to_polars(result) if is_polars(x) else result

    def __repr__(self) -> str:
        outcome = self.predicted()
        return f"<{type(self).__name__}{'' if outcome is None else f' -> {listing(outcome.columns)}'}>"


def is_prediction(output: Table, outcome: Outcome | None) -> bool:
    if outcome is None or not isinstance(output, pd.DataFrame):
        return False
    return bool(output.shape[1] == 1 if outcome.classes is None else output.columns.equals(outcome.classes))


def prediction_values(output: Table, outcome: Outcome | None, who: str) -> Array:
    if not is_prediction(output, outcome):
        raise TypeError(f"{who} gives variables, not a prediction. Add a learner after it, as in ... >> linear().")
    return np.asarray(output.to_numpy(dtype=float))


@attrs.frozen(eq=False, repr=False)
class Predictor(Model):
    """A model that works on arrays. `read` turns a table into what `compute` takes."""

    outcome: Outcome
    read: Callable[[Table], Any]

    def compute(self, x: Any) -> Array:
        """A row of numbers, one for each of `outcome.columns`, for each row of `x`."""
        raise NotImplementedError

    def apply(self, x: Table) -> pd.DataFrame:
        values = self.compute(self.read(x)) if x.shape[0] else np.empty((0, self.outcome.width))
        return pd.DataFrame(values, index_of(x), self.outcome.columns.view(), copy=False)

    def predicted(self) -> Outcome:
        return self.outcome


def values_of(model: Model, x: Table) -> Array:
    """A model's prediction as an array. No frame is built if none is needed."""
    if isinstance(model, Predictor):
        return model.compute(model.read(x))
    return prediction_values(model.apply(x), model.predicted(), "The member")


def unchanged(x: Table) -> Table:
    return x


@attrs.frozen(eq=False, repr=False)
class Constant(Predictor):
    value: Array

    def compute(self, x: Any) -> Array:
        return np.tile(self.value, (x.shape[0], 1))


@attrs.frozen(eq=False, repr=False)
class Average(Model):
    """The mean of the fold models."""

    models: tuple[Model, ...]

    def apply(self, x: Table) -> Table:
        return mean_of(model.apply(x) for model in self.models)

    def predicted(self) -> Outcome | None:
        return self.models[0].predicted()

    def column_notes(self) -> Mapping[Hashable, Any]:
        return self.models[0].column_notes()


def mean_of(outputs: Iterable[Table]) -> Table:
    """The mean of outputs for the same rows, paired by position."""
    total, count = next(outputs := iter(outputs)), 1
    for output in outputs:
        total = total + (output.set_axis(total.index) if isinstance(output, pd.DataFrame) else output)
        count += 1
    return total / count


def average(models: list[Model]) -> Model:
    return models[0] if len(models) == 1 else Average(tuple(models))


@attrs.frozen(eq=False, repr=False)
class Custom(Model):
    """A user's function of `x`, with its output put in the form of a prediction where it is one."""

    function: Callable[[Table], Any]
    inputs: Inputs
    outcome: Outcome | None

    def apply(self, x: Table) -> Table:
        output = self.function(own_copy(self.inputs(x)))
        output = from_polars(output) if is_polars(output) else output
        if not (isinstance(output, list) or np.ndim(output)) or rows.count(output) != x.shape[0]:
            raise ValueError(f"The learner returned shape {np.shape(output)} for {x.shape[0]} rows. Return one each.")
        if is_sparse(output):
            return output
        index = index_of(x)
        if is_reordered(output, index):
            raise ValueError("The learner returned its rows in another order. Keep the order of x.")
        is_named = isinstance(output, pd.DataFrame) and not isinstance(output.columns, pd.RangeIndex)
        frame = output if is_named else self._named(np.asarray(output))
        classes = None if self.outcome is None else self.outcome.classes
        if classes is not None and frame.columns.isin(classes).all():
            rest = 1 - frame.to_numpy() if frame.shape[1] == 1 and len(classes) == 2 else 0.0
            frame = frame.reindex(columns=classes, fill_value=0.0) + rest * ~classes.isin(frame.columns)
        return frame.set_axis(index)

    def _named(self, values: Array) -> pd.DataFrame:
        outcome, values = self.outcome, values[:, None] if values.ndim == 1 else values
        if outcome is not None and outcome.classes is not None and values.shape[1] == 1:
            if values.dtype.kind == "f" and outcome.width == 2:
                values = outcome.widen(values)
            elif ((codes := outcome.classes.get_indexer(values[:, 0])) >= 0).all():
                values = outcome.as_columns(codes)
        if outcome is not None and values.shape[1] == outcome.width:
            return pd.DataFrame(values, columns=outcome.columns)
        return pd.DataFrame(values).add_prefix("output_")

    def predicted(self) -> Outcome | None:
        return self.outcome

    def __getattr__(self, name: str) -> Any:
        return shown_from(self, "function", name)


def shown_from(model: Model, field: str, name: str) -> Any:
    """The attribute `name` of a part of `model`. Private names stay its own, which keeps pickling plain."""
    if name.startswith("_") or name == field:
        raise AttributeError(name)
    return getattr(getattr(model, field), name)
