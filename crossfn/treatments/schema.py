"""Settling: which variables a table gets, decided from its predictors alone."""

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING

import attrs
import numpy as np
import pandas as pd

from crossfn.core.values import Array, listing
from crossfn.learning.tables import Inputs, as_frame, locate, safe_names
from crossfn.learning.task import Task
from crossfn.treatments.columns import Columns, Levels, Measure, Pair, Reader, find_levels, find_pairs, measures

if TYPE_CHECKING:
    from crossfn.treatments.treat import Treat

CODES = ("clean", "missing", "indicator", "prevalence", "impact", "deviation")
OUTCOME_CODES = ("impact", "deviation")
MOST_INDICATORS = 10_000


@attrs.frozen
class Variable:
    name: str
    source: Hashable
    code: str
    which: int = 0  # an indicator's slot, or an impact's class
    saw_outcome: bool = False


@attrs.frozen(eq=False)
class Field:
    """One way of reading the table, and the variables that come of it."""

    reader: Reader
    variables: tuple[Variable, ...]


@attrs.frozen(eq=False)
class Schema:
    inputs: Inputs
    fields: tuple[Field, ...]
    dropped: dict[Hashable, str]

    @property
    def variables(self) -> list[Variable]:
        return [variable for field in self.fields for variable in field.variables]


def survey(recipe: "Treat", task: Task) -> tuple[Schema, list[Array | None]]:
    """The schema, and for each field of levels its rows' slots, so that no column is factorised twice."""
    codes = recipe.codes or [code for code in CODES[:5] if task.outcome is not None or code != "impact"]
    if needs_outcome := [code for code in codes if code in OUTCOME_CODES]:
        task.need_outcome(f"The code {listing(needs_outcome)}")
    frame = as_frame(task.x)
    locate(pd.Index([name for pair in recipe.interactions for name in pair], dtype=object).unique(), frame)
    live = slice(None) if task.weights is None else task.weights > 0
    found: list[tuple[Field, Array | None]] = []
    dropped: dict[Hashable, str] = {}
    indicators = 0
    columns = dict(frame.items())
    for reader, slots in _readers(columns, task, recipe.interactions):
        if isinstance(reader, Measure):
            offered, reason = _of_measure(reader, reader.read(columns)[live], reader.source in task.notes)
        else:
            assert slots is not None
            reader, slots, counts = _pooled(reader, slots, live, recipe.rare_count)
            offered, reason = _of_levels(reader, counts, recipe.min_fraction if "indicator" in codes else 2, task)
        variables = tuple(variable for variable in offered if variable.code in codes)
        if (indicators := indicators + sum(variable.code == "indicator" for variable in variables)) > MOST_INDICATORS:
            raise _too_many(reader)
        if variables:
            found.append((Field(reader, variables), slots))
        elif not getattr(reader, "part", None):
            dropped[reader.source] = reason or "none of the codes asked for applies to it"
    fields = _finished([field for field, _ in found], recipe.scale and task.outcome is not None)
    for field in fields:
        dropped.pop(field.reader.source, None)
    return Schema(Inputs.of(task.x), fields, dropped), [slots for _, slots in found]


def _readers(
    columns: Columns, task: Task, pairs: tuple[tuple[Hashable, ...], ...]
) -> Iterator[tuple[Reader, Array | None]]:
    categorical = set(task.categorical)
    for name, values in columns.items():
        numeric = [] if name in categorical else measures(values)
        yield from ((measure, None) for measure in numeric)
        if not numeric:
            yield find_levels(values)
    for left, right in pairs:
        yield find_pairs(columns[left], columns[right])


def _of_measure(reader: Measure, values: Array, derived: bool) -> tuple[list[Variable], str | None]:
    stem = str(reader.source) if reader.part is None else f"{reader.source}_{reader.part}"
    finite = np.isfinite(values)
    present = values if finite.all() else values[finite]
    if not len(present):
        return [], "it is all missing"
    # An earlier treatment's variable is kept even if constant, which there may depend on the outcome.
    clean = [Variable(stem, reader.source, "clean")] * bool(derived or present.min() < present.max())
    missing = [Variable(f"{stem}_missing", reader.source, "missing")] * (present is not values and not reader.part)
    return clean + missing, None if clean or missing else "it is constant"


def _pooled(
    reader: Levels | Pair, slots: Array, live: Array | slice, rare_count: int
) -> tuple[Levels | Pair, Array, Array]:
    """Moves the levels of at most `rare_count` rows into the last slot. Gives the slots and their counts too."""
    counts = np.bincount(slots[live], minlength=reader.size)
    kept, small = counts > rare_count, np.min_scalar_type(-reader.size)
    if isinstance(reader, Levels) and kept[1:-1].all() and (kept[0] or slots.min() > 0):
        return attrs.evolve(reader, knows_missing=bool(kept[0])), slots.astype(small), counts
    pooled = reader.keeping(kept)
    first = int(isinstance(reader, Levels) and not kept[0])  # slot 0 stays reserved for missing
    moved = np.where(kept, np.cumsum(kept) - 1 + first, pooled.size - 1).astype(small)
    return pooled, moved[slots], np.bincount(moved, counts, pooled.size)


def _of_levels(
    reader: Levels | Pair, counts: Array, min_fraction: float, task: Task
) -> tuple[list[Variable], str | None]:
    source = reader.source
    if np.count_nonzero(counts) == 1:
        only = reader.label(int(counts.argmax()))
        all_missing = only == "missing" and counts[0] > 0
        return [], "it is all missing" if all_missing else "all its levels are rare" if counts[-1] else "it is constant"
    if counts.max() == 1:
        return [], "each row has a level of its own"
    common = np.flatnonzero((counts / counts.sum() >= min_fraction) & (counts > 0))
    if len(common) > MOST_INDICATORS:
        raise _too_many(reader)
    labelled = sorted((reader.label(slot), slot) for slot in common.tolist())
    variables = [Variable(f"{source}_is_{label}", source, "indicator", slot) for label, slot in labelled]
    variables.append(Variable(f"{source}_prevalence", source, "prevalence"))
    if len(task.classes) > 2:
        variables += [Variable(f"{source}_impact_{c}", source, "impact", at, True) for at, c in enumerate(task.classes)]
    else:
        variables.append(Variable(f"{source}_impact", source, "impact", saw_outcome=True))
    return [*variables, Variable(f"{source}_deviation", source, "deviation", saw_outcome=True)], None


def _too_many(reader: Reader) -> ValueError:
    return ValueError(
        f"With the column {reader.source!r}, there would be more than {MOST_INDICATORS:,} indicator columns. "
        "Raise min_fraction, or leave 'indicator' out of codes."
    )


def _finished(fields: list[Field], scaled_by_outcome: bool) -> tuple[Field, ...]:
    """Gives the variables safe, unique names. A number that keeps its column's name has first claim to it."""
    variables = [variable for field in fields for variable in field.variables]
    order = sorted(range(len(variables)), key=lambda at: variables[at].name != str(variables[at].source))
    names = dict(zip(order, safe_names(variables[at].name for at in order)))
    named = (
        Variable(names[at], old.source, old.code, old.which, old.saw_outcome or scaled_by_outcome)
        for at, old in enumerate(variables)
    )
    return tuple(Field(field.reader, tuple(next(named) for _ in field.variables)) for field in fields)
