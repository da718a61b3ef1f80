"""The first screen, used as a planner would."""

import tomllib

import numpy as np
import pytest
from playwright.sync_api import expect

from riskcore.analyses import make_study
from riskcore.simulate.presets import PRESETS
from riskcore.ui.kit import links
from tests.browser.tab import PATIENCE

QUICK = {
    "analysis": "simulate",
    "replicates": 4,
    "scenario": PRESETS["strong"].scenario.changed(people=1500),
}


def open_quick(tab):
    return tab.open(f"?study={links.encode(make_study(QUICK))}")


def curves(tab, chart=0):
    return {trace["name"]: trace["y"] for trace in tab.chart(chart) if not trace["band"]}


def study(tab):
    return tomllib.loads(tab.download("Study file").decode())


def test_the_first_screen_answers_and_each_of_the_four_sliders_moves_the_charts(tab):
    tab.open()
    assert "“Every 2 years”" in tab.answer() and not tab.errors()
    assert {"Baseline only", "Every 5 years", "Ceiling"} <= curves(tab).keys()
    assert {"Treat all", "Treat none"} <= curves(tab, 2).keys()

    before = curves(open_quick(tab))
    for slider, steps in {
        "Covariate correlation": 25,
        "Hazard ratio": 30,
        "Cohort size": 1,
    }.items():
        benefit = curves(tab, 2)
        tab.slide(slider, steps)
        after = curves(tab)
        assert after != before and curves(tab, 2) != benefit
        if steps > 1:  # a steadier or a stronger marker predicts better from baseline
            assert np.mean(after["Baseline only"]) > np.mean(before["Baseline only"])
        before = after
    tab.slide("Years between visits", -2)
    assert "Every 3 years" in curves(tab) and "Every 5 years" not in curves(tab)
    assert "2,000 people" in tab.text()

    tab.click("Gain over baseline only")
    assert "Baseline only" not in curves(tab) and 0 < max(curves(tab)["Every year"]) < 0.1


def test_own_schedules_and_a_mistake_that_loses_nothing(tab):
    open_quick(tab).click("More schedules")
    box = tab.widget("stTextArea", "Visits in years").locator("textarea")
    box.fill("0, two")
    box.blur()
    assert "Cannot read the schedule" in tab.idle().errors()[0]
    box.fill("2,5; 7")
    box.blur()
    tab.idle().click("Set the number of visits")
    schedules = study(tab)["schedules"]
    assert schedules["years 0, 2.5, 7"] == [0, 2.5, 7] and schedules["3 visits"] == [0, 3, 6]


def test_a_preset_and_a_slider_carry_over_to_the_budget_page_and_back(tab):
    open_quick(tab).choose("Start from", "Systolic blood pressure")
    tab.slide("Covariate correlation", 20)
    assert "needs a reliability of 0.86" in tab.text()
    tab.go("Budget", wait=False)  # its search is not what is tested here
    tab.page.get_by_role("button", name="Cancel").click()
    assert "0.86" in tab.idle().widget("stSlider", "Covariate correlation").inner_text()
    tab.slide("Hazard ratio", -5, wait=False)
    tab.page.get_by_role("button", name="Cancel").wait_for()
    (marker,) = study(tab.go("Plan a new study"))["scenario"]["markers"]
    assert (marker["name"], marker["correlation"]) == ("blood pressure", 0.86)
    assert marker["hazard_ratio"] == 1.7


def test_my_cohort_becomes_the_scenario_but_never_a_link(tab):
    open_quick(tab).go("Trajectories").page.get_by_role("button", name="East").first.click()
    tab.idle().go("Plan a new study").click("Use my cohort as the scenario")
    assert "estimated from your cohort" in tab.text() and not tab.errors()
    assert "What your cohort says" in tab.click("Simulated against observed").text()
    markers = {marker["name"]: marker for marker in study(tab)["scenario"]["markers"]}
    assert markers["bmi"]["correlation"] == pytest.approx(0.88, abs=0.03)
    assert "?study=" not in tab.click("Share as a link").page.locator("body").inner_text()
    assert "study=" not in tab.page.url


def test_one_click_maps_other_assumptions_and_one_redraws_figure_1(tab):
    small = QUICK | {"schedules": {"baseline": [0], "twice": [0, 5]}}
    small["evaluation"] = {"landmarks": [7], "horizon": 5, "metrics": ["auc"]}
    tab.open(f"?study={links.encode(make_study(small))}").click("Try other assumptions")
    assert tab.chart(2)[0]["type"] == "heatmap" and "One assumption at a time" in tab.text()
    tab.page.get_by_text("Redraw Figure 1").click()
    tab.page.get_by_text("Hazard ratio 1.11").wait_for(timeout=PATIENCE)
    assert tab.chart(-1)[0]["y"][0] == pytest.approx(0.0625, abs=0.003)  # the NRI


def test_a_horizon_of_my_own_outlasts_a_new_follow_up(tab):
    tab.page.goto(tab.url)  # the simulations are not waited for
    for fold in ("Horizon, margin and model", "Age, risk and follow-up"):
        tab.page.get_by_text(fold, exact=True).click(timeout=PATIENCE)
    tab.slide("Horizon", -1, wait=False).slide("Follow-up", -1, wait=False)
    horizon = tab.widget("stSlider", "Horizon").get_by_role("slider")
    expect(horizon).to_have_attribute("max", "13.5", timeout=PATIENCE)
    expect(horizon).to_have_value("4.5")  # the usual one is now 3


def test_quick_moves_of_follow_up_leave_the_horizon_automatic(tab):
    tab.open().click("Age, risk and follow-up").slide("Follow-up", -5)
    assert "over years 0 to 7 " in tab.answer()
