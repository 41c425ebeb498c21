"""The bar that long work shows to someone who is watching."""

import sys
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TypeVar

Result = TypeVar("Result")
DELAY = 2.0  # seconds before a bar shows
REFRESH = 0.5

_steps_done: ContextVar[list[int] | None] = ContextVar("crossfn_steps", default=None)


def is_watched() -> bool:
    in_notebook = "ipykernel" in sys.modules
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())


def tick() -> None:
    """Count one step inside a job, such as an inner fit or a tree, so that the bar moves during a long one."""
    if (done := _steps_done.get()) is not None:
        done[0] += 1


def with_bar(results: Iterator[Result], total: int) -> Iterator[Result]:
    from tqdm import tqdm

    done = [0]
    finished = threading.Event()
    with tqdm(total=total, delay=DELAY, leave=False, unit="fit", miniters=0, smoothing=0) as bar:

        def keep_moving() -> None:
            while not finished.wait(REFRESH):
                bar.set_postfix_str(f"{done[0]:,} steps" if done[0] else "", refresh=False)
                bar.update(0)

        mover = threading.Thread(target=keep_moving, daemon=True)
        mover.start()
        try:
            for result in _counting(results, done):
                bar.update()
                yield result
        finally:
            finished.set()
            mover.join()


def _counting(results: Iterator[Result], done: list[int]) -> Iterator[Result]:
    """The `results`, with `done` as the count of steps only while one of them is being made."""
    while True:
        token = _steps_done.set(done)
        try:
            result = next(results)
        except StopIteration:
            return
        finally:
            _steps_done.reset(token)
        yield result
