"""The laws, over generated tables, plans and compositions. Each has a broken twin that it must catch."""

import itertools
import pickle
import re
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crossfn as cf
from crossfn import testing
from crossfn.compose.chain import Chain
from crossfn.core import rows
from crossfn.core.folds import partition
from crossfn.learning.link import Link
from crossfn.scoring.losses import LOSSES
from crossfn.testing import assert_same, example_task, learners, plans, tasks

PAIR = [cf.linear(1.0), cf.tree(3)]
TREATMENTS = st.builds(
    cf.treat,
    codes=st.sampled_from([None, ["impact", "deviation", "prevalence", "clean"]]),
    smoothing=st.sampled_from(["auto", 0, 2.5]),
    rare_count=st.integers(0, 2),
    collar=st.sampled_from([0, 0.1]),
    scale=st.booleans(),
    interactions=st.sampled_from([(), [("level", "level")]]),
)


def any_plans(task):
    return plans(task) if task.time is not None else plans(task) | st.just(cf.leave_one_out())


def shifted(task, data):
    return task if task.classes else task.with_outcome(task.y + data.draw(st.sampled_from([0, 1e5])))


@given(tasks(messy=True), learners(), st.data())
def test_no_row_leaks_from_any_composition(task, learner, data):
    testing.check_no_leak(learner, task, data.draw(plans(task)), data.draw(st.integers(0, 99)))


@settings(max_examples=150)
@given(tasks(messy=True), TREATMENTS, st.sampled_from([1, 1e13]), st.data())
def test_no_row_leaks_from_a_treatment(task, treatment, size, data):
    plan = data.draw(plans(task) if treatment.scale else any_plans(task))
    testing.check_no_leak(treatment, shifted(task, data), plan, data.draw(st.integers(0, 99)), size)


@given(tasks(), st.sampled_from([0, 1.0, "auto"]), st.data())
def test_linear_neither_leaks_nor_differs_from_the_plain_loop(task, penalty, data):
    plan = data.draw(plans(task) if task.classes or penalty == "auto" else any_plans(task))
    testing.check_no_leak(cf.linear(penalty), task, plan, data.draw(st.integers(0, 99)))
    testing.check_plain_loop(cf.linear(penalty), task, plan)


@settings(max_examples=15)
@given(tasks(messy=True), st.data())
def test_no_row_leaks_from_chains_that_end_in_variables(task, data):
    mixed = cf.beside([cf.treat(), cf.treat() >> cf.tree(2)])
    for learner in (cf.treat() >> cf.treat(), cf.columns(["level"]) >> cf.treat(), mixed):
        testing.check_no_leak(learner, task, data.draw(plans(task)))


class InSampleEncoder(cf.Learner):
    def __call__(self, train, held):
        return held.y.groupby(held.x["a"].to_numpy() > 0).transform("mean").to_frame()


class TotalLessOwnFold(cf.Learner):
    def fit(self, task):
        return cf.mean().fit(task)

    def shortcut(self, task, folds):
        y = task.target
        return [np.full((len(f.apply), 1), (y.sum() - y[f.apply].sum()) / len(f.train)) for f in folds]


@pytest.mark.parametrize("twin", [InSampleEncoder(), TotalLessOwnFold()], ids=repr)
def test_the_leak_law_catches_its_twins(twin):
    with pytest.raises(AssertionError, match="leaks"):
        testing.check_no_leak(twin, example_task(), cf.kfold(3))


@settings(max_examples=150)
@given(tasks(messy=True), TREATMENTS, st.data())
def test_the_treatment_shortcut_equals_the_plain_loop(task, treatment, data):
    task, plan = shifted(task, data), data.draw(plans(task) if treatment.scale else any_plans(task))
    testing.check_plain_loop(treatment, task, plan)
    final, plain = cf.cross_fit(treatment, task, plan).model, treatment.fit(task)
    assert_same(final(task[1:]), plain(task[1:]), "The final fit differs.", 1e-7)


@settings(max_examples=20)
@given(tasks(messy=True), st.lists(learners(), min_size=2, max_size=2), st.data())
def test_the_flat_list_of_jobs_equals_the_plain_loop(task, members, data):
    testing.check_plain_loop(cf.beside(members), task, data.draw(plans(task)))


class SloppyShortcut(TotalLessOwnFold):
    def shortcut(self, task, folds):
        return [pd.DataFrame({"y": np.full(len(fold.apply), task.y.mean())}) for fold in folds]


def test_the_shortcut_law_catches_its_twin():
    with pytest.raises(AssertionError, match="plain loop"):
        testing.check_plain_loop(SloppyShortcut(), example_task(), cf.kfold(3))


def check_kept_apart(task, compose, plan):
    """Every time that a spy is applied, at any depth, it is to other rows, other groups and later times."""
    task, calls = task.with_x(task.x.assign(row=np.arange(len(task), dtype=float))), []

    def spy(train, x):
        seen, asked = task[train.x["row"].astype(int).to_numpy()], task[x["row"].astype(int).to_numpy()]
        calls.append((seen, asked))
        assert [role is None for role in (train.weight, train.group, train.time)] == [
            role is None for role in (task.weight, task.group, task.time)
        ]
        return cf.mean().fit(train)(x)

    cf.cross_apply(compose(cf.learner(spy)), task, plan)
    assert calls
    for seen, asked in calls:
        assert set(seen.x["row"]).isdisjoint(asked.x["row"]), "a row on both sides"
        if task.group is not None and len({*seen.group, *asked.group}) > 1:
            assert set(seen.group).isdisjoint(asked.group), "a group on both sides"
        if task.time is not None and len(asked) and len({*seen.time, *asked.time}) > 1:
            assert seen.time.max() < asked.time.min(), "the future"


WRAPPERS = [
    lambda inner: cf.chain(cf.treat(), inner, 2),
    lambda inner: cf.chain(inner, cf.linear(1.0), 2),
    lambda inner: cf.super_learner([inner, cf.tree(1)], folds=3),
    lambda inner: cf.stack([inner], cf.linear(1.0), folds=2, refit=False),
    lambda inner: cf.bag(inner, 2),
]


@settings(max_examples=60)
@given(tasks(), st.lists(st.sampled_from(WRAPPERS), max_size=3), st.data())
def test_rows_copies_groups_and_times_stay_apart_at_every_depth(task, wrappers, data):
    def compose(learner):
        for wrap in wrappers:
            learner = wrap(learner)
        return learner

    check_kept_apart(task, compose, data.draw(plans(task)))


@attrs.frozen
class Forgetful(cf.Learner):
    """Crosses its learner on a task that has lost one role."""

    learner: cf.Learner
    role: str

    def fit(self, task):
        folds = cf.kfold(3)(task.replace(**{self.role: None}))
        for fold in folds:
            self.learner(rows.take(task, fold.train), rows.take(task, fold.apply))
        return cf.mean().fit(task)


@pytest.mark.parametrize(
    ("roles", "lost", "message"),
    [([], "copies", "a row"), (["group"], "groups", "a group"), (["time"], "times", "future")],
)
def test_the_apartness_law_catches_its_twins(roles, lost, message):
    with pytest.raises(AssertionError, match=message):
        check_kept_apart(example_task(roles=roles), lambda spy: cf.bag(Forgetful(spy, lost), 1), cf.holdout())


def check_order(cross_apply, task, plan):
    table, folds = task.x.assign(row=np.arange(len(task), dtype=float)), plan(task)
    result = cross_apply(lambda a, b: b["row"], table, folds)
    assert result.tolist() == folds.covered.tolist()
    assert result.index.equals(table.index[folds.covered])


@given(tasks(), st.data())
def test_rows_come_back_in_the_order_of_the_data(task, data):
    check_order(cf.cross_apply, task, data.draw(any_plans(task)))


@pytest.mark.parametrize("combine", [pd.concat, lambda parts: pd.concat(parts).sort_index()])
def test_the_order_law_catches_its_twins(combine):
    with pytest.raises(AssertionError):
        check_order(lambda *args: cf.cross_apply(*args, combine=combine), example_task(), cf.kfold(3))


def check_associative(chain, a, b, c, task):
    left, right = chain(chain(a, b), c), chain(a, chain(b, c))
    assert_same(left.fit(task)(task.x), right.fit(task)(task.x), "Grouping matters.")
    assert left == right


@settings(max_examples=15)
@given(tasks(messy=True, roles=["weight", "group"]), st.sampled_from([cf.screen(), cf.tree(2), cf.treat()]), learners())
def test_chaining_is_associative(task, middle, last):
    check_associative(cf.chain, cf.treat(), middle, last, task)


def test_the_associativity_law_catches_a_chain_that_keeps_its_brackets():
    def bracketed(a, b):
        return Chain(a, b, cf.chain(a, cf.mean()).link)

    with pytest.raises(AssertionError, match="Grouping"):
        check_associative(bracketed, cf.treat(), cf.tree(3), cf.linear(1.0), example_task(messy=True))


def check_any_workers(learner, task, plan):
    with cf.config(n_jobs=2):
        shared = cf.cross_fit(learner, task, plan)
    alone = cf.cross_fit(learner, task, plan)
    assert_same(alone.frame, shared.frame, "Workers matter.")
    assert_same(alone.model(task), shared.model(task), "Workers matter.")


@settings(max_examples=15)
@given(tasks(messy=True), learners(), st.data())
def test_equal_calls_give_equal_results_and_change_nothing(task, learner, data):
    plan = data.draw(plans(task))
    testing.check_pure(learner, task, plan)
    testing.check_row_by_row(learner, task, plan)
    check_any_workers(learner, task, plan)


@settings(max_examples=25)
@given(tasks(messy=True), learners())
def test_learners_print_as_their_expression_and_pickle_with_their_models(task, learner):
    assert eval(repr(learner), vars(cf)) == learner == pickle.loads(pickle.dumps(learner))
    model = learner.fit(task)
    assert_same(pickle.loads(pickle.dumps(model))(task), model(task), "The pickle differs.")


def check_no_later_time(cross_fit, treatment, task, cut):
    """Every row is in the frame, and its codes do not change when later rows' outcomes do."""
    before = cross_fit(treatment, task)
    assert before.frame.index.equals(task.index), "lost rows"
    is_later = (task.time > task.time.quantile(cut)).to_numpy()
    other = np.roll(task.y, 1) if task.classes else 1e13 * task.y
    after = cross_fit(treatment, task.with_outcome(np.where(is_later, other, task.y)))
    assert_same(before.frame[~is_later], after.frame[~is_later], "It saw a later time.")


@settings(max_examples=60)
@given(st.integers(0, 99), st.sampled_from(testing.KINDS), st.sampled_from([[], ["weight"], ["group"]]), st.data())
def test_a_treatment_keeps_every_row_and_sees_no_later_time(seed, kind, roles, data):
    task = example_task(seed, 80, kind, ["time", *roles], messy=True)
    task = task.replace(times=pd.Index(np.maximum(task.times, data.draw(st.sampled_from([0, 20])))))
    treatment = data.draw(TREATMENTS)
    check_no_later_time(cf.cross_fit, treatment, task, data.draw(st.floats(0, 0.9)))
    folds = cf.cross_fit(treatment, task).folds
    testing.check_plain_loop(treatment, task, lambda _: folds)
    testing.check_no_leak(treatment, task, lambda _: folds, data.draw(st.integers(0, 79)))


@pytest.mark.parametrize(
    ("twin", "message"),
    [
        (lambda learner, task: cf.cross_fit(learner, task, cf.time_folds()(task)), "lost rows"),
        (lambda learner, task: cf.cross_fit(learner, task.replace(times=None), np.arange(40) % 5), "a later time"),
    ],
)
def test_that_law_catches_its_twins(twin, message):
    with pytest.raises(AssertionError, match=message):
        check_no_later_time(twin, cf.treat(smoothing=1), example_task(roles=["time"], messy=True), 0.5)


def test_the_purity_laws_catch_their_twins():
    import os

    class Scribbler(cf.Learner):
        def fit(self, task):
            task.target[0] = 0
            return cf.mean().fit(task)

    counter, task, plan = itertools.count(), example_task(), cf.kfold(2)
    with pytest.raises(AssertionError, match="equal calls"):
        testing.check_pure(cf.learner(lambda train, x: np.full(len(x), next(counter))), task, plan)
    with pytest.raises(AssertionError, match="changes the task"):
        testing.check_pure(Scribbler(), task, plan)
    with pytest.raises(AssertionError, match="other company"):
        testing.check_row_by_row(cf.learner(lambda train, x: x["a"] - x["a"].mean()), task, plan)
    with pytest.raises(AssertionError, match="Workers"):
        check_any_workers(cf.learner(lambda train, x: np.full(len(x), os.getpid())), task, plan)


def check_weights(learner, task):
    junk = np.where(task.weight > 0, task.y, task.classes[0] if task.classes else 1e9)
    expected = learner.fit(task[task.weight > 0])(task.x[1:])
    assert_same(learner.fit(task.with_outcome(junk))(task.x[1:]), expected, "Weight 0 has an influence.", 1e-6)
    scaled = task.replace(weights=task.weights * 0.7)
    assert_same(learner.fit(scaled)(task.x[1:]), learner.fit(task)(task.x[1:]), "The weights' scale matters.", 1e-6)


@settings(max_examples=30)
@given(st.integers(0, 99), st.sampled_from(testing.KINDS), learners() | TREATMENTS)
def test_weights_are_relative_and_weight_zero_has_no_influence(seed, kind, learner):
    check_weights(learner, example_task(seed, 60, kind, ["weight"], messy=True))


class Median(cf.Learner):
    """Knows nothing of weights."""

    def fit(self, task):
        return lambda x: np.full(len(x), task.y.median())


def test_a_users_learner_gets_the_weight_law():
    check_weights(Median(), example_task(roles=["weight"]))


def test_the_weight_law_catches_a_learner_that_sees_weightless_rows():
    class Peeking(Median):
        sees_weightless_rows = True

    with pytest.raises(AssertionError, match="Weight 0"):
        check_weights(Peeking(), example_task(roles=["weight"]))


def check_evaluate(evaluate, learner, task, folds):
    crossed = cf.cross_apply(learner, task, folds).to_numpy()
    covered = task[folds.covered]
    losses = LOSSES["log" if task.classes else "squared"](covered.target, crossed)
    reported = evaluate({"it": learner}, task, folds)["loss"]["it"]
    assert reported == pytest.approx(np.average(losses, weights=covered.weights), rel=1e-9), "another procedure"


@given(tasks(messy=True), learners() | st.just(cf.treat() >> cf.super_learner(PAIR)), st.data())
def test_evaluate_is_the_mean_loss_of_cross_apply(task, learner, data):
    plan = cf.time_folds(2) if task.time is not None else data.draw(st.sampled_from([cf.kfold(3), cf.holdout(0.3)]))
    check_evaluate(cf.evaluate, learner, task, plan(task))


def test_the_evaluate_law_catches_an_evaluate_that_gives_a_stack_the_outer_folds():
    def swapping(named, task, folds):
        return cf.evaluate({name: attrs.evolve(one, link=Link(folds)) for name, one in named.items()}, task, folds)

    task = example_task(size=90)
    with pytest.raises(AssertionError, match="another procedure"):
        check_evaluate(swapping, cf.super_learner(PAIR), task, cf.kfold(3)(task))


def reference_stack_source():
    page = (Path(__file__).parent.parent / "docs" / "idea.md").read_text(encoding="utf-8")
    return re.search(r"^def reference_stack.*?\n(?=\n\n\S)", page, re.S | re.M).group()


def check_reference_stack(source, members, combiner, task, plan):
    names = {"cf": cf, "pd": pd}
    exec(source, names)
    task = task.weighed()
    expected = names["reference_stack"](members, combiner, task, plan(task))
    real = cf.stack(members, combiner, folds=plan).fit(task)
    assert_same(real(task), expected(task), "It is not the reference stack.", 1e-7)


@settings(max_examples=25)
@given(
    tasks(["regression", "binary"], messy=True),
    st.lists(learners(), min_size=1, max_size=2),
    st.sampled_from([cf.convex(), cf.best(), cf.linear(1.0), cf.tree(2)]),
    st.data(),
)
def test_a_stack_equals_the_reference_stack_of_the_docs(task, members, combiner, data):
    members = dict(zip("pq", members))
    check_reference_stack(reference_stack_source(), members, combiner, task, data.draw(plans(task)))


def test_the_reference_law_catches_a_stack_that_is_fitted_in_sample():
    in_sample = reference_stack_source().replace("fit_all(a)", "fit_all(task)")
    with pytest.raises(AssertionError, match="not the reference"):
        check_reference_stack(in_sample, dict(zip("pq", PAIR)), cf.convex(), example_task(), cf.kfold(3))


@settings(max_examples=20)
@given(tasks(roles=["weight", "group"], messy=True), st.integers(3, 4), st.booleans(), st.sampled_from([0, 1, 2]))
def test_a_stack_that_shares_its_fits_equals_the_plain_loop(task, k, refit, form):
    folds = cf.kfold(k)(task)
    stack = cf.treat() >> cf.super_learner(PAIR, folds=[folds, list(folds), folds.owners()][form], refit=refit)
    assert stack.shortcut(task, folds) is not None
    testing.check_plain_loop(stack, task, lambda _: folds)


@pytest.mark.parametrize("k", [12, 40])
def test_many_folds_of_many_levels_equal_the_plain_loop(k):
    random = np.random.default_rng(0)
    task = cf.Task(pd.DataFrame({"c": random.integers(7000, size=15_000)}), random.normal(size=15_000), categorical="c")
    testing.check_plain_loop(cf.treat(), task, lambda data: partition(np.arange(len(data)) % k))


def test_check_learner_passes_honest_learners_and_fails_a_leaky_one():
    from sklearn.linear_model import LogisticRegression

    testing.check_learner(LogisticRegression(), examples=5)
    testing.check_learner(cf.treat(), tasks(messy=True), examples=5)
    with pytest.raises(AssertionError, match="leaks"):
        testing.check_learner(TotalLessOwnFold())
