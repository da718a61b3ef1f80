"""Drawing a cohort: first what happens to people, then what a study sees of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from riskcore.core.arrays import Bools, Floats, Ints, compiled
from riskcore.core.cohort import EVENT, SAME_TIME, Cohort
from riskcore.errors import SpecError
from riskcore.simulate.hazard import step_hazards
from riskcore.simulate.process import in_own_units
from riskcore.simulate.scenario import MAX_VALUES, Scenario
from riskcore.simulate.world import World, world_of


@dataclass(frozen=True, eq=False)
class Truth:
    """What happens to people, whether or not anybody measures them."""

    world: World
    age: Floats  # at entry: one each, or one for all
    level: Floats  # [predictor, person], standardised
    path: Floats  # [step, marker, person], standardised
    end: Floats
    status: Ints

    def at(self, times: Floats, rng: Generator) -> tuple[Floats, Ints]:
        """True values laid out like `path`, and the place in them of each of these rising times.

        Between two steps they are drawn now, so no schedule is too dense to see them move.
        """
        scenario, process = self.world.scenario, self.world.process
        steps = times / scenario.time_step
        if scenario.step or np.abs(steps - steps.round()).max() < SAME_TIME:
            return self.path, self.world.step_at(times)

        def mean(step: float) -> Floats:
            return self.level[: self.path.shape[1]] + step * process.progression[:, None]

        values, last = np.empty((len(times), *self.path.shape[1:])), -1.0
        for k, now in enumerate(steps.tolist()):
            step = min(int(now + SAME_TIME), len(self.path) - 1)
            then, known = (last, values[k - 1]) if last > step else (step, self.path[step])
            after = self.path[step + 1] - mean(step + 1) if step + 1 < len(self.path) else None
            if now - then > SAME_TIME:
                drift = process.between(known - mean(then), now - then, after, step + 1 - now, rng)
                known = drift + mean(now)
            values[k], last = known, now
        return values, np.arange(len(times))


def draw(scenario: Scenario, waves: Sequence[float] | Floats, rng: Generator) -> Cohort:
    """A cohort invited at `waves` (ascending from 0).

    Neither its truth nor what `rng` gives afterwards depends on the waves.
    """
    return observe(draw_truth(scenario, rng), waves, rng)


def draw_truth(scenario: Scenario, rng: Generator) -> Truth:
    world = world_of(scenario)
    age = world.entry_ages(scenario.people, rng)
    level, drift = world.process.start(scenario.people, rng)
    path = world.process.path(level, drift, scenario.steps, rng)
    return Truth(world, age, level, path, *world.outcomes(level, path, age, rng))


def observe(truth: Truth, waves: Sequence[float] | Floats, rng: Generator) -> Cohort:
    """The study's records: measurements with error, of those who are alive and come."""
    world, scenario, people = truth.world, truth.world.scenario, len(truth.end)
    waves = np.asarray(waves, dtype=float)
    check_waves(scenario, waves)
    rng = np.random.default_rng(rng.integers(2**63))
    person, wave = _visits(attendance(truth, waves, rng))
    time = waves.take(wave)
    age = np.full(people, truth.age)
    path, places = truth.at(waves, rng)
    first_marker = (places * path[0].size).take(wave) + person

    markers = {}
    for index, marker in enumerate(scenario.markers):
        true = path.ravel()[index * people :].take(first_marker)
        aged = age.take(person) + (time - scenario.middle_age) if marker.age_trend else 0.0
        markers[marker.name] = in_own_units(
            marker, world.process.with_error(index, true, rng), aged
        )
    levels = zip(scenario.fixed, truth.level[len(markers) :], strict=True)
    fixed = {predictor.name: in_own_units(predictor, level) for predictor, level in levels}
    ids = np.arange(1, people + 1)
    cohort = Cohort(ids, truth.end, truth.status, person, time, markers, waves, age, fixed=fixed)
    vars(cohort)["wave"] = wave  # known already; finding it again costs a search per visit
    return cohort


def check_waves(scenario: Scenario, waves: Floats) -> None:
    if not len(waves) or waves[0] != 0 or (waves[1:] <= waves[:-1]).any():
        raise SpecError("Visits must start at year 0 and be listed in order, each once.")
    if (values := scenario.people * len(waves) * len(scenario.markers)) > MAX_VALUES:
        raise SpecError(
            f"People x visits x markers is {values:,}, and the limit is {MAX_VALUES:,}. "
            "Use fewer people, visits or markers."
        )


def attendance(truth: Truth, waves: Floats, rng: Generator) -> Bools:
    """Who is seen at each wave: [wave, person]. Everyone is seen at year 0."""
    world, scenario = truth.world, truth.world.scenario
    seen = waves[:, None] + SAME_TIME < truth.end
    if not (scenario.dropout or scenario.missed_visits):
        return seen
    reluctance, step = _reluctance(truth), world.step_at(waves)
    if scenario.dropout:
        rate = -np.log1p(-scenario.dropout) * reluctance
        spent = np.cumsum(rate * np.diff(world.edges, axis=0), axis=0)
        by_wave = spent[step] - rate[step] * (world.edges[step + 1] - waves[:, None])
        seen &= (by_wave < rng.standard_exponential(len(truth.end))) | (waves[:, None] == 0)
    if missed := scenario.missed_visits:
        odds = missed / (1 - missed) * reluctance[step]
        seen &= (rng.random(seen.shape) * (1 + odds) < 1) | (waves[:, None] == 0)
    return seen


@compiled
def _visits(seen: Bools) -> tuple[Ints, Ints]:
    """The person and wave of each visit, in that order. NumPy is slow on few waves."""
    person, wave = np.empty(seen.size + 1, np.intp), np.empty(seen.size + 1, np.intp)
    count = 0
    for i in range(seen.shape[1]):
        for j in range(seen.shape[0]):
            person[count], wave[count] = i, j
            count += seen[j, i]
    return person[:count], wave[:count]


def _reluctance(truth: Truth) -> Floats:
    """The factor on the odds of missing a visit and on the rate of dropout: [step, person]."""
    world, scenario = truth.world, truth.world.scenario
    if scenario.absence_ratio == 1:
        return np.ones((scenario.steps, 1))
    baseline, edges = world.baselines[EVENT], world.edges
    ratio = world.hazard_ratios(truth.level, truth.path, truth.age)
    hazard = step_hazards(baseline, ratio, truth.age, edges) / np.diff(edges, axis=0)
    average = step_hazards(baseline, np.ones(1), np.array([scenario.middle_age]), edges[:2])
    return (hazard / (average / edges[1])) ** np.log2(scenario.absence_ratio)
