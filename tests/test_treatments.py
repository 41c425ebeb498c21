import datetime
import decimal
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.isotonic import IsotonicRegression

import crossfn as cf
from crossfn.testing import KINDS, assert_same, example_task

EVERY_CODE = ["clean", "missing", "indicator", "prevalence", "impact", "deviation"]
LEVEL = np.arange(60) % 3
Y = LEVEL * 2 + np.random.default_rng(0).normal(size=60)


def fit(values, treat=None, y=Y, **roles):
    return (treat or cf.treat()).fit(cf.Task(pd.DataFrame({"c": values}), y, **roles))


def on(model, values):
    return model(pd.DataFrame({"c": values}))


@pytest.mark.parametrize("suffix", ["", "_weighted"])
def test_equals_r_vtreat(reference, suffix):
    table = reference("vtreat_cross_frame")
    treat, weight = cf.treat(codes=EVERY_CODE, smoothing=0), table["w"] if suffix else None
    number, classes = (
        cf.cross_apply(treat, cf.Task(table[["c", "x"]], table[y], weight=weight), table["fold"]) for y in "yb"
    )
    for ours, theirs in (("c_impact", "catN"), ("c_prevalence", "catP"), ("x", "clean")):
        assert number[ours].to_numpy() == pytest.approx(table[theirs + suffix], abs=1e-12)
    assert classes["c_impact"].to_numpy() == pytest.approx(table["catB" + suffix], abs=1e-3)
    assert suffix or number["c_deviation"].to_numpy() == pytest.approx(table["catD"], abs=1e-12)


@pytest.mark.parametrize("folds", [5, cf.leave_one_out()], ids=repr)
@pytest.mark.parametrize("smoothing", ["auto", 0, 3])
def test_shifting_or_scaling_the_outcome_changes_codes_only_as_the_algebra_says(folds, smoothing):
    task, treat = example_task(size=300, messy=True), cf.treat(codes=["impact", "deviation"], smoothing=smoothing)
    codes = cf.cross_apply(treat, task, folds)
    assert codes.std().min() > 0.05
    assert_same(cf.cross_apply(treat, task.with_outcome(task.y + 1e9), folds), codes, "shifted", 1e-6)
    assert_same(cf.cross_apply(treat, task.with_outcome(task.y * 1e-12), folds) * 1e12, codes, "scaled", 1e-9)


def test_missing_is_one_level_however_it_is_spelled():
    model = fit(np.array(["a", "b", None], dtype=object)[LEVEL])
    spellings = pd.Series([None, np.nan, pd.NA, pd.NaT], dtype=object)
    for later in (spellings, spellings.repeat(9), [np.nan], pd.array([None], "string"), pd.Categorical([None])):
        assert on(model, later)["c_impact"].to_numpy() == pytest.approx(2, abs=0.4)
    assert on(model, ["never seen"]).to_numpy().tolist() == [[0] * 4]


@pytest.mark.parametrize(
    "dtype", ["str", "string", "category", pd.CategoricalDtype(list("zcbay")), pd.ArrowDtype(pa.string())], ids=str
)
def test_the_dtype_of_text_changes_no_number(dtype):
    values = pd.Series(np.array(list("bca"))[LEVEL], dtype=object)
    expected, ours = (cf.cross_fit(cf.treat(), cf.Task(c.to_frame("c"), Y)) for c in (values, values.astype(dtype)))
    assert_same(ours.frame, expected.frame, "They differ.")
    assert_same(on(expected.model, values[1:].astype(dtype)), on(ours.model, values[1:]), "They differ.")


@pytest.mark.parametrize(
    "trained", [[1545, 7, 8], [1545.0, 7.0, 8.5], ["1545", "7", "8"], ["01545", "b", "c"], [1545, "b", 2.5]]
)
def test_a_code_is_the_same_level_as_an_integer_a_float_or_text(trained):
    model = fit(pd.Series(trained).take(LEVEL).to_numpy(), categorical="c")
    for later in (1545, 1545.0, str(trained[0]), np.int32(1545), decimal.Decimal(1545)):
        assert on(model, [later])["c_impact"][0] == pytest.approx(-2, abs=0.4)


def test_long_ids_that_floats_would_merge_stay_apart():
    assert on(fit(2**60 + LEVEL, cf.treat(codes="prevalence"), categorical="c"), [2**60 + 2, 2**60 + 3])[
        "c_prevalence"
    ].tolist() == [1 / 3, 0]


def test_text_of_several_kinds_is_levels():
    model = fit(np.array(["2020-01-01", "007", "7"])[LEVEL], cf.treat(codes=["prevalence", "impact"]))
    assert on(model, ["007", "7", "07", "2020-01-01"])["c_prevalence"].tolist() == pytest.approx(
        [1 / 3, 1 / 3, 0, 1 / 3]
    )
    assert on(model, ["007", "7"])["c_impact"].nunique() == 2


def test_columns_that_say_nothing_are_dropped_with_the_reason():
    table = pd.DataFrame({"none": None, "nan": np.nan, "one": 1, "word": "a", "id": map(str, range(60)), "x": Y})
    model = cf.treat().fit(cf.Task(table, Y))
    missing, constant = "it is all missing", "it is constant"
    assert model.dropped == {
        "none": missing,
        "nan": missing,
        "one": constant,
        "word": constant,
        "id": "each row has a level of its own",
    }
    assert model.variables.to_numpy().tolist() == [["x", "x", "clean"]]
    assert model(pd.DataFrame({"x": [None, np.inf]}))["x"].tolist() == pytest.approx([Y.mean()] * 2)


@pytest.mark.parametrize("learner", [cf.linear(), cf.tree(), cf.auto()], ids=lambda learner: learner.label())
@pytest.mark.parametrize("y", [Y, LEVEL > 0])
def test_a_table_with_nothing_left_predicts_the_mean(learner, y):
    with pytest.warns(cf.DataWarning, match="Every predictor is dropped.*'same', it is constant") as caught:
        model = (cf.treat() >> learner).fit(cf.Task(pd.DataFrame({"same": ["a"] * 60}), y))
    assert len(caught) == 1
    assert model({"same": "a"}).iloc[0, -1] == pytest.approx(y.mean(), abs=0.01)


def test_later_input_is_coerced_or_refused_by_name():
    model = cf.treat().fit(cf.Task(pd.DataFrame({"c": np.array(list("abc"))[LEVEL], "x": Y}), Y))
    assert np.isfinite(model({"c": "never seen", "x": None})).all(axis=None)
    assert model({"x": "1.5", "c": "a", "extra": [1]})["x"][0] == 1.5
    twice = pd.DataFrame([[1, 2, "a"]], columns=["x", "x", "c"])
    for later in ({"c": "a"}, {"c": "a", "x": "tall"}, {"c": "a", "x": pd.Timestamp(0)}, twice):
        with pytest.raises(ValueError, match="'x'"):
            model(later)
    with pytest.raises(ValueError, match="'x'"):
        cf.Task(twice)
    for odd in ([[1], [2]] * 30, [1j, 2j] * 30):
        with pytest.raises(ValueError, match="'c'"):
            fit(odd)


def test_names_are_unique_and_safe_and_markers_are_ordinary_levels():
    from lightgbm import LGBMRegressor
    from xgboost import XGBRegressor

    levels = np.array(["a,b", "a:b", "a b", "[<]", "missing", None, "rare", "nan", "_NA_", ""], dtype=object)
    table = pd.DataFrame({"c": levels[np.arange(60) % 10], "c_impact": Y, 7: LEVEL})
    frame = cf.cross_apply(cf.treat(), cf.Task(table, Y))
    assert frame.columns.is_unique
    assert frame.filter(like="_is_").sum().tolist() == [6] * 10
    assert frame["c_impact"].tolist() == Y.tolist()
    assert {"c_impact_2", "c_is_a_b_3", "7"} <= set(frame)
    LGBMRegressor(n_estimators=1, verbose=-1).fit(frame, Y), XGBRegressor(n_estimators=1).fit(frame, Y)


def test_rare_levels_are_pooled_alike_in_every_fold_and_unseen_ones_join_them():
    values = np.array(["common"] * 48 + ["edge"] * 4 + list("pqrstuv") + [None], dtype=object)
    y = np.select([values == "common", values == "edge"], [0.0, 100.0], -100.0)
    crossed = cf.cross_fit(cf.treat(rare_count=3, smoothing=0), cf.Task(pd.DataFrame({"c": values}), y))
    assert (crossed.frame["c_impact"][48:52] > 90).all()
    assert (crossed.frame["c_impact"][52:] < -80).all()
    later = on(crossed.model, ["p", "never seen", None])
    assert later["c_impact"].tolist() == pytest.approx([-100 - y.mean()] * 3)
    assert later["c_is_rare"].all()


@pytest.mark.parametrize("signal", [0, 1, 8])
def test_a_one_row_level_is_shrunk_hard(signal):
    y = np.append(19 + signal * (LEVEL - 1) + np.random.default_rng(0).normal(size=60), 100)
    assert abs(on(fit([*map(str, LEVEL), "lone"], y=y, categorical="c"), ["lone"])["c_impact"][0]) < 2


@pytest.mark.parametrize("weighted", [False, True])
def test_automatic_smoothing_is_near_the_best_and_silences_noise(weighted):
    random = np.random.default_rng(0)
    level, effect, noise = random.integers(2000, size=8000), random.normal(size=2000), random.normal(0, 2, 8000)
    roles = {"categorical": "c", "weight": random.lognormal(size=8000) if weighted else None}

    def error(smoothing, size):
        codes = on(fit(level, cf.treat(smoothing=smoothing), size * effect[level] + noise, **roles), np.arange(2000))
        return np.mean((codes["c_impact"] - size * effect) ** 2)

    assert error("auto", 1) < 1.02 * min(error(pseudo_rows, 1) for pseudo_rows in (1, 2, 4, 8, 16))
    assert error("auto", 0) < 0.02 * error(0, 0)


def test_smoothing_is_pseudo_rows_and_zero_gives_finite_log_odds():
    assert on(fit(list("aabb"), cf.treat(smoothing=2), [0.0, 0, 8, 8]), ["b"])["c_impact"][0] == 2
    codes = on(fit(list("aabbcc"), cf.treat(smoothing=0, codes="impact"), list("xxyyzx")), ["c"])
    assert codes.iloc[0].to_dict() == pytest.approx(
        {"c_impact_x": 0, "c_impact_y": -13.12, "c_impact_z": np.log(5)}, abs=0.01
    )


def test_collar_clips_at_weighted_quantiles_and_fills_with_the_clipped_mean():
    values = [-1e9, *range(1, 9), 1e9]
    assert on(fit(values, cf.treat(collar=0.2), None), [-1e12, 3, 1e12, None])["c"].tolist() == pytest.approx(
        [1, 3, 8, 4.5]
    )
    assert on(fit(values, cf.treat(collar=0.2), None, weight=[1] * 9 + [9]), [1e12])["c"][0] == 1e9


@pytest.mark.parametrize("kind", ["regression", "binary", None])
def test_scaled_variables_are_centred_and_in_the_outcomes_units(kind):
    task = example_task(size=200, kind=kind or "regression", roles=["weight"], messy=True)
    task = task if kind else cf.Task(task.x, weight=task.weight)
    frame = cf.treat(scale=True, smoothing=0).fit(task).apply(task.x)
    for _, values in frame.items():
        spread = np.cov(values, task.target if kind else values, aweights=task.weight, ddof=0)
        assert np.average(values, weights=task.weight) == pytest.approx(0, abs=1e-12)
        assert spread[0, 1] / (spread[0, 0] if kind else 1) == pytest.approx(1, abs=1e-4)


def test_an_interaction_finds_what_neither_column_shows():
    a, b = np.random.default_rng(0).integers(2, size=(2, 400))
    task = cf.Task(pd.DataFrame({"a": a, "b": np.array(["p", None])[b]}), (a ^ b) * 5.0)
    model = (cf.treat(interactions=[("a", "b")], codes="impact") >> cf.linear()).fit(task)
    assert model.predict(task.x).to_numpy() == pytest.approx(task.y, abs=0.3)
    assert model.steps[0]({"a": 5, "b": "p"})["a_x_b_impact"][0] == 0


NUMBERS = pd.Series([1, 0, None, 1] * 15, dtype=object)
DATES = pd.Series(pd.to_datetime(["2020-01-06 01:00", "2020-06-13 23:00", None, "1969-12-31 00:00"] * 15))
SPANS = pd.Series(pd.to_timedelta([60, 0, None, 3] * 15, unit="s"))


@pytest.mark.parametrize(
    ("plain", "other"),
    [
        *((NUMBERS.astype(float), NUMBERS.astype(d)) for d in (object, "Int8", "Float32", "boolean", "int64[pyarrow]")),
        (NUMBERS.astype(float), NUMBERS.astype("boolean").astype(object)),
        (NUMBERS.astype(float), NUMBERS.astype("boolean").astype("bool[pyarrow]")),
        (NUMBERS.astype(float), NUMBERS.astype(float).astype("Sparse[float]")),
        (NUMBERS.astype(float), NUMBERS.map(decimal.Decimal, na_action="ignore")),
        (NUMBERS.astype(float), NUMBERS.astype(pd.ArrowDtype(pa.decimal128(5, 2)))),
        *((DATES, DATES.astype(d)) for d in (object, "datetime64[s]", "datetime64[ns]", "timestamp[us][pyarrow]")),
        (DATES, DATES.dt.to_period("h")),
        (DATES.dt.normalize(), DATES.dt.date),
        (DATES.dt.normalize(), DATES.dt.date.astype("date32[pyarrow]")),
        (
            DATES.dt.tz_localize("Asia/Tokyo"),
            DATES.dt.tz_localize("Asia/Tokyo").astype("timestamp[us, tz=Asia/Tokyo][pyarrow]"),
        ),
        *((SPANS, SPANS.astype(d)) for d in (object, "timedelta64[ms]", "duration[us][pyarrow]")),
    ],
    ids=lambda values: str(values.dtype),
)
def test_every_dtype_gives_the_numbers_of_its_plain_form(plain, other):
    expected = on(fit(plain), plain)
    assert {"c", "c_missing"} <= set(expected)
    assert_same(on(fit(other), other), expected, "They differ.", 1e-12)
    assert_same(on(fit(plain), other), expected, "They differ.", 1e-12)


def test_dates_give_a_number_and_calendar_parts_in_the_zone_of_training():
    model = fit(DATES.dt.tz_localize("Asia/Tokyo"))
    expected = {"c": 1.75, "c_missing": 0, "c_month": 1, "c_day": 3, "c_day_of_week": 5, "c_hour": 3}
    for later in ("1970-01-02T18:00Z", datetime.datetime(1970, 1, 2, 18, tzinfo=datetime.UTC)):
        assert model({"c": later}).iloc[0].to_dict() == expected
    assert model({"c": None})["c_missing"][0] == 1
    for later in ("1970-01-02", "3/4/1995", 5):
        with pytest.raises(ValueError, match="'c' held dates"):
            model({"c": later})


CELLS = [
    st.floats(),
    st.integers(-(2**70), 2**70),
    st.booleans(),
    st.text(max_size=2),
    st.sampled_from(["a", "b"]),
    st.datetimes(),
    st.dates(),
    st.timedeltas(datetime.timedelta(-9999), datetime.timedelta(9999)),
    st.sampled_from([b"x", (1, 2), [1], 1j, decimal.Decimal("NaN"), datetime.time(1)]),
]


@st.composite
def any_tables(draw):
    def column():
        cells = st.one_of(
            *draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=2)), st.sampled_from([None, pd.NA])
        )
        values = pd.Series(draw(st.lists(cells, min_size=8, max_size=8)), dtype=object)
        return values.where(values.notna(), None).infer_objects() if draw(st.booleans()) else values

    return pd.DataFrame({"p": column(), "q": column()})


def check_finite_or_named(learn, table, later):
    try:
        crossed = learn(table)
        outputs = [crossed.frame, crossed.model.apply(table), crossed.model.apply(later)]
    except ValueError as error:
        assert "The column 'p'" in str(error) or "The column 'q'" in str(error)
    else:
        assert all(np.isfinite(output.to_numpy()).all() for output in outputs), "not finite"
        assert_same(cf.Treatment.from_json(crossed.model.to_json()).apply(later), outputs[2], "JSON changed it.")


@settings(max_examples=300)
@given(any_tables(), any_tables(), st.sampled_from([None, Y[:8], list("aabbccab")]), st.booleans(), st.booleans())
def test_any_table_gives_finite_numbers_or_a_clear_error(table, later, y, fancy, alike):
    treat = cf.treat(collar=0.2, scale=True, rare_count=1, interactions=[("p", "q")]) if fancy else cf.treat()
    check_finite_or_named(lambda x: cf.cross_fit(treat, cf.Task(x, y), 2), table, table[::-1] if alike else later)


def test_the_finiteness_law_catches_a_step_that_fills_nothing():
    table = pd.DataFrame({"p": [1.0, None]})
    with pytest.raises(AssertionError, match="not finite"):
        check_finite_or_named(lambda x: cf.cross_fit(cf.columns("p"), cf.Task(x), 2), table, table)


def test_only_a_direct_call_on_the_training_table_warns():
    task = example_task(roles=["weight"], messy=True)
    model = cf.cross_fit(cf.treat(), task).model
    for one in (model, cf.treat().fit(task), cf.Treatment.from_json(model.to_json())):
        with pytest.warns(cf.InSampleWarning) as caught:
            one(task.x.sample(frac=1, random_state=0))
        assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        model(task.x.assign(a=task.x["a"] + 1)), model(example_task(1, messy=True).x)
        (cf.treat() >> cf.linear()).fit(task)(task.x), cf.treat().fit(cf.Task(task.x))(task.x)


def test_limits_are_refused_by_cause():
    ids = np.arange(30_000) // 2
    with pytest.raises(ValueError, match="15,000 classes.*id"):
        cf.Task(ids, ids.astype(str))
    with pytest.raises(ValueError, match="'c'.*10,000 indicator"):
        fit(ids.astype(str), cf.treat(min_fraction=0), None)


@pytest.mark.parametrize(
    "options",
    [{"codes": ["catN"]}, {"smoothing": -1}, {"collar": 0.5}, {"rare_count": 0.5}, {"interactions": ["a", "b"]}],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        cf.treat(**options)


@pytest.mark.parametrize("kind", KINDS[:2])
def test_a_custom_coder_needs_no_new_api(kind):
    task = example_task(size=200, kind=kind, messy=True)
    coder = cf.columns(["a"]) >> IsotonicRegression(out_of_bounds="clip")
    both = cf.beside([cf.treat(), coder])
    frame = cf.cross_apply(both, task)
    assert_same(frame.iloc[:, :-1], cf.cross_apply(cf.treat(), task), "They differ.", 1e-9)
    assert frame["IsotonicRegression"].tolist() == cf.cross_apply(coder, task).iloc[:, -1].tolist()
    assert (both >> cf.linear()).fit(task).coef.index.equals(frame.columns)


def test_scores_on_the_article(reference):
    table = reference("cross_frames_example").query("rgroup != 'test'").drop(columns="rgroup")
    scores = cf.score_frame(cf.cross_fit(cf.treat(codes=["impact", "clean"], smoothing=0), cf.Task(table, "y"), 3))
    assert scores.columns.tolist() == ["variable", "source", "code", "r2", "p_value", "recommended"]
    assert (scores["p_value"][:3] > 0.05).all()
    assert (scores["p_value"][3:] < 1e-9).all()


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("smoothing", ["auto", 0])
def test_noise_passes_at_no_more_than_its_level(grouped, smoothing):
    passed = []
    for seed in range(5):
        random, unit = np.random.default_rng(seed), np.arange(1000) // (10 if grouped else 1)
        levels = {f"c{at}": random.integers([3, 10, 40][at % 3], size=1000)[unit] for at in range(120)}
        table = pd.DataFrame(levels | {f"x{at}": random.normal(size=1000)[unit] for at in range(120)})
        y = random.normal(size=1000)[unit] + random.normal(size=1000)
        task = cf.Task(table, y, categorical=list(levels), group=unit if grouped else None)
        passed.append(cf.score_frame(cf.cross_fit(cf.treat(smoothing=smoothing, codes=["impact", "clean"]), task)))
    scores = pd.concat(passed)
    assert (scores["p_value"] < 0.05).groupby(scores["code"]).mean().between(0.005, 0.07).all()
    assert scores["recommended"].sum() <= 2 * 5


def test_screen_keeps_signal_and_at_least_one():
    task = cf.Task(cf.datasets.houses(), "price", categorical="zip")
    kept = (cf.treat() >> cf.screen(0.001) >> cf.linear()).fit(task).coef.index
    assert {"zip_impact", "area", "sold"} <= set(kept)
    assert "agent_impact" not in kept
    assert len((cf.treat() >> cf.screen(0) >> cf.linear()).fit(task).coef) == 1


@pytest.mark.parametrize(
    ("trained", "later"),
    [(["401.90", "250.00", "V45"], 401.9), (["true", "false", "unknown"], True), ([0.1, 0.2, 0.3], np.float32(0.1))],
)
def test_a_level_survives_what_a_csv_reader_makes_of_a_small_batch(trained, later):
    assert on(fit(np.array(trained)[LEVEL], categorical="c"), np.array([later]))["c_impact"][0] == pytest.approx(
        -2, abs=0.4
    )


def test_text_without_a_unit_or_a_fixed_meaning_is_refused():
    for values, later in ((SPANS, "3"), (DATES, "today")):
        with pytest.raises(ValueError, match="'c' held"):
            fit(values)({"c": later})


@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray])
def test_a_mixed_column_holds_levels_also_in_the_fold_that_has_no_text(form):
    task = cf.Task(form(pd.DataFrame({"c": [*LEVEL[1:].tolist(), "?"]})), np.roll(Y, -1))
    assert cf.evaluate(cf.treat() >> cf.linear(), task)["loss"].iloc[0] < 0.5 * Y.var()


@pytest.mark.parametrize("learner", [cf.linear(), cf.boost(cf.componentwise(), steps=300), cf.dropout_net()], ids=repr)
def test_an_unseen_level_does_not_send_a_smooth_model_far_off(learner):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"c": random.permutation(np.arange(4000) % 2).astype(str), "x": random.normal(size=4000)})
    model = (cf.treat() >> learner).fit(cf.Task(table, table["x"].to_numpy() + random.normal(size=4000)))
    assert abs(model.predict({"c": "never seen", "x": 0})[0]) < 0.4
