"""`conformal` beside MAPIE's CV+: python -m benchmarks.intervals FOLDER, with the arena's folder."""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from mapie.regression import CrossConformalRegressor
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, KFold

import crossfn as cf
from benchmarks.timing import header, peak_memory, race, row, seconds

LEARNERS = {"Ridge": Ridge(), "Boosted trees": HistGradientBoostingRegressor(random_state=0)}


def ours(estimator, x, y, new, **roles):
    return cf.conformal(estimator).fit(cf.Task(x, y, kind="regression", **roles)).interval(new).to_numpy()


def mapie(estimator, x, y, new, group=None):
    folds = KFold(5, shuffle=True, random_state=0) if group is None else GroupKFold(5)
    model = CrossConformalRegressor(estimator, cv=folds).fit_conformalize(x, y, groups=group)
    return model.predict_interval(new)[1][:, :, 0]


def split(folder, entry):
    """MAPIE takes only numbers, so both sides get the same ones, from a treatment that sees no outcome."""
    table = pd.read_parquet(Path(folder, f"{entry['name']}.parquet"))
    is_test = table.pop("is_test").to_numpy()
    y = table.pop(entry["outcome"]).to_numpy(float)
    roles = {"group": table.pop(entry["group"]).to_numpy()[~is_test]} if pd.notna(entry["group"]) else {}
    x = cf.treat().fit(cf.Task(table[~is_test]))(table).to_numpy()
    return x[~is_test], y[~is_test], x[is_test], y[is_test], roles


def held_and_width(ends, y):
    return np.mean((ends[:, 0] <= y) & (y <= ends[:, 1])), np.mean(ends[:, 1] - ends[:, 0])


def on_tables(folder):
    index = pd.read_csv(Path(folder, "index.csv")).query("kind == 'regression' and time.isna()")
    columns = [f"{name}: {what}" for name in LEARNERS for what in ("covered", "MAPIE", "width to MAPIE's")]
    header("Table", "Test rows", *columns)
    results = []
    for _, entry in index.iterrows():
        x, y, new, new_y, roles = split(folder, entry)
        figures = []
        for estimator in LEARNERS.values():
            held, width = held_and_width(ours(estimator, x, y, new, **roles), new_y)
            batches = np.array_split(new, len(new) // 2000 + 1)  # or MAPIE's table of all pairs would not fit
            theirs = np.vstack([mapie(estimator, x, y, batch, roles.get("group")) for batch in batches])
            their_held, their_width = held_and_width(theirs, new_y)
            figures += [held, their_held, width / their_width]
        role = next(iter(roles), "rows")
        results.append([role, len(new), *figures])
        row(f"{entry['name']} ({role})", f"{len(new):,}", *(f"{figure:.3f}" for figure in figures))
    for role, tables in pd.DataFrame(results).groupby(0):
        pooled = np.average(tables.iloc[:, 2:], axis=0, weights=tables[1])
        pooled[2::3] = tables.iloc[:, 4::3].mean()
        row(f"All with {role}", f"{tables[1].sum():,}", *(f"{figure:.3f}" for figure in pooled))


def in_time(folder):
    """The test rows are the latest quarter. Ignoring the time is plain CV+."""
    header("Table", "Learner", "Covered", "With the time ignored")
    for _, entry in pd.read_csv(Path(folder, "index.csv")).query("kind == 'regression' and time.notna()").iterrows():
        table = pd.read_parquet(Path(folder, f"{entry['name']}.parquet"))
        is_test = table.pop("is_test").to_numpy()
        for learner in (cf.linear(), cf.hist_boost()):
            held = []
            for time in (entry["time"], None):
                task = cf.Task(table[~is_test], entry["outcome"], time=time, kind="regression")
                ends = cf.conformal(cf.treat() >> learner).fit(task).interval(table[is_test]).to_numpy()
                held.append(held_and_width(ends, table[is_test][entry["outcome"]].to_numpy())[0])
            row(entry["name"], f"`treat() >> {learner!r}`", *(f"{share:.3f}" for share in held))


def on_speed():
    header("Fit and predict", "crossfn", "MAPIE", "Ratio", "Peak MB", "MAPIE's")
    for rows in (1000, 10_000):
        x, y = make_friedman1(2 * rows, noise=1, random_state=0)
        for name, estimator in LEARNERS.items():
            data = (estimator, x[:rows], y[:rows], x[rows:])
            calls = [lambda method=method, data=data: method(*data) for method in (ours, mapie)]
            mine, theirs = race(*calls)
            peaks = [f"{peak_memory(call)[0] / 1e6:,.0f}" for call in calls]
            row(f"{name}, {rows:,} rows each", seconds(mine), seconds(theirs), f"{theirs / mine:.2f}x", *peaks)


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"), cf.config(progress=False):
        on_speed()
        on_tables(sys.argv[1])
        in_time(sys.argv[1])
