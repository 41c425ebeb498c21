"""Stacks: learners side by side, and a combiner that learns from their out-of-fold predictions."""

from collections.abc import Callable
from typing import Any, TypedDict, Unpack

from crossfn.core.resolve import FoldsLike
from crossfn.ensembles.combiners import best, convex
from crossfn.learning.beside import beside
from crossfn.learning.chain import chain
from crossfn.learning.learner import Learner
from crossfn.learning.lifting import Library
from crossfn.learning.losses import LossLike
from crossfn.learning.task import Task


class StackOptions(TypedDict, total=False):
    folds: FoldsLike | None
    refit: bool | Callable[[Task], bool]


def stack(learners: Library, combiner: Any, **options: Unpack[StackOptions]) -> Learner:
    """`beside(learners) >> combiner`. The model has `.frame`, `.members` and `.leaderboard`.

    >>> x = np.linspace(0, 1, 50)
    >>> cf.stack([cf.mean(), cf.tree()], cf.linear()).fit(cf.Task(x, x**2)).leaderboard.index.tolist()
    ['tree', 'mean']
    """
    return chain(beside(learners), combiner, **options)


def super_learner(learners: Library, *, loss: LossLike = None, **options: Unpack[StackOptions]) -> Learner:
    """Blend `learners` with the convex weights that minimise cross-validated loss.

    >>> x = np.linspace(0, 1, 50)
    >>> cf.super_learner([cf.mean(), cf.linear(0)]).fit(cf.Task(x, 2 * x)).leaderboard["weight"].to_dict()
    {'linear': 1.0, 'mean': 0.0}
    """
    return stack(learners, convex(loss), **options)


def best_of(learners: Library, *, loss: LossLike = None, **options: Unpack[StackOptions]) -> Learner:
    """The one of `learners` with the least cross-validated loss. This is also how to tune.

    >>> x = np.linspace(0, 1, 50)
    >>> list(cf.best_of({f"depth {d}": cf.tree(d) for d in (1, 4)}).fit(cf.Task(x, x**2)).members)
    ['depth 4']
    """
    return stack(learners, best(loss), **options)
