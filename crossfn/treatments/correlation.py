"""The test of a correlation between rows that need not be independent."""

import attrs
import numpy as np

from crossfn.core.values import Array
from crossfn.data.task import Task
from crossfn.scoring.errors import effective_count, jackknife_se, observations, stretches

MOST_PERSISTENCE = 0.97


@attrs.frozen(eq=False)
class Sample:
    """The weights of a task's rows, and which of them count as one observation."""

    shares: Array
    units: Array | None
    unit_shares: Array
    in_time: bool  # the units are then numbered in its order

    @staticmethod
    def of(task: Task) -> "Sample":
        in_time = task.times is not None and task.times.min() < task.times.max()
        units = observations(task, fold_of_row=np.zeros(1))
        if in_time:  # neighbours in time are not independent, so each of √n stretches is one observation
            _, units = np.unique(stretches(task.times, int(np.sqrt(len(task))) + 1), return_inverse=True)
        shares = task.shares()
        return Sample(shares, units, shares if units is None else np.bincount(units, shares), in_time)

    def standardised(self, values: Array) -> Array:
        """With a weighted mean of 0 and variance of 1; all 0 if constant."""
        values = values / max(values.max(), -values.min(), 1e-300)
        values -= self.shares @ values
        variance = (self.shares * values) @ values
        values *= variance**-0.5 if variance > 1e-28 else 0
        return np.asarray(values)

    def correlation(self, x: Array, y: Array) -> tuple[float, float]:
        """The squared correlation of two standardised columns, and its t statistic."""
        weighted = self.shares * x
        pulls = weighted * y
        correlation = pulls.sum()
        pulls -= self.shares * correlation
        if self.units is None:
            robust = pulls @ pulls * len(pulls) / max(len(pulls) - 1, 1)
        else:
            robust = jackknife_se(np.bincount(self.units, pulls), self.unit_shares) ** 2
        if self.in_time:  # Bartlett's factor, for two series that each carry over from one stretch to the next
            both = self._persistence(x) * self._persistence(y)
            robust *= (1 + both) / (1 - both)
        classical = weighted @ weighted * (1 - correlation**2)
        # The robust variance alone is far too small for a rare level whose few outcomes happen to agree.
        variance = max(robust, classical, 1e-30)
        return correlation**2, float(correlation / np.sqrt(variance))

    def _persistence(self, values: Array) -> float:
        """The correlation of each stretch's total with the next one's."""
        assert self.units is not None
        totals = np.bincount(self.units, self.shares * values)
        found = totals[1:] @ totals[:-1] / max(float(totals @ totals), 1e-300)
        return float(np.clip(found, 0, MOST_PERSISTENCE))

    def tail(self, statistic: Array) -> Array:
        """The chance of a t statistic at least this large."""
        from scipy.special import stdtr

        count = len(self.shares) if self.units is None else effective_count(self.unit_shares)
        return np.asarray(stdtr(max(count - 1, 1), -statistic))
