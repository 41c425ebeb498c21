"""The envelope of a stored treatment: its format, its version and its checksum."""

import hashlib
import itertools
import json
from collections.abc import Iterator
from typing import Any, TypeAlias

FORMAT = "crossfn.Treatment"
VERSION = 2
MOST_GUESSES = 4096

Stored: TypeAlias = dict[str, Any]  # a JSON object


class NewerFormat(Exception):
    pass


def sealed(content: Stored) -> str:
    document = {"format": FORMAT, "version": VERSION, "sha256": checksum(content), "treatment": content}
    # Levels are users' text, and the document may end up inside a web page.
    return json.dumps(document, allow_nan=False).replace("<", "\\u003c")


def opened(text: str | bytes) -> Stored:
    """The content of a document of any version so far, in the layout of the newest."""
    document = json.loads(text)
    require(isinstance(document, dict) and document.get("format") == FORMAT, "it is not a crossfn treatment")
    version = document["version"]
    require(version in range(1, 2**16), "it has no format version")
    if version > VERSION:
        raise NewerFormat(
            f"The treatment has format version {version}, which is newer than this crossfn reads ({VERSION})."
        )
    content: Stored = document["treatment"]
    checksums = [checksum(content)] if version == 2 else _version_1_checksums(text)
    require(document["sha256"] in checksums, "its content does not match its checksum")
    return content if version == 2 else _from_version_1(content)


def require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def checksum(content: Stored) -> str:
    """The same after any rewriting that keeps the values: indenting, sorting keys, 1 for 1.0, or 0 for -0.0."""

    def as_float(text: str) -> float:
        return float(text) + 0.0

    return _hash(json.loads(json.dumps(content), parse_int=as_float, parse_float=as_float))


def _hash(content: Stored) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _version_1_checksums(text: str | bytes) -> Iterator[str]:
    """Version 1 tells -0.0 from 0, which many tools do not keep. So each zero that could have had a sign tries both."""
    content = json.loads(text, parse_int=float)["treatment"]
    yield _hash(content)
    signed = [*(content["scaling"] or ())]
    signed += [one["values"] for field in content["fields"] for one in field["variables"] if one["code"] == "clean"]
    zeros = [(values, at) for values in signed for at, value in enumerate(values) if value == 0]
    fewest_first = (chosen for count in range(1, len(zeros) + 1) for chosen in itertools.combinations(zeros, count))
    affordable = min(MOST_GUESSES, 20_000_000 // len(text))
    for negative in itertools.islice(fewest_first, affordable):
        for values, at in zeros:
            values[at] = 0.0
        for values, at in negative:
            values[at] = -0.0
        yield _hash(content)


def _from_version_1(content: Stored) -> Stored:
    """Version 1 parsed no text, matched text exactly, had no limit or fence for numbers, and kept no baselines."""

    def upgraded(reader: Stored) -> Stored:
        if reader["role"] == "pair":
            return {**reader, "left": upgraded(reader["left"]), "right": upgraded(reader["right"])}
        if reader["role"] == "levels":
            return {**reader, "loose": False}
        return {**reader, "spelling": None, "limit": None, "fence": None}

    fields = [{**field, "reader": upgraded(field["reader"]), "baseline": None} for field in content["fields"]]
    return {**content, "fields": fields, "time": None}
