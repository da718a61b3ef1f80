"""The designs to choose among, and what each is expected to cost."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from riskcore.analyses.budget.spec import BudgetSpec, ResolvedBudgetSpec
from riskcore.core.arrays import Bools, Floats, Ints
from riskcore.core.cohort import EVENT, SAME_TIME
from riskcore.errors import SpecError
from riskcore.schedules.cost import Prices
from riskcore.schedules.rules import Rule
from riskcore.schedules.schedule import WAVE_MATCH, Schedule
from riskcore.simulate import Scenario, draw_truth
from riskcore.simulate.cohorts import attendance
from riskcore.simulate.scenario import MAX_PEOPLE

PILOT_VALUES = 1_500_000  # true values behind the expected attendance
FEWEST_EVENTS = 50  # expected, in the smallest cohort that is searched by default
MOST_EVENTS = 5000  # a larger study is simulated at this size: its fit has next to no noise left
SCALED_EVENTS = 1000  # the same for a standard error, which is then scaled to the real size
MOST_VALUES = 10_000_000  # people x steps or waves x markers, in one simulated study
SIZE_STEP = 1.15  # between the cohort sizes that are tried


class Design(NamedTuple):
    taken: tuple[tuple[bool, ...], ...]  # marker by wave
    people: int
    rule: Rule | None = None

    @classmethod
    def of(cls, pattern: Bools, people: int | np.integer) -> "Design":
        return cls(tuple(map(tuple, pattern.tolist())), int(people))

    @property
    def pattern(self) -> Bools:
        return np.array(self.taken)

    @property
    def visits(self) -> int:
        """After baseline."""
        return sum(map(any, zip(*self.taken, strict=True))) - 1


@dataclass(frozen=True, eq=False)
class Space:
    """A pattern is a table of marker by wave; functions of patterns take a stack of them."""

    spec: ResolvedBudgetSpec
    waves: Floats
    attending: Floats  # per wave: the share of those recruited
    event_share: float  # of those recruited, over the whole follow-up

    @classmethod
    def of(cls, typed: BudgetSpec) -> "Space":
        spec = typed.resolved()
        waves = np.array([0.0, *(spec.budget.candidate_times)])
        # The same people whatever the seed: an expected cost belongs to the scenario.
        rng, people = np.random.default_rng(0), PILOT_VALUES // _values_each(spec.scenario, waves)
        truth = draw_truth(spec.scenario.changed(people=min(max(people, 2000), 100_000)), rng)
        last = max(spec.evaluation.landmarks)
        if (truth.end > last).mean() < 0.02:
            raise SpecError(
                f"Hardly anybody is still followed at year {last:g}. Choose earlier landmarks, "
                "or check the scenario's risks."
            )
        events = max(float((truth.status == EVENT).mean()), 1 / len(truth.end))
        space = cls(spec, waves, attendance(truth, waves, rng).mean(axis=1), events)
        return space._with_sizes() if spec.budget.vary_people else space

    def _with_sizes(self) -> "Space":
        budget, people = self.spec.budget, self.spec.scenario.people
        recruitable = int(self.affordable(self.baseline.pattern, budget.total or 0.0))
        most = budget.most_people or min(
            max(recruitable, 4 * people, budget.fewest_people or 0), MAX_PEOPLE
        )
        fewest = budget.fewest_people or min(
            max(math.ceil(FEWEST_EVENTS / self.event_share), 20), people, most
        )
        budget = budget.model_copy(update={"fewest_people": fewest, "most_people": most})
        spec = self.spec.model_copy(update={"budget": budget})
        return Space(spec, self.waves, self.attending, self.event_share)

    @property
    def people(self) -> int:
        return self.spec.people

    @property
    def most_simulated(self) -> int:
        by_memory = MOST_VALUES // _values_each(self.spec.scenario, self.waves)
        events = SCALED_EVENTS if self.spec.budget.objective == "se" else MOST_EVENTS
        return max(min(math.ceil(events / self.event_share), by_memory), 20)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.spec.markers), len(self.waves)

    @cached_property
    def baseline(self) -> Design:
        """Every marker once: what gains are measured from."""
        return Design.of(self.at(np.arange(len(self.waves)) == 0), self.people)

    @cached_property
    def cheapest(self) -> Design:
        once = self.baseline.pattern[None]
        if self.spec.budget.vary_markers:
            once = self.allowed(np.eye(self.shape[0], dtype=bool)[:, :, None] & once)
        return Design.of(once[self.costs(once)[1].argmin()], self.spec.size_range[0])

    def at(self, visits: Bools) -> Bools:
        """Patterns that take every marker at these waves."""
        return np.repeat(visits[..., None, :], self.shape[0], axis=-2)

    def schedule(self, design: Design) -> Schedule:
        rows = zip(self.spec.markers, design.pattern, strict=True)
        return Schedule(
            "design", {m: at for m, at in rows if at.any()}, design.rule, self.spec.seed
        )

    def times(self, design: Design) -> Floats:
        return self.waves[design.pattern.any(axis=0)]

    def costs(self, patterns: Bools, attending: Floats | None = None) -> tuple[Floats, Floats]:
        """The expected cost of the waves, and of each person recruited, at today's value."""
        budget = self.spec.budget
        prices = Prices.of(budget.cost_per_visit, budget.cost_per_marker, self.spec.markers)
        worth = (1 + budget.discount_rate) ** -self.waves
        opened = patterns.any(axis=-2)
        visit = prices.cost(opened, patterns)
        paid = worth * (self.attending if attending is None else attending)
        return budget.cost_per_wave * (opened @ worth), budget.cost_per_person + visit @ paid

    def cost(self, design: Design, attending: Floats | None = None) -> float:
        waves, each = self.costs(design.pattern, attending)
        return float(waves + each * design.people)

    def affordable(self, patterns: Bools, money: float) -> Ints:
        """The most people that the money buys, rounded down to three digits."""
        waves, each = self.costs(patterns)
        people = np.clip((money - waves) / np.maximum(each, 1e-30) * (1 + 1e-12), 0, MAX_PEOPLE)
        unit = 10 ** np.maximum(np.floor(np.log10(np.maximum(people, 1))) - 2, 0)
        return (people // unit * unit).astype(int)

    def sizes(self, patterns: Bools) -> Ints:
        """The cohort sizes to try with each pattern: [pattern, size]."""
        fewest, most = self.spec.size_range
        steps = math.ceil(math.log(most / fewest, SIZE_STEP))
        grid = [int(float(f"{n:.2g}")) for n in np.geomspace(fewest, most, steps + 1)[1:-1]]
        sizes = np.tile(sorted({fewest, *grid, self.people, most}), (len(patterns), 1))
        if fewest < most and self.spec.budget.total is not None:
            sizes = np.column_stack([sizes, self.affordable(patterns, self.spec.budget.total)])
        return sizes.clip(fewest, most)

    @property
    def count(self) -> int:
        """How many patterns there are."""
        markers, waves = self.shape
        own = 2 ** (waves - 1)
        if not self.spec.budget.vary_markers:
            return own
        if self.spec.budget.objective == "se":
            return own * (own + 1) ** (markers - 1)
        return (own + 1) ** markers - 1

    def every_pattern(self) -> Bools:
        markers, waves = self.shape
        rows = (2 * np.arange(2 ** (waves - 1))[:, None] + 1 >> np.arange(waves) & 1).astype(bool)
        if not self.spec.budget.vary_markers:
            return self.at(rows)
        rows = np.vstack([rows, np.zeros(waves, dtype=bool)])
        return self.allowed(rows[np.indices([len(rows)] * markers).reshape(markers, -1).T])

    def random_patterns(self, count: int, rng: np.random.Generator) -> Bools:
        """From sparse to dense."""
        visits = rng.random((count, len(self.waves))) < np.linspace(0.1, 0.8, count)[:, None]
        visits[:, 0] = True
        patterns = self.at(visits)
        if self.spec.budget.vary_markers:
            patterns &= rng.random(patterns.shape) < 0.75
        return self.allowed(patterns)

    def neighbours(self, pattern: Bools) -> Bools:
        """One visit or measurement more or fewer, or moved; or all later visits moved by one."""
        markers, waves = self.shape
        groups = [np.ones(markers, dtype=bool)]
        groups += list(np.eye(markers, dtype=bool)) if self.spec.budget.vary_markers else []
        index, found = np.arange(waves), []
        for group in groups:
            rows, opened = group[:, None], pattern[group].any(axis=0)
            for wave in index:
                found += [np.where(rows & (index == wave), on, pattern) for on in (False, True)]
            orders = []
            for wave in index[opened][1:]:
                swaps = index[~opened & (index > 0)]
                orders += [
                    np.where(index == wave, s, np.where(index == s, wave, index)) for s in swaps
                ]
                orders += [np.r_[index[:wave], np.roll(index[wave:], 1)]]
                orders += [np.r_[index[: wave - 1], np.roll(index[wave - 1 :], -1)]] * int(wave > 1)
            found += [np.where(rows, pattern[:, order], pattern) for order in orders]
        return self.allowed(np.array(found))

    def allowed(self, patterns: Bools) -> Bools:
        """A marker that is not taken at baseline is never taken."""
        patterns = patterns & patterns[:, :, :1]
        needed = patterns[:, :, 0]
        if self.spec.budget.objective == "se":
            needed = needed[:, [self.spec.marker_index]]
        return patterns[needed.any(axis=1)]

    @cached_property
    def even(self) -> Bools:
        """Every marker at one interval, for any number of visits; baseline only comes first."""
        found = [self.waves == 0]
        for interval in self.waves[1:]:
            visits = found[0]
            for time in interval * np.arange(1, len(self.waves)):
                if not (match := np.abs(self.waves - time) < WAVE_MATCH).any():
                    break
                found.append(visits := visits | match)
        return self.at(np.array(found))

    @cached_property
    def usual(self) -> list[Design]:
        """The even designs that go on to the end, with at least two later visits."""
        designs = [Design.of(pattern, self.people) for pattern in self.even]
        return [
            design
            for design in designs
            if design.visits > 1 and self.times(design)[[1, -1]].sum() > self.waves[-1] + SAME_TIME
        ]

    def is_even(self, patterns: Bools) -> Bools:
        return np.isin(keys(patterns), keys(self.even))


def keys(patterns: Bools) -> np.ndarray:
    """One value per pattern, for finding equal ones."""
    packed = np.ascontiguousarray(np.packbits(patterns.reshape(len(patterns), -1), axis=1))
    return packed.view(f"S{packed.shape[1]}").ravel()


def _values_each(scenario: Scenario, waves: Floats) -> int:
    return max(scenario.steps, len(waves)) * len(scenario.markers)


def as_cell(times: Floats) -> str:
    """Visit times as the tables give them, such as "0 2.5 5"."""
    return " ".join(f"{time:g}" for time in times)
