import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import model_selection
from sklearn.linear_model import Ridge

import crossfn as cf
from crossfn.core.scheduling import Parts

X = np.random.default_rng(0).normal(size=(30, 3))
Y = X @ [1, 2, 3] + np.random.default_rng(1).normal(size=30)


def second(a, b):
    return b


@pytest.mark.parametrize(
    "splitter", [model_selection.KFold(4, shuffle=True, random_state=0), model_selection.LeaveOneOut()]
)
def test_equals_cross_val_predict(splitter):
    expected = model_selection.cross_val_predict(Ridge(), X, Y, cv=splitter)
    assert np.array_equal(cf.cross_apply(lambda a, b: Ridge().fit(*a).predict(b[0]), (X, Y), splitter), expected)
    assert np.array_equal(cf.cross_apply(cf.learner(Ridge()), cf.Task(X, Y), splitter)["prediction"], expected)


def test_each_container_keeps_its_type():
    frame = pd.DataFrame({"c": pd.Categorical(list("abab")), "n": pd.array([1, None, 3, 4])}, index=[7, 7, 2, 9])
    pd.testing.assert_frame_equal(cf.cross_apply(second, frame, 2), frame)
    pd.testing.assert_series_equal(cf.cross_apply(second, frame["c"], 2), frame["c"])
    assert cf.cross_apply(second, list("abcd"), 2) == list("abcd")
    assert np.array_equal(cf.cross_apply(second, sparse.coo_matrix(X), 3).toarray(), X)
    assert cf.cross_apply(lambda a, b: a.format, sparse.csc_array(X), 2, combine=set) == {"csc"}
    left, right = cf.cross_apply(second, (X, list(Y)), 3)
    assert np.array_equal(left, X)
    assert right == list(Y)
    assert cf.cross_apply(lambda a, b: np.ones((len(b), 2)), frame, 2).index.equals(frame.index)


def test_uncovered_rows_are_left_out_and_repeated_ones_averaged():
    folds = [([0], [2, 3]), ([1], [3])]
    result = cf.cross_apply(lambda a, b: b + a.iloc[0], pd.Series([10.0, 20, 1, 2], list("wxyz")), folds)
    assert result.to_dict() == {"y": 11, "z": 17}
    with pytest.raises(TypeError, match="combine"):
        cf.cross_apply(second, [1, 2, 3, 4], folds)


def test_columns_named_true_and_false_are_not_taken_for_a_mask():
    shares = cf.cross_apply(cf.mean(), cf.Task(X, np.arange(30) < 10), cf.kfold(repeats=2))
    assert shares.mean().to_dict() == pytest.approx({False: 2 / 3, True: 1 / 3})


def test_every_form_of_folds_agrees():
    labels = np.arange(30) % 3
    pairs = [(np.flatnonzero(labels != k), np.flatnonzero(labels == k)) for k in range(3)]
    forms = [
        labels,
        list("abc") * 10,
        iter(pairs),
        model_selection.PredefinedSplit(labels),
        cf.leave_one_out(group=labels),
    ]
    forms += [[(labels != k, labels == k) for k in range(3)], forms[-1](X)]
    for folds in forms:
        assert cf.cross_apply(lambda a, b: a.sum(), Y, folds, combine=list) == [Y[train].sum() for train, _ in pairs]


@pytest.mark.parametrize(
    ("f", "data", "folds", "error", "message"),
    [
        (second, (X, Y[1:]), 3, ValueError, r"unequal lengths \[30, 29\]"),
        (second, {"a": 1}, 3, TypeError, "dict has no rows"),
        (second, X, 31, ValueError, "at most 30 folds"),
        (second, X, 1, ValueError, "k=1"),
        (second, X, 2.5, TypeError, "does not describe folds"),
        (second, X, [0, 1], ValueError, "length 2"),
        (second, X, [([0], [30])], ValueError, "fold 0 is out of range"),
        (second, X, [([], [1])], ValueError, "no rows to train"),
        (second, X, cf.kfold(3)(Y[:9]), ValueError, "made for 9 rows"),
        (second, X, [([0], [1]), ([0, 2], [2])], cf.LeakError, "fold 1 has row 2"),
        (Ridge(), X, 3, TypeError, "learner()"),
        (lambda a, b: b[1:], X, 3, ValueError, "fold 0, f returned 9 rows for the 10"),
        (lambda a, b: 1.0, X, 3, TypeError, "combine=list"),
        (lambda a, b: b[::-1], pd.Series(Y), 3, ValueError, "fold 0.*another order"),
        (lambda a, b: b.to_frame(b.index[0]), pd.Series(Y), 3, ValueError, "other columns in fold 1"),
        (lambda a, b: (b[0], b[1][::-1]), (Y, pd.Series(Y)), 3, ValueError, "another order"),
        (lambda a, b: 1 / 0, X, 3, ZeroDivisionError, "In fold 0"),
        (cf.mean(), pd.DataFrame(X), 3, TypeError, "cf.Task"),
    ],
)
def test_bad_input_is_named(f, data, folds, error, message):
    with pytest.raises(error, match=message):
        cf.cross_apply(f, data, folds)


def test_an_error_on_a_worker_keeps_its_type_and_names_the_fold():
    with cf.config(n_jobs=2), pytest.raises(KeyError, match="In fold 1"):
        cf.cross_apply(lambda a, b: {0: [0]}[b[0]], [0, 1], cf.leave_one_out())


@pytest.mark.parametrize(
    "folds", [np.arange(30) % 4, model_selection.KFold(4), cf.kfold(4, group=None), cf.bootstrap(group=None)]
)
def test_folds_from_any_source_may_not_split_a_group_or_see_the_future(folds):
    with pytest.raises(cf.LeakError, match=r"fold \d has group 'N\d' on both sides"):
        cf.cross_apply(cf.mean(), cf.Task(X, Y, group=[f"N{i // 3}" for i in range(30)]), folds)
    with pytest.raises(cf.LeakError, match="future"):
        cf.cross_apply(cf.mean(), cf.Task(X, Y, time=np.arange(30)), folds)


def test_training_on_the_present_is_a_leak():
    with pytest.raises(cf.LeakError, match="present"):
        cf.cross_apply(cf.mean(), cf.Task(X, Y, time=np.arange(30) // 2), [(np.arange(5), np.arange(5, 30))])


def test_kfold_balances_classes_numbers_and_group_sizes():
    random = np.random.default_rng(0)
    rare, numbers = random.permutation(1000) < 20, random.lognormal(size=1000)
    assert [rare[fold.apply].sum() for fold in cf.kfold(10)(cf.Task(numbers, rare))] == [2] * 10
    medians = [np.median(numbers[fold.apply]) for fold in cf.kfold(5, strata=numbers)(numbers)]
    assert np.ptp(medians) < 0.03
    sizes = [len(fold.apply) for fold in cf.kfold(5, group=(numbers * 30).astype(int))(numbers)]
    assert max(sizes) < 1.3 * min(sizes)


def test_seeds_and_repeats_give_other_folds():
    task = cf.Task(X, Y)
    applied = [tuple(fold.apply) for plan in (cf.kfold(3, repeats=2), cf.kfold(3, seed=1)) for fold in plan(task)]
    assert len(set(applied)) == 9


def test_time_folds_keep_their_gap_and_window_in_any_row_order():
    days = pd.Series(pd.date_range("2020-01-01", periods=60, tz="Europe/Paris").repeat(2)).sample(
        frac=1, random_state=0
    )
    folds = cf.time_folds(3, time="day", gap="2D", window=pd.Timedelta(days=5))(days.to_frame("day"))
    for train, apply in folds:
        lags = (days.iloc[apply].min() - days.iloc[train]).dt.days
        assert sorted(lags) == [3, 3, 4, 4, 5, 5, 6, 6, 7, 7]
        assert len(apply) == 30
    for options, message in (
        ({"gap": 2}, "no unit"),
        ({"gap": "-1D"}, "negative"),
        ({"gap": "99D"}, "no earlier rows"),
    ):
        with pytest.raises(ValueError, match=message):
            cf.time_folds(3, time=days, **options)(days)


def test_groups_that_come_back_in_time_ask_for_time_alone():
    task = cf.Task(X, Y, time=np.arange(30), group=np.arange(30) % 3)
    for call in (lambda: cf.cross_apply(cf.mean(), task), lambda: (cf.treat() >> cf.mean()).fit(task)):
        with pytest.raises(ValueError, match="give time alone"):
            call()


def test_holdout_and_bootstrap_draw_what_they_say():
    classes = np.arange(100) < 20
    assert classes[cf.holdout(0.25, strata=classes)(classes).covered].tolist().count(True) == 5
    for train, apply in cf.bootstrap(3, fraction=0.5, replace=False, strata=classes)(classes):
        assert len(set(train)) == len(apply) == 50
        assert classes[train].sum() == 10
    assert len({classes[fold.train].sum() for fold in cf.bootstrap(9)(cf.Task(np.zeros(100), classes))}) > 1


def test_leave_one_out_makes_folds_only_when_asked():
    folds = cf.leave_one_out()(np.zeros(1_000_000))
    assert len(folds) == len(folds.covered) == 1_000_000
    assert folds[-1].apply.tolist() == [999_999]


def test_hooks_settle_and_shortcut():
    class Dummies:
        columns = None

        def __call__(self, a, b):
            return pd.get_dummies(b).reindex(columns=self.columns, fill_value=False)

        def settle(self, data):
            settled = Dummies()
            settled.columns = sorted(set(data))
            return settled

    assert cf.cross_apply(Dummies(), pd.Series(list("abcd")), 2).to_numpy().tolist() == np.eye(4, dtype=bool).tolist()
    Dummies.shortcut = lambda self, data, folds: ["quick"] * len(folds)
    assert cf.cross_apply(Dummies(), pd.Series(list("abcd")), 2, combine=list) == ["quick", "quick"]


@pytest.mark.parametrize(("overlap", "n_jobs", "split"), [(False, 1, 5), (True, 1, 0), (True, 2, 1)])
def test_parts_that_overlap_run_only_where_workers_would_idle(overlap, n_jobs, split):
    class Ends:
        def __call__(self, a, b):
            return "whole", min(a), max(a)

        def parts(self):
            return Parts([lambda a, b: min(a), lambda a, b: max(a)], lambda ends: ("split", *ends), overlap=overlap)

    with cf.config(n_jobs=n_jobs):
        how, low, high = zip(*cf.cross_apply(Ends(), list(range(5)), cf.leave_one_out(), combine=list))
    assert how == ("whole",) * (5 - split) + ("split",) * split
    assert (low, high) == ((1, 0, 0, 0, 0), (4, 4, 4, 4, 3))


def test_combine_iter_works_on_a_fold_only_when_asked():
    called = []
    results = cf.cross_apply(lambda a, b: called.append(b) or b, [1, 2, 3], cf.leave_one_out(), combine=iter)
    assert next(results) == [1]
    assert called == [[1]]


def test_progress_shows_only_to_someone_watching_and_moves_inside_a_long_fit(capsys, monkeypatch):
    import sys
    import time

    from crossfn.core import progress

    def waits_to_be_seen(train, held):
        cf.bag(cf.mean(), 7).fit(train)
        shown = ""
        for _ in range(500):
            shown += capsys.readouterr().err
            if "7 steps" in shown:
                break
            time.sleep(0.02)
        return shown

    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(progress, "DELAY", 0)
    monkeypatch.setattr(progress, "REFRESH", 0.01)
    cf.cross_apply(cf.mean(), cf.Task(X, Y))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with cf.config(progress=False):
        cf.cross_apply(cf.mean(), cf.Task(X, Y))
    assert capsys.readouterr().err == ""
    (shown,) = cf.cross_apply(waits_to_be_seen, cf.Task(X, Y), cf.holdout(), combine=list)
    assert "0/1" in shown
    assert "7 steps" in shown


def test_a_groupless_splitter_gets_no_groups_to_warn_about():
    with warnings.catch_warnings(action="error"):
        assert len(cf.cross_apply(cf.mean(), cf.Task(X, Y, group=np.arange(30) // 10), model_selection.KFold(3))) == 30
