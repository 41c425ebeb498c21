"""Last steps and metrics beside scikit-learn's: python -m benchmarks.judging."""

from functools import partial

from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV, cross_validate

import crossfn as cf
from benchmarks.timing import header, race, row, seconds

METRICS = ["roc_auc", "f1", "accuracy"]
LOGISTIC = LogisticRegression()
WORK = {
    "`>> calibrate()`; `CalibratedClassifierCV(ensemble=False)`": (
        lambda x, y: (LOGISTIC >> cf.calibrate()).fit(cf.Task(x, y)),
        lambda x, y: CalibratedClassifierCV(LOGISTIC, ensemble=False).fit(x, y),
    ),
    '`>> threshold("f1")`; `TunedThresholdClassifierCV`': (
        lambda x, y: (LOGISTIC >> cf.threshold("f1")).fit(cf.Task(x, y)),
        lambda x, y: TunedThresholdClassifierCV(LOGISTIC, scoring="f1").fit(x, y),
    ),
    "`evaluate` with three metrics and their errors; `cross_validate` without": (
        lambda x, y: cf.evaluate(LOGISTIC, cf.Task(x, y), metrics=METRICS),
        lambda x, y: cross_validate(LOGISTIC, x, y, scoring=METRICS),
    ),
}

if __name__ == "__main__":
    header("crossfn; scikit-learn", "Rows", "crossfn", "scikit-learn", "Ratio")
    for name, calls in WORK.items():
        for rows in (1000, 300_000):
            data = make_classification(rows, weights=[0.95], random_state=0)
            ours, theirs = race(*(partial(call, *data) for call in calls))
            row(name, f"{rows:,}", seconds(ours), seconds(theirs), f"{theirs / ours:.2f}x")
