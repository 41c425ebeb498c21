"""Honest estimates of loss."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import pandas as pd
import toolz

from crossfn.core import rows
from crossfn.core.cross import per_fold
from crossfn.core.folds import Fold, Folds
from crossfn.core.resolve import FoldsLike, resolve
from crossfn.core.running import run
from crossfn.core.summing import sum_rows
from crossfn.core.values import Array
from crossfn.learning.beside import finite, member_predictions, naming
from crossfn.learning.chain import Chain, members_of
from crossfn.learning.leaderboard import mean_and_se
from crossfn.learning.learner import Learner, fitted
from crossfn.learning.lifting import library
from crossfn.learning.losses import LossLike, loss_for
from crossfn.learning.metrics import named_metrics, scorer
from crossfn.learning.model import Model, mean_of, prediction_values
from crossfn.learning.tables import Table
from crossfn.learning.task import Task, as_task

Predictions = dict[tuple[str, ...], Array]  # by (learner,), and for a stack also by (learner, member)


def evaluate(
    learners: Any, task: Task, folds: FoldsLike = 5, *, metrics: Any = (), by_fold: bool = False, loss: LossLike = None
) -> pd.DataFrame:
    """The cross-validated `loss` of one learner or several, best first, with `se` and the paired `se_to_best`.

    A stack comes with its members and its `discrete` choice among them. Each of the scikit-learn `metrics` adds a
    column, averaged over the folds. `by_fold=True` gives a row for each learner and fold instead.

    >>> x = np.linspace(0, 1, 50)
    >>> cf.evaluate([cf.mean(), cf.linear(0)], cf.Task(x, 3 * x), metrics=["r2"]).round(1)[["loss", "r2"]].abs()
             loss   r2
    learner
    linear    0.0  1.0
    mean      0.8  0.0
    """
    named, metrics = library(learners), named_metrics(metrics)
    of_row = loss_for(loss, as_task(task).need_outcome("evaluate()"), task.target)
    for metric in metrics.values():
        scorer(metric, task)  # a misspelt name should not wait for the fits
    folds, roles_only = resolve(folds, task), task.with_x(np.empty((len(task), 0)))
    records: list[dict[str, Any]] = []

    def judge(number: int, positions: Array, predictions: Predictions) -> pd.DataFrame:
        held, names = roles_only[positions], _row_names(list(predictions), len(named))
        losses = {name: of_row(held.target, prediction) for name, prediction in zip(names, predictions.values())}
        if (metrics or by_fold) and len(held) and (held.weights is None or held.weights.any()):
            scores = {name: scorer(metric, held) for name, metric in metrics.items()}
            records.extend(
                {"learner": name, "fold": number, "loss": np.average(losses[name], weights=held.weights)}
                | {metric: score(prediction) for metric, score in scores.items()}
                for name, prediction in zip(names, predictions.values())
            )
        return pd.DataFrame(losses, held.index)

    losses = sum_rows(map(judge, range(len(folds)), folds.applied(), _predictions(named, task, folds)), task, folds)
    summarise = partial(mean_and_se, task=roles_only[folds.covered], fold_of_row=folds.owners()[folds.covered])
    values = losses.to_numpy()
    mean, se = summarise(values)
    table = pd.DataFrame({"loss": mean, "se": se, "se_to_best": summarise(values - values[:, [mean.argmin()]])[1]})
    table = table.set_axis(losses.columns.rename("learner")).sort_values("loss", kind="stable")
    if not records:
        return table
    each_fold = pd.DataFrame(records).set_index(["learner", "fold"])
    return each_fold.loc[table.index] if by_fold else table.join(each_fold[list(metrics)].groupby("learner").mean())


def _row_names(keys: list[tuple[str, ...]], learners: int) -> list[str]:
    short = [key[-1] for key in keys]
    return short if learners == 1 and len(set(short)) == len(short) else [".".join(key) for key in keys]


def _predictions(named: dict[str, Learner], task: Task, folds: Folds) -> Iterator[Predictions]:
    """Every learner's predictions for each fold in turn."""
    shared = {name: one for name, one in named.items() if _can_share(one, folds)}
    plain = [partial(_predict, name, one) for name, one in named.items() if name not in shared]
    jobs = ((f, number, fold) for number, fold in enumerate(folds) for f in plain)
    sources = [_share(name, one, task, folds) for name, one in shared.items()]
    if plain:
        sources.append(map(toolz.merge, toolz.partition_all(len(plain), run(task, jobs, len(plain) * len(folds)))))
    return map(toolz.merge, zip(*sources, strict=True))


def _predict(name: str, learner: Learner, train: Task, held: Task) -> Predictions:
    with naming(name):
        if isinstance(learner, Chain) and members_of(learner.first):
            model = learner.fit_stack(train.weighed(), prune=False)
            board = model.leaderboard
            return _of_stack(name, learner, model.last, next(iter(board.index), None), model.before.apply(held.x), held)
        return {(name,): _checked(name, fitted(learner, train), held.x)}


def _checked(name: str, model: Model, x: Table) -> Array:
    return finite(prediction_values(model.apply(x), model.predicted(), f"The learner {name!r}"), name)


def _of_stack(name: str, stack: Chain, combiner: Model, choice: str | None, frame: Table, held: Task) -> Predictions:
    members = member_predictions(frame, held.need_outcome(name), members_of(stack.first)) if choice else {}
    discrete: Predictions = {(name, "discrete"): members[choice]} if choice in members else {}
    return {(name,): _checked(name, combiner, frame), **discrete, **{(name, one): members[one] for one in members}}


def _can_share(learner: Learner, folds: Folds) -> bool:
    is_stack = isinstance(learner, Chain) and bool(members_of(learner.first)) and learner.link.folds is None
    return is_stack and folds.labels is not None and len(folds) >= 3


def _share(name: str, stack: Any, task: Task, folds: Folds) -> Iterator[Predictions]:
    """A stack whose inner folds are the other outer folds. The fit without folds i and j serves both i and j."""
    labels, k, refit = folds.owners(), len(folds), stack.link.refits(task)
    pairs = [pair for pair in combinations_with_replacement(range(k), 2) if refit or pair[0] != pair[1]]
    without = Folds(len(task), len(pairs), partial(_without, labels, pairs))
    with naming(name):
        outputs = dict(zip(pairs, per_fold(stack.first, task, without), strict=True))

    def seen_from(i: int, j: int, on: int) -> Table:
        pair = (min(i, j), max(i, j))
        return rows.take(outputs[pair], np.flatnonzero(labels[np.isin(labels, pair)] == on))

    roles_only = task.with_x(np.empty((len(task), 0)))
    for i, fold in enumerate(folds):
        others = [j for j in range(k) if j != i]
        order = np.argsort(np.argsort(labels[fold.train], kind="stable"))
        inner = rows.take(rows.bind(*(seen_from(i, j, j) for j in others)), order)
        outer = [seen_from(i, j, i) for j in ([i] if refit else others)]
        train = rows.take(roles_only, fold.train).with_x(inner)
        with naming(name):
            combiner, board = stack.combine(train, labels[fold.train])
            frame = mean_of(outer)
            predictions = _of_stack(name, stack, combiner, next(iter(board.index), None), frame, task)
        yield predictions


def _without(labels: Array, pairs: list[tuple[int, int]], number: int) -> Fold:
    held = np.isin(labels, pairs[number])
    return Fold(np.flatnonzero(~held), np.flatnonzero(held))
