"""The settings of `treat()`."""

from collections.abc import Hashable, Iterable
from typing import Literal

import attrs

from crossfn.core.values import Recipe, as_names, between, listing
from crossfn.treatments.design import CODES


def _as_codes(codes: str | Iterable[str] | None) -> tuple[Hashable, ...] | None:
    if codes is None:
        return None
    names = as_names(codes)
    if not names or not set(names) <= set(CODES):
        raise ValueError(f"treat() got codes={codes!r}. Pass some of {listing(CODES, 6)}.")
    return names


def _as_pairs(pairs: Iterable[Iterable[Hashable]]) -> tuple[tuple[Hashable, ...], ...]:
    named = tuple(as_names(pair) for pair in as_names(pairs))
    if any(len(pair) != 2 for pair in named):
        raise ValueError(f"treat() got interactions={pairs!r}. Pass pairs of column names, as in [('a', 'b')].")
    return named


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Options(Recipe):
    codes: tuple[Hashable, ...] | None = attrs.field(default=None, converter=_as_codes)
    smoothing: float | Literal["auto"] = attrs.field(default="auto", validator=between(0, also=["auto"]))
    min_fraction: float = attrs.field(default=0.02, validator=between(0, 1))
    rare_count: int = attrs.field(default=0, validator=between(0, whole=True))
    collar: float | Literal["auto"] = attrs.field(default=0, validator=between(0, 0.5, strict=True, also=[0, "auto"]))
    scale: bool = False
    interactions: tuple[tuple[Hashable, ...], ...] = attrs.field(default=(), converter=_as_pairs)
    time: bool = True
