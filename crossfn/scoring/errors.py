"""Means of per-row values, with standard errors and intervals that respect groups and time."""

from functools import lru_cache

import attrs
import numpy as np
import pandas as pd

from crossfn.core.values import Array
from crossfn.data.task import Task

STRETCHES = 5  # that the rows of one fold in time count as
TIES = 3  # crossing adds variance that `se` cannot see, as 1 / m. In simulations this much makes up for it
DRAWS = 2000
MOST_DRAWN = 200  # observations. More are merged, which keeps the skew of their mean


def observations(task: Task, fold_of_row: Array) -> Array | None:
    """Which rows count as one observation: a fold in time, a group, or a row's copies. None for each row alone."""
    if task.times is not None and np.ptp(fold_of_row):
        together = fold_of_row
    elif task.times is not None and task.times.min() < task.times.max():
        together = stretches(task.times, STRETCHES)
    elif task.groups is not None:
        together = task.groups.codes
    elif task.copies is not None:
        together = task.copies
    else:
        return None
    return np.asarray(pd.factorize(together)[0])


def stretches(times: pd.Index, count: int) -> Array:
    """For each row, which of `count` stretches of near-equal size it is in."""
    earlier_rows = np.searchsorted(times.sort_values(), times)
    return np.asarray(earlier_rows * count // len(times))


def effective_count(weights: Array) -> float:
    """Kish's (Σw)² / Σw²: how many equal observations are worth as much."""
    return float(weights.sum() ** 2 / np.sum(weights**2))


def jackknife_se(pulls: Array, shares: Array) -> Array:
    """From how a mean moves when each observation is left out. A large one hides part of its pull in the mean."""
    moves = pulls.T / (1 - shares).clip(1e-12)
    return np.asarray(np.sqrt((moves**2).sum(axis=-1) * (1 - 1 / len(shares))))


@attrs.frozen(eq=False)
class Means:
    """The weighted `mean` of each column of per-row values, and what each observation does to it."""

    mean: Array
    pulls: Array  # observations by columns: the sum of share (value - mean)
    shares: Array  # of each observation
    are_tied: bool  # whether each also trained the models that the others are judged by

    @staticmethod
    def of(values: Array, task: Task, fold_of_row: Array) -> "Means":
        shares = task.shares()
        if not shares.all():
            values = np.where(shares[:, None] > 0, values, 0)
        mean = (shares[:, None] * values).sum(axis=0)
        are_tied = task.times is None and bool(np.ptp(fold_of_row))
        by_row = Means(mean, shares[:, None] * (values - mean), shares, are_tied)
        units = observations(task, fold_of_row)
        means = by_row if units is None else by_row._merged(units)
        counts = means.shares > 0
        return means if counts.all() else Means(mean, means.pulls[counts], means.shares[counts], are_tied)

    def _merged(self, units: Array) -> "Means":
        pulls = np.column_stack([np.bincount(units, column) for column in self.pulls.T])
        return Means(self.mean, pulls, np.bincount(units, self.shares), self.are_tied)

    @property
    def se(self) -> Array:
        """The cluster-robust standard error: se² = m / (m - 1) Σ pull², over m observations."""
        count = len(self.shares)
        correction = count / (count - 1) if count > 1 else np.nan
        return np.asarray(np.sqrt((self.pulls**2).sum(axis=0) * correction))

    @property
    def margin(self) -> Array:
        """Half the width of Student's 95% interval."""
        if len(self.shares) < 2:
            return np.full(len(self.mean), np.nan)
        widening = 1 + TIES / len(self.shares) if self.are_tied else 1
        return np.asarray(_student(effective_count(self.shares)) * jackknife_se(self.pulls, self.shares) * widening)

    def interval(self) -> tuple[Array, Array]:
        """The mean ± `margin`, with each side stretched as far as the bootstrap's t reaches beyond Student's.

        Losses are skewed. A sample that misses the rare large ones has a low mean, and a small `se` too.
        """
        count = min(len(self.shares), MOST_DRAWN)
        t = self._merged(np.arange(len(self.shares)) % count)._bootstrap_t()
        lowest, highest = np.quantile(t, [0.025, 0.975], axis=0) / _student(count)
        margin = self.margin
        return self.mean - margin * np.maximum(highest, 1), self.mean + margin * np.maximum(-lowest, 1)

    def _bootstrap_t(self) -> Array:
        """For each draw of the observations, how many of its own standard errors its mean is off."""
        count = len(self.shares)
        times = _times_drawn(count)
        pulls, shares = self.pulls, self.shares[:, None]
        total = times @ pulls
        off = total / (times @ shares)
        # Σ (pull - off share)², multiplied out so that all the draws are three products of matrices.
        plain_squares = times @ pulls**2
        squares = plain_squares - 2 * off * (times @ (pulls * shares)) + off**2 * (times @ shares**2)
        varies = squares > 1e-9 * plain_squares
        return np.asarray(total * np.sqrt((count - 1) / count / np.where(varies, squares, np.inf)))


@lru_cache(maxsize=2)
def _times_drawn(count: int) -> Array:
    """Draws by observations."""
    drawn = np.random.default_rng(0).integers(count, size=(DRAWS, count))
    cells = drawn + count * np.arange(DRAWS)[:, None]
    return np.bincount(cells.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)


def _student(count: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(max(count - 1, 1), 0.975))
