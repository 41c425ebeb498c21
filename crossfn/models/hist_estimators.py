"""scikit-learn's histogram boosters, with the private names of theirs that crossfn uses. Imported on first use."""

import copy
from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from crossfn.core.progress import tick
from crossfn.core.values import Array
from crossfn.models.nodes import LEAF, Nodes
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


def start_and_nodes(estimator: Classifier | Regressor) -> tuple[Array, Nodes]:
    """The first scores, and the trees: step by step, and within a step score by score."""
    trees = [tree.nodes for step in estimator._predictors for tree in step]
    sizes = np.array([len(tree) for tree in trees])
    nodes = np.frombuffer(b"".join(tree.tobytes() for tree in trees), trees[0].dtype)  # far quicker than concatenate
    in_its_tree = np.arange(len(nodes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    columns = np.where(nodes["is_leaf"], LEAF, nodes["feature_idx"].astype(np.intp))
    right = np.maximum(nodes["right"] - in_its_tree, 0)
    cuts, values = nodes["num_threshold"].copy(), nodes["value"][:, None].copy()
    return np.ravel(estimator._baseline_prediction), Nodes(
        columns, cuts, nodes["missing_go_to_left"] > 0, right, values
    )
