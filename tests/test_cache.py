import numpy as np
import pytest
import sklearn
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import crossfn as cf
from crossfn.adapters.estimators import Estimator
from crossfn.testing import assert_same, example_task

TASK = example_task(messy=True, roles=["weight", "group"])


@pytest.fixture
def fits(monkeypatch, tmp_path):
    """The names of the learners really fitted, under a fresh cache."""
    seen = []

    def counting(fit):
        return lambda self, *args: seen.append(self.label()) or fit(self, *args)

    for kind in (cf.tree, cf.mean, Estimator):
        monkeypatch.setattr(kind.fit, "written", counting(kind.fit.written))
    monkeypatch.setattr(cf.treat, "_learn", counting(cf.treat._learn))
    with cf.config(cache=tmp_path):
        yield seen


def test_a_new_member_or_combiner_refits_nothing_else(fits):
    members = [cf.tree(2), Ridge()]
    (cf.treat() >> cf.stack(members, cf.linear())).fit(TASK)
    assert sorted(fits) == ["Ridge"] * 6 + ["treat"] * 6 + ["tree"] * 6
    fits.clear()
    grown = cf.treat() >> cf.stack([*members, cf.mean()], cf.linear(1.0))
    cached = grown.fit(example_task(messy=True, roles=["weight", "group"]))
    assert fits == ["mean"] * 6
    with cf.config(cache=None):
        assert_same(cached(TASK.x), grown.fit(TASK)(TASK.x), "The cache changed the result.")


def test_workers_fill_the_same_cache(fits):
    learner = cf.treat() >> cf.stack([cf.tree(2), Ridge()], cf.linear())
    with cf.config(n_jobs=2):
        learner.fit(TASK)
    fits.clear()
    learner.fit(TASK)
    assert fits == []


def test_a_killed_run_resumes(fits):
    def kill(train, x):
        if len(fits) == 3:
            raise KeyboardInterrupt
        return np.zeros(len(x))

    learner = cf.beside([cf.mean(), kill])
    with pytest.raises(KeyboardInterrupt):
        cf.cross_apply(learner, TASK)
    cf.cross_apply(cf.mean(), TASK)
    assert len(fits) == 5


def test_changed_rows_roles_settings_or_versions_miss(fits, monkeypatch):
    task = example_task(roles=["weight", "group"])
    others = [task[1:], task.with_outcome(task.y + 1), task.with_x(task.x * 2), task.with_x(task.x.add_prefix("_"))]
    others += [cf.Task(task.x, task.y, weight=task.weight), cf.Task(task.x, task.y, group=task.group)]
    for one in (task, task, *others):
        cf.tree().fit(one)
    cf.tree(2).fit(task), cf.learner(Ridge(1)).fit(task), cf.learner(Ridge(2)).fit(task), cf.learner(Ridge(2)).fit(task)
    assert len(fits) == 10
    for module in (cf, sklearn):
        monkeypatch.setattr(module, "__version__", "99")
        cf.tree().fit(task)
    assert len(fits) == 12


def test_equal_rows_share_a_fit_unless_the_recipe_has_folds_for_their_table(fits):
    task = example_task()
    cf.tree().fit(cf.Task(task.x, task.y)[:20])
    cf.tree().fit(cf.Task(task.x[:30], task.y[:30])[:20])
    assert len(fits) == 1
    twice = cf.Task(np.tile(np.arange(10.0), 2), np.tile(np.arange(10) / 2, 2))
    labels = np.r_[np.arange(10) % 2, np.arange(10) % 3]
    bagged = cf.bag(cf.stack([cf.mean()], cf.best(), folds=labels), 1, replace=False)
    fits.clear()
    for half in (twice[:10], twice[10:], twice[10:]):
        bagged.fit(half)
    assert len(fits) == 3 + 4


class Mine(Ridge):
    pass


def double(x):
    return 2 * x


@pytest.mark.parametrize(
    "estimator", [Mine(), *(make_pipeline(FunctionTransformer(f), Ridge()) for f in (double, lambda x: x))]
)
def test_a_users_own_code_is_not_cached(fits, estimator, tmp_path):
    for learner in (cf.learner(estimator), cf.bag(estimator, 1)) * 2:
        learner.fit(example_task())
    assert len(fits) == 4
    assert not list(tmp_path.rglob("*.pkl"))


def test_a_half_written_entry_is_recomputed(fits, tmp_path):
    expected = cf.tree().fit(example_task())(example_task().x)
    (entry,) = tmp_path.rglob("output.pkl")
    entry.write_bytes(entry.read_bytes()[:200])
    for _ in range(2):
        assert_same(cf.tree().fit(example_task())(example_task().x), expected, "It differs.")
    assert len(fits) == 2
