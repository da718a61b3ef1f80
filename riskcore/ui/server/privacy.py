"""Uploads stay in memory, out of the log, and only as long as the store allows.

Streamlit has no public way to do some of this. Every private name that we use is in this file.
"""

import asyncio
import gc
import logging
import os
import time
import traceback
import warnings
from collections.abc import Sequence
from typing import Any

from starlette.formparsers import MultiPartParser
from streamlit import net_util, runtime
from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx

from riskcore.runtime.workers import hand_back_memory
from riskcore.ui.kit import session
from riskcore.ui.server.store import Held, store

FORGOTTEN = "riskcore.forgotten"  # tells a tab not to ask its browser for what has been cleared
SWEEP_SECONDS = 5.0
RECONNECT_SECONDS = 30.0  # an unfinished analysis waits this long for its tab
DOWNLOAD_SECONDS = 10.0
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
    server = runtime.get_instance()
    server._media_file_mgr = _Downloads(server.media_file_mgr._storage)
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


class _Downloads(MediaFileManager):
    """Streamlit's own forgets a page's buttons when the page begins to run, though they are still
    on screen, and deletes a file just made as soon as anyone's page has run twice."""

    def __init__(self, storage: Any) -> None:
        super().__init__(storage)
        self._unused: dict[str, float] = {}  # since when

    def clear_session_refs(self, session_id: str | None = None) -> None:
        if session_id:  # else a run begins, whose buttons replace the last one's as they come
            super().clear_session_refs(session_id)
            with self._lock:
                for id_ in list(self._deferred_ids_by_session.get(session_id, ())):
                    self._drop_deferred_id(id_)

    def remove_orphaned_files(self) -> None:
        now = time.monotonic()
        with self._lock:
            used = {
                id_ for own in self._files_by_session_and_coord.values() for id_ in own.values()
            }
            unused = {*self._file_metadata, *self._deferred_callables} - used
            self._unused = {id_: self._unused.get(id_, now) for id_ in unused}
            for id_, since in self._unused.items():
                if now - since >= DOWNLOAD_SECONDS:
                    self._delete_file(
                        id_
                    ) if id_ in self._file_metadata else self._drop_deferred_id(id_)


def connection() -> str:
    """The id of the Streamlit session that this page runs in."""
    context = get_script_run_ctx()
    assert context is not None
    return context.session_id


def connected(session_id: str) -> bool:
    return runtime.get_instance().is_active_session(session_id)


def forget(owner: object) -> None:
    """Drop the uploads of all this owner's tabs, and every setting and result."""
    held = store().of(owner)
    store().remove(held)
    for other in {own.connection for own in held} - {connection()}:
        _restart(other, forgotten=True)
    _wipe(_sessions()[connection()])
    del held
    release()


def drop(gone: Sequence[Held]) -> None:
    """A tab that is still open starts again from its browser's settings, and says what it lacks."""
    store().remove(gone)
    for held in gone:
        _restart(held.connection)


def drop_longest_idle() -> bool:
    """Free one user's uploads, for when memory is short. False if there are none. Any thread."""
    if not (gone := store().longest_idle()):
        return False
    drop(gone)
    del gone
    release()
    return True


def _sessions() -> dict[str, Any]:
    return {i.session.id: i.session for i in runtime.get_instance()._session_mgr.list_sessions()}


def _restart(session_id: str, forgotten: bool = False) -> None:
    if (tab := _sessions().get(session_id)) is None:
        return
    tab.request_script_stop()
    _wipe(tab)
    tab.session_state[FORGOTTEN] = forgotten
    if connected(session_id):
        tab._event_loop.call_soon_threadsafe(tab.request_rerun, tab._client_state)


def _wipe(tab: Any) -> None:
    server, state = runtime.get_instance(), tab.session_state
    if session.KEY in state:
        state[session.KEY].stop_work()
    state.clear()
    state._new_widget_state.widget_metadata.clear()  # callbacks and their arguments
    server.uploaded_file_mgr.remove_session_files(tab.id)
    server.media_file_mgr.clear_session_refs(tab.id)
    server.dataframe_source_mgr.clear_all_for_session(tab.id)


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
    """Drop what is overdue, and close the sessions of tabs that have gone."""
    gone: dict[str, float] = {}
    due = time.monotonic() + RELEASE_SECONDS
    # Streamlit drops a session at the idle time without freeing its uploads, so act well before.
    grace = min(RECONNECT_SECONDS, store().idle_seconds / 2)
    while True:
        await asyncio.sleep(min(SWEEP_SECONDS, max(grace / 3, 0.1)))
        now = time.monotonic()
        try:
            gone = {id_: gone.get(id_, now) for id_ in _sessions() if not connected(id_)}
            if _clear([id_ for id_, since in gone.items() if now - since >= grace]) or now >= due:
                release()
                due = now + RELEASE_SECONDS
        except Exception:  # were this loop to end, uploads would stay for good
            logging.getLogger(__name__).exception("A sweep failed")


def _clear(closing: list[str]) -> bool:
    """Whether there was anything to free."""
    server, known = runtime.get_instance(), _sessions()
    for id_ in closing:
        server.close_session(id_)
        _wipe(known[id_])  # Streamlit holds on to the last session it served
    drop(overdue := store().overdue(time.time(), set(filter(connected, known))))
    server.media_file_mgr.remove_orphaned_files()
    return bool(closing or overdue)
