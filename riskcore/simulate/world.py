"""A Scenario worked out into what drawing needs, once for all replicates."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from riskcore.core.arrays import Floats, Ints
from riskcore.core.cohort import CENSORED, COMPETING, EVENT, SAME_TIME
from riskcore.simulate.hazard import Baseline, event_times, make_baseline, step_hazards
from riskcore.simulate.process import Process, make_process, threshold
from riskcore.simulate.scenario import GAP, Hazard, Marker, Scenario

OUTLIVED = 1e-6  # years; survivors must count as controls in a window that ends with follow-up
CALIBRATION_VALUES = 50_000  # true values per marker behind `ten_year_risk`


@dataclass(frozen=True, eq=False)
class World:
    scenario: Scenario
    process: Process

    @cached_property
    def edges(self) -> Floats:
        """The steps' bounds in years since entry, as a column."""
        return _edges(self.scenario, self.scenario.follow_up)

    @cached_property
    def baselines(self) -> dict[int, Baseline]:
        """By cause: EVENT, and COMPETING if there is one."""
        hazards = {EVENT: self.scenario, COMPETING: self.scenario.competing}
        return {
            cause: make_baseline(hazard, self._level(hazard, cause))
            for cause, hazard in hazards.items()
            if hazard is not None
        }

    def step_at(self, time: Floats | float) -> Ints:
        """The step in force at `time`. One that begins at that very moment counts."""
        step = np.floor((time + SAME_TIME) / self.scenario.time_step + self.scenario.lead).astype(
            int
        )
        return np.minimum(step, self.scenario.steps - 1)

    def entry_ages(self, people: int, rng: Generator) -> Floats:
        """One age each, or a single one if all share it, which spares work in every step."""
        ages = self.scenario.ages
        if ages[0] == ages[-1]:
            return np.array(ages[:1])
        return self._age_quantiles(rng.random(people))

    def hazard_ratios(
        self,
        level: Floats,
        path: Floats,
        age: Floats,
        cause: int = EVENT,
        forecast_sd: Floats | None = None,
        first: int = 0,
    ) -> Floats:
        """Each person's hazard over an average person's of that age: [step from `first`, person].

        `path` starts at entry. If it is only a forecast, `forecast_sd` [step, marker] is its
        standard deviation, and a yes/no marker counts by its chance of being yes.
        """
        scenario = self.scenario
        total = np.zeros(path[first:, 0].shape)
        for index, predictor in enumerate(scenario.predictors):
            ratio = predictor.hazard_ratio if cause == EVENT else predictor.competing_hazard_ratio
            if ratio == 1:
                continue
            moves = isinstance(predictor, Marker)
            value = path[:, index] if moves else level[index]
            if predictor.prevalence is not None:
                years = scenario.time_step * np.arange(len(path))[:, None]
                above = value - threshold(predictor, age - scenario.middle_age + years)
                if moves and forecast_sd is not None:
                    value = ndtr(above / np.maximum(forecast_sd[:, index, None], 1e-12))
                else:
                    value = above > 0
                value = value - predictor.prevalence
            if isinstance(predictor, Marker):
                value = _exposure(predictor, value, scenario)
            total += np.log(ratio) * (value[first:] if value.ndim == 2 else value)
        return np.exp(total.clip(-300, 300, out=total), out=total)

    def outcomes(
        self, level: Floats, path: Floats, age: Floats, rng: Generator, since: Floats | float = 0.0
    ) -> tuple[Floats, Ints]:
        """End of follow-up and status, of people who are still followed `since` years in."""
        scenario, people = self.scenario, path.shape[-1]
        edges = np.maximum(self.edges, since)
        end, status = np.full(people, scenario.follow_up + OUTLIVED), np.full(people, CENSORED)
        times = {
            cause: event_times(base, self.hazard_ratios(level, path, age, cause), age, edges, rng)
            for cause, base in self.baselines.items()
        }
        if lost := scenario.loss_to_follow_up:
            times[CENSORED] = since + rng.exponential(-1 / np.log1p(-lost), people)
        for cause, time in times.items():
            status[np.flatnonzero(time < end)] = cause
            np.minimum(end, time, out=end)
        return np.maximum(end, since + 2 * SAME_TIME, out=end), status

    def ten_year_risk(self, cause: int = EVENT) -> float:
        """The cohort's risk if nothing else ended follow-up, however the hazard was given."""
        return float(-np.expm1(-self._ten_year_hazards(self.baselines[cause], cause)).mean())

    def _ten_year_hazards(self, baseline: Baseline, cause: int) -> Floats:
        # The same people every time, and their mirror images, so that this belongs to the scenario.
        rng, edges = np.random.default_rng(0), _edges(self.scenario, 10.0)
        pairs = max(CALIBRATION_VALUES // len(edges), 200)
        age = self._age_quantiles((np.arange(pairs) + 0.5) / pairs)
        level, drift = self.process.start(pairs, rng)
        path = self.process.path(level, drift, len(edges) - 1, rng)
        mirrored = 2 * self.process.progress(len(path)) - path
        ratios = [
            self.hazard_ratios(*people, age, cause)
            for people in ((level, path), (-level, mirrored))
        ]
        return step_hazards(baseline, np.array(ratios), age, edges).sum(axis=1).ravel()

    def _age_quantiles(self, shares: Floats) -> Floats:
        return np.interp(shares, np.linspace(0, 1, len(self.scenario.ages)), self.scenario.ages)

    def _level(self, hazard: Hazard, cause: int) -> float:
        """The factor on the baseline that gives the cohort its stated ten-year risk."""
        if hazard.ten_year_risk is None:
            return 1.0
        met = self._ten_year_hazards(make_baseline(hazard), cause)
        # Bisection, between the factors that would suit the frailest person and the sturdiest.
        low, high = np.log(-np.log1p(-hazard.ten_year_risk) / np.array([met.max(), met.min()]))
        while high - low > 1e-6:
            middle = (low + high) / 2
            too_safe = np.exp(-np.exp(middle) * met).mean() > 1 - hazard.ten_year_risk
            low, high = (middle, high) if too_safe else (low, middle)
        return float(np.exp(low))


@lru_cache(maxsize=64)
def world_of(scenario: Scenario) -> World:
    return World(scenario, make_process(scenario))


def _edges(scenario: Scenario, until: float) -> Floats:
    step, lead = scenario.time_step, scenario.lead
    starts = step * (np.arange(max(1, np.ceil(until / step + lead - SAME_TIME))) - lead)
    return np.append(starts.clip(0), until)[:, None]


def _exposure(marker: Marker, value: Floats, scenario: Scenario) -> Floats:
    """What the hazard follows in each step."""
    steps = np.arange(len(value))
    if marker.acts_through == "mean":
        if scenario.step:
            return value.cumsum(axis=0) / (steps[:, None] + 1)
        by_trapezoids = (value.cumsum(axis=0) - (value[0] + value) / 2)[1:] / steps[1:, None]
        return np.concatenate([value[:1], by_trapezoids])
    if marker.acts_through == "change":  # since entry, until five years have passed
        return value - value[np.maximum(steps - max(1, round(GAP / scenario.time_step)), 0)]
    return value
