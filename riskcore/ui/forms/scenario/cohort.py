"""The user's own cohort as the scenario."""

import hashlib

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from riskcore.errors import RiskcoreError
from riskcore.io import Loaded
from riskcore.runtime import pool
from riskcore.ui import kit
from riskcore.ui.cohort.desk import cohort_name, desk
from riskcore.ui.forms.scenario.state import COHORT, Draft, current_draft
from riskcore.ui.kit import session


def offer_cohort(draft: Draft, front: DeltaGenerator) -> None:
    """In `front` while a loaded cohort goes unused, lest a preset's answer pass for its own."""
    data = desk().loaded
    usable = data is not None and data.has_outcome
    source = (cohort_name(data), _identity(data)) if data else ("", "")
    unused = usable and not ((draft.origin, draft.source) == (COHORT, source) and draft.checks)
    place = front if unused else st.container()
    pressed = place.button(
        "Use my cohort as the scenario",
        type="primary" if unused else "secondary",
        disabled=not usable,
        width="stretch",
        help="Estimates every assumption from the cohort that you loaded."
        if usable
        else "First load a cohort with an outcome, on the page Your cohort.",
    )
    if not pressed or data is None:
        return
    from riskcore.report.estimate import exhibits
    from riskcore.simulate.estimate.check import check
    from riskcore.simulate.estimate.scenario import estimate_scenario

    try:
        with place, st.spinner("Estimating from your cohort"), pool.turn():
            estimate = estimate_scenario(data.cohort)
            checks = exhibits(check(estimate))
    except RiskcoreError as error:
        with place:
            kit.problem(error)
        return
    session.current().uploaded = True  # keeps these settings out of links
    draft.restart(estimate.scenario, COHORT)
    draft.source, draft.notes, draft.checks = source, estimate.notes, checks
    st.rerun()


def _identity(data: Loaded) -> str:
    return hashlib.sha256((data.sha256 + data.spec.model_dump_json()).encode()).hexdigest()


def show_cohort_checks() -> None:
    """If the scenario came from the user's cohort: how well it imitates that cohort."""
    draft = current_draft()
    if draft.origin != COHORT:
        return
    st.info(
        f"This scenario was estimated from your cohort: {kit.plain(draft.source[0])}.\n"
        + "".join(f"\n- {kit.plain(note)}" for note in draft.notes)
    )
    if not draft.checks:
        st.caption(
            "The server no longer holds the charts of simulated against observed. To see them, "
            "use your cohort as the scenario again."
        )
        return
    fold = st.expander("Simulated against observed", key="scenario.checks", on_change="rerun")
    if fold.open:
        with fold:
            st.caption("As first estimated, before any change of yours.")
            for exhibit in draft.checks:
                kit.show(exhibit)
