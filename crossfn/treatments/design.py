"""A fitted treatment as data, and how its variables are written from that."""

import zlib
from collections.abc import Hashable, Iterator, Mapping
from typing import TypeAlias

import attrs
import numpy as np

from crossfn.core.values import Array
from crossfn.data.levels import Levels, Pair
from crossfn.data.measures import Measure
from crossfn.data.names import Inputs
from crossfn.data.variable import Variable
from crossfn.treatments.baseline import Baseline

Reader: TypeAlias = Measure | Levels | Pair


@attrs.frozen(eq=False)
class Field:
    """One way of reading the table, and the variables that come of it."""

    reader: Reader
    variables: tuple[Variable, ...]
    baseline: Baseline | None = None
    first_fill: float = 0.0  # for a gap in a number, where a fit has no value to take the mean of


@attrs.frozen(eq=False)
class Schema:
    """Which variables a table gets."""

    inputs: Inputs
    fields: tuple[Field, ...]
    dropped: dict[Hashable, str]
    time: Hashable = None  # the column that was the task's time

    @property
    def variables(self) -> list[Variable]:
        return [variable for field in self.fields for variable in field.variables]


@attrs.frozen(eq=False, repr=False, slots=False)
class Design:
    schema: Schema
    # By variable name. For `clean`: its fill value and its collar's ends. For a code of levels: a value a slot.
    learned: Mapping[str, Array]
    scaling: Array | None  # each variable's centre, and its slope
    training_rows: int
    fingerprint: int


def write_field(field: Field, values: Array, learned: Mapping[str, Array], unwritten: Iterator[Array]) -> None:
    """Fill the next of the `unwritten` arrays with each variable of `field`, from the `values` that it read."""
    for variable, out in zip(field.variables, unwritten):
        if variable.code == "clean":
            write_clean(values, *learned[variable.name], out=out)
        elif variable.code in ("missing", "indicator"):
            write_flag(variable, values, out=out)
        else:
            write_code(learned[variable.name], values, out=out)


def write_clean(numbers: Array, fill: Array, low: Array, high: Array, *, out: Array) -> None:
    np.maximum(numbers, low, out=out)
    np.minimum(out, high, out=out)
    np.copyto(out, fill, where=~np.isfinite(numbers))


def write_flag(variable: Variable, values: Array, *, out: Array) -> None:
    out[:] = ~np.isfinite(values) if variable.code == "missing" else values == variable.which


def write_code(code: Array, places: Array, *, out: Array) -> None:
    code.take(places, out=out, mode="clip")  # "clip" spares numpy a buffer. No place is out of range


def scaled(table: Array, scaling: Array | None) -> Array:
    """A table with a row a variable, scaled in place."""
    if scaling is not None:
        with np.errstate(over="ignore", invalid="ignore"):
            table -= scaling[0, :, None]
            table *= scaling[1, :, None]
        np.nan_to_num(table, copy=False)
    return table


def digest(values: Array) -> int:
    """A sum that no order of the rows changes: of slots, which tells their counts, or of numbers' bits."""
    if values.dtype.kind == "f":
        return int(np.where(np.isnan(values), 0, values).view(np.uint64).sum())
    return int(values.sum(dtype=np.int64))


def fingerprint(digests: list[int]) -> int:
    return zlib.crc32(repr(digests).encode())
