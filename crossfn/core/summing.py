"""The sum in the formula: per-fold results, checked, and bound in the order of the data."""

from collections.abc import Iterable, Iterator
from typing import Any

import attrs
import numpy as np
import pandas as pd

from crossfn.core import rows
from crossfn.core.folds import Folds
from crossfn.core.foreign import from_polars, is_polars, is_sparse, to_polars
from crossfn.core.values import Array, listing


@attrs.frozen(eq=False)
class Summed:
    """Per-fold results that a shortcut wrote straight into their sum, which saves binding them."""

    total: Any
    folds: Folds

    def __iter__(self) -> Iterator[Any]:
        slot = np.cumsum(self.folds.uses) - 1
        return (rows.take(self.total, slot[positions]) for positions in self.folds.applied())


def sum_rows(results: Iterable[Any], data: Any, folds: Folds) -> Any:
    """One row for each row of `data` that a fold applies to. Where several do, their mean."""
    if isinstance(results, Summed):
        return results.total
    index, covered = rows.roles(data).index, folds.covered
    pieces = _checked(results, folds, index)
    if folds.uses.max() > 1:
        total = _mean(pieces, folds)
    else:
        applied, parts = zip(*pieces)
        slot = np.empty(folds.size, dtype=np.intp)
        slot[np.concatenate(applied)] = np.arange(len(covered))
        total = rows.take(rows.bind(*parts), slot[covered])
    if is_polars(data):
        return total if is_polars(total) else _labelled(total, pd.Index(covered), polars=True)
    if index is None:
        return total.set_axis(covered) if isinstance(total, pd.DataFrame | pd.Series) else total
    return _labelled(total, index if len(covered) == len(index) else index[covered])


def _checked(results: Iterable[Any], folds: Folds, index: pd.Index | None) -> Iterator[tuple[Array, Any]]:
    first = None
    for number, (result, positions) in enumerate(zip(results, folds.applied())):
        try:
            count = rows.count(result)
        except TypeError:
            raise TypeError(
                f"In fold {number}, f returned a {type(result).__name__}, not rows. "
                "Return a row for each row of its second argument, or pass combine=list (or sum, or np.mean)."
            ) from None
        if count != len(positions):
            raise ValueError(
                f"In fold {number}, f returned {count} rows for the {len(positions)} that it was applied to. "
                "Return a row for each, or pass combine=list."
            )
        labelled = [part for part in (result if isinstance(result, tuple) else [result]) if hasattr(part, "iloc")]
        if index is not None and any(is_reordered(part, index[positions]) for part in labelled):
            raise ValueError(f"In fold {number}, f returned its rows in another order. Keep the order it is given.")
        if count or not folds.uses.any():
            columns = set(result.columns) if hasattr(result, "columns") else getattr(result, "shape", ())[1:]
            first = (number, columns) if first is None else first
            if columns != first[1]:
                odd = columns ^ first[1] if isinstance(columns, set) and isinstance(first[1], set) else None
                raise ValueError(
                    f"f returned other columns in fold {number} than in fold {first[0]}: "
                    f"{listing(sorted(odd, key=str)) if odd else f'{columns} against {first[1]}'}. "
                    "Return the same columns in every fold, or pass combine=list."
                )
            yield positions, result


def is_reordered(result: Any, labels: pd.Index) -> bool:
    """Whether `result` carries just these labels, in another order."""
    if not isinstance(result, pd.DataFrame | pd.Series) or result.index.equals(labels):
        return False
    # A fresh 0, 1, 2, ... is no labels at all, even if the table is a shuffled one with those labels.
    is_fresh = isinstance(result.index, pd.RangeIndex) and result.index.equals(pd.RangeIndex(len(labels)))
    if is_fresh or result.index.nlevels != labels.nlevels:
        return False
    return bool(result.index.isin(labels).all() and labels.isin(result.index).all())


def _mean(pieces: Iterable[tuple[Array, Any]], folds: Folds) -> Any:
    """A running total, so that memory does not grow with the number of folds."""
    first, total = None, np.empty(0)
    for positions, piece in pieces:
        piece = from_polars(piece) if is_polars(piece) else piece
        values = piece.reindex(columns=first.columns) if isinstance(first, pd.DataFrame) else piece
        dtypes = list(piece.dtypes) if isinstance(piece, pd.DataFrame) else [np.asarray(piece).dtype]
        if isinstance(piece, tuple) or is_sparse(piece) or any(dtype.kind != "f" for dtype in dtypes):
            raise TypeError(
                "Several folds apply to the same row, and only dense floats can be averaged. "
                "Return floats, or pass combine=list and merge the results yourself."
            )
        if first is None:
            first, total = piece, np.zeros((folds.size, *np.shape(piece)[1:]))
        np.add.at(total, positions, np.asarray(values, dtype=float))
    means = (total[folds.covered].T / folds.uses[folds.covered]).T
    if isinstance(first, pd.DataFrame):
        return pd.DataFrame(means, columns=first.columns)
    if isinstance(first, pd.Series):
        return pd.Series(means, name=first.name)
    return means.tolist() if isinstance(first, list) else means


def _labelled(total: Any, index: pd.Index, *, polars: bool = False) -> Any:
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
