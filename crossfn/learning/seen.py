"""Which rows the user's models were fitted to, so that judging one on those rows does not pass in silence."""

import weakref

import numpy as np

from crossfn.core.origin import Origin
from crossfn.data.task import Task
from crossfn.learning.model import Model

# Kept beside the models and not in them: rows have an identity only within one process.
_TRAINED_ON: dict[int, Origin] = {}


def note_training(model: Model, task: Task) -> None:
    _TRAINED_ON[id(model)] = task.origin
    weakref.finalize(model, _TRAINED_ON.pop, id(model), None)


def rows_seen(model: Model, task: Task) -> int:
    """How many rows of `task` are known to have trained `model`. Those of another Task of the same table are not."""
    if id(model) not in _TRAINED_ON:
        return 0
    trained, judged = _TRAINED_ON[id(model)].lineage()[-1], task.origin.lineage()[-1]
    return int(np.isin(judged.places, trained.places).sum()) if trained.key == judged.key else 0
