"""Interactions, splines, arithmetic, words, and picking columns."""

import numpy as np
import pandas as pd
import pytest

import crossfn as cf
from crossfn.testing import assert_same, check_learner, check_no_leak, check_plain_loop, tasks

RANDOM = np.random.default_rng(0)
CODES = pd.DataFrame(RANDOM.integers(6, size=(2000, 3)), columns=["a", "b", "c"])
BY_TRIPLE = RANDOM.normal(size=(6, 6, 6))[CODES["a"], CODES["b"], CODES["c"]] + RANDOM.normal(0, 0.3, 2000)


def r2(learner, task):
    return cf.evaluate(learner, task, cf.holdout(0.3), metrics=["r2"])["r2"].iloc[0]


@pytest.mark.parametrize("interactions", [[("a", "b", "c")], "auto"])
def test_a_triple_is_coded_as_one_and_stored(interactions):
    task, treat = cf.Task(CODES, BY_TRIPLE), cf.treat(interactions=interactions)
    assert r2(treat >> cf.linear(), task) > 0.8
    model = treat.fit(task)
    assert "a_x_b_x_c_impact" in model.names
    new = CODES[:50].assign(c=np.arange(50) % 8)
    assert_same(cf.Treatment.from_json(model.to_json())(new), model(new), "The stored one differs.")
    assert (model(new)["a_x_b_x_c_impact"][new["c"] > 5] == 0).all()


def test_automatic_interactions_code_repeated_numbers_and_skip_what_is_too_fine_or_nothing_new():
    table = CODES[["a", "b"]].assign(twin=CODES["a"].astype(str) + "x", fine=RANDOM.normal(size=2000))
    model = cf.treat(interactions="auto").fit(cf.Task(table, BY_TRIPLE))
    coded = set(model.variables.query("code == 'impact'")["source"])
    assert {frozenset(name.split("_x_")) for name in coded} == set(
        map(frozenset, [*zip(["a", "b", "twin"]), "ab", ("b", "twin")])
    )
    assert model.readings().loc["a", "read_as"] == "number"


def test_automatic_interactions_are_bounded_on_a_wide_table():
    wide = pd.DataFrame(RANDOM.integers(6, size=(600, 200))).add_prefix("c")
    assert cf.treat(interactions="auto", codes="impact").fit(cf.Task(wide, BY_TRIPLE[:600])).names.size <= 120


STEPS = [cf.treat(interactions="auto"), cf.treat() >> cf.splines(2), cf.treat() >> cf.arithmetic(2) >> cf.linear(1.0)]


@pytest.mark.parametrize("learner", STEPS, ids=repr)
def test_the_steps_obey_the_laws(learner):
    check_learner(learner, tasks(messy=True), examples=6)


def test_splines_make_a_linear_model_additive_and_bounded():
    x = pd.DataFrame({"u": RANDOM.normal(size=600), "v": RANDOM.lognormal(size=600), "flag": np.arange(600) % 2})
    task = cf.Task(x, np.cos(2 * x["u"]) + np.log(x["v"]) + x["flag"])
    assert r2(cf.splines() >> cf.linear(), task) > 0.9 > r2(cf.linear(), task) + 0.2
    model = (cf.splines() >> cf.linear()).fit(task)
    assert abs(model.predict({"u": 0, "v": 1e30, "flag": 1}).item()) < 10
    assert "flag_knot_1" not in model.coef


def test_splines_leave_a_trend_straight():
    table = pd.DataFrame({"day": np.arange(200.0), "y": 2 * np.arange(200.0)})
    model = (cf.treat() >> cf.splines() >> cf.linear(0)).fit(cf.Task(table, "y", time="day"))
    assert model.predict({"day": 400}).item() == pytest.approx(800)


def test_arithmetic_picks_the_useful_numbers_and_stays_finite():
    x = pd.DataFrame(RANDOM.uniform(1, 9, size=(500, 20))).add_prefix("n")
    task = cf.Task(x, (x["n3"] / x["n11"]).to_numpy())
    assert r2(cf.arithmetic(3) >> cf.linear(), task) > 0.999
    odd = x[:2].assign(n11=[0, 1e-300], n3=1e300)
    assert np.isfinite(cf.arithmetic(3).fit(task)(odd)).all(axis=None)


MOOD = RANDOM.integers(2, size=300)
FILLER = RANDOM.choice([f"word{number}" for number in range(200)], (300, 4))
NOTES = [" ".join([*some, ["Awful!", "not awful"][mood]]) for some, mood in zip(FILLER, MOOD)]
REVIEWS = pd.DataFrame({"note": NOTES, "size": RANDOM.normal(size=300), "day": np.arange(300) // 3})
REVIEWS.loc[5, "note"] = None


@pytest.mark.parametrize("text", [cf.words("note"), cf.prose()], ids=repr)
def test_words_beside_a_treatment_are_a_variable(text):
    task = cf.Task(REVIEWS, 3 * MOOD + REVIEWS["size"].to_numpy())
    learner = cf.beside([cf.treat(), text]) >> cf.linear()
    assert r2(learner, task) > 0.9
    assert learner.fit(task).readings().loc["note", "read_as"] == "words"


@pytest.mark.parametrize("roles", [{}, {"time": "day"}, {"group": "day", "weight": np.arange(300) % 3}], ids=str)
@pytest.mark.parametrize("y", [MOOD, MOOD + 0.5, (MOOD + np.arange(300) % 2).astype(str).astype(object) + "x"])
@pytest.mark.parametrize("text", [cf.words("note"), cf.prose()], ids=repr)
def test_words_do_not_leak(text, y, roles):
    task, plan = cf.Task(REVIEWS, y, **roles), cf.time_folds(2) if "time" in roles else cf.kfold(2)
    check_no_leak(text, task, plan, size=9)
    check_plain_loop(text, task, plan)


def test_prose_costs_no_training_row_in_time_and_gives_nothing_where_there_is_none():
    assert cf.cross_fit(cf.prose(), cf.Task(REVIEWS, MOOD, time="day")).frame.shape == (300, 1)
    assert cf.cross_fit(cf.prose(), cf.Task(REVIEWS, MOOD, categorical="note")).frame.shape == (300, 0)


def test_words_after_a_treatment_says_where_it_belongs():
    with pytest.raises(ValueError, match="beside a treatment"):
        (cf.treat() >> cf.words("note")).fit(cf.Task(REVIEWS, MOOD))


def test_drop_and_keep_go_by_a_column_and_by_what_was_made_of_it():
    table = REVIEWS.assign(note=np.where(RANDOM.random(300) < 0.5, "p", "q"), same=1)
    task = cf.Task(table, REVIEWS["size"].to_numpy() + RANDOM.normal(size=300), time="day")

    def used(*steps):
        first, second = steps
        return (first >> second >> cf.linear()).fit(task).coef.index.tolist()

    assert used(cf.columns(drop="note"), cf.treat()) == ["size", "day"]
    assert used(cf.treat(), cf.columns(drop=["note", "day", "same"])) == ["size"]
    assert used(cf.treat(), cf.columns(codes="clean", drop="day")) == ["size"]
    assert used(cf.treat(), cf.screen(1e-6, keep=["note", "same"])) == ["note_is_p", "note_is_q", "note_impact", "size"]
    for step in (cf.columns(drop="nope"), cf.screen(keep="nope")):
        with pytest.raises(ValueError, match="found no predictor 'nope'"):
            used(cf.treat(), step)


@pytest.mark.parametrize(
    "making",
    [cf.treat() >> cf.arithmetic(), cf.treat() >> cf.splines(1), cf.treat(interactions=[("a", "secret code")])],
    ids=repr,
)
def test_drop_takes_away_all_that_was_made_from_a_column(making):
    task = cf.Task(CODES.rename(columns={"b": "secret code"}), BY_TRIPLE)
    names = (making >> cf.columns(drop="secret code") >> cf.linear(1.0)).fit(task).coef.index
    assert "a" in names
    assert not names.str.contains("secret").any()


def test_dropping_nothing_keeps_everything_and_a_time_still_obeys_the_treatment():
    task = cf.Task(REVIEWS[["size", "day"]], MOOD, time="day")
    assert list((cf.columns(drop=[]) >> cf.treat()).fit(task)(task)) == ["size", "day"]
    assert list((cf.columns(drop=[]) >> cf.treat(time=False)).fit(task)(task)) == ["size"]
    with pytest.raises(ValueError, match="the code 'knots'"):
        (cf.treat() >> cf.columns(codes="knots")).fit(task)


def test_prose_keeps_its_code_under_a_taken_name_and_takes_an_array():
    table = REVIEWS.assign(note_words=RANDOM.normal(size=300))
    model = (cf.beside([cf.treat(), cf.prose()]) >> cf.columns(codes="words") >> cf.linear()).fit(cf.Task(table, MOOD))
    assert model.coef.index.tolist() == ["prose_note_words"]
    assert model.predict(table.to_numpy()).tolist() == model.predict(table).tolist()
