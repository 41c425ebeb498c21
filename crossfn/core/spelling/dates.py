"""Dates, with or without a time of day and a zone: `2021-03-04 13:45`, `25/12/2020`, `Mar 4, 2021`, `2021Q1`."""

import attrs
import pandas as pd

from crossfn.core.spelling.durations import CLOCK, DurationForm
from crossfn.core.spelling.text import by_distinct

ISO = "ISO8601"
# The others are tried on a date that has been put in lower case, with one space between its parts.
ORDERS = [
    *("%Y %m %d", "%m %d %Y", "%d %m %Y", "%m %d %y", "%d %m %y", "%y %m %d", "%Y %m", "%m %Y"),
    *("%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y", "%Y %b %d", "%b %Y", "%Y %b", "%b %y"),
]
MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
WEEKDAYS = "mon|tue|wed|thu|fri|sat|sun"
OFFSET = r" ?(?:Z|UTC|GMT|(?:UTC|GMT)?[+-][0-9]{2}(?::?[0-9]{2})?)"
_ISO_CLOCK = "[0-9]{2}(?::[0-9]{2}(?::[0-9]{2}(?:[.][0-9]+)?)?)?"
_ISO_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[ T]" + _ISO_CLOCK + ")?|[0-9]{8}|(?:19|20)[0-9]{2}-[0-9]{2}"
DATE_LIKE = f"(?i)[0-9][-./ ][0-9]+[-./ ]+[0-9]|^[0-9]{{4}}[-/][0-9]|[0-9][-/][0-9]{{4}}$|{MONTHS}|q[1-4]"
VARYING = "varying"


@attrs.frozen
class DateForm:
    """ISO text is read whatever the `order`."""

    order: str = ISO
    zone: str | None = None  # of dates that carry an offset from UTC: "UTC" if it is always 0, or else VARYING
    by_wall_clock: bool = False  # read such dates as their writer's clock showed them, with no zone

    def parse(self, text: pd.Series) -> pd.Series:
        """Dates, with NaT where the text is anything else."""
        if self.zone is None:
            return self._wall_clock(text)
        local = text.str.replace(f"({CLOCK}){OFFSET}$", r"\1", regex=True)
        wall_clock = self._wall_clock(local)
        if self.by_wall_clock:
            return wall_clock
        return (wall_clock - offsets(text)).dt.tz_localize("UTC")

    def _wall_clock(self, text: pd.Series) -> pd.Series:
        if self.order == ISO:
            return _from_iso(text)
        # Days and times of day have few distinct values, however many their combinations have.
        day = text.str.replace(f"[ T,]+{CLOCK}$", "", regex=True)
        dates = by_distinct(self._days, day)
        has_clock = (day != text).to_numpy(dtype=bool)
        if has_clock.any():
            clock = text.str.replace("^[^:]*[ T]", "", regex=True).where(has_clock, "0:00")
            dates = dates + DurationForm().parse(clock)
        return dates

    def _days(self, text: pd.Series) -> pd.Series:
        dates = _in_microseconds(pd.to_datetime(_plain_day(text), format=self.order, errors="coerce"))
        is_likely = dates.dt.year >= 1700  # 1234-05 is a part number
        return dates.where(is_likely, _from_iso(text))

    def __str__(self) -> str:
        if self.order == ISO:
            return "a date in ISO form"
        words = {"%Y": "year", "%y": "year", "%m": "month", "%b": "month", "%d": "day"}
        return f"a date in the order {'/'.join(words[part] for part in self.order.split())}"


def _from_iso(text: pd.Series) -> pd.Series:
    fits = text.str.fullmatch(_ISO_DATE)  # pandas would also read "now", and "2020"
    return _in_microseconds(pd.to_datetime(text.where(fits, ""), format=ISO, errors="coerce", cache=False))


def _in_microseconds(dates: pd.Series) -> pd.Series:
    return dates.astype("datetime64[us]")


def _plain_day(text: pd.Series) -> pd.Series:
    """`Thu, March 4th, 2021` as `mar 4 2021`."""
    text = text.str.lower()
    text = text.str.replace(f"^(?:{WEEKDAYS})[a-z]*", "", regex=True)
    text = text.str.replace(f"({MONTHS})[a-z]*", r" \1 ", regex=True)
    text = text.str.replace("([0-9])(?:st|nd|rd|th)", r"\1", regex=True)
    for quarter, month in enumerate(("jan", "apr", "jul", "oct"), 1):
        text = text.str.replace(f"q{quarter}", f" {month} ", regex=False)
    text = text.str.replace("[-./, ]+", " ", regex=True).str.strip()
    return text.where(text.str.contains("[0-9]"), "")


def offsets(text: pd.Series) -> pd.Series:
    """How far ahead of UTC each date is, or NaT if it does not say."""
    has_one = text.str.contains(f"{CLOCK}{OFFSET}$").to_numpy(dtype=bool)
    return by_distinct(_offset, text.str.slice(-6)).where(has_one)


def _offset(ending: pd.Series) -> pd.Series:
    parts = ending.str.extract(r"([+-])([0-9]{2}):?([0-9]{2})?$")
    minutes = 60 * parts[1].astype(float).fillna(0) + parts[2].astype(float).fillna(0)
    return pd.to_timedelta(minutes.mask(parts[0] == "-", -minutes), unit="min")
