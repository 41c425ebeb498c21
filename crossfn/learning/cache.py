"""A folder of finished fits, keyed by recipe, rows, roles and library versions."""

import functools
import hashlib
import io
import pickle
import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from crossfn.core.settings import config, settings
from crossfn.data.task import Task

Result = TypeVar("Result")

# A version number vouches for the code of these libraries. Nothing vouches for anyone else's.
ALWAYS_USED = {"crossfn", "numpy", "pandas", "scipy", "sklearn"}
VOUCHED = ALWAYS_USED | {"builtins", "catboost", "category_encoders", "functools", "lightgbm", "skrub", "xgboost"}


def remembered(recipe: object, task: Task, compute: Callable[[], Result]) -> Result:
    """`compute()`, or its stored result if `config(cache=...)` has one for this recipe and task."""
    folder = settings.get()["cache"]
    if folder is None:
        return compute()
    import joblib

    # A fit is stored whole or not at all: the 500 trees of a forest get no entries of their own.
    with config(cache=None):
        versions = _versions(recipe)
        if versions is None:
            return compute()
        key = joblib.hash([recipe, versions, _content(task)], hash_name="sha1")
        stored = joblib.Memory(folder, verbose=0).cache(_entry, ignore=["compute"])
        result: Result = stored(key, compute)
    return result


def _entry(key: str, compute: Callable[[], Result]) -> Result:
    return compute()


def _content(task: Task) -> dict[str, object]:
    """The task's fields, without what may differ between equal tasks."""
    content = dict(vars(task))
    if isinstance(task.x, pd.DataFrame):  # how pandas happens to group the columns in memory must not matter
        content["x"] = [(name, str(column.dtype), column.array) for name, column in task.x.items()]
    if task.outcome is not None:
        content["outcome"] = (task.outcome.name, task.classes)
    content["origin"] = [(origin.size, origin.positions) for origin in task.origin.lineage()]
    content["given"] = [origin is task.given for origin in task.origin.lineage()]
    return content


class _Census(pickle.Pickler):
    """Walks a recipe as pickle does, and notes the library of each class and function that it meets."""

    libraries: frozenset[str] = frozenset(ALWAYS_USED)

    def reducer_override(self, value: object) -> Any:
        is_code = isinstance(value, type | types.FunctionType | types.BuiltinFunctionType)
        module = value.__module__ if is_code else type(value).__module__
        self.libraries |= {str(module).partition(".")[0]}
        return NotImplemented


def _versions(recipe: object) -> dict[str, object] | None:
    """What identifies the code that `recipe` runs, or None if nothing does."""
    import sklearn

    census = _Census(io.BytesIO())
    try:
        census.dump(recipe)
    except (pickle.PicklingError, AttributeError, TypeError):  # a lambda, or a local class
        return None
    if not census.libraries <= VOUCHED:
        return None
    versions = {name: getattr(sys.modules[name], "__version__", sys.version) for name in sorted(census.libraries)}
    return {**versions, "source": _own_source(), "output": sklearn.get_config()["transform_output"]}


@functools.cache
def _own_source() -> str:
    """crossfn is installed from git, where one version number covers many commits."""
    files = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
