"""How often noise passes `score_frame` at the 5% level: python -m benchmarks.calibration."""

import itertools

import numpy as np
import pandas as pd

import crossfn as cf
from benchmarks.error_bars import drifting, grouping
from benchmarks.timing import header, row

OUTCOMES = {
    "normal": lambda z: z,
    "skewed": np.exp,
    "5% positive": lambda z: z > 1.645,
    "3 classes": lambda z: np.digitize(z, [-0.5, 0.8]).astype(str),
}
CODES = ["clean", "indicator", "prevalence", "impact", "deviation"]


def noise_task(seed, outcome, structure, rows=1000):
    random, unit = np.random.default_rng(seed), np.arange(rows) // (10 if structure in ("groups", "time") else 1)
    levels = {f"c{at}": random.integers([2, 5, 20, 200][at % 4], size=rows)[unit] for at in range(40)}
    table = pd.DataFrame(levels | {f"x{at}": random.normal(size=rows)[unit] for at in range(20)})
    y = outcome((random.normal(size=rows)[unit] + random.normal(size=rows)) / np.sqrt(2))
    roles = {"groups": {"group": unit}, "time": {"time": unit}, "weights": {"weight": random.lognormal(size=rows)}}
    return cf.Task(table, y, categorical=list(levels), **roles.get(structure, {}))


def uneven_task(seed):
    random = np.random.default_rng(seed)
    group = grouping(random, 50, 1.25, size=10)
    levels = {f"c{at}": random.integers([2, 5, 20, 200][at % 4], size=50)[group] for at in range(40)}
    table = pd.DataFrame(levels | {f"x{at}": random.normal(size=50)[group] for at in range(20)})
    y = random.normal(size=50)[group] + random.normal(size=len(group))
    return cf.Task(table, y, categorical=list(levels), group=group)


def drifting_task(seed, rows=1000):
    series = drifting(np.random.default_rng(seed), 0.98, rows, 61).T
    levels = {f"c{at}": (series[at] * [0.7, 2, 5, 50][at % 4]).astype(int) for at in range(40)}
    table = pd.DataFrame(levels | {f"x{at}": series[40 + at] for at in range(20)})
    return cf.Task(table, series[60], categorical=list(levels), time=np.arange(rows))


def report(structure, outcome, tasks):
    scores, raw = (
        pd.concat(cf.score_frame(cf.cross_fit(treat, task)) for task in tasks)
        for treat in (cf.treat(codes=CODES), cf.treat(codes="impact", smoothing=0))
    )
    passed = [*(scores["p_value"] < 0.05).groupby(scores["code"]).mean()[CODES], (raw["p_value"] < 0.05).mean()]
    row(structure, outcome, *(f"{share:.1%}" for share in passed), f"{scores['recommended'].sum() / len(tasks):.1f}")


if __name__ == "__main__":
    header("Rows", "Outcome", *CODES, "impact, unsmoothed", "Recommended a table")
    for structure, (name, outcome) in itertools.product(["plain", "weights", "groups", "time"], OUTCOMES.items()):
        report(structure, name, [noise_task(seed, outcome, structure) for seed in range(100)])
    report("50 unequal groups", "normal", [uneven_task(seed) for seed in range(100)])
    report("AR(0.98) in time", "normal", [drifting_task(seed) for seed in range(100)])
