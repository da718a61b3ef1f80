from functools import cache, partial

import streamlit as st

from riskcore.analyses.budget import SPEC, report
from riskcore.ui import kit
from riskcore.ui.forms import studies
from riskcore.ui.forms.budget import budget_form
from riskcore.ui.forms.scenario.cohort import show_cohort_checks

kit.start_page(
    "Budget",
    "What is the best study that your money can buy? Give the prices and describe the study on "
    "the left. Click a point to see its schedule.",
)
answer_place = st.container()
show_cohort_checks()
progress, chart_place, detail_place = (st.container() for _ in range(3))
with st.sidebar:
    form = st.container()
    loaded = studies.study_upload(SPEC)
with form:
    spec = budget_form(loaded)


def pick(chart: str, names: list[str], view: str) -> None:
    points = st.session_state[chart].selection.points
    st.session_state[view] = names[points[-1]["customdata"]] if points else ""


answer, chart, detail = (cache(p.empty) for p in (answer_place, chart_place, detail_place))
scored = False
with progress:
    for result in kit.refine(spec):
        with answer():
            kit.answer(result.answer)
        if result.summary["state"] == "searching":
            with chart().container():
                kit.show(report.frontier(result))
            detail().empty()
            continue
        if not scored:  # the points no longer move, so they can be clicked
            scored, key = True, f"budget.frontier.{hash(spec.model_dump_json())}"
            names = report.design_names(result)
            kept = kit.view("design", "", ["", *names].__contains__)["key"]
            with chart().container():
                clicked = partial(pick, key, names, kept)
                kit.show(
                    report.frontier(result), key=key, on_select=clicked, selection_mode="points"
                )
                picked = st.session_state[kept]
                kit.show(report.design(result, names.index(picked) if picked else None))
        with detail().container():
            for exhibit in report.details(result):
                kit.show(exhibit)
studies.notes_and_downloads(result)
