"""The stacks that have names. Each is a `Stack`, whose `fit` in compose/stack.py calls `cross_apply`."""

from typing import TypedDict, Unpack

from crossfn.adapters.lifting import Library
from crossfn.compose.beside import beside
from crossfn.compose.grammar import chain
from crossfn.core.resolve import FoldsLike
from crossfn.ensembles.combiners import best, convex
from crossfn.learning.learner import Learner
from crossfn.learning.link import Refit
from crossfn.scoring.losses import LossLike


class StackOptions(TypedDict, total=False):
    folds: FoldsLike | None
    refit: Refit


def stack(learners: Library, combiner: object, **options: Unpack[StackOptions]) -> Learner:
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
