"""Values that are not frozen classes of ours, as fields that are: labels, pandas' objects, trees and boosters."""

import datetime
import decimal
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crossfn.core.values import Array
from crossfn.models.nodes import LEAF, Nodes
from crossfn.storage import boosters
from crossfn.storage.arrays import narrowest


class Packing(NamedTuple):
    kind: type | tuple[type, ...]
    pack: Callable[[Any], dict[str, object]]
    unpack: Callable[..., object]  # which takes those fields


def _as_text(value: object) -> dict[str, object]:
    return {"text": str(value)}


def _pack_moment(moment: datetime.datetime | np.datetime64) -> dict[str, object]:
    stamp = pd.Timestamp(moment)
    return {"text": stamp.isoformat(), "zone": None if stamp.tz is None or "(" in str(stamp.tz) else str(stamp.tz)}


def _unpack_moment(text: str, zone: str | None) -> pd.Timestamp:
    return pd.Timestamp(text) if zone is None else pd.Timestamp(text).tz_convert(zone)


def _pack_index(index: pd.Index) -> dict[str, object]:
    is_numbers = isinstance(index.dtype, np.dtype) and index.dtype.kind in "fiub"
    labels = index.to_numpy() if is_numbers else index.tolist()
    return {"labels": labels, "names": list(index.names), "holds_objects": bool(index.dtype == object)}


def _unpack_index(labels: list[object] | Array, names: list[object], holds_objects: bool) -> pd.Index:
    if len(names) > 1:
        return pd.MultiIndex.from_tuples(labels, names=names)
    return pd.Index(labels, dtype=object if holds_objects else None, name=names[0], tupleize_cols=False)


def _pack_frame(frame: pd.DataFrame) -> dict[str, object]:
    return {"values": frame.to_numpy(dtype=float), "index": frame.index, "columns": frame.columns, "notes": frame.attrs}


def _unpack_frame(values: Array, index: pd.Index, columns: pd.Index, notes: dict[str, object]) -> pd.DataFrame:
    frame = pd.DataFrame(values, index, columns)
    frame.attrs = notes
    return frame


def _pack_nodes(nodes: Nodes) -> dict[str, object]:
    """Only a split has a cut, only a leaf needs values, and which nodes are leaves says where the children are."""
    is_leaf = nodes.columns == LEAF
    splits = {"cuts": nodes.cuts[~is_leaf], "missing_goes_left": nodes.missing_goes_left[~is_leaf]}
    return {"columns": nodes.columns, **splits, "values": nodes.values[is_leaf]}


def _unpack_nodes(columns: Array, cuts: Array, missing_goes_left: Array, values: Array) -> Nodes:
    is_leaf = columns == LEAF
    splits, leaves = np.flatnonzero(~is_leaf), np.flatnonzero(is_leaf)
    # A split opens a branch and a leaf closes one. A right child is the next node with as many open as its parent.
    opens = np.where(is_leaf, -1, 1)
    still_open = np.cumsum(opens) - opens
    is_whole = len(columns) and is_leaf[-1] and still_open[-1] == still_open.min()
    if not is_whole or columns.dtype.kind != "i" or columns.min() < LEAF:
        raise ValueError("a tree is not whole")
    order = np.argsort(narrowest(still_open), stable=True)  # short integers are sorted in one pass
    right = np.zeros(len(columns), dtype=np.intp)
    right[order[:-1]] = np.diff(order)
    right[leaves] = 0

    def at(places: Array, of_some: Array) -> Array:
        of_all = np.zeros((len(columns), *of_some.shape[1:]), of_some.dtype)
        of_all[places] = of_some
        return of_all

    return Nodes(columns, at(splits, cuts), at(splits, missing_goes_left), right, at(leaves, values))


# The first that fits is taken.
PACKINGS: dict[str, Packing] = {
    "float": Packing(float, _as_text, lambda text: float(text)),  # JSON has no infinity
    "decimal": Packing(decimal.Decimal, _as_text, lambda text: decimal.Decimal(text)),
    "uuid": Packing(uuid.UUID, _as_text, lambda text: uuid.UUID(text)),
    "moment": Packing((datetime.datetime, np.datetime64), _pack_moment, _unpack_moment),
    "date": Packing(datetime.date, _as_text, lambda text: datetime.date.fromisoformat(text)),
    "time of day": Packing(datetime.time, _as_text, lambda text: datetime.time.fromisoformat(text)),
    "duration": Packing(datetime.timedelta, _as_text, lambda text: pd.Timedelta(text)),
    "period": Packing(
        pd.Period,
        lambda period: {"ordinal": period.ordinal, "unit": period.freqstr},
        lambda ordinal, unit: pd.Period(ordinal=ordinal, freq=unit),
    ),
    "interval": Packing(
        pd.Interval, lambda one: {"left": one.left, "right": one.right, "closed": one.closed}, pd.Interval
    ),
    "bytes": Packing(bytes, lambda data: {"data": np.frombuffer(data, np.uint8)}, lambda data: data.tobytes()),
    "dict": Packing(
        dict,
        lambda mapping: {"keys": list(mapping), "values": list(mapping.values())},
        lambda keys, values: dict(zip(keys, values, strict=True)),
    ),
    "tuple": Packing(tuple, lambda items: {"items": list(items)}, lambda items: tuple(items)),
    "range": Packing(
        pd.RangeIndex,
        lambda index: {"start": index.start, "stop": index.stop, "step": index.step, "name": index.name},
        pd.RangeIndex,
    ),
    "index": Packing(pd.Index, _pack_index, _unpack_index),
    "categories": Packing(
        pd.CategoricalDtype,
        lambda dtype: {"categories": dtype.categories, "ordered": dtype.ordered},
        pd.CategoricalDtype,
    ),
    "series": Packing(
        pd.Series,
        lambda series: {"values": series.to_numpy(dtype=float), "index": series.index, "name": series.name},
        lambda values, index, name: pd.Series(values, index, name=name),
    ),
    "frame": Packing(pd.DataFrame, _pack_frame, _unpack_frame),
    "nodes": Packing(Nodes, _pack_nodes, _unpack_nodes),
    "booster": Packing(boosters.AnyBooster, boosters.pack, boosters.unpack),
}
