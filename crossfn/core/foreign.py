"""Libraries that crossfn works with but does not import until it meets them."""

import importlib
import sys
from typing import Any

import pandas as pd


def require(module: str, extra: str) -> Any:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module}, which comes with the extra crossfn[{extra}]. "
            f'In a checkout of crossfn, run: pip install ".[{extra}]"'
        ) from error


def is_sparse(data: Any) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(data))


def is_polars(data: Any) -> bool:
    return type(data).__module__.startswith("polars.")


def narwhal(data: Any) -> Any:
    """A polars frame or series behind the narwhals interface."""
    if type(data).__name__ == "LazyFrame":
        raise TypeError("A polars LazyFrame has no rows yet. Call .collect() on it first.")
    return require("narwhals", "polars").from_native(data, eager_only=True, allow_series=True)


def from_polars(data: Any) -> Any:
    """The same table or column in pandas. Text stays in Arrow buffers, and never becomes Python objects."""
    arrow = require("pyarrow", "polars")
    wrapped = narwhal(data)
    table = (wrapped if hasattr(wrapped, "columns") else wrapped.to_frame()).to_arrow()
    for at, field in enumerate(table.schema):  # pandas takes only signed category codes
        if arrow.types.is_dictionary(field.type):
            table = table.set_column(
                at, field.name, table[at].cast(arrow.dictionary(arrow.int32(), field.type.value_type))
            )
    # Nullable integers would become floats, which merges large codes.
    gapped = {column.type for column in table.columns if column.null_count and arrow.types.is_integer(column.type)}
    kept = {kind: pd.ArrowDtype(kind) for kind in (arrow.large_string(), *gapped)}
    frame = table.to_pandas(types_mapper=kept.get, split_blocks=True, date_as_object=False)
    return frame if hasattr(wrapped, "columns") else frame.iloc[:, 0]


def to_polars(data: pd.DataFrame | pd.Series) -> Any:
    """The same table or column in polars, which names columns by text alone."""
    frame = data if isinstance(data, pd.DataFrame) else data.to_frame("" if data.name is None else data.name)
    columns = {str(name): column.to_numpy() for name, column in frame.items()}
    plain = {name: values.tolist() if values.dtype == object else values for name, values in columns.items()}
    result = require("narwhals", "polars").from_dict(plain, backend="polars").to_native()
    return result if frame is data else result.to_series()
