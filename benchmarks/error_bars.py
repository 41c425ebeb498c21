"""How often error bars hold the truth, in simulations: python -m benchmarks.error_bars."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import crossfn as cf
from benchmarks.timing import header, race, row, seconds

RUNS = 1000


def drifting(random, persistence, *shape):
    """AR(1) series of variance 1."""
    shocks = random.normal(size=(shape[0] + 500, *shape[1:]))
    return lfilter([np.sqrt(1 - persistence**2)], [1, -persistence], shocks, axis=0)[500:]


def grouping(random, groups, unevenness, size=30):
    sizes = np.maximum(size * random.lognormal(0, unevenness, groups), 2).astype(int)
    return np.repeat(np.arange(groups), sizes)


def in_groups(groups, unevenness):
    def noise(random):
        group = grouping(random, groups, unevenness)
        return 0.8 * random.normal(size=groups)[group] + 0.6 * random.normal(size=len(group)), {"group": group}

    return noise


def in_time(persistence):
    def noise(random):
        return 0.8 * drifting(random, persistence, 1000) + 0.6 * random.normal(size=1000), {"time": np.arange(1000)}

    return noise


NOISES = {  # each of variance 1
    "200 rows": lambda random: (random.normal(size=200), {}),
    "1,000 rows, lognormal errors": lambda random: ((random.lognormal(size=1000) - np.exp(0.5)) / 2.1612, {}),
    "10 groups": in_groups(10, 0),
    "15 groups": in_groups(15, 0),
    "15 groups of unequal size": in_groups(15, 1),
    "50 groups of unequal size": in_groups(50, 1),
    "Time, AR(0.9)": in_time(0.9),
    "Time, AR(0.98)": in_time(0.98),
}


def loss_coverage(noise, seed):
    """The truth is the loss on new rows of the model that is fitted to all of these."""
    random = np.random.default_rng(seed)
    errors, roles = noise(random)
    x = random.normal(size=(len(errors), 3))
    crossed = cf.cross_fit(cf.linear(0), cf.Task(x, x[:, 0] + errors, **roles))
    truth = 1 + crossed.model.intercept**2 + np.sum((crossed.model.coef - [1, 0, 0]) ** 2)
    found = cf.evaluate(crossed).iloc[0]
    return abs(found["loss"] - truth) <= 1.96 * found["se"], found["low"] <= truth <= found["high"]


def classes(random, rows, grouped):
    group = np.arange(rows) // 10
    x = random.normal(size=(rows, 2))
    y = 2 * x[:, 0] + 2 * grouped * random.normal(size=rows // 10)[group] + random.logistic(size=rows) > 1
    return cf.Task(x, y, group=group if grouped else None)


def metric_coverage(seed, metrics, grouped):
    """The truth is the fitted model's metric on 30,000 new rows."""
    random = np.random.default_rng(seed)
    crossed = cf.cross_fit(cf.linear(1.0), classes(random, 1000, grouped))
    found = cf.evaluate(crossed, metrics=metrics).iloc[0]
    truth = cf.evaluate(crossed.model, classes(random, 30_000, grouped), metrics=metrics, by_fold=True).iloc[0]
    return [abs(found[metric] - truth[metric]) <= 1.96 * found[f"{metric}_se"] for metric in metrics]


def importance_of_noise(seed):
    random = np.random.default_rng(seed)
    task = cf.Task(random.normal(size=(300, 20)), random.normal(size=300))
    table = cf.out_of_bag(cf.forest(500), task).importance()
    return table[["se_of_trees", "se"]].mul(1.96).lt(table["importance"].abs(), axis=0).mean()


def importance_times(learner, rows=5000):
    random = np.random.default_rng(0)
    calls = []
    for columns in (20, 200):
        x = pd.DataFrame(random.normal(size=(2 * rows, columns))).add_prefix("x")
        task = cf.Task(x, x["x0"].to_numpy() + random.normal(size=2 * rows))
        model = learner.fit(task[:rows])
        calls.append(lambda model=model, task=task: cf.importance(model, task[rows:]))
    return race(*calls)


if __name__ == "__main__":
    header("Rows", "`loss` ± 1.96 `se`", "`low` to `high`")
    for name, noise in NOISES.items():
        row(name, *(f"{share:.1%}" for share in np.mean([loss_coverage(noise, seed) for seed in range(RUNS)], axis=0)))

    metrics = ["roc_auc", "average_precision", "accuracy", "f1", "matthews_corrcoef"]
    header("Metric ± 1.96 `_se`", *(f"`{metric}`" for metric in metrics))
    for name, grouped in {"1,000 rows": False, "100 groups of 10": True}.items():
        runs = [metric_coverage(seed, metrics, grouped) for seed in range(RUNS // 2)]
        row(name, *(f"{share:.1%}" for share in np.mean(runs, axis=0)))

    header("Noise beyond 1.96 of", "`se_of_trees`", "`se`")
    row("Out-of-bag importance", *(f"{share:.1%}" for share in np.mean(list(map(importance_of_noise, range(20))), 0)))

    header("`importance` of a fitted", "20 columns", "200 columns", "Ratio")
    learners = {
        "`linear()`": cf.linear(),
        "`treat() >> linear()`": cf.treat() >> cf.linear(),
        "`forest(10)`": cf.forest(10),
        "stack of those two, behind `treat()`": cf.treat() >> cf.super_learner([cf.linear(), cf.forest(10)]),
        "`hist_boost()`": cf.hist_boost(),
    }
    for name, learner in learners.items():
        narrow, wide = importance_times(learner)
        row(name, seconds(narrow), seconds(wide), f"{wide / narrow:.0f}x")
