"""Folds: which rows train, and which are applied to."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import overload

import attrs
import numpy as np
import pandas as pd

from crossfn.core.origin import Origin
from crossfn.core.values import Array


@attrs.frozen(eq=False)
class Fold:
    """Positions to `train` on and to `apply` to. It unpacks as that pair, and a random draw also has a `seed`.

    >>> train, apply = cf.leave_one_out()([7, 8, 9])[1]
    >>> train, apply
    (array([0, 2]), array([1]))
    """

    train: Array
    apply: Array
    seed: int = attrs.field(default=0, repr=False)

    def __iter__(self) -> Iterator[Array]:
        return iter((self.train, self.apply))


@attrs.frozen(eq=False)
class Blocks:
    """Folds that train on, and apply to, whole blocks of rows. Most questions then take one pass for all the folds."""

    of_row: Array
    trains_on: Array  # a mask, folds by blocks
    applied_by: Array  # for each block, its one fold, or -1

    def fold(self, number: int) -> Fold:
        is_applied = self.applied_by == number
        return Fold(np.flatnonzero(self.trains_on[number][self.of_row]), np.flatnonzero(is_applied[self.of_row]))


@attrs.frozen(eq=False, repr=False, slots=False)
class Folds(Sequence[Fold]):
    """A sequence of `Fold`s over `size` rows. Each is made when asked for, so many folds take little memory.

    >>> cf.holdout(0.25)(list(range(8)))
    <Folds: 1 over 8 rows, applied to 2>
    """

    size: int
    _count: int
    _make: Callable[[int], Fold]
    # For a partition, where each fold trains on all the others: the fold of each row.
    labels: Array | None = None
    made_for: Origin | None = None  # the rows, if they were a Task's
    blocks: Blocks | None = None
    opening: int = 0  # how many of the first folds are for rows that have no past. See opening.py

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, at: int) -> Fold: ...
    @overload
    def __getitem__(self, at: slice) -> "Folds": ...
    def __getitem__(self, at: int | slice) -> "Fold | Folds":
        chosen = range(self._count)[at]
        if isinstance(chosen, int):
            return self._make(chosen)
        kept = listed(self.size, [self._make(number) for number in chosen])
        return attrs.evolve(kept, made_for=self.made_for, opening=sum(number < self.opening for number in chosen))

    def __iter__(self) -> Iterator[Fold]:
        return map(self._make, range(self._count))

    def applied(self) -> Iterator[Array]:
        """Each fold's `apply`. For a partition this never builds the training sides."""
        if self.labels is None:
            return (fold.apply for fold in self)
        order = np.argsort(self.labels, kind="stable")
        ends = np.cumsum(np.bincount(self.labels)).tolist()
        return (order[start:end] for start, end in pairwise([0, *ends]))

    @cached_property
    def uses(self) -> Array:
        """How many folds apply to each row."""
        if self.labels is not None:
            return np.broadcast_to(1, self.size)
        if self.blocks is not None:
            return np.asarray(self.owners() >= 0, dtype=np.int8)
        uses = np.zeros(self.size, dtype=np.int32)
        for positions in self.applied():
            np.add.at(uses, positions, np.int32(1))
        return uses

    @property
    def covered(self) -> Array:
        """The positions that some fold applies to."""
        return np.arange(self.size) if self.labels is not None else np.flatnonzero(self.uses)

    def owners(self) -> Array:
        """The last fold that applies to each row, or -1."""
        if self.labels is not None:
            return self.labels
        if self.blocks is not None:
            return np.asarray(self.blocks.applied_by[self.blocks.of_row])
        owners = np.full(self.size, -1)
        for number, positions in enumerate(self.applied()):
            owners[positions] = number
        return owners

    def owner_of_covered(self) -> Array:
        """The same, for the covered rows alone."""
        return np.asarray(self.owners()[self.covered])

    def places_of(self, rows: Origin | None) -> Array | None:
        """Where some rows stand among those that the folds were made for. None if they are others, or unknown."""
        if rows is None or self.made_for is None:
            return None
        return rows.places_among(self.made_for)

    def __repr__(self) -> str:
        return f"<Folds: {len(self)} over {self.size:,} rows, applied to {len(self.covered):,}>"

    def _repr_html_(self) -> str:
        sizes = [(len(fold.train), len(fold.apply)) for fold in self[:10]]
        table = pd.DataFrame(sizes, columns=["train", "apply"]).rename_axis("fold")
        return f"<p>{repr(self).strip('<>')}</p>{table.to_html()}"


def listed(size: int, folds: Sequence[Fold]) -> Folds:
    return Folds(size, len(folds), tuple(folds).__getitem__)


def blocked(blocks: Blocks) -> Folds:
    return Folds(len(blocks.of_row), len(blocks.trains_on), blocks.fold, blocks=blocks)


def partition(labels: Array) -> Folds:
    """Fold `i` applies to the rows labelled `i`, and trains on the rest."""
    count = int(labels.max()) + 1
    labels = labels.astype(np.min_scalar_type(-count - 1))
    return Folds(len(labels), count, partial(_labelled, labels), labels)


def _labelled(labels: Array, number: int) -> Fold:
    inside = labels == number
    return Fold(np.flatnonzero(~inside), np.flatnonzero(inside))


def recognised(folds: Folds) -> Folds:
    """`folds` with their labels if they are a partition, which opens the shortcuts to them."""
    if folds.labels is not None or not (folds.uses == 1).all():
        return folds
    for fold in folds:
        appearances = np.bincount(np.concatenate([fold.train, fold.apply]), minlength=folds.size)
        if not (appearances == 1).all():
            return folds
    return partition(folds.owners())


def restricted(folds: Folds, places: Array) -> Folds:
    """The same folds over other rows, where new row `i` is old row `places[i]`. Emptied folds go."""
    if folds.labels is not None:
        labels, _ = pd.factorize(folds.labels[places], sort=True)
        return partition(labels) if labels.any() else listed(len(places), [])

    def moved(side: Array) -> Array:
        times_drawn = np.bincount(side, minlength=folds.size)
        return np.repeat(np.arange(len(places)), times_drawn[places])

    every = [Fold(moved(fold.train), moved(fold.apply), fold.seed) for fold in folds]
    return listed(len(places), [fold for fold in every if len(fold.train) and len(fold.apply)])


def training_sides(folds: Folds) -> Folds:
    """The same folds, applied to no rows: for fitting alone."""
    return Folds(folds.size, len(folds), partial(_training_side, folds))


def _training_side(folds: Folds, number: int) -> Fold:
    fold = folds[number]
    return Fold(fold.train, fold.apply[:0], fold.seed)
