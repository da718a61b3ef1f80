"""The questions that designs compete to answer, and who is still in the running for each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from riskcore.analyses.budget.scoring import reach
from riskcore.analyses.budget.space import Design, Space
from riskcore.core.arrays import Bools, Floats, Ints

EVERY_COUNT_UP_TO = 15  # visits; beyond it the frontier has every fifth count
COST_LEVELS = 10


class Field(NamedTuple):
    """What is known of designs without simulating them. Each is [pattern, cohort size]."""

    visits: Ints
    people: Ints
    cost: Floats
    even: Bools

    @classmethod
    def of(cls, space: Space, patterns: Bools, people: Ints) -> "Field":
        waves, each = space.costs(patterns)
        visits = patterns.any(axis=1).sum(axis=1) - 1
        cost = waves[:, None] + each[:, None] * people
        return cls(visits[:, None], people, cost, space.is_even(patterns)[:, None])

    @classmethod
    def listing(cls, space: Space, designs: Sequence[Design]) -> "Field":
        patterns = np.array([design.pattern for design in designs])
        return cls.of(space, patterns, np.array([[design.people] for design in designs]))


@dataclass(frozen=True)
class Contest:
    """For the best design within some limits, or the cheapest that reaches the target."""

    ceiling: float = math.inf
    visits: int | None = None
    people: int | None = None
    even: bool = False
    target: bool = False
    close: bool = False  # its winner is advice, so close calls are followed up

    def admits(self, field: Field) -> Bools:
        admitted = field.cost <= self.ceiling * (1 + 1e-12)
        if self.visits is not None:
            admitted &= (field.visits == self.visits) & (field.people == self.people)
        return admitted & field.even if self.even else admitted

    def rank(self, field: Field, merit: Floats, goal: float) -> Floats:
        """Higher is better; minus infinity is not admitted."""
        if self.target:
            return np.where(merit >= goal, -field.cost, -np.inf)
        return np.where(self.admits(field), merit, -np.inf)

    def running(self, field: Field, merits: Floats, margins: Floats, negligible: float) -> Ints:
        """Who may yet win, likeliest first. `merits` and `margins` over the goal are by draw."""
        cost, draws = field.cost[:, 0], merits.shape[1]
        room = math.ceil((36 if self.close else 4) / math.sqrt(draws))
        if self.target:
            mean, doubt = margins.mean(axis=1), reach(margins, 0.95)
            order = np.lexsort([-mean, cost])
            order = order[(mean + doubt)[order] >= 0]
            sure = np.flatnonzero((mean >= doubt)[order])
            if not len(sure):
                return order[np.argsort(-mean[order], kind="stable")][:room]
            cheaper = order[: sure[0]]
            return np.append(order[sure[0]], cheaper[np.argsort(-mean[cheaper])])[:room]
        admitted = np.flatnonzero(self.admits(field))
        if not len(admitted):
            return admitted
        order = admitted[np.argsort(-merits[admitted].mean(axis=1), kind="stable")]
        order = order[level_with_first(merits[order], negligible, 0.995)]
        cheapest = order[np.argsort(cost[order], kind="stable")][: 2 * self.close]
        return np.array(list(dict.fromkeys([*order[:room], *cheapest])))


def level_with_first(merits: Floats, negligible: float, level: float = 0.975) -> Bools:
    """Which designs are not clearly behind the first, on their shared draws."""
    behind = merits[0] - merits
    return behind.mean(axis=1) <= np.fmax(reach(behind, level), negligible)


@dataclass(frozen=True)
class Contests:
    budget: Contest  # the best that the money buys
    even: Contest  # the same, among evenly spaced designs
    target: Contest | None
    ladder: tuple[Contest, ...]  # the best with no later visit, with one, with two...
    levels: tuple[Contest, ...]  # the best at other costs, where visits alone do not set the cost

    @classmethod
    def of(cls, space: Space) -> "Contests":
        budget, most = space.spec.budget, len(space.waves) - 1
        total = math.inf if budget.total is None else budget.total
        counts = [k for k in range(most + 1) if k <= EVERY_COUNT_UP_TO or k % 5 == 0 or k == most]
        levels: list[float] = []
        if budget.vary_people or budget.vary_markers:
            dearest = space.cost(Design.of(np.ones(space.shape, dtype=bool), space.people))
            cheapest = space.cost(space.baseline) / (4 if budget.vary_people else 1)
            if budget.vary_people and budget.total:
                cheapest, dearest = min(cheapest, total / 4), max(dearest, 1.5 * total)
            levels = [*np.geomspace(cheapest, dearest, COST_LEVELS), math.inf]
        wanted = budget.target or budget.target_gain
        return cls(
            Contest(total, close=True),
            Contest(total, even=True),
            Contest(target=True, close=True) if wanted else None,
            tuple(Contest(visits=count, people=space.people) for count in counts),
            tuple(Contest(float(level)) for level in levels if wanted or level < math.inf),
        )

    @property
    def every(self) -> list[Contest]:
        return [*filter(None, [self.budget, self.target]), self.even, *self.ladder, *self.levels]
