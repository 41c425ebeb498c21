"""How one column is spelled. It is chosen once, stored, and then reads every later batch."""

from typing import TypeAlias

import attrs
import pandas as pd

from crossfn.core.spelling.dates import DateForm
from crossfn.core.spelling.durations import DurationForm
from crossfn.core.spelling.numbers import NumberForm
from crossfn.core.spelling.text import as_text, by_distinct, is_gap, spread_sample
from crossfn.core.values import listing

Form: TypeAlias = NumberForm | DateForm | DurationForm


@attrs.frozen
class Spelling:
    form: Form
    strays: tuple[str, ...] = ()  # other text that training held. It is read as missing, as the gap markers are

    def read(self, values: pd.Series) -> pd.Series:
        """Numbers, dates or durations. Raises ValueError for any text that is new and does not fit."""
        text = as_text(values)
        typed = parse(self.form, text)
        unread = text[typed.isna()]
        if len(unread):
            unknown = unread[~is_gap(unread) & ~unread.str.lower().isin([stray.lower() for stray in self.strays])]
            if len(unknown):
                raise ValueError(f"{unknown.iloc[0]!r} is not {self._wanted}")
        return typed

    @property
    def _wanted(self) -> str:
        if not isinstance(self.form, DateForm):
            return str(self.form)
        return f"{self.form} with {'no' if self.form.zone is None else 'a'} time zone"

    def __str__(self) -> str:
        return f"{self.form}; missing where it is {listing(self.strays, 3)}" if self.strays else str(self.form)


def parse(form: Form, text: pd.Series) -> pd.Series:
    sample = spread_sample(text, 2000)
    repeats_often = len(text) > len(sample) and sample.nunique() < 0.99 * len(sample)
    return by_distinct(form.parse, text) if repeats_often else form.parse(text)
