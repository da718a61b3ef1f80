"""The scenario that one user is working on, whichever page they are on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from riskcore.simulate import Scenario
from riskcore.simulate.presets import FIRST, PRESETS
from riskcore.ui.kit import session

if TYPE_CHECKING:
    from riskcore.report.exhibit import Exhibit

FILE, COHORT = "file", "cohort"  # origins other than a preset
_SCENARIOS = "start", "current"


class SavedScenario(BaseModel, frozen=True):
    """A Draft as the browser stores it."""

    origin: str
    start: dict[str, Any]
    current: dict[str, Any]
    marker: int
    version: int
    page: str
    loaded: dict[str, int]
    source: tuple[str, str]
    notes: tuple[str, ...]


@dataclass(eq=False)
class Draft:
    """The controls start from `start`; `current` is what they last made of it."""

    origin: str = FIRST
    start: Scenario = PRESETS[FIRST].scenario
    current: Scenario = PRESETS[FIRST].scenario
    marker: int = 0  # the one that the sliders move
    version: int = 0
    page: str = ""
    loaded: dict[str, int] = field(default_factory=dict)  # the last study file's number, by page
    source: tuple[str, str] = ("", "")  # the name and identity of the cohort it was estimated from
    notes: tuple[str, ...] = ()  # on the estimate from a cohort
    checks: list["Exhibit"] = field(default_factory=list)

    def restart(self, scenario: Scenario, origin: str | None = None, marker: int = 0) -> None:
        """Give every control a new starting value."""
        self.start = self.current = scenario
        self.origin, self.marker = origin or self.origin, marker
        session.current().reset(lambda key: key.startswith(self.key("")))
        self.version += 1
        if self.origin != COHORT:
            self.notes, self.checks = (), []

    def key(self, name: str) -> str:
        return f"scenario.{self.version}.{name}"

    @property
    def changed(self) -> bool:
        return self.origin != FIRST or dict(self.current) != dict(PRESETS[FIRST].scenario)

    def saved(self) -> SavedScenario:
        scenarios = {name: getattr(self, name).model_dump(mode="json") for name in _SCENARIOS}
        return SavedScenario(**vars(self) | scenarios)

    @classmethod
    def restored(cls, saved: SavedScenario, earlier: Sequence["Draft"]) -> "Draft":
        own: dict[str, Any] = {n: Scenario.model_validate(getattr(saved, n)) for n in _SCENARIOS}
        draft = cls(**dict(saved) | own)
        same = (other.checks for other in earlier if other.source == draft.source)
        draft.checks = next(filter(None, same), [])
        return draft


def current_draft() -> Draft:
    return session.current().part(Draft)
