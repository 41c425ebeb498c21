"""What a table's columns of text hold. It is decided once for the whole table, so that every fold reads it alike."""

from collections.abc import Collection, Hashable, Mapping
from typing import TypeAlias

import attrs
import numpy as np
import pandas as pd

from crossfn.core.spelling.choice import Reading, examine
from crossfn.core.values import Array
from crossfn.data.tables import Table, as_frame

Readings: TypeAlias = Mapping[Hashable, Reading]  # of the columns that have a spelling or a doubt


def text_columns(x: Table) -> dict[Hashable, pd.Series]:
    """Those that may hold text, or times of day. The category dtype always means levels."""
    if not isinstance(x, pd.DataFrame) and x.dtype.kind not in "OUT":
        return {}
    frame = as_frame(x)
    names = [name for name, dtype in zip(frame.columns.tolist(), frame.dtypes.tolist()) if dtype.kind in "OU"]
    columns = {name: frame[name] for name in names}
    return {name: values for name, values in columns.items() if _may_be_text(values)}


def _may_be_text(values: pd.Series) -> bool:
    if isinstance(values.dtype, pd.StringDtype):
        return True
    if isinstance(values.dtype, pd.ArrowDtype):
        return str(values.dtype).startswith(("string", "large_string", "time32", "time64"))
    if values.dtype != object:
        return False
    return isinstance(values.iloc[0], str) or pd.api.types.infer_dtype(values) in ("string", "time") or is_mixed(values)


def is_mixed(values: pd.Series) -> bool:
    """Whether the column mixes text with other values."""
    if values.dtype != object or pd.api.types.infer_dtype(values) not in ("mixed", "mixed-integer"):
        return False
    return any(isinstance(value, str) for value in values)


def as_strings(values: pd.Series) -> Array:
    """A missing value is the empty text."""
    return np.asarray(values.astype(object).where(values.notna(), "").astype(str), dtype=object)


def readings_of(columns: Mapping[Hashable, pd.Series], categorical: Collection[Hashable]) -> Readings:
    readings = {name: examine(values) for name, values in columns.items() if name not in categorical}
    return {name: reading for name, reading in readings.items() if reading.spelling or reading.doubt}


def readings_at(readings: Readings, positions: Array) -> Readings:
    """The readings of some of the rows."""
    return {
        name: reading if reading.spelling is None else attrs.evolve(reading, typed=reading.typed.take(positions))
        for name, reading in readings.items()
    }


def doubts_of(readings: Readings) -> list[str]:
    doubts = []
    for name, reading in readings.items():
        if reading.doubt is not None and reading.spelling is None:
            doubts.append(f"The column {name!r} is read as levels. It {reading.doubt}, or name it in categorical=.")
        elif reading.doubt is not None:
            doubts.append(f"The column {name!r} {reading.doubt}. If it holds codes, name it in categorical=.")
    return doubts


def rounded_ids(x: Table, categorical: Collection[Hashable]) -> list[str]:
    """A doubt for each column of codes that are too long for the floats that hold them."""
    columns = {name: as_frame(x)[name] for name in categorical}
    return [
        f"The column {name!r} holds long ids as floats, which have lost their last digits. {READ_AS_TEXT}"
        for name, values in columns.items()
        if values.dtype.kind == "f" and (np.abs(values) >= 2**53).any()
    ]


READ_AS_TEXT = "Read it as text, with read_csv(..., dtype={name: str})."
