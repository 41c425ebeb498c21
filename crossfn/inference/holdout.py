"""Rows to judge a fitted model on. They need not have all of its classes, or only those."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from crossfn.core.messages import warn
from crossfn.core.values import Array, listing
from crossfn.data.outcome import Outcome
from crossfn.data.task import Task
from crossfn.learning.model import Model, not_a_prediction
from crossfn.learning.seen import rows_seen
from crossfn.treatments.treatment import InSampleWarning


def as_holdout(task: Task, models: Sequence[Model]) -> Task:
    """`task`, with its outcome in the models' terms."""
    own = task.need_outcome("A holdout")
    outcomes = [_predicted(model) for model in models]
    if seen := max(rows_seen(model, task) for model in models):
        warn(
            f"The model was fitted to {seen:,} of these {len(task):,} rows, so it looks better than it is. Pass rows "
            "that it has not seen, or pass the learner, which is then crossed.",
            InSampleWarning,
        )
    if len({outcome.classes is None for outcome in outcomes}) > 1:
        raise ValueError("Some of these models predict a number, and some predict classes. Judge them apart.")
    if outcomes[0].classes is not None:
        return _with_classes(task, outcomes)
    if own.classes is not None and own.classes.dtype.kind not in "fiub":
        raise ValueError(f"The model predicts a number, and the outcome holds {listing(own.classes)}. Pass numbers.")
    return task.replace(outcome=Outcome(own.name), target=task.y.to_numpy(dtype=float))


def _predicted(model: Model) -> Outcome:
    outcome = model.predicted()
    if outcome is None:
        raise not_a_prediction("This model")
    return outcome


def _with_classes(task: Task, outcomes: list[Outcome]) -> Task:
    known = list(dict.fromkeys(label for outcome in outcomes for label in outcome.columns.tolist()))
    codes, labels = pd.factorize(task.y)
    present = labels.tolist()
    if new := [label for label in present if label not in known]:
        problem = f"The outcome holds {listing(new)}, and the model knows only {listing(known)}"
        if len(new) == len(present) or len(new) > len(known):
            raise ValueError(f"{problem}. Spell the classes as in training.")
        warn(f"{problem}, so those rows count as misses. Check their spelling.")
    classes = [*known, *new]
    outcome = Outcome(outcomes[0].name, pd.Index(classes, tupleize_cols=False), outcomes[0].positive)
    if task.need_outcome("A holdout").positive is not None:
        outcome = outcome.with_positive(task.positive)
    elif new and len(known) == 2:
        outcome = outcome.with_positive(known[outcomes[0].about])
    places = np.array([classes.index(label) for label in present])
    return task.replace(outcome=outcome, target=places[codes])


def class_places(model: Model, outcome: Outcome) -> Array:
    """Where each column of the model's prediction stands among those of `outcome`."""
    if outcome.classes is None:
        return np.zeros(1, dtype=int)
    classes = outcome.classes.tolist()
    return np.array([classes.index(label) for label in _predicted(model).columns.tolist()])


def widened(prediction: Array, places: Array, outcome: Outcome) -> Array:
    """A class that the model does not know has probability 0."""
    values = np.zeros((len(prediction), outcome.width))
    values[:, places] = prediction
    return values
