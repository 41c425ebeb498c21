"""Bags: the mean of one learner fitted to many random draws. A forest is a bag of trees."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, Literal

import attrs
import numpy as np

from crossfn.adapters.lifting import lift
from crossfn.core.cross import cross_apply
from crossfn.core.folds import Folds, training_sides
from crossfn.core.plan import FROM_TASK
from crossfn.core.plans import Bootstrap
from crossfn.core.values import Array, between
from crossfn.data.numbers import Numbers
from crossfn.data.tables import Table
from crossfn.data.task import Task
from crossfn.ensembles.reading import converted, member_values, reader_for
from crossfn.learning.drift import ColumnRead
from crossfn.learning.learner import Gives, Learner
from crossfn.learning.link import within
from crossfn.learning.model import Model, Predictor, mean_cutoff, read_by_any
from crossfn.models.nodes import Nodes
from crossfn.models.tree import Tree, TreeModel

TREES_A_ROW = 60  # from this many, it is quicker to walk all the trees at once than to call each
FEW_ROWS, MANY_ROWS = 10, 1000


@attrs.frozen(eq=False, repr=False)
class Bag(Learner):
    """The mean of `learner` over `n` draws, each with its own seed. The options are those of `bootstrap`.

    It draws whole groups, and may draw across time. `strata=True` draws within the outcome's classes or deciles.
    `fraction="auto"` is 1, but for tables so large that a full tree would take more than 4 MB.

    >>> x = np.linspace(0, 1, 50)
    >>> len(cf.bag(cf.linear(), 10).fit(cf.Task(x, x**2)).members)
    10
    """

    spelling = "bag"
    learner: Learner = attrs.field(converter=lift)
    n: int = attrs.field(default=100, validator=between(1, whole=True))
    fraction: float | Literal["auto"] = attrs.field(
        default=1.0, kw_only=True, validator=between(0, strict=True, also=["auto"])
    )
    replace: bool = attrs.field(default=True, kw_only=True)
    strata: object = attrs.field(default=None, kw_only=True)
    seed: int = attrs.field(default=0, kw_only=True, validator=between(0, whole=True))

    def fit(self, task: Task) -> "Bagged":
        outcome = task.need_outcome(f"{self.label()}()")
        if self.learner.gives is not Gives.PREDICTION:
            raise ValueError(f"bag() averages predictions, and {self.learner!r} makes none. Add a learner after it.")
        read = reader_for(self.learner, task, self.label())
        draws = training_sides(self.draws(task))
        members = cross_apply(partial(_fit_member, self.learner), converted(task, read), draws, combine=tuple)
        return Bagged(outcome, read, members)

    @property
    def chooses(self) -> bool:
        return self.learner.chooses

    def draws(self, task: Task) -> Folds:
        seed = self.seed + 1_000_003 * task.seed  # a bag inside a bag draws differently each time
        strata = FROM_TASK if self.strata is True else self.strata
        fraction = _affordable(task) if self.fraction == "auto" else self.fraction
        plan = Bootstrap(self.n, fraction=fraction, replace=self.replace, strata=strata, seed=seed)
        return within(plan, task)(task.replace(times=None))

    def label(self) -> str:
        if not isinstance(self.learner, Tree) or self.learner.max_features is None:
            return "bag"
        return "forest" if self.learner.splitter == "best" else "extra_trees"


bag = Bag


def _affordable(task: Task) -> float:
    """A full tree has two nodes a row. Each takes 64 bytes, and 8 more for each class."""
    bytes_a_row = 2 * (64 + 8 * max(len(task.classes), 2))
    return min(4e6 / bytes_a_row / len(task), 1.0)


def _fit_member(learner: Learner, drawn: Task, _: Task) -> Model:
    return learner.fit(drawn)


@attrs.frozen(eq=False, repr=False)
class Bagged(Predictor):
    members: tuple[Model, ...]

    def columns_read(self) -> Sequence[ColumnRead]:
        return Predictor.columns_read(self) or read_by_any(self.members)

    def cutoff(self) -> float | None:
        return mean_cutoff(self.members)

    @cached_property
    def _trees(self) -> list[TreeModel]:
        """The members, if all are trees that take what `read` gives."""
        trees = [member for member in self.members if isinstance(member, TreeModel)]
        return trees if len(trees) == len(self.members) and isinstance(self.read, Numbers) else []

    @cached_property
    def _forest(self) -> Nodes:
        return Nodes.joined([tree.nodes for tree in self._trees])

    def compute(self, x: Table) -> Array:
        if self._trees and isinstance(x, np.ndarray) and len(x) < FEW_ROWS:
            return np.asarray(self._forest.values[self._leaves(x)].sum(axis=0) / len(self._trees))
        if x.shape[0] < MANY_ROWS or not self._trees:
            return self._mean(x)
        # Rows that one tree puts together take like paths through the others, which the processor can then foresee.
        order = np.argsort(self._trees[0].leaves(x))
        prediction = np.empty((len(order), self.outcome.width))
        prediction[order] = self._mean(x[order])
        return prediction

    def _leaves(self, x: Array) -> Array:
        """Trees by rows of places in the `_forest`."""
        if len(x) * TREES_A_ROW <= len(self._trees):
            return self._forest.walk(x, self._forest.roots)
        return np.asarray(self._forest.roots[:, None] + [tree.nodes.leaves(x) for tree in self._trees])

    def _mean(self, x: Table) -> Array:
        total = np.zeros((x.shape[0], self.outcome.width))
        for member in self.members:
            total += member_values(member, x, self.read)
        return total / len(self.members)


def forest(trees: int = 500, max_features: float | str | None = None, **options: Any) -> Bag:
    """A random forest. The `options` are those of `tree` and `bag`.

    >>> cf.forest(100, max_depth=8, fraction=0.5)
    bag(tree(max_depth=8, min_samples_split='auto', max_features='auto'), fraction=0.5)
    """
    drawing = {name: options.pop(name) for name in ("fraction", "replace", "strata", "seed") if name in options}
    options.setdefault("min_samples_split", "auto")
    tree = Tree(max_features="auto" if max_features is None else max_features, **options)
    return bag(tree, trees, **drawing)


def extra_trees(trees: int = 500, max_features: float | str | None = None, **options: Any) -> Bag:
    """A forest whose split points are drawn at random. Pass `replace=False` to give every tree all the rows.

    >>> cf.extra_trees().learner.splitter
    'random'
    """
    return forest(trees, max_features, splitter="random", **options)
