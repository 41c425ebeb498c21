"""Fitting a copy of someone else's estimator to a task: its seeds, its weights, its folds and its stopping."""

import os
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from crossfn.adapters.anatomy import (
    Part,
    estimator_type,
    is_pipeline,
    last_step,
    parts_of,
    settings_of,
    tried_by_searches,
    unfitted_copy,
)
from crossfn.adapters.boosters import library_of
from crossfn.adapters.library import Rows, number
from crossfn.adapters.resampling import follow_roles, refusal
from crossfn.adapters.weights import weight_arguments
from crossfn.core.plan import usable_roles
from crossfn.core.plans import Holdout
from crossfn.core.process import global_seed, keeping_blas, keeping_filters
from crossfn.core.values import Array
from crossfn.data.tables import Table
from crossfn.data.task import Task

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

HELD_OUT = 0.1  # of the rows, for an estimator's own early stopping


def has_roles(task: Task) -> bool:
    if task.groups is None and task.times is None:
        return False
    known = usable_roles(task)
    return known.group is not None or known.time is not None


def training_and_validation(estimator: "BaseEstimator", task: Task) -> tuple[Task, Task | None]:
    """The rows to fit, and the rows to stop by if the estimator must be given some."""
    _, step = last_step(estimator)
    library = library_of(step)
    if not (library.needs_validation or has_roles(task)):
        return task, None
    part = Part(step, settings_of(step), ())
    if not library.stops_itself(part, len(task)) or not library.takes_validation(step):
        return task, None
    share = number(part.settings, "validation_fraction", HELD_OUT)
    train, held = Holdout(share if share < 1 else share / len(task))(task)[0]
    if task.classes:  # no estimator can judge a class that it has not met
        held = held[np.isin(task.target[held], task.target[train])]
    return task[train], task[held]


def fitted_copy(
    estimator: "BaseEstimator", task: Task, x: Table, y: Array | None, held: Rows | None = None
) -> "BaseEstimator":
    """`x` and `y` are the rows of `task` as the estimator takes them."""
    estimator = unfitted_copy(estimator)
    parts = list(parts_of(estimator))
    _seed(parts, task.seed)
    _tidy(parts)
    _, final = last_step(estimator)
    _settle_stopping([part for part in parts if held is None or part.estimator is not final], task)
    predicts = estimator_type(estimator) in ("classifier", "regressor")
    routed = follow_roles(parts, task, predicts=predicts) if has_roles(task) else {}
    with keeping_filters, keeping_blas, global_seed(task.seed):
        try:
            if held is None:
                _fit(estimator, parts, task, [x] if y is None else [x, y.copy()], routed)
            else:
                assert y is not None
                _fit_with_validation(estimator, Rows(x, y.copy(), task.weights), held, routed)
        except Exception as error:
            error.add_note(f"In the fit of {type(final).__name__}.")
            raise
    return estimator


def _seed(parts: Sequence[Part], seed: int) -> None:
    """Whatever is unseeded gets a seed of its own. In a bag, each draw's seed overrides even those that were set."""
    next_seed = seed
    for part in parts:
        name = library_of(part.estimator).seed_setting(part.settings)
        if name is None or part.settings.get(name) == "deprecated":
            continue
        if seed or part.settings.get(name) is None:
            part.estimator.set_params(**{name: next_seed % 2**31})
            next_seed += 7919


def _tidy(parts: Sequence[Part]) -> None:
    # joblib and Dask tell each worker its share of the cores this way, which LightGBM and CatBoost do not heed.
    share = os.environ.get("OMP_NUM_THREADS", "")
    threads = int(share) if share.isdigit() else None
    for part in parts:
        if changes := library_of(part.estimator).quiet_and_tidy(part.settings, threads):
            part.estimator.set_params(**changes)


def _settle_stopping(parts: Sequence[Part], task: Task) -> None:
    """For the parts that get no validation rows from us."""
    for part in chain(parts, tried_by_searches(parts)):  # lazily, so that those see what is turned off here
        library = library_of(part.estimator)
        if not library.stops_itself(part, len(task)):
            continue
        remedy = "Turn its early stopping off, and use a fixed number of steps or, for a booster, stop_early()"
        if library.needs_validation:
            raise ValueError(
                f"{part.name} stops early, and inside {part.within[-1].name} gets no rows for it. {remedy}."
            )
        if not has_roles(task):
            continue
        if part.settings.get("early_stopping") != "auto" or not any(part is one for one in parts):
            raise refusal(part.name, "stops early on shuffled rows", remedy)
        part.estimator.set_params(early_stopping=False)  # which nobody asked for, and small tables go without


def _fit(
    estimator: "BaseEstimator", parts: Sequence[Part], task: Task, data: list[Table], routed: dict[str, Array]
) -> None:
    from sklearn import config_context

    every_part = parts or [Part(estimator, {}, ())]  # an object with no settings has no parts
    weights, routing = weight_arguments(every_part, task.weights, routing=bool(routed))
    with config_context(enable_metadata_routing=routing):
        estimator.fit(*data, **routed, **weights)


def _fit_with_validation(estimator: "BaseEstimator", train: Rows, held: Rows, routed: dict[str, Array]) -> None:
    """A pipeline does not pass validation rows through its steps, so this does."""
    from sklearn import config_context

    while is_pipeline(estimator):
        if len(estimator) > 1:
            earlier = estimator[:-1]
            with config_context(enable_metadata_routing=bool(routed)):
                train = train._replace(x=earlier.fit_transform(train.x, train.y, **routed))
            held = held._replace(x=earlier.transform(held.x))
            estimator.steps[:-1] = earlier.steps
        estimator = estimator[-1]
    library_of(estimator).fit_with_validation(estimator, train, held)
