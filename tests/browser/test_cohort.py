"""The page "Your cohort", in a real browser."""

import tomllib

import pandas as pd
import pyreadstat
import pytest
import tomli_w

from riskcore.io import CohortSpec, load
from tests.browser.importing import answer, confirm, upload_cohort, upload_files
from tests.cohort_files import ANSWERS, SAS_CATALOG, TWICE_AT_ONE_TIME, as_bytes, catalog
from tests.exports import EXPORTS, omop, world
from tests.support import ROOT, dataset, shared
from tests.test_import_files import workbook

PBC = ROOT / "riskcore/io/data/pbcseq.csv"
ALL_OF_PBC = "312 people with 1,945 visits and 140 events"


def saved(tab):
    return tomllib.loads(tab.download("Save as a study file").decode())["cohort"]


def test_public_cohorts_need_only_their_answers(tab):
    """One for each layout and kind of correction. The command line is tested on them all."""
    names = "framingham pbcseq_semicolon_dates aids nafld landmarking_simulated synthea"
    datasets = [catalog(name) for name in names.split()]
    tab.open("cohort")
    for about in datasets:
        name = about["name"]
        first, *more = (shared(f"cohorts/{file}") for file in about["files"])
        tab.upload(first, label="Data file")
        if len(more) == 1:
            tab.upload(more[0], label="Second file")
        for label in ANSWERS[name].values():
            answer(tab, label)
        if name in TWICE_AT_ONE_TIME:
            assert "Missing codes, duplicates and dates”" in tab.text()
            tab.click("Take the mean of such values")
        assert confirm(tab).errors() == [], name
        data = load(CohortSpec(**saved(tab)), first.parent)
        true = [about["counts"]["people"], about["counts"]["events"]]
        assert data.ledger.iloc[0, 1:3].tolist() == true, name
        people, visits = len(data.cohort), len(data.cohort.time)
        assert tab.answer().startswith(f"{people:,} people with {visits:,} visits"), name


def test_examples_load_with_one_click(tab):
    tab.open("cohort").click("Mayo Clinic PBC trial")
    assert ALL_OF_PBC in tab.answer() and "Murtaugh" in tab.text()
    assert {"Visit", "Event", "Competing event"} <= {trace["name"] for trace in tab.chart(0)}
    tab.click("East–West-like cohort (synthetic)")
    assert "1,711 people" in tab.answer() and "These data are synthetic" in tab.text()


def test_predictors_change_without_a_new_upload_and_a_refused_file_changes_nothing(tab):
    upload_cohort(tab.open("cohort"), PBC)
    assert ALL_OF_PBC in tab.answer() and "Code 1: 29 people" in tab.text()
    tab.go("Trajectories").go("Your cohort").choose("Markers", "chol")
    assert "284 people" in tab.answer()
    tab.upload("photo.csv", b"\x89PNG\0\0\0\1", label="Data file")
    assert "not a table" in tab.errors()[0] and "284 people" in tab.answer()
    assert "chol" in saved(tab)["markers"]


def test_a_sas_file_takes_its_value_labels(tab, tmp_path):
    frame = dataset("survival", "pbcseq")[["id", "day", "futime", "status", "bili"]]
    frame["status"] = 1 + (frame.status == 2)
    pyreadstat.write_xport(frame, tmp_path / "a.xpt", variable_format={"status": "VITAL"})
    tab.open("cohort").upload(tmp_path / "a.xpt", label="Data file")
    confirm(tab.upload(SAS_CATALOG, label="SAS value labels"))
    assert "Dead: 140 people" in tab.text()
    assert saved(tab)["labels_file"] == SAS_CATALOG.name


def test_a_case_cohort_sample_cannot_pass_for_a_whole_cohort(tab):
    answer(tab.open("cohort").upload(PBC, label="Data file"), *ANSWERS["pbcseq"].values())
    assert tab.page.get_by_role("button", name="Use this cohort").first.is_disabled()
    assert "First say who is in the file." in tab.text()
    confirm(tab).choose("Who is in the file?", "A case-cohort sample")
    assert "Sampling weight" in tab.errors()[0]
    assert "Confirm what its columns mean" in tab.go("Trajectories").text()


def test_a_study_file_gives_the_roles_and_its_path_is_not_opened(tab):
    roles = {
        "file": str(PBC),
        "id": "id",
        "visit_time": "day",
        "end_time": "futime",
        "time_unit": "days",
        "status": "status",
        "event_codes": [1],
        "markers": ["stage"],
        "categorical": ["stage"],
        "strata": ["sex"],
        "missing_in": {"stage": [1]},
        "waves": [0, 1 / 3, 5],
    }
    tab.open("cohort").open_study(tomli_w.dumps({"analysis": "compare", "cohort": roles}))
    assert "will be applied" in tab.text() and "people with" not in tab.text()
    tab.upload("mine.csv", PBC.read_bytes(), label="Data file").click("Use this cohort")
    assert CohortSpec(**saved(tab)) == CohortSpec(**roles | {"file": "mine.csv"})


def test_stray_text_is_settled_on_the_page_and_headings_stay_text(tab):
    heading = "![x](/a.png) <b>"
    rows = [
        f"{i},{t},{9 + i % 7},{i % 2},{3 + (i * 7 + t) % 19}" for i in range(40) for t in (0, 2)
    ]
    content = "\n".join([f"id,year,futime,dead,{heading}", *rows, "1,4,10,1,<0.5"])
    tab.open("cohort").upload("a.csv", content, label="Data file")
    assert "(recode)" not in tab.text()
    assert "'<0.5' in row 82" in tab.errors()[0] and heading in tab.errors()[0]
    tab.click("Missing codes, duplicates and dates").fill("Text to read as a number", "<0.5 = 0.25")
    assert "40 people with 81 visits" in tab.answer()
    assert tab.page.locator("img[src*='a.png']").count() == 0


PEOPLE, VISITS = world().people, world().visits
THE_WORLD = f"240 people with {len(VISITS)} visits and {PEOPLE.died.sum()} events"


@pytest.mark.parametrize("name", EXPORTS)
def test_a_standard_export_goes_from_upload_to_a_comparison(tab, name):
    write, answers = EXPORTS[name]
    files = {file: as_bytes(content) for file, content in write().items()}
    tab.open("cohort")
    upload_files(tab, files) if len(files) > 1 else tab.upload(*files.popitem(), label="Data file")
    assert f"Read as: {name}" in tab.text()
    for label in answers.values():
        answer(tab, label)
    assert THE_WORLD in confirm(tab).answer()
    tab.go("Compare schedules")
    assert "All visits" in {trace["name"] for trace in tab.chart(0)} and not tab.errors()


def test_files_come_one_by_one_and_units_are_converted_by_a_typed_factor(tab):
    files = {file: as_bytes(content) for file, content in omop().items()}
    tab.open("cohort").upload("death.csv", files.pop("death.csv"), label="Data file")
    for file in ("measurement.csv", "person.csv", "observation_period.csv"):
        tab.upload(file, files[file], label="Second file")
    assert THE_WORLD in tab.answer()
    assert "several units" in tab.choose("Markers", "3027114").errors()[0]
    confirm(tab.click("Units").fill("Multiply 3027114 in 8840 by", 0.02586))
    roles = saved(tab)
    assert roles["unit_factors"] == {"3027114": {"8753": 1, "8840": 0.02586}}
    tab.click("Remove observation_period.csv")
    assert "Until when were" in tab.text()
    tab.page.get_by_role("button", name="Back to the confirmed cohort").click()
    assert saved(tab.idle()) == roles


def test_the_confirmed_cohort_is_always_one_click_away(tab):
    upload_cohort(tab.open("cohort"), PBC).choose("Markers", "platelet")
    roles, sentence = saved(tab), tab.answer()

    def back(label):
        tab.page.get_by_role("button", name=label).click()
        return tab.idle()

    shopping = ("shopping.csv", "item,amount\nmilk,2\neggs,6")
    assert "was not added" in tab.upload(*shopping, label="Second file").errors()[0]
    assert saved(tab) == roles
    assert "No column of this file looks like" in tab.upload(*shopping, label="Data file").text()
    assert saved(back("Back to the confirmed cohort")) == roles
    assert "1,711 people" in tab.click("East–West-like cohort (synthetic)").answer()
    assert "Cohort: pbcseq.csv" in tab.go("Trajectories").text()
    tab.go("Your cohort").click("Use this cohort")
    assert saved(back("Back to pbcseq.csv").click("Use this cohort")) == roles
    assert tab.answer() == sentence


def test_a_study_whose_columns_are_absent_says_so_and_can_be_dropped(tab):
    roles = {"file": "a.csv", "id": "RANDID", "visit_time": "TIME", "markers": ["SYSBP"]}
    study = tomli_w.dumps({"analysis": "trajectories", "cohort": roles})
    assert "will be applied" in tab.open("cohort").upload("s.toml", study, label="Data file").text()
    assert "not here: RANDID, TIME and SYSBP" in tab.upload(PBC, label="Data file").text()
    assert "not here" not in tab.click("Drop the study").text()


def test_a_doubt_must_be_mended_or_confirmed_and_is_then_in_the_report(tab):
    rows = VISITS.merge(PEOPLE)[["key", "date", "end", "died", "sbp"]].assign(died=1)
    rows["sbp"] = rows.sbp.mask(rows.index % 50 == 1, -9)
    confirm_button = tab.page.get_by_role("button", name="Use this cohort")
    tab.open("cohort").upload("a.csv", as_bytes(rows), label="Data file")
    tab.choose("Who is in the file?", "The whole cohort, or a sample not chosen by outcome")
    assert "All 240 people had the event" in tab.text() and confirm_button.is_disabled()
    assert "apart from its other values" not in tab.click("Read -9 as missing").text()
    assert "First settle each doubt above." in tab.text()
    tab.page.get_by_test_id("stCheckbox").filter(has_text="I have checked").click()
    assert saved(tab.idle().click("Use this cohort"))["confirmed"] == ["nobody_censored"]
    assert b"Confirmed as right: All 240" in tab.go("Trajectories").download("Report")


def test_a_status_paired_by_hand_with_another_outcomes_time_is_questioned(tab):
    days = {f"{c}_days": (PEOPLE[c] - PEOPLE.start).dt.days for c in ("relapse", "end")}
    rows = pd.DataFrame(days | {"relapse": PEOPLE.relapsed * 1, "dead": PEOPLE.died * 1})
    tab.open("cohort").upload("a.csv", as_bytes(rows), label="Data file")
    right = answer(tab, "'relapse' is 1, at 'relapse_days'").answer()
    assert "seems to belong" in tab.choose("End of follow-up", "end_days").text()
    assert tab.answer() != right
    assert tab.click("Use 'relapse_days'").answer() == right


def test_two_sheets_are_asked_about_and_names_in_questions_stay_text(tab):
    bait = "![x](/a.png) <b>"
    rows = [
        ["id", "days", f"status {bait}"],
        *([i, 9 + 7 * i, f"{i % 2}{bait}"] for i in range(40)),
    ]
    tab.open("cohort").upload("a.xlsx", workbook(old=rows[:30], new=rows), label="Data file")
    assert "1. Layout" not in tab.text()
    answer(answer(tab, "a.xlsx, sheet new"), f"'status {bait}' is 1{bait}, at 'days'")
    assert "40 people with 40 visits and 20 events" in tab.answer()
    assert tab.page.locator("img[src*='a.png']").count() == 0


def test_a_question_can_be_settled_in_the_form(tab):
    rows = VISITS.merge(PEOPLE).assign(visit=lambda d: d.wave + 1, fu_years=lambda d: 7 + d.key % 5)
    content = as_bytes(rows[["key", "visit", "fu_years", "died", "sbp"]])
    assert (
        "Are those times?" in tab.open("cohort").upload("a.csv", content, label="Data file").text()
    )
    assert (
        "Waves at 0, 2, 4, 6 years" in tab.fill("Time of each visit", "1=0; 2=2; 3=4; 4=6").text()
    )
