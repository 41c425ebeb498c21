"""The default ensemble."""

import numpy as np

from crossfn.compose.picking import columns
from crossfn.compose.stack import Stack
from crossfn.data.task import Task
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
    return _Auto.of(treat(collar="auto") >> super_learner(members, refit=_folds_are_uneven))


def _folds_are_uneven(task: Task) -> bool:
    """The fold models are the ensemble, which saves a refit, unless some are stale or lack much of the table."""
    has_large_group = task.groups is not None and np.bincount(task.groups.codes).max() > len(task) / 3
    return task.times is not None or bool(has_large_group)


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
