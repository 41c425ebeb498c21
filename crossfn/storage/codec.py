"""A model as a list of records, each of which refers only to earlier ones, and back. A shared part is stored once."""

from typing import Any, TypeAlias

import attrs
import numpy as np

from crossfn.adapters.transformers import Transformed
from crossfn.compose.side_by_side import Staged
from crossfn.learning.custom import Custom
from crossfn.scoring.losses import Loss
from crossfn.storage.arrays import Pools
from crossfn.storage.kinds import CONSTANTS, KINDS, LEFT_OUT
from crossfn.storage.packing import PACKINGS

Record: TypeAlias = list[Any]  # a kind, and its fields
_KIND_OF = {kind: name for name, kind in KINDS.items()}


class Encoder:
    def __init__(self) -> None:
        self.records: list[Record] = []
        self.pools = Pools()
        self._done: dict[int, tuple[object, object]] = {}  # with the value itself, which keeps its id its own

    def encode(self, value: object) -> object:
        """JSON's own values as they are, and anything else as a reference."""
        if isinstance(value, np.number | np.bool_ | np.str_) and not isinstance(value, np.timedelta64):
            value = value.item()
        if type(value) in (str, int, bool, type(None)) or (type(value) is float and np.isfinite(value)):
            return value
        if type(value) is list:
            return [item if type(item) is str else self.encode(item) for item in value]
        if id(value) not in self._done:
            self._done[id(value)] = (value, self._reference(value))
        return self._done[id(value)][1]

    def _reference(self, value: object) -> dict[str, object]:
        if isinstance(value, np.ndarray) and value.dtype.kind in "fiub":
            return {"array": self.pools.add(value)}
        for name, constant in CONSTANTS.items():
            if value is constant:
                return {"constant": name}
        kind, fields = _kind_and_fields(value)
        if isinstance(value, Staged):  # the longest first, since the others may be the start of it
            self.encode(list(reversed(value.members.values())))
        self.records.append([kind, {name: self.encode(field) for name, field in fields.items()}])
        return {"record": len(self.records) - 1}


def _kind_and_fields(value: Any) -> tuple[str, dict[str, object]]:
    kind = type(value)
    if kind in _KIND_OF and not attrs.has(kind):
        return _KIND_OF[kind], value._asdict()
    if kind in _KIND_OF:
        fields = {field.alias: getattr(value, field.name) for field in attrs.fields(kind)}
        if type(fields.get("judged_by")) not in _KIND_OF and "judged_by" in fields:  # a user's loss, only for judging
            fields["judged_by"] = None
        return _KIND_OF[kind], {name: None if (kind, name) in LEFT_OUT else field for name, field in fields.items()}
    for name, packing in PACKINGS.items():
        if isinstance(value, packing.kind):
            return name, packing.pack(value)
    raise TypeError(
        f"save() cannot store {_described(value)} as data. It stores crossfn's own learners, and LightGBM, XGBoost and "
        "CatBoost. For anything else use pickle, whose files open only under the same versions of the libraries."
    )


def _described(value: object) -> str:
    match value:
        case Transformed():
            return f"the step {value.label}"
        case Custom():
            function = getattr(value.function, "args", [value.function])[0]  # a lifted function is a partial's first
            return f"the function {getattr(function, '__qualname__', type(function).__name__)}"
        case Loss():
            return f"the loss {value.title}"
        case _:
            return f"a {type(value).__name__}"


def decode(records: list[Record], pools: Pools) -> object:
    """The last of the records."""
    made: list[object] = []

    def decoded(stored: Any) -> object:
        if isinstance(stored, list):
            return [item if type(item) is str else decoded(item) for item in stored]
        if not isinstance(stored, dict):
            return stored
        if "array" in stored:
            return pools.get(*stored["array"])
        return CONSTANTS[stored["constant"]] if "constant" in stored else made[stored["record"]]

    for kind, fields in records:
        build = KINDS[kind] if kind in KINDS else PACKINGS[kind].unpack
        made.append(build(**{name: decoded(field) for name, field in fields.items()}))
    return made[-1]
