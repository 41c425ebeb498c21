"""What crossfn relies on in other libraries beyond their documented interfaces. A failure names the file to mend."""

import re
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pytest
import xgboost
from scipy import sparse
from sklearn import metrics
from sklearn.frozen import FrozenEstimator
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import all_estimators

import crossfn as cf
from crossfn.adapters import boosters, resampling
from crossfn.adapters.anatomy import estimator_type
from crossfn.models import hist_estimators
from crossfn.models.noise import WINDOW, NoiseFloor
from crossfn.storage.boosters import LoadedLightGBM

X = np.random.default_rng(0).normal(size=(100, 3))
Y = X[:, 0] + X[:, 1] ** 2
SOURCES = {path: path.read_text(encoding="utf-8") for path in Path(cf.__file__).parent.rglob("*.py")}


@pytest.mark.parametrize(
    ("private", "home"),
    [
        ('"_score_func"', "metrics.py"),
        ('"_response_method"', "metrics.py"),
        ('"_kwargs"', "metrics.py"),
        ("._estimator_type", "anatomy.py"),
        ("sklearn.tree._tree", "nodes.py"),
        ("._baseline_prediction", "hist_estimators.py"),
        ("check_input=", "tree.py"),
        ("._predictors", "hist_estimators.py"),
        ("_should_stop", "hist_estimators.py"),
        ("leaf_value=", "boosters.py"),
    ],
)
def test_each_private_name_is_used_in_one_file(private, home):
    assert [path.name for path, source in SOURCES.items() if private in source] == [home]


def test_metrics_py_a_scorer_shows_its_function_and_what_it_asks_for():
    assert metrics.make_scorer(metrics.r2_score)._score_func is metrics.r2_score
    assert metrics.get_scorer("neg_log_loss")._response_method == "predict_proba"
    assert metrics.get_scorer("f1")._response_method == "predict"
    assert metrics.make_scorer(metrics.f1_score, pos_label="a")._kwargs == {"pos_label": "a"}


def test_anatomy_py_a_class_with_no_tags_is_known_by_its_old_attribute():
    old = type("Old", (), {"_estimator_type": "classifier", "predict": None})
    assert estimator_type(old()) == "classifier"


def test_anatomy_py_each_class_that_is_asked_for_by_name_exists():
    calls = re.findall(r"\bis_a\(([^)]*)\)", "".join(SOURCES.values()))
    asked = set(re.findall(r'"(\w+)"', "".join(calls)))
    asked |= {*resampling._DRAW_ROWS, *resampling._NEED_A_PARTITION, *boosters._BY_CLASS}
    others = [lightgbm.LGBMRegressor, catboost.CatBoostRegressor, xgboost.callback.EarlyStopping, FrozenEstimator]
    others.append(LoadedLightGBM)
    classes = [*dict(all_estimators()).values(), xgboost.XGBRFRegressor, xgboost.XGBRFClassifier, *others]
    assert "BaseSearchCV" in asked
    assert asked - {base.__name__ for kind in classes for base in kind.__mro__} == set()


def test_tree_py_an_unchecked_fit_and_its_bare_nodes_give_the_estimators_predictions():
    x = X.astype(np.float32)
    expected = DecisionTreeRegressor(max_depth=4, random_state=0).fit(x, Y).predict(x)
    nodes = DecisionTreeRegressor(max_depth=4, random_state=0).fit(np.asfortranarray(x), Y, check_input=False).tree_
    assert nodes.value[nodes.apply(x), 0, 0] == pytest.approx(expected)
    assert nodes.value[nodes.apply(sparse.csr_matrix(x)), 0, 0] == pytest.approx(expected)


def test_boosters_py_lightgbms_text_has_the_value_of_each_leaf():
    booster = lightgbm.LGBMRegressor(n_estimators=3, verbose=-1).fit(X, Y).booster_
    values = boosters._leaf_values(booster.model_to_string())
    reached = booster.predict(X, pred_leaf=True).T
    assert sum(of_leaf[leaves] for of_leaf, leaves in zip(values, reached, strict=True)) == pytest.approx(
        booster.predict(X)
    )


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("steps", "num_iterations"), ("seeds", "seed"), ("threads", "num_threads"), ("stopping", "early_stopping_round")],
)
def test_boosters_py_knows_each_of_lightgbms_names_for_a_setting(ours, theirs):
    assert set(getattr(boosters.LightGBM, ours)) == lightgbm.basic._ConfigAliases.get(theirs)


def test_boosters_py_catboost_picks_its_rate_by_the_steps_and_not_by_the_columns():
    def rate(steps, x):
        model = catboost.CatBoostRegressor(steps, depth=1, silent=True, allow_writing_files=False, thread_count=1)
        return model.fit(x, Y).learning_rate_

    assert rate(300, X) == rate(300, X[:, :1])
    assert rate(300, X) != rate(200, X)


def test_hist_estimators_py_a_booster_asks_when_to_stop_and_keeps_its_trees_in_order():
    estimator = hist_estimators.Regressor(max_iter=50, early_stopping=True, validation_fraction=None)
    estimator.floor, estimator.omitted = NoiseFloor(np.inf, np.inf, for_classes=False), 0.0
    assert estimator.fit(X, Y).n_iter_ == WINDOW
    assert -estimator.train_score_[0] == pytest.approx(Y.var() / 2)
    assert hist_estimators.after(estimator, 3).predict(X) == pytest.approx(list(estimator.staged_predict(X))[2])


def test_hist_boost_py_scikit_learns_poisson_loss_omits_what_no_prediction_changes():
    counts = np.arange(100.0) % 7
    model = cf.hist_boost(loss="poisson").fit(cf.Task(X, counts, kind="regression"))
    deviance = metrics.mean_poisson_deviance(counts, np.full(100, counts.mean()))
    assert model.omitted - model.train_score_[0] == pytest.approx(deviance / 2)
