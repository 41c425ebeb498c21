"""A leak audit for anyone's way of preparing training data."""

import zlib
from collections.abc import Callable, Hashable
from html import escape

import attrs
import numpy as np
import pandas as pd

from crossfn.core.foreign import is_sparse
from crossfn.core.process import global_seed
from crossfn.core.values import listing
from crossfn.data.tables import as_frame, as_table
from crossfn.data.task import Task, as_task
from crossfn.inference.traces import Traces

SHUFFLES = 5
LEAST_ROWS = 50
MOST_CELLS = 200_000_000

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
            verdict = f"No leak found: the output predicted none of {SHUFFLES} shuffled outcomes."
            unmoved = "It never changed, so it does not use the task's outcome: be sure that it reads no other copy."
            return f"{verdict} {unmoved}" if self.is_unmoved else verdict
        lines = []
        for test, finding in FINDINGS.items():
            if names := [name for name, found in self.findings.items() if found == test]:
                lines.append(f"The output column {listing(names)} {finding}.")
        opening = "This leaks the outcome. Nothing honest can predict shuffled outcomes, and this output does."
        remedy = "A model trained on it will overfit. Compute those columns out of fold, as cross_fit does."
        return "\n".join([opening, *lines, remedy])

    def __repr__(self) -> str:
        return self.explanation

    def _repr_html_(self) -> str:
        return "".join(f"<p>{escape(line)}</p>" for line in self.explanation.splitlines())


def audit(prepare: Callable[[Task], object], task: Task, *, seed: int = 0) -> Audit:
    """Does `prepare`, a function from a task to one output row a row, let a row's outcome into its own output?

    It is run on shuffled outcomes, which nothing honest can predict.

    >>> task = cf.Task(cf.datasets.houses(1000), "price")
    >>> cf.audit(lambda t: t.y.groupby(t.x["agent"]).transform("mean").rename("agent"), task).columns
    ['agent']
    >>> cf.audit(lambda t: cf.cross_apply(cf.treat(), t), task).leaks
    False
    """
    task = as_task(task).announced()
    task.need_outcome("audit()")
    if len(task) < LEAST_ROWS or not np.ptp(task.target):
        raise ValueError(f"audit() needs at least {LEAST_ROWS} rows, and an outcome that varies. Pass more data.")
    random = np.random.default_rng(seed)
    runs = []
    checksums = set()
    for _ in range(SHUFFLES):
        shuffled = task.replace(x=task.x.copy(), target=random.permutation(task.target))
        with global_seed(int(random.integers(2**31))):
            covered, output = _numeric_output(prepare(shuffled), shuffled)
        checksums.add(zlib.crc32(output.to_numpy().tobytes()))
        runs.append(Traces.of(output, covered, random))
    return Audit(_findings(runs), is_unmoved=len(checksums) == 1)


def _findings(runs: list[Traces]) -> dict[Hashable, str]:
    findings: dict[Hashable, str] = {}
    for test in ("levels", "neighbours", "trend"):  # a column that fails several is reported under the plainest
        # The median is taken by column name, since a screener's columns differ from shuffle to shuffle.
        typical = pd.DataFrame([getattr(run, test) for run in runs]).median()
        fails = typical.abs() > 1 if test == "trend" else typical > 1
        findings |= dict.fromkeys(typical.index[fails], test)
    if not findings and np.median([run.forest for run in runs]) > 1:
        return {max(runs, key=lambda run: run.forest).most_used: "forest"}
    return findings


def _numeric_output(output: object, task: Task) -> tuple[Task, pd.DataFrame]:
    """The rows of the task that the output is for, and the output as numbers."""
    table = as_table(output.x if isinstance(output, Task) else getattr(output, "frame", output))
    if np.prod(table.shape) > MOST_CELLS:
        raise ValueError(f"The output has over {MOST_CELLS:,} cells. Audit a sample of the rows: task[:10_000].")
    frame = as_frame(table.toarray() if is_sparse(table) else table).infer_objects()
    if _goes_by_label(frame, task):
        task = task[task.index.get_indexer_for(frame.index)]
    if len(frame) != len(task) or not frame.shape[1]:
        raise ValueError(f"prepare returned shape {frame.shape} for {len(task)} rows. Return a row for each row.")
    columns = []
    for _, values in frame.items():
        is_number = values.dtype.kind in "fiub"
        columns.append(values.to_numpy(dtype=float, na_value=np.nan) if is_number else pd.factorize(values)[0])
    numbers = np.nan_to_num(np.column_stack(columns).astype(float), nan=-1e150).clip(-1e150, 1e150)
    return task, pd.DataFrame(numbers, columns=frame.columns if frame.columns.is_unique else None)


def _goes_by_label(frame: pd.DataFrame, task: Task) -> bool:
    if not frame.index.isin(task.index).all():
        return False
    lacks_early_rows = len(frame) < len(task) and task.times is not None
    return lacks_early_rows or (task.index.is_unique and not isinstance(frame.index, pd.RangeIndex))
