"""The models of chains and of stacks."""

from collections.abc import Hashable, Mapping
from typing import Any

import attrs
import pandas as pd

from crossfn.learning.beside import SideBySide, merged
from crossfn.learning.model import Average, Model, shown_from
from crossfn.learning.outcome import Outcome
from crossfn.learning.tables import Table


@attrs.frozen(eq=False, repr=False)
class Steps(Model):
    """The model of a chain. It shows the attributes of its last step."""

    before: Model
    last: Model

    @property
    def steps(self) -> tuple[Model, ...]:
        return (*(self.before.steps if isinstance(self.before, Steps) else [self.before]), self.last)

    def apply(self, x: Table) -> Table:
        output = self.last.apply(self.before.apply(x))
        if isinstance(x, pd.DataFrame) and isinstance(output, pd.DataFrame):
            output.index = x.index  # a sparse step in between has no index to pass on
        return output

    def predicted(self) -> Outcome | None:
        return self.last.predicted()

    def column_notes(self) -> Mapping[Hashable, Any]:
        return {**self.before.column_notes(), **self.last.column_notes()}

    def __getattr__(self, name: str) -> Any:
        is_of_a_stack = name in ("frame", "members", "leaderboard") and hasattr(self.before, "leaderboard")
        return shown_from(self, "before" if is_of_a_stack else "last", name)

    def __repr__(self) -> str:
        return " >> ".join(map(repr, self.steps))


@attrs.frozen(eq=False, repr=False)
class Stacked(Steps):
    """The model of a stack: its out-of-fold predictions, the members that it uses, and how each of them did."""

    frame: pd.DataFrame
    _used: list[str]
    leaderboard: pd.DataFrame

    @property
    def members(self) -> dict[str, Model]:
        return {name: member(self.before, name) for name in self._used if name in self.leaderboard.index}

    def _repr_html_(self) -> str:
        return str(self.leaderboard.to_html())


def merged_steps(models: list[Steps]) -> Steps:
    return Steps(models[0].before, merged([model.last for model in models]))  # type: ignore[misc]


def _at_members(model: Model, change: Any) -> Model:
    """`model`, with `change` applied to the members at its end."""
    if isinstance(model, Average):
        return Average(tuple(_at_members(one, change) for one in model.models))
    if isinstance(model, Steps):
        return Steps(model.before, _at_members(model.last, change))
    return change(model.members)  # type: ignore[no-any-return]


def only(model: Model, names: list[str]) -> Model:
    return _at_members(model, lambda members: SideBySide({name: members[name] for name in names}))


def member(model: Model, name: str) -> Model:
    return _at_members(model, lambda members: members[name])
