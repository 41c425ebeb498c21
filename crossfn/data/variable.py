"""What the step that made a column says of it."""

from collections.abc import Hashable, Mapping
from typing import TypeAlias

import attrs


@attrs.frozen
class Variable:
    name: str
    source: Hashable
    code: str
    which: int = 0  # an indicator's slot, or an impact's class
    saw_outcome: bool = False
    is_time: bool = False  # the task's time itself, which every new row lies beyond
    is_automatic: bool = False  # one of the interactions that a treatment chose

    @property
    def kind(self) -> str:
        """What `columns(codes=...)` picks it by."""
        return "interaction" if self.is_automatic else self.code


Notes: TypeAlias = Mapping[Hashable, Variable]  # by column name
