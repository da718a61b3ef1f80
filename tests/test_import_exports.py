"""The standard exports give the cohort that they were written from."""

import json
import tomllib

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import riskcore
from riskcore import cli
from riskcore.errors import CohortError
from riskcore.io import CohortSpec, load
from riskcore.io.datafile import DataFile
from riskcore.io.suggestion.roles import suggest
from tests import exports
from tests.cohort_files import as_bytes, as_suggested, assert_same, change
from tests.exports import EXPORTS, world
from tests.test_import_files import workbook

PEOPLE, VISITS = world().people, world().visits
YEARS = (PEOPLE.end - PEOPLE.start).dt.days / 365.25


def opened(export):
    return [DataFile.read(as_bytes(content), name) for name, content in export.items()]


def assert_is_the_world(data, marker=VISITS.sbp):
    cohort, entry = data.cohort, VISITS.key.map(PEOPLE.set_index("key").start)
    assert_allclose(cohort.end, YEARS)
    assert_array_equal(cohort.status, PEOPLE.died)
    assert_allclose(cohort.time, (VISITS.date - entry).dt.days / 365.25, atol=1e-12)
    assert_allclose([*cohort.markers.values()], [marker])
    assert_allclose(cohort.age, PEOPLE.age, atol=0.51)
    assert len(cohort.fixed) == 1 and not data.doubts


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_needs_at_most_one_answer_in_any_order_of_files(name):
    write, answers = EXPORTS[name]
    files = opened(write())
    assert suggest(files).export == name and len(answers) <= 1
    for order in (files, files[::-1]):
        assert_is_the_world(as_suggested(order, answers))


@pytest.mark.parametrize("name", EXPORTS)
def test_what_suggest_prints_is_a_study_once_answered(name, tmp_path, capsys, monkeypatch):
    write, answers = EXPORTS[name]
    monkeypatch.chdir(tmp_path)
    for file, content in (export := write()).items():
        (tmp_path / file).write_bytes(as_bytes(content))
    numbers = [
        f"--answer={q.key}={1 + q.chosen}" for q in suggest(opened(export), answers).questions
    ]
    assert not cli.main(["suggest", *export, *numbers])
    printed = capsys.readouterr()
    assert printed.err == ""
    assert_is_the_world(load(CohortSpec(**tomllib.loads(printed.out)["cohort"])))


def test_results_saved_elsewhere_still_find_all_four_files(tmp_path, capsys):
    for file, content in exports.omop().items():
        (tmp_path / file).write_bytes(as_bytes(content))
    cli.main(["suggest", *map(str, sorted(tmp_path.iterdir()))])
    text = capsys.readouterr().out.replace(f"{tmp_path}/", "")
    (study := tmp_path / "study.toml").write_text(f'analysis = "trajectories"\n{text}')
    riskcore.save(riskcore.run(study), tmp_path / "out", study=study)
    assert not cli.main(["check", str(tmp_path / "out" / "study.toml")])
    assert json.loads(capsys.readouterr().out)["events"] == PEOPLE.died.sum()


@pytest.mark.parametrize("spelling", ["{}-{}.{}", "f.{}.{}.{}"])
def test_uk_biobanks_other_spellings(spelling):
    assert_is_the_world(
        as_suggested(opened(exports.uk_biobank(spelling)), EXPORTS["UK Biobank"][1])
    )


def test_uk_biobanks_negative_codes_are_missing():
    files = opened(exports.uk_biobank())
    data = as_suggested(files, EXPORTS["UK Biobank"][1], markers=["p1070"])
    assert data.cohort.markers["p1070"].min() == 1 and len(data.cohort) == 180


def test_uk_biobanks_other_outcomes_compete_with_death_and_the_lost_are_censored():
    [(name, frame)] = exports.uk_biobank().items()
    lost = (PEOPLE.start + pd.Timedelta(days=10)).where(PEOPLE.key % 10 == 0)
    outcomes = frame[["eid"]].assign(p42000=PEOPLE.relapse.where(PEOPLE.relapsed), p191=lost)
    answers = {"end_time": "Having a value in 'p42000'", "closing": "1"}
    files = opened({"more.csv": outcomes, name: frame})
    cohort = as_suggested(files, answers, closing="2019-06-30").cohort
    status = np.select([lost.notna(), PEOPLE.relapsed, PEOPLE.died], [0, 1, 2])
    assert_array_equal(cohort.status, status)
    assert_allclose(cohort.end * 365.25, (lost.fillna(PEOPLE.relapse) - PEOPLE.start).dt.days)


def test_redcap_with_labels_and_a_second_instrument_on_its_own_dates():
    [frame] = exports.redcap().values()
    labs = {"screening_no": VISITS.key, "drawn_on": VISITS.date - pd.Timedelta(days=1)}
    frame = pd.concat([frame, pd.DataFrame(labs).assign(lipid=VISITS.chol)])
    frame.columns = [c.removeprefix("redcap_").replace("_", " ").title() for c in frame]
    data = as_suggested(opened({"labels.csv": frame}))
    assert data.spec.marker_times == {"Systolic": "Seen On", "Lipid": "Drawn On"}
    assert_allclose(data.cohort.end, YEARS)
    for name, true in {"Systolic": VISITS.sbp, "Lipid": VISITS.chol}.items():
        assert_allclose(pd.Series(data.cohort.markers[name]).dropna(), true)


def test_redcap_events_give_the_times_where_forms_have_no_date():
    frame = VISITS.merge(PEOPLE, on="key")
    events = frame.wave.map(lambda w: f"month_{24 * w}_arm_1" if w else "baseline_arm_1")
    at_entry = frame.wave == 0
    frame = pd.DataFrame(
        {"record_id": frame.key, "redcap_event_name": events, "sbp": frame.sbp}
    ).assign(
        consent_date=frame.start.where(at_entry),
        exit_date=frame.end.where(at_entry),
        dead=frame.died.astype(int).where(at_entry),
    )
    cohort = as_suggested(opened({"a.csv": frame})).cohort
    assert_allclose(cohort.end, YEARS)
    assert np.unique(cohort.time).tolist() == [0, 2, 4, 6]


def test_omop_as_sheets_of_one_workbook():
    sheets = {
        name.removesuffix(".csv"): [[c.upper() for c in frame], *frame.astype(str).values]
        for name, frame in exports.omop().items()
    }
    data = as_suggested(opened({"cdm.xlsx": workbook(**sheets)}))
    assert data.spec.more_sheets == ("observation_period", "death")
    assert_is_the_world(data)


def test_omop_follows_only_the_first_period_and_asks_about_later_deaths():
    export = exports.omop()
    periods = export["observation_period.csv"]
    start, end = periods.columns[1:]
    split = (YEARS > 9) & (PEOPLE.key % 2 == 0)
    one = periods.assign(**{end: periods[end].mask(split, PEOPLE.start + pd.Timedelta(days=2922))})
    two = periods.assign(**{start: PEOPLE.start + pd.Timedelta(days=3100)})[split]
    files = opened(export | {"observation_period.csv": pd.concat([two, one])})
    cohort = as_suggested(
        files, {"lost_time": "No: censor those people when observation ends"}
    ).cohort
    assert_allclose(cohort.end, YEARS.mask(split, 8))
    assert_array_equal(cohort.status, PEOPLE.died & ~split)


def test_omop_without_periods_asks_for_the_closing_date_and_keeps_the_living():
    export = {name: f for name, f in exports.omop().items() if name != "observation_period.csv"}
    assert_is_the_world(as_suggested(opened(export), {"closing": "Until 2019-06-30"}))


def test_units_are_converted_only_by_a_factor_that_was_confirmed():
    export = exports.omop()
    tests = export["measurement.csv"].query("measurement_concept_id == 3027114")
    files = opened(export | {"measurement.csv": tests})
    [question] = suggest(files).open
    assert question.answers[0].label == "Yes: 8840 times 0.02586, as for cholesterol"
    data = as_suggested(files, {"unit_factors": "1"})
    assert_allclose(data.cohort.markers["3027114"], VISITS.chol[VISITS.wave < 3], rtol=2e-4)
    assert any("8840 by 0.02586" in note for note in data.notes)
    for factors in ({}, {"3027114": {"8840": 0.02586}}):
        with pytest.raises(CohortError, match="give the factor for .*8753"):
            as_suggested(files, {"unit_factors": "1"}, unit_factors=factors)


def test_adams_other_endpoint_and_study_days():
    export = exports.adam()
    signs = export["advs.csv"]
    start = signs.USUBJID.str[-4:].astype(int).map(PEOPLE.set_index("key").start)
    export["advs.csv"] = signs.assign(ADY=(signs.ADT - start).dt.days + 1).drop(columns="ADT")
    data = as_suggested(opened(export), {"keep_rows": "OS: Overall survival"})
    assert_is_the_world(data)
    assert change(data, "not among those to keep") == (0, 0, -len(VISITS), 0)
    del export["advs.csv"]
    cohort = as_suggested(opened(export), {"keep_rows": "PFS: Progression-free survival"}).cohort
    assert_array_equal(cohort.status, PEOPLE.relapsed | PEOPLE.died)
    assert_allclose(cohort.end * 365.25, (PEOPLE.relapse - PEOPLE.start).dt.days)
    assert list(cohort.fixed) == ["SEX"]


@pytest.mark.parametrize("new", [False, True])
def test_tcga_from_the_genomic_data_commons(new):
    days = (PEOPLE.end - PEOPLE.start).dt.days
    columns = {
        "cases.submitter_id": PEOPLE.key.map("TCGA-ZZ-{}".format),
        "demographic.age_at_index": PEOPLE.age,
        "demographic.days_to_birth": -365 * PEOPLE.age,
        "demographic.days_to_death": days.astype(str).where(PEOPLE.died, "'--"),
        "demographic.gender": np.where(PEOPLE.male, "male", "female"),
        "demographic.vital_status": np.where(PEOPLE.died, "Dead", "Alive"),
        "diagnoses.days_to_last_follow_up": days.mask(PEOPLE.died, days // 2),
    }
    frame = pd.concat([pd.DataFrame(columns).assign(treatment_type=t) for t in ("Drug", "Ray")])
    if not new:
        frame.columns = ["case_submitter_id", *(c.split(".")[-1] for c in frame.columns[1:])]
    cohort = as_suggested(opened({"clinical.tsv": frame.to_csv(sep="\t", index=False)})).cohort
    assert_allclose([cohort.end, cohort.status, cohort.age], [YEARS, PEOPLE.died, PEOPLE.age])


def test_the_same_tables_under_other_names_need_no_standard():
    export = exports.omop()
    frames = {
        "bp.csv": VISITS[["key", "date", "sbp"]],
        "deaths.csv": export["death.csv"].set_axis(["key", "date_of_death", "kind"], axis=1),
        "register.csv": PEOPLE[["key", "male", "born"]],
    }
    data = as_suggested(opened(frames), {"closing": "Until 2019-06-30"})
    assert_is_the_world(data)
    del frames["register.csv"]
    answers = {"more_files": "Everyone in bp.csv", "closing": "Until 2019-06-30"}
    alone = as_suggested(opened(frames), answers).cohort
    assert_same(alone, as_suggested(opened(frames)[::-1], answers).cohort)
    assert_allclose([alone.end, alone.status], [YEARS, PEOPLE.died])
