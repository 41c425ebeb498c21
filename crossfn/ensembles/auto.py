"""The default ensemble."""

import attrs
import numpy as np

from crossfn.adapters.lifting import Library, library_repr
from crossfn.compose.beside import beside
from crossfn.compose.path import path
from crossfn.compose.picking import columns
from crossfn.compose.stack import Stack
from crossfn.data.task import Task
from crossfn.ensembles.added import added_members, stack_behind
from crossfn.ensembles.bag import extra_trees
from crossfn.ensembles.steady import steady
from crossfn.learning.learner import Learner
from crossfn.learning.mean import mean
from crossfn.models.dropout import dropout_net
from crossfn.models.hist_boost import LOSS_NAMES, hist_boost
from crossfn.models.linear import linear
from crossfn.models.symmetric_boost import symmetric_boost
from crossfn.scoring.losses import LossLike, Squared, as_loss
from crossfn.steps.arithmetic import arithmetic
from crossfn.steps.prose import prose
from crossfn.steps.splines import splines
from crossfn.treatments.treat import treat

FOR_TREES = ["clean", "missing", "prevalence", "impact", "words"]
FOR_LINES = [*FOR_TREES, "indicator"]
# The crossed impact of a well-filled level is mostly a record of its fold, so one booster goes without any.
CALM = ["clean", "missing", "prevalence", "indicator", "words"]


def auto(effort: int = 1, *, loss: LossLike = None, add: Library = ()) -> Learner:
    """A stack of linear, additive and tree models, behind one treatment. It takes any table.

    `effort=2` is the thorough one. `loss` is what it aims at, and `add` brings your own members.

    >>> model = cf.auto().fit(cf.Task(cf.datasets.houses(300), "price", categorical=["zip"]))
    >>> sorted({name.partition("@")[0] for name in model.leaderboard.index})
    ['additive', 'extra_trees', 'hist_boost', 'linear', 'mean', 'symmetric_boost']
    """
    if not np.isscalar(effort):
        raise TypeError(f"auto() takes no {type(effort).__name__}. Write auto().fit(Task(table, outcome)).")
    if effort not in (1, 2):
        raise ValueError(f"auto() got effort={effort!r}. Pass 1, or 2 for the thorough one.")
    for_lines, for_symmetric, for_hist = _for_members(loss)
    trees = extra_trees(20, 0.8, min_samples_split=3, replace=False, fraction="auto")
    members = {
        "mean": mean(loss),
        "linear": columns(codes=FOR_LINES, trend=False) >> path(linear(loss=for_lines), at=[100, 1]),
        "additive": columns(codes=FOR_LINES) >> splines() >> path(linear(loss=for_lines), at=[1000, 100, 10, 1, 0.1]),
        "extra_trees": columns(codes=FOR_TREES, trend=False) >> trees,
        "hist_boost": columns(codes=FOR_TREES) >> path(hist_boost(loss=for_hist), at=[6, 12, 25, 50, 100, 200, 400]),
        "symmetric_boost": columns(codes=FOR_TREES) >> arithmetic() >> path(symmetric_boost(loss=for_symmetric)),
    }
    if effort == 2:
        members["calm_boost"] = columns(codes=CALM) >> path(hist_boost(rate=0.1, loss=for_hist))
        members["interactions"] = columns(codes=[*FOR_TREES, "interaction"]) >> path(
            symmetric_boost(loss=for_symmetric)
        )
        members["network"] = columns(codes=FOR_LINES) >> splines(0) >> dropout_net(keep=0.8, steps=1000)
    treatment = beside([treat(collar="auto", interactions="auto" if effort == 2 else ()), prose()])
    folds = 8 if effort == 2 else None
    own = added_members(add, taken=members)
    expression = stack_behind(treatment, members, own, steady(loss), folds=folds, refit=_folds_are_uneven)
    return _Auto(expression.first, expression.last, expression.link, _written(effort, loss, own))


def _for_members(loss: LossLike) -> list[LossLike]:
    """The loss for `linear`, for `symmetric_boost` and for `hist_boost`. None for each that cannot fit it."""
    known = Squared() if loss is None else as_loss(loss)
    can_fit = [known.has_gradient, known.can_boost, type(known) in LOSS_NAMES]
    return [loss if can and not isinstance(known, Squared) else None for can in can_fit]


def _folds_are_uneven(task: Task) -> bool:
    """The fold models are the ensemble, which saves a refit, unless some are stale or lack much of the table."""
    has_large_group = task.groups is not None and np.bincount(task.groups.codes).max() > len(task) / 3
    return task.times is not None or bool(has_large_group)


def _written(effort: int, loss: LossLike, own: dict[str, Learner]) -> str:
    options = [] if effort == 1 else [f"effort={effort}"]
    if loss is not None:
        options.append(f"loss={loss!r}")
    if own:
        options.append(f"add={library_repr(own)}")
    return f"auto({', '.join(options)})"


@attrs.frozen(eq=False, repr=False)
class _Auto(Stack):
    """A stack that prints as the call to `auto` that built it."""

    written: str = attrs.field(repr=False)

    def _name(self) -> str:
        return "auto"

    def _call(self) -> str:
        return self.written
