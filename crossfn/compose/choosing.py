"""A cross frame that keeps each fold model's own choice of class, which need not be the most probable one."""

import attrs
import numpy as np
import pandas as pd

from crossfn.core.folds import Folds
from crossfn.data.tables import Table, index_of
from crossfn.data.task import Task
from crossfn.learning.crossed import CrossFit
from crossfn.learning.learner import Learner
from crossfn.learning.model import Average, Model, average, values_of


def cross_fit_with_choices(learner: Learner, task: Task, folds: Folds, refit: bool) -> CrossFit:
    outcome = task.need_outcome("cross_fit()")
    both = _Choosing(learner).cross_fit(task, folds, refit)
    probabilities, votes = np.hsplit(both.frame.to_numpy(), 2)
    frame = pd.DataFrame(probabilities, both.frame.index, outcome.columns.view())
    wrapped = both.model.models if isinstance(both.model, Average) else [both.model]
    crossed = CrossFit.of(task, folds, frame, average([one.model for one in wrapped]))
    return attrs.evolve(crossed, choices=votes.argmax(axis=1))


@attrs.frozen(eq=False, repr=False)
class _Choosing(Learner):
    is_cached = False
    sees_weightless_rows = True  # the learner deals with them
    learner: Learner

    def fit(self, task: Task) -> "_WithChoices":
        return _WithChoices(self.learner.fit(task))


@attrs.frozen(eq=False, repr=False)
class _WithChoices(Model):
    """Its output is the probabilities, and then a column a class with 1 for the chosen one."""

    model: Model

    def apply(self, x: Table) -> pd.DataFrame:
        probabilities = values_of(self.model, x)
        votes = self.model.decide(x)[:, None] == np.arange(probabilities.shape[1])
        return pd.DataFrame(np.hstack([probabilities, votes]), index_of(x))
