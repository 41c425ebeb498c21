"""Recipes: frozen values that compare by their settings and print as the call that builds them."""

import numbers
from collections.abc import Hashable, Mapping
from typing import Any, ClassVar, TypeAlias

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


class Recipe:
    """Base of plans, losses and learners. `spelling` is the public name that builds one."""

    spelling: ClassVar[str] = ""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and (other is self or (attrs.has(type(self)) and _key(self) == _key(other)))

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        shown = [
            repr(value) if field.default is attrs.NOTHING or field.metadata.get("bare") else f"{field.name}={value!r}"
            for field in getattr(self, "__attrs_attrs__", ())
            if field.repr and _key(value := getattr(self, field.name)) != _key(field.default)
        ]
        return f"{self.spelling or type(self).__name__}({', '.join(shown)})"


def _key(value: Any) -> Any:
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


def between(low: float, high: float = np.inf, *, whole: bool = False, strict: bool = False, also: Any = ()) -> Any:
    """An attrs validator for a number in a range, or one of the values in `also`."""

    def validate(recipe: Recipe, field: Any, value: Any) -> None:
        if isinstance(value, Hashable) and value in also:
            return
        if isinstance(value, numbers.Real) and not isinstance(value, bool):
            number = float(value)
            inside = low < number < high if strict else low <= number <= high and number < np.inf
            if inside and (not whole or isinstance(value, numbers.Integral)):
                return
        above, below = ("above", "below") if strict else ("of at least", "at most")
        wanted = f"a {'whole ' * whole}number {above} {low}" + f" and {below} {high}" * (high < np.inf)
        raise ValueError(
            f"{recipe.spelling}() got {field.name}={value!r}. Pass {' or '.join([wanted, *map(repr, also)])}."
        )

    return validate


def as_names(names: Any) -> tuple[Any, ...]:
    """One column name, or several, as a tuple."""
    return tuple(names) if pd.api.types.is_list_like(names) else (names,)


def listing(items: Any, most: int = 5) -> str:
    """The first few of `items`, for a message."""
    items = [item.item() if isinstance(item, np.generic) else item for item in items]
    return ", ".join(map(repr, items[:most])) + f" and {len(items) - most} more" * (len(items) > most)
