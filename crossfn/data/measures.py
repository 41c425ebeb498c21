"""Reading a column as numbers. Its role is fixed at fit, and later input is coerced to it or refused by name."""

import datetime
from collections.abc import Hashable
from typing import Literal, TypeAlias

import attrs
import numpy as np
import pandas as pd

from crossfn.core.labels import NUMBER_TYPES
from crossfn.core.messages import warn
from crossfn.core.roles import as_dates, time_array
from crossfn.core.spelling.dates import VARYING, DateForm
from crossfn.core.spelling.durations import DurationForm
from crossfn.core.spelling.numbers import NumberForm
from crossfn.core.spelling.spelling import Spelling
from crossfn.core.spelling.text import TRUTHS
from crossfn.core.values import Array
from crossfn.data.columns import Columns
from crossfn.data.fence import Fence
from crossfn.data.numbers import NUMBER_KINDS, as_floats

Role: TypeAlias = Literal["number", "duration", "date"]
DATE_PARTS = ("month", "day", "day_of_week", "hour")
# The largest float, of either width, stands for infinity in many files, and trees can hold nothing larger.
HUGE = 1e38
VAST, VAST_LIMIT = 1e30, 1e300  # where most of a column is above the first, as masses of stars are, the second serves
_POINT_FOR_THOUSANDS = Spelling(NumberForm(".", ","))


@attrs.frozen
class Measure:
    """A number, a duration (in seconds) or a date (in days since 1970, or one calendar `part` of it)."""

    source: Hashable
    role: Role = "number"
    zone: str | None = None
    part: str | None = None
    spelling: Spelling | None = None  # if it was text in training
    limit: float | None = None  # a number of this size or more is missing, as an infinite one is
    fence: Fence | None = None

    @property
    def sources(self) -> tuple[Hashable, ...]:
        return (self.source,)

    def read(self, columns: Columns) -> Array:
        values = self.read_unfenced(columns)
        return values if self.fence is None else self.fence.tamed(values)

    def read_unfenced(self, columns: Columns) -> Array:
        values = self.read_unlimited(columns)
        return values if self.limit is None else within_limit(values, self.limit)

    def read_unlimited(self, columns: Columns) -> Array:
        try:
            if self.role == "number":
                return self._numbers(columns)
            return self._days_or_part(columns) if self.role == "date" else self._seconds(columns)
        except (TypeError, ValueError, OverflowError) as error:
            raise ValueError(
                f"The column {self.source!r} held {self.role}s in training, and cannot be read so now: "
                f"{str(error).rstrip('.')}. Correct those values, or make them missing."
            ) from None

    def _numbers(self, columns: Columns) -> Array:
        if self.spelling is None and (cells := columns.cells(self.source, {float, int, bool})) is not None:
            return np.array(cells, dtype=float)
        values = columns[self.source]
        if self.spelling is not None and _kind(values) in "OU":
            numbers = as_floats(columns.typed(self.source, self.spelling))
        else:
            numbers = _plain_numbers(values)
            if self.spelling == _POINT_FOR_THOUSANDS and values.dtype.kind == "f" and values.notna().any():
                warn(
                    f"The column {self.source!r} was text such as '1.234,5' in training, and is floats now. If "
                    "read_csv has taken 250.000 for 250, read it with thousands='.' and decimal=',', or as text."
                )
        return numbers

    def _days_or_part(self, columns: Columns) -> Array:
        dates = columns.shared(("dates", self.source, self.zone, self.spelling), self._dates)
        if self.part is not None:
            return np.asarray(getattr(dates, self.part), dtype=float)
        instants = time_array(dates).astype("datetime64[us]", copy=False)
        return np.asarray((instants - np.datetime64(0, "us")) / np.timedelta64(1, "D"))

    def _dates(self, columns: Columns) -> pd.DatetimeIndex:
        """In the zone of training."""
        values = columns[self.source]
        if _kind(values) != "M":
            iso = DateForm(zone=None if self.zone is None else VARYING)
            values = columns.typed(self.source, self.spelling or Spelling(iso))
        dates = as_dates(values)
        if dates.isna().all():
            return dates
        if dates.tz is not None and self._goes_by_wall_clock:
            dates = dates.tz_localize(None)
        if dates.tz is not None and self.zone is None:
            raise ValueError("they had no time zone then, which .dt.tz_localize(None) restores")
        if dates.tz is None and self.zone is not None:
            raise ValueError(f"they had a time zone then, which .dt.tz_localize({self.zone!r}) restores")
        return dates.tz_convert(self.zone) if self.zone else dates

    @property
    def _goes_by_wall_clock(self) -> bool:
        form = None if self.spelling is None else self.spelling.form
        return isinstance(form, DateForm) and form.by_wall_clock

    def _seconds(self, columns: Columns) -> Array:
        values = columns[self.source]
        if _kind(values) != "m":
            values = columns.typed(self.source, self.spelling or Spelling(DurationForm()))
        elif isinstance(values.dtype, pd.ArrowDtype):
            values = values.astype(values.dtype.numpy_dtype)
        elif values.dtype == object:
            values = values.where(values.notna(), None)
        return np.asarray(np.asarray(pd.to_timedelta(values)) / np.timedelta64(1, "s"))


def within_limit(numbers: Array, limit: Array | float) -> Array:
    is_beyond = np.abs(numbers) >= limit
    return np.where(is_beyond, np.nan, numbers) if is_beyond.any() else numbers


def _plain_numbers(values: pd.Series) -> Array:
    """A column that training had as numbers. One odd cell makes read_csv give a later batch of it as text."""
    try:
        return as_floats(values)
    except ValueError:
        truths = values.astype(str).str.strip().str.lower().map(TRUTHS)
        return as_floats(Spelling(NumberForm()).read(values.astype(object).where(truths.isna(), truths)))


def measures(values: pd.Series, spelling: Spelling | None) -> list[Measure]:
    """How to read a column as numbers; nothing if it holds levels."""
    name = values.name
    if spelling is not None:
        return _of_text(name, spelling)
    kind = _kind(values)
    if kind == "c":
        raise ValueError(f"The column {name!r} holds complex numbers. Split it into real ones, or drop it.")
    if kind == "M" and values.notna().any():
        zone = _zone_name(as_dates(values).tz)
        return [Measure(name, "date", zone, part) for part in (None, *DATE_PARTS)]
    if kind == "m":
        return [Measure(name, "duration")]
    if kind == "M":
        return [Measure(name, "date")]
    return [Measure(name)] if kind in "fiub" else []


def _of_text(name: Hashable, spelling: Spelling) -> list[Measure]:
    form = spelling.form
    if not isinstance(form, DateForm):
        return [Measure(name, "number" if isinstance(form, NumberForm) else "duration", spelling=spelling)]
    if form.zone != VARYING:
        return [Measure(name, "date", form.zone, part, spelling) for part in (None, *DATE_PARTS)]
    # An offset names no zone, and may change with summer time. The hour is then the one that was written.
    local = attrs.evolve(spelling, form=attrs.evolve(form, by_wall_clock=True))
    parts = [Measure(name, "date", None, part, local) for part in DATE_PARTS]
    return [Measure(name, "date", "UTC", None, spelling), *parts]


def _kind(values: pd.Series) -> str:
    """numpy's letter for what the column holds, also where it holds objects."""
    dtype = values.dtype
    if isinstance(dtype, pd.PeriodDtype):
        return "M"
    holds_objects = dtype == object or "decimal" in dtype.name
    if not holds_objects or (len(values) and isinstance(values.iloc[0], str)):
        return str(dtype.kind)
    present = values.dropna().astype(object)
    held = pd.api.types.infer_dtype(present)
    if held in NUMBER_KINDS:
        return "f"
    if held.startswith("mixed") and all(isinstance(value, NUMBER_TYPES) for value in present):
        return "f"
    if held.startswith(("date", "period")):
        return "M"
    return "m" if "timedelta" in held else "O"


def _zone_name(zone: datetime.tzinfo | None) -> str | None:
    if zone is None:
        return None
    if isinstance(zone, datetime.timezone):
        zone = datetime.timezone(zone.utcoffset(None))  # without any name of its own
    # dateutil's zones and pytz's offsets print as calls, which cannot be stored as names.
    return "UTC" if "(" in str(zone) else str(zone)
