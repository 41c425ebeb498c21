"""Chains: each step learns from what the steps before it hand on."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import attrs
import numpy as np
import pandas as pd

from crossfn.core.cross import cross_apply
from crossfn.core.folds import Folds
from crossfn.core.resolve import FoldsLike
from crossfn.core.running import workers
from crossfn.core.values import Array
from crossfn.learning.beside import Beside, fits_by_member, library_repr, member_predictions
from crossfn.learning.leaderboard import leaderboard
from crossfn.learning.learner import FoldFit, Learner, Link, covered_task, cross_models, fitted
from crossfn.learning.lifting import lift
from crossfn.learning.model import Model, average
from crossfn.learning.picking import FittedOnce
from crossfn.learning.steps import Stacked, Steps, merged_steps, only
from crossfn.learning.tables import Table
from crossfn.learning.task import Task, as_task


def chain(a: Any, b: Any, folds: FoldsLike | None = None, refit: bool | Callable[[Task], bool] = True) -> Learner:
    """`a >> b`: `b` learns from the cross frame of `a` (on 5 folds, by default), and new rows go through all of `a`.

    With `refit=False`, new rows go through the mean of the fold models instead. `refit` may also be a function
    of the task. Chains group to the left.

    >>> cf.treat() >> (cf.screen() >> cf.linear())
    treat() >> screen() >> linear()
    >>> cf.chain(cf.treat(), cf.linear(), folds=cf.holdout(), refit=False)
    chain(treat(), linear(), folds=holdout(), refit=False)
    """
    return lift(b).after(lift(a), Link(folds, refit))


@attrs.frozen(eq=False, repr=False)
class Chain(Learner):
    first: Learner
    last: Learner
    link: Link

    def fit(self, task: Task) -> "Steps":
        task = as_task(task).nested().weighed()
        if members_of(self.first):
            return self.fit_stack(task, prune=True)
        handed, before = self.first.hand_on(task, self.link)
        return Steps(before, fitted(self.last, handed))

    def fit_stack(self, task: Task, *, prune: bool) -> "Stacked":
        """The same as `hand_on` and `fit`, but with the combiner first, so that unused members need no refit."""
        folds, names = self.link.folds_for(task), members_of(self.first)
        models: list[Model] = []
        if self.link.refits(task):
            frame = cross_apply(self.first, task, folds)
        else:
            frame, models = cross_models(self.first, task, folds)
        combiner, board = self.combine(covered_task(task, folds, frame), folds.owners()[folds.covered])
        used = [name for name in names if not prune or "weight" not in board or board["weight"].get(name, 1) > 0]
        first: Any = self.first
        before = average([only(model, used) for model in models]) if models else fitted(first.only(used), task)
        return Stacked(before, combiner, frame, used, board)

    def combine(self, handed: Task, fold_of_row: Array) -> tuple[Model, pd.DataFrame]:
        """A stack's combiner and leaderboard, from its members' out-of-fold predictions."""
        combiner = fitted(self.last, handed)
        return combiner, self._leaderboard(handed, fold_of_row, getattr(combiner, "member_weights", None))

    def _leaderboard(self, handed: Task, fold_of_row: Array, weights: pd.Series | None) -> pd.DataFrame:
        predictions = {}
        if isinstance(handed.x, pd.DataFrame) and handed.outcome is not None:
            predictions = member_predictions(handed.x, handed.outcome, members_of(self.first))
        return leaderboard(predictions, handed, fold_of_row, getattr(self.last, "judged_by", None), weights)

    def after(self, first: Learner, link: Link) -> Learner:
        return Chain(self.first.after(first, link), self.last, self.link)

    def only(self, names: Iterable[str]) -> "Chain":
        assert isinstance(self.last, Beside)
        return Chain(self.first, self.last.only(names), self.link)

    def predicts(self) -> bool:
        return self.last.predicts()

    def screens(self) -> bool:
        return self.last.screens()

    def settle(self, task: Task) -> Learner:
        if self.predicts() or self.screens():
            return Learner.settle(self, task)
        first = self.first if self.first.screens() else self.first.settle(task)
        if isinstance(self.last, FittedOnce):
            return Chain(first, self.last, self.link)
        handed, _ = first.hand_on(_blinded(task).nested(), self.link)
        return Chain(first, self.last.settle(handed), self.link)

    def hand_on(self, task: Task, link: Link) -> tuple[Task, Model]:
        if self.predicts():
            return Learner.hand_on(self, task, link)
        if isinstance(self.last, Beside) and any(one.predicts() for one in self.last.learners.values()):
            # Each predictor among the others must still be crossed together with the steps before it.
            branches = {name: one.after(self.first, self.link) for name, one in self.last.learners.items()}
            return Beside(branches).hand_on(task, link)
        reaching, before = self.first.hand_on(task, self.link)
        handed, last = self.last.hand_on(reaching, link)
        if not (names := members_of(self.first)):
            return handed, Steps(before, last)
        folds = self.link.folds_for(task)  # this step opens a combiner that is itself a chain
        board = self._leaderboard(reaching, folds.owners()[folds.covered], None)
        return handed, Stacked(before, last, reaching.x, names, board)

    def fold_fits(self, task: Task, folds: Folds, keep: bool) -> Iterable[FoldFit]:
        if not (names := members_of(self)):
            return Learner.fold_fits(self, task, folds, keep)
        # A fold's members share the earlier steps. Only the folds that would leave workers idle are split up.
        whole = len(folds) - len(folds) % workers()
        return fits_by_member(self, names, whole, merged_steps, task, folds, keep)

    def shortcut(self, task: Task, folds: Folds) -> Iterator[Table] | None:
        return (output for _, output in self.fold_fits(as_task(task), folds, False)) if members_of(self) else None

    def label(self) -> str:
        return _STACKS.get(self.last.spelling, "stack") if members_of(self.first) else self.last.label()

    def __repr__(self) -> str:
        if not members_of(self.first) or isinstance(self.last, Beside):
            return _linked(repr(self.first), repr(self.last), self.link)
        members: Any = self.first.last if isinstance(self.first, Chain) else self.first
        name = self.label() if repr(self.last).endswith("()") else "stack"
        text = f"{name}({library_repr(members.learners)}{f', {self.last!r}' * (name == 'stack')}{_options(self.link)})"
        return _linked(repr(self.first.first), text, self.first.link) if isinstance(self.first, Chain) else text


_STACKS = {"convex": "super_learner", "best": "best_of"}


def _options(link: Link) -> str:
    return f", folds={link.folds!r}" * (
        link.folds is not None
    ) + f", refit={getattr(link.refit, '__name__', link.refit)}" * (link.refit is not True)


def _linked(first: str, last: str, link: Link) -> str:
    return f"chain({first}, {last}{_options(link)})" if _options(link) else f"{first} >> {last}"


def members_of(learner: Learner) -> list[str]:
    """The members' names, if `learner` ends in predictors side by side, so that any next step makes a stack."""
    last = learner.last if isinstance(learner, Chain) else learner
    return list(last.learners) if isinstance(last, Beside) and last.predicts() else []


def _blinded(task: Task) -> Task:
    """The task with a made-up outcome, so that settling can run the earlier steps and still see only predictors."""
    if task.outcome is None:
        return task
    noise = np.random.default_rng(0).permutation(len(task))
    return task.replace(target=noise % task.outcome.width if task.classes else noise.astype(float))
