"""`auto()` on pure noise, and as a table grows in each direction: python -m benchmarks.corners [noise] [growth]."""

import resource
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

import crossfn as cf
from benchmarks import tables
from benchmarks.encoders import held_out_loss
from benchmarks.timing import header, row, seconds, timed


def noise_task(rows, outcome, random):
    x = pd.DataFrame(random.normal(size=(rows, 8))).add_prefix("n")
    x["few"], x["many"] = (random.integers(count, size=rows).astype(str) for count in (4, 40))
    if outcome == "number":
        return cf.Task(x, random.normal(size=rows))
    shares = {"2 classes": [0.7, 0.3], "4 classes": [0.4, 0.3, 0.15, 0.15]}[outcome]
    return cf.Task(x, random.choice(len(shares), rows, p=shares), kind="classification")


def noise():
    outcomes = ["number", "2 classes", "4 classes"]
    header("Rows", "Tables", *(f"{outcome}: mean, worst" for outcome in outcomes))
    for rows, repeats in ((30, 12), (100, 8), (1000, 3)):
        cells = []
        for outcome in outcomes:
            ratios = []
            for seed in range(repeats):
                task = noise_task(rows + 3000, outcome, np.random.default_rng(seed))
                train, test = task[:rows], task[rows:]
                ours, plain = (held_out_loss(test, one.fit(train)(test).to_numpy()) for one in (cf.auto(), cf.mean()))
                ratios.append(ours / plain)
            cells.append(f"{np.mean(ratios):.3f}, {max(ratios):.3f}")
        row(f"{rows:,}", repeats, *cells)


def fit_once(learner, rows, columns, classes):
    x, y = tables.numeric(rows, columns)
    if classes:
        y = np.argmax(x @ np.random.default_rng(0).normal(size=(columns, classes)), axis=1)
    task = cf.Task(x, y, kind="classification" if classes else None)
    learner.fit(task[:50])  # which loads the libraries
    spent, _ = timed(lambda: learner.fit(task))
    return spent, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def growth():
    header("Learner", "Rows", "Columns", "Classes", "Time", "Peak memory of the process")
    shapes = [(1000, 20, 10), (1000, 20, 100), (1000, 200, 0), (1000, 2000, 0), (100_000, 10, 0), (1_000_000, 10, 0)]
    for learner, shape in [(cf.hist_boost(), (1000, 20, 100)), *((cf.auto(), shape) for shape in shapes)]:
        with ProcessPoolExecutor(1) as fresh:
            spent, kilobytes = fresh.submit(fit_once, learner, *shape).result()
        row(
            f"`{learner!r}`",
            *(f"{size:,}" if size else "" for size in shape),
            seconds(spent),
            f"{kilobytes // 1000:,} MB",
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ["noise", "growth"]:
        {"noise": noise, "growth": growth}[part]()
