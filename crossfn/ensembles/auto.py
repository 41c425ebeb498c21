"""The default ensemble."""

import attrs

from crossfn.compose.grammar import chain
from crossfn.compose.picking import columns
from crossfn.compose.stack import Stack
from crossfn.core.folds import Folds
from crossfn.core.plan import Plan
from crossfn.core.plans import time_folds
from crossfn.core.resolve import resolve
from crossfn.data.task import Task, as_task
from crossfn.ensembles.bag import forest
from crossfn.ensembles.stack import super_learner
from crossfn.learning.learner import Learner
from crossfn.learning.mean import mean
from crossfn.models.hist_boost import hist_boost
from crossfn.models.linear import linear
from crossfn.treatments.treat import treat


def auto() -> Learner:
    """A super learner of a linear model, a forest and boosted trees, behind one treatment. It takes any table.

    >>> model = cf.auto().fit(cf.Task(cf.datasets.houses(300), "price", categorical=["zip"]))
    >>> sorted(model.leaderboard.index)
    ['forest', 'hist_boost', 'linear', 'mean']
    """
    members = [
        linear(3.0),
        columns(codes=["clean", "missing", "prevalence", "impact"]) >> forest(20, min_samples_leaf=3, fraction=0.5),
        columns(codes=["clean", "missing", "impact"]) >> hist_boost(),
        mean(),  # a little of it keeps the others' probabilities away from 0 and 1
    ]
    return _Auto.of(chain(treat(collar=0.005), super_learner(members, refit=_has_time), _ShortInTime()))


def _has_time(task: Task) -> bool:
    """Without a time, the fold models are the ensemble, which saves a refit. With one, they have gone stale."""
    return task.times is not None


@attrs.frozen(eq=False, repr=False)
class _ShortInTime(Plan):
    """Five folds, or thirty in time, where the first stretch is lost to training and so should be short."""

    def __call__(self, data: object) -> Folds:
        task = as_task(data)
        if _has_time(task) and task.groups is None:
            return time_folds(30)(task)
        return resolve(5, task)


class _Auto(Stack):
    """A stack that prints as `auto()`."""

    @classmethod
    def of(cls, expression: Learner) -> "_Auto":
        assert isinstance(expression, Stack)
        return cls(expression.first, expression.last, expression.link)

    def label(self) -> str:
        return "auto"

    def __repr__(self) -> str:
        return "auto()"
