"""Numbers as people write them: `$1,200.50`, `(12)`, `8.9%`, `74 bhp`, `1.234,5 €`."""

import re
from collections import Counter

import attrs
import numpy as np
import pandas as pd

from crossfn.core.spelling.text import SPACES

SIGNS = "+\N{MINUS SIGN}-"
CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪฿]|Rs\.?|Rp|kr\.?|zł|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL)"
UNIT = r"(?:[%‰€£$¥₹₽]|[°º]? ?[^\W\d_]{1,10}(?:[ ./][^\W\d_]{1,4})?\.?[23]?|°|/[^\W\d_]{1,10})"
_ANY_NUMBER = re.compile(
    rf"\(?[{SIGNS}]?\s*(?P<currency>{CURRENCY})?\s*\(?[{SIGNS}]?(?P<digits>[.,]?\d(?:[\d.,'\s]*\d)?\.?)"
    rf"(?:[eE][+-]?\d+)?(?P<space>\s*)(?P<unit>{UNIT})?\)?"
)
# What stands between thousands, and before decimals. Of two that fit equally well, the earlier is taken.
SEPARATORS = [(",", "."), (".", ","), (" ", "."), (" ", ","), ("'", ".")]


@attrs.frozen
class NumberForm:
    """A number is read as it is written: `8.9%` is 8.9. The currency and the unit may be left out."""

    thousands: str = ","
    decimal: str = "."
    currency: str = ""
    unit: str = ""  # in the singular

    def parse(self, text: pd.Series) -> pd.Series:
        """Floats, with NaN where the text is anything else."""
        numbers = self._parse_tidy(text)
        is_untidy = numbers.isna()
        if is_untidy.any():
            numbers[is_untidy] = self._parse_tidy(self._tidied(text[is_untidy]))
        return numbers

    def _parse_tidy(self, text: pd.Series) -> pd.Series:
        if self.currency:
            text = text.str.removeprefix(self.currency)
        if self.unit:
            text = text.str.removesuffix(self.unit).str.rstrip(SPACES)
        fits = text.str.fullmatch(self._pattern()).to_numpy(dtype=bool)
        digits = text if fits.all() else text[fits]
        digits = digits.str.replace(self.thousands, "", regex=False)
        if self.decimal != ".":
            digits = digits.str.replace(self.decimal, ".", regex=False)
        numbers = np.full(len(text), np.nan)
        numbers[fits] = digits.to_numpy(dtype=object).astype(float)
        return pd.Series(numbers, text.index, copy=False)

    def _pattern(self) -> str:
        mark = f"[{self.thousands}]"
        # Digits are grouped in threes, or in India's twos and then a three.
        whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{2,3}})*{mark}[0-9]{{3}})"
        point = f"[{self.decimal}]"
        return f"[+-]?(?:(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][+-]?[0-9]+)?|[iI]nf)"

    def _tidied(self, text: pd.Series) -> pd.Series:
        """The rarer ways to write a number, in the common one."""
        text = text.str.replace(f"[{SPACES}]", " ", regex=True).str.replace("\N{MINUS SIGN}", "-", regex=False)
        if self.currency:
            text = text.str.replace(self.currency, "", n=1, regex=False).str.strip()
        text = text.str.replace(r"^\((.*)\)$", r"-\1", regex=True)  # as accountants write a debit
        text = text.str.replace(r"^([+-]) +", r"\1", regex=True)
        if self.unit:
            text = text.str.replace(f"(?i){re.escape(self.unit)}s?$", "", regex=True).str.strip()
        return text

    def __str__(self) -> str:
        example = f"{self.currency}1{self.thousands}234{self.decimal}5 {self.unit}".strip()
        return f"a number, written as {example}"


def number_parts(text: str) -> re.Match[str] | None:
    return _ANY_NUMBER.fullmatch(text)


def unit_of(parts: re.Match[str]) -> str:
    unit = parts["unit"] or ""
    return unit.removesuffix("s") if len(unit) > 2 else unit


def number_forms(sample: list[str]) -> list[NumberForm]:
    """The forms worth trying: the commonest currency and unit, with each pair of separators."""
    found = [parts for parts in map(number_parts, sample) if parts]
    if len(found) < len(sample) / 2:
        return []
    currency = _commonest([parts["currency"] for parts in found if parts["currency"]], len(found))
    unit = _commonest([unit_of(parts) for parts in found if parts["unit"]], len(found))
    if unit == "th":  # ranks
        return []
    forms = [NumberForm(thousands, decimal, currency, unit) for thousands, decimal in SEPARATORS]
    if unit == "€":  # who writes the euro last writes a decimal comma
        forms.sort(key=lambda form: form.decimal != ",")
    return forms


def mixed_units(sample: list[str]) -> list[str]:
    """The currencies and units of a sample of amounts that has a few. Seats such as 12A are no amounts."""
    found = [parts for parts in map(number_parts, sample) if parts]
    amounts = [parts for parts in found if parts["currency"] or parts["space"] or not parts["digits"].isdigit()]
    units = sorted({f"{parts['currency'] or ''}{unit_of(parts)}" for parts in amounts})
    return units if len(amounts) >= len(sample) / 2 and 2 <= len(units) <= 6 else []


def _commonest(affixes: list[str], among: int) -> str:
    """A letter after one number in a thousand is a slip, and not the column's unit."""
    for affix, count in Counter(affixes).most_common(1):
        if count >= among / 10:
            return affix
    return ""
