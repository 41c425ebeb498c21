"""`calibrate` and `threshold`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics
from sklearn.naive_bayes import GaussianNB

import crossfn as cf
from crossfn.sklearn import Classifier
from crossfn.testing import check_learner, tasks

RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"a": RANDOM.normal(size=3000), "b": RANDOM.normal(size=3000)})
SIGNAL = 1.5 * X["a"].to_numpy() + RANDOM.logistic(size=3000)
LOANS = cf.Task(X, np.where(SIGNAL > 3.8, "bad", "good"), positive="bad")
GRADES = np.array(["x", "y", "z"])[np.digitize(SIGNAL, [-1, 2])]
LINE = cf.linear(1.0)


def counting(fits):
    def fit(train):
        fits.append(len(train))
        return LINE.fit(train)

    return cf.learner(fit, lambda model, x: model(x))


@pytest.mark.parametrize("learner", [cf.forest(20), cf.linear(3000), cf.tree(), "overconfident"], ids=str)
def test_calibration_learns_from_held_out_rows_and_keeps_their_order(learner):
    x = X.assign(**{f"copy{at}": X["a"] for at in range(5)}) if learner == "overconfident" else X
    learner = cf.learner(GaussianNB()) if learner == "overconfident" else learner
    task = cf.Task(x, SIGNAL > 1)
    raw, calibrated = (one.fit(task[:2000]) for one in (learner, learner >> cf.calibrate()))
    table = cf.evaluate({"raw": raw, "calibrated": calibrated}, task[2000:], metrics="roc_auc")
    assert table.loc["calibrated", "loss"] < 0.92 * table.loc["raw", "loss"]
    assert table.loc["calibrated", "roc_auc"] == pytest.approx(table.loc["raw", "roc_auc"], abs=1e-4)


def test_calibration_leaves_good_probabilities_nearly_as_they_are():
    model = (LINE >> cf.calibrate()).fit(cf.Task(X, SIGNAL > 0))
    assert np.abs(model(X)[True] - expit(1.5 * X["a"])).mean() < 0.025


def test_calibration_of_several_classes_and_of_weighted_rows():
    task = cf.Task(X, GRADES, weight=np.where(GRADES == "z", 5, 1))
    probabilities = (cf.linear(30_000) >> cf.calibrate()).fit(task)(X)
    assert probabilities.sum(axis=1).to_numpy() == pytest.approx(1)
    shares = np.average(pd.get_dummies(GRADES), axis=0, weights=task.weights)
    assert np.average(probabilities, axis=0, weights=task.weights) == pytest.approx(shares, abs=0.02)


def test_calibration_never_turns_a_learner_round():
    probability = pd.DataFrame({False: np.linspace(1, 0, 50), True: np.linspace(0, 1, 50)})
    model = cf.calibrate().fit(cf.Task(probability, np.arange(50) < 25))
    assert model(probability)[True].is_monotonic_increasing


def check_best(step, seed, metric):
    random = np.random.default_rng(seed)
    p = random.random(80).round(2)
    y, weights = random.random(80) < p**2, random.integers(1, 4, 80)
    frame = pd.DataFrame({False: 1 - p, True: p})
    chosen = step.fit(cf.Task(frame, y, weight=weights)).predict(frame)
    best = max(metric(y, p >= cutoff, sample_weight=weights) for cutoff in np.unique(p))
    assert metric(y, chosen, sample_weight=weights) >= best - 1e-12, "not the best"


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("rule", "metric"),
    [
        ("f1", metrics.f1_score),
        ("balanced_accuracy", metrics.balanced_accuracy_score),
        (metrics.make_scorer(metrics.matthews_corrcoef), metrics.matthews_corrcoef),
    ],
)
def test_the_threshold_is_the_best_of_all_cutoffs(seed, rule, metric):
    check_best(cf.threshold(rule), seed, metric)


def test_that_check_catches_a_threshold_of_a_half():
    with pytest.raises(AssertionError, match="not the best"):
        check_best(cf.threshold(0.5), 1, metrics.f1_score)


def test_a_threshold_flags_the_rare_class_and_keeps_the_probabilities():
    plain, model = LINE.fit(LOANS), (LINE >> cf.threshold("f1")).fit(LOANS)
    pd.testing.assert_frame_equal(model(X), plain(X))
    assert (model.predict(X) == "bad").equals((plain(X)["bad"] >= model.threshold).rename(model.predict(X).name))
    assert model.coef.equals(plain.coef)
    assert pickle.loads(pickle.dumps(model)).predict(X).equals(model.predict(X))
    table = cf.evaluate([LINE, LINE >> cf.threshold("f1")], LOANS, 2, metrics="f1")
    assert table.loc["linear_threshold", "f1"] > 1.5 * table.loc["linear", "f1"]


def test_of_several_classes_the_others_share_what_is_not_flagged():
    model = (LINE >> cf.threshold(0.45)).fit(cf.Task(X, GRADES, positive="y"))
    probabilities = model(X)
    expected = probabilities[["x", "z"]].idxmax(axis=1).mask(probabilities["y"] >= 0.45, "y")
    assert model.predict(X).tolist() == expected.tolist()


CUT = LINE >> cf.threshold(0.05)


@pytest.mark.parametrize(
    "fit",
    [
        cf.bag(CUT, 3).fit,
        cf.conformal(CUT).fit,
        (cf.treat() >> cf.super_learner([LINE, cf.mean()], refit=False) >> cf.threshold(0.05)).fit,
        lambda task: cf.cross_fit(CUT, task, refit=False).model,
        lambda task: Classifier(CUT, positive="bad").fit(task.x, task.y),
    ],
)
def test_a_threshold_survives_being_wrapped(fit):
    assert np.mean(fit(LOANS).predict(X) == "bad") == pytest.approx(np.mean(CUT.fit(LOANS).predict(X) == "bad"), 0.2)


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda one: one >> cf.threshold(0.2), 1),
        (lambda one: one >> cf.threshold("f1"), 6),
        (lambda one: one >> cf.calibrate() >> cf.threshold("f1"), 6),
        (lambda one: cf.super_learner([one]) >> cf.calibrate() >> cf.threshold("f1"), 6),
    ],
)
def test_last_steps_share_one_cross_frame(build, expected):
    fits = []
    build(counting(fits)).fit(LOANS)
    assert len(fits) == expected


def test_a_finished_stack_is_still_a_stack():
    recipe = cf.best_of([LINE, cf.mean()]) >> cf.calibrate() >> cf.threshold(0.1)
    assert repr(recipe) == "best_of([linear(1.0), mean()]) >> calibrate() >> threshold(0.1)"
    assert repr(cf.auto() >> cf.calibrate()) == "auto() >> calibrate()"
    assert recipe == cf.best_of([LINE, cf.mean()]) >> (cf.calibrate() >> cf.threshold(0.1))
    model = recipe.fit(LOANS)
    assert (list(model.members), model.leaderboard["weight"].tolist(), model.threshold) == (["linear"], [1, 0], 0.1)
    table = cf.evaluate(recipe, LOANS, 2, metrics="recall")
    assert table.loc["best_of_calibrate_threshold", "recall"] > 2 * table.loc["linear", "recall"]
    tuned = Classifier(recipe).set_params(learner__threshold__rule=0.3)
    assert repr(tuned.learner).endswith("threshold(0.3)")


@pytest.mark.parametrize("learner", [LINE >> cf.calibrate(), cf.super_learner([LINE, cf.tree(2)]) >> cf.calibrate()])
def test_calibrated_learners_obey_the_laws(learner):
    check_learner(learner, tasks(["binary", "multiclass"]), examples=4)


@given(st.lists(st.sampled_from([0.0, 1e-320, 1e-9, 0.5, 1.0]), min_size=2, max_size=30), st.integers(0, 2))
def test_extreme_probabilities_calibrate_to_probabilities(values, every):
    p = np.array(values)
    frame = pd.DataFrame({0: 1 - p, 1: p})
    found = cf.calibrate().fit(cf.Task(frame, (np.arange(len(p)) % 2 < every).astype(int)))(frame)
    assert found.sum(axis=1).to_numpy() == pytest.approx(1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cf.threshold("roc_auc"), "No threshold changes"),
        (lambda: cf.threshold(20), "at most 1"),
        (lambda: LINE >> cf.threshold(0.2) >> cf.calibrate(), "Put it last"),
        (lambda: cf.treat() >> cf.calibrate(), "takes one prediction"),
        (lambda: cf.stack([LINE, cf.mean()], cf.threshold(0.1)), "takes one prediction"),
        (lambda: cf.calibrate().fit(LOANS), "Put it last"),
        (lambda: (LINE >> cf.calibrate()).fit(cf.Task(X, SIGNAL)), "two or more classes"),
        (lambda: (LINE >> cf.threshold("f1")).fit(cf.Task(X, GRADES)), "positive="),
    ],
)
def test_bad_input_gets_a_remedy(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
