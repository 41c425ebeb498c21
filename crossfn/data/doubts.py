"""Signs that a table is not what its task takes it for."""

import re
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from crossfn.core.spelling.text import spread_sample

_TOTAL = re.compile(r"\s*(?:grand |sub-?)?totals?\s*:?\s*", re.IGNORECASE)


def total_row(text: Mapping[Hashable, pd.Series], outcome: pd.Series | None, index: pd.Index) -> list[str]:
    """A last row that is labelled as a total, or a first or last row whose outcome is the sum of the others."""
    columns = [*text.values()] if outcome is None else [*text.values(), outcome]
    at = _summing_row(outcome) if outcome is not None and outcome.dtype.kind in "fiu" else None
    if at is None and any(map(_ends_in_total, columns)):
        at = -1
    if at is None:
        return []
    return [f"The row {index[[at]].tolist()[0]!r} looks like a total of the others. If it is one, drop it."]


def _ends_in_total(values: pd.Series) -> bool:
    last = values.array[-1]
    return isinstance(last, str) and _TOTAL.fullmatch(last) is not None and (values == last).mean() < 0.1


def _summing_row(outcome: pd.Series) -> int | None:
    y = np.asarray(outcome, dtype=float)
    total = y.sum()
    for at in (-1, 0):
        is_sum = abs(total - 2 * y[at]) <= 1e-4 * abs(y[at])
        if is_sum and np.count_nonzero(y) >= 8 and np.abs(y).max() == abs(y[at]):
            return at
    return None


def mistaken_outcome(column: pd.Series, outcome: pd.Series) -> list[str]:
    """An outcome that is named like a column removes it. That is surely meant only if it is a function of it."""
    if outcome.equals(column) or _is_function_of(spread_sample(column, 2000), spread_sample(outcome, 2000)):
        return []
    return [
        f"The outcome is a Series named {column.name!r}, so that column has left the predictors, though the outcome "
        "is not made from it alone. To keep the column, rename the Series. Otherwise, drop the column first."
    ]


def _is_function_of(column: pd.Series, outcome: pd.Series) -> bool:
    """Whether equal values have equal outcomes and, along a number, the outcome seldom turns."""
    is_number = column.dtype.kind in "fiu"
    x, _ = pd.factorize(column if is_number else column.astype(str), sort=True)
    y, classes = pd.factorize(outcome, sort=outcome.dtype.kind in "fiub")
    order = np.argsort(x, stable=True)
    x, y = x[order], y[order]
    x, y = x[x >= 0], y[x >= 0]
    if ((np.diff(x) == 0) & (np.diff(y) != 0)).any():
        return False
    moves = np.sign(np.diff(y))
    turns = int(np.count_nonzero(np.diff(moves[moves != 0])))
    return not is_number or turns <= (2 if outcome.dtype.kind in "fiub" else len(classes))
