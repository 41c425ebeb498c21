"""The default ensemble, its combiner and its own booster."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.neighbors import KNeighborsRegressor

import crossfn as cf
from crossfn.testing import assert_same, check_no_leak, check_row_by_row, example_task


@pytest.mark.parametrize(
    ("effort", "kind", "roles"),
    [(1, "multiclass", ["weight", "group"]), (1, "binary", ["time"]), (2, "regression", [])],
)
def test_auto_obeys_the_laws(effort, kind, roles):
    """Two equal outputs under different outcomes also show that it is repeatable."""
    task = example_task(size=50, kind=kind, roles=roles, messy=True)
    check_no_leak(cf.auto(effort), task, cf.holdout(0.3))
    check_row_by_row(cf.auto(effort), task, cf.holdout(0.3))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("classes", [False, True])
def test_auto_is_no_worse_than_the_mean_on_thirty_rows_of_noise(seed, classes):
    random = np.random.default_rng(seed)
    y = random.normal(size=2030)
    task = cf.Task(random.normal(size=(2030, 8)), y > 0.3 if classes else y)
    losses = cf.evaluate([cf.auto(), cf.mean()], task, [(np.arange(30), np.arange(30, 2030))])["loss"]
    assert losses["auto"] < 1.08 * losses["mean"]


def test_a_loss_reaches_the_members_the_combiner_and_the_leaderboard():
    random = np.random.default_rng(0)
    x = random.normal(size=(1400, 1))
    y = x[:, 0] + random.exponential(size=1400)
    model = cf.auto(loss=cf.quantile(0.9)).fit(cf.Task(x[:400], y[:400]))
    assert np.mean(y[400:] < model.predict(x[400:])) == pytest.approx(0.9, abs=0.04)
    for name in ("mean", "linear@1", "hist_boost@25", "symmetric_boost@25"):
        assert np.mean(y[:400] < model.frame[name]) > 0.8
        pinball = cf.quantile(0.9)(y[:400], model.frame[[name]].to_numpy()).mean()
        assert model.leaderboard.loc[name, "loss"] == pytest.approx(pinball)


def test_added_members_get_the_treatment_unless_they_read_the_table_themselves():
    task = cf.Task(cf.datasets.houses(60), "price", categorical="zip")
    added = [KNeighborsRegressor(), cf.linear(1.0), LGBMRegressor(n_estimators=2), cf.words("style")]
    model = cf.auto(add=added, loss=lambda y, p: abs(y - p)).fit(task)
    assert {"KNeighborsRegressor", "linear_2", "LGBMRegressor", "words"} < set(model.leaderboard.index)
    assert_same(model.frame["LGBMRegressor"].to_numpy(), cf.cross_apply(cf.learner(added[2]), task).to_numpy(), "")


def test_auto_prints_as_its_call_and_checks_its_settings():
    assert repr(cf.auto(2, loss="absolute", add=[cf.tree()])) == "auto(effort=2, loss='absolute', add=[tree()])"
    with pytest.raises(ValueError, match="Pass 1, or 2"):
        cf.auto(3)
    with pytest.raises(ValueError, match="not known"):
        cf.auto(loss="nope")


def test_auto_lets_go_of_a_trend_that_has_ended():
    random, day = np.random.default_rng(0), np.arange(900)
    table = pd.DataFrame({"day": day, "x": random.normal(size=900)})
    table["y"] = np.minimum(day, 400) / 50 + table["x"] + random.normal(size=900)
    model = cf.auto().fit(cf.Task(table[:700], "y", time="day"))
    assert np.mean((model.predict(table[700:]) - table["y"][700:]) ** 2) < 2  # a straight trend has 12


def test_steady_finds_the_temperature_of_a_timid_member():
    random = np.random.default_rng(0)
    score = random.normal(0, 2, 20_000)
    task = cf.Task(pd.DataFrame({"timid": 1 / (1 + np.exp(-0.7 * score))}), score > random.logistic(size=20_000))
    assert cf.steady().fit(task).temperature == pytest.approx(0.7, abs=0.03)


def test_steady_gives_a_lucky_gain_to_the_flat_member_and_leaves_a_real_one():
    y, other = np.random.default_rng(0).normal(size=(2, 2000))
    members = pd.DataFrame({"flat": 0.0, "good": y + other, "lucky": other + 0.01 * y})
    by_luck = cf.Task(members[["flat", "lucky"]], y - np.polyval(np.polyfit(other, y, 1), other))
    assert cf.convex().fit(by_luck).weights["lucky"] > 0
    assert cf.steady().fit(by_luck).weights["lucky"] == 0
    real = cf.Task(members, y)
    assert cf.steady().fit(real).weights.to_numpy() == pytest.approx(cf.convex().fit(real).weights.to_numpy())


def test_symmetric_boost_learns_from_gaps_and_from_both_tails():
    x = np.random.default_rng(0).normal(size=(3000, 2))
    x[::10, 0] = np.nan
    y = 5.0 * np.isnan(x[:, 0]) + 3 * (x[:, 1] > 2.2) - 3 * (x[:, 1] < -2.2)
    new = np.array([[np.nan, 0], [2.9, 0], [0, 3], [0, -3]])
    assert cf.symmetric_boost().fit(cf.Task(x, y)).predict(new).tolist() == pytest.approx([5, 0, 3, -3], abs=0.5)


def test_symmetric_boost_ends_by_whole_groups():
    random, group = np.random.default_rng(0), np.arange(1000) // 10
    x, y = random.normal(size=(100, 3))[group], random.normal(size=100)[group]
    steps = [len(cf.symmetric_boost().fit(cf.Task(x, y, group=one)).trees.values) for one in (group, None)]
    assert steps[0] <= 30
    assert steps[1] > 200


def test_many_classes_share_their_trees():
    random = np.random.default_rng(0)
    centres, y = 3 * random.normal(size=(40, 5)), np.arange(800) % 40
    x = centres[y] + random.normal(size=(800, 5))
    model = cf.hist_boost().fit(cf.Task(x[:600], y[:600], kind="classification"))
    assert model.trees.values.shape[-1] == 40
    assert np.mean(model.predict(x[600:]) == y[600:]) > 0.7


def test_an_automatic_fraction_bounds_the_rows_of_a_tree():
    bag = cf.extra_trees(1, fraction="auto", replace=False)
    sizes = [len(bag.draws(cf.Task(np.zeros((rows, 1)), np.arange(rows) + 0.5))[0].train) for rows in (900, 90_000)]
    assert sizes == [900, 25_000]
