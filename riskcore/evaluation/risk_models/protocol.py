"""What a risk model must do. To add one, define `RISK_MODEL` in a file of this folder."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar, NamedTuple, Protocol

from riskcore.core.arrays import Floats, Ints
from riskcore.core.cohort import Cohort
from riskcore.core.plugins import declared
from riskcore.schedules.history import Landmarks


@dataclass(frozen=True, eq=False)
class Task:
    """What the fits of all schedules to one cohort have in common."""

    cohort: Cohort  # with every measurement
    landmarks: Landmarks  # of these people
    horizon: float
    temporal: bool  # whether a fit must predict beyond the follow-up that it saw
    tolerance: float


@dataclass(frozen=True, eq=False)
class Asked:
    """The predictions wanted of one fit. All schedules are asked the same."""

    landmarks: Landmarks
    rows: Ints  # ascending places among the landmarks' rows
    memo: dict[Any, Any] = field(default_factory=dict)  # for what a model can share between them


class Coefficient(NamedTuple):
    landmark: float  # NaN if it serves them all
    term: str
    estimate: float  # in the file's own units
    se: float


class Fitted(Protocol):
    def risk(self, cohort: Cohort, asked: Asked) -> Floats:
        """The chance of the event within the horizon, from visits up to each row's landmark."""

    def coefficients(self, with_se: bool) -> list[Coefficient]:
        return []

    def remarks(self) -> list[str]:
        """Sentences on anything that the fit had to fall back on, for the notes and methods."""
        return []

    def alone(self) -> "Fitted":
        """Without what it holds only for fits that are `like` it."""
        return self


class RiskModel(Protocol):
    """Made once per cohort as `cls(spec, task)`, which may refuse with a SpecError."""

    kind: ClassVar[str]  # its name in a study file
    label: ClassVar[str]  # as it reads after "a"
    methods: ClassVar[str] = ""  # sentences for the methods text
    shapes: ClassVar[tuple[str, ...]] = ("linear",)
    usually_on_age: ClassVar[bool] = False
    fits_landmarks: ClassVar[bool] = True  # else it also holds a row for every visit

    def __init__(self, spec: Any, task: Task) -> None: ...

    def fit(self, cohort: Cohort, weight: Floats, before: float, like: Fitted | None) -> Fitted:
        """Learn from the thinned cohort's follow-up until `before`, or raise a FitError.

        `weight` is per person, and nothing may be learned from those of weight 0. `like` is the
        fit to everyone, if this is one to part of them.
        """

    def refit(self, fitted: Fitted, cohort: Cohort, weight: Floats, before: float) -> Fitted:
        """Under bootstrap weights."""
        return self.fit(cohort, weight, before, fitted)


@cache
def catalog() -> dict[str, type[RiskModel]]:
    found = declared("riskcore.evaluation.risk_models", "RISK_MODEL")
    return {model.kind: model for model in found}
