"""The base learner of componentwise boosting."""

import attrs
import numpy as np

from crossfn.data.numbers import Numbers
from crossfn.data.tables import dense
from crossfn.data.task import Task
from crossfn.learning.learner import Learner
from crossfn.models.linear import LinearModel
from crossfn.models.ridge import standardised
from crossfn.scoring.losses import Squared


@attrs.frozen(eq=False, repr=False)
class Componentwise(Learner):
    """Least squares on the one centred column that fits best. `boost(componentwise())` is mboost's `glmboost`.

    >>> table = pd.DataFrame({"a": [1.0, 0, 1, 0], "b": [0.0, 1, 2, 3], "y": [0.0, 2, 4, 6]})
    >>> cf.boost(cf.componentwise(), rate=0.5, steps=2).fit(cf.Task(table, "y")).coef.to_dict()
    {'a': 0.0, 'b': 1.5}
    """

    spelling = "componentwise"

    def reader(self, task: Task, who: str = "componentwise") -> Numbers:
        x = dense(task.x)
        return Numbers.of(x, task.categorical, who).bounding_codes(x, task.notes)

    def fit(self, task: Task) -> LinearModel:
        outcome = task.need_outcome("componentwise()")
        if task.classes:
            raise ValueError("componentwise() fits a number. For classes, use it as boost(componentwise()).")
        read = self.reader(task)
        shares = task.shares()
        x, centre, scale = standardised(read(task.x), shares)
        level = shares @ task.target
        # On a standardised column, the slope is the covariance, and the squared error falls by its square.
        covariances = (shares * (task.target - level)) @ x
        slopes = np.zeros((x.shape[1], 1))
        if len(covariances):
            best = np.abs(covariances).argmax()
            slopes[best] = covariances[best] * scale[best]
        return LinearModel(outcome, read, slopes, level - centre @ slopes, 0, Squared())


componentwise = Componentwise
