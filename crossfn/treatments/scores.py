"""Which variables carry signal, by tests that hold their level on a cross frame."""

from collections.abc import Hashable
from typing import NamedTuple

import attrs
import numpy as np
import pandas as pd

from crossfn.core.values import BARE, Array, as_names, between
from crossfn.data.names import Inputs
from crossfn.data.numbers import Numbers
from crossfn.data.tables import as_frame, names_of
from crossfn.data.task import Task
from crossfn.data.variable import Variable
from crossfn.learning.crossed import CrossFit
from crossfn.learning.learner import Gives, Learner
from crossfn.learning.picked import Picked, named_columns
from crossfn.treatments.correlation import Sample


def score_frame(prepared: CrossFit) -> pd.DataFrame:
    """A row a variable: its `source`, its `code`, its `r2` with the outcome, a `p_value`, and `recommended`.

    The recommendation aims to admit about one noise variable in all, shared equally among the codes.

    >>> scores = cf.score_frame(cf.cross_fit(cf.treat(), cf.Task(cf.datasets.cross_frames().drop(columns="part"), "y")))
    >>> scores.loc[scores["p_value"] < 1e-4, "variable"].tolist()
    ['xGood1', 'xGood2']
    """
    if not isinstance(prepared, CrossFit):
        raise TypeError(f"score_frame() got a {type(prepared).__name__}. Pass the result of cross_fit(treat(), task).")
    return _scores(prepared.task.weighed(), "score_frame")


def _scores(task: Task, who: str) -> pd.DataFrame:
    outcome = task.need_outcome(f"{who}()")
    names = names_of(task.x).tolist()
    read = Numbers.of(as_frame(task.x), task.categorical, who)
    variables = [task.notes.get(name) or Variable(name, name, "clean") for name in names]
    sample = Sample.of(task)
    y = outcome.as_columns(task.target).T
    if outcome.width == 2:
        y = y[1:]
    targets = [sample.standardised(column) for column in y]
    judge = _Judge(targets, sample.standardised(np.square(targets).sum(axis=0)), sample)
    tests = [judge.test(variable, column) for variable, column in zip(variables, read(task.x).T)]
    r2, statistic, tails = np.reshape(tests, (-1, 3)).T
    p_value = np.minimum(tails * sample.tail(statistic), 1)  # Bonferroni's bound
    scores = pd.DataFrame(
        {
            "variable": names,
            "source": [variable.source for variable in variables],
            "code": [variable.code for variable in variables],
            "r2": r2,
            "p_value": np.where(r2 > 0, p_value, 1),
        }
    )
    of_its_code = scores["code"].map(scores["code"].value_counts()).astype(float)
    bar = np.minimum(1 / (scores["code"].nunique() * of_its_code), 0.5)
    return scores.assign(recommended=scores["p_value"] < bar)


class _Test(NamedTuple):
    r2: float
    statistic: float
    tails: int  # how many chances the statistic had to be this large


@attrs.frozen(eq=False)
class _Judge:
    targets: list[Array]  # the outcome's columns, standardised
    spread: Array  # their squared distance from the mean, standardised
    sample: Sample

    def test(self, variable: Variable, column: Array) -> _Test:
        x = self.sample.standardised(column)
        targets = [self.targets[variable.which]] if variable.code == "impact" else self.targets
        r2, statistics = np.array([self.sample.correlation(x, y) for y in targets]).T
        if variable.code == "deviation":  # what it promises to predict is the size of the errors
            _, statistic = self.sample.correlation(x, self.spread)
            statistics = np.array([statistic])
        if variable.saw_outcome:
            # In a cross frame each pair of rows meets twice, once from either side, which doubles a code's variance.
            statistics = statistics / np.sqrt(2)
        if variable.saw_outcome and len(statistics) == 1:  # a code that points against its outcome is no evidence
            return _Test(r2.max(), statistics[0], 1)
        return _Test(r2.max(), np.abs(statistics).max(), 2 * len(statistics))


@attrs.frozen(eq=False, repr=False)
class Screen(Learner):
    """Keeps the variables that `score_frame` recommends, or those with a p-value below `p`, and at least one.

    It always keeps the columns `keep`, and after a treatment the variables that were made from them.

    >>> task = cf.Task(cf.datasets.cross_frames().drop(columns="part"), "y")
    >>> (cf.treat() >> cf.screen(1e-4) >> cf.linear()).fit(task).coef.index.tolist()
    ['xGood1', 'xGood2']
    """

    spelling = "screen"
    p: float | None = attrs.field(default=None, validator=between(0, 1, also=[None]), metadata=BARE)
    keep: tuple[Hashable, ...] = attrs.field(default=(), converter=as_names, kw_only=True)

    @property
    def gives(self) -> Gives:
        return Gives.SELECTION

    def fit(self, task: Task) -> Picked:
        scores = _scores(task, "screen")
        passes = scores["recommended"] if self.p is None else scores["p_value"] < self.p
        kept = np.flatnonzero(passes.to_numpy() | named_columns(task, self.keep, "screen"))
        if not len(kept):
            kept = np.argsort(scores["p_value"].to_numpy(), stable=True)[:1]
        return Picked(Inputs.of(task.x), names_of(task.x)[kept])


screen = Screen
