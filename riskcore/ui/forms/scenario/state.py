"""The scenario that one user is working on, whichever page they are on."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import streamlit as st

from riskcore.simulate import Scenario
from riskcore.simulate.presets import FIRST, PRESETS

if TYPE_CHECKING:
    from riskcore.report.exhibit import Exhibit

FILE, COHORT = "file", "cohort"  # origins other than a preset


@dataclass(eq=False)
class Draft:
    """The controls start from `start`; `current` is what they last made of it."""

    origin: str = FIRST
    start: Scenario = PRESETS[FIRST].scenario
    current: Scenario = PRESETS[FIRST].scenario
    marker: int = 0  # the one that the sliders move
    version: int = 0
    page: str = ""
    loaded: dict[str, Any] = field(default_factory=dict)  # the last study file's scenario, by page
    source: tuple[str, str] = (
        "",
        "",
    )  # the cohort it was estimated from: its name and its identity
    notes: tuple[str, ...] = ()  # on the estimate from a cohort
    checks: list["Exhibit"] = field(default_factory=list)

    def restart(self, scenario: Scenario, origin: str | None = None, marker: int = 0) -> None:
        """Give every control a new starting value."""
        self.start = self.current = scenario
        self.origin, self.marker = origin or self.origin, marker
        self.version += 1
        if self.origin != COHORT:
            self.notes, self.checks = (), []

    def key(self, name: str) -> str:
        return f"scenario.{self.version}.{name}"


def current_draft() -> Draft:
    return st.session_state.setdefault("scenario", Draft())
