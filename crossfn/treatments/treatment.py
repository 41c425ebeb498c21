"""The fitted treatment."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property

import attrs
import numpy as np
import pandas as pd

from crossfn.core.messages import warn
from crossfn.core.values import Array, as_names
from crossfn.data.columns import Columns
from crossfn.data.levels import Levels, Pair
from crossfn.data.names import locate
from crossfn.data.tables import Table, as_frame, index_of
from crossfn.data.variable import Notes, Variable
from crossfn.learning.drift import ColumnRead
from crossfn.learning.model import Model
from crossfn.learning.program import Program
from crossfn.treatments import storage
from crossfn.treatments.baseline import ColumnWatch
from crossfn.treatments.design import Design, Field, digest, fingerprint, scaled, write_field
from crossfn.treatments.program import Blocks


class InSampleWarning(UserWarning):
    """A treatment was called on its own training table, where its codes have seen each row's outcome.

    >>> issubclass(cf.InSampleWarning, UserWarning)
    True
    """


@attrs.frozen(eq=False, repr=False, slots=False)
class Treatment(Design, Model):
    """What `treat()` learned. It lists its `variables`, and each `dropped` column with the reason.

    >>> table = pd.DataFrame({"x": [1.0, None, 3.0], "same": "a"})
    >>> treatment = cf.treat().fit(cf.Task(table))
    >>> treatment.dropped
    {'same': 'it is constant'}
    >>> cf.Treatment.from_json(treatment.to_json())({"x": None})
         x  x_missing
    0  2.0        1.0
    """

    @property
    def variables(self) -> pd.DataFrame:
        described = [(variable.name, variable.source, variable.code) for variable in self.schema.variables]
        return pd.DataFrame(described, columns=["variable", "source", "code"])

    @property
    def dropped(self) -> dict[Hashable, str]:
        return dict(self.schema.dropped)

    def column_notes(self) -> Notes:
        notes: dict[Hashable, Variable] = {variable.name: variable for variable in self.schema.variables}
        for field in self.schema.fields:
            if isinstance(field.reader, Pair):
                notes |= {one.name: attrs.evolve(one, made_from=field.reader.sources) for one in field.variables}
        return notes

    def column_sources(self) -> Sequence[Hashable] | None:
        if any(isinstance(field.reader, Pair) for field in self.schema.fields):
            return None
        return [field.reader.sources[0] for field in self.schema.fields for _ in field.variables]

    @cached_property
    def names(self) -> pd.Index:
        return pd.Index([variable.name for variable in self.schema.variables])

    @cached_property
    def _sources(self) -> pd.Index:
        sources = dict.fromkeys(name for field in self.schema.fields for name in field.reader.sources)
        return self.schema.inputs.names[self.schema.inputs.names.get_indexer(list(sources))]

    def _columns(self, x: Table) -> Columns:
        goes_by_name = isinstance(x, pd.DataFrame) and self.schema.inputs.named  # a dropped column may then be absent
        frame = as_frame(x if goes_by_name else self.schema.inputs(x))
        if self.schema.time is not None and self.schema.time in self._sources and self.schema.time not in frame:
            raise ValueError(
                f"The table lacks the column {self.schema.time!r}, which is the task's time, and predicts too. "
                "Pass a table that has it, or a Task in place of its .x, or fit treat(time=False)."
            )
        locate(self._sources, frame)
        return Columns(frame)

    def columns_read(self) -> Sequence[ColumnRead]:
        return self._columns_read

    @cached_property
    def _columns_read(self) -> list[ColumnRead]:
        reads = {name: ColumnRead(name, "dropped", reason) for name, reason in self.schema.dropped.items()}
        for field in reversed(self.schema.fields):  # a column's own field comes before its parts and its pairs
            for source in field.reader.sources:
                reads[source] = self._read_by(field, source)
        return [reads[name] for name in self.schema.inputs.names.tolist() if name in reads]

    def _read_by(self, field: Field, source: Hashable) -> ColumnRead:
        reader = field.reader
        if isinstance(reader, Pair):
            return ColumnRead(source, "levels", "only in an interaction")
        watch = ColumnWatch(reader, field.baseline, self.training_rows)
        if isinstance(reader, Levels):
            return ColumnRead(source, "levels", f"{len(reader.known):,} of them", watch)
        return ColumnRead(source, reader.role, "" if reader.spelling is None else str(reader.spelling), watch)

    def apply(self, x: Table) -> pd.DataFrame:
        return self._apply(x, at_risk=False)

    def _direct(self, x: Table) -> pd.DataFrame:
        at_risk = x.shape[0] == self.training_rows and any(variable.saw_outcome for variable in self.schema.variables)
        output = self._apply(x, at_risk=at_risk)
        self._watch(x)
        return output

    def _apply(self, x: Table, *, at_risk: bool) -> pd.DataFrame:
        columns = self._columns(x)
        table = np.empty((len(self.names), x.shape[0]))  # a row a variable, so that each is written in one sweep
        unwritten = iter(table)
        digests = []
        for field in self.schema.fields:
            values = field.reader.read(columns)
            write_field(field, values, self.learned, unwritten)
            if at_risk:
                digests.append(digest(values))
        if at_risk and fingerprint(digests) == self.fingerprint:
            warn(
                "This is the table that the treatment learned from, so its codes have seen each row's outcome, and a "
                "model trained on them will overfit. Train on cross_fit(treat(), task).frame instead.",
                InSampleWarning,
            )
        return pd.DataFrame(scaled(table, self.scaling).T, index_of(x), self.names.view(), copy=False)

    def program(self, names: pd.Index | None) -> Program | None:
        if names is not None:
            return None
        blocks, sources = Blocks(self), frozenset(self._sources.tolist())
        named_as = (self.schema.inputs.named, *self.schema.inputs.names.tolist())

        def run(columns: Columns) -> Array:
            if not (self.schema.inputs.named and isinstance(columns.raw, pd.DataFrame)):  # it goes by position
                return blocks(columns.shared(named_as, lambda given: self._columns(given.raw)))
            if not sources <= columns.shared("names", _lone_names):
                self._columns(columns.raw)  # which says what is wrong
            return blocks(columns)

        return Program(run, self.names)

    def to_json(self) -> str:
        """The treatment as a JSON document, which every later version of crossfn can read."""
        return storage.dump(self)

    def to_sql(self, table: str, dialect: str = "duckdb", *, keep: Hashable | Iterable[Hashable] = ()) -> str:
        """One SELECT that gives the variables for `table`, after any columns to `keep`. It needs the extra `sql`.

        >>> import duckdb
        >>> treatment = cf.treat(codes="clean").fit(cf.Task(pd.DataFrame({"x": [1.0, None, 3.0]})))
        >>> duckdb.sql(treatment.to_sql("SELECT NULL AS x")).fetchall()
        [(2.0,)]
        """
        from crossfn.treatments.sql_select import select

        return select(self, table, dialect, as_names(keep))

    @staticmethod
    def from_json(text: str | bytes) -> "Treatment":
        """The treatment that `to_json` wrote. Loading runs no code from the document."""
        return Treatment(**attrs.asdict(storage.load(text), recurse=False))

    def __repr__(self) -> str:
        return (
            f"<Treatment: {len(self.names)} variables from {len(self._sources)} columns, {len(self.dropped)} dropped>"
        )

    def _repr_html_(self) -> str:
        return f"<p>{repr(self)[1:-1]}</p>{self.variables.to_html(max_rows=30, index=False)}"


def _lone_names(columns: Columns) -> set[Hashable]:
    names = as_frame(columns.raw).columns
    return set((names if names.is_unique else names.drop_duplicates(keep=False)).tolist())
