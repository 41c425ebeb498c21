"""Four tests for traces of an outcome in columns that should know nothing of it."""

from collections.abc import Hashable

import attrs
import numpy as np
import pandas as pd

from crossfn.core.foreign import is_sparse
from crossfn.core.values import Array
from crossfn.data.tables import as_frame
from crossfn.data.task import Task
from crossfn.ensembles.bag import extra_trees
from crossfn.inference.out_of_bag import out_of_bag

# Honest k-fold codes keep a faint trace of the outcomes, so each bar stands well above chance alone.
LEAST_Z = 4.0
LEAST_CORRELATION = 0.1
LEAST_LEVEL_FIT = 0.9
SMALL_LEVEL = 4
LARGE_LEVEL = 12
FOREST_ROWS = 3000


@attrs.frozen(eq=False)
class Traces:
    """Each test's statistic as a multiple of its bar: by column, and for the forest over all of them."""

    trend: pd.Series
    neighbours: pd.Series
    levels: pd.Series
    forest: float
    most_used: Hashable  # by the forest

    @classmethod
    def of(cls, output: pd.DataFrame, task: Task, random: np.random.Generator) -> "Traces":
        order = random.permutation(len(task))  # so that ties fall at random
        task, output = task[order], output.take(order)
        ranks = _standard(output.rank().to_numpy())
        targets = _standard(pd.DataFrame(_targets(task)).rank().to_numpy())
        forest, most_used = _forest(ranks[:FOREST_ROWS], targets[:FOREST_ROWS, 0], output.columns)
        return cls(
            trend=pd.Series(_trends(ranks, targets) / LEAST_Z, output.columns),
            neighbours=pd.Series([_neighbours(column, targets) for column in ranks.T], output.columns),
            levels=pd.Series(_within_levels(task, output.to_numpy()) / LEAST_LEVEL_FIT, output.columns),
            forest=forest,
            most_used=most_used,
        )


def _standard(values: Array) -> Array:
    spread = values.std(axis=0)
    return np.asarray((values - values.mean(axis=0)) / np.where(spread > 0, spread, np.inf))


def _targets(task: Task) -> Array:
    """The outcome, or the indicators of its commonest classes."""
    if not task.classes:
        return task.target[:, None]
    by_count = np.argsort(-np.bincount(task.target), stable=True)
    common = by_count[:1] if len(task.classes) == 2 else by_count[:3]
    return np.asarray(task.target[:, None] == common, dtype=float)


def _trends(ranks: Array, targets: Array) -> Array:
    """For each column, the z score of its strongest rank correlation with a target."""
    scores = ranks.T @ targets / np.sqrt(len(ranks))
    strongest = np.abs(scores).argmax(axis=1)
    return np.asarray(scores[np.arange(len(scores)), strongest])


def _neighbours(column: Array, targets: Array) -> float:
    """How alike the outcomes of successive rows are, in the order of `column`."""
    y = targets[np.argsort(column, stable=True)]
    return _over_bar((y[1:] * y[:-1]).mean(axis=0).max(), len(y))


def _over_bar(correlation: float, size: int) -> float:
    return float(correlation / max(LEAST_Z / np.sqrt(size), LEAST_CORRELATION))


def _within_levels(task: Task, output: Array) -> Array:
    """For each column, how closely it follows the outcome inside the levels of some predictor, from 0 to 1."""
    best = np.zeros(output.shape[1])
    if is_sparse(task.x):
        return best
    for _, values in as_frame(task.x).items():
        level = pd.factorize(values.astype(str) if values.dtype == object else values)[0] + 1
        kept = np.flatnonzero(np.bincount(level)[level] >= SMALL_LEVEL)
        if not len(kept):
            continue
        kept = kept[np.argsort(level[kept], stable=True)[:20_000]]
        starts = np.flatnonzero(np.diff(level[kept], prepend=-1))
        x = _standard_within(output[kept], starts)
        for y in _standard_within(_targets(task)[kept], starts).T:
            best = np.maximum(best, _fit_within(x, y, starts))
    return best


def _fit_within(x: Array, y: Array, starts: Array) -> Array:
    """In large levels, the mean squared correlation.

    In small ones k folds come close to leave-one-out, so it is the share of levels where the correlation is perfect.
    """
    varies = np.add.reduceat(y**2, starts) > 0.5
    fits = np.add.reduceat(x * y[:, None], starts)[varies] ** 2
    sizes = np.diff(starts, append=len(y))[varies]
    is_large = sizes >= LARGE_LEVEL
    best = np.zeros(x.shape[1])
    if sizes[is_large].sum() >= 2 * LARGE_LEVEL:
        best = np.maximum(best, fits[is_large].mean(axis=0))
    if len(sizes) >= 15:
        best = np.maximum(best, (fits > 1 - 1e-9).mean(axis=0))
    return best


def _standard_within(values: Array, starts: Array) -> Array:
    """Each run of rows centred, and scaled to length 1."""
    sizes = np.diff(starts, append=len(values))
    values = values - np.repeat(values[starts], sizes, axis=0)  # so that a constant run is exactly 0
    values -= np.repeat(np.add.reduceat(values, starts) / sizes[:, None], sizes, axis=0)
    lengths = np.sqrt(np.add.reduceat(values**2, starts))
    return np.asarray(values / np.repeat(np.where(lengths > 0, lengths, np.inf), sizes, axis=0))


def _forest(x: Array, y: Array, names: pd.Index) -> tuple[float, Hashable]:
    """The out-of-bag skill of a forest on all the columns and, if it has any, the column that matters most to it."""
    forest = out_of_bag(extra_trees(20, 0.5), Task(x, y, kind="regression"))
    predicted, actual = _standard(np.column_stack([forest.frame.to_numpy(), forest.task.target])).T
    skill = _over_bar(float(np.mean(predicted * actual)), len(y))
    if skill <= 1:
        return skill, None
    return skill, names[forest.importance().index[0]]
