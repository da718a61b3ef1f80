from functools import cache

import streamlit as st

from riskcore.analyses.simulate import SPEC, figure_1, report
from riskcore.ui import kit
from riskcore.ui.forms import studies
from riskcore.ui.forms.plan import plan_form
from riskcore.ui.forms.scenario.cohort import show_cohort_checks
from riskcore.ui.forms.scenario.state import current_draft

VIEWS = {"AUC": report.auc_over_time, "Gain over baseline only": report.gain_over_time}

kit.start_page(
    "Plan a new study",
    "How often is it worth measuring again? Describe your study on the left. "
    "Age is in the model, and each known predictor leaves a marker less to add.",
)
# Room for two lines, so that the chart stays put while the answer changes.
st.html("<style>.riskcore-answer { min-height: 4.75rem; align-content: center; }</style>")
answer_place = st.container()
show_cohort_checks()
switch, progress = st.columns(2, vertical_alignment="center")
chart_place, summary_place, benefit_head, detail_place, what_if, take_away, paper = (
    st.container() for _ in range(7)
)
with st.sidebar:
    form = st.container()
    loaded = studies.study_upload(SPEC)
with form:
    spec = plan_form(loaded)

view = switch.segmented_control(
    "Chart",
    list(VIEWS),
    required=True,
    label_visibility="collapsed",
    **kit.view("chart", "AUC", VIEWS.__contains__),
)
with benefit_head:
    filled = spec.resolved()
    landmarks = filled.evaluation.landmarks
    landmark = st.selectbox(
        "Net benefit of the prediction made at",
        landmarks,
        format_func="Year {:.3g}".format,
        width=280,
        help="Net benefit weighs cases found against false alarms, at one time.",
        **kit.view("landmark", report.usual_landmark(filled), landmarks.__contains__),
    )
with what_if:
    st.header("What would change the answer?", anchor=False)
    if st.toggle(
        "Try other assumptions",
        help=f"{SPEC.model_fields['sensitivity'].description} It takes longer.",
        **kit.keep("plan.what_if", bool(loaded and loaded.sensitivity)),
    ):
        spec = kit.revised(spec, sensitivity=spec.scenario.markers[current_draft().marker].name)
with paper:
    st.header("The paper's own simulation", anchor=False)
    redraw = st.toggle(
        "Redraw Figure 1 of Reinikainen, Karvanen and Tolonen (2015)",
        help="Ten settings, each with 1,000 cohorts of 10,000 people, by the paper's protocol.",
        **kit.switch("figure_1"),
    )

# Each slot is made when first needed, so the last picture stays in view until then.
places = answer_place, chart_place, summary_place, detail_place, what_if.container()
answer, chart, summary, detail, variants = (cache(place.empty) for place in places)
drawn = None
with progress:
    for result in kit.refine(spec):
        if result["metrics"] is not drawn:
            with answer():
                kit.answer(result.answer)
            with chart():
                kit.show(VIEWS[view](result))
        if result["metrics"] is not drawn and result.summary["state"] != "sketch":
            with summary().container():
                for make in (report.gains, report.timeline):
                    kit.show(make(result))
            with detail().container():
                for row in filter(
                    None, [report.net_benefit(result, landmark), report.paired(result)]
                ):
                    for column, exhibit in zip(st.columns(len(row)), row, strict=True):
                        with column:
                            kit.show(exhibit)
                kit.show(report.losses(result))
        drawn = result["metrics"]
        if spec.sensitivity:
            with variants().container():
                for exhibit in report.sensitivity(result):
                    kit.show(exhibit)
with take_away:
    studies.notes_and_downloads(result)

if redraw:
    with paper:
        figure = st.empty()
        for redrawn in kit.refine(figure_1.Figure1Spec(seed=spec.seed), steps=figure_1.steps):
            with figure:
                kit.show(report.figure_1(redrawn))
