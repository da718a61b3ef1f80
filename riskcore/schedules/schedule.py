"""Who is measured, on what, and when."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal, get_args

import numpy as np
from pydantic import Discriminator, Field, Tag

from riskcore.core.arrays import Bools, Floats
from riskcore.core.cohort import Cohort
from riskcore.core.spec import Years
from riskcore.errors import SpecError
from riskcore.schedules.rules import Policy, Rule
from riskcore.schedules.waves import one_value_per_wave

WAVE_MATCH = 1e-3  # years; a typed 0.0833 means the wave at one month

Named = Literal["all", "every_other"]
Times = Named | tuple[Years, ...]
Visits = Times | dict[str, Times]  # for all markers, or marker by marker


class Remeasure(Rule, frozen=True):
    """A schedule whose visits after baseline are for some people only."""

    times: Visits = Field(
        default="all", title="Visits", description="As in a schedule for everyone."
    )


def _form(typed: object) -> str:
    """A table is a rule if `whom` or `share` is not given times, as a marker of that name is."""
    keys = [typed.get(key) for key in ("whom", "share")] if isinstance(typed, Mapping) else []
    rule = any(isinstance(v, str | float | int) and v not in get_args(Named) for v in keys)
    return "[rule]" if rule or isinstance(typed, Remeasure) else "[visits]"


ScheduleSpec = Annotated[
    Annotated[Visits, Tag("[visits]")] | Annotated[Remeasure, Tag("[rule]")], Discriminator(_form)
]

_LABELS = {
    "none": "No measurements",
    "baseline": "Baseline only",
    "every_other": "Every other visit",
    "all": "All visits",
}


def label(name: str) -> str:
    """A schedule's name as it reads in a sentence or a legend."""
    words = name.replace("_", " ")
    return _LABELS.get(name, words[:1].upper() + words[1:])


def quoted(name: str) -> str:
    return f"“{label(name)}”"


@dataclass(frozen=True, eq=False)
class Schedule:
    name: str
    taken: dict[str, Bools]  # for each marker that is measured at all: at which waves
    rule: Rule | None = None  # None invites everyone
    seed: int = 0
    policy: Policy | None = None  # what the rule has learned
    every_visit: frozenset[str] = frozenset()  # other markers give at most one value for a wave

    def is_baseline_only(self, markers: Sequence[str]) -> bool:
        """Whether it takes every marker's value at entry, and nothing else."""
        once = all(marker in self.taken and not self.taken[marker][1:].any() for marker in markers)
        return once and not self.every_visit

    def learned(self, cohort: Cohort, weight: Floats | None = None) -> "Schedule":
        """With its rule learned from these people. `weight` is per person; 0 holds out."""
        if self.rule is None:
            return self
        weight = cohort.weight if weight is None else weight
        weight = np.ones(len(cohort)) if weight is None else weight
        policy = Policy.learn(self.rule, self.seed, self._on_offer(cohort), self.taken, weight)
        return replace(self, policy=policy)

    def _on_offer(self, cohort: Cohort) -> Cohort:
        if cohort.one_visit_per_wave:
            return cohort
        once = {m: one_value_per_wave(cohort, m) for m in self.taken.keys() - self.every_visit}
        return cohort.with_markers(cohort.markers | once)

    def apply(self, cohort: Cohort) -> Cohort:
        """Blank the measurements that this schedule would not have taken.

        The visit rows stay, so that all schedules share one set of risk sets and row indexes.
        A rule that has not been learned elsewhere is learned from this cohort.
        """
        policy = self.policy or self.learned(cohort).policy
        cohort = self._on_offer(cohort)
        invited = None if policy is None else policy.visits(cohort, self.taken)
        markers = {}
        for name, waves in self.taken.items():
            markers[name] = cohort.markers[name] + np.where(waves, 0, np.nan).take(cohort.wave)
            if invited is not None:
                markers[name][~invited] = np.nan
        return cohort.with_markers(markers)


def listed_times(spec: ScheduleSpec) -> list[Times]:
    """The times of a schedule as typed, whatever its form: one entry, or one per marker."""
    visits = spec.times if isinstance(spec, Remeasure) else spec
    return list(visits.values()) if isinstance(visits, Mapping) else [visits]


def make_schedule(
    name: str, spec: ScheduleSpec, waves: Floats, markers: Sequence[str], seed: int = 0
) -> Schedule:
    """Check a schedule as typed against a cohort's waves. A marker it does not list is dropped.

    `seed` is the study's. It draws a rule's subcohort and breaks its ties.
    """
    if isinstance(spec, Remeasure):
        everyone = make_schedule(name, spec.times, waves, markers)
        if not any(at[1:].any() for at in everyone.taken.values()):
            raise SpecError(
                f"Schedule '{name}' says whom to remeasure but has no visit after baseline. "
                "Give its times, such as [0, 5, 10]."
            )
        return replace(everyone, rule=spec, seed=seed)
    per_marker = spec if isinstance(spec, Mapping) else dict.fromkeys(markers, spec)
    if unknown := [marker for marker in per_marker if marker not in markers]:
        raise SpecError(
            f"Schedule '{name}' names '{unknown[0]}', which is not a marker. "
            f"Choose among: {', '.join(markers)}."
        )
    taken = {m: _waves_taken(name, per_marker[m], waves) for m in markers if m in per_marker}
    every_visit = frozenset(marker for marker, times in per_marker.items() if times == "all")
    return Schedule(name, {m: at for m, at in taken.items() if at.any()}, every_visit=every_visit)


def _waves_taken(name: str, times: Times, waves: Floats) -> Bools:
    if isinstance(times, str):
        return np.arange(len(waves)) % (2 if times == "every_other" else 1) == 0
    taken = np.zeros(len(waves), dtype=bool)
    for time in times:
        nearest = np.abs(waves - time).argmin()
        if abs(waves[nearest] - time) > WAVE_MATCH:
            raise SpecError(
                f"Schedule '{name}' has a visit at year {time:g}, where the cohort has no wave. "
                f"Choose among: {', '.join(f'{wave:.4g}' for wave in waves)}."
            )
        taken[nearest] = True
    if taken.any() and not taken[0]:
        raise SpecError(
            f"Schedule '{name}' has later visits but none at year 0. Add 0 to it: "
            "a value is never carried backward to entry."
        )
    return taken
