"""Every form that `folds` may take, turned into checked `Folds`."""

import copy
from collections.abc import Iterable
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd

from crossfn.core import rows
from crossfn.core.folds import Fold, Folds, check_apart, check_roles, listed, partition, restricted
from crossfn.core.plans import KFold, Plan, TimeFolds, usable_roles
from crossfn.core.roles import read_role
from crossfn.core.rows import Roles
from crossfn.core.running import global_seed
from crossfn.core.values import Array


class Splitter(Protocol):
    def get_n_splits(self, *args: Any, **kwargs: Any) -> Any: ...


FoldsLike: TypeAlias = int | Plan | Folds | Splitter | Iterable[Any]


def resolve(folds: FoldsLike, data: Any) -> Folds:
    """The folds that `folds` stands for on `data`. Raises `LeakError` if they leak."""
    size, known = rows.count(data), usable_roles(data)
    if isinstance(folds, int | np.integer):
        folds = KFold(int(folds)) if known.time is None else TimeFolds(int(folds))
    if isinstance(folds, Plan):
        return folds(data)
    result = _from_splitter(folds, size, known) if is_splitter(folds) else explicit(folds, size, known)
    if not len(result):
        raise ValueError("There are no folds with rows on both sides. Pass folds=5, or a plan such as kfold(5).")
    check_roles(result, known)
    return result


def is_splitter(folds: Any) -> bool:
    return hasattr(folds, "split") and not isinstance(folds, str | Plan)


def is_pairs(folds: Any) -> bool:
    return isinstance(folds, list | tuple) and all(pd.api.types.is_list_like(fold) for fold in folds[:1])


def spanned(folds: Any) -> int:
    """How many rows explicit folds appear to be for."""
    if isinstance(folds, Folds):
        return folds.size
    if not is_pairs(folds):
        return len(folds) if pd.api.types.is_list_like(folds) else 0
    sides = (np.asarray(side) for pair in folds for side in pair)
    return max((len(side) if side.dtype == bool else int(side.max(initial=0)) + 1 for side in sides), default=0)


def explicit(folds: Any, size: int, known: Roles) -> Folds:
    """Folds that were spelled out: as `Folds`, as pairs of positions, or as a label a row."""
    if isinstance(folds, Folds):
        if folds.size != size:
            raise ValueError(f"The folds were made for {folds.size} rows, and the data has {size}. Pass their plan.")
        return folds
    if not pd.api.types.is_list_like(folds):
        raise TypeError(
            f"folds={folds!r} does not describe folds. Pass a number, a plan such as kfold(5), a scikit-learn "
            "splitter, (train, apply) pairs of positions, or an array with a fold label for each row."
        )
    folds = folds if hasattr(folds, "__len__") else list(folds)
    if is_pairs(folds):
        return _from_pairs(folds, size)
    labels = pd.factorize(read_role("array of fold labels", folds, known, size), sort=True)[0]
    if not labels.any():
        raise ValueError("Every row has the same fold label, which leaves none to train on. Use two labels or more.")
    return partition(labels)


def _from_pairs(pairs: Iterable[Any], size: int) -> Folds:
    folds = []
    for number, pair in enumerate(pairs):
        if len(sides := tuple(pair)) != 2:
            raise ValueError(f"fold {number} has {len(sides)} parts. Pass a (train, apply) pair of positions.")
        train, apply = (_positions(side, size, number) for side in sides)
        if not len(train):
            raise ValueError(f"fold {number} has no rows to train on. Give it some, or leave it out.")
        folds.append(Fold(train, apply, getattr(pair, "seed", 0)))
    result = listed(size, folds)
    check_apart(result, np.arange(size), "row {}".format, "Give each fold disjoint positions, or pass folds=5.")
    return result


def _positions(side: Any, size: int, number: int) -> Array:
    positions = np.array(side)
    if positions.dtype == bool and positions.shape == (size,):
        return np.flatnonzero(positions)
    if positions.ndim != 1 or (
        len(positions) and (positions.dtype.kind not in "iu" or positions.min() < 0 or positions.max() >= size)
    ):
        raise ValueError(f"fold {number} is out of range. Pass positions, from 0 to {size - 1}, not index labels.")
    return positions.astype(np.intp)


def _from_splitter(splitter: Any, size: int, known: Roles) -> Folds:
    # A splitter knows nothing of copies, so it sees each row once.
    first, places = slice(None), None
    if known.copies is not None:
        _, first, places = np.unique(known.copies, return_index=True, return_inverse=True)  # type: ignore[assignment]
    seen = np.arange(size)[first]
    y = None if known.strata is None else known.strata[first]
    groups = None if known.group is None or "Group" not in type(splitter).__name__ else known.group.codes[first]
    with global_seed(0):
        folds = _from_pairs(copy.deepcopy(splitter).split(seen[:, None], y, groups), len(seen))
    folds = folds if places is None else restricted(folds, places)
    # Recognising a partition opens the shortcuts to it.
    if (folds.uses == 1).all() and all(
        (np.bincount(np.r_[f.train, f.apply], minlength=size) == 1).all() for f in folds
    ):
        return partition(folds.owners())
    return folds
