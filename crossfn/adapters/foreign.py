"""What predictors and transformers share: fitting a copy of someone else's estimator to a task."""

import inspect
from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING

import attrs
import numpy as np
import pandas as pd

from crossfn.core.seeding import global_seed
from crossfn.core.values import Array
from crossfn.data.names import Inputs
from crossfn.data.tables import Table, as_frame, own_copy
from crossfn.data.task import Task
from crossfn.learning.learner import Gives, Learner

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


def unfitted_copy(estimator: "BaseEstimator") -> "BaseEstimator":
    from sklearn.base import clone

    return clone(estimator, safe=False)


@attrs.frozen(eq=False, repr=False, slots=False)
class Foreign(Learner):
    """Holds its own unfitted copy of an estimator, so the caller's object and this recipe never affect each other."""

    estimator: "BaseEstimator" = attrs.field(converter=unfitted_copy)

    def label(self) -> str:
        _, step = last_step(self.estimator)
        return type(step).__name__

    def __repr__(self) -> str:
        return f"learner({self.estimator!r})"

    def __getstate__(self) -> dict[str, object]:
        return attrs.asdict(self, recurse=False)  # without the cached properties, which would change its cache key

    @cached_property
    def _settings(self) -> dict[str, object]:
        return self.estimator.get_params() if hasattr(self.estimator, "get_params") else {}

    @cached_property
    def _weight_keyword(self) -> str | None:
        prefix, step = last_step(self.estimator)
        taken = inspect.signature(step.fit).parameters if hasattr(step, "fit") else {}
        if "sample_weight" in taken:
            return f"{prefix}sample_weight"
        takes_anything = any(given.kind is given.VAR_KEYWORD for given in taken.values())
        if takes_anything and self.gives is Gives.PREDICTION:  # as a search does, for the estimator inside it
            inner = getattr(step, "estimator", getattr(step, "regressor", None))
            inner_prefix, _ = last_step(inner)
            return f"{prefix}{inner_prefix}sample_weight"
        return None

    def _fitted(self, task: Task, y: Array | None) -> "BaseEstimator":
        estimator = unfitted_copy(self.estimator)
        if seeds := self._seeds(task):
            estimator.set_params(**seeds)
        data = [task.x.copy()] if y is None else [task.x.copy(), y.copy()]
        with global_seed(task.seed):
            estimator.fit(*data, **self._weights(task))
        return estimator

    def _seeds(self, task: Task) -> dict[str, int]:
        """For whatever is unseeded. In a bag, each draw's seed overrides even those that were set."""
        seeds = {name: seed for name, seed in self._settings.items() if name.rpartition("__")[2] == "random_state"}
        return {name: task.seed for name, seed in seeds.items() if task.seed or seed is None}

    def _weights(self, task: Task) -> dict[str, Array]:
        if task.weights is None:
            return {}
        if self._weight_keyword is not None:
            return {self._weight_keyword: task.weights.copy()}
        if self.gives is Gives.PREDICTION and np.ptp(task.weights) > 0:
            raise ValueError(
                f"{self.label()} takes no sample_weight, and the task has weights. "
                "Use another estimator, or a task without weights."
            )
        return {}


def is_pipeline(estimator: object) -> bool:
    return isinstance(getattr(estimator, "steps", None), list)


def last_step(estimator: "BaseEstimator") -> tuple[str, "BaseEstimator"]:
    """The estimator at the end of any pipelines, and the prefix of its settings."""
    if not is_pipeline(estimator):
        return "", estimator
    name, step = estimator.steps[-1]
    prefix, step = last_step(step)
    return f"{name}__{prefix}", step


def estimator_type(estimator: object) -> str | None:
    kind: str | None = None
    if hasattr(estimator, "__sklearn_tags__"):
        kind = estimator.__sklearn_tags__().estimator_type
    elif hasattr(estimator, "_estimator_type"):
        kind = estimator._estimator_type
    elif hasattr(estimator, "predict"):
        kind = "classifier" if hasattr(estimator, "predict_proba") else "regressor"
    return kind


@attrs.frozen(eq=False)
class Typed:
    """Matches columns by name, and gives a record or a loosely typed batch the types that training had."""

    inputs: Inputs
    categories: list[Hashable]

    @classmethod
    def of(cls, x: Table) -> "Typed":
        dtypes = x.dtypes.items() if isinstance(x, pd.DataFrame) else ()
        return cls(Inputs.of(x), [name for name, dtype in dtypes if isinstance(dtype, pd.CategoricalDtype)])

    def __call__(self, x: Table) -> Table:
        x = own_copy(self.inputs(x))
        if self.categories:
            return as_frame(x).astype(dict.fromkeys(self.categories, "category"))
        return x
