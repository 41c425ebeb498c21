"""Column names: matching a new table's to a model's, and making new ones."""

import re
from collections.abc import Iterable

import attrs
import numpy as np
import pandas as pd

from crossfn.core.foreign import is_sparse
from crossfn.core.values import Array, listing
from crossfn.data.tables import Table, names_of


@attrs.frozen(eq=False)
class Inputs:
    """The columns that a model was trained on. Calling it puts a new table in the same form."""

    names: pd.Index
    named: bool

    @classmethod
    def of(cls, x: Table) -> "Inputs":
        return cls(names_of(x), isinstance(x, pd.DataFrame))

    def __call__(self, x: Table) -> Table:
        if isinstance(x, pd.DataFrame):
            return self._from_frame(x)
        self._check_width(x)
        if self.named and not is_sparse(x):
            return pd.DataFrame(x, columns=self.names, copy=False)
        return x

    def _from_frame(self, x: pd.DataFrame) -> Table:
        goes_by_name = self.named or self.names.isin(x.columns).all()
        if not goes_by_name:
            self._check_width(x)
        elif not x.columns.equals(self.names):
            x = x.take(locate(self.names, x), axis=1)
        return x if self.named else x.to_numpy()

    def _check_width(self, x: Table) -> None:
        if x.shape[1] != len(self.names):
            raise ValueError(
                f"The model was trained on {len(self.names)} columns, and the table has {x.shape[1]}. "
                "Pass the same columns in the same order, with a row for each observation."
            )


def locate(names: pd.Index, x: pd.DataFrame) -> Array:
    """Where each of `names` stands among the columns of `x`."""
    if x.columns.equals(names) and names.is_unique:
        return np.arange(len(names))
    found, absent = x.columns.get_indexer_non_unique(names)
    if len(absent):
        raise ValueError(
            f"The table lacks the column {listing(names[absent])}. Add it; its values may be missing. "
            f"The table has {listing(x.columns, 8) or 'no columns'}."
        )
    if len(found) > len(names):
        refuse_repeats(x.columns[found])
    return np.asarray(found)


def refuse_repeats(names: pd.Index) -> None:
    if not names.is_unique:
        repeated = names[names.duplicated()].unique()
        raise ValueError(f"Several columns are named {listing(repeated)}. Rename or drop one.")


def safe_names(names: Iterable[object]) -> list[str]:
    """The names as unique text that LightGBM and XGBoost accept. Earlier names have first claim."""
    wanted = [re.sub(r'[\s",:\[\]{}<>\\\x00-\x1f]', "_", str(name)) or "_" for name in names]
    reserved = set(wanted)
    last_suffix: dict[str, int] = {}  # of each name given so far
    for name in wanted:
        candidate = name
        while candidate in last_suffix or (candidate != name and candidate in reserved):
            last_suffix[name] += 1
            candidate = f"{name}_{last_suffix[name]}"
        last_suffix[candidate] = 1
    return list(last_suffix)
