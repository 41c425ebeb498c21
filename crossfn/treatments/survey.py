"""Settling: which variables a table gets, decided from its predictors alone."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import islice

import attrs
import numpy as np
import pandas as pd

from crossfn.core.values import Array, listing
from crossfn.data.names import Inputs, locate, safe_names
from crossfn.data.tables import as_frame
from crossfn.data.task import Task
from crossfn.data.variable import Variable
from crossfn.treatments.design import Field, Reader, Schema
from crossfn.treatments.levels import Levels, Pair, find_levels, find_pairs
from crossfn.treatments.measures import Measure, measures
from crossfn.treatments.options import Options

MOST_INDICATORS = 10_000


@attrs.frozen(eq=False)
class _Offer:
    """The variables that one reading of a column could give, or the reason why it has none."""

    reader: Reader
    variables: Sequence[Variable] = ()
    reason: str = "none of the codes asked for applies to it"
    slots: Array | None = None


def survey(options: Options, task: Task) -> tuple[Schema, list[Array | None]]:
    """The schema, and for each field of levels its rows' slots, so that no column is factorised twice."""
    codes = _codes(options, task)
    fields = []
    slots = []
    dropped: dict[Hashable, str] = {}
    indicators = 0
    for offer in _offers(options, task, "indicator" in codes):
        variables = tuple(variable for variable in offer.variables if variable.code in codes)
        indicators += sum(variable.code == "indicator" for variable in variables)
        if indicators > MOST_INDICATORS:
            raise _too_many(offer.reader)
        if variables:
            fields.append(Field(offer.reader, variables))
            slots.append(offer.slots)
        else:
            dropped.setdefault(offer.reader.source, offer.reason)
    for field in fields:  # a date is not dropped for having one constant part
        dropped.pop(field.reader.source, None)
    scaled_by_outcome = options.scale and task.outcome is not None
    return Schema(Inputs.of(task.x), _finished(fields, scaled_by_outcome), dropped), slots


def _codes(options: Options, task: Task) -> Sequence[Hashable]:
    if options.codes is None:
        unsupervised = ["clean", "missing", "indicator", "prevalence"]
        return unsupervised if task.outcome is None else [*unsupervised, "impact"]
    if supervised := [code for code in options.codes if code in ("impact", "deviation")]:
        task.need_outcome(f"The code {listing(supervised)}")
    return options.codes


def _offers(options: Options, task: Task, with_indicators: bool) -> Iterator[_Offer]:
    frame = as_frame(task.x)
    paired = [name for pair in options.interactions for name in pair]
    locate(pd.Index(paired, dtype=object).unique(), frame)
    live = slice(None) if task.weights is None else task.weights > 0
    min_fraction = options.min_fraction if with_indicators else np.inf

    def of_levels(reader: Levels | Pair, slots: Array) -> _Offer:
        reader, slots, counts = _pooled(reader, slots, live, options.rare_count)
        return _of_levels(reader, slots, counts, min_fraction, task.classes)

    categorical = set(task.categorical)
    columns = dict(frame.items())
    for name, values in columns.items():
        readers = [] if name in categorical else measures(values)
        for reader in readers:
            yield _of_measure(reader, reader.read(columns)[live], is_derived=name in task.notes)
        if not readers:
            yield of_levels(*find_levels(values))
    for left, right in options.interactions:
        yield of_levels(*find_pairs(columns[left], columns[right]))


def _of_measure(reader: Measure, values: Array, *, is_derived: bool) -> _Offer:
    is_finite = np.isfinite(values)
    has_gaps = not is_finite.all()
    present = values[is_finite] if has_gaps else values
    if not len(present):
        return _Offer(reader, reason="it is all missing")
    stem = str(reader.source) if reader.part is None else f"{reader.source}_{reader.part}"
    variables = []
    # An earlier treatment's variable is kept even if constant, which there may depend on the outcome.
    if is_derived or present.min() < present.max():
        variables.append(Variable(stem, reader.source, "clean"))
    if has_gaps and reader.part is None:
        variables.append(Variable(f"{stem}_missing", reader.source, "missing"))
    return _Offer(reader, variables) if variables else _Offer(reader, reason="it is constant")


def _pooled(
    reader: Levels | Pair, slots: Array, live: Array | slice, rare_count: int
) -> tuple[Levels | Pair, Array, Array]:
    """Moves the levels of at most `rare_count` rows into the last slot. Gives the slots and their counts too."""
    counts = np.bincount(slots[live], minlength=reader.size)
    is_kept = counts > rare_count
    small_type = np.min_scalar_type(-reader.size)
    if isinstance(reader, Levels) and is_kept[1:-1].all() and (is_kept[0] or slots.min() > 0):  # no row moves
        return attrs.evolve(reader, knows_missing=bool(is_kept[0])), slots.astype(small_type), counts
    pooled = reader.keeping(is_kept)
    new_slot = np.cumsum(is_kept) - 1
    if isinstance(reader, Levels) and not is_kept[0]:
        new_slot += 1  # slot 0 stays reserved for missing
    new_slot = np.where(is_kept, new_slot, pooled.size - 1).astype(small_type)
    return pooled, new_slot[slots], np.bincount(new_slot, counts, pooled.size)


def _of_levels(
    reader: Levels | Pair, slots: Array, counts: Array, min_fraction: float, classes: Sequence[Hashable]
) -> _Offer:
    if reason := _why_useless(reader, counts):
        return _Offer(reader, reason=reason)
    common = np.flatnonzero((counts / counts.sum() >= min_fraction) & (counts > 0))
    if len(common) > MOST_INDICATORS:
        raise _too_many(reader)
    source = reader.source
    labelled = sorted((reader.label(slot), slot) for slot in common.tolist())
    variables = [Variable(f"{source}_is_{label}", source, "indicator", slot) for label, slot in labelled]
    variables.append(Variable(f"{source}_prevalence", source, "prevalence"))
    suffixes = [f"_{label}" for label in classes] if len(classes) > 2 else [""]
    for which, suffix in enumerate(suffixes):
        variables.append(Variable(f"{source}_impact{suffix}", source, "impact", which, saw_outcome=True))
    variables.append(Variable(f"{source}_deviation", source, "deviation", saw_outcome=True))
    return _Offer(reader, variables, slots=slots)


def _why_useless(reader: Levels | Pair, counts: Array) -> str | None:
    if np.count_nonzero(counts) > 1:
        return "each row has a level of its own" if counts.max() == 1 else None
    if isinstance(reader, Levels) and counts[0]:
        return "it is all missing"
    return "all its levels are rare" if counts[-1] else "it is constant"


def _too_many(reader: Reader) -> ValueError:
    return ValueError(
        f"With the column {reader.source!r}, there would be more than {MOST_INDICATORS:,} indicator columns. "
        "Raise min_fraction, or leave 'indicator' out of codes."
    )


def _finished(fields: list[Field], scaled_by_outcome: bool) -> tuple[Field, ...]:
    """Gives the variables safe, unique names. A number that keeps its column's name has first claim to it."""
    variables = [variable for field in fields for variable in field.variables]
    by_claim = sorted(range(len(variables)), key=lambda at: variables[at].name != str(variables[at].source))
    for at, name in zip(by_claim, safe_names([variables[at].name for at in by_claim])):
        old = variables[at]
        variables[at] = Variable(name, old.source, old.code, old.which, old.saw_outcome or scaled_by_outcome)
    renamed = iter(variables)
    return tuple(Field(field.reader, tuple(islice(renamed, len(field.variables)))) for field in fields)
