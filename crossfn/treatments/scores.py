"""Which variables carry signal, by tests that hold their level on a cross frame."""

import attrs
import numpy as np
import pandas as pd

from crossfn.core.values import Array, between
from crossfn.learning.leaderboard import observations
from crossfn.learning.learner import CrossFit
from crossfn.learning.picking import FittedOnce, Picked
from crossfn.learning.tables import Inputs, Numbers, as_frame, names_of
from crossfn.learning.task import Task
from crossfn.treatments.codes import ratio
from crossfn.treatments.schema import Variable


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
    outcome, names = task.need_outcome(f"{who}()"), names_of(task.x).tolist()
    table = Numbers.of(as_frame(task.x), task.categorical, who)(task.x)
    variables = [task.notes.get(name) or Variable(name, name, "clean") for name in names]
    shares, units = task.unit_weights() / len(task), observations(task, _stretches(task))
    y = outcome.as_columns(task.target).T[1 if outcome.width == 2 else 0 :]
    targets = [_centred(column, shares) for column in y]
    spread = _centred(np.square(targets).sum(axis=0), shares)
    tests = []
    for variable, column in zip(variables, table.T):
        x = _centred(column, shares)
        own = [targets[variable.which]] if variable.code == "impact" else targets
        r2, statistic = np.array([_test(x, target, shares, units) for target in own]).T
        if variable.code == "deviation":  # what it promises to predict is the size of the errors
            statistic = np.array([_test(x, spread, shares, units)[1]])
        # In a cross frame each pair of rows meets twice, once from either side, which doubles a code's variance. And
        # a code that points against its outcome is no evidence for it. One that points along it is one-sided.
        sided = (statistic.max() / np.sqrt(2), 1) if variable.saw_outcome else (np.abs(statistic).max(), 2)
        if variable.saw_outcome and len(statistic) > 1:  # scaled for many classes: it has no one direction
            sided = (np.abs(statistic).max() / np.sqrt(2), 2)
        tests.append((r2.max(), sided[0], sided[1] * len(statistic)))
    r2, statistic, tails = np.reshape(tests, (-1, 3)).T
    p_value = np.where(
        r2 > 0, np.minimum(tails * _tail(statistic, len(task) if units is None else units.max() + 1), 1), 1
    )
    scores = pd.DataFrame({"variable": names, "source": [one.source for one in variables]})
    scores = scores.assign(code=[one.code for one in variables], r2=r2, p_value=p_value)
    rivals = scores["code"].nunique() * scores["code"].map(scores["code"].value_counts()).astype(float)
    return scores.assign(recommended=p_value < np.minimum(1 / rivals, 0.5))


def _stretches(task: Task) -> Array:
    """Neighbours in time are not independent, so each of about √n stretches counts as one observation."""
    if task.times is None:
        return np.zeros(1)
    return np.asarray(np.searchsorted(task.times.sort_values(), task.times) // int(np.sqrt(len(task))))


def _centred(values: Array, shares: Array) -> Array:
    """With a weighted mean of 0 and variance of 1; all 0 if constant."""
    values = values / max(values.max(), -values.min(), 1e-300)
    values -= shares @ values
    variance = (shares * values) @ values
    values *= variance**-0.5 if variance > 1e-28 else 0
    return np.asarray(values)


def _test(x: Array, y: Array, shares: Array, units: Array | None) -> tuple[float, float]:
    """The squared correlation, and its t statistic."""
    weighted = shares * x
    pulls = weighted * y
    correlation = pulls.sum()
    pulls -= shares * correlation
    pulls = pulls if units is None else np.bincount(units, pulls)
    # The robust variance alone is far too small for a rare level whose few outcomes happen to agree.
    variance = max(pulls @ pulls * len(pulls) / max(len(pulls) - 1, 1), weighted @ weighted * (1 - correlation**2))
    return correlation**2, float(ratio(correlation, np.sqrt(max(variance, 1e-30))))


def _tail(statistic: Array, observed: int) -> Array:
    from scipy.special import stdtr

    return np.asarray(stdtr(max(observed - 1, 1), -statistic))


@attrs.frozen(eq=False, repr=False)
class Screen(FittedOnce):
    """Keeps the variables that `score_frame` recommends, or those with a p-value below `p`, and at least one.

    >>> task = cf.Task(cf.datasets.cross_frames().drop(columns="part"), "y")
    >>> (cf.treat() >> cf.screen(1e-4) >> cf.linear()).fit(task).coef.index.tolist()
    ['xGood1', 'xGood2']
    """

    spelling = "screen"
    p: float | None = attrs.field(default=None, validator=between(0, 1, also=[None]), metadata={"bare": True})

    def screens(self) -> bool:
        return True

    def _fit(self, task: Task) -> Picked:
        scores = _scores(task, "screen")
        kept = scores["recommended"] if self.p is None else scores["p_value"] < self.p
        kept = np.flatnonzero(kept) if kept.any() else np.argsort(scores["p_value"].to_numpy(), stable=True)[:1]
        return Picked(Inputs.of(task.x), names_of(task.x)[kept])


screen = Screen
