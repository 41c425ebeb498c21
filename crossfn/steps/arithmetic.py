"""Ratios, products and differences of numbers, which a tree can only build from many splits."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations

import attrs
import numpy as np
import pandas as pd

from crossfn.core.process import keeping_filters
from crossfn.core.values import BARE, Array, between
from crossfn.data.measures import HUGE
from crossfn.data.names import Inputs, safe_names
from crossfn.data.numbers import Numbers
from crossfn.data.tables import Table, as_frame, index_of
from crossfn.data.task import Task
from crossfn.data.variable import Notes, Variable, origins
from crossfn.learning.drift import ColumnRead, all_alike
from crossfn.learning.learner import Gives, Learner
from crossfn.learning.model import Model
from crossfn.learning.program import Program, beside_each_other, no_rows
from crossfn.steps.amounts import amounts

SAMPLE = 5000  # rows, which tell the useful numbers
WORDS = {"ratio": "over", "product": "times", "difference": "minus"}


@attrs.frozen(eq=False, repr=False)
class Arithmetic(Learner):
    """Adds the ratio, product and difference of each pair of the `most` useful numbers. A ratio over 0 is 0.

    A small forest says which are useful. So, like a screener, it needs a learner after it.

    >>> x = pd.DataFrame({"debt": [1.0, 4.0, 9.0], "assets": [2.0, 5.0, 3.0]})
    >>> cf.arithmetic().fit(cf.Task(x, [0.5, 0.8, 3.1]))(x[:1]).iloc[0, 2:].to_dict()
    {'debt_over_assets': 0.5, 'debt_times_assets': 2.0, 'debt_minus_assets': -1.0}
    """

    spelling = "arithmetic"
    most: int = attrs.field(default=12, validator=between(2, 100, whole=True), metadata=BARE)

    @property
    def gives(self) -> Gives:
        return Gives.SELECTION

    def fit(self, task: Task) -> "Worked":
        frame = as_frame(task.x)
        names = pd.Index(amounts(task, "arithmetic"), tupleize_cols=False)
        if len(names) > self.most:
            usefulness = _usefulness(_reader(names)(frame), task)
            names = names[np.sort(np.argsort(-usefulness, stable=True)[: self.most])]
        made = [(code, a, b) for code in WORDS for a, b in combinations(names, 2)]
        new_names = safe_names([*frame.columns, *(f"{a}_{WORDS[code]}_{b}" for code, a, b in made)])[frame.shape[1] :]
        variables = [
            Variable(name, a, code, made_from=origins([a, b], task.notes))
            for name, (code, a, b) in zip(new_names, made)
        ]
        return Worked(Inputs.of(task.x), _reader(names), variables)


arithmetic = Arithmetic


@cache
def _pairs(count: int) -> tuple[Array, ...]:
    return np.triu_indices(count, 1)


def _reader(names: pd.Index) -> Numbers:
    return Numbers(Inputs(names, named=True), "arithmetic", allow_missing=True)


def _usefulness(x: Array, task: Task) -> Array:
    """Each column's share of the gain in a small forest."""
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    task.need_outcome("arithmetic()")
    some = np.random.default_rng(task.seed).permutation(len(x))[:SAMPLE]
    ranks = pd.DataFrame(x[some]).rank().fillna(0)  # which a tree splits as it would the numbers, at any scale
    kind = RandomForestClassifier if task.classes else RandomForestRegressor
    forest = kind(12, max_depth=8, min_samples_leaf=5, max_features="sqrt", random_state=task.seed)
    y = task.target[some] if task.classes else task.target[some] / (task.target.std() or 1)
    with keeping_filters:
        forest.fit(ranks, y, task.with_coarse_weights().unit_weights()[some])
    return np.asarray(forest.feature_importances_)


@attrs.frozen(eq=False, repr=False)
class Worked(Model):
    inputs: Inputs
    read: Numbers
    variables: list[Variable]

    def apply(self, x: Table) -> pd.DataFrame:
        frame = as_frame(self.inputs(x)).set_axis(index_of(x))
        names = [variable.name for variable in self.variables]
        return pd.concat([frame, pd.DataFrame(self._worked(self.read(frame)), frame.index, names, copy=False)], axis=1)

    def _worked(self, numbers: Array) -> Array:
        a, b = (numbers.T[side] for side in _pairs(numbers.shape[1]))
        with np.errstate(over="ignore"):
            ratios = np.divide(a, b, out=np.zeros_like(a), where=b != 0)
            worked = np.concatenate([ratios, a * b, a - b])
        return np.asarray(worked.clip(-HUGE, HUGE, out=worked).T)

    def program(self, names: pd.Index | None) -> Program | None:
        if names is None or not names.equals(self.inputs.names):
            return None
        at = names.get_indexer(self.read.inputs.names)
        made = self.apply(no_rows(names)).columns
        return Program(lambda x: beside_each_other(x, self._worked(self.read(x[:, at]))), made)

    def column_notes(self) -> Notes:
        return {variable.name: variable for variable in self.variables}

    def columns_read(self) -> Sequence[ColumnRead]:
        return all_alike(self.inputs.names)
