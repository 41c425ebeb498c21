"""Recipes: frozen values that compare by their settings and print as the call that builds them."""

import numbers
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, TypeAlias

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Setting: TypeAlias = "attrs.Attribute[Any]"

# Marks a setting that is printed without its name, as in kfold(3).
BARE = {"bare": True}


class Recipe:
    """Base of plans, losses and learners. `spelling` is the public name that builds one."""

    spelling: ClassVar[str] = ""

    def __eq__(self, other: object) -> bool:
        if other is self:
            return True
        return type(other) is type(self) and attrs.has(type(self)) and _key(self) == _key(other)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        arguments = []
        for setting in settings_of(self):
            value = getattr(self, setting.name)
            if _key(value) == _key(setting.default):
                continue
            if setting.default is attrs.NOTHING or setting.metadata.get("bare"):
                arguments.append(repr(value))
            else:
                arguments.append(f"{setting.name}={value!r}")
        return f"{self.spelling or type(self).__name__}({', '.join(arguments)})"


def settings_of(recipe: Recipe) -> list[Setting]:
    """The fields that a user sets."""
    kind = type(recipe)
    if not attrs.has(kind):
        return []
    return [field for field in attrs.fields(kind) if field.repr]


def _key(value: Any) -> object:
    """`value` as nested lists, which `==` can compare even where it holds arrays or estimators."""
    if attrs.has(type(value)):
        return [type(value), _key(attrs.asdict(value, recurse=False))]
    if isinstance(value, Mapping):
        return [(name, _key(item)) for name, item in value.items()]
    if isinstance(value, np.ndarray | pd.Series | pd.Index):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [_key(item) for item in value]
    if hasattr(value, "get_params") and not isinstance(value, type):
        return [type(value), _key(value.get_params(deep=False))]
    return value


def between(
    low: float, high: float = np.inf, *, whole: bool = False, strict: bool = False, also: Sequence[Hashable] = ()
) -> Callable[[Recipe, Setting, object], None]:
    """An attrs validator for a number in a range, or one of the values in `also`."""

    def is_allowed(value: object) -> bool:
        if isinstance(value, Hashable) and value in also:
            return True
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            return False
        if whole and not isinstance(value, numbers.Integral):
            return False
        number = float(value)
        if strict:
            return low < number < high
        return low <= number <= high and number < np.inf

    def validate(recipe: Recipe, setting: Setting, value: object) -> None:
        if is_allowed(value):
            return
        kind = "a whole number" if whole else "a number"
        above, below = ("above", "below") if strict else ("of at least", "at most")
        wanted = f"{kind} {above} {low}"
        if high < np.inf:
            wanted += f" and {below} {high}"
        choices = " or ".join([wanted, *map(repr, also)])
        raise ValueError(f"{recipe.spelling}() got {setting.name}={value!r}. Pass {choices}.")

    return validate


def as_names(names: object) -> tuple[Hashable, ...]:
    """One column name, or several, as a tuple."""
    if isinstance(names, Iterable) and pd.api.types.is_list_like(names):
        return tuple(names)
    return (names,)


def listing(items: Iterable[object], most: int = 5) -> str:
    """The first few of `items`, for a message."""
    plain = [item.item() if isinstance(item, np.generic) else item for item in items]
    text = ", ".join(map(repr, plain[:most]))
    if len(plain) > most:
        text += f" and {len(plain) - most} more"
    return text
