"""Treatments as JSON. Stored documents must open in every later release: a new layout needs a new version."""

from collections.abc import Hashable

import attrs
import numpy as np
import pandas as pd

from crossfn.core.labels import plain
from crossfn.core.spelling.dates import ISO, ORDERS, DateForm
from crossfn.core.spelling.durations import DurationForm
from crossfn.core.spelling.numbers import SEPARATORS, NumberForm
from crossfn.core.spelling.spelling import Form, Spelling
from crossfn.core.values import Array
from crossfn.data.fence import Fence
from crossfn.data.levels import EXACT_BELOW, Levels, Pair
from crossfn.data.measures import DATE_PARTS, Measure
from crossfn.data.names import Inputs
from crossfn.data.variable import CODES, Variable
from crossfn.treatments.baseline import Baseline
from crossfn.treatments.design import Design, Field, Reader, Schema
from crossfn.treatments.document import NewerFormat, Stored, opened, require, sealed

FORMS: dict[str, type[Form]] = {"number": NumberForm, "date": DateForm, "duration": DurationForm}


def dump(design: Design) -> str:
    schema = design.schema
    content = {
        "columns": [_dump_name(name) for name in schema.inputs.names],
        "named": schema.inputs.named,
        "fields": [_dump_field(field, design) for field in schema.fields],
        "dropped": [[_dump_name(name), reason] for name, reason in schema.dropped.items()],
        "time": _dump_name(schema.time),
        "scaling": None if design.scaling is None else design.scaling.tolist(),
        "training_rows": design.training_rows,
        "fingerprint": design.fingerprint,
    }
    return sealed(content)


def _dump_name(name: Hashable) -> object:
    if isinstance(name, tuple):
        return [_dump_name(part) for part in name]
    if plain(name) != name:
        raise ValueError(f"The column name {name!r} cannot be stored in JSON. Name the columns with text or numbers.")
    return _dump_label(name)


def _dump_field(field: Field, design: Design) -> Stored:
    variables = []
    for variable in field.variables:
        learned = design.learned.get(variable.name, np.zeros(0))
        values = learned.astype(object)
        values[~np.isfinite(learned)] = None
        described = attrs.asdict(
            variable, filter=attrs.filters.exclude("source", "is_time", "is_automatic", "made_from")
        )
        variables.append({**described, "values": values.tolist()})
    return {"reader": _dump_reader(field.reader), "variables": variables, "baseline": _dump_baseline(field.baseline)}


def _dump_reader(reader: Reader) -> Stored:
    if isinstance(reader, Pair):
        sides = {"left": _dump_reader(reader.left), "right": _dump_reader(reader.right)}
        return {"role": "pair", **sides, "levels": reader.known.tolist()}
    source = _dump_name(reader.source)
    if isinstance(reader, Measure):
        described = {"role": reader.role, "source": source, "zone": reader.zone, "part": reader.part}
        return {**described, "spelling": _dump_spelling(reader.spelling), "limit": reader.limit, "fence": reader.fence}
    levels = [_dump_label(level) for level in reader.known.tolist()]
    return {
        "role": "levels",
        "source": source,
        "levels": levels,
        "missing": reader.knows_missing,
        "loose": reader.is_loose,
    }


def _dump_label(label: object) -> object:
    """Many tools hold every JSON number as a float, so an integer that a float would round is stored as text."""
    value = plain(label)
    is_long = isinstance(value, int) and abs(value) >= EXACT_BELOW
    return {"integer": str(value)} if is_long else value


def _dump_spelling(spelling: Spelling | None) -> Stored | None:
    return None if spelling is None else {**attrs.asdict(spelling.form), "strays": list(spelling.strays)}


def _dump_baseline(baseline: Baseline | None) -> Stored | None:
    if baseline is None:
        return None
    return {name: value for name, value in attrs.asdict(baseline).items() if np.isfinite(value)}


def load(text: str | bytes) -> Design:
    try:
        return _load_design(opened(text))
    except NewerFormat as error:
        raise ValueError(f"{error} Upgrade crossfn.") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"The treatment's JSON is damaged: {cause}. Restore it, or fit the treatment again.") from None


def _load_name(name: object) -> Hashable:
    if isinstance(name, dict):
        return int(name["integer"])
    return tuple(map(_load_name, name)) if isinstance(name, list) else name


def _load_design(content: Stored) -> Design:
    names = pd.Index([_load_name(name) for name in content["columns"]], tupleize_cols=False)
    fields = []
    learned: dict[str, Array] = {}
    for stored in content["fields"]:
        field = _load_field(stored, names)
        fields.append(field)
        for variable in stored["variables"]:
            if variable["code"] not in ("missing", "indicator"):
                learned[variable["name"]] = _load_values(variable["values"], field.reader)
    dropped = {_load_name(name): reason for name, reason in content["dropped"]}
    schema = Schema(Inputs(names, content["named"]), tuple(fields), dropped, _load_name(content["time"]))
    scaling = None if content["scaling"] is None else np.array(content["scaling"], dtype=float)
    require(scaling is None or scaling.shape == (2, len(schema.variables)), "its scaling has the wrong size")
    return Design(schema, learned, scaling, content["training_rows"], content["fingerprint"])


def _load_field(stored: Stored, names: pd.Index) -> Field:
    reader = _load_reader(stored["reader"])
    require(all(source in names for source in reader.sources), f"{reader.source!r} is not among its columns")
    codes = CODES[:2] if isinstance(reader, Measure) else CODES[2:]
    variables = []
    for one in stored["variables"]:
        require(one["code"] in codes, "a code is unknown")
        variables.append(Variable(one["name"], reader.source, one["code"], one["which"], one["saw_outcome"]))
    if stored["baseline"] is None:
        return Field(reader, tuple(variables))
    return Field(
        reader, tuple(variables), Baseline(**{name: float(value) for name, value in stored["baseline"].items()})
    )


def _load_reader(stored: Stored) -> Reader:
    if stored["role"] in ("pair", "levels"):
        return _load_pair_or_levels(stored)
    is_known = stored["role"] in ("number", "duration", "date") and stored["part"] in (None, *DATE_PARTS)
    require(is_known, "a role is unknown")
    spelling = None if stored["spelling"] is None else _load_spelling(stored["spelling"], stored["role"])
    limit = None if stored["limit"] is None else float(stored["limit"])
    fence = None if stored["fence"] is None else Fence(*map(float, stored["fence"]))
    source = _load_name(stored["source"])
    return Measure(source, stored["role"], stored["zone"], stored["part"], spelling, limit, fence)


def _load_pair_or_levels(stored: Stored) -> Pair | Levels:
    if stored["role"] != "pair":
        return _load_levels(stored)
    return Pair(_load_pair_or_levels(stored["left"]), _load_levels(stored["right"]), pd.Index(stored["levels"]))


def _load_spelling(stored: Stored, role: str) -> Spelling:
    form = FORMS[role](**{name: value for name, value in stored.items() if name != "strays"})
    if isinstance(form, NumberForm):
        require((form.thousands, form.decimal) in SEPARATORS, "a number's separators are unknown")
    if isinstance(form, DateForm):
        require(form.order in (ISO, *ORDERS), "a date's order is unknown")
    return Spelling(form, tuple(stored["strays"]))


def _load_levels(stored: Stored) -> Levels:
    levels = [_load_name(level) for level in stored["levels"]]
    long_ids = [level for level in levels if isinstance(level, int | float) and abs(level) >= EXACT_BELOW]
    require(len(set(long_ids)) == len(long_ids), "some of its long ids have been rounded to the same number")
    return Levels(_load_name(stored["source"]), pd.Index(levels, dtype=object), stored["missing"], stored["loose"])


def _load_values(stored: list[float | None], reader: Reader) -> Array:
    values = np.array(stored, dtype=float)
    require(values.shape == (3 if isinstance(reader, Measure) else reader.size,), "a code has the wrong size")
    if isinstance(reader, Measure):  # no collar is stored as null
        values = np.where(np.isnan(values), [np.nan, -np.inf, np.inf], values)
    require(not np.isnan(values).any(), "a code is missing a value")
    return values
