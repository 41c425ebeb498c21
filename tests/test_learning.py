import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder
from sklearn.svm import LinearSVC

import crossfn as cf
from crossfn.__main__ import main, three_ways
from crossfn.testing import assert_same, example_task

TABLE = pd.DataFrame({"x": [1.0, 2, 3, 4], "y": [1.5, 2, 3, 4], "w": [1, 2, 1, 2]}, index=[7, 7, 2, 9])


def test_the_vtreat_article(reference):
    table = reference("cross_frames_example")
    part = table.pop("rgroup")
    accuracy = three_ways(table[part != "test"], table[part == "test"], part[part != "test"] == "cal")
    assert accuracy.loc["naive", "train accuracy"] > 0.96
    # For the naive way the article has 0.600, and R vtreat 1.6.5 has 0.563.
    assert accuracy["test accuracy"].tolist() == pytest.approx([0.563, 0.699, 0.704], abs=0.01)


def test_the_demo_runs(capsys):
    main()
    assert {"naive", "calibration", "mean", "weight"} <= set(capsys.readouterr().out.split())


def test_roles_leave_the_predictors_and_are_sliced_with_the_rows():
    task = cf.Task(TABLE, np.log(TABLE["y"]), weight="w", group=list("aabb"), time=["2020-01-0" + d for d in "1234"])[
        [3, 0]
    ]
    assert task.x.columns.tolist() == ["x"]
    assert task.y.index.tolist() == [9, 7]
    assert (task.weight.tolist(), task.group.tolist(), task.time.dt.day.tolist()) == ([2, 1], ["b", "a"], [4, 1])
    assert task.with_outcome([1, 0]).kind == "regression"
    assert task.with_outcome([1, 0]).weight.tolist() == [2, 1]


def test_the_outcome_of_a_sliced_array_lines_up_with_its_predictions():
    task = cf.Task(np.arange(9.0), np.arange(9.0), time=np.arange(9))
    residuals = cf.cross_apply(lambda a, b: b.y - cf.linear(0).fit(a).predict(b.x), task, 2)
    assert residuals.to_dict() == pytest.approx(dict.fromkeys(range(3, 9), 0))
    crossed = cf.cross_fit(cf.mean(), task, 2)
    assert crossed.frame.index.tolist() == crossed.task.y.index.tolist() == [*range(3, 9)]


def test_a_task_does_not_follow_its_table():
    table = TABLE.copy()
    task = cf.Task(table, "y", weight="w")
    table.iloc[0] = 99
    assert (task.x.iloc[0, 0], task.y.iloc[0], task.weight.iloc[0]) == (1, 1.5, 1)
    with pytest.raises(AttributeError):
        task.x = table


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (np.arange(20.0), ()),
        (np.arange(21), ()),
        ([0.0, 1.0], (0, 1)),
        ([True, True], (False, True)),
        (list("bca"), ("a", "b", "c")),
        (pd.Categorical(["lo", "hi"], ["lo", "unused", "hi"]), ("lo", "hi")),
        (pd.array([1, 0], dtype="Int64"), (0, 1)),
    ],
)
def test_the_kind_of_an_outcome(y, classes):
    task = cf.Task(np.arange(len(y)), y)
    assert task.classes == classes == task[:1].classes
    assert cf.tree().fit(task).predict(task.x).tolist() == list(y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcome": "nope"}, "'nope' is not a column"),
        ({"outcome": [1.0, None, None, 2.0]}, "outcome is missing in 2 of 4"),
        ({"outcome": [1.0, 2.0]}, "length 2"),
        ({"outcome": [1.0, np.inf, 3, 4]}, "infinite"),
        ({"outcome": pd.Series([1.0, 2, 3, 4])}, "index"),
        ({"outcome": [1, 2, 3, 2]}, "kind="),
        ({"outcome": list("abab"), "kind": "regression"}, "needs numbers"),
        ({"weight": [1, -1, 1, 1]}, "negative"),
        ({"group": ["a", None, "b", "b"]}, "group is missing in 1"),
        ({"time": ["3/4/1995"] * 4}, "real dates"),
        ({"categorical": ["nope"]}, "'nope'"),
    ],
)
def test_a_bad_task_is_named(options, message):
    with pytest.raises((ValueError, KeyError), match=message):
        cf.Task(TABLE, **options)


def test_a_task_without_an_outcome_cannot_be_predicted():
    with pytest.raises(ValueError, match="needs an outcome"):
        cf.linear().fit(cf.Task(TABLE))


@pytest.mark.parametrize("learner", [cf.linear(), cf.tree(), cf.learner(Ridge()), cf.treat() >> cf.linear()], ids=repr)
def test_models_match_columns_by_name(learner):
    task = example_task()
    model, x = learner.fit(task), task.x[:3]
    assert model(x).columns.tolist() == ["y"]
    assert model(x).index.equals(x.index)
    assert_same(model(x[["b", "a"]].assign(extra="text")), model(x), "Order matters.")
    assert model.predict(x.iloc[0].to_dict())[0] == pytest.approx(model.predict(x).iloc[0])
    assert model(x[:0]).shape == (0, 1)
    with pytest.raises(ValueError, match="lacks the column 'b'"):
        model(x[["a"]])


@pytest.mark.parametrize("shape", [(50, 4), (20, 300)])
@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_array])
def test_linear_is_ridge_on_standardised_columns(shape, form):
    random = np.random.default_rng(0)
    x, y, w = random.normal(3, 2, shape), random.normal(size=shape[0]), random.uniform(1, 3, shape[0])
    scaled = StandardScaler().fit(x, sample_weight=w).transform(x)
    expected = Ridge(2.0).fit(scaled, y, w / w.mean()).predict(scaled)
    model = cf.linear(2.0).fit(cf.Task(form(x), y, weight=w))
    assert model.predict(form(x)).to_numpy() == pytest.approx(expected, abs=1e-5)
    assert x @ model.coef.to_numpy() + model.intercept == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
@pytest.mark.parametrize("penalty", [0, 3.0])
def test_linear_is_logistic_regression_for_classes(kind, penalty):
    task = example_task(size=200, kind=kind)
    peer = make_pipeline(StandardScaler(), LogisticRegression(C=1 / (penalty or 1e-9), tol=1e-10)).fit(task.x, task.y)
    assert cf.linear(penalty).fit(task)(task.x).to_numpy() == pytest.approx(peer.predict_proba(task.x), abs=1e-5)


@pytest.mark.parametrize("classes", [False, True])
def test_the_automatic_penalty_respects_groups(classes):
    random, group = np.random.default_rng(0), np.arange(400) // 10
    x, y = random.normal(size=(40, 30))[group], random.normal(size=40)[group]
    by_row, by_group = (cf.linear().fit(cf.Task(x, y > 0 if classes else y, group=g)).penalty for g in (None, group))
    assert by_group > 30 * by_row


def test_linear_copes_with_constant_and_repeated_columns():
    x = np.arange(10.0)
    model = cf.linear(0).fit(cf.Task(np.column_stack([x, x, np.full(10, 0.1)]), 2 * x + 1e9))
    assert model.coef.tolist() == pytest.approx([1, 1, 0])


@pytest.mark.parametrize("learner", [cf.linear(), cf.tree(), cf.forest(2)], ids=repr)
def test_text_points_to_a_treatment(learner):
    with pytest.raises(ValueError, match=rf"'level'.*treat\(\) >> {learner.label()}"):
        learner.fit(example_task(messy=True))


@pytest.mark.parametrize("learner", [cf.linear(), cf.tree(), cf.mean(), LogisticRegression(), LinearSVC()], ids=repr)
@pytest.mark.parametrize("left", [["low", "top"], ["mid"]])
def test_a_class_that_training_lacks_gets_probability_zero(learner, left):
    task = example_task(kind="multiclass")
    output = cf.learner(learner).fit(task[task.y.isin(left)])(task.x)
    assert output.columns.tolist() == ["low", "mid", "top"]
    assert output[left].sum(axis=1).to_numpy() == pytest.approx(1)
    assert (output.drop(columns=left) == 0).all(axis=None)


class Dice(RegressorMixin, BaseEstimator):
    def fit(self, x, y):
        self.offset_ = np.random.normal()
        return self

    def predict(self, x):
        return self.offset_ + np.random.normal(size=len(x))


@pytest.mark.parametrize("estimator", [Dice(), RandomForestRegressor(3)], ids=repr)
def test_an_unseeded_estimator_is_repeatable_and_untouched(estimator):
    before, state = dict(vars(estimator)), np.random.get_state()[1:3]
    first = cf.cross_apply(cf.learner(estimator), example_task())
    assert vars(estimator) == before
    assert all(map(np.array_equal, state, np.random.get_state()[1:3]))
    np.random.seed(123)
    assert_same(first, cf.cross_apply(cf.learner(estimator), example_task()), "It is not repeatable.")


def test_an_estimator_that_writes_to_its_input_changes_no_table():
    task = example_task()
    x = task.x.copy()
    (StandardScaler(copy=False) >> cf.learner(LinearRegression(copy_X=False))).fit(task)(task.x)
    assert_same(task.x, x, "It changed.")


def test_weights_reach_the_last_step_of_a_pipeline_or_are_refused_by_name():
    task, pipeline = example_task(roles=["weight"]).weighed(), make_pipeline(StandardScaler(), Ridge())
    ours = cf.learner(pipeline).fit(task).predict(task.x)
    assert ours.to_numpy() == pytest.approx(
        pipeline.fit(task.x, task.y, ridge__sample_weight=task.weight).predict(task.x)
    )
    with pytest.raises(ValueError, match="KNeighborsRegressor takes no sample_weight"):
        cf.learner(KNeighborsRegressor()).fit(task)


def test_class_weights_go_by_label():
    task = example_task(kind="binary")
    peer = LogisticRegression(class_weight={"low": 1, "mid": 9})
    assert cf.learner(peer).fit(task)(task.x).to_numpy() == pytest.approx(
        peer.fit(task.x, task.y).predict_proba(task.x)
    )


def test_functions_and_pairs_of_functions_are_lifted():
    task = example_task(kind="binary")
    share = cf.learner(lambda train: (train.y == "mid").mean(), lambda share, x: np.full(len(x), share))
    assert_same(cf.cross_apply(share, task), cf.cross_apply(cf.mean(), task), "They differ.", 1e-12)
    assert cf.learner(lambda train, x: ["low"] * len(x)).fit(task).predict(task.x).eq("low").all()
    for thing, message in (
        (cf.linear, r"linear\(\)"),
        (Ridge, r"Ridge\(\)"),
        (cf.forest, r"forest\(\)"),
        (3, "not a learner"),
    ):
        with pytest.raises(TypeError, match=message):
            cf.treat() >> thing


def handed_on(first, task):
    seen = []
    (first >> cf.learner(lambda train: seen.append(train), lambda _, x: np.zeros(len(x)))).fit(task)
    return seen[0].x


def test_what_each_kind_of_step_hands_on():
    task, messy = example_task(), example_task(messy=True)
    predictor = cf.treat() >> cf.tree(3)
    assert_same(handed_on(predictor, messy), cf.cross_apply(predictor, messy), "predictor")
    assert_same(handed_on(cf.treat(), messy), cf.cross_apply(cf.treat(), messy), "treatment")
    assert handed_on(cf.learner(PCA(1)), task).to_numpy() == pytest.approx(PCA(1).fit_transform(task.x))
    assert_same(handed_on(cf.learner(SelectKBest(f_regression, k=1)), task), task.x[["a"]], "screener")
    together = handed_on(cf.treat() >> cf.beside([PCA(1), cf.tree(3)]), messy)
    assert together["tree"].tolist() == cf.cross_apply(predictor, messy)["y"].tolist()


class Untagged(TransformerMixin, BaseEstimator):
    """Claims to need no outcome, and then memorises it."""

    def fit(self, x, y=None):
        self.codes_ = dict(zip(x["id"], y))
        return self

    def transform(self, x):
        return x["id"].map(self.codes_).fillna(0.0).to_frame("code")


@pytest.mark.parametrize("encoder", [Untagged(), make_pipeline(TargetEncoder(smooth=0))], ids=repr)
def test_a_transformer_that_needs_the_outcome_is_crossed_whatever_its_tags(encoder):
    y = np.random.default_rng(0).normal(size=200)
    codes = handed_on(cf.learner(encoder), cf.Task(pd.DataFrame({"id": np.arange(200)}), y))
    assert codes.iloc[:, 0].nunique() <= 5


def test_sparse_stays_sparse_through_a_chain():
    task = example_task(messy=True)
    encoded = cf.columns(["level"]) >> OneHotEncoder(handle_unknown="ignore")
    assert sparse.issparse(handed_on(encoded, task))
    assert cf.cross_apply(encoded >> cf.super_learner([Ridge(), cf.tree(2), cf.linear()]), task).index.equals(
        task.index
    )


def test_crossing_a_screener_says_to_add_a_learner():
    for screener in (cf.screen(), SelectKBest(k=1)):
        with pytest.raises(ValueError, match="Add a learner"):
            cf.cross_apply(cf.treat() >> screener, example_task())


def test_a_treatment_under_a_scaler_has_the_same_columns_in_every_fold():
    task = example_task(messy=True)
    assert cf.cross_apply(cf.treat() >> StandardScaler(), task).shape == cf.cross_apply(cf.treat(), task).shape


def test_picked_codes_stay_categorical():
    task = cf.Task(cf.datasets.houses(200), "price", categorical="zip")
    assert "zip_impact" in cf.cross_apply(cf.columns(["zip", "age"]) >> cf.treat(), task)
    assert handed_on(cf.treat() >> cf.columns(["age"], codes="impact"), task).shape[1] == 4


def test_without_a_refit_the_model_is_the_mean_of_the_fold_models():
    task = example_task()
    crossed = cf.cross_fit(cf.tree(2), task, 3, refit=False)
    expected = sum(cf.tree(2).fit(task[fold.train])(task.x) for fold in crossed.folds) / 3
    assert_same(crossed.model(task.x), expected, "It is not the mean.", 1e-12)


def test_the_calibration_set_codes_one_part_and_trains_on_the_other():
    task = example_task(messy=True)
    ((calibration, rest),) = cf.holdout()(task)
    coder = cf.treat().settle(task).fit(task[calibration])
    expected = cf.linear(1.0).fit(task[rest].with_x(coder(task[rest].x)))
    model = cf.chain(cf.treat(), cf.linear(1.0), folds=cf.holdout(), refit=False).fit(task)
    assert_same(model.coef, expected.coef, "They differ.", 1e-9)
    assert [type(step).__name__ for step in model.steps] == ["Treatment", "LinearModel"]


def test_inner_folds_bend_to_the_rows_that_are_left():
    x, y, nested = np.arange(8.0), np.arange(8.0), cf.mean() >> cf.mean()
    assert len(cf.cross_apply(nested, cf.Task(x, y), 2)) == 8
    assert len(cf.cross_apply(nested, cf.Task(x, y, group=x // 4), 2)) == 8
    assert len(cf.cross_apply(nested, cf.Task(x, y, time=x // 4), 1)) == 4


@pytest.mark.parametrize("form", [lambda labels: labels, lambda labels: cf.leave_one_out(group=labels)])
def test_explicit_inner_folds_are_restricted_to_the_rows_present(form):
    labels, seen = np.arange(12) % 3, []
    spy = cf.learner(lambda train, x: seen.append((set(train.x[:, 0]), set(x[:, 0]))) or np.zeros(len(x)))
    cf.cross_apply(cf.chain(spy, cf.mean(), form(labels)), cf.Task(labels, np.arange(12.0)), np.arange(12) < 5)
    inner = [(train, apply) for train, apply in seen if len(train) < 3]
    assert len(inner) == 6
    assert all(train.isdisjoint(apply) for train, apply in inner)


def test_html_keeps_users_text_as_text():
    evil = "<script>alert(1)</script>"
    task = cf.Task(pd.DataFrame({evil: [evil, "b"] * 10, evil + "y": np.arange(20.0)}), evil + "y")
    crossed = cf.cross_fit(cf.treat(), task)
    stacked = cf.super_learner({evil: cf.mean()}).fit(task)
    for value in (task, crossed, crossed.model, crossed.folds, stacked):
        assert "<table" in value._repr_html_()
        assert "<script" not in value._repr_html_()
        assert len(repr(value)) < 200
    assert "<script" not in crossed.model.to_json()


@pytest.mark.parametrize("kind", ["regression", "binary"])
def test_sparse_linear_equals_dense_beside_constant_and_far_off_columns(kind):
    task = example_task(size=120, kind=kind, roles=["weight"])
    x = np.column_stack([task.x, np.full(120, 0.1), 2020 + np.arange(120) % 3, np.arange(120) % 9 == 0])
    dense, thin = (cf.linear(1.0).fit(task.with_x(form(x)))(x) for form in (np.asarray, sparse.csr_matrix))
    assert_same(thin, dense, "They differ.", 2e-3)


@pytest.mark.parametrize(
    "wrap",
    [
        pd.Series,
        pd.DataFrame,
        lambda p: pd.DataFrame({1: p}),
        lambda p: pd.DataFrame(1 - p, columns=pd.Index([0], dtype=object)),
    ],
)
def test_one_column_of_probabilities_is_completed(wrap):
    model = cf.learner(lambda train, x: wrap(np.full(len(x), 0.75))).fit(cf.Task(np.zeros(2), [0, 1]))
    assert model(np.zeros(1)).to_numpy().tolist() == [[0.25, 0.75]]


def test_a_record_reaches_a_function_as_numbers_whether_a_dict_or_a_row():
    task = example_task(messy=True)
    model = cf.learner(lambda train, x: x.select_dtypes("number")["a"]).fit(task)
    assert model.predict(task.x.iloc[0])[0] == model.predict(task.x.iloc[0].to_dict())[0] == task.x["a"].iloc[0]


def test_an_outcome_frame_with_a_default_label_removes_no_predictor():
    assert cf.Task(pd.DataFrame(np.eye(3)), pd.DataFrame([1.5, 2, 3])).x.shape == (3, 3)


def test_awkward_estimators():
    from sklearn.model_selection import GridSearchCV
    from sklearn.svm import SVC

    classes, weighted = example_task(kind="multiclass"), example_task(roles=["weight"]).weighed()
    by_pair = SVC(decision_function_shape="ovo")
    assert (
        cf.learner(by_pair).fit(classes).predict(classes.x).tolist()
        == by_pair.fit(classes.x, classes.y).predict(classes.x).tolist()
    )
    pipeline = make_pipeline(StandardScaler(), Ridge())
    searched = cf.learner(GridSearchCV(pipeline, {"ridge__alpha": [1.0]})).fit(weighted)
    assert_same(searched(weighted.x), cf.learner(pipeline).fit(weighted)(weighted.x), "The weights were lost.")
    assert (make_pipeline(StandardScaler(), "passthrough") >> cf.linear()).fit(weighted)(weighted.x[:0]).shape == (0, 1)


@pytest.mark.parametrize("learner", [cf.tree(), cf.forest(10), cf.boost(steps=10), cf.hist_boost()], ids=repr)
def test_rescaled_weights_break_no_tie_in_a_tree(learner):
    task, weights = example_task(size=120, kind="binary"), np.random.default_rng(1).uniform(0.5, 2, 120)
    first, second = (learner.fit(cf.Task(task.x, task.y, weight=weights * scale))(task.x + 0.3) for scale in (1, 7))
    assert_same(first, second, "They did.")


@pytest.mark.parametrize(
    ("mistake", "remedy"),
    [
        (lambda task, _: cf.auto(task.x), r"auto\(\).fit"),
        (lambda task, _: cf.linear().predict(task.x), r"learner.fit\(task\).predict"),
        (lambda task, _: cf.evaluate(cf.mean(), task, metrics="roc_auc"), "is for classes"),
        (lambda task, model: model.interval(task.x), r"conformal\(learner\)"),
        (lambda _, model: cf.conformal(model), "a fitted model"),
        (lambda *_: cf.Task("sales.csv", "price"), "read_csv"),
        (lambda task, model: model(task.x.assign(sold="2020-01-01T06:00Z")), "with no time zone"),
    ],
)
def test_a_newcomers_mistake_gets_its_remedy(mistake, remedy):
    task = cf.Task(cf.datasets.houses(60), "price")
    with pytest.raises((AttributeError, TypeError, ValueError), match=remedy):
        mistake(task, (cf.treat() >> cf.best_of([cf.linear(1.0)])).fit(task))
