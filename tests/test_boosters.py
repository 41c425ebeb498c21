"""LightGBM, XGBoost and CatBoost as members."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingRegressor, VotingRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import crossfn as cf
from crossfn.adapters.anatomy import unfitted_copy
from crossfn.adapters.boosters import library_of
from crossfn.testing import assert_same

RANDOM = np.random.default_rng(0)
SHOP = RANDOM.integers(0, 12, 400)
TABLE = pd.DataFrame({"size": RANDOM.normal(size=400), "shop": SHOP, "colour": RANDOM.choice(["red", "tan"], 400)})
NUMBERS = TABLE[["size", "shop"]]
Y = TABLE["size"].to_numpy() + 2 * (SHOP % 2) + (TABLE["colour"] == "red").to_numpy() + RANDOM.normal(size=400) + 9
OUTCOMES = {"number": Y, "two": Y > 10.5, "three": np.array(["low", "mid", "top"])[np.digitize(Y, [10, 11.5])]}
LIBRARIES = ["LGBM", "XGB", "CatBoost"]
each_library = pytest.mark.parametrize("library", LIBRARIES)


def booster(library, outcome="number", steps=15, **settings):
    module = {"LGBM": lightgbm, "XGB": xgboost, "CatBoost": catboost}[library]
    kind = getattr(module, library + ("Regressor" if outcome == "number" else "Classifier"))
    if library == "CatBoost":
        return kind(**{"iterations": steps, "depth": 3, "thread_count": 1} | settings)
    return kind(**{"n_estimators": steps, "max_depth": 3, "n_jobs": 1} | settings)


@pytest.fixture(autouse=True)
def no_files_are_left(tmp_path, monkeypatch):
    folder = tmp_path / "working"
    folder.mkdir()
    monkeypatch.chdir(folder)
    yield
    assert list(folder.iterdir()) == []


@each_library
def test_codes_and_text_are_native_categories(library):
    model = cf.learner(booster(library, random_state=1)).fit(cf.Task(TABLE, Y, categorical="shop"))
    by_hand = TABLE.astype({"shop": "category", "colour": "category"})
    declared = {
        "LGBM": {"verbose": -1},
        "XGB": {"enable_categorical": True},
        "CatBoost": {"cat_features": ["shop", "colour"], "silent": True, "allow_writing_files": False},
    }
    expected = booster(library, random_state=1, **declared[library]).fit(by_hand, Y).predict(by_hand)
    assert model.predict(TABLE).to_numpy() == pytest.approx(expected, abs=1e-5)


@each_library
@pytest.mark.parametrize("dtype", [object, "category"])
def test_a_record_or_a_small_batch_is_predicted_as_in_the_whole_table(library, dtype):
    table = TABLE.astype({"colour": object})
    table.loc[::7, "colour"] = None
    model = cf.learner(booster(library)).fit(cf.Task(table.astype({"colour": dtype}), Y, categorical="shop"))
    table.loc[1, ["shop", "colour"]] = 99, "never seen"
    table.loc[2, "size"] = np.nan
    whole = model.predict(table).to_numpy()
    for row in range(8):
        record = {name: None if pd.isna(value) else value for name, value in table.iloc[row].items()}
        assert np.asarray(model.predict(record)) == pytest.approx(whole[[row]])
        batch = table[row : row + 1].astype({"colour": "category", "shop": float})
        assert model.predict(batch).to_numpy() == pytest.approx(whole[[row]])


@each_library
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_each_stage_is_what_a_shorter_run_predicts(library, outcome):
    task = cf.Task(TABLE, OUTCOMES[outcome], categorical="shop")
    longest = cf.learner(booster(library, outcome, 120 if library == "LGBM" else 12)).pinned(task)
    stages = dict(longest.fit(task).stages(TABLE))
    assert list(stages) == list(range(1, longest.most_steps() + 1))
    for steps in (1, longest.most_steps() - 5):
        assert stages[steps] == pytest.approx(longest.with_steps(steps).fit(task)(TABLE).to_numpy(), abs=1e-4)


@each_library
def test_stop_early_stops_where_the_curve_is_least(library):
    noisy = cf.Task(TABLE, Y + np.random.default_rng(1).normal(0, 2, 400), categorical="shop", weight=1 + SHOP % 3)
    model = cf.stop_early(booster(library, steps=60, learning_rate=0.4), 3).fit(noisy)
    assert 0 < model.stop < 60
    assert model.stop == model.curve["cv"].argmin()
    shorter = cf.learner(booster(library, steps=model.stop, learning_rate=0.4))
    assert_same(model(TABLE), shorter.fit(noisy)(TABLE), "The refit differs.")


def test_catboost_is_refitted_at_the_rate_that_made_the_curve():
    estimator = booster("CatBoost", steps=300)
    model = cf.stop_early(estimator, 2).fit(cf.Task(NUMBERS, Y))
    assert model.stop < 300
    assert model.learning_rate_ == pytest.approx(cf.learner(estimator).fit(cf.Task(NUMBERS, Y)).learning_rate_)


@pytest.mark.parametrize(
    ("library", "settings", "loss"),
    [
        ("LGBM", {"objective": "quantile", "alpha": 0.8}, cf.quantile(0.8)),
        ("XGB", {"objective": "reg:quantileerror", "quantile_alpha": 0.8}, cf.quantile(0.8)),
        ("CatBoost", {"loss_function": "Quantile:alpha=0.8"}, cf.quantile(0.8)),
        ("LGBM", {"objective": "poisson"}, "poisson"),
        ("XGB", {"objective": "count:poisson"}, "poisson"),
        ("CatBoost", {"loss_function": "Poisson", "learning_rate": 0.05}, "poisson"),
    ],
)
def test_stop_early_goes_by_the_boosters_own_loss(library, settings, loss):
    task, estimator = cf.Task(NUMBERS, Y), booster(library, **settings)
    model = cf.stop_early(estimator, 2).fit(task)
    assert_same(model.curve, cf.stop_early(estimator, 2, loss=loss).fit(task).curve, "It is another loss.")
    plain = cf.learner(estimator).fit(task)
    assert dict(plain.stages(NUMBERS))[15] == pytest.approx(plain(NUMBERS).to_numpy(), rel=1e-4)


def test_what_cannot_be_followed_step_by_step_is_refused():
    task = cf.Task(NUMBERS, Y)
    for estimator in (booster("LGBM", boosting_type="dart"), xgboost.XGBRFRegressor()):
        with pytest.raises(TypeError, match="cannot follow"):
            cf.stop_early(estimator).fit(task)
    with pytest.raises(ValueError, match="'fair'.*loss="):
        cf.stop_early(booster("LGBM", objective="fair")).fit(task)


@each_library
@pytest.mark.parametrize("role", [None, "group", "time"])
def test_own_early_stopping_goes_by_rows_from_the_training_side(library, role, monkeypatch):
    estimator = booster(library, steps=500, early_stopping_rounds=3, learning_rate=0.5)
    kind, sides = type(library_of(estimator)), []
    original = kind.fit_with_validation

    def watched(self, estimator, train, held):
        sides.append((train.x.index, held.x.index))
        original(self, estimator, train, held)
        assert len(list(self.stages(estimator, held.x, classifies=False))) < 100

    monkeypatch.setattr(kind, "fit_with_validation", watched)
    values = np.random.default_rng(0).permutation(400) // 4
    task = cf.Task(TABLE, Y, weight=1 + SHOP % 2, **({role: values} if role else {}))
    folds = (cf.time_folds(2) if role == "time" else cf.kfold(2))(task)
    cf.cross_apply(cf.learner(estimator), task, folds)
    for (train, held), fold in zip(sides, folds, strict=True):
        assert sorted([*train, *held]) == sorted(fold.train)
        if role == "group":
            assert not set(values[train]) & set(values[held])
        if role == "time":
            assert values[train].max() < values[held].min()


@each_library
def test_own_early_stopping_works_at_the_end_of_a_pipeline_and_is_refused_in_a_search(library):
    estimator = booster(library, "three", steps=50, early_stopping_rounds=3)
    task = cf.Task(NUMBERS, OUTCOMES["three"])
    model = cf.learner(make_pipeline(StandardScaler(), estimator)).fit(task)
    assert np.mean(model.predict(NUMBERS) == OUTCOMES["three"]) > 0.5
    with pytest.raises(ValueError, match=f"{library}Classifier stops early.*stop_early"):
        cf.learner(GridSearchCV(estimator, {"learning_rate": [0.1]})).fit(task)


def test_catboost_with_a_list_of_categories_is_lifted_alone_and_inside_others():
    estimator = booster("CatBoost", cat_features=["colour"], learning_rate=0.3)
    inside = [StackingRegressor([("cat", estimator)], cv=2), GridSearchCV(estimator, {"depth": [2]}, cv=2)]
    for one in (estimator, *inside):
        assert np.mean((cf.learner(one).fit(cf.Task(TABLE, Y)).predict(TABLE) - Y) ** 2) < 0.7 * Y.var()
    assert estimator.get_params()["cat_features"] == ["colour"]


@each_library
def test_each_draw_of_a_bag_has_its_own_seed(library):
    members = cf.bag(booster(library, steps=2), 3).fit(cf.Task(NUMBERS, Y)).members
    settings = [member.estimator.get_params() for member in members]
    assert len({one.get("random_seed", one.get("random_state")) for one in settings}) == 3


@each_library
def test_a_fit_is_quiet_and_comes_from_the_cache_the_second_time(library, tmp_path, capfd, monkeypatch):
    task = cf.Task(TABLE, Y, categorical="shop")
    estimator = booster(library)
    with cf.config(cache=tmp_path / "cache"):
        first = cf.cross_apply(cf.learner(estimator), task, 2)
        assert capfd.readouterr() == ("", "")
        monkeypatch.setattr("crossfn.adapters.estimators.fitted_copy", None)
        assert_same(cf.cross_apply(cf.learner(unfitted_copy(estimator)), task, 2), first, "The cache differs.")
        with pytest.raises(TypeError, match="not callable"):
            cf.cross_apply(cf.learner(booster(library, steps=16)), task, 2)


def test_boosters_in_a_vote_leave_no_files():
    vote = VotingRegressor([(library, booster(library)) for library in LIBRARIES])
    assert np.mean((cf.learner(vote).fit(cf.Task(NUMBERS, Y)).predict(NUMBERS) - Y) ** 2) < Y.var()


@each_library
def test_categories_reach_a_booster_inside_a_target_transform(library):
    task = cf.Task(TABLE, Y, categorical="shop")
    wrapped = make_pipeline("passthrough", TransformedTargetRegressor(booster(library, random_state=1)))
    assert_same(cf.learner(wrapped).fit(task)(TABLE), cf.learner(booster(library, random_state=1)).fit(task)(TABLE), "")


@each_library
def test_any_name_will_do_for_a_column(library):
    odd = NUMBERS.set_axis(["size [m]", "shop: <3"], axis=1)
    predictions = [cf.learner(booster(library)).fit(cf.Task(x, Y))(x) for x in (odd, NUMBERS)]
    assert_same(*predictions, "The names matter.")


def test_catboost_takes_named_class_weights_when_stopped_early_and_gaps_in_its_text():
    estimator = booster("CatBoost", "three", 5, class_weights={"low": 1, "mid": 1, "top": 50})
    model = cf.stop_early(estimator, 2, loss="squared").fit(cf.Task(NUMBERS, OUTCOMES["three"]))
    assert len(model.curve) == 6
    table = NUMBERS.assign(note=np.where(Y > 10, "very large house", None))
    model = cf.learner(booster("CatBoost", "two", text_features=["note"])).fit(cf.Task(table, Y > 10))
    assert np.mean(model.predict(table) == (Y > 10)) > 0.95


def test_scores_that_are_no_probabilities_are_refused():
    model = cf.learner(booster("XGB", "two", objective="binary:logitraw")).fit(cf.Task(NUMBERS, OUTCOMES["two"]))
    with pytest.raises(ValueError, match="outside 0 to 1"):
        model(NUMBERS)
