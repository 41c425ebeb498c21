"""Choosing a column's spelling, from its own values alone. docs/tables.md states the rules."""

import re

import attrs
import pandas as pd

from crossfn.core.spelling.candidates import Candidate, date_candidate, duration_candidate, number_candidate
from crossfn.core.spelling.dates import MONTHS, WEEKDAYS
from crossfn.core.spelling.numbers import CURRENCY, SIGNS, mixed_units
from crossfn.core.spelling.spelling import Spelling
from crossfn.core.spelling.text import GAP_MARKERS, as_text, is_gap, spread_sample
from crossfn.core.values import listing

FEW = 20  # distinct values, which serve as well as levels
SAMPLE = 200
MOST_STRAYS = 0.1  # of the rows
_UNREAD = "^.{0,30}(?:[0-9]:[0-5][0-9]|[0-9]{8}T[0-9]|[0-9]h ?[0-9]+m|[$€£¥] ?[0-9]).{0,20}$"
_COULD_BE_SPELLED = re.compile(rf"[(\s{SIGNS}]*(?:{CURRENCY}[(\s{SIGNS}]*)?[.,]?\d|(?i:{MONTHS}|{WEEKDAYS}|q[1-4]).*\d")


@attrs.frozen(eq=False)
class Reading:
    """What a column of text holds. With no `spelling`, levels."""

    spelling: Spelling | None = None
    typed: pd.Series = None  # the column as that reads it
    doubt: str | None = None  # what is ambiguous or lost, and the remedy. It goes on from "The column ... "


def examine(values: pd.Series, *, digits_are_codes: bool = True) -> Reading:
    if not _could_be_spelled(values):
        return Reading()
    text = as_text(values)
    sample = _informative(text)
    if not len(sample) or (digits_are_codes and _are_codes(text, sample, values)):
        return Reading()
    for find in (number_candidate, duration_candidate, date_candidate):
        if (candidate := find(text, sample)) is not None:
            return _with_strays(candidate, text, sample)
    if len(sample) > FEW and (units := mixed_units(sample.tolist())):
        return Reading(doubt=f"holds amounts in several units ({listing(units)}). Convert them to one")
    if len(sample) > FEW and sample.str.contains(_UNREAD).mean() > 0.9:
        return Reading(
            doubt=f"holds times or amounts in a form that is not read, such as {sample.iloc[0]!r}. Convert it"
        )
    return Reading()


def _could_be_spelled(values: pd.Series) -> bool:
    """A glance at a few values, which is all that ordinary text costs."""
    cells = values.array
    words = [str(cells[sixth * (len(cells) - 1) // 6]) for sixth in range(7)]
    words = [word for word in words if word.strip().lower() not in GAP_MARKERS]
    if len(words) < 3 or any(map(_COULD_BE_SPELLED.match, words)):
        return True
    if len(set(words)) > 3:
        return False
    # A few words may fill most of a column of amounts, as "Free" does among prices.
    distinct = set(map(str, cells[:: len(cells) // 200 + 1].to_numpy(dtype=object)))
    return sum(_COULD_BE_SPELLED.match(word) is not None for word in distinct) > len(distinct) / 2


def _informative(text: pd.Series) -> pd.Series:
    """A sample of the distinct values, without the gaps."""
    for size in (50 * SAMPLE, len(text)):  # a column may be nearly all gaps
        distinct = spread_sample(text, size).drop_duplicates()
        sample = distinct[~is_gap(distinct)]
        if len(sample):
            break
    return spread_sample(sample, SAMPLE)


def _are_codes(text: pd.Series, sample: pd.Series, values: pd.Series) -> bool:
    """Leading zeros, very many digits, phone numbers, or plain digits, which only a choice can have left as text."""
    if sample.str.fullmatch("0[0-9]+|[0-9]{16,}").any() or sample.str.match("[+][0-9 ]{9}").all():
        return True
    if sample.str.isdigit().mean() < 0.5:
        return False
    is_digits = text.str.isdigit().to_numpy(dtype=bool)
    return bool((is_digits | values.isna().to_numpy()).all() or text[is_digits].str.match("0[0-9]").any())


def _with_strays(candidate: Candidate, text: pd.Series, sample: pd.Series) -> Reading:
    """The candidate, unless too much of the text does not fit it."""
    form, typed, doubt = candidate
    if form is None:
        return Reading(doubt=doubt)
    unread = text[typed.isna()]
    strays = unread[~is_gap(unread)].value_counts()
    if strays.empty:
        return Reading(Spelling(form), typed, doubt)
    share = strays.sum() / (strays.sum() + typed.count())
    found = f"{strays.sum():,} of its values, such as {listing(strays.index, 3)}"
    doubtful_levels = Reading(doubt=f"is mostly {form}, but not {found}. Correct those")
    if len(sample) <= FEW:  # as in 0, 1, 2 and "3+". A lone odd cell is more likely a slip, or a row of units
        return doubtful_levels if strays.sum() == 1 and share < MOST_STRAYS else Reading()
    are_markers = len(strays) <= 3  # as "on request" is among prices
    if share <= MOST_STRAYS or are_markers:
        doubt = f"is read as {form}, and {found}, as missing. Correct those, or drop their rows"
        return Reading(Spelling(form, tuple(strays.index)), typed, doubt)
    if text[typed.notna()].str.isdigit().all():  # ids, of which some have letters
        return Reading()
    return doubtful_levels
