"""Out-of-bag estimates: `cross_apply` over a bag's own draws, and what a forest's leaves tell about its rows."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import Any

import attrs
import numpy as np
import pandas as pd

from crossfn.core import rows
from crossfn.core.cross import cross_apply
from crossfn.core.folds import Fold, Folds, LeakError
from crossfn.core.running import run
from crossfn.core.summing import sum_rows
from crossfn.core.values import Array
from crossfn.ensembles.bag import Bag, Bagged, converted, forest, member_values
from crossfn.ensembles.leaves import proximity, smoother
from crossfn.learning.chain import Chain
from crossfn.learning.importance import importance_table, loss_rises
from crossfn.learning.learner import CrossFit, Learner, covered_task
from crossfn.learning.losses import Squared, loss_for
from crossfn.learning.model import Model
from crossfn.learning.tables import Table, as_frame, as_table, names_of
from crossfn.learning.task import Task, as_task
from crossfn.models.tree import Tree


def out_of_bag(bagged: Learner, task: Task) -> "OutOfBag":
    """Fit a bag once, and predict each row from the members that did not draw it.

    With no outcome, the bag learns to tell the rows from a copy with each column shuffled, which follows them.

    >>> x = np.linspace(0, 1, 100)
    >>> cf.out_of_bag(cf.forest(30), cf.Task(x, x)).loss < 0.001
    True
    """
    if isinstance(bagged, Chain) and isinstance(bagged.last, Bag):
        raise LeakError(
            f"In {bagged!r}, the earlier steps have seen the rows that each member leaves out. "
            "Put them inside, as in bag(treat() >> tree()), or use evaluate()."
        )
    if not isinstance(bagged, Bag):
        raise TypeError(f"out_of_bag() got {bagged!r}. Pass a bag(), a forest() or extra_trees().")
    if as_task(task).times is not None:
        raise LeakError("A bag draws across time, so its out-of-bag rows are not in the future. Use evaluate().")
    size, task = len(task), task if task.outcome is not None else _real_or_shuffled(task, bagged.seed)
    model, draws = bagged.fit(task), bagged.draws(task.nested().weighed())
    if draws.size < len(task):
        draws = Folds(len(task), len(draws), partial(_among, np.flatnonzero(task.unit_weights()), draws))
    if not len(draws.covered):
        raise ValueError(
            "Every member drew every row, so none is out of bag. Pass replace=True, or a fraction below 1."
        )
    frame = cross_apply(_AlreadyFitted(bagged.learner, model), task, draws).set_axis(model.outcome.columns, axis=1)
    return OutOfBag(frame, model, draws, covered_task(task, draws, frame), task, size)


def _among(live: Array, draws: Folds, number: int) -> Fold:
    fold = draws[number]
    return Fold(live[fold.train], live[fold.apply], fold.seed)


def _real_or_shuffled(task: Task, seed: int) -> Task:
    random, x = np.random.default_rng(seed), as_frame(task.x).reset_index(drop=True)
    live = np.flatnonzero(task.unit_weights())
    shuffled = pd.DataFrame({name: x[name].array.take(np.resize(random.permutation(live), len(x))) for name in x})
    roles = {
        role: None if (values := getattr(task, role)) is None else np.tile(values, 2) for role in ("weight", "group")
    }
    return Task(rows.bind(x, shuffled), np.repeat(["real", "shuffled"], len(x)), categorical=task.categorical, **roles)  # type: ignore[arg-type]


@attrs.frozen(eq=False)
class _AlreadyFitted:
    """A learner whose fit on each draw is at hand, as a member of the bag."""

    learner: Learner
    bag: Bagged

    def __call__(self, drawn: Task, left_out: Task) -> Table:
        return self.learner(drawn, left_out)

    def shortcut(self, task: Task, draws: Folds) -> Iterator[Array]:
        return (values for _, values in _predictions(self.bag, task, draws))


def _predictions(bag: Bagged, task: Task, draws: Folds) -> Iterator[tuple[Array, Array]]:
    x = converted(task, bag.read).x
    for member, held in zip(bag.members, draws.applied()):
        yield (
            held,
            member_values(member, rows.take(x, held), bag.read) if len(held) else np.empty((0, bag.outcome.width)),
        )


@attrs.frozen(eq=False, repr=False, slots=False)
class OutOfBag(CrossFit):
    """A `CrossFit` over a bag's draws. Rows that were never out of bag are left out of it."""

    _whole: Task
    _real_rows: int

    @property
    def loss(self) -> float:
        """Squared error, or log loss for classes."""
        of_row = loss_for(None, self.model.outcome, self.task.target)
        return float(np.average(of_row(self.task.target, self.frame.to_numpy()), weights=self.task.weights))

    @cached_property
    def curve(self) -> pd.Series:
        """The loss by number of trees."""
        task, curve = self._whole, []
        of_row, weights = loss_for(None, self.model.outcome, task.target), task.unit_weights()
        totals, (counts, losses) = np.zeros((len(task), self.model.outcome.width)), np.zeros((2, len(task)))
        for held, values in _predictions(self.model, task, self.folds):
            totals[held] += values
            counts[held] += 1
            losses[held] = of_row(task.target[held], totals[held] / counts[held, None])
            curve.append(weights @ losses / (weights @ (counts > 0) or np.nan))
        return pd.Series(curve, pd.RangeIndex(1, len(curve) + 1, name="trees"), name="loss")

    def importance(self, *, per_row: bool = False) -> pd.DataFrame:
        """The mean over members of the rise in out-of-bag squared error (or Brier score) when a predictor is shuffled.

        `per_row=True` gives each row's own mean rise, with a column a predictor.
        """
        task = converted(self._whole, self.model.read)
        used = ((member, number, fold) for number, (member, fold) in enumerate(zip(self.model.members, self.folds)))
        jobs = (
            (partial(_rises, member, fold.seed, per_row), number, Fold(fold.train[:0], fold.apply))
            for member, number, fold in used
        )
        rises = run(task, jobs, len(self.folds))
        if per_row:
            return sum_rows(rises, task, self.folds).set_axis(names_of(self._whole.x), axis=1)
        by_member = pd.DataFrame(np.vstack(list(rises)))
        return importance_table(self._whole, by_member.mean().to_numpy(), by_member.sem().to_numpy())

    def proximity(self) -> Any:
        """For each pair of rows, the share of the trees with both out of bag in which they reach one leaf. Sparse."""
        real = self._real_rows
        x = converted(self._whole, self.model.read).x[:real]
        return proximity(self.model.members, x, (held[held < real] for held in self.folds.applied()))

    def smoother(self, x: Any) -> Any:
        """For each row of `x`, the weights on the training rows whose outcomes give its prediction. Sparse."""
        task, drawn = converted(self._whole, self.model.read), (fold.train for fold in self.folds)
        return smoother(self.model.members, task.x, task.weights, drawn, self.model.read(as_table(x)))


def _rises(member: Model, seed: int, per_row: bool, _: Task, held: Task) -> Array:
    if not len(held):
        return np.empty(held.x.shape)
    rises = loss_rises(member, held, Squared(), seed)
    return rises if per_row else np.average(rises, axis=0, weights=held.weights, keepdims=True)


def tune_forest(
    task: Task, max_features: Iterable[float] | None = None, *, trees: int = 200, **options: Any
) -> pd.Series:
    """The out-of-bag loss by `max_features`: by default a quarter, half, once, twice and four times the usual.

    >>> x = np.random.default_rng(0).normal(size=(200, 6))
    >>> int(cf.tune_forest(cf.Task(x, x[:, 0]), trees=20).idxmin())
    6
    """
    if max_features is None:
        usual = Tree(max_features="auto").features_per_split(as_task(task))
        max_features = sorted({min(max(round(usual * 2.0**power), 1), task.x.shape[1]) for power in range(-2, 3)})
    losses = {tried: out_of_bag(forest(trees, tried, **options), task).loss for tried in max_features}
    return pd.Series(losses, name="loss").rename_axis("max_features")
