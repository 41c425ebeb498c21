"""The combinator."""

from collections.abc import Callable, Iterable
from typing import Any

from crossfn.core.folds import Folds
from crossfn.core.resolve import FoldsLike, resolve
from crossfn.core.running import run
from crossfn.core.summing import sum_rows


def cross_apply(
    f: Callable[[Any, Any], Any], data: Any, folds: FoldsLike = 5, *, combine: Callable[[Any], Any] | None = None
) -> Any:
    """Σ f(complement_i, fold_i): learn from the rest, work on the fold, and bind the rows in the order of `data`.

    `combine` replaces Σ, and gets the list of per-fold results.

    >>> cf.cross_apply(lambda a, b: b - a.mean(), np.array([1.0, 2.0, 6.0]), cf.leave_one_out())
    array([-3. , -1.5,  4.5])
    >>> cf.cross_apply(lambda a, b: (len(a), len(b)), [1, 2, 3, 4], folds=2, combine=list)
    [(2, 2), (2, 2)]
    """
    folds = resolve(folds, data)
    results = per_fold(f, data, folds)
    return sum_rows(results, data, folds) if combine is None else combine(list(results))


def per_fold(f: Callable[[Any, Any], Any], data: Any, folds: Folds) -> Iterable[Any]:
    """f(complement_i, fold_i) for each fold, by way of two optional hooks on `f`.

    `f.shortcut(data, folds)` is a faster way to the same results, or None where it has none.
    `f.settle(data)` is `f` with its output columns fixed, from the predictors alone.
    """
    if not callable(f):
        raise TypeError(f"f is a {type(f).__name__}, not a function of two tables. Wrap an estimator in learner().")
    if hasattr(f, "shortcut") and (results := f.shortcut(data, folds)) is not None:
        return results  # type: ignore[no-any-return]
    f = f.settle(data) if hasattr(f, "settle") else f
    return run(data, ((f, number, fold) for number, fold in enumerate(folds)), len(folds))
