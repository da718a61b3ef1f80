"""A cohort's time at risk, cut into the rows that a model is fitted to.

The cuts depend on the visits' times but not on which were kept, so all schedules share them.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from riskcore.core.arrays import Floats, Ints
from riskcore.core.cohort import COMPETING, EVENT, SAME_TIME, Cohort
from riskcore.models.cox.risk_sets import RiskSets
from riskcore.schedules.history import Landmarks, Rows

_SAMPLED_ROWS = 6_000, 100_000  # fewest and most
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, with no rhythm
_TURNS_A_YEAR = 1000 * 2**0.5  # so that each landmark samples other people


@dataclass(frozen=True, eq=False)
class FollowUp:
    """Each row is at risk on (start, stop] on the model's clock."""

    cohort: Cohort
    on_age: bool
    rows: Rows
    until: Floats  # when each row stops, in years since entry
    landmarks: Landmarks | None = None  # None: the rows run from visit to visit
    _sets: dict[int, RiskSets] = field(default_factory=dict)

    @cached_property
    def start(self) -> Floats:
        return self.clock(self.cohort, self.rows.person, np.asarray(self.rows.time))

    @cached_property
    def stop(self) -> Floats:
        return self.clock(self.cohort, self.rows.person, self.until)

    @cached_property
    def _ending(self) -> dict[int, Ints]:
        """By cause, the rows that end in it."""
        person = self.rows.person
        last = np.flatnonzero(self.cohort.end.take(person) <= self.until + SAME_TIME)
        status = self.cohort.status.take(person.take(last))
        return {cause: last.compress(status == cause) for cause in (EVENT, COMPETING)}

    @property
    def causes(self) -> tuple[int, ...]:
        return (EVENT, COMPETING) if len(self._ending[COMPETING]) else (EVENT,)

    @property
    def strata(self) -> int:
        return max(len(self.cohort.stratum_names), 1)

    def event(self, cause: int) -> np.ndarray:
        event = np.zeros(len(self.until), dtype=bool)
        event[self._ending[cause]] = True
        return event

    def risk_sets(self, cause: int) -> RiskSets:
        """Each landmark has its own baseline hazard in each stratum."""
        if cause not in self._sets:
            bounds = self.landmarks.bounds if self.landmarks else np.array([0, len(self.until)])
            count = (len(bounds) - 1) * self.strata
            stratum = np.arange(0, count, self.strata).repeat(np.diff(bounds))
            if self.cohort.stratum is not None:
                stratum += self.cohort.stratum.take(self.rows.person)
            event = self.event(cause)
            self._sets[cause] = RiskSets(self.start, self.stop, event, stratum, count, bounds)
        return self._sets[cause]

    def reuse(self, weight: Floats, cause: int) -> float:
        """How many times the rows count the average event, by overlap or by sampling weight."""
        people = self.rows.person.take(self._ending[cause])
        own = weight.take(people)
        distinct = np.count_nonzero(np.bincount(people, own) if self.landmarks else own)
        return float(own.sum() / distinct) if distinct else 0.0

    @cached_property
    def sample(self) -> tuple[Ints, "FollowUp", Floats]:
        """Every row that ends in the event and some of the others: their places, and weights."""
        count, event = len(self.until), self.event(EVENT)
        share = min(np.clip(count / 8, *_SAMPLED_ROWS) / max(count, 1), 1.0)
        turn = self.cohort.rank.take(self.rows.person) * _GOLDEN + self.rows.time * _TURNS_A_YEAR
        rows = np.flatnonzero(event | (turn - np.floor(turn) < share))
        some = Rows(*(np.asarray(own).take(rows) for own in self.rows))
        landmarks = self.landmarks and Landmarks(
            self.landmarks.times, some, np.searchsorted(rows, self.landmarks.bounds)
        )
        part = FollowUp(self.cohort, self.on_age, some, self.until.take(rows), landmarks)
        return rows, part, np.where(event.take(rows), 1, 1 / share)

    def one_clock(self, cohort: Cohort) -> bool:
        """Whether a time since entry is the same moment for all on the model's time scale."""
        return not self.on_age or cohort.one_age

    def clock(self, cohort: Cohort, person: Ints, time: Floats) -> Floats:
        """Years since entry on the model's time scale. Ages equal up to round-off become equal."""
        if not self.on_age or cohort.age is None:
            return time
        age = time + (cohort.age[0] if cohort.one_age else cohort.age.take(person))
        return age.round(9, out=age)


def visit_intervals(cohort: Cohort, on_age: bool, before: float = np.inf) -> FollowUp:
    """From each visit to the next, up to `before`."""
    visit = np.flatnonzero(cohort.time < before - SAME_TIME)
    rows = Rows(cohort.person.take(visit), visit, cohort.time.take(visit))
    return FollowUp(cohort, on_age, rows, np.minimum(cohort.until.take(visit), before))


def landmark_windows(
    cohort: Cohort, on_age: bool, landmarks: Landmarks, horizon: float
) -> FollowUp:
    """From each landmark to its horizon."""
    rows = landmarks.rows
    until = np.minimum(cohort.end.take(rows.person), rows.time + horizon)
    return FollowUp(cohort, on_age, rows, until, landmarks)
