"""What is being predicted: a number, or one of a fixed list of classes."""

from collections.abc import Hashable
from functools import cached_property
from typing import Literal, TypeAlias

import attrs
import numpy as np
import pandas as pd

from crossfn.core.labels import distinct_labels
from crossfn.core.messages import warn
from crossfn.core.roles import complete
from crossfn.core.spelling.choice import examine
from crossfn.core.values import Array, listing
from crossfn.data.names import safe_names
from crossfn.data.numbers import as_floats, role_numbers
from crossfn.data.text_columns import is_mixed

Kind: TypeAlias = Literal["regression", "classification"]
MOST_CLASSES = 1000
AMBIGUOUS_UP_TO = 20
_SAY_WHICH = "Pass kind='regression' or kind='classification'."


class AmbiguousOutcome(ValueError):
    """A few integers, which could be amounts or classes."""


@attrs.frozen(eq=False, slots=False)
class Outcome:
    name: Hashable
    classes: pd.Index | None = None
    positive: int | None = None  # the position of the class that the user named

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

    @property
    def about(self) -> int:
        """The position of the class that metrics and thresholds are about. Of two, it is by default the second."""
        return self.width - 1 if self.positive is None else self.positive

    def with_positive(self, label: Hashable) -> "Outcome":
        if self.classes is None:
            raise ValueError(
                f"positive={label!r} names a class, and the outcome is a number. Leave it out, or pass "
                "kind='classification'."
            )
        known = self.classes.tolist()
        if pd.api.types.is_list_like(label) or label not in known:
            raise ValueError(f"positive={label!r} is not a class of the outcome. Pass one of {listing(known, 12)}.")
        return attrs.evolve(self, positive=known.index(label))

    def choices(self, prediction: Array, cutoff: float | None = None) -> Array:
        """The most probable class. With a `cutoff`, the positive class where it is that probable, and else another."""
        if cutoff is None:
            return np.asarray(prediction.argmax(axis=1))
        votes = prediction.copy()
        votes[:, self.about] = np.where(prediction[:, self.about] >= cutoff, np.inf, -np.inf)
        return np.asarray(votes.argmax(axis=1))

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


def read_outcome(values: pd.Series, kind: Kind | None) -> tuple[Outcome, Array]:
    """The outcome, and each row's number or class position."""
    if kind not in (None, "regression", "classification"):
        raise ValueError(f"kind={kind!r} is not known. Pass 'regression' or 'classification'.")
    if kind is None and values.dtype.kind in "OU" and not isinstance(values.dtype, pd.CategoricalDtype):
        values = _spelled_numbers(values)
    if values.dtype.kind not in "Mmc" and (kind or _guess_kind(values)) == "classification":
        return _read_classes(values)
    numbers = role_numbers("outcome", values, "numbers, as a regression needs numbers, or pass kind='classification'")
    if infinite := int(np.sum(~(np.abs(numbers) < 1e100))):
        raise ValueError(f"The outcome is infinite, or beyond 1e100, in {infinite} rows. Drop or correct those rows.")
    return Outcome(values.name), numbers


def reread_outcome(values: pd.Series, known: Outcome, target: Array) -> tuple[Outcome, Array]:
    """New values in place of `target`. They keep its kind and classes if they fit them."""
    is_other_column = values.name is not None and values.name != known.name
    if values.name is None:
        values = values.rename(known.name)
    if known.classes is not None:
        codes = known.classes.get_indexer(values)
        is_whole = not is_other_column or len(np.unique(codes)) == known.width
        if codes.min() >= 0 and is_whole:
            return attrs.evolve(known, name=values.name), codes
    elif values.dtype.kind in "fiu":
        is_new_flag = len(values) > 2 and _is_flag(as_floats(values)) and not _is_flag(target)
        return read_outcome(values, "classification" if is_new_flag else "regression")
    return read_outcome(values, None)


def _is_flag(numbers: Array) -> bool:
    return bool(np.isin(numbers, (0, 1)).all())


def _spelled_numbers(values: pd.Series) -> pd.Series:
    """Text that spells numbers, as numbers. A few such labels, each in several rows, stay classes."""
    if pd.api.types.infer_dtype(values.iloc[:100]) == "decimal":
        return values.astype(float)
    reading = examine(values)
    if reading.spelling is None and reading.doubt is None:
        return values
    count = values.nunique()
    if reading.spelling is None and count > AMBIGUOUS_UP_TO:
        raise ValueError(f"The outcome {reading.doubt}, or pass kind='classification'.")
    if reading.spelling is None:
        warn(f"The outcome is read as classes. It {reading.doubt}, or pass kind='classification'.")
        return values
    if count > min(AMBIGUOUS_UP_TO, len(values) / 2):
        return complete("outcome", values, reading)
    odd = values[reading.typed.isna().to_numpy()].unique()
    if len(odd):
        warn(f"The outcome holds {listing(odd)} among numbers, and all are classes. Drop those rows. {_SAY_WHICH}")
    elif reading.typed.dtype.kind == "f" and not is_mixed(values):
        warn(f"The outcome has {count} values such as {listing(values.iloc[:1])}, which are classes. {_SAY_WHICH}")
    return values


def _guess_kind(values: pd.Series) -> Kind:
    if values.dtype.kind not in "fiu":
        return "classification"
    numbers = as_floats(values)
    if len(pd.unique(numbers[:1000])) > AMBIGUOUS_UP_TO:
        return "regression"
    distinct = pd.unique(numbers)
    if _is_flag(distinct):
        return "classification"
    if len(distinct) > AMBIGUOUS_UP_TO:
        return "regression"
    if values.dtype.kind != "f":
        raise AmbiguousOutcome(
            f"The outcome has {len(distinct)} integer values, which could be amounts or classes. {_SAY_WHICH}"
        )
    if 1 < len(distinct) <= len(values) / 2 and (distinct == distinct.round()).all():
        warn(f"The outcome has {len(distinct)} whole numbers, which are read as amounts. {_SAY_WHICH}")
    return "regression"


def _read_classes(values: pd.Series) -> tuple[Outcome, Array]:
    codes, found = distinct_labels(values)
    if len(found) > MOST_CLASSES:
        raise ValueError(
            f"The outcome has {len(found):,} classes, and the limit is {MOST_CLASSES:,}. "
            "If it is an id, name the real outcome; if it is an amount, pass kind='regression'."
        )
    labels = pd.Index(found.tolist(), tupleize_cols=False)
    if isinstance(values.dtype, pd.CategoricalDtype):
        classes = labels[np.argsort(values.cat.categories.get_indexer(found))]
    elif values.dtype.kind in "fiub" and set(labels) <= {0, 1}:
        classes = pd.Index([0, 1]).astype(labels.dtype)
    else:
        classes = pd.Index(sorted(labels, key=lambda label: (isinstance(label, str), label)), tupleize_cols=False)
    return Outcome(values.name, classes), classes.get_indexer(labels)[codes]
