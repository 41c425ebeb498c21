"""One step after another: the recipe, and its model."""

from collections.abc import Sequence
from typing import Any

import attrs
import pandas as pd

from crossfn.core.values import Array
from crossfn.data.outcome import Outcome
from crossfn.data.tables import Table
from crossfn.data.variable import Notes
from crossfn.learning.drift import ColumnRead
from crossfn.learning.learner import Gives, Learner
from crossfn.learning.link import Link
from crossfn.learning.model import Model, Stages, shown_from
from crossfn.learning.picked import Picked
from crossfn.learning.program import Program

_TAKE_A_TABLE = ("decision_function", "predict_log_proba", "score", "transform")


@attrs.frozen(eq=False, repr=False)
class TwoSteps(Learner):
    """`first >> last`. A longer chain has the earlier steps in `first`."""

    is_cached = False
    first: Learner
    last: Learner
    link: Link

    @property
    def gives(self) -> Gives:
        if self.last.gives is Gives.PLAIN and self.first.gives is not Gives.PLAIN:
            return Gives.CODES  # columns picked from an earlier step's output may have seen the outcome
        return self.last.gives

    @property
    def needs_no_past(self) -> bool:
        return self.first.gives is Gives.PLAIN and self.last.needs_no_past

    @property
    def chooses(self) -> bool:
        return self.last.chooses

    def label(self) -> str:
        return self.last.label()

    def __repr__(self) -> str:
        return written_link(repr(self.first), repr(self.last), self.link)


def written_link(first: str, last: str, link: Link) -> str:
    if options := link.options():
        return f"chain({', '.join([first, last, *options])})"
    return f"{first} >> {last}"


@attrs.frozen(eq=False, repr=False)
class Steps(Model):
    """The model of a chain. It shows the attributes of its last step."""

    before: Model
    last: Model

    @property
    def steps(self) -> tuple[Model, ...]:
        earlier, later = (part.steps if isinstance(part, Steps) else (part,) for part in (self.before, self.last))
        return (*earlier, *later)

    def apply(self, x: Table) -> Table:
        output = self.last.apply(self.before.apply(x))
        if isinstance(x, pd.DataFrame) and isinstance(output, pd.DataFrame):
            output.index = x.index  # a sparse step in between has no index to pass on
        return output

    def program(self, names: pd.Index | None) -> Program | None:
        before = self.before.program(names)
        last = None if before is None else self.last.program(before.names)
        if before is None or last is None:
            return None
        return Program(lambda x: last.run(before.run(x)), last.names)

    def decide(self, x: Table) -> Array:
        return self.last.decide(self.before.apply(x))

    def cutoff(self) -> float | None:
        return self.last.cutoff()

    def stages(self, x: Table) -> Stages:
        stages: Stages = self.last.stages(self.before.apply(x))
        return stages

    def predicted(self) -> Outcome | None:
        return self.last.predicted()

    def columns_read(self) -> Sequence[ColumnRead]:
        reads = self.before.columns_read()
        if isinstance(self.before, Picked):  # the columns are still the table's own when the next step reads them
            return [*self.last.columns_read(), *(read for read in reads if read.read_as == "dropped")]
        return reads

    def column_notes(self) -> Notes:
        return {**self.before.column_notes(), **self.last.column_notes()}

    def __getattr__(self, name: str) -> Any:
        if name in _TAKE_A_TABLE:
            raise AttributeError(f"A chain has no {name}(), which would skip its earlier steps. Use model(x).")
        is_of_a_stack = name in ("frame", "members", "leaderboard") and hasattr(self.before, "leaderboard")
        return shown_from(self, "before" if is_of_a_stack else "last", name)

    def __repr__(self) -> str:
        return " >> ".join(map(repr, self.steps))
