"""Putting a treatment's variables in the outcome's units."""

import numpy as np

from crossfn.core.values import Array
from crossfn.data.task import Task
from crossfn.treatments.evidence import ratio
from crossfn.treatments.treatment import Treatment


def scaling(treatment: Treatment, task: Task) -> Array:
    """Each variable's mean, and the slope of the outcome on it; with no outcome, one over its standard deviation."""
    if not task.row_weights().any():  # nothing is learned yet, so every variable is 0
        return np.zeros((2, len(treatment.names)))
    task = task.weighed()
    shares = task.shares()
    table = treatment.apply(task.table).to_numpy()
    size = np.abs(table).max(axis=0, initial=1e-150)  # squares of huge numbers would overflow
    table = table / size
    centre = shares @ table
    table -= centre
    variance = shares @ table**2
    variance[variance < 1e-26] = 0
    if task.outcome is None:
        return np.array([centre * size, ratio(1, np.sqrt(variance)) / size])
    y = task.outcome.as_columns(task.target)
    covariances = ((y - shares @ y).T * shares) @ table
    slopes = ratio(covariances, variance)
    slope = slopes[-1] if len(slopes) <= 2 else np.linalg.norm(slopes, axis=0)
    # An impact is in the outcome's units already. Refitting its slope in sample would undo its shrinkage.
    return np.array([centre * size, np.where(treatment.variables["code"] == "impact", 1, slope / size)])
