"""The question that a simulation answers, and its limits."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from riskcore.core.arrays import Floats
from riskcore.core.cohort import SAME_TIME
from riskcore.core.spec import Study, duration
from riskcore.errors import SpecError
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.evaluation.spec import Evaluation, EvaluationSpec
from riskcore.schedules.planned import BASELINE
from riskcore.schedules.schedule import ScheduleSpec, Times, listed_times
from riskcore.simulate import Scenario
from riskcore.simulate.presets import FIRST, PRESETS

MAX_SCHEDULES = 10
MAX_WAVES = 120
MAX_REPLICATES = 10_000
MAX_PREDICTIONS = 10**10  # people x landmarks x schedules x replicates
MAX_COMPARISONS = 5_000_000  # landmarks x schedules x schedules x replicates, held in memory
USUAL_WORK = 500_000  # people x markers x replicates: a few seconds


Name = Annotated[str, Field(min_length=1, max_length=100)]


class SimulationSpec(Study, frozen=True):
    analysis: Literal["simulate"] = "simulate"
    replicates: int | None = Field(
        default=None,
        ge=2,
        le=MAX_REPLICATES,
        title="Simulated studies",
        description="More give steadier numbers. Default: from 20 to 200, fewer for "
        "large cohorts, long follow-up and many markers.",
    )
    ceiling: bool = Field(
        default=True,
        title="Ceiling",
        description="Also score the true risk, which no schedule or model can beat.",
    )
    sensitivity: str | None = Field(
        default=None,
        title="Marker to vary",
        description="Map the gain over this marker's correlation and hazard ratio, and change "
        "the other assumptions one at a time to see which would flip the answer.",
    )
    scenario: Scenario = Field(
        default=PRESETS[FIRST].scenario, title="Scenario", description="The assumed world."
    )
    schedules: (
        Annotated[dict[Name, ScheduleSpec], Field(min_length=1, max_length=MAX_SCHEDULES)] | None
    ) = Field(
        default=None,
        title="Schedules",
        description="Each one's visits, in years since entry. "
        "Default: baseline only, and every five, two and one years.",
    )
    model: ModelSpec = Field(
        default=ModelSpec(), title="Model", description="How risk is predicted."
    )
    evaluation: EvaluationSpec = Field(
        default=EvaluationSpec(), title="Evaluation", description="How predictions are scored."
    )

    @model_validator(mode="after")
    def _varies_a_marker(self) -> Self:
        names = [marker.name for marker in self.scenario.markers]
        if self.sensitivity is not None and self.sensitivity not in names:
            raise ValueError(f"sensitivity must name a marker. Choose among: {', '.join(names)}")
        return self

    def resolved(self) -> "Simulation":
        """Refused if the settings cannot go together."""
        follow_up = self.scenario.follow_up
        schedules = self.schedules or usual_schedules(last_prediction(self.evaluation, follow_up))
        evaluation = self.evaluation.resolved(follow_up, "fresh", _waves(schedules))
        spec = self.narrowed(
            Simulation,
            evaluation=evaluation,
            schedules=schedules,
            replicates=self.replicates or usual_replicates(self.scenario),
        )
        _refuse_misfits(spec)
        return spec


class Simulation(SimulationSpec, frozen=True):
    """With its defaults resolved."""

    replicates: int
    schedules: dict[str, ScheduleSpec]
    evaluation: Evaluation

    @property
    def waves(self) -> Floats:
        """Every time at which some schedule measures. "all" and "every_other" pick among these."""
        return _waves(self.schedules)


def _times(schedules: dict[str, ScheduleSpec]) -> list[Times]:
    return [times for typed in schedules.values() for times in listed_times(typed)]


def _waves(schedules: dict[str, ScheduleSpec]) -> Floats:
    years = [year for times in _times(schedules) if not isinstance(times, str) for year in times]
    return np.unique(np.round([0.0, *years], 9))


def usual_replicates(scenario: Scenario) -> int:
    work = int(scenario.people * len(scenario.markers) * max(scenario.follow_up / 15, 1))
    return min(max(USUAL_WORK // work, 20), 200)


def usual_schedules(last: float) -> dict[str, ScheduleSpec]:
    """Every five, two and one years; in a short study, every six, three and one months."""
    gaps: list[float] = [years for years in (5, 2, 1) if years <= last]
    gaps = gaps or [months / 12 for months in (6, 3, 1) if months / 12 <= last]
    repeats = {name_of(years): every(years, last) for years in gaps}
    return {BASELINE: (0.0,), **repeats}


def last_prediction(evaluation: EvaluationSpec, follow_up: float) -> float:
    """The last time at which a visit can be of any use."""
    if typed := evaluation.typed_landmarks:
        return typed[-1]
    return max(evaluation.resolved(follow_up, "fresh").window[1] - 1e-4, 0)


def check_landmarks(evaluation: Evaluation, follow_up: float) -> None:
    horizon = evaluation.horizon
    if evaluation.landmark_rule != "even":
        raise SpecError("landmark_rule is for real cohorts. In a simulation, list the landmarks.")
    last = evaluation.years_of(0)[1]
    if last + horizon > follow_up + SAME_TIME:
        raise SpecError(
            f"A prediction at year {last:g} with a horizon of {duration(horizon)} runs "
            f"past the follow-up of {duration(follow_up)}. Choose earlier predictions, a shorter "
            "horizon or a longer follow-up."
        )


def every(years: float, until: float) -> tuple[float, ...]:
    return tuple(round(years * k, 6) for k in range(int(until / years + SAME_TIME) + 1))


def name_of(years: float) -> str:
    """The name of the schedule with this interval."""
    return "every " + duration(years).removeprefix("1 ")


def _refuse_misfits(spec: Simulation) -> None:
    follow_up, waves = spec.scenario.follow_up, spec.waves
    landmarks = spec.evaluation.landmarks
    check_landmarks(spec.evaluation, follow_up)
    if waves[-1] > follow_up + SAME_TIME:
        raise SpecError(
            f"A schedule has a visit at year {waves[-1]:g}, after the follow-up of "
            f"{duration(follow_up)}. Remove that visit, or choose a longer follow_up."
        )
    if len(waves) > MAX_WAVES:
        raise SpecError(
            f"The schedules have {len(waves)} different visit times, and the limit is {MAX_WAVES}."
        )
    if len(waves) == 1 and any(isinstance(s, str) for s in _times(spec.schedules)):
        raise SpecError(
            '"all" and "every_other" pick among the visits that other schedules list, and none '
            "lists a later visit. Give the years, such as [0, 5, 10]."
        )
    count = len(spec.schedules)
    cells = len(landmarks) * count * (spec.replicates)
    most = min(MAX_PREDICTIONS // spec.scenario.people, MAX_COMPARISONS // count)
    if cells > most:
        raise SpecError(
            f"With this many people, schedules and landmarks, the limit is "
            f"{most // (len(landmarks) * count):,} replicates. Ask for fewer of one of them."
        )
