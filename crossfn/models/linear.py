"""Ridge and logistic regression."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any, Literal

import attrs
import numpy as np
import pandas as pd

from crossfn.core.cross import cross_apply
from crossfn.core.folds import Folds
from crossfn.core.foreign import is_sparse
from crossfn.core.plans import Holdout
from crossfn.core.summaries import complements
from crossfn.core.values import Array, between
from crossfn.learning.learner import Learner
from crossfn.learning.losses import Log, loss_for
from crossfn.learning.model import Predictor
from crossfn.learning.tables import Numbers
from crossfn.learning.task import Task, as_task
from crossfn.models import ridge
from crossfn.models.threads import one_thread

Line = tuple[Array, Array]  # coefficients (predictors by outputs) and intercepts


@attrs.frozen(eq=False, repr=False)
class Linear(Learner):
    """Ridge or logistic regression on standardised columns. A `penalty` of 0 is the plain GLM.

    "auto" picks it by cross-validation, within the task's groups and time. The model has `.coef` and `.intercept`,
    in original units, and `.penalty`.

    >>> table = pd.DataFrame({"x": [0.0, 1.0, 2.0], "y": [1.0, 3.0, 5.0]})
    >>> cf.linear(0).fit(cf.Task(table, "y")).coef.round(6).to_dict()
    {'x': 2.0}
    """

    spelling = "linear"
    penalty: float | Literal["auto"] = attrs.field(
        default="auto", validator=between(0, also=["auto"]), metadata={"bare": True}
    )

    def reader(self, task: Task, who: str = "linear") -> Numbers:
        return Numbers.of(task.x, task.categorical, who).bounding_codes(task.x, task.notes)

    def _fit(self, task: Task) -> "LinearModel":
        outcome, read = task.need_outcome("linear()"), self.reader(task)
        task = task.with_x(read(task.x))
        penalty = _best_penalty(task) if self.penalty == "auto" else self.penalty
        return LinearModel(outcome, read, *next(_lines(task, np.array([penalty]), exact=True)), penalty)

    def shortcut(self, task: Task, folds: Folds) -> Iterator[pd.DataFrame] | None:
        if self.penalty == "auto" or not _has_moments(as_task(task)) or task.notes:
            return None
        columns = task.need_outcome("linear()").columns
        paths = _ridge_paths(task.with_x(self.reader(task)(task.x)), folds, np.array([self.penalty]))
        return paths and (pd.DataFrame(values, task.index[held], columns, copy=False) for held, values in paths)


linear = Linear


@attrs.frozen(eq=False, repr=False)
class LinearModel(Predictor):
    read: Numbers
    slopes: Array
    offsets: Array
    penalty: float

    @property
    def coef(self) -> pd.Series | pd.DataFrame:
        """One a predictor (for two classes, on the log-odds of the second), or a column a class."""
        if self.slopes.shape[1] == 1:
            return pd.Series(self.slopes[:, 0], self.read.inputs.names, name="coef", copy=True)
        return pd.DataFrame(self.slopes, self.read.inputs.names, self.outcome.columns, copy=True)

    @property
    def intercept(self) -> float | pd.Series:
        return float(self.offsets[0]) if len(self.offsets) == 1 else pd.Series(self.offsets, self.outcome.columns)

    def compute(self, x: Any) -> Array:
        return _predict((self.slopes, self.offsets), x, self.outcome.width)


def _predict(line: Line, x: Any, width: int) -> Array:
    score = np.asarray(x @ line[0] + line[1])
    return score if width == 1 else Log().predict(score)


def _has_moments(task: Task) -> bool:
    """Whether the problem is least squares, with a Gram matrix that is cheap beside the data."""
    return task.kind == "regression" and not is_sparse(task.x) and task.x.shape[1] <= max(len(task), 200)


def _lines(task: Task, penalties: Array, *, exact: bool) -> Iterator[Line]:
    if not _has_moments(task):
        return _iterated(task, penalties, exact)
    coef, intercept = ridge.solve(ridge.moments(task.x, task.target, task.weights, np.arange(len(task))), penalties)
    return ((coef[:, [at]], intercept[[at]]) for at in range(len(penalties)))


def _ridge_paths(task: Task, folds: Folds, penalties: Array) -> Iterator[tuple[Array, Array]] | None:
    """Each fold's positions and its predictions, a column a penalty."""
    if len(folds) * task.x.shape[1] ** 2 > max(task.x.size, 2**24):
        return None
    others = complements(folds, partial(ridge.moments, task.x, task.target, task.weights), ridge.merge)
    if others is None:
        return None
    return (
        (held, _predict(ridge.solve(of, penalties), ridge.gather(task.x, held), 1))
        for held, of in zip(folds.applied(), others)
    )


def _iterated(task: Task, penalties: Array, exact: bool) -> Iterator[Line]:
    """scikit-learn's solvers, for classes and for wide or sparse tables. Each penalty starts from the last."""
    from sklearn.linear_model import LogisticRegression, Ridge

    weights, width = task.unit_weights(), task.need_outcome("linear()").width
    x, centre, scale = ridge.standardised(task.x, weights / len(task))
    present = np.unique(task.target) if task.classes else np.zeros(1, dtype=int)
    small = not is_sparse(x) and x.shape[1] * max(len(present) - 1, 1) <= 100
    solver = LogisticRegression(solver="newton-cholesky" if exact and small else "lbfgs", warm_start=True, max_iter=500)
    solver = solver.set_params(tol=1e-3 if not exact else 1e-8 if small else 1e-4) if task.classes else Ridge(tol=1e-8)
    for penalty in np.maximum(penalties, 1e-8):
        # A class that training lacks gets probability 0.
        coef, intercept = np.zeros((x.shape[1], width)), np.full(width, -np.inf)
        if task.classes and (len(present) == 1 or not scale.any()):
            intercept[present] = np.log(np.bincount(task.target, weights)[present]) if width > 1 else 1
        else:
            solver.set_params(**({"C": 1 / penalty} if task.classes else {"alpha": penalty}))
            # Collinear columns and separable classes are both expected here.
            with one_thread(), warnings.catch_warnings(action="ignore"):
                solver.fit(x, task.target, sample_weight=weights)
            fitted = present[-np.size(solver.intercept_) :]
            intercept[present] = 0
            coef[:, fitted], intercept[fitted] = scale[:, None] * np.atleast_2d(solver.coef_).T, solver.intercept_
        intercept -= centre @ coef
        yield (np.diff(coef), np.diff(intercept)) if width == 2 else (coef, intercept)


def _best_penalty(task: Task) -> float:
    if len(task) < 2 or (task.copies is not None and not np.ptp(task.copies)):
        return 1.0
    quick = _has_moments(task)
    penalties = 10.0 ** np.arange(np.ceil(np.log10(len(task))) + 1, -3.1, -0.25 if quick else -2 / 3)
    # Where each fit is slow, a fifth of many rows judges the penalties as well as five folds would.
    folds = 5 if quick or len(task) < 10_000 else Holdout(0.2)
    return float(penalties[cross_apply(_LossByPenalty(penalties), task.nested(), folds, combine=sum).argmin()])


@attrs.frozen(eq=False)
class _LossByPenalty:
    penalties: Array  # falling

    def __call__(self, train: Task, held: Task) -> Array:
        outcome, quick = train.need_outcome("linear()"), _has_moments(train)
        loss, losses = loss_for(None, outcome, train.target), list[float]()
        for line in _lines(train, self.penalties, exact=False):
            losses.append(np.sum(_weights(held) * loss(held.target, _predict(line, held.x, outcome.width))))
            if not quick and _is_past_its_best(losses):
                break
        return np.pad(losses, (0, len(self.penalties) - len(losses)), mode="edge")

    def shortcut(self, task: Task, folds: Folds) -> Iterator[Array] | None:
        paths = _ridge_paths(task, folds, self.penalties) if _has_moments(task) else None
        weights = _weights(task)
        return (
            None
            if paths is None
            else (weights[held] @ (values - task.target[held, None]) ** 2 for held, values in paths)
        )


def _is_past_its_best(losses: list[float]) -> bool:
    """Whether smaller penalties, which are slower to fit, only make the loss worse or have stopped changing it."""
    if len(losses) < 3:
        return False
    is_rising = losses[-1] > losses[-2] > losses[-3] and losses[-1] > 1.01 * min(losses)
    return is_rising or (losses[-1] < 0.99 * losses[0] and losses[-2] - losses[-1] < 2e-4 * losses[-1])


def _weights(task: Task) -> Array:
    return np.ones(len(task)) if task.weights is None else task.weights
