"""scikit-learn's histogram boosters, with the two private names of theirs that crossfn uses. Imported on first use."""

import copy
from collections.abc import Sequence

from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from crossfn.core.progress import tick
from crossfn.models.noise import WINDOW, NoiseFloor


class EndsAtNoise:
    floor: NoiseFloor
    omitted: float  # the part of the loss that no prediction changes, which scikit-learn leaves out

    def _should_stop(self, scores: Sequence[float]) -> bool:
        """scikit-learn asks this at the start and after each step, with the training losses so far, negated."""
        tick()
        if len(scores) % WINDOW != 1:
            return False
        return self.floor.is_reached([self.omitted - score for score in scores[::WINDOW]])


class Classifier(EndsAtNoise, HistGradientBoostingClassifier):  # type: ignore[misc]
    pass


class Regressor(EndsAtNoise, HistGradientBoostingRegressor):  # type: ignore[misc]
    pass


def after(estimator: Classifier | Regressor, steps: int) -> Classifier | Regressor:
    """The fitted estimator as it was after so many steps. It shares their trees."""
    shorter = copy.copy(estimator)
    shorter._predictors = estimator._predictors[:steps]
    return shorter
