"""LightGBM, XGBoost and CatBoost. None of them is imported until one of its estimators is met."""

import inspect
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from crossfn.adapters.anatomy import Part, is_a, settings_of, unfitted_copy
from crossfn.adapters.library import Library, Rows, Settings, UnknownLoss, first_set, number
from crossfn.core.values import Array, as_names
from crossfn.data.tables import Table
from crossfn.scoring.losses import Absolute, Huber, Log, LossLike, Poisson, Quantile, Tweedie

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


class Booster(Library):
    takes_categories = True
    needs_validation = True
    seeds: ClassVar[Sequence[str]]
    threads: ClassVar[Sequence[str]]
    stopping: ClassVar[Sequence[str]]
    usual_steps: ClassVar[int] = 100

    def seed_setting(self, settings: Settings) -> str:
        return first_set(settings, self.seeds) or self.seeds[-1]

    def quiet_and_tidy(self, settings: Settings, threads: int | None) -> dict[str, object]:
        is_left_open = threads is not None and first_set(settings, self.threads) is None
        return {self.threads[-1]: threads} if is_left_open else {}

    def most_steps(self, estimator: "BaseEstimator") -> int | None:
        settings = settings_of(estimator)
        if not self._only_adds_trees(estimator, settings):
            return None
        return int(number(settings, first_set(settings, self.steps) or "", self.usual_steps))

    def _only_adds_trees(self, estimator: "BaseEstimator", settings: Settings) -> bool:
        """Whether a shorter run is the start of a longer one."""
        return True

    def stops_itself(self, part: Part, rows: int) -> bool:
        return any(part.settings.get(name) for name in self.stopping)

    def without_stopping(self, settings: Settings) -> dict[str, object]:
        return {name: None for name in self.stopping if settings.get(name)}

    def takes_validation(self, estimator: "BaseEstimator") -> bool:
        return True


class LightGBM(Booster):
    steps = (
        *("num_iterations", "num_iteration", "n_iter", "num_tree", "num_trees", "num_round", "num_rounds"),
        *("nrounds", "num_boost_round", "max_iter", "n_estimators"),
    )
    seeds = ("seed", "random_seed", "random_state")
    threads = ("num_threads", "num_thread", "nthread", "nthreads", "n_jobs")
    stopping = ("early_stopping_round", "early_stopping_rounds", "early_stopping", "n_iter_no_change")
    forbidden = '",:[]{}'

    def quiet_and_tidy(self, settings: Settings, threads: int | None) -> dict[str, object]:
        quiet = {} if first_set(settings, ("verbosity", "verbose")) else {"verbose": -1}
        return super().quiet_and_tidy(settings, threads) | quiet

    def _only_adds_trees(self, estimator: "BaseEstimator", settings: Settings) -> bool:
        kind = settings[first_set(settings, ("boosting", "boost")) or "boosting_type"]
        return kind not in ("dart", "rf", "random_forest") and not settings.get("linear_tree")

    def own_loss(self, part: Part) -> LossLike:
        name = first_set(part.settings, ("objective_type", "app", "application", "loss", "objective"))
        match objective := part.settings.get(name or ""):
            case None | "regression" | "regression_l2" | "l2" | "mse" | "mean_squared_error" | "rmse" | "l2_root":
                return None
            case "binary" | "multiclass" | "softmax" | "cross_entropy" | "xentropy":
                return None
            case "regression_l1" | "l1" | "mae" | "mean_absolute_error":
                return Absolute()
            case "quantile":
                return Quantile(number(part.settings, "alpha", 0.9))
            case "huber":
                return Huber(number(part.settings, "alpha", 0.9))
            case "poisson":
                return Poisson()
            case "gamma":
                return Tweedie(2)
            case "tweedie":
                return Tweedie(number(part.settings, "tweedie_variance_power", 1.5))
        raise UnknownLoss(objective)

    def stages(self, estimator: "BaseEstimator", x: Table, *, classifies: bool) -> Iterator[Array]:
        """Each tree's value at the leaf that each row reaches, summed. Asking for each step would start afresh."""
        booster = estimator.booster_
        link = _link(booster.predict(x[:20], raw_score=True), booster.predict(x[:20]), classifies)
        width = booster.num_model_per_iteration()
        score = np.zeros((x.shape[0], width))
        for start in range(0, booster.current_iteration(), 100):
            leaves = booster.predict(x, pred_leaf=True, start_iteration=start, num_iteration=100)
            values = _leaf_values(booster.model_to_string(start_iteration=start, num_iteration=100))
            for tree, (reached, of_leaf) in enumerate(zip(np.asfortranarray(leaves.reshape(len(score), -1)).T, values)):
                score[:, tree % width] += of_leaf[reached]
                if tree % width == width - 1:
                    yield link(score)

    def fit_with_validation(self, estimator: "BaseEstimator", train: Rows, held: Rows) -> None:
        if "eval_X" in inspect.signature(estimator.fit).parameters:  # from 4.7, which deprecates `eval_set`
            given = {"eval_X": held.x, "eval_y": held.y}
        else:
            given = {"eval_set": [(held.x, held.y)]}
        weights = None if held.weights is None else [held.weights]
        estimator.fit(*train, eval_sample_weight=weights, **given)


def _leaf_values(model: str) -> list[Array]:
    """From LightGBM's text format, which has one such line a tree."""
    lines = (line for line in model.splitlines() if line.startswith("leaf_value="))
    return [np.array(line.removeprefix("leaf_value=").split(), dtype=float) for line in lines]


class XGBoost(Booster):
    steps = ("n_estimators",)
    seeds = ("seed", "random_state")
    threads = ("nthread", "n_jobs")
    stopping = ("early_stopping_rounds",)
    forbidden = "[]<"

    def declaring(self, settings: Settings, categories: Sequence[Hashable]) -> dict[str, object]:
        return {"enable_categorical": True} if categories else {}

    def _only_adds_trees(self, estimator: "BaseEstimator", settings: Settings) -> bool:
        return settings["booster"] in (None, "gbtree") and not is_a(estimator, "XGBRFRegressor", "XGBRFClassifier")

    def own_loss(self, part: Part) -> LossLike:
        match objective := part.settings["objective"]:
            case None | "reg:squarederror" | "reg:logistic" | "binary:logistic" | "multi:softprob":
                return None
            case "reg:absoluteerror":
                return Absolute()
            case "reg:quantileerror":
                return Quantile(number(part.settings, "quantile_alpha", 0.5))
            case "reg:pseudohubererror":
                return Huber(number(part.settings, "huber_slope", 1))
            case "count:poisson":
                return Poisson()
            case "reg:gamma":
                return Tweedie(2)
            case "reg:tweedie":
                return Tweedie(number(part.settings, "tweedie_variance_power", 1.5))
        raise UnknownLoss(objective)

    def stages(self, estimator: "BaseEstimator", x: Table, *, classifies: bool) -> Iterator[Array]:
        """XGBoost keeps its last scores for a matrix, so each longer range costs only the new trees."""
        from xgboost import DMatrix

        booster = estimator.get_booster()
        matrix = DMatrix(x, missing=estimator.missing, enable_categorical=True, nthread=estimator.n_jobs)
        few = matrix.slice(np.arange(min(x.shape[0], 20)))
        link = _link(booster.predict(few, output_margin=True), booster.predict(few), classifies)
        for steps in range(1, booster.num_boosted_rounds() + 1):
            score = booster.predict(matrix, output_margin=True, iteration_range=(0, steps), validate_features=False)
            yield link(score.reshape(x.shape[0], -1).astype(float))

    def stops_itself(self, part: Part, rows: int) -> bool:
        callbacks = as_names(part.settings.get("callbacks"))
        return super().stops_itself(part, rows) or any(is_a(callback, "EarlyStopping") for callback in callbacks)

    def without_stopping(self, settings: Settings) -> dict[str, object]:
        others = [one for one in as_names(settings.get("callbacks") or ()) if not is_a(one, "EarlyStopping")]
        return {"early_stopping_rounds": None, "callbacks": others or None}

    def fit_with_validation(self, estimator: "BaseEstimator", train: Rows, held: Rows) -> None:
        weights = None if held.weights is None else [held.weights]
        given = {"eval_set": [(held.x, held.y)], "sample_weight_eval_set": weights}
        estimator.fit(train.x, train.y, sample_weight=train.weights, verbose=False, **given)


class CatBoost(Booster):
    steps = ("n_estimators", "num_boost_round", "num_trees", "iterations")
    seeds = ("random_state", "random_seed")
    threads = ("thread_count",)
    stopping = ("early_stopping_rounds", "od_wait", "od_pval", "od_type", "use_best_model")
    usual_steps = 1000
    missing_is_a_level = True

    def quiet_and_tidy(self, settings: Settings, threads: int | None) -> dict[str, object]:
        changes = super().quiet_and_tidy(settings, threads)
        if not first_set(settings, ("verbose", "verbose_eval", "logging_level", "silent")):
            changes["silent"] = True
        if not first_set(settings, ("allow_writing_files", "train_dir")):
            changes["allow_writing_files"] = False
        # A search clones its estimator, which fails for a list that CatBoost copies, and not for a tuple.
        return changes | {name: as_names(value) for name, value in settings.items() if _is_list_of_columns(name, value)}

    def declared_categories(self, settings: Settings, names: Sequence[Hashable]) -> list[Hashable]:
        return _columns(settings.get("cat_features"), names)

    def declared_text(self, settings: Settings, names: Sequence[Hashable]) -> list[Hashable]:
        return _columns(settings.get("text_features"), names)

    def left_alone(self, settings: Settings, names: Sequence[Hashable]) -> list[Hashable]:
        return [*self.declared_text(settings, names), *_columns(settings.get("embedding_features"), names)]

    def declaring(self, settings: Settings, categories: Sequence[Hashable]) -> dict[str, object]:
        return {"cat_features": tuple(map(str, categories))} if categories else {}

    def pinned(self, estimator: "BaseEstimator", rows: Rows) -> dict[str, object]:
        """It picks its rate by the numbers of steps and of rows. One step on a made-up column shows which."""
        settings = settings_of(estimator)
        about_columns = {name: None for name in settings if name.endswith(("_features", "_constraints", "_weights"))}
        about_columns.pop("class_weights", None)
        about_columns.pop("auto_class_weights", None)
        probe = unfitted_copy(estimator).set_params(**self.quiet_and_tidy(settings, 1) | about_columns)
        probe.fit(np.arange(len(rows.y))[:, None] % 2, rows.y, callbacks=[_StopAtOnce()])
        chosen = probe.get_all_params()
        rate = first_set(settings, ("eta",)) or "learning_rate"
        return {rate: chosen["learning_rate"], "leaf_estimation_iterations": chosen["leaf_estimation_iterations"]}

    def own_loss(self, part: Part) -> LossLike:
        objective = part.settings.get(first_set(part.settings, ("objective", "loss_function")) or "")
        name, _, rest = str(objective).partition(":")
        options = dict(option.split("=") for option in rest.split(";") if "=" in option)
        match name:
            case "None" | "RMSE" | "Logloss" | "CrossEntropy" | "MultiClass":
                return None
            case "MAE":
                return Absolute()
            case "Quantile":
                return Quantile(number(options, "alpha", 0.5))
            case "Huber":
                return Huber(number(options, "delta", 1))
            case "Poisson":
                return Poisson()
            case "Tweedie":
                return Tweedie(number(options, "variance_power", 1.5))
        raise UnknownLoss(objective)

    def stages(self, estimator: "BaseEstimator", x: Table, *, classifies: bool) -> Iterator[Array]:
        if classifies:
            return map(np.asarray, estimator.staged_predict_proba(x))
        link = _link(estimator.predict(x[:20], prediction_type="RawFormulaVal"), estimator.predict(x[:20]), classifies)
        return map(link, estimator.staged_predict(x, prediction_type="RawFormulaVal"))

    def fit_with_validation(self, estimator: "BaseEstimator", train: Rows, held: Rows) -> None:
        from catboost import Pool

        kinds = {name: value for name, value in settings_of(estimator).items() if name in _KINDS_OF_COLUMN}
        validation = Pool(held.x, held.y, weight=held.weights, **kinds)
        estimator.fit(train.x, train.y, sample_weight=train.weights, eval_set=validation)


_KINDS_OF_COLUMN = ("cat_features", "text_features", "embedding_features")


def _is_list_of_columns(name: str, value: object) -> bool:
    return name in _KINDS_OF_COLUMN and isinstance(value, list | np.ndarray)


def _columns(given: object, names: Sequence[Hashable]) -> list[Hashable]:
    """CatBoost takes names or positions."""
    return [
        names[int(one)] if isinstance(one, int | np.integer) else one
        for one in as_names(() if given is None else given)
    ]


class _StopAtOnce:
    def after_iteration(self, info: object) -> bool:
        return False


def _link(score: Array, prediction: Array, classifies: bool) -> Callable[[Array], Array]:
    """The function that takes a booster's scores to its predictions, found by trying each that it could be."""
    score = score.reshape(len(score), -1)
    prediction = prediction.reshape(len(score), -1)
    links: list[Callable[[Array], Array]] = [Log().predict] if classifies else [np.copy, np.exp, _logistic]
    for link in links:
        with np.errstate(over="ignore"):
            if np.allclose(link(score)[:, -prediction.shape[1] :], prediction, rtol=1e-4, atol=1e-6):
                return link
    raise ValueError("stop_early() cannot follow this objective step by step. Use the estimator's own early stopping.")


def _logistic(score: Array) -> Array:
    return Log().predict(score)[:, 1:]


_BY_CLASS = {"LGBMModel": LightGBM(), "LoadedLightGBM": LightGBM(), "XGBModel": XGBoost(), "CatBoost": CatBoost()}
_SCIKIT_LEARN = Library()


def library_of(estimator: object) -> Library:
    kinds = (kind.__name__ for kind in type(estimator).__mro__)
    return next((_BY_CLASS[kind] for kind in kinds if kind in _BY_CLASS), _SCIKIT_LEARN)
