"""A path is a library: a stack chooses among its points, from one fit a fold."""

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import GradientBoostingRegressor

import crossfn as cf
from crossfn.testing import KINDS, assert_same, check_learner, check_no_leak, example_task, tasks

TASK = example_task(size=120)
ALONE = {
    "boost": lambda point: cf.boost(steps=point),
    "hist_boost": cf.hist_boost,
    "symmetric_boost": cf.symmetric_boost,
    "linear": cf.linear,
    "lasso": lambda point: cf.linear(point, l1=1),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ALONE)
def test_each_point_is_the_learner_with_that_setting(name, kind):
    task, alone = example_task(size=120, kind=kind, roles=["weight"]), ALONE[name]
    library = cf.beside({"a": cf.path(alone(1), at=[9, 2])})
    separate = cf.beside({"a@9": alone(9), "a@2": alone(2)})
    tolerance = 0.01 if name in ("linear", "lasso") else 1e-9  # a path's solver stops sooner
    assert_same(cf.cross_apply(library, task, 2), cf.cross_apply(separate, task, 2), "They differ.", tolerance)


@pytest.mark.parametrize("refit", [True, False])
def test_a_stack_of_a_path_is_the_stack_of_its_points(refit):
    task = example_task(size=120, messy=True)
    points = {f"boost@{steps}": cf.treat() >> cf.boost(steps=steps) for steps in (0, 4, 16)}
    expected = cf.super_learner({**points, "mean": cf.mean()}, refit=refit, folds=3).fit(task)
    members = [cf.treat() >> cf.path(cf.boost(), [0, 4, 16]), cf.mean()]
    model = cf.super_learner(members, refit=refit, folds=3).fit(task)
    assert_same(model.leaderboard, expected.leaderboard, "The leaderboards differ.", 1e-9)
    assert_same(model(task), expected(task), "The predictions differ.", 1e-9)
    assert list(model.members) == list(expected.members)
    assert_same(model.members["boost@16"](task), expected.members["boost@16"](task), "The members differ.", 1e-9)


def test_it_takes_one_fit_a_fold_and_refits_only_as_far_as_is_used(monkeypatch):
    fitted, fit = [], GradientBoostingRegressor.fit
    monkeypatch.setattr(GradientBoostingRegressor, "fit", lambda e, *a: fitted.append(e.n_estimators) or fit(e, *a))
    estimator = GradientBoostingRegressor(n_estimators=64, learning_rate=0.3)
    model = (cf.path(estimator) >> cf.best()).fit(TASK)
    (chosen,) = model.members
    assert fitted == [64] * 5 + [int(chosen.partition("@")[2])]
    assert fitted[-1] < 64


def test_evaluate_has_a_row_for_each_point_with_shared_fits_or_without():
    folds = cf.kfold(3)(TASK)
    stack = cf.super_learner(cf.path(cf.linear(), [100, 1]), folds=folds)
    table = cf.evaluate(stack, TASK, folds)
    assert set(table.index) == {"super_learner", "discrete", "linear@100", "linear@1"}
    assert table.loc["linear@1", "loss"] == pytest.approx(cf.evaluate(cf.linear(1.0), TASK, folds)["loss"].item())


def test_a_path_obeys_the_laws():
    members = [cf.path(cf.symmetric_boost(4)), cf.path(cf.linear(), [10, 1])]
    check_learner(cf.treat() >> cf.stack(members, cf.steady(), folds=2), tasks(messy=True), examples=6)


@attrs.frozen
class StopsOnItsFold(cf.Learner):
    def __call__(self, train, held):
        points = cf.path(cf.boost(steps=16, rate=0.5))(train, held)
        return points[[points.sub(held.target, axis=0).pow(2).mean().idxmin()]].set_axis(["y"], axis=1)


@given(tasks(["regression"], []), st.integers(0, 99))
def test_no_point_has_seen_the_rows_that_it_predicts(task, row):
    check_no_leak(cf.path(cf.symmetric_boost(8)), task, cf.kfold(2), row)


def test_that_check_catches_a_member_that_stops_on_its_fold():
    with pytest.raises(AssertionError, match="leaks"):
        for row in range(10):
            check_no_leak(StopsOnItsFold(), TASK, cf.kfold(2), row)


def test_a_path_with_nothing_to_learn_is_the_mean_at_each_point():
    task = cf.Task(pd.DataFrame(index=range(10)), np.arange(10.0))
    for learner in (cf.hist_boost(), cf.symmetric_boost(), cf.linear(), cf.linear(l1=1)):
        assert cf.path(learner).fit(task)(task).to_numpy() == pytest.approx(4.5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cf.path(cf.tree()), "cannot follow tree"),
        (lambda: cf.path(cf.boost(), at=[]), "Pass some numbers"),
        (lambda: cf.path(cf.boost(), at=[-1]), "Pass some numbers"),
        (lambda: cf.path(cf.boost(), at=[0.5]).fit(TASK), "whole numbers"),
    ],
)
def test_bad_paths_are_named(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()
