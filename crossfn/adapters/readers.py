"""A task's table, and every later one, in the form that an estimator takes."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import attrs
import numpy as np
import pandas as pd

from crossfn.adapters.anatomy import first_step, is_a, settings_of, tags_of
from crossfn.adapters.boosters import library_of
from crossfn.core.labels import plain
from crossfn.core.values import Array, listing
from crossfn.data.columns import Columns
from crossfn.data.levels import Levels, find_levels
from crossfn.data.measures import Measure, measures
from crossfn.data.names import Inputs, safe_names
from crossfn.data.tables import Table, as_frame, names_of, own_copy
from crossfn.data.task import Task
from crossfn.data.text_columns import as_strings
from crossfn.learning.drift import ColumnRead, all_alike

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


@attrs.frozen(eq=False, slots=False)
class Reader:
    """Matches columns by name, and gives a record or a loosely typed batch the types that training had."""

    inputs: Inputs
    dtypes: Mapping[Hashable, pd.CategoricalDtype] = attrs.Factory(dict)

    def __call__(self, x: Table) -> Table:
        x = own_copy(self.inputs(x))
        for name, dtype in self.dtypes.items():
            values = as_frame(x)[name]
            if values.dtype != dtype or not values.cat.categories.equals(dtype.categories):
                # Training's categories keep their codes, and new ones come after them.
                new = pd.Index(values.dropna().astype(object).unique()).difference(dtype.categories, sort=False)
                categories = dtype.categories.append(new) if len(new) else dtype.categories
                x[name] = pd.Categorical(values.astype(object), categories, dtype.ordered)  # type: ignore[call-overload]
        return x

    def columns_read(self) -> list[ColumnRead]:
        return all_alike(self.inputs.names)


@attrs.frozen(eq=False, slots=False)
class OneColumn(Reader):
    """For an estimator of one number or one text a row."""

    column: Hashable = None
    is_text: bool = False

    def __call__(self, x: Table) -> Array:
        values = as_frame(self.inputs(x))[self.column]
        if self.is_text:
            return as_strings(values)
        return np.array(values.infer_objects())


@attrs.frozen(eq=False, slots=False)
class AllNumbers(Reader):
    """For a booster that was trained on numbers alone. It refuses a batch in which a gap has made objects of some."""

    def __call__(self, x: Table) -> pd.DataFrame:
        frame = as_frame(self.inputs(x)).copy(deep=False)
        for name in [name for name, dtype in frame.dtypes.items() if dtype.kind not in "fiub"]:
            frame[name] = Measure(name).read(Columns({name: frame[name]}))
        return frame


@attrs.frozen(eq=False, slots=False)
class Native(Reader):
    """For a booster: levels as categories under training's codes, and dates or spelled numbers as numbers."""

    levels: Mapping[Hashable, Levels] = attrs.Factory(dict)
    numbers: Mapping[Hashable, Measure] = attrs.Factory(dict)
    missing_is_a_level: bool = False  # for CatBoost, which takes none
    texts: Sequence[Hashable] = ()
    renamed: Mapping[Hashable, str] = attrs.Factory(dict)

    def __call__(self, x: Table) -> pd.DataFrame:
        frame = as_frame(self.inputs(x))
        columns = dict(frame.items())
        typed = Columns(columns)
        for name, levels in self.levels.items():
            slots = levels.read(typed)
            if not self.missing_is_a_level:  # an unseen level is then missing too
                slots = np.where(slots == levels.size - 1, 0, slots) - 1
            columns[name] = pd.Categorical.from_codes(slots, dtype=self._categories[name], validate=False)
        for name, measure in self.numbers.items():
            if not (isinstance(columns[name].dtype, np.dtype) and columns[name].dtype.kind in "fiub"):
                columns[name] = measure.read(typed)
        for name in self.texts:
            columns[name] = as_strings(columns[name])
        names = [self.renamed.get(name, str(name)) for name in columns]
        arrays = [getattr(column, "array", column) for column in columns.values()]
        return pd.DataFrame(dict(zip(names, arrays)), frame.index)

    @cached_property
    def _categories(self) -> dict[Hashable, pd.CategoricalDtype]:
        labels = {name: [str(plain(level)) for level in levels.known.tolist()] for name, levels in self.levels.items()}
        if self.missing_is_a_level:
            labels = {name: ["(no value)", *known, "(never seen)"] for name, known in labels.items()}
        return {name: pd.CategoricalDtype(known) for name, known in labels.items()}

    def columns_read(self) -> list[ColumnRead]:
        read_as = dict.fromkeys(self.levels, "levels") | {name: one.role for name, one in self.numbers.items()}
        return [ColumnRead(name, read_as.get(name, "as it is")) for name in self.inputs.names.tolist()]


def reader_for(estimator: "BaseEstimator", task: Task) -> Reader:
    entry = first_step(estimator)
    tags = tags_of(entry)
    if tags is not None and not tags.input_tags.two_d_array:
        return _one_column(type(entry).__name__, task, is_text=tags.input_tags.string)
    if library_of(entry).takes_categories and isinstance(task.x, pd.DataFrame):
        return _native(entry, task)
    dtypes = task.x.dtypes.items() if isinstance(task.x, pd.DataFrame) else ()
    return Reader(Inputs.of(task.x), {name: kind for name, kind in dtypes if isinstance(kind, pd.CategoricalDtype)})


def takes_raw_columns(estimator: "BaseEstimator") -> bool:
    """Whether it reads text and categories itself."""
    entry = first_step(estimator)
    tags = tags_of(entry)
    takes_text = tags is not None and (tags.input_tags.string or tags.input_tags.categorical)
    return takes_text or library_of(entry).takes_categories or is_a(entry, "ColumnTransformer")


def _one_column(who: str, task: Task, *, is_text: bool) -> OneColumn:
    names = names_of(task.x).tolist()
    is_two_probabilities = len(names) == 2 and tuple(names) == task.classes
    if len(names) != 1 and not is_two_probabilities:
        raise ValueError(f"{who} takes one column, and gets {listing(names)}. Put columns([name]) >> in front.")
    return OneColumn(Inputs.of(task.x), column=names[-1], is_text=is_text)


def _native(booster: "BaseEstimator", task: Task) -> Reader:
    library, settings = library_of(booster), settings_of(booster)
    names = task.x.columns.tolist()
    declared = {*task.categorical, *library.declared_categories(settings, names)}
    renamed = {name: safe for name, safe in zip(names, safe_names(names)) if set(str(name)) & set(library.forbidden)}
    is_all_numbers = all(isinstance(kind, np.dtype) and kind.kind in "fiub" for kind in task.x.dtypes)
    if is_all_numbers and not declared and not renamed:
        return AllNumbers(Inputs.of(task.x))
    left_alone = library.left_alone(settings, names)
    levels, numbers = {}, {}
    for name, values in task.x.items():
        if name in left_alone:
            continue
        spelling = task.readings[name].spelling if name in task.readings else None
        found = [] if name in declared else measures(values, spelling)
        if found:
            numbers[name] = found[0]
        else:
            levels[name] = _in_order(values)
    texts = library.declared_text(settings, names)
    return Native(Inputs.of(task.x), {}, levels, numbers, library.missing_is_a_level, texts, renamed)


def _in_order(values: pd.Series) -> Levels:
    """The levels in the order that the category dtype gives them, so that a booster breaks ties as it would alone."""
    levels, _ = find_levels(values)
    known = levels.known
    if isinstance(values.dtype, pd.CategoricalDtype):
        order = np.argsort(values.cat.categories.get_indexer(known))
    else:
        order = known.astype(str).argsort() if known.dtype == object else known.argsort()
    return attrs.evolve(levels, known=known[order])
