"""Cohorts whose truth is known, from a generator that shares no code with riskcore.

A schedule's true AUC is that of a rich logistic model of everything it measured, fitted to a large
population in which each person counts by their true chance of the event.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

STEPS = 120
LINKS = ("line", "curve", "skew", "slope", "variability")
SCHEDULES = ("none", "baseline", "every_other", "all")  # cheapest first


@dataclass(frozen=True)
class World:
    link: str = "line"
    waves: tuple = (0, 2, 4, 6, 8, 10, 12, 14)
    follow_up: float = 15
    strength: float = 0.6  # log hazard ratio per SD of whatever the hazard follows
    stable: float = 0.3  # share of the marker's variance that is a person's own level
    memory: float = 0.5  # correlation of the rest, a third of follow-up apart
    noise: float = 0.3
    age_effect: float = 0.3  # log hazard ratio per SD
    events: float = 0.3  # about this share has the event
    jitter: float = 0.0  # of a visit, in gaps either way
    absent: float = 0.0
    lost: float = 0.0  # share that drops out
    zeros: float = 0.0  # of a skewed marker: the share below the limit of detection
    second: float | None = None  # log hazard ratio of a second, steady marker

    @classmethod
    def random(cls, rng):
        follow_up = float(rng.choice([1.5, 3, 6, 10, 15, 20]))
        count = int(rng.choice([3, 4, 5, 6, 8, 10, 12, 18]))
        waves = np.arange(count) / count
        if rng.random() < 0.35:  # uneven: dense at first, or anyhow
            gaps = np.arange(1, count + 1) if rng.random() < 0.5 else rng.uniform(1, 3, count)
            waves = (gaps.cumsum() - gaps) / gaps.sum()
        return cls(
            link=str(rng.choice(LINKS)),
            waves=tuple((waves * follow_up).round(3).tolist()),
            follow_up=follow_up,
            strength=rng.uniform(0.1, 0.9),
            stable=rng.uniform(0, 0.8),
            memory=rng.uniform(0.05, 0.9),
            noise=rng.uniform(0.1, 0.7),
            age_effect=rng.uniform(0, 0.8),
            events=rng.uniform(0.1, 0.4),
            jitter=rng.choice([0, 0, 0.1, 0.3]),
            absent=rng.choice([0, 0.1, 0.3]),
            lost=rng.choice([0, 0.15, 0.35]),
            zeros=rng.choice([0, 0.05]),
            second=rng.choice([None, None, 0.0, 0.3]),
        )

    def draw(self, people, rng):
        times = np.linspace(0, self.follow_up, STEPS + 1)[:, None]
        keep = self.memory ** (3 / STEPS)
        drift = rng.standard_normal((STEPS + 1, people))
        for k in range(1, STEPS + 1):
            drift[k] = keep * drift[k - 1] + np.sqrt(1 - keep**2) * drift[k]
        level, trait, age, other = rng.standard_normal((4, people))
        z = np.sqrt(self.stable) * level + np.sqrt(1 - self.stable) * drift
        noise, driver = self.noise, z
        if self.link == "curve":
            driver = (np.minimum(z**2, 6) - 1) / np.sqrt(2)
        elif self.link == "slope":
            z = z + 2 * trait * times / self.follow_up
            driver = np.broadcast_to(trait, z.shape)
        elif self.link == "variability":
            noise, driver = (0.3 + self.noise) * np.exp(0.5 * trait), 0.9 * trait + 0.3 * z
        rate = np.exp(self.strength * driver + self.age_effect * age + (self.second or 0) * other)
        rate = rate[:-1] * -np.log1p(-self.events) / rate[0].mean() / STEPS
        hazard = np.vstack([np.zeros(people), rate.cumsum(axis=0)])

        waves, everyone = np.array(self.waves, float), np.arange(people)
        gaps = np.diff(waves, append=self.follow_up)
        reach = self.jitter * np.minimum(gaps, np.roll(gaps, 1)) * (waves > 0)
        visits = waves[:, None] + reach[:, None] * rng.uniform(-1, 1, (len(waves), people))
        # Steps start at the grid's times, so a visit never sees the future.
        x = z[(visits / self.follow_up * STEPS + 1e-9).astype(int), everyone]
        x = x + noise * rng.standard_normal(x.shape)
        x[1:][rng.random(x[1:].shape) < self.absent] = np.nan
        y = other + 0.4 * rng.standard_normal(x.shape) + 0 * x

        luck = rng.exponential(size=people)
        k = np.minimum((hazard < luck).sum(axis=0), STEPS) - 1
        onset = (k + (luck - hazard[k, everyone]) / rate[k, everyone]) * self.follow_up / STEPS
        leaves = rng.exponential(size=people) * self.follow_up / (1e-12 - np.log1p(-self.lost))
        return Population(self, hazard, visits, x, y, 55 + 8 * age, onset, leaves)


@dataclass(frozen=True)
class Population:
    world: World
    hazard: np.ndarray  # cumulative: [step, person]
    visits: np.ndarray  # [wave, person], as are x and y
    x: np.ndarray  # on the scale on which it is normal
    y: np.ndarray
    age: np.ndarray
    onset: np.ndarray
    leaves: np.ndarray

    @property
    def detected(self):
        if self.world.link != "skew" or not self.world.zeros:
            return self.x
        return np.maximum(self.x, np.quantile(self.x[0], self.world.zeros))

    def table(self):
        """A row for each visit, as a study would export it."""
        world, x = self.world, self.detected
        if world.link == "skew":
            x = np.exp(1.2 * x) * np.where(world.zeros and x == np.nanmin(x), 0, 1)
        end = np.minimum(np.minimum(self.onset, self.leaves), world.follow_up)
        wave, who = np.nonzero((self.visits < end) & ~np.isnan(x))
        columns = {"id": who, "year": self.visits[wave, who], "x": x[wave, who]}
        own = {"y": self.y[wave, who], "age": self.age[who], "end": end[who]}
        return pd.DataFrame(columns | own | {"status": 1 * (end == self.onset)[who]})

    def roles(self):
        markers = ("x",) if self.world.second is None else ("x", "y")
        return {
            "id": "id", "visit_time": "year", "time_unit": "years", "end_time": "end", "age": "age",
            "status": "status", "event_codes": (1,), "markers": markers, "waves": self.world.waves,
        }  # fmt: skip

    def chances(self, time, horizon):
        """Of the event within the horizon for someone at risk, and of being at risk."""

        def hazard(t):
            at = min(t / self.world.follow_up * STEPS, STEPS - 1e-9)
            return self.hazard[int(at)] * (1 - at % 1) + self.hazard[int(at) + 1] * (at % 1)

        return -np.expm1(hazard(time) - hazard(time + horizon)), np.exp(-hazard(time))

    def best_auc(self, waves, time, horizon):
        """The AUC that the visits at these waves allow."""
        chance, weight = self.chances(time, horizon)
        features = [self.age]
        if len(waves):
            when = self.visits[waves]
            x = np.where(when <= time, self.detected[waves], np.nan)
            features += _summaries(x, when, time, self.world.link)
            if self.world.second is not None:
                features.append(np.nanmean(self.y[waves] + 0 * x, axis=0))
        return true_auc(_best_risk(features, chance, weight), chance, weight)

    def losses(self, window, horizon):
        """[period, schedule]: AUC lost over the window, and in its first, middle and last half."""
        start, stop = window
        every = np.arange(len(self.world.waves))
        cuts = [*np.linspace(start, stop, 9), *(w for w in self.world.waves if start < w < stop)]
        cuts = np.unique(np.round(cuts, 6))
        times = (cuts[:-1] + cuts[1:]) / 2
        taken = every[:0], every[:1], every[::2], every
        aucs = np.array([[self.best_auc(own, t, horizon) for own in taken] for t in times])
        share = (times - start) / (stop - start)
        periods = [(0, 1), (0, 0.5), (0.25, 0.75), (0.5, 1)]
        weights = np.array([np.diff(cuts) * ((a < share) & (share < b)) for a, b in periods])
        averages = weights @ aucs / weights.sum(axis=1, keepdims=True)
        return averages.max(axis=1, keepdims=True) - averages


def _summaries(x, when, time, link):
    seen, everyone = ~np.isnan(x), np.arange(x.shape[1])
    count, last = seen.sum(axis=0), len(x) - 1 - seen[::-1].argmax(axis=0)
    latest, mean, stale = x[last, everyone], np.nanmean(x, axis=0), time - when[last, everyone]
    fading = seen * np.exp(2 * (when - time) / max(time, 1e-9))
    recent = np.nansum(fading * x, axis=0) / fading.sum(axis=0)
    features = [latest, mean, recent, x[0], latest * stale, mean / count]
    if link in ("curve", "variability"):
        features += [latest**2, mean**2, recent**2, latest**2 * stale, np.abs(recent), 1 / count]
    if link == "slope":
        apart = seen * (when - (seen * when).sum(axis=0) / count)
        spread = (apart**2).sum(axis=0)
        features += [np.nansum(apart * x, axis=0) / (spread + 0.1 * time**2 + 1e-9), x[0] * stale]
    if link == "variability":
        steps = np.zeros(x.shape[1])  # squared, from each value to the next
        before = x[0]
        for now in x[1:]:
            steps += np.nan_to_num(now - before) ** 2
            before = np.where(np.isnan(now), before, now)
        for squares in (steps / 2, np.nansum((x - mean) ** 2, axis=0)):
            features += [np.log((squares + 0.7) / count), np.sqrt((squares + 1.4) / (count + 1))]
    return features


def _best_risk(features, chance, weight):
    kept = [(f - f.mean()) / f.std() for f in features if f.std() > 1e-9]
    design = np.array([np.ones(len(chance)), *kept])
    coef = np.zeros(len(design))
    coef[0] = np.log(chance.mean() / (1 - chance.mean()))
    for _ in range(4):
        risk = 1 / (1 + np.exp(-coef @ design))
        information = design * (weight * risk * (1 - risk)) @ design.T + 1e-3 * np.eye(len(coef))
        coef += np.linalg.solve(information, design @ (weight * (chance - risk)))
    return coef @ design


def true_auc(risk, chance, weight=1.0):
    order = np.argsort(risk)
    cases, controls = (weight * chance)[order], (weight * (1 - chance))[order]
    return cases @ (controls.cumsum() - controls / 2) / cases.sum() / controls.sum()
