"""A folder of finished fits, keyed by recipe, rows, roles and library versions."""

import functools
import hashlib
import io
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from crossfn.core.settings import config, settings
from crossfn.core.values import Recipe
from crossfn.data.task import Task
from crossfn.learning.link import Link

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

    # Defined anew each time: joblib sets up a folder only for a function that this process has not met before.
    def entry(key: str) -> Result:
        return compute()

    # A fit is stored whole or not at all: the 500 trees of a forest get no entries of their own.
    with config(cache=None):
        census = _census(recipe)
        if census is None or not census.libraries <= VOUCHED:
            return compute()
        content = _content(task, with_origin=census.names_rows)
        key = joblib.hash([recipe, _versions(census.libraries), content], hash_name="sha1", coerce_mmap=True)
        result: Result = joblib.Memory(folder, verbose=0).cache(entry)(key)
    return result


def _content(task: Task, *, with_origin: bool) -> dict[str, object]:
    """The task's fields, without what may differ between equal tasks."""
    content = dict(vars(task))
    if isinstance(task.x, pd.DataFrame):  # how pandas happens to group the columns in memory must not matter
        content["x"] = [(name, str(column.dtype), column.array) for name, column in task.x.items()]
    if task.outcome is not None:
        content["outcome"] = (task.outcome.name, task.classes, task.outcome.positive)
    del content["origin"], content["given"], content["earlier_columns"]
    if with_origin:
        content["origin"] = [(table.size, table.places, table.key == task.given) for table in task.origin.lineage()]
    return content


class _Census(pickle.Pickler):
    """Walks a recipe as pickle does, and notes the library of each class and function that it meets."""

    libraries: frozenset[str] = frozenset(ALWAYS_USED)
    names_rows = False  # whether it has folds or strata of its own, which may depend on where the rows stood

    def reducer_override(self, value: object) -> Any:
        # A function is pickled by its name, also where a decorator has made an object of it.
        modules = [type(value).__module__, getattr(value, "__module__", "builtins") if callable(value) else "builtins"]
        self.libraries |= {str(module).partition(".")[0] for module in modules} - {"abc"}
        if isinstance(value, Link | Recipe):
            self.names_rows |= any(getattr(value, name, None) is not None for name in ("folds", "strata"))
        return NotImplemented


def _census(recipe: object) -> _Census | None:
    census = _Census(io.BytesIO())
    try:
        census.dump(recipe)
    except (pickle.PicklingError, AttributeError, TypeError):  # a lambda, or a local class
        return None
    return census


def _versions(libraries: frozenset[str]) -> dict[str, object]:
    import sklearn

    versions = {name: getattr(sys.modules[name], "__version__", sys.version) for name in sorted(libraries)}
    return {**versions, "source": _own_source(), "output": sklearn.get_config()["transform_output"]}


@functools.cache
def _own_source() -> str:
    """crossfn is installed from git, where one version number covers many commits."""
    files = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
