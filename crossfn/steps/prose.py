"""Finding the columns of prose, and coding each by the impact of its words."""

from collections.abc import Hashable, Sequence

import attrs
import numpy as np
import pandas as pd

from crossfn.core.cross import cross_apply
from crossfn.core.folds import Folds
from crossfn.core.spelling.text import spread_sample
from crossfn.core.summing import Summed
from crossfn.core.values import Array
from crossfn.data.columns import Columns
from crossfn.data.names import Inputs, safe_names
from crossfn.data.tables import Matrix, Table, as_frame, index_of
from crossfn.data.task import Task, as_task
from crossfn.data.text_columns import text_columns
from crossfn.data.variable import Notes, Variable
from crossfn.learning.drift import ColumnRead
from crossfn.learning.learner import Gives, Learner
from crossfn.learning.model import Model, unchanged
from crossfn.learning.program import Program
from crossfn.models.lines import Line
from crossfn.steps.words import PENALTY, Hashing, WordsModel, fit_hashed, hashed

SAMPLE = 1000
LEAST_WORDS = 2.5  # a text, on average
LEAST_DISTINCT = 0.25  # of the sample. Text that repeats more is served well as levels


@attrs.frozen(eq=False, repr=False)
class Prose(Learner):
    """For each column of prose, what `words` of it adds to the mean or the log-odds. It goes beside a treatment.

    >>> notes = [f"{'late' if row % 2 else 'early'} by {row} minutes" for row in range(40)]
    >>> task = cf.Task(pd.DataFrame({"note": notes, "gate": "A"}), np.arange(40) % 2)
    >>> cf.cross_apply(cf.prose(), task).columns.tolist()
    ['note_words']
    """

    spelling = "prose"
    sees_weightless_rows = True  # the earliest rows of a time may all be such
    settled: tuple[Hashable, ...] | None = attrs.field(default=None, repr=False, kw_only=True)

    @property
    def gives(self) -> Gives:
        return Gives.CODES

    @property
    def needs_no_past(self) -> bool:
        return True

    def settle(self, task: Task) -> "Prose":
        return Prose(settled=self._columns(task))

    def _columns(self, task: Task) -> tuple[Hashable, ...]:
        if self.settled is not None:
            return self.settled
        spelled = [name for name, reading in task.readings.items() if reading.spelling is not None]
        texts = text_columns(as_frame(task.x)).items()
        return tuple(name for name, values in texts if name not in (*spelled, *task.categorical) and _is_prose(values))

    def fit(self, task: Task) -> "ProseModel":
        columns = self._columns(task)
        models = tuple(_fit(hashed(task, column)) for column in columns)
        return ProseModel(Inputs.of(task.table), models, columns, _variables(columns, task))

    def shortcut(self, task: Task, folds: Folds) -> Summed:
        """Hashing learns nothing, so it is done once for all the folds."""
        columns = self._columns(as_task(task))
        impacts = [cross_apply(_on_hashed, hashed(task, column), folds) for column in columns]
        return Summed(_as_frame(impacts, task.index[folds.covered], _variables(columns, task)), folds)


prose = Prose


def _is_prose(values: pd.Series) -> bool:
    sample = spread_sample(values, SAMPLE).dropna().astype(str)
    distinct = pd.Series(sample.unique())
    if len(distinct) < max(LEAST_DISTINCT * len(sample), 20):
        return False
    return bool(np.mean([len(text.split()) for text in distinct]) >= LEAST_WORDS)


def _variables(columns: Sequence[Hashable], task: Task) -> list[Variable]:
    outcome = task.need_outcome("prose()")
    named = [(name, column) for column in columns for name in outcome.member_columns(f"{column}_words")]
    names = safe_names(name for name, _ in named)
    return [Variable(name, column, "words", saw_outcome=True) for name, (_, column) in zip(names, named)]


def _fit(task: Task) -> WordsModel:
    if task.row_weights().any():
        return fit_hashed(PENALTY, task.weighed())
    outcome = task.need_outcome("prose()")
    nothing = np.zeros(len(outcome.member_columns("")))
    return WordsModel(outcome, unchanged, np.zeros(1, dtype=int), Line(nothing[None], nothing), nothing)


def _on_hashed(train: Task, held: Task) -> Array:
    return _fit(train).impact(held.x)


def _as_frame(impacts: list[Array], index: pd.Index, variables: list[Variable]) -> pd.DataFrame:
    values = np.hstack([np.empty((len(index), 0)), *impacts])
    return pd.DataFrame(values, index, [variable.name for variable in variables])


@attrs.frozen(eq=False, repr=False)
class ProseModel(Model):
    inputs: Inputs
    models: tuple[WordsModel, ...]
    columns: tuple[Hashable, ...]
    variables: list[Variable]

    def apply(self, x: Table) -> pd.DataFrame:
        return _as_frame(self._impacts(Columns(x)), index_of(x), self.variables)

    def _impacts(self, table: Columns) -> list[Array]:
        def hashed_once(column: Hashable) -> Matrix:
            return table.shared(("words", column), lambda _: Hashing(column, self.inputs)(table.raw))

        return [model.impact(hashed_once(column)) for column, model in zip(self.columns, self.models)]

    def program(self, names: pd.Index | None) -> Program | None:
        if names is not None:
            return None
        made = pd.Index([variable.name for variable in self.variables])
        return Program(lambda table: np.hstack([np.empty((len(table.raw), 0)), *self._impacts(table)]), made)

    def column_notes(self) -> Notes:
        return {variable.name: variable for variable in self.variables}

    def column_sources(self) -> Sequence[Hashable]:
        return [variable.source for variable in self.variables]

    def columns_read(self) -> Sequence[ColumnRead]:
        return [ColumnRead(column, "words") for column in self.columns]
