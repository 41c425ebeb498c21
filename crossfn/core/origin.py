"""The identity of rows: which table they came from, and where they stood in it."""

import uuid
from collections.abc import Iterator

import attrs
import numpy as np

from crossfn.core.values import Array


@attrs.frozen(eq=False)
class Origin:
    """`size` rows: a whole table, or the rows at `positions` of a `parent`.

    >>> table = Origin(5)
    >>> table.take(np.array([4, 2, 0])).take(np.array([0, 0, 1])).places_among(table)
    array([4, 4, 2])
    """

    size: int
    # Unlike the identity of an object, this survives the journey to a worker.
    table: uuid.UUID = attrs.Factory(uuid.uuid4)
    parent: "Origin | None" = None
    positions: Array | None = None

    def take(self, positions: Array) -> "Origin":
        return Origin(len(positions), self.table, self, positions)

    def lineage(self) -> Iterator["Origin"]:
        """These rows, then those that they were taken from, and so on up to the whole table."""
        yield self
        if self.parent is not None:
            yield from self.parent.lineage()

    def places_among(self, other: "Origin") -> Array | None:
        """Where each of these rows stands among the `other` rows. None if any of them is not there."""
        if other.table != self.table:
            return None
        places = np.arange(self.size)
        for ancestor in self.lineage():
            if ancestor is other:
                return places
            if ancestor.positions is not None:
                places = ancestor.positions[places]
        # `other` is no ancestor, so the two meet in the whole table.
        *_, whole = other.lineage()
        place_in_other = np.full(whole.size, -1)
        place_in_other[other.places_among(whole)] = np.arange(other.size)
        found: Array = place_in_other[places]
        return found if (found >= 0).all() else None
