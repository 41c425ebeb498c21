"""What differs between libraries of estimators. This is scikit-learn's, and the boosters' are in boosters.py."""

import inspect
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from numpy.typing import ArrayLike

from crossfn.adapters.anatomy import Part, settings_of
from crossfn.core.values import Array
from crossfn.data.tables import Table
from crossfn.scoring.losses import Absolute, Exponential, LossLike, Poisson, Quantile, Tweedie

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

Settings = Mapping[str, object]


class Rows(NamedTuple):
    x: Table
    y: Array
    weights: Array | None


class UnknownLoss(ValueError):
    def __init__(self, name: object) -> None:
        super().__init__(f"stop_early() does not know the estimator's loss, {name!r}. Pass it one as loss=.")


def first_set(settings: Settings, names: Sequence[str]) -> str | None:
    """Which of several names for one setting has a value."""
    return next((name for name in names if settings.get(name) is not None), None)


def number(settings: Settings, name: str, default: float) -> float:
    value = settings.get(name)
    return default if value is None else float(str(value))


class Library:
    """Where a setting has several names, they come in order of precedence, and the last is the usual one."""

    steps: ClassVar[Sequence[str]] = ("iterations", "max_iter", "n_estimators")
    takes_categories: ClassVar[bool] = False  # as a table's own, under training's levels
    missing_is_a_level: ClassVar[bool] = False
    forbidden: ClassVar[str] = ""  # the characters that it refuses in a column's name
    needs_validation: ClassVar[bool] = False  # whether it cannot stop early unless it is given rows to stop by

    def seed_setting(self, settings: Settings) -> str | None:
        return "random_state" if "random_state" in settings else None

    def quiet_and_tidy(self, settings: Settings, threads: int | None) -> dict[str, object]:
        """Changes that keep many fits from flooding the screen, the folder or the cores."""
        return {}

    def declared_categories(self, settings: Settings, names: Sequence[Hashable]) -> list[Hashable]:
        """Which of the columns `names` the estimator has been told are categories."""
        return []

    def declared_text(self, settings: Settings, names: Sequence[Hashable]) -> list[Hashable]:
        return []

    def left_alone(self, settings: Settings, names: Sequence[Hashable]) -> list[Hashable]:
        """Which of them it has been told to read in some way of its own."""
        return []

    def declaring(self, settings: Settings, categories: Sequence[Hashable]) -> dict[str, object]:
        return {}

    # Stepping, for stop_early.

    def most_steps(self, estimator: "BaseEstimator") -> int | None:
        """None if it cannot be followed step by step."""
        settings = settings_of(estimator)
        name = first_set(settings, self.steps)
        if name is None or not hasattr(estimator, "staged_predict"):
            return None
        return int(number(settings, name, 0))

    def with_steps(self, settings: Settings, steps: int) -> dict[str, object]:
        return {first_set(settings, self.steps) or self.steps[-1]: steps}

    def pinned(self, estimator: "BaseEstimator", rows: Rows) -> dict[str, object]:
        """The settings that it would choose from its number of steps, which must then stay as they are."""
        return {}

    def own_loss(self, part: Part) -> LossLike:
        """None for squared error or log loss."""
        if not part.is_a("BaseGradientBoosting", "BaseHistGradientBoosting"):
            return None
        loss = part.settings["loss"]
        if loss == "quantile":
            return Quantile(number(part.settings, "quantile" if "quantile" in part.settings else "alpha", 0.5))
        # Its Huber loss turns at a quantile of the errors, which moves with each step.
        known = {"absolute_error": Absolute(), "huber": Absolute(), "poisson": Poisson(), "gamma": Tweedie(2)}
        if loss in ("squared_error", "log_loss"):
            return None
        if loss == "exponential":
            return Exponential()
        if loss not in known:
            raise UnknownLoss(loss)
        return known[str(loss)]

    def stages(self, estimator: "BaseEstimator", x: Table, *, classifies: bool) -> Iterator[ArrayLike]:
        """The prediction, or the probabilities, after 1, 2, ... steps."""
        staged = estimator.staged_predict_proba if classifies else estimator.staged_predict
        yield from staged(x)

    # An estimator's own early stopping.

    def stops_itself(self, part: Part, rows: int) -> bool:
        """Whether it stops by rows that it holds out, or that it must be given."""
        if part.settings.get("validation_fraction") is None:
            return False
        asked = part.settings.get("early_stopping", part.settings.get("n_iter_no_change"))
        return rows > 10_000 if asked == "auto" else bool(asked)

    def without_stopping(self, settings: Settings) -> dict[str, object]:
        if "early_stopping" in settings:
            return {"early_stopping": False}
        return {"n_iter_no_change": None} if "n_iter_no_change" in settings else {}

    def takes_validation(self, estimator: "BaseEstimator") -> bool:
        return "X_val" in inspect.signature(estimator.fit).parameters

    def fit_with_validation(self, estimator: "BaseEstimator", train: Rows, held: Rows) -> None:
        estimator.set_params(early_stopping=True)  # "auto" would count the rows again
        estimator.fit(*train, X_val=held.x, y_val=held.y, sample_weight_val=held.weights)
