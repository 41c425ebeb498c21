"""A table from plain read_csv gives the model that the cleaned table would, or a message."""

import datetime
import io
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crossfn as cf
from crossfn.testing import assert_same

pytestmark = pytest.mark.filterwarnings("error::crossfn.DataWarning")

RANDOM = np.random.default_rng(0)
AMOUNTS = pd.Series(RANDOM.normal(1000, 2500, 300).round(2))
MOMENTS = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(RANDOM.integers(10**6, size=300), unit="min"))
DAYS = MOMENTS.dt.normalize()
Y = RANDOM.normal(size=300)


def treated(values, **options):
    """The cross frame, and the treatment's output on a batch and on one record."""
    x = pd.DataFrame({"c": values})
    crossed = cf.cross_fit(cf.treat(), cf.Task(x, Y, **options))
    loaded = cf.Treatment.from_json(crossed.model.to_json())
    return pd.concat([crossed.frame, loaded(x[3:9]), loaded(x.iloc[7].to_dict())])


def readings(values, **options):
    return cf.treat().fit(cf.Task(pd.DataFrame({"c": values}), **options)).readings().loc["c"]


def european(amount):
    return f"{amount:,.2f}".translate(str.maketrans(",.", ".,"))


@pytest.mark.parametrize("dtype", [object, "str", "string", pd.ArrowDtype(pa.string())], ids=str)
@pytest.mark.parametrize(
    "write",
    [
        "{:.2f}".format,
        " {:,.2f} ".format,
        "${:,.2f}".format,
        "USD {:,.2f}".format,
        "{:.2f}%".format,
        "{:.2f} bhp".format,
        "{:.2f}km/h".format,
        "${:.2f}/mo".format,
        "{:.8e}".format,
        lambda a: f"{a:.2f} sq ft",
        lambda a: f"{a:.2f} day{'s' * (a > 0)}",
        lambda a: f"-£{-a:,.2f}" if a < 0 else f"£{a:,.2f}",
        lambda a: f"(${-a:,.2f})" if a < 0 else f"${a:,.2f}",
        lambda a: f"$ ({-a:,.2f})" if a < 0 else f"$ {a:,.2f}",
        lambda a: f"{a:.2f}".replace("-", "\N{MINUS SIGN}"),
        lambda a: f"{a:.2f}".replace(".", ","),
        lambda a: f"{european(a)} €",
        lambda a: european(a).replace(".", "\N{NO-BREAK SPACE}"),
        lambda a: f"{a:,.2f}".replace(",", "'"),
    ],
)
def test_text_that_spells_numbers_is_those_numbers(write, dtype):
    assert_same(treated(AMOUNTS.map(write).astype(dtype)), treated(AMOUNTS), "They differ.", 1e-9)


@pytest.mark.parametrize("marker", ["?", "", " ", "-", "n/a", "#DIV/0!", "Unknown"])
@pytest.mark.parametrize("amounts", [AMOUNTS, AMOUNTS.abs().astype(int), AMOUNTS.gt(0).astype(int)])
@pytest.mark.parametrize("form", [str, lambda number: number])
def test_one_marker_among_numbers_is_a_gap(marker, amounts, form):
    text = amounts.map(form).astype(object).mask(amounts.index == 5, marker)
    assert_same(treated(text), treated(amounts.mask(amounts.index == 5)), "They differ.", 1e-9)


@pytest.mark.parametrize(
    ("dates", "written"),
    [
        *((MOMENTS, form) for form in ("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p")),
        *((MOMENTS, form) for form in ("%Y/%m/%d %H:%M:%S", "%a, %d %b %Y %H:%M:%S", "%B %d, %Y %I:%M:%S %p")),
        *((DAYS, form) for form in ("%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%d/%m/%y", "%d-%b-%y", "%d%b%Y")),
        *((DAYS - pd.to_timedelta(DAYS.dt.day - 1, "D"), form) for form in ("%Y-%m", "%b %Y", "%m/%Y", "%B-%y")),
        *((MOMENTS.dt.tz_localize("UTC"), form) for form in ("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S UTC")),
        *((MOMENTS.dt.tz_localize("UTC").dt.tz_convert(z), "%Y-%m-%d %H:%M%z") for z in ("Asia/Kolkata", "US/Eastern")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_text_that_spells_dates_is_those_dates(dates, written):
    dates = dates.mask(dates.index == 5)
    text = dates.dt.strftime(written)
    assert_same(treated(text), treated(dates), "They differ.")
    model = cf.treat().fit(cf.Task(text.to_frame("c")))
    assert_same(model(dates.to_frame("c")), model(text.to_frame("c")), "Real dates are read otherwise later.")


def test_times_of_day_durations_and_quarters():
    since_midnight = MOMENTS - DAYS
    for values in (MOMENTS.dt.time, MOMENTS.dt.strftime("%H:%M"), MOMENTS.dt.strftime("%I:%M:%S %p")):
        assert_same(treated(values), treated(since_midnight), "They differ.")
    for typed in (MOMENTS - MOMENTS[0], MOMENTS.dt.to_period("Q")):
        assert_same(treated(typed.astype(str)), treated(typed), "They differ.")


@pytest.mark.parametrize(
    "values",
    [
        [f"{n:05}" for n in range(2100, 2150)],
        [f"{n:05}" for n in range(9990, 10040)] + ["?"],
        [str(n) for n in range(100, 150)] + [None],
        [str(10**17 + n) for n in range(50)] + ["?"],
        [f"{n}{seat}" for n in range(1, 30) for seat in "ABCDEF"],
        [f"{n} {street} Street" for n in range(20) for street in ("High", "Mill", "King", "Park")],
        [f"PC {n}" for n in range(20)] + [str(n) for n in range(1000, 1060)],
        [f"{n}th" for n in range(4, 40)],
        [f"{1234 + n}-05" for n in range(40)],
        [f"555-01{n}-1234" for n in range(40)],
        [f"+44 103 503 1{n:02}" for n in range(40)],
        [f"10.0.{n}.1" for n in range(40)],
        ["0", "1", "2", "3+"],
        ["18-24", "25-34", "35-44"],
        ["March", "May", "Monday"],
        ["agent 1", "agent 2"],
    ],
    ids=lambda values: values[0],
)
def test_codes_stay_levels_in_silence(values):
    assert readings(values * 3)["read_as"] == "levels"


def test_categorical_and_the_category_dtype_always_mean_levels():
    text = pd.Series(["1.5", "2.5", "3/4/2021"] * 9)
    assert readings(text, categorical="c")["read_as"] == readings(text.astype("category"))["read_as"] == "levels"


@pytest.mark.parametrize(
    ("values", "read_as", "message"),
    [
        ([f"{m}/{d}/2021" for m in range(1, 13) for d in range(1, 13)], "levels", "month/day/year or.*to_datetime"),
        ([*AMOUNTS.astype(str), "call us"], "number", "4 of its values, such as 'call us', as missing"),
        ([f"{n} {['kg', 'lb', 'oz'][n % 3]}" for n in range(90)], "levels", "several units"),
        ([f"{'$€'[n % 3 > 0]}{n}" for n in range(90)], "levels", "is mostly a number"),
        ([f"{n}.5k" for n in range(40)] + ["950"], "number", "'950', which has no unit"),
        ([f"{n}.250 m" for n in range(1, 40)] + ["950 m"], "number", "read as 1.25"),
        ([f"€{n}.250" for n in range(1, 40)], "number", "read as 1.25"),
        ([f"{n},250 €" for n in range(1, 40)], "number", "read as 1.25"),
        ([str(n) for n in range(60601, 60660)] + ["unknown"], "number", "as codes do"),
        (["Free"] * 400 + [f"${n}.50" for n in range(30)] + ["Free"] * 90, "number", "'Free', as missing"),
        (list(pd.date_range("2013", periods=120, freq="MS").strftime("%d/%m/%y")), "levels", "could be"),
        (list(DAYS.dt.strftime("%y-%m-%d")), "levels", "could be"),
        (list(DAYS.dt.strftime("%b %d")), "levels", "no year"),
        (list(MOMENTS.dt.strftime("%a %b %d %H:%M:%S %Y")), "levels", "not read"),
        ([f"{n % 9}h {n}m" for n in range(60)], "levels", "not read"),
        ([f"25/{m}/{y}" for m in range(1, 13) for y in (55, 75, 95)], "date", "read as 2055"),
        (["1:02:10", "59:30", "58:10"], "duration", "two parts and of three"),
    ],
)
def test_what_is_ambiguous_or_lost_is_said_once_with_the_column(values, read_as, message):
    x = pd.DataFrame({"c": values * 4, "other": np.arange(4.0 * len(values))})
    task = cf.Task(x, np.sin(x["other"].to_numpy()))
    stack = cf.treat() >> cf.super_learner([cf.mean(), cf.linear(1.0)], refit=False)
    calls = (stack.fit, lambda t: cf.evaluate(stack, t, 2), lambda t: cf.cross_fit(cf.treat(scale=True), t))
    for call in calls:
        with pytest.warns(cf.DataWarning, match=f"'c'.*{message}") as caught:
            result = call(task)
        assert [warning.filename for warning in caught] == [__file__]
    assert result.model.readings().loc["c", "read_as"] == read_as
    cf.treat().fit(cf.Task(x, categorical="c"))


def test_every_fold_reads_a_column_as_the_whole_table_does():
    text = AMOUNTS.abs().astype(int).astype(str).mask(AMOUNTS.index == 5, "?")
    days = pd.Series(["13/01/2021", *(f"{n % 12 + 1:02}/{n // 25 + 1:02}/2021" for n in range(299))])
    y = AMOUNTS.abs().to_numpy() / 1000 + pd.to_datetime(days, dayfirst=True).dt.month.to_numpy()
    learner = cf.columns(["amount", "day"]) >> cf.treat() >> cf.linear()
    assert cf.evaluate(learner, cf.Task(pd.DataFrame({"amount": text, "day": days}), y))["loss"].iloc[0] < 0.02


def test_a_later_batch_is_read_as_training_was_or_refused():
    model = cf.treat().fit(cf.Task(pd.DataFrame({"day": DAYS.dt.strftime("%d/%m/%Y"), "fee": AMOUNTS, "is": Y > 0})))
    row = model(pd.DataFrame({"day": ["03/04/2021", "2021-04-03"], "fee": ["1,200", "?"], "is": ["Yes", "false"]}))
    assert row[["day_month", "fee", "is"]].to_numpy().ravel() == pytest.approx([4, 1200, 1, 4, AMOUNTS.mean(), 0])
    with pytest.raises(ValueError, match="'day'.*'12/25/2021' is not a date in the order day/month/year"):
        model({"day": "12/25/2021", "fee": 1, "is": True})


def test_points_between_thousands_that_read_csv_took_for_decimals_get_a_message():
    model = cf.treat().fit(cf.Task(pd.DataFrame({"c": ["1.500.000", "250.000", "731.500"]})))
    assert model({"c": "250.000"})["c"][0] == 250_000
    with pytest.warns(cf.DataWarning, match="'c'.*thousands="):
        model(pd.read_csv(io.StringIO("c\n250.000")))


def test_roles_are_read_by_the_same_rules():
    text = pd.DataFrame({"y": AMOUNTS.map("{:.2f}%".format), "w": "1,000", "t": MOMENTS.dt.strftime("%d/%m/%Y %H:%M")})
    task = cf.Task(text.assign(x=Y), "y", weight="w", time="t")
    assert task.y.tolist() == AMOUNTS.tolist()
    assert set(task.weight) == {1000}
    assert task.time.tolist() == MOMENTS.tolist()
    typed = cf.Task(pd.DataFrame({"x": Y, "t": MOMENTS}), AMOUNTS, time="t")
    assert_same(cf.cross_fit(cf.treat(), task).frame, cf.cross_fit(cf.treat(), typed).frame, "They differ.", 1e-12)
    assert cf.Task(Y, time=DAYS.dt.strftime("%Y%m%d")).time.tolist() == DAYS.tolist()


@pytest.mark.parametrize("kind", [None, "regression"])
@pytest.mark.parametrize("odd", ["?", "tall"])
def test_an_odd_cell_in_a_numeric_outcome_is_shown(kind, odd):
    with pytest.raises(ValueError, match=f"outcome holds '[{odd}]+' in row 17"):
        cf.Task(Y, AMOUNTS.astype(str).mask(AMOUNTS.index == 17, odd), kind=kind)


@pytest.mark.parametrize(
    ("labels", "message"),
    [([1.0, 2.0, 3.0], "3 whole numbers"), (["0", "1", "?"], r"'\?' among numbers"), (["5%", "10%"], "are classes")],
)
def test_an_outcome_of_doubtful_kind_gets_a_message_unless_the_kind_is_given(labels, message):
    with pytest.warns(cf.DataWarning, match=f"{message}.*kind="):
        cf.Task(np.arange(10 * len(labels)), labels * 10)
    assert len(cf.Task(np.arange(10 * len(labels)), labels * 10, kind="classification").classes) == len(labels)


def test_one_label_in_two_types_is_one_class_one_level_and_one_group():
    assert len(cf.Task(np.arange(8), pd.Series([1, "1", 0, "0", "b", "b ", 0, 1.0])).classes) == 3
    chunks = pd.Series([7.0, "007", 8.0, "008", "A1", " A1"] * 50)
    clean = pd.Series(["007", "007", "008", "008", "A1", "A1"] * 50)
    assert_same(treated(chunks).to_numpy(), treated(clean).to_numpy(), "They differ.")
    assert cf.Task(Y, group=chunks).group.nunique() == 3


@pytest.mark.parametrize("other", ["São  Paulo ", "São\N{NO-BREAK SPACE}Paulo", "Sa\N{COMBINING TILDE}o Paulo"])
def test_a_level_that_looks_the_same_is_the_same(other):
    clean = pd.Series(["São Paulo", "Lima"] * 150)
    assert_same(treated(clean.mask(clean.index == 4, other)), treated(clean), "They differ.")


def test_another_column_as_the_outcome_is_read_as_a_task_would():
    x = pd.DataFrame({"a": (Y > 0).astype(int), "b": AMOUNTS})
    for flag in ("a", x["a"].to_numpy()):
        assert cf.Task(x, Y).with_outcome(flag).classes == (0, 1)
    assert cf.Task(x, np.arange(300) % 3, kind="classification").with_outcome("a").classes == (0, 1)
    assert cf.Task(x, "a", kind="regression").with_outcome(1 - x["a"]).kind == "regression"


def test_an_outcome_that_is_only_named_like_a_column_gets_a_message():
    x = pd.DataFrame({"a": AMOUNTS, "b": np.where(Y > 0, "up", "down")})
    for made_from_it in (np.exp(x["a"] / 1e4), x["a"].abs(), x["a"] > 0, pd.cut(x["a"], 5), x["b"] == "up"):
        assert made_from_it.name not in cf.Task(x, made_from_it).x
    for noisy in (2 * x["a"] + 500 * Y, x["a"] + 2000 * Y > 0):
        with pytest.warns(cf.DataWarning, match="named 'a'.*rename the Series"):
            cf.Task(x, noisy)


@pytest.mark.parametrize("label", ["Total", None])
def test_a_total_row_gets_a_message(label):
    table = pd.DataFrame({"shop": np.where(Y > 0, "a", "b"), "y": AMOUNTS})
    with_total = pd.concat([table, pd.DataFrame({"shop": [label], "y": [AMOUNTS.sum()]})], ignore_index=True)
    with pytest.warns(cf.DataWarning, match="row 300 looks like a total"):
        cf.treat().fit(cf.Task(with_total, "y"))


def test_arrow_and_polars_types_are_read_and_matched_by_name():
    x = pd.DataFrame({"a": AMOUNTS, "b": Y, "c": np.where(Y > 0, "up", "down")})
    model = (cf.treat() >> cf.linear()).fit(cf.Task(pa.table(x), Y))
    views = pa.table(x[["a", "b"]]).append_column("c", pa.array(x["c"].tolist(), pa.string_view()))
    for batch in (pa.table(x[["c", "b", "a"]].assign(z=1)), views, views.to_pandas(types_mapper=pd.ArrowDtype)):
        assert_same(model(batch), model(x), "They differ.")
    wide = pl.DataFrame(
        {"n": pl.Series([2**70, 2**71, 3], dtype=pl.Int128), "at": [datetime.time(h) for h in (1, 2, 3)]}
    )
    assert cf.treat().fit(cf.Task(wide))(wide).rows() == [(2.0**70, 3600), (2.0**71, 7200), (3, 10800)]


def typed_column(kind, random, size):
    moments = pd.Timestamp("2019-06-01") + pd.to_timedelta(random.integers(10**8, size=size), unit="s")
    return pd.Series(
        {
            "float": random.lognormal(7, 2, size).round(2),
            "integer": pd.array(random.integers(-5000, 5000, size)),
            "bool": pd.array(random.random(size) < 0.3),
            "text": random.choice(["a", "B", "two words", "x,y", 'say "no"', "é"], size),
            "category": pd.Categorical(random.choice(["low", "mid", "top"], size)),
            "date": moments.normalize(),
            "moment": moments,
            "zoned": moments.tz_localize("UTC").tz_convert("Europe/Paris"),
            "month": moments.to_period("M"),
            "duration": moments - moments[0],
            "time of day": moments.time,
        }[kind]
    )


KINDS = ["float", "integer", "bool", "text", "category", "date", "moment", "zoned", "month", "duration", "time of day"]
SAVED = [
    {},
    {"na_rep": "?"},
    {"na_rep": "NULL", "quoting": 1},
    {"float_format": "${:,.2f}".format},
    {"decimal": ","},
]


def check_round_trip(read, kinds, seed, saved):
    random = np.random.default_rng(seed)
    typed = pd.DataFrame({f"{kind} {at}": typed_column(kind, random, 120) for at, kind in enumerate(kinds)})
    y = typed.astype(str).rank().sum(axis=1).to_numpy() / 100 + random.normal(size=120)
    # In a column of levels, a marker is a level of its own, as missing is. In one of bools, it makes levels of them.
    gappy = [name for name in typed if not (name.startswith("bool") and saved.get("na_rep") == "?")]
    typed[gappy] = typed[gappy].mask(random.random((120, len(gappy))) < 0.05)
    learner = cf.treat() >> cf.linear(1.0)
    expected = learner.fit(cf.Task(typed[:90], y[:90])).predict(typed[90:])
    train, later = (
        read(io.StringIO(part.assign(k=1).to_csv(index=False, **saved))) for part in (typed[:90], typed[90:])
    )
    with warnings.catch_warnings(action="error", category=cf.DataWarning):
        predicted = learner.fit(cf.Task(train, y[:90])).predict(later)
    assert predicted.to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-6), "another model"


@settings(max_examples=120)
@given(st.lists(st.sampled_from(KINDS), min_size=1, max_size=4), st.integers(0, 999), st.sampled_from(SAVED))
def test_a_typed_table_gives_the_same_predictions_after_to_csv_and_read_csv(kinds, seed, saved):
    check_round_trip(pd.read_csv, kinds, seed, saved)


def test_the_round_trip_law_catches_a_reader_that_takes_all_text_for_levels():
    def as_levels(file):
        return pd.read_csv(file).apply(
            lambda column: column if column.dtype.kind in "fi" else column.astype("category")
        )

    with pytest.raises(AssertionError, match="another model"):
        check_round_trip(as_levels, ["float", "date"], 0, {})


def test_an_outcome_that_happens_to_be_named_0_removes_no_predictor():
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)))
    assert list(cf.Task(x, pd.Series(x[0] + x[1], name=0)).x) == [0, 1, 2]
    assert list(cf.Task(x, np.exp(x[0])).x) == [1, 2]


def test_with_x_takes_what_a_task_does_and_counts_the_rows():
    task = cf.Task(np.zeros(5), np.arange(5) / 3)
    for x in (np.arange(5.0), pd.Series(np.arange(5.0)), list(range(5))):
        assert cf.linear(0).fit(task.with_x(x)).predict(x).tolist() == pytest.approx(task.y.tolist())
    with pytest.raises(ValueError, match="4 rows for a task of 5"):
        task.with_x(np.zeros((4, 1)))
