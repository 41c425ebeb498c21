"""The learner that ignores the predictors."""

import attrs
import numpy as np

from crossfn.data.task import Task
from crossfn.learning.learner import Learner
from crossfn.learning.model import Constant, unchanged
from crossfn.scoring.losses import LossLike, loss_for


@attrs.frozen(eq=False, repr=False)
class Mean(Learner):
    """Predicts the training mean, or each class's share. With a `loss` for a number, the constant that is best by it.

    >>> cf.mean().fit(cf.Task(np.zeros((3, 1)), [1.0, 2.0, 6.0])).predict(np.zeros((1, 1))).tolist()
    [3.0]
    """

    spelling = "mean"
    loss: LossLike = None

    def fit(self, task: Task) -> Constant:
        outcome = task.need_outcome("mean()")
        weights = task.unit_weights()
        if outcome.classes is None and self.loss is not None:
            loss = loss_for(self.loss, outcome, task.target)
            return Constant(outcome, unchanged, loss.predict(loss.start(task.target, weights, 1)[None])[0])
        if outcome.classes is None:
            return Constant(outcome, unchanged, np.array([np.average(task.target, weights=weights)]))
        return Constant(outcome, unchanged, np.bincount(task.target, weights, outcome.width) / weights.sum())


mean = Mean
