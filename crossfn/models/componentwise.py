"""The base learner of componentwise boosting."""

import attrs
import numpy as np

from crossfn.learning.learner import Learner
from crossfn.learning.tables import Numbers, as_frame
from crossfn.learning.task import Task
from crossfn.models.linear import LinearModel
from crossfn.models.ridge import inverse_sd


@attrs.frozen(eq=False, repr=False)
class Componentwise(Learner):
    """Least squares on the one centred column that fits best. `boost(componentwise())` is mboost's `glmboost`.

    >>> table = pd.DataFrame({"a": [1.0, 0, 1, 0], "b": [0.0, 1, 2, 3], "y": [0.0, 2, 4, 6]})
    >>> cf.boost(cf.componentwise(), rate=0.5, steps=2).fit(cf.Task(table, "y")).coef.to_dict()
    {'a': 0.0, 'b': 1.5}
    """

    spelling = "componentwise"

    def reader(self, task: Task, who: str = "componentwise") -> Numbers:
        return Numbers.of(task.x if isinstance(task.x, np.ndarray) else as_frame(task.x), task.categorical, who)

    def _fit(self, task: Task) -> LinearModel:
        outcome, read = task.need_outcome("componentwise()"), self.reader(task)
        if task.classes:
            raise ValueError("componentwise() fits a number. For classes, use it as boost(componentwise()).")
        x, shares = read(task.x), task.unit_weights() / len(task)
        centre, level = shares @ x, shares @ task.target
        x = x - centre
        scale = inverse_sd(centre, shares @ x**2)
        fit = (shares * (task.target - level)) @ x * scale
        slopes = np.zeros((x.shape[1], 1))
        if len(fit):
            best = np.abs(fit).argmax()
            slopes[best] = fit[best] * scale[best]
        return LinearModel(outcome, read, slopes, level - centre @ slopes, 0)


componentwise = Componentwise
