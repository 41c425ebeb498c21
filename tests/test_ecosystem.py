"""polars, Dask, imports and extras."""

import os
import subprocess
import sys
import time

import joblib
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster, get_worker

import crossfn as cf
from crossfn.sklearn import Transformer
from crossfn.testing import assert_same

HOUSES = cf.datasets.houses(300)
POLARS = pl.from_pandas(HOUSES)


def test_cross_apply_takes_and_gives_polars():
    def centred(a, b):
        assert isinstance(a, pl.DataFrame)
        return b.select(pl.col("price") - a["price"].mean())

    expected = cf.cross_apply(lambda a, b: b[["price"]] - a["price"].mean(), HOUSES, cf.kfold(group="zip"))
    assert_same(cf.cross_apply(centred, POLARS, cf.kfold(group="zip")).to_pandas(), expected, "They differ.", 1e-9)
    assert cf.cross_apply(lambda a, b: b, POLARS).equals(POLARS)
    for f in (lambda a, b: b["price"], lambda a, b: b["price"].to_numpy()):
        for folds in (3, cf.kfold(repeats=2)):
            assert cf.cross_apply(f, POLARS, folds).to_list() == HOUSES["price"].tolist()
    with pytest.raises(TypeError, match="collect"):
        cf.cross_apply(centred, POLARS.lazy())


@pytest.mark.parametrize("text", [pl.String, pl.Categorical])
@pytest.mark.parametrize("outcome", ["price", "dear"])
def test_tasks_and_models_give_the_same_numbers_for_polars(text, outcome):
    table = POLARS.with_columns(pl.col("style").cast(text), pl.col("sold").dt.date(), dear=pl.col("price") > 300)
    houses, learner = HOUSES.assign(dear=HOUSES["price"] > 300), cf.treat() >> cf.linear(1.0)
    ours, expected = (learner.fit(cf.Task(x, outcome, categorical="zip", group="agent")) for x in (table, houses))
    assert isinstance(ours(table), pl.DataFrame)
    assert isinstance(ours.predict(table), pl.Series)
    assert ours(table).to_numpy() == pytest.approx(expected(houses).to_numpy())
    assert ours.predict(table).to_list() == pytest.approx(expected.predict(houses).tolist())


def test_polars_reaches_the_transformer_and_long_codes_stay_apart():
    x = pl.DataFrame({"id": [2**60, 2**60 + 1, None] * 10})
    transformer = Transformer(cf.treat(codes="impact", smoothing=0), categorical="id").set_output(transform="polars")
    assert transformer.fit_transform(x, pl.Series([1.0, 2.0, 3.0] * 10))["id_impact"][:3].to_list() == [-1, 0, 1]


@pytest.fixture
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as local, Client(local) as client:
        yield client


def test_fits_run_on_a_dask_cluster_that_gets_the_table_once_and_may_lose_a_worker(cluster, monkeypatch, tmp_path):
    task = cf.Task(cf.datasets.houses(2000), "price", categorical="zip")
    learner = cf.treat() >> cf.super_learner([cf.linear(), cf.forest(5), cf.stop_early(cf.boost(steps=3), 2)])
    expected, sent = learner.fit(task), []

    def counting(self, protocol):
        sent.append(len(self))
        return object.__reduce_ex__(self, protocol)

    def dies_once(a, b):
        time.sleep(0.05)
        if 7 in b.index and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return b.y - a.y.mean()

    with joblib.parallel_config(backend="dask"):
        assert_same(learner.fit(task)(task.x), expected(task.x), "The cluster changed the result.", 1e-9)
        monkeypatch.setattr(cf.Task, "__reduce_ex__", counting, raising=False)
        where = cf.cross_apply(lambda a, b: (time.sleep(0.05), get_worker().address)[1], task, 20, combine=set)
        assert where == set(cluster.nthreads())
        assert sent == [2000]
        survived = cf.cross_apply(dies_once, task, 20)
    assert (tmp_path / "died").exists()
    pd.testing.assert_series_equal(survived, cf.cross_apply(dies_once, task, 20))


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)


def test_importing_loads_nothing_heavy():
    heavy = "sklearn", "scipy", "matplotlib", "joblib", "polars", "hypothesis"
    assert python(f"import sys, crossfn; print([name for name in {heavy} if name in sys.modules])").stdout == "[]\n"


@pytest.mark.parametrize(
    ("missing", "use", "extra"),
    [
        ("matplotlib", "import crossfn.plots", "plot"),
        ("hypothesis", "import crossfn.testing", "test"),
        ("narwhals", "import polars, crossfn; crossfn.Task(polars.DataFrame({'x': [1]}))", "polars"),
    ],
)
def test_a_missing_extra_says_what_to_install(missing, use, extra):
    assert f'pip install ".[{extra}]"' in python(f"import sys; sys.modules[{missing!r}] = None; {use}").stderr


def test_every_public_name_has_a_doctest():
    assert [name for name in cf.__all__ if ">>>" not in (getattr(cf, name).__doc__ or "")] == ["datasets"]
