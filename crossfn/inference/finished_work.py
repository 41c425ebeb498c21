"""What `evaluate` takes in place of learners: predictions that are made already, and models that are fitted."""

from collections.abc import Iterator, Mapping
from typing import TypeAlias, TypeVar

import numpy as np

from crossfn.core.folds import Fold, Folds, listed
from crossfn.core.values import Array
from crossfn.data.names import safe_names
from crossfn.data.task import Task
from crossfn.inference.each import CHOICES, Predictions
from crossfn.inference.holdout import as_holdout, class_places, widened
from crossfn.learning.crossed import CrossFit
from crossfn.learning.model import Model, finite, prediction_values

Thing = TypeVar("Thing")
Outputs: TypeAlias = tuple[Task, Folds, Iterator[Predictions]]


def named_all(given: object, kind: type[Thing]) -> dict[str, Thing]:
    """By name, from a dict, a list or just one. Empty if none is of this `kind`."""
    things = list(given.values()) if isinstance(given, Mapping) else given
    things = things if isinstance(things, list | tuple) else [things]
    of_kind = [thing for thing in things if isinstance(thing, kind)]
    if 0 < len(of_kind) < len(things):
        raise TypeError(f"Only some of these are a {kind.__name__}, so they cannot be judged alike. Pass one kind.")
    if isinstance(given, Mapping):
        return dict(zip(map(str, given), of_kind))
    return dict(zip(safe_names(one.name if isinstance(one, CrossFit) else "model" for one in of_kind), of_kind))


def holdout_outputs(models: dict[str, Model], task: Task, *, with_choices: bool) -> Outputs:
    """The holdout is one fold."""
    task = as_holdout(task, list(models.values()))
    outcome = task.need_outcome("evaluate()")
    predictions: Predictions = {}
    for name, model in models.items():
        places = class_places(model, outcome)
        values = prediction_values(model(task), model.predicted(), f"The model {name!r}")
        predictions[name,] = widened(finite(values, name), places, outcome)
        if with_choices and task.classes:
            predictions[name, CHOICES] = outcome.as_columns(places[model.decide(task.table)])
    return task, _applying_to(len(task), [np.arange(len(task))]), iter([predictions])


def cross_fit_outputs(crossed: dict[str, CrossFit], given: Task | None) -> Outputs:
    """Where several folds apply to a row, the frame has their mean, and all the rows count as one fold."""
    first = next(iter(crossed.values()))
    task = first.task
    outcome = task.need_outcome("evaluate()")
    if given is not None and task.origin.places_among(given.origin) is None:
        raise ValueError("A CrossFit is judged on its own rows. Leave the task out, or pass its .model for a holdout.")
    owners = first.folds.owner_of_covered()
    predictions: Predictions = {}
    for name, one in crossed.items():
        if not np.array_equal(one.folds.owner_of_covered(), owners) or not one.task.y.equals(task.y):
            raise ValueError(f"{name!r} was crossed on other rows or folds. Give each the same task and folds.")
        if one.model.predicted() is None:
            raise TypeError(f"{name!r} gives variables, not a prediction. Cross a chain, such as treat() >> linear().")
        predictions[name,] = finite(prediction_values(one.frame, outcome, f"The learner {name!r}"), name)
        if one.choices is not None:
            predictions[name, CHOICES] = outcome.as_columns(one.choices)
    if first.folds.uses.max() > 1:
        applied = [np.arange(len(task))]
    else:
        place_in_frame = np.cumsum(first.folds.uses) - 1
        applied = [place_in_frame[positions] for positions in first.folds.applied()]
    outputs = ({key: values[positions] for key, values in predictions.items()} for positions in applied)
    return task, _applying_to(len(task), applied), outputs


def _applying_to(size: int, applied: list[Array]) -> Folds:
    return listed(size, [Fold(positions[:0], positions) for positions in applied])
