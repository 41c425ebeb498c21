"""The default ensemble."""

import attrs

from crossfn.core.folds import Folds
from crossfn.core.plans import Plan, time_folds
from crossfn.core.resolve import resolve
from crossfn.ensembles.bag import forest
from crossfn.ensembles.stack import super_learner
from crossfn.learning.chain import Chain, chain
from crossfn.learning.learner import Learner
from crossfn.learning.picking import columns
from crossfn.learning.task import Task
from crossfn.models.hist_boost import hist_boost
from crossfn.models.linear import linear
from crossfn.models.mean import mean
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

    def __call__(self, data: Task) -> Folds:
        return time_folds(30)(data) if _has_time(data) and data.groups is None else resolve(5, data)


class _Auto(Chain):
    @classmethod
    def of(cls, expression: Learner) -> "_Auto":
        assert isinstance(expression, Chain)
        return cls(expression.first, expression.last, expression.link)

    def label(self) -> str:
        return "auto"

    def __repr__(self) -> str:
        return "auto()"
