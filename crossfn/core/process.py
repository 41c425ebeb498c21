"""State that a whole process shares: numpy's generator, the warning filters and the limits on native threads.

Saving and restoring such state is not safe under threads: one thread may save what another has changed, and put that
back last. So the first thread to come saves it too, and the last to go restores that.
"""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController


class Shared:
    """A context that stays open for as long as any thread is inside it."""

    def __init__(self, opener: Callable[[], AbstractContextManager[object]]) -> None:
        self._opener = opener
        self._lock = threading.Lock()
        self._inside = 0
        self._opened = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._opened.enter_context(self._opener())
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._opened.close()


@contextmanager
def _restoring_generator() -> Iterator[None]:
    state = np.random.get_state()
    try:
        yield
    finally:
        np.random.set_state(state)


@cache
def _pools(api: str) -> "ThreadpoolController":
    import sklearn.linear_model  # noqa: F401  (the controller sees only the libraries that are loaded)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api=api)


_keeping_generator = Shared(_restoring_generator)
keeping_filters = Shared(warnings.catch_warnings)
keeping_blas = Shared(lambda: _pools("blas").limit(limits={}))


@contextmanager
def global_seed(seed: int) -> Iterator[None]:
    """Make foreign code that draws from numpy's global generator repeatable, and leave the generator as it was."""
    with _keeping_generator, _restoring_generator():
        np.random.seed(seed)
        yield


@contextmanager
def calling_foreign_code(seed: int | None) -> Iterator[None]:
    """For a prediction. With no `seed`, the generator is not touched, so other threads may go on drawing from it."""
    with keeping_filters, nullcontext() if seed is None else global_seed(seed):
        yield


@contextmanager
def one_thread(when: bool = True) -> Iterator[None]:
    """A context for a call to scikit-learn, with BLAS and OpenMP on one thread.

    numpy, scipy and scikit-learn each bring a pool whose threads spin while they wait. A solver that goes back and
    forth between them on small arrays runs up to ten times as fast without.
    """
    limits: int | dict[str, int] = 1 if when else {}
    # OpenMP's limit is each thread's own.
    with keeping_filters, keeping_blas, _pools("blas").limit(limits=limits), _pools("openmp").limit(limits=limits):
        yield
