"""The quick ways to score give what the plain ones do."""

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import crossfn as cf
from crossfn.learning.program import ROWS_AT_ONCE
from crossfn.models import questions
from crossfn.testing import KINDS, assert_same, example_task, learners, tasks
from tests import stored_models

pytestmark = pytest.mark.filterwarnings("ignore::crossfn.DataWarning")


def check_program(model, x):
    expected = model.apply(x)
    assert_same(model(x), expected, "The program differs.", 1e-9)
    assert_same(model(x.iloc[0].to_dict()).set_axis(x.index[:1]), expected[:1], "The program differs.", 1e-9)


@settings(max_examples=25)
@given(tasks(messy=True), learners())
def test_a_program_equals_apply(task, learner):
    check_program(learner.fit(task), example_task(seed=1, roles=["time"], messy=True).table)


@settings(max_examples=15)
@given(tasks(roles=["weight"]), st.booleans(), st.booleans(), st.booleans())
def test_arrays_and_models_with_no_treatment_have_programs_too(task, is_treated, fits_array, scores_array):
    stack = cf.stack([cf.mean(), cf.linear(1.0), cf.path(cf.hist_boost(), at=[1, 3])], cf.linear(1.0), folds=2)
    model = (cf.treat() >> stack if is_treated else stack).fit(task.with_x(task.x.to_numpy()) if fits_array else task)
    x = task.x.to_numpy() if scores_array else task.x
    assert_same(model.quickly(x), model.apply(x).to_numpy(), "The program differs.", 1e-9)


@pytest.mark.parametrize("effort", [1, 2])
def test_auto_is_one_program_for_a_record_and_for_many_batches(effort):
    x = stored_models.table(100).drop(columns="notes")
    model = cf.auto(effort).fit(cf.Task(x, "price", categorical="zip"))
    new = stored_models.table(50, seed=1)
    assert model.quickly(new) is not None
    check_program(model, new.sample(ROWS_AT_ONCE + 9, replace=True, random_state=0))


def test_that_law_catches_a_program_that_forgets_the_gaps(monkeypatch):
    task = example_task(messy=True)
    monkeypatch.setattr("crossfn.treatments.program.write_clean", lambda numbers, *_, out: np.copyto(out, numbers))
    with pytest.raises(AssertionError, match="program differs"):
        check_program((cf.treat() >> cf.tree()).fit(task), task.x)


def gappy(rows, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 4)).round(1)
    return np.where(random.random(x.shape) < [0, 0.1, 0.3, 0.1 * seed], np.nan, x)


def check_hist_boost(kind, leaves, rows):
    x = gappy(600, 0)
    y = np.nan_to_num(x, nan=2).sum(axis=1) + np.sin(np.arange(600))
    task = cf.Task(x, {"regression": y, "binary": y > 1, "multiclass": np.digitize(y, [0, 2]).astype(str)}[kind])
    model, new = cf.hist_boost(6, leaves=leaves).fit(task), gappy(rows, 1)
    expected = model.estimator.predict_proba(new) if task.classes else model.estimator.predict(new)[:, None]
    assert_same(model(new).to_numpy(), expected, "The arrays differ.", 1e-9)


@settings(max_examples=20)
@given(st.sampled_from(KINDS), st.sampled_from([2, 8, 9, 33, 64, 65]), st.sampled_from([1, 50, questions.MANY_ROWS]))
def test_a_boosters_arrays_predict_as_scikit_learn_does(kind, leaves, rows):
    check_hist_boost(kind, leaves, rows)


def test_that_law_catches_missing_values_that_always_go_left(monkeypatch):
    monkeypatch.setattr("crossfn.models.hist_model.with_missing_last", lambda x: x.T)
    with pytest.raises(AssertionError, match="arrays differ"):
        check_hist_boost("regression", 8, 50)


@pytest.mark.parametrize("learner", [cf.forest(70), cf.extra_trees(70), cf.symmetric_boost(9, depth=9)], ids=repr)
def test_a_row_gets_the_same_alone_and_among_thousands(learner):
    x, new = gappy(300, 0), gappy(questions.MANY_ROWS, 1)
    model = learner.fit(cf.Task(x, np.nan_to_num(x, nan=2).sum(axis=1)))
    alone = pd.concat([model(new[at : at + 1]) for at in range(40)], ignore_index=True)
    assert_same(model(new)[:40], alone, "Company matters.", 1e-12)


def test_many_sparse_rows_keep_their_order():
    x = sparse.random(1200, 9, density=0.4, format="csr", random_state=0)
    model = cf.forest(3).fit(cf.Task(x, x.sum(axis=1).A1))
    assert_same(model(x)[:50], model(x[:50]), "Company matters.", 1e-12)


def test_a_tree_never_reads_past_a_table():
    model = cf.tree().fit(example_task())
    nodes = attrs.evolve(model.nodes, columns=np.where(model.nodes.columns < 0, -1, 99))
    with pytest.raises(ValueError, match="splits on column 100"):
        attrs.evolve(model, nodes=nodes)(example_task().x)
