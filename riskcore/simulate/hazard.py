"""From true values to event times."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator

from riskcore.core.arrays import Floats
from riskcore.simulate.scenario import Hazard

GOMPERTZ_AGE = 60.0  # the age at which `gompertz_rate` holds


class Baseline(Protocol):
    def cumulative(self, age: Floats, later: Floats | float = 0.0) -> Floats:
        """Hazard summed from birth to `later` years after `age`."""

    def age_at(self, cumulative: Floats) -> Floats:
        """The inverse of `cumulative`."""


@dataclass(frozen=True)
class Weibull:
    shape: float
    scale: float

    def cumulative(self, age: Floats, later: Floats | float = 0.0) -> Floats:
        return ((age + later) / self.scale) ** self.shape

    def age_at(self, cumulative: Floats) -> Floats:
        return self.scale * cumulative ** (1 / self.shape)


@dataclass(frozen=True)
class Gompertz:
    slope: float
    at_birth: float

    def cumulative(self, age: Floats, later: Floats | float = 0.0) -> Floats:
        level = self.at_birth / self.slope
        return level * np.exp(self.slope * age) * np.exp(self.slope * later) - level

    def age_at(self, cumulative: Floats) -> Floats:
        return np.log1p(cumulative * (self.slope / self.at_birth)) / self.slope


@dataclass(frozen=True, eq=False)
class Piecewise:
    ages: Floats
    totals: Floats

    def cumulative(self, age: Floats, later: Floats | float = 0.0) -> Floats:
        return np.interp(age + later, self.ages, self.totals)

    def age_at(self, cumulative: Floats) -> Floats:
        return np.interp(cumulative, self.totals, self.ages)


def make_baseline(hazard: Hazard, factor: float = 1.0) -> Baseline:
    """The hazard as typed, times `factor`. A level left to `ten_year_risk` starts out arbitrary."""
    if shape := hazard.weibull_shape:
        return Weibull(shape, (hazard.weibull_scale or 100.0) / factor ** (1 / shape))
    if hazard.gompertz_doubling:
        slope = np.log(2) / hazard.gompertz_doubling
        rate = factor * (hazard.gompertz_rate or 0.01)
        return Gompertz(slope, rate * np.exp(-slope * GOMPERTZ_AGE))
    starts, rates = np.array(hazard.hazard_by_age).T
    ages = np.concatenate([[0], starts[1:], [1000]])
    return Piecewise(ages, factor * np.append(0, np.cumsum(rates * np.diff(ages))))


def step_hazards(baseline: Baseline, ratio: Floats, age: Floats, edges: Floats) -> Floats:
    """The hazard that each person meets within each step: [step, person].

    `ratio` is the hazard ratio in each step, `age` the age at entry (one for all, or one each),
    and `edges` the steps' bounds in years since entry: [step + 1, 1 or person].
    """
    return np.diff(baseline.cumulative(age, edges), axis=0) * ratio


def event_times(
    baseline: Baseline, ratio: Floats, age: Floats, edges: Floats, rng: Generator
) -> Floats:
    """Exact times by inversion, given no event by the first edge; inf if after the last."""
    people = ratio.shape[1]
    total = baseline.cumulative(age, edges)
    # Each person can bear an exponential amount of hazard; `left` is what remains after each step.
    left = (total[1:] - total[:-1]) * ratio
    before = rng.standard_exponential(people)
    for after in left:
        before = np.subtract(before, after, out=after)
    who = np.flatnonzero(left[-1] < 0)
    step = (left.take(who, axis=1) >= 0).sum(axis=0)
    cell = step * people + who
    at_step_end = total[1:].take(cell if total.shape[1] > 1 else step)
    reached = np.maximum(at_step_end + left.take(cell) / ratio.take(cell), 0)
    times = np.full(people, np.inf)
    times[who] = baseline.age_at(reached)
    return np.subtract(times, age, out=times)
