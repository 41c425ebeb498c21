"""What is being predicted: a number, or one of a fixed list of classes."""

from collections.abc import Hashable
from functools import cached_property
from typing import Literal, TypeAlias

import attrs
import numpy as np
import pandas as pd

from crossfn.core.values import Array
from crossfn.data.names import safe_names
from crossfn.data.numbers import as_floats

Kind: TypeAlias = Literal["regression", "classification"]
MOST_CLASSES = 1000
AMBIGUOUS_UP_TO = 20


class AmbiguousOutcome(ValueError):
    """A few integers, which could be amounts or classes."""


@attrs.frozen(eq=False, slots=False)
class Outcome:
    name: Hashable
    classes: pd.Index | None = None

    @cached_property
    def columns(self) -> pd.Index:
        """The columns of a prediction."""
        return pd.Index([self.label]) if self.classes is None else self.classes

    @property
    def label(self) -> Hashable:
        return "prediction" if self.name is None else self.name

    @property
    def width(self) -> int:
        return 1 if self.classes is None else len(self.classes)

    def as_columns(self, target: Array) -> Array:
        """The target laid out like a prediction: the number, or a 0/1 column a class."""
        if self.classes is None:
            return target[:, None]
        return np.asarray(target[:, None] == np.arange(self.width), dtype=float)

    def member_columns(self, member: str) -> list[str]:
        """What a learner's prediction is called beside others. Of two classes, only the second gets a column."""
        return [member] if self.width <= 2 else [f"{member}_{label}" for label in safe_names(self.columns)]

    def widen(self, kept: Array) -> Array:
        """A whole prediction, from the columns that `member_columns` keeps."""
        return np.column_stack([1 - kept, kept]) if self.width == 2 else kept


def read_outcome(values: pd.Series, kind: Kind | None, known: Outcome | None = None) -> tuple[Outcome, Array]:
    """The outcome, and each row's number or class position. A `known` outcome is kept if the values fit it."""
    if kind not in (None, "regression", "classification"):
        raise ValueError(f"kind={kind!r} is not known. Pass 'regression' or 'classification'.")
    if values.dtype.kind in "Mmc":
        raise ValueError(f"The outcome has dtype {values.dtype}. Convert it to real numbers, such as days.")
    name = values.name
    if name is None and known is not None:
        name = known.name
    if known is not None and known.classes is not None:
        if (codes := known.classes.get_indexer(values)).min() >= 0:
            return Outcome(name, known.classes), codes
    elif known is not None and values.dtype.kind in "fiu":
        kind = "regression"
    if (kind or _guess_kind(values)) == "classification":
        return _read_classes(values, name)
    try:
        numbers = np.array(as_floats(values))
    except (TypeError, ValueError) as error:
        raise ValueError(f"A regression needs numbers as its outcome: {error}. Pass kind='classification'.") from None
    if infinite := int(np.sum(~(np.abs(numbers) < 1e100))):
        raise ValueError(f"The outcome is infinite, or beyond 1e100, in {infinite} rows. Drop or correct those rows.")
    return Outcome(name), numbers


def _guess_kind(values: pd.Series) -> Kind:
    if values.dtype.kind not in "fiu":
        return "regression" if pd.api.types.infer_dtype(values.iloc[:100]) == "decimal" else "classification"
    numbers = as_floats(values)
    if len(pd.unique(numbers[:1000])) > AMBIGUOUS_UP_TO:
        return "regression"
    distinct = pd.unique(numbers)
    if np.isin(distinct, (0, 1)).all():
        return "classification"
    if values.dtype.kind != "f" and len(distinct) <= AMBIGUOUS_UP_TO:
        raise AmbiguousOutcome(
            f"The outcome has {len(distinct)} integer values, which could be amounts or classes. "
            "Pass kind='regression' or kind='classification'."
        )
    return "regression"


def _read_classes(values: pd.Series, name: Hashable) -> tuple[Outcome, Array]:
    codes, found = pd.factorize(values)
    if len(found) > MOST_CLASSES:
        raise ValueError(
            f"The outcome has {len(found):,} classes, and the limit is {MOST_CLASSES:,}. "
            "If it is an id, name the real outcome; if it is an amount, pass kind='regression'."
        )
    labels = pd.Index(found.tolist(), tupleize_cols=False)
    if isinstance(values.dtype, pd.CategoricalDtype):
        classes = labels[np.argsort(found.codes)]
    elif values.dtype.kind in "fiub" and set(labels) <= {0, 1}:
        classes = pd.Index([0, 1]).astype(labels.dtype)
    else:
        classes = pd.Index(sorted(labels, key=lambda label: (isinstance(label, str), label)), tupleize_cols=False)
    return Outcome(name, classes), classes.get_indexer(labels)[codes]
