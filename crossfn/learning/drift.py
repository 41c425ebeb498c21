"""How a model reads its columns, and how far a new batch is from what it was trained on."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, Protocol

import attrs
import numpy as np
import pandas as pd

from crossfn.core.foreign import without_string_views
from crossfn.core.messages import warn
from crossfn.core.spelling.text import spread_sample
from crossfn.core.values import Array, listing
from crossfn.data.tables import Table, as_frame

LEAST_ROWS = 5  # that are odd, for a warning
MANY_IDS = 30
SAMPLE = 200  # rows, which tell any share that is worth a warning


class Shares(NamedTuple):
    unseen: float
    missing: float
    out_of_range: float


FAR = Shares(unseen=0.25, missing=0.25, out_of_range=0.45)  # above training's


class Watch(Protocol):
    """What a model knows of the values that one column had in training."""

    @property
    def usual(self) -> Shares: ...
    @property
    def training_rows(self) -> int: ...

    def flags(self, values: pd.Series) -> Array:
        """For each of the three shares, a mask of the values that count toward it."""

    def expects(self, unseen: pd.Series) -> bool:
        """Whether such new levels are ordinary for the column, as new ids are."""


@attrs.frozen(eq=False)
class ColumnRead:
    name: Hashable
    read_as: str
    note: str = ""
    watch: Watch | None = None


def readings_table(reads: Iterable[ColumnRead]) -> pd.DataFrame:
    """A column that several parts of a model read is shown as the first that uses it reads it, or as words."""
    shown: dict[Hashable, ColumnRead] = {}
    for read in reads:
        if read.name not in shown or shown[read.name].read_as == "dropped" or read.read_as == "words":
            shown[read.name] = read
    rows = [(read.read_as, read.note) for read in shown.values()]
    return pd.DataFrame(rows, _column_index(shown), ["read_as", "note"])


def warn_if_nothing_is_read(reads: Sequence[ColumnRead]) -> None:
    if reads and all(read.read_as == "dropped" for read in reads):
        warn(
            f"Every predictor is dropped, so the model is a constant: for {reads[0].name!r}, {reads[0].note}. "
            "model.readings() has each reason. Check how the table was read, or add columns that vary."
        )


def drift_table(reads: Sequence[ColumnRead], x: Table) -> pd.DataFrame:
    watches = _watches(reads)
    if not watches:
        raise TypeError("Only a treatment keeps a record of its training table. Put treat() >> in front.")
    frame = _named(x, reads)
    if absent := [name for name in watches if name not in frame]:
        raise ValueError(f"The table lacks the column {listing(absent)}. Add it; its values may be missing.")
    rows = []
    for name, of_column in watches.items():
        shares = _flags(of_column, frame[name]).sum(axis=1) / max(len(frame), 1)
        usual = np.mean([watch.usual for watch in of_column], axis=0)
        rows.append(np.column_stack([shares, usual]).ravel())
    columns = [column for share in Shares._fields for column in (share, f"{share}_in_training")]
    return pd.DataFrame(rows, _column_index(watches), columns)


def warn_of_drift(reads: Sequence[ColumnRead], x: Table) -> None:
    """One warning for all the columns that are far from training."""
    watches = _watches(reads)
    if not watches:
        return
    sample = spread_sample(_named(x, reads), SAMPLE)
    findings = []
    for name, of_column in watches.items():
        # Fold models are much alike, so the others are asked only if the first finds something.
        if name in sample and _finding(of_column[:1], sample[name]) and (found := _finding(of_column, sample[name])):
            findings.append(f"{name!r} {found}")
    if findings:
        more = f"; and so on for {len(findings) - 5} more" if len(findings) > 5 else ""
        warn(
            f"This batch is far from the training table: the column {'; '.join(findings[:5])}{more}. "
            "Check its spelling and its units. model.drift(x) has all the shares."
        )


def _finding(watches: list[Watch], values: pd.Series) -> str | None:
    flags = _flags(watches, values)
    for kind, is_odd, usual, far in zip(Shares._fields, flags, watches[0].usual, FAR):
        share = is_odd.mean()
        # Three standard errors of the difference between two shares.
        rows, trained = len(values), max(watches[0].training_rows, 1)
        pooled = (rows * share + trained * usual) / (rows + trained)
        by_chance = 3 * np.sqrt(pooled * (1 - pooled) * (1 / rows + 1 / trained))
        if is_odd.sum() < LEAST_ROWS or not share - usual >= max(far, by_chance):
            continue
        if kind == "unseen" and share < 2 * usual:
            continue
        if kind == "unseen" and watches[0].expects(values[is_odd]):
            if is_odd.sum() == values.count() and values.nunique() >= MANY_IDS:  # they may have been numbered afresh
                return "is 100% unseen, though its ids came back in training (if they never will, make it the group)"
            continue
        example = "" if kind == "missing" else f", as {listing(values[is_odd].iloc[:1])} is"
        return f"is {share:.0%} {kind.replace('_', ' ')}{example}, where {usual:.0%} is usual"
    return None


def _flags(watches: list[Watch], values: pd.Series) -> Array:
    """A value is new to a model only if it is new to all of its parts."""
    return np.asarray(np.logical_and.reduce([watch.flags(values) for watch in watches]))


def _watches(reads: Iterable[ColumnRead]) -> dict[Hashable, list[Watch]]:
    """For each column, first the one that saw the most rows."""
    watches: dict[Hashable, list[Watch]] = {}
    for read in reads:
        if read.watch is not None:
            watches.setdefault(read.name, []).append(read.watch)
    return {name: sorted(found, key=lambda watch: -watch.training_rows) for name, found in watches.items()}


def _named(x: Table, reads: Sequence[ColumnRead]) -> pd.DataFrame:
    """A table without the names of training goes by position."""
    frame = without_string_views(as_frame(x))
    names = list(dict.fromkeys(read.name for read in reads))
    if len(names) == frame.shape[1] and not any(name in frame for name in names):
        return frame.set_axis(_column_index(names), axis=1)
    return frame


def _column_index(names: Iterable[Hashable]) -> pd.Index:
    return pd.Index(list(names), name="column", tupleize_cols=False)


def all_alike(names: pd.Index, read_as: str = "as it is") -> list[ColumnRead]:
    return [ColumnRead(name, read_as) for name in names.tolist()]
