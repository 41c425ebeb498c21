"""Reading a role (an outcome, weights, groups, times, strata) from a column name or an array."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

from crossfn.core.foreign import from_polars, is_polars
from crossfn.core.rows import Roles
from crossfn.core.values import Array, listing


def is_name(given: Any) -> bool:
    return not pd.api.types.is_list_like(given)


def read_role(role: str, given: Any, known: Roles, size: int) -> pd.Series:
    """The column that `given` names, or `given` itself: checked to have a value for each row."""
    if is_name(given):
        names = [*known.named, *getattr(known.table, "columns", ())]
        if given not in names:
            raise KeyError(
                f"The {role} {given!r} is not a column of the table. "
                + (f"Name one of {listing(names, 12)}, or pass" if names else "Pass")
                + " an array with a value a row."
            )
        given = known.named[given]() if given in known.named else known.table[given]
    elif isinstance(given, pd.Series) and len(given) == size and not _is_on(given.index, known.index):
        raise ValueError(
            f"The {role} is a Series whose index differs from the table's index. "
            "Use .loc[table.index] to pair them by label, or .to_numpy() to pair them by position."
        )
    if is_polars(given):
        given = from_polars(given)
    if getattr(given, "ndim", 1) != 1:
        if given.shape[1:] != (1,):
            raise ValueError(f"The {role} has shape {given.shape}. Pass one column, with a value a row.")
        if isinstance(given, pd.DataFrame) and isinstance(given.columns, pd.RangeIndex):
            given = given.set_axis([None], axis=1)  # its label 0 is no name, least of all that of a predictor
        given = given.iloc[:, 0] if isinstance(given, pd.DataFrame) else np.asarray(given).ravel()
        return read_role(role, given, known, size)
    values = given if isinstance(given, pd.Series) else pd.Series(given, copy=False)
    if len(values) != size:
        raise ValueError(f"The {role} has length {len(values)}, but the table has {size} rows. Pass a value a row.")
    if missing := int(values.isna().sum()):
        raise ValueError(f"The {role} is missing in {missing} of {size} rows. Drop those rows, or fill them in.")
    return values.infer_objects() if values.dtype == object and not isinstance(values.iloc[0], str) else values


def _is_on(index: pd.Index, table_index: pd.Index | None) -> bool:
    return table_index is None or bool(index.equals(table_index))


def as_groups(values: pd.Series) -> pd.Categorical:
    codes, labels = pd.factorize(values)
    return pd.Categorical.from_codes(codes, pd.Index(np.asarray(labels)), validate=False)


def as_times(values: pd.Series) -> pd.Index:
    """Numbers, dates or durations, whose order is beyond doubt."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(values.cat.categories.dtype)
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    if values.dtype.kind in "iufb":
        numbers = np.array(values, dtype=float if values.dtype.kind in "fb" else np.int64)
        if not np.isfinite(numbers).all():
            raise ValueError("The time is infinite in some rows. Drop those rows, or give them real times.")
        return pd.Index(numbers)
    if values.dtype.kind == "m":
        return pd.TimedeltaIndex(values).copy(deep=True)
    if values.dtype.kind == "M" and not isinstance(values.dtype, pd.ArrowDtype):
        return pd.DatetimeIndex(values).copy(deep=True)
    codes, distinct = pd.factorize(values)
    return parse_dates(list(distinct), "The time").take(codes)


def parse_dates(values: list[Any], subject: str) -> pd.DatetimeIndex:
    """Dates from date objects or ISO text. Other spellings are ambiguous, so nothing is guessed."""
    # pandas would also read "now" and "today".
    readable = [
        v if isinstance(v, datetime.date | np.datetime64) or (isinstance(v, str) and v.strip()[:1].isdigit()) else None
        for v in values
    ]
    dates = pd.to_datetime(pd.Index(readable, dtype=object), format="ISO8601", utc=True, errors="coerce")
    if dates.hasnans:
        raise ValueError(
            f"{subject} holds {values[int(dates.isna().argmax())]!r}, which is neither a date nor ISO text such as "
            "'1995-04-03'. Convert it to real dates with pd.to_datetime(..., format=...)."
        )
    zones = {pd.Timestamp(value).tz for value in values}
    if None in zones and len(zones) > 1:
        raise ValueError(f"{subject} mixes dates with and without a time zone. Give all of them one, or none.")
    return dates.tz_convert(zones.pop() if len(zones) == 1 else "UTC")


def time_array(times: pd.Index) -> Array:
    return np.asarray(times.tz_convert(None) if getattr(times, "tz", None) else times)
