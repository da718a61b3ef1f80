"""Whom to remeasure: rules that invite only some people to each visit after baseline.

The invitations to a visit are drawn up halfway between it and the schedule's previous one, when
every earlier measurement is in and no real visit of the coming wave has taken place. A rule
sees the measurements that it took itself, and the events up to that day.

A rule is learned on training people, as a score and a cut-off for each visit. After that a
person's invitations depend on their own past measurements alone.
"""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from riskcore.core.arrays import Bools, Floats
from riskcore.core.cohort import EVENT, Cohort
from riskcore.core.spec import Spec, Years, duration
from riskcore.models import newton
from riskcore.schedules.history import build_history

Whom = Literal["random", "extreme", "highest_risk", "near_threshold", "tailored"]
WHOM: dict[Whom, str] = {
    "random": "A random subcohort",
    "extreme": "Those with extreme earlier values",
    "highest_risk": "Those at highest risk",
    "near_threshold": "Those near the decision threshold",
    "tailored": "Intervals tailored to risk",
}
_BY_RISK = ("highest_risk", "near_threshold", "tailored")
_TIE = 1e-9  # small enough to reorder only equal priorities
_DECADE = 10.0


class Rule(Spec, frozen=True):
    whom: Whom = Field(
        title="Whom to remeasure",
        description="Everyone is measured at baseline. Risk is judged by a score fitted to the "
        "events seen so far. Tailored invites those with the most risk built up since their "
        "last visit.",
    )
    share: float = Field(
        default=0.3,
        ge=0.01,
        lt=1,
        title="Share invited",
        description="Of those still followed, at each visit after baseline.",
    )
    threshold: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        title="Decision threshold",
        description="For near_threshold: the risk at which you would act.",
    )
    horizon: Years | None = Field(
        default=None,
        gt=0,
        title="Horizon of that risk",
        description="For near_threshold: how far ahead that risk looks.",
    )

    @model_validator(mode="after")
    def _threshold_where_needed(self) -> Self:
        given = [value is not None for value in (self.threshold, self.horizon)]
        if self.whom == "near_threshold" and not all(given):
            raise ValueError(
                "near_threshold needs the risk at which you would act. Add, for example, "
                "threshold = 0.1 and horizon = 5"
            )
        if self.whom != "near_threshold" and any(given):
            raise ValueError("threshold and horizon belong to near_threshold only. Remove them")
        return self

    def in_words(self) -> str:
        """Who is invited, as it reads after "remeasuring"."""
        share = f"{100 * self.share:.3g}%"
        if self.threshold and self.horizon:
            return (
                f"the {share} whose risk within {duration(self.horizon)} is nearest to "
                f"{100 * self.threshold:.3g}%"
            )
        return {
            "random": f"a random {share}, the same people each time",
            "extreme": f"the {share} with the most extreme earlier values",
            "highest_risk": f"the {share} at highest risk",
            "tailored": f"the {share} with the most risk built up since their last visit",
        }[self.whom]


class Invitation(NamedTuple):
    """What decides who comes to one visit."""

    score: Floats  # log events per year, as coefficients of the columns of `Records.known`
    cut: float  # the lowest priority that is invited


@dataclass(frozen=True, eq=False)
class Policy:
    """A rule with all that it has learned."""

    rule: Rule
    seed: int
    centre: Floats
    scale: Floats
    invitations: tuple[Invitation, ...]

    @classmethod
    def learn(
        cls, rule: Rule, seed: int, cohort: Cohort, taken: Mapping[str, Bools], weight: Floats
    ) -> "Policy":
        """`weight` is per person. Someone of weight 0 has no part in the result."""
        if not weight.all():
            cohort, weight = cohort.subset(weight > 0), weight[weight > 0]
        records = Records(cohort, taken, seed)
        belief = Belief.vague(len(records.centre))
        invitations, weight = [], weight / weight.mean()
        for previous, wave in pairwise(records.waves.tolist()):
            today = (cohort.waves[previous] + cohort.waves[wave]) / 2
            if rule.whom in _BY_RISK:
                belief = belief.until(today, records, weight)
            priority = records.priority(rule, belief.score, wave)
            # A subcohort is drawn once, so its share is of everyone.
            among = cohort.end > (0 if rule.whom == "random" else today)
            cut = _lowest_invited(priority[among], weight[among], rule.share)
            invitations.append(Invitation(belief.score, cut))
            if rule.whom in _BY_RISK:  # for later visits, before these values are replaced
                belief = belief.until(cohort.waves[wave], records, weight)
            records.take(wave, priority >= cut)
        return cls(rule, seed, records.centre, records.scale, tuple(invitations))

    def visits(self, cohort: Cohort, taken: Mapping[str, Bools]) -> Bools:
        """For each visit in the cohort, whether that person was invited to it."""
        records = Records(cohort, taken, self.seed, (self.centre, self.scale))
        for wave, (score, cut) in zip(records.waves[1:], self.invitations, strict=True):
            records.take(wave, records.priority(self.rule, score, wave) >= cut)
        return records.invited


class Records:
    """What a study that follows a rule has on file, brought forward one visit at a time."""

    def __init__(
        self,
        cohort: Cohort,
        taken: Mapping[str, Bools],
        seed: int,
        units: tuple[Floats, Floats] | None = None,
    ) -> None:
        self.cohort, self.taken = cohort, taken
        self.waves = np.flatnonzero(np.any([*taken.values()], axis=0))
        self.lot = _lots(cohort, seed)
        self.invited = np.zeros(len(cohort.time), dtype=bool)
        self.last_seen = np.zeros(len(cohort))
        self._values = {name: _columns(cohort, {name: cohort.markers[name]}, {}) for name in taken}
        edges = np.cumsum([0, *(values.shape[1] for values in self._values.values())])
        self._places = {name: slice(*edges[k : k + 2]) for k, name in enumerate(taken)}
        self._markers = slice(edges[-1])
        entry = np.hstack(
            [v[cohort.first_visit] for v in (*self._values.values(), _columns(cohort, {}, None))]
        )
        age = np.zeros(len(cohort)) if cohort.age is None else cohort.age
        entry = np.column_stack([entry, age, np.ones(len(cohort))])
        self.centre, self.scale = units or _units(entry)
        # Columns: the markers' latest values, fixed predictors, age at entry and 1.
        self.known = np.nan_to_num((entry - self.centre) / self.scale)
        self.take(0, np.ones(len(cohort), dtype=bool))

    def take(self, wave: int, invited: Bools) -> None:
        visits = np.flatnonzero(self.cohort.wave == wave)
        visits = visits[invited[self.cohort.person[visits]]]
        self.invited[visits] = True
        for name, at in self._places.items():
            if self.taken[name][wave]:
                own = visits[~np.isnan(self.cohort.markers[name][visits])]
                people = self.cohort.person[own]
                self.known[people, at] = (self._values[name][own] - self.centre[at]) / self.scale[
                    at
                ]
                self.last_seen[people] = self.cohort.waves[wave]

    def priority(self, rule: Rule, score: Floats, wave: int) -> Floats:
        """The highest are invited."""
        time = self.cohort.waves[wave]
        log_rate = self.known @ score
        if rule.whom == "random":
            return self.lot
        if rule.whom == "extreme":
            priority = (self.known[:, self._markers] ** 2).sum(axis=1)
        elif rule.whom == "tailored":
            priority = log_rate + np.log(time - self.last_seen)
        elif rule.threshold and rule.horizon:
            log_rate += score[-2] * (time + rule.horizon / 2) / _DECADE
            priority = -np.abs(log_rate - np.log(-np.log1p(-rule.threshold) / rule.horizon))
        else:
            priority = log_rate
        return priority + _TIE * self.lot


@dataclass(frozen=True, eq=False)
class Belief:
    """A risk score: a Poisson model of the events so far, updated with each new stretch."""

    score: Floats
    precision: Floats
    day: float = 0.0  # follow-up up to here is in it

    @classmethod
    def vague(cls, columns: int) -> "Belief":
        """Effects within about 1 per SD, and about 2 events in 100 years, give or take a lot."""
        score, precision = np.zeros(columns), np.ones(columns)
        score[-1], precision[-1] = np.log(0.02), 0.1
        return cls(score, np.diag(precision))

    def until(self, today: float, records: Records, weight: Floats) -> "Belief":
        cohort, opened = records.cohort, self.day
        X = records.known.copy()
        X[:, -2] += (opened + today) / 2 / _DECADE
        exposure = weight * (cohort.end.clip(opened, today) - opened)
        events = weight * ((cohort.status == EVENT) & (cohort.end > opened) & (cohort.end <= today))

        def derivatives(shift: Floats) -> newton.Derivatives:
            log_rate = np.minimum(X @ (self.score + shift), 50)
            expected = exposure * np.exp(log_rate)
            loglik = float(events @ log_rate - expected.sum())
            return newton.Derivatives(loglik, (events - expected) @ X, (X.T * expected) @ X)

        start = np.zeros(len(self.score))
        top = newton.maximise(derivatives, start, penalty=self.precision, tolerance=0.01)
        return Belief(self.score + top.coef, self.precision + top.at.information, today)


def _columns(cohort: Cohort, markers: dict[str, Floats], fixed: dict[str, Floats] | None) -> Floats:
    """Per visit, with categories as dummies."""
    part = replace(cohort, markers=markers, fixed=cohort.fixed if fixed is None else fixed)
    return build_history(part, ["latest"], None).values


def _units(entry: Floats) -> tuple[Floats, Floats]:
    """Centre and scale from baseline values. Age is in decades, and the last column stays 1."""
    count = np.maximum((~np.isnan(entry)).sum(axis=0), 1)
    centre = np.nansum(entry, axis=0) / count
    scale = np.sqrt(np.nansum((entry - centre) ** 2, axis=0) / count)
    scale[scale <= 1e-12 * np.abs(centre)] = 1.0
    centre[-1], scale[-2] = 0.0, _DECADE
    return centre, scale


def _lowest_invited(priority: Floats, weight: Floats, share: float) -> float:
    if not len(priority):
        return np.inf
    order = np.argsort(-priority)
    reached = np.cumsum(weight[order])
    last = int(np.searchsorted(reached, share * reached[-1] * (1 - 1e-12)))
    # Halfway to the next, so that round-off cannot change who is invited.
    return float(priority[order[last : last + 2]].mean())


def _lots(cohort: Cohort, seed: int) -> Floats:
    """A uniform number for each person, from the id and seed alone (SplitMix64's mixing)."""
    ids = cohort.ids
    if ids.dtype.kind not in "iu":
        ids = np.array([zlib.crc32(str(name).encode()) for name in ids])
    bits = ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits += np.random.SeedSequence(seed).generate_state(1, np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return (bits >> np.uint64(11)) / 2.0**53
