"""Real cohorts, against counts made from the same files with pandas."""

import json
import tomllib

import numpy as np
import pandas as pd
import pytest
import tomli_w

from riskcore import cli
from riskcore.errors import CohortError
from riskcore.io import CohortSpec, from_files, from_frames, load
from riskcore.io.examples import SPECS
from riskcore.io.suggestion.roles import suggest
from tests.cohort_files import (
    ANSWERS,
    TWICE_AT_ONE_TIME,
    assert_same,
    assert_sound,
    catalog,
    change,
    public,
    settled,
)
from tests.support import ROOT, dataset, shared, shared_files


def roles_of(name, files):
    mean = {"duplicates": "mean"} if name in TWICE_AT_ONE_TIME else {}
    return settled(files, ANSWERS[name], **mean)


def imported(*names, **corrections):
    files = public(*names)
    name = next(name for name in ANSWERS if names[0] in catalog(name)["files"])
    data = from_files(CohortSpec(**roles_of(name, files) | corrections), files)
    assert_sound(data.with_everyone())
    return data


@pytest.mark.parametrize("name", ANSWERS)
def test_check_starts_from_the_true_counts(name, tmp_path, capsys):
    about = catalog(name)
    names = about["files"][:1] if name == "stanford_heart" else about["files"]
    roles = roles_of(name, public(*names))
    roles |= {k: str(shared(f"cohorts/{roles[k]}")) for k in ("file", "visits_file") if k in roles}
    (study := tmp_path / "study.toml").write_text(
        tomli_w.dumps({"analysis": "compare", "cohort": roles})
    )
    assert not cli.main(["check", str(study)])
    printed, true = json.loads(capsys.readouterr().out), about["counts"]
    start = [printed["in_file"][key] for key in ("people", "events", "visits")]
    assert printed["to_confirm"] == []
    assert start == [
        true["people"],
        true["events"],
        true.get("visit_rows") or true["observation_rows"],
    ]
    for key in ("people", "events", "visits"):
        assert (
            printed["in_file"][key] - sum(line[key] for line in printed["left_out"]) == printed[key]
        )


def test_the_three_pbc_files_agree_up_to_their_rounding():
    markers = {
        "pbcseq.csv": ["bili", "albumin", "chol"],
        "pbc2.csv": ["serBilir", "albumin", "serChol"],
        "pbcseq_semicolon_dates.csv": [
            "Bilirubin (mg/dl)",
            "Albumin (g/dl)",
            "Cholesterin (mg/dl)",
        ],
    }
    first, *others = (
        imported(f, markers=m, log=m[:1], fixed=[]).cohort for f, m in markers.items()
    )
    assert len(first) == 312 - 28
    for other in others:
        assert_same(first, other, rtol=2e-4)  # ages to two decimals; years of 365.24 days


def test_stata_spss_and_sas_agree():
    first, *others = (
        imported(f"stanford_heart.{kind}", markers=["transplant"]).cohort
        for kind in ("dta", "sav", "sas7bdat")
    )
    assert (len(first), first.status.sum(), first.markers["transplant"].sum()) == (103, 75, 69)
    for other in others:
        assert_same(first, other, rtol=1e-6)  # Stata's file is in single precision


def test_framingham():
    roles = {"markers": ["SYSBP"]}
    data = imported("frmgham2.csv", **roles)
    assert change(data, "prevalent")[:2] == (-161, -161)
    assert (len(data.cohort), (data.cohort.status == 1).sum()) == (4273, 996)
    assert data.cohort.waves.tolist() == [0, 6, 12]
    frame = pd.read_csv(shared("cohorts/frmgham2.csv")).drop_duplicates("RANDID")
    died_first = len(frame.query("CVD == 0 and DEATH == 1 and TIMEDTH <= TIMECVD"))
    assert (data.cohort.status == 2).sum() == died_first


def test_nafld():
    names = catalog("nafld")["files"]
    data = imported(*names, markers=["sbp", "dbp"])
    assert len(data.cohort) == 6287
    notes = " ".join(data.notes)
    assert "'sbp' and 'dbp' are identical" in notes and "implausibly" in notes


def test_a_score_that_only_survivors_have_is_not_suggested():
    data = imported(*catalog("synthea")["files"])
    assert data.cohort.status.sum() >= 12  # of 14 deaths; 2 have a quality-adjusted life score


def test_paquid_has_nobody_measured_at_entry():
    data = imported("paquid.csv", entry="age_init")
    with pytest.raises(CohortError, match="wait_for_baseline"):
        data.summary()
    waited = imported("paquid.csv", entry="age_init", wait_for_baseline=True).cohort
    frame = pd.read_csv(shared("cohorts/paquid.csv")).dropna(subset="MMSE")
    first = frame.sort_values(["ID", "age"]).drop_duplicates("ID").query("agedem > age + 1e-9")
    np.testing.assert_allclose([waited.age, waited.end], [first.age, first.agedem - first.age])


def test_outcomes_simulated_from_age_60_are_seen_as_immortal_time():
    early, right = (imported("landmarking_simulated.csv", **entry) for entry in ({}, {"entry": 60}))
    assert "immortal" in " ".join(early.notes) and "immortal" not in " ".join(right.notes)


@pytest.mark.parametrize("name", [name for name in ANSWERS if name != "stanford_heart"])
def test_only_known_covariates_are_suggested(name):
    about = catalog(name)
    roles = roles_of(name, public(*about["files"]))
    allowed = {c.removeprefix("test=").removesuffix(".t*") for c in about["columns"]["covariates"]}
    suggested = {*roles["markers"], *roles.get("fixed", ())}
    assert "prot.prev" not in suggested
    assert suggested - allowed == (set(roles["markers"]) if name == "synthea" else set())


def test_the_study_files_load():
    for path in shared_files("studies/*.toml"):
        if roles := tomllib.loads(path.read_text()).get("cohort"):
            assert_sound(data := load(CohortSpec(**roles), path.parent))
            assert_same(load(data.spec, path.parent).cohort, data.cohort)


def test_the_shipped_pbc_is_rs():
    shipped = pd.read_csv(ROOT / "riskcore/io/data/pbcseq.csv")
    pd.testing.assert_frame_equal(shipped, dataset("survival", "pbcseq"), rtol=1e-12)
    data = load(SPECS["pbc"])
    assert_same(data.cohort, from_frames(SPECS["pbc"], shipped).cohort)
    assert np.bincount(data.cohort.status).tolist() == [143, 140, 29]
    assert data.cohort.waves[:5].tolist() == [0, 0.5, 1, 2, 3]


def test_the_east_west_example_says_that_it_is_synthetic():
    data = load(SPECS["east_west"])
    assert len(data.cohort) == 1711 and "synthetic" in data.notes[0]
    assert data.cohort.waves.tolist() == [0, 5, 10, 15, 25, 30, 35, 40]


@pytest.mark.parametrize("status", ["CVD", "STROKE", "ANYCHD"])
def test_framinghams_outcomes_are_questioned_with_the_time_of_death(status):
    data = imported("frmgham2.csv", status=status, end_time="TIMEDTH")
    assert "status_and_time" in [doubt.name for doubt in data.doubts]


def test_each_of_framinghams_outcomes_is_offered_with_its_own_time():
    files = public("frmgham2.csv")
    [question] = suggest(files).open
    pairs = {a.settings["status"]: a.settings["end_time"] for a in question.answers}
    times = ["AP", "MI", "MIFC", "CHD", "STRK", "CVD", "DTH", "HYP"]
    statuses = ["ANGINA", "HOSPMI", "MI_FCHD", "ANYCHD", "STROKE", "CVD", "DEATH", "HYPERTEN"]
    assert pairs == {status: f"TIME{time}" for status, time in zip(statuses, times, strict=True)}
    for status, time in pairs.items():
        assert not imported("frmgham2.csv", status=status, end_time=time).doubts, status
