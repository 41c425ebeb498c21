"""A path as a library: one fit gives a member for each of several numbers of steps, or of several penalties."""

from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from crossfn.adapters.lifting import lift
from crossfn.compose.side_by_side import STAGE, Staged
from crossfn.compose.steps import TwoSteps
from crossfn.core.values import Array, as_names
from crossfn.data.tables import Table
from crossfn.data.task import Task
from crossfn.learning.drift import ColumnRead
from crossfn.learning.learner import Learner
from crossfn.learning.mean import Mean
from crossfn.learning.model import Model, Predictor, unchanged, values_of
from crossfn.learning.steps import SelfTuning, Stepwise, Tunable, doubling, whole_steps


def path(learner: object, at: Iterable[float] | None = None) -> Learner:
    """`learner` at several points of its path, side by side, from one fit. In a stack, each point is a member.

    The points are the penalties of `linear`, or the numbers of steps of anything that `stop_early` takes.

    >>> x = np.linspace(0, 1, 50)
    >>> list(cf.best_of(cf.path(cf.boost(), at=[5, 50])).fit(cf.Task(x, x**2)).members)
    ['boost@50']
    """
    inner = lift(learner)
    if isinstance(inner, TwoSteps):
        return attrs.evolve(inner, last=path(inner.last, at))
    if not isinstance(inner, Tunable | Stepwise):
        raise TypeError(
            f"path() cannot follow {inner!r}. Pass linear(), a booster that only adds trees, or a learner with "
            "most_steps() and with_steps(steps). For any other setting, list the candidates as members."
        )
    return Path(inner, None if at is None else _points(at))


def _points(at: object) -> tuple[float, ...]:
    given = as_names(at)
    points = [float(point) for point in given if isinstance(point, int | float | np.number) and 0 <= point < np.inf]
    if not points or len(points) < len(given):
        raise ValueError(f"path() got at={at!r}. Pass some numbers of at least 0.")
    return tuple(dict.fromkeys(points))


def _stage_name(point: float) -> str:
    return f"{STAGE}{point:.12g}"


@attrs.frozen(eq=False, repr=False)
class Path(Learner):
    spelling = "path"
    learner: Learner
    at: tuple[float, ...] | None = None

    @property
    def _tunable(self) -> Tunable:
        if isinstance(self.learner, Tunable):
            return self.learner
        assert isinstance(self.learner, Stepwise)
        return _ByStages(self.learner)

    @property
    def points(self) -> dict[str, float]:
        return {_stage_name(point): point for point in self.at or self._tunable.usual_path()}

    def fit(self, task: Task) -> Staged:
        models = self._tunable.fit_path(task, list(self.points.values()))
        return Staged(dict(zip(self.points, models, strict=True)))

    def label(self) -> str:
        return self.learner.label()


def stage_names(learner: Learner) -> list[str]:
    """What follows a member's name in the names of its predictions: nothing, unless it ends in a path."""
    if isinstance(learner, TwoSteps):
        return stage_names(learner.last)
    return list(learner.points) if isinstance(learner, Path) else [""]


def only_stages(learner: Learner, names: Sequence[str]) -> Learner:
    """`learner`, with any path at its end cut down to those stages."""
    if stage_names(learner) == list(names):
        return learner
    if isinstance(learner, TwoSteps):
        return attrs.evolve(learner, last=only_stages(learner.last, names))
    assert isinstance(learner, Path)
    return Path(learner.learner, tuple(learner.points[name] for name in names))


@attrs.frozen(eq=False)
class _ByStages:
    """The path of a learner that only knows how to work in steps."""

    learner: Stepwise

    def usual_path(self) -> Sequence[float]:
        return doubling(self.learner.most_steps())

    def fit_path(self, task: Task, values: Sequence[float]) -> Sequence[Model]:
        outcome = task.need_outcome("path()")
        steps = whole_steps(values)
        learner = self.learner.pinned(task) if isinstance(self.learner, SelfTuning) else self.learner
        longest_recipe = learner.with_steps(max(*steps, 1))
        longest = longest_recipe.fit(task)
        start = Mean(longest_recipe.judged_by).fit(task)
        return [AtStep(outcome, unchanged, longest, start, step) for step in steps]


@attrs.frozen(eq=False, repr=False)
class AtStep(Predictor):
    longest: Model
    start: Model
    step: int

    def compute(self, x: Table) -> Array:
        latest = values_of(self.start, x)
        for step, prediction in self.longest.stages(x):
            if step <= self.step:
                latest = prediction
            if step >= self.step:
                break
        return latest

    def columns_read(self) -> Sequence[ColumnRead]:
        return self.longest.columns_read()
