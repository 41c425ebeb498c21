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
from crossfn.learning.crossed import output_for
from crossfn.learning.learner import Gives, Learner
from crossfn.learning.model import Model, finite, not_a_prediction, prediction_values, values_of

Predictions: TypeAlias = dict[tuple[str, ...], Array]  # by (learner,), and for a stack also by (learner, member)
CHOICES = "(choices)"  # in place of a member: the classes that the learner chose, as columns of 0 and 1


@attrs.frozen(eq=False, repr=False)
class Each(Recipe):
    """Build it with `of`, which gives each stack a combiner that reports."""

    learners: dict[str, Learner]
    with_choices: bool

    @staticmethod
    def of(learners: dict[str, Learner], *, with_choices: bool) -> "Each":
        for name, learner in learners.items():
            if learner.gives is not Gives.PREDICTION:
                raise not_a_prediction(f"The learner {name!r}")
        return Each({name: _reporting(learner, with_choices) for name, learner in learners.items()}, with_choices)

    def __call__(self, train: Task, held: Task) -> Predictions:
        predictions: Predictions = {}
        for name, learner in self.learners.items():
            with naming(name):
                if not (self.with_choices and learner.chooses) or isinstance(learner, Stack):
                    predictions |= self._read(name, learner(train, held), train)
                    continue
                model = learner.fit(train)
                predictions |= self._read(name, output_for(model, held), train)
                predictions[name, CHOICES] = train.need_outcome("evaluate()").as_columns(model.decide(held.table))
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
        return Each({name: learner.settle(task) for name, learner in self.learners.items()}, self.with_choices)

    def parts(self) -> Parts[Task, Predictions]:
        return Parts([Each({name: learner}, self.with_choices) for name, learner in self.learners.items()], toolz.merge)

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
            sources.append(cross_apply(Each(others, self.with_choices), task, folds, combine=iter))
        return map(toolz.merge, zip(*sources, strict=True))

    def _read_all(self, name: str, outputs: Iterator[Table], task: Task) -> Iterator[Predictions]:
        with naming(name):
            for output in outputs:
                yield self._read(name, output, task)


def by_row_name(output: Predictions) -> tuple[dict[str, Array], dict[str, Array]]:
    """The predictions, and the choices of those that have any."""
    predictions = {key: values for key, values in output.items() if key[1:] != (CHOICES,)}
    names = dict(zip(predictions, _row_names(predictions)))
    choices = {names[key[:1]]: values for key, values in output.items() if key not in predictions}
    return dict(zip(names.values(), predictions.values())), choices


def _row_names(predictions: Predictions) -> list[str]:
    """A lone stack's members go by their own names, and otherwise by `<stack>.<member>`."""
    learners = {key[0] for key in predictions}
    short = [key[-1] for key in predictions]
    if len(learners) == 1 and len(set(short)) == len(short):
        return short
    return [".".join(key) for key in predictions]


def _reporting(learner: Learner, with_choices: bool) -> Learner:
    """A stack as the same stack under a combiner that reports. Any other learner as it is."""
    if isinstance(learner, Stack):
        return Stack(learner.members, _Reporting(learner, with_choices), learner.link)
    return learner


@attrs.frozen(eq=False, repr=False)
class _Reporting(Learner):
    """The combiner of `stack`, whose prediction is followed by the best member's and by each member's."""

    is_cached = False
    stack: Stack
    with_choices: bool

    def fit(self, task: Task) -> "_Report":
        ranked = self.stack.leaderboard(task, fold_of_row=np.zeros(len(task))).index
        names = [name for name in self.stack.members.names if name in ranked]
        best = ranked[0] if names else None
        return _Report(self.stack.combiner.fit(task), task.need_outcome("evaluate()"), names, best, self.with_choices)


@attrs.frozen(eq=False, repr=False)
class _Report(Model):
    """Its output is whole predictions side by side. Each column is named after the prediction that it is part of."""

    combiner: Model
    outcome: Outcome
    members: list[str]
    best: str | None
    with_choices: bool

    def apply(self, x: Table) -> pd.DataFrame:
        predictions = member_predictions(x, self.outcome, self.members)
        if self.best is not None:
            predictions = {"discrete": predictions[self.best], **predictions}
        if self.with_choices:
            predictions[CHOICES] = self.outcome.as_columns(self.combiner.decide(x))
        values = np.hstack([values_of(self.combiner, x), *predictions.values()])
        names = pd.Index(["", *predictions]).repeat(self.outcome.width)
        return pd.DataFrame(values, index_of(x), names, copy=False)
