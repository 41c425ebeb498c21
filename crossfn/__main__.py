"""`python -m crossfn`: why cross frames matter, and then the main job."""

import warnings

import pandas as pd

import crossfn as cf


def three_ways(train: pd.DataFrame, test: pd.DataFrame, is_calibration: pd.Series) -> pd.DataFrame:
    """Accuracy of a logistic regression on unsmoothed impact codes, for each way to get the training codes."""
    coder = cf.treat(codes=["impact", "clean"], smoothing=0)
    task = cf.Task(train, "y")
    naive = coder.fit(task)
    with warnings.catch_warnings(action="ignore", category=cf.InSampleWarning):
        in_sample = cf.Task(naive(train), train["y"])
    calibrated = cf.cross_fit(coder, task, [(is_calibration, ~is_calibration)], refit=False)
    crossed = cf.cross_fit(coder, task, 3)
    ways = {
        "naive": (in_sample, naive),
        "calibration set": (calibrated.task, calibrated.model),
        "cross frame": (crossed.task, crossed.model),
    }
    accuracy = {}
    for way, (coded, treatment) in ways.items():
        model = cf.linear(0).fit(coded)
        accuracy[way] = [
            (model.predict(coded.x) == coded.y).mean(),
            (model.predict(treatment(test)) == test["y"]).mean(),
        ]
    return pd.DataFrame(accuracy, ["train accuracy", "test accuracy"]).T


def main() -> None:
    table = cf.datasets.cross_frames()
    part = table.pop("part")
    print("Three noise columns of 1,000 levels, and two weak real ones (Mount and Zumel, 2016).")
    print("Codes that have seen their own rows' outcomes look perfect in training, and fail on new rows.\n")
    is_test = part == "test"
    print(three_ways(table[~is_test], table[is_test], part[~is_test] == "cal").round(3))

    sales = cf.datasets.houses(5000)
    new = cf.datasets.houses(2000, seed=1)
    print(f"\nThe main job: a messy table in, a stacked ensemble out.\n\n{sales.head(3)}\n")
    model = cf.auto().fit(cf.Task(sales, "price", categorical=["zip"]))
    print(model.leaderboard.round(2))
    error = ((model.predict(new) - new["price"]) ** 2).mean()
    print(f"\nMean squared error of the blend on {len(new):,} new rows: {error:.2f}")


if __name__ == "__main__":
    main()
