"""Learners: frozen recipes that are also functions of two tables."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import attrs
import numpy as np
import pandas as pd

from crossfn.core.cross import cross_apply, per_fold
from crossfn.core.folds import Folds, restricted
from crossfn.core.plans import Plan
from crossfn.core.resolve import FoldsLike, explicit, is_splitter, resolve, spanned
from crossfn.core.roles import is_name
from crossfn.core.rows import Roles
from crossfn.core.summing import sum_rows
from crossfn.core.values import Recipe
from crossfn.learning.cache import remembered
from crossfn.learning.model import Custom, Model, average
from crossfn.learning.tables import Inputs, Table
from crossfn.learning.task import Task, as_task

FoldFit = tuple[Any, Table]  # a fold's model, if it was kept, and its output


def frozen_folds(folds: Any) -> Any:
    """Folds that a recipe can keep: a generator would be spent after one fit, and an array could change."""
    if isinstance(folds, Iterable) and not isinstance(folds, Folds | str):
        return np.array(folds) if hasattr(folds, "ndim") else list(folds)
    return folds


@attrs.frozen(eq=False)
class Link:
    """How one step of a chain is crossed for the next. `folds=None` is 5, and lets `evaluate` choose."""

    folds: Any = attrs.field(default=None, converter=frozen_folds)
    refit: bool | Callable[[Task], bool] = True

    def refits(self, task: Task) -> bool:
        return self.refit(task) if callable(self.refit) else self.refit

    def folds_for(self, task: Task) -> Folds:
        """The folds, on whichever of the user's rows have reached this link."""
        folds: Any = 5 if self.folds is None else self.folds
        task = task.nested()
        folds = list(folds.split()) if hasattr(folds, "test_fold") else folds  # a PredefinedSplit is explicit too
        if isinstance(folds, Plan):
            folds = within(folds, task)
        elif not (isinstance(folds, int | np.integer) or is_splitter(folds)):
            # They may have been made for the user's table, or for a fold of it in a user's own function.
            size = spanned(folds) if spanned(folds) in task.places_in else next(iter(task.places_in))
            folds = restricted(explicit(folds, size, Roles()), task.places_in[size])
            if not len(folds) and task.is_fold:  # one fold is all that is left, as when the outer folds are these
                folds = 5
        return resolve(folds, task)


def within(plan: Plan, task: Task) -> Plan:
    """`plan`, with any arrays that it was given for the user's rows cut down to the rows of `task`."""
    given = {role: getattr(plan, role, None) for role in ("strata", "group", "time")}
    arrays = {role: pd.Series(values) for role, values in given.items() if not is_name(values)}
    present = {role: a.array.take(task.places_in[len(a)]) for role, a in arrays.items() if len(a) in task.places_in}
    return attrs.evolve(plan, **present) if present else plan  # type: ignore[misc]


class Learner(Recipe):
    """A frozen recipe. `learner.fit(task)` is a model, and `learner(a, b)` is `learner.fit(a)(b.x)`.

    To write one, subclass this with a `fit` that returns any function from `x` to a frame.

    >>> class Median(cf.Learner):
    ...     def fit(self, task):
    ...         return lambda x: pd.DataFrame({"median": task.y.median()}, index=x.index)
    >>> task = cf.Task(pd.DataFrame({"x": [1, 2, 3]}), [1.0, 2.0, 6.0])
    >>> cf.cross_apply(Median(), task, cf.leave_one_out())["median"].tolist()
    [4.0, 3.5, 1.5]
    """

    def fit(self, task: Task) -> Model | Any:
        """The model that this recipe learns from `task`."""
        return remembered(self, as_task(task), lambda: self._fit(task.weighed()))

    def _fit(self, task: Task) -> Model:
        raise NotImplementedError(f"{type(self).__name__} needs a fit(self, task) method.")

    def __call__(self, train: Task, apply: Task) -> Table:
        return fit_and_apply(self, False, train, apply)[1]

    def __rshift__(self, other: Any) -> "Learner":
        from crossfn.learning.chain import chain

        return chain(self, other)

    def __rrshift__(self, other: Any) -> "Learner":
        from crossfn.learning.chain import chain

        return chain(other, self)

    def __sklearn_clone__(self) -> "Learner":
        return self

    # The rest is how a learner behaves in a composition. The defaults are a predictor's, which are safe for any step.

    def label(self) -> str:
        """Its name in a list of learners."""
        return self.spelling or type(self).__name__

    def predicts(self) -> bool:
        """Whether a later step must see it crossed together with all the steps before it."""
        return True

    def screens(self) -> bool:
        """Whether it picks its columns by the outcome, so that they differ from fold to fold."""
        return False

    def settle(self, task: Task) -> "Learner":
        """This learner, with its output columns fixed from the predictors of `task`."""
        if self.screens():
            raise ValueError(
                f"{self!r} ends in a screener, which picks other columns in each fold, so it cannot be crossed. "
                "Add a learner after it, as in ... >> linear()."
            )
        return self

    def after(self, first: "Learner", link: Link) -> "Learner":
        """`first >> self`."""
        from crossfn.learning.chain import Chain

        return Chain(first, self, link)

    def fold_fits(self, task: Task, folds: Folds, keep: bool) -> Iterable[FoldFit]:
        """Each fold's output, with its model if `keep`."""
        return per_fold(partial(fit_and_apply, self.settle(task), keep), task, folds)

    def cross(self, task: Task, folds: Folds) -> tuple[Table, Model]:
        """The cross frame, and the model fitted on everything."""
        return cross_apply(self, task, folds), fitted(self.settle(task), task)

    def hand_on(self, task: Task, link: Link) -> tuple[Task, Model]:
        """What the next step trains on, and the model that new rows go through."""
        crossed = cross_fit(self, task, link.folds_for(task), refit=link.refits(task))
        return crossed.task, crossed.model

    def reader(self, task: Task, who: str) -> Any:
        """A function that converts `x` once, for an ensemble `who` that fits this learner many times."""
        return Inputs.of(task.x)


def fitted(learner: Learner, task: Task) -> Model:
    """`learner.fit(task)` as a `Model`, also where a user's `fit` returns a plain function."""
    is_ours = type(learner).__module__.startswith("crossfn.")
    model = learner.fit(task if is_ours else as_task(task).replace(x=task.x.copy()))
    if not callable(model):
        raise TypeError(f"{learner.label()}.fit returned {model!r}. Return a function from x to a frame.")
    return model if isinstance(model, Model) else Custom(model, Inputs.of(task.x), task.outcome)


def fit_and_apply(learner: Learner, keep: bool, train: Task, apply: Task) -> FoldFit:
    model = fitted(learner, train)
    output = model.apply(as_task(apply).x)
    if isinstance(output, pd.DataFrame):
        output.index = apply.index
    return model if keep else None, output


@attrs.frozen(eq=False, repr=False, slots=False)
class CrossFit:
    """A cross frame to train on, with the model to apply to new rows.

    `task` is the rows that the `folds` cover, with `frame` as their predictors.

    >>> cf.cross_fit(cf.mean(), cf.Task(np.zeros((6, 1)), np.arange(6.0)), folds=3)
    <CrossFit: 6 rows, 1 columns, 3 folds>
    """

    frame: pd.DataFrame
    model: Any
    folds: Folds
    task: Task

    def __repr__(self) -> str:
        rows, columns = self.frame.shape
        return f"<{type(self).__name__}: {rows:,} rows, {columns:,} columns, {len(self.folds)} folds>"

    def _repr_html_(self) -> str:
        head = self.frame.head().to_html(max_cols=20) if isinstance(self.frame, pd.DataFrame) else ""
        return f"<p>{repr(self)[1:-1]}</p>{head}"


def covered_task(task: Task, folds: Folds, frame: Table, model: Model | None = None) -> Task:
    covered = folds.covered
    if len(covered) < len(task):
        kept = task.x[list(task.categorical)] if task.categorical else np.empty((len(task), 0))
        task = task.replace(x=kept)[covered].replace(index=task.index[covered])
    return task.with_x(frame, None if model is None else model.column_notes())


def cross_models(learner: Learner, task: Task, folds: Folds) -> tuple[Table, list[Model]]:
    """The cross frame and the fold models."""
    models: list[Model] = []

    def set_model_aside(fit: FoldFit) -> Table:
        models.append(fit[0])
        return fit[1]

    return sum_rows(map(set_model_aside, learner.fold_fits(task, folds, True)), task, folds), models


def cross_fit(learner: Any, task: Task, folds: FoldsLike = 5, *, refit: bool = True) -> CrossFit:
    """Cross-apply `learner`, and keep a model for new rows: a fit on everything, or else the fold models' mean.

    >>> table = pd.DataFrame({"shop": list("aabbaabb"), "sales": [1.0, 1, 5, 5, 3, 3, 7, 7]})
    >>> coder = cf.treat(codes=["impact"], smoothing=0)
    >>> prepared = cf.cross_fit(coder, cf.Task(table, "sales"), folds=[0, 0, 0, 0, 1, 1, 1, 1])
    >>> prepared.frame["shop_impact"].tolist()
    [-2.0, -2.0, 2.0, 2.0, -2.0, -2.0, 2.0, 2.0]
    """
    from crossfn.learning.lifting import lift

    recipe, folds = lift(learner), resolve(folds, as_task(task))
    if refit:
        frame, model = recipe.cross(task, folds)
    else:
        frame, models = cross_models(recipe, task, folds)
        model = average(models)
    return CrossFit(frame, model, folds, covered_task(task, folds, frame, model))
