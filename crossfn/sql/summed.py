"""Evidence for a treatment's formulas, where each row stands for all of a table's rows in one fold and one level."""

from functools import cached_property

import attrs
import numpy as np
import pandas as pd

from crossfn.core.values import Array
from crossfn.treatments.evidence import Evidence, Target


@attrs.frozen(eq=False, slots=False)
class SummedEvidence(Evidence):
    """The task gives only the outcome's classes. With classes, each row of `sums` is also of just one `class`."""

    sums: pd.DataFrame  # rows, live, w, ww, and for a number wy and wyy

    def _column(self, name: str) -> Array:
        return np.asarray(self.sums[name], dtype=float)

    @cached_property
    def weights(self) -> Array:
        return self._column("w")

    @property
    def squared_weights(self) -> Array:
        return self._column("ww")

    @property
    def live_rows(self) -> Array:
        return self._column("live")

    def _of_class(self, position: int) -> Target:
        weighted = self.weights * (self.sums["class"].to_numpy() == position)
        return self._summed(weighted, weighted)

    def _about_pivots(self) -> list[Target]:
        """The engine has taken one pivot off already."""
        return [self._summed(self._column("wy"), self._column("wyy"))]

    def _summed(self, weighted: Array, weighted_squares: Array) -> Target:
        total, squares = self.fits.totals(weighted), self.fits.totals(weighted_squares)
        return Target(weighted, lambda: weighted_squares, total, squares, np.ones(self.fits.count, dtype=bool))
