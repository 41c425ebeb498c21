"""Telling the user about their data."""

import inspect
import warnings


class DataWarning(UserWarning):
    """Something in a table is ambiguous, is lost, or is far from what training saw. The text has the remedy.

    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=cf.DataWarning):
    ...     cf.Task(np.zeros(6), [1.0, 2.0, 3.0] * 2)
    Traceback (most recent call last):
    crossfn.core.messages.DataWarning: The outcome has 3 whole numbers...
    """


def warn(message: str, category: type[Warning] = DataWarning) -> None:
    """Warn from the user's line that called crossfn."""
    frame = inspect.currentframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith(("crossfn.", "functools")):
        frame = frame.f_back
        level += 1
    warnings.warn(message, category, stacklevel=level)
