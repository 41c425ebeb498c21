"""Times of day and durations: `13:45`, `1:45:07 PM`, `2 days 03:00:00`."""

import attrs
import numpy as np
import pandas as pd

from crossfn.core.spelling.text import by_distinct

CLOCK = r"[0-9]{1,3}:[0-5][0-9](?::[0-5][0-9](?:[.][0-9]+)?)?(?: ?[AaPp][.]?[Mm][.]?)?"


@attrs.frozen
class DurationForm:
    """A time of day is the duration since midnight."""

    def parse(self, text: pd.Series) -> pd.Series:
        """Durations, with NaT where the text is anything else."""
        return by_distinct(_durations, text)

    def __str__(self) -> str:
        return "a duration or a time of day"


def _durations(text: pd.Series) -> pd.Series:
    fits = text.str.fullmatch(f"(?:-?[0-9]+ days?,? [+]?)?{CLOCK}|-?[0-9]+ days?")
    lower = text.where(fits, "").str.lower()
    is_am, is_pm = (lower.str.contains(f"{letter}[.]?m").to_numpy(dtype=bool) for letter in "ap")
    clock = lower.str.replace(" ?[ap][.]?m[.]?$", "", regex=True)
    clock = clock.mask(clock.str.count(":") == 1, clock + ":00")
    durations = pd.to_timedelta(clock, errors="coerce")
    # 12:30 AM is half an hour after midnight, and 12:30 PM half an hour after noon.
    is_twelve_or_later = (durations >= pd.Timedelta(hours=12)).to_numpy()
    hours = np.select([is_am & is_twelve_or_later, is_pm & ~is_twelve_or_later], [-12, 12], 0)
    return durations + hours.astype("timedelta64[h]")
