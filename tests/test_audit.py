import category_encoders
import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import OneHotEncoder, TargetEncoder

import crossfn as cf


def task(levels=100, classes=True, **roles):
    random = np.random.default_rng(0)
    x = pd.DataFrame({"c": random.integers(levels, size=1500).astype(str), "x": random.normal(size=1500)})
    y = x["x"].to_numpy() + random.normal(size=1500)
    return cf.Task(x, y > 0 if classes else y, **roles)


@pytest.mark.parametrize(
    "encoder", [category_encoders.TargetEncoder(), category_encoders.WOEEncoder()], ids=["mean", "woe"]
)
def test_in_sample_encoders_are_caught(encoder):
    report = cf.audit(lambda t: encoder.fit_transform(t.x, t.y), task())
    assert report.leaks
    assert report.columns == ["c"]
    assert "'c'" in report.explanation


@pytest.mark.parametrize("levels", [3, 100, 400])
@pytest.mark.parametrize("classes", [True, False])
def test_leave_one_out_encoders_are_caught(levels, classes):
    prepare = lambda t: category_encoders.LeaveOneOutEncoder().fit_transform(t.x, t.y)  # noqa: E731
    assert cf.audit(prepare, task(levels, classes)).columns == ["c"]


def test_in_sample_stacking_is_caught():
    members = cf.columns("x") >> cf.beside([cf.mean(), cf.forest(5)])
    assert cf.audit(lambda t: members.fit(t)(t.x), task()).columns == ["forest"]


def test_a_leak_that_takes_two_columns_is_caught():
    def hidden(t):
        key = np.random.randint(2, size=len(t))
        return np.column_stack([key, key ^ t.target])

    assert "forest" in cf.audit(hidden, task()).explanation


@pytest.mark.parametrize("levels", [3, 100, 1000])
@pytest.mark.parametrize("classes", [True, False])
@pytest.mark.parametrize(
    "prepare",
    [
        lambda t: cf.cross_fit(cf.treat(), t).frame,
        lambda t: TargetEncoder().fit_transform(t.x[["c"]], t.y),
        lambda t: OneHotEncoder(max_categories=9).fit_transform(t.x[["c"]]),
        lambda t: t.x,
    ],
)
def test_honest_preparations_are_cleared(prepare, levels, classes):
    report = cf.audit(prepare, task(levels, classes))
    assert not report.leaks
    assert report.columns == []
    assert "No leak" in repr(report)


def test_a_preparation_that_never_reads_the_tasks_outcome_is_told_so():
    assert "never changed" in cf.audit(lambda t: t.x, task()).explanation
    assert "never changed" not in cf.audit(lambda t: cf.cross_apply(cf.treat(), t), task()).explanation


def test_rows_left_out_in_time_are_matched_by_label_and_others_refused():
    assert not cf.audit(lambda t: cf.cross_apply(cf.treat(), t), task(time=np.arange(1500))).leaks
    with pytest.raises(ValueError, match="a row for each row"):
        cf.audit(lambda t: np.zeros(7), task())
    assert "<b>" not in cf.audit(lambda t: t.y.rename("<b>"), task())._repr_html_()
