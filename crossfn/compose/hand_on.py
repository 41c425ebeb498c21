"""The rules against leaks in a chain: what each kind of step hands to the next in training."""

from functools import reduce

import attrs
import numpy as np

from crossfn.adapters.transformers import Transformer
from crossfn.compose.beside import Beside
from crossfn.compose.side_by_side import SideBySide, naming, side_by_side, under_name
from crossfn.compose.steps import Steps, TwoSteps
from crossfn.core.cross import cross_apply
from crossfn.core.values import Array
from crossfn.data.tables import names_of
from crossfn.data.task import Task
from crossfn.learning.crossed import covered_task
from crossfn.learning.learner import Gives, Learner
from crossfn.learning.link import Link, from_the_start
from crossfn.learning.model import Model

Handed = tuple[Task, Model]  # what the next step trains on, and the model that new rows go through


def hand_on(step: Learner, task: Task, link: Link) -> Handed:
    match step:
        case Learner(gives=Gives.PREDICTION):
            # If this is a chain, its earlier steps are crossed with it: they have seen the outcomes too.
            return _crossed(step, task, link)
        case TwoSteps():
            reaching, before = hand_on(step.first, task, step.link)
            handed, last = hand_on(step.last, reaching, link)
            return handed, Steps(before, last)
        case Beside():
            return _each_branch(step, task, link)
        case Learner(gives=Gives.PLAIN | Gives.SELECTION):
            # Its output holds no trace of any one outcome.
            return _in_sample(step.fit(task), task)
        case Transformer():
            return _crossed_if_it_needs_the_outcome(step, task, link)
        case _:
            return _crossed(step, task, link)


def _crossed(step: Learner, task: Task, link: Link) -> Handed:
    folds = from_the_start(link.folds, task) if step.needs_no_past else None
    crossed = step.cross_fit(task, folds or link.folds_for(task), link.refits(task))
    return crossed.task, crossed.model


def _in_sample(model: Model, task: Task) -> Handed:
    return task.handed(model.apply(task.table), model.column_notes()), model


def _crossed_if_it_needs_the_outcome(step: Transformer, task: Task, link: Link) -> Handed:
    model = step.fit(task)
    if not model.saw_outcome:
        return _in_sample(model, task)
    aligned = attrs.evolve(step, columns=names_of(model.apply(task[:1].x)))
    if not link.refits(task):
        return _crossed(aligned, task, link)
    folds = link.folds_for(task)
    return covered_task(task, folds, cross_apply(aligned, task, folds)), model


def _each_branch(branches: Beside, task: Task, link: Link) -> Handed:
    """What each branch hands on, side by side, for the rows that all of them cover."""
    handed: dict[str, Task] = {}
    models: dict[str, Model] = {}
    for name, branch in branches.learners.items():
        with naming(name):
            handed[name], models[name] = hand_on(branch, task, link)
    places = {name: _places(part, task) for name, part in handed.items()}
    common = reduce(np.intersect1d, places.values())
    outputs = {}
    for name, part in handed.items():
        outputs[name] = under_name(name, models[name], part[np.isin(places[name], common)].x)
    table = side_by_side(outputs)
    # By position, since a column whose name was taken has a new one.
    said = [handed[name].notes.get(column) for name, output in outputs.items() for column in names_of(output)]
    notes = {column: note for column, note in zip(names_of(table), said) if note is not None}
    return task[common].handed(table, notes), SideBySide(models)


def _places(part: Task, whole: Task) -> Array:
    places = part.origin.places_among(whole.origin)
    assert places is not None
    return places
