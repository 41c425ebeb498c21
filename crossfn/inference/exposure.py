"""One task as the two that an effect needs: to predict the outcome, and to predict the exposure."""

import numpy as np
import pandas as pd

from crossfn.core import rows
from crossfn.core.labels import distinct_labels
from crossfn.core.roles import is_name, read_role
from crossfn.core.values import Array, listing
from crossfn.data.intake import without_outcome
from crossfn.data.numbers import role_numbers
from crossfn.data.outcome import Outcome, read_outcome
from crossfn.data.tables import as_frame, names_of
from crossfn.data.task import Task
from crossfn.scoring.metrics import warn_of_majority


def outcome_and_exposure(task: Task, exposure: object) -> tuple[Task, Task]:
    """Neither has the exposure among its predictors. An outcome of classes becomes whether it is the positive one."""
    outcome = task.need_outcome("effect()")
    if is_name(exposure) and not isinstance(task.x, pd.DataFrame):
        task = task.with_x(as_frame(task.x))
    values = read_role("exposure", exposure, rows.Roles(task.index, task.x), len(task))
    is_declared = values.name in task.categorical
    others = as_frame(task.x).drop(columns=[exposure]) if is_name(exposure) else without_outcome(task.x, values)
    task = task.announced()
    if len(names_of(others)) < len(names_of(task.x)):
        task = task.with_x(others)
    read, target = _read(values, is_declared)
    return _as_flag(task, outcome), task.replace(outcome=read, target=target)


def _read(values: pd.Series, is_declared: bool) -> tuple[Outcome, Array]:
    _, distinct = distinct_labels(values)
    if len(distinct) == 1:
        raise ValueError(f"The exposure is always {listing(distinct)}. Pass one that varies.")
    if len(distinct) == 2:
        return read_outcome(values, "classification")
    remedy = "numbers or two values: keep the rows of two levels, or pass whether each row has one of them"
    if is_declared or isinstance(values.dtype, pd.CategoricalDtype):
        raise ValueError(f"The exposure has the levels {listing(distinct)}. Convert it to {remedy}.")
    amounts = role_numbers("exposure", values, remedy)
    if not np.isfinite(amounts).all():
        raise ValueError("The exposure is infinite in some rows. Drop or correct those rows.")
    return Outcome(values.name), amounts


def _as_flag(task: Task, outcome: Outcome) -> Task:
    if outcome.classes is None:
        return task
    if outcome.width != 2 and outcome.positive is None:
        raise ValueError(f"The effect is on one class, and there are {outcome.width}. Give the Task positive=.")
    warn_of_majority(task)
    flag = Outcome(f"the chance that {outcome.name or 'the outcome'} = {task.positive}", pd.Index([0, 1]))
    return task.replace(outcome=flag, target=(task.target == outcome.about).astype(int))
