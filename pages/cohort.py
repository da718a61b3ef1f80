"""Upload a cohort, confirm what its columns mean, and see what was understood."""

import streamlit as st
from pydantic import ValidationError

from riskcore.analyses import TITLES
from riskcore.analyses.messages import explain
from riskcore.errors import CohortError, RiskcoreError
from riskcore.io import CohortSpec
from riskcore.ui import kit
from riskcore.ui.cohort import preview as preview
from riskcore.ui.cohort.desk import desk, offer_examples
from riskcore.ui.cohort.form import Form
from riskcore.ui.cohort.upload import open_roles, save_roles, uploaders

kit.start_page(
    "Your cohort",
    "Bring your file as it is, or try an example. It stays in this server's memory, for this "
    "browser tab only.",
)
state = desk()
with st.container(horizontal=True):
    offer_examples()
    open_roles()
uploaders()
if state.remembered:
    st.info("The study's settings are loaded, and will be applied to the data that you upload.")
if (draft := state.draft) is None:
    st.stop()

st.caption(kit.plain(" and ".join(file.name for file in draft.files)))
headline, actions = st.container(), st.container()
questions, understood = st.columns([2, 3], gap="large")
form, data, trouble = Form(draft), None, ""
try:
    with questions:
        form.ask()
    with actions:
        bar = st.container(horizontal=True, vertical_alignment="bottom")
        with bar:
            sampling_known = form.ask_sampling()
    if not form.fields.questions:
        spec = CohortSpec(**form.fields.settings)
        with headline, st.spinner("Reading the cohort"):
            data = draft.load(spec)
except RiskcoreError as error:
    trouble = str(error)
except ValidationError as error:
    trouble = explain(error, CohortSpec)

if data is None:
    if state.source is draft and form.fields["sampling"] != "whole_cohort":
        state.loaded = state.source = None  # it must not go on passing for a whole cohort
    with headline:
        if trouble:
            kit.problem(trouble)
            for section in form.where_to_look(trouble):
                st.caption(f"The setting is under “{section}”, at the foot of the form.")
        else:
            st.info("  \n".join(kit.plain(question) for question in form.fields.questions))
        if state.loaded:
            st.caption("Until this is settled, the other pages use the cohort as it was.")
    with understood:
        preview.show_first_rows(draft.files)
    st.stop()

with bar:
    if state.source is not draft or not sampling_known:
        st.button(
            "Use this cohort",
            type="primary",
            disabled=not sampling_known,
            help="First check the roles below, and say who is in the file.",
            on_click=state.use,
            args=(draft, spec),
        )
    else:
        state.use(draft, spec)
        page = "compare" if data.has_outcome else "trajectories"
        if st.button(f"Go on to {TITLES[page]}", type="primary"):
            st.switch_page(f"pages/{page}.py")
        save_roles(data.spec)

with headline:
    try:
        kit.answer(preview.sentence(data))
    except CohortError as error:
        st.warning(kit.plain(f"{error} Until then, only analyses that need no baseline can run."))
        data = data.with_everyone()
with understood:
    if data.notes:
        st.header("Keep in mind", anchor=False)
        st.markdown("\n".join(f"- {kit.plain(note)}" for note in data.notes))
    for exhibit in [preview.ledger(data), *preview.exhibits(data)]:
        kit.show(exhibit)
    with st.expander("The first rows of your file"):
        preview.show_first_rows(draft.files)
