"""Upload a cohort, confirm what its columns mean, and see what was understood."""

import streamlit as st
from pydantic import ValidationError

from riskcore.analyses import TITLES
from riskcore.analyses.messages import explain
from riskcore.errors import CohortError, RiskcoreError
from riskcore.io import CohortSpec
from riskcore.io.doubts import Fixable
from riskcore.io.spec import without_keys
from riskcore.ui import kit
from riskcore.ui.cohort import preview as preview
from riskcore.ui.cohort.desk import ask_for_lost_files, desk, offer_examples
from riskcore.ui.cohort.form import Form
from riskcore.ui.cohort.questions import ask_questions, confirm_doubts, offer_fix
from riskcore.ui.cohort.upload import (
    open_roles,
    save_roles,
    show_files,
    show_waiting_study,
    uploaders,
)
from riskcore.ui.kit import session
from riskcore.ui.server.store import store

kit.start_page(
    "Your cohort",
    "Bring your file as it is, or try an example. It stays in this server's memory, for you in "
    f"this browser only, {store().promise()}.",
)
state = desk()
with st.container(horizontal=True):
    offer_examples()
    open_roles()
with st.container(horizontal=True, vertical_alignment="center"):
    if state.awaited:
        ask_for_lost_files()
        st.button("Go on without it", on_click=state.give_up)
uploaders()
show_waiting_study()
files = st.container(horizontal=True, vertical_alignment="center")
if state.set_aside:
    files.button(
        f"Back to {kit.plain(state.set_aside.name)}", key="take-up", on_click=state.take_up
    )
if (draft := state.draft) is None:
    st.stop()
with files:
    show_files(draft)


def offer_way_back() -> None:
    if state.source:
        with files:
            label = f"Back to the confirmed cohort, {kit.plain(state.source.name)}"
            st.button(label, key="go-back", icon=":material/undo:", on_click=state.go_back)


headline, questions, doubts, actions = (st.container() for _ in range(4))
roles, understood = st.columns([2, 3], gap="large")
form, data, trouble, fix, sampling_known = Form(draft), None, "", None, False
has_tables = bool(draft.start.get("file") or draft.is_example)  # else that is the first question
try:
    if has_tables:
        with roles:
            form.ask()
        bar = actions.container(horizontal=True, vertical_alignment="bottom")
        with bar:
            sampling_known = form.ask_sampling()
except RiskcoreError as error:
    trouble = str(error)
settings = form.fields.settings
with questions:
    unanswered = ask_questions(draft, settings)
try:
    if not (trouble or unanswered or form.fields.questions):
        spec = CohortSpec.model_validate(settings | {"confirmed": draft.confirmed})
        with headline, st.spinner("Reading the cohort"):
            data = draft.load(spec)
except RiskcoreError as error:
    trouble, fix = str(error), error.fix if isinstance(error, Fixable) else None
except ValidationError as error:
    trouble = explain(error, CohortSpec)

if data is None:
    if state.source is draft and form.fields["sampling"] != "whole_cohort":
        state.loaded = state.source = None  # it must not go on passing for a whole cohort
        session.current().save()
    offer_way_back()
    with headline:
        if trouble:
            kit.problem(without_keys(trouble))
            offer_fix(fix, settings, "refusal")
            for section in form.where_to_look(trouble):
                st.caption(f"The setting is under “{section}”, at the foot of the form.")
        elif unanswered:
            st.info("The file can be read in more than one way. Say which is meant.")
        else:
            st.info("  \n".join(kit.plain(question) for question in form.fields.questions))
        if state.loaded:
            st.caption("Until this is settled, the other pages use the cohort as it was.")
    with understood if has_tables else actions:
        preview.show_first_rows(draft.files)
    st.stop()

with doubts:
    spec = spec.model_copy(update={"confirmed": confirm_doubts(draft, data, settings)})
data = draft.load(spec)
first = ["settle each doubt above"] * bool(data.unconfirmed)
first += ["say who is in the file"] * (not sampling_known)
with bar:
    if state.source is not draft or first:
        offer_way_back()
        st.button(
            "Use this cohort",
            type="primary",
            disabled=bool(first),
            on_click=state.use,
            args=(draft, spec),
        )
        reason = f"First {' and '.join(first)}." if first else "Check the roles below first."
        kept = " Until then, the other pages use the cohort as it was." * bool(state.loaded)
        actions.caption(reason + kept)
    else:
        state.use(draft, spec)
        page = "compare" if data.has_outcome else "trajectories"
        if st.button(f"Go on to {TITLES[page]}", type="primary"):
            st.switch_page(f"pages/{page}.py")
        save_roles(spec)

with headline:
    try:
        kit.answer(preview.sentence(data))
    except CohortError as error:
        text = f"{error} Until then, only analyses that need no baseline can run."
        st.warning(kit.plain(without_keys(text)))
        data = data.with_everyone()
with understood:
    if notes := [note for note in data.notes if note not in (d.text for d in data.doubts)]:
        st.header("Keep in mind", anchor=False)
        st.markdown("\n".join(f"- {kit.plain(without_keys(note))}" for note in notes))
    for exhibit in [preview.ledger(data), *preview.exhibits(data)]:
        kit.show(exhibit)
    with st.expander("The first rows of your file"):
        preview.show_first_rows(draft.files)
