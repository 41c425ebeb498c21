"""SQL equals pandas. The tests run these on DuckDB, and tests/engines.py on PostgreSQL and Spark."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

import crossfn as cf
from crossfn import sql

AWKWARD = [
    "it's",
    'say "hi"',
    "back\\slash",
    "\\",
    "a\\'b",
    "%s",
    "${env:HOME}",
    "{0}",
    "`",
    "--",
    "'); DROP TABLE t; --",
]
AWKWARD += ["a", "b c", "Oslo", "é", "日本", "line\nbreak", "None", "007", "-1", "401.9", "0", "yes", "?", ":x", "$$"]
LATER = [
    " a",
    "A",
    "OSLO",
    "b  c\t",
    "7",
    "7.00",
    "-1.0",
    "401.90",
    "0.0",
    "70",
    "1.2.3",
    "-",
    ".",
    "TRUE",
    "",
    " ",
    "n/a",
    "new's",
    "É",
    "\\\\",
    None,
]
LATER += ["e\N{COMBINING ACUTE ACCENT}", "E\N{COMBINING ACUTE ACCENT}"]
NAMES = ["level", "it's", 'a "b"', "select", "x.y", "back\\slash", "`q`", "50%", "c1", "fold"]
SUMS = st.builds(
    cf.treat,
    codes=st.sampled_from([None, ["clean", "missing", "prevalence", "impact", "deviation"]]),
    smoothing=st.sampled_from(["auto", 0, 2.5]),
    rare_count=st.integers(0, 2),
    interactions=st.sampled_from([(), [("code", "flag")], [("code", "flag", "many")]]),
)
ANY_TREATMENT = SUMS | st.builds(cf.treat, collar=st.sampled_from([0.1, "auto"]), scale=st.booleans())


def rows(random, size, name, levels, kind, wildness=1):
    number = random.normal(size=size) * wildness
    signal = number + random.normal(size=size)
    outcomes = {
        "number": signal,
        "far": signal + 1e9,
        "two": signal > 0,
        "three": np.digitize(signal, [-1, 1]).astype(str),
    }
    return pd.DataFrame(
        {
            "id": np.arange(size),
            name: pd.Series(random.choice(np.array(levels, dtype=object), size), dtype=object),
            "many": [f"k'{level}" for level in random.integers(150 * wildness, size=size)],
            "code": np.where(random.random(size) < 0.1, np.nan, random.integers(-2, 4 * wildness, size=size) * 10**7),
            "number": np.where(random.random(size) < 0.2, random.choice([np.nan, np.inf, 3e38], size), number),
            "flag": random.random(size) < 0.3,
            "day": pd.Timestamp("1969-06-01") + pd.to_timedelta(random.integers(10**8, size=size), unit="s"),
            "same": 1,
            "y": outcomes[kind],
        }
    )


@st.composite
def tables(draw):
    """A table to train on, and a later one with other spellings, new levels and wild numbers."""
    random = np.random.default_rng(draw(st.integers(0, 999)))
    some = draw(st.lists(st.sampled_from([*AWKWARD, None]), min_size=3, max_size=12, unique=True))
    shape = {"name": draw(st.sampled_from(NAMES)), "kind": draw(st.sampled_from(["number", "far", "two", "three"]))}
    return rows(random, 300, levels=some, **shape), rows(random, 150, levels=AWKWARD + LATER, wildness=9, **shape)


def codes_of(table):
    return [table.columns[1], "code"]


def assert_equal(found, expected):
    assert found.shape == expected.shape, "SQL differs"
    assert np.allclose(found.to_numpy(float), expected.to_numpy(float), rtol=1e-7, atol=1e-6), "SQL differs"


def check_to_sql(database, treatment, train, later):
    """`database.put(frame)` gives a table's name, and `database.get(query)` a frame."""
    model = treatment.fit(cf.Task(train.drop(columns="id"), "y", categorical=codes_of(train)))
    table = database.put(later)
    for keep in (["id"], []) if database.keeps_order else (["id"],):
        found = database.get(model.to_sql(table, dialect=database.dialect, keep=keep))
        assert found.columns.tolist() == [*keep, *model.names], "SQL differs"
        assert_equal(found.sort_values("id").iloc[:, 1:] if keep else found, model.apply(later))


def check_cross_fit(database, treatment, train, later, weighted):
    roles = {"categorical": codes_of(train), "weight": "w" if weighted else None}
    train = train.assign(part=train["id"] % 3, **({"w": train["id"] % 4 / 2} if weighted else {}))
    expected = cf.cross_fit(treatment, cf.Task(train.drop(columns=["id", "part"]), "y", **roles), train["part"])
    crossed = sql.cross_fit(treatment, database.connection, database.put(train), "y", key="id", fold="part", **roles)
    assert crossed.model.names.tolist() == expected.frame.columns.tolist(), "SQL differs"
    assert_equal(database.get(crossed.query).sort_values("id").iloc[:, : len(crossed.model.names)], expected.frame)
    assert_equal(crossed.model.apply(later), expected.model.apply(later))
