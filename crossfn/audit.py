"""A leak audit for anyone's way of preparing training data."""

import zlib
from collections.abc import Callable, Hashable
from html import escape
from typing import Any

import attrs
import numpy as np
import pandas as pd

from crossfn.core import rows
from crossfn.core.foreign import is_sparse
from crossfn.core.running import global_seed
from crossfn.core.values import Array, listing
from crossfn.ensembles.bag import extra_trees
from crossfn.ensembles.out_of_bag import out_of_bag
from crossfn.learning.tables import as_frame, as_table
from crossfn.learning.task import Task, as_task

SHUFFLES = 5
LEAST_ROWS, MOST_CELLS, MODEL_ROWS = 50, 200_000_000, 3000
# Honest k-fold codes keep a faint trace of the outcomes, so each bar stands well above chance alone.
LEAST_Z, LEAST_CORRELATION = 4.0, 0.1
SMALL_LEVEL, LARGE_LEVEL, LEVEL_FIT = 4, 12, 0.9

FINDINGS = {
    "trend": "rises or falls with each row's own outcome, as a code or a prediction does that has seen the row",
    "neighbours": "takes similar values in rows with similar outcomes, so a flexible model can read them off",
    "levels": "moves exactly with each row's own outcome within a predictor's levels, as a leave-one-out code does",
    "forest": "lets a forest predict the outcomes, together with the other columns",
}


@attrs.frozen(eq=False, repr=False)
class Audit:
    """What `audit` found: whether it `leaks`, the `columns` at fault, and an `explanation`.

    >>> cf.Audit({"zip": "trend"}).columns
    ['zip']
    """

    findings: dict[Hashable, str]
    is_unmoved: bool = False  # the output was the same in every shuffle

    @property
    def leaks(self) -> bool:
        return bool(self.findings)

    @property
    def columns(self) -> list[Hashable]:
        return list(self.findings)

    @property
    def explanation(self) -> str:
        if not self.leaks:
            unmoved = " It never changed, so it does not use the task's outcome: be sure that it reads no other copy."
            return (
                f"No leak found: the output predicted none of {SHUFFLES} shuffled outcomes.{unmoved * self.is_unmoved}"
            )
        lines = [
            f"The output column {listing(names)} {finding}."
            for test, finding in FINDINGS.items()
            if (names := [name for name, found in self.findings.items() if found == test])
        ]
        opening = "This leaks the outcome. Nothing honest can predict shuffled outcomes, and this output does."
        remedy = "A model trained on it will overfit. Compute those columns out of fold, as cross_fit does."
        return "\n".join([opening, *lines, remedy])

    def __repr__(self) -> str:
        return self.explanation

    def _repr_html_(self) -> str:
        return "".join(f"<p>{escape(line)}</p>" for line in self.explanation.splitlines())


def audit(prepare: Callable[[Task], Any], task: Task, *, seed: int = 0) -> Audit:
    """Does `prepare`, a function from a task to one output row a row, let a row's outcome into its own output?

    It is run on shuffled outcomes, which nothing honest can predict.

    >>> task = cf.Task(cf.datasets.houses(1000), "price")
    >>> cf.audit(lambda t: t.y.groupby(t.x["agent"]).transform("mean").rename("agent"), task).columns
    ['agent']
    >>> cf.audit(lambda t: cf.cross_apply(cf.treat(), t), task).leaks
    False
    """
    as_task(task).need_outcome("audit()")
    if len(task) < LEAST_ROWS or not np.ptp(task.target):
        raise ValueError(f"audit() needs at least {LEAST_ROWS} rows, and an outcome that varies. Pass more data.")
    random = np.random.default_rng(seed)
    shuffles = (task.replace(target=random.permutation(task.target), x=task.x.copy()) for _ in range(SHUFFLES))
    runs = [_Run.of(prepare, shuffled, random) for shuffled in shuffles]
    # The median is taken by column name, since a screener's columns differ from shuffle to shuffle.
    trend, neighbours, levels = (
        pd.DataFrame([getattr(run, test) for run in runs]).median() for test in list(FINDINGS)[:3]
    )
    flagged = {"levels": levels > LEVEL_FIT, "neighbours": neighbours > 1, "trend": trend.abs() > LEAST_Z}
    findings = {name: test for test, flags in flagged.items() for name in flags.index[flags]}
    if not findings and np.median([run.forest for run in runs]) > 1:
        findings = {max(runs, key=lambda run: run.forest).most_used: "forest"}
    return Audit(findings, len({run.checksum for run in runs}) == 1)


@attrs.frozen(eq=False)
class _Run:
    """One shuffle's evidence, by column. `neighbours` and `forest` are multiples of their bars."""

    checksum: int
    trend: pd.Series
    neighbours: pd.Series
    levels: pd.Series
    forest: float
    most_used: Hashable

    @classmethod
    def of(cls, prepare: Callable[[Task], Any], task: Task, random: np.random.Generator) -> "_Run":
        with global_seed(int(random.integers(2**31))):
            task, output = _numeric_output(prepare(task), task)
        checksum = zlib.crc32(output.to_numpy().tobytes())
        order = random.permutation(len(task))  # so that ties fall at random
        task, output = task[order], output.take(order)
        ranks, targets = _standard(output.rank().to_numpy()), _targets(task)
        trends = ranks.T @ targets / np.sqrt(len(task))
        trend = trends[np.arange(len(trends)), np.abs(trends).argmax(axis=1)]
        in_order = (targets[np.argsort(column, stable=True)] for column in ranks.T)
        neighbours = [_over_bar((y[1:] * y[:-1]).mean(axis=0).max(), len(y)) for y in in_order]
        by_column = (pd.Series(test, output.columns) for test in (trend, neighbours, _within_levels(task, output)))
        return cls(checksum, *by_column, *_forest(ranks[:MODEL_ROWS], targets[:MODEL_ROWS, 0], output.columns))  # type: ignore[call-arg]


def _numeric_output(output: Any, task: Task) -> tuple[Task, pd.DataFrame]:
    """The output as numbers, with the rows of the task that it is for."""
    table = as_table(output.x if isinstance(output, Task) else getattr(output, "frame", output))
    if np.prod(table.shape) > MOST_CELLS:
        raise ValueError(f"The output has over {MOST_CELLS:,} cells. Audit a sample of the rows: task[:10_000].")
    frame = as_frame(table.toarray() if is_sparse(table) else table).infer_objects()
    is_labelled = (
        task.index.is_unique and not isinstance(frame.index, pd.RangeIndex) and frame.index.isin(task.index).all()
    )
    if is_labelled or (len(frame) < len(task) and task.times is not None and frame.index.isin(task.index).all()):
        task = task[task.index.get_indexer_for(frame.index)]
    if len(frame) != len(task) or not frame.shape[1]:
        raise ValueError(f"prepare returned shape {frame.shape} for {len(task)} rows. Return a row for each row.")
    columns = [values if values.dtype.kind in "fiub" else pd.factorize(values)[0] for _, values in frame.items()]
    numbers = np.column_stack([pd.Series(values).to_numpy(dtype=float, na_value=np.nan) for values in columns])
    names = frame.columns if frame.columns.is_unique else range(frame.shape[1])
    return task, pd.DataFrame(np.nan_to_num(numbers, nan=-1e150).clip(-1e150, 1e150), columns=names)


def _standard(values: Array) -> Array:
    spread = values.std(axis=0)
    return np.asarray((values - values.mean(axis=0)) / np.where(spread > 0, spread, np.inf))


def _raw_targets(task: Task) -> Array:
    """The outcome, or the indicators of its commonest classes."""
    if not task.classes:
        return np.asarray(task.target[:, None])
    common = np.argsort(-np.bincount(task.target), stable=True)[: 1 if len(task.classes) == 2 else 3]
    return np.asarray(task.target[:, None] == common, dtype=float)


def _targets(task: Task) -> Array:
    return _standard(pd.DataFrame(_raw_targets(task)).rank().to_numpy())


def _over_bar(correlation: float, size: int) -> float:
    return float(correlation / max(LEAST_Z / np.sqrt(size), LEAST_CORRELATION))


def _within_levels(task: Task, output: pd.DataFrame) -> Array:
    """For each column, how closely it follows the outcome inside the levels of some predictor, from 0 to 1.

    In large levels that is the mean squared correlation. In small ones k folds come close to leave-one-out, so it
    is the share of levels where the correlation is perfect.
    """
    best = np.zeros(output.shape[1])
    for _, values in () if is_sparse(task.x) else as_frame(task.x).items():
        level = pd.factorize(values.astype(str) if values.dtype == object else values)[0] + 1
        kept = np.flatnonzero(np.bincount(level)[level] >= SMALL_LEVEL)
        kept = kept[np.argsort(level[kept], stable=True)[:20_000]]
        starts = np.flatnonzero(np.diff(level[kept], prepend=-1))
        if not len(kept):
            continue
        x, ys = (_standard_within(rows.take(side, kept), starts) for side in (output.to_numpy(), _raw_targets(task)))
        for y in ys.T:
            varied = np.add.reduceat(y**2, starts) > 0.5
            fits, sizes = np.add.reduceat(x * y[:, None], starts)[varied] ** 2, np.diff(starts, append=len(y))[varied]
            if sizes[sizes >= LARGE_LEVEL].sum() >= 2 * LARGE_LEVEL:
                best = np.maximum(best, fits[sizes >= LARGE_LEVEL].mean(axis=0))
            if len(sizes) >= 15:
                best = np.maximum(best, (fits > 1 - 1e-9).mean(axis=0))
    return best


def _standard_within(values: Array, starts: Array) -> Array:
    """Each run of rows centred, and scaled to length 1."""
    sizes = np.diff(starts, append=len(values))
    values = values - np.repeat(values[starts], sizes, axis=0)
    values -= np.repeat(np.add.reduceat(values, starts) / sizes[:, None], sizes, axis=0)
    lengths = np.sqrt(np.add.reduceat(values**2, starts))
    return np.asarray(values / np.repeat(np.where(lengths > 0, lengths, np.inf), sizes, axis=0))


def _forest(x: Array, y: Array, names: pd.Index) -> tuple[float, Hashable]:
    forest = out_of_bag(extra_trees(20, 0.5), Task(x, y, kind="regression"))
    predicted, actual = _standard(np.column_stack([forest.frame.to_numpy(), forest.task.target])).T
    skill = _over_bar(float(np.mean(predicted * actual)), len(y))
    return skill, names[forest.importance().index[0]] if skill > 1 else None
