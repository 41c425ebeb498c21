"""Predictor tables: the three forms that learners meet, made from whatever users pass."""

import os
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd

from crossfn.core.foreign import from_arrow, from_polars, is_arrow, is_polars, is_sparse
from crossfn.core.values import Array

if TYPE_CHECKING:
    from scipy import sparse

Matrix: TypeAlias = "Array | sparse.csr_matrix | sparse.csr_array"
Table: TypeAlias = "pd.DataFrame | Array | sparse.csr_matrix | sparse.csr_array"


def as_table(data: object) -> Table:
    if isinstance(data, pd.DataFrame):
        return data
    if is_polars(data):
        return as_table(from_polars(data))
    if isinstance(data, pd.Series):
        return data.to_frame()
    if is_arrow(data):
        return from_arrow(data)
    if isinstance(data, Mapping):
        is_columns = len(data) > 0 and all(map(pd.api.types.is_list_like, data.values()))
        return _from_python(data) if is_columns else _record(data)
    if is_sparse(data):
        return data.tocsr()
    if isinstance(data, list) and data and isinstance(data[0], Mapping | list | tuple):
        return _from_python(data)
    if isinstance(data, str | os.PathLike):
        raise TypeError(f"{data!r} is not a table, and crossfn reads no files. Pass pd.read_csv(path), or the like.")
    array = np.asarray(data)
    if array.ndim not in (1, 2):
        raise TypeError(
            f"A {type(data).__name__} of {array.ndim} dimensions is not a table. Pass a DataFrame, a two-dimensional "
            "array, a sparse matrix, or one record as a dict; for a Task, pass its .x."
        )
    if array.dtype.names:
        return pd.DataFrame(array)
    return array if array.ndim == 2 else array[:, None]


def _from_python(data: object) -> pd.DataFrame:
    """One None makes floats of a column of integers, which would merge long ids. Such a column keeps its objects."""
    frame = pd.DataFrame(data)
    rounded = [name for name, values in frame.items() if values.dtype == float and values.abs().max() >= 2**53]
    if rounded:
        frame[rounded] = pd.DataFrame(data, dtype=object)[rounded]
    return frame


def _record(record: Mapping[Hashable, object]) -> pd.DataFrame:
    # One block of objects is built several times as fast as a column of each type.
    values = np.fromiter(record.values(), dtype=object, count=len(record))
    return pd.DataFrame(values[None, :], columns=list(record), dtype=object)


def as_rows(data: object) -> Table:
    """What a model is called on. There, a Series labelled by column names, such as `table.iloc[0]`, is one record."""
    if isinstance(data, pd.Series) and _is_record(data):
        return _record(data.to_dict())
    return as_table(data)


def _is_record(series: pd.Series) -> bool:
    if series.index.inferred_type != "string":
        return False
    return not isinstance(series.name, str) or bool(pd.api.types.infer_dtype(series).startswith("mixed"))


def own_copy(x: Table) -> Table:
    """A copy for foreign code, which is free to write to it. A record's columns get their natural types."""
    if isinstance(x, pd.DataFrame) and len(x) == 1:
        record: pd.DataFrame = x
        return record.where(record.notna(), np.nan).infer_objects()
    return x.copy()


def dense(x: Table) -> Table:
    if is_sparse(x):
        raise TypeError("This step works on named columns, not on a sparse matrix. Pass a DataFrame or a dense array.")
    return x


def as_frame(x: Table) -> pd.DataFrame:
    return x if isinstance(x, pd.DataFrame) else pd.DataFrame(dense(x), copy=False)


def index_of(x: Table) -> pd.Index:
    return x.index if isinstance(x, pd.DataFrame) else pd.RangeIndex(x.shape[0])


def names_of(x: Table) -> pd.Index:
    return x.columns if isinstance(x, pd.DataFrame) else pd.RangeIndex(x.shape[1])
