"""The scenario controls, shared by the pages that plan a new study."""

from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from riskcore.analyses.budget.spec import BudgetSpec
from riskcore.analyses.simulate.spec import SimulationSpec
from riskcore.core.cohort import EVENT
from riskcore.simulate import Marker, Scenario
from riskcore.simulate.presets import PRESETS
from riskcore.simulate.world import world_of
from riskcore.ui import kit
from riskcore.ui.forms.scenario import details
from riskcore.ui.forms.scenario.cohort import offer_cohort
from riskcore.ui.forms.scenario.state import COHORT, FILE, Draft, current_draft
from riskcore.ui.kit import session

SIZES = [300, 500, 750] + [
    round(lead * power) for power in (1e3, 1e4, 1e5) for lead in (1, 1.5, 2, 3, 4, 5, 7.5)
][:-1]
ORIGINS = {FILE: "From your study file", COHORT: "From your cohort"}


def scenario_controls(
    loaded: SimulationSpec | BudgetSpec | None = None, folds: DeltaGenerator | None = None
) -> Scenario:
    """Draw the presets and the main sliders here, and all other assumptions in `folds`.

    `loaded` is the study file opened on this page, if any. Whatever the user
    sets is there again on the next page that calls this.
    """
    draft, page = current_draft(), session.current().page
    if loaded is not None and draft.loaded.get(page) != (number := session.current().loads[page]):
        draft.loaded[page] = number
        names = [marker.name for marker in loaded.scenario.markers]
        moved = getattr(loaded, "sensitivity", None) or loaded.view.get("marker")
        origin = str(loaded.view.get("preset"))
        index = names.index(str(moved)) if moved in names else 0
        draft.restart(loaded.scenario, origin if origin in PRESETS else FILE, index)
    elif draft.page != page:
        draft.restart(draft.current, marker=draft.marker)
    draft.page = page

    _origin(draft)
    offer = st.container()
    marker, people = _sliders(draft)
    remark = st.empty()
    with folds or st.container():
        # Everything is drawn before anything is checked, so that a wrong value can be put right.
        settings, risk = details.cohort(draft)
        marker |= details.marker(draft)
        settings |= details.other_predictors(draft) | details.attendance(draft)
        with st.expander("Where the numbers come from"):
            for source in _sources(draft):
                st.caption(kit.plain(source))
        offer_cohort(draft, offer)

    markers = list(draft.start.markers)
    markers[draft.marker] = _possible(markers[draft.marker], marker, remark)
    scenario = draft.start.changed(people=people, markers=markers, **settings)
    if scenario.ten_year_risk or not _same_level(scenario, draft.start, risk):
        scenario = scenario.with_ten_year_risk(risk)
    world_of(scenario)  # refuses correlations that cannot hold
    draft.current = scenario
    return scenario


def scenario_view() -> dict[str, Any]:
    """For `kit.noted`: where the controls stand, beyond the scenario itself."""
    draft = current_draft()
    return {
        "preset": draft.origin if draft.origin in PRESETS else None,
        "marker": draft.current.markers[draft.marker].name if draft.marker else None,
    }


def _same_level(scenario: Scenario, start: Scenario, risk: float) -> bool:
    """A hazard given as a Weibull scale or a table is kept only while the slider is true of it."""
    moved = world_of(scenario).ten_year_risk() - world_of(start).ten_year_risk()
    return risk == details.shown_risk(start, EVENT) and abs(moved) < 0.0005


def _origin(draft: Draft) -> None:
    titles = {name: preset.title for name, preset in PRESETS.items()}
    titles |= {name: title for name, title in ORIGINS.items() if name == draft.origin}
    key = draft.key("origin")

    def pick() -> None:
        if preset := PRESETS.get(st.session_state[key]):
            draft.restart(preset.scenario, st.session_state[key])

    st.selectbox(
        "Start from",
        list(titles),
        list(titles).index(draft.origin),
        format_func=titles.__getitem__,
        key=key,
        on_change=pick,
        help="Sets every assumption below. Their sources are at the foot of this panel.",
    )
    if len(names := [marker.name for marker in draft.start.markers]) > 1:
        which = draft.key("marker")
        st.selectbox(
            "Marker that the sliders move",
            range(len(names)),
            draft.marker,
            format_func=names.__getitem__,
            key=which,
            on_change=lambda: draft.restart(draft.current, marker=st.session_state[which]),
            help="Every marker is measured at every visit.",
        )


def _sliders(draft: Draft) -> tuple[dict[str, Any], int]:
    marker, people = draft.start.markers[draft.marker], draft.start.people
    binary = kit.held(draft.key("binary"), marker.prevalence is not None)  # asked further down
    unit = "for yes against no" if binary else "per SD"
    most = min(max(3, round(1.4 * marker.hazard_ratio)), 20)
    settings = {
        "correlation": details.slider(draft, marker, "correlation", 0, 1, 0.01, format="%.2f"),
        "hazard_ratio": details.slider(
            draft,
            marker,
            "hazard_ratio",
            1,
            most,
            0.01,
            label=f"Hazard ratio {unit}",
            format="%.2f",
        ),
    }
    size = Scenario.model_fields["people"]
    return settings, st.select_slider(
        str(size.title),
        sorted({*SIZES, people}),
        format_func="{:,}".format,
        help=size.description,
        **kit.keep(draft.key("people"), people),
    )


def _possible(start: Marker, settings: dict[str, Any], remark: DeltaGenerator) -> Marker:
    """The correlation slider has the last word over reliability and stable share."""
    marker = start.changed(**settings | {"correlation": settings["reliability"]})
    possible = marker.with_correlation(settings["correlation"])
    for name in ("reliability", "stable_share"):
        if abs(getattr(possible, name) - getattr(marker, name)) > 1e-6:
            remark.caption(
                f"This correlation needs a {name.replace('_', ' ')} of "
                f"{getattr(possible, name):.2f}, which is used instead."
            )
    return possible


def _sources(draft: Draft) -> tuple[str, ...]:
    if preset := PRESETS.get(draft.origin):
        return (f"As first set by the preset '{preset.title}':", *preset.sources)
    return draft.notes or ("They are those of your study file or link.",)
