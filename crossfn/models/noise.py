"""When a booster has only noise left to fit, as its training loss alone can tell."""

from collections.abc import Sequence

import attrs

from crossfn.data.task import Task

WINDOW = 10  # steps, over which a gain is measured


@attrs.frozen
class NoiseFloor:
    """On pure noise, each leaf of each tree still takes about 1 / rows of the loss away.

    For classes it takes a fixed amount a class instead, which shrinks only slowly as the training rows are learned.
    """

    per_step: float
    most: float  # as a part of the loss. A few rows would otherwise stop it at once
    for_classes: bool

    @staticmethod
    def of(task: Task, rate: float, leaves: float) -> "NoiseFloor":
        scores = max(len(task.classes) - 1, 1)
        return NoiseFloor(rate * leaves * scores / len(task), rate / 5, bool(task.classes))

    def is_reached(self, losses: Sequence[float]) -> bool:
        """From the training loss at the start, and after each `WINDOW` steps since."""
        if len(losses) < 2:
            return False
        first, before, now = abs(losses[0]), losses[-2], losses[-1]
        if abs(now) <= 1e-4 * first:
            return True
        unit = (abs(now) / first) ** 0.5 if self.for_classes else abs(now)
        return (before - now) / WINDOW < min(self.per_step * unit, self.most * abs(now))
