"""Last steps, which take one learner's probabilities and improve on them."""

from typing import Any, ClassVar

import attrs
import pandas as pd

from crossfn.compose.chain import Chain
from crossfn.compose.steps import Steps
from crossfn.core.values import Array
from crossfn.data.outcome import Outcome
from crossfn.data.tables import Table, names_of
from crossfn.data.task import Task
from crossfn.learning.learner import Learner
from crossfn.learning.model import Model, Predictor, finite, prediction_values
from crossfn.learning.program import Program
from crossfn.scoring.losses import LossLike


class Finishing(Learner):
    """A step whose predictors are one learner's probabilities."""

    is_cached = False
    is_final: ClassVar[bool] = False  # whether another step would undo it

    @property
    def learns(self) -> bool:
        """Whether it needs the probabilities to be fitted. If not, the learner before it is not crossed."""
        return True

    def need_classes(self, task: Task) -> Outcome:
        outcome = task.need_outcome(f"{self.spelling}()")
        if outcome.width < 2:
            raise ValueError(
                f"{self.spelling}() is for two or more classes, and the outcome is not. Leave it out, or check the "
                "Task's kind=."
            )
        return outcome

    def probabilities(self, task: Task) -> Array:
        outcome = self.need_classes(task)
        if names_of(task.x).tolist() != outcome.columns.tolist():
            raise ValueError(f"{self!r} takes one learner's probabilities. Put it last: learner >> {self!r}.")
        return finite(prediction_values(task.x, outcome, "The learner"), f"before {self!r}")


@attrs.frozen(eq=False, repr=False)
class Finished(Chain):
    """`first >> last`, where `last` is one or more finishing steps."""

    def fit(self, task: Task) -> "FinishedModel":
        if isinstance(self.last, Finishing):
            self.last.need_classes(task)  # which should not wait for the fits
            if not self.last.learns and self.link.refits(task):
                return FinishedModel(self.first.fit(task), self.last.fit(task))
        steps = Chain.fit(self, task)
        return FinishedModel(steps.before, steps.last)

    @property
    def judged_by(self) -> LossLike:
        return self.first.judged_by

    def label(self) -> str:
        return f"{self.first.label()}_{self.last.label()}"


@attrs.frozen(eq=False, repr=False)
class FinishedModel(Steps):
    """It shows the attributes of the learner's model too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return Steps.__getattr__(self, name)
        except AttributeError:
            return Steps(self.last, self.before).__getattr__(name)


def unfinished(model: Model) -> Model:
    return model.before if isinstance(model, FinishedModel) else model


@attrs.frozen(eq=False, repr=False)
class FromProbabilities(Predictor):
    """The model of a finishing step."""

    def finish(self, probabilities: Array) -> Array:
        return probabilities

    def compute(self, x: Table) -> Array:
        return self.finish(prediction_values(x, self.outcome, "The learner"))

    def program(self, names: pd.Index | None) -> Program | None:
        return Program(self.finish, names) if names is not None and names.equals(self.outcome.columns) else None
