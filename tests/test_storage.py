import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import crossfn as cf
from crossfn.testing import assert_same

STORED = Path(__file__).parent / "reference" / "treatment_v1.json"


def table(rows):
    at = np.arange(rows)
    return pd.DataFrame(
        {
            "text": np.array(["a", "<b>", "é", None, "1"], dtype=object)[at % 5],
            "mixed": np.array([1, 2.5, True, "x", pd.Timestamp(0), np.inf, -3], dtype=object)[at % 7],
            7: 2**60 + at % 4 + (at == 9) * 5,
            "number": np.where(at % 6, np.sin(at) * at, np.nan),
            "when": pd.date_range("2020-03-01", periods=rows, freq="31h", tz="America/New_York"),
            "span": pd.to_timedelta(at, unit="m"),
            "same": 1,
        }
    )


def fitted(**options):
    codes = ["clean", "missing", "indicator", "prevalence", "impact", "deviation"]
    task = cf.Task(table(70), np.arange(70) % 5 + np.cos(np.arange(70)), categorical=[7])
    return cf.treat(codes=codes, **options).fit(task)


EVERY_OPTION = {"rare_count": 1, "collar": 0.05, "scale": True, "interactions": [("text", 7)]}


@pytest.mark.parametrize("options", [{}, EVERY_OPTION])
def test_a_treatment_round_trips_exactly(options):
    treatment = fitted(**options)
    loaded = cf.Treatment.from_json(json.dumps(json.loads(treatment.to_json()), indent=2, sort_keys=True))
    assert_same(loaded(table(90)), treatment(table(90)), "It changed.")
    assert loaded.to_json() == treatment.to_json()
    assert loaded.dropped == treatment.dropped
    assert_same(loaded.variables, treatment.variables, "They changed.")
    assert {2**60, 2.5, "1", "x"} <= {
        v for f in json.loads(loaded.to_json())["treatment"]["fields"] for v in f["reader"].get("levels", ())
    }


def test_a_treatment_of_an_array_round_trips():
    x = np.array([[1, 2.0], [3, np.nan], [4, 6]])
    assert cf.Treatment.from_json(cf.treat().fit(cf.Task(x)).to_json())(x[1:2]).to_numpy().tolist() == [[3, 4, 1]]


def test_a_stored_version_1_document_opens_whole(reference):
    treatment = cf.Treatment.from_json(STORED.read_text())
    assert_same(treatment(table(90)[60:]).reset_index(drop=True), reference("treatment_v1"), "It changed.", 1e-12)
    assert treatment.dropped == {"same": "it is constant"}
    with pytest.warns(cf.InSampleWarning):
        treatment(table(70))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-20], "damaged"),
        (lambda text: "[]", "not a crossfn treatment"),
        (lambda text: text.replace('"training_rows": 70', '"training_rows": 71'), "checksum"),
        (lambda text: text.replace('"sha256"', '"other"'), "lacks 'sha256'"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "version 2.*Upgrade"),
    ],
)
def test_a_damaged_or_newer_document_is_refused(damage, message):
    with pytest.raises(ValueError, match=message):
        cf.Treatment.from_json(damage(STORED.read_text()))


def test_a_document_cannot_choose_what_is_called():
    from crossfn.treatments.storage import _checksum

    document = json.loads(STORED.read_text().replace('"part": "month"', '"part": "__class__"'))
    with pytest.raises(ValueError, match="role is unknown"):
        cf.Treatment.from_json(json.dumps(document | {"sha256": _checksum(document["treatment"])}))
