"""Out-of-bag estimates: `cross_apply` over a bag's own draws, and what a forest's leaves tell about its rows."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import Any

import attrs
import numpy as np
import pandas as pd

from crossfn.compose.chain import Chain
from crossfn.core import rows
from crossfn.core.cross import cross_apply
from crossfn.core.folds import Fold, Folds
from crossfn.core.foreign import Sparse
from crossfn.core.leaks import LeakError
from crossfn.core.running import Job, run
from crossfn.core.summing import sum_rows
from crossfn.core.values import Array
from crossfn.data.tables import Table, as_frame, as_table, names_of
from crossfn.data.task import Task, as_task
from crossfn.ensembles.bag import Bag, Bagged, forest
from crossfn.ensembles.reading import converted, member_values
from crossfn.inference.leaves import proximity, smoother
from crossfn.inference.rises import importance_table, loss_rises
from crossfn.learning.crossed import CrossFit, covered_task
from crossfn.learning.learner import Learner
from crossfn.learning.model import Model
from crossfn.models.tree import Tree
from crossfn.scoring.errors import Means
from crossfn.scoring.losses import Squared, loss_for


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
    task = task.announced()
    real_rows = len(task)
    if task.outcome is None:
        task = _real_or_shuffled(task, bagged.seed)
    model = bagged.fit(task)
    draws = _draws(bagged, task)
    frame = cross_apply(_AlreadyFitted(bagged.learner, model), task, draws)
    frame = frame.set_axis(model.outcome.columns, axis=1)
    return OutOfBag(frame, model, draws, covered_task(task, draws, frame), task, real_rows, name=bagged.label())


def _draws(bagged: Bag, task: Task) -> Folds:
    """The draws that the bag was fitted to, as positions among all the rows, those of weight 0 too."""
    draws = bagged.draws(task.nested().weighed())
    if draws.size < len(task):
        live = np.flatnonzero(task.row_weights())
        draws = Folds(len(task), len(draws), partial(_among, live, draws), made_for=task.origin)
    if not len(draws.covered):
        raise ValueError(
            "Every member drew every row, so none is out of bag. Pass replace=True, or a fraction below 1."
        )
    return draws


def _among(live: Array, draws: Folds, number: int) -> Fold:
    fold = draws[number]
    return Fold(live[fold.train], live[fold.apply], fold.seed)


def _real_or_shuffled(task: Task, seed: int) -> Task:
    random = np.random.default_rng(seed)
    real = as_frame(task.x).reset_index(drop=True)
    live = np.flatnonzero(task.row_weights())
    shuffled = {}
    for name, values in real.items():
        shuffled[name] = values.array.take(np.resize(random.permutation(live), len(real)))
    return Task(
        rows.bind(real, pd.DataFrame(shuffled)),
        np.repeat(["real", "shuffled"], len(real)),
        weight=None if task.weights is None else np.tile(task.weight, 2),
        group=None if task.groups is None else np.tile(task.group, 2),
        categorical=task.categorical,
    )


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
        if len(held):
            yield held, member_values(member, rows.take(x, held), bag.read)
        else:
            yield held, np.empty((0, bag.outcome.width))


@attrs.frozen(eq=False, repr=False, slots=False)
class OutOfBag(CrossFit):
    """A `CrossFit` over a bag's draws. Rows that were never out of bag are left out of it."""

    model: Bagged
    folds: Folds
    task: Task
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
        task = self._whole
        of_row = loss_for(None, self.model.outcome, task.target)
        weights = task.unit_weights()
        totals = np.zeros((len(task), self.model.outcome.width))
        counts = np.zeros(len(task))
        losses = np.zeros(len(task))
        curve = []
        for held, values in _predictions(self.model, task, self.folds):
            totals[held] += values
            counts[held] += 1
            losses[held] = of_row(task.target[held], totals[held] / counts[held, None])
            weight_so_far = weights @ (counts > 0)
            curve.append(weights @ losses / weight_so_far if weight_so_far else np.nan)
        return pd.Series(curve, pd.RangeIndex(1, len(curve) + 1, name="trees"), name="loss")

    def importance(self, *, per_row: bool = False) -> pd.DataFrame:
        """The mean over members of the rise in out-of-bag squared error (or Brier score) when a predictor is shuffled.

        `se` is its error over other rows, and `se_of_trees` over other draws of these rows. `per_row=True` gives each
        row's own mean rise, with a column a predictor.
        """
        task = converted(self._whole, self.model.read)
        of_members = []

        def rises() -> Iterator[Array]:
            for of_rows, held in zip(run(task, self._shuffling_jobs(), len(self.folds)), self.folds.applied()):
                if len(held):
                    of_members.append(np.average(of_rows, axis=0, weights=task.row_weights()[held]))
                yield of_rows

        by_row = sum_rows(rises(), task, self.folds).set_axis(names_of(self._whole.x), axis=1)
        if per_row:
            return by_row
        by_member = pd.DataFrame(np.array(of_members))
        # Each pair of rows meets twice, as either one is out of bag, which doubles the variance.
        se = np.sqrt(2) * Means.of(by_row.to_numpy(), self.task, fold_of_row=np.zeros(1)).se
        return importance_table(self._whole, by_member.mean().to_numpy(), se=se, se_of_trees=by_member.sem().to_numpy())

    def _shuffling_jobs(self) -> Iterator[Job[Task, Array]]:
        """The members are fitted already, so each job has its own function and no training rows."""
        for number, (member, fold) in enumerate(zip(self.model.members, self.folds)):
            yield Job(partial(_rises, member, fold.seed), number, Fold(fold.train[:0], fold.apply))

    def proximity(self) -> Sparse:
        """For each pair of rows, the share of the trees with both out of bag in which they reach one leaf. Sparse."""
        real = self._real_rows
        x = converted(self._whole, self.model.read).x[:real]
        return proximity(self.model.members, x, (held[held < real] for held in self.folds.applied()))

    def smoother(self, x: object) -> Sparse:
        """For each row of `x`, the weights on the training rows whose outcomes give its prediction. Sparse."""
        task = converted(self._whole, self.model.read)
        drawn = (fold.train for fold in self.folds)
        return smoother(self.model.members, task.x, task.weights, drawn, self.model.read(as_table(x)))


def _rises(member: Model, seed: int, _: Task, held: Task) -> Array:
    return loss_rises(member, held, Squared(), seed) if len(held) else np.empty(held.x.shape)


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
        around = np.round(usual * np.array([0.25, 0.5, 1, 2, 4])).clip(1, task.x.shape[1])
        max_features = np.unique(around).astype(int).tolist()
    losses = {tried: out_of_bag(forest(trees, tried, **options), task).loss for tried in max_features}
    return pd.Series(losses, name="loss").rename_axis("max_features")
