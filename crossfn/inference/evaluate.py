"""Honest estimates of loss."""

import pandas as pd

from crossfn.adapters.lifting import library
from crossfn.compose.stack import Stack
from crossfn.core.cross import cross_apply
from crossfn.core.resolve import FoldsLike, resolve
from crossfn.data.repeats import warn_of_repeats
from crossfn.data.task import Task, as_task
from crossfn.inference.each import Each
from crossfn.inference.finished_work import cross_fit_outputs, holdout_outputs, named_all
from crossfn.inference.own_loss import own_loss
from crossfn.inference.scorecard import Scorecard
from crossfn.learning.crossed import CrossFit
from crossfn.learning.model import Model
from crossfn.scoring.losses import LossLike
from crossfn.scoring.metrics import Metrics, named_metrics


def evaluate(
    learners: object,
    task: Task | None = None,
    folds: FoldsLike = 5,
    *,
    metrics: Metrics = (),
    by_fold: bool = False,
    loss: LossLike = None,
) -> pd.DataFrame:
    """The cross-validated `loss` of one learner or several, best first: `se`, the paired `se_to_best`, and a 95%
    interval from `low` to `high`. It also takes fitted models with a holdout, and results of `cross_fit` alone.

    A stack comes with its members and its `discrete` choice among them, and its own loss is the default. Each of the
    scikit-learn `metrics` adds its mean over the folds, and an `_se`. `by_fold=True` gives a row for each fold instead.

    >>> x = np.linspace(0, 1, 50)
    >>> cf.evaluate([cf.mean(), cf.linear(0)], cf.Task(x, 3 * x), metrics=["r2"]).round(1)[["loss", "r2"]].abs()
    (squared error)  loss   r2
    learner
    linear            0.0  1.0
    mean              0.8  0.0
    """
    scorers = named_metrics(metrics)
    if crossed := named_all(learners, CrossFit):
        task, folds, outputs = cross_fit_outputs(crossed, task)
        card = Scorecard.of(task, loss or own_loss(one.model for one in crossed.values()), scorers)
    elif task is None:
        raise TypeError("evaluate() needs rows to judge on. Pass a Task, or the result of cross_fit().")
    elif models := named_all(learners, Model):
        task, folds, outputs = holdout_outputs(models, as_task(task), with_choices=bool(scorers))
        card = Scorecard.of(task, loss or own_loss(models.values()), scorers)
    else:
        recipes = library(learners)
        aims = [one.ranked_by for one in recipes.values() if isinstance(one, Stack) and one.ranked_by is not None]
        scorers = named_metrics(list(dict.fromkeys(aims))) | scorers
        card = Scorecard.of(as_task(task), loss or own_loss(recipes.values()), scorers)
        folds = resolve(folds, task)
        warn_of_repeats(task)
        each = Each.of(recipes, with_choices=bool(scorers and task.classes))
        outputs = cross_apply(each, task, folds, combine=iter)
    return card.filled(outputs, folds, by_fold=by_fold)
