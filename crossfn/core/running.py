"""The library's one loop: it calls `f` for each job, here or on workers."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Generic, NamedTuple, TypeVar

from crossfn.core.folds import Fold
from crossfn.core.progress import is_watched, tick, with_bar
from crossfn.core.rows import reseed, take
from crossfn.core.settings import Settings, settings, workers

Data = TypeVar("Data")
Result = TypeVar("Result")
MOST_RESENDS = 3


class Job(NamedTuple, Generic[Data, Result]):
    """One call of `f`. A job without a fold is a final fit, and gets all the data on both sides."""

    f: Callable[[Data, Data], Result]
    number: int | None = None
    fold: Fold | None = None


def run(data: Data, jobs: Iterable[Job[Data, Result]], total: int) -> Iterator[Result]:
    """`f(complement, fold)` for each of the `total` jobs, in order."""
    here = settings.get()
    if total > 1 and workers() > 1:
        results = _on_workers(data, iter(jobs), here)
    else:
        results = (_work(data, job, here) for job in jobs)
    return with_bar(results, total) if here["progress"] and is_watched() else results


def _on_workers(data: Data, jobs: Iterator[Job[Data, Result]], here: Settings) -> Iterator[Result]:
    import joblib

    serial: Settings = {**here, "n_jobs": 1}
    foreign = sys.modules["sklearn"].get_config() if "sklearn" in sys.modules else None
    unfinished: deque[Job[Data, Result]] = deque()

    def jobs_to_send() -> Iterator[Job[Data, Result]]:
        yield from list(unfinished)
        for job in jobs:
            unfinished.append(job)
            yield job

    for resends in range(MOST_RESENDS + 1):
        # `data` is a direct argument and is sliced on the worker, so that Dask sends it only once.
        calls = (joblib.delayed(_work_on_worker)(data, job, serial, foreign) for job in jobs_to_send())
        try:
            for result in joblib.Parallel(here["n_jobs"], return_as="generator")(calls):
                unfinished.popleft()
                yield result
            return
        except CancelledError:  # Dask lost the worker that held `data`, and only a new call sends it again
            if resends == MOST_RESENDS:
                raise


def _work_on_worker(
    data: Data, job: Job[Data, Result], inherited: Settings, foreign: dict[str, object] | None
) -> Result:
    """scikit-learn's own settings are each thread's, so they come along too."""
    if foreign is None:
        return _work(data, job, inherited)
    from sklearn import config_context

    with config_context(**foreign):
        return _work(data, job, inherited)


def _work(data: Data, job: Job[Data, Result], inherited: Settings) -> Result:
    f, number, fold = job
    token = settings.set({**inherited, "progress": False})
    try:
        if fold is None:
            return f(data, data)
        complement = take(data, fold.train)
        if fold.seed:
            complement = reseed(complement, fold.seed)
        return f(complement, take(data, fold.apply))
    except Exception as error:
        if fold is not None:
            error.add_note(f"In fold {number}, training on {len(fold.train)} rows and applied to {len(fold.apply)}.")
        raise
    finally:
        settings.reset(token)
        tick()
