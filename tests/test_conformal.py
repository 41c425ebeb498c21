"""Prediction intervals and sets."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import crossfn as cf
from crossfn.inference import conformal
from crossfn.testing import check_learner, example_task, tasks

LINE = cf.linear(1.0)


def fanning(rows, seed=0):
    random = np.random.default_rng(seed)
    x = pd.DataFrame({"a": random.normal(size=rows), "shop": random.choice(["calm", "wild"], rows)})
    return x.assign(y=x["a"] + np.where(x["shop"] == "wild", 3, 1) * random.normal(size=rows))


def inside(interval, y):
    return (interval["lower"] <= y) & (y <= interval["upper"])


def test_without_a_spread_it_is_mapies_cv_plus(nhefs, reference):
    table = nhefs("wt82_71")
    model = cf.conformal(cf.linear(0), folds=np.arange(95) % 5).fit(cf.Task(table[:95], "wt82_71"))
    assert model.interval(table[95:105]).to_numpy() == pytest.approx(reference("mapie_nhefs").to_numpy(), abs=1e-4)


def check_definition(task, learner, coverage, found):
    """Barber et al.'s: the ⌈coverage (n + 1)⌉-th of the n candidates, each from the model that left a row out."""
    model = cf.conformal(learner, coverage, folds=np.arange(len(task)) % 4).fit(task)
    new, candidates = task.x[:9] * 1.5, []
    for number, judge in enumerate(model.judges):
        held = task[number::4]
        refit = learner.fit(task[np.arange(len(task)) % 4 != number])
        errors = np.abs(held.target - refit.predict(held).to_numpy()) / judge.centre_and_scale(held.x)[1]
        candidates.append(refit.predict(new).to_numpy() + errors[:, None] * judge.centre_and_scale(new)[1])
    expected = np.sort(np.vstack(candidates), axis=0)[int(np.ceil(coverage * (len(task) + 1) - 1e-9)) - 1]
    assert found(model, new) == pytest.approx(expected, abs=1e-4), "not CV+"


@settings(max_examples=15)
@given(st.integers(0, 99), st.integers(39, 200), st.sampled_from([0.8, 0.9, 0.95]))
def test_the_interval_is_the_definition(seed, rows, coverage):
    task = example_task(seed, rows)
    task = task.with_outcome(task.y * np.exp(task.x["b"].to_numpy()))
    check_definition(task, LINE, coverage, lambda model, x: model.interval(x)["upper"].to_numpy())


def test_that_law_catches_one_margin_around_the_prediction():
    def plain(model, x):
        return model.predict(x).to_numpy() + conformal.Errors.pooled(model.errors).quantile(model.level)

    with pytest.raises(AssertionError, match="not CV"):
        check_definition(example_task(size=60), LINE, 0.9, plain)


@pytest.mark.parametrize("learner", [LINE, cf.forest(10, min_samples_leaf=10)], ids=["line", "forest"])
def test_intervals_cover_and_are_wider_where_errors_are(learner):
    new = fanning(4000, seed=1)
    interval = (cf.treat() >> cf.conformal(learner)).fit(cf.Task(fanning(2000), "y")).interval(new)
    widths = (interval["upper"] - interval["lower"]).groupby(new["shop"]).mean()
    assert 0.88 < inside(interval, new["y"]).mean() < 0.93
    assert inside(interval, new["y"]).groupby(new["shop"]).mean().between(0.85, 0.96).all()
    assert widths["wild"] > 2 * widths["calm"]


def test_new_groups_are_covered_only_if_the_task_knows_the_groups():
    random = np.random.default_rng(0)
    group = np.arange(4000) // 10
    x, y = random.normal(size=(400, 3))[group], random.normal(size=400)[group] + random.normal(size=4000) / 5
    task = cf.Task(x[:1500], y[:1500], group=group[:1500])
    known, unknown = (cf.conformal(cf.tree()).fit(one) for one in (task, cf.Task(x[:1500], y[:1500])))
    assert inside(known.interval(x[1500:]), y[1500:]).mean() > 0.88
    assert inside(unknown.interval(x[1500:]), y[1500:]).mean() < 0.6


def test_weights_say_which_rows_to_cover():
    table, new = fanning(3000), fanning(3000, seed=1).query("shop == 'wild'")
    task = cf.Task(table[["a", "y"]], "y", weight=np.where(table["shop"] == "wild", 1, 1e-3))
    assert inside(cf.conformal(LINE).fit(task).interval(new), new["y"]).mean() == pytest.approx(0.9, abs=0.03)


def test_with_a_time_the_interval_is_around_a_fit_to_all_the_rows():
    table = fanning(2400).assign(day=np.arange(2400)).eval("y = y + day / 100")
    task = cf.Task(table[:2000], "y", time="day")
    model = cf.conformal(cf.treat() >> LINE).fit(task)
    interval = model.interval(table[2000:])
    assert interval.mean(axis=1).to_numpy() == pytest.approx((cf.treat() >> LINE).fit(task).predict(table[2000:]))
    assert 0.86 < inside(interval, table["y"][2000:]).mean() < 0.95


def test_sets_cover_and_are_never_empty():
    task = example_task(size=4000, kind="multiclass")
    sets = cf.conformal(LINE).fit(task[:2000]).sets(task[2000:])
    assert sets.columns.tolist() == list(task.classes)
    assert sets.to_numpy()[np.arange(2000), task.target[2000:]].mean() == pytest.approx(0.9, abs=0.02)
    assert set(sets.sum(axis=1)) >= {1, 2}
    assert cf.conformal(LINE, 0.1).fit(task[:200]).sets(task).any(axis=1).all()


@pytest.mark.parametrize(("refit", "expected"), [(False, 10), (True, 15)])
@pytest.mark.parametrize("kind", ["regression", "binary"])
def test_a_stack_shares_its_fits_and_still_equals_the_plain_loop(refit, expected, kind):
    fits = []

    def fit(train):
        fits.append(len(train))
        return LINE.fit(train)

    task = example_task(size=100, kind=kind)
    members = [cf.learner(fit, lambda model, x: model(x)), cf.tree(2)]
    model = cf.conformal(cf.super_learner(members, refit=refit)).fit(task)
    assert len(fits) == expected
    folds = cf.kfold(5, strata=None)(task)
    for judge, fold in zip(model.judges, folds, strict=True):
        plain = cf.super_learner(members, folds=folds, refit=refit).fit(task[fold.train])
        pd.testing.assert_frame_equal(judge.model(task), plain(task))


def test_it_obeys_the_laws():
    check_learner(cf.conformal(cf.tree(2), 0.5), tasks(), examples=5)


def test_any_form_of_table_and_any_batch_gives_the_same_interval(monkeypatch):
    table = fanning(400).set_axis(np.arange(400) % 7)
    model = pickle.loads(pickle.dumps(cf.conformal(cf.treat() >> LINE).fit(cf.Task(table, "y"))))
    whole = model.interval(table)
    assert whole.index.equals(table.index)
    assert model.interval(table.iloc[0].to_dict()).to_numpy() == pytest.approx(whole.to_numpy()[:1])
    assert model.interval(pl.from_pandas(table)).to_numpy() == pytest.approx(whole.to_numpy())
    assert model.interval(table[:0]).shape == (0, 2)
    monkeypatch.setattr(conformal, "MOST_CELLS", 500)
    pd.testing.assert_frame_equal(model.interval(table), whole)


def test_new_rows_need_only_the_columns_that_the_learner_reads():
    model = cf.conformal(cf.columns(["a"]) >> LINE).fit(cf.Task(fanning(600), "y"))
    assert model.interval({"a": 0.0}).shape == (1, 2)


@pytest.mark.parametrize("folds", [5, cf.holdout(), cf.kfold(3, repeats=2), cf.bootstrap(4)], ids=str)
def test_any_folds_on_a_sparse_table(folds):
    task = example_task(size=3000)
    x = sparse.csr_matrix(task.x)
    interval = cf.conformal(LINE, folds=folds).fit(cf.Task(x[:1000], task.target[:1000])).interval(x[1000:])
    assert inside(interval, task.target[1000:]).mean() == pytest.approx(0.9, abs=0.035)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cf.conformal(LINE, 90), "below 1"),
        (lambda: cf.conformal(LINE, 0.99).fit(example_task()), "at least 99 out-of-fold rows"),
        (lambda: cf.conformal(cf.treat()).fit(example_task()), "not a prediction"),
        (lambda: cf.conformal(LINE).fit(example_task()).sets({"a": 1, "b": 1}), "interval"),
        (lambda: cf.conformal(LINE).fit(example_task(kind="binary")).interval({"a": 1, "b": 1}), "sets"),
    ],
)
def test_bad_input_gets_a_remedy(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_a_set_has_the_class_that_a_threshold_picks_and_the_model_shows_its_board():
    random = np.random.default_rng(0)
    x = random.normal(size=600)
    task = cf.Task(x, x + random.logistic(size=600) > 3)
    model = cf.conformal(cf.super_learner([cf.mean(), cf.linear(1.0)]) >> cf.threshold(0.1)).fit(task)
    assert model.sets(task)[True][model.predict(task)].all()
    assert model.threshold == pytest.approx(0.1)
    assert model.leaderboard.index.tolist() == ["linear", "mean"]
    assert model.leaderboard["weight"].sum() == pytest.approx(1)
