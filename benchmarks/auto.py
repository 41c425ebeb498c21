"""`auto()` beside the stack that a careful scikit-learn user builds: python -m benchmarks.auto [table ...]."""

import sys
import warnings

import numpy as np
from sklearn import ensemble, linear_model
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import crossfn as cf
from benchmarks import tables
from benchmarks.encoders import held_out_loss, plain, predict, target_encoder
from benchmarks.timing import header, row, seconds, timed


def peer_stack(task):
    if task.classes:
        forest = ensemble.RandomForestClassifier(min_samples_leaf=5)
        members = [linear_model.LogisticRegression(max_iter=1000), forest, ensemble.HistGradientBoostingClassifier()]
    else:
        forest = ensemble.RandomForestRegressor(min_samples_leaf=5, max_features=1 / 3)
        members = [linear_model.RidgeCV(), forest, ensemble.HistGradientBoostingRegressor()]
    pipelines = [(type(one).__name__, make_pipeline(target_encoder(task), StandardScaler(), one)) for one in members]
    stack, folds = (
        (ensemble.StackingClassifier, StratifiedKFold) if task.classes else (ensemble.StackingRegressor, KFold)
    )
    return stack(pipelines, cv=folds(5, shuffle=True, random_state=0))


def run_peer(train, test):
    np.random.seed(0)
    with warnings.catch_warnings(action="ignore"):
        return predict(peer_stack(train).fit(plain(train), train.target), test, plain(test))


def run_auto(train, test):
    model = cf.auto().fit(train)
    return model, model(test).to_numpy()


def flattery(model, test):
    """By how many standard errors the leaderboard's best loss is below that member's loss on the fresh rows."""
    name = next(name for name in model.leaderboard.index if name in model.members)
    prediction = model.members[name](test)
    member = cf.learner(lambda _, x: prediction.loc[x.index])
    fresh, claimed = cf.evaluate(member, test).iloc[0], model.leaderboard.loc[name]
    return (fresh["loss"] - claimed["loss"]) / np.hypot(fresh["se"], claimed["se"])


def compare(reals):
    header("Table", "Rows", "Outcome", "`auto()`", "Peer", "Speed", "Loss", "Peer's loss", "Ratio", "Flattery")
    warm = tables.TUNING[-1].split(most=200)
    run_auto(*warm), run_peer(*warm)
    ratios = []
    for real in reals:
        train, test = real.split()
        ours, (model, prediction) = timed(lambda train=train, test=test: run_auto(train, test))
        theirs, peer_prediction = timed(lambda train=train, test=test: run_peer(train, test))
        loss, peer_loss = held_out_loss(test, prediction), held_out_loss(test, peer_prediction)
        ratios.append((theirs / ours, loss / peer_loss))
        kind = f"{len(train.classes)} classes" if train.classes else "number"
        times = (seconds(ours), seconds(theirs), f"{theirs / ours:.1f}x")
        losses = (f"{loss:.4g}", f"{peer_loss:.4g}", f"{loss / peer_loss:.3f}", f"{flattery(model, test):+.1f}")
        row(real.name + "*" * (real in tables.FRESH), f"{len(train):,}", kind, *times, *losses)
    speed, loss = np.exp(np.log(ratios).mean(axis=0))
    row("Geometric mean", "", "", "", "", f"{speed:.1f}x", "", "", f"{loss:.3f}", "")


if __name__ == "__main__":
    every = tables.MESSY[1:] + tables.TUNING + tables.FRESH  # the flights are in benchmarks.scaling
    compare([real for real in every if real.name in sys.argv or not sys.argv[1:]])
