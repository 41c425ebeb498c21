"""The fitted treatment."""

import warnings
import zlib
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd

from crossfn.core.values import Array
from crossfn.learning.model import Model
from crossfn.learning.tables import Table, as_frame, index_of, locate
from crossfn.treatments.columns import Columns, Measure
from crossfn.treatments.schema import Field, Schema


class InSampleWarning(UserWarning):
    """A treatment was called on its own training table, where its codes have seen each row's outcome.

    >>> issubclass(cf.InSampleWarning, UserWarning)
    True
    """


@attrs.frozen(eq=False, repr=False, slots=False)
class Treatment(Model):
    """What `treat()` learned. It lists its `variables`, and each `dropped` column with the reason.

    >>> table = pd.DataFrame({"x": [1.0, None, 3.0], "same": "a"})
    >>> treatment = cf.treat().fit(cf.Task(table))
    >>> treatment.dropped
    {'same': 'it is constant'}
    >>> cf.Treatment.from_json(treatment.to_json())({"x": None})
         x  x_missing
    0  2.0        1.0
    """

    schema: Schema
    # By variable name. For `clean`: its fill value and its collar's ends. For a code of levels: a value a slot.
    learned: Mapping[str, Array]
    scaling: Array | None  # each variable's centre, and its slope
    training_rows: int
    fingerprint: int

    @property
    def variables(self) -> pd.DataFrame:
        described = [(variable.name, variable.source, variable.code) for variable in self.schema.variables]
        return pd.DataFrame(described, columns=["variable", "source", "code"])

    @property
    def dropped(self) -> dict[Hashable, str]:
        return dict(self.schema.dropped)

    def column_notes(self) -> Mapping[Hashable, Any]:
        return {variable.name: variable for variable in self.schema.variables}

    @cached_property
    def names(self) -> pd.Index:
        return pd.Index([variable.name for variable in self.schema.variables])

    @cached_property
    def _sources(self) -> pd.Index:
        sources = dict.fromkeys(name for field in self.schema.fields for name in field.reader.sources)
        return self.schema.inputs.names[self.schema.inputs.names.get_indexer(list(sources))]

    def _columns(self, x: Table) -> Columns:
        frame = x if isinstance(x, pd.DataFrame) and self.schema.inputs.named else as_frame(self.schema.inputs(x))
        locate(self._sources, frame)
        return {name: frame[name] for name in self._sources.tolist()}

    def apply(self, x: Table) -> pd.DataFrame:
        return self._apply(x, warn=False)

    def _direct(self, x: Table) -> pd.DataFrame:
        at_risk = x.shape[0] == self.training_rows and any(variable.saw_outcome for variable in self.schema.variables)
        return self._apply(x, warn=at_risk)

    def _apply(self, x: Table, *, warn: bool) -> pd.DataFrame:
        columns, table = self._columns(x), np.empty((len(self.names), x.shape[0]))
        rows, digests = iter(table), []
        for field in self.schema.fields:
            values = field.reader.read(columns)
            write(field, values, values, self.learned, rows)
            digests += [digest(values)] if warn else []
        if warn and fingerprint(digests) == self.fingerprint:
            warnings.warn(
                "This is the table that the treatment learned from, so its codes have seen each row's outcome, and a "
                "model trained on them will overfit. Train on cross_fit(treat(), task).frame instead.",
                InSampleWarning,
                stacklevel=4,
            )
        if self.scaling is not None:
            with np.errstate(over="ignore", invalid="ignore"):
                table -= self.scaling[0, :, None]
                table *= self.scaling[1, :, None]
            np.nan_to_num(table, copy=False)
        return pd.DataFrame(table.T, index_of(x), self.names.view(), copy=False)

    def to_json(self) -> str:
        """The treatment as a JSON document, which every later version of crossfn can read."""
        from crossfn.treatments.storage import to_json

        return to_json(self)

    @staticmethod
    def from_json(text: str | bytes) -> "Treatment":
        """The treatment that `to_json` wrote. Loading runs no code from the document."""
        from crossfn.treatments.storage import from_json

        return from_json(text)

    def __repr__(self) -> str:
        return (
            f"<Treatment: {len(self.names)} variables from {len(self._sources)} columns, {len(self.dropped)} dropped>"
        )

    def _repr_html_(self) -> str:
        return f"<p>{repr(self)[1:-1]}</p>{self.variables.to_html(max_rows=30, index=False)}"


def write(field: Field, values: Array, cells: Array, learned: Mapping[str, Array], rows: Iterable[Array]) -> None:
    """Fill the next of `rows` with each variable of `field`. For levels, `cells` index what was learned."""
    gaps = ~np.isfinite(values) if isinstance(field.reader, Measure) else values
    for variable, row in zip(field.variables, rows):
        if variable.code == "clean":
            fill, low, high = learned[variable.name]
            np.minimum(np.maximum(values, low, out=row), high, out=row)
            np.copyto(row, fill, where=gaps)
        elif variable.code == "missing":
            row[:] = gaps
        elif variable.code == "indicator":
            row[:] = values == variable.which
        else:
            learned[variable.name].take(cells, out=row, mode="clip")


def digest(values: Array) -> int:
    """A sum that no order of the rows changes: of slots, which tells their counts, or of numbers' bits."""
    if values.dtype.kind == "f":
        return int(np.where(np.isnan(values), 0, values).view(np.uint64).sum())
    return int(values.sum(dtype=np.int64))


def fingerprint(digests: list[int]) -> int:
    return zlib.crc32(repr(digests).encode())
