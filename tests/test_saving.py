"""Saved models: they predict the same, hold only data, and are refused clearly when they cannot be read."""

import datetime
import decimal
import json
import pickle
import random
import uuid
import zipfile
from pathlib import Path

import attrs
import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

import crossfn as cf
from crossfn.scoring.losses import Squared
from crossfn.storage import files, kinds, packing
from crossfn.testing import assert_same, example_task, learners, tasks
from tests import stored_models

pytestmark = pytest.mark.filterwarnings("ignore::crossfn.DataWarning")
REFERENCE = Path(__file__).parent / "reference"
CATBOOST = {"iterations": 5, "silent": True, "allow_writing_files": False, "thread_count": 1}
BOOSTERS = {
    "lightgbm": (lightgbm.LGBMRegressor, lightgbm.LGBMClassifier, {"n_estimators": 5, "verbose": -1, "min_data": 3}),
    "xgboost": (xgboost.XGBRegressor, xgboost.XGBClassifier, {"n_estimators": 5}),
    "catboost": (catboost.CatBoostRegressor, catboost.CatBoostClassifier, CATBOOST),
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("saved") / "model.crossfn"


def check_round_trip(model, x, path):
    cf.save(model, path)
    loaded, written = cf.load(path), path.read_bytes()
    assert_same(loaded(x[:1]), model(x[:1]), "The loaded model differs.")
    for theirs, ours in zip(*(stored_models.tables(one, x).values() for one in (loaded, model)), strict=True):
        assert_same(theirs, ours, "The loaded model differs.")
    assert repr(loaded) == repr(model)
    cf.save(loaded, path)
    assert_same(cf.load(path)(x), model(x), "The model differs once it is saved again.")
    return loaded, written


def endings(task):
    last_steps = [lambda one: one, cf.conformal]
    if task.classes:
        last_steps.append(lambda one: one >> cf.calibrate())
    if len(task.classes) == 2:
        last_steps.append(lambda one: one >> cf.threshold(0.3))
    return st.sampled_from(last_steps)


@settings(max_examples=30)
@given(tasks(messy=True), learners(), st.data())
def test_any_composition_predicts_the_same_once_loaded(path, task, learner, data):
    model = data.draw(endings(task))(learner).fit(task)
    check_round_trip(model, example_task(seed=1, roles=["time"], messy=True).table, path)


def test_that_law_catches_a_format_that_rounds(monkeypatch, path):
    monkeypatch.setattr("crossfn.storage.arrays.narrowest", lambda values: values.astype(np.float32))
    task = example_task()
    with pytest.raises(AssertionError, match="loaded model differs"):
        check_round_trip(cf.linear().fit(task), task.x, path)


@pytest.mark.parametrize("name", stored_models.LEARNERS)
def test_each_learner_predicts_the_same_once_loaded(name, path):
    model = stored_models.fitted(name)
    loaded, _ = check_round_trip(model, stored_models.given(name, stored_models.table(40, seed=1)), path)
    if hasattr(model, "leaderboard"):
        assert loaded.leaderboard.attrs == model.leaderboard.attrs
        assert loaded.members.keys() == model.members.keys()


@pytest.mark.parametrize("name", stored_models.LEARNERS)
def test_a_model_stored_in_version_1_opens_whole(name):
    with zipfile.ZipFile(REFERENCE / "models_v1.zip") as archive:
        expected = json.loads(archive.read(f"{name}.json"))
        try:
            model = stored_models.opened(archive.read(f"{name}.crossfn"))
        except ImportError as too_old:
            pytest.skip(str(too_old))
        x = stored_models.given(name, pd.read_csv(archive.open("table.csv")))
    found = stored_models.described(model, x)
    assert found.keys() == expected.keys()
    for part in found:
        assert_same(pd.DataFrame(**found[part]), pd.DataFrame(**expected[part]), f"Its {part} differ.", 1e-6)


def fields_of(kind):
    return [field.alias for field in attrs.fields(kind)] if attrs.has(kind) else list(kind._fields)


def test_the_fields_are_those_that_version_1_stored():
    """If this fails, files exist with the old fields. Give the format a new version, and migrate their records."""
    stored = {}
    with zipfile.ZipFile(REFERENCE / "models_v1.zip") as archive:
        for name in archive.namelist():
            if name.endswith(".crossfn"):
                records = json.loads(zipfile.ZipFile(archive.open(name)).read(files.RECORDS))
                stored |= {kind: list(fields) for kind, fields in records if kind not in packing.PACKINGS}
    assert stored == {name: fields_of(kind) for name, kind in kinds.KINDS.items()}


def test_every_model_can_be_stored_unless_it_holds_foreign_code():
    def below(kind):
        return {kind}.union(*map(below, kind.__subclasses__()))

    ours = {kind.__name__ for kind in below(cf.Model) if kind.__module__.startswith("crossfn.")}
    bases = {"Model", "Predictor", "Cumulative", "TreeSum", "Weighted", "FromProbabilities"}
    only_for_judging = {"_Report", "_WithChoices"}
    stored = {kind.__name__ for kind in kinds.KINDS.values()}
    assert ours - bases - only_for_judging - stored == {"Custom", "Transformed"}


@pytest.mark.parametrize("library", BOOSTERS)
@pytest.mark.parametrize("kind", ["regression", "binary", "multiclass"])
def test_a_booster_is_stored_in_its_own_format(library, kind, path):
    regressor, classifier, options = BOOSTERS[library]
    booster = (regressor if kind == "regression" else classifier)(**options)
    task, new = example_task(size=90, kind=kind, messy=True), example_task(seed=1, messy=True).x
    check_round_trip(booster_model := cf.learner(booster).fit(task), new, path)
    assert booster_model.readings().loc["level", "read_as"] == "levels"
    members = [cf.path(booster, at=[2, 5]), cf.stop_early(booster, folds=2), cf.linear(1.0)]
    check_round_trip((cf.treat() >> cf.stack(members, cf.linear(1.0), folds=2)).fit(task), new, path)


@pytest.mark.parametrize(
    "booster",
    [
        lightgbm.LGBMRegressor(n_estimators=80, learning_rate=0.9, early_stopping_round=2, verbose=-1, min_data=3),
        lightgbm.LGBMRegressor(n_estimators=5, objective=lambda y, f: (f - y, np.ones(len(y))), verbose=-1, min_data=3),
        lightgbm.LGBMClassifier(n_estimators=5, objective="multiclassova", verbose=-1, min_data=3),
        xgboost.XGBRegressor(n_estimators=80, learning_rate=0.9, early_stopping_rounds=2),
        xgboost.XGBRegressor(n_estimators=5, missing=0.0),
        xgboost.XGBRegressor(n_estimators=5, booster="gblinear"),
        xgboost.XGBClassifier(n_estimators=5, objective="multi:softmax"),
        xgboost.XGBRegressor(n_estimators=5, objective=lambda y, f: (f - y, np.ones(len(y)))),
        xgboost.XGBRegressor(n_estimators=5, objective="count:poisson", booster="dart"),
        xgboost.XGBRFClassifier(n_estimators=5),
        catboost.CatBoostRegressor(**CATBOOST, loss_function="Poisson"),
        catboost.CatBoostClassifier(**CATBOOST, loss_function="MultiClassOneVsAll"),
    ],
    ids=lambda booster: type(booster).__name__,
)
def test_a_boosters_settings_that_change_its_predictions_are_kept(booster, path):
    task = example_task(size=200, kind="multiclass" if hasattr(booster, "predict_proba") else "regression")
    task = task.with_x(task.x.round()) if task.classes else task.with_x(task.x.round()).with_outcome(task.y.abs())
    check_round_trip(cf.learner(booster).fit(task), task.x, path)


@pytest.mark.parametrize(
    "labels",
    [
        [True, False],
        [1, "one"],
        [0.5, np.inf],
        [(1, 2), (3, "a")],
        [decimal.Decimal("1.10"), decimal.Decimal("2")],
        [datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)],
        [uuid.UUID(int=1), uuid.UUID(int=2)],
        [datetime.time(1), datetime.time(2)],
        [b"a", b"\xff"],
        ["é", 'a"\\\0'],
        [2**70, 2**63 + 1],
        list(pd.date_range("2020", periods=2, tz="Europe/Oslo")),
        list(pd.period_range("2020", periods=2, freq="Q")),
        list(pd.interval_range(0, 2)),
        list(pd.to_timedelta([1, 2], unit="ns")),
    ],
    ids=lambda labels: type(labels[0]).__name__,
)
def test_any_label_survives_as_a_level_and_as_a_name(labels, path):
    values = pd.Series(labels * 20, dtype=object)
    x = pd.concat([values, pd.Series(np.arange(40.0))], axis=1).set_axis(pd.Index(["c", labels[0]], object), axis=1)
    task = cf.Task(x, pd.Series(np.arange(40) % 2 + 0.5, name="y"), categorical="c")
    model = (cf.treat(codes=["impact", "clean"]) >> cf.linear(1.0)).fit(task)
    loaded, _ = check_round_trip(model, x, path)
    assert loaded.predict(x)[:2].round(1).tolist() == [0.5, 1.5]


@pytest.mark.parametrize(
    "y",
    [
        pd.Series([True, False] * 20, dtype="boolean"),
        pd.Series([3, 7] * 20, dtype="Int64"),
        pd.Series(pd.Categorical(["low", "high"] * 20, ["low", "high"], ordered=True)),
        pd.Series(["a", "b"] * 20, dtype="string"),
        pd.Series(pd.cut([0, 1] * 20, 2)),
    ],
    ids=lambda y: str(y.dtype),
)
def test_the_classes_come_back_as_they_were(y, path):
    x = np.arange(40.0)[:, None] % 2
    model = cf.tree(1).fit(cf.Task(x, y, kind="classification"))
    cf.save(model, path)
    pd.testing.assert_series_equal(cf.load(path).predict(x), model.predict(x))


def test_an_older_booster_is_not_given_a_newer_ones_model(path, monkeypatch):
    cf.save(cf.learner(xgboost.XGBRegressor(n_estimators=2)).fit(example_task()), path)
    monkeypatch.setattr(xgboost, "__version__", "2.1.4")
    with pytest.raises(ImportError, match='pip install "xgboost>=3'):
        cf.load(path)


def test_a_model_of_a_sparse_table_survives(path):
    x = sparse.random(60, 30, density=0.2, format="csr", random_state=0)
    model = cf.super_learner([cf.linear(1.0), cf.forest(3)]).fit(cf.Task(x, x.sum(axis=1).A1))
    cf.save(model, path)
    assert_same(cf.load(path)(x), model(x), "The loaded model differs.")


def test_a_loaded_model_is_judged_as_the_original(path):
    task, held = example_task(size=90, messy=True), example_task(seed=1, messy=True)
    model = (cf.treat() >> cf.super_learner([cf.linear(1.0), cf.tree(2)], loss="absolute")).fit(task)
    loaded, _ = check_round_trip(model, held.x, path)
    assert_same(cf.evaluate(loaded, held), cf.evaluate(model, held), "They are judged differently.")
    assert_same(cf.importance(loaded, held), cf.importance(model, held), "They are judged differently.")


def test_a_file_does_not_grow_with_the_training_rows_and_equal_models_give_equal_files(path):
    learner = cf.treat() >> cf.stack([cf.linear(1.0), cf.tree(2)], cf.linear(1.0)) >> cf.calibrate()
    written = []
    for rows in (200, 200, 20_000):
        task = example_task(size=rows, kind="binary")
        written.append(check_round_trip(learner.fit(task), task.x[:9], path)[1])
    assert written[0] == written[1]
    assert len(written[2]) < 1.2 * len(written[0])


class Mine(Squared):
    pass


def fit_by_hand(train):
    return lambda x: np.zeros(len(x))


@pytest.mark.parametrize(
    ("learner", "name"),
    [
        (cf.learner(Ridge()), "a Ridge"),
        (StandardScaler() >> cf.linear(), "the step StandardScaler"),
        (cf.learner(fit_by_hand), "the function fit_by_hand"),
        (cf.boost(steps=2, loss=Mine()), "the loss Mine"),
        (cf.learner(type("Mine", (lightgbm.LGBMRegressor,), {})(verbose=-1)), "a Mine"),
    ],
)
def test_foreign_code_is_refused_by_name_and_the_old_file_stays(learner, name, tmp_path):
    (tmp_path / "model").write_text("old")
    with pytest.raises(TypeError, match=f"cannot store {name}.*use pickle"):
        cf.save(learner.fit(example_task()), tmp_path / "model")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("model", "old")]


def test_a_full_disk_leaves_the_old_file(monkeypatch, tmp_path):
    def full(_):
        raise OSError("No space left on device")

    (tmp_path / "model").write_text("old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        cf.save(cf.mean().fit(example_task()), tmp_path / "model")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("model", "old")]


def test_saving_again_keeps_a_files_permissions_and_a_link_to_it(tmp_path):
    file, link = tmp_path / "model", tmp_path / "latest"
    file.touch(0o600)
    link.symlink_to(file)
    cf.save(cf.mean().fit(example_task()), link)
    assert link.is_symlink()
    assert isinstance(cf.load(file), cf.Model)
    assert file.stat().st_mode & 0o777 == 0o600
    with pytest.raises(IsADirectoryError, match="is a folder"):
        cf.save(cf.load(file), tmp_path)


def test_a_learner_or_a_missing_folder_gets_its_remedy(tmp_path):
    with pytest.raises(TypeError, match=r"Pass learner.fit\(task\)"):
        cf.save(cf.linear(), tmp_path / "model")
    with pytest.raises(FileNotFoundError, match="no folder"):
        cf.save(cf.mean().fit(example_task()), tmp_path / "absent" / "model")


@pytest.fixture(scope="module")
def members(path):
    learner = cf.treat() >> cf.stack([cf.linear(1.0), cf.forest(2), cf.hist_boost(3)], cf.linear(1.0), folds=2)
    cf.save(cf.conformal(learner, folds=2).fit(example_task(size=80, messy=True)), path)
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(path, members, **header):
    """With a checksum that fits, as if a faulty program had written it."""
    content = {name: data for name, data in members.items() if name != files.HEADER}
    header = json.loads(members[files.HEADER]) | {"sha256": files.checksum(content)} | header
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in {files.HEADER: json.dumps(header), **content}.items():
            archive.writestr(name, data)
    return path


def test_a_newer_or_oversized_file_is_refused_before_it_is_read(members, path, monkeypatch):
    monkeypatch.setattr(files, "checksum", lambda _: "unread")
    with pytest.raises(ValueError, match=r"version 2, which is newer.*Upgrade crossfn"):
        cf.load(rewritten(path, members, version=2))
    monkeypatch.setitem(files.MOST_BYTES, "all", 1000)
    with pytest.raises(ValueError, match="too large.*limit is 1,000"):
        cf.load(rewritten(path, members))
    with pytest.raises(ValueError, match="too large"):
        cf.save(cf.forest(9).fit(example_task()), path)


class Loud:
    def __reduce__(self):
        return pytest.fail, ("It was unpickled.",)


@pytest.mark.parametrize(
    "records",
    [
        [["os.system", {"command": "true"}]],
        [["booster", {"name": "train", "model": "", "settings": {}, "release": [0, 0]}]],
        [["steps", {"before": {"constant": "eval"}, "last": None}]],
        [["steps", {"before": {"array": ["uint8", 0, [1], "object"]}, "last": None}]],
        [["steps", {"before": {"record": 0}, "last": None}]],
    ],
)
def test_a_file_cannot_choose_what_is_called(members, path, records):
    with pytest.raises(ValueError, match="damaged"):
        cf.load(rewritten(path, members | {files.RECORDS: json.dumps(records).encode()}))


def test_a_pickle_is_not_opened(path):
    path.write_bytes(pickle.dumps(Loud()))
    with pytest.raises(ValueError, match="no saved model"):
        cf.load(path)


def check_damage(load, members, path):
    """Cut, flipped and zeroed bytes give the message, or else lay where they change nothing."""
    whole, chance, x = rewritten(path, members).read_bytes(), random.Random(0), example_task(messy=True).x[:5]
    expected, refused = cf.load(path)(x), 0
    for _ in range(300):
        at = chance.randrange(len(whole))
        damage = chance.choice([b"", bytes([whole[at] ^ 1 << chance.randrange(8)]), bytes(9)])
        path.write_bytes(whole[:at] + damage + (whole[at + len(damage) :] if damage else b""))
        try:
            found = load(path)(x)
        except Exception as error:
            assert str(error).startswith((repr(str(path)), "The model is too large")), "an unclear error"
            refused += 1
        else:
            assert_same(found, expected, "Damage went unnoticed.")
    assert refused > 250


def test_damage_gives_only_clear_errors(members, path):
    check_damage(cf.load, members, path)


def test_that_law_catches_a_loader_that_passes_errors_on(members, path):
    with pytest.raises(AssertionError, match="an unclear error"):
        check_damage(lambda path: files._read(zipfile.ZipFile(path)), members, path)


def test_records_that_were_written_wrongly_load_or_give_the_message(members, path):
    chance, refused = random.Random(0), 0
    wrong = [None, -1, 10**30, "x", [], {}, {"record": 10**6}, {"array": ["int8", 0, [10**12], "int64"]}, 0.5]
    for _ in range(300):
        records = json.loads(members[files.RECORDS])
        _, fields = chance.choice([record for record in records if record[1]])
        fields[chance.choice([*fields, "extra"])] = chance.choice(wrong)
        try:
            assert isinstance(
                cf.load(rewritten(path, members | {files.RECORDS: json.dumps(records).encode()})), cf.Model
            )
        except ValueError as error:
            assert "is damaged" in str(error)
            refused += 1
    assert refused > 100
