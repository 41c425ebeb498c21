"""The sum in the formula: per-fold results, checked, and bound in the order of the data."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, TypeAlias

import attrs
import numpy as np
import pandas as pd

from crossfn.core import rows
from crossfn.core.folds import Folds
from crossfn.core.foreign import from_polars, is_polars, is_sparse, to_polars
from crossfn.core.values import Array, listing

Columns: TypeAlias = set[Hashable] | tuple[int, ...]  # their names, or the shape of a row


@attrs.frozen(eq=False)
class Summed:
    """Per-fold results that a shortcut wrote straight into their sum, which saves binding them."""

    total: object
    folds: Folds

    def __iter__(self) -> Iterator[object]:
        place_in_total = np.cumsum(self.folds.uses) - 1
        return (rows.take(self.total, place_in_total[positions]) for positions in self.folds.applied())


def sum_rows(results: Iterable[object], data: object, folds: Folds) -> Any:
    """One row for each row of `data` that a fold applies to. Where several do, their mean."""
    if isinstance(results, Summed):
        return results.total
    index = rows.roles(data).index
    covered = folds.covered
    pieces = _checked(results, folds, index)
    total = _mean(pieces, folds) if folds.uses.max() > 1 else _bound(pieces, folds)
    if is_polars(data):
        return total if is_polars(total) else _labelled(total, pd.Index(covered), polars=True)
    if index is None:
        return total.set_axis(covered) if isinstance(total, pd.DataFrame | pd.Series) else total
    if len(covered) < len(index):
        index = index[covered]
    return _labelled(total, index)


def _checked(results: Iterable[object], folds: Folds, index: pd.Index | None) -> Iterator[tuple[Array, object]]:
    """Each fold's positions and result, but for the folds that apply to no row."""
    first: tuple[int, Columns] | None = None
    for number, (result, positions) in enumerate(zip(results, folds.applied())):
        _check_count(result, number, len(positions))
        if index is not None:
            _check_order(result, number, index, positions)
        if not len(positions) and folds.uses.any():
            continue
        columns = _columns(result)
        if first is None:
            first = (number, columns)
        _check_columns(number, columns, *first)
        yield positions, result


def _check_count(result: object, number: int, expected: int) -> None:
    try:
        count = rows.count(result)
    except TypeError:
        raise TypeError(
            f"In fold {number}, f returned a {type(result).__name__}, not rows. "
            "Return a row for each row of its second argument, or pass combine=list (or sum, or np.mean)."
        ) from None
    if count != expected:
        raise ValueError(
            f"In fold {number}, f returned {count} rows for the {expected} that it was applied to. "
            "Return a row for each, or pass combine=list."
        )


def _check_order(result: object, number: int, index: pd.Index, positions: Array) -> None:
    for part in result if isinstance(result, tuple) else [result]:
        if isinstance(part, pd.DataFrame | pd.Series) and is_reordered(part, index[positions]):
            raise ValueError(f"In fold {number}, f returned its rows in another order. Keep the order it is given.")


def _columns(result: object) -> Columns:
    if hasattr(result, "columns"):
        return set(result.columns)
    return tuple(getattr(result, "shape", ())[1:])


def _check_columns(number: int, columns: Columns, first_number: int, first_columns: Columns) -> None:
    if columns == first_columns:
        return
    if isinstance(columns, set) and isinstance(first_columns, set):
        difference = listing(sorted(columns ^ first_columns, key=str))
    else:
        difference = f"{columns} against {first_columns}"
    raise ValueError(
        f"f returned other columns in fold {number} than in fold {first_number}: {difference}. "
        "Return the same columns in every fold, or pass combine=list."
    )


def is_reordered(result: object, labels: pd.Index) -> bool:
    """Whether `result` carries just these labels, in another order."""
    if not isinstance(result, pd.DataFrame | pd.Series) or result.index.equals(labels):
        return False
    # A fresh 0, 1, 2, ... is no labels at all, even if the table is a shuffled one with those labels.
    is_fresh = isinstance(result.index, pd.RangeIndex) and result.index.equals(pd.RangeIndex(len(labels)))
    if is_fresh or result.index.nlevels != labels.nlevels:
        return False
    return bool(result.index.isin(labels).all() and labels.isin(result.index).all())


def _bound(pieces: Iterable[tuple[Array, object]], folds: Folds) -> object:
    applied, results = zip(*pieces)
    covered = folds.covered
    place_in_bound = np.empty(folds.size, dtype=np.intp)
    place_in_bound[np.concatenate(applied)] = np.arange(len(covered))
    return rows.take(rows.bind(*results), place_in_bound[covered])


def _mean(pieces: Iterable[tuple[Array, object]], folds: Folds) -> object:
    """A running total, so that memory does not grow with the number of folds."""
    first: object = None
    total = np.empty(0)
    for positions, piece in pieces:
        if is_polars(piece):
            piece = from_polars(piece)
        if isinstance(piece, pd.DataFrame) and isinstance(first, pd.DataFrame):
            piece = piece.reindex(columns=first.columns)
        values = _as_floats(piece)
        if first is None:
            first = piece
            total = np.zeros((folds.size, *values.shape[1:]))
        np.add.at(total, positions, values)
    means = (total[folds.covered].T / folds.uses[folds.covered]).T
    if isinstance(first, pd.DataFrame):
        return pd.DataFrame(means, columns=first.columns)
    if isinstance(first, pd.Series):
        return pd.Series(means, name=first.name)
    return means.tolist() if isinstance(first, list) else means


def _as_floats(piece: object) -> Array:
    if not isinstance(piece, tuple) and not is_sparse(piece):
        dtypes = piece.dtypes if isinstance(piece, pd.DataFrame) else [np.asarray(piece).dtype]
        if all(dtype.kind == "f" for dtype in dtypes):
            return np.asarray(piece, dtype=float)
    raise TypeError(
        "Several folds apply to the same row, and only dense floats can be averaged. "
        "Return floats, or pass combine=list and merge the results yourself."
    )


def _labelled(total: object, index: pd.Index, *, polars: bool = False) -> object:
    if isinstance(total, tuple):
        return tuple(_labelled(part, index, polars=polars) for part in total)
    if isinstance(total, pd.DataFrame | pd.Series):
        total.index = index
    elif isinstance(total, list | pd.api.extensions.ExtensionArray) or getattr(total, "ndim", 0) == 1:
        total = pd.Series(total, index=index, copy=False)
    elif isinstance(total, np.ndarray) and total.ndim == 2:
        total = pd.DataFrame(total, index=index, copy=False)
    else:
        return total
    return to_polars(total) if polars else total
