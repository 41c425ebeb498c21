"""Reading a role (an outcome, weights, groups, times, strata) from a column name or an array."""

import datetime
from collections.abc import Hashable

import numpy as np
import pandas as pd

from crossfn.core.foreign import from_polars, is_polars
from crossfn.core.rows import Roles
from crossfn.core.values import Array, listing


def is_name(given: object) -> bool:
    return not pd.api.types.is_list_like(given)


def read_role(role: str, given: object, known: Roles, size: int) -> pd.Series:
    """The column that `given` names, or `given` itself: checked to have a value for each row."""
    if is_name(given):
        values = _as_column(role, _named_column(role, given, known))
    else:
        _check_index(role, given, known.index, size)
        values = _as_column(role, given)
    if len(values) != size:
        raise ValueError(f"The {role} has length {len(values)}, but the table has {size} rows. Pass a value a row.")
    if missing := int(values.isna().sum()):
        raise ValueError(f"The {role} is missing in {missing} of {size} rows. Drop those rows, or fill them in.")
    if values.dtype == object and not isinstance(values.iloc[0], str):
        return values.infer_objects()
    return values


def _named_column(role: str, name: Hashable, known: Roles) -> object:
    if name in known.named:
        return known.named[name]()
    columns = list(getattr(known.table, "columns", ()))
    if name in columns:
        return known.table[name]
    remedy = "Pass an array with a value a row."
    if names := [*known.named, *columns]:
        remedy = f"Name one of {listing(names, 12)}, or pass an array with a value a row."
    raise KeyError(f"The {role} {name!r} is not a column of the table. {remedy}")


def _check_index(role: str, given: object, index: pd.Index | None, size: int) -> None:
    if index is None or not isinstance(given, pd.Series | pd.DataFrame):
        return
    if len(given) == size and not given.index.equals(index):
        raise ValueError(
            f"The {role} is a Series whose index differs from the table's index. "
            "Use .loc[table.index] to pair them by label, or .to_numpy() to pair them by position."
        )


def _as_column(role: str, given: object) -> pd.Series:
    if is_polars(given):
        given = from_polars(given)
    if isinstance(given, pd.Series):
        return given
    if getattr(given, "ndim", 1) == 1:
        return pd.Series(given, copy=False)
    shape = getattr(given, "shape", ())
    if shape[1:] != (1,):
        raise ValueError(f"The {role} has shape {shape}. Pass one column, with a value a row.")
    if not isinstance(given, pd.DataFrame):
        return pd.Series(np.asarray(given).ravel(), copy=False)
    column = given.iloc[:, 0]
    # The default label 0 is no name, least of all that of a predictor.
    return column.rename(None) if isinstance(given.columns, pd.RangeIndex) else column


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


def parse_dates(values: list[object], subject: str) -> pd.DatetimeIndex:
    """Dates from date objects or ISO text. Other spellings are ambiguous, so nothing is guessed."""
    readable = [value if _may_be_a_date(value) else None for value in values]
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


def _may_be_a_date(value: object) -> bool:
    if isinstance(value, str):
        return value.strip()[:1].isdigit()  # pandas would also read "now" and "today"
    return isinstance(value, datetime.date | np.datetime64)


def time_array(times: pd.Index) -> Array:
    if isinstance(times, pd.DatetimeIndex) and times.tz is not None:
        times = times.tz_convert(None)
    return np.asarray(times)
