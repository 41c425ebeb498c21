import decimal
import hashlib
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import crossfn as cf
from crossfn.testing import assert_same
from crossfn.treatments.document import checksum

STORED = Path(__file__).parent / "reference" / "treatment_v1.json"
STORED_2 = STORED.with_name("treatment_v2.json")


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
    assert {str({"integer": str(2**60)}), "2.5", "1", "x"} <= {
        str(v) for f in json.loads(loaded.to_json())["treatment"]["fields"] for v in f["reader"].get("levels", ())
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
        (lambda text: text.replace('"version": 1', '"version": 3'), "version 3.*Upgrade"),
    ],
)
def test_a_damaged_or_newer_document_is_refused(damage, message):
    with pytest.raises(ValueError, match=message):
        cf.Treatment.from_json(damage(STORED.read_text()))


def resealed(text, old, new):
    document = json.loads(text.replace(old, new))
    return json.dumps(document | {"sha256": checksum(document["treatment"])})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"part": "month"', '"part": "__class__"', "role is unknown"),
        ('"thousands": ","', '"thousands": "]*)*["', "separators are unknown"),
        ('"order": "%d %m %Y"', '"order": "%c"', "order is unknown"),
    ],
)
def test_a_document_cannot_choose_what_is_called(old, new, message):
    with pytest.raises(ValueError, match=message):
        cf.Treatment.from_json(resealed(STORED_2.read_text(), old, new))


def written_table(rows):
    at = np.arange(rows)
    typed = table(rows)
    return typed.assign(
        fee=[f"${500 * n + 0.25:,.2f}" if n % 9 else "on request" for n in at],
        power=[f"{n % 40},5 kW" for n in at],
        born=typed["when"].dt.strftime("%d/%m/%Y"),
        seen=typed["when"].astype(str),
        opens=[f"{n % 12 + 1}:30 {'AP'[n % 2]}M" for n in at],
        week=at // 2,
    )


def fitted_to_text():
    task = cf.Task(written_table(70), np.arange(70) % 5 + np.cos(np.arange(70)), categorical=[7], time="week")
    with pytest.warns(cf.DataWarning, match="on request"):
        return cf.treat(collar="auto", interactions=[("text", 7)]).fit(task)


def test_spellings_baselines_and_the_time_round_trip():
    treatment = fitted_to_text()
    loaded = cf.Treatment.from_json(treatment.to_json())
    later = written_table(90)[40:]
    assert_same(loaded(later), treatment(later), "It changed.")
    assert_same(loaded.drift(later), treatment.drift(later), "The baselines changed.")
    assert_same(loaded.readings(), treatment.readings(), "The readings changed.")


def test_a_stored_version_2_document_opens_whole(reference):
    treatment = cf.Treatment.from_json(STORED_2.read_text())
    later = written_table(90)[40:]
    assert_same(treatment(later).reset_index(drop=True), reference("treatment_v2"), "It changed.", 1e-12)
    assert treatment.drift(later).loc["fee", "missing_in_training"] == pytest.approx(8 / 70)
    with pytest.raises(ValueError, match="the task's time"):
        treatment(later.drop(columns="week"))


def test_version_1_has_no_baselines_and_is_written_again_as_version_2():
    old = cf.Treatment.from_json(STORED.read_text())
    assert_same(old(table(3).assign(text="A")), old(table(3).assign(text="new")), "It matches text loosely now.")
    drift = old.drift(table(90).assign(text="new"))
    assert drift.loc["text", "unseen"] == 1
    assert drift["unseen_in_training"].isna().all()
    assert_same(cf.Treatment.from_json(old.to_json())(table(90)), old(table(90)), "It changed.")


def as_javascript_writes(text):
    """Every number by way of a float, whole ones with no point, and no sign on a zero."""

    def number(written):
        value = float(written)
        return int(decimal.Decimal(repr(value))) if value.is_integer() else value

    return json.dumps(json.loads(text, parse_int=number, parse_float=number))


def as_version_1(treatment):
    content = json.loads(re.sub(r'{"integer": "(\d+)"}', r"\1", treatment.to_json()))["treatment"]
    canonical = json.dumps(json.loads(json.dumps(content), parse_int=float), sort_keys=True)
    sha256 = hashlib.sha256(canonical.encode()).hexdigest()
    return json.dumps({"format": "crossfn.Treatment", "version": 1, "sha256": sha256, "treatment": content})


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("apart", [1, 10**6])
def test_long_ids_that_went_through_floats_give_the_same_codes_or_are_refused(version, apart):
    x = pd.DataFrame({"id": 123456789012345678 + apart * (np.arange(30) % 3)})
    treatment = cf.treat().fit(cf.Task(x, np.arange(30) % 3 + 0.5, categorical="id"))
    text = as_javascript_writes(treatment.to_json() if version == 2 else as_version_1(treatment))
    if (version, apart) == (1, 1):
        with pytest.raises(ValueError, match="long ids have been rounded"):
            cf.Treatment.from_json(text)
    else:
        assert_same(cf.Treatment.from_json(text)(x[1:]), treatment(x[1:]), "They changed.")


@pytest.mark.parametrize("version", [1, 2])
def test_a_document_with_a_negative_zero_opens_after_reformatting(version):
    x = pd.DataFrame({"a": [-0.0] * 5 + [*range(1, 6)], "b": [0.0] * 5 + [*range(1, 6)]})
    treatment = cf.treat(collar=0.2).fit(cf.Task(x))
    text = treatment.to_json() if version == 2 else as_version_1(treatment)
    assert "-0.0" in text
    for rewritten in (as_javascript_writes(text), text.replace("-0.0", "-0")):
        assert_same(cf.Treatment.from_json(rewritten)(x), treatment(x), "It changed.")
