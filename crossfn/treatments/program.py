"""A treatment as a few operations on whole blocks of columns, so that one record does not pay for each variable."""

from typing import NamedTuple

import attrs
import numpy as np

from crossfn.core.values import Array
from crossfn.data.columns import Columns
from crossfn.data.fence import Fence
from crossfn.data.measures import Measure, within_limit
from crossfn.treatments.design import Design, Field, scaled, write_clean

NO_FENCE = Fence(-np.inf, -np.inf, np.inf, np.inf)


class _Block(NamedTuple):
    """The variables of some codes."""

    fields: Array  # which each is made from, among the fields of numbers or among those of levels
    places: Array  # among all the variables


def _block(design: Design, fields: list[Field], *codes: str) -> tuple[_Block, list[Array]]:
    """With what each of them has learned or, for an indicator, its slot."""
    place = {variable.name: at for at, variable in enumerate(design.schema.variables)}
    chosen = [(at, one) for at, field in enumerate(fields) for one in field.variables if one.code in codes]
    sources = np.array([at for at, _ in chosen], dtype=np.intp)
    places = np.array([place[one.name] for _, one in chosen], dtype=np.intp)
    return _Block(sources, places), [design.learned.get(one.name, np.array([one.which])) for _, one in chosen]


class Blocks:
    def __init__(self, design: Design) -> None:
        of_numbers = [field for field in design.schema.fields if isinstance(field.reader, Measure)]
        of_levels = [field for field in design.schema.fields if not isinstance(field.reader, Measure)]
        measures = [field.reader for field in of_numbers if isinstance(field.reader, Measure)]
        # Fold models differ in their limits and fences, and share the reading that comes before those.
        self.readers = [(repr(attrs.evolve(one, limit=None, fence=None)), one.read_unlimited) for one in measures]
        self.limits = np.reshape([one.limit or np.inf for one in measures], (-1, 1))
        self.fence = Fence(*np.reshape([one.fence or NO_FENCE for one in measures], (-1, 4)).T[:, :, None])
        self.levels = [field.reader for field in of_levels]
        self.width = len(design.schema.variables)
        self.scaling = design.scaling

        self.clean, learned = _block(design, of_numbers, "clean")
        self.fills = np.reshape(learned, (-1, 3)).T[:, :, None]
        self.missing, _ = _block(design, of_numbers, "missing")
        self.indicators, learned = _block(design, of_levels, "indicator")
        self.slots = np.reshape(learned, (-1, 1))
        self.coded, learned = _block(design, of_levels, "prevalence", "impact", "deviation")
        self.codes = np.concatenate([np.zeros(0), *learned])
        self.starts = np.cumsum([0, *map(len, learned)])[:-1, None]

    def __call__(self, columns: Columns) -> Array:
        rows = len(columns.raw)
        table = np.empty((self.width, rows))
        if self.readers:
            numbers = np.array([columns.shared(key, read) for key, read in self.readers])
            numbers = self.fence.tamed(within_limit(numbers, self.limits))
            clean = np.empty((len(self.clean.fields), rows))
            write_clean(numbers[self.clean.fields], *self.fills, out=clean)
            table[self.clean.places] = clean
            table[self.missing.places] = ~np.isfinite(numbers[self.missing.fields])
        if self.levels:
            slots = np.array([reader.read(columns) for reader in self.levels])
            table[self.indicators.places] = slots[self.indicators.fields] == self.slots
            table[self.coded.places] = self.codes.take(slots[self.coded.fields] + self.starts)
        return scaled(table, self.scaling).T
