"""The rises in loss that make up any permutation importance."""

import numpy as np
import pandas as pd

from crossfn.core.values import Array
from crossfn.data.tables import names_of
from crossfn.data.task import Task
from crossfn.inference.holdout import class_places, widened
from crossfn.inference.shuffling import Shuffles, shuffled_values
from crossfn.learning.model import Model, values_of
from crossfn.scoring.losses import Loss


def loss_rises(model: Model, held: Task, loss: Loss, seed: int) -> Array:
    """For each row and predictor, the rise in the row's loss when that predictor is shuffled."""
    x = held.table
    outcome = held.need_outcome("importance()")
    places = class_places(model, outcome)
    live = np.flatnonzero(held.row_weights())
    order = np.arange(len(held))
    order[live] = np.random.default_rng(seed).permutation(live)
    shuffles = Shuffles(x, [[column] for column in range(x.shape[1])], order)

    def losses(prediction: Array) -> Array:
        return loss(held.target, widened(prediction, places, outcome))

    unshuffled = losses(values_of(model, x))
    rises = np.empty(x.shape, order="F")
    for column, prediction in enumerate(shuffled_values(model, shuffles)):
        rises[:, column] = losses(prediction) - unshuffled
    return rises


def importance_table(task: Task, mean: Array, **errors: Array) -> pd.DataFrame:
    table = pd.DataFrame({"importance": mean, **errors}, names_of(task.table).rename("predictor"))
    return table.sort_values("importance", ascending=False, kind="stable")
