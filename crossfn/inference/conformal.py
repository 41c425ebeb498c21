"""Prediction intervals and sets by CV+ (Barber, Candès, Ramdas and Tibshirani, 2021).

Each fold's model makes errors on its fold. An outcome is plausible for a new row if the error that it would mean, for
each of those models, is not among the largest that the model made.
"""

from collections.abc import Callable, Iterator, Sequence

import attrs
import numpy as np
import pandas as pd

from crossfn.adapters.lifting import lift
from crossfn.compose.stack import Stack
from crossfn.core import rows
from crossfn.core.cross import cross_apply
from crossfn.core.folds import Folds
from crossfn.core.foreign import is_polars, to_polars
from crossfn.core.plans import KFold
from crossfn.core.resolve import FoldsLike
from crossfn.core.values import BARE, Array, Recipe, between
from crossfn.data.outcome import Outcome
from crossfn.data.repeats import warn_of_repeats
from crossfn.data.tables import Table, as_frame, index_of
from crossfn.data.task import Task
from crossfn.inference.ranking import Errors, level_for, share_below, upper_ends
from crossfn.inference.spread import Spread, fit_spread
from crossfn.learning.drift import ColumnRead
from crossfn.learning.learner import Gives, Learner
from crossfn.learning.link import Link, frozen_folds
from crossfn.learning.model import Model, average, finite, mean_of, new_rows, not_a_prediction, values_of
from crossfn.learning.program import Program

MOST_CELLS = 2**21  # new rows times folds, at a time


@attrs.frozen(eq=False, repr=False)
class Conformal(Learner):
    """`learner`, with an `.interval(x)` for a number or `.sets(x)` of classes, which hold `coverage` of new outcomes.

    The prediction is the mean of the fold models' or, with a time, that of a fit to all the rows.

    >>> x = np.linspace(0, 1, 2000)
    >>> task = cf.Task(x, x * np.random.default_rng(0).normal(size=2000))
    >>> cf.conformal(cf.linear()).fit(task).interval(np.array([0.1, 0.9])).round(0).abs()
       lower  upper
    0    0.0    0.0
    1    1.0    1.0
    """

    spelling = "conformal"
    is_cached = False
    learner: Learner = attrs.field(converter=lift)
    coverage: float = attrs.field(default=0.9, validator=between(0, 1, strict=True), metadata=BARE)
    folds: FoldsLike = attrs.field(default=5, converter=frozen_folds, kw_only=True)

    def fit(self, task: Task) -> "ConformalModel":
        task.need_outcome("conformal()")
        if self.learner.gives is not Gives.PREDICTION:
            raise not_a_prediction(f"The learner {self.learner!r}")
        warn_of_repeats(task)
        folds = self._folds(task)
        fitted = cross_apply(_FitAndErr(_on_the_same_folds(self.learner, folds)), task, folds, combine=list)
        judges, errors = zip(*fitted)
        level, ranked = level_for(self.coverage, errors, task, folds)
        if task.times is not None:  # the folds' models are stale, so their errors all go to the latest one
            judges, ranked = (Judge.of(self.learner.fit(task), task),), (Errors.pooled(ranked),)
        return ConformalModel(average([judge.model for judge in judges]), judges, ranked, level, self.coverage)

    def _folds(self, task: Task) -> Folds:
        if isinstance(self.folds, int | np.integer) and task.times is None:
            # Folds that were balanced over the outcome would not be like new rows.
            return Link(KFold(int(self.folds), strata=None)).folds_for(task)
        return Link(self.folds).folds_for(task)

    @property
    def chooses(self) -> bool:
        return self.learner.chooses

    def enclosing(self, extend: Callable[[Learner], Learner]) -> "Conformal":
        return attrs.evolve(self, learner=extend(self.learner))


conformal = Conformal


def _on_the_same_folds(learner: Learner, folds: Folds) -> Learner:
    """A stack that asks only for a number of folds takes these, and can then share its fits."""
    if isinstance(learner, Stack) and isinstance(learner.link.folds, int | None) and folds.labels is not None:
        return attrs.evolve(learner, link=Link(folds, learner.link.refit))
    return learner


@attrs.frozen(eq=False)
class Judge:
    """A model and, for a number, a model of how large its errors are."""

    model: Model
    spread: Spread | None

    @staticmethod
    def of(model: Model, train: Task) -> "Judge":
        return Judge(model, None if train.classes else fit_spread(model, train))

    def prediction(self, x: Table) -> Array:
        values = self.model.quickly(x)
        return finite(values_of(self.model, x) if values is None else values, "conformal")

    def centre_and_scale(self, x: Table) -> tuple[Array, Array]:
        centre = self.prediction(x)[:, 0]
        return centre, np.ones(len(centre)) if self.spread is None else self.spread.of(x, centre)

    def errors(self, held: Task) -> Array:
        if held.classes:
            return np.asarray(1 - self.prediction(held.table)[np.arange(len(held)), held.target])
        centre, scale = self.centre_and_scale(held.table)
        return np.asarray(np.abs(held.target - centre) / scale)


@attrs.frozen(eq=False, repr=False)
class _FitAndErr(Recipe):
    learner: Learner

    def __call__(self, train: Task, held: Task) -> tuple[Judge, Array]:
        judge = Judge.of(self.learner.fit(train), train)
        return judge, judge.errors(held)

    def shortcut(self, task: Task, folds: Folds) -> Iterator[tuple[Judge, Array]] | None:
        if not isinstance(self.learner, Stack) or not self.learner.shares_fits(task, folds):
            return None
        models = self.learner.fold_models(task, folds)
        judges = [Judge.of(model, rows.take(task, fold.train)) for model, fold in zip(models, folds)]
        return ((judge, judge.errors(rows.take(task, held))) for judge, held in zip(judges, folds.applied()))


@attrs.frozen(eq=False, repr=False)
class ConformalModel(Model):
    """It predicts as its `centre` does."""

    centre: Model
    judges: tuple[Judge, ...]
    errors: tuple[Errors, ...]
    level: float  # the share of the errors that a plausible one may exceed
    coverage: float

    def interval(self, x: object) -> pd.DataFrame:
        """For each row, the `lower` and the `upper` end."""
        if self._outcome.classes is not None:
            raise TypeError("This model predicts classes, which have no interval. Use model.sets(x).")
        return self._by_batch(self._ends, x, pd.Index(["lower", "upper"]), float)

    def sets(self, x: object) -> pd.DataFrame:
        """A column a class, which is True where the class is in the row's set. So is any that it would predict."""
        if self._outcome.classes is None:
            raise TypeError("This model predicts a number, which has no sets. Use model.interval(x).")
        return self._by_batch(self._plausible, x, self._outcome.columns, bool)

    def _ends(self, x: Table) -> Array:
        centres, scales = np.stack([judge.centre_and_scale(x) for judge in self.judges], axis=1)
        lower = -upper_ends(-centres, scales, self.errors, self.level)
        upper = upper_ends(centres, scales, self.errors, self.level)
        prediction = centres.mean(axis=0)
        return np.column_stack([np.minimum(lower, prediction), np.maximum(upper, prediction)])

    def _plausible(self, x: Table) -> Array:
        probabilities = np.array([judge.prediction(x) for judge in self.judges])
        is_plausible = share_below(1 - probabilities, self.errors) < self.level
        is_plausible[np.arange(x.shape[0]), probabilities.mean(axis=0).argmax(axis=1)] = True
        is_plausible[np.arange(x.shape[0]), self._chosen(probabilities.mean(axis=0))] = True
        return np.asarray(is_plausible)

    def _by_batch(self, compute: Callable[[Table], Array], x: object, columns: pd.Index, dtype: type) -> pd.DataFrame:
        table = new_rows(x)
        values = np.empty((table.shape[0], len(columns)), dtype)
        step = max(MOST_CELLS // (len(self.judges) * self._outcome.width), 1)
        for start in range(0, len(values), step):
            batch = np.arange(start, min(start + step, len(values)))
            values[batch] = compute(table if len(batch) == len(values) else rows.take(table, batch))
        self._watch(table)
        frame = pd.DataFrame(values, index_of(table), columns.view())
        return to_polars(frame) if is_polars(x) else frame

    @property
    def leaderboard(self) -> pd.DataFrame:
        """Of a stack: the mean of the fold models' boards."""
        boards = [judge.model.leaderboard for judge in self.judges]
        board = as_frame(mean_of(one.loc[boards[0].index] for one in boards))
        board.attrs = boards[0].attrs
        return board.sort_values("loss") if board.columns[0] == "loss" else board

    @property
    def threshold(self) -> float:
        return float(np.mean([judge.model.threshold for judge in self.judges]))

    @property
    def _outcome(self) -> Outcome:
        outcome = self.centre.predicted()
        assert outcome is not None
        return outcome

    def apply(self, x: Table) -> Table:
        return self.centre.apply(x)

    def program(self, names: pd.Index | None) -> Program | None:
        return self.centre.program(names)

    def decide(self, x: Table) -> Array:
        return self.centre.decide(x)

    def cutoff(self) -> float | None:
        return self.centre.cutoff()

    def predicted(self) -> Outcome | None:
        return self.centre.predicted()

    def columns_read(self) -> Sequence[ColumnRead]:
        return self.centre.columns_read()
