"""From the settings and the records up to today to a question that one replicate can answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from riskcore.analyses.next_visit.spec import NextVisitSpec, Planned, ResolvedNextVisitSpec
from riskcore.core.arrays import Floats
from riskcore.core.cohort import CENSORED, SAME_TIME, Cohort
from riskcore.core.spec import PER_YEAR, duration, natural_unit
from riskcore.errors import SpecError
from riskcore.evaluation.evaluator import evaluate
from riskcore.evaluation.scores import Scores
from riskcore.evaluation.spec import Evaluation, EvaluationSpec
from riskcore.evaluation.window import Span
from riskcore.io.layouts.waves import find_waves
from riskcore.io.loaded import without_unused_levels
from riskcore.schedules.cost import Prices
from riskcore.schedules.planned import Planned as AsPlanned
from riskcore.schedules.schedule import Schedule
from riskcore.simulate.estimate.scenario import estimate_scenario
from riskcore.simulate.forecast import ROUNDING, Forecast, known_at
from riskcore.simulate.scenario import MAX_VALUES

MOST_STEPS = 150  # of the simulator, from today to the end of the last horizon
PAST = np.ones(2, dtype=bool)  # the two waves of Forecast.waves that hold every past visit


@dataclass(frozen=True, eq=False)
class Future:
    scores: Scores
    attending: Floats  # at each planned visit


@dataclass(frozen=True, eq=False)
class Plan:
    spec: ResolvedNextVisitSpec
    forecast: Forecast
    schedules: list[Schedule]  # the first measures nothing more

    @property
    def names(self) -> list[str]:
        return [schedule.name for schedule in self.schedules]

    @cached_property
    def planned(self) -> AsPlanned:
        """Of the visits still to come."""
        spec, markers = self.spec, list(self.forecast.past.markers)
        prices = Prices.of(spec.cost_per_visit, spec.cost_per_marker, markers)
        waves, reference = self.forecast.waves, self.names[0]
        planned = AsPlanned.of(self.schedules, waves, markers, reference, prices)
        planned.counts[:, :, : len(PAST)] = 0
        return planned

    @cached_property
    def periods_of_use(self) -> list[Span]:
        """For each choice but the first: one horizon from its last visit."""
        last = [self.forecast.waves[at > 0].max() for at in self.planned.at_waves[1:]]
        return [(float(time), time + self.spec.evaluation.horizon) for time in last]

    def play(self, rng: np.random.Generator) -> list[Future]:
        """Two futures under one draw of the settings; if fresh, each scores the other's models."""
        spec, pair = self.spec, self.forecast.draw(rng, 2)
        return [
            Future(
                evaluate(cohort, self.schedules, spec.model, spec.evaluation, rng, other),
                np.bincount(cohort.wave, minlength=len(cohort.waves))[len(PAST) :]
                / self.forecast.estimate.sampled,
            )
            for cohort, other in (pair, pair[::-1])
        ]


def default_today(cohort: Cohort) -> float:
    """In a finished study the last survivors are too few to plan for, hence the second bound."""
    spared = cohort.end[cohort.status == CENSORED]
    latest = float(np.quantile(cohort.end, 2 / 3, method="higher"))
    if len(spared):
        latest = min(latest, float(np.quantile(spared, 0.25, method="higher")))
    return round_down(latest + min(ROUNDING, latest / 100) / 2)


def round_down(years: float) -> float:
    """To a tenth of the natural unit."""
    tenths = 10 * PER_YEAR[natural_unit(years)]
    return max(float(np.floor(years * tenths + 1e-6)), 1) / tenths


def as_of(cohort: Cohort, today: float, waves: tuple[float, ...] | None = None) -> Cohort:
    """Nothing later may leave a trace, so waves and categories are found afresh."""
    past = without_unused_levels(known_at(cohort, today))
    return replace(past, waves=np.array(waves) if waves else find_waves(past.person, past.time))


def usual_gap(past: Cohort) -> float:
    return float(np.median(np.diff(past.waves))) if len(past.waves) > 1 else 1.0


def visit_choice(today: float, wait: float) -> dict[str, Planned]:
    name = f"in {duration(wait)}".replace(" ", "_") if wait else "now"
    return {name: (round(today + wait, 9),)}


def default_schedules(today: float, gap: float) -> dict[str, Planned]:
    return {"never": (), **visit_choice(today, 0), **visit_choice(today, gap)}


def make_plan(spec: NextVisitSpec, cohort: Cohort) -> Plan:
    today = spec.today or default_today(cohort)
    past = as_of(cohort, today, spec.waves)
    _check_past(past, today)
    estimate = estimate_scenario(past, spec.reliability, spec.risk_follows)
    simulated = [marker.name for marker in estimate.scenario.markers]

    gap = usual_gap(past)
    typed = spec.schedules or default_schedules(today, gap)
    planned = _by_marker(typed, spec, simulated)
    visits = np.unique([t for by in planned.values() for times in by.values() for t in times])
    if visits[0] < today - SAME_TIME:
        raise SpecError(
            f"A schedule has a visit at year {visits[0]:g}, before today (year {today:g}). "
            "List only visits still to come, in years since entry."
        )
    lasts = [max(max(times, default=0) for times in by.values()) for by in [*planned.values()][1:]]
    evaluation = resolved_evaluation(spec.evaluation, today, gap, visits.tolist(), lasts)
    if evaluation.reference not in (None, next(iter(planned))):
        raise SpecError("A forecast's gains are over not measuring again. Remove 'reference'.")
    until = evaluation.landmarks[-1] + evaluation.horizon
    steps = min(MOST_STEPS, MAX_VALUES // (4 * len(estimate.cohort) * len(simulated)))
    _check_times(
        today,
        visits,
        (min(evaluation.years_of(0)[0], evaluation.landmarks[0]), evaluation.landmarks[-1]),
        until,
        steps * estimate.frame.time_step,
    )

    schedules = [
        Schedule(
            name,
            {m: np.append(PAST, np.isin(visits, by.get(m, ()))) for m in past.markers},
            every_visit=frozenset(past.markers),
        )
        for name, by in planned.items()
    ]
    filled = {"today": today, "waves": tuple(past.waves.tolist()), "schedules": typed}
    resolved = spec.narrowed(ResolvedNextVisitSpec, evaluation=evaluation, **filled)
    measured = {name: estimate.as_measured(name, v) for name, v in estimate.cohort.markers.items()}
    age = None if past.age is None else estimate.cohort.age
    used = replace(estimate.cohort, age=age, markers=measured)
    forecast = Forecast(estimate, used, today, np.maximum(visits, today), until)
    return Plan(resolved, forecast, schedules)


def _by_marker(
    typed: Mapping[str, Planned], spec: NextVisitSpec, markers: list[str]
) -> dict[str, dict[str, tuple[float, ...]]]:
    """Each schedule's visits for each marker. Measuring nothing comes first, as the reference."""
    full = {
        name: dict(times) if isinstance(times, dict) else dict.fromkeys(markers, times)
        for name, times in typed.items()
    }
    named = {f"Schedule '{name}'": by for name, by in full.items()}
    for key, given in (
        named | {"leave_out": spec.leave_out, "cost_per_marker": spec.cost_per_marker}
    ).items():
        if unknown := [marker for marker in given if marker not in markers]:
            raise SpecError(
                f"{key} names '{unknown[0]}', which is not a marker that can be forecast. "
                f"Choose among: {', '.join(markers)}."
            )
    full = {
        name: {marker: tuple(round(time, 9) for time in times) for marker, times in by.items()}
        for name, by in full.items()
    }
    measuring = {name: by for name, by in full.items() if any(by.values())}
    if not measuring:
        raise SpecError("No schedule has a visit to come. Add one, such as next = [12].")
    never = next((name for name in full if name not in measuring), "never")
    if never in measuring:
        raise SpecError("The schedule 'never' has visits. Give it another name.")
    first, by = next(iter(measuring.items()))
    for marker in spec.leave_out:
        measuring.setdefault(f"{first}_without_{marker}", by | {marker: ()})
    return {never: {}} | measuring


def resolved_evaluation(
    evaluation: EvaluationSpec,
    today: float,
    gap: float,
    visits: Sequence[float] = (),
    lasts: Sequence[float] = (),
) -> Evaluation:
    """The window lasts for the study's usual gap and one horizon, whatever visits are listed.

    The landmarks also cover one horizon from each of `lasts`.
    """
    if "metrics" not in evaluation.model_fields_set:  # the slope is slow, and adds little here
        usual = tuple(m for m in evaluation.metrics if m != "calibration_slope")
        evaluation = evaluation.model_copy(update={"metrics": usual})
    horizon = evaluation.horizon_for(1.5 * today)
    window = evaluation.window or (today, round(today + gap + horizon, 9))
    after = [(last, last + horizon) for last in lasts]
    longest = min(horizon / 2, max((window[1] - window[0]) / 4, horizon / 20))
    return evaluation.over(
        window, horizon, evaluation.validation or "fresh", visits, longest, after
    )


def _check_past(past: Cohort, today: float) -> None:
    if np.count_nonzero(past.end > today + SAME_TIME) < 20:
        raise SpecError(
            f"Under 20 people are still followed at year {today:g}. Choose an earlier 'today': "
            "it is counted in years since entry, not as a calendar year."
        )
    if len(np.unique(past.person[past.time > 0])) < 30:
        raise SpecError(
            f"By year {today:g}, under 30 people have a second visit, so nothing shows how the "
            "markers move. Choose a later 'today', or plan with assumed values on the page "
            "'Plan a new study'."
        )


def _check_times(
    today: float, visits: Floats, landmarks: tuple[float, ...], until: float, reach: float
) -> None:
    if landmarks[0] < today - SAME_TIME:
        raise SpecError(
            f"The prediction at year {landmarks[0]:g} is before today (year {today:g}). "
            "Predict at times from today on, in years since entry."
        )
    if visits[-1] > landmarks[-1] + SAME_TIME:
        raise SpecError(
            f"The visit at year {visits[-1]:g} comes after the last landmark (year "
            f"{landmarks[-1]:g}), so no prediction could use it. Add a later landmark."
        )
    if (most := min(reach, 60)) < until - today:
        raise SpecError(
            f"The last landmark plus the horizon is {duration(until - today)} from today, and "
            f"this cohort can be forecast for at most {duration(most)}. Check the units, or "
            "look less far ahead."
        )
