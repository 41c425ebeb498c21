"""All of a model's arrays, end to end in a few pools: one for each type of number."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from crossfn.core.values import Array

TYPES = ("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64")
HEAD = 32  # numbers, by which an array is looked up


class Pools:
    def __init__(self, stored: Mapping[str, bytes] | None = None) -> None:
        self._read = {name: _from_planes(data, name) for name, data in (stored or {}).items()}
        self._parts: dict[str, list[Array]] = {}
        self._sizes: dict[str, int] = {}
        self._by_head: dict[tuple[str, bytes], tuple[Array, int]] = {}

    def add(self, array: Array) -> list[object]:
        """What `get` needs to give it back. The start of an earlier array, as a shorter booster is, costs nothing."""
        flat = narrowest(array.ravel())
        pool, key = flat.dtype.name, (flat.dtype.name, flat[:HEAD].tobytes())
        earlier, start = self._by_head.get(key, (flat[:0], 0))
        if earlier[: len(flat)].tobytes() != flat.tobytes():
            start = self._sizes.get(pool, 0)
            self._parts.setdefault(pool, []).append(flat)
            self._sizes[pool] = start + len(flat)
            self._by_head[key] = (flat, start)
        return [pool, start, list(array.shape), array.dtype.name]

    def stored(self) -> Iterator[tuple[str, bytes]]:
        """All the first bytes of a pool's numbers, then all the second ones, and so on, which compress far better."""
        for name, parts in self._parts.items():
            pool = np.concatenate(parts).astype(np.dtype(name).newbyteorder("<"), copy=False)
            yield name, pool.view(np.uint8).reshape(-1, pool.itemsize).T.tobytes()

    def get(self, pool: str, start: int, shape: list[int], dtype: str) -> Array:
        if dtype not in TYPES:
            raise ValueError(f"an array has the type {dtype!r}")
        size = math.prod(shape)
        flat = self._read[pool][start : start + size] if size else np.zeros(0)
        return flat.astype(dtype, copy=False).reshape(shape)


def _from_planes(data: bytes, name: str) -> Array:
    if name not in TYPES:
        raise ValueError(f"a pool has the type {name!r}")
    dtype = np.dtype(name).newbyteorder("<")
    planes = np.frombuffer(data, np.uint8).reshape(dtype.itemsize, -1)
    return np.stack(list(planes), axis=1).view(dtype).ravel().astype(name, copy=False).view(name)


def narrowest(values: Array) -> Array:
    """The same numbers in the smallest type that holds them exactly."""
    if values.dtype.kind == "i" and len(values):
        return values.astype(np.min_scalar_type(min(int(values.min()), -1 - int(values.max()))))
    if values.dtype == np.float64:
        with np.errstate(over="ignore"):
            short = values.astype(np.float32)
        return short if np.array_equal(short, values, equal_nan=True) else values
    return values
