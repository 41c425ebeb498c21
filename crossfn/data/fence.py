"""Telling wild values from tails, flags and trends, which a collar at a quantile would cut off too."""

from typing import NamedTuple

import numpy as np

from crossfn.core.values import Array

WILD_IN_TRAINING = 20  # times the width of the middle 98% of the values, beyond them
TAILS_AHEAD = 5  # a new value may lie this many times further out than training's last percent reached


class Fence(NamedTuple):
    """A value outside the fence is wild, and is read as the nearer end of training's ordinary values."""

    lower: float
    least: float
    greatest: float
    upper: float

    @classmethod
    def around(cls, values: Array, widths: float) -> "Fence":
        """At least `widths` of the ordinary values' range away from them, and further where their tail is long."""
        low, high = np.quantile(values, [0.01, 0.99], method="nearest").tolist()
        if low < high:  # otherwise the rare values are all that the column has to say
            reach = WILD_IN_TRAINING * (high - low)
            values = values[(values >= low - reach) & (values <= high + reach)]
        least, greatest = float(values.min()), float(values.max())
        margin = widths * (greatest - least)
        below = max(margin, TAILS_AHEAD * (low - least))
        above = max(margin, TAILS_AHEAD * (greatest - high))
        return cls(least - below, least, greatest, greatest + above)

    def tamed(self, values: Array) -> Array:
        is_wild = (values < self.lower) | (values > self.upper)
        if not is_wild.any():
            return values
        return np.where(is_wild & np.isfinite(values), values.clip(self.least, self.greatest), values)
