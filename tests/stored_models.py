"""Models that have every kind of record. `python -m tests.stored_models FILE` stores them and their outputs.

Do that once for each new format version, and never again for an old one.
"""

import contextlib
import json
import sys
import tempfile
import zipfile
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost

import crossfn as cf

WORDS = np.array(["sunny", "quiet", "garden", "damp", "noisy", "small", "view", "old", "roof", "new", "near", "park"])
NUMBERS = cf.columns(["area", "age"]) >> cf.treat()
TREAT = cf.columns(drop=["notes"]) >> cf.treat(interactions=[("zip", "style")], collar="auto")
PAIR = [cf.linear(1.0), cf.tree(2)]
ALL_KEPT = cf.linear(1.0)


def together(*members):
    return cf.stack(members, ALL_KEPT, folds=2)


LOSSES = ["absolute", "poisson", cf.quantile(0.8)]
BOOSTERS = [
    lightgbm.LGBMRegressor(n_estimators=2, verbose=-1),
    xgboost.XGBRegressor(n_estimators=2, max_depth=2),
    catboost.CatBoostRegressor(2, depth=2, silent=True, allow_writing_files=False),
]
# Each with its outcome.
LEARNERS = {
    "treatment": (cf.columns(drop=["notes"]) >> cf.treat(scale=True, collar=0.1), "band"),
    "trees": (
        TREAT >> together(cf.forest(2, max_depth=3), cf.path(cf.hist_boost(4), at=[2, 4]), cf.symmetric_boost(3)),
        "band",
    ),
    "boosting": (
        NUMBERS >> together(cf.stop_early(cf.boost(steps=3), folds=2), cf.path(cf.boost(cf.componentwise()), at=[3])),
        "price",
    ),
    "losses": (NUMBERS >> cf.beside([cf.boost(steps=2, loss=loss) for loss in LOSSES]), "price"),
    "adaboost": (NUMBERS >> cf.boost(steps=2, loss="exponential"), "dear"),
    "steps": (
        NUMBERS >> cf.arithmetic() >> cf.splines(2) >> together(cf.mean(), cf.dropout_net(4, steps=3)),
        "price",
    ),
    "prose": (cf.beside([cf.prose(), cf.words("notes")]) >> cf.linear(1.0), "dear"),
    "steady": (NUMBERS >> cf.stack([cf.path(cf.linear(), at=[9, 1])], cf.steady(), folds=2, refit=False), "band"),
    "feature weighted": (NUMBERS >> cf.stack(PAIR, cf.feature_weighted(["area"]), folds=2), "price"),
    "threshold": (NUMBERS >> cf.super_learner(PAIR, folds=2) >> cf.calibrate() >> cf.threshold("f1"), "dear"),
    "intervals": (cf.conformal(NUMBERS >> cf.linear(1.0), folds=2), "price"),
    "sets": (cf.conformal(NUMBERS >> cf.linear(1.0), folds=2), "band"),
    "array": (cf.learner(BOOSTERS[0]), "price"),
    "boosters": (cf.columns(["style", "area"]) >> together(*BOOSTERS, NUMBERS.last >> BOOSTERS[0]), "price"),
}


def table(rows, seed=0):
    """As `read_csv` gives it, with text that spells dates, amounts and durations."""
    houses, random = cf.datasets.houses(rows, seed=seed), np.random.default_rng(seed)
    return houses.assign(
        sold=houses["sold"].astype(str),
        fee=[f"${fee:,.2f}" for fee in random.exponential(2000, rows)],
        viewing=[f"1:{minutes:02}:30" for minutes in random.integers(60, size=rows)],
        notes=[" ".join(random.choice(WORDS, 9)) for _ in range(rows)],
    ).drop(columns="agent")


def fitted(name):
    learner, outcome = LEARNERS[name]
    x = table(2000 if name == "intervals" else 120)  # enough to learn where the errors are larger
    price = x.pop("price")
    band = pd.qcut(price, 3, ["low", "mid", "top"]).astype(str)
    y = {"price": price, "band": band, "dear": band == "top"}[outcome]
    return learner.fit(cf.Task(given(name, x), y.rename(outcome), categorical=[] if name == "array" else ["zip"]))


def given(name, x):
    return x[["area", "age"]].to_numpy() if name == "array" else x


def outputs(model, x):
    parts = [model(x)]
    if model.predicted() is not None:
        parts.append(model.predict(x))
    if hasattr(model, "coverage"):
        parts.append(model.interval(x) if model.predicted().classes is None else model.sets(x))
    return pd.concat(parts, axis=1)


def tables(model, x):
    parts = {"outputs": outputs(model, x), "readings": model.readings()}
    with contextlib.suppress(TypeError):  # it has no treatment
        parts["drift"] = model.drift(x)
    if hasattr(model, "leaderboard"):
        parts["leaderboard"] = model.leaderboard
    return parts


def described(model, x):
    texts = {name: part.to_json(orient="split", double_precision=15) for name, part in tables(model, x).items()}
    return {name: json.loads(text) for name, text in texts.items()}


def opened(data):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model").write_bytes(data)
        return cf.load(Path(folder, "model"))


if __name__ == "__main__":
    with zipfile.ZipFile(sys.argv[1], "x", zipfile.ZIP_DEFLATED) as archive, tempfile.TemporaryDirectory() as folder:
        archive.writestr("table.csv", table(12, seed=1).to_csv(index=False))
        for name in LEARNERS:
            model = fitted(name)
            cf.save(model, Path(folder, "model"))
            archive.write(Path(folder, "model"), f"{name}.crossfn")
            x = given(name, pd.read_csv(archive.open("table.csv")))
            archive.writestr(f"{name}.json", json.dumps(described(model, x)))
