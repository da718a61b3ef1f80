"""A saved study reopens as it was, and its report shows what was on the page."""

import html
import random
import tomllib

import pytest

import riskcore
from riskcore import analyses
from riskcore.analyses.outputs import report_html
from riskcore.io import examples
from tests.pages import Page
from tests.servers import ROOT

# Set first and then left alone, to keep the runs short.
QUICK = {
    "simulate": {"Cohort size": 500, "Simulated studies": 2},
    "budget": {"Cohort size": 500, "Simulated studies": 4},
    "compare": {"Bootstrap resamples": 0, "Repeats of the cross-validation": 1},
    "trajectories": {},
    "next_visit": {"Simulated futures": 20},
    "develop": {"Bootstrap resamples": 4},
}
SLOW = ("Redraw Figure 1", "Try other assumptions", "Check whether", "Task")
# A predictor is made by a button, from controls that are not settings.
MAKING = ("Operation", "Column", "Value", "Merge these", "Name of the new", "Weight of")
TEXTS = {
    "Visits in years": ["0, 2, 7", "1, 3\n2.5", "0, 5"],
    "Predictions are wanted": ["1, 4", "0, 3", ""],
    "Or predict only at": ["2, 4", ""],
    "Risk thresholds": ["15", "7.5, 20"],
    "Name": ["Mine", "Fewer visits"],
}


@pytest.fixture
def new_page(monkeypatch):
    def make(analysis, **more):
        if analysis == "next_visit":  # for which PBC is often too small
            markers = {"markers": ("sbp", "cholesterol")}
            more["cohort"] = examples.SPECS["east_west"].model_copy(update=markers)
        page = Page(analysis, monkeypatch, **more)
        for label, value in QUICK[analysis].items():
            page.widget(label).set_value(value)
        return page.run()

    return make


def any_value(page, widget, rng):
    proto = widget.proto
    if widget.type == "toggle":
        return not widget.value
    if page.analysis == "next_visit" and "(years since entry)" in widget.label:
        today = page.widget("Today, in years since entry").value
        return rng.choice([f"{today + 2:g}, {today + 15:g}", ""])
    if widget.type.startswith("text"):
        return rng.choice(next(own for k, own in TEXTS.items() if widget.label.startswith(k)))
    if widget.type in ("slider", "number_input"):
        if isinstance(widget.value, tuple):
            return widget.value[0] + proto.step, widget.value[1] - proto.step
        start = proto.min if widget.value is None else widget.value
        value = round(start + rng.choice([-1, 1, 2, 3]) * proto.step, 6)
        limited = widget.type == "slider" or proto.has_max
        value = max(min(value, proto.max) if limited else value, proto.min)
        return int(value) if proto.data_type == proto.INT else value
    options = page.options(widget)
    if isinstance(widget.value, list):
        one = rng.choice(options)
        return [own for own in widget.value if own != one] + [one] * (one not in widget.value)
    return rng.choice(options)


def set_at_random(page, rng, count, views=False):
    """A setting that is refused is taken back."""
    for _ in range(count):
        fixed = (*QUICK[page.analysis], *SLOW, *MAKING)
        free = [w for w in page.widgets() if not (w.label.startswith(fixed) or w.disabled)]
        free = [
            w for w in free if (".view." in (w.key or "")) == views and getattr(w, "options", True)
        ]
        if not free:
            return
        widget = rng.choice(free)
        key, before = widget.key, widget.value
        widget.set_value(any_value(page, widget, rng))
        if page.run().refusal:
            next(w for w in page.widgets() if w.key == key).set_value(before)
            assert not page.run().refusal


def settings(page):
    return [own for own in page.controls() if not own[0].startswith(MAKING)]


def set_until_answered(page, rng, new_page):
    """Some settings are refused only by the analysis. Each try is saved as during a calculation."""
    usual = page.asked
    for _ in range(3):
        set_at_random(page, rng, 8)
        reopened = new_page(page.analysis).open(analyses.study_text(page.asked))
        assert settings(reopened) == settings(page)
        assert analyses.study_text(reopened.asked) == analyses.study_text(page.asked)
    restarted = page.restarted()
    assert settings(restarted) == settings(page)
    assert analyses.study_text(restarted.asked) == analyses.study_text(page.asked)
    return page.asked != usual and not page.calculate().refusal


@pytest.mark.parametrize("analysis", analyses.TITLES)
def test_random_controls_come_back_with_the_same_numbers(analysis, new_page):
    rng, pages = random.Random(1), (new_page(analysis) for _ in range(5))
    page = next(page for page in pages if set_until_answered(page, rng, new_page))
    set_at_random(page, rng, 3, views=True)
    saved = page.downloads["Study file"]()
    reopened = new_page(analysis).open(saved).calculate()
    assert settings(reopened) == settings(page)
    assert reopened.tables() == page.tables() and reopened.downloads["Study file"]() == saved


def test_automatic_settings_are_recorded_and_go_on_following(new_page):
    saved = new_page("budget").calculate().downloads["Study file"]()
    study = tomllib.loads(saved)
    assert "horizon" not in study["evaluation"] and "candidate_times" not in study["budget"]
    assert study["used"]["evaluation"]["horizon"] == 5
    assert study["used"]["budget"]["candidate_times"][-1] == 9
    page = new_page("budget").open(saved)
    assert page.set("Follow-up", 10.0).asked.resolved().evaluation.window == (0, 7)
    assert page.set("Follow-up", 25.0).asked.resolved().evaluation.window == (0, 20)


def test_a_plan_keeps_its_marker_its_typed_schedules_and_its_rule(new_page):
    page = new_page("simulate").set("Add a predictor", "Total cholesterol")
    page.set("Marker that the sliders move", 1).set("Try other assumptions", True)
    page.set("Visits in years of your choice", "0, 2, 7").set("Whom to remeasure", "near_threshold")
    assert page.asked.sensitivity == "cholesterol"
    reopened = new_page("simulate").open(analyses.study_text(page.asked))
    assert settings(reopened) == settings(page) and reopened.asked == page.asked
    for own in (page, reopened):
        own.set("Risk thresholds, %", "20").set("Visits in years of your choice", "0, 3")
    assert reopened.asked == page.asked and "years 0, 2, 7" not in page.asked.schedules


def test_a_view_that_disagrees_with_edited_schedules_gives_way(new_page):
    page = new_page("simulate").set("Set the number of visits", True)
    text = analyses.study_text(page.asked).replace('"3 visits" = [\n    0.0,', "mine = [0, 1,")
    reopened = new_page("simulate").open(text)
    assert reopened.asked.schedules == analyses.parse_study(text.encode()).schedules
    assert "mine" in reopened.asked.schedules


def test_an_interval_past_the_last_prediction_is_remarked_on(new_page):
    page = new_page("simulate").set("Follow-up", 10.0)
    assert not page.warnings()
    assert (
        "“Every 8 years” is the same as baseline only"
        in page.set("Years between visits", 8).warnings()
    )


@pytest.mark.parametrize("reopen", [False, True])
def test_a_comparison_bears_a_change_of_protocol_markers_and_waves(new_page, reopen):
    roles = examples.SPECS["pbc"].model_copy(update={"waves": (0.0, 1.0, 2.0, 4.0)})
    page = new_page("compare", cohort=roles).set("Schedules of your own", 1)
    page.set("bili", [0.0, 1.0, 4.0]).set("Loss in AUC that you would accept", 0.03)
    if reopen:
        page = new_page("compare").open(analyses.study_text(page.asked))
    page.set("Protocol", "paper")
    assert (page.asked.evaluation.margin, page.asked.model.shape) == (0.03, "pspline")

    page.cohort = roles.model_copy(
        update={"markers": ("bili", "albumin"), "log": ("bili",), "waves": (0.0, 2.0, 3.0, 4.0)}
    )
    assert page.run().asked.schedules["Own schedule 1"] == {"bili": (0, 4), "albumin": (0, 2)}
    assert "“Own schedule 1” goes without a wave at 12 months" in page.warnings()
    page.cohort = roles
    assert page.run().asked.schedules["Own schedule 1"]["bili"] == (0, 1, 4) and not page.warnings()


def test_a_waiting_study_gives_an_example_none_of_its_settings(monkeypatch):
    study = analyses.read_settings(ROOT / "examples/compare.toml")
    study["cohort"] |= {"example": None, "file": "mine.csv"}
    study["evaluation"] = {"horizon": 1.5, "landmarks": [3]}
    monkeypatch.setattr("streamlit.page_link", lambda *_, **__: None)
    page = Page("compare", monkeypatch, cohort=None)
    page.open(analyses.study_text(analyses.make_study(study)))
    assert page.desk.remembered
    page.app.button(key="example-pbc").click()
    assert (page.run().asked.evaluation.horizon, page.asked.evaluation.landmarks) == (None, None)


def test_a_report_shows_the_chosen_views_and_names_data_outcome_and_prices(new_page):
    page = new_page("compare").set("Cost per visit", 40.0).set("Price of bili", 2.5).calculate()
    usual = html.unescape(page.downloads["Report"]())
    first = page.options(page.widget("Predicted at"))[0]
    page.set("Predicted at", first).set("Compared with", "every_other")
    chosen = (
        f"predicted {page.widget('Predicted at').options[0]} after entry",
        "“Every other visit”",
    )
    saved = tomllib.loads(page.downloads["Study file"]())
    for report in (page.downloads["Report"](), report_html(riskcore.run(saved))):
        report = html.unescape(report)
        assert chosen[0] in report and chosen[0] not in usual
        assert report.count(chosen[1]) > usual.count(chosen[1])
        for fact in ("Mayo Clinic PBC trial", "status = 2", "40 for a visit and 2.5 for bili"):
            assert f"<dd>{fact}</dd>" in report
