"""What each person's history says about their hidden true values, moment by moment.

A Kalman filter (Kalman 1960) on every marker's stable level and drift, in SDs of the true value.
The drift is an Ornstein-Uhlenbeck process (Uhlenbeck and Ornstein 1930), a continuous-time AR(1)
with one-year autocorrelation phi. With reliability r, a standardised measurement is y = h' state +
error, where h' state = sqrt(r) (level + drift) and the error has variance 1 - r. For the state's
mean m and covariance P:

    update:    v = h' P h + 1 - r,   m += P h (y - h' m) / v,   P -= P h h' P / v
    predict:   m = F m,   P = F P F + P0 - F P0 F

F is diagonal, with 1 for a level and phi^years for a drift, and P0 is the covariance at entry.
Levels also move by their progression.

A yes/no answer, and the fact of having survived, are not Gaussian. After each, the state is
replaced by a Gaussian (assumed density filtering): by the moments of a truncated normal for an
answer, and by one Newton step for survival. Survival matters: of two people with one history, the
one still alive is probably the healthier.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtri

from riskcore.core.arrays import Floats, Ints, compiled
from riskcore.core.cohort import SAME_TIME, Cohort
from riskcore.runtime.replicates import in_parallel
from riskcore.simulate.estimate.columns import Column
from riskcore.simulate.process import threshold
from riskcore.simulate.world import World

AT_ONCE = 2500  # people; each is filtered alone, so the workers share them out


@dataclass(frozen=True, eq=False)
class Spells:
    """Follow-up cut at every visit and step, so that no spell draws on a later measurement."""

    person: Ints
    start: Floats
    length: Floats
    visit: Ints  # the visit that opens the spell, or -1
    age: Floats  # at the middle of the step, so that it does not depend on when the spell ends
    first: Ints  # each person's first spell, and one past the last spell of all


def cut_spells(cohort: Cohort, age: Floats, step: float) -> Spells:
    steps = np.maximum(np.ceil(cohort.end / step - SAME_TIME), 1).astype(int)
    on_grid = np.repeat(np.arange(len(cohort)), steps)
    grid = step * (np.arange(len(on_grid)) - (steps.cumsum() - steps)[on_grid])
    person, start = np.concatenate([on_grid, cohort.person]), np.concatenate([grid, cohort.time])
    visit = np.concatenate([np.full(len(grid), -1), np.arange(len(cohort.time))])
    order = np.lexsort((start, person))
    person, start, visit = person[order], start[order], visit[order]
    stop = np.where(np.diff(person, append=-1) == 0, np.roll(start, -1), cohort.end[person])
    keep = (stop > start) | (visit >= 0)
    person, start, stop, visit = person[keep], start[keep], stop[keep], visit[keep]
    middle = step * (np.floor(start / step + SAME_TIME) + 0.5)
    first = np.searchsorted(person, np.arange(len(cohort) + 1))
    return Spells(person, start, stop - start, visit, age[person] + middle, first)


@dataclass(frozen=True, eq=False)
class Filtered:
    values: Floats  # [marker, spell]: the expected exposure, or chance of yes less prevalence
    excess: Floats  # [cause, spell]: log of the expected hazard over that at the expected values
    states: Floats  # [draw, state, person]: drawn at the end of follow-up


@dataclass(frozen=True, eq=False)
class Histories:
    spells: Spells
    markers: list[Column]
    fixed: list[Column]
    averaged: bool = False  # risk follows the running mean of the continuous markers

    @property
    def states(self) -> int:
        """Levels, then drifts, then if `averaged` the true values summed over the years so far."""
        return (3 if self.averaged else 2) * len(self.markers)

    def filter(self, world: World, effects: Floats, exposure: Floats, noise: Floats) -> Filtered:
        """`effects` [cause, marker] are log hazard ratios, `exposure` [cause, spell] the hazard
        met at average markers, and `noise` standard normals in the shape of the states wanted.
        """
        process, scenario, spells = world.process, world.scenario, self.spells
        count, people = len(self.markers), len(spells.first) - 1
        level, start = self._given_fixed(process.level_covariance)
        prior, drifts = np.zeros((self.states, self.states)), slice(count, 2 * count)
        prior[:count, :count], prior[drifts, drifts] = level, process.drift_covariance
        # The running mean includes the present step, as in the simulator.
        past = self.averaged / (spells.start + scenario.time_step)
        now = past * scenario.time_step if self.averaged else past + 1
        cuts = np.zeros((3, count))  # prevalence, threshold at age 0, and its change per year
        for index, marker in enumerate(scenario.markers):
            if marker.prevalence is not None:
                at_birth = threshold(marker, -scenario.middle_age)
                yearly = threshold(marker, 1.0) + ndtri(marker.prevalence)
                cuts[:, index] = marker.prevalence, at_birth, yearly
        out = Filtered(
            np.empty((count, len(spells.age))), np.empty_like(exposure), np.empty_like(noise)
        )
        some = partial(
            _filter,
            (spells.first, spells.length, spells.visit, spells.age, now, past, exposure),
            np.stack([column.point for column in self.markers]),
            np.stack([column.side for column in self.markers]),
            np.ascontiguousarray(np.broadcast_to(start, (count, people))),
            prior,
            process.reliability,
            np.log(np.maximum(process.carried, 1e-100)) / scenario.time_step,
            process.progression / scenario.time_step,
            cuts,
            effects,
            noise,
            (out.values, out.excess, out.states),
        )
        shares = [(low, min(low + AT_ONCE, people)) for low in range(0, people, AT_ONCE)]
        list(in_parallel(some, shares, confidential=True))
        return out

    def _given_fixed(self, covariance: Floats) -> tuple[Floats, Floats]:
        """The stable levels' covariance, and each person's mean, given the fixed predictors."""
        count = len(self.markers)
        if not self.fixed:
            return covariance, np.zeros((count, 1))
        known = np.stack([column.expected() for column in self.fixed])
        told = np.mean(known**2, axis=1).clip(max=1)  # a yes/no answer tells only part
        shared = covariance[:count, count:]
        slopes = shared @ np.linalg.inv(covariance[count:, count:] + np.diag(1 / told - 1))
        return covariance[:count, :count] - slopes @ shared.T, slopes @ (known / told[:, None])


@compiled
def _filter(
    spells: tuple[Ints, Floats, Ints, Floats, Floats, Floats, Floats],
    point: Floats,
    side: Floats,
    start: Floats,
    prior: Floats,
    reliability: Floats,
    log_kept: Floats,
    progression: Floats,
    cuts: Floats,
    effects: Floats,
    noise: Floats,
    out: tuple[Floats, Floats, Floats],
    people: tuple[int, int],
) -> None:
    (first, length, visits, age, now, past, exposure), (values, excess, states) = spells, out
    count, size = len(reliability), len(prior)
    mean, state_cov = np.empty(size), np.empty((size, size))
    gain, kept, flat_cov = np.empty(size), np.ones(size), state_cov.ravel()
    both_kept, renewed = np.ones(size * size), np.zeros(size * size)
    kept_for, sums = 0.0, size - count  # without sums this points at the drifts, and `past` is 0

    def update(pull: float, firmness: float) -> None:
        for i in range(size):
            mean[i] += pull * gain[i]
            firm = firmness * gain[i]
            for j in range(size):
                state_cov[i, j] -= firm * gain[j]

    for person in range(people[0], people[1]):
        for i in range(size):
            mean[i] = start[i, person] if i < count else 0.0
            for j in range(size):
                state_cov[i, j] = prior[i, j]
        for spell in range(first[person], first[person + 1]):
            visit = visits[spell]
            for k in range(count if visit >= 0 else 0):
                if np.isnan(point[k, visit]):
                    continue
                load, sign = np.sqrt(reliability[k]), side[k, visit]
                for i in range(size):
                    gain[i] = load * (state_cov[k, i] + state_cov[count + k, i])
                variance = load * (gain[k] + gain[count + k]) + 1 - reliability[k] + 1e-6
                innovation = point[k, visit] - load * (mean[k] + mean[count + k])
                if sign == 0:
                    update(innovation / variance, 1 / variance)
                else:
                    beyond = min(sign * innovation / np.sqrt(variance), 20.0)
                    tail = math.exp(-(beyond**2) / 2) / math.erfc(beyond / 2**0.5)
                    tail *= (2 / np.pi) ** 0.5
                    update(sign * tail / np.sqrt(variance), tail * (tail - beyond) / variance)

            recent, earlier = now[spell], past[spell]
            for k in range(count):
                true = mean[k] + mean[count + k]
                values[k, spell] = recent * true + earlier * mean[sums + k]
                if cuts[0, k] > 0:
                    variance = (
                        state_cov[k, k]
                        + 2 * state_cov[k, count + k]
                        + state_cov[count + k, count + k]
                    )
                    below = cuts[1, k] + cuts[2, k] * age[spell] - true
                    chance = math.erfc(below / np.sqrt(2 * max(variance, 1e-12))) / 2
                    values[k, spell] = chance - cuts[0, k]
            for cause in range(len(effects)):
                gain[:] = 0.0
                linear = extra = variance = 0.0
                for k in range(count):
                    effect = effects[cause, k]
                    linear += effect * values[k, spell]
                    if cuts[0, k] > 0:
                        chance = values[k, spell] + cuts[0, k]
                        extra += np.log1p(chance * np.expm1(effect)) - chance * effect
                    else:
                        for i in range(size):
                            true = state_cov[k, i] + state_cov[count + k, i]
                            gain[i] += effect * (recent * true + earlier * state_cov[sums + k, i])
                for k in range(count):
                    if cuts[0, k] == 0:
                        true = gain[k] + gain[count + k]
                        variance += effects[cause, k] * (recent * true + earlier * gain[sums + k])
                excess[cause, spell] = extra + variance / 2
                met = exposure[cause, spell] * np.exp(linear + excess[cause, spell])
                met /= 1 + met * variance
                update(-met, met)

            if length[spell] != kept_for:
                kept_for = length[spell]
                for k in range(count):
                    kept[count + k] = np.exp(log_kept[k] * kept_for)
                for i in range(size):
                    for j in range(size):
                        both_kept[i * size + j] = kept[i] * kept[j]
                        renewed[i * size + j] = prior[i, j] * (1 - kept[i] * kept[j])
            for k in range(size - 2 * count):
                mean[sums + k] += kept_for * (mean[k] + mean[count + k])
                for i in range(size):
                    state_cov[sums + k, i] += kept_for * (state_cov[k, i] + state_cov[count + k, i])
                for i in range(size):
                    state_cov[i, sums + k] += kept_for * (state_cov[i, k] + state_cov[i, count + k])
            for k in range(count):
                mean[k] += progression[k] * kept_for
            for i in range(size):
                mean[i] *= kept[i]
            for cell in range(size * size):
                flat_cov[cell] = flat_cov[cell] * both_kept[cell] + renewed[cell]

        # Cholesky's method, passing over the entries that have no variance left.
        for i in range(size):
            for draw in range(len(states)):
                states[draw, i, person] = mean[i]
        for k in range(size):
            if state_cov[k, k] > 1e-9:
                for i in range(k, size):
                    gain[i] = state_cov[k, i] / np.sqrt(state_cov[k, k])
                for i in range(k, size):
                    for draw in range(len(states)):
                        states[draw, i, person] += gain[i] * noise[draw, k, person]
                    for j in range(i, size):
                        state_cov[i, j] -= gain[i] * gain[j]
