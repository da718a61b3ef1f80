"""What surrounds every page: navigation, style, and errors in plain words."""

from pathlib import Path

import streamlit as st
from pydantic import ValidationError

from riskcore.analyses import TITLES
from riskcore.analyses.messages import explain
from riskcore.errors import RiskcoreError
from riskcore.report.document import FOLDER
from riskcore.ui.kit.text import problem
from riskcore.ui.server import resume, sign_in

QUESTIONS = {
    "What should I measure?": {"plan": TITLES["simulate"], "budget": TITLES["budget"]},
    "What do my data show?": {
        "cohort": "Your cohort",
        "compare": TITLES["compare"],
        "trajectories": TITLES["trajectories"],
        "next_visit": TITLES["next_visit"],
    },
    "Who is at risk?": {"develop": TITLES["develop"]},
}
STYLE = Path(__file__).with_name("style.css")
SCRIPT = f"<script>{(FOLDER / 'figures.js').read_text()}</script>"


def show_page(folder: Path) -> None:
    """Run the page that the browser asked for, from among the scripts in `folder`."""
    st.set_page_config(layout="wide")
    menu = {
        question: [st.Page(folder / f"{name}.py", title=title) for name, title in pages.items()]
        for question, pages in QUESTIONS.items()
    }
    page = st.navigation(menu, position="top")
    st.set_page_config(page_title=f"{page.title} · riskcore")
    sign_in.admit()
    st.html(STYLE)
    st.html(SCRIPT, unsafe_allow_javascript=True)
    state = resume.begin(page.title)
    _account()
    try:
        page.run()
    except (RiskcoreError, ValidationError) as error:  # caught here, so they are not logged
        show_error(error)
        state.save()
        st.stop()  # keeps the values of the controls that were not reached
    state.end()
    state.save()


def _account() -> None:
    with st.container(key="account", horizontal=True, horizontal_alignment="right"):
        about = "Removes your files, settings and results from the server and this browser now."
        if resume.has_work():
            st.button("Forget my data", help=about, on_click=_forget)
        if sign_in.required():
            st.button("Sign out", on_click=st.logout)


def _forget() -> None:
    resume.forget()
    st.toast("Your files, settings and results have left the server and this browser.")


def show_error(error: Exception) -> bool:
    if isinstance(error, RiskcoreError):
        problem(error)
    elif isinstance(error, ValidationError):
        problem(explain(error))
    else:
        problem(
            "Something went wrong in riskcore. Your settings and data are still here: change a "
            "setting to try again. If it happens again, tell whoever runs this server."
        )
    return True  # Streamlit need show nothing more
