"""A cross frame, with the model that new rows go through."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Protocol, TypeAlias, runtime_checkable

import attrs
import numpy as np
import pandas as pd

from crossfn.core.cross import cross_apply
from crossfn.core.folds import Folds
from crossfn.core.scheduling import Parts
from crossfn.core.summing import sum_rows
from crossfn.core.values import Array, Recipe
from crossfn.data.tables import Table, names_of
from crossfn.data.task import Task, as_task
from crossfn.data.variable import Notes
from crossfn.learning.model import Model, average


@attrs.frozen(eq=False, repr=False, slots=False)
class CrossFit:
    """A cross frame to train on, with the model to apply to new rows.

    `task` is the rows that the `folds` cover, with `frame` as their predictors.

    >>> cf.cross_fit(cf.mean(), cf.Task(np.zeros((6, 1)), np.arange(6.0)), folds=3)
    <CrossFit: 6 rows, 1 columns, 3 folds>
    """

    frame: pd.DataFrame
    model: Model
    folds: Folds
    task: Task
    name: str = attrs.field(default="model", kw_only=True)  # the learner's
    choices: Array | None = attrs.field(default=None, kw_only=True)  # each row's class, if its model has its own rule

    @staticmethod
    def of(task: Task, folds: Folds, frame: Table, model: Model) -> "CrossFit":
        return CrossFit(frame, model, folds, covered_task(task, folds, frame, model.column_notes()))

    def __repr__(self) -> str:
        rows, columns = self.frame.shape
        return f"<{type(self).__name__}: {rows:,} rows, {columns:,} columns, {len(self.folds)} folds>"

    def _repr_html_(self) -> str:
        head = self.frame.head().to_html(max_cols=20) if isinstance(self.frame, pd.DataFrame) else ""
        return f"<p>{repr(self)[1:-1]}</p>{head}"


def covered_task(task: Task, folds: Folds, frame: Table, notes: Notes | None = None) -> Task:
    """The rows of `task` that `folds` apply to, with `frame` as their predictors."""
    covered = folds.covered
    if len(covered) < len(task):
        # Of the old predictors only the codes are worth slicing, to see whether they come through unchanged.
        slim = task.replace(readings={}, x=task.x[list(task.categorical)] if task.categorical else task.without_x().x)
        task = slim[covered].replace(
            index=task.index[covered], earlier_columns=(*task.earlier_columns, names_of(task.x))
        )
    return task.handed(frame, notes)


def with_every_class(task: Task, handed: Task) -> Task:
    """`handed`, with the rows of any class that only the earliest rows of `task` have, which no fold predicts.

    The next step would rule such a class out. Its rows come with predictors that say nothing: each column's mean.
    """
    if task.times is None or not task.classes or len(handed) == len(task) or not isinstance(handed.x, pd.DataFrame):
        return handed
    lost = np.flatnonzero(~np.isin(task.target, handed.target))
    kept = handed.origin.places_among(task.origin)
    if not len(lost) or kept is None or any(dtype.kind != "f" for dtype in handed.x.dtypes):
        return handed
    means = np.tile(handed.x.mean(), (len(lost), 1))
    frame = pd.DataFrame(np.vstack([means, handed.x]), columns=handed.x.columns)
    return task[np.concatenate([lost, kept])].handed(frame, handed.notes)


def output_for(model: Model, rows: Task) -> Table:
    """The model's output for the predictors of `rows`, under their labels."""
    output = model.apply(as_task(rows).table)
    if isinstance(output, pd.DataFrame):
        output.index = rows.index
    return output


class Fittable(Protocol):
    def fit(self, task: Task) -> Model: ...
    def settle(self, task: Task) -> "Fittable": ...


@runtime_checkable
class Divisible(Protocol):
    """A learner whose members can be fitted apart, and their models joined afterwards."""

    def apart(self) -> Sequence[Fittable]: ...
    def parts(self) -> Parts[Task, Table]: ...
    def join_models(self, models: Sequence[Model]) -> Model: ...


FoldFit: TypeAlias = tuple[Model, Table]


def cross_and_average(learner: Fittable, task: Task, folds: Folds) -> tuple[Table, Model]:
    """The cross frame, and the mean of the fold models."""
    models = []

    def outputs() -> Iterator[Table]:
        for model, output in cross_apply(KeepingModel(learner), task, folds, combine=iter):
            models.append(model)
            yield output

    frame = sum_rows(outputs(), task, folds)
    return frame, average(models)


@attrs.frozen(eq=False, repr=False)
class KeepingModel(Recipe):
    """A learner as a function of two tables that gives its model too."""

    learner: Fittable

    def __call__(self, train: Task, apply: Task) -> FoldFit:
        model = self.learner.fit(train)
        return model, output_for(model, apply)

    def settle(self, task: Task) -> "KeepingModel":
        return KeepingModel(self.learner.settle(task))

    def parts(self) -> Parts[Task, FoldFit] | None:
        if not isinstance(self.learner, Divisible):
            return None
        own = self.learner.parts()
        functions = [KeepingModel(member) for member in self.learner.apart()]
        return Parts(functions, partial(_joined, self.learner.join_models, own.join), overlap=own.overlap)


def _joined(
    join_models: Callable[[list[Model]], Model], join_outputs: Callable[[list[Table]], Table], fits: list[FoldFit]
) -> FoldFit:
    return join_models([model for model, _ in fits]), join_outputs([output for _, output in fits])
