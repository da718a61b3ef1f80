from dataclasses import replace
from functools import cache
from typing import Any

import streamlit as st

from riskcore.analyses.compare import CompareSpec
from riskcore.analyses.compare.report import cohort, models, scores
from riskcore.analyses.compare.report.view import View
from riskcore.core.spec import duration
from riskcore.report.exhibit import Exhibit
from riskcore.schedules.schedule import label
from riskcore.ui import kit
from riskcore.ui.cohort.desk import require_cohort
from riskcore.ui.forms import compare, studies

HOLDS, MODELS = "Does the answer hold?", "The models"
TOPICS = {  # the exhibits of each tab, and what can be chosen for them
    "Net benefit": (scores.net_benefit, "landmark reference"),
    "Gain in AUC": (scores.verdict, "reference"),
    "NRI and IDI": (scores.reclassification, "landmark reference schedule"),
    "Calibration": (scores.calibration, "landmark"),
    HOLDS: (scores.sensitivity, ""),
    MODELS: (models.hazard_ratios, "schedule"),
    "The cohort": (cohort.described, ""),
}
ASKED = {"landmark": "Predicted at", "reference": "Compared with", "schedule": "Schedule"}

kit.start_page("Compare schedules", "Which of your cohort's visits could have been skipped?")
with st.sidebar:
    form = st.container()
    study = studies.study_upload(CompareSpec)
data = require_cohort()
answer, remarks, progress, top = st.empty(), st.container(), st.container(), st.container()
with form:
    spec = compare.settings(study, data)
with st.expander("Change the schedules and prices", icon=":material/edit_calendar:"):
    spec = compare.schedules(spec, data.cohort, remarks)
tabs = dict(zip(TOPICS, kit.tabs(list(TOPICS)), strict=True))
topic = next(name for name, tab in tabs.items() if tab.open)
with tabs[HOLDS]:
    spec = kit.revised(spec, sensitivity=kit.toggle(spec, "sensitivity"))
with tabs[topic]:
    choices = st.container(horizontal=True, width=760)
    detail = st.container()


@cache
def slot() -> st.delta_generator.DeltaGenerator:
    """Made when first needed, so that the last picture stays in view until then."""
    return detail.empty()


def choose(name: str, options: list[Any], start: Any) -> Any:
    """Asked once a run, when the first result has told us the options."""
    if name not in asked:
        words: Any = {"landmark": duration, "term": models.term_label}.get(name, label)
        kept = kit.view(name, start, options.__contains__)
        asked[name] = choices.selectbox(ASKED.get(name, "Term"), options, format_func=words, **kept)
    return asked[name]


def details(view: View) -> list[Exhibit]:
    exhibits, wanted = TOPICS[topic]
    for name in wanted.split():
        view = replace(view, **{name: choose(name, view.options(name), getattr(view, name))})
    shown = exhibits(view)
    if topic == MODELS and (terms := models.terms(view.result, view.schedule)):
        term = choose("term", terms, terms[0])
        shown += models.shape(view, term) + models.proportional_hazards(view, term)
    return shown


asked: dict[str, Any] = {}
with progress:
    for later, result in enumerate(kit.refine(spec, data)):
        view = View.usual(result)
        if not later:  # these are final from the start
            with answer:
                kit.answer(result.answer)
            with top:
                for make in (scores.auc_over_time, scores.losses, scores.timeline):
                    kit.show(make(view))
        with slot().container():
            for exhibit in details(view):
                kit.show(exhibit)
studies.notes_and_downloads(result)
