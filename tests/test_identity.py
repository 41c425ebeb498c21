"""Explicit folds inside a learner are read as the rows that they were made for."""

import pickle

import attrs
import numpy as np
import pytest
from sklearn import model_selection

import crossfn as cf
from crossfn.testing import assert_same, example_task

PAIR = [cf.linear(1.0), cf.tree(3)]
TASK = example_task()
NUMBERED = cf.Task(np.arange(40.0), np.arange(40.0))
LABELS = np.arange(40) // 14  # in runs, so that by position they would often keep a sorted sample's copies together


@pytest.mark.parametrize("outer", [2, cf.bootstrap(3)], ids=repr)
@pytest.mark.parametrize("form", [list, lambda folds: folds, lambda folds: folds.owners()])
@pytest.mark.parametrize("within", ["function", "lifted"])
def test_folds_made_inside_a_users_code_are_those_folds(form, outer, within):
    checked = []

    def check(a, _=None):
        folds = cf.kfold(3, seed=7)(a)
        expected = cf.cross_apply(cf.beside(PAIR), a, folds)
        assert_same(cf.super_learner(PAIR, folds=form(folds)).fit(a).frame, expected, "They were misread.")
        checked.append(a)
        return lambda x: np.zeros(len(x))

    lifted = cf.learner(check, lambda model, x: model(x))
    cf.cross_apply(check if within == "function" else lifted, TASK, outer, combine=list)
    assert len(checked) >= 2


@attrs.frozen
class Reversing(cf.Learner):
    learner: cf.Learner

    def fit(self, task):
        return self.learner.fit(task[::-1])


def inner_folds(run, folds):
    """The labels on each side of every inner fold that a stack with these `folds` meets."""
    seen = []

    def spy(train, x):
        seen.append((set(LABELS[train.x[:, 0].astype(int)]), set(LABELS[x[:, 0].astype(int)])))
        return np.zeros(len(x))

    run(cf.stack([spy], cf.mean(), folds=folds))
    return [(train, apply) for train, apply in seen if len(train) < 3]


@pytest.mark.parametrize("folds", [LABELS, cf.leave_one_out(group=LABELS), cf.leave_one_out(group=LABELS)(NUMBERED)])
@pytest.mark.parametrize(
    "run",
    [
        lambda stack: cf.bag(stack, 6).fit(NUMBERED),
        lambda stack: cf.bag(Reversing(stack), 6).fit(NUMBERED),
        lambda stack: cf.cross_apply(stack, NUMBERED, cf.bootstrap(6)),
        lambda stack: cf.evaluate(stack, NUMBERED, cf.bootstrap(6)),
        lambda stack: cf.importance(stack, NUMBERED, cf.bootstrap(6)),
        lambda stack: cf.cross_fit(stack, NUMBERED, cf.bootstrap(6), refit=False),
    ],
)
def test_the_tables_folds_follow_its_rows_into_a_bootstrap_sample(run, folds):
    sides = inner_folds(run, folds)
    assert len(sides) == 18
    assert all(train.isdisjoint(apply) for train, apply in sides)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_folds_know_their_rows_in_a_users_function_and_on_a_worker(n_jobs):
    folds = cf.leave_one_out(group=LABELS)(NUMBERED)
    stack = cf.stack([lambda train, x: np.full(len(x), train.y.min())], cf.mean(), folds=folds)
    with cf.config(n_jobs=n_jobs):
        samples = cf.cross_apply(lambda a, b: (a.y, stack.fit(a).frame), NUMBERED, cf.bootstrap(4), combine=list)
    for y, frame in samples:
        assert frame["lambda"].tolist() == np.where(y < 14, y[y >= 14].min(), y.min()).tolist()


def test_folds_follow_a_shuffled_task_and_go_by_position_on_another_table():
    folds = cf.leave_one_out(group=LABELS)(NUMBERED)
    shuffled = NUMBERED[np.random.default_rng(0).permutation(40)]
    assert cf.cross_apply(lambda a, b: set(b.y), shuffled, folds, combine=list)[0] == set(range(14))
    rebuilt = cf.Task(shuffled.x, shuffled.target)
    assert cf.cross_apply(lambda a, b: list(b.y), rebuilt, folds, combine=list)[0] == list(shuffled.y[:14])


def test_followed_draws_keep_their_seeds():
    seeds = cf.cross_apply(lambda a, b: a.seed, NUMBERED[::-1], cf.bootstrap(3)(NUMBERED), combine=set)
    assert len(seeds) == 3


def test_a_slice_stays_small_however_it_was_made():
    task = cf.Task(np.zeros(100_000), np.arange(100_000.0))[1000:][:10]
    for _ in range(2000):
        task = task[::-1]
    assert len(pickle.dumps(task)) < 5000


def test_a_predefined_split_is_restricted_like_labels():
    labels = np.arange(40) % 3
    split, plain = (cf.super_learner(PAIR, folds=folds) for folds in (model_selection.PredefinedSplit(labels), labels))
    assert_same(cf.evaluate(split, TASK), cf.evaluate(plain, TASK), "It is not.")
