"""How often `audit` misses a leak, and how often it cries wolf: python -m benchmarks.audit."""

import itertools
import warnings

import category_encoders
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder

import crossfn as cf
from benchmarks.timing import header, row


def fit_transform(encoder):
    return lambda task: encoder.fit_transform(task.x, task.target)


def in_sample(encoder):
    return lambda task: encoder.fit(task.x, task.target).transform(task.x)


def in_sample_stack(task):
    x = OrdinalEncoder().fit_transform(task.x)
    return RandomForestRegressor(10, min_samples_leaf=5).fit(x, task.target).predict(x)


LEAKY = {
    "in-sample target encoder": in_sample(category_encoders.TargetEncoder()),
    "in-sample weight of evidence": in_sample(category_encoders.WOEEncoder()),
    "leave-one-out encoder": fit_transform(category_encoders.LeaveOneOutEncoder()),
    "in-sample stacking": in_sample_stack,
}
HONEST = {
    "`treat()`": lambda task: cf.cross_apply(cf.treat(), task),
    "`TargetEncoder.fit_transform`": fit_transform(TargetEncoder()),
    "`CatBoostEncoder.fit_transform`": fit_transform(category_encoders.CatBoostEncoder()),
    "out-of-fold stacking": lambda task: cf.cross_apply(cf.treat() >> cf.beside([cf.linear(1.0), cf.tree(4)]), task),
    "one-hot and ordinal codes": lambda task: np.hstack(
        [
            OneHotEncoder(max_categories=10, sparse_output=False).fit_transform(task.x),
            OrdinalEncoder().fit_transform(task.x),
        ]
    ),
}
LEVELS = (5, 30, 100, 500)


def trials(levels, classes_only):
    for seed, (rows, share) in enumerate(itertools.product([300, 1000, 5000], [None, None, 0.5, 0.3, 0.1] * 2)):
        random = np.random.default_rng([levels, seed])
        popularity = random.dirichlet(np.full(levels, 2.0))
        x = pd.DataFrame({"c": random.choice(levels, rows, p=popularity), "d": random.integers(3, size=rows)}).astype(
            str
        )
        if share or not classes_only:
            yield cf.Task(x, random.random(rows) < share if share else random.lognormal(size=rows))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    header("Preparation", "Leaks", *(f"Flagged, {levels} levels" for levels in LEVELS))
    for name, prepare in (LEAKY | HONEST).items():
        flags = [[cf.audit(prepare, task).leaks for task in trials(levels, "evidence" in name)] for levels in LEVELS]
        row(name, "yes" if name in LEAKY else "no", *(f"{sum(each)} of {len(each)}" for each in flags))
