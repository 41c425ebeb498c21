"""A folder of finished fits, keyed by recipe, rows, roles and library versions."""

import io
import pickle
import sys
import types
from collections.abc import Callable
from typing import Any, TypeVar

import pandas as pd

from crossfn.core.running import config, settings
from crossfn.learning.task import Task

Result = TypeVar("Result")

# A version number vouches for the code of these libraries. Nothing vouches for anyone else's.
ALWAYS_USED = {"crossfn", "numpy", "pandas", "scipy", "sklearn"}
VOUCHED = ALWAYS_USED | {"builtins", "catboost", "category_encoders", "functools", "lightgbm", "skrub", "xgboost"}


def remembered(recipe: Any, task: Task, compute: Callable[[], Result]) -> Result:
    """`compute()`, or its stored result if `config(cache=...)` has one for this recipe and task."""
    if (folder := settings.get()["cache"]) is None:
        return compute()
    import joblib

    # A fit is stored whole or not at all: the 500 trees of a forest get no entries of their own.
    with config(cache=None):
        if (versions := _versions(recipe, task.notes)) is None:
            return compute()
        key = joblib.hash([recipe, versions, _content(task)], hash_name="sha1")
        result: Result = joblib.Memory(folder, verbose=0).cache(_entry, ignore=["compute"])(key, compute)
    return result


def _entry(key: str, compute: Callable[[], Any]) -> Any:
    return compute()


def _content(task: Task) -> list[Any]:
    x = task.x
    if isinstance(x, pd.DataFrame):  # how pandas happens to group the columns in memory must not matter
        x = [(name, str(column.dtype), column.array) for name, column in x.items()]
    outcome = task.outcome and (task.outcome.name, task.classes)
    return [x, outcome, {name: value for name, value in vars(task).items() if name not in ("x", "outcome")}]


class _Census(pickle.Pickler):
    """Walks a recipe as pickle does, and notes the library of each class and function that it meets."""

    libraries: frozenset[str] = frozenset(ALWAYS_USED)

    def reducer_override(self, value: Any) -> Any:
        owner = value if isinstance(value, type | types.FunctionType | types.BuiltinFunctionType) else type(value)
        self.libraries |= {str(owner.__module__).partition(".")[0]}
        return NotImplemented


def _versions(*recipe: Any) -> list[tuple[str, str]] | None:
    import sklearn

    census = _Census(io.BytesIO())
    try:
        census.dump(recipe)
    except (pickle.PicklingError, AttributeError, TypeError):  # a lambda, or a local class
        return None
    if not census.libraries <= VOUCHED:
        return None
    used = [(name, getattr(sys.modules[name], "__version__", sys.version)) for name in sorted(census.libraries)]
    return [*used, ("output", sklearn.get_config()["transform_output"])]
