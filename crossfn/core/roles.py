"""Reading a role (an outcome, weights, groups, times, strata) from a column name or an array."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from crossfn.core.foreign import from_polars, is_polars
from crossfn.core.labels import distinct_labels
from crossfn.core.messages import warn
from crossfn.core.rows import Roles
from crossfn.core.spelling.choice import Reading, examine
from crossfn.core.spelling.dates import DateForm
from crossfn.core.spelling.spelling import Spelling
from crossfn.core.spelling.text import spread_sample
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
    codes, labels = distinct_labels(values)
    return pd.Categorical.from_codes(codes, pd.Index(np.asarray(labels)), validate=False)


def as_times(values: pd.Series) -> pd.Index:
    """Numbers, dates or durations, whose order is beyond doubt."""
    return read_times(values)[0]


def read_times(values: pd.Series) -> tuple[pd.Index, Spelling | None]:
    """The same, with their spelling if they were text."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(values.cat.categories.dtype)
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    if values.dtype.kind in "iufb":
        numbers = np.array(values, dtype=float if values.dtype.kind in "fb" else np.int64)
        if not np.isfinite(numbers).all():
            raise ValueError("The time is infinite in some rows. Drop those rows, or give them real times.")
        return pd.Index(numbers), None
    if values.dtype.kind == "m":
        return pd.TimedeltaIndex(values).copy(deep=True), None
    if values.dtype.kind == "M" or pd.api.types.infer_dtype(values).startswith("date"):
        return as_dates(values).copy(deep=True), None
    if spread_sample(values, 100).astype(str).str.fullmatch("(19|20)[0-9]{6}").all():  # ISO's form without dashes
        return pd.Index(Spelling(DateForm()).read(values)), Spelling(DateForm())
    typed, spelling = read_spelled("time", values, "numbers or real dates, with pd.to_datetime(..., format=...)")
    return pd.Index(typed), spelling


def read_spelled(role: str, values: pd.Series, wanted: str) -> tuple[pd.Series, Spelling]:
    """A role that is given as text. Unlike a predictor, it can have no gap and no doubt."""
    reading = examine(values, digits_are_codes=False)
    if reading.spelling is None:
        problem = reading.doubt or f"holds {listing(values.iloc[:1])}. Convert it to {wanted}"
        raise ValueError(f"The {role} {problem}.")
    return complete(role, values, reading), reading.spelling


def complete(role: str, values: pd.Series, reading: Reading) -> pd.Series:
    """The values of a role that has a spelling."""
    assert reading.spelling is not None
    unread = np.flatnonzero(reading.typed.isna())
    if len(unread):
        raise ValueError(
            f"The {role} holds {listing([values.iloc[unread[0]]])} in row {listing([values.index[unread[0]]])}, which "
            f"is not {reading.spelling.form}. Correct or drop such rows, of which there are {len(unread):,}."
        )
    if reading.doubt is not None:
        warn(f"The {role} {reading.doubt}.")
    return reading.typed.set_axis(values.index).rename(values.name)


def as_dates(values: pd.Series) -> pd.DatetimeIndex:
    """A column of dates of any dtype, or of date objects."""
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    if values.dtype.kind == "M" and not isinstance(values.dtype, pd.ArrowDtype):
        return pd.DatetimeIndex(values)
    codes, distinct = pd.factorize(values)
    moments = [value.start_time if isinstance(value, pd.Period) else pd.Timestamp(value) for value in distinct.tolist()]
    zones = list({str(moment.tz): moment.tz for moment in moments}.values())  # dateutil's cannot be hashed
    if None in zones and len(zones) > 1:
        raise ValueError(f"The column {values.name!r} mixes dates with and without a time zone. Give all one, or none.")
    instants = [moment.to_datetime64() for moment in moments]
    dates = pd.DatetimeIndex(np.array(instants, dtype="datetime64[us]"), tz="UTC")
    return dates.tz_convert(zones.pop() if len(zones) == 1 else "UTC").take(codes, fill_value=pd.NaT)


def time_array(times: pd.Index) -> Array:
    if isinstance(times, pd.DatetimeIndex) and times.tz is not None:
        times = times.tz_convert(None)
    return np.asarray(times)
