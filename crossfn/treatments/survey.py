"""Settling: which variables a table gets, decided from its predictors alone."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice

import attrs
import numpy as np
import pandas as pd

from crossfn.core.values import Array, listing
from crossfn.data.columns import Columns
from crossfn.data.fence import Fence
from crossfn.data.levels import Levels, Pair, find_levels, paired
from crossfn.data.measures import HUGE, VAST, VAST_LIMIT, Measure, measures
from crossfn.data.names import Inputs, safe_names
from crossfn.data.tables import as_frame
from crossfn.data.task import Task
from crossfn.data.variable import Variable
from crossfn.treatments.baseline import Baseline, Baselines
from crossfn.treatments.cleaning import first_recorded
from crossfn.treatments.design import Field, Reader, Schema
from crossfn.treatments.interactions import Found, automatic
from crossfn.treatments.options import Options

MOST_INDICATORS = 10_000


@attrs.frozen(eq=False)
class Offer:
    """The variables that one reading of a column could give, or the reason why it has none."""

    reader: Reader
    variables: Sequence[Variable] = ()
    reason: str = "none of the codes asked for applies to it"
    slots: Array | None = None
    baseline: Baseline | None = None
    first_fill: float = 0.0


def columns_for(options: Options, task: Task) -> Columns:
    columns = dict(as_frame(task.x).items())
    if (time := _time_name(options, task)) is not None:
        columns[time] = pd.Series(task.time_column, name=time, copy=False)
    return Columns(columns, task.readings)


def _time_name(options: Options, task: Task) -> Hashable:
    return task.role_names["time"] if options.time and task.time_column is not None else None


def _inputs(options: Options, task: Task) -> Inputs:
    time = _time_name(options, task)
    if time is None:
        return Inputs.of(task.x)
    return Inputs(pd.Index([*task.x.columns.tolist(), time], tupleize_cols=False), named=True)


def survey(options: Options, task: Task, columns: Columns) -> tuple[Schema, list[Array | None]]:
    """The schema, and for each field of levels its rows' slots, so that no column is factorised twice."""
    inputs = _inputs(options, task)
    return schema_of(options, task, inputs, _offers(options, task, columns, inputs.names))


def schema_of(
    options: Options, task: Task, inputs: Inputs, offers: Iterable[Offer]
) -> tuple[Schema, list[Array | None]]:
    codes = _codes(options, task)
    fields = []
    slots = []
    dropped: dict[Hashable, str] = {}
    indicators = 0
    for offer in offers:
        variables = tuple(variable for variable in offer.variables if variable.code in codes)
        indicators += sum(variable.code == "indicator" for variable in variables)
        if indicators > MOST_INDICATORS:
            raise _too_many(offer.reader)
        if variables:
            fields.append(Field(offer.reader, variables, offer.baseline, offer.first_fill))
            slots.append(offer.slots)
        else:
            dropped.setdefault(offer.reader.source, offer.reason)
    for field in fields:  # a date is not dropped for having one constant part
        dropped.pop(field.reader.source, None)
    scaled_by_outcome = options.scale and task.outcome is not None
    return Schema(inputs, _finished(fields, scaled_by_outcome), dropped, _time_name(options, task)), slots


def _codes(options: Options, task: Task) -> Sequence[Hashable]:
    if options.codes is None:
        unsupervised = ["clean", "missing", "indicator", "prevalence"]
        return unsupervised if task.outcome is None else [*unsupervised, "impact"]
    if supervised := [code for code in options.codes if code in ("impact", "deviation")]:
        task.need_outcome(f"The code {listing(supervised)}")
    return options.codes


def _offers(options: Options, task: Task, columns: Columns, names: pd.Index) -> Iterator[Offer]:
    named = () if options.interactions == "auto" else options.interactions
    if absent := [name for together in named for name in together if name not in names]:
        raise ValueError(f"treat() got an interaction of {listing(absent)}. The predictors are {listing(names)}.")
    surveyor = Surveyor(options, task, Baselines(task), slice(None) if task.weights is None else task.weights > 0)
    categorical = set(task.categorical)
    of_levels, of_numbers = [], []
    for name in names.tolist():
        if not options.time and ("time", name) in task.role_names.items():
            yield Offer(Measure(name), reason="it is the time, and time=False")
            continue
        spelling = task.readings[name].spelling if name in task.readings else None
        readers = [] if name in categorical else measures(columns[name], spelling)
        for reader in readers:
            yield surveyor.of_measure(reader, reader.read(columns))
        if not readers:
            of_levels.append(name)
            yield surveyor.of_levels(*find_levels(columns[name]))
        elif readers[0].role == "number" and name != _time_name(options, task):
            of_numbers.append(name)
    for first, *others in named:
        found: Found = find_levels(columns[first])
        for other in others:
            found = paired(*found, *find_levels(columns[other]))
        yield surveyor.of_levels(*found)
    if options.interactions == "auto":
        yield from surveyor.of_automatic([columns[name] for name in of_levels], [columns[name] for name in of_numbers])


@attrs.frozen(eq=False)
class Surveyor:
    options: Options
    task: Task
    baselines: Baselines
    live: Array | slice  # the rows that have weight

    def of_measure(self, reader: Measure, values: Array) -> Offer:
        present = values[self.live]
        rows = len(present)
        is_finite = np.isfinite(present)
        if not is_finite.all():
            present = present[is_finite]
        if not len(present):
            return Offer(reader, reason="it is all missing")
        least, greatest = present.min(), present.max()
        if reader.role == "number" and reader.limit is None:
            has_huge = max(-least, greatest) >= HUGE
            is_vast = has_huge and np.median(np.abs(present)) > VAST
            reader = attrs.evolve(reader, limit=VAST_LIMIT if is_vast else HUGE)
            if has_huge:
                return self.of_measure(reader, np.where(np.abs(values) < reader.limit, values, np.nan))

        stem = str(reader.source) if reader.part is None else f"{reader.source}_{reader.part}"
        is_time = (
            reader.part is None and self.task.times is not None and reader.source == self.task.role_names.get("time")
        )
        variables = []
        # An earlier treatment's variable is kept even if constant, which there may depend on the outcome.
        if reader.source in self.task.notes or least < greatest:
            variables.append(Variable(stem, reader.source, "clean", is_time=is_time))
        missing = 1 - len(present) / rows
        if missing and reader.part is None:
            variables.append(Variable(f"{stem}_missing", reader.source, "missing"))
        if not variables:
            return Offer(reader, reason="it is constant")
        baseline = None if reader.part else self.baselines.of_numbers(values, missing)
        if self.options.collar == "auto" and reader.part is None:
            fence = Fence.around(present, widths=3 if is_time or reader.role == "date" else 1)  # a trend goes on
            reader = attrs.evolve(reader, fence=fence)
            values = fence.tamed(values)
        first_fill = first_recorded(values, self.task) if missing else 0.0
        return Offer(reader, variables, baseline=baseline, first_fill=first_fill)

    def of_levels(
        self, reader: Levels | Pair, slots: Array, rows: Array | None = None, live: Array | None = None
    ) -> Offer:
        """If each of `slots` stands for several `rows`, `live` says how many of those have weight."""
        missing = np.count_nonzero(slots == 0) / len(slots) if rows is None else float(rows @ (slots == 0) / rows.sum())
        counts = np.bincount(slots[self.live], live, reader.size)
        reader, slots, counts = _pooled(reader, slots, counts, self.options.rare_count)
        if reason := _why_useless(reader, counts):
            return Offer(reader, reason=reason)
        source = reader.source
        variables = self._indicators(reader, counts)
        if self.options.codes is not None or self._prevalence_tells(counts, len(variables)):
            variables.append(Variable(f"{source}_prevalence", source, "prevalence"))
        classes = self.task.classes
        suffixes = [f"_{label}" for label in classes] if len(classes) > 2 else [""]
        for which, suffix in enumerate(suffixes):
            variables.append(Variable(f"{source}_impact{suffix}", source, "impact", which, saw_outcome=True))
        variables.append(Variable(f"{source}_deviation", source, "deviation", saw_outcome=True))
        baseline = self.baselines.of_levels(slots, counts, missing) if isinstance(reader, Levels) else None
        return Offer(reader, variables, slots=slots, baseline=baseline)

    def of_automatic(self, levels: Sequence[pd.Series], numbers: Sequence[pd.Series]) -> Iterator[Offer]:
        """They are many, so they get no indicators. Their columns are watched already."""
        codes_each = len(self.task.classes) if len(self.task.classes) > 2 else 1
        for reader, slots in automatic(map(find_levels, levels), map(find_levels, numbers), codes_each):
            offer = self.of_levels(reader, slots)
            coded = [variable for variable in offer.variables if variable.code != "indicator"]
            if variables := [attrs.evolve(variable, is_automatic=True) for variable in coded]:
                yield attrs.evolve(offer, variables=variables, baseline=None)

    def _indicators(self, reader: Levels | Pair, counts: Array) -> list[Variable]:
        if self.options.codes is not None and "indicator" not in self.options.codes:
            return []
        common = np.flatnonzero((counts / counts.sum() >= self.options.min_fraction) & (counts > 0))
        if len(common) > MOST_INDICATORS:
            raise _too_many(reader)
        labelled = sorted((reader.label(slot), slot) for slot in common.tolist())
        return [Variable(f"{reader.source}_is_{label}", reader.source, "indicator", slot) for label, slot in labelled]

    def _prevalence_tells(self, counts: Array, indicators: int) -> bool:
        """Whether a level's share says something of the level, and is not mostly a record of the fold or the time."""
        counts = counts[counts > 0]
        if self.task.times is not None or indicators == len(counts):
            return False
        if self.task.outcome is None:  # it is then all that a rare level has
            return True
        # Leaving out a fifth of the rows shakes a count n by a variance of 0.16 n, and scales it by 0.8.
        return bool(0.8**2 * counts.var() > 0.16 * counts.mean())


def _pooled(reader: Levels | Pair, slots: Array, counts: Array, rare_count: int) -> tuple[Levels | Pair, Array, Array]:
    """Moves the levels of at most `rare_count` rows into the last slot. Gives the slots and their counts too."""
    is_kept = counts > rare_count
    small_type = np.min_scalar_type(-reader.size)
    if isinstance(reader, Levels) and is_kept[1:-1].all() and (is_kept[0] or slots.min() > 0):  # no row moves
        return attrs.evolve(reader, knows_missing=bool(is_kept[0])), slots.astype(small_type), counts
    pooled = reader.keeping(is_kept)
    new_slot = np.cumsum(is_kept) - 1
    if isinstance(reader, Levels) and not is_kept[0]:
        new_slot += 1  # slot 0 stays reserved for missing
    new_slot = np.where(is_kept, new_slot, pooled.size - 1).astype(small_type)
    if isinstance(reader, Levels) and not is_kept[1:-1].all():  # a pooled level may be a kept one but for its case
        gone = np.flatnonzero(~is_kept[1:-1])
        new_slot[gone + 1] = pooled.read(Columns({reader.source: pd.Series(reader.known[gone])}))
    return pooled, new_slot[slots], np.bincount(new_slot, counts, pooled.size)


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
        variables[at] = Variable(
            name, old.source, old.code, old.which, old.saw_outcome or scaled_by_outcome, old.is_time, old.is_automatic
        )
    renamed = iter(variables)
    return tuple(attrs.evolve(field, variables=tuple(islice(renamed, len(field.variables)))) for field in fields)
