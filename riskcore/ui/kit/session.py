"""The work of one browser tab. Nothing here is shared between users."""

import secrets
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st

from riskcore.core.spec import Study
from riskcore.ui.kit.run import Run

KEY = "riskcore"
T = TypeVar("T")


@dataclass
class Control:
    page: str
    start: Any
    value: Any
    personal: bool = False  # it may hold an id or one person's value, so no browser stores it


@dataclass(eq=False)
class Session:
    name: str = field(default_factory=lambda: secrets.token_hex(8))
    page: str = ""
    used: float = 0.0  # by the calendar's clock, which also runs while this machine sleeps
    uploaded: bool = False  # once true, any setting may stem from a confidential file
    drawn: Counter[str] = field(default_factory=Counter)  # in this run of the page, by name
    studies: dict[str, Study] = field(default_factory=dict)  # loaded from a file, by page
    loads: Counter[str] = field(default_factory=Counter)  # how many were, by page
    controls: dict[str, Control] = field(default_factory=dict)
    parts: dict[type, Any] = field(default_factory=dict)  # the cohort and the scenario
    runs: dict[Any, Run] = field(default_factory=dict)  # most recent last
    asked: dict[str, Study] = field(default_factory=dict)  # the latest question, by analysis
    kept: set[str] = field(default_factory=set)  # the controls of this run
    settled: set[str] = field(default_factory=set)  # those whose value the browser surely has
    refused: int = 0  # study files; each refusal gets a fresh upload box
    notices: list[tuple[str, bool]] = field(default_factory=list)  # and whether it is an error
    losses: list[str] = field(default_factory=list)  # shown until the user has seen them
    withheld: dict[str, Any] = field(default_factory=dict)  # from the browser's copy
    save: Callable[[], None] = lambda: None  # brings that copy up to date

    def part(self, kind: type[T]) -> T:
        return self.parts.get(kind) or self.parts.setdefault(kind, kind())

    def start_from(self, page: str, study: Study | None) -> None:
        """Give all of a page's controls new starting values: a study's, or the usual ones."""
        self.studies.pop(page, None)
        self.studies |= {page: study} if study else {}
        self.loads[page] += 1
        self.reset(lambda key: self.controls[key].page == page)

    def reset(self, which: Callable[[str], object]) -> None:
        """These controls take their starting value again, whatever was chosen in them."""
        self.controls = {key: own for key, own in list(self.controls.items()) if not which(key)}

    def view_key(self, name: str) -> str:
        return f"{self.page}.view.{name}"

    def view(self, page: str) -> dict[str, Any]:
        """What the user has chosen to look at on a page, in its closed tabs too."""
        prefix = f"{page}.view."
        own = {k: c for k, c in list(self.controls.items()) if k.startswith(prefix)}
        return {k.removeprefix(prefix): c.value for k, c in own.items() if c.value != c.start}

    def read_controls(self) -> None:
        for key in list(self.kept):
            if (control := self.controls.get(key)) and key in st.session_state:
                control.value = st.session_state[key]

    def tell(self, message: object, *, error: bool = False) -> None:
        """Shown once, under the title, when the page is next drawn."""
        self.notices.append((str(message), error))

    def begin(self, page: str) -> None:
        self.read_controls()
        self.page = page
        self.drawn.clear()
        self.settled &= self.kept
        self.kept = set()

    def end(self) -> None:
        self.settled = set(self.kept)

    def stop_work(self) -> None:
        for question, run in list(self.runs.items()):
            if not run.finished:
                run.abandoned.set()
                self.runs.pop(question, None)

    def fresh_key(self, name: str) -> str:
        """Streamlit refuses a key twice in one run, even for an element drawn over itself."""
        self.drawn[name] += 1
        return f"{name}-{self.drawn[name]}"


def current() -> Session:
    state: Session = st.session_state[KEY]
    state.used = time.time()
    return state
