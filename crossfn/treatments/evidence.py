"""What the codes of all the columns share: the weights and the outcome, summed for each fit."""

from collections.abc import Callable
from functools import cached_property, partial

import attrs
import numpy as np

from crossfn.core.values import Array
from crossfn.data.task import Task
from crossfn.treatments.fits import Fits


def ratio(a: Array | float, b: Array) -> Array:
    """`a / b`, or 0 where there is nothing to divide by."""
    return np.asarray(a / np.where(b > 0, b, np.inf))


@attrs.frozen(eq=False)
class Target:
    """An outcome column y, less a pivot."""

    weighted: Array  # wy, for each row
    weighted_squares: Callable[[], Array]  # wy², which few codes need
    total: Array  # Σwy, for each fit
    squares: Array  # Σwy², for each fit
    serves: Array  # a mask of the fits that use this pivot


@attrs.frozen(eq=False, slots=False)
class Evidence:
    task: Task
    fits: Fits

    @cached_property
    def weights(self) -> Array | None:
        weights = self.task.weights
        return None if weights is None else ratio(weights, weights.max(initial=0))

    @property
    def squared_weights(self) -> Array | None:
        return None if self.weights is None else self.weights**2

    @property
    def live_rows(self) -> Array | None:
        return None if self.weights is None else self.weights > 0

    @cached_property
    def weight(self) -> Array:
        """Σw, for each fit. One with none has learned nothing, and its codes are 0."""
        return self.fits.totals(self.weights)

    @cached_property
    def mean_weight(self) -> Array:
        rows = self.weight if self.weights is None else self.fits.totals(self.live_rows)
        return ratio(self.weight, rows)

    def weigh(self, values: Array) -> Array:
        return values if self.weights is None else self.weights * values

    @cached_property
    def targets(self) -> list[list[Target]]:
        """For each outcome column, its versions about different pivots. Of two classes, the second is the column."""
        if not self.task.classes:
            return [self._about_pivots()]
        width = len(self.task.classes)
        classes = range(width) if width > 2 else [1]
        return [[self._of_class(position)] for position in classes]

    def _of_class(self, position: int) -> Target:
        return self._target((self.task.target == position).astype(float))

    def _target(self, values: Array) -> Target:
        weighted = self.weigh(values)
        total = self.fits.totals(weighted)
        squares = total if self.task.classes else self.fits.totals(weighted * values)
        return Target(
            weighted, partial(np.multiply, weighted, values), total, squares, np.ones(self.fits.count, dtype=bool)
        )

    def _about_pivots(self) -> list[Target]:
        """Sums of squares cancel when an outcome is far from 0, so there a fit first subtracts one of its own outcomes.

        A pivot shared by all fits would carry a held-out outcome into their rounding.
        """
        y = self.task.target
        raw = self._target(y)
        needs_pivot = raw.total**2 > (1 - 1e-4) * raw.squares * self.weight  # mean² is nearly all of the mean square
        versions = [] if needs_pivot.all() else [attrs.evolve(raw, serves=~needs_pivot)]
        is_candidate = self.task.row_weights() > 0
        while needs_pivot.any():
            row = int(is_candidate.argmax())
            in_its_block = self.fits.block == self.fits.block[row]
            served = needs_pivot & (self.fits.totals(in_its_block) > 0)
            if served.any():
                versions.append(attrs.evolve(self._target(y - y[row]), serves=served))
            needs_pivot &= ~served
            is_candidate &= ~in_its_block
        return versions
