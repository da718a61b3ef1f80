"""Uploads stay in memory, out of the log, and only while their tab is open.

Streamlit has no public way to do some of this. Every private name that we use is in this file.
"""

import asyncio
import gc
import logging
import os
import time
import traceback
import warnings
from typing import Any

import streamlit as st
from starlette.formparsers import MultiPartParser
from streamlit import net_util, runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from riskcore.runtime.workers import hand_back_memory
from riskcore.ui.kit import session

SWEEP_SECONDS = 5.0
RELEASE_SECONDS = 30.0  # collecting garbage holds up every page for a moment


def claims_of(session_id: str) -> dict[str, Any]:
    """What the sign-in provider said about whoever has this tab open."""
    info = runtime.get_instance()._session_mgr.get_active_session_info(session_id)
    return dict(info.session._user_info) if info else {}


def upload_sizes(session_id: str) -> list[int]:
    manager: Any = runtime.get_instance().uploaded_file_mgr
    return [len(file.data) for file in [*manager.file_storage.get(session_id, {}).values()]]


def protect() -> None:
    """Change the defaults that would let data out. Once, when the server starts."""
    MultiPartParser.spool_max_size = 0  # never spill an upload to a temporary file
    # Streamlit asks outside services for our address when an unknown site opens a WebSocket.
    vars(net_util).update(get_external_ip=lambda: None, get_internal_ip=lambda: None)
    if not os.environ.get("RISKCORE_DEBUG"):
        logging.setLogRecordFactory(_DiscreetRecord)
        warnings.formatwarning = lambda message, category, filename, lineno, line=None: (
            f"{filename}:{lineno}: {category.__name__}\n"
        )


class _DiscreetRecord(logging.LogRecord):
    """Says where an exception arose and of what kind, but not its text, which may quote a cell."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.exc_info and (error := self.exc_info[1]):
            frames = "".join(traceback.format_tb(error.__traceback__))
            self.exc_info, self.exc_text = None, frames + type(error).__name__


def forget() -> None:
    """Drop this tab's uploads, and every setting and result, since they may stem from them."""
    context = get_script_run_ctx()
    assert context is not None
    _wipe(context.session_state._state)
    drop_uploads()
    server = runtime.get_instance()
    server.media_file_mgr.remove_orphaned_files()  # what the download buttons would give
    server.dataframe_source_mgr.clear_all_for_session(context.session_id)
    release()


def _wipe(state: Any) -> None:
    for run in state[session.KEY].runs.values() if session.KEY in state else ():
        run.abandoned.set()
    state.clear()
    state._new_widget_state.widget_metadata.clear()  # callbacks and their arguments


def drop_uploads() -> None:
    """Free the bytes that this tab's upload boxes hold."""
    context = get_script_run_ctx()
    assert context is not None
    context.uploaded_file_mgr.remove_session_files(context.session_id)


def release() -> None:
    """Free what is no longer referred to, and hand the memory back to the system."""
    import pyarrow

    gc.collect()
    pyarrow.default_memory_pool().release_unused()
    hand_back_memory()


async def sweep() -> None:
    """Close the sessions of tabs that have gone. Streamlit only does when another tab goes."""
    server = runtime.get_instance()
    gone: dict[str, float] = {}
    due = time.monotonic() + RELEASE_SECONDS
    # Streamlit drops a session at this age without freeing its uploads, so act well before.
    grace = st.get_option("server.disconnectedSessionTTL") / 2
    while True:
        await asyncio.sleep(min(SWEEP_SECONDS, grace / 3))
        now = time.monotonic()
        known = {info.session.id: info.session for info in server._session_mgr.list_sessions()}
        gone = {id_: gone.get(id_, now) for id_ in known if not server.is_active_session(id_)}
        overdue = [id_ for id_, since in gone.items() if now - since >= grace]
        for id_ in overdue:
            server.close_session(id_)
            _wipe(known[id_].session_state)  # Streamlit holds on to the last session it served
        server.media_file_mgr.remove_orphaned_files()  # downloads that have been fetched
        if overdue or now >= due:
            release()
            due = now + RELEASE_SECONDS
