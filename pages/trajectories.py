import streamlit as st

from riskcore.analyses.trajectories import TrajectoriesSpec, report
from riskcore.analyses.trajectories.charts import individual_paths
from riskcore.analyses.trajectories.paths import sample_paths
from riskcore.analyses.trajectories.subject import at_entry, followable, groupings
from riskcore.analyses.trajectories.words import marker_label
from riskcore.core.spec import duration
from riskcore.report.exhibit import Exhibit
from riskcore.ui import kit
from riskcore.ui.cohort.desk import require_cohort
from riskcore.ui.forms import studies

kit.start_page("Trajectories", "How does a marker move over time, and how soon does it go stale?")
with st.sidebar:
    form = st.container()
    study = studies.study_upload(TrajectoriesSpec)
data = require_cohort()
cohort = data.with_everyone().cohort

with form:
    start = study or TrajectoriesSpec(cohort=data.spec)
    marker = kit.choice(start.model, "marker", followable(cohort))
    groups = {name: name for name in groupings(cohort) if name != marker}
    group = kit.choice(start.model, "group", {None: "No groups", **groups})
    kinds = {"mixed": "Mixed model", "profiles": "Response profiles"}
    kind = kit.choice(start.model, "kind", kinds, radio=True)
    covariates, waves = (), None
    if kind == "mixed":
        known = [name for name in at_entry(cohort) if name not in (marker, group)]
        covariates = kit.choices(start.model, "covariates", known, placeholder="Nothing")
    with st.expander("Advanced"):
        if kind == "profiles":
            offered = {wave: duration(wave) for wave in start.model.waves or ()}
            offered |= {wave: duration(wave) for wave in cohort.waves.tolist()}
            waves = kit.choices(start.model, "waves", offered, placeholder="Automatic") or None
        robust = kit.choice(start.model, "robust", {None: "Automatic", True: "Yes", False: "No"})

model = kit.revised(
    start.model,
    marker=kit.unless_automatic(marker, start.model.marker, next(iter(followable(cohort)), None)),
    group=group,
    kind=kind,
    covariates=covariates,
    waves=waves,
    robust=robust,
)
*_, result = kit.refine(kit.revised(start, cohort=data.spec, model=model), data)

kit.answer(result.answer)
kit.show(report.mean_course(result))
names = ["Model", "Individual paths", "Correlation", "Dropout"]
tables, people, agreement, dropout = kit.tabs(names)
for tab, exhibits in (
    (tables, report.model),
    (agreement, report.agreement),
    (dropout, report.dropout),
):
    if tab.open:
        with tab:
            for exhibit in exhibits(result):
                kit.show(exhibit)
if people.open:
    with people:
        kept = kit.view("people", 12, lambda n: type(n) is int and 1 <= n <= 100)
        count = st.slider("People shown", 1, 100, **kept)
        chart = individual_paths(
            sample_paths(result.spec, cohort, count), marker_label(result.spec)
        )
        caption = "People picked at random. Their paths are shown here only, never in a report."
        kit.show(Exhibit("Individual paths", caption, chart))
studies.notes_and_downloads(result)
