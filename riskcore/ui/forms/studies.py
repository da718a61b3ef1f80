"""What goes into a page as a study file, and what the planner takes away from it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, cast

import streamlit as st

from riskcore import analyses
from riskcore.analyses.outputs import archive, report_html, result_workbook
from riskcore.analyses.record import study_file
from riskcore.core.result import Result
from riskcore.core.spec import Study
from riskcore.errors import RiskcoreError, SpecError
from riskcore.ui.cohort.desk import Desk, adopt
from riskcore.ui.kit import links, session
from riskcore.ui.kit.text import plain

S = TypeVar("S", bound=Study)

EXCEL = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def study_upload(kind: type[S]) -> S | None:
    """Offer to load a study file. Returns the last one loaded on this page, on every run."""
    state = session.current()
    key = f"{state.page}.study-file-{state.loads[state.page]}-{state.refused}"
    with st.popover("Open a study file", icon=":material/folder_open:"):
        file = st.file_uploader("Study file", type="toml", key=key, max_upload_size=1)
    try:
        if file:
            state.uploaded = True
            _open(analyses.parse_study(file.getvalue()), kind)
        elif "cohort" not in kind.model_fields and (code := st.query_params.pop("study", None)):
            _open(links.decode(code), kind)
    except RiskcoreError as error:
        state.refused += 1
        state.tell(error, error=True)
        st.rerun()
    return cast(S | None, state.studies.get(state.page))


def _open(spec: Study, kind: type[Study]) -> None:
    if not isinstance(spec, kind):
        page = analyses.TITLES[spec.analysis]
        raise SpecError(f"This study belongs to the page '{page}'. Open it there.")
    if source := getattr(spec, "cohort", None):
        adopt(source)
    state = session.current()
    state.start_from(state.page, spec)
    st.rerun()


def notes_and_downloads(result: Result[Any]) -> None:
    if result.notes:
        st.header("Keep in mind", anchor=False)
        st.markdown("\n".join(f"- {plain(note)}" for note in result.notes))
    st.header("Take it with you", anchor=False)
    state = session.current()
    state.read_controls()
    page, analysis = state.page, result.spec.analysis
    answered = state.asked[analysis]
    result = replace(result, asked=(asked := _as_on_screen(state, page, answered)))

    def latest_study() -> str:
        """Pressed during a recalculation, it gives the settings that are on screen by now."""
        if (latest := state.asked[analysis]) == answered:
            return study_file(result)
        return analyses.study_text(_as_on_screen(state, page, latest))

    # Made on the click: content given beforehand would sit at an address that needs no sign-in.
    downloads: list[tuple[str, Callable[[], str | bytes], str, str]] = [
        ("Report", partial(report_html, result), "report.html", "text/html"),
        ("Excel workbook", partial(result_workbook, result), "tables.xlsx", EXCEL),
        ("Everything, with CSV", partial(archive, result), "results.zip", "application/zip"),
        ("Study file", latest_study, "study.toml", "application/toml"),
    ]
    with st.container(horizontal=True):
        for label, make, name, kind in downloads:
            st.download_button(
                label,
                make,
                f"{result.spec.analysis}-{name}",
                kind,
                key=state.fresh_key(name if label == "Study file" else f"of-result-{name}"),
                on_click="ignore",
                type="primary" if label == "Report" else "secondary",
                icon=":material/download:",
            )
        if not hasattr(result.spec, "cohort"):
            _share(asked)
    st.caption(
        "The report opens offline, prints, and has a methods paragraph for your protocol. "
        "The study file holds these settings: open it here later to get the same numbers."
    )


def _as_on_screen(state: session.Session, page: str, spec: Study) -> Study:
    """With the views that were chosen, and with waves only if they were typed."""
    changes: dict[str, Any] = {"view": spec.view | state.view(page)}
    if (source := getattr(spec, "cohort", None)) and (roles := state.part(Desk).spec):
        changes["cohort"] = source.model_copy(update={"waves": roles.waves})
    return spec.model_copy(update=changes)


def _share(spec: Study) -> None:
    state = session.current()
    with st.popover("Share as a link", icon=":material/link:", key=state.fresh_key("share")):
        if state.uploaded:
            st.markdown(
                "These settings may stem from a file that you uploaded, and links end up in "
                "logs and browser histories. Send the study file instead. Links can be made again "
                "after “Forget my data”."
            )
        elif len(code := links.encode(spec).rstrip("=")) > links.LONGEST:
            st.markdown("These settings are too long for a link. Send the study file instead.")
        else:
            st.markdown("Anyone who can use this server will see the same settings and numbers.")
            st.code(f"{st.context.url}?study={code}", language=None, wrap_lines=True)
