"""The page "Budget", as a planner uses it."""

import io
import zipfile

import pandas as pd

import riskcore
from riskcore.analyses import parse_study
from riskcore.analyses.record import study_file

STUDY = """
analysis = "budget"
replicates = 4

[scenario]
people = 1000
follow_up = 8
ten_year_risk = 0.4
markers = [
    {name = "sbp <b>", hazard_ratio = 2, correlation = 0.3},
    {name = "gene", hazard_ratio = 1.5, correlation = 1},
]

[budget]
total = 150_000
cost_per_person = 50
cost_per_visit = 30
cost_per_marker = {"sbp <b>" = 5, gene = 20}
discount_rate = 0.035
candidate_times = [2, 4]
target_gain = 0.5

[evaluation]
landmarks = [2, 4]
horizon = 3
"""


def open_study(tab):
    """Without waiting for the page's own first search to end."""
    tab.page.goto(f"{tab.url}/budget")
    tab.page.locator(".js-plotly-plot .scatterlayer .point").first.wait_for(timeout=120_000)
    assert tab.answer().startswith("The search is not finished")
    tab.page.get_by_text("Open a study file", exact=True).click()
    tab.upload("study.toml", STUDY, label="Study file")
    tab.page.keyboard.press("Escape")
    return tab.idle()


def test_a_study_is_searched_opened_by_a_click_and_changed(tab):
    expected = riskcore.run(parse_study(STUDY.encode()))
    open_study(tab)
    assert tab.errors() == []
    assert tab.answer() == expected.answer
    assert "gene at baseline only" in expected.answer
    assert "No design reaches the target gain of 0.5" in expected.answer
    for title in ("each further visit", "Whom to remeasure", "the correlation", "How many people"):
        assert title in tab.text()
    files = zipfile.ZipFile(io.BytesIO(tab.download("Everything, with CSV")))
    designs = pd.read_csv(files.open("designs.csv"))
    pd.testing.assert_series_equal(designs.estimate, expected["designs"].estimate)
    assert files.read("study.toml").decode() == study_file(expected)

    frontier = tab.chart(0)[0]
    point = tab.page.locator(".js-plotly-plot .scatterlayer .trace").first.locator(".point").last
    point.scroll_into_view_if_needed()
    point.click(force=True)
    tab.page.get_by_text("The design that you picked").wait_for()
    assert f"costs {frontier['x'][-1]:,.0f}" in tab.idle().text()
    assert tab.chart(1)[1]["x"] == [0, 2, 4]
    assert b"The design that you picked" in tab.reload().download("Report")

    tab.fill("Budget", 1000)
    assert "buys no study" in tab.answer()
    assert "The design that you picked" not in tab.text()
