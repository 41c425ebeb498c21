"""What the step that made a column says of it."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TypeAlias

import attrs

CODES = ("clean", "missing", "indicator", "prevalence", "impact", "deviation")  # of a treatment
KINDS = (*CODES, "interaction", "knot", "ratio", "product", "difference", "words")


@attrs.frozen
class Variable:
    name: str
    source: Hashable
    code: str
    which: int = 0  # an indicator's slot, or an impact's class
    saw_outcome: bool = False
    is_time: bool = False  # the task's time itself, which every new row lies beyond
    is_automatic: bool = False  # one of the interactions that a treatment chose
    made_from: tuple[Hashable, ...] = ()  # the columns behind it, where `source` is not the only one

    @property
    def kind(self) -> str:
        """What `columns(codes=...)` picks it by."""
        return "interaction" if self.is_automatic else self.code


Notes: TypeAlias = Mapping[Hashable, Variable]  # by column name


def origins(names: Iterable[Hashable], notes: Notes) -> tuple[Hashable, ...]:
    """The columns `names`, and all that they were made from."""
    found = []
    for name in names:
        found.append(name)
        if name in notes:
            found += [notes[name].source, *notes[name].made_from]
    return tuple(found)
