"""Scoring and saving `auto()`: OMP_NUM_THREADS=1 python -m benchmarks.deploying CHECKOUT_OF_0.1.0."""

import pickle
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd

import crossfn as cf
from benchmarks.tables import Real
from benchmarks.timing import header, race, row, seconds, timed

TABLES = [
    Real("modeldata", "credit_data", "Status"),
    Real("modeldata", "hpc_data", "class"),
    Real("modeldata", "stackoverflow", "Salary"),
    Real("DAAG", "nassCDS", "dead", "injSeverity caseid weight"),
    Real("ggplot2", "diamonds", "log(price)"),
]
RELEASED = """
import pickle, sys, timeit, crossfn as cf
x, y, batch = pickle.load(sys.stdin.buffer)
model = cf.auto().fit(cf.Task(x, y))
print(min(timeit.repeat(lambda: model(batch), number=1, repeat=2)))
"""


def default_lightgbm(task):
    """Its call, and a record that already has the categories of its training table."""
    x = task.x.astype({name: "category" for name, kind in task.x.dtypes.items() if kind.kind == "O"})
    kind = lightgbm.LGBMClassifier if task.classes else lightgbm.LGBMRegressor
    model = kind(verbose=-1).fit(x, task.y)
    return model.predict_proba if task.classes else model.predict, x[:1]


def many_rows(x):
    """Real rows, with each value taken from another row one time in four, so that few are alike."""
    random = np.random.default_rng(0)
    own = random.integers(len(x), size=100_000)
    places = {name: np.where(random.random(len(own)) < 0.25, random.permutation(own), own) for name in x}
    return pd.DataFrame({name: x[name].array[at] for name, at in places.items()})


def measure(table, released, path):
    task, test = table.split(most=26_667)
    fitted = cf.auto().fit(task)
    pickled = len(pickle.dumps(fitted))
    cf.save(fitted, path)
    loading, model = timed(lambda: cf.load(path))

    peer, typed = default_lightgbm(task)
    record = test.x[:1]
    ours, theirs = race(lambda: model(record), lambda: peer(typed))
    as_dict = record.iloc[0].to_dict()
    from_dict, _ = race(lambda: model(as_dict), lambda: peer(typed), budget=1)
    unsaved, _ = race(lambda: fitted(record), lambda: peer(typed), budget=1)
    of_record = [*map(seconds, (unsaved, ours, from_dict, theirs)), f"{theirs / ours:.2f}x"]

    batch = many_rows(test.x)
    now = min(timed(lambda: model(batch))[0] for _ in range(2))
    given = pickle.dumps((task.x, task.y, batch))
    before = float(subprocess.check_output([sys.executable, "-W", "ignore", "-c", RELEASED], input=given, cwd=released))
    of_batch = [seconds(now), seconds(before), f"{before / now:.2f}x"]

    size = path.stat().st_size
    of_file = [f"{size / 1e6:.1f} MB", f"{pickled / 1e6:.1f} MB", f"{size / pickled:.2f}", seconds(loading)]
    return [f"{table.name}, {len(task):,} x {task.x.shape[1]}", *of_record, *of_batch], [table.name, *of_file]


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"), cf.config(progress=False), tempfile.TemporaryDirectory() as folder:
        header("Table", "A record", "once loaded", "as a dict", "LightGBM", "Ratio", "100,000 rows", "0.1.0", "Ratio")
        files = []
        for table in TABLES:
            scoring, storing = measure(table, sys.argv[1], Path(folder, "model"))
            row(*scoring)
            files.append(storing)
        header("Table", "File", "Pickle", "Share", "Loads in")
        for storing in files:
            row(*storing)
