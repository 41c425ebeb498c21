"""Fitting a penalised linear model to a task of numbers, for each of several penalties."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crossfn.core.folds import Folds
from crossfn.core.foreign import is_sparse
from crossfn.core.process import one_thread
from crossfn.core.summaries import complements
from crossfn.core.values import Array
from crossfn.data.tables import Matrix
from crossfn.data.task import Task
from crossfn.models import ridge
from crossfn.models.descent import descend
from crossfn.scoring.losses import Log, Loss, Squared

if TYPE_CHECKING:
    from sklearn.linear_model import LogisticRegression


class Line(NamedTuple):
    slopes: Array  # predictors by scores
    offsets: Array

    def score(self, x: Matrix) -> Array:
        return np.asarray(x @ self.slopes + self.offsets)

    def predict(self, x: Matrix, width: int) -> Array:
        """The number, or the probabilities of `width` classes."""
        return self.score(x) if width == 1 else Log().predict(self.score(x))


def has_moments(task: Task) -> bool:
    """Whether the problem is least squares, with a Gram matrix that is cheap beside the data."""
    return task.kind == "regression" and not is_sparse(task.x) and task.x.shape[1] <= max(len(task), 200)


class Aim(NamedTuple):
    """What a line minimises, but for the size of its penalty."""

    loss: Loss
    l1: float = 0.0

    @property
    def is_ridge(self) -> bool:
        """Whether it is plain ridge or logistic regression, which have quicker solvers."""
        return not self.l1 and type(self.loss) in (Squared, Log)


def lines(task: Task, penalties: Array, aim: Aim, *, exact: bool) -> Iterator[Line]:
    """A line for each of the falling penalties. Those that are not `exact` are good enough to compare them by."""
    if not aim.is_ridge:
        return _descended(task, np.maximum(penalties, 1e-8), aim, exact)
    if not has_moments(task):
        return _iterated(task, np.maximum(penalties, 1e-8), exact)
    moments = ridge.moments(task.x, task.target, task.weights, np.arange(len(task)))
    slopes, offsets = ridge.solve(moments, penalties)
    return (Line(slopes[:, [at]], offsets[[at]]) for at in range(len(penalties)))


def ridge_paths(task: Task, folds: Folds, penalties: Array) -> Iterator[Array] | None:
    """Each fold's predictions, a column a penalty, from one pass over the rows. None where that cannot be done."""
    if len(folds) * task.x.shape[1] ** 2 > max(task.x.size, 2**24):  # the folds' moments would outweigh the table
        return None
    training = complements(folds, partial(ridge.moments, task.x, task.target, task.weights), ridge.merge)
    if training is None:
        return None
    fitted = (Line(*ridge.solve(moments, penalties)) for moments in training)
    return (line.score(ridge.gather(task.x, held)) for held, line in zip(folds.applied(), fitted))


def unscaled_line(task: Task, penalty: float) -> Line:
    """Ridge or logistic regression on the columns as they are."""
    (line,) = _solved(task, task.x, np.array([penalty]), exact=False, varies=True)
    return _one_score_for_two(line, task)


def _iterated(task: Task, penalties: Array, exact: bool) -> Iterator[Line]:
    """scikit-learn's solvers on standardised columns, for classes and for wide or sparse tables."""
    x, centre, scale = ridge.standardised(task.x, task.shares())
    for line in _solved(task, x, penalties, exact, varies=bool(scale.any())):
        yield _one_score_for_two(_in_original_units(line, centre, scale), task)


def _descended(task: Task, penalties: Array, aim: Aim, exact: bool) -> Iterator[Line]:
    x, centre, scale = ridge.standardised(task.x, task.shares())
    solutions = descend(task, x, penalties, aim.l1, aim.loss, exact=exact)
    for _ in penalties:
        with _solving():
            line = Line(*next(solutions))
        yield _in_original_units(line, centre, scale)


def _solved(task: Task, x: Matrix, penalties: Array, exact: bool, *, varies: bool) -> Iterator[Line]:
    return _logistic(task, x, penalties, exact, varies=varies) if task.classes else _ridge(task, x, penalties)


def _in_original_units(standard: Line, centre: Array, scale: Array) -> Line:
    slopes = scale[:, None] * standard.slopes
    return Line(slopes, standard.offsets - centre @ slopes)


def _one_score_for_two(line: Line, task: Task) -> Line:
    """For two classes, the log-odds of the second."""
    return Line(np.diff(line.slopes), np.diff(line.offsets)) if len(task.classes) == 2 else line


@contextmanager
def _solving() -> Iterator[None]:
    """Collinear columns and separable classes are both expected here. Filters are shared, so only those go unsaid."""
    from scipy.linalg import LinAlgWarning
    from sklearn.exceptions import ConvergenceWarning

    with one_thread(), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", LinAlgWarning)
        warnings.filterwarnings("ignore", module=r"sklearn\.(linear_model|utils\.optimize)|scipy\.optimize")
        yield


def _ridge(task: Task, x: Matrix, penalties: Array) -> Iterator[Line]:
    from sklearn.linear_model import Ridge

    for penalty in penalties:
        solver = Ridge(penalty, tol=1e-8)
        with _solving():
            solver.fit(x, task.target, sample_weight=task.unit_weights())
        yield Line(solver.coef_[:, None], np.atleast_1d(solver.intercept_))


def _logistic(task: Task, x: Matrix, penalties: Array, exact: bool, *, varies: bool) -> Iterator[Line]:
    """A score a class. Each penalty starts from the last one's solution."""
    width = len(task.classes)
    weights = task.unit_weights()
    present = np.unique(task.target)
    solver = _logistic_solver(x, len(present), exact)
    for penalty in penalties:
        slopes = np.zeros((x.shape[1], width))
        offsets = np.full(width, -np.inf)  # a class that training lacks gets probability 0
        if width == 1:
            offsets[0] = 1
        elif len(present) == 1 or not varies:
            offsets[present] = np.log(np.bincount(task.target, weights)[present])
        else:
            solver.set_params(C=1 / penalty)
            with _solving():
                solver.fit(x, task.target, sample_weight=weights)
            scored = present[-len(solver.intercept_) :]  # of two classes, the first has the score 0
            offsets[present] = 0
            offsets[scored] = solver.intercept_
            slopes[:, scored] = solver.coef_.T
        yield Line(slopes, offsets)


def _logistic_solver(x: Matrix, classes: int, exact: bool) -> "LogisticRegression":
    from sklearn.linear_model import LogisticRegression

    is_small = not is_sparse(x) and x.shape[1] * max(classes - 1, 1) <= 100
    if exact and is_small:
        return LogisticRegression(solver="newton-cholesky", tol=1e-8, warm_start=True, max_iter=500)
    return LogisticRegression(solver="lbfgs", tol=1e-4 if exact else 1e-3, warm_start=True, max_iter=500)
