"""Every form that `folds` may take, turned into checked `Folds`."""

import copy
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Protocol, TypeAlias, TypeGuard

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crossfn.core import rows
from crossfn.core.folds import Fold, Folds, listed, partition, recognised, restricted
from crossfn.core.leaks import check_apart, check_roles
from crossfn.core.plan import Plan, usable_roles
from crossfn.core.plans import KFold, TimeFolds
from crossfn.core.process import global_seed
from crossfn.core.roles import read_role
from crossfn.core.rows import Roles
from crossfn.core.values import Array

Pair: TypeAlias = Iterable[ArrayLike]  # positions to train on, and positions to apply to


class Splitter(Protocol):
    """A scikit-learn splitter."""

    def split(self, *data: Any, **options: Any) -> Iterable[Pair]: ...


FoldsLike: TypeAlias = int | Plan | Folds | Splitter | Iterable[object]


def resolve(folds: FoldsLike, data: object) -> Folds:
    """The folds that `folds` stands for on `data`. Raises `LeakError` if they leak."""
    size = rows.count(data)
    known = usable_roles(data)
    if isinstance(folds, int | np.integer):
        folds = KFold(int(folds)) if known.time is None else TimeFolds(int(folds))
    if isinstance(folds, Plan):
        return folds(data)
    result = _from_splitter(folds, size, known) if is_splitter(folds) else explicit(folds, size, known)
    if not len(result):
        raise ValueError("There are no folds with rows on both sides. Pass folds=5, or a plan such as kfold(5).")
    check_roles(result, known)
    if known.origin is None or result.made_for is known.origin:
        return result
    return attrs.evolve(result, made_for=known.origin)


def is_splitter(folds: object) -> TypeGuard[Splitter]:
    return hasattr(folds, "split") and not isinstance(folds, str | Plan)


def _is_pairs(folds: object) -> TypeGuard[Sequence[Pair]]:
    return isinstance(folds, list | tuple) and all(pd.api.types.is_list_like(fold) for fold in folds[:1])


def spanned(folds: object) -> int:
    """How many rows explicit folds appear to be for."""
    if isinstance(folds, Folds):
        return folds.size
    if not _is_pairs(folds):
        return len(folds) if isinstance(folds, Collection) else 0
    size = 0
    for pair in folds:
        for side in map(np.asarray, pair):
            reach = len(side) if side.dtype == bool else int(side.max(initial=0)) + 1
            size = max(size, reach)
    return size


def explicit(folds: object, size: int, known: Roles) -> Folds:
    """Folds that were spelled out: as `Folds`, as pairs of positions, or as a label a row."""
    if isinstance(folds, Folds):
        return _on_these_rows(folds, size, known)
    if not isinstance(folds, Iterable) or not pd.api.types.is_list_like(folds):
        raise TypeError(
            f"folds={folds!r} does not describe folds. Pass a number, a plan such as kfold(5), a scikit-learn "
            "splitter, (train, apply) pairs of positions, or an array with a fold label for each row."
        )
    if not hasattr(folds, "__len__"):
        folds = list(folds)
    if _is_pairs(folds):
        return _from_pairs(folds, size)
    labels, _ = pd.factorize(read_role("array of fold labels", folds, known, size), sort=True)
    if not labels.any():
        raise ValueError("Every row has the same fold label, which leaves none to train on. Use two labels or more.")
    return partition(labels)


def _on_these_rows(folds: Folds, size: int, known: Roles) -> Folds:
    """Folds follow the rows that they were made for. On any other rows, they go by position."""
    places = None if folds.made_for is known.origin else folds.places_of(known.origin)
    if places is not None and not np.array_equal(places, np.arange(folds.size)):
        return restricted(folds, places)
    if folds.size != size:
        raise ValueError(f"The folds were made for {folds.size} rows, and the data has {size}. Pass their plan.")
    return folds


def _from_pairs(pairs: Iterable[Pair], size: int) -> Folds:
    folds = []
    for number, pair in enumerate(pairs):
        sides = [_positions(side, size, number) for side in pair]
        if len(sides) != 2:
            raise ValueError(f"fold {number} has {len(sides)} parts. Pass a (train, apply) pair of positions.")
        train, apply = sides
        if not len(train):
            raise ValueError(f"fold {number} has no rows to train on. Give it some, or leave it out.")
        folds.append(Fold(train, apply, pair.seed if isinstance(pair, Fold) else 0))
    result = listed(size, folds)
    check_apart(result, np.arange(size), "row {}".format, "Give each fold disjoint positions, or pass folds=5.")
    return result


def _positions(side: ArrayLike, size: int, number: int) -> Array:
    positions = np.array(side)
    if positions.dtype == bool and positions.shape == (size,):
        return np.flatnonzero(positions)
    if positions.shape == (0,):
        return positions.astype(np.intp)
    are_integers = positions.ndim == 1 and positions.dtype.kind in "iu"
    if not are_integers or positions.min() < 0 or positions.max() >= size:
        raise ValueError(f"fold {number} is out of range. Pass positions, from 0 to {size - 1}, not index labels.")
    return positions.astype(np.intp)


def _from_splitter(splitter: Splitter, size: int, known: Roles) -> Folds:
    """A splitter knows nothing of copies or times, so it sees each row once, and the rows in order of time."""
    if known.copies is None and known.time is None:
        return recognised(_split(splitter, np.arange(size), known))
    _, seen, places = np.unique(
        np.arange(size) if known.copies is None else known.copies, return_index=True, return_inverse=True
    )
    if known.time is None:
        return recognised(restricted(_split(splitter, seen, known), places))
    order = np.argsort(known.time[seen], stable=True)
    folds = restricted(_split(splitter, seen[order], known), np.argsort(order)[places])
    # It may cut through rows of one time. Those do not train.
    trimmed = [_without_present(fold, known.time) for fold in folds]
    return listed(size, [fold for fold in trimmed if len(fold.train)])


def _without_present(fold: Fold, time: Array) -> Fold:
    return Fold(fold.train[time[fold.train] != time[fold.apply].min()], fold.apply)


def _split(splitter: Splitter, seen: Array, known: Roles) -> Folds:
    y = None if known.strata is None else known.strata[seen]
    # scikit-learn's other splitters warn if they are given groups.
    takes_groups = "Group" in type(splitter).__name__ or not type(splitter).__module__.startswith("sklearn.")
    groups = known.group.codes[seen] if known.group is not None and takes_groups else None
    with global_seed(0):
        return _from_pairs(copy.deepcopy(splitter).split(seen[:, None], y, groups), len(seen))
