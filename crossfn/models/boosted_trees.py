"""What the two boosters of trees share."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import attrs

from crossfn.core.values import between
from crossfn.data.numbers import Numbers
from crossfn.data.tables import dense
from crossfn.data.task import Task
from crossfn.learning.learner import Learner
from crossfn.learning.mean import Mean
from crossfn.learning.steps import doubling
from crossfn.scoring.losses import LossLike

MOST_PATH_STEPS = 800  # where it ends itself


@attrs.frozen(eq=False, repr=False)
class BoostedTrees(Learner):
    most_auto_steps: ClassVar[int]
    steps: int | Literal["auto"] = attrs.field(default="auto", validator=between(1, whole=True, also=["auto"]))
    loss: LossLike = attrs.field(default=None, kw_only=True)

    @property
    def judged_by(self) -> LossLike:
        return self.loss

    def numbers(self, task: Task) -> Numbers:
        read = Numbers.of(dense(task.x), task.categorical, self.spelling, missing=True)
        return read.holding_time(task.x, task.notes)

    def usual_path(self) -> Sequence[float]:
        return doubling(MOST_PATH_STEPS if self.steps == "auto" else self.steps)

    def most_steps(self) -> int:
        return self.most_auto_steps if self.steps == "auto" else self.steps

    def with_steps(self, steps: int) -> Learner:
        return attrs.evolve(self, steps=steps) if steps else Mean(self.loss)
