"""The combinator."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from crossfn.core import rows
from crossfn.core.folds import Folds
from crossfn.core.resolve import FoldsLike, resolve
from crossfn.core.running import Job, run
from crossfn.core.scheduling import run_parts
from crossfn.core.summing import sum_rows
from crossfn.core.values import Recipe

Data = TypeVar("Data")


def cross_apply(
    f: Callable[[Data, Data], object], data: Data, folds: FoldsLike = 5, *, combine: Callable[[Any], Any] | None = None
) -> Any:
    """Σ f(complement_i, fold_i): learn from the rest, work on the fold, and bind the rows in the order of `data`.

    `combine` replaces Σ, and gets the list of per-fold results. `combine=iter` gives them one at a time instead.

    >>> cf.cross_apply(lambda a, b: b - a.mean(), np.array([1.0, 2.0, 6.0]), cf.leave_one_out())
    array([-3. , -1.5,  4.5])
    >>> cf.cross_apply(lambda a, b: (len(a), len(b)), [1, 2, 3, 4], folds=2, combine=list)
    [(2, 2), (2, 2)]
    """
    folds = resolve(folds, data)
    results = _per_fold(f, data, folds)
    if combine is None:
        return sum_rows(results, data, folds)
    if combine is iter:
        return iter(results)
    return combine(list(results))


def _per_fold(f: Callable[[Data, Data], object], data: Data, folds: Folds) -> Iterable[object]:
    """f(complement_i, fold_i) for each fold, by way of three optional hooks on `f`.

    `f.shortcut(data, folds)` is a faster way to the same results, or None where it has none.
    `f.settle(data)` is `f` with its output columns fixed, from the predictors alone.
    `f.parts()` is `f` as `Parts` that can run on different workers, or None.
    """
    if not callable(f):
        raise TypeError(f"f is a {type(f).__name__}, not a function of two tables. Wrap an estimator in learner().")
    if isinstance(f, Recipe):
        data = rows.enter(data)
    if hasattr(f, "shortcut"):
        results: Iterable[object] | None = f.shortcut(data, folds)
        if results is not None:
            return results
    if hasattr(f, "settle"):
        f = f.settle(data)
    parts = getattr(f, "parts", None)
    if callable(parts) and (split := parts()) is not None:
        return run_parts(f, split, data, folds)
    jobs = (Job(f, number, fold) for number, fold in enumerate(folds))
    return run(data, jobs, len(folds))
