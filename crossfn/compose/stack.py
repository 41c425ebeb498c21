"""Stacks: a combiner learns from its members' out-of-fold predictions."""

from collections.abc import Hashable, Iterator
from operator import methodcaller
from typing import ClassVar, TypeAlias

import attrs
import pandas as pd

from crossfn.adapters.lifting import library_repr
from crossfn.compose.beside import Beside
from crossfn.compose.chain import Chain, Shared
from crossfn.compose.sharing import can_share, shared_fits
from crossfn.compose.side_by_side import at_members, member_predictions
from crossfn.compose.steps import Steps, written_link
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
from crossfn.scoring.losses import LossLike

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
            frame = cross_apply(self.members, task, folds)
            fold_models = None
        else:
            frame, fold_models = cross_and_average(self.members, task, folds)
        handed = covered_task(task, folds, frame)
        combiner = self.combiner.fit(with_every_class(task, handed))

        # New rows go through the members that the combiner uses: refitted on everything, or else as they are.
        used = self._used_by(combiner)
        if fold_models is None:
            members: Model = self.members.only(used).fit(task)
        else:
            members = at_members(fold_models, methodcaller("only", used))
        board = self.leaderboard(handed, folds.owner_of_covered())
        if isinstance(combiner, Weighted):
            board["weight"] = combiner.weights
        return Stacked(members, combiner, frame, used, board)

    def _used_by(self, combiner: Model) -> list[str]:
        """A member of weight 0 is neither refitted nor called."""
        weights = combiner.weights if isinstance(combiner, Weighted) else {}
        return [name for name in self.members.names if weights.get(name) != 0]

    def leaderboard(self, handed: Task, fold_of_row: Array) -> pd.DataFrame:
        predictions = member_predictions(handed.x, handed.outcome, self.members.names)
        return leaderboard(predictions, handed, fold_of_row, self.judged_by)

    @property
    def judged_by(self) -> LossLike:
        return self.combiner.judged_by if isinstance(self.combiner, Combiner) else None

    def shortcut(self, task: Task, folds: Folds) -> Iterator[Table] | None:
        """Where the stack was given these very folds, half of its members' fits serve twice."""
        members = len(self.members.names)
        if self.gives is not Gives.PREDICTION or not can_share(self.link, members, as_task(task), folds):
            return None
        return shared_fits(self.members, self.combiner, self.link.refits(task), task, folds)

    def label(self) -> str:
        return self.combiner.stack_name if isinstance(self.combiner, Combiner) else "stack"

    def __repr__(self) -> str:
        arguments = [library_repr(self.members.learners)]
        name = self.label() if self.judged_by is None else "stack"
        if name == "stack":
            arguments.append(repr(self.combiner))
        call = f"{name}({', '.join([*arguments, *self.link.options()])})"
        if isinstance(self.members, Shared):
            return written_link(repr(self.members.first), call, self.members.link)
        return call


class Combiner(Learner):
    """A learner made for the end of a stack. Any other learner may stand there too."""

    stack_name: ClassVar[str] = "stack"

    @property
    def carried(self) -> tuple[Hashable, ...]:
        """The columns that it needs beside the members' predictions."""
        return ()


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

    @property
    def members(self) -> dict[str, Model]:
        predictors = [name for name in self._used if name in self.leaderboard.index]
        return {name: at_members(self.before, methodcaller("member", name)) for name in predictors}

    def _repr_html_(self) -> str:
        return str(self.leaderboard.to_html())
