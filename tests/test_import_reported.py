"""Files that were once misread, kept outside the project, give the results reported as right."""

import tomllib

import numpy as np
import pytest

from riskcore.errors import CohortError
from riskcore.io import CohortSpec, load
from riskcore.io.loading import read_files
from tests.cohort_files import as_suggested
from tests.support import shared, shared_files


def study(folder, name="study.toml", **changes):
    path = shared(f"faults/files/{folder}/{name}")
    return load(CohortSpec(**tomllib.loads(path.read_text())["cohort"] | changes), path.parent)


def opened(folder, pattern):
    return read_files(shared_files(f"faults/files/{folder}/{pattern}"))


def counts(data):
    return [data.summary()[key] for key in ("people", "events", "visits")]


def risk(data, years):
    """By Aalen and Johansen."""
    cohort = data.cohort
    times, at = np.unique(cohort.end, return_inverse=True)
    at_risk = np.bincount(at)[::-1].cumsum()[::-1]
    hazard, of_any = (
        np.bincount(at, who) / at_risk for who in (cohort.status == 1, cohort.status > 0)
    )
    alive_before = np.append(1, np.cumprod(1 - of_any)[:-1])
    return (alive_before * hazard)[times <= years].sum().round(3)


def doubts(data):
    return [doubt.name for doubt in data.unconfirmed]


def test_dates():
    assert study("blank-hides-date-order").cohort.end.round(2).tolist() == [1.79, 1.78, 5.77]
    for file in ("st_tdnnddYY.dta", "st_tm.dta"):
        assert counts(study("stata-date-formats-read-as-numbers", file=file))[:2] == [400, 166]
    cohort = as_suggested(opened("stata-display-format-silent", "*.dta")).cohort
    assert (len(cohort), cohort.end.mean().round(2)) == (600, 7.49)
    with pytest.raises(CohortError, match="1902-02-02 in 8 places"):
        study("placeholder-date-becomes-entry")
    cohort = study("placeholder-date-becomes-entry", missing=["1902-02-02"]).cohort
    assert cohort.waves.tolist() == [0, 4, 8] and cohort.end.sum().round(1) == 4155.8


def test_formats():
    assert counts(study("cbioportal-comment-lines"))[:2] == [2, 1]
    assert (
        as_suggested(opened("hidden-sheet", "*.xlsx")).cohort.markers["sbp"].mean().round() == 135
    )
    with pytest.raises(CohortError, match="is cut short"):
        opened("sas-transport", "cut.xpt")
    latin, two = (opened("sas-transport", name)[0] for name in ("latin1*", "two.xpt"))
    assert [len(table) for table in latin.tables + two.tables] == [3, 600, 600]


def test_outcomes():
    assert "1 (1), 2 (1)" in " ".join(study("censored-note-counts-rows").notes)
    small, wbc = (study("same-time-name-in-two-files", name) for name in ("study.toml", "wbc.toml"))
    assert counts(small) == [3, 2, 5] and small.cohort.end.tolist() == [5, 8, 6]
    assert wbc.cohort.end.sum().round(1) == 807.3 and risk(wbc, 3) == 0.295
    files, answer = (
        opened("status-paired-with-other-time", "*.csv"),
        "'event' is 1, at 'event_time'",
    )
    # Reported as 0.108. But nobody is censored by then, and 683 of the 6,000 have had the event.
    assert risk(as_suggested(files, {"end_time": answer}), 5) == round(683 / 6000, 3)
    assert doubts(as_suggested(files, {"end_time": answer}, end_time="death_time")) == [
        "status_and_time"
    ]
    assert doubts(study("suggests-time-to-relapse-as-predictor")) == ["hindsight:rtime"]
    assert doubts(study("visits-in-months-end-in-days")) == ["time_scales"]
    assert doubts(study("visits-in-months-end-in-days", visit_unit="months")) == []


def test_adam_and_redcap():
    data = as_suggested(opened("adtte-cnsr-not-recognised", "*.csv"))
    assert (data.spec.status, data.spec.end_time, counts(data)[1]) == ("CNSR", "AVAL", 166)
    data = study("redcap-undated-demographics-row")
    assert counts(data) == [2, 1, 3] and data.cohort.age.tolist() == [61, 55]


def test_omop():
    data = as_suggested(opened("omop-death-table-drops-the-living", "*.csv"))
    assert counts(data)[:2] == [400, 166] and round(risk(data, 5), 2) == 0.19
    notes = " ".join(study("omop-death-table-drops-the-living").notes)
    assert "234 of the 400 ids" in notes and "All 166 people had the event" in notes
    assert as_suggested(opened("omop-tests-pooled-as-one-marker", "*.csv")).spec.markers == (
        "3004249",
    )
    assert doubts(study("omop-tests-pooled-as-one-marker")) == ["two_scales:value_as_number"]
    assert study("omop-year-of-birth").cohort.age.mean().round(1) == 57.5


def test_uk_biobank():
    assert "is -1 and -3" in " ".join(study("ukb-negative-codes-unnoticed").notes)
    for file in ("ukb_csv.csv", "ukb_r.csv", "ukb_rap.csv"):
        data = as_suggested(opened("ukb-readings-taken-for-visits", file), {"closing": "1"})
        assert data.spec.markers == ("p4080",) and counts(data) == [400, 166, 1020]
    cohort = study("ukb-two-readings-cannot-be-averaged").cohort
    np.testing.assert_array_equal(cohort.markers["sbp"], [137, 148, 125])
