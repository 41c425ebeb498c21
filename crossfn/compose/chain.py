"""Chains: each step learns from what the steps before it hand on."""

from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from crossfn.compose.beside import Beside
from crossfn.compose.hand_on import hand_on
from crossfn.compose.steps import Steps, TwoSteps
from crossfn.core.scheduling import Parts
from crossfn.data.tables import Table
from crossfn.data.task import Task
from crossfn.learning.crossed import with_every_class
from crossfn.learning.learner import Gives, Learner
from crossfn.learning.link import Link
from crossfn.learning.model import Model


@attrs.frozen(eq=False, repr=False)
class Chain(TwoSteps):
    def fit(self, task: Task) -> Steps:
        handed, before = hand_on(self.first, task, self.link)
        return Steps(before, self.last.fit(with_every_class(task, handed)))

    def settle(self, task: Task) -> Learner:
        if self.gives in (Gives.PREDICTION, Gives.SELECTION):
            return Learner.settle(self, task)
        first = self.first if self.first.gives is Gives.SELECTION else self.first.settle(task)
        handed, _ = hand_on(first, _blinded(task).nested(), self.link)
        return attrs.evolve(self, first=first, last=self.last.settle(handed))


def _blinded(task: Task) -> Task:
    """The task with a made-up outcome, so that settling can run the earlier steps and still see only predictors."""
    if task.outcome is None:
        return task
    noise = np.random.default_rng(0).permutation(len(task))
    return task.replace(target=noise % task.outcome.width if task.classes else noise.astype(float))


@attrs.frozen(eq=False, repr=False)
class Shared(Chain):
    """Predictors side by side, behind steps that are fitted once for all of them."""

    first: Learner
    last: Beside
    link: Link

    @property
    def learners(self) -> dict[str, Learner]:
        return self.last.learners

    @property
    def names(self) -> list[str]:
        return self.last.names

    def only(self, names: Iterable[str]) -> "Shared":
        return Shared(self.first, self.last.only(names), self.link)

    def apart(self) -> list["Shared"]:
        return [Shared(self.first, member, self.link) for member in self.last.apart()]

    def parts(self) -> Parts[Task, Table]:
        return Parts(self.apart(), self.last.join_outputs, overlap=True)

    def join_models(self, models: Sequence[Model]) -> Steps:
        return Steps(models[0].before, self.last.join_models([model.last for model in models]))
