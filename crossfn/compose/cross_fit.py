"""One link of a chain, by hand."""

import attrs

from crossfn.adapters.lifting import lift
from crossfn.compose.choosing import cross_fit_with_choices
from crossfn.core.resolve import FoldsLike, resolve
from crossfn.data.task import Task, as_task
from crossfn.learning.crossed import CrossFit
from crossfn.learning.drift import warn_if_nothing_is_read
from crossfn.learning.link import DEFAULT_FOLDS, from_the_start
from crossfn.learning.seen import note_training


def cross_fit(learner: object, task: Task, folds: FoldsLike | None = None, *, refit: bool = True) -> CrossFit:
    """Cross-apply `learner`, and keep a model for new rows: a fit on everything, or else the fold models' mean.

    There are 5 folds by default. With a time, a treatment gets 30, and its frame covers every row.

    >>> table = pd.DataFrame({"shop": list("aabbaabb"), "sales": [1.5, 1.5, 5.5, 5.5, 3.5, 3.5, 7.5, 7.5]})
    >>> coder = cf.treat(codes=["impact"], smoothing=0)
    >>> prepared = cf.cross_fit(coder, cf.Task(table, "sales"), folds=[0, 0, 0, 0, 1, 1, 1, 1])
    >>> prepared.frame["shop_impact"].tolist()
    [-2.0, -2.0, 2.0, 2.0, -2.0, -2.0, 2.0, 2.0]
    """
    recipe = lift(learner)
    inside = as_task(task).nested()
    made = from_the_start(folds, inside) if recipe.needs_no_past else None
    if made is None:
        bends = recipe.needs_no_past and task.times is not None  # the rows of a lone time are crossed among themselves
        wanted = DEFAULT_FOLDS if folds is None else folds
        made = resolve(wanted, inside if bends else task)
    if recipe.chooses and task.classes:
        crossed = cross_fit_with_choices(recipe, inside, made, refit)
    else:
        crossed = recipe.cross_fit(inside, made, refit)
    if not task.is_fold:
        note_training(crossed.model, task)
        warn_if_nothing_is_read(crossed.model.columns_read())
    # What is handed back is the user's again.
    covered = crossed.task.replace(given=task.given, is_nested=task.is_nested)
    return attrs.evolve(crossed, task=covered, name=recipe.label())
