"""A call leaves no trace in the process, and workers behave as the caller would."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import lightgbm
import numpy as np
import pytest
import sklearn
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_info

import crossfn as cf
from crossfn.core import process
from crossfn.testing import assert_same

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 4))
Y = X[:, 0] + RANDOM.normal(size=200)
LARGE = cf.Task(RANDOM.normal(size=(1500, 100)), RANDOM.normal(size=1500))  # joblib maps arrays over 1 MB


class Noisy(RegressorMixin, BaseEstimator):
    def fit(self, x, y):
        self.level_ = np.random.normal()
        return self

    def predict(self, x):
        return self.level_ + np.random.normal(size=len(x))


def state():
    pools = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
    _, key, position, *_ = np.random.get_state()
    return key.tolist(), position, list(warnings.filters), pools, sklearn.get_config()


LEARNERS = [cf.linear(), cf.hist_boost(), cf.tree(), Ridge(), Noisy(), lambda train, x: np.random.rand(len(x))]


@pytest.mark.parametrize("learner", LEARNERS, ids=lambda one: cf.learner(one).label())
def test_four_threads_leave_no_trace(learner):
    task = cf.Task(X, Y > 0)
    model = cf.learner(learner).fit(task)

    def work(number):
        if number % 10 == 0:
            cf.learner(learner).fit(task)
        model.predict(X)

    np.random.seed(123)
    before = state()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(60)))
    assert state() == before


def leaves_a_trace(context):
    """Two threads enter in one order and leave in the same, which is the order that saving and restoring gets wrong."""
    steps = threading.Barrier(2)

    def first():
        with context():
            steps.wait()
            steps.wait()
        steps.wait()

    def second():
        steps.wait()
        with context():
            steps.wait()
            steps.wait()

    np.random.seed(123)
    before = state()
    with ThreadPoolExecutor(2) as pool:
        for running in [pool.submit(first), pool.submit(second)]:
            running.result()
    return state() != before


@pytest.mark.parametrize("context", [lambda: process.calling_foreign_code(0), process.one_thread])
def test_overlapping_calls_leave_no_trace(context):
    assert not leaves_a_trace(context)


def test_the_check_catches_plain_saving_and_restoring(monkeypatch):
    monkeypatch.setattr(process, "_keeping_generator", threading.Semaphore(2))
    assert leaves_a_trace(lambda: process.global_seed(0))


@pytest.mark.parametrize("learner", [cf.tree(2), cf.forest(2), cf.boost(steps=2)], ids=repr)
def test_trees_take_an_array_that_is_mapped_to_the_workers(learner):
    expected = cf.cross_apply(learner, LARGE, 2)
    with cf.config(n_jobs=2):
        assert_same(cf.cross_apply(learner, LARGE, 2), expected, "Workers differ.")


def test_workers_get_scikit_learns_settings():
    with sklearn.config_context(working_memory=77), cf.config(n_jobs=2):
        seen = cf.cross_apply(lambda a, b: [sklearn.get_config()["working_memory"]], X, 2, combine=list)
    assert seen == [[77], [77]]


def test_lightgbm_takes_only_its_workers_share_of_the_cores():
    def threads(train, held):
        import os

        model = cf.learner(lightgbm.LGBMRegressor(n_estimators=1)).fit(train)
        return model.booster_.params["num_threads"] == int(os.environ["OMP_NUM_THREADS"])

    with cf.config(n_jobs=2):
        assert cf.cross_apply(threads, cf.Task(X, Y), 2, combine=all)


def test_workers_find_in_the_cache_what_the_caller_put_there(tmp_path):
    with cf.config(cache=tmp_path):
        cf.cross_apply(cf.learner(Ridge()), LARGE, 2)
    entries = sorted(tmp_path.rglob("*"))
    with cf.config(cache=tmp_path, n_jobs=2):
        cf.cross_apply(cf.learner(Ridge()), LARGE, 2)
    assert sorted(tmp_path.rglob("*")) == entries
