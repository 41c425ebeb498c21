"""`evaluate` and `importance`: their error bars, their own loss, the positive class, holdouts and cross fits."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.signal import lfilter
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier

import crossfn as cf
from crossfn.inference.shuffling import Shuffles, shuffled_values
from crossfn.scoring import metric_errors
from crossfn.scoring.errors import Means
from crossfn.testing import KINDS, example_task, learners, tasks

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(1200, 2)), columns=["a", "b"])
Y = X["a"].to_numpy() * 2 + RANDOM.logistic(size=1200)
LOANS = np.where(Y > 4, "bad", "good")
GRADES = np.array(["x", "y", "z"])[np.digitize(Y, [-1, 2])]
LINE = cf.linear(1.0)


def coverage(ends):
    """Of a mean of 1, from 15 groups whose losses are skewed."""
    held = []
    for seed in range(300):
        random = np.random.default_rng(seed)
        group = np.repeat(np.arange(15), random.integers(5, 40, 15))
        losses = (0.8 * random.normal(size=15)[group] + 0.6 * random.normal(size=len(group))) ** 2
        low, high = ends(Means.of(losses[:, None], cf.Task(losses, group=group), group % 5))
        held.append(low[0] <= 1 <= high[0])
    return np.mean(held)


def test_the_interval_covers_with_15_groups_where_the_normal_one_does_not():
    assert 0.92 <= coverage(Means.interval) <= 0.99
    assert coverage(lambda means: (means.mean - 1.96 * means.se, means.mean + 1.96 * means.se)) < 0.9


@pytest.mark.parametrize("folds", [5, cf.holdout()])
def test_the_interval_covers_in_time(folds):
    held = []
    for seed in range(100):
        y = lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], np.random.default_rng(seed).normal(size=700))[100:]
        found = cf.evaluate(lambda train, x: np.zeros(len(x)), cf.Task(y * 0, y, time=np.arange(600)), folds).iloc[0]
        held.append(found["low"] <= 1 <= found["high"])
    assert np.mean(held) >= 0.9


def test_on_many_rows_the_interval_is_near_students():
    found = cf.evaluate(LINE, cf.Task(X, Y), loss="absolute").iloc[0]
    margin = stats.t.ppf(0.975, 1199) * found["se"]
    assert [found["loss"] - found["low"], found["high"] - found["loss"]] == pytest.approx([margin, margin], rel=0.1)


def test_a_perfect_learner_and_a_lone_observation_have_no_spread_to_show():
    assert cf.evaluate(cf.mean(), cf.Task(X, np.ones(1200) / 2)).iloc[0].tolist() == pytest.approx([0] * 5)
    lone = cf.evaluate(LINE.fit(cf.Task(X, Y)), cf.Task(X, Y, group=np.zeros(1200)), metrics="r2").iloc[0]
    assert lone[["se", "low", "high", "r2_se"]].isna().all()


@pytest.mark.parametrize(("name", "tolerance"), [("rows", 0.01), ("groups", 0.04)])
def test_the_auc_and_its_error_match_r_cvauc(nhefs, reference, name, tolerance):
    unit = np.arange(1560) // (6 if name == "groups" else 1)
    task = cf.Task(nhefs("qsmk"), "qsmk", group=unit if name == "groups" else None)
    found = cf.evaluate(cf.linear(0), task, unit % 5, metrics="roc_auc").iloc[0]
    expected = reference("nhefs").set_index("name").loc[f"cvauc_{name}"]
    assert found["roc_auc"] == pytest.approx(expected["estimate"])
    assert found["roc_auc_se"] == pytest.approx(expected["se"], rel=tolerance)


@pytest.mark.parametrize("metric", metric_errors.INFLUENCES)
def test_each_influence_function_is_the_metrics_derivative_by_a_rows_weight(metric):
    is_number = metric == "r2" or metric.endswith("_error")
    weights = np.linspace(1, 3, 40)
    task = cf.Task(X[:40].round(1)[["a"]], Y[:40] if is_number else Y[:40] > 0.5, weight=weights)  # with ties
    prediction = LINE.fit(task)(task).to_numpy()
    slopes = []
    for row in range(40):
        nudged = task.replace(weights=weights * np.where(np.arange(40) == row, 1 + 1e-6, 1))
        before, after = (metric_errors.scorer(metric, one)(prediction) for one in (task, nudged))
        slopes.append((after - before) / 1e-6)
    assert metric_errors.metric_variance(metric, task, prediction) == pytest.approx(np.square(slopes).sum(), rel=1e-3)


def test_any_other_metric_gets_the_jackknifes_error_and_repeats_do_not_shrink_it():
    both = {"formula": "accuracy", "jackknife": metrics.make_scorer(metrics.accuracy_score)}
    once, thrice = (cf.evaluate(LINE, cf.Task(X, Y > 0), cf.kfold(repeats=n), metrics=both).iloc[0] for n in (1, 3))
    assert once["jackknife_se"] == pytest.approx(once["formula_se"], rel=0.25)
    assert thrice["formula_se"] == pytest.approx(once["formula_se"], rel=0.05)


def test_in_time_a_metrics_error_is_the_spread_between_folds():
    task = cf.Task(X, Y, time=np.arange(1200))
    by_fold = cf.evaluate(LINE, task, metrics="r2", by_fold=True)
    assert by_fold.columns.tolist() == ["loss", "r2"]
    assert cf.evaluate(LINE, task, metrics="r2")["r2_se"].iloc[0] == pytest.approx(by_fold["r2"].sem())


def test_a_stack_is_judged_by_its_own_loss_and_the_table_names_it():
    task = cf.Task(X, Y)
    high = cf.super_learner([cf.mean(), cf.linear(1.0, loss=cf.quantile(0.9))], loss=cf.quantile(0.9))
    table = cf.evaluate([high, cf.mean()], task, 2)
    pd.testing.assert_frame_equal(table, cf.evaluate([high, cf.mean()], task, 2, loss=cf.quantile(0.9)))
    assert "(quantile(0.9))" in repr(table)
    assert cf.evaluate(cf.cross_fit(high, task, 2)).attrs == {"loss": "quantile(0.9)"}
    assert cf.importance(high.fit(task[:600]), task[600:]).attrs == {"loss": "quantile(0.9)"}
    assert cf.evaluate([high, cf.best_of(LINE)], task, 2).attrs == {"loss": "squared error"}


def test_a_greedy_stack_is_ranked_by_its_metric():
    stack = cf.stack({"timid": cf.linear(2000), "stump": cf.tree(1)}, cf.greedy("roc_auc", rounds=2))
    model = stack.fit(cf.Task(X, Y > 0))
    assert model.leaderboard.index.tolist() == ["timid", "stump"]
    assert model.leaderboard["loss"].idxmin() == "stump"
    assert model.leaderboard.loc["timid", "roc_auc"] == metrics.roc_auc_score(Y > 0, model.frame["timid"])
    table = cf.evaluate(stack, cf.Task(X, Y > 0), 2)
    assert table.loc["discrete", "roc_auc"] == table.loc["timid", "roc_auc"]


@pytest.mark.parametrize("combiner", [cf.convex, cf.best, cf.steady])
def test_a_poisson_stack_gives_no_negative_rate(combiner):
    task = cf.Task(X, np.random.default_rng(0).poisson(np.exp(X["a"] / 2 + 1)), kind="regression")
    model = cf.stack([cf.mean(), LINE], combiner("poisson")).fit(task)
    assert model.members["linear"].predict(5 * X).min() < 0
    assert model.predict(5 * X).min() >= 0


@pytest.mark.parametrize(("y", "positive"), [(LOANS, "bad"), (LOANS, "good"), (GRADES, "y"), (Y > 3, False)])
def test_metrics_are_about_the_positive_class(y, positive):
    task = cf.Task(X, y, positive=positive)
    model = LINE.fit(task[:600])
    asked = {"ap": "average_precision", "auc": "roc_auc", "f2": metrics.make_scorer(metrics.fbeta_score, beta=2)}
    table = cf.evaluate(model, task[600:], metrics=asked)
    truth, probability = y[600:] == positive, model(X[600:])[positive]
    f2 = metrics.fbeta_score(truth, model.predict(X[600:]) == positive, beta=2)
    expected = [metrics.average_precision_score(truth, probability), metrics.roc_auc_score(truth, probability), f2]
    assert table.iloc[0][["ap", "auc", "f2"]].tolist() == pytest.approx(expected)
    assert table.columns.name == f"(log loss; positive {positive!r})"
    assert task.classes == cf.Task(X, y).classes


def test_a_positive_class_that_is_the_majority_by_the_alphabet_is_pointed_out_once():
    with pytest.warns(cf.DataWarning, match="positive='bad'") as caught:
        assert cf.evaluate(LINE, cf.Task(X, LOANS), metrics="average_precision").attrs["positive"] == "good"
    assert len(caught) == 1
    with warnings.catch_warnings(action="error"):
        cf.evaluate(LINE, cf.Task(X, LOANS), metrics="roc_auc")
        cf.evaluate(LINE, cf.Task(X, np.where(Y > 4, "no", "yes")), metrics="f1")


def test_a_function_as_the_loss_gets_1_for_the_positive_class():
    tables = [
        cf.evaluate(cf.mean(), task, np.arange(1200) % 3, loss=lambda y, p: y * (1 - p))
        for task in (cf.Task(X, LOANS, positive="bad"), cf.Task(X, LOANS == "bad"))
    ]
    pd.testing.assert_frame_equal(*tables)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cf.Task(X, LOANS, positive="Bad"), "one of 'bad', 'good'"),
        (lambda: cf.Task(X, Y, positive=1), "is a number"),
        (lambda: cf.evaluate(LINE, cf.Task(X, GRADES), metrics="f1"), "positive="),
        (lambda: cf.evaluate(LINE), "needs rows"),
        (lambda: cf.evaluate([LINE, LINE.fit(cf.Task(X, Y))], cf.Task(X, Y)), "one kind"),
        (lambda: cf.evaluate(cf.treat().fit(cf.Task(X, Y)), cf.Task(X, Y)), "not a prediction"),
        (lambda: cf.evaluate(cf.cross_fit(cf.treat(), cf.Task(X[["a"]], Y))), "not a prediction"),
        (lambda: cf.evaluate(LINE.fit(cf.Task(X, LOANS)), cf.Task(X, Y > 0)), "Spell the classes"),
        (lambda: cf.evaluate(LINE.fit(cf.Task(X, Y)), cf.Task(X, LOANS)), "predicts a number"),
        (lambda: cf.evaluate(cf.cross_fit(LINE, cf.Task(X, Y)), cf.Task(X[:9], Y[:9])), "its own rows"),
        (lambda: cf.evaluate([cf.cross_fit(LINE, cf.Task(X, Y), k) for k in (2, 3)]), "other rows or folds"),
    ],
)
def test_bad_input_gets_a_remedy(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("roles", [[], ["weight", "group"], ["time"]])
def test_a_cross_fit_and_a_fitted_model_give_the_learners_table(kind, roles):
    task = example_task(size=200, kind=kind, roles=roles, messy=True)
    learner, metric = cf.treat() >> LINE, "r2" if kind == "regression" else "accuracy"
    crossed = cf.evaluate(cf.cross_fit(learner, task, 3), metrics=metric)
    pd.testing.assert_frame_equal(crossed, cf.evaluate(learner, task, 3, metrics=metric))
    train, held = cf.holdout()(task)[0]
    model = {"linear": learner.fit(task[train])}
    pd.testing.assert_frame_equal(
        cf.evaluate(model, task[held], metrics=metric), cf.evaluate(learner, task, cf.holdout(), metrics=metric)
    )
    pd.testing.assert_frame_equal(
        cf.importance(*model.values(), task[held]), cf.importance(learner, task, cf.holdout())
    )


@pytest.mark.parametrize(
    "learner", [LINE >> cf.threshold(0.1), FixedThresholdClassifier(LogisticRegression(), threshold=0.1)]
)
def test_a_cross_fit_keeps_the_choices_of_class(learner):
    task = cf.Task(X, Y > 4)
    crossed = cf.cross_fit(learner, task)
    pd.testing.assert_frame_equal(cf.evaluate(crossed, metrics="recall"), cf.evaluate(learner, task, metrics="recall"))
    pd.testing.assert_frame_equal(crossed.frame, cf.cross_apply(cf.learner(learner), task))
    assert crossed.model.predict(X).mean() > 0.15


def test_a_holdout_may_lack_a_class_or_have_a_new_one():
    is_y = GRADES == "y"
    model = LINE.fit(cf.Task(X, GRADES))
    found = cf.evaluate(model, cf.Task(X[is_y], GRADES[is_y]))
    assert found["loss"].iloc[0] == pytest.approx(-np.log(model(X[is_y])["y"]).mean())
    with pytest.warns(cf.DataWarning, match="count as misses"):
        found = cf.evaluate(LINE.fit(cf.Task(X[~is_y], GRADES[~is_y])), cf.Task(X, GRADES), metrics="accuracy")
    assert found["accuracy"].iloc[0] < 1 - is_y.mean()


@pytest.mark.parametrize("judge", [cf.evaluate, cf.importance])
def test_judging_a_model_on_its_own_rows_is_pointed_out(judge):
    task = cf.Task(X, Y)
    for model in (LINE.fit(task[:700]), cf.cross_fit(LINE, task[:700]).model):
        with pytest.warns(cf.InSampleWarning, match="100 of these 600"):
            judge(model, task[600:])


def check_shuffles(model, x, shuffled=shuffled_values):
    order = np.random.default_rng(0).permutation(x.shape[0])
    found = shuffled(model, Shuffles(x, [[column] for column in range(x.shape[1])], order))
    for name, values in zip(x, found, strict=True):
        plain = model(x.assign(**{name: x[name].array.take(order)}))
        assert values == pytest.approx(plain.to_numpy()), "not the plain shuffle"


@settings(max_examples=25)
@given(tasks(roles=[], messy=True), learners() | st.just(cf.treat(interactions=[("level", "level")]) >> cf.tree()))
def test_the_quick_shuffle_equals_the_plain_one(task, learner):
    check_shuffles(learner.fit(task), task.x)


def test_that_law_catches_a_shuffle_of_only_one_variable_of_a_column():
    def first_only(model, shuffles):
        treatment, line = model.steps
        through = shuffles.through(treatment.apply(shuffles.x), treatment.column_sources())
        return shuffled_values(line, Shuffles(through.x, [turn[:1] for turn in through.turns], through.order))

    task = example_task(messy=True)
    with pytest.raises(AssertionError, match="not the plain shuffle"):
        check_shuffles((cf.treat() >> LINE).fit(task), task.x, first_only)


@pytest.mark.parametrize("learner", [LINE, cf.tree(3), Ridge(solver="sparse_cg", tol=1e-10)])
def test_importance_is_the_same_for_a_sparse_table(learner):
    dense, thin = (cf.importance(learner, cf.Task(x, Y), 2) for x in (X.to_numpy(), sparse.csr_matrix(X)))
    pd.testing.assert_frame_equal(dense, thin, atol=1e-4)


def test_out_of_bag_error_bars_reflect_the_rows():
    random = np.random.default_rng(0)
    table = cf.out_of_bag(cf.forest(400), cf.Task(random.normal(size=(80, 40)), random.normal(size=80))).importance()
    assert (table["importance"].abs() > 1.96 * table["se"]).mean() <= 0.05
    assert (table["se"] > table["se_of_trees"]).mean() > 0.9


@pytest.mark.parametrize("role", ["group", "time"])
def test_noise_seldom_passes_with_unequal_groups_or_slow_drift(role):
    passed = []
    for seed in range(25):
        random = np.random.default_rng(seed)
        group = np.repeat(np.arange(50), (8 * random.lognormal(0, 1.5, 50)).astype(int) + 1)
        drift = lfilter([1], [1, -0.98], random.normal(size=(800, 41)), axis=0)[200:]
        values, unit = (random.normal(size=(50, 41))[group], group) if role == "group" else (drift, np.arange(600))
        task = cf.Task(values[:, 1:], values[:, 0], **{role: unit})
        passed += list(cf.score_frame(cf.cross_fit(cf.treat(), task))["p_value"] < 0.05)
    assert np.mean(passed) < 0.08


def test_a_line_in_time_does_not_play_a_date_off_against_its_month():
    task = cf.Task(cf.datasets.houses(4000).astype({"zip": str}), "price", time="sold")
    for folds in (4, 7):
        assert cf.evaluate([cf.treat() >> cf.linear(), cf.mean()], task, folds).index[0] == "linear"
