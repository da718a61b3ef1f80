"""What the kit remembers for one browser tab. Nothing here is shared between users."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from riskcore.core.spec import Study
from riskcore.ui.kit.run import Run

KEY = "riskcore"


@dataclass
class Session:
    page: str = ""
    uploaded: bool = False  # once true, any setting may stem from a confidential file
    drawn: Counter[str] = field(default_factory=Counter)  # in this run of the page, by name
    studies: dict[str, Study] = field(default_factory=dict)  # loaded from a file, by page
    loads: Counter[str] = field(default_factory=Counter)  # how many were, by page
    starts: dict[str, Any] = field(default_factory=dict)  # what each control was last set to
    runs: dict[Any, Run] = field(default_factory=dict)  # most recent last
    kept: set[str] = field(default_factory=set)  # the controls of this run
    settled: set[str] = field(default_factory=set)  # those whose value the browser surely has
    refused: int = 0  # study files; each refusal gets a fresh upload box
    notices: list[tuple[str, bool]] = field(default_factory=list)  # and whether it is an error

    def start_from(self, page: str, study: Study | None) -> None:
        """Give all of a page's controls new starting values: a study's, or the usual ones."""
        self.studies.pop(page, None)
        self.studies |= {page: study} if study else {}
        self.loads[page] += 1

    def tell(self, message: object, *, error: bool = False) -> None:
        """Shown once, under the title, when the page is next drawn."""
        self.notices.append((str(message), error))

    def begin(self, page: str) -> None:
        self.page = page
        self.drawn.clear()
        self.settled &= self.kept
        self.kept = set()

    def end(self) -> None:
        self.settled = set(self.kept)

    def fresh_key(self, name: str) -> str:
        """Streamlit refuses a key twice in one run, even for an element drawn over itself."""
        self.drawn[name] += 1
        return f"{name}-{self.drawn[name]}"


def current() -> Session:
    return st.session_state.setdefault(KEY, Session())
