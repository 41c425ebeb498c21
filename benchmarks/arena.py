"""`auto()` beside AutoGluon and published results: python -m benchmarks.arena FOLDER [table ...].

FOLDER has a Parquet file a table, whose column is_test marks the rows to judge on, and an index.csv. That gives each
table's name, suite, outcome, kind, time and group, and the peers' errors: catboost and autogluon_4h as TabArena
published them, and autogluon_medium and released_auto as measured on these splits.
"""

import argparse
import subprocess
import sys
import time
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score
from threadpoolctl import threadpool_limits

import crossfn as cf
from benchmarks.timing import header, row

PEERS = {"catboost": "CatBoost (published)", "autogluon_4h": "AutoGluon, 4 hours (published)"}
PEERS |= {"autogluon_medium": "AutoGluon medium", "released_auto": "0.1.0"}


def error(y, probabilities):
    """TabArena's: RMSE, 1 - AUC for two classes, or log loss for more."""
    if probabilities.shape[1] == 1:
        return float(np.sqrt(np.mean((y - probabilities.iloc[:, 0]) ** 2)))
    columns = probabilities.columns.get_indexer(y)
    if probabilities.shape[1] == 2:
        return 1 - roc_auc_score(columns, probabilities.iloc[:, 1])
    return log_loss(columns, probabilities.to_numpy(), labels=range(probabilities.shape[1]))


def measure(folder, entry, *effort):
    """The error, and the CPU time of building the task, fitting and predicting, on one thread."""
    table = pd.read_parquet(Path(folder, f"{entry['name']}.parquet"))
    is_test = table.pop("is_test").to_numpy()
    roles = {role: entry[role] for role in ("time", "group") if pd.notna(entry[role])}
    kind = "regression" if entry["kind"] == "regression" else "classification"
    with warnings.catch_warnings(action="ignore"), cf.config(progress=False):
        cf.auto().fit(cf.Task(cf.datasets.houses(60), "price"))  # which loads the libraries
        with threadpool_limits(1):
            start = time.process_time()
            model = cf.auto(*effort).fit(cf.Task(table[~is_test], entry["outcome"], kind=kind, **roles))
            prediction = model(table[is_test])
            spent = time.process_time() - start
    return error(table[is_test][entry["outcome"]], prediction), spent


# With the older checkout first on the path, `import crossfn` finds that.
RELEASED = """
import sys, pandas
checkout, benchmarks, folder, name = sys.argv[1:]
sys.path[:0] = [checkout, benchmarks]
from arena import measure
print(measure(folder, pandas.read_csv(f"{folder}/index.csv").set_index("name", drop=False).loc[name])[1])
"""


def one_table(options, entry):
    results = {}
    for effort in options.efforts:
        results[f"error {effort}"], results[f"cpu {effort}"] = measure(options.folder, entry, effort)
    if options.released:
        arguments = [options.released, Path(__file__).parent, options.folder, entry["name"]]
        results["cpu released"] = float(subprocess.check_output([sys.executable, "-c", RELEASED, *arguments]))
    return results


def geometric_mean(ratios):
    return np.exp(np.log(ratios).mean())


def print_tables(table, efforts):
    ours = [f"Effort {effort}" for effort in efforts]
    timed = [*(f"cpu {effort}" for effort in efforts), *table.filter(["cpu released", "cpu medium"])]
    times = [*(f"CPU, {name.lower()}" for name in ours), "CPU, 0.1.0", "CPU, AutoGluon medium"][: len(timed)]
    header("Table", *ours, *PEERS.values(), *times)
    for _, entry in table.iterrows():
        errors = entry[[*(f"error {effort}" for effort in efforts), *PEERS]]
        cells = ("" if pd.isna(value) else f"{value:.4g}" for value in errors)
        row(entry["name"], *cells, *(f"{entry[column]:.3g} s" for column in timed))

    header("Tables", "Ratio to", *(f"{name}: {mean}" for name in ours for mean in ("geometric mean", "median")))
    suites = {"TabArena": table[table["suite"] == "tabarena"], "Others": table[table["suite"] != "tabarena"]}
    compared = [(suite, peer, "error") for suite in suites for peer in PEERS]
    compared += [(suite, column, "cpu") for suite in suites for column in timed[len(efforts) :]]
    for suite, peer, what in compared:
        ratios = [(suites[suite][f"{what} {effort}"] / suites[suite][peer]).dropna() for effort in efforts]
        if len(ratios[0]):
            name = f"Error of {PEERS[peer]}" if what == "error" else times[timed.index(peer)]
            cells = (f"{mean(one):.3f}" for one in ratios for mean in (geometric_mean, np.median))
            row(f"{suite} ({len(ratios[0])})", name, *cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--efforts", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--released", help="a checkout of crossfn 0.1.0, to time beside this one")
    parser.add_argument("--jobs", type=int, default=1, help="how many tables to run at once")
    options = parser.parse_args()
    index = pd.read_csv(Path(options.folder, "index.csv"))
    index = index[index["name"].isin(options.tables or index["name"])]
    calls = (joblib.delayed(one_table)(options, entry) for _, entry in index.iterrows())
    measured = index.join(pd.DataFrame(joblib.Parallel(options.jobs)(calls), index.index))
    if options.released:
        measured["cpu medium"] = measured["cpu released"] * measured["autogluon_medium_cpu_ratio"]
    print_tables(measured, options.efforts)
