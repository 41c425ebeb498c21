"""A table's columns, each of which is parsed at most once however many variables come of it."""

from collections.abc import Callable, Hashable, Mapping

import pandas as pd

from crossfn.core.foreign import without_string_view
from crossfn.core.spelling.spelling import Spelling
from crossfn.core.values import Array
from crossfn.data.text_columns import Readings


class Columns:
    def __init__(self, raw: Mapping[Hashable, pd.Series], readings: Readings | None = None) -> None:
        self._raw = {name: without_string_view(values) for name, values in raw.items()}
        self._typed = {(name, reading.spelling): reading.typed for name, reading in (readings or {}).items()}
        self.dates: dict[tuple[Hashable, Spelling | None], pd.DatetimeIndex] = {}  # which a date's parts share
        self._slots: dict[Hashable, Array] = {}

    def __getitem__(self, name: Hashable) -> pd.Series:
        return self._raw[name]

    def shared(self, reader: Hashable, read: Callable[["Columns"], Array]) -> Array:
        """What `reader` reads, kept for the other interactions that it is a part of."""
        if reader not in self._slots:
            self._slots[reader] = read(self)
        return self._slots[reader]

    def typed(self, name: Hashable, spelling: Spelling) -> pd.Series:
        if (name, spelling) not in self._typed:
            self._typed[name, spelling] = spelling.read(self._raw[name])
        return self._typed[name, spelling]
