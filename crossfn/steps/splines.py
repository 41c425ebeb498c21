"""Bending numbers, so that a linear model after it is an additive one."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import attrs
import numpy as np
import pandas as pd

from crossfn.core.values import BARE, Array, between
from crossfn.data.names import Inputs, safe_names
from crossfn.data.numbers import Numbers
from crossfn.data.tables import Table, as_frame, index_of
from crossfn.data.task import Task
from crossfn.data.variable import Notes, Variable, origins
from crossfn.learning.drift import ColumnRead, all_alike
from crossfn.learning.learner import Gives, Learner
from crossfn.learning.model import Model
from crossfn.learning.program import Program, beside_each_other, no_rows
from crossfn.steps.amounts import amounts

REACH = 3.0  # the spreads from the median that a squashed number never passes


@attrs.frozen(eq=False, repr=False)
class Splines(Learner):
    """Squashes each number softly, and adds a hinge at each of `knots` quantiles. Flags, codes and the time pass.

    >>> x = pd.DataFrame({"age": np.linspace(-1, 1, 99)})
    >>> model = (cf.splines(1) >> cf.linear(0)).fit(cf.Task(x, x["age"].abs().to_numpy()))
    >>> model.coef.round(1).to_dict()
    {'age': -0.8, 'age_knot_1': 1.6}
    """

    spelling = "splines"
    is_cached = False
    knots: int = attrs.field(default=5, validator=between(0, 100, whole=True), metadata=BARE)
    settled: tuple[Hashable, ...] | None = attrs.field(default=None, repr=False, kw_only=True)

    @property
    def gives(self) -> Gives:
        return Gives.PLAIN

    def settle(self, task: Task) -> "Splines":
        return self if self.settled is not None else attrs.evolve(self, settled=tuple(amounts(task, "splines")))

    def fit(self, task: Task) -> "Bent":
        frame = as_frame(task.x)
        names = pd.Index(self.settle(task).settled or (), tupleize_cols=False)
        read = Numbers(Inputs(names, named=True), "splines")
        values = read(frame)
        squash = Squash.of(values)
        shares = np.arange(1, self.knots + 1) / (self.knots + 1)
        knots = np.quantile(squash(values), shares, axis=0).reshape(self.knots, len(names))
        wanted = [f"{name}_knot_{number + 1}" for number in range(self.knots) for name in names]
        new_names = safe_names([*frame.columns, *wanted])[frame.shape[1] :]
        sources = zip(new_names, names.tolist() * self.knots)
        hinges = [Variable(name, source, "knot", made_from=origins([source], task.notes)) for name, source in sources]
        return Bent(Inputs.of(task.x), read, squash, knots, hinges)


splines = Splines


class Squash(NamedTuple):
    """z / √(1 + (z / REACH)²), for z in spreads from the median. It is nearly z for usual values, and bounded."""

    median: Array
    spread: Array

    @staticmethod
    def of(values: Array) -> "Squash":
        low, median, high = np.quantile(values, [0.25, 0.5, 0.75], axis=0).reshape(3, -1)
        # For a normal column the quartiles are 1.35 standard deviations apart. Where most values are equal, they meet.
        spread = np.where(high > low, (high - low) / 1.35, values.std(axis=0))
        return Squash(median, np.where(spread > 0, spread, 1.0))

    def __call__(self, values: Array) -> Array:
        z = (values - self.median) / self.spread
        return np.asarray(z / np.hypot(1, z / REACH))


@attrs.frozen(eq=False, repr=False)
class Bent(Model):
    inputs: Inputs
    read: Numbers
    squash: Squash
    knots: Array  # knots by numbers
    hinges: list[Variable]

    def apply(self, x: Table) -> pd.DataFrame:
        frame = as_frame(self.inputs(x)).set_axis(index_of(x))
        names = [*self.read.inputs.names, *(hinge.name for hinge in self.hinges)]
        bent = pd.DataFrame(self._bent(self.read(frame)), frame.index, names, copy=False)
        return pd.concat([frame.drop(columns=self.read.inputs.names), bent], axis=1)

    def _bent(self, numbers: Array) -> Array:
        squashed = self.squash(numbers).T
        bent = np.empty((1 + len(self.knots), *squashed.shape))
        bent[0] = squashed
        hinges = np.subtract(bent[0], self.knots[:, :, None], out=bent[1:])
        np.maximum(hinges, 0, out=hinges)
        return bent.reshape(len(bent) * len(squashed), len(numbers)).T

    def program(self, names: pd.Index | None) -> Program | None:
        if names is None or not names.equals(self.inputs.names):
            return None
        at = names.get_indexer(self.read.inputs.names)
        others = np.setdiff1d(np.arange(len(names)), at)
        made = self.apply(no_rows(names)).columns
        return Program(lambda x: beside_each_other(x[:, others], self._bent(self.read(x[:, at]))), made)

    def column_notes(self) -> Notes:
        return {hinge.name: hinge for hinge in self.hinges}

    def columns_read(self) -> Sequence[ColumnRead]:
        return all_alike(self.inputs.names)
