"""Other people's estimators as learners: roles, classes, steps and seeds."""

import importlib
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
from sklearn import ensemble, linear_model
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import (
    BaggingRegressor,
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
    StackingRegressor,
    VotingRegressor,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import RFE
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LassoCV, LinearRegression, LogisticRegression, Ridge, RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    GroupKFold,
    KFold,
    TimeSeriesSplit,
    TunedThresholdClassifierCV,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import crossfn as cf
from crossfn.sklearn import Regressor, Transformer
from crossfn.testing import assert_same

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(200, 4)), columns=list("abcd"))
Y = 2 * X["a"].to_numpy() + RANDOM.normal(size=200)
IDS = pd.DataFrame({"id": np.arange(120.0)})
ROLES = {"group": RANDOM.permutation(np.arange(120) // 4), "time": RANDOM.permutation(120) // 2}


def near_copies(groups, copies, width, seed=0):
    """Rows of one group are all but the same, so a model that is tuned across groups learns them by heart."""
    random = np.random.default_rng(seed)
    group = np.repeat(np.arange(groups), copies)
    x = random.normal(size=(groups, width))[group] + random.normal(0, 0.01, (len(group), width))
    return cf.Task(x, 0.5 * x[:, 0] + random.normal(size=groups)[group], group=group)


def loss_on(new, learner, task):
    return np.mean((cf.learner(learner).fit(task).predict(new.x) - new.target) ** 2)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("estimator", [RidgeCV(np.logspace(-2, 4, 13)), LassoCV()], ids=repr)
def test_a_penalty_is_tuned_on_new_groups(estimator):
    task, new = near_copies(60, 10, 50), near_copies(500, 1, 50, seed=1)
    shuffled = task[np.random.default_rng(0).permutation(600)]
    ours = loss_on(new, cf.linear(), task)
    assert loss_on(new, estimator, shuffled) < 1.15 * ours
    assert loss_on(new, estimator, cf.Task(shuffled.x, shuffled.y)) > 2 * ours


class Witness(RegressorMixin, BaseEstimator):
    """Notes which rows it is fitted to, and which it is then asked about."""

    pairs = []  # noqa: RUF012

    def __init__(self, idle=0):
        self.idle = idle

    def fit(self, x, y, sample_weight=None):
        self.rows_ = np.asarray(x)[:, 0].astype(int)
        return self

    def predict(self, x):
        self.pairs.append((self.rows_, np.asarray(x)[:, 0].astype(int)))
        return np.asarray(x)[:, 0] % 3


def search(estimator, name="idle", **options):
    return GridSearchCV(estimator, {name: [0, 1]}, error_score="raise", **options)


def check_apart(estimator, role, **more):
    Witness.pairs.clear()
    values = ROLES[role]
    cf.learner(estimator).fit(cf.Task(IDS, Y[:120], **{role: values}, **more))
    assert Witness.pairs
    for train, asked in Witness.pairs:
        if role == "time":
            assert values[train].max() < values[asked].min()
        else:
            assert not set(values[train]) & set(values[asked])


DEEP = {
    "search": search(Witness()),
    "number": search(Witness(), cv=3),
    "in a pipeline": make_pipeline("passthrough", search(Witness())),
    "in a vote": VotingRegressor([("one", search(Witness()))]),
    "in a search": search(search(Witness(), cv=2), "estimator__idle", cv=2),
    "in a pipeline in a search": search(make_pipeline(search(Witness(), cv=2)), "gridsearchcv__verbose", cv=2),
}


@pytest.mark.parametrize("weight", [None, 1 + np.arange(120) % 2], ids=["", "weighted"])
@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("name", DEEP)
def test_a_search_follows_the_roles_at_any_depth(name, role, weight):
    check_apart(DEEP[name], role, weight=weight)


@pytest.mark.parametrize("role", ROLES)
def test_the_check_catches_a_search_that_is_not_told_the_roles(role):
    def unaware(train):
        return search(Witness()).fit(train.x, train.y)

    with pytest.raises(AssertionError):
        check_apart(cf.learner(unaware, lambda fitted, x: fitted.predict(x)), role)


@pytest.mark.parametrize(("splitter", "role"), [(GroupKFold(3), "group"), (TimeSeriesSplit(3), "time")], ids=repr)
def test_a_splitter_gets_the_groups_or_the_rows_in_order(splitter, role):
    check_apart(search(Witness(), cv=splitter), role)
    assert len(Witness.pairs) == 2 * 3


def test_stacking_keeps_groups_whole():
    check_apart(StackingRegressor([("one", Witness())]), "group")


@pytest.mark.parametrize(
    ("estimator", "role", "message"),
    [
        (search(Witness(), cv=KFold(shuffle=True)), "group", "GridSearchCV has cv=KFold.*Leave cv to its default"),
        (BaggingRegressor(RidgeCV()), "group", "RidgeCV gets a sample .* Use bag"),
        (StackingRegressor([("one", Ridge())]), "time", r"StackingRegressor must predict every row.*stack\("),
        (GradientBoostingRegressor(n_iter_no_change=2), "time", "GradientBoostingRegressor stops early.*stop_early"),
        (SVC(probability=True), "group", "SVC calibrates.*CalibratedClassifierCV"),
    ],
)
def test_what_cannot_follow_the_roles_is_refused_with_a_remedy(estimator, role, message):
    with pytest.raises(cf.LeakError, match=message):
        cf.learner(estimator).fit(cf.Task(IDS, Y[:120] > 0, **{role: ROLES[role]}))


def test_the_remedy_for_a_support_vector_machine_works():
    model = cf.learner(CalibratedClassifierCV(SVC())).fit(cf.Task(X, Y > 0, group=np.arange(200) // 4))
    assert roc_auc_score(Y > 0, model(X)[True]) > 0.85


def test_histogram_boosting_does_not_stop_by_rows_of_the_groups_that_it_fits():
    task = near_copies(300, 40, 5)
    task = task.with_outcome(np.random.default_rng(1).normal(size=300)[task.group])
    model = cf.learner(HistGradientBoostingRegressor()).fit(task)
    # Before scikit-learn 1.7 it takes no validation rows, and so does not stop at all.
    assert model.n_iter_ < 30 or not model.do_early_stopping_


@pytest.mark.parametrize("role", [{}, {"group": "zip"}, {"time": np.arange(300)}], ids=["plain", "group", "time"])
def test_our_wrappers_are_the_learners_inside_them(role):
    task = cf.Task(cf.datasets.houses(300), "price", **role)
    stack = cf.treat() >> cf.super_learner([cf.linear(1.0), cf.tree()])
    assert_same(cf.learner(Regressor(stack)).fit(task)(task.table), stack.fit(task)(task.table), "They differ.")
    wrapped, bare = Transformer() >> cf.linear(1.0), cf.treat() >> cf.linear(1.0)
    assert_same(wrapped.fit(task)(task.table), bare.fit(task)(task.table), "They differ.")


def test_a_wrapper_inside_a_pipeline_gets_the_groups():
    check_apart(make_pipeline("passthrough", Regressor(cf.stack([Witness()], cf.linear(1.0)))), "group")


def test_stopping_goes_by_the_estimators_own_loss():
    estimator = HistGradientBoostingRegressor(loss="quantile", quantile=0.9, max_iter=30)
    by_default = cf.stop_early(estimator).fit(cf.Task(X, Y)).curve
    assert_same(by_default, cf.stop_early(estimator, loss=cf.quantile(0.9)).fit(cf.Task(X, Y)).curve, "Other.")
    assert not by_default.equals(cf.stop_early(estimator, loss="squared").fit(cf.Task(X, Y)).curve)


@pytest.mark.parametrize("labels", [(1, 2), (2, 1), (0, 5), ("no", "yes")], ids=repr)
@pytest.mark.parametrize("where", ["estimator", "grid"])
def test_class_weights_in_a_search_go_to_the_class_that_they_name(labels, where):
    y = np.where(Y > 2, *labels)
    weights = {labels[0]: 20}
    if where == "grid":
        estimator = GridSearchCV(LogisticRegression(), {"class_weight": [weights]})
    else:
        estimator = GridSearchCV(LogisticRegression(class_weight=weights), {"C": [1]})
    model = cf.learner(estimator).fit(cf.Task(X, y, kind="classification"))
    assert model(X).to_numpy() == pytest.approx(clone(estimator).fit(X, y).predict_proba(X))


def test_a_mixin_that_is_listed_last_still_makes_a_classifier():
    class Late(BaseEstimator, ClassifierMixin):
        def fit(self, x, y):
            self.classes_, counts = np.unique(y, return_counts=True)
            self.shares_ = counts / len(y)
            return self

        def predict(self, x):
            return np.full(len(x), self.classes_[self.shares_.argmax()])

        def predict_proba(self, x):
            return np.tile(self.shares_, (len(x), 1))

    model = cf.learner(Late()).fit(cf.Task(X[:4], ["u", "v", "w", "w"]))
    assert model(X[:1]).to_numpy().tolist() == [[0.25, 0.25, 0.5]]


@pytest.mark.parametrize("first", [RFE(Ridge(), n_features_to_select=2), PLSRegression(3)], ids=repr)
def test_a_predictor_that_selects_or_reduces_does_so_before_another_step(first):
    widths = []

    def last(train, x):
        widths.append(train.x.shape[1])
        return np.zeros(len(x))

    (first >> cf.learner(last)).fit(cf.Task(X, Y))(X)
    assert widths == [clone(first).fit(X, Y).transform(X).shape[1]]


def test_a_threshold_is_kept_also_at_the_end_of_a_chain():
    estimator = FixedThresholdClassifier(LogisticRegression(), threshold=0.1)
    y = np.where(Y > 2, "yes", "no")
    expected = clone(estimator).fit(X, y).predict(X).tolist()
    assert expected != LogisticRegression().fit(X, y).predict(X).tolist()
    for learner in (cf.learner(estimator), cf.columns(list(X)) >> estimator):
        assert learner.fit(cf.Task(X, y)).predict(X).tolist() == expected


def test_a_classifier_can_be_calibrated_by_a_later_step():
    model = (cf.linear() >> IsotonicRegression()).fit(cf.Task(X, Y > 0))
    probabilities = model(pd.concat([X, X * 100]))
    assert probabilities.sum(axis=1).to_numpy() == pytest.approx(1)
    assert roc_auc_score(Y > 0, probabilities[True][:200]) > 0.85


def test_a_column_of_text_reaches_a_vectorizer():
    table = pd.DataFrame({"title": np.where(Y > 0, "a good film", "a poor film"), "other": X["a"]})
    table.loc[0, "title"] = None
    model = (cf.columns("title") >> TfidfVectorizer() >> cf.linear()).fit(cf.Task(table, Y > 0))
    assert model.predict({"title": "good", "other": 0}).tolist() == [True]
    assert model.predict({"title": "poor", "other": 0}).tolist() == [False]


def test_unseeded_parts_get_seeds_of_their_own_and_seeded_ones_keep_theirs():
    parts = [(name, RandomForestRegressor(2, random_state=seed)) for name, seed in zip("abc", [None, None, 7])]
    seeds = [part.random_state for part in cf.learner(VotingRegressor(parts)).fit(cf.Task(X, Y)).estimators_]
    assert seeds[0] != seeds[1]
    assert seeds[2] == 7


@pytest.mark.parametrize("learner", [cf.tree(), cf.forest(5), cf.boost(steps=3)], ids=repr)
def test_trees_take_tiny_numbers_and_wide_sparse_indices(learner):
    expected = learner.fit(cf.Task(X, Y)).predict(X)
    tiny = learner.fit(cf.Task(X * 2.0**-27, Y)).predict(X * 2.0**-27)
    assert np.asarray(tiny) == pytest.approx(np.asarray(expected))
    narrow = scipy.sparse.csr_array(X.to_numpy())
    wide = narrow.copy()
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    expected = learner.fit(cf.Task(narrow, Y)).predict(narrow)
    assert np.asarray(learner.fit(cf.Task(wide, Y)).predict(wide)) == pytest.approx(np.asarray(expected))


def test_hist_boost_takes_a_column_that_a_fold_has_no_values_of():
    table = X.assign(rare=[1.0] + [np.nan] * 199)
    crossed = cf.cross_apply(cf.hist_boost(), cf.Task(table, Y), 3)
    assert np.mean((crossed.iloc[:, 0] - Y) ** 2) < 0.5 * Y.var()


def test_an_edit_to_a_memoised_function_is_a_new_fit(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    source = "import functools\n@functools.cache\ndef level():\n    return {}\n"
    source += "def guess(train, x):\n    return [level()] * len(x)\n"
    for level in (1.0, 22.0):
        (tmp_path / "memoised.py").write_text(source.format(level))
        monkeypatch.delitem(sys.modules, "memoised", raising=False)
        importlib.invalidate_caches()
        guess = importlib.import_module("memoised").guess
        with cf.config(cache=tmp_path / "cache"):
            assert cf.cross_apply(cf.learner(guess), cf.Task(X, Y), 2).iloc[0, 0] == level


@pytest.mark.parametrize("says_where", [False, True])
def test_a_pipeline_gets_its_weights_with_metadata_routing_on(says_where):
    weights = 1.0 + np.arange(200) % 5
    with sklearn.config_context(enable_metadata_routing=True):
        scaler, line = StandardScaler(), LinearRegression()
        if says_where:
            scaler.set_fit_request(sample_weight=False)
            line.set_fit_request(sample_weight=True)
        model = cf.learner(make_pipeline(scaler, line)).fit(cf.Task(X, Y, weight=weights))
    assert model.predict(X).to_numpy() == pytest.approx(LinearRegression().fit(X, Y, weights).predict(X))


def test_habits_from_scikit_learn_work_or_get_a_pointer():
    task = cf.Task(X, Y > 0)
    with pytest.raises(TypeError, match="'roc_auc'"):
        cf.evaluate([cf.linear()], task, metrics=[roc_auc_score])
    for learner in (cf.linear(), cf.treat() >> cf.linear(), cf.super_learner([cf.linear(), cf.mean()])):
        model = learner.fit(task)
        assert model.predict_proba(X) == pytest.approx(model(X).to_numpy())


SOME = np.random.default_rng(5)
NUMBERS = pd.DataFrame(SOME.normal(size=(120, 3)), columns=["a", "b", "c"])
AMOUNT = NUMBERS["a"].to_numpy() + SOME.normal(0, 0.5, 120)
ANSWER = np.where(AMOUNT > 0.8, "yes", "no")
TENS = np.arange(120) // 10


@pytest.mark.parametrize(
    "estimator",
    [
        GridSearchCV(ensemble.HistGradientBoostingRegressor(), {"early_stopping": [False, True]}),
        GridSearchCV(ensemble.GradientBoostingRegressor(), [{"max_depth": [1]}, {"n_iter_no_change": [2]}]),
        GridSearchCV(make_pipeline(linear_model.SGDRegressor()), {"sgdregressor__early_stopping": [True]}),
        GridSearchCV(linear_model.RidgeCV(), {"cv": [3]}),
        ensemble.AdaBoostRegressor(linear_model.RidgeCV()),
    ],
    ids=["hist", "boosting", "pipeline", "cv", "adaboost"],
)
def test_resampling_that_a_grid_turns_on_or_a_sample_hides_is_refused(estimator):
    with pytest.raises(cf.LeakError, match="cannot keep"):
        cf.learner(estimator).fit(cf.Task(NUMBERS, AMOUNT, group=TENS))


def test_the_order_of_a_category_does_not_change_which_class_a_setting_means():
    estimator = GaussianNB(priors=[0.99, 0.01])
    model = cf.learner(estimator).fit(cf.Task(NUMBERS, pd.Series(pd.Categorical(ANSWER, ["yes", "no"]))))
    assert model(NUMBERS)[["no", "yes"]].to_numpy() == pytest.approx(
        estimator.fit(NUMBERS, ANSWER).predict_proba(NUMBERS)
    )
    assert model.classes_.tolist() == ["no", "yes"]
    with pytest.raises(AttributeError, match="no score"):
        model.score(NUMBERS, ANSWER)


def test_metrics_of_labels_go_by_a_classifiers_own_choice():
    eager = FixedThresholdClassifier(LogisticRegression(), threshold=0.1)
    task, folds = cf.Task(NUMBERS, ANSWER), KFold(3)
    table = cf.evaluate({"eager": eager, "stack": cf.stack([cf.linear(1.0)], eager)}, task, folds, metrics=["recall"])
    expected = cross_val_score(eager, NUMBERS, ANSWER == "yes", cv=folds, scoring="recall").mean()
    assert table.loc["eager", "recall"] == pytest.approx(expected)
    assert table.loc["stack", "recall"] > table.loc["stack.linear", "recall"] + 0.1


def test_a_selector_gets_the_labels_that_its_settings_name():
    selector = RFE(LogisticRegression(class_weight={"yes": 20, "no": 1}), n_features_to_select=1)
    assert (cf.learner(selector) >> cf.linear()).fit(cf.Task(NUMBERS, ANSWER)).coef.index.tolist() == ["a"]


SCALED = make_pipeline(StandardScaler(), linear_model.Ridge())
SCALED_CLASSES = make_pipeline(StandardScaler(), LogisticRegression())


@pytest.mark.parametrize("group", [None, TENS], ids=["plain", "grouped"])
@pytest.mark.parametrize(
    "estimator",
    [
        GridSearchCV(linear_model.RidgeCV(), {"fit_intercept": [True]}, cv=2),
        GridSearchCV(TransformedTargetRegressor(SCALED), {"regressor__ridge__alpha": [1]}, cv=2),
        ensemble.StackingRegressor([("a", linear_model.RidgeCV())], cv=2),
        ensemble.StackingRegressor([("a", SCALED)], cv=2),
        ensemble.VotingRegressor([("a", SCALED)]),
        FixedThresholdClassifier(LogisticRegression()),
        TunedThresholdClassifierCV(SCALED_CLASSES, cv=2),
        CalibratedClassifierCV(SCALED_CLASSES, cv=2),
    ],
    ids=lambda one: type(one).__name__,
)
def test_weights_reach_the_predictors_inside_a_composite(estimator, group):
    """Every other row has the opposite outcome, and next to no weight."""
    is_real = np.arange(120) % 2 == 0
    y = np.where(is_real, AMOUNT, -AMOUNT)
    task = cf.Task(NUMBERS, y > 0 if is_classifier(estimator) else y, weight=np.where(is_real, 2, 0.01), group=group)
    prediction = cf.learner(estimator).fit(task)(NUMBERS).iloc[:, -1]
    assert np.corrcoef(prediction, NUMBERS["a"])[0, 1] > 0.9
    assert prediction.std() > 0.25


def test_a_predictor_that_takes_no_weights_is_named_inside_a_search_too():
    search = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [1]})
    with pytest.raises(ValueError, match="KNeighborsRegressor takes no sample_weight"):
        cf.learner(search).fit(cf.Task(NUMBERS, AMOUNT, weight=1 + TENS))
