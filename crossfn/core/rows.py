"""All that the core knows of a container. Register a type with these functions to cross-apply over it.

>>> from collections import deque
>>> _ = count.register(deque, len)
>>> _ = take.register(deque, lambda data, positions: deque(data[i] for i in positions))
>>> cf.cross_apply(lambda a, b: [sum(a)] * len(b), deque([1, 2, 3]), cf.leave_one_out())
[5, 4, 3]
"""

from collections.abc import Callable, Hashable, Mapping
from functools import singledispatch
from itertools import chain
from typing import Any, TypeVar

import attrs
import numpy as np
import pandas as pd

from crossfn.core.foreign import is_polars, is_sparse, narwhal, require
from crossfn.core.origin import Origin
from crossfn.core.values import Array

Data = TypeVar("Data")


@attrs.frozen(eq=False)
class Roles:
    """What a container says about its rows. Each array has one entry a row."""

    index: pd.Index | None = None
    table: Any = None  # where a plan looks up a column name
    named: Mapping[Hashable, Callable[[], pd.Series]] = attrs.Factory(dict)  # the columns that left it for a role
    strata: Array | None = None
    group: pd.Categorical | None = None
    time: Array | None = None
    copies: Array | None = None  # equal for copies of one row; None when there are no copies
    nested: bool = False  # inside a learner, where folds bend to the rows that are left
    partial: bool = False  # a fold of something larger
    origin: Origin | None = None


@singledispatch
def count(data: object) -> int:
    """The number of rows."""
    shape = narwhal(data).shape if is_polars(data) else getattr(data, "shape", ())
    if not shape:
        raise TypeError(
            f"A {type(data).__name__} has no rows. Pass a table, an array, a list, a Task or a tuple of those, "
            "or register the type with count and take in crossfn.core.rows."
        )
    return int(shape[0])


count.register(list, len)


@count.register(tuple)
def _count_tuple(data: tuple[object, ...]) -> int:
    lengths = [count(part) for part in data]
    if len(set(lengths)) != 1:
        raise ValueError(f"The parts of the tuple have unequal lengths {lengths}. Give each one row an observation.")
    return lengths[0]


@singledispatch
def take(data: Any, positions: Array) -> Any:
    """The rows at `positions`, in a container of the same type."""
    if is_sparse(data):
        return data.tocsr()[positions].asformat(data.format)
    if is_polars(data):
        return narwhal(data)[positions].to_native()
    return data.take(positions, axis=0)


take.register(list, lambda data, positions: [data[position] for position in positions.tolist()])
take.register(tuple, lambda data, positions: tuple(take(part, positions) for part in data))


@singledispatch
def bind(first: Any, *rest: Any) -> Any:
    """The pieces, one below the other."""
    pieces = [first, *rest]
    if is_sparse(first):
        from scipy import sparse

        return sparse.vstack(pieces, format="csr")
    if is_polars(first) and hasattr(first, "columns"):
        frames = [narwhal(piece).select(first.columns) for piece in pieces]
        return require("narwhals", "polars").concat(frames).to_native()
    if is_polars(first):
        frames = [piece.alias(first.name).to_frame() for piece in pieces]
        return bind(*frames).to_series()
    if isinstance(first, pd.api.extensions.ExtensionArray | pd.Index):
        return bind(*map(pd.Series, pieces)).array
    return np.concatenate(pieces)


bind.register(list, lambda *pieces: list(chain(*pieces)))
bind.register(tuple, lambda *pieces: tuple(bind(*parts) for parts in zip(*pieces)))
bind.register(pd.DataFrame | pd.Series, lambda *pieces: pd.concat(pieces, ignore_index=True))


@singledispatch
def roles(data: object) -> Roles:
    """The labels, groups and times of the rows."""
    return Roles(index=data.index if isinstance(data, pd.DataFrame | pd.Series) else None, table=data)


@roles.register(tuple)
def _roles_tuple(data: tuple[object, ...]) -> Roles:
    def roles_given(part: Roles) -> int:
        return sum(role is not None for role in (part.index, part.strata, part.group, part.time))

    return max(map(roles, data), key=roles_given)


@singledispatch
def reseed(data: Data, seed: int) -> Data:
    """`data` as the training rows of a random draw. A Task passes the draw's seed on to whatever learns from it."""
    return data


@singledispatch
def enter(data: Data) -> Data:
    """`data` as a recipe gets it. A Task notes these rows as the ones that the recipe's own folds are about."""
    return data
