"""One link of a chain, by hand."""

from crossfn.adapters.lifting import lift
from crossfn.core.resolve import FoldsLike, resolve
from crossfn.data.task import Task, as_task
from crossfn.learning.crossed import CrossFit


def cross_fit(learner: object, task: Task, folds: FoldsLike = 5, *, refit: bool = True) -> CrossFit:
    """Cross-apply `learner`, and keep a model for new rows: a fit on everything, or else the fold models' mean.

    >>> table = pd.DataFrame({"shop": list("aabbaabb"), "sales": [1.0, 1, 5, 5, 3, 3, 7, 7]})
    >>> coder = cf.treat(codes=["impact"], smoothing=0)
    >>> prepared = cf.cross_fit(coder, cf.Task(table, "sales"), folds=[0, 0, 0, 0, 1, 1, 1, 1])
    >>> prepared.frame["shop_impact"].tolist()
    [-2.0, -2.0, 2.0, 2.0, -2.0, -2.0, 2.0, 2.0]
    """
    return lift(learner).cross_fit(task, resolve(folds, as_task(task)), refit)
