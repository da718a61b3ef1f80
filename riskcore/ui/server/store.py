"""The work that the server holds in memory for browsers to come back to, and when it must go."""

import os
import threading
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache

import streamlit as st

from riskcore.errors import RiskcoreError
from riskcore.ui.cohort.desk import Desk
from riskcore.ui.kit.session import Session

OPEN_SECONDS = 7200  # a page that is open may be left alone this long, however short the limit
MOST_TABS = 200  # that have gone
ROOM = "RISKCORE_MAX_HELD_MB"


@dataclass(eq=False)
class Held:
    connection: str  # Streamlit's session
    owner: object
    work: Session
    seen: float  # when its tab was last known to be connected

    @property
    def has_rows(self) -> bool:
        return self.work.part(Desk).has_uploads

    def sizes(self) -> dict[int, int]:
        """Bytes by object, since the tabs of one owner share files and results."""
        results = [run for run in list(self.work.runs.values()) if run.finished]
        return self.work.part(Desk).sizes() | {id(run): run.size for run in results}


class Store:
    """It only says what must go. `privacy.drop` also takes that out of Streamlit's hands."""

    def __init__(self, idle_seconds: float, room: float) -> None:
        self.idle_seconds, self.room = idle_seconds, room
        self.open_seconds = max(idle_seconds, OPEN_SECONDS)
        self._held: dict[str, Held] = {}
        self._lock = threading.Lock()

    def hold(self, connection: str, owner: object, work: Session) -> None:
        with self._lock:
            self._held[connection] = Held(connection, owner, work, work.used)

    def remove(self, gone: Iterable[Held]) -> None:
        with self._lock:
            for held in gone:
                self._held.pop(held.connection, None)

    def of(self, owner: object) -> list[Held]:
        """The latest used first."""
        return [held for held in reversed(self._all()) if held.owner == owner]

    def longest_idle(self) -> list[Held]:
        """The uploads of whoever has been idle longest: of all their tabs, which may share them."""
        everything = self._all()
        last = {held.owner: held.work.used for held in everything}
        with_rows = [held for held in everything if held.has_rows]
        idlest = min((held.owner for held in with_rows), key=last.__getitem__, default=None)
        return [held for held in with_rows if held.owner == idlest]

    def overdue(self, now: float, connected: Collection[str]) -> list[Held]:
        """What has been idle too long, and what there is no room for among tabs that have gone."""
        everything, due, away = self._all(), [], []
        last = {held.owner: held.work.used for held in everything}
        for held in everything:
            if held.connection in connected:
                held.seen = now
                late = held.has_rows and now - last[held.owner] >= self.open_seconds
                due += [held] * late
            elif now - held.seen >= self.idle_seconds or now - held.work.used >= self.open_seconds:
                due.append(held)
            else:
                away.append(held)
        # Results can be worked out again, so no number of them pushes out somebody's upload.
        away.sort(key=lambda held: (held.has_rows, held.work.used), reverse=True)
        sizes: dict[int, int] = {}
        for held in away[:MOST_TABS]:
            if sum((more := sizes | held.sizes()).values()) <= self.room:
                sizes = more
            else:
                due.append(held)
        return due + away[MOST_TABS:]

    def promise(self) -> str:
        """How long an upload is held, to end a sentence."""
        usual = f"until you have not used it for {_span(self.open_seconds)}"
        if self.idle_seconds == self.open_seconds:
            return usual
        return f"for {_span(self.idle_seconds)} after you close the page, or {usual}"

    def _all(self) -> list[Held]:
        with self._lock:
            return sorted(self._held.values(), key=lambda held: held.work.used)


@cache
def store() -> Store:
    if not (megabytes := os.environ.get(ROOM) or "2000").isdecimal():
        raise RiskcoreError(f"{ROOM} must be a whole number of megabytes, not '{megabytes}'.")
    return Store(st.get_option("server.disconnectedSessionTTL"), int(megabytes) * 1e6)


def _span(seconds: float) -> str:
    units = {"hour": 3600, "minute": 60}
    unit = next((unit for unit, size in units.items() if seconds % size == 0), "second")
    count = seconds / units.get(unit, 1)
    return f"{count:g} {unit}{'s' * (count != 1)}"
