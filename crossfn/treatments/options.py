"""The settings of `treat()`."""

from collections.abc import Hashable, Iterable
from typing import Literal, TypeAlias

import attrs

from crossfn.core.values import Recipe, as_names, between, listing
from crossfn.data.variable import CODES

Interactions: TypeAlias = tuple[tuple[Hashable, ...], ...] | Literal["auto"]


def _as_codes(codes: str | Iterable[str] | None) -> tuple[Hashable, ...] | None:
    if codes is None:
        return None
    names = as_names(codes)
    if not names or not set(names) <= set(CODES):
        raise ValueError(f"treat() got codes={codes!r}. Pass some of {listing(CODES, 6)}.")
    return names


def _as_interactions(given: Iterable[Iterable[Hashable]]) -> Interactions:
    if isinstance(given, str) and given == "auto":
        return "auto"
    named = tuple(as_names(names) for names in as_names(given))
    if any(len(names) not in (2, 3) for names in named):
        raise ValueError(
            f"treat() got interactions={given!r}. Pass pairs or triples of column names, as in [('a', 'b')], or 'auto'."
        )
    return named


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Options(Recipe):
    codes: tuple[Hashable, ...] | None = attrs.field(default=None, converter=_as_codes)
    smoothing: float | Literal["auto"] = attrs.field(default="auto", validator=between(0, also=["auto"]))
    min_fraction: float = attrs.field(default=0.02, validator=between(0, 1))
    rare_count: int = attrs.field(default=0, validator=between(0, whole=True))
    collar: float | Literal["auto"] = attrs.field(default=0, validator=between(0, 0.5, strict=True, also=[0, "auto"]))
    scale: bool = False
    interactions: Interactions = attrs.field(default=(), converter=_as_interactions)
    time: bool = True
