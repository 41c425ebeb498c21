"""What an estimator is told each class is."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from crossfn.adapters.anatomy import parts_of
from crossfn.core.values import Array
from crossfn.data.task import Task

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


def labels_for(classifier: "BaseEstimator", task: Task) -> Array:
    """A label for each of the task's classes. XGBoost takes only 0, 1, ..., with none left out."""
    labels = np.asarray(task.need_outcome("A classifier").columns)
    takes_any = not any(part.is_a("XGBModel") for part in parts_of(classifier))
    has_one = labels.dtype.kind in "iu" and 1 in labels  # which scorers take for the positive class
    if (takes_any and has_one) or names_classes(classifier):
        return labels
    # A category has an order of its own, and settings such as `priors` go by the sorted one.
    present = np.unique(task.target)
    is_mixed = len(set(map(type, labels))) > 1
    order = np.arange(len(present)) if is_mixed else np.argsort(labels[present])
    codes = np.full(len(labels), -1)
    codes[present[order]] = np.arange(len(present))
    return codes


def outcome_for_step(step: "BaseEstimator", task: Task) -> Array | None:
    """The `y` of a transformer or a selector."""
    if task.outcome is None:
        return None
    return np.asarray(task.y) if task.classes and names_classes(step) else task.target


def names_classes(estimator: "BaseEstimator") -> bool:
    return any(_names_classes(part.settings) for part in parts_of(estimator))


def _names_classes(settings: Mapping[str, object]) -> bool:
    """Whether a setting, or any value that a search tries for one, speaks of the classes by their labels."""
    for path, value in settings.items():
        name = path.rpartition("__")[2]
        tried = value if isinstance(value, list | tuple) else [value]
        if name.startswith("class_weight") and any(isinstance(one, dict) for one in tried):
            return True
        if name in ("constant", "pos_label", "class_names") and value is not None:
            return True
        if name == "scoring" and ("pos_label=" in repr(value) or "labels=" in repr(value)):
            return True
        if name.startswith("param_") and any(isinstance(grid, dict) and _names_classes(grid) for grid in tried):
            return True
    return False
