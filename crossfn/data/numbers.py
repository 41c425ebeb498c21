"""Tables as the matrices of numbers that base learners compute with."""

from collections.abc import Hashable, Iterable

import attrs
import numpy as np
import pandas as pd

from crossfn.core.foreign import is_sparse
from crossfn.core.roles import read_spelled
from crossfn.core.values import Array, listing
from crossfn.data.names import Inputs
from crossfn.data.tables import Matrix, Table, as_frame
from crossfn.data.variable import Notes

# What pandas' infer_dtype calls a column of objects that are all numbers.
NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


@attrs.frozen(eq=False)
class Numbers:
    """Reads a table as the matrix of numbers that the learner `who` needs."""

    inputs: Inputs
    who: str
    dtype: type = np.float64
    allow_missing: bool = False
    standard: Array | None = None  # a centre and a scale for each column, which it is read by
    limits: Array | None = None  # the least and the greatest value that each column is read as

    @classmethod
    def of(
        cls, x: Table, categorical: Iterable[Hashable], who: str, *, dtype: type = np.float64, missing: bool = False
    ) -> "Numbers":
        numbers = cls(Inputs.of(x), who, dtype, missing)
        if isinstance(x, pd.DataFrame) and (others := [*not_numbers(x), *categorical]):
            raise numbers._refusal(others, "text, dates or categories")
        return numbers

    def __call__(self, x: Table) -> Matrix:
        matrix = self._matrix(x)
        if isinstance(matrix, np.ndarray):
            self._check_dense(matrix)
            return matrix if self.limits is None else matrix.clip(*self.limits)
        is_bad = ~np.isfinite(matrix.data)
        if is_bad.any():
            raise self._refusal_of_values(np.unique(matrix.indices[is_bad]))
        return matrix

    def _matrix(self, x: Table) -> Matrix:
        if isinstance(x, pd.DataFrame) or x.shape[1] != len(self.inputs.names):
            x = self.inputs(x)
        matrix = x.to_numpy() if isinstance(x, pd.DataFrame) else x
        if matrix.dtype.kind not in "fiub":
            columns = [self._column(name, values) for name, values in as_frame(x).items()]
            matrix = np.array(columns).T.reshape(x.shape)
        if self.standard is not None:
            centre, scale = self.standard
            matrix = (matrix - centre) * scale if isinstance(matrix, np.ndarray) else matrix.multiply(scale).tocsr()
        if matrix.dtype == self.dtype:
            return matrix
        with np.errstate(over="ignore"):
            return matrix.astype(self.dtype)

    def _column(self, name: Hashable, values: pd.Series) -> Array:
        try:
            return as_floats(values)
        except (TypeError, ValueError):
            raise self._refusal([name], "text, dates or categories") from None

    def _check_dense(self, matrix: Array) -> None:
        if np.isfinite(matrix).all():
            return
        is_bad = np.isinf(matrix) if self.allow_missing else ~np.isfinite(matrix)
        if is_bad.any():
            raise self._refusal_of_values(np.flatnonzero(is_bad.any(axis=0)))

    def keeping_detail(self, x: Table) -> "Numbers":
        """This reader, moving and stretching the columns whose detail a tree would miss.

        A tree works on 32-bit floats, and takes values within 1e-7 of each other for equal.
        """
        sample = attrs.evolve(self, dtype=np.float64)(x[:: x.shape[0] // 1000 + 1])
        if isinstance(sample, np.ndarray):
            low, high = np.fmin.reduce(sample), np.fmax.reduce(sample)
        else:  # which must stay sparse, so is only stretched
            high = np.ravel(abs(sample).max(axis=0).toarray())
            low = np.zeros_like(high)
        width = high - low
        is_fine = (width > 0) & ((width < 1e-3) | (width < 1e-4 * np.abs(high)))
        if not is_fine.any():
            return self
        _, exponent = np.frexp(np.where(is_fine, width, 0.5))
        return attrs.evolve(self, standard=np.array([np.where(is_fine, low, 0), 2.0**-exponent]))

    def bounding_codes(self, x: Table, notes: Notes) -> "Numbers":
        """This reader, with each learned code held near its range in training: within that range's width of it.

        A code can be nearly constant in a cross frame and far away later, as the prevalence of an unseen level is.
        A slope fitted to it is noise, and must not be followed that far.
        """
        learned = [name for name, note in notes.items() if note.code in ("prevalence", "impact", "deviation", "words")]
        if not learned or is_sparse(x):
            return self
        limits = np.tile([[-np.inf], [np.inf]], len(self.inputs.names))
        at = self.inputs.names.get_indexer(learned)
        codes = as_frame(x).take(at, axis=1).to_numpy()
        low, high = codes.min(axis=0), codes.max(axis=0)
        limits[:, at] = 2 * low - high, 2 * high - low
        return attrs.evolve(self, limits=limits)

    def holding_time(self, x: Table, notes: Notes) -> "Numbers":
        """This reader, with the task's time read as no later than the start of training's last twentieth.

        A tree puts all of the future in the leaf of the latest rows, so those should not be a mere handful.
        """
        limits = np.tile([[-np.inf], [np.inf]], len(self.inputs.names))
        times = [name for name, note in notes.items() if note.is_time]
        for name in times:
            values = as_frame(x)[name]
            latest = values.quantile(0.95, interpolation="lower")
            if latest > values.min():
                limits[1, self.inputs.names.get_loc(name)] = latest
        return attrs.evolve(self, limits=limits) if times else self

    def _refusal_of_values(self, columns: Array) -> ValueError:
        return self._refusal(self.inputs.names[columns], "missing, infinite or huge values")

    def _refusal(self, names: Iterable[Hashable], what: str) -> ValueError:
        return ValueError(
            f"{self.who}() needs numbers, and the column {listing(names)} holds {what}. "
            f"Put a treatment in front: treat() >> {self.who}()."
        )


def not_numbers(x: pd.DataFrame) -> list[Hashable]:
    return [name for name, dtype in x.dtypes.items() if dtype.kind not in "fiub" and not _holds_numbers(x[name])]


def _holds_numbers(column: pd.Series) -> bool:
    return bool(column.dtype == object and pd.api.types.infer_dtype(column.dropna()) in NUMBER_KINDS)


def role_numbers(role: str, values: pd.Series, wanted: str) -> Array:
    """A role as its own array of floats, from numbers or from text that spells them."""
    if values.dtype.kind not in "fiubMmc" and not _holds_numbers(values):
        values, _ = read_spelled(role, values, wanted)
    if values.dtype.kind in "Mmc":
        raise ValueError(f"The {role} has dtype {values.dtype}. Convert it to real numbers, such as days.")
    return np.array(as_floats(values))


def as_floats(values: pd.Series) -> Array:
    """A column of numbers, or of text that spells numbers, as floats. Missing, however spelled, is NaN."""
    if values.dtype.kind in "Mmc":
        raise TypeError(f"{values.dtype} is not a number type")
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "fiub":
        return np.asarray(values, dtype=float)
    if values.dtype.kind in "fiub":
        return np.asarray(values.to_numpy(dtype=float, na_value=np.nan))
    objects = np.asarray(values, dtype=object)
    return np.where(pd.isna(objects), np.nan, objects).astype(float)
