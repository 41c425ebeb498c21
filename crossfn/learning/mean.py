"""The learner that ignores the predictors."""

import attrs
import numpy as np

from crossfn.data.task import Task
from crossfn.learning.learner import Learner
from crossfn.learning.model import Constant, unchanged


@attrs.frozen(eq=False, repr=False)
class Mean(Learner):
    """Predicts the training mean, or each class's share.

    >>> cf.mean().fit(cf.Task(np.zeros((3, 1)), [1.0, 2.0, 6.0])).predict(np.zeros((1, 1))).tolist()
    [3.0]
    """

    spelling = "mean"

    def fit(self, task: Task) -> Constant:
        outcome = task.need_outcome("mean()")
        weights = task.unit_weights()
        if outcome.classes is None:
            return Constant(outcome, unchanged, np.array([np.average(task.target, weights=weights)]))
        return Constant(outcome, unchanged, np.bincount(task.target, weights, outcome.width) / weights.sum())


mean = Mean
