"""Treatments as JSON. Stored documents must open in every later release: a new layout needs a new version."""

import hashlib
import json
from collections.abc import Hashable
from typing import Any, TypeAlias

import attrs
import numpy as np
import pandas as pd

from crossfn.core.values import Array
from crossfn.data.names import Inputs
from crossfn.data.variable import Variable
from crossfn.treatments.design import CODES, Design, Field, Reader, Schema
from crossfn.treatments.levels import Levels, Pair, plain
from crossfn.treatments.measures import DATE_PARTS, Measure

FORMAT = "crossfn.Treatment"
VERSION = 1

Stored: TypeAlias = dict[str, Any]  # a JSON object


def dump(design: Design) -> str:
    schema = design.schema
    content = {
        "columns": [_dump_name(name) for name in schema.inputs.names],
        "named": schema.inputs.named,
        "fields": [_dump_field(field, design) for field in schema.fields],
        "dropped": [[_dump_name(name), reason] for name, reason in schema.dropped.items()],
        "scaling": None if design.scaling is None else design.scaling.tolist(),
        "training_rows": design.training_rows,
        "fingerprint": design.fingerprint,
    }
    document = {"format": FORMAT, "version": VERSION, "sha256": _checksum(content), "treatment": content}
    # Levels are users' text, and the document may end up inside a web page.
    return json.dumps(document, allow_nan=False).replace("<", "\\u003c")


def _dump_name(name: Hashable) -> object:
    if isinstance(name, tuple):
        return [_dump_name(part) for part in name]
    if plain(name) != name:
        raise ValueError(f"The column name {name!r} cannot be stored in JSON. Name the columns with text or numbers.")
    return plain(name)


def _dump_field(field: Field, design: Design) -> Stored:
    variables = []
    for variable in field.variables:
        learned = design.learned.get(variable.name, np.zeros(0))
        values = learned.astype(object)
        values[~np.isfinite(learned)] = None
        described = attrs.asdict(variable, filter=attrs.filters.exclude("source"))
        variables.append({**described, "values": values.tolist()})
    return {"reader": _dump_reader(field.reader), "variables": variables}


def _dump_reader(reader: Reader) -> Stored:
    if isinstance(reader, Pair):
        sides = {"left": _dump_reader(reader.left), "right": _dump_reader(reader.right)}
        return {"role": "pair", **sides, "levels": reader.known.tolist()}
    source = _dump_name(reader.source)
    if isinstance(reader, Measure):
        return {"role": reader.role, "source": source, "zone": reader.zone, "part": reader.part}
    levels = [plain(level) for level in reader.known.tolist()]
    return {"role": "levels", "source": source, "levels": levels, "missing": reader.knows_missing}


def _checksum(content: Stored) -> str:
    """The same after any rewriting that keeps the values, such as indenting, sorting keys, or 1 for 1.0."""
    canonical = json.dumps(json.loads(json.dumps(content), parse_int=float), sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()


def load(text: str | bytes) -> Design:
    try:
        document = json.loads(text)
        _require(isinstance(document, dict) and document.get("format") == FORMAT, "it is not a crossfn treatment")
        version = document["version"]
        _require(type(version) is int and version >= 1, "it has no format version")
        if version <= VERSION:
            _require(_checksum(document["treatment"]) == document["sha256"], "its content does not match its checksum")
            return _load_design(document["treatment"])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"The treatment's JSON is damaged: {cause}. Restore it, or fit the treatment again.") from None
    raise ValueError(
        f"The treatment has format version {version}, which is newer than this crossfn reads ({VERSION}). "
        "Upgrade crossfn."
    )


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def _load_name(name: object) -> Hashable:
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
    schema = Schema(Inputs(names, content["named"]), tuple(fields), dropped)
    scaling = None if content["scaling"] is None else np.array(content["scaling"], dtype=float)
    _require(scaling is None or scaling.shape == (2, len(schema.variables)), "its scaling has the wrong size")
    return Design(schema, learned, scaling, content["training_rows"], content["fingerprint"])


def _load_field(stored: Stored, names: pd.Index) -> Field:
    reader = _load_reader(stored["reader"])
    _require(all(source in names for source in reader.sources), f"{reader.source!r} is not among its columns")
    codes = CODES[:2] if isinstance(reader, Measure) else CODES[2:]
    variables = []
    for one in stored["variables"]:
        _require(one["code"] in codes, "a code is unknown")
        variables.append(Variable(one["name"], reader.source, one["code"], one["which"], one["saw_outcome"]))
    return Field(reader, tuple(variables))


def _load_reader(stored: Stored) -> Reader:
    if stored["role"] == "pair":
        return Pair(_load_levels(stored["left"]), _load_levels(stored["right"]), pd.Index(stored["levels"]))
    if stored["role"] == "levels":
        return _load_levels(stored)
    is_known = stored["role"] in ("number", "duration", "date") and stored["part"] in (None, *DATE_PARTS)
    _require(is_known, "a role is unknown")
    return Measure(_load_name(stored["source"]), stored["role"], stored["zone"], stored["part"])


def _load_levels(stored: Stored) -> Levels:
    return Levels(_load_name(stored["source"]), pd.Index(stored["levels"], dtype=object), stored["missing"])


def _load_values(stored: list[float | None], reader: Reader) -> Array:
    values = np.array(stored, dtype=float)
    _require(values.shape == (3 if isinstance(reader, Measure) else reader.size,), "a code has the wrong size")
    if isinstance(reader, Measure):  # no collar is stored as null
        values = np.where(np.isnan(values), [np.nan, -np.inf, np.inf], values)
    _require(not np.isnan(values).any(), "a code is missing a value")
    return values
