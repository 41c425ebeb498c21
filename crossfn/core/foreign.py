"""Libraries that crossfn works with but does not import until it meets them."""

import importlib
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

import pandas as pd

if TYPE_CHECKING:
    from scipy import sparse

Sparse: TypeAlias = "sparse.spmatrix | sparse.sparray"


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module}, which comes with the extra crossfn[{extra}]. "
            f'In a checkout of crossfn, run: pip install ".[{extra}]"'
        ) from error


def is_sparse(data: object) -> TypeGuard[Sparse]:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(data))


def is_polars(data: object) -> bool:
    return type(data).__module__.startswith("polars.")


def narwhal(data: object) -> Any:
    """A polars frame or series behind the narwhals interface."""
    if type(data).__name__ == "LazyFrame":
        raise TypeError("A polars LazyFrame has no rows yet. Call .collect() on it first.")
    return require("narwhals", "polars").from_native(data, eager_only=True, allow_series=True)


def is_arrow(data: object) -> bool:
    """Whether this is a pyarrow table, or a frame of any other library that can hand itself over as one."""
    has_columns = hasattr(data, "columns") or hasattr(data, "column_names")
    return has_columns and hasattr(data, "__arrow_c_stream__")


def from_polars(data: object) -> pd.DataFrame | pd.Series:
    """The same table or column in pandas."""
    wrapped = narwhal(data)
    if not hasattr(wrapped, "columns"):
        return from_polars(wrapped.to_frame().to_native()).iloc[:, 0]
    frame = wrapped.to_native()
    # Arrow has no integers of 128 bits, but its decimals are as exact.
    too_wide = [name for name, dtype in frame.schema.items() if str(dtype) in ("Int128", "UInt128")]
    if too_wide:
        frame = frame.cast(dict.fromkeys(too_wide, sys.modules["polars"].Decimal(38, 0)))
    return from_arrow(frame.to_arrow())


def without_string_view(values: pd.Series) -> pd.Series:
    """pandas can hold Arrow's string views, but can do next to nothing with them."""
    if not _is_string_view(values.dtype):
        return values
    arrow = sys.modules["pyarrow"]
    text = arrow.array(values.array).cast(arrow.large_string())
    return pd.Series(pd.arrays.ArrowExtensionArray(text), values.index, name=values.name)


def without_string_views(frame: pd.DataFrame) -> pd.DataFrame:
    for at, dtype in enumerate(frame.dtypes.tolist()):
        if _is_string_view(dtype):
            frame = frame.copy(deep=False)
            frame.isetitem(at, without_string_view(frame.iloc[:, at]).array)
    return frame


def _is_string_view(dtype: object) -> bool:
    return isinstance(dtype, pd.ArrowDtype) and str(dtype).startswith("string_view")


def from_arrow(data: object) -> pd.DataFrame:
    """The same table in pandas. Text stays in Arrow buffers, and never becomes Python objects."""
    arrow = require("pyarrow", "polars")
    table = data if isinstance(data, arrow.Table) else arrow.table(data)
    kept_in_arrow = {arrow.large_string()}
    for at, field in enumerate(table.schema):
        if field.type == arrow.string_view():
            table = table.set_column(at, field.name, table[at].cast(arrow.large_string()))
        if arrow.types.is_dictionary(field.type):  # pandas takes only signed category codes
            signed = arrow.dictionary(arrow.int32(), field.type.value_type)
            table = table.set_column(at, field.name, table[at].cast(signed))
        if arrow.types.is_integer(field.type) and table[at].null_count:  # floats would merge large codes
            kept_in_arrow.add(field.type)
    dtypes = {kind: pd.ArrowDtype(kind) for kind in kept_in_arrow}
    return table.to_pandas(types_mapper=dtypes.get, split_blocks=True, date_as_object=False)


def to_polars(data: pd.DataFrame | pd.Series) -> Any:
    """The same table or column in polars, which names columns by text alone."""
    if isinstance(data, pd.Series):
        return to_polars(data.to_frame("" if data.name is None else data.name)).to_series()
    columns = {}
    for name, column in data.items():
        values = column.to_numpy()
        columns[str(name)] = values.tolist() if values.dtype == object else values
    return require("narwhals", "polars").from_dict(columns, backend="polars").to_native()
