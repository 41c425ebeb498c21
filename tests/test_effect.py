"""Effects, by double machine learning."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import crossfn as cf

LINE = cf.linear(0)


def confounded(seed=0, rows=600, *, two_valued=True, size=1):
    """The effect is 1. Runs of `size` rows share their luck."""
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    luck, noise = random.normal(size=(2, rows))[:, np.arange(rows) // size]
    push = x / 3 + luck
    d = (push > 0).astype(int) if two_valued else push
    return pd.DataFrame({"x": x, "d": d, "y": d + 2 * x + noise})


@pytest.mark.parametrize(
    ("name", "exposure", "learner"),
    [
        ("doubleml_irm", "qsmk", LogisticRegression(solver="newton-cholesky", tol=1e-10)),
        ("doubleml_plr", "smkintensity82_71", None),
    ],
)
def test_it_equals_doubleml(nhefs, reference, name, exposure, learner):
    task = cf.Task(nhefs(exposure, "wt82_71"), "wt82_71")
    found = cf.effect(LinearRegression(), task, exposure, np.arange(1560) % 5, exposure_learner=learner)
    expected = reference("nhefs").set_index("name").loc[name]
    assert found.estimate == pytest.approx(expected["estimate"], rel=1e-7)
    assert found.se == pytest.approx(expected["se"], rel=1e-3)


def test_quitting_smoking_adds_about_three_and_a_third_kilograms(nhefs):
    found = cf.effect(cf.splines() >> cf.linear(), cf.Task(nhefs("qsmk", "wt82_71"), "wt82_71"), "qsmk")
    assert (found.estimate, found.se) == pytest.approx((3.3, 0.5), rel=0.1)
    assert repr(found).startswith("<Effect of qsmk = 1 against 0 on wt82_71: 3.")


@pytest.mark.parametrize(("size", "is_told", "least", "most"), [(15, True, 0.9, 1), (15, False, 0, 0.6)])
def test_the_interval_covers_if_the_task_knows_the_groups(size, is_told, least, most):
    held = []
    for seed in range(150):
        task = cf.Task(
            confounded(seed, two_valued=False, size=size), "y", group=np.arange(600) // size if is_told else None
        )
        found = cf.effect(LINE, task, "d")
        held.append(found.low <= 1 <= found.high)
    assert least <= np.mean(held) <= most


def test_one_right_model_of_the_two_is_enough():
    task = cf.Task(confounded(rows=20_000), "y")
    assert cf.effect(cf.mean(), task, "d", exposure_learner=LINE).estimate == pytest.approx(1, abs=0.07)
    assert cf.effect(LINE, task, "d", exposure_learner=cf.mean()).estimate == pytest.approx(1, abs=0.07)
    assert cf.effect(cf.mean(), task, "d").estimate > 1.8


@pytest.mark.parametrize("two_valued", [True, False])
def test_a_weight_is_a_number_of_copies(two_valued):
    table, times, fold = confounded(two_valued=two_valued), np.arange(600) % 4, np.arange(600) % 5
    copies = np.repeat(np.arange(600), times)
    weighted = cf.effect(LINE, cf.Task(table, "y", weight=times), "d", fold)
    copied = cf.effect(LINE, cf.Task(table.take(copies), "y", group=copies), "d", fold[copies])
    assert (weighted.estimate, weighted.se) == pytest.approx((copied.estimate, copied.se), rel=1e-5)


def test_all_the_models_share_folds_and_none_sees_the_exposure_or_the_row():
    calls = []

    def spy(train, x):
        calls.append((tuple(x.index), set(train.index).isdisjoint(x.index), x.columns.tolist()))
        return LINE.fit(train)(x)

    cf.effect(spy, cf.Task(confounded(), "y"), "d")
    assert (len(calls), len({held for held, _, _ in calls})) == (15, 5)
    assert [call[1:] for call in calls] == [(True, ["x"])] * 15


def test_the_exposure_may_be_text_a_series_or_an_array():
    table = confounded()
    expected = cf.effect(LINE, cf.Task(table, "y"), "d").estimate
    texts = table.assign(d=table["d"].map({0: "no", 1: "yes"}))
    assert cf.effect(LINE, cf.Task(texts, "y"), "d").estimate == expected
    assert cf.effect(LINE, cf.Task(table, "y"), table["d"]).estimate == expected
    assert cf.effect(LINE, cf.Task(table[["x"]].to_numpy(), table["y"]), table["d"].to_numpy() > 0).estimate == expected


def test_for_classes_it_is_a_difference_in_the_chance_of_the_positive_one():
    table = confounded(rows=2000).assign(y=lambda table: np.where(table["y"] > 0, "ill", "well"))
    ill, well = (cf.effect(LINE, cf.Task(table, "y", positive=label), "d") for label in ("ill", "well"))
    assert ill.estimate == pytest.approx(-well.estimate)
    assert ill.low < 0.173 < ill.high
    assert "the chance that y = ill" in repr(ill)


def test_with_a_time_it_is_for_the_rows_that_have_a_past():
    found = cf.effect(LINE, cf.Task(confounded(rows=1200), "y", time=np.arange(1200)), "d")
    assert found.frame.index.tolist() == list(range(200, 1200))
    assert found.low < 1 < found.high


def test_poor_overlap_is_reported():
    table = confounded()
    with warnings.catch_warnings(action="error"):
        assert cf.effect(LINE, cf.Task(table, "y"), "d").overlap == 1
    with pytest.warns(cf.DataWarning, match="Poor overlap.*clipped"):
        found = cf.effect(LINE, cf.Task(table.assign(d=table["x"] + table["d"] / 2 > 0), "y"), "d")
    assert found.overlap == found.frame["propensity"].between(0.01, 0.99).mean() < 0.6
    with pytest.warns(cf.DataWarning, match="Poor overlap.*variance"):
        cf.effect(LINE, cf.Task(table.assign(d=2 * table["x"]), "y"), "d")


@pytest.mark.parametrize(
    ("exposure", "message"),
    [
        ("dose", "not a column"),
        (np.ones(600), "always 1"),
        (np.array(list("abc") * 200), "two values"),
        (pd.Categorical([1, 2, 3] * 200), "two values"),
        (np.where(np.arange(600) < 3, np.nan, 1), "missing in 3"),
        (np.arange(600) == 0, "no training row with the exposure True"),
    ],
)
def test_bad_input_gets_a_remedy(exposure, message):
    with pytest.raises((KeyError, ValueError), match=message):
        cf.effect(LINE, cf.Task(confounded(), "y"), exposure)
