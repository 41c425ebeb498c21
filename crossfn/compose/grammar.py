"""The grammar of `>>`: which learner two linked steps make. It is decided once, when the expression is written."""

from collections.abc import Callable, Hashable
from typing import Protocol, runtime_checkable

import attrs

from crossfn.adapters.estimators import Estimator
from crossfn.adapters.lifting import library, lift
from crossfn.compose.beside import Beside
from crossfn.compose.chain import Chain, Shared
from crossfn.compose.finishing import Finished, Finishing
from crossfn.compose.path import stage_names
from crossfn.compose.picking import Columns
from crossfn.compose.stack import Combiner, Stack
from crossfn.core.resolve import FoldsLike
from crossfn.core.values import listing
from crossfn.data.names import safe_names
from crossfn.learning.learner import Gives, Learner
from crossfn.learning.link import Link, Refit


def chain(a: object, b: object, folds: FoldsLike | None = None, refit: Refit = True) -> Learner:
    """`a >> b`: `b` learns from the cross frame of `a` (on 5 folds, by default), and new rows go through all of `a`.

    With `refit=False`, new rows go through the mean of the fold models instead. `refit` may also be a function
    of the task. Chains group to the left.

    >>> cf.treat() >> (cf.screen() >> cf.linear())
    treat() >> screen() >> linear()
    >>> cf.chain(cf.treat(), cf.linear(), folds=cf.holdout(), refit=False)
    chain(treat(), linear(), folds=holdout(), refit=False)
    """
    return linked(lift(a), lift(b), Link(folds, refit))


@runtime_checkable
class Enclosing(Protocol):
    """A learner that resamples another, and so must take the steps before it inside."""

    def enclosing(self, extend: Callable[[Learner], Learner]) -> Learner:
        """This learner, around `extend` of the one that it is around now."""


def linked(a: Learner, b: Learner, link: Link) -> Learner:
    """The first case that fits decides. `Shared`, `Stack` and `Finished` are kinds of `Chain`."""
    _check_order(a, b)
    if not isinstance(b, Finishing):
        a = _before_another(a)
    match a, b:
        case _, Chain():
            # a >> (b >> c) is (a >> b) >> c
            return linked(linked(a, b.first, link), b.last, b.link)
        case Stack() | Finished(), Finishing():
            # The cross frame that is there already serves this step too, so the learners are not crossed again.
            return attrs.evolve(a, last=linked(a.last, b, link))
        case _, Finishing():
            return Finished(a, b, link)
        case _, Enclosing():
            # a >> stop_early(b) is stop_early(a >> b)
            return b.enclosing(lambda inner: linked(a, inner, link))
        case _, Beside(gives=Gives.PREDICTION):
            # Members behind common steps.
            return Shared(a, b, link)
        case _, Beside() if b.has_predictor():
            # A predictor is crossed together with a, and other steps are not. So each branch gets its own a.
            return Beside({name: linked(a, branch, link) for name, branch in b.learners.items()})
        case _, Combiner() if b.carried:
            # The columns that the combiner needs ride along with the members.
            return _stack_or_chain(_carrying(a, b.carried), b, link)
        case Stack(), _ if a.gives is not Gives.PREDICTION:
            # The combiner is itself a chain, and goes on.
            return Stack(a.members, linked(a.combiner, b, link), a.link)
        case _:
            return _stack_or_chain(a, b, link)


def _check_order(a: Learner, b: Learner) -> None:
    if isinstance(b, Finishing) and (a.gives is not Gives.PREDICTION or _is_several(a)):
        raise TypeError(f"{b!r} takes one prediction, and {a!r} does not give that. Put a learner between them.")
    while isinstance(a, Chain):
        a = a.last
    if isinstance(a, Finishing) and a.is_final:
        raise TypeError(f"{a!r} changes only the choice of class, which the next step would lose. Put it last.")


def _is_several(learner: Learner) -> bool:
    return isinstance(learner, Beside | Shared) or stage_names(learner) != [""]


def _before_another(learner: Learner) -> Learner:
    """An estimator that can also select or reduce does that, once a step follows it."""
    if isinstance(learner, Estimator):
        return learner.before_another()
    if isinstance(learner, Chain) and (last := _before_another(learner.last)) is not learner.last:
        return attrs.evolve(learner, last=last)
    return learner


def _stack_or_chain(a: Learner, b: Learner, link: Link) -> Chain:
    """Whatever follows predictors side by side is their combiner."""
    if stage_names(a) != [""]:  # a path is such predictors
        a = Beside(library(a))
    if isinstance(a, Beside | Shared) and a.gives is Gives.PREDICTION:
        return Stack(a, b, link)
    return Chain(a, b, link)


def _carrying(members: Learner, columns: tuple[Hashable, ...]) -> Learner:
    """`members`, with the named columns beside their predictions."""
    if isinstance(members, Chain):
        return linked(members.first, _beside_columns(members.last, columns), members.link)
    return _beside_columns(members, columns)


def _beside_columns(members: Learner, columns: tuple[Hashable, ...]) -> Beside:
    learners = members.learners if isinstance(members, Beside) else library(members)
    if clash := [name for name in columns if name in learners]:
        raise ValueError(f"{listing(clash)} names both a column and a learner. Rename the learner.")
    carrier: Learner = Columns(columns)
    if isinstance(members, Beside) and members.gives is not Gives.PREDICTION:
        carrier = _behind_common_steps(carrier, list(learners.values()))
    if carrier in learners.values():
        return Beside(learners)
    name = safe_names([*learners, "columns"])[-1]
    return Beside({**learners, name: carrier})


def _behind_common_steps(learner: Learner, branches: list[Learner]) -> Learner:
    """`learner`, behind any steps that were distributed over the `branches`."""
    chains = [branch for branch in branches if isinstance(branch, Chain)]
    if len(chains) < len(branches) or any(one.first != chains[0].first for one in chains):
        return learner
    return Chain(chains[0].first, learner, chains[0].link)


# `Learner` stands below chains, so it gets its operator here.
Learner.__rshift__ = lambda self, other: chain(self, other)  # type: ignore[method-assign]
Learner.__rrshift__ = lambda self, other: chain(other, self)  # type: ignore[method-assign]
