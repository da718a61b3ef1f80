"""The cohort of one browser tab."""

import re
from dataclasses import dataclass, field
from typing import Any, get_args

import streamlit as st

from riskcore.analyses import TITLES
from riskcore.core.words import listed
from riskcore.errors import CohortError
from riskcore.io import CohortSpec, Loaded, examples
from riskcore.io.datafile import Catalog, DataFile
from riskcore.ui.cohort.draft import Draft, absent_columns, for_files
from riskcore.ui.cohort.saved import Fingerprint, Place, SavedDraft
from riskcore.ui.kit import session
from riskcore.ui.kit.text import plain

ON_A_COHORT = ("compare", "trajectories", "next_visit", "develop")


@dataclass(eq=False)
class Desk:
    draft: Draft | None = None  # what the page "Your cohort" shows
    source: Draft | None = None  # the confirmed draft that `loaded` came from
    spec: CohortSpec | None = None  # the roles that it was confirmed with
    loaded: Loaded | None = None  # what the analyses use
    set_aside: Draft | None = None  # an upload whose place an example took
    remembered: CohortSpec | None = None  # roles from a study file, waiting for their data
    awaited: dict[Place, SavedDraft] = field(default_factory=dict)  # whose files the server lost
    returned: dict[Fingerprint, DataFile | Catalog] = field(default_factory=dict)  # some of those
    refusal: str = ""  # why the last upload was not taken
    uploads: int = 0
    drafts: int = 0

    @property
    def places(self) -> dict[Place, Draft]:
        return {place: draft for place in get_args(Place) if (draft := getattr(self, place))}

    @property
    def has_uploads(self) -> bool:
        return bool(self.returned) or any(not draft.is_example for draft in self.places.values())

    def sizes(self) -> dict[int, int]:
        """The bytes of each file and cohort, by its `id`."""
        drafts = self.places.values()
        parts = [*self.returned.values(), *(file for draft in drafts for file in draft.files)]
        tables = [table for part in parts if isinstance(part, DataFile) for table in part.tables]
        read = [self.loaded, *(draft.tried[1] for draft in drafts if draft.tried)]
        cohorts = [data.everyone for data in read if isinstance(data, Loaded)]
        return {id(t): t.cells.nbytes + t.rows.nbytes for t in tables} | {
            # Twice, for the copy without the people who lack a baseline value.
            id(c): 2 * (c.time.nbytes * (2 + len(c.markers)) + c.end.nbytes * (12 + len(c.fixed)))
            for c in cohorts
        }

    def new_draft(self, files: list[DataFile], start: dict[str, Any]) -> Draft:
        present = {draft.number for draft in self.places.values()}
        present |= {record.number for record in self.awaited.values()}
        session.current().reset(
            lambda key: (own := re.match(r"cohort-(\d+)", key)) and int(own[1]) not in present
        )
        self.drafts += 1
        return Draft(files, start, self.drafts)

    def drafted(self, files: list[DataFile], answers: dict[str, str] | None = None) -> Draft:
        """New files start from a study's roles if one is waiting and fits, else from their own."""
        study = self.remembered
        if study and len(files) >= len(study.paths) and not absent_columns(study, files):
            return self.new_draft(files, for_files(study, files).model_dump())
        draft = self.new_draft(files, {})
        draft.suggest(answers or {})
        return draft

    def use(self, draft: Draft, spec: CohortSpec) -> None:
        """Whatever fails leaves the present cohort in place."""
        before, loaded = self.loaded, draft.load(spec)
        loaded.require_confirmed()
        other = before and before.sha256 != loaded.sha256 and before.spec.markers != spec.markers
        if lost := self.awaited.get("source"):
            other = tuple((lost.confirmed or {}).get("markers", ())) != spec.markers
        if other or (self.remembered and (draft.found or draft.is_example)):
            _clear_analyses()
        if draft is not self.source:
            self._stop_waiting(keep_aside=draft.is_example)
        if not draft.is_example:
            self.set_aside = None
        elif draft is not self.source:
            self.set_aside = self._upload() or self.set_aside
        self.draft = self.source = draft
        self.loaded, self.spec, self.remembered = loaded, spec, None

    def _stop_waiting(self, keep_aside: bool) -> None:
        """An example sets a lost upload aside, as it does one that is here."""
        latest = self.awaited.get("draft") or next(iter(self.awaited.values()), None)
        self.awaited = {}
        if keep_aside and latest:
            self.awaited = {"set_aside": latest.model_copy(update={"confirmed": None})}
        else:
            self.returned = {}

    def give_up(self) -> None:
        """Go on without the files that the server lost."""
        if "source" in self.awaited:
            _reset_analyses()
        self._stop_waiting(keep_aside=False)
        self.draft = self.draft or self.source

    def _upload(self) -> Draft | None:
        """The latest upload; if it is the confirmed one, with the roles that were confirmed."""
        if self.draft and not self.draft.is_example and self.draft is not self.source:
            return self.draft
        return self.as_confirmed() if self.source and not self.source.is_example else None

    def as_confirmed(self) -> Draft:
        assert self.source and self.spec
        draft = self.new_draft(self.source.files, self.spec.model_dump())
        draft.tried = self.source.tried
        return draft

    def go_back(self) -> None:
        self.draft = self.source = self.as_confirmed()

    def take_up(self) -> None:
        self.draft, self.set_aside = self.set_aside, None

    def try_example(self, spec: CohortSpec) -> None:
        """Beside a cohort of the user's own, an example is a draft like any other."""
        if self.source and not self.source.is_example:
            self.draft = self.new_draft(
                [examples.example_file(str(spec.example))], spec.model_dump()
            )
        else:
            adopt(spec)

    def drop_study(self) -> None:
        self.remembered = None
        _reset_analyses()
        if self.draft and not self.draft.found:
            self.draft = self.drafted(self.draft.files)


def _reset_analyses() -> None:
    for analysis in ON_A_COHORT:
        session.current().start_from(TITLES[analysis], None)


def _clear_analyses() -> None:
    """Horizons, schedules and predictors chosen for one cohort would mislead on another."""
    _reset_analyses()
    session.current().tell("This is another cohort, so the earlier one's settings are cleared.")


def cohort_name(data: Loaded) -> str:
    return examples.TITLES[data.spec.example] if data.spec.example else str(data.spec.file)


def desk() -> Desk:
    return session.current().part(Desk)


def adopt(spec: CohortSpec) -> None:
    """Apply a study file's roles to this tab's data. The paths in it are never opened."""
    state = desk()
    files = state.draft.files if state.draft and not state.draft.is_example else []
    if spec.example:
        files = [examples.example_file(spec.example)]
    elif files and len(files) >= len(spec.paths):
        if absent := absent_columns(spec, files):
            raise CohortError(
                f"This study needs columns that your data do not have: {listed(absent)}. "
                "Upload the study's own data first."
            )
        spec = for_files(spec, files)
        declared = (
            state.loaded.spec.sampling if state.loaded and state.source is state.draft else None
        )
        if spec.sampling == "whole_cohort" and declared not in (None, "whole_cohort"):
            raise CohortError(
                "This study is of a whole cohort, but your file is a sample chosen by outcome. "
                "Add 'sampling' and 'weight' to the study's [cohort] table."
            )
    else:  # no other cohort may stand in for the study's own while its data are awaited
        if state.loaded or "source" in state.awaited:
            _clear_analyses()
        state.give_up()
        if state.source and not state.source.is_example:
            state.set_aside = state.as_confirmed()
        state.remembered, state.loaded, state.source = spec, None, None
        state.draft = state.draft if files else None
        return
    before, draft = state.loaded, state.new_draft(files, spec.model_dump())
    if draft.load(spec).unconfirmed:
        state.draft = draft
        session.current().tell("The study's cohort has doubts to settle under Your cohort.")
        return
    state.use(draft, spec)
    after = state.loaded
    if before and after and before.sha256 == after.sha256 and before.spec != after.spec:
        session.current().tell(
            "The cohort's columns have new roles, and every page now uses those."
        )


def offer_examples() -> None:
    with st.container(horizontal=True, width="content"):
        for name, title in examples.TITLES.items():
            st.button(
                title,
                on_click=desk().try_example,
                args=(examples.SPECS[name],),
                key=f"example-{name}",
            )


def ask_for_lost_files() -> None:
    state = desk()
    needed = dict.fromkeys(part for record in state.awaited.values() for part in record.needs)
    names = listed([part.name for part in needed if part not in state.returned])
    st.warning(
        f"The server no longer holds {plain(names)}: it was restarted, or has freed the memory. "
        "Your settings are kept. Upload the same data under **Your cohort**, and the columns get "
        "their roles back."
    )


def require_cohort() -> Loaded:
    """The tab's cohort. Without one, offer the examples and stop the page."""
    state = desk()
    lost = state.awaited.keys() - {"set_aside"}
    if state.loaded is None:
        if lost:
            ask_for_lost_files()
        elif state.draft:
            st.info("Your file is uploaded. Confirm what its columns mean under **Your cohort**.")
        elif state.remembered:
            st.info("The study's settings are loaded. Upload its data under **Your cohort**.")
        else:
            st.info("This page needs a cohort. Bring your own, or try an example.")
        st.page_link("pages/cohort.py", label="Go to Your cohort", icon=":material/upload_file:")
        offer_examples()
        st.stop()
    if lost:
        ask_for_lost_files()
    if state.draft is not state.source:
        st.warning("Your new cohort is not confirmed yet, so this page uses the earlier one.")
    markers = listed(state.loaded.spec.markers)
    st.caption(plain(f"Cohort: {cohort_name(state.loaded)}. Markers: {markers}."))
    return state.loaded
