"""The speed targets, with today's ratios: python -m benchmarks.targets [part ...]."""

import argparse
import contextlib
import functools
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.dummy import DummyRegressor
from sklearn.inspection import permutation_importance
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import TargetEncoder
from sklearn.tree import DecisionTreeRegressor

import crossfn as cf
from benchmarks import tables
from benchmarks.timing import header, race, row, seconds, timed


def report(work, peer, target, times):
    ours, theirs = times
    verdict = f"{target}x, missed" if theirs / ours < target else f"{target}x"
    row(work, peer, seconds(ours), seconds(theirs), f"{theirs / ours:.2f}x", verdict)


def core():
    x, y = tables.numeric(1000, 10)
    dummy = lambda a, b: np.full(len(b[1]), a[1].mean())  # noqa: E731
    for work, ours in {
        "`cross_apply`'s own cost, 100 folds": lambda: cf.cross_apply(dummy, (x, y), 100),
        "the same, `mean()` on a `Task`": lambda: cf.cross_apply(cf.mean(), cf.Task(x, y), 100),
    }.items():
        report(
            work, "`cross_val_predict`, dummy", 2, race(ours, lambda: cross_val_predict(DummyRegressor(), x, y, cv=100))
        )
    x, y = tables.numeric(150_000, 40)
    times = race(
        lambda: cf.cross_apply(cf.linear(1.0), cf.Task(x, y), 10), lambda: cross_val_predict(Ridge(), x, y, cv=10)
    )
    report("`linear(1.0)`, 10 folds, 150,000 x 40", "`cross_val_predict(Ridge())`", 5, times)


def impact(work, target, rows, dtype, classes=0):
    x, y = tables.coded(rows, dtype, classes)
    options = {"categorical": list(x) if dtype == "int" else (), "kind": "classification" if classes else None}
    times = race(
        lambda: cf.cross_fit(cf.treat(codes=["impact"]), cf.Task(x, y, **options)),
        lambda: TargetEncoder().fit_transform(x, y),
    )
    report(work, "`TargetEncoder.fit_transform`", target, times)


def treatments():
    impact("Impact codes, 500,000 x 8, `str`", 5, 500_000, "str")
    impact("the same, `category`", 8, 500_000, "category")
    impact("the same, `object`", 2.5, 500_000, "object")
    impact("the same, integers", 2.5, 500_000, "int")
    impact("the same, `str`, 5 classes", 3, 500_000, "str", 5)
    impact("the same, `str`, 2,000 rows", 2, 2000, "str")
    x, y = tables.coded(2000)
    ours, peer, one = cf.treat(codes=["impact"]).fit(cf.Task(x, y)), TargetEncoder().fit(x, y), x[:1]
    report(
        "That treatment on one row",
        "`TargetEncoder.transform`",
        3,
        race(lambda: ours(one), lambda: peer.transform(one)),
    )


def text():
    import skrub

    random = np.random.default_rng(0)
    moments = pd.Series(pd.Timestamp("2015-01-01") + pd.to_timedelta(random.integers(3 * 10**8, size=10**6), unit="s"))
    amounts = pd.Series(random.lognormal(7, 1, 10**6))
    y = random.normal(size=10**6)
    for work, values in {
        "1,000,000 timestamps as ISO text": moments.astype(str),
        "the same, as `25/12/2020 13:45`": moments.dt.strftime("%d/%m/%Y %H:%M"),
        "the same, dates alone": moments.dt.strftime("%m/%d/%Y"),
        "1,000,000 amounts as text, one of them `?`": amounts.map("{:.2f}".format).mask(amounts.index == 9, "?"),
        "the same, as `$1,200.50`": amounts.map("${:,.2f}".format),
    }.items():
        x = values.astype("str").to_frame("c")
        times = race(
            lambda x=x: cf.cross_fit(cf.treat(), cf.Task(x, y)), lambda x=x: skrub.TableVectorizer().fit_transform(x)
        )
        report(work, "skrub's `TableVectorizer`", 2, times)


PYVTREAT = """
import sys, time, warnings, pandas, vtreat
warnings.simplefilter("ignore")
x = pandas.read_csv(sys.argv[1]); y = x.pop("y"); start = time.perf_counter()
treatment = vtreat.NumericOutcomeTreatment(); treatment.fit_transform(x, y); treatment.score_frame_
print(time.perf_counter() - start)
"""


def pyvtreat():
    if "PYVTREAT_PYTHON" not in os.environ:
        row("`treat()` with `score_frame`", "pyvtreat: not run, as PYVTREAT_PYTHON is not set", *[""] * 4)
        return
    x, y = tables.coded(100_000)
    x = x.assign(**{f"n{at}": np.where(v > 1.5, np.nan, v) for at, v in enumerate(tables.numeric(100_000, 4)[0].T)})
    with tempfile.TemporaryDirectory() as folder:
        x.assign(y=y).to_csv(path := Path(folder, "table.csv"), index=False)
        theirs = float(subprocess.check_output([os.environ["PYVTREAT_PYTHON"], "-c", PYVTREAT, path]))
    ours = min(timed(lambda: cf.score_frame(cf.cross_fit(cf.treat(), cf.Task(x, y))))[0] for _ in range(3))
    report("`treat()` with `score_frame`, 100,000 x 12", "pyvtreat 1.3.1", 20, (ours, theirs))


class Clocked(DecisionTreeRegressor):
    inside, fits = 0.0, 0

    def fit(self, x, y):
        start = time.perf_counter()
        super().fit(x, y)
        Clocked.inside, Clocked.fits = Clocked.inside + time.perf_counter() - start, Clocked.fits + 1
        return self

    def predict(self, x):
        spent, result = timed(lambda: super(Clocked, self).predict(x))
        Clocked.inside += spent
        return result


def stacks():
    x, y = tables.numeric(10_000, 20)
    members = {f"depth {depth}": Clocked(max_depth=depth, random_state=0) for depth in (4, 8, 12)}
    ours, peer = cf.stack(members, Ridge()), ensemble.StackingRegressor(list(members.items()), Ridge())
    report(
        "A stack of three trees, 10,000 x 20",
        "`StackingRegressor`",
        1,
        race(lambda: ours.fit(cf.Task(x, y)), lambda: peer.fit(x, y)),
    )
    Clocked.inside = 0.0
    total = timed(lambda: ours.fit(cf.Task(x, y)))[0]
    row("its time outside `fit` and `predict`", "", f"{1 - Clocked.inside / total:.1%}", "", "", "under 5%")
    x, y, Clocked.fits = x[:3000], y[:3000], 0

    def evaluate():
        task = cf.Task(x, y)
        folds = cf.kfold(10)(task)
        cf.evaluate(cf.stack(members, Ridge(), folds=folds), task, folds)

    evaluate()
    fits = Clocked.fits // 3
    times = race(evaluate, lambda: cross_val_predict(peer.set_params(cv=10), x, y, cv=10))
    report(f"`evaluate` of it on its own 10 folds: {fits} fits a learner", "`cross_val_predict`: 110 fits", 1.9, times)


def workers():
    task = cf.Task(*tables.numeric(20_000, 20))
    slow = [ensemble.RandomForestRegressor(15, max_features=0.3, max_depth=depth) for depth in (12, 14)]

    def fit(learner, n_jobs):
        with cf.config(n_jobs=n_jobs):
            learner.fit(task)

    for work, learner in {
        "a stack": cf.super_learner(slow),
        "`treat() >>` it": cf.treat() >> cf.super_learner(slow),
    }.items():
        fit(cf.super_learner([Ridge(), Ridge()]), 2)  # the workers start once a program, not once a fit
        times = race(lambda one=learner: fit(one, 2), lambda one=learner: fit(one, 1))
        report(f"Two workers, {work}", "one worker", 1.7, times)


def forests():
    options = {"max_features": 1 / 3, "min_samples_split": 6}
    for (x, y), trees, target in ((tables.boston(), 500, 1.3), (tables.numeric(20_000, 21), 50, 1)):
        ours = lambda x=x, y=y, trees=trees: cf.out_of_bag(cf.forest(trees), cf.Task(x, y))  # noqa: E731
        peer = lambda x=x, y=y, trees=trees: ensemble.RandomForestRegressor(trees, oob_score=True, **options).fit(x, y)  # noqa: E731
        size = f"{trees} trees, {len(x):,} rows"
        report(f"Forest with out-of-bag loss, {size}", "`RandomForestRegressor`", target, race(ours, peer))
        times = race(lambda f=ours: f().importance(), lambda f=peer, x=x, y=y: permutation_importance(f(), x, y))
        report("the same, with importance", "then `permutation_importance`", 2, times)
        model, theirs, one = ours().model, peer(), x[:1]
        report(
            "the same, on one row",
            "its `predict`",
            3,
            race(lambda m=model, x=one: m(x), lambda m=theirs, x=one: m.predict(x)),
        )


MBOOST = """
suppressMessages(library(mboost)); table <- read.csv(commandArgs(TRUE)[1]); set.seed(1)
cat(system.time({
  model <- blackboost(medv ~ ., data = table, control = boost_control(mstop = 500))
  cvrisk(model, folds = cv(model.weights(model), type = "kfold", B = 10), papply = lapply)
})[["elapsed"]])
"""


def boosting():
    x, y = tables.boston()

    def staged_loop(x=x.to_numpy(), y=y.to_numpy()):  # noqa: B008
        errors = 0
        for train, test in KFold(10, shuffle=True, random_state=0).split(x):
            model = ensemble.GradientBoostingRegressor(n_estimators=500).fit(x[train], y[train])
            errors += np.array([np.sum((stage - y[test]) ** 2) for stage in model.staged_predict(x[test])])
        ensemble.GradientBoostingRegressor(n_estimators=errors.argmin() + 1).fit(x, y)

    times = race(lambda: cf.stop_early(cf.boost(steps=500), 10).fit(cf.Task(x, y)), staged_loop)
    report("`stop_early(boost())`, 500 steps, 10 folds", "a `staged_predict` loop", 1, times)
    if not shutil.which("Rscript"):
        row("the same", "mboost: not run, as Rscript is not on the PATH", *[""] * 4)
        return
    with tempfile.TemporaryDirectory() as folder:
        x.assign(medv=y).to_csv(path := Path(folder, "boston.csv"), index=False)
        theirs = float(subprocess.check_output(["Rscript", "-e", MBOOST.strip(), path]))
    report("the same", "mboost `blackboost`, `cvrisk`", 10, (times[0], theirs))


def boosters():
    import catboost
    import lightgbm
    import xgboost

    for rows in (2000, 100_000):
        x, y = tables.numeric(rows, 20)

        def cv_and_refit(x=x, y=y):
            options = {"objective": "l2", "verbose": -1}
            curve = lightgbm.cv(options, lightgbm.Dataset(x, y), 300, stratified=False)["valid l2-mean"]
            lightgbm.train(options, lightgbm.Dataset(x, y), int(np.argmin(curve)) + 1)

        ours = cf.stop_early(lightgbm.LGBMRegressor(n_estimators=300))
        times = race(lambda x=x, y=y, ours=ours: ours.fit(cf.Task(x, y)), cv_and_refit)
        report(f"`stop_early` of LightGBM, 300 steps, {rows:,} x 20", "`lightgbm.cv` and a refit", 0.83, times)

    x, y = tables.coded(20_000)
    x = x.iloc[:, :4].assign(**{f"n{at}": values for at, values in enumerate(tables.numeric(20_000, 10)[0].T)})
    members = [lightgbm.LGBMRegressor(), xgboost.XGBRegressor(), catboost.CatBoostRegressor(100)]
    inside = []
    with contextlib.ExitStack() as patches:
        for kind, method in itertools.product(map(type, members), ("fit", "predict")):
            patches.enter_context(mock.patch.object(kind, method, clocked(getattr(kind, method), inside)))
        cf.super_learner(members).fit(cf.Task(x[:500], y[:500]))
        inside.clear()
        total = timed(lambda: cf.super_learner(members).fit(cf.Task(x, y)))[0]
    work = "A stack of the three boosters, 20,000 x 14 with text: its time outside them"
    row(work, "", f"{1 - sum(inside) / total:.1%}", "", "", "under 5%")


def clocked(method, times):
    @functools.wraps(method)
    def call(*arguments, **options):
        spent, result = timed(lambda: method(*arguments, **options))
        times.append(spent)
        return result

    return call


def importing():
    times = race(
        *(
            lambda name=name: subprocess.run([sys.executable, "-c", f"import {name}"], check=True)
            for name in ("crossfn", "pandas")
        )
    )
    report("`import crossfn`", "`import pandas`", 0.77, times)


PARTS = {
    part.__name__: part
    for part in (core, treatments, text, pyvtreat, stacks, workers, forests, boosting, boosters, importing)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parts = [PARTS[name] for name in parser.parse_args().parts or PARTS]
    header("Work", "Peer", "crossfn", "Peer's time", "Ratio", "Target")
    for part in parts:
        part()
