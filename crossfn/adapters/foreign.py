"""What predictors and transformers share."""

from functools import cached_property
from typing import TYPE_CHECKING

import attrs

from crossfn.adapters.anatomy import last_step, parts_of, unfitted_copy
from crossfn.learning.learner import Learner

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

# Every one of their estimators takes its chance from a seed among its settings.
_SEEDED_LIBRARIES = ("sklearn", "lightgbm", "xgboost", "catboost")


@attrs.frozen(eq=False, repr=False)
class Foreign(Learner):
    """Holds its own unfitted copy of an estimator, so the caller's object and this recipe never affect each other."""

    estimator: "BaseEstimator" = attrs.field(converter=unfitted_copy)

    def label(self) -> str:
        _, step = last_step(self.estimator)
        return type(step).__name__

    def __repr__(self) -> str:
        return f"learner({self.estimator!r})"

    def global_seed_for_calls(self, seed: int) -> int | None:
        """None if calls to the fitted estimator cannot draw from numpy's global generator, so need not touch it."""
        return None if self._is_all_seeded else seed

    @cached_property
    def _is_all_seeded(self) -> bool:
        code = [type(self.estimator)]
        for part in parts_of(self.estimator):
            code += [type(part.estimator), *filter(callable, part.settings.values())]  # type: ignore[list-item]
        modules = {str(getattr(one, "__module__", None)).partition(".")[0] for one in code}
        return modules <= set(_SEEDED_LIBRARIES)
