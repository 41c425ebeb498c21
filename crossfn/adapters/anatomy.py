"""Looking inside an estimator, by scikit-learn's public conventions alone."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from crossfn.core.values import as_names

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator
    from sklearn.utils import Tags


class Part(NamedTuple):
    estimator: "BaseEstimator"
    settings: Mapping[str, object]
    within: tuple["Part", ...]  # the estimators around it, outermost first

    @property
    def name(self) -> str:
        return type(self.estimator).__name__

    def is_a(self, *names: str) -> bool:
        return is_a(self.estimator, *names)


def parts_of(value: object, within: tuple[Part, ...] = ()) -> Iterator[Part]:
    """An estimator and all that it holds: steps, members, and the candidates of a search."""
    if isinstance(value, str | int | float | None):  # as nearly every setting is
        return
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from parts_of(item, within)
    elif _is_estimator(value) and not is_a(value, "FrozenEstimator"):
        part = Part(value, settings_of(value), within)
        yield part
        yield from parts_of(part.settings, (*within, part))


def tried_by_searches(parts: Sequence[Part]) -> Iterator[Part]:
    """The estimators inside any searches, each with one setting as a grid would have it."""
    for search in parts:
        grids = search.settings.get("param_grid", search.settings.get("param_distributions"))
        for grid in grids if isinstance(grids, list) else [grids]:
            if isinstance(grid, Mapping):
                yield from _tried(search, grid)


def _tried(search: Part, grid: Mapping[str, object]) -> Iterator[Part]:
    inner = search.estimator.estimator
    for path, values in grid.items():
        owner_path, _, name = path.rpartition("__")
        owners = grid.get(owner_path) or [inner.get_params().get(owner_path, inner)]
        for owner, value in product(as_names(owners), as_names(values)):
            yield Part(owner, settings_of(owner) | {name: value}, (*search.within, search))


def _is_estimator(value: object) -> bool:
    return hasattr(value, "get_params") and hasattr(value, "set_params") and not isinstance(value, type)


def settings_of(estimator: "BaseEstimator") -> dict[str, object]:
    return dict(estimator.get_params(deep=False)) if _is_estimator(estimator) else {}


def ignores_names(estimator: "BaseEstimator") -> bool:
    """Whether it is scikit-learn's own, with no setting that could name a column or hold other code."""
    is_plain = (isinstance(value, int | float | str | None) for value in settings_of(estimator).values())
    return type(estimator).__module__.startswith("sklearn.") and all(is_plain)


def is_a(estimator: object, *names: str) -> bool:
    """By the names of its classes, so that nothing need be imported to ask."""
    return any(kind.__name__ in names for kind in type(estimator).__mro__)


def unfitted_copy(estimator: "BaseEstimator") -> "BaseEstimator":
    from sklearn.base import clone

    try:
        return clone(estimator, safe=False)
    except RuntimeError:  # `clone` insists that settings come back as the same objects, and CatBoost copies its lists
        if not _is_estimator(estimator):
            return type(estimator)(map(unfitted_copy, estimator))
        return type(estimator)(**{name: unfitted_copy(value) for name, value in settings_of(estimator).items()})


def is_pipeline(estimator: object) -> bool:
    return isinstance(getattr(estimator, "steps", None), list)


def last_step(estimator: "BaseEstimator") -> tuple[str, "BaseEstimator"]:
    """The estimator at the end of any pipelines, and the prefix of its settings."""
    if not is_pipeline(estimator):
        return "", estimator
    name, step = estimator.steps[-1]
    prefix, step = last_step(step)
    return f"{name}__{prefix}", step


def first_step(estimator: "BaseEstimator") -> "BaseEstimator":
    """The estimator that gets the table as it is, inside any pipelines, searches and the like."""
    if is_pipeline(estimator):
        steps = [step for _, step in estimator.steps if step not in (None, "passthrough")]
        return first_step(steps[0]) if steps else estimator
    if is_a(estimator, "BaseSearchCV", "CalibratedClassifierCV", "BaseThresholdClassifier"):
        return estimator if estimator.estimator is None else first_step(estimator.estimator)
    if is_a(estimator, "TransformedTargetRegressor"):
        return estimator if estimator.regressor is None else first_step(estimator.regressor)
    return estimator


def tags_of(estimator: object) -> "Tags | None":
    try:
        return estimator.__sklearn_tags__()  # type: ignore[attr-defined]
    except AttributeError:  # also from a mixin with no BaseEstimator behind it
        return None


def estimator_type(estimator: "BaseEstimator") -> str | None:
    tags = tags_of(estimator)
    if tags is not None and tags.estimator_type is not None:
        return str(tags.estimator_type)
    # A mixin that is listed after BaseEstimator never gets to set the tags.
    _, step = last_step(estimator)
    if is_a(step, "ClassifierMixin", "RegressorMixin"):
        return "classifier" if is_a(step, "ClassifierMixin") else "regressor"
    if hasattr(step, "_estimator_type"):
        return None if step._estimator_type is None else str(step._estimator_type)
    if hasattr(step, "predict") and not hasattr(step, "transform"):
        return "classifier" if hasattr(step, "predict_proba") else "regressor"
    return None
