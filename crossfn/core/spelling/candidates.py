"""For each kind of value, the form that fits a sample of some text best, if it fits at least half."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import attrs
import pandas as pd

from crossfn.core.spelling.dates import DATE_LIKE, ISO, ORDERS, VARYING, DateForm, offsets
from crossfn.core.spelling.durations import DurationForm
from crossfn.core.spelling.numbers import number_forms
from crossfn.core.spelling.spelling import Form, parse

SomeForm = TypeVar("SomeForm", bound=Form)
LATEST_LIKELY_YEAR = 2030  # pandas reads 31 to 68 as years to come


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
    # A mark before three digits is usually a decimal point or a thousands comma. Among euros, or beside numbers with
    # no point, it may well be the other.
    marked = sample[sample.str.contains("[0-9][.,][0-9]")]
    could_be_either = {".", ","} <= {other.decimal for other in forms} and len(marked) >= 3
    has_points = marked.str.contains(".", regex=False).any()
    is_odd = form.unit == "€" or (has_points and (bool(form.currency) or len(marked) < len(sample)))
    if could_be_either and is_odd:
        read = form.parse(marked.iloc[:1]).iloc[0]
        doubt = f"holds {marked.iloc[0]!r}, which is read as {read:g}. If that is wrong, convert it"
    if _could_be_codes(sample, text):
        doubt = f"is read as a number, though its values are of one length and repeat, as codes do ({sample.iloc[0]!r})"
    bare = sample[sample.str.fullmatch("[0-9.,]*[1-9][0-9.,]*")]
    if form.unit[:1].isalpha() and len(bare):
        doubt = f"is read as {form}, and so is {bare.iloc[0]!r}, which has no unit. If that is wrong, convert it"
    return Candidate(form, parse(form, text), doubt)


def _could_be_codes(sample: pd.Series, text: pd.Series) -> bool:
    digits = sample[sample.str.isdigit()]
    lengths = digits.str.len()
    is_one_length = len(digits) > 0.9 * len(sample) and lengths.min() == lengths.max() >= 5
    return bool(is_one_length and text.nunique() < len(text) / 3)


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
    if form.order == "%b %y" and not sample.str.contains("[-']").all():
        return Candidate(
            None, dates, f"holds {sample.iloc[0]!r}, which may be a day with no year. Write the year in full"
        )
    if "%y" in form.order and dates.max().year > LATEST_LIKELY_YEAR:
        doubt = f"holds years of two digits, one of which is read as {dates.max().year}. Write them in full"
        return Candidate(form, dates, doubt)
    return Candidate(_with_its_zone(form, text), dates)


def _likeliest(readings: dict[DateForm, pd.Series]) -> list[tuple[DateForm, pd.Series]]:
    """Those that read the most rows. Of them, not one that takes the days of `25/12/20` for twenty years or more."""
    most = max(dates.count() for dates in readings.values())
    tied = [(form, dates) for form, dates in readings.items() if dates.count() == most]
    likely = [(form, dates) for form, dates in tied if form.order != "%y %m %d" or dates.dt.year.nunique() < 20]
    return likely or tied


def _with_its_zone(form: DateForm, text: pd.Series) -> DateForm:
    is_utc = form.zone is not None and (offsets(text).dropna() == pd.Timedelta(0)).all()
    return attrs.evolve(form, zone="UTC") if is_utc else form
