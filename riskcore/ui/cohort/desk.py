"""The cohort of one browser tab. It lives in st.session_state and nowhere else."""

from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any

import streamlit as st

from riskcore.analyses import TITLES
from riskcore.core.words import listed
from riskcore.errors import CohortError
from riskcore.io import CohortSpec, Loaded, examples, from_files
from riskcore.io.datafile import DataFile, choose_tables, table_settings
from riskcore.io.suggestion.roles import suggest
from riskcore.runtime import pool
from riskcore.ui.kit import session
from riskcore.ui.kit.text import plain

ON_A_COHORT = ("compare", "trajectories", "next_visit", "develop")


@dataclass(eq=False)
class Draft:
    """Files with the roles that their form starts from."""

    files: list[DataFile]
    start: dict[str, Any]  # a CohortSpec's settings, which need not be complete yet
    number: int  # keeps its widgets apart from those of earlier drafts
    tried: tuple[CohortSpec, Loaded | str] | None = None

    def load(self, spec: CohortSpec) -> Loaded:
        if self.tried is None or self.tried[0] != spec:
            by_name = {file.name: file for file in self.files}
            files = [by_name[name] for name in (spec.file, spec.visits_file) if name]
            try:
                with pool.turn():
                    self.tried = spec, from_files(spec, files or self.files)
            except CohortError as error:
                self.tried = spec, str(error)
        if isinstance(self.tried[1], str):
            raise CohortError(self.tried[1])
        return self.tried[1]


@dataclass(eq=False)
class Desk:
    draft: Draft | None = None  # what the page "Your cohort" shows
    source: Draft | None = None  # the confirmed draft that `loaded` came from
    loaded: Loaded | None = None  # what the analyses use
    remembered: CohortSpec | None = None  # roles from a study file, waiting for their data
    refusal: str = ""  # why the last upload was not taken
    uploads: int = 0
    drafts: int = 0

    def new_draft(self, files: list[DataFile], start: dict[str, Any]) -> Draft:
        self.drafts += 1
        return Draft(files, start, self.drafts)

    def receive(self, files: list[DataFile]) -> None:
        """New files start from a study's roles if one is waiting, and else from a guess."""
        study = self.remembered
        if study and (len(files) > 1 or not _two_files(study)):
            start = _for_files(study, files).model_dump()
        else:
            start = suggest(files)
        self.draft = self.new_draft(files, start)

    def use(self, draft: Draft, spec: CohortSpec) -> None:
        """Whatever fails leaves the present cohort in place."""
        before, self.loaded = self.loaded, draft.load(spec)
        if before and before.sha256 != self.loaded.sha256 and before.spec.markers != spec.markers:
            _clear_analyses()
        self.draft = self.source = draft
        self.remembered = None


def _clear_analyses() -> None:
    """Horizons, schedules and predictors chosen for one cohort would mislead on another."""
    for analysis in ON_A_COHORT:
        session.current().start_from(TITLES[analysis], None)
    session.current().tell("This is another cohort, so the earlier one's settings are cleared.")


def cohort_name(data: Loaded) -> str:
    return examples.TITLES[data.spec.example] if data.spec.example else str(data.spec.file)


def desk() -> Desk:
    return st.session_state.setdefault("riskcore.cohort", Desk())


def adopt(spec: CohortSpec) -> None:
    """Apply a study file's roles to this tab's data. The paths in it are never opened."""
    state = desk()
    files = state.draft.files if state.draft and not state.draft.start.get("example") else []
    if spec.example:
        files = [examples.example_file(spec.example)]
    elif len(files) > _two_files(spec):
        spec = _for_files(spec, files)
        declared = (
            state.loaded.spec.sampling if state.loaded and state.source is state.draft else None
        )
        if spec.sampling == "whole_cohort" and declared not in (None, "whole_cohort"):
            raise CohortError(
                "This study is of a whole cohort, but your file is a sample chosen by outcome. "
                "Add 'sampling' and 'weight' to the study's [cohort] table."
            )
    else:  # no other cohort may stand in for the study's own while its data are awaited
        if state.loaded:
            _clear_analyses()
        state.remembered, state.loaded, state.source = spec, None, None
        state.draft = state.draft if files else None
        return
    before = state.loaded
    state.use(state.new_draft(files, spec.model_dump()), spec)
    after = state.loaded
    if before and after and before.sha256 == after.sha256 and before.spec != after.spec:
        session.current().tell(
            "The cohort's columns have new roles, and every page now uses those."
        )


def _two_files(spec: CohortSpec) -> bool:
    return spec.visits_file not in (None, spec.file)


def _for_files(spec: CohortSpec, files: list[DataFile]) -> CohortSpec:
    """The same roles, with the names of the uploaded files and sheets in place of its paths."""
    named = PureWindowsPath(spec.file or "").name
    outcome = [name for name in (spec.end_time, spec.status) if name]

    def holds_people(file: DataFile) -> tuple[bool, bool, int]:
        has_outcome = any(all(table.find(name) for name in outcome) for table in file.tables)
        return file.name == named, has_outcome, -max(map(len, file.tables))

    ordered = sorted(files, key=holds_people, reverse=True)[: 1 + _two_files(spec)]
    people, visits = choose_tables(spec, ordered)
    return spec.model_copy(update=table_settings(people, visits))


def offer_examples() -> None:
    with st.container(horizontal=True, width="content"):
        for name, title in examples.TITLES.items():
            st.button(title, on_click=adopt, args=(examples.SPECS[name],), key=f"example-{name}")


def require_cohort() -> Loaded:
    """The tab's cohort. Without one, offer the examples and stop the page."""
    state = desk()
    if state.loaded is None:
        if state.draft:
            st.info("Your file is uploaded. Confirm what its columns mean under **Your cohort**.")
        elif state.remembered:
            st.info("The study's settings are loaded. Upload its data under **Your cohort**.")
        else:
            st.info("This page needs a cohort. Bring your own, or try an example.")
        st.page_link("pages/cohort.py", label="Go to Your cohort", icon=":material/upload_file:")
        offer_examples()
        st.stop()
    if state.draft is not state.source:
        st.warning("Your new file is not confirmed yet, so this page uses the earlier cohort.")
    markers = listed(state.loaded.spec.markers)
    st.caption(plain(f"Cohort: {cohort_name(state.loaded)}. Markers: {markers}."))
    return state.loaded
