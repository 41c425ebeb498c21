"""Labels: of levels, classes and groups. A reader of files may spell one label in several ways."""

import datetime
import decimal
import math
import numbers
import unicodedata
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from crossfn.core.values import Array

NUMBER_TYPES = (numbers.Real, decimal.Decimal, np.bool_)
Label: TypeAlias = str | int | float | bool | None


def plain(value: Any) -> Label:
    """A value as one of JSON's types. Missing, however spelled, is None."""
    if isinstance(value, str):
        return str(value)
    if not pd.api.types.is_scalar(value):
        hash(value)  # a list or a dict is no label
    elif pd.isna(value):
        return None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, NUMBER_TYPES) and not isinstance(value, np.timedelta64) and math.isfinite(value):
        return int(value) if value == int(value) else float(value)  # type: ignore[arg-type]
    if isinstance(value, datetime.date | np.datetime64):
        moment = pd.Timestamp(value)
        return str(moment if moment.tz is None else moment.tz_convert("UTC")).removesuffix(" 00:00:00")
    return str(value)


def exact_number(label: Label) -> decimal.Decimal | None:
    """The exact number that a label is or spells. Floats would merge long ids."""
    text = str(label).strip().lower()
    try:
        number = decimal.Decimal({"true": "1", "false": "0"}.get(text, text))
    except decimal.InvalidOperation:
        return None
    return number if number.is_finite() else None


def is_text(labels: pd.Index) -> bool:
    return bool(labels.inferred_type == "string")


def distinct_values(values: pd.Series) -> tuple[Array, pd.Index]:
    """Each row's code, or -1 if it is missing, and the values in order of appearance."""
    if isinstance(values.dtype, pd.StringDtype):  # the usual case, without the cost of pandas' general one
        codes, text = values.array.factorize()
        return codes, pd.Index(text, copy=False)
    codes, distinct = pd.factorize(values)
    if isinstance(distinct, pd.CategoricalIndex):
        distinct = distinct.categories.take(distinct.codes)
    return codes, distinct


def distinct_labels(values: pd.Series) -> tuple[Array, pd.Index]:
    """The same, but labels that differ only in their type, their spaces or their Unicode form are one."""
    codes, distinct = distinct_values(values)
    if distinct.dtype.kind in "iufbmM" or (is_text(distinct) and _are_tidy(distinct)):
        return codes, distinct
    merged, _ = pd.factorize(_keys(distinct))
    _, first = np.unique(merged, return_index=True)
    return np.append(merged, -1)[codes], distinct[first[merged[first] >= 0]]


def tidy(text: str) -> str:
    """With single spaces, none at the ends, and one spelling of each accented or wide letter."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def _are_tidy(labels: pd.Index) -> bool:
    """Judged by the first few hundred."""
    joined = "|".join(["", *labels.array[:300].to_numpy(dtype=object).tolist(), ""])
    has_odd_spaces = any(spaces in joined for spaces in (" |", "| ", "  ", "\t", "\n"))
    return not has_odd_spaces and unicodedata.is_normalized("NFKC", joined)


def _keys(labels: pd.Index) -> Array:
    """Equal for one label. A number is the text that spells it, since read_csv may give 7.0 beside "007"."""
    plain_labels = [plain(label) for label in labels.tolist()]
    spellings: dict[decimal.Decimal | None, set[str]] = {}
    for label in plain_labels:
        if isinstance(label, str):
            spellings.setdefault(exact_number(label), set()).add(tidy(label))
    keys = np.empty(len(labels), dtype=object)
    for at, label in enumerate(plain_labels):
        if label is None:
            continue
        as_text = () if isinstance(label, str) else spellings.get(exact_number(label), ())
        keys[at] = next(iter(as_text)) if len(as_text) == 1 else tidy(str(label))
    return keys
