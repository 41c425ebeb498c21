"""Several learners as one function of two tables, which gives every prediction that `evaluate` has a row for."""

from collections.abc import Iterator
from typing import TypeAlias

import attrs
import numpy as np
import pandas as pd
import toolz

from crossfn.compose.side_by_side import member_predictions, naming
from crossfn.compose.stack import Stack
from crossfn.core.cross import cross_apply
from crossfn.core.folds import Folds
from crossfn.core.scheduling import Parts
from crossfn.core.values import Array, Recipe
from crossfn.data.outcome import Outcome
from crossfn.data.tables import Table, as_frame, index_of
from crossfn.data.task import Task
from crossfn.learning.learner import Gives, Learner
from crossfn.learning.model import Model, finite, not_a_prediction, prediction_values, values_of

Predictions: TypeAlias = dict[tuple[str, ...], Array]  # by (learner,), and for a stack also by (learner, member)


@attrs.frozen(eq=False, repr=False)
class Each(Recipe):
    """Build it with `of`, which gives each stack a combiner that reports."""

    learners: dict[str, Learner]

    @staticmethod
    def of(learners: dict[str, Learner]) -> "Each":
        for name, learner in learners.items():
            if learner.gives is not Gives.PREDICTION:
                raise not_a_prediction(f"The learner {name!r}")
        return Each({name: _reporting(learner) for name, learner in learners.items()})

    def __call__(self, train: Task, held: Task) -> Predictions:
        predictions: Predictions = {}
        for name, learner in self.learners.items():
            with naming(name):
                predictions |= self._read(name, learner(train, held), train)
        return predictions

    def _read(self, name: str, output: Table, task: Task) -> Predictions:
        outcome = task.need_outcome("evaluate()")
        if not isinstance(self.learners[name], Stack):
            return {(name,): finite(prediction_values(output, outcome, f"The learner {name!r}"), name)}
        report = as_frame(output)
        _, *others = report.columns[:: outcome.width]  # the first is the stack's own prediction
        keys = [(name,), *((name, other) for other in others)]
        return dict(zip(keys, np.hsplit(finite(report.to_numpy(), name), len(keys))))

    def settle(self, task: Task) -> "Each":
        return Each({name: learner.settle(task) for name, learner in self.learners.items()})

    def parts(self) -> Parts[Task, Predictions]:
        return Parts([Each({name: learner}) for name, learner in self.learners.items()], toolz.merge)

    def shortcut(self, task: Task, folds: Folds) -> Iterator[Predictions] | None:
        """The stacks that can share their fits do, and the other learners are crossed as usual."""
        sources = []
        others = {}
        for name, learner in self.learners.items():
            outputs = learner.shortcut(task, folds) if isinstance(learner, Stack) else None
            if outputs is None:
                others[name] = learner
            else:
                sources.append(self._read_all(name, outputs, task))
        if not sources:
            return None
        if others:
            sources.append(cross_apply(Each(others), task, folds, combine=iter))
        return map(toolz.merge, zip(*sources, strict=True))

    def _read_all(self, name: str, outputs: Iterator[Table], task: Task) -> Iterator[Predictions]:
        with naming(name):
            for output in outputs:
                yield self._read(name, output, task)


def row_names(predictions: Predictions) -> list[str]:
    """A lone stack's members go by their own names, and otherwise by `<stack>.<member>`."""
    learners = {key[0] for key in predictions}
    short = [key[-1] for key in predictions]
    if len(learners) == 1 and len(set(short)) == len(short):
        return short
    return [".".join(key) for key in predictions]


def _reporting(learner: Learner) -> Learner:
    """A stack as the same stack under a combiner that reports. Any other learner as it is."""
    if isinstance(learner, Stack):
        return Stack(learner.members, _Reporting(learner), learner.link)
    return learner


@attrs.frozen(eq=False, repr=False)
class _Reporting(Learner):
    """The combiner of `stack`, whose prediction is followed by the best member's and by each member's."""

    is_cached = False
    stack: Stack

    def fit(self, task: Task) -> "_Report":
        ranked = self.stack.leaderboard(task, fold_of_row=np.zeros(len(task))).index
        names = [name for name in self.stack.members.learners if name in ranked]
        best = ranked[0] if names else None
        return _Report(self.stack.combiner.fit(task), task.need_outcome("evaluate()"), names, best)


@attrs.frozen(eq=False, repr=False)
class _Report(Model):
    """Its output is whole predictions side by side. Each column is named after the prediction that it is part of."""

    combiner: Model
    outcome: Outcome
    members: list[str]
    best: str | None

    def apply(self, x: Table) -> pd.DataFrame:
        predictions = member_predictions(x, self.outcome, self.members)
        if self.best is not None:
            predictions = {"discrete": predictions[self.best], **predictions}
        values = np.hstack([values_of(self.combiner, x), *predictions.values()])
        names = pd.Index(["", *predictions]).repeat(self.outcome.width)
        return pd.DataFrame(values, index_of(x), names, copy=False)
