"""Every feature through every interface, by size and shape: python -m benchmarks.scaling [part ...]."""

import resource
import sys
import tempfile
from functools import partial

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from scipy import sparse

import crossfn as cf
from benchmarks import tables
from benchmarks.encoders import held_out_loss
from benchmarks.timing import header, peak_memory, race, row, seconds, timed
from crossfn.sklearn import Regressor, Transformer

SIZES = (1000, 100_000, 1_000_000)
CODES = ["zip"]


def houses(rows, **roles):
    return cf.Task(cf.datasets.houses(rows), "price", categorical=CODES, **roles)


def numbers(rows):
    return cf.Task(*tables.numeric(rows, 10))


def classes(rows, count):
    task = houses(rows)
    return task.with_outcome(pd.qcut(task.y.rank(method="first"), count, labels=False).astype(str))


def thin(rows):
    x = sparse.random_array((rows, 1000), density=0.01, format="csr", rng=0)
    return cf.Task(x, x @ np.linspace(-1, 1, 1000) + np.random.default_rng(0).normal(size=rows))


def remarks(rows):
    random = np.random.default_rng(0)
    words = random.zipf(1.3, (rows, 10)) % 20_000
    texts = [" ".join(map(str, some)) + " w" for some in words]
    return cf.Task(pd.DataFrame({"remarks": texts}), (words == 3).any(axis=1) + random.normal(size=rows))


def fit(learner):
    return lambda task: learner.fit(task)(task.x)


def saved_and_loaded(task):
    with tempfile.TemporaryDirectory() as folder:
        cf.save(cf.extra_trees(10).fit(task), f"{folder}/model")
        return cf.load(f"{folder}/model")


def in_duckdb(task):
    duckdb.register("houses", pa.table(task.x))
    return duckdb.sql(cf.treat().fit(task).to_sql("houses", keep="zip")).to_arrow_table()


LINE = cf.treat() >> cf.linear(1.0)
TREAT, QUICK = partial(cf.cross_fit, cf.treat()), [cf.linear(1.0), cf.tree(3)]
# What is called, on which table, and up to how many rows.
WORK = {
    "`cross_apply` of a pandas function": (lambda t: cf.cross_apply(lambda a, b: b.age - a.age.mean(), t.x), houses, 3),
    "`kfold`, by group": (cf.kfold(), partial(houses, group="agent"), 3),
    "`time_folds`": (cf.time_folds(), partial(houses, time="sold"), 3),
    "`cross_fit(treat())`": (TREAT, houses, 3),
    "the same, weighted": (TREAT, partial(houses, weight="age"), 3),
    "the same, grouped": (TREAT, partial(houses, group="agent"), 3),
    "the same, in time": (TREAT, partial(houses, time="sold"), 3),
    "the same, 20 classes": (TREAT, partial(classes, count=20), 3),
    "the same, leave-one-out": (partial(TREAT, folds=cf.leave_one_out()), houses, 3),
    "the same, `collar`": (partial(cf.cross_fit, cf.treat(collar=0.01)), houses, 3),
    "the same, `scale`": (partial(cf.cross_fit, cf.treat(scale=True)), houses, 3),
    "the same, then `score_frame`": (lambda task: cf.score_frame(TREAT(task)), houses, 3),
    "the same, to JSON and back": (lambda task: cf.Treatment.from_json(TREAT(task).model.to_json()), houses, 3),
    "`treat() >> linear()`": (fit(cf.treat() >> cf.linear()), houses, 3),
    "the same, with `screen()`": (fit(cf.treat() >> cf.screen() >> cf.linear()), houses, 3),
    "the same, 2 classes": (fit(cf.treat() >> cf.linear()), partial(classes, count=2), 3),
    "the same, 20 classes ": (fit(cf.treat() >> cf.linear()), partial(classes, count=20), 2),
    "`linear()`, sparse, 1,000 columns": (fit(cf.linear()), thin, 3),
    "`super_learner` of two": (fit(cf.super_learner(QUICK)), numbers, 3),
    "`stack` with `greedy`": (fit(cf.stack(QUICK, cf.greedy("r2"))), numbers, 2),
    "`stack` with `feature_weighted`": (fit(cf.stack(QUICK, cf.feature_weighted([0]))), numbers, 2),
    "`evaluate` of `best_of` two": (partial(cf.evaluate, cf.best_of(QUICK)), numbers, 2),
    "`importance` of `linear()`": (partial(cf.importance, cf.linear()), numbers, 3),
    "`out_of_bag(forest(10))`": (partial(cf.out_of_bag, cf.forest(10)), numbers, 2),
    "`extra_trees(10)`": (fit(cf.extra_trees(10)), numbers, 3),
    "`tune_forest`, 5 trees": (partial(cf.tune_forest, trees=5), numbers, 2),
    "`boost(steps=20)`": (fit(cf.boost(steps=20)), numbers, 2),
    "`boost(componentwise())`": (fit(cf.boost(cf.componentwise())), numbers, 3),
    "`stop_early(hist_boost(50))`": (fit(cf.stop_early(cf.hist_boost(50))), numbers, 3),
    "`symmetric_boost(50)`": (fit(cf.symmetric_boost(50)), numbers, 3),
    "`best_of(path(hist_boost(50)))`": (fit(cf.best_of(cf.path(cf.hist_boost(50)))), numbers, 2),
    "`linear(l1=1)`": (fit(cf.linear(l1=1)), numbers, 3),
    '`linear(1.0, loss="absolute")`': (fit(cf.linear(1.0, loss="absolute")), numbers, 3),
    "`splines() >> linear(1.0)`": (fit(cf.splines() >> cf.linear(1.0)), numbers, 3),
    "`arithmetic()`": (fit(cf.arithmetic()), numbers, 3),
    '`cross_fit(treat(interactions="auto"))`': (partial(cf.cross_fit, cf.treat(interactions="auto")), houses, 3),
    "`cross_fit(prose())`, ten words a row": (partial(cf.cross_fit, cf.prose()), remarks, 2),
    "`dropout_net()`": (fit(cf.dropout_net()), numbers, 3),
    "`treat() >> linear(1.0) >> calibrate()`": (fit(LINE >> cf.calibrate()), partial(classes, count=2), 3),
    'the same, `>> threshold("f1")`': (fit(LINE >> cf.threshold("f1")), partial(classes, count=2), 3),
    "`conformal` of `treat() >> linear(1.0)`": (lambda task: cf.conformal(LINE).fit(task).interval(task), houses, 3),
    "the same, 2 classes  ": (lambda task: cf.conformal(LINE).fit(task).sets(task), partial(classes, count=2), 3),
    "`effect` of a number, by it": (lambda task: cf.effect(LINE, task, "age"), houses, 3),
    "the same, of two values": (lambda task: cf.effect(LINE, task, task.x["age"].to_numpy() % 2), houses, 3),
    "`evaluate` of it, with `r2`": (partial(cf.evaluate, LINE, metrics="r2"), houses, 3),
    "`save` and `load` of `extra_trees(10)`, with the fit": (saved_and_loaded, numbers, 3),
    "`treat()`, then `drift`": (lambda task: cf.treat().fit(task).drift(task), houses, 3),
    "`treat()`, then `to_sql` on DuckDB": (in_duckdb, houses, 3),
    "`audit` of `treat()`": (partial(cf.audit, TREAT), houses, 2),
}


def features():
    header("Work", *(f"{rows:,} rows" for rows in SIZES))
    for name, (call, make, sizes) in WORK.items():
        call(make(200))
        times = [seconds(timed(partial(call, make(rows)))[0]) for rows in SIZES[:sizes]]
        row(name.strip(), *times, *[""] * (3 - sizes))


def interfaces():
    header("Interface, against the direct call on pandas", *(f"{rows:,} rows" for rows in SIZES))
    ratios = {}
    for rows in SIZES:
        x, y = tables.coded(rows)
        polar, chained, treat = pl.from_pandas(x), cf.treat() >> cf.linear(1.0), cf.treat()
        array, target = tables.numeric(rows, 20)
        frame = pd.DataFrame(array).add_prefix("x")
        polar_numbers = pl.from_pandas(frame)

        def crossed(x, y=y, treat=treat):
            return cf.cross_fit(treat, cf.Task(x, y))

        def predicted(learner, x, y):
            return learner.fit(cf.Task(x, y)).predict(x)

        by_line = partial(predicted, cf.linear())
        pairs = {
            "`Transformer.fit_transform`": (partial(Transformer().fit_transform, x, y), partial(crossed, x)),
            "`Regressor`": (
                lambda x=x, y=y, c=chained: Regressor(c).fit(x, y).predict(x),
                partial(predicted, chained, x, y),
            ),
            "polars text, `cross_fit(treat())`": (partial(crossed, polar), partial(crossed, x)),
            "polars text, `treat() >> linear(1.0)`": (
                partial(predicted, chained, polar, y),
                partial(predicted, chained, x, y),
            ),
            "polars numbers, `linear()`": (partial(by_line, polar_numbers, target), partial(by_line, frame, target)),
            "numpy, `linear()`": (partial(by_line, array, target), partial(by_line, frame, target)),
        }
        for name, calls in pairs.items():
            ours, direct = race(*calls, budget=2)
            ratios.setdefault(name, []).append(f"{ours / direct - 1:+.0%}")
    for name, cells in ratios.items():
        row(name, *cells)


def scoring():
    """One fitted stack with intervals, by what it is called on."""
    x, y = tables.numeric(3000, 10)
    frame = pd.DataFrame(x).add_prefix("x")
    wrapper = Regressor(cf.conformal(cf.treat() >> cf.super_learner([cf.linear(), cf.hist_boost()]))).fit(frame, y)
    model = wrapper.model_
    header("Scoring a stack under `conformal`", "1 row", "100 rows", "100,000 rows")
    batches = [pd.DataFrame(tables.numeric(rows, 10, seed=1)[0]).add_prefix("x") for rows in (1, 100, 100_000)]
    ways = {
        "`predict`, pandas": (model.predict, pd.DataFrame),
        "the same, numpy": (model.predict, np.asarray),
        "the same, polars": (model.predict, pl.from_pandas),
        "the same, a list of dicts": (model.predict, partial(pd.DataFrame.to_dict, orient="records")),
        "`Regressor.predict`": (wrapper.predict, pd.DataFrame),
        "`interval`, pandas": (model.interval, pd.DataFrame),
    }
    for name, (call, convert) in ways.items():
        calls = [partial(call, convert(batch)) for batch in batches]
        row(name, *(seconds(min(timed(one)[0] for _ in range(5))) for one in calls))


def growth():
    header("Ten times the", "From", "To", "Ratio")
    shapes = {
        "rows (100,000 x 8)": lambda times: (tables.coded(100_000 * times), 5),
        "columns (2,000 x 200)": lambda times: (tables.coded(2000, levels=[100] * 200 * times), 5),
        "levels (500,000 rows of 30,000)": lambda times: (tables.coded(500_000, levels=[30_000 * times]), 5),
        "rows, leave-one-out (20,000 x 8)": lambda times: (tables.coded(20_000 * times), cf.leave_one_out()),
    }
    for name, shape in shapes.items():
        calls = [
            partial(lambda data, folds: cf.cross_fit(cf.treat(), cf.Task(*data), folds), *shape(n)) for n in (1, 10)
        ]
        small, large = race(*calls)
        row(name, seconds(small), seconds(large), f"{large / small:.1f}")


def memory():
    header("Work", "Time", "Peak memory", "Output")
    x, y = tables.coded(10_000_000, "category", levels=(*tables.LEVELS, 100, 1000))
    for name, treat in {"Impact codes": cf.treat(codes="impact"), "`treat()`": cf.treat()}.items():
        spent, (peak, size) = timed(partial(peak_memory, lambda t=treat: cf.cross_fit(t, cf.Task(x, y)).frame.size * 8))
        row(f"{name}, 10,000,000 x 10", seconds(spent), f"{peak / 1e6:,.0f} MB", f"{size / 1e6:,.0f} MB")
    forest = cf.out_of_bag(cf.forest(200), numbers(20_000))
    spent, (peak, near) = timed(partial(peak_memory, forest.proximity))
    row("Proximity, 200 trees, 20,000 rows", seconds(spent), f"{peak / 1e6:,.0f} MB", f"{near.nnz:,} pairs")


def flights():
    """The main job. Run it alone, so that the process's peak memory is its own."""
    train, test = tables.MESSY[0].split()
    spent, model = timed(lambda: cf.auto().fit(train))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    losses = [f"{held_out_loss(test, one(test)):.4f}" for one in (model, cf.mean().fit(train))]
    header("Rows", "Time", "Peak memory of the process", "December's log loss", "The same for `mean()`")
    row(f"{len(train):,}", seconds(spent), f"{peak:,.0f} MB", *losses)


if __name__ == "__main__":
    for part in (flights, features, interfaces, scoring, growth, memory):
        if part.__name__ in sys.argv or not sys.argv[1:]:
            part()
