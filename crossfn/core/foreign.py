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


def from_polars(data: object) -> pd.DataFrame | pd.Series:
    """The same table or column in pandas. Text stays in Arrow buffers, and never becomes Python objects."""
    arrow = require("pyarrow", "polars")
    wrapped = narwhal(data)
    if not hasattr(wrapped, "columns"):
        return from_polars(wrapped.to_frame().to_native()).iloc[:, 0]
    table = wrapped.to_arrow()
    kept_in_arrow = {arrow.large_string()}
    for at, field in enumerate(table.schema):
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
