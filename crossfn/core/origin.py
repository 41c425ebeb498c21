"""The identity of rows: which tables they came from, and where they stood in each."""

import secrets
from functools import partial
from typing import NamedTuple

import attrs
import numpy as np

from crossfn.core.values import Array

MOST_REMEMBERED = 16  # tables between some rows and the whole, so that endless slicing costs no more


class Source(NamedTuple):
    """A table that some rows came from."""

    key: int
    size: int
    places: Array  # where those rows stand in it


@attrs.frozen(eq=False)
class Origin:
    """`size` rows, and the tables that they were taken from: the nearest first, and the whole one last.

    >>> table = Origin(5)
    >>> table.take(np.array([4, 2, 0])).take(np.array([0, 0, 1])).places_among(table)
    array([4, 4, 2])
    """

    size: int
    sources: tuple[Source, ...] = ()
    # Unlike the identity of an object, this survives the journey to a worker.
    key: int = attrs.Factory(partial(secrets.randbits, 63))

    def take(self, positions: Array) -> "Origin":
        sources = [Source(self.key, self.size, positions)]
        sources += [Source(key, size, places[positions]) for key, size, places in self.sources]
        del sources[MOST_REMEMBERED:-1]
        return Origin(len(positions), tuple(sources))

    def lineage(self) -> list[Source]:
        """These rows as a table of their own, and then their sources."""
        return [Source(self.key, self.size, np.arange(self.size)), *self.sources]

    def places_among(self, other: "Origin") -> Array | None:
        """Where each of these rows stands among the `other` rows. None if any of them is not there."""
        lineage = self.lineage()
        for source in lineage:
            if source.key == other.key:
                return source.places
        # These rows were not taken from the others, but the two may meet in the whole table.
        ours, theirs = lineage[-1], other.lineage()[-1]
        if ours.key != theirs.key:
            return None
        place_in_other = np.full(theirs.size, -1)
        place_in_other[theirs.places] = np.arange(other.size)
        found: Array = place_in_other[ours.places]
        return found if (found >= 0).all() else None
