"""Treatments inside DuckDB."""

import sqlite3

import attrs
import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st

import crossfn as cf
from crossfn import sql
from tests.sql_checks import ANY_TREATMENT, AWKWARD, SUMS, assert_equal, check_cross_fit, check_to_sql, rows, tables

TRAIN = rows(np.random.default_rng(0), 300, "level", AWKWARD, "number")


class DuckDB:
    dialect = "duckdb"
    keeps_order = True

    def __init__(self):
        self.connection = duckdb.connect()

    def put(self, frame):
        self.connection.register("frame", frame)
        self.connection.sql('CREATE OR REPLACE TABLE "my table" AS SELECT * FROM frame')
        return "my table"

    def get(self, query):
        result = self.connection.sql(query)
        return result.df().set_axis(result.columns, axis=1)


@pytest.fixture(scope="module")
def database():
    return DuckDB()


@settings(max_examples=20)
@given(ANY_TREATMENT, tables())
def test_to_sql_equals_pandas(database, treatment, pair):
    check_to_sql(database, treatment, *pair)


@settings(max_examples=20)
@given(SUMS, tables(), st.booleans())
def test_the_cross_frame_in_sql_equals_pandas(database, treatment, pair, weighted):
    check_cross_fit(database, treatment, *pair, weighted)


def test_those_laws_catch_a_lost_backslash_and_codes_that_saw_their_fold(monkeypatch):
    class Unescaping(DuckDB):
        def get(self, query):
            return DuckDB.get(self, query.replace("'back\\slash'", "'backslash'"))

    with pytest.raises(AssertionError, match="SQL differs"):
        check_to_sql(Unescaping(), cf.treat(min_fraction=0), TRAIN, TRAIN[:200])
    honest = sql.learning._fits
    leaky = lambda keys: attrs.evolve(honest(keys), trains_on=np.ones((4, 3)))  # noqa: E731
    monkeypatch.setattr(sql.learning, "_fits", leaky)
    with pytest.raises(AssertionError, match="SQL differs"):
        check_cross_fit(DuckDB(), cf.treat(), TRAIN, TRAIN[:50], False)


def test_a_key_keeps_its_group_whole(database):
    group = np.arange(600) // 6
    table = pd.DataFrame({"g": group, "twin": [f"k{one}" for one in group], "y": np.sin(group)})
    crossed = sql.cross_fit(
        cf.treat(codes="impact", smoothing=0), database.connection, database.put(table), "y", key="g"
    )
    assert database.get(crossed.query)["twin_impact"].tolist() == [0] * 600
    assert cf.Treatment.from_json(crossed.model.to_json())(table[:1]).iloc[0, 0] == pytest.approx(-np.sin(group).mean())


def test_an_engines_own_types_and_a_parquet_file(database, tmp_path):
    columns = """i AS id, (['b', 'a'])[i % 2 + 1]::ENUM('b', 'a') AS kind, (i / 7)::DECIMAL(9, 2) AS fee,
        DATE '2020-01-01' + i::INT AS day, CASE WHEN i % 5 = 0 THEN 'nan'::FLOAT ELSE i % 3 / 2 END AS code,
        CASE WHEN i % 9 > 0 THEN i % 2 = 0 END AS flag, (i % 3)::DECIMAL(3, 1) + 0.5 AS y, i % 4 AS part"""
    database.connection.sql(f"COPY (SELECT {columns} FROM range(90) t(i)) TO '{tmp_path}/t.parquet'")
    for table in (f"read_parquet('{tmp_path}/t.parquet')", f"SELECT {columns} FROM range(90) t(i)"):
        crossed = sql.cross_fit(cf.treat(), database.connection, table, "y", fold="part", keep="id", categorical="code")
        frame = pd.read_parquet(tmp_path / "t.parquet").drop(columns="id")
        part = frame.pop("part")
        expected = cf.cross_fit(cf.treat(), cf.Task(frame, "y", categorical="code"), part)
        assert_equal(database.get(crossed.query).sort_values("id")[expected.frame.columns], expected.frame)
        assert_equal(database.get(crossed.model.to_sql(table)), expected.model.apply(frame))


@pytest.mark.parametrize(
    "column",
    [
        "['a', 'A', 'b'][i % 3 + 1] COLLATE NOCASE",
        "('00000000-0000-0000-0000-00000000000' || i % 3)::UUID",
        "TIMESTAMP '2020-01-01' + to_milliseconds(i * 37)",
        "(i % 5 + 1) * 1e39",
    ],
)
def test_collations_uuids_fractions_of_a_second_and_vast_numbers(database, column):
    table = f"SELECT i AS id, {column} AS x, sin(i) + i % 3 AS y, i % 4 AS part FROM range(90) t(i)"
    treatment, frame = cf.treat(codes=["clean", "impact"]), database.get(table)
    frame["x"] = frame["x"].map(str) if frame["x"].dtype == object else frame["x"]
    expected = cf.cross_fit(treatment, cf.Task(frame[["x", "y"]], "y"), frame["part"])
    crossed = sql.cross_fit(treatment, database.connection, table, "y", fold="part", keep="id")
    found = database.get(crossed.query).sort_values("id")[expected.frame.columns]
    assert_equal(found, expected.frame)
    assert found.std().tolist() == pytest.approx(expected.frame.std().tolist(), rel=1e-4, abs=0)
    assert_equal(database.get(crossed.model.to_sql(table)), expected.model.apply(frame))


@pytest.mark.parametrize(
    ("levels", "later", "value"),
    [(["1", "2"], "1::DECIMAL(9, 2)", 1.0), ([1, 2], "'1.4'", "1.4"), (["a", None], "'nan'::DOUBLE", np.nan)],
)
def test_codes_that_come_in_another_type(database, levels, later, value):
    model = cf.treat().fit(cf.Task(pd.DataFrame({"x": levels * 9}), categorical="x"))
    assert_equal(database.get(model.to_sql(f"SELECT {later} AS x")), model({"x": value}))


def test_a_level_in_another_unicode_form_is_known(database):
    model = cf.treat(codes="indicator").fit(cf.Task(pd.DataFrame({"x": ["Café", "Straße"] * 5})))
    later = pd.DataFrame({"x": ["Cafe\N{COMBINING ACUTE ACCENT}", "STRASSE"]})
    assert database.get(model.to_sql(database.put(later))).to_numpy().tolist() == [[1, 0], [0, 1]]
    assert model(later).to_numpy().tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("dialect", ["postgres", "spark", "snowflake", "bigquery", "mysql"])
def test_levels_and_names_stay_text_in_every_dialect(dialect):
    name = 'it\'s `a` "b"'
    model = cf.treat(codes="prevalence").fit(cf.Task(pd.DataFrame({name: AWKWARD * 2})))
    (query,) = sqlglot.parse(model.to_sql("t", dialect), dialect)
    texts = {literal.name for literal in query.find_all(sqlglot.exp.Literal, sqlglot.exp.Identifier)}
    assert {*AWKWARD, name} - texts == {"${env:HOME}"}
    assert "${" not in model.to_sql("t", dialect)


def test_sqlite_runs_it_too():
    table = TRAIN[["level", "many", "y"]].assign(x=TRAIN["number"].clip(None, 5))
    model = cf.treat().fit(cf.Task(table, "y"))
    connection = sqlite3.connect(":memory:")
    table.to_sql("t", connection)
    assert_equal(pd.read_sql(model.to_sql("t", "sqlite"), connection), model.apply(table))


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        (["$1.50", "$2.25"] * 5, {}, "'x'.*text that spells"),
        (pd.to_timedelta(range(10), unit="s"), {}, "'x'.*durations"),
        (pd.date_range("2020", periods=10, tz="UTC"), {}, "'x'.*time zone"),
        (pd.cut(np.arange(10), 2), {}, "levels of 'x'"),
        (["a" * 70, "b"] * 5, {"dialect": "postgres"}, "too long"),
        (["Oslo", "OSLO"] * 5, {}, "cannot tell.*'x_is_Oslo'.*leave 'indicator' out"),
        (["a\0b", "b"] * 5, {}, "NUL"),
        (np.arange(10.0), {"keep": "x"}, "so does a variable"),
        (np.arange(10.0), {"dialect": "nonesuch"}, "Unknown dialect"),
    ],
)
def test_to_sql_refuses_by_name(column, options, message):
    with pytest.raises(ValueError, match=message):
        cf.treat().fit(cf.Task(pd.DataFrame({"x": pd.Series(column)}))).to_sql("t", **options)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"treatment": cf.treat(collar=0.1)}, "collar=0.1"),
        ({"treatment": cf.treat() >> cf.linear()}, "takes a treat"),
        ({"connection": sqlite3}, "DuckDB connection"),
        ({"key": None}, "Pass key="),
        ({"key": "same"}, "only one fold"),
        ({"key": "code"}, "key 'code' is missing"),
        ({"outcome": "why"}, "no column 'why'"),
        ({"outcome": "many", "kind": "regression"}, "Cast it"),
        ({"weight": "y"}, "negative"),
        ({"table": "SELECT *, '$' || id || '.50' AS fee FROM \"my table\""}, "'fee'.*Cast it"),
        ({"table": "SELECT id, y, ['a', 'A'][id % 2 + 1] AS c FROM \"my table\""}, "cannot tell"),
        ({"table": 'SELECT * FROM "my table" WHERE id < 0'}, "no rows"),
    ],
)
def test_cross_fit_refuses_by_name(database, changes, message):
    usual = {"treatment": cf.treat(), "connection": database.connection, "table": database.put(TRAIN), "outcome": "y"}
    with pytest.raises((TypeError, ValueError), match=message):
        sql.cross_fit(**usual | {"key": "id"} | changes)
