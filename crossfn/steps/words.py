"""Prose as a predictor: a linear model of which words, and pairs of words, a text has."""

from collections.abc import Hashable, Iterator, Sequence

import attrs
import numpy as np
import pandas as pd

from crossfn.core.cross import cross_apply
from crossfn.core.folds import Folds
from crossfn.core.values import Array, between, listing
from crossfn.data.names import Inputs, locate
from crossfn.data.tables import Matrix, Table, as_frame, names_of
from crossfn.data.task import Task, as_task
from crossfn.data.text_columns import as_strings
from crossfn.learning.crossed import output_for
from crossfn.learning.drift import ColumnRead
from crossfn.learning.learner import Learner
from crossfn.learning.model import Predictor, unchanged
from crossfn.models.lines import Line, unscaled_line

PENALTY = 0.5


@attrs.frozen(eq=False, repr=False)
class Words(Learner):
    """Predicts from the words of one `column`. Beside a treatment, its crossed prediction is one more variable.

    >>> notes = pd.DataFrame({"note": ["engine fire", "no damage", "fire on board", "no harm done"]})
    >>> model = cf.words("note").fit(cf.Task(notes, [True, False, True, False]))
    >>> model.predict({"note": "A small fire."}).tolist()
    [True]
    """

    spelling = "words"
    column: Hashable = attrs.field()
    penalty: float = attrs.field(default=PENALTY, kw_only=True, validator=between(0, strict=True))

    @column.validator
    def _is_one_name(self, _: object, column: object) -> None:
        if not isinstance(column, Hashable):
            raise TypeError(f"words() got {column!r}. Pass the name of one column.")

    def fit(self, task: Task) -> "WordsModel":
        model = fit_hashed(self.penalty, hashed(task, self.column))
        return attrs.evolve(model, read=Hashing(self.column, Inputs.of(task.x)))

    def shortcut(self, task: Task, folds: Folds) -> Iterator[Table]:
        """Hashing learns nothing, so it is done once for all the folds."""
        outputs: Iterator[Table] = cross_apply(self._on_hashed, hashed(as_task(task), self.column), folds, combine=iter)
        return outputs

    def _on_hashed(self, train: Task, held: Task) -> Table:
        return output_for(fit_hashed(self.penalty, train.weighed()), held)


words = Words


@attrs.frozen(eq=False)
class Hashing:
    """Each text as a sparse row of length 1, with a place for each word and each pair of neighbours in it."""

    column: Hashable
    inputs: Inputs  # for a table without names

    def __call__(self, x: Table) -> Matrix:
        from scipy import sparse
        from sklearn.feature_extraction.text import HashingVectorizer

        frame = as_frame(x if isinstance(x, pd.DataFrame) and self.inputs.named else self.inputs(x))
        (place,) = locate(pd.Index([self.column], tupleize_cols=False), frame)
        values = frame.iloc[:, place]
        which, distinct = pd.factorize(as_strings(values))
        hasher = HashingVectorizer(token_pattern=r"\w+", ngram_range=(1, 2), binary=True, alternate_sign=False)
        return sparse.csr_matrix(hasher.transform([*distinct, ""]))[which]


def hashed(task: Task, column: Hashable) -> Task:
    task.need_outcome("words()")
    if column not in names_of(task.x):
        raise ValueError(
            f"words() found no predictor {column!r} among {listing(names_of(task.x))}. Name a column of text, and "
            f"put it beside a treatment, not after one: beside([treat(), words({column!r})])."
        )
    return task.with_x(Hashing(column, Inputs.of(task.x))(task.x))


def fit_hashed(penalty: float, task: Task) -> "WordsModel":
    places, counts = np.unique(task.x.indices, return_counts=True)
    seen = np.union1d(places[counts > 1], [0])  # most words come once, and teach next to nothing
    # Classes vary less than a standardised number does, and so need less of a penalty.
    line = unscaled_line(task.with_x(task.x[:, seen]), penalty / 3 if task.classes else penalty)
    usual = task.shares() @ (task.x[:, seen] @ line.slopes)
    return WordsModel(task.need_outcome("words()"), unchanged, seen, line, usual)


@attrs.frozen(eq=False, repr=False)
class WordsModel(Predictor):
    seen: Array  # the places that training's words hash to
    line: Line
    usual: Array  # the mean in training of what the words add to the score

    def compute(self, x: Table) -> Array:
        return self.line.predict(x[:, self.seen], self.outcome.width)

    def impact(self, x: Matrix) -> Array:
        """What the words add to the score, beyond the usual."""
        return np.asarray(x[:, self.seen] @ self.line.slopes - self.usual)

    def columns_read(self) -> Sequence[ColumnRead]:
        return [ColumnRead(self.read.column, "words")] if isinstance(self.read, Hashing) else ()
