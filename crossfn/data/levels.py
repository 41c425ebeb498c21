"""Reading a column, or a pair of columns, as levels."""

import math
from collections.abc import Hashable, Iterable
from functools import cached_property
from itertools import repeat

import attrs
import numpy as np
import pandas as pd

from crossfn.core.labels import Label, distinct_labels, distinct_values, exact_number, is_text, plain, tidy
from crossfn.core.spelling.text import TRUTHS
from crossfn.core.values import Array
from crossfn.data.columns import FEW_ROWS, Columns
from crossfn.data.text_columns import READ_AS_TEXT

EXACT_BELOW = 2**53  # beyond this, floats skip whole numbers
# read_csv gives these as missing.
_READ_AS_MISSING = {"", "na", "n/a", "nan", "none", "null"}
OTHER_SPELLINGS = (*TRUTHS, "0", "1", *sorted(_READ_AS_MISSING))  # that may match a level with other letters


def _key(value: object) -> str | None:
    """Equal for 1545, 1545.0 and "1545"."""
    level = value if type(value) in (str, int) else plain(value)
    return None if level is None else str(level)


def _keys(levels: pd.Index) -> Iterable[str | None]:
    """`_key` of each level, with no Python call a level for the usual types."""
    values: list[str] = levels.to_numpy(dtype=object).tolist()
    if is_text(levels):
        return values
    return map(str if levels.dtype.kind in "iu" else _key, values)


def _loose_key(level: Label) -> Hashable:
    """Equal for levels that differ only in case, spaces or type: "Yes", " yes" and True; "0101" and 101.0."""
    if level is None or type(level) is int:
        return level
    text = tidy(str(level)).casefold()
    if text in TRUTHS:
        return TRUTHS[text]
    if text in _READ_AS_MISSING:
        return None
    if text.isdecimal() and len(text) < 100:
        return int(text)
    number = exact_number(text) if text[0] in "+-.0123456789" else None
    return text if number is None else number


def _looks_rounded(number: int) -> bool:
    """Whether it is what a program that holds numbers as floats would write."""
    return number in (int(float(number)), exact_number(repr(float(number))))


@attrs.frozen(eq=False, slots=False)
class Levels:
    """Reads a column as slots: 0 for missing, then one for each `known` level, and a last one for all others."""

    source: Hashable
    known: pd.Index
    knows_missing: bool
    is_loose: bool = True  # whether text that is no level may match one but for its case, spaces or type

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
        slots[None] = 0 if self.knows_missing else self._spelled_missing(slots)
        return slots

    def _spelled_missing(self, slots: dict[str | None, int]) -> int:
        """The one level that read_csv would give as missing, such as "None". If there is none, the last slot."""
        words = {form for word in _READ_AS_MISSING for form in (word, word.upper(), word.title(), "NaN")}
        found = [slots[word] for word in words if word in slots]
        return found[0] if len(found) == 1 and self.is_loose else self.size - 1

    @cached_property
    def _loose_slots(self) -> dict[Hashable, int]:
        """A key that several levels share matches none of them."""
        slots: dict[Hashable, int] = {}
        for slot, level in enumerate(map(plain, self.known.tolist()), 1):
            key = _loose_key(level)
            slots[key] = self.size - 1 if key in slots else slot
        if self.knows_missing:
            slots[None] = 0
        return slots

    @cached_property
    def _long_ids(self) -> dict[int, int]:
        return {
            key: slot for key, slot in self._loose_slots.items() if isinstance(key, int) and abs(key) >= EXACT_BELOW
        }

    @cached_property
    def _long_ids_as_floats(self) -> dict[float, int]:
        return {float(number): slot for number, slot in self._long_ids.items() if abs(number) < 1e300}

    @cached_property
    def _has_rounded_ids(self) -> bool:
        return all(_looks_rounded(number) for number in self._long_ids if abs(number) < 1e300)

    def _nearest(self, value: object) -> int:
        """The slot of a value that is no known level as it stands."""
        unseen = self.size - 1
        if type(value) is int and self.known.dtype.kind == "i" and abs(value) < EXACT_BELOW:
            return unseen
        if not self.is_loose and isinstance(value, str) and is_text(self.known):
            return unseen
        if isinstance(value, str) and tidy(value) in self._slots:
            return self._slots[tidy(value)]
        return self.loose_slot(_as_written(value))

    def loose_slot(self, value: object) -> int:
        """The slot of the one level that `value` matches but for case, spaces or type. If there is none, the last."""
        unseen = self.size - 1
        key = _loose_key(plain(value))
        if key is None and isinstance(value, str) and value.strip():  # a word such as "None" is a level of its own
            return self._loose_slots.get(None) or unseen
        if key in self._loose_slots:
            return self._loose_slots[key]
        if isinstance(key, int) and EXACT_BELOW <= abs(key) < 1e300 and float(key) in self._long_ids_as_floats:
            if self._has_rounded_ids:  # floats are all that was ever known of them
                return self._long_ids_as_floats[float(key)]
            if isinstance(value, float):
                raise ValueError(
                    f"The column {self.source!r} held long ids in training, and now holds floats, which have lost "
                    f"their last digits. A blank in the column does that. {READ_AS_TEXT}"
                )
        return unseen

    def read(self, columns: Columns) -> Array:
        codes, values, keys = columns.shared(("levels", self.source), self._distinct)
        slots = [*map(self._slots.get, keys, repeat(-1)), self._slots[None]]
        if -1 in slots:
            slots = [self._nearest(value) if slot < 0 else slot for slot, value in zip(slots, [*values, None])]
        return np.array(slots, dtype=np.intp)[codes]

    def _distinct(self, columns: Columns) -> tuple[Array | slice, list[object], list[str | None]]:
        """Each row's place among some values, where missing may come after them all, and those with their keys."""
        if (cells := columns.cells(self.source, {str, int})) is not None:
            return slice(-1), cells, list(map(_key, cells))
        column = _widened(columns[self.source])
        try:
            if len(column) < FEW_ROWS:  # for which factorising costs more than it saves
                values = column.tolist()
                return slice(-1), values, list(map(_key, values))
            codes, distinct = distinct_values(column)
            values = distinct.to_numpy(dtype=object).tolist()
            return codes, values, values if is_text(distinct) else list(_keys(distinct))
        except (TypeError, NotImplementedError) as error:
            raise _not_levels(column, error) from None


def _as_written(value: object) -> object:
    """A float32 0.1 that has come out of its column and into a record, as 0.1."""
    is_fraction = isinstance(value, float | np.float32) and math.isfinite(value) and not float(value).is_integer()
    if is_fraction and float(short := np.float32(value)) == value:  # type: ignore[arg-type]
        return float(str(short))
    return value


def _widened(values: pd.Series) -> pd.Series:
    """A float32 0.1 is the level 0.1, and not 0.10000000149."""
    dtype = values.cat.categories.dtype if isinstance(values.dtype, pd.CategoricalDtype) else values.dtype
    if dtype.kind != "f" or dtype.itemsize != 4:
        return values
    short = values.to_numpy(dtype=np.float32, na_value=np.nan)
    return pd.Series(short.astype(str).astype(float), values.index, name=values.name)


def _not_levels(values: pd.Series, error: Exception) -> ValueError:
    return ValueError(f"The column {values.name!r} holds values that cannot be levels ({error}). Make them text.")


def find_levels(values: pd.Series) -> tuple[Levels, Array]:
    """All the levels of a column, in order of appearance, and each row's slot."""
    try:
        codes, distinct = distinct_labels(_widened(values))
    except (TypeError, NotImplementedError) as error:
        raise _not_levels(values, error) from None
    codes += 1
    return Levels(values.name, distinct, True), codes


@attrs.frozen(eq=False, slots=False)
class Pair:
    """Reads two columns, or a pair and a third, as one. `known` has `left slot * right.size + right slot`."""

    left: "Levels | Pair"
    right: Levels
    known: pd.Index

    @property
    def sources(self) -> tuple[Hashable, ...]:
        return (*self.left.sources, self.right.source)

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
        left, right = (columns.shared(side, side.read) for side in (self.left, self.right))
        found = self.known.get_indexer(left * self.right.size + right)
        return np.asarray(found % self.size)


def paired(left: Levels | Pair, left_slots: Array, right: Levels | Pair, right_slots: Array) -> tuple[Pair, Array]:
    """All the levels of the two together, and each row's slot."""
    assert isinstance(right, Levels)
    slots, known = pd.factorize(left_slots.astype(np.int64) * right.size + right_slots)
    return Pair(left, right, pd.Index(known)), slots
