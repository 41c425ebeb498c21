"""The laws of a learner, and hypothesis strategies to try them on. `check_learner` runs them all."""

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import crossfn as cf
from crossfn.core import rows
from crossfn.core.foreign import require
from crossfn.core.summing import sum_rows
from crossfn.data.tables import as_frame

if TYPE_CHECKING:
    import hypothesis
    from hypothesis import strategies as st
else:
    hypothesis = require("hypothesis", "test")
    st = require("hypothesis.strategies", "test")

KINDS = ("regression", "binary", "multiclass")
ROLES = ("weight", "group", "time")


def example_task(
    seed: int = 0, size: int = 40, kind: str = "regression", roles: Sequence[str] = (), *, messy: bool = False
) -> cf.Task:
    """A small task on a shuffled index with repeats. A `messy` one has text and gaps beside its two numbers.

    >>> example_task(kind="binary", roles=["group"])
    <Task: 40 rows, 2 predictors; classification of 'y' (2 classes); group 'group'>
    """
    random = np.random.default_rng(seed)
    a, b, noise = random.normal(size=(3, size))
    level = random.integers(random.integers(2, size // 2), size=size)
    table = {"a": a, "b": b}
    signal = a + level % 2 + noise
    if messy:
        table["level"] = np.where(level == 1, None, np.char.add("level ", level.astype(str)))  # type: ignore[call-overload]
        table["gappy"] = np.where(random.random(size) < 0.2, np.nan, random.exponential(size=size))
    rank = signal.argsort().argsort()
    bands = 2 if kind == "binary" else 3
    classes = np.array(["low", "mid", "top"])[rank * bands // size]
    time = random.permutation(size) // 2
    given = {
        "weight": random.choice([0, 0.5, 1, 1, 2, 3, 3, 7], size),
        "group": time // 2 if "time" in roles else random.permutation(size) % 10,
        "time": time,
    }
    table["y"] = signal if kind == "regression" else classes
    table |= {role: given[role] for role in roles}
    frame = pd.DataFrame(table, index=random.integers(size, size=size))
    weight, group, when = (role if role in roles else None for role in ROLES)
    return cf.Task(frame, "y", weight=weight, group=group, time=when)


def tasks(
    kinds: Sequence[str] = KINDS, roles: Sequence[str] = ROLES, *, messy: bool = False
) -> st.SearchStrategy[cf.Task]:
    """A strategy for tasks of one of `kinds`, with any of `roles`.

    >>> hypothesis.find(tasks(["binary"]), lambda task: True).classes
    ('low', 'mid')
    """
    some_roles = st.lists(st.sampled_from(roles), unique=True) if roles else st.just([])
    return st.builds(
        example_task,
        st.integers(0, 2**16),
        st.integers(60, 100),
        st.sampled_from(kinds),
        some_roles,
        messy=st.just(messy),
    )


def plans(task: cf.Task) -> st.SearchStrategy[cf.Plan]:
    """A strategy for plans that suit `task`.

    >>> hypothesis.find(plans(example_task(roles=["time"])), lambda plan: True)
    holdout(0.3)
    """
    holdouts = st.just(cf.holdout(0.3))
    seeds = st.integers(0, 9)
    if task.time is not None:
        return holdouts | st.builds(
            cf.time_folds, st.integers(1, 2), gap=st.integers(0, 1), window=st.sampled_from([None, 15])
        )
    kfolds = st.builds(cf.kfold, st.integers(2, 4), repeats=st.integers(1, 2), seed=seeds)
    return kfolds | holdouts | st.builds(cf.bootstrap, st.integers(1, 3), seed=seeds)


def learners() -> st.SearchStrategy[cf.Learner]:
    """A strategy for compositions of crossfn's learners that can predict from any of the `tasks`, messy or not.

    >>> hypothesis.find(learners(), lambda learner: True)
    treat() >> mean()
    """
    bases = st.sampled_from([cf.mean(), cf.linear(1.0), cf.tree(2), cf.tree(3, max_features=1)])
    treatments = st.sampled_from([cf.treat(), cf.treat(smoothing=0, rare_count=1), cf.treat(collar=0.1, scale=True)])

    def compose(inner: st.SearchStrategy[cf.Learner]) -> st.SearchStrategy[cf.Learner]:
        folds, refit = st.integers(2, 3), st.booleans()
        members = st.lists(inner, min_size=1, max_size=2)
        return st.one_of(
            st.builds(
                cf.stack, members, st.sampled_from([cf.convex(), cf.best(), cf.linear(1.0)]), folds=folds, refit=refit
            ),
            st.builds(cf.chain, inner | treatments, inner, folds=folds, refit=refit),
            st.builds(cf.bag, inner, st.just(2)),
            inner.map(lambda learner: cf.screen() >> learner),
        )

    return st.builds(cf.chain, treatments, bases | compose(bases | compose(bases)))


def assert_same(a: object, b: object, why: str, tolerance: float = 0.0) -> None:
    """Equal labels, and values that are equal bit for bit or within `tolerance`.

    >>> assert_same(pd.DataFrame([1.0]), pd.DataFrame([1.0 + 1e-12]), "they differ", 1e-9)
    """
    try:
        options = {"rtol": tolerance, "atol": tolerance} if tolerance else {"check_exact": True}
        pd.testing.assert_frame_equal(pd.DataFrame(a), pd.DataFrame(b), **options)
    except AssertionError as error:
        raise AssertionError(f"{why}\n{error}") from None


def check_no_leak(learner: cf.Learner, task: cf.Task, plan: cf.Plan, row: int = 0, size: float = 1e13) -> None:
    """A row's output does not change by one bit when outcomes change in the rows that its folds do not train on.

    >>> check_no_leak(cf.linear(1.0), example_task(), cf.kfold(3))
    """
    folds = plan(task)
    random = np.random.default_rng(row)
    at = row % len(folds.covered)
    trained = np.concatenate([fold.train for fold in folds if folds.covered[at] in fold.apply])
    if task.classes:
        other = np.array(task.classes)[(task.target + 1) % len(task.classes)]
    else:
        other = random.normal(size=len(task)) * size
    changed = task.with_outcome(np.where(np.isin(np.arange(len(task)), trained), task.y, other))
    before, after = (cf.cross_apply(learner, one, folds).iloc[[at]] for one in (task, changed))
    assert_same(before, after, f"{learner!r} leaks: a row's output depends on outcomes that it must not see.")


def check_plain_loop(learner: cf.Learner, task: cf.Task, plan: cf.Plan) -> None:
    """Any shortcut equals fitting each fold's complement, up to rounding, with the rows in the data's order.

    >>> check_plain_loop(cf.treat(), example_task(messy=True), cf.kfold(3))
    """
    folds = plan(task)
    settled = learner.settle(task)
    outputs = []
    for fold in folds:
        train = rows.reseed(rows.take(task.nested(), fold.train), fold.seed)
        outputs.append(settled.fit(train).apply(task[fold.apply].table))
    crossed = cf.cross_apply(learner, task, folds)
    assert_same(crossed, sum_rows(outputs, task, folds), f"{learner!r} differs from the plain loop.", 1e-6)


def check_pure(learner: cf.Learner, task: cf.Task, plan: cf.Plan) -> None:
    """Equal calls give equal results, and change none of their inputs.

    >>> check_pure(cf.tree(max_features=1), example_task(), cf.kfold(3))
    """
    before = copy.deepcopy(task)
    first, second = (cf.cross_apply(learner, task, plan) for _ in range(2))
    assert_same(first, second, f"{learner!r} gives different results for equal calls.")
    learner.fit(task)
    for part in ("x", "target", "weights"):
        assert_same(getattr(before, part), getattr(task, part), f"{learner!r} changes the task that it is given.")


def check_row_by_row(learner: cf.Learner, task: cf.Task, plan: cf.Plan) -> None:
    """A model's output for a row does not depend on which other rows come with it, or in what order.

    >>> check_row_by_row(cf.linear(), example_task(), cf.kfold(3))
    """
    train, apply = plan(task)[0]
    model = learner.fit(task[train])
    x = task[apply].table
    some = np.arange(len(apply))[::-2]
    why = f"{learner!r} gives a row another output in other company."
    assert_same(as_frame(model.apply(x)).iloc[some], model.apply(rows.take(x, some)), why, 1e-6)


def check_learner(learner: object, strategy: st.SearchStrategy[cf.Task] | None = None, *, examples: int = 15) -> None:
    """Raise AssertionError if `learner`, or anything that `cf.learner` lifts, breaks a law.

    By default it is tried on numeric tables, with groups and time, for each kind of outcome that it accepts. Pass
    another `strategy`, such as `tasks(messy=True)`, for more.

    >>> check_learner(cf.mean(), examples=3)
    """
    recipe = cf.learner(learner)
    if strategy is None:
        strategy = tasks(_accepted_kinds(recipe), ["group", "time"])

    @hypothesis.settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(strategy, st.data())
    def laws(task: cf.Task, data: st.DataObject) -> None:
        plan = data.draw(plans(task))
        check_pure(recipe, task, plan)
        check_no_leak(recipe, task, plan, data.draw(st.integers(0, 99)))
        check_plain_loop(recipe, task, plan)
        check_row_by_row(recipe, task, plan)

    laws()


def _accepted_kinds(learner: cf.Learner) -> list[str]:
    accepted = []
    refusals = []
    for kind in KINDS:
        task = example_task(kind=kind)
        try:
            learner(task[:30], task[30:])
            accepted.append(kind)
        except (TypeError, ValueError) as refusal:
            refusals.append(refusal)
    if not accepted:
        raise refusals[0]
    return accepted
