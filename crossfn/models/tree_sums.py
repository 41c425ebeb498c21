"""The model of a booster of trees: a score that each step adds to."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import attrs
import numpy as np

from crossfn.core.values import Array
from crossfn.data.tables import Table
from crossfn.learning.model import Model, Stages
from crossfn.learning.program import ROWS_AT_ONCE
from crossfn.learning.steps import Cumulative
from crossfn.scoring.losses import Loss

TREES_BY_ROWS = 2**16  # at once, which keeps the work in the processor's cache


@attrs.frozen(eq=False, repr=False)
class TreeSum(Cumulative):
    loss: Loss
    start: Array

    def adding(self, x: Array) -> Callable[[int, int], Array]:
        """A function from a range of steps to what they add to the scores of `x`."""
        raise NotImplementedError

    def compute(self, x: Table) -> Array:
        (prediction,) = self.along(x, [self])
        return prediction

    def along(self, x: Table, shorter: Sequence[Model]) -> list[Array]:
        lengths = sorted({model.length for model in shorter})
        batches = [x[first : first + ROWS_AT_ONCE] for first in range(0, max(len(x), 1), ROWS_AT_ONCE)]
        by_length = dict(zip(lengths, zip(*(self._after(batch, lengths) for batch in batches))))
        return [np.concatenate(by_length[model.length]) for model in shorter]

    def stages(self, x: Table) -> Stages:
        steps = range(1, self.length + 1)
        return zip(steps, self._after(self.read(x), steps))

    def _after(self, x: Array, lengths: Iterable[int]) -> Iterator[Array]:
        added = self.adding(x)
        score = np.repeat(self.start[None], len(x), axis=0)
        at_once = max(TREES_BY_ROWS // max(len(x), 1), 1)
        done = 0
        for length in lengths:
            for first in range(done, length, at_once):
                score += added(first, min(first + at_once, length))
            done = length
            yield self.loss.predict(score.copy())
