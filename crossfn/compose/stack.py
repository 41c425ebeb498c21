"""Stacks: a combiner learns from its members' out-of-fold predictions."""

from collections.abc import Hashable, Iterator
from operator import methodcaller
from typing import ClassVar, TypeAlias

import attrs
import pandas as pd

from crossfn.adapters.foreign import Foreign
from crossfn.adapters.lifting import library_repr
from crossfn.compose.beside import Beside
from crossfn.compose.chain import Chain, Shared
from crossfn.compose.finishing import Finished, unfinished
from crossfn.compose.sharing import can_share, inner_fits, shared_fits
from crossfn.compose.side_by_side import at_members, member_predictions
from crossfn.compose.steps import Steps, written_link
from crossfn.core import rows
from crossfn.core.cross import cross_apply
from crossfn.core.folds import Folds
from crossfn.core.values import Array
from crossfn.data.repeats import warn_of_repeats
from crossfn.data.tables import Table
from crossfn.data.task import Task, as_task
from crossfn.learning.crossed import covered_task, cross_and_average, with_every_class
from crossfn.learning.learner import Gives, Learner
from crossfn.learning.link import Link
from crossfn.learning.model import Model, Predictor
from crossfn.scoring.leaderboard import leaderboard
from crossfn.scoring.losses import FunctionLoss, Loss, LossLike, as_loss
from crossfn.scoring.metrics import Metric

Members: TypeAlias = Beside | Shared


@attrs.frozen(eq=False, repr=False)
class Stack(Chain):
    """`members >> combiner`."""

    first: Members
    last: Learner
    link: Link

    @property
    def members(self) -> Members:
        return self.first

    @property
    def combiner(self) -> Learner:
        return self.last

    def fit(self, task: Task) -> "Stacked":
        warn_of_repeats(task)
        folds = self.link.folds_for(task)
        if self.link.refits(task):
            return self._combined(task, folds, cross_apply(self.members, task, folds), fold_models=None)
        return self._combined(task, folds, *cross_and_average(self.members, task, folds))

    def _combined(self, task: Task, folds: Folds, frame: Table, fold_models: Model | None) -> "Stacked":
        handed = covered_task(task, folds, frame)
        combiner = self.combiner.fit(with_every_class(task, handed))
        board = self.leaderboard(handed, folds.owner_of_covered())
        if isinstance(blend := unfinished(combiner), Weighted):
            board["weight"] = blend.weights

        # New rows go through the members that have any weight: refitted on everything, or else as they are.
        weights = blend.weights if isinstance(blend, Weighted) else {}
        used = [name for name in self.members.names if weights.get(name) != 0]
        if fold_models is None:
            members: Model = self.members.only(used).fit(task)
        else:
            members = at_members(fold_models, methodcaller("only", used))
        return Stacked(members, combiner, frame, used, board, _keepable(self.judged_by))

    def leaderboard(self, handed: Task, fold_of_row: Array) -> pd.DataFrame:
        predictions = member_predictions(handed.x, handed.outcome, self.members.names)
        return leaderboard(predictions, handed, fold_of_row, self.judged_by, self.ranked_by)

    @property
    def judged_by(self) -> LossLike:
        return None if isinstance(self.combiner, Foreign) else self.combiner.judged_by

    @property
    def ranked_by(self) -> Metric | None:
        blender = self.combiner.first if isinstance(self.combiner, Finished) else self.combiner
        return blender.ranked_by if isinstance(blender, Combiner) else None

    def shortcut(self, task: Task, folds: Folds) -> Iterator[Table] | None:
        """Where the stack was given these very folds, half of its members' fits serve twice."""
        if callable(self.link.refit) or not self.shares_fits(as_task(task), folds):
            return None
        return shared_fits(self.members, self.combiner, self.link.refit, task, folds)

    def fold_models(self, task: Task, folds: Folds) -> Iterator["Stacked"]:
        """Its fit to each fold's training rows, which shares fits in the same way."""
        for fold, (frame, inner_models) in zip(folds, inner_fits(self.members, task, folds)):
            train = rows.take(task, fold.train)
            kept = None if self.link.refits(train) else inner_models
            yield self._combined(train, self.link.folds_for(train), frame, kept)

    def shares_fits(self, task: Task, folds: Folds) -> bool:
        return self.gives is Gives.PREDICTION and can_share(self.link, len(self.members.names), task, folds)

    def label(self) -> str:
        if isinstance(self.combiner, Finished):
            return self._as_written(self.combiner).label()
        return self._name()

    def __repr__(self) -> str:
        return repr(self._as_written(self.combiner)) if isinstance(self.combiner, Finished) else self._call()

    def _as_written(self, combiner: Finished) -> Finished:
        """The stack and then its finishing steps, as they were written."""
        return Finished(attrs.evolve(self, last=combiner.first), combiner.last, combiner.link)

    def _name(self) -> str:
        return self.combiner.stack_name if isinstance(self.combiner, Combiner) else "stack"

    def _call(self) -> str:
        arguments = [library_repr(self.members.learners)]
        name = self._name() if self.judged_by is None else "stack"
        if name == "stack":
            arguments.append(repr(self.combiner))
        call = f"{name}({', '.join([*arguments, *self.link.options()])})"
        if isinstance(self.members, Shared):
            return written_link(repr(self.members.first), call, self.members.link)
        return call


def _keepable(loss: LossLike) -> Loss | None:
    """A model keeps no function, which might not pickle."""
    known = None if loss is None else as_loss(loss)
    return None if isinstance(known, FunctionLoss) else known


class Combiner(Learner):
    """A learner made for the end of a stack. Any other learner may stand there too."""

    stack_name: ClassVar[str] = "stack"

    @property
    def carried(self) -> tuple[Hashable, ...]:
        """The columns that it needs beside the members' predictions."""
        return ()

    @property
    def ranked_by(self) -> Metric | None:
        """The metric that it aims at, if that is no loss."""
        return None


@attrs.frozen(eq=False, repr=False)
class Weighted(Predictor):
    """A fitted combiner that gives each member a weight."""

    _weights: pd.Series

    @property
    def weights(self) -> pd.Series:
        return self._weights.copy()


@attrs.frozen(eq=False, repr=False)
class Stacked(Steps):
    """The model of a stack: its out-of-fold predictions, the members that it uses, and how each of them did."""

    frame: pd.DataFrame
    _used: list[str]
    leaderboard: pd.DataFrame
    judged_by: Loss | None

    @property
    def members(self) -> dict[str, Model]:
        predictors = [name for name in self._used if name in self.leaderboard.index]
        return {name: at_members(self.before, methodcaller("member", name)) for name in predictors}

    def _repr_html_(self) -> str:
        return str(self.leaderboard.to_html())
