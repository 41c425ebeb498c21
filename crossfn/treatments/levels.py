"""Reading a column, or a pair of columns, as levels."""

import datetime
import decimal
import math
import numbers
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from itertools import repeat
from typing import Any, TypeAlias

import attrs
import numpy as np
import pandas as pd

from crossfn.core.values import Array

NUMBER_TYPES = (numbers.Real, decimal.Decimal, np.bool_)
Columns: TypeAlias = Mapping[Hashable, pd.Series]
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
    if isinstance(value, NUMBER_TYPES) and not isinstance(value, np.timedelta64) and math.isfinite(value):
        return int(value) if value == int(value) else float(value)  # type: ignore[arg-type]
    if isinstance(value, datetime.date | np.datetime64):
        moment = pd.Timestamp(value)
        return str(moment if moment.tz is None else moment.tz_convert("UTC")).removesuffix(" 00:00:00")
    return str(value)


def _key(value: object) -> str | None:
    """Equal for 1545, 1545.0 and "1545"."""
    level = value if type(value) in (str, int) else plain(value)
    return None if level is None else str(level)


def _keys(levels: pd.Index) -> Iterable[str | None]:
    """`_key` of each level, with no Python call a level for the usual types."""
    values: list[str] = levels.to_numpy(dtype=object).tolist()
    if _is_text(levels):
        return values
    return map(str if levels.dtype.kind in "iu" else _key, values)


def _is_text(levels: pd.Index) -> bool:
    return bool(levels.inferred_type == "string")


def exact_number(level: Level) -> decimal.Decimal | None:
    """The exact number that a level is or spells. Floats would merge long ids."""
    text = str(level).lower()
    try:
        number = decimal.Decimal({"true": "1", "false": "0"}.get(text, text))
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
        if slot == 0:
            return "missing"
        if slot == self.size - 1:
            return "rare"
        return str(plain(self.known[slot - 1]))

    def keeping(self, kept: Array) -> "Levels":
        return Levels(self.source, self.known[kept[1:-1]], bool(kept[0]))

    @cached_property
    def _slots(self) -> dict[str | None, int]:
        slots = dict(zip(_keys(self.known), range(1, self.size)))
        return slots | {None: 0 if self.knows_missing else self.size - 1}

    @cached_property
    def _slots_by_number(self) -> dict[tuple[bool, decimal.Decimal | None], int]:
        """For codes that have drifted between text and numbers: 2134 for "02134", "1545.0" for 1545."""
        slots: dict[tuple[bool, decimal.Decimal | None], int] = {}
        for slot, level in enumerate(map(plain, self.known.tolist()), 1):
            if (number := exact_number(level)) is not None:
                slots[isinstance(level, str), number] = slot
        return slots

    def _drifted(self, value: object) -> int:
        unseen = self.size - 1
        if isinstance(value, str) and _is_text(self.known):
            return unseen
        if type(value) is int and self.known.dtype.kind == "i":
            return unseen
        level = plain(value)
        number = exact_number(level)
        as_number = self._slots_by_number.get((False, number))
        as_text = None if isinstance(level, str) else self._slots_by_number.get((True, number))
        return as_number or as_text or unseen

    def read(self, columns: Columns) -> Array:
        values = _widened(columns[self.source])
        try:
            if len(values) < 20:  # for which factorising costs more than it saves
                return self._slots_of(values, map(_key, values.tolist()))[:-1]
            codes, distinct = _factorize(values)
            return np.asarray(self._slots_of(distinct, _keys(distinct))[codes])
        except TypeError as error:
            raise _not_levels(values, error) from None

    def _slots_of(self, values: pd.Series | pd.Index, keys: Iterable[str | None]) -> Array:
        """The slot of each value, and last that of a missing one."""
        slots = np.fromiter(map(self._slots.get, [*keys, None], repeat(-1)), dtype=np.intp, count=len(values) + 1)
        unseen = np.flatnonzero(slots < 0)
        if len(unseen):
            slots[unseen] = [self._drifted(value) for value in values.array[unseen].to_numpy(dtype=object)]
        return slots


def _widened(values: pd.Series) -> pd.Series:
    """A float32 0.1 is the level 0.1, and not 0.10000000149."""
    return values.astype(str).astype(float) if values.dtype == np.float32 else values


def _factorize(values: pd.Series) -> tuple[Array, pd.Index]:
    try:
        codes, distinct = pd.factorize(values)
    except (TypeError, NotImplementedError) as error:
        raise _not_levels(values, error) from None
    if isinstance(distinct, pd.CategoricalIndex):
        distinct = distinct.categories.take(distinct.codes)
    return codes, distinct


def _not_levels(values: pd.Series, error: Exception) -> ValueError:
    return ValueError(f"The column {values.name!r} holds values that cannot be levels ({error}). Make them text.")


def find_levels(values: pd.Series) -> tuple[Levels, Array]:
    """All the levels of a column, in order of appearance, and each row's slot."""
    codes, distinct = _factorize(_widened(values))
    if distinct.dtype.kind not in "iub" and not _is_text(distinct):  # several may spell one level
        merged, _ = pd.factorize(np.array([*_keys(distinct)], dtype=object))
        _, first = np.unique(merged, return_index=True)
        codes = np.append(merged, -1)[codes]
        distinct = distinct[first[merged[first] >= 0]]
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
    first, first_slots = find_levels(left)
    second, second_slots = find_levels(right)
    codes, known = pd.factorize(first_slots * second.size + second_slots)
    return Pair(first, second, pd.Index(known)), codes
