"""The checks that keep the two sides of every fold apart."""

from collections.abc import Callable

import numpy as np

from crossfn.core.folds import Blocks, Folds
from crossfn.core.rows import Roles
from crossfn.core.values import Array, listing


class LeakError(ValueError):
    """Folds that would let a model see the rows, the groups or the times that it works on.

    >>> cf.cross_apply(lambda a, b: b, [1, 2, 3], [([0, 1], [1, 2])])
    Traceback (most recent call last):
    crossfn.core.leaks.LeakError: fold 0 has row 1 on both sides...
    """


def check_roles(folds: Folds, known: Roles) -> None:
    """Raise if any fold splits a group or the copies of a row, or trains on the present or the future."""
    if known.group is not None:
        names = known.group.categories
        remedy = "Pass folds=5, or a plan that keeps groups whole, such as kfold(5)."
        check_apart(folds, known.group.codes, lambda unit: f"group {listing([names[unit]])}", remedy)
    if known.copies is not None:
        check_apart(folds, known.copies, "copies of row {}".format, "Pass folds=5, which keeps copies together.")
    if known.time is not None:
        _check_earlier(folds, known.time)


def check_apart(folds: Folds, units: Array, describe: Callable[[int], str], remedy: str) -> None:
    """Raise if any fold has one of `units`, which are small integers, on both sides."""
    count = int(units.max()) + 1
    if folds.labels is not None:
        label_of_unit = np.empty(count, dtype=folds.labels.dtype)
        label_of_unit[units] = folds.labels
        if np.array_equal(label_of_unit[units], folds.labels):
            return
    for number, (train, apply) in enumerate(folds):
        rows_trained = np.bincount(units[train], minlength=count)
        applied = units[apply]
        on_both_sides = applied[rows_trained[applied] > 0]
        if len(on_both_sides):
            unit = int(on_both_sides[0])
            raise LeakError(
                f"fold {number} has {describe(unit)} on both sides "
                f"({rows_trained[unit]} in training, {np.sum(applied == unit)} applied to). {remedy}"
            )


def _blocks_are_in_order(blocks: Blocks, opening: int, time: Array) -> bool:
    if time.dtype.kind in "Mm":
        time = time.view(np.int64)
    earliest = np.full(len(blocks.applied_by), time.max())
    latest = np.full(len(blocks.applied_by), time.min())
    np.minimum.at(earliest, blocks.of_row, time)
    np.maximum.at(latest, blocks.of_row, time)
    checked = blocks.applied_by >= opening
    trained = blocks.trains_on[blocks.applied_by[checked]]
    return not (trained & (latest >= earliest[checked, None])).any()


def _check_earlier(folds: Folds, time: Array) -> None:
    if folds.blocks is not None and _blocks_are_in_order(folds.blocks, folds.opening, time):
        return
    for number, (train, apply) in enumerate(folds):
        if not len(train) or not len(apply):
            continue
        is_within_one_time = number < folds.opening and time[train].max() == time[apply].min()
        if time[train].max() >= time[apply].min() and not is_within_one_time:
            raise LeakError(
                f"fold {number} trains on the present or the future: up to time {time[train].max()}, though it is "
                f"applied from time {time[apply].min()}. Pass folds=5, or time_folds(5)."
            )
