"""What must hold on every page: study files, links and accessibility."""

import io
import tomllib
import zipfile

import pytest
from axe_playwright_python.sync_playwright import Axe

import riskcore
from riskcore import analyses
from riskcore.analyses.outputs import report_html
from riskcore.cli import main
from tests.browser.cohorts import pbc_file, quick_plan
from tests.servers import ROOT

# Settings that differ from each page's own, on top of its example, and that keep the run short.
CHANGES = {
    "simulate": {"replicates": 10, "scenario": {"people": 1000}},
    "budget": {
        "replicates": 4,
        "scenario": {"people": 1000},
        "budget": {"candidate_times": [2, 4], "total": 400_000},
        "evaluation": {"landmarks": [2, 4]},
    },
    "compare": {"resamples": 20, "evaluation": {"folds": 3}},
    "trajectories": {"model": {"robust": True}},
    "next_visit": {"replicates": 20},
    "develop": {"replicates": 20, "predictors": {"imputations": 2}},
}


def study(analysis):
    settings = analyses.read_settings(ROOT / "examples" / f"{analysis}.toml")
    for key, value in CHANGES[analysis].items():
        settings[key] = settings.get(key, {}) | value if isinstance(value, dict) else value
    return analyses.make_study(settings | {"seed": 7})


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def barriers(page):
    """Serious findings of axe-core, as (rule, element)."""
    found = Axe().run(page).response["violations"]
    return {
        (rule["id"], node["html"][:200])
        for rule in found
        if rule["impact"] in ("serious", "critical")
        for node in rule["nodes"]
    }


@pytest.mark.parametrize("analysis", analyses.TITLES)
def test_a_study_file_gives_the_same_on_its_page_and_on_the_command_line(analysis, tab, tmp_path):
    text = analyses.study_text(study(analysis))
    (tmp_path / "study.toml").write_text(text)
    assert main(["run", str(tmp_path / "study.toml"), "--out", str(tmp_path / "out")]) == 0
    expected = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    tab.page.goto(f"{tab.url}/{quick_plan() if analysis == 'simulate' else analysis}")
    for _ in ("as written", "as downloaded"):
        tab.open_study(text)
        assert not tab.errors()
        files = unzipped(tab.download("Everything, with CSV"))
        text = tab.download("Study file").decode()
        assert tomllib.loads(text) == tomllib.loads(expected["study.toml"].decode())
        assert files.keys() == expected.keys()
        for name in files:
            assert not name.endswith(".csv") or files[name] == expected[name], name
    assert barriers(tab.page) == set()
    if analysis == "simulate":  # an uploaded study may stem from confidential data
        assert "?study=" not in tab.click("Share as a link").page.locator("body").inner_text()


def test_the_cohort_page_in_the_dark_and_a_report_have_no_barriers(new_tab):
    tab = new_tab(color_scheme="dark").open("cohort").example()
    assert barriers(tab.page) == set()
    tab.page.goto("about:blank")
    tab.page.set_content(report_html(riskcore.run(study("trajectories"))))
    assert tab.page.locator(".main-svg").count() and barriers(tab.page) == set()
    tab.page.evaluate("document.body.append(document.createElement('button'))")
    assert {rule for rule, _ in barriers(tab.page)} == {"button-name"}  # axe is looking


def test_a_scenario_travels_as_a_link(new_tab):
    sender = new_tab().open(quick_plan(seed=7))
    sender.slide("Covariate correlation", -3).click("Share as a link")
    link = sender.page.get_by_test_id("stCode").filter(visible=True).inner_text()
    receiver = new_tab().open(link.removeprefix(sender.url).lstrip("/"))
    assert b"seed = 7" in receiver.download("Study file")
    assert repr(receiver.chart()) == repr(sender.chart())
    assert receiver.answer() == sender.answer()


def test_a_study_file_cannot_make_the_server_read_a_path(tab, tmp_path):
    (tmp_path / "private.csv").write_text(pbc_file())
    text = analyses.study_text(study("trajectories"))
    text = text.replace('example = "pbc"', f'file = "{tmp_path / "private.csv"}"')
    tab.open("trajectories").open_study(text)
    assert "Upload its data" in tab.text() and not tab.page.locator(".js-plotly-plot").count()
    tab.open_study(analyses.study_text(study("simulate")))
    assert "belongs to the page 'Plan a new study'" in tab.errors()[0]
