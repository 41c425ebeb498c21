import weakref

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import metrics, model_selection
from sklearn.ensemble import StackingRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer
from sklearn.tree import DecisionTreeRegressor

import crossfn as cf
from crossfn.scoring.losses import LOSSES
from crossfn.testing import KINDS, assert_same, example_task, tasks

PAIR = [cf.linear(1.0), cf.tree(3)]


def counted(learner, fits, calls=None):
    def fit(train):
        fits.append(train)
        return cf.learner(learner).fit(train)

    return cf.learner(fit, lambda model, x: (calls is None or calls.append(x), model(x))[1])


def constant(value):
    return cf.learner(lambda train, x: np.full(len(x), value))


def test_equals_r_superlearner(reference, boston):
    expected = reference("superlearner_boston").set_index("learner")
    members = {name: cf.columns(names.split()) >> cf.linear(0) for name, names in expected["columns"].dropna().items()}
    board = cf.super_learner({"mean": cf.mean(), **members}, folds=np.arange(506) % 10).fit(boston).leaderboard
    assert board["loss"].to_dict() == pytest.approx(expected["cv_mse"].to_dict(), rel=1e-10)
    assert board["weight"].to_dict() == pytest.approx(expected["weight"].to_dict(), abs=1e-6)


def test_equals_stacking_regressor(boston):
    members = {
        "ridge": Ridge(),
        "tree": DecisionTreeRegressor(max_depth=4, random_state=0),
        "near": KNeighborsRegressor(),
    }
    folds = model_selection.KFold(5, shuffle=True, random_state=0)
    expected = StackingRegressor(list(members.items()), Ridge(), cv=folds).fit(boston.x, boston.y).predict(boston.x)
    assert cf.stack(members, Ridge(), folds=folds).fit(boston).predict(boston.x).to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize(
    "truth",
    [
        lambda x: -2 * (x < -3) + 2.55 * (x > -2) - 2 * (x > 0) + 4 * (x > 2) - 1 * (x > 3),
        lambda x: 6 + 0.4 * x - 0.36 * x**2 + 0.005 * x**3,
        lambda x: 2.83 * np.sin(np.pi * x / 2),
        lambda x: 4 * np.sin(3 * np.pi * x) * (x > 0),
    ],
)
def test_on_polleys_simulations_the_super_learner_is_close_to_its_best_member(truth):
    splines = {f"spline {knots}": make_pipeline(SplineTransformer(knots), Ridge(0.1)) for knots in (4, 10, 40)}
    members, r2 = {"line": cf.linear(0), "tree": cf.tree(min_samples_leaf=3), **splines}, []
    for seed in range(5):
        random = np.random.default_rng(seed)
        x, new = random.uniform(-4, 4, 100), random.uniform(-4, 4, 2000)
        task, y = cf.Task(x, truth(x) + random.normal(size=100)), truth(new) + random.normal(size=2000)
        everyone = [cf.super_learner(members, folds=10), *map(cf.learner, members.values())]
        r2.append([metrics.r2_score(y, one.fit(task).predict(new)) for one in everyone])
    blend, *each = np.mean(r2, axis=0)
    assert blend > max(each) - 0.025


def check_optimal(combiner, loss, task, seed):
    members = cf.beside([*PAIR, cf.mean(), cf.tree(1), cf.tree()]).fit(task[:30])
    frame = members(task.x)
    weights = combiner.fit(task.with_x(frame)).weights.to_numpy()
    predictions = np.array([member(task.x).to_numpy() for member in members.members.values()])

    def risk(weights):
        return np.average(LOSSES[loss](task.target, np.tensordot(weights, predictions, 1)), weights=task.weights)

    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    for other in [*np.eye(5), *np.random.default_rng(seed).dirichlet(np.ones(5), 10)]:
        assert risk(weights) <= risk(0.99 * weights + 0.01 * other) + 2e-6, "not the optimum"


@given(tasks(roles=["weight"]), st.booleans(), st.integers(0, 99))
def test_convex_finds_the_optimum_on_the_simplex(task, default, seed):
    loss = ("log" if default else "squared") if task.classes else ("squared" if default else "absolute")
    check_optimal(cf.convex(loss), loss, task, seed)


def test_the_optimum_law_catches_a_combiner_that_only_picks():
    with pytest.raises(AssertionError, match="not the optimum"):
        check_optimal(cf.best(), "squared", example_task(size=80), 0)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("combiner", [cf.convex(), cf.best(), cf.greedy("neg_mean_absolute_error", rounds=5)], ids=repr)
def test_the_same_learner_twice_changes_nothing(kind, combiner):
    task = example_task(size=80, kind=kind)
    assert_same(cf.stack(PAIR * 2, combiner).fit(task)(task.x), cf.stack(PAIR, combiner).fit(task)(task.x), "It did.")


def test_constant_learners_get_no_weight_and_are_neither_refitted_nor_called():
    x, fits, calls = np.linspace(0, 1, 50), [], []
    members = [cf.linear(0), constant(0.0), constant(0.0), counted(cf.mean(), fits, calls)]
    model = cf.super_learner(members).fit(cf.Task(x, 2 * x + 5))
    model(x)
    assert model.leaderboard["weight"].tolist() == [1, 0, 0, 0]
    assert list(model.members) == ["linear"]
    assert len(fits) == len(calls) == 5
    assert model.frame.shape == (50, 4)


def test_weights_do_not_depend_on_the_outcomes_origin_or_scale():
    x, y = np.random.default_rng(0).normal(size=(200, 3)), np.random.default_rng(1).normal(size=200)
    learner = cf.super_learner([cf.mean(), cf.linear(), cf.tree(2), cf.forest(10)])
    plain, *others = (learner.fit(cf.Task(x, each)).weights for each in (y, y + 1e6, y * 1e6))
    assert plain.sum() == pytest.approx(1)
    assert all(other.to_numpy() == pytest.approx(plain, abs=1e-6) for other in others)


@pytest.mark.parametrize(
    "folds",
    [
        model_selection.TimeSeriesSplit(3),
        model_selection.RepeatedKFold(n_splits=3, n_repeats=2),
        model_selection.GroupKFold(3),
    ],
)
def test_scikit_learns_splitters_are_accepted(folds):
    task = example_task(size=80, roles=["group"] * isinstance(folds, model_selection.GroupKFold))
    assert cf.super_learner(PAIR, folds=folds).fit(task).leaderboard["loss"].max() < task.y.var() * 1.2
    assert cf.evaluate(cf.bag(cf.super_learner(PAIR, folds=folds), 2), task, folds)["loss"].iloc[0] < task.y.var()


def test_a_class_with_one_row_has_a_finite_loss():
    task = example_task(kind="binary")
    task = task.with_outcome(["lone", *task.y[1:]])
    model = cf.super_learner([*PAIR, LogisticRegression()]).fit(task)
    assert (model.frame.filter(like="lone").iloc[0] == 0).all()
    assert np.isfinite(model.leaderboard).all(axis=None)


@pytest.mark.parametrize(("bad", "error"), [(lambda: 1 / 0, ZeroDivisionError), (lambda: np.nan, ValueError)])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_failing_member_is_named_with_its_fold(bad, error, n_jobs):
    task = cf.Task(np.arange(9.0), np.arange(9.0))
    members = {"fine": cf.mean(), "flaky": lambda train, x: np.full(len(x), bad() if 2 in x else 0.0)}
    for call in (
        cf.super_learner(members, folds=np.arange(9) % 3).fit,
        lambda t: cf.evaluate(members, t, np.arange(9) % 3),
    ):
        with cf.config(n_jobs=n_jobs), pytest.raises(error, match="(?s)'flaky'.*fold 2"):
            call(task)


def test_members_get_the_table_as_it_is():
    task = example_task()
    for x in (task.x, sparse.csr_matrix(task.x)):
        fits, calls = [], []
        cf.super_learner([counted(Ridge(), fits, calls)]).fit(cf.Task(x, task.target))(x)
        assert {type(train.x) for train in fits} | set(map(type, calls)) == {type(x)}


def test_weights_reach_the_fold_fits_the_refit_the_combiner_and_the_loss():
    task, fits = example_task(roles=["weight"]).weighed(), []
    model = cf.stack({"one": counted(cf.mean(), fits)}, counted(cf.linear(), fits)).fit(task)
    assert [train.weight.sum() for train in fits[5:]] == [task.weight.sum()] * 2
    assert sum(train.weight.sum() for train in fits[:5]) == 4 * task.weight.sum()
    assert model.leaderboard["loss"]["one"] == pytest.approx(
        np.average((model.frame["one"] - task.y) ** 2, weights=task.weight)
    )


def test_screening_noise_before_a_stack_shows_no_skill():
    random = np.random.default_rng(0)
    task = cf.Task(random.normal(size=(100, 2000)), random.normal(size=100))
    board = (SelectKBest(f_regression, k=20) >> cf.super_learner([cf.linear(1.0), cf.mean()])).fit(task).leaderboard
    assert board.index[0] == "mean"


def test_a_treatment_in_front_is_fitted_once_a_fold_for_all_the_members(monkeypatch):
    task, sizes, learn = example_task(messy=True), [], cf.treat._learn
    monkeypatch.setattr(cf.treat, "_learn", lambda self, task, fits: sizes.append(len(task)) or learn(self, task, fits))
    model = (cf.treat() >> cf.super_learner(PAIR)).fit(task)
    assert sizes == [32] * 5 + [40]
    assert model.frame["tree"].tolist() == cf.cross_apply(cf.treat() >> PAIR[1], task)["y"].tolist()


@pytest.mark.parametrize("refit", [True, False])
def test_a_stack_is_the_weighted_sum_of_its_members(refit):
    task = example_task(size=100, kind="multiclass", messy=True)
    model = (cf.treat() >> cf.super_learner([*PAIR, cf.mean()], refit=refit)).fit(task)
    blend = sum(model.leaderboard["weight"][name] * member(task.x[1:]) for name, member in model.members.items())
    assert_same(model(task.x[1:]), blend, "It is not.", 1e-12)


def test_stacks_of_stacks_describe_their_last_layer():
    task = example_task(size=80, kind="binary")
    model = cf.stack(PAIR, cf.stack({"p": cf.linear(), "q": cf.mean()}, cf.linear())).fit(task)
    assert model.frame.columns.tolist() == ["p", "q"] == model.leaderboard.index.tolist() == list(model.members)
    assert len(model.steps) == 3
    assert "weight" not in model.leaderboard


def test_greedy_serves_any_metric():
    task = example_task(size=200, kind="binary")
    model = cf.stack([*PAIR, cf.mean()], cf.greedy("roc_auc", rounds=8)).fit(task)
    areas = [
        metrics.roc_auc_score(task.target, column)
        for column in (model.frame @ model.weights, *model.frame.T.to_numpy())
    ]
    assert areas[0] == max(areas)


def test_feature_weighted_trusts_each_learner_where_it_is_right():
    table = pd.DataFrame(np.random.default_rng(0).uniform(size=(400, 3)), columns=["p", "q", "side"])
    task = cf.Task(table, (table["p"] * table["side"] + table["q"] * (1 - table["side"])).to_numpy())
    members = {"by p": lambda train, x: x["p"], "by q": lambda train, x: x["q"]}
    learner = cf.treat() >> cf.stack(members, cf.feature_weighted(["side"]))
    losses = cf.evaluate(learner, task)["loss"]
    assert losses["stack"] < 1e-4
    assert set(losses.index) == {"stack", "discrete", "by p", "by q"}
    assert set(learner.fit(task).members) == set(members)


@pytest.mark.parametrize("kind", KINDS)
def test_boosting_libraries_are_members(kind):
    import catboost
    import lightgbm
    import xgboost

    task = example_task(size=150, kind=kind, roles=["weight"], messy=True)
    suffix = "Classifier" if task.classes else "Regressor"
    members = [
        getattr(lightgbm, f"LGBM{suffix}")(n_estimators=10, verbose=-1, min_child_samples=5, n_jobs=1),
        getattr(xgboost, f"XGB{suffix}")(n_estimators=5, max_depth=2, n_jobs=1),
        getattr(catboost, f"CatBoost{suffix}")(
            iterations=10, depth=2, verbose=0, allow_writing_files=False, thread_count=1
        ),
    ]
    model = (cf.treat() >> cf.super_learner([*members, cf.mean()], folds=3)).fit(task)
    assert model.leaderboard.index[-1] == "mean"
    assert len(model.predict(task.x.iloc[0].to_dict())) == 1


def test_evaluate_equals_scikit_learns_scores():
    task, folds = example_task(size=90, kind="binary"), model_selection.StratifiedKFold(3)
    names = ["roc_auc", "f1", "neg_log_loss"]
    expected = model_selection.cross_validate(LogisticRegression(), task.x, task.target, cv=folds, scoring=names)
    table = cf.evaluate(LogisticRegression(), task, folds, metrics=names).iloc[0]
    assert table[names].tolist() == pytest.approx([expected[f"test_{name}"].mean() for name in names])
    assert table["loss"] == pytest.approx(-table["neg_log_loss"])
    own = metrics.make_scorer(metrics.f1_score, pos_label="mid")
    by_fold = cf.evaluate(LogisticRegression(), task, folds, metrics=[own], by_fold=True)
    assert by_fold["f1_score"].tolist() == pytest.approx(expected["test_f1"])


@pytest.mark.parametrize("role", [None, "group", "time"])
def test_standard_errors_are_clustered_and_paired(role):
    task = example_task(size=120, roles=[role] if role else [])
    table = cf.evaluate([cf.mean(), cf.linear(1.0)], task)
    folds = cf.cross_fit(cf.mean(), task).folds
    unit = {None: np.arange(120), "group": task.group, "time": folds.owners()[folds.covered]}[role]
    y = task.target[folds.covered]
    worst, best = (
        pd.Series((cf.cross_apply(one, task)["y"].to_numpy() - y) ** 2) for one in (cf.mean(), cf.linear(1.0))
    )
    expected = [worst.mean(), *(values.groupby(np.asarray(unit)).mean().sem() for values in (worst, worst - best))]
    assert table.loc["mean", ["loss", "se", "se_to_best"]].tolist() == pytest.approx(expected)
    assert table["se_to_best"].iloc[0] == 0


def test_repeated_folds_average_losses_and_not_predictions():
    task, plan = example_task(size=60), cf.kfold(3, repeats=4)
    table = cf.evaluate(cf.tree(), task, plan)
    assert table["loss"].iloc[0] == pytest.approx(cf.evaluate(cf.tree(), task, plan, by_fold=True)["loss"].mean())


@pytest.mark.parametrize(("refit", "expected"), [(True, 55), (False, 45)])
@pytest.mark.parametrize("kind", KINDS)
def test_evaluating_a_stack_shares_the_fits_without_two_folds(refit, expected, kind):
    task, labels, fits = example_task(size=80, kind=kind, roles=["weight"]), np.arange(80) % 10, []
    members = {"linear": PAIR[0], "tree": counted(PAIR[1], fits)}
    shared = cf.evaluate(cf.super_learner(members, folds=labels, refit=refit), task, labels)
    assert len(fits) == expected
    assert set(shared.index) == {"super_learner", "discrete", "linear", "tree"}
    never_shares = cf.super_learner(members, folds=labels, refit=lambda _: refit)
    plain = cf.evaluate(never_shares, task, labels)
    assert_same(shared.sort_index(), plain.sort_index(), "Sharing changed the result.", 1e-7)
    alone = cf.evaluate(
        {"discrete": cf.bag(cf.mean(), 1), "pick": cf.best_of(members, folds=labels, refit=refit)}, task, labels
    )
    assert shared["loss"]["discrete"] == pytest.approx(alone["loss"]["pick"])


@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray, sparse.csr_matrix])
def test_importance_is_the_rise_in_held_out_loss(form):
    x = np.random.default_rng(0).normal(size=(2000, 3))
    table = cf.importance(LinearRegression(), cf.Task(form(x), x @ [0, 2, 1]))
    assert table["importance"].to_dict() == pytest.approx({1: 8, 2: 2, 0: 0}, rel=0.1, abs=1e-6)
    assert table["se"][1] == pytest.approx(8 * np.sqrt(2 / 2000), rel=0.2)


def test_importance_is_of_the_original_predictors():
    table = cf.importance(cf.treat() >> cf.linear(), cf.Task(cf.datasets.houses(), "price", categorical="zip"))
    assert table.index[-1] == "agent"
    assert set(table.index[:2]) == {"zip", "area"}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("roles", [["weight", "group"], ["time"]])
def test_auto_has_skill_and_keeps_to_the_roles(kind, roles, monkeypatch):
    from sklearn.ensemble._hist_gradient_boosting import gradient_boosting

    monkeypatch.setattr(gradient_boosting, "train_test_split", None)  # its early stopping would shuffle the rows
    task = example_task(size=900, kind=kind, roles=roles, messy=True)
    losses = cf.evaluate({"auto": cf.auto(), "mean": cf.mean()}, task, cf.holdout(0.3))["loss"]
    assert losses["auto"] < 0.9 * losses["mean"]


def test_auto_finds_nothing_in_groups_of_near_copies():
    random, group = np.random.default_rng(0), np.arange(600) // 10
    table = pd.DataFrame({"x": random.normal(size=60)[group], "c": group.astype(str)})
    task = cf.Task(table, random.normal(size=60)[group], group=group)
    assert cf.auto().fit(task).leaderboard["loss"].min() > 0.95 * task.y.var()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_a_stack_of_fold_models_is_evaluated_alike_on_any_container(form):
    task, learner = example_task(), cf.super_learner([cf.linear(1.0), cf.mean()], refit=False)
    assert_same(
        cf.evaluate(learner, cf.Task(form(task.x), task.target)), cf.evaluate(learner, task), "It is not.", 1e-5
    )


@pytest.mark.parametrize("first", [cf.treat(), cf.screen(), cf.linear()], ids=repr)
def test_a_combiner_may_be_a_chain(first):
    task = example_task()
    model, plain = (cf.stack(PAIR, combiner).fit(task) for combiner in (first >> cf.linear(), cf.linear()))
    assert_same(model.frame, plain.frame, "frame"), assert_same(model.leaderboard, plain.leaderboard, "leaderboard")
    assert list(model.members) == ["linear", "tree"]
    assert len(model.steps) == 3


def test_feature_weighted_takes_its_columns_from_what_reaches_mixed_branches():
    branches = cf.treat() >> cf.beside([cf.linear(1.0), SelectKBest(f_regression, k=1)])
    model = (branches >> cf.feature_weighted(["level_impact"])).fit(example_task(messy=True))
    assert "linear_x_level_impact" in model.coef


def test_evaluate_leaves_a_stack_its_own_folds():
    fits = []
    cf.evaluate(cf.stack({"one": counted(cf.mean(), fits)}, cf.linear(1.0)), example_task(size=60), 3)
    assert [len(train) for train in fits] == ([32] * 5 + [40]) * 3


def test_stacks_that_share_and_learners_that_do_not_are_evaluated_together():
    task = example_task(size=60)
    folds = cf.kfold(4)(task)
    named = {"tree": cf.tree(2), "shares": cf.super_learner(PAIR, folds=folds), "own": cf.super_learner(PAIR)}
    together = cf.evaluate(named, task, folds)["loss"]
    for name, learner in named.items():
        assert together[name] == cf.evaluate({name: learner}, task, folds)["loss"][name]


def test_evaluate_lets_each_folds_predictions_go():
    alive, most = [], []

    class Counting(cf.Learner):
        def __call__(self, train, held):
            most.append(sum(ref() is not None for ref in alive))
            values = np.zeros((len(held), 1))
            alive.append(weakref.ref(values))
            return pd.DataFrame(values, held.index, copy=False)

    cf.evaluate(Counting(), example_task(), cf.bootstrap(30))
    assert len(most) == 30
    assert max(most) <= 2


def test_metrics_of_probabilities_take_folds_that_lack_a_class():
    table = cf.evaluate(cf.linear(1.0), example_task(kind="multiclass"), cf.leave_one_out(), metrics="neg_log_loss")
    assert table["loss"].tolist() == pytest.approx(-table["neg_log_loss"])
