"""A table's columns, each of which is parsed at most once however many variables come of it."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import pandas as pd

from crossfn.core.foreign import without_string_view, without_string_views
from crossfn.core.spelling.spelling import Spelling
from crossfn.data.text_columns import Readings

FEW_ROWS = 20
Read = TypeVar("Read")


class Columns:
    def __init__(self, raw: Any, readings: Readings | None = None) -> None:
        self.raw = raw  # a mapping of Series, a frame, or an array that is yet to be given its names
        self._taken: dict[Hashable, pd.Series] = {}
        self._typed = {(name, reading.spelling): reading.typed for name, reading in (readings or {}).items()}
        self._shared: dict[Hashable, Any] = {}

    def __getitem__(self, name: Hashable) -> pd.Series:
        if name not in self._taken:
            self._taken[name] = without_string_view(self.raw[name])
        return self._taken[name]

    def cells(self, name: Hashable, kinds: set[type]) -> list[Any] | None:
        """The column as a list, if the table is short and it holds only `kinds`. That saves making a Series of it."""
        found = self.shared("cells", Columns._cells).get(name)
        return found if found is not None and set(map(type, found)) <= kinds else None

    def _cells(self) -> dict[Hashable, list[Any]]:
        if not isinstance(self.raw, pd.DataFrame) or len(self.raw) >= FEW_ROWS:
            return {}
        frame: pd.DataFrame = without_string_views(self.raw)
        return dict(zip(frame.columns.tolist(), frame.to_numpy(dtype=object).T.tolist()))

    def shared(self, key: Hashable, read: Callable[["Columns"], Read]) -> Read:
        """What `read` gives, kept for the other parts of a date, interactions or fold models that read the same."""
        if key not in self._shared:
            self._shared[key] = read(self)
        found: Read = self._shared[key]
        return found

    def typed(self, name: Hashable, spelling: Spelling) -> pd.Series:
        if (name, spelling) not in self._typed:
            self._typed[name, spelling] = spelling.read(self[name])
        return self._typed[name, spelling]
