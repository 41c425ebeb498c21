"""For each kind of value, the form that fits a sample of some text best, if it fits at least half."""

import datetime
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import attrs
import pandas as pd

from crossfn.core.spelling.dates import DATE_LIKE, ISO, ORDERS, VARYING, DateForm, offsets
from crossfn.core.spelling.durations import DurationForm
from crossfn.core.spelling.numbers import number_forms
from crossfn.core.spelling.spelling import Form, parse

SomeForm = TypeVar("SomeForm", bound=Form)


class Candidate(NamedTuple):
    form: Form | None  # None where two fit equally well
    typed: pd.Series
    doubt: str | None = None


def _best(forms: Sequence[SomeForm], sample: pd.Series) -> list[SomeForm]:
    """All that tie for the most."""
    shares = [form.parse(sample).notna().mean() for form in forms]
    return [form for form, share in zip(forms, shares) if share == max(shares) and share >= 0.5]


def number_candidate(text: pd.Series, sample: pd.Series) -> Candidate | None:
    forms = _best(number_forms(sample.tolist()), sample)
    if not forms:
        return None
    form = forms[0]
    doubt = None
    dotted = sample[sample.str.contains("[0-9][.][0-9]")]
    could_be_thousands = form.decimal == "." and any(other.thousands == "." for other in forms)
    if could_be_thousands and 3 <= len(dotted) < len(sample):
        doubt = f"holds {dotted.iloc[0]!r}, whose point is read as a decimal one. If it is not, convert the column"
    bare = sample[sample.str.fullmatch("[0-9.,]*[1-9][0-9.,]*")]
    if form.unit[:1].isalpha() and len(bare):
        doubt = f"is read as {form}, and so is {bare.iloc[0]!r}, which has no unit. If that is wrong, convert it"
    return Candidate(form, parse(form, text), doubt)


def duration_candidate(text: pd.Series, sample: pd.Series) -> Candidate | None:
    form = DurationForm()
    if not sample.str.contains(":").any() or not _best([form], sample):
        return None
    doubt = None
    if {1, 2} <= set(sample.str.count(":")):
        doubt = "holds times of two parts and of three. Those of two are read as hours and minutes. Write them alike"
    return Candidate(form, parse(form, text), doubt)


def date_candidate(text: pd.Series, sample: pd.Series) -> Candidate | None:
    if sample.str.contains(DATE_LIKE).mean() < 0.5:
        return None
    zone = VARYING if offsets(sample).notna().mean() > 0.5 else None
    forms = [DateForm(ISO, zone)]
    if forms[0].parse(sample).hasnans:
        forms = _best([DateForm(order, zone) for order in (ISO, *ORDERS)], sample)
    if not forms:
        return None
    (form, dates), *others = _likeliest({form: parse(form, text) for form in forms})
    if rivals := [rival for rival, other_dates in others if not other_dates.equals(dates)]:
        doubt = f"holds {sample.iloc[0]!r}, which could be {form} or {rivals[0]}"
        return Candidate(None, dates, f"{doubt}. Convert it to real dates with pd.to_datetime(..., format=...)")
    if "%y" in form.order and dates.max().year >= 2040:
        doubt = f"holds years of two digits, one of which is read as {dates.max().year}. Write them in full"
        return Candidate(form, dates, doubt)
    return Candidate(_with_its_zone(form, text), dates)


def _likeliest(readings: dict[DateForm, pd.Series]) -> list[tuple[DateForm, pd.Series]]:
    """Those that read the most rows. Of them, not any that takes the days of a month for thirty years."""
    most = max(dates.count() for dates in readings.values())
    tied = [(form, dates) for form, dates in readings.items() if dates.count() == most]
    if len(tied) == 1:
        return tied
    years = [dates.dt.year.nunique() for _, dates in tied]
    return [reading for reading, count in zip(tied, years) if count <= 2 * min(years)]


def _with_its_zone(form: DateForm, text: pd.Series) -> DateForm:
    if form.zone is None:
        return form
    offset, *others = offsets(text).dropna().unique()
    return form if others else attrs.evolve(form, zone=str(datetime.timezone(offset.to_pytimedelta())))
