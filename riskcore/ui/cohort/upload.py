"""Files coming into the page "Your cohort", and the roles going out of it."""

from functools import partial
from typing import Any

import streamlit as st
import tomli_w

from riskcore import analyses
from riskcore.core.words import listed
from riskcore.errors import CohortError, RiskcoreError, SpecError
from riskcore.io import CohortSpec, limits
from riskcore.io.datafile import Catalog, DataFile
from riskcore.io.formats.files import is_catalog
from riskcore.io.spec import without_keys
from riskcore.runtime import pool
from riskcore.ui import kit
from riskcore.ui.cohort import recovery
from riskcore.ui.cohort.desk import adopt, desk
from riskcore.ui.cohort.draft import Draft, absent_columns
from riskcore.ui.kit import session
from riskcore.ui.server import privacy

FORMATS = (
    "CSV or other delimited text (also gzipped), Excel, Stata, SPSS, SAS or Parquet. Exports of "
    "REDCap, UK Biobank, OMOP, ADaM and cBioPortal are recognised: give all their files."
)


def uploaders() -> None:
    state = desk()
    mine = state.draft if state.draft and not state.draft.is_example else None
    takes_catalog = mine and any(file.takes_catalog for file in mine.files)
    places = st.columns(3 if takes_catalog else 2)

    def uploader(place: int, label: str, about: str | None = None) -> None:
        key = f"cohort-file-{state.uploads}-{place}"
        places[place].file_uploader(
            label,
            accept_multiple_files=True,
            key=key,
            help=about,
            on_change=_received,
            args=(key, place > 0),
        )

    uploader(0, "Data file, or several", FORMATS)
    if mine:
        uploader(1, "Second file, or more, to add to this cohort")
        if takes_catalog:
            uploader(2, "SAS value labels (.sas7bcat), if any")
    if state.refusal:
        kit.problem(without_keys(state.refusal))
        state.refusal = ""


def _received(key: str, adding: bool) -> None:
    state = desk()
    if not (uploads := st.session_state.get(key)):
        return
    session.current().uploaded = True
    state.uploads += 1  # a fresh uploader, so that the raw bytes can go
    privacy.drop_uploads()
    studies = [upload for upload in uploads if upload.name.lower().endswith(".toml")]
    try:
        data = [upload for upload in uploads if upload not in studies]
        if data and (adding or not recovery.take_back(state, data)):
            with pool.turn():
                _take(data, state.draft if adding else None)
    except RiskcoreError as error:
        state.refusal = f"{error}\nWhat you had loaded is unchanged." if state.draft else str(error)
        return
    for study in studies[:1]:
        _open(study.getvalue())


def _take(uploads: list[Any], earlier: Draft | None) -> None:
    files = list(earlier.files) if earlier else []
    catalog = next(filter(None, (file.catalog for file in files)), None)
    for upload in sorted(uploads, key=lambda upload: is_catalog(upload.name)):
        name = upload.name
        if is_catalog(name) and files:
            catalog = Catalog.read(upload.getvalue(), name)
            continue
        while name in (file.name for file in files):
            name = f"second {name}"
        limits.check_files(len(files) + 1)
        files.append(DataFile.read(upload.getvalue(), name))
    draft = desk().drafted(
        [file.labelled(catalog) for file in files], earlier.answers if earlier else {}
    )
    added = [file.name for file in files[len(earlier.files) :]] if earlier else []
    if added and draft.found and set(added) <= set(draft.found.unused):
        raise CohortError(
            f"{listed(added)} was not added: it shares no column of ids with the other files."
        )
    desk().draft = draft
    if earlier and draft.found:
        session.current().tell("The roles were suggested anew for these files. Check them again.")


def show_files(draft: Draft) -> None:
    """What is on the page, and a way to take a file out again."""
    found = draft.found
    parts = [draft.name] if len(draft.files) == 1 else []
    parts += [f"Read as: {found.export}"] if found and found.export else []
    parts += [f"Not used: {listed(found.unused)}"] if found and found.unused else []
    st.caption(kit.plain(". ".join(parts)), width="content")
    for number, file in enumerate(draft.files if len(draft.files) > 1 else ()):
        st.button(
            f"Remove {kit.plain(file.name)}",
            key=f"{draft.prefix}-remove-{number}",
            type="tertiary",
            icon=":material/close:",
            on_click=_removed,
            args=(number,),
        )


def _removed(number: int) -> None:
    state = desk()
    if state.draft:
        try:
            state.draft = state.drafted([f for i, f in enumerate(state.draft.files) if i != number])
        except RiskcoreError as error:
            state.refusal = str(error)


def show_waiting_study() -> None:
    state = desk()
    if (study := state.remembered) is None:
        return
    files = state.draft.files if state.draft else []
    if not files:
        st.info("The study's settings are loaded, and will be applied to the data that you upload.")
    elif len(files) < len(study.paths):
        st.info(f"The study that you opened needs {len(study.paths)} files. Add the others.")
    elif absent := absent_columns(study, files):
        text = f"The study that you opened needs columns that are not here: {listed(absent)}."
        st.warning(kit.plain(f"{text} So the roles below are suggested, and not the study's."))
    st.button("Drop the study", on_click=state.drop_study)


def open_roles() -> None:
    key = f"cohort-study-{desk().uploads}"
    with st.popover("Open a study file", icon=":material/folder_open:"):
        st.file_uploader(
            "Study file", "toml", key=key, max_upload_size=1, on_change=_opened, args=(key,)
        )


def _opened(key: str) -> None:
    if (upload := st.session_state.get(key)) is None:
        return
    session.current().uploaded = True
    desk().uploads += 1
    _open(upload.getvalue())


def _open(text: bytes) -> None:
    try:
        study = analyses.parse_study(text)
        spec = getattr(study, "cohort", None)
        if spec is None:
            raise SpecError("This study file has no [cohort] table, so it gives no column a role.")
        adopt(spec)
        if study.model_fields_set - {"format_version", "analysis", "cohort"}:
            page = analyses.TITLES[study.analysis]
            session.current().start_from(page, study)
            session.current().tell(f"The study's other settings are waiting on the page {page}.")
    except RiskcoreError as error:
        desk().refusal = str(error)


def save_roles(spec: CohortSpec) -> None:
    study = {
        "format_version": 1,
        "analysis": "compare" if spec.has_outcome else "trajectories",
        "cohort": spec.model_dump(mode="json", exclude_defaults=True)
        | {"time_unit": spec.time_unit},
    }
    st.download_button(
        "Save as a study file",
        partial(tomli_w.dumps, study),
        "study.toml",
        "application/toml",
        help="Holds these settings and none of the data. Open it here next time.",
        on_click="ignore",
        icon=":material/download:",
    )
