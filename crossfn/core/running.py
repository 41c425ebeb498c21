"""The effects: workers, progress and numpy's global generator. None of them changes a result."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain
from typing import Any, TypedDict, Unpack

import numpy as np

from crossfn.core.folds import Fold
from crossfn.core.rows import reseed, take


class Settings(TypedDict, total=False):
    n_jobs: int | None
    progress: bool
    cache: str | os.PathLike[str] | None


_DEFAULTS: Settings = {"n_jobs": None, "progress": True, "cache": None}
settings: ContextVar[Settings] = ContextVar("crossfn", default=_DEFAULTS)


@contextmanager
def config(**changes: Unpack[Settings]) -> Iterator[None]:
    """Say how the work inside the `with` block runs.

    `n_jobs` is the number of joblib workers (-1 for one a core; by default, what `joblib.parallel_config` says).
    `progress=False` hides the bar that long work shows in a terminal or notebook. `cache` is a folder of fits.

    >>> with cf.config(n_jobs=1, progress=False):
    ...     cf.cross_apply(lambda a, b: len(a), [1, 2, 3], 3, combine=sum)
    6
    """
    if unknown := changes.keys() - _DEFAULTS.keys():
        raise TypeError(f"config() has no setting {unknown.pop()!r}. Its settings are n_jobs, progress and cache.")
    token = settings.set({**settings.get(), **changes})
    try:
        yield
    finally:
        settings.reset(token)


def workers() -> int:
    if (asked := settings.get()["n_jobs"]) == 1:
        return 1
    import joblib

    backend, configured = joblib.parallel.get_active_backend()
    return int(backend.effective_n_jobs(asked if asked is not None else configured or backend.default_n_jobs))


Job = tuple[Callable[[Any, Any], Any], int | None, Fold | None]


def run(data: Any, jobs: Iterable[Job], total: int) -> Iterator[Any]:
    """`f(complement, fold)` for each job `(f, fold number, fold)`, in order. This is the library's one loop.

    A job without a fold is a final fit, and gets all the data.
    """
    here = settings.get()
    results: Iterable[Any]
    if total > 1 and workers() > 1:
        results = _on_workers(data, iter(jobs), here)
    else:
        results = (_work(data, *job, here) for job in jobs)
    if here["progress"] and ("ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())):
        from tqdm import tqdm

        results = tqdm(results, total=total, delay=2, leave=False, unit="fit")
    return iter(results)


def _on_workers(data: Any, jobs: Iterator[Job], here: Settings) -> Iterator[Any]:
    import joblib

    unfinished: deque[Job] = deque()

    def calls() -> Iterator[Any]:
        for job in chain(list(unfinished), (unfinished.append(job) or job for job in jobs)):  # type: ignore[func-returns-value]
            # `data` is a direct argument and is sliced on the worker, so that Dask sends it only once.
            yield joblib.delayed(_work)(data, *job, {**here, "n_jobs": 1})

    for tries_left in (3, 2, 1, 0):
        try:
            for result in joblib.Parallel(here["n_jobs"], return_as="generator")(calls()):
                unfinished.popleft()
                yield result
            return
        except CancelledError:  # Dask lost the worker that held `data`, and only a new call sends it again
            if not tries_left:
                raise


def _work(data: Any, f: Callable[[Any, Any], Any], number: int | None, fold: Fold | None, inherited: Settings) -> Any:
    token = settings.set({**inherited, "progress": False})
    try:
        if fold is None:
            return f(data, None)
        complement = take(data, fold.train)
        return f(reseed(complement, fold.seed) if fold.seed else complement, take(data, fold.apply))
    except Exception as error:
        if fold is not None:
            error.add_note(f"In fold {number}, training on {len(fold.train)} rows and applied to {len(fold.apply)}.")
        raise
    finally:
        settings.reset(token)


@contextmanager
def global_seed(seed: int) -> Iterator[None]:
    """Make foreign code that draws from numpy's global generator repeatable, and leave the generator as it was."""
    state = np.random.get_state()
    np.random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(state)
