"""Folds: which rows train, and which are applied to."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, overload

import attrs
import numpy as np
import pandas as pd

from crossfn.core.rows import Roles
from crossfn.core.values import Array


class LeakError(ValueError):
    """Folds that would let a model see the rows, the groups or the times that it works on.

    >>> cf.cross_apply(lambda a, b: b, [1, 2, 3], [([0, 1], [1, 2])])
    Traceback (most recent call last):
    crossfn.core.folds.LeakError: fold 0 has row 1 on both sides...
    """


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

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, at: int) -> Fold: ...
    @overload
    def __getitem__(self, at: slice) -> "Folds": ...
    def __getitem__(self, at: int | slice) -> "Fold | Folds":
        chosen = range(self._count)[at]
        return self._make(chosen) if isinstance(chosen, int) else listed(self.size, list(map(self._make, chosen)))

    def __iter__(self) -> Iterator[Fold]:
        return map(self._make, range(self._count))

    def applied(self) -> Iterator[Array]:
        """Each fold's `apply`. For a partition this never builds the training sides."""
        if self.labels is None:
            return (fold.apply for fold in self)
        order = np.argsort(self.labels, kind="stable")
        ends = np.cumsum(np.bincount(self.labels)).tolist()
        return (order[start:end] for start, end in zip([0, *ends], ends))

    @cached_property
    def uses(self) -> Array:
        """How many folds apply to each row."""
        if self.labels is not None:
            return np.broadcast_to(1, self.size)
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
        owners = np.full(self.size, -1)
        for number, positions in enumerate(self.applied()):
            owners[positions] = number
        return owners

    def __repr__(self) -> str:
        return f"<Folds: {len(self)} over {self.size:,} rows, applied to {len(self.covered):,}>"

    def _repr_html_(self) -> str:
        sizes = pd.DataFrame([(len(fold.train), len(fold.apply)) for fold in self[:10]], columns=["train", "apply"])
        return f"<p>{repr(self).strip('<>')}</p>{sizes.rename_axis('fold').to_html()}"


def listed(size: int, folds: Sequence[Fold]) -> Folds:
    return Folds(size, len(folds), tuple(folds).__getitem__)


def partition(labels: Array) -> Folds:
    """Fold `i` applies to the rows labelled `i`, and trains on the rest."""
    count = int(labels.max()) + 1
    labels = labels.astype(np.min_scalar_type(-count - 1))
    return Folds(len(labels), count, partial(_labelled, labels), labels)


def _labelled(labels: Array, number: int) -> Fold:
    inside = labels == number
    return Fold(np.flatnonzero(~inside), np.flatnonzero(inside))


def restricted(folds: Folds, places: Array) -> Folds:
    """The same folds over other rows, where new row `i` is old row `places[i]`. Emptied folds go."""
    if folds.labels is not None:
        labels = pd.factorize(folds.labels[places], sort=True)[0]
        return partition(labels) if labels.any() else listed(len(places), [])
    sides = [
        [np.repeat(np.arange(len(places)), np.bincount(side, minlength=folds.size)[places]) for side in fold]
        for fold in folds
    ]
    return listed(len(places), [Fold(train, apply) for train, apply in sides if len(train) and len(apply)])


def check_apart(folds: Folds, units: Array, describe: Callable[[int], str], remedy: str) -> None:
    """Raise if any fold has one of `units`, which are small integers, on both sides."""
    if folds.labels is not None:
        home = np.empty(int(units.max()) + 1, dtype=folds.labels.dtype)
        home[units] = folds.labels
        if np.array_equal(home[units], folds.labels):
            return
    for number, (train, apply) in enumerate(folds):
        trained = np.bincount(units[train], minlength=int(units.max()) + 1)
        if (shared := trained[units[apply]] > 0).any():
            unit = int(units[apply][shared.argmax()])
            raise LeakError(
                f"fold {number} has {describe(unit)} on both sides "
                f"({trained[unit]} in training, {np.sum(units[apply] == unit)} applied to). {remedy}"
            )


def check_roles(folds: Folds, known: Roles) -> None:
    """Raise if any fold splits a group or the copies of a row, or trains on the present or the future."""
    if (group := known.group) is not None:
        remedy = "Pass folds=5, or a plan that keeps groups whole, such as kfold(5)."
        check_apart(folds, group.codes, lambda unit: f"group {_plain(group.categories[unit])!r}", remedy)
    if known.copies is not None:
        check_apart(folds, known.copies, "copies of row {}".format, "Pass folds=5, which keeps copies together.")
    if (time := known.time) is not None:
        for number, (train, apply) in enumerate(folds):
            if len(apply) and time[train].max() >= time[apply].min():
                raise LeakError(
                    f"fold {number} trains on the present or the future: up to time {time[train].max()}, though it is "
                    f"applied from time {time[apply].min()}. Pass folds=5, or time_folds(5)."
                )


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.generic) else label
