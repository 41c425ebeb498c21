"""Getting a task's weights to the predictors inside an estimator."""

import inspect
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from crossfn.adapters.anatomy import Part, estimator_type, is_pipeline, last_step
from crossfn.core.values import Array

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


def weight_arguments(parts: Sequence[Part], weights: Array | None, *, routing: bool) -> tuple[dict[str, Array], bool]:
    """The arguments for the `fit` of the outermost of `parts`, and whether metadata routing must then be on."""
    if weights is None:
        return {}, routing
    estimator = parts[0].estimator
    if _user_routes_them(estimator):
        return {"sample_weight": weights.copy()}, True
    if np.ptp(weights) > 0:
        _refuse_predictors_that_take_none(parts)
    if routing or any(map(_is_out_of_reach, parts)):
        _ask_for_them(parts)
        has_taker = any(_predicts(part.estimator) and "sample_weight" in _arguments(part.estimator) for part in parts)
        return dict.fromkeys(["sample_weight"] if has_taker else [], weights.copy()), True
    return dict.fromkeys(_plain_names(estimator), weights.copy()), False


def _user_routes_them(estimator: "BaseEstimator") -> bool:
    """Whether the user has turned routing on, and said which steps of a composite get the weights."""
    from sklearn import get_config
    from sklearn.utils.metadata_routing import get_routing_for_object

    if not get_config()["enable_metadata_routing"]:
        return False
    return bool(get_routing_for_object(estimator).consumes("fit", ["sample_weight"]))


def _refuse_predictors_that_take_none(parts: Sequence[Part]) -> None:
    for part in parts:
        makes_the_prediction = all(_predicts(one.estimator) for one in (*part.within, part))
        estimator = part.estimator
        if makes_the_prediction and "sample_weight" not in _arguments(estimator) and not _takes_anything(estimator):
            raise ValueError(
                f"{part.name} takes no sample_weight, and the task has weights. "
                "Use another estimator, or a task without weights."
            )


def _is_out_of_reach(part: Part) -> bool:
    """Whether only routing can bring weights to it."""
    if part.is_a("BaseThresholdClassifier"):
        return True
    around = [outer for outer in part.within if not is_pipeline(outer.estimator)]
    passes_names_on = len(around) == 1 and around[0].is_a("BaseSearchCV", "TransformedTargetRegressor")
    return is_pipeline(part.estimator) and _predicts(part.estimator) and bool(around) and not passes_names_on


def _ask_for_them(parts: Sequence[Part]) -> None:
    """Has each predictor and scorer ask for the weights, and each other step decline them."""
    from sklearn import config_context

    with config_context(enable_metadata_routing=True):
        for part in parts:
            estimator = part.estimator
            if "sample_weight" in _arguments(estimator) and hasattr(estimator, "set_fit_request"):
                estimator.set_fit_request(sample_weight=_predicts(estimator))
            if hasattr(estimator, "set_score_request") and "sample_weight" in _arguments(estimator, "score"):
                estimator.set_score_request(sample_weight=True)
            if part.settings.get("scoring") not in (None, "loss"):
                estimator.set_params(scoring=weighted_scorer(part.settings["scoring"]))


def weighted_scorer(scoring: object) -> object:
    """The scorer or scorers, asking for any weights that are routed."""
    from sklearn import config_context
    from sklearn.metrics import get_scorer

    if isinstance(scoring, list | tuple | set):
        return {name: weighted_scorer(name) for name in scoring}
    if isinstance(scoring, dict):
        return {name: weighted_scorer(one) for name, one in scoring.items()}
    scorer = get_scorer(scoring)
    if not hasattr(scorer, "set_score_request"):  # a plain function
        return scorer
    with config_context(enable_metadata_routing=True):
        return scorer.set_score_request(sample_weight=True)


def _plain_names(estimator: "BaseEstimator") -> list[str]:
    """For the last step of any pipelines."""
    prefix, step = last_step(estimator)
    if "sample_weight" in _arguments(step):
        return [f"{prefix}sample_weight"]
    if _takes_anything(step) and (hasattr(step, "predict") or _predicts(step)):  # as a search does, to pass it on
        inner_prefix, _ = last_step(getattr(step, "estimator", getattr(step, "regressor", None)))
        return [f"{prefix}{inner_prefix}sample_weight"]
    return []


def _predicts(estimator: "BaseEstimator") -> bool:
    return estimator_type(estimator) in ("classifier", "regressor")


def _takes_anything(estimator: "BaseEstimator") -> bool:
    return any(given.kind is given.VAR_KEYWORD for given in _arguments(estimator).values())


def _arguments(estimator: "BaseEstimator", method: str = "fit") -> dict[str, inspect.Parameter]:
    return dict(inspect.signature(getattr(estimator, method)).parameters) if hasattr(estimator, method) else {}
