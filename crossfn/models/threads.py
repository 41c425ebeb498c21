"""Native threads, where they cost more than they give."""

from contextlib import AbstractContextManager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController


@cache
def _pools() -> "ThreadpoolController":
    import sklearn.linear_model  # noqa: F401  (the controller sees only the libraries that are loaded)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_thread(when: bool = True) -> AbstractContextManager[object]:
    """A context with BLAS and OpenMP on one thread.

    numpy, scipy and scikit-learn each bring a pool whose threads spin while they wait. A solver that goes back and
    forth between them on small arrays runs up to ten times as fast without.
    """
    limited: AbstractContextManager[object] = _pools().limit(limits=1 if when else {})
    return limited
