"""Files coming into the page "Your cohort", and the roles going out of it."""

from collections.abc import Callable
from functools import partial

import streamlit as st
import tomli_w

from riskcore import analyses
from riskcore.errors import RiskcoreError, SpecError
from riskcore.io import CohortSpec
from riskcore.io.datafile import Catalog, DataFile
from riskcore.runtime import pool
from riskcore.ui import kit
from riskcore.ui.cohort.desk import adopt, desk
from riskcore.ui.kit import session
from riskcore.ui.server import privacy

Combine = Callable[[bytes, str], list[DataFile]]  # an upload and its name, with the earlier files

FORMATS = "CSV or other delimited text (also gzipped), Excel, Stata, SPSS, SAS or Parquet."


def uploaders() -> None:
    state = desk()
    mine = state.draft if state.draft and not state.draft.start.get("example") else None
    takes_catalog = mine and any(file.takes_catalog for file in mine.files)
    places = st.columns(3 if takes_catalog else 2)

    def uploader(place: int, label: str, combine: Combine, about: str | None = None) -> None:
        key = f"cohort-file-{state.uploads}-{place}"
        places[place].file_uploader(
            label, key=key, help=about, on_change=_received, args=(key, combine)
        )

    uploader(0, "Data file", lambda data, name: [DataFile.read(data, name)], FORMATS)
    if mine:
        second = partial(_with_second, mine.files[0])
        uploader(1, "Second file, if people and visits are kept apart", second)
        if takes_catalog:
            uploader(2, "SAS value labels (.sas7bcat), if any", partial(_with_labels, mine.files))
    if state.refusal:
        kit.problem(state.refusal)
        state.refusal = ""


def _with_second(first: DataFile, data: bytes, name: str) -> list[DataFile]:
    second = DataFile.read(data, f"second {name}" if name == first.name else name)
    return [first, second.labelled(first.catalog)]


def _with_labels(files: list[DataFile], data: bytes, name: str) -> list[DataFile]:
    catalog = Catalog.read(data, name)
    return [file.labelled(catalog) for file in files]


def _received(key: str, combine: Combine) -> None:
    state = desk()
    if (upload := st.session_state.get(key)) is None:
        return
    session.current().uploaded = True
    state.uploads += 1  # a fresh uploader, so that the raw bytes can go
    privacy.drop_uploads()
    try:
        with pool.turn():
            state.receive(combine(upload.getvalue(), upload.name))
    except RiskcoreError as error:
        state.refusal = f"{error}\nWhat you had loaded is unchanged." if state.draft else str(error)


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
    try:
        study = analyses.parse_study(upload.getvalue())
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
