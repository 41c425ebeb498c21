"""How the work runs: workers, progress and the cache. None of them changes a result."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypedDict, Unpack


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
    asked = settings.get()["n_jobs"]
    if asked == 1:
        return 1
    import joblib

    backend, configured = joblib.parallel.get_active_backend()
    if asked is None:
        asked = configured or backend.default_n_jobs
    return int(backend.effective_n_jobs(asked))
