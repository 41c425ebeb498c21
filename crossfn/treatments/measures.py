"""Reading a column as numbers. Its role is fixed at fit, and later input is coerced to it or refused by name."""

import datetime
from collections.abc import Hashable
from typing import Literal

import attrs
import numpy as np
import pandas as pd

from crossfn.core.roles import parse_dates, time_array
from crossfn.core.values import Array
from crossfn.data.numbers import NUMBER_KINDS, as_floats
from crossfn.treatments.levels import NUMBER_TYPES, Columns, exact_number, plain

DATE_PARTS = ("month", "day", "day_of_week", "hour")


@attrs.frozen
class Measure:
    """A number, a duration (in seconds) or a date (in days since 1970, or one calendar `part` of it)."""

    source: Hashable
    role: Literal["number", "duration", "date"] = "number"
    zone: str | None = None
    part: str | None = None

    @property
    def sources(self) -> tuple[Hashable, ...]:
        return (self.source,)

    def read(self, columns: Columns) -> Array:
        values = columns[self.source]
        try:
            if self.role == "number":
                return as_floats(values)
            if values.isna().all():
                return np.full(len(values), np.nan)
            return self._date(values) if self.role == "date" else _seconds(values)
        except (TypeError, ValueError, OverflowError) as error:
            raise ValueError(
                f"The column {self.source!r} held {self.role}s in training, and cannot be read so now: "
                f"{str(error).rstrip('.')}. Correct those values, or make them missing."
            ) from None

    def _date(self, values: pd.Series) -> Array:
        dates = _dates(values)
        if dates.tz is not None and self.zone is None:
            raise ValueError("they had no time zone then, which .dt.tz_localize(None) restores")
        if dates.tz is None and self.zone is not None:
            raise ValueError(f"they had a time zone then, which .dt.tz_localize({self.zone!r}) restores")
        if self.part is not None:
            local = dates.tz_convert(self.zone) if self.zone else dates
            return np.asarray(getattr(local, self.part), dtype=float)
        instants = time_array(dates).astype("datetime64[us]")
        return np.asarray((instants - np.datetime64(0, "us")) / np.timedelta64(1, "D"))


def _dates(values: pd.Series) -> pd.DatetimeIndex:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    if values.dtype.kind == "M" and not isinstance(values.dtype, pd.ArrowDtype):
        return pd.DatetimeIndex(values)
    codes, distinct = pd.factorize(values)
    return parse_dates(distinct.tolist(), f"The column {values.name!r}").take(codes, fill_value=pd.NaT)


def _seconds(values: pd.Series) -> Array:
    if values.dtype.kind != "m":
        values = values.astype(object).where(values.notna(), None)
        if any(exact_number(plain(value)) is not None for value in values.unique()):
            raise ValueError("plain numbers have no unit")
    elif isinstance(values.dtype, pd.ArrowDtype):
        values = values.astype(values.dtype.numpy_dtype)
    return np.asarray(np.asarray(pd.to_timedelta(values)) / np.timedelta64(1, "s"))


def measures(values: pd.Series) -> list[Measure]:
    """How to read a column as numbers; nothing if it holds levels. Text is always levels: nothing is guessed."""
    name, kind = values.name, _kind(values)
    if kind == "c":
        raise ValueError(f"The column {name!r} holds complex numbers. Split it into real ones, or drop it.")
    if kind == "M" and values.notna().any():
        zone = _zone_name(_dates(values).tz)
        return [Measure(name, "date", zone, part) for part in (None, *DATE_PARTS)]
    if kind == "m":
        return [Measure(name, "duration")]
    return [Measure(name)] if kind in "fiubM" else []


def _kind(values: pd.Series) -> str:
    """numpy's letter for what the column holds, also where it holds objects."""
    dtype = values.dtype
    if isinstance(dtype, pd.PeriodDtype):
        return "M"
    holds_objects = dtype == object or "decimal" in dtype.name
    if not holds_objects or isinstance(values.iloc[0], str):
        return str(dtype.kind)
    present = values.dropna().astype(object)
    held = pd.api.types.infer_dtype(present)
    if held in NUMBER_KINDS:
        return "f"
    if held.startswith("mixed") and all(isinstance(value, NUMBER_TYPES) for value in present):
        return "f"
    if held.startswith("date"):
        return "M"
    return "m" if "timedelta" in held else "O"


def _zone_name(zone: datetime.tzinfo | None) -> str | None:
    if zone is None:
        return None
    if isinstance(zone, datetime.timezone):
        zone = datetime.timezone(zone.utcoffset(None))  # without any name of its own
    # dateutil's zones and pytz's offsets print as calls, which cannot be stored as names.
    return "UTC" if "(" in str(zone) else str(zone)
