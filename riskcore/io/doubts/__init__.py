"""Judging the cohort that results. What is surely wrong is refused; the rest is a doubt."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from riskcore.errors import CohortError


@dataclass(frozen=True)
class Fix:
    """A remedy that one click can apply. Lists and tables in `settings` add to those given."""

    label: str
    settings: dict[str, Any] = field(hash=False)

    def applied(self, to: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that change."""
        return {key: _joined(to.get(key), value) for key, value in self.settings.items()}


def _joined(old: Any, new: Any) -> Any:
    if old and isinstance(new, dict):
        return dict(old) | {key: _joined(old.get(key), value) for key, value in new.items()}
    return [*old, *new] if old and isinstance(new, list) else new


@dataclass(frozen=True)
class Doubt:
    """Something that is wrong far more often than not, but that only the user can settle."""

    name: str  # as listed under `confirmed`
    finding: str  # goes into reports, so it holds no id
    remedy: str
    fix: Fix | None = None

    @property
    def text(self) -> str:
        return f"{self.finding} {self.remedy}"


class Fixable(CohortError):
    def __init__(self, message: str, fix: Fix | None = None) -> None:
        super().__init__(message)
        self.fix = fix
