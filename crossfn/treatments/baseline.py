"""What training leads one to expect of a column's later values."""

import re
from functools import cached_property

import attrs
import numpy as np
import pandas as pd

from crossfn.core.roles import time_array
from crossfn.core.values import Array
from crossfn.data.columns import Columns
from crossfn.data.levels import Levels
from crossfn.data.measures import Measure
from crossfn.data.task import Task
from crossfn.learning.drift import Shares

SAMPLE = 1000  # rows


@attrs.frozen
class Baseline:
    """The shares to expect, and for a number its ordinary range."""

    unseen: float = 0.0
    missing: float = 0.0
    out_of_range: float = 0.0
    low: float = -np.inf
    high: float = np.inf


@attrs.frozen(eq=False, slots=False)
class Baselines:
    """Makes the baseline of each column of a task."""

    task: Task

    @cached_property
    def _sample(self) -> Array:
        """Rows from all over the table, in order of time if it has one."""
        size = len(self.task)
        rows = np.arange(size) if size <= SAMPLE else np.sort(np.random.default_rng(0).integers(size, size=SAMPLE))
        if self.task.times is None:
            return rows
        return np.asarray(rows[np.argsort(time_array(self.task.times)[rows], stable=True)])

    @cached_property
    def _like_new_rows(self) -> Array | None:
        """Rows that stand to the others as new ones will to the table: the latest fifth, or a fifth of the groups."""
        if self.task.times is not None:
            time = time_array(self.task.times)
            return np.flatnonzero(time >= time[self._sample[len(self._sample) * 4 // 5]])
        if self.task.groups is not None:
            codes = self.task.groups.codes
            is_chosen = np.arange(len(self.task.groups.categories)) % 5 == codes[0] % 5
            return np.flatnonzero(is_chosen[codes])
        return None

    def of_levels(self, slots: Array, counts: Array, missing: float) -> Baseline:
        # Good and Turing: new rows bring a new level about as often as a row's level occurs only once.
        unseen = (np.count_nonzero(counts[1:-1] == 1) + counts[-1]) / counts.sum()
        if (late := self._like_new_rows) is not None and len(late) < len(slots):
            own = np.bincount(slots[late], minlength=len(counts))[1:]
            unseen = max(unseen, own[own >= counts[1:]].sum() / len(late))
        return Baseline(unseen=float(unseen), missing=missing)

    def of_numbers(self, values: Array, missing: float) -> Baseline:
        sample = values[self._sample]
        sample = sample[np.isfinite(sample)]
        present = len(sample)
        sample = sample[sample != 0]  # which is the same in any units, and so is never out of range
        if len(sample) < 2:
            return Baseline(missing=missing)
        ordered = np.sort(sample)
        tail = len(ordered) // 100
        low, high = float(ordered[tail]), float(ordered[-1 - tail])
        below, above = _room(sample, ordered, len(values), in_time=self.task.times is not None)
        low, high = low - below * (high - low), high + above * (high - low)
        outside = np.searchsorted(ordered, low) + len(ordered) - np.searchsorted(ordered, high, side="right")
        return Baseline(0.0, missing, float(outside / present * (1 - missing)), low, high)


def _room(sample: Array, ordered: Array, rows: int, *, in_time: bool) -> tuple[float, float]:
    """How many times its range later values may lie below and above it by their nature, as years and row numbers do."""
    third = max(len(sample) // 3, 1)
    early, late = sample[:third], sample[-third:]
    if early.max() <= late.min():
        return 0, 3
    if late.max() <= early.min():
        return 3, 0
    is_dense = float(ordered[-1]) - float(ordered[0]) < 2 * rows
    if is_dense and ordered[len(ordered) // 2] % 1 == 0 and len(np.unique(ordered)) > 0.7 * len(ordered):
        return 3, 3
    if not in_time:
        return 0, 0
    # If the latest rows brought new values, so may the next: a later season may be hotter.
    low, high = np.quantile(sample[:-third], [0.01, 0.99])
    return (0.5, 0.5) if np.mean((late < low) | (late > high)) > 0.05 else (0, 0)


@attrs.frozen(eq=False)
class ColumnWatch:
    reader: Measure | Levels
    baseline: Baseline | None  # a stored treatment may have none
    training_rows: int

    @property
    def usual(self) -> Shares:
        if self.baseline is None:
            return Shares(np.nan, np.nan, np.nan)
        return Shares(self.baseline.unseen, self.baseline.missing, self.baseline.out_of_range)

    def flags(self, values: pd.Series) -> Array:
        columns = Columns({self.reader.source: values})
        never = np.zeros(len(values), dtype=bool)
        if isinstance(self.reader, Levels):
            slots = self.reader.read(columns)
            is_unknown = slots == self.reader.size - 1
            is_blank = np.asarray(values.array.isna())
            return np.array([is_unknown & ~is_blank, (slots == 0) | (is_unknown & is_blank), never])
        read = self.reader.read_unfenced(columns)
        baseline = self.baseline or Baseline()
        is_finite = np.isfinite(read)
        is_outside = (read < baseline.low) | (read > baseline.high)
        return np.array([never, ~is_finite, is_finite & is_outside & (read != 0)])

    def expects(self, unseen: pd.Series) -> bool:
        """Ids have many levels of few rows each, and new ones look like the old."""
        if not isinstance(self.reader, Levels) or len(self.reader.known) < max(30, self.training_rows / 100):
            return False
        known = self.reader.known[:200].tolist()
        are_words = not any(character.isdigit() for level in known for character in str(level))
        if are_words and len(self.reader.known) < self.training_rows / 10:  # states, and not people's names
            return False
        known_shapes = {_shape(level) for level in known}
        return bool(np.mean([_shape(value) in known_shapes for value in unseen.tolist()]) >= 0.5)


def _shape(level: object) -> str:
    """The same for "AB-1203" and "c-7"."""
    text = str(level).removesuffix(".0")
    return re.sub(r"[\w ]*[^\W\d][\w ]*", "a", re.sub(r"\d+", "9", text))
