"""Learners side by side."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial, reduce
from itertools import islice
from typing import Any

import attrs
import numpy as np
import pandas as pd
import toolz

from crossfn.core.folds import Folds
from crossfn.core.foreign import is_sparse
from crossfn.core.running import run
from crossfn.core.values import Array
from crossfn.learning.learner import FoldFit, Learner, Link, fit_and_apply, fitted
from crossfn.learning.lifting import library
from crossfn.learning.model import Model, is_prediction
from crossfn.learning.outcome import Outcome
from crossfn.learning.picking import Columns
from crossfn.learning.tables import Table, refuse_repeats
from crossfn.learning.task import Task, as_task


@attrs.frozen(eq=False, repr=False)
class Beside(Learner):
    """Puts the outputs of `learners`, a dict or a list, side by side. A prediction's column is its learner's name.

    >>> task = cf.Task(pd.DataFrame({"x": np.arange(10.0)}), np.arange(10) > 4)
    >>> cf.cross_apply(cf.beside([cf.mean(), cf.tree()]), task).columns.tolist()
    ['mean', 'tree']
    """

    spelling = "beside"
    learners: dict[str, Learner] = attrs.field(converter=library)

    def fit(self, task: Task) -> "SideBySide":
        jobs = [(partial(_fit_member, name, learner), None, None) for name, learner in self.learners.items()]
        return SideBySide(dict(run(as_task(task), jobs, len(jobs))))

    def only(self, names: Iterable[str]) -> "Beside":
        return Beside({name: self.learners[name] for name in names})

    def predicts(self) -> bool:
        # Picked columns are the same crossed or not, so they may ride along with predictors.
        others = [learner for learner in self.learners.values() if not isinstance(learner, Columns)]
        return bool(others) and all(learner.predicts() for learner in others)

    def screens(self) -> bool:
        return any(learner.screens() for learner in self.learners.values())

    def settle(self, task: Task) -> "Beside":
        return Beside({name: learner.settle(task) for name, learner in self.learners.items()})

    def fold_fits(self, task: Task, folds: Folds, keep: bool) -> Iterator[FoldFit]:
        return fits_by_member(self.settle(task), list(self.learners), 0, merged, task, folds, keep)

    def shortcut(self, task: Task, folds: Folds) -> Iterator[Table]:
        return (output for _, output in self.fold_fits(as_task(task), folds, False))

    def hand_on(self, task: Task, link: Link) -> tuple[Task, Model]:
        if self.predicts():
            return Learner.hand_on(self, task, link)
        handed = {}
        for name, learner in self.learners.items():
            with naming(name):
                handed[name] = learner.hand_on(task, link)
        size = next(iter(task.places_in))
        shared = reduce(np.intersect1d, (part.places_in[size] for part, _ in handed.values()))
        parts = {name: part[np.isin(part.places_in[size], shared)] for name, (part, _) in handed.items()}
        model = SideBySide({name: member for name, (_, member) in handed.items()})
        frame = side_by_side({name: _named(name, model.members[name], part.x) for name, part in parts.items()})
        notes = toolz.merge(part.notes for part in parts.values())
        return task[np.isin(task.places_in[size], shared)].with_x(frame, notes), model

    def __repr__(self) -> str:
        return f"beside({library_repr(self.learners)})"


beside = Beside


def library_repr(learners: dict[str, Learner]) -> str:
    return repr([*learners.values()] if list(library(learners.values())) == list(learners) else learners)


@contextmanager
def naming(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"In the learner {name!r}.")
        raise


def _fit_member(name: str, learner: Learner, train: Task, _: Task) -> tuple[str, Model]:
    with naming(name):
        return name, fitted(learner, train)


def fits_by_member(
    learner: Any,
    names: list[str],
    whole: int,
    merge: Callable[[list[Any]], Model],
    task: Task,
    folds: Folds,
    keep: bool,
) -> Iterator[FoldFit]:
    """`fold_fits` from one flat list of member-by-fold jobs. The first `whole` folds are one job each."""
    together, apart = [learner], [learner.only([name]) for name in names]
    plan = [together if number < whole else apart for number in range(len(folds))]
    jobs = (
        (partial(fit_and_apply, part, keep), number, fold) for number, fold in enumerate(folds) for part in plan[number]
    )
    results = run(task, jobs, sum(map(len, plan)))
    for parts in plan:
        models, outputs = zip(*islice(results, len(parts)))
        yield merge(list(models)) if keep else None, side_by_side(dict(zip(names, outputs)))
    next(results, None)  # lets the workers and the progress bar finish


@attrs.frozen(eq=False, repr=False)
class SideBySide(Model):
    members: dict[str, Model]

    def apply(self, x: Table) -> Table:
        outputs = {}
        for name, member in self.members.items():
            with naming(name):
                outputs[name] = _named(name, member, member.apply(x))
        return side_by_side(outputs)

    def column_notes(self) -> Mapping[Hashable, Any]:
        return dict(toolz.merge(member.column_notes() for member in reversed(self.members.values())))


def merged(models: list[SideBySide]) -> SideBySide:
    return SideBySide(toolz.merge(model.members for model in models))


def _named(name: str, member: Model, output: Table) -> Table:
    if (outcome := member.predicted()) is None or is_sparse(output):
        return output
    if not is_prediction(output, outcome):
        return output.add_prefix(f"{name}_") if output.shape[1] > 1 else output.set_axis([name], axis=1)
    columns = outcome.member_columns(name)
    return pd.DataFrame(finite(output.to_numpy(dtype=float), name)[:, -len(columns) :], output.index, columns)


def finite(values: Array, name: str) -> Array:
    if not np.isfinite(values).all():
        bad = int((~np.isfinite(values)).any(axis=1).sum())
        raise ValueError(f"The learner {name!r} returned NaN or infinity for {bad} rows. Fix it, or leave it out.")
    return values


def side_by_side(outputs: Mapping[str, Table]) -> Table:
    """The outputs as one table. One whose column names are already taken gets its own name in front of them."""
    if len(outputs) == 1:
        return next(iter(outputs.values()))
    if any(map(is_sparse, outputs.values())):
        from scipy import sparse

        return sparse.hstack([sparse.csr_matrix(output) for output in outputs.values()], format="csr")
    taken: set[Hashable] = set()
    frames = []
    for name, output in outputs.items():
        frames.append(output if taken.isdisjoint(output.columns) else output.add_prefix(f"{name}_"))
        taken.update(frames[-1].columns)
    table = pd.concat(frames, axis=1)
    refuse_repeats(table.columns)
    return table.rename(columns=str) if len({isinstance(name, str) for name in taken}) > 1 else table


def member_predictions(frame: Table, outcome: Outcome, names: Iterable[str] | None = None) -> dict[str, Array]:
    """Each learner's whole prediction, read back from predictions side by side."""
    if names is None:
        suffix = outcome.member_columns("")[0]
        names = [name.removesuffix(suffix) for name in map(str, frame.columns[:: len(outcome.member_columns(""))])]
    frame = frame.rename(columns=str)
    whose = {name: outcome.member_columns(name) for name in names}
    return {
        name: outcome.widen(frame[columns].to_numpy(dtype=float))
        for name, columns in whose.items()
        if set(columns) <= set(frame.columns)
    }
