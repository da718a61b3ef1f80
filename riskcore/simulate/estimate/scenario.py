"""A Scenario estimated from a Cohort, with the uncertainty of its settings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from riskcore.core.arrays import Floats
from riskcore.core.cohort import CENSORED, COMPETING, EVENT, SAME_TIME, Cohort
from riskcore.errors import FitError, SpecError
from riskcore.simulate.cohorts import Truth, draw_truth
from riskcore.simulate.estimate.attendance import Attendance, estimate_attendance
from riskcore.simulate.estimate.columns import Column, fixed_columns, marker_columns, skewed_markers
from riskcore.simulate.estimate.correlations import (
    correlations_at_entry,
    refuse_twins,
    weakened,
    with_movements,
)
from riskcore.simulate.estimate.hazard import FEWEST_EVENTS, Follows, HazardFit, Hazards
from riskcore.simulate.estimate.kalman import Histories, cut_spells
from riskcore.simulate.estimate.movement import Movement, estimate_movement
from riskcore.simulate.estimate.notes import about_attendance, about_movement, about_risk
from riskcore.simulate.estimate.steps import moving_always
from riskcore.simulate.process import make_process
from riskcore.simulate.scenario import Fixed, Hazard, Marker, Scenario
from riskcore.simulate.world import World

MOST_PEOPLE, MOST_VALUES = 100_000, 15_000_000  # spells x terms; a larger cohort is sampled
MOST_MARKERS, MOST_FIXED = 20, 40
STEPS = (1, 1 / 2, 1 / 4, 1 / 12, 1 / 52, 1 / 365.25)


@dataclass(frozen=True, eq=False)
class Estimate:
    """Only `scenario` and `notes` are free of individual data."""

    cohort: Cohort  # as it was used: with an age and logarithms, and sampled if it is huge
    sampled: float  # the share of the people used
    frame: Scenario  # the settings that carry no uncertainty
    seen: Floats  # correlations between predictors at entry
    movements: list[Movement]
    fits: list[HazardFit]  # the likeliest first
    attendance: Attendance
    remarks: tuple[str, ...]
    logged: Mapping[str, float]  # skewed markers, and what was added before their logarithm

    def as_measured(self, name: str, values: Floats) -> Floats:
        return np.exp(values) - self.logged[name] if name in self.logged else values

    @property
    def histories(self) -> Histories:
        return self.fits[0].hazards.histories

    @cached_property
    def chances(self) -> Floats:
        """Of each fit, given the data. Sampling weights make a likelihood too sure of itself."""
        weight = np.ones(1) if self.cohort.weight is None else self.cohort.weight
        behind = np.array([fit.loglik - self.fits[0].loglik for fit in self.fits])
        odds = np.exp(behind * weight.mean() ** 2 / np.mean(weight**2))
        return odds / odds.sum()

    @property
    def scenario(self) -> Scenario:
        return self._matched[0]

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.assumptions, *self._matched[1])

    @property
    def assumptions(self) -> tuple[str, ...]:
        """The notes that bear on a forecast too."""
        return (
            *about_movement(self.frame, self.movements),
            *about_risk(self.fits, self.chances),
            *about_attendance(self.attendance),
            *self.remarks,
        )

    def draw(self, rng: Generator, futures: int) -> tuple[World, Floats]:
        """Settings that the data leave plausible, and people's hidden states under them.

        The hazard ratios are refitted each time, as they depend on the error and the drift.
        """
        curves = [rng.choice(movement.curves) for movement in self.movements]
        moving = with_movements(self.frame, curves, self.seen)
        world = World(moving, make_process(moving))
        like = self.fits[rng.choice(len(self.fits), p=self.chances)]
        noise = rng.standard_normal((futures, like.hazards.histories.states, len(self.cohort)))
        fit = like.hazards.fit(world, like.coef, noise, tolerance=0.15)
        scenario = self._with_hazards(moving, fit.hazards, fit.draw(rng))
        return replace(world, scenario=scenario), fit.filtered.states

    @cached_property
    def _matched(self) -> tuple[Scenario, tuple[str, ...]]:
        """With the hazard rescaled if new people would not have events at the cohort's rate.

        They have normal markers, and so lack the very ill of a skewed one. A forecast keeps the
        real people, and needs no such repair.
        """
        moving = with_movements(self.frame, [move.best for move in self.movements], self.seen)
        best = self.fits[0]
        coef, real = best.coef.copy(), _event_rate(self.cohort, self.cohort.weight)
        for attempt in range(6):
            scenario = moving_always(self._with_hazards(moving, best.hazards, coef))
            truth = draw_truth(
                scenario.changed(people=self._enough_people), np.random.default_rng(0)
            )
            short = np.log(real / _event_rate(truth, None))
            if abs(short) < (0.03 if attempt else 0.1):
                break
            coef[0, 0] += 1.3 * short  # those most at risk are used up, so the rate lags behind
        if not attempt:
            return scenario, ()
        return scenario, (
            "The simulator's markers are normal, unlike this cohort's. To give newly simulated "
            "people the cohort's rate of events, their baseline hazard was multiplied by "
            f"{np.exp(coef[0, 0] - best.coef[0, 0]):.2f}.",
        )

    @property
    def _enough_people(self) -> int:
        """For about 2,000 events, within a bound on memory."""
        wanted = 2000 / np.average(self.cohort.status == EVENT, weights=self.cohort.weight)
        return int(min(wanted, 2e7 / (self.frame.steps * len(self.movements)), 500_000))

    def _with_hazards(self, moving: Scenario, hazards: Hazards, coef: Floats) -> Scenario:
        ratios = np.roll(np.exp(coef[:, 2:]).clip(0.05, 20), len(moving.markers), axis=1)
        keys = ("hazard_ratio", "competing_hazard_ratio")
        predictors = [
            predictor.model_copy(update=dict(zip(keys, own.tolist(), strict=False)))
            for predictor, own in zip(moving.predictors, ratios.T, strict=True)
        ]
        if hazards.histories.averaged:
            for index, marker in enumerate(moving.markers):
                if marker.prevalence is None:
                    predictors[index] = predictors[index].model_copy(
                        update={"acts_through": "mean"}
                    )
        # The fitted curve goes on well beyond the oldest age seen.
        spells = hazards.histories.spells
        oldest = min(spells.age.max() + 150 * moving.time_step, 120)
        width = max(moving.time_step, (oldest - moving.ages[0]) / 400)
        ages = np.arange(moving.ages[0] // width, oldest // width) * width
        rates = np.exp(coef[:, :1] + coef[:, 1:2] * hazards.ageing(ages + width / 2))
        tables = [np.column_stack([ages, rate]).tolist() for rate in rates.clip(1e-9, 100)]
        return moving.changed(
            markers=predictors[: len(moving.markers)],
            fixed=predictors[len(moving.markers) :],
            hazard_by_age=tables[0],
            competing=Hazard(hazard_by_age=tables[1]) if len(tables) > 1 else None,
            **self.attendance.settings,
        )


def estimate_scenario(
    cohort: Cohort, reliability: Mapping[str, float] | None = None, follows: Follows = "auto"
) -> Estimate:
    """`reliability` holds, by marker, values known from a repeatability study.

    `follows` says whether risk follows the markers' current values or their running means.
    """
    rng, reliability = np.random.default_rng(0), reliability or {}
    whole, remarks, step = cohort, [], _step(cohort)
    spells_each = cohort.end.mean() / step + len(cohort.time) / len(cohort)
    most = int(
        min(MOST_PEOPLE, MOST_VALUES / spells_each / (len(cohort.markers) + len(cohort.fixed) + 2))
    )
    if len(cohort) > most:
        cohort = cohort.subset(rng.permutation(len(cohort)) < most)
        remarks.append(f"A random sample of {most:,} people stands for the whole cohort.")
    if (events := int(np.sum(cohort.status == EVENT))) < FEWEST_EVENTS:
        raise FitError(
            f"Estimating hazard ratios needs at least {FEWEST_EVENTS} events, and there are "
            f"{events}. Check the outcome and its event codes, or use a longer follow-up."
        )
    if logged := skewed_markers(cohort):
        logs = {name: np.log(cohort.markers[name] + shift) for name, shift in logged.items()}
        cohort = cohort.with_markers(cohort.markers | logs)
        remarks.append(
            f"Too skewed to simulate as measured, and so estimated as logarithms: "
            f"{', '.join(logged)}. A risk model may do better with the logarithm too."
        )
    age, remark = _entry_ages(cohort)
    remarks += remark
    weight = np.ones(len(cohort)) if cohort.weight is None else cohort.weight / cohort.weight.mean()
    ages = np.quantile(age, np.linspace(0, 1, 51), weights=weight, method="inverted_cdf")
    ages = ages.round(1)  # an exact age would all but give away a date of birth

    markers = marker_columns(cohort, age[cohort.person] + cohort.time - ages[25], weight)
    by_predictor = fixed_columns(cohort, weight)
    fixed = [column for columns in by_predictor.values() for column in columns]
    _check_columns(markers, fixed, reliability)
    used = {column.name for column in markers} | set(by_predictor)
    given = [*cohort.markers, *cohort.fixed, *(["stratum"] if cohort.stratum_names[1:] else [])]
    if left := [name for name in given if name not in used]:
        remarks.append(
            f"Not simulated, for too many categories or one value at entry: {', '.join(left)}."
        )

    frame = _frame(cohort, len(whole), step, ages, markers, fixed, weight)
    seen = correlations_at_entry(cohort, markers, by_predictor, weight)
    movements = [
        estimate_movement(cohort, c, weight, reliability.get(c.name), rng) for c in markers
    ]
    moving = with_movements(frame, [movement.best for movement in movements], seen)
    refuse_twins(moving, seen)
    remarks += weakened(moving, seen)

    spells = cut_spells(cohort, age, frame.time_step)
    causes = [cause for cause in (EVENT, COMPETING) if (cohort.status == cause).any()]
    ended = [spells.first[1:][cohort.status == cause] - 1 for cause in causes]
    hazards = Hazards(
        Histories(spells, markers, fixed), ended, None if cohort.weight is None else weight
    )
    fits = hazards.fit_each(World(moving, make_process(moving)), follows)
    doublings = fits[0].doublings(ages[25] + frame.time_step / 2)
    attendance = estimate_attendance(cohort, spells, doublings, weight)
    sampled = len(cohort) / len(whole)
    aged = replace(cohort, age=age)
    return Estimate(aged, sampled, frame, seen, movements, fits, attendance, tuple(remarks), logged)


def _entry_ages(cohort: Cohort) -> tuple[Floats, list[str]]:
    if cohort.age is None:
        return np.zeros(len(cohort)), ["With no age column, 'age' here means time since entry."]
    shift = np.ceil(20 - cohort.age.min()) if cohort.age.min() < 0 else 0
    if cohort.age.max() + shift > 115:
        raise SpecError(f"'{cohort.age_name}' must hold ages in years, up to 115. Check its unit.")
    centred = f"'{cohort.age_name}' has negative values, so {shift:g} years were added to all ages."
    return cohort.age + shift, [centred] if shift else []


def _event_rate(people: Cohort | Truth, weight: Floats | None) -> float:
    events = np.average(people.status == EVENT, weights=weight)
    return max(events, 1e-6) / np.average(people.end, weights=weight)


def _check_columns(markers: list[Column], fixed: list[Column], known: Mapping[str, float]) -> None:
    names = [column.name for column in markers]
    if not 1 <= len(markers) <= MOST_MARKERS or len(fixed) > MOST_FIXED:
        raise SpecError(
            f"A scenario takes 1 to {MOST_MARKERS} markers that are numbers or yes/no, and up to "
            f"{MOST_FIXED} fixed predictors and categories. This cohort has {len(markers)} and "
            f"{len(fixed)}. Choose other columns."
        )
    if "age" in (column.name for column in (*markers, *fixed)):
        raise SpecError("Give the column 'age' the role of age, and not that of a predictor.")
    if unknown := [name for name in known if name not in names]:
        raise SpecError(
            f"reliability names '{unknown[0]}', which is not a marker. "
            f"Choose among: {', '.join(names)}."
        )


def _step(cohort: Cohort) -> float:
    """How often the simulated truth moves: about as often as the waves, and at least yearly."""
    follow_up, gaps = cohort.end.max(), np.diff(cohort.waves)
    longest = max(min(follow_up / 5, 1.1 * np.median(gaps) if len(gaps) else 1), follow_up / 60)
    return next((step for step in STEPS if step <= longest), STEPS[-1])


def _frame(
    cohort: Cohort,
    people: int,
    step: float,
    ages: Floats,
    markers: list[Column],
    fixed: list[Column],
    weight: Floats,
) -> Scenario:
    follow_up = float(cohort.end.max())
    lost = (cohort.status == CENSORED) & (cohort.end < follow_up - SAME_TIME)
    return Scenario(
        people=min(people, MOST_PEOPLE // max(1, len(markers) * int(follow_up / step) // 300)),
        entry_age=tuple(ages.tolist()) if np.ptp(ages) else ages[0],
        follow_up=follow_up,
        step=step,
        markers=tuple(Marker(name=column.name, **column.settings) for column in markers),
        fixed=tuple(Fixed(name=column.name, **column.settings) for column in fixed),
        hazard_by_age=((0, 1),),
        loss_to_follow_up=min(round(-np.expm1(-(weight @ lost) / (weight @ cohort.end)), 4), 0.95),
    )
