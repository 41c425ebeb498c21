"""The fitted treatment."""

import warnings
from collections.abc import Hashable
from functools import cached_property

import attrs
import numpy as np
import pandas as pd

from crossfn.data.names import locate
from crossfn.data.tables import Table, as_frame, index_of
from crossfn.data.variable import Notes
from crossfn.learning.model import Model
from crossfn.treatments import storage
from crossfn.treatments.design import Design, digest, fingerprint, write_field
from crossfn.treatments.levels import Columns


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
        return {variable.name: variable for variable in self.schema.variables}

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
        locate(self._sources, frame)
        return {name: frame[name] for name in self._sources.tolist()}

    def apply(self, x: Table) -> pd.DataFrame:
        return self._apply(x, warn=False)

    def _direct(self, x: Table) -> pd.DataFrame:
        at_risk = x.shape[0] == self.training_rows and any(variable.saw_outcome for variable in self.schema.variables)
        return self._apply(x, warn=at_risk)

    def _apply(self, x: Table, *, warn: bool) -> pd.DataFrame:
        columns = self._columns(x)
        table = np.empty((len(self.names), x.shape[0]))  # a row a variable, so that each is written in one sweep
        unwritten = iter(table)
        digests = []
        for field in self.schema.fields:
            values = field.reader.read(columns)
            write_field(field, values, self.learned, unwritten)
            if warn:
                digests.append(digest(values))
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
        return storage.dump(self)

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
