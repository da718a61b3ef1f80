"""Schedules as planned, for someone who comes to every visit. Losing people earns no saving."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riskcore.core.arrays import Bools, Floats
from riskcore.core.cohort import SAME_TIME, Cohort
from riskcore.errors import SpecError
from riskcore.schedules.cost import Prices
from riskcore.schedules.schedule import Schedule
from riskcore.schedules.waves import attendance, held_at, one_value_per_wave

BASELINE = "baseline"
_UNLISTED = "every_marker_once"  # baseline only, where a listed schedule has taken that name


@dataclass(frozen=True, eq=False)
class Planned:
    schedules: Sequence[Schedule]
    listed: Bools  # False for one that cannot be chosen, such as a reference that was not asked for
    reference: int
    waves: Floats  # when they are held
    counts: Floats  # [schedule, marker, wave]: measurements per person
    attendance: Floats  # at each wave, of those still followed
    prices: Prices | None = None
    given_cost: Floats | None = None

    @classmethod
    def of(
        cls,
        schedules: Sequence[Schedule],
        waves: Floats,
        markers: Sequence[str],
        reference: str | None,
        prices: Prices | None = None,
    ) -> "Planned":
        """Without a `reference`, gains are over baseline only, which is added if need be."""
        names, asked = [schedule.name for schedule in schedules], len(schedules)
        if reference is None:
            once = [s.name for s in schedules if s.is_baseline_only(markers)]
            reference = once[0] if once else _UNLISTED if BASELINE in names else BASELINE
            if not once:
                schedules = [Schedule(reference, dict.fromkeys(markers, waves == 0)), *schedules]
        elif reference not in names:
            raise SpecError(
                f"Gains cannot be over '{reference}', which is not a schedule. "
                f"Choose among: {', '.join(names)}."
            )
        counts = np.zeros((len(schedules), len(markers), len(waves)))
        for own, schedule in zip(counts, schedules, strict=True):
            for marker, taken in schedule.taken.items():
                own[markers.index(marker)] = taken
            own[:, 1:] *= schedule.rule.share if schedule.rule else 1
        listed = np.arange(len(schedules)) >= len(schedules) - asked
        place = [schedule.name for schedule in schedules].index(reference)
        priced = prices if prices and (prices.per_visit or prices.per_marker.any()) else None
        return cls(schedules, listed, place, waves, counts, np.ones(len(waves)), priced)

    def in_cohort(self, cohort: Cohort) -> "Planned":
        """With the waves as they were held. Taking every visit may mean several to a wave."""
        counts, waves = self.counts.copy(), len(cohort.waves)
        for m, marker in enumerate(cohort.markers):
            every, once = (
                np.bincount(cohort.wave, ~np.isnan(values), waves)
                for values in (cohort.markers[marker], one_value_per_wave(cohort, marker))
            )
            for own, schedule in zip(counts, self.schedules, strict=True):
                own[m] *= (every if marker in schedule.every_visit else once) / once.clip(1)
        held = held_at(cohort), counts, attendance(cohort)
        return Planned(self.schedules, self.listed, self.reference, *held, self.prices)

    @property
    def names(self) -> list[str]:
        return [schedule.name for schedule in self.schedules]

    @cached_property
    def at_waves(self) -> Floats:
        """[schedule, wave]: visits per person."""
        return self.counts.max(axis=1)

    @property
    def visits(self) -> Floats:
        return self.at_waves.sum(axis=1)

    @property
    def measurements(self) -> Floats:
        return self.counts.sum(axis=(1, 2))

    @cached_property
    def cost(self) -> Floats:
        """Without prices, a visit and a measurement count one each."""
        if self.given_cost is not None:
            return self.given_cost
        prices = self.prices or Prices(1.0, np.ones(self.counts.shape[1]))
        return prices.cost(self.at_waves, self.counts).sum(axis=1).round(9)

    def skipped(self, schedule: int, rival: int) -> Bools:
        """The waves after baseline at which the rival measures more."""
        more = (self.counts[rival] > self.counts[schedule] + 1e-9).any(axis=0)
        return more & (self.waves > 0)

    def staleness(self, schedule: int, rival: int, times: Floats) -> float:
        """How much older its latest values are than the rival's, on average over these times."""
        both = self.counts[[schedule, rival]] > 0
        both = both[:, both.any(axis=2).all(axis=0)]
        latest = np.maximum.accumulate(both * self.waves, axis=2)
        latest = latest[:, :, np.searchsorted(self.waves, times + SAME_TIME) - 1]
        return float((latest[1] - latest[0]).mean()) if latest.size else 0.0
