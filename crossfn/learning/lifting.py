"""Making learners of estimators and functions, one at a time or as a named library."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeAlias

import attrs

from crossfn.core.running import global_seed
from crossfn.learning.estimators import Estimator, Transformer, estimator_type
from crossfn.learning.learner import Learner
from crossfn.learning.model import Custom, Model
from crossfn.learning.tables import Inputs, Table, safe_names
from crossfn.learning.task import Task

Library: TypeAlias = Mapping[str, Any] | Iterable[Any]


def lift(thing: Any, apply: Callable[[Any, Any], Any] | None = None) -> Learner:
    """A learner from a scikit-learn estimator, a function `f(train, x)`, or a pair `fit(train)`, `apply(fitted, x)`.

    A function returns a row for each row of `x`. For two classes, one column of floats is the second's probability.

    >>> median = cf.learner(lambda train, x: np.full(len(x), train.y.median()))
    >>> median.fit(cf.Task(np.zeros((3, 1)), [1.0, 2.0, 9.0])).predict(np.zeros((1, 1))).tolist()
    [2.0]
    """
    if isinstance(thing, type):
        raise TypeError(f"{thing.__name__} is a class, not a learner. Call it: {_spelling(thing)}().")
    if apply is None and isinstance(thing, Learner):
        return thing
    if apply is None and hasattr(thing, "fit"):
        transforms = hasattr(thing, "transform") and estimator_type(thing) not in ("classifier", "regressor")
        if transforms or hasattr(thing, "predict"):
            return Transformer(thing) if transforms else Estimator(thing)
    if isinstance(thing, Model) or not callable(thing):
        raise TypeError(f"{thing!r} is not a learner. Pass a learner, a scikit-learn estimator or a function.")
    if getattr(thing, "__module__", "").startswith("crossfn.ensembles"):
        raise TypeError(f"{thing.__name__} builds a learner, and is not one itself. Call it: {thing.__name__}().")
    return Function(thing, apply)


learner = lift


def as_learner(thing: Any) -> Learner:
    return lift(thing)


def _spelling(cls: type) -> str:
    return getattr(cls, "spelling", "") or cls.__name__


@attrs.frozen(eq=False, repr=False)
class Function(Learner):
    learn: Callable[..., Any]
    apply: Callable[[Any, Any], Any] | None

    def _fit(self, task: Task) -> Custom:
        state: Any = task
        if self.apply is not None:
            with global_seed(task.seed):
                state = self.learn(task.replace(x=task.x.copy()))
        return Custom(partial(_seeded, self.apply or self.learn, state, task.seed), Inputs.of(task.x), task.outcome)

    def label(self) -> str:
        return getattr(self.learn, "__name__", "function").strip("<>")

    def __repr__(self) -> str:
        return f"learner({', '.join(getattr(f, '__name__', repr(f)) for f in (self.learn, self.apply) if f)})"


def _seeded(function: Callable[[Any, Table], Any], state: Any, seed: int, x: Table) -> Any:
    with global_seed(seed):
        return function(state.replace(x=state.x.copy()) if isinstance(state, Task) else state, x)


def library(learners: Library) -> dict[str, Learner]:
    """Learners by name. A list gets its names from what is in it."""
    if not isinstance(learners, Iterable) or hasattr(learners, "fit"):
        learners = [learners]
    if isinstance(learners, Mapping):
        named = {str(name): lift(thing) for name, thing in learners.items()}
    else:
        lifted = [lift(thing) for thing in learners]
        named = dict(zip(safe_names(one.label() for one in lifted), lifted))
    if not named:
        raise ValueError("There are no learners. Pass a list or a dict with at least one.")
    return named
