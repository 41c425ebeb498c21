"""Models: the frozen results of fitting."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import attrs
import numpy as np
import pandas as pd

from crossfn.core.foreign import is_polars, is_sparse, to_polars
from crossfn.core.values import Array, listing
from crossfn.data.numbers import Numbers
from crossfn.data.outcome import Outcome
from crossfn.data.tables import Table, as_frame, as_rows, index_of
from crossfn.data.task import Task
from crossfn.data.variable import Notes
from crossfn.learning.drift import LEAST_ROWS, ColumnRead, all_alike, drift_table, readings_table, warn_of_drift
from crossfn.learning.program import Program, picking

Stages: TypeAlias = Iterator[tuple[int, Array]]  # rising numbers of steps, each with the prediction after that many


class Model:
    """A fitted learner. `model(x)` is a frame on the index of `x`, and `model.predict(x)` a Series.

    `x` is a table, a Task, or one record as a dict. Columns are matched by name, and extra ones are ignored.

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

    def column_notes(self) -> Notes:
        """What later steps may want to know about the output's columns."""
        return {}

    def program(self, names: pd.Index | None) -> Program | None:
        """`apply` on a matrix with the columns `names` or, for None, on a raw table. None if it has no such form."""
        return None

    @cached_property
    def _program(self) -> Program | None:
        return self.program(None)

    def quickly(self, x: Table) -> Array | None:
        """The output as an array, where a program gives it."""
        if not isinstance(x, pd.DataFrame | np.ndarray) or not len(x) or self._program is None:
            return None
        return self._program.on_table(x)

    def column_sources(self) -> Sequence[Hashable] | None:
        """The input column that each output column is made from, if each is made from just one."""
        return None

    def columns_read(self) -> Sequence[ColumnRead]:
        """What it does with each column of the table."""
        return ()

    def readings(self) -> pd.DataFrame:
        """How each column is read, or why it is dropped.

        >>> table = pd.DataFrame({"fee": ["$1,200.50", "$80", "?"], "city": "Oslo"})
        >>> cf.treat().fit(cf.Task(table)).readings()
                read_as                        note
        column
        fee      number  a number, written as $1,234.5
        city    dropped              it is constant
        """
        return readings_table(self.columns_read())

    def drift(self, x: object) -> pd.DataFrame:
        """For each column of `x`, the shares unseen, missing and out of range, beside what training led one to expect.

        >>> model = cf.treat().fit(cf.Task(pd.DataFrame({"city": ["Oslo", "Rome"] * 5})))
        >>> model.drift(pd.DataFrame({"city": ["OSLO", "Bern"]}))[["unseen", "unseen_in_training"]]
                unseen  unseen_in_training
        column
        city       0.5                 0.0
        """
        return drift_table(self.columns_read(), new_rows(x))

    def __call__(self, x: object) -> pd.DataFrame:
        output = self._direct(new_rows(x))
        return to_polars(output) if is_polars(x) and not is_sparse(output) else output

    def _direct(self, x: Table) -> Table:
        """`apply`, for a user's own call."""
        values = self.quickly(x)
        if values is None or self._program is None:
            output = self.apply(x)
        else:
            output = pd.DataFrame(values, index_of(x), self._program.names.view(), copy=False)
        self._watch(x)
        return output

    def _watch(self, x: Table) -> None:
        if x.shape[0] >= LEAST_ROWS:
            warn_of_drift(self.columns_read(), x)

    def predict(self, x: object) -> pd.Series:
        """The predicted number, or class: the most probable one, but for a threshold or a lifted classifier's rule."""
        table = new_rows(x)
        outcome = self.predicted()
        values = None if outcome is None else self.quickly(table)
        choices = self.decide(table) if values is None else self._chosen(values)
        self._watch(table)
        assert outcome is not None
        labels = choices if outcome.classes is None else outcome.classes.take(choices)
        result = pd.Series(labels, index_of(table), name=outcome.label, copy=True)
        return to_polars(result) if is_polars(x) else result

    def decide(self, x: Table) -> Array:
        """Each row's number, or the position of its class."""
        return self._chosen(prediction_values(self.apply(x), self.predicted(), "This model"))

    def _chosen(self, values: Array) -> Array:
        outcome = self.predicted()
        return values[:, 0] if outcome is None or outcome.classes is None else outcome.choices(values, self.cutoff())

    def cutoff(self) -> float | None:
        """The probability from which it chooses the positive class, if it has a threshold."""
        return None

    def predict_proba(self, x: object) -> Array:
        """The probabilities of `model(x)`, as scikit-learn has them: an array with a column a class."""
        outcome = self.predicted()
        if outcome is None or outcome.classes is None:
            raise TypeError("This model predicts no classes. Use model.predict(x), or model(x).")
        return prediction_values(self._direct(new_rows(x)), outcome, "This model")

    @cached_property
    def interval(self) -> Any:
        raise AttributeError("This model has no intervals. Fit conformal(learner) for those.")

    def __repr__(self) -> str:
        outcome = self.predicted()
        if outcome is None:
            return f"<{type(self).__name__}>"
        return f"<{type(self).__name__} -> {listing(outcome.columns)}>"


def new_rows(x: object) -> Table:
    return x.table if isinstance(x, Task) else as_rows(x)


def is_prediction(output: Table, outcome: Outcome) -> bool:
    """Whether `output` has the columns of a prediction: one for a number, or one a class."""
    if not isinstance(output, pd.DataFrame):
        return False
    if outcome.classes is None:
        return bool(output.shape[1] == 1)
    return bool(output.columns.equals(outcome.classes))


def prediction_values(output: Table, outcome: Outcome | None, who: str) -> Array:
    """`output` as a whole prediction. For two classes, one column of probabilities is the second's."""
    if outcome is not None and is_prediction(output, outcome):
        return np.asarray(as_frame(output).to_numpy(dtype=float))
    if outcome is not None and outcome.width == 2 and _is_one_probability(output):
        return outcome.widen(as_frame(output).to_numpy(dtype=float))
    raise not_a_prediction(who)


def _is_one_probability(output: Table) -> bool:
    if not isinstance(output, pd.DataFrame) or output.shape[1] != 1:
        return False
    column = as_frame(output).iloc[:, 0]
    return column.dtype.kind == "f" and not ((column < 0) | (column > 1)).any()


def not_a_prediction(who: str) -> TypeError:
    return TypeError(f"{who} gives variables, not a prediction. Add a learner after it, as in ... >> linear().")


def finite(values: Array, name: str) -> Array:
    if not np.isfinite(values).all():
        bad = int((~np.isfinite(values)).any(axis=1).sum())
        raise ValueError(f"The learner {name!r} returned NaN or infinity for {bad} rows. Fix it, or leave it out.")
    return values


@attrs.frozen(eq=False, repr=False)
class Predictor(Model):
    """A model that works on arrays. `read` turns a table into what `compute` takes."""

    outcome: Outcome
    read: Callable[[Table], Table]

    def compute(self, x: Table) -> Array:
        """A row of numbers, one for each of `outcome.columns`, for each row of `x`."""
        raise NotImplementedError

    def apply(self, x: Table) -> pd.DataFrame:
        values = self.compute(self.read(x)) if x.shape[0] else np.empty((0, self.outcome.width))
        return pd.DataFrame(values, index_of(x), self.outcome.columns.view(), copy=False)

    def program(self, names: pd.Index | None) -> Program | None:
        if not isinstance(self.read, Numbers) or (pick := picking(self.read.inputs.names, names)) is None:
            return None
        return Program(lambda x: self.compute(self.read(pick(x))), self.outcome.columns)

    def predicted(self) -> Outcome:
        return self.outcome

    def columns_read(self) -> Sequence[ColumnRead]:
        return all_alike(self.read.inputs.names, "number") if isinstance(self.read, Numbers) else ()


def values_of(model: Model, x: Table) -> Array:
    """A model's prediction as an array. No frame is built if none is needed."""
    if isinstance(model, Predictor):
        return model.compute(model.read(x))
    return prediction_values(model.apply(x), model.predicted(), "The learner")


def output_of(model: Model, x: Table) -> Table:
    """`apply`, where the names are not needed."""
    values = model.quickly(x)
    return model.apply(x) if values is None else values


def unchanged(x: Table) -> Table:
    return x


@attrs.frozen(eq=False, repr=False)
class Constant(Predictor):
    value: Array

    def compute(self, x: Table) -> Array:
        return np.repeat(self.value[None], x.shape[0], axis=0)

    def program(self, names: pd.Index | None) -> Program | None:
        return Program(lambda x: self.compute(x.raw if names is None else x), self.outcome.columns)

    def stages(self, x: Table) -> Stages:
        """None: a booster that had nothing to learn took no steps."""
        return iter(())


@attrs.frozen(eq=False, repr=False)
class Average(Model):
    """The mean of the fold models."""

    models: tuple[Model, ...]

    def apply(self, x: Table) -> Table:
        return mean_of(model.apply(x) for model in self.models)

    def program(self, names: pd.Index | None) -> Program | None:
        parts = programs(self.models, names)
        if parts is None or not all(part.names.equals(parts[0].names) for part in parts):
            return None
        return Program(lambda x: mean_of(part.run(x) for part in parts), parts[0].names)

    def predicted(self) -> Outcome | None:
        return self.models[0].predicted()

    def cutoff(self) -> float | None:
        return mean_cutoff(self.models)

    def column_notes(self) -> Notes:
        return self.models[0].column_notes()

    def columns_read(self) -> Sequence[ColumnRead]:
        return read_by_any(self.models)


def programs(models: Iterable[Model], names: pd.Index | None) -> list[Program] | None:
    """None unless each has one."""
    found = []
    for model in models:
        if (program := model.program(names)) is None:
            return None
        found.append(program)
    return found


def mean_cutoff(models: Sequence[Model]) -> float | None:
    """The mean of probabilities is held against the mean of their thresholds."""
    cutoffs = [cutoff for model in models if (cutoff := model.cutoff()) is not None]
    return float(np.mean(cutoffs)) if cutoffs else None


def read_by_any(models: Iterable[Model]) -> list[ColumnRead]:
    return [read for model in models for read in model.columns_read()]


def mean_of(outputs: Iterable[Table]) -> Table:
    """The mean of outputs for the same rows, paired by position."""
    remaining = iter(outputs)
    total = next(remaining)
    count = 1
    for output in remaining:
        if isinstance(output, pd.DataFrame):
            output = as_frame(output).set_axis(index_of(total))
        total = total + output
        count += 1
    return total / count


def average(models: Sequence[Model]) -> Model:
    return models[0] if len(models) == 1 else Average(tuple(models))


def shown_from(model: Model, field: str, name: str) -> object:
    """The attribute `name` of a part of `model`. Private names stay its own, which keeps pickling plain."""
    if name.startswith("_") or name == field:
        raise AttributeError(name)
    return getattr(getattr(model, field), name)
