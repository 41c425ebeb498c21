"""Several models' outputs as one table, and their predictions read back from it."""

from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from operator import methodcaller

import attrs
import numpy as np
import pandas as pd
import toolz

from crossfn.compose.steps import Steps
from crossfn.core.foreign import is_sparse
from crossfn.core.values import Array
from crossfn.data.names import refuse_repeats
from crossfn.data.outcome import Outcome
from crossfn.data.tables import Table, as_frame, index_of, names_of
from crossfn.data.variable import Notes
from crossfn.learning.drift import ColumnRead
from crossfn.learning.model import Average, Model, finite, is_prediction, programs, read_by_any
from crossfn.learning.program import Program, beside_each_other, no_rows, picking
from crossfn.learning.steps import Cumulative

STAGE = "@"  # between a member's name and a point of its path


@attrs.frozen(eq=False, repr=False)
class SideBySide(Model):
    members: dict[str, Model]

    def member(self, name: str) -> Model:
        if name in self.members:
            return self.members[name]
        owner, _, point = name.rpartition(STAGE)
        return at_members(self.members[owner], lambda stages: stages.members[STAGE + point])

    def only(self, names: Iterable[str]) -> "SideBySide":
        kept = {}
        for owner, stages in by_owner(names, self.members).items():
            model = self.members[owner]
            kept[owner] = model if stages == [""] else at_members(model, methodcaller("only", stages))
        return type(self)(kept)

    def apply(self, x: Table) -> Table:
        outputs = {}
        for name, member in self.members.items():
            with naming(name):
                outputs[name] = under_name(name, member, member.apply(x))
        return side_by_side(outputs)

    def program(self, names: pd.Index | None) -> Program | None:
        parts = programs(self.members.values(), names)
        if parts is None:
            return None
        empty = [under_name(*member, no_rows(part.names)) for member, part in zip(self.members.items(), parts)]
        firsts = [len(part.names) - output.shape[1] for part, output in zip(parts, empty)]  # of two classes, the second

        def run(x: object) -> Array:
            return beside_each_other(*(part.run(x)[:, first:] for part, first in zip(parts, firsts)))

        return Program(run, names_of(side_by_side(dict(zip(self.members, empty)))))

    def column_sources(self) -> Sequence[Hashable] | None:
        sources = [member.column_sources() for member in self.members.values()]
        return None if None in sources else list(toolz.concat(sources))

    def columns_read(self) -> Sequence[ColumnRead]:
        return read_by_any(self.members.values())

    def column_notes(self) -> Notes:
        # Of two columns with one name, the first keeps it.
        return dict(toolz.merge(member.column_notes() for member in reversed(self.members.values())))


class Staged(SideBySide):
    """The model of a path. Its members' names start with "@"."""

    def _longest(self) -> Cumulative | None:
        """The member whose steps the others are the first of, if they are such."""
        models = [model for model in self.members.values() if isinstance(model, Cumulative)]
        return max(models, key=lambda model: model.length) if len(models) == len(self.members) else None

    def _columns(self, outcome: Outcome) -> pd.Index:
        return pd.Index([column for name in self.members for column in outcome.member_columns(name)])

    def _in_one_pass(self, longest: Cumulative, x: Table) -> Array:
        kept = longest.outcome.width if longest.outcome.width > 2 else 1
        predictions = longest.along(longest.read(x), list(self.members.values()))
        return np.concatenate([prediction[:, -kept:] for prediction in predictions], axis=1)

    def apply(self, x: Table) -> Table:
        if (longest := self._longest()) is None:
            return SideBySide.apply(self, x)
        return pd.DataFrame(self._in_one_pass(longest, x), index_of(x), self._columns(longest.outcome), copy=False)

    def program(self, names: pd.Index | None) -> Program | None:
        longest = self._longest()
        if longest is None or (pick := picking(longest.read.inputs.names, names)) is None:
            return SideBySide.program(self, names)
        return Program(lambda x: self._in_one_pass(longest, pick(x)), self._columns(longest.outcome))

    def columns_read(self) -> Sequence[ColumnRead]:
        return list(self.members.values())[-1].columns_read()


def by_owner(names: Iterable[str], members: Container[str]) -> dict[str, list[str]]:
    """For each of the `members` that `names` speak of, what follows its own name in them."""
    stages: dict[str, list[str]] = {}
    for name in names:
        owner = name if name in members else name.rpartition(STAGE)[0]
        stages.setdefault(owner, []).append(name.removeprefix(owner))
    return stages


def at_members(model: Model, change: Callable[[SideBySide], Model]) -> Model:
    """`model`, with `change` applied to the members at its end."""
    match model:
        case Average():
            return Average(tuple(at_members(one, change) for one in model.models))
        case Steps():
            return Steps(model.before, at_members(model.last, change))
        case _:
            assert isinstance(model, SideBySide)
            return change(model)


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Says in any error which learner raised it."""
    try:
        yield
    except Exception as error:
        error.add_note(f"In the learner {name!r}.")
        raise


def under_name(name: str, member: Model, output: Table) -> Table:
    """A predictor's output, with columns named after it. Variables keep their own names."""
    if isinstance(member.steps[-1] if isinstance(member, Steps) else member, Staged):
        return as_frame(output).add_prefix(name)
    outcome = member.predicted()
    if outcome is None or is_sparse(output):
        return output
    frame = as_frame(output)
    if not is_prediction(frame, outcome):
        return frame.add_prefix(f"{name}_") if frame.shape[1] > 1 else frame.set_axis([name], axis=1)
    columns = outcome.member_columns(name)
    values = finite(frame.to_numpy(dtype=float), name)
    return pd.DataFrame(values[:, -len(columns) :], frame.index, columns)


def side_by_side(outputs: Mapping[str, Table]) -> Table:
    """The outputs as one table. One whose column names are already taken gets its own name in front of them."""
    if len(outputs) == 1:
        return next(iter(outputs.values()))
    if any(map(is_sparse, outputs.values())):
        from scipy import sparse

        return sparse.hstack([sparse.csr_matrix(output) for output in outputs.values()], format="csr")
    taken: set[Hashable] = set()
    frames = []
    for name, output in outputs.items():
        frame = as_frame(output)
        if not taken.isdisjoint(frame.columns):
            frame = frame.add_prefix(f"{name}_")
        taken.update(frame.columns)
        frames.append(frame)
    table = pd.concat(frames, axis=1)
    refuse_repeats(table.columns)
    # scikit-learn refuses a table in which only some names are text.
    is_text = [isinstance(name, str) for name in taken]
    return table.rename(columns=str) if any(is_text) and not all(is_text) else table


def member_names(frame: pd.DataFrame, outcome: Outcome) -> list[str]:
    """Whose predictions stand side by side in `frame`."""
    suffixes = outcome.member_columns("")
    first_columns = frame.columns[:: len(suffixes)]
    return [str(column).removesuffix(suffixes[0]) for column in first_columns]


def member_predictions(table: Table, outcome: Outcome | None, names: Iterable[str]) -> dict[str, Array]:
    """The whole prediction of each of the learners `names` that has one in `table`."""
    if outcome is None or is_sparse(table):
        return {}
    frame = as_frame(table)
    place = {str(column): at for at, column in enumerate(frame.columns)}
    predictions = {}
    for name in names:
        columns = outcome.member_columns(name)
        if all(column in place for column in columns):
            kept = frame.take([place[column] for column in columns], axis=1)
            predictions[name] = outcome.widen(kept.to_numpy(dtype=float))
    return predictions
