"""Treatments as JSON. Stored documents must open in every later release: a new layout needs a new version."""

import hashlib
import json
from typing import Any

import attrs
import numpy as np
import pandas as pd

from crossfn.core.values import Array
from crossfn.learning.tables import Inputs
from crossfn.treatments.columns import DATE_PARTS, Levels, Measure, Pair, Reader, plain
from crossfn.treatments.schema import CODES, Field, Schema, Variable
from crossfn.treatments.treatment import Treatment

FORMAT, VERSION = "crossfn.Treatment", 1


def to_json(treatment: Treatment) -> str:
    schema = treatment.schema
    content = {
        "columns": [_name(name) for name in schema.inputs.names],
        "named": schema.inputs.named,
        "fields": [
            {"reader": _dump_reader(field.reader), "variables": [_dump(one, treatment) for one in field.variables]}
            for field in schema.fields
        ],
        "dropped": [[_name(name), reason] for name, reason in schema.dropped.items()],
        "scaling": None if treatment.scaling is None else treatment.scaling.tolist(),
        "training_rows": treatment.training_rows,
        "fingerprint": treatment.fingerprint,
    }
    document = {"format": FORMAT, "version": VERSION, "sha256": _checksum(content), "treatment": content}
    # Levels are users' text, and the document may end up inside a web page.
    return json.dumps(document, allow_nan=False).replace("<", "\\u003c")


def _name(name: Any) -> Any:
    if isinstance(name, tuple):
        return [_name(part) for part in name]
    if plain(name) != name:
        raise ValueError(f"The column name {name!r} cannot be stored in JSON. Name the columns with text or numbers.")
    return plain(name)


def _dump_reader(reader: Reader) -> dict[str, Any]:
    if isinstance(reader, Measure):
        return {"role": reader.role, "source": _name(reader.source), "zone": reader.zone, "part": reader.part}
    if isinstance(reader, Pair):
        sides = {"left": _dump_reader(reader.left), "right": _dump_reader(reader.right)}
        return {"role": "pair", **sides, "levels": reader.known.tolist()}
    levels = [plain(level) for level in reader.known.tolist()]
    return {"role": "levels", "source": _name(reader.source), "levels": levels, "missing": reader.knows_missing}


def _dump(variable: Variable, treatment: Treatment) -> dict[str, Any]:
    learned = treatment.learned.get(variable.name, np.zeros(0))
    described = attrs.asdict(variable, filter=lambda field, _: field.name != "source")
    return {**described, "values": np.where(np.isfinite(learned), learned, None).tolist()}  # type: ignore[call-overload]


def _checksum(content: Any) -> str:
    """The same after any rewriting that keeps the values, such as indenting, sorting keys, or 1 for 1.0."""
    canonical = json.dumps(json.loads(json.dumps(content), parse_int=float), sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()


def from_json(text: str | bytes) -> Treatment:
    try:
        document = json.loads(text)
        _require(isinstance(document, dict) and document.get("format") == FORMAT, "it is not a crossfn treatment")
        _require(type(version := document["version"]) is int and version >= 1, "it has no format version")
        if version <= VERSION:
            _require(_checksum(document["treatment"]) == document["sha256"], "its content does not match its checksum")
            return _load(document["treatment"])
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


def _hashable(name: Any) -> Any:
    return tuple(map(_hashable, name)) if isinstance(name, list) else name


def _load(content: dict[str, Any]) -> Treatment:
    names = pd.Index([_hashable(name) for name in content["columns"]], tupleize_cols=False)
    fields, learned = [], {}
    for stored in content["fields"]:
        reader, variables = _load_reader(stored["reader"]), []
        _require(all(source in names for source in reader.sources), f"{reader.source!r} is not among its columns")
        for one in stored["variables"]:
            variable = Variable(one["name"], reader.source, one["code"], one["which"], one["saw_outcome"])
            _require(variable.code in (CODES[:2] if isinstance(reader, Measure) else CODES[2:]), "a code is unknown")
            variables.append(variable)
            if variable.code not in ("missing", "indicator"):
                learned[variable.name] = _load_values(one["values"], reader)
        fields.append(Field(reader, tuple(variables)))
    dropped = {_hashable(name): reason for name, reason in content["dropped"]}
    schema = Schema(Inputs(names, content["named"]), tuple(fields), dropped)
    scaling = None if content["scaling"] is None else np.array(content["scaling"], dtype=float)
    _require(scaling is None or scaling.shape == (2, len(schema.variables)), "its scaling has the wrong size")
    return Treatment(schema, learned, scaling, content["training_rows"], content["fingerprint"])


def _load_reader(stored: dict[str, Any]) -> Any:
    if stored["role"] == "pair":
        return Pair(_load_reader(stored["left"]), _load_reader(stored["right"]), pd.Index(stored["levels"]))
    if stored["role"] == "levels":
        return Levels(_hashable(stored["source"]), pd.Index(stored["levels"], dtype=object), stored["missing"])
    _require(
        stored["role"] in ("number", "duration", "date") and stored["part"] in (None, *DATE_PARTS), "a role is unknown"
    )
    return Measure(_hashable(stored["source"]), stored["role"], stored["zone"], stored["part"])


def _load_values(stored: list[float | None], reader: Reader) -> Array:
    values = np.array(stored, dtype=float)
    _require(values.shape == (3 if isinstance(reader, Measure) else reader.size,), "a code has the wrong size")
    if isinstance(reader, Measure):  # no collar is stored as null
        values = np.where(np.isnan(values), [np.nan, -np.inf, np.inf], values)
    _require(not np.isnan(values).any(), "a code is missing a value")
    return values
