"""Predictor tables: taking what users pass, matching its columns to a model's, and naming new columns."""

import re
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeAlias

import attrs
import numpy as np
import pandas as pd

from crossfn.core.foreign import from_polars, is_polars, is_sparse
from crossfn.core.values import Array, listing

Table: TypeAlias = Any  # a DataFrame, a two-dimensional array or a sparse matrix


def as_table(data: Any) -> Table:
    if isinstance(data, pd.DataFrame):
        return data
    if is_polars(data):
        return as_table(from_polars(data))
    if isinstance(data, pd.Series):
        return data.to_frame()
    if isinstance(data, Mapping):
        is_columns = len(data) > 0 and all(map(pd.api.types.is_list_like, data.values()))
        return pd.DataFrame(data) if is_columns else _record(data)
    if is_sparse(data):
        return data.tocsr()
    if isinstance(data, list) and data and isinstance(data[0], Mapping | list | tuple):
        return pd.DataFrame(data)
    array = np.asarray(data)
    if array.ndim not in (1, 2):
        raise TypeError(
            f"A {type(data).__name__} of {array.ndim} dimensions is not a table. Pass a DataFrame, a two-dimensional "
            "array, a sparse matrix, or one record as a dict; for a Task, pass its .x."
        )
    if array.dtype.names:
        return pd.DataFrame(array)
    return array if array.ndim == 2 else array[:, None]


def _record(record: Mapping[Any, Any]) -> pd.DataFrame:
    # One block of objects is built several times as fast as a column of each type.
    values = np.fromiter(record.values(), dtype=object, count=len(record))
    return pd.DataFrame(values[None, :], columns=list(record), dtype=object)


def as_rows(data: Any) -> Table:
    """What a model is called on. There, a Series labelled by column names, such as `table.iloc[0]`, is one record."""
    is_labelled = isinstance(data, pd.Series) and data.index.inferred_type == "string"
    if is_labelled and (not isinstance(data.name, str) or pd.api.types.infer_dtype(data).startswith("mixed")):
        return _record(data.to_dict())
    return as_table(data)


def own_copy(x: Table) -> Table:
    """A copy for foreign code, which is free to write to it. A record's columns get their natural types."""
    return x.where(x.notna(), np.nan).infer_objects() if isinstance(x, pd.DataFrame) and len(x) == 1 else x.copy()


def mixed_columns(x: Table) -> list[Hashable]:
    """The columns that mix text with other values. They hold levels, even in a fold that has none of the text."""
    dtypes = x.dtypes.items() if isinstance(x, pd.DataFrame) else enumerate([x.dtype] * x.shape[1])
    objects = {name: as_frame(x)[name] for name, dtype in dtypes if dtype == object}
    return [
        name
        for name, values in objects.items()
        if pd.api.types.infer_dtype(values) in ("mixed", "mixed-integer") and any(isinstance(v, str) for v in values)
    ]


def as_frame(x: Table) -> pd.DataFrame:
    if is_sparse(x):
        raise TypeError("This step works on named columns, not on a sparse matrix. Pass a DataFrame or a dense array.")
    return x if isinstance(x, pd.DataFrame) else pd.DataFrame(x, copy=False)


def index_of(x: Table) -> pd.Index:
    return x.index if isinstance(x, pd.DataFrame) else pd.RangeIndex(x.shape[0])


def names_of(x: Table) -> pd.Index:
    return x.columns if isinstance(x, pd.DataFrame) else pd.RangeIndex(x.shape[1])


def locate(names: pd.Index, x: pd.DataFrame) -> Array:
    """Where each of `names` stands among the columns of `x`."""
    if x.columns.equals(names) and names.is_unique:
        return np.arange(len(names))
    found, absent = x.columns.get_indexer_non_unique(names)
    if len(absent):
        raise ValueError(f"The table lacks the column {listing(names[absent])}. Add it; its values may be missing.")
    if len(found) > len(names):
        refuse_repeats(x.columns[found])
    return np.asarray(found)


def refuse_repeats(names: pd.Index) -> None:
    if not names.is_unique:
        raise ValueError(
            f"Several columns are named {listing(names[names.duplicated()].unique())}. Rename or drop one."
        )


@attrs.frozen(eq=False)
class Inputs:
    """The columns that a model was trained on. Calling it puts a new table in the same form."""

    names: pd.Index
    named: bool

    @classmethod
    def of(cls, x: Table) -> "Inputs":
        return cls(names_of(x), isinstance(x, pd.DataFrame))

    def __call__(self, x: Table) -> Table:
        if isinstance(x, pd.DataFrame) and (self.named or self.names.isin(x.columns).all()):
            x = x if x.columns.equals(self.names) else x.take(locate(self.names, x), axis=1)
        elif x.shape[1] != len(self.names):
            raise ValueError(
                f"The model was trained on {len(self.names)} columns, and the table has {x.shape[1]}. "
                "Pass the same columns in the same order, with a row for each observation."
            )
        elif self.named and not is_sparse(x):
            return pd.DataFrame(x, columns=self.names, copy=False)
        return x.to_numpy() if isinstance(x, pd.DataFrame) and not self.named else x


@attrs.frozen(eq=False)
class Numbers:
    """Reads a table as the matrix of numbers that the learner `who` needs."""

    inputs: Inputs
    who: str
    dtype: type = np.float64
    allow_missing: bool = False
    limits: Array | None = None  # the least and the greatest value that each column is read as

    @classmethod
    def of(cls, x: Table, categorical: tuple[Hashable, ...], *options: Any) -> "Numbers":
        numbers = cls(Inputs.of(x), *options)
        if isinstance(x, pd.DataFrame):
            odd = [name for name, dtype in x.dtypes.items() if dtype.kind not in "fiub" and not _holds_numbers(x[name])]
            if odd or categorical:
                raise numbers._refusal([*odd, *categorical], "text, dates or categories")
        return numbers

    def __call__(self, x: Table) -> Any:
        if isinstance(x, pd.DataFrame) or x.shape[1] != len(self.inputs.names):
            x = self.inputs(x)
        matrix = x.to_numpy() if isinstance(x, pd.DataFrame) else x
        if matrix.dtype.kind not in "fiub":
            matrix = np.array([self._column(name, values) for name, values in as_frame(x).items()]).T.reshape(x.shape)
        if matrix.dtype != self.dtype:
            with np.errstate(over="ignore"):
                matrix = matrix.astype(self.dtype)
        values = matrix.data if is_sparse(matrix) else matrix
        if not np.isfinite(values).all():
            bad = np.isinf(values) if self.allow_missing and values is matrix else ~np.isfinite(values)
            if bad.any():
                at = np.flatnonzero(bad.any(axis=0)) if values is matrix else np.unique(matrix.indices[bad])
                raise self._refusal(self.inputs.names[at], "missing, infinite or huge values")
        return matrix if self.limits is None or is_sparse(matrix) else matrix.clip(*self.limits)

    def bounding_codes(self, x: Table, notes: Mapping[Hashable, Any]) -> "Numbers":
        """This reader, with each learned code held near its range in training: within that range's width of it.

        A code can be nearly constant in a cross frame and far away later, as the prevalence of an unseen level is.
        A slope fitted to it is noise, and must not be followed that far.
        """
        learned = [name for name, note in notes.items() if note.code in ("prevalence", "impact", "deviation")]
        if not learned:
            return self
        limits = np.tile([[-np.inf], [np.inf]], len(self.inputs.names))
        low, high = np.array([(x[name].min(), x[name].max()) for name in learned]).T
        limits[:, self.inputs.names.get_indexer(learned)] = 2 * low - high, 2 * high - low
        return attrs.evolve(self, limits=limits)

    def _column(self, name: Hashable, values: pd.Series) -> Array:
        try:
            return as_floats(values)
        except (TypeError, ValueError):
            raise self._refusal([name], "text, dates or categories") from None

    def _refusal(self, names: Any, what: str) -> ValueError:
        return ValueError(
            f"{self.who}() needs numbers, and the column {listing(names)} holds {what}. "
            f"Put a treatment in front: treat() >> {self.who}()."
        )


NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


def _holds_numbers(column: pd.Series) -> bool:
    return bool(column.dtype == object and pd.api.types.infer_dtype(column.dropna()) in NUMBER_KINDS)


def as_floats(values: Any) -> Array:
    """A column of numbers, or of text that spells numbers, as floats. Missing, however spelled, is NaN."""
    if values.dtype.kind in "Mmc":
        raise TypeError(f"{values.dtype} is not a number type")
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "fiub":
        return np.asarray(values, dtype=float)
    if values.dtype.kind in "fiub":
        return np.asarray(values.to_numpy(dtype=float, na_value=np.nan))
    objects = np.asarray(values, dtype=object)
    return np.where(pd.isna(objects), np.nan, objects).astype(float)


def safe_names(names: Iterable[Any]) -> list[str]:
    """The names as unique text that LightGBM and XGBoost accept. Earlier names have first claim."""
    wanted = [re.sub(r'[\s",:\[\]{}<>\\\x00-\x1f]', "_", str(name)) or "_" for name in names]
    reserved, given = set(wanted), dict[str, int]()
    for name in wanted:
        candidate = name
        while candidate in given or (candidate != name and candidate in reserved):
            given[name] += 1
            candidate = f"{name}_{given[name]}"
        given[candidate] = 1
    return list(given)
