import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import crossfn as cf
from crossfn.testing import assert_same, check_learner, example_task, tasks

UNTIMED = tasks(roles=["weight", "group"])
FORESTS = st.builds(
    lambda make, **options: make(**options),
    st.sampled_from([cf.forest, cf.extra_trees]),
    trees=st.integers(1, 6),
    max_depth=st.sampled_from([None, 2]),
    fraction=st.sampled_from([0.4, 0.7]),
    replace=st.booleans(),
    seed=st.integers(0, 9),
)


def check_out_of_bag(out_of_bag, bag, task):
    result = out_of_bag(bag, task)
    assert_same(result.frame, cf.cross_apply(bag.learner, task, result.folds), "It is not cross_apply.", 1e-12)


@given(UNTIMED, FORESTS | st.just(cf.bag(cf.treat() >> cf.linear(1.0), 3, strata=True)))
def test_out_of_bag_is_cross_apply_over_the_same_draws(task, bag):
    check_out_of_bag(cf.out_of_bag, bag, task)


def test_that_law_catches_predictions_from_the_whole_forest():
    def twin(bag, task):
        result = cf.out_of_bag(bag, task)
        return cf.CrossFit(result.model(task[result.folds.covered].x), result.model, result.folds, result.task)

    with pytest.raises(AssertionError, match="not cross_apply"):
        check_out_of_bag(twin, cf.forest(5), example_task())


def test_the_draws_are_the_plain_bootstrap():
    task, bag = example_task(), cf.forest(7, seed=3)
    assert_same(
        cf.out_of_bag(bag, task).frame, cf.cross_apply(bag.learner, task, cf.bootstrap(7, seed=3)), "They are not."
    )


def check_smoother(weights, result, task, x):
    expected = result.model(x).to_numpy()
    assert weights @ task.outcome.as_columns(task.target) == pytest.approx(expected, abs=1e-9), "not the prediction"


@given(UNTIMED, FORESTS)
def test_the_smoother_weights_times_the_outcomes_are_the_prediction(task, forest):
    result, x = cf.out_of_bag(forest, task), example_task(1).x
    check_smoother(result.smoother(x), result, task, x)


def test_that_law_catches_equal_weights_on_the_neighbours():
    task = example_task()
    result = cf.out_of_bag(cf.forest(3), task)
    near = result.smoother(task.x).toarray() > 0
    with pytest.raises(AssertionError, match="not the prediction"):
        check_smoother(near / near.sum(axis=1, keepdims=True), result, task, task.x)


def check_proximity(proximity, result, task):
    met, chances = np.zeros((2, len(task), len(task)))
    for tree, fold in zip(result.model.members, result.folds):
        leaves = tree.leaves(task.x.to_numpy(np.float32))
        for i, j in itertools.product(fold.apply, repeat=2):
            met[i, j] += leaves[i] == leaves[j]
            chances[i, j] += 1
    assert proximity == pytest.approx(np.maximum(met / np.maximum(chances, 1), np.eye(len(task)))), "not brute force"


@settings(max_examples=15)
@given(UNTIMED, FORESTS | st.just(cf.forest(70)))
def test_proximity_equals_brute_force(task, forest):
    result = cf.out_of_bag(forest, task[:30])
    check_proximity(result.proximity().toarray(), result, task[:30])


def check_importance(importance, result, task):
    rises, truth = [], task.outcome.as_columns(task.target)
    for tree, fold in zip(result.model.members, result.folds):
        held = task[fold.apply]
        order = np.random.default_rng(fold.seed).permutation(len(held))
        shuffled = [held.x.assign(**{name: held.x[name].to_numpy()[order]}) for name in held.x]
        errors = [((tree(x.to_numpy()) - truth[fold.apply]) ** 2).sum(axis=1) for x in (held.x, *shuffled)]
        losses = np.average(errors, axis=1, weights=held.weights) / (2 if len(task.classes) == 2 else 1)
        rises.append(losses[1:] - losses[0])
    expected = pd.DataFrame(rises, columns=task.x.columns).agg(["mean", "sem"]).T
    found = importance.loc[expected.index].iloc[:, [0, -1]].to_numpy()
    assert found == pytest.approx(expected.to_numpy(), nan_ok=True), "not brute force"


@settings(max_examples=15)
@given(UNTIMED, FORESTS)
def test_importance_equals_brute_force(task, forest):
    result = cf.out_of_bag(forest, task)
    check_importance(result.importance(), result, task)


def test_brute_force_catches_diagnostics_over_all_the_trees():
    task = example_task()
    result = cf.out_of_bag(cf.forest(9), task)
    leaves = np.array([tree.leaves(task.x.to_numpy(np.float32)) for tree in result.model.members])
    with pytest.raises(AssertionError, match="not brute force"):
        check_proximity((leaves[:, None] == leaves[:, :, None]).mean(axis=0), result, task)
    with pytest.raises(AssertionError, match="not brute force"):
        check_importance(cf.importance(cf.forest(9), task), result, task)


def test_boston_matches_r_random_forest(boston):
    losses = cf.tune_forest(boston, [2, 4, 8, 10], trees=500)
    assert (losses.to_numpy() - [12.30, 9.90, 9.69, 10.04] < 0.6).all()
    result = cf.out_of_bag(cf.forest(), boston)
    assert result.importance()["importance"][:2].to_dict() == pytest.approx({"lstat": 60.7, "rm": 33.5}, rel=0.12)
    assert result.curve[500] == pytest.approx(result.loss) == losses[4]
    assert result.curve[5] > 1.3 * result.loss
    assert result.importance(per_row=True).mean()["lstat"] == pytest.approx(60.7, rel=0.12)


def near_copies():
    random, group = np.random.default_rng(0), np.arange(1000) // 10
    x = random.normal(size=(100, 5))[group] + random.normal(0, 0.01, (1000, 5))
    return cf.Task(x, random.normal(size=100)[group], group=group)


def test_groups_of_near_copies_show_no_skill():
    task = near_copies()
    assert cf.out_of_bag(cf.forest(50), task).loss > 0.98 * task.y.var()
    assert cf.stop_early(cf.boost(steps=30)).fit(task).stop <= 3


def test_rows_that_are_never_out_of_bag_are_left_out():
    task = example_task(size=200)
    result = cf.out_of_bag(cf.forest(3), task.with_outcome(task.y + 100))
    assert 120 < len(result.frame) < 180
    assert result.loss < 10


def test_rows_of_weight_zero_have_no_effect_and_heavy_rows_are_still_left_out():
    task = example_task(size=100, roles=["weight"])
    junk = cf.out_of_bag(cf.forest(20), task.with_outcome(task.y.where(task.weight > 0, 1e9)))
    assert junk.loss == cf.out_of_bag(cf.forest(20), task.weighed()).loss
    heavy = cf.Task(task.x, task.y, weight=np.where(np.arange(100) < 3, 1e6, 1))
    assert cf.out_of_bag(cf.forest(40), heavy).folds.uses[:3].min() > 5


def test_a_bagged_treatment_finds_nothing_in_noise():
    random = np.random.default_rng(0)
    task = cf.Task(pd.DataFrame({"c": random.integers(200, size=600).astype(str)}), random.normal(size=600))
    assert cf.out_of_bag(cf.bag(cf.treat() >> cf.tree(), 25), task).loss > task.y.var()


def test_the_unsupervised_forest_finds_clusters():
    cluster = np.arange(120) % 2
    x = np.random.default_rng(0).normal(size=(120, 4)) + 6 * cluster[:, None]
    near, same = cf.out_of_bag(cf.forest(60), cf.Task(x)).proximity(), cluster[:, None] == cluster
    assert sparse.issparse(near)
    assert near.toarray()[same].mean() > 20 * near.toarray()[~same].mean()


def test_out_of_bag_refuses_what_it_cannot_vouch_for():
    for learner, roles in ((cf.forest(2), ["time"]), (cf.treat() >> cf.forest(2), [])):
        with pytest.raises(cf.LeakError, match=r"evaluate\(\)"):
            cf.out_of_bag(learner, example_task(roles=roles))
    with pytest.raises(TypeError, match="Only trees"):
        cf.out_of_bag(cf.bag(cf.linear(), 2), example_task()).proximity()


def test_each_member_has_its_own_seed():
    from sklearn.tree import ExtraTreeRegressor

    task = example_task()
    for learner in (cf.tree(2, splitter="random"), ExtraTreeRegressor(max_depth=2, random_state=0)):
        first, second = cf.bag(learner, 2, replace=False).fit(task).members
        assert not first(task.x).equals(second(task.x))


def test_forests_take_gaps_sparse_input_and_fractions():
    task = example_task(size=200, kind="binary")
    gappy = task.with_x(task.x.assign(b=np.where(task.target, np.nan, task.x["b"])))
    assert cf.out_of_bag(cf.forest(20, 1.0), gappy).loss < 0.01
    dense, thin = (
        cf.out_of_bag(cf.forest(20, 0.5), cf.Task(x, task.target))
        for x in (task.x.to_numpy(), sparse.csr_array(task.x))
    )
    assert thin.loss == pytest.approx(dense.loss, rel=0.2)
    assert thin.importance().index[0] == 0


@pytest.mark.parametrize(
    "learner",
    [
        cf.forest(3),
        cf.boost(steps=3),
        cf.stop_early(cf.boost(steps=3), 2),
        cf.dropout_net(4, steps=9),
        cf.hist_boost(3),
    ],
    ids=repr,
)
def test_ensembles_keep_the_laws(learner):
    check_learner(learner, tasks(), examples=8)
    assert eval(repr(learner), vars(cf)) == learner
