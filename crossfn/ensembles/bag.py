"""Bags: the mean of one learner fitted to many random draws. A forest is a bag of trees."""

from functools import partial
from typing import Any, cast

import attrs
import numpy as np

from crossfn.core.cross import per_fold
from crossfn.core.folds import Folds
from crossfn.core.plans import Bootstrap, Default
from crossfn.core.values import Array, between
from crossfn.learning.learner import Learner, fitted, within
from crossfn.learning.lifting import as_learner
from crossfn.learning.model import Model, Predictor, values_of
from crossfn.learning.tables import Numbers
from crossfn.learning.task import Task, as_task
from crossfn.models.tree import Tree


@attrs.frozen(eq=False, repr=False)
class Bag(Learner):
    """The mean of `learner` over `n` draws, each with its own seed. The options are those of `bootstrap`.

    It draws whole groups, and may draw across time. `strata=True` draws within the outcome's classes or deciles.

    >>> x = np.linspace(0, 1, 50)
    >>> len(cf.bag(cf.linear(), 10).fit(cf.Task(x, x**2)).members)
    10
    """

    spelling = "bag"
    learner: Learner = attrs.field(converter=as_learner)
    n: int = attrs.field(default=100, validator=between(1, whole=True))
    fraction: float = attrs.field(default=1.0, kw_only=True, validator=between(0, strict=True))
    replace: bool = attrs.field(default=True, kw_only=True)
    strata: Any = attrs.field(default=None, kw_only=True)
    seed: int = attrs.field(default=0, kw_only=True, validator=between(0, whole=True))

    def draws(self, task: Task) -> Folds:
        seed = self.seed + 1_000_003 * task.seed  # a bag inside a bag draws differently each time
        plan = Bootstrap(self.n, fraction=self.fraction, replace=self.replace, strata=self.strata, seed=seed)
        plan = attrs.evolve(plan, strata=Default.FROM_TASK) if self.strata is True else plan
        return within(plan, task)(task.replace(times=None))

    def fit(self, task: Task) -> "Bagged":
        return cast(Bagged, Learner.fit(self, as_task(task).nested()))

    def _fit(self, task: Task) -> "Bagged":
        outcome, read = task.need_outcome(f"{self.label()}()"), self.learner.reader(task, self.label())
        if not self.learner.predicts():
            raise ValueError(f"bag() averages predictions, and {self.learner!r} makes none. Add a learner after it.")
        members = per_fold(partial(_fit_member, self.learner), converted(task, read), self.draws(task))
        return Bagged(outcome, read, tuple(members))

    def label(self) -> str:
        if not isinstance(self.learner, Tree) or self.learner.max_features is None:
            return "bag"
        return "forest" if self.learner.splitter == "best" else "extra_trees"


bag = Bag


def converted(task: Task, read: Any) -> Task:
    """The task with `x` in the form that `read` gives, so that it is converted once and not once a member."""
    if not isinstance(read, Numbers):
        return task
    x = read(task.x)
    return task.with_x(np.ascontiguousarray(x) if isinstance(x, np.ndarray) else x)


def _fit_member(learner: Learner, drawn: Task, _: Task) -> Model:
    return fitted(learner, drawn)


@attrs.frozen(eq=False, repr=False)
class Bagged(Predictor):
    members: tuple[Any, ...]

    def compute(self, x: Any) -> Array:
        total = np.zeros((x.shape[0], self.outcome.width))
        for member in self.members:
            total += member_values(member, x, self.read)
        return total / len(self.members)


def member_values(member: Any, x: Any, read: Any) -> Array:
    """A member's prediction for an `x` that has been through the ensemble's `read`."""
    return member.compute(x) if type(read) is Numbers else values_of(member, x)


def forest(trees: int = 500, max_features: float | str | None = None, **options: Any) -> Bag:
    """A random forest with R's defaults. The `options` are those of `tree` and `bag`.

    >>> cf.forest(100, max_depth=8, fraction=0.5)
    bag(tree(max_depth=8, min_samples_split='auto', max_features='auto'), fraction=0.5)
    """
    drawing = {name: options.pop(name) for name in ("fraction", "replace", "strata", "seed") if name in options}
    features = "auto" if max_features is None else max_features
    return bag(Tree(**{"min_samples_split": "auto", "max_features": features, **options}), trees, **drawing)


def extra_trees(trees: int = 500, max_features: float | str | None = None, **options: Any) -> Bag:
    """A forest whose split points are drawn at random. Pass `replace=False` to give every tree all the rows.

    >>> cf.extra_trees().learner.splitter
    'random'
    """
    return forest(trees, max_features, splitter="random", **options)
