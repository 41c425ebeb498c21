"""Making learners of estimators and functions, one at a time or as a named library."""

from collections.abc import Iterable, Mapping
from typing import Protocol, TypeAlias, runtime_checkable

from crossfn.adapters.anatomy import estimator_type, last_step
from crossfn.adapters.boosters import library_of
from crossfn.adapters.estimators import Estimator, StagedEstimator
from crossfn.adapters.functions import Function, UserFunction
from crossfn.adapters.transformers import as_step
from crossfn.data.names import safe_names
from crossfn.learning.learner import Learner
from crossfn.learning.model import Model

Library: TypeAlias = Mapping[str, object] | Iterable[object]


def learner(thing: object, apply: UserFunction | None = None) -> Learner:
    """A learner from a scikit-learn estimator, a function `f(train, x)`, or a pair `fit(train)`, `apply(fitted, x)`.

    A function returns a row for each row of `x`. For two classes, one column of floats is the second's probability.

    >>> median = cf.learner(lambda train, x: np.full(len(x), train.y.median()))
    >>> median.fit(cf.Task(np.zeros((3, 1)), [1.0, 2.0, 9.0])).predict(np.zeros((1, 1))).tolist()
    [2.0]
    """
    return lift(thing) if apply is None else Function(_as_function(thing), apply)


def lift(thing: object) -> Learner:
    if isinstance(thing, Learner):
        return thing
    if isinstance(thing, type) or not hasattr(thing, "fit"):
        return Function(_as_function(thing), None)
    if isinstance(thing, Wrapper):
        return thing.as_learner()
    # Some estimators show `predict` only once they are fitted.
    predicts = estimator_type(thing) in ("classifier", "regressor")
    if not predicts and hasattr(thing, "transform"):
        return as_step(thing)
    if not predicts and not hasattr(thing, "predict"):
        raise TypeError(f"{thing!r} is not a learner: it can neither predict nor transform new rows. Use another.")
    _, step = last_step(thing)
    return Estimator(thing) if library_of(step).most_steps(step) is None else StagedEstimator(thing)


@runtime_checkable
class Wrapper(Protocol):
    """One of crossfn's own scikit-learn estimators."""

    def as_learner(self) -> Learner: ...


def _as_function(thing: object) -> UserFunction:
    if isinstance(thing, type):
        name = getattr(thing, "spelling", "") or thing.__name__
        raise TypeError(f"{thing.__name__} is a class, not a learner. Call it: {name}().")
    if isinstance(thing, Model):
        raise TypeError(f"{thing!r} is not a learner, but a fitted model. Pass the learner that it came from.")
    if not callable(thing):
        raise TypeError(f"{thing!r} is not a learner. Pass a learner, a scikit-learn estimator or a function.")
    if str(getattr(thing, "__module__", "")).startswith("crossfn.ensembles"):
        name = getattr(thing, "__name__", "it")
        raise TypeError(f"{name} builds a learner, and is not one itself. Call it: {name}().")
    return thing


def library(learners: object) -> dict[str, Learner]:
    """Learners by name, from a dict, a list or just one. A list gets its names from what is in it."""
    if not isinstance(learners, Iterable) or hasattr(learners, "fit"):  # a Pipeline is iterable too
        return library([learners])
    if isinstance(learners, Mapping):
        named = {str(name): lift(thing) for name, thing in learners.items()}
    else:
        lifted = [lift(thing) for thing in learners]
        named = dict(zip(safe_names(one.label() for one in lifted), lifted))
    if not named:
        raise ValueError("There are no learners. Pass a list or a dict with at least one.")
    return named


def library_repr(learners: dict[str, Learner]) -> str:
    """As a list, if that would give the same names."""
    as_list = list(learners.values())
    return repr(as_list if list(library(as_list)) == list(learners) else learners)
