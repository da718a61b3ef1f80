import streamlit as st

from riskcore.analyses.develop import DevelopSpec
from riskcore.analyses.develop.report import performance
from riskcore.ui import kit
from riskcore.ui.cohort.desk import require_cohort
from riskcore.ui.forms import develop, develop_tabs, studies

kit.start_page("Build a model", "Who is at risk, and how far can the prediction be trusted?")
with st.sidebar:
    form = st.container()
    study = studies.study_upload(DevelopSpec)
data = require_cohort()
with form:
    spec = develop.settings(study or DevelopSpec(cohort=data.spec), data)
if spec is None:
    st.info("Upload a model file on the left, to see how that model does in this cohort.")
    st.stop()

answer, progress, charts = st.empty(), st.container(), st.empty()
with progress:
    for result in kit.refine(spec, data):
        with answer.container():
            kit.answer(result.answer)
            if "marker_tests" in result.tables:
                kit.answer(performance.marker_answer(result))
        with charts.container():
            develop_tabs.side_by_side([performance.roc(result), performance.calibration(result)])
result = develop_tabs.as_viewed(result, data)
develop_tabs.show_tabs(result, data)
studies.notes_and_downloads(result)
