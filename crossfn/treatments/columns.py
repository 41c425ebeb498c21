"""Reading columns. A column's role is fixed at fit, and later input is coerced to it or refused by name."""

import datetime
import decimal
import math
import numbers
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from itertools import repeat
from typing import Any, Literal, TypeAlias

import attrs
import numpy as np
import pandas as pd

from crossfn.core.roles import parse_dates
from crossfn.core.values import Array
from crossfn.learning.tables import NUMBER_KINDS, as_floats

Columns: TypeAlias = Mapping[Hashable, pd.Series]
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
        if (dates.tz is None) != (self.zone is None):
            had, fix = ("no", "None") if self.zone is None else ("a", repr(self.zone))
            raise ValueError(f"they had {had} time zone then, which .dt.tz_localize({fix}) restores")
        if self.part is not None:
            return np.asarray(getattr(dates.tz_convert(self.zone) if self.zone else dates, self.part), dtype=float)
        instants = np.asarray(dates.tz_convert(None) if self.zone else dates).astype("datetime64[us]")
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
        if any(_number(plain(value)) is not None for value in values.unique()):
            raise ValueError("plain numbers have no unit")
    elif isinstance(values.dtype, pd.ArrowDtype):
        values = values.astype(values.dtype.numpy_dtype)
    return np.asarray(np.asarray(pd.to_timedelta(values)) / np.timedelta64(1, "s"))


def measures(values: pd.Series) -> list[Measure]:
    """How to read a column as numbers; nothing if it holds levels. Text is always levels: nothing is guessed."""
    name, dtype = values.name, values.dtype
    kind = "M" if isinstance(dtype, pd.PeriodDtype) else dtype.kind
    if (dtype == object or "decimal" in dtype.name) and not isinstance(values.iloc[0], str):
        held = pd.api.types.infer_dtype(values.dropna().astype(object))
        if held.startswith("mixed") and all(isinstance(value, _NUMBERS) for value in values.dropna()):
            held = "floating"
        kind = "f" if held in NUMBER_KINDS else "M" if held.startswith("date") else "m" if "timedelta" in held else "O"
    if kind == "c":
        raise ValueError(f"The column {name!r} holds complex numbers. Split it into real ones, or drop it.")
    if kind != "M" or values.isna().all():
        return [Measure(name, "duration" if kind == "m" else "number")] if kind in "fiubmM" else []
    zone = _zone_name(_dates(values).tz)
    return [Measure(name, "date", zone, part) for part in (None, *DATE_PARTS)]


def _zone_name(zone: datetime.tzinfo | None) -> str | None:
    # dateutil's zones and pytz's offsets print as calls, which cannot be stored as names.
    zone = datetime.timezone(zone.utcoffset(None)) if isinstance(zone, datetime.timezone) else zone
    return None if zone is None else "UTC" if "(" in str(zone) else str(zone)


_NUMBERS = (numbers.Real, decimal.Decimal, np.bool_)
Level: TypeAlias = str | int | float | bool | None


def plain(value: Any) -> Level:
    """A value as one of JSON's types. Missing, however spelled, is None."""
    if isinstance(value, str):
        return str(value)
    if not pd.api.types.is_scalar(value):
        hash(value)  # a list or a dict is no level
    elif pd.isna(value):
        return None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, _NUMBERS) and not isinstance(value, np.timedelta64) and math.isfinite(value):
        return int(value) if value == int(value) else float(value)  # type: ignore[arg-type]
    if isinstance(value, datetime.date | np.datetime64):
        moment = pd.Timestamp(value)
        return str(moment if moment.tz is None else moment.tz_convert("UTC")).removesuffix(" 00:00:00")
    return str(value)


def _key(value: Any) -> str | None:
    """Equal for 1545, 1545.0 and "1545"."""
    level = value if type(value) in (str, int) else plain(value)
    return None if level is None else str(level)


def _keys(levels: pd.Index) -> Iterable[str | None]:
    """`_key` of each level, with no Python call a level for the usual types."""
    values = levels.to_numpy(dtype=object).tolist()
    return values if _is_text(levels) else map(str if levels.dtype.kind in "iu" else _key, values)


def _is_text(levels: pd.Index) -> bool:
    return bool(levels.inferred_type == "string")


def _number(level: Level) -> decimal.Decimal | None:
    """The exact number that a level is or spells. Floats would merge long ids."""
    try:
        number = decimal.Decimal({"true": "1", "false": "0"}.get(text := str(level).lower(), text))
    except decimal.InvalidOperation:
        return None
    return number if number.is_finite() else None


@attrs.frozen(eq=False, slots=False)
class Levels:
    """Reads a column as slots: 0 for missing, then one for each `known` level, and a last one for all others."""

    source: Hashable
    known: pd.Index
    knows_missing: bool

    @property
    def sources(self) -> tuple[Hashable, ...]:
        return (self.source,)

    @property
    def size(self) -> int:
        return len(self.known) + 2

    def label(self, slot: int) -> str:
        return "missing" if slot == 0 else "rare" if slot == self.size - 1 else str(plain(self.known[slot - 1]))

    def keeping(self, kept: Array) -> "Levels":
        return Levels(self.source, self.known[kept[1:-1]], bool(kept[0]))

    @cached_property
    def _slots(self) -> dict[str | None, int]:
        slots = dict(zip(_keys(self.known), range(1, self.size)))
        return slots | {None: 0 if self.knows_missing else self.size - 1}

    @cached_property
    def _slots_by_number(self) -> dict[tuple[bool, decimal.Decimal | None], int]:
        """For codes that have drifted between text and numbers: 2134 for "02134", "1545.0" for 1545."""
        levels = enumerate(map(plain, self.known.tolist()), 1)
        return {(isinstance(level, str), n): slot for slot, level in levels if (n := _number(level)) is not None}

    def _drifted(self, value: Any) -> int:
        if (isinstance(value, str) and _is_text(self.known)) or (type(value) is int and self.known.dtype.kind == "i"):
            return self.size - 1
        slots, number = self._slots_by_number, _number(level := plain(value))
        as_text = None if isinstance(level, str) else slots.get((True, number))
        return slots.get((False, number)) or as_text or self.size - 1

    def read(self, columns: Columns) -> Array:
        values = _widened(columns[self.source])
        few = len(values) < 20  # for which factorising costs more than it saves
        codes, distinct = (slice(-1), values) if few else _factorize(values)
        try:
            keys = [*(map(_key, values.tolist()) if few else _keys(distinct)), None]
        except TypeError as error:
            raise _not_levels(values, error) from None
        slots = np.fromiter(map(self._slots.get, keys, repeat(-1)), dtype=np.intp, count=len(keys))
        if len(unseen := np.flatnonzero(slots < 0)):
            slots[unseen] = [self._drifted(value) for value in distinct.array[unseen].to_numpy(dtype=object)]
        return slots[codes]


def _widened(values: pd.Series) -> pd.Series:
    """A float32 0.1 is the level 0.1, and not 0.10000000149."""
    return values.astype(str).astype(float) if values.dtype == np.float32 else values


def _factorize(values: pd.Series) -> tuple[Array, pd.Index]:
    try:
        codes, distinct = pd.factorize(values)
    except (TypeError, NotImplementedError) as error:
        raise _not_levels(values, error) from None
    return codes, distinct.categories.take(distinct.codes) if isinstance(distinct, pd.CategoricalIndex) else distinct


def _not_levels(values: pd.Series, error: Exception) -> ValueError:
    return ValueError(f"The column {values.name!r} holds values that cannot be levels ({error}). Make them text.")


def find_levels(values: pd.Series) -> tuple[Levels, Array]:
    """All the levels of a column, in order of appearance, and each row's slot."""
    codes, distinct = _factorize(_widened(values))
    if distinct.dtype.kind not in "iub" and not _is_text(distinct):  # several may spell one level
        merged, _ = pd.factorize(np.array([*_keys(distinct)], dtype=object))
        first = np.unique(merged, return_index=True)[1]
        codes, distinct = np.append(merged, -1)[codes], distinct[first[merged[first] >= 0]]
    codes += 1
    return Levels(values.name, distinct, True), codes


@attrs.frozen(eq=False, slots=False)
class Pair:
    """Reads two columns as the slots of one. `known` holds `left slot * right.size + right slot`."""

    left: Levels
    right: Levels
    known: pd.Index

    @property
    def sources(self) -> tuple[Hashable, ...]:
        return (self.left.source, self.right.source)

    @property
    def source(self) -> str:
        return f"{self.left.source}_x_{self.right.source}"

    @property
    def size(self) -> int:
        return len(self.known) + 1

    def label(self, slot: int) -> str:
        if slot == self.size - 1:
            return "rare"
        left, right = divmod(int(self.known[slot]), self.right.size)
        return f"{self.left.label(left)}_x_{self.right.label(right)}"

    def keeping(self, kept: Array) -> "Pair":
        return Pair(self.left, self.right, self.known[kept[:-1]])

    def read(self, columns: Columns) -> Array:
        found = self.known.get_indexer(self.left.read(columns) * self.right.size + self.right.read(columns))
        return np.asarray(found % self.size)


def find_pairs(left: pd.Series, right: pd.Series) -> tuple[Pair, Array]:
    (first, first_slots), (second, second_slots) = find_levels(left), find_levels(right)
    codes, known = pd.factorize(first_slots * second.size + second_slots)
    return Pair(first, second, pd.Index(known)), codes


Reader: TypeAlias = Measure | Levels | Pair
