import streamlit as st

from riskcore.analyses.next_visit import NextVisitSpec, need_outcome, report
from riskcore.core.spec import duration
from riskcore.ui import kit
from riskcore.ui.cohort.desk import require_cohort
from riskcore.ui.forms import studies
from riskcore.ui.forms.next_visit import next_visit_form

kit.start_page("Next visit", "Should a running study measure again now, later, or never?")
with st.sidebar:
    form = st.container()
    study = studies.study_upload(NextVisitSpec)
data = require_cohort()
need_outcome(data)
with form:
    spec = next_visit_form(study or NextVisitSpec(cohort=data.spec), data)

answer, progress, overview = st.empty(), st.container(), st.empty()
with progress:
    for result in kit.refine(spec, data):
        with answer:
            kit.answer(result.answer)
        with overview.container():
            for exhibit in report.choices(result):
                kit.show(exhibit)

names = ["Backtest", "Over time", "Net benefit", "Does the simulation fit?"]
backtest, over_time, benefit, fit = kit.tabs(names)
if benefit.open:
    with benefit:
        judged = report.judged(result)[::-1]
        kept = kit.view("landmark", judged[0], judged.__contains__)
        landmark = st.selectbox("Predictions made at", judged, format_func=duration, **kept)
        for exhibit in report.net_benefit(result, landmark):
            kit.show(exhibit)
for tab, exhibits in (
    (backtest, report.backtest),
    (over_time, report.over_time),
    (fit, report.checks),
):
    if tab.open:
        with tab:
            for exhibit in exhibits(result):
                kit.show(exhibit)
if "backtest" not in result.tables:
    backtest.info("No wave was hidden. If you asked for a backtest, the notes below say why.")
studies.notes_and_downloads(result)
