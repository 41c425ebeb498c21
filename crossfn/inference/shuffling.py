"""A model's output with each predictor shuffled in turn, without redoing the work that a shuffle leaves as it is."""

from collections.abc import Hashable, Iterator, Sequence

import attrs
import numpy as np
import pandas as pd

from crossfn.compose.side_by_side import SideBySide, side_by_side, under_name
from crossfn.compose.steps import Steps
from crossfn.core.foreign import is_sparse
from crossfn.core.values import Array
from crossfn.data.numbers import Numbers
from crossfn.data.tables import Table, as_frame, index_of, names_of
from crossfn.ensembles.stopping import Stopped
from crossfn.learning.model import Average, Model, Predictor, mean_of, prediction_values
from crossfn.models.linear import LinearModel


@attrs.frozen(eq=False)
class Shuffles:
    """In each turn, some columns of `x` take their rows in another `order`."""

    x: Table
    turns: list[list[int]]  # positions of columns
    order: Array

    def tables(self) -> Iterator[Table]:
        """One for each turn. An array is the same one each time, which saves a copy a turn."""
        if isinstance(self.x, np.ndarray):
            scratch = self.x.copy(order="K")
            for columns in self.turns:
                scratch[:, columns] = self.x[:, columns][self.order]
                yield scratch
                scratch[:, columns] = self.x[:, columns]
        elif is_sparse(self.x):
            reordered = self.x[self.order]
            for columns in self.turns:
                is_shuffled = np.isin(np.arange(self.x.shape[1]), columns)
                yield (self.x.multiply(~is_shuffled) + reordered.multiply(is_shuffled)).tocsr()
        else:
            for columns in self.turns:
                frame = as_frame(self.x).copy(deep=False)
                for column in columns:
                    frame.isetitem(column, frame.iloc[:, column].array.take(self.order))
                yield frame

    def follows(self, sources: Sequence[Hashable] | None) -> bool:
        return sources is not None and set(sources) <= set(names_of(self.x).tolist())

    def through(self, output: Table, sources: Sequence[Hashable]) -> "Shuffles":
        """The same shuffles on a table whose columns are each made from one of these."""
        made: dict[Hashable, list[int]] = {}
        for at, source in enumerate(sources):
            made.setdefault(source, []).append(at)
        names = names_of(self.x).tolist()
        turns = [[at for column in columns for at in made.get(names[column], [])] for columns in self.turns]
        return Shuffles(output, turns, self.order)


def shuffled_values(model: Model, shuffles: Shuffles) -> Iterator[Array]:
    """The prediction in each turn."""
    if _reads_numbers(model, shuffles):
        return _computed(model, shuffles)
    return (prediction_values(output, model.predicted(), "The learner") for output in _outputs(model, shuffles))


def _outputs(model: Model, shuffles: Shuffles) -> Iterator[Table]:
    match model:
        case Stopped():
            return _outputs(model.model, shuffles)
        case Steps(before=Steps() as earlier):
            return _outputs(Steps(earlier.before, Steps(earlier.last, model.last)), shuffles)
        case Steps() if shuffles.follows(sources := model.before.column_sources()):
            assert sources is not None
            return _outputs(model.last, shuffles.through(model.before.apply(shuffles.x), sources))
        case Steps():
            return map(model.last.apply, _outputs(model.before, shuffles))
        case Average():
            return map(mean_of, zip(*(_outputs(one, shuffles) for one in model.models)))
        case SideBySide():
            return _side_by_side(model, shuffles)
        case Predictor() if _reads_numbers(model, shuffles):
            index, columns = index_of(shuffles.x), model.outcome.columns
            return (pd.DataFrame(values, index, columns, copy=False) for values in _computed(model, shuffles))
        case _:
            return map(model.apply, shuffles.tables())


def _side_by_side(model: SideBySide, shuffles: Shuffles) -> Iterator[Table]:
    members = model.members.items()
    for outputs in zip(*(_outputs(member, shuffles) for _, member in members)):
        yield side_by_side({name: under_name(name, member, one) for (name, member), one in zip(members, outputs)})


def _reads_numbers(model: Model, shuffles: Shuffles) -> bool:
    if not isinstance(model, Predictor) or not isinstance(model.read, Numbers):
        return False
    return shuffles.follows(model.read.inputs.names.tolist())


def _computed(model: Model, shuffles: Shuffles) -> Iterator[Array]:
    """The table is read once."""
    numbers = shuffles.through(model.read(shuffles.x), model.read.inputs.names.tolist())
    if isinstance(model, LinearModel):
        return _along_the_line(model, numbers)
    return map(model.compute, numbers.tables())


def _along_the_line(model: LinearModel, shuffles: Shuffles) -> Iterator[Array]:
    """Only the shuffled columns' terms of the score change."""
    x = shuffles.x.tocsc() if is_sparse(shuffles.x) else np.asfortranarray(shuffles.x)
    score = x @ model.slopes + model.offsets
    for columns in shuffles.turns:
        terms = x[:, columns] @ model.slopes[columns]
        yield model.loss.predict(score + (terms[shuffles.order] - terms))
