"""What all the spellings share."""

from collections.abc import Callable

import numpy as np
import pandas as pd

# What people and spreadsheets write for "no value", in lower case.
GAP_MARKERS = {
    *("", "?", "??", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "...", "*", "\\n"),
    *("na", "n/a", "n.a.", "n.a", "nan", "nat", "<na>", "null", "none", "nil", "missing", "unknown", "tbd"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "0000-00-00", "0000-00-00 00:00:00"),
}
TRUTHS = {"true": 1, "yes": 1, "false": 0, "no": 0}
SPACES = " \t\r\n\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"


def as_text(values: pd.Series) -> pd.Series:
    """The values as text without spaces at its ends. Missing is the empty text."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object)
    is_missing = values.isna().to_numpy()
    text = values.astype(str).reset_index(drop=True)
    return text.mask(is_missing, "").str.strip(SPACES)


def is_gap(text: pd.Series) -> pd.Series:
    return text.str.lower().isin(GAP_MARKERS)


def spread_sample(values: pd.Series, size: int) -> pd.Series:
    """At most `size` of the values, from the first to the last."""
    if len(values) <= size:
        return values
    return values.take(np.linspace(0, len(values) - 1, size).astype(int))


def by_distinct(convert: Callable[[pd.Series], pd.Series], text: pd.Series) -> pd.Series:
    """`convert(text)`, which works value by value, done once for each distinct one."""
    codes, distinct = pd.factorize(text)
    return convert(pd.Series(distinct)).take(codes).set_axis(text.index)
