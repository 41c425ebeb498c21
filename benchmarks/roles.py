"""What declaring a time costs or gains, and which tables get a DataWarning: python -m benchmarks.roles FOLDER.

FOLDER has an index.csv with each table's name, outcome, kind, time and group, and a Parquet file a table whose column
is_test marks the rows to judge on.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline

import crossfn as cf
from benchmarks.encoders import held_out_loss, target_encoder
from benchmarks.timing import header, row


def tasks(folder, entry, *, with_roles=True):
    table = pd.read_parquet(Path(folder, f"{entry.name}.parquet"))
    is_test = table.pop("is_test").to_numpy()
    roles = {role: getattr(entry, role) for role in ("time", "group") if with_roles and pd.notna(getattr(entry, role))}
    kind = "regression" if entry.kind == "regression" else "classification"
    task = cf.Task(table, entry.outcome, kind=kind, **roles)
    return task[~is_test], task[is_test]


def loss(learner, train, test):
    return held_out_loss(test, learner.fit(train)(test).to_numpy())


def peer_loss(train, test):
    def numbers(task):
        dates = task.x.select_dtypes("datetime")
        return task.x.assign(**{name: values.astype("int64") for name, values in dates.items()})

    booster = HistGradientBoostingClassifier if train.classes else HistGradientBoostingRegressor
    np.random.seed(0)
    model = make_pipeline(target_encoder(train), booster(random_state=0)).fit(numbers(train), train.target)
    return held_out_loss(test, (model.predict_proba if train.classes else model.predict)(numbers(test)))


def timed(folder, index):
    header("Table", "`hist_boost`", "with no role", "`TargetEncoder`", "`linear`", "with no role")
    losses = []
    for entry in index[index["time"].notna()].itertuples():
        declared, plain = tasks(folder, entry), tasks(folder, entry, with_roles=False)
        boosted, linear = cf.treat() >> cf.hist_boost(), cf.treat() >> cf.linear()
        cells = [loss(boosted, *declared), loss(boosted, *plain), peer_loss(*plain)]
        losses.append([*cells, loss(linear, *declared), loss(linear, *plain)])
        row(entry.name, *(f"{value:.4g}" for value in losses[-1]))
    row("Geometric mean", *(f"{value:.4g}" for value in np.exp(np.log(losses).mean(axis=0))))


def messages(folder, index):
    header("Table", "`DataWarning` from fitting `auto()` and predicting")
    for entry in index.itertuples():
        with warnings.catch_warnings(record=True, action="always") as caught:
            loss(cf.auto(), *tasks(folder, entry))
        for warning in caught:
            if warning.category is cf.DataWarning:
                row(entry.name, warning.message)


if __name__ == "__main__":
    listed = pd.read_csv(Path(sys.argv[1], "index.csv"))
    with warnings.catch_warnings(action="ignore"):
        timed(sys.argv[1], listed)
    messages(sys.argv[1], listed)
