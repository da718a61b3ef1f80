"""A running study as it stands today, and the futures that it may have."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from riskcore.core.arrays import Bools, Floats, Ints
from riskcore.core.cohort import CENSORED, SAME_TIME, Cohort
from riskcore.simulate.cohorts import Truth, observe
from riskcore.simulate.estimate.scenario import Estimate
from riskcore.simulate.world import OUTLIVED, World

ROUNDING = 2 / 365.25  # follow-up in whole days may stop this much short of `today`
MOMENT = 1e-7  # years; sets a visit made today apart from one planned for today


def known_at(cohort: Cohort, today: float) -> Cohort:
    """The records as they stood `today`, with one wave. Whoever is followed outlives today."""
    ended = cohort.end <= today + SAME_TIME
    status = np.where(ended, cohort.status, CENSORED)
    followed = (status == CENSORED) & (cohort.end >= today - min(ROUNDING, today / 100))
    past = cohort.time <= today + SAME_TIME
    return replace(
        cohort,
        end=np.where(followed, today + OUTLIVED, cohort.end),
        status=status,
        person=cohort.person[past],
        time=cohort.time[past],
        markers={name: values[past] for name, values in cohort.markers.items()},
        waves=np.zeros(1),
        ends_differ_by=(),
    )


@dataclass(frozen=True, eq=False)
class Forecast:
    estimate: Estimate  # from the cohort as known today
    past: Cohort  # the same people, with or without an age as the user gave them
    today: float
    visits: Floats  # ascending, from today on
    until: float

    @cached_property
    def followed(self) -> Ints:
        return np.flatnonzero(self.past.end > self.today + SAME_TIME)

    @cached_property
    def frozen(self) -> list[str]:
        """Markers that change, but cannot be simulated and so keep their last value."""
        drawn = {column.name for column in self.estimate.histories.markers}
        return [
            name
            for name, values in self.past.markers.items()
            if name not in drawn and np.nanmin(values) < np.nanmax(values)
        ]

    def in_whole_cohort(self, people: int) -> int:
        """How many these people stand for, where a huge cohort was sampled."""
        return round(people / self.estimate.sampled)

    @cached_property
    def waves(self) -> Floats:
        """Every past visit is nearest to one of the first two, and then come the planned visits."""
        return np.array([0, self._past_times.max(), *self.visits])

    def draw(self, rng: Generator, futures: int = 1) -> list[Cohort]:
        """The study carried on to `until`, several times over under one draw of the settings."""
        world, states = self.estimate.draw(rng, futures)
        # The simulator's clock starts today; ages stay as they are.
        ahead = world.scenario.model_copy(update={"follow_up": self.until - self.today})
        world = replace(world, scenario=ahead)
        return [self._joined(self._future(world, s[:, self.followed], rng), rng) for s in states]

    def _future(self, world: World, state: Floats, rng: Generator) -> Cohort:
        assert self.estimate.cohort.age is not None
        age = self.estimate.cohort.age[self.followed] + self.today
        scenario = world.scenario
        level, drift, *summed = np.split(state, len(state) // len(scenario.markers))
        level = np.vstack([level, *self._fixed_levels])
        exposure = path = world.process.path(level, drift, scenario.steps, rng)
        if summed:  # the running mean reaches back before today, where the simulator's would stop
            years = self.today + scenario.time_step * np.arange(1, len(path) + 1)[:, None, None]
            mean = (summed[0] + scenario.time_step * path.cumsum(axis=0)) / years
            averaged = np.array([[marker.acts_through == "mean"] for marker in scenario.markers])
            exposure = np.where(averaged, mean, path)
            as_is = [m.model_copy(update={"acts_through": "current"}) for m in scenario.markers]
            world = replace(world, scenario=scenario.model_copy(update={"markers": tuple(as_is)}))
        truth = Truth(world, age, level, path, *world.outcomes(level, exposure, age, rng))
        return observe(truth, np.append(0, self._waits), rng)

    def _joined(self, future: Cohort, rng: Generator) -> Cohort:
        past, followed = self.past, self.followed
        staying: Bools = rng.random(len(followed)) < self.estimate.attendance.staying[followed]
        new = np.flatnonzero((future.wave > 0) & staying[future.person])
        person = np.append(past.person, followed[future.person[new]])
        order = np.argsort(person, kind="stable")
        values = {name: np.full(len(new), np.nan) for name in past.markers}
        for column in self.estimate.histories.markers:
            no, yes = column.codes
            drawn = no + (yes - no) * future.markers[column.name][new]
            values[column.name] = self.estimate.as_measured(column.name, drawn)
        end, status = past.end.copy(), past.status.copy()
        end[followed], status[followed] = self.today + future.end, future.status
        return replace(
            past,
            end=end,
            status=status,
            person=person[order],
            time=np.append(self._past_times, self.visits[future.wave[new] - 1])[order],
            markers={name: np.append(past.markers[name], values[name])[order] for name in values},
            waves=self.waves,
        )

    @cached_property
    def _waits(self) -> Floats:
        """From today to each visit. The simulator takes a visit at 0 for one that nobody misses."""
        return np.maximum(self.visits - self.today, MOMENT)

    @cached_property
    def _past_times(self) -> Floats:
        return np.minimum(self.past.time, self.today - MOMENT)

    @cached_property
    def _fixed_levels(self) -> list[Floats]:
        """Of a yes/no predictor, only the side of its threshold matters."""
        fixed = self.estimate.histories.fixed
        return [(column.point + column.side)[self.followed] for column in fixed]
