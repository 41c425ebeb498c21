"""Models on bare arrays. Making a frame for each step takes far longer than one record's arithmetic does.

A model that can gives its `program`, and a chain's is made of its steps'. It is made once, for a user's first call.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crossfn.core.values import Array
from crossfn.data.columns import Columns
from crossfn.data.tables import Table

ROWS_AT_ONCE = 2**14


class Program(NamedTuple):
    run: Callable[[Any], Array]  # on a table's `Columns`, or on a matrix of numbers
    names: pd.Index  # of the output's columns

    def on_table(self, x: pd.DataFrame | Array) -> Array:
        if len(x) <= ROWS_AT_ONCE:
            return self.run(Columns(x))
        by_position = x.iloc if isinstance(x, pd.DataFrame) else x
        batches = (by_position[first : first + ROWS_AT_ONCE] for first in range(0, len(x), ROWS_AT_ONCE))
        return np.concatenate([self.run(Columns(batch)) for batch in batches])


def beside_each_other(*blocks: Array) -> Array:
    """With each column in one piece of memory, which is how the steps write them and the boosters read them."""
    joined = np.empty((len(blocks[0]), sum(block.shape[1] for block in blocks)), order="F")
    return np.asarray(np.concatenate(blocks, axis=1, out=joined))


def no_rows(names: pd.Index) -> pd.DataFrame:
    """A table for a model to show the names of its output on."""
    return pd.DataFrame(np.empty((0, len(names))), columns=names)


def picking(wanted: pd.Index, names: pd.Index | None) -> Callable[[Any], Table] | None:
    """From what a program gets, to what a reader of the columns `wanted` takes. None if any is absent."""
    if names is None:
        return attrgetter("raw")
    at = places(wanted, names)
    return None if at is None else lambda x: x[:, at]


def places(wanted: pd.Index, names: pd.Index | None) -> Array | slice | None:
    """Where the columns `wanted` stand. None for a raw table, or if any is absent."""
    if names is None:
        return None
    if names.equals(wanted):
        return slice(None)
    found: Array = names.get_indexer(wanted)
    return None if (found < 0).any() else found
