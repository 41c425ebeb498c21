"""Folds in time: stretches of it, each of which trains on earlier rows."""

from typing import TypeAlias, cast

import attrs
import numpy as np
import pandas as pd

from crossfn.core.folds import Blocks, Fold, Folds, blocked
from crossfn.core.rows import Roles
from crossfn.core.values import Array

Duration: TypeAlias = float | np.timedelta64
MOST_IN_BLOCKS = 64


@attrs.frozen(eq=False)
class Stretches:
    """Fold `i` applies to the times from `firsts[i]` to `lasts[i]`."""

    time: Array
    firsts: Array
    lasts: Array
    group: Array | None
    gap: Duration
    window: Duration | None

    def fold(self, number: int) -> Fold:
        first = self.firsts[number]
        apply = (self.time >= first) & (self.time <= self.lasts[number])
        end = first - self.gap if self.gap else first
        train = self.time < end
        if self.window is not None:
            train &= self.time >= end - self.window
        if self.group is not None:
            train &= ~np.isin(self.group, self.group[apply])
        return Fold(np.flatnonzero(train), np.flatnonzero(apply))

    def training_sizes(self) -> Array:
        return np.array([len(self.fold(number).train) for number in range(len(self.firsts))])


def folds_in_time(known: Roles, time: Array, shares: Array, gap: Duration = 0, window: Duration | None = None) -> Folds:
    """Folds that start where each of `shares` of the rows has passed, or as near as ties allow."""
    distinct, counts = np.unique(time, return_counts=True)
    needed = 2 if known.nested else len(shares) + 1
    if len(distinct) < needed:
        raise ValueError(
            f"{len(shares)} folds in time need {len(shares) + 1} distinct times, and the data has {len(distinct)}. "
            "Ask for fewer folds, or give a finer time."
        )
    starts = _starts(counts, shares)
    ends = np.append(starts[1:], len(distinct)) - 1
    group = None if known.group is None else known.group.codes
    if group is None and not gap and window is None and len(starts) <= MOST_IN_BLOCKS:
        return _expanding(time, distinct[starts])
    stretches = Stretches(time, distinct[starts], distinct[ends], group, gap, window)
    trained = stretches.training_sizes()
    _check_training(stretches, trained, known)
    usable = trained > 0
    stretches = attrs.evolve(stretches, firsts=stretches.firsts[usable], lasts=stretches.lasts[usable])
    return Folds(len(time), int(usable.sum()), stretches.fold)


def _expanding(time: Array, firsts: Array) -> Folds:
    """The usual case, where each stretch trains on all the stretches before it."""
    stretch = np.searchsorted(firsts, time, side="right").astype(np.int8)
    trains_on = np.tri(len(firsts), len(firsts) + 1, dtype=bool)
    return blocked(Blocks(stretch, trains_on, np.arange(-1, len(firsts), dtype=np.int8)))


def _starts(counts: Array, shares: Array) -> Array:
    """Which distinct time each fold starts at, from the `counts` of rows at each."""
    if len(counts) <= len(shares):
        return np.arange(1, len(counts))
    middles = np.cumsum(counts) - counts / 2
    nearest = np.searchsorted(middles, shares * counts.sum())
    # Each fold needs a time of its own. Less its own number, a start may then stand still but never fall.
    numbers = np.arange(len(shares))
    slack = np.clip(nearest - numbers, 1, len(counts) - len(shares))
    return np.asarray(np.maximum.accumulate(slack) + numbers)


def _check_training(stretches: Stretches, trained: Array, known: Roles) -> None:
    if stretches.group is not None:
        earlier = attrs.evolve(stretches, group=None).training_sizes().sum()
        needed = min(earlier, 1) if known.partial else earlier / 2
        if trained.sum() < needed:
            raise ValueError(
                f"With both a group and a time, a fold trains on earlier rows of other groups, which loses "
                f"{1 - trained.sum() / earlier:.0%} of the rows here. If the same groups come back, give time alone."
            )
    is_enough = trained.any() if known.nested else trained.all()
    if not is_enough:
        raise ValueError(
            f"fold {trained.argmin()} has no earlier rows to train on. Pass a smaller gap, a wider window or fewer "
            "folds; with a group, give time alone."
        )


def as_duration(name: str, given: object, time: Array) -> Duration:
    """The setting `name`, in the units of `time`."""
    is_number = isinstance(given, int | float | np.integer | np.floating) and not isinstance(given, np.timedelta64)
    are_dates = time.dtype.kind in "Mm"
    if are_dates and is_number and given != 0:
        raise ValueError(f"{name}={given!r} has no unit, and the times are dates. Pass a duration, such as '7D'.")
    if not are_dates and not is_number:
        raise ValueError(f"{name}={given!r} is not a number, and the times are. Pass a number in the time's units.")
    duration = cast(Duration, pd.Timedelta(given).to_numpy() if are_dates else given)
    if np.sign(duration).astype(float) < 0:
        raise ValueError(f"{name}={given!r} is negative, which would reach into the future. Pass 0 or more.")
    return duration
