import io
import tomllib

import pytest
from PIL import Image

from tests.support import ROOT

PBC = "Mayo Clinic PBC trial"


def test_a_marker_is_followed_through_every_tab(tab):
    tab.open("trajectories").click(PBC)
    assert tab.answer().startswith("Mean log bili changes by +0.178")
    assert "Variance components" in tab.text()
    picture = Image.open(io.BytesIO(tab.download("Save PNG"))).convert("RGB")
    assert picture.width / 600 * 25.4 == pytest.approx(180, abs=0.5)  # mm, at 600 dots an inch
    (_, paper), *inks = sorted(picture.getcolors(10**6), reverse=True)
    assert paper == (255, 255, 255) and (0x00, 0x72, 0xB2) in [colour for _, colour in inks[:10]]
    tab.choose("Marker", "albumin")
    assert tab.answer().startswith("Mean albumin changes by -0.")
    assert tab.click("Individual paths").chart(1)[1]["name"] == "fitted line"
    assert tab.click("Correlation").chart(2)[0]["type"] == "heatmap"
    assert tab.click("Dropout").chart(1)[0]["y"][0] == 312
    assert tab.errors() == []


def test_a_study_file_brings_its_groups_and_can_be_changed_to_profiles(tab):
    tab.open("trajectories").open_study((ROOT / "examples" / "trajectories.toml").read_text())
    assert "is not shown to differ by trt" in tab.answer()
    tab.click("Response profiles")
    assert "Change from baseline" in tab.text()
    assert b"Response profiles were fitted" in tab.download("Report")


def test_next_visit_answers_backtests_and_recovers_from_a_wrong_today(tab):
    study = (ROOT / "examples" / "next_visit.toml").read_text()
    tab.open("next_visit").open_study("replicates = 20\n" + study)
    assert "The chance that this beats your margin of 0.01" in tab.answer()
    assert len(tab.chart()) == 4 and "Year 5 without protime" in tab.text()
    assert len(tab.chart(1)) == 2 and "What really happened" in tab.text()
    assert "extrapolated on age" in tab.text()
    for name, title in {
        "Over time": "AUC over time",
        "Net benefit": "Gain in net benefit",
        "Does the simulation fit?": "Simulated against observed survival",
    }.items():
        assert title in tab.click(name).text()
    assert "still followed" in tab.fill("Today, in years since entry", 40).errors()[0]
    assert tab.fill("Today, in years since entry", 4).errors() == []


def test_a_saved_forecast_moves_on_with_today(tab):
    def saved():
        return tab.download("Study file").decode()

    cohort = (ROOT / "examples" / "next_visit.toml").read_text().partition("[cohort]")[2]
    asked = 'analysis = "next_visit"\nreplicates = 20\nbacktest = "none"\ntoday = 4\n[cohort]'
    tab.open("next_visit").open_study(asked + cohort.partition("\n[")[0]).open_study(saved())
    tab.fill("Today, in years since entry", 5)
    study = tomllib.loads(saved())["used"]
    assert study["schedules"] == {"never": [], "now": [5], "in_1_year": [6]}
    assert study["evaluation"]["window"][0] == 5
