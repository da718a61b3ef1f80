"""A page goes on where it was, after a reload, a lost connection or a restart alike.

The browser stores the settings, and the server holds the rows and results. Each new Streamlit
session first asks the browser, and then looks for the rest in the store.
"""

import json
import secrets
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from riskcore.errors import RiskcoreError
from riskcore.ui.kit import session
from riskcore.ui.kit.session import Session
from riskcore.ui.server import identity, privacy, snapshot
from riskcore.ui.server.identity import Owner
from riskcore.ui.server.store import store

COPY = "riskcore.copy"
UNREADABLE = "The settings stored in this browser could not be read, so you start afresh."
LOSSES = {
    "cleared": "This tab's settings were cleared from the browser, so it starts afresh.",
    "no storage": "This browser stores nothing for riskcore, so a reload will lose your work.",
}


@dataclass
class Copy:
    """What this tab's browser is told to store."""

    text: str = ""
    sealed: str | None = None  # None leaves alone what it has
    forgetting: str = ""  # names the request to clear it, so that this is done only once


def begin(page: str) -> Session:
    """The tab's work, ready for a run of this page. Stops the run if the browser must be asked."""
    if (owner := identity.owner()) is None:
        st.session_state.setdefault(session.KEY, Session())
        (state := session.current()).begin(page)
        return state
    with st.container(key="memory"):
        _meet(owner)
        place = st.empty()
    state = session.current()
    store().hold(privacy.connection(), owner, state)
    state.begin(page)
    state.save = partial(_save, owner, place)
    state.save()
    return state


def has_work() -> bool:
    return session.current().uploaded or bool(st.session_state.get(COPY, Copy()).text)


def forget() -> None:
    """Clear the server of all this owner's work, and the browser of its settings."""
    privacy.forget(identity.owner())
    st.session_state[COPY] = Copy(forgetting=secrets.token_hex(8))
    st.session_state[session.KEY] = Session()


@cache
def _messenger() -> Any:
    return st.components.v2.component(
        "memory", js=Path(__file__).with_name("memory.js").read_text()
    )


def _meet(owner: Owner) -> None:
    if st.session_state.pop(privacy.FORGOTTEN, False):
        st.session_state[session.KEY] = Session(losses=["Your data were forgotten in another tab."])
    known = session.KEY in st.session_state
    data = {"slot": owner.slot, "ask": None if known else secrets.token_hex(8)}
    answer = _messenger()(key="messenger", data=data, on_answer_change=lambda: None).answer
    if known:
        return
    if not isinstance(answer, dict):
        st.stop()
    _resume(owner, str(answer.get("sealed")), str(answer.get("how")))
    if answer.get("reconnected"):
        session.current().losses.append(
            "The connection is back. If you changed something just as it went, change it again."
        )


def _resume(owner: Owner, sealed: str, how: str) -> None:
    held = store().of(owner)
    earlier = [own.work for own in held]
    state, before = Session(losses=[LOSSES[how]] if how in LOSSES else []), None
    if sealed:
        try:
            state, before = snapshot.restored(owner.unseal(sealed), earlier)
        except (ValueError, TypeError, KeyError, RecursionError, RiskcoreError):
            state.losses.append(UNREADABLE)
    for other in [before] if before else earlier[:1]:
        state.runs = {question: run for question, run in list(other.runs.items()) if run.finished}
    st.session_state[COPY] = Copy(sealed="" if state.losses else None)
    st.session_state[session.KEY] = state
    store().hold(privacy.connection(), owner, session.current())
    privacy.drop([h for h in held if h.work is before and not privacy.connected(h.connection)])
    if sealed and how == "new tab" and UNREADABLE not in state.losses:
        state.tell("These are your settings from last time. “Forget my data” starts afresh.")


def _save(owner: Owner, place: DeltaGenerator) -> None:
    state, copy = session.current(), st.session_state.setdefault(COPY, Copy())
    state.read_controls()
    if (text := snapshot.text_of(state)) != copy.text:
        copy.text, copy.sealed = text, text and owner.seal(text)
    if copy.sealed is not None or copy.forgetting:
        call = f"riskcoreMemory.keep({json.dumps(copy.sealed)}, {json.dumps(copy.forgetting)})"
        place.html(f"<script>{call}</script>", unsafe_allow_javascript=True)
