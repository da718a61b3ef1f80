"""Which designs deserve a simulation: a regression on how fresh and how many their values are.

The guide only proposes. No figure that is shown, and no choice between designs, comes from it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskcore.analyses.budget.contests import Contest, Field
from riskcore.analyses.budget.space import Design, Space, keys
from riskcore.core.arrays import Bools, Floats
from riskcore.core.cohort import SAME_TIME

LISTED = 70_000  # up to this many designs are all ranked; a larger space is climbed
CLIMBS = 12
_MEMORIES = (0.08, 0.25, 0.8)  # how long a value stays useful, as shares of the span
_RIDGE = 1e-5


class SurrogateModel:
    def __init__(self, space: Space) -> None:
        self.space = space
        self._listed = None
        if space.count * space.sizes(space.even[:1]).shape[1] <= LISTED:
            self._listed = Pool.of(space, space.every_pattern())

    def learn(self, designs: Sequence[Design], merits: Floats) -> None:
        """`merits` are means over the same draws."""
        patterns = np.array([design.pattern for design in designs])
        self._known = patterns
        own, noise = _traits(self.space, patterns)
        people = np.array([design.people for design in designs])
        X = np.column_stack([own, noise * self._smallness(people)[:, None]])
        y = -np.log(-merits) if self._is_error else merits
        weight = np.minimum(people / self.space.people, 1.0)  # small studies are noisy
        self._centre, self._level = np.average(X, 0, weight), np.average(y, weights=weight)
        X -= self._centre
        penalty = _RIDGE * weight.sum() * np.eye(X.shape[1])
        self._coef = np.linalg.solve(
            (X.T * weight) @ X + penalty, X.T @ (weight * (y - self._level))
        )

    def propose(self, contest: Contest, count: int, goal: float) -> list[Design]:
        """The designs that should do best in this contest, each with a pattern of its own."""
        if self._listed is not None:
            return self.best(self._listed, contest, count, goal)
        patterns = np.concatenate([self._known, self.space.even])
        best: list[Design] = []
        for _ in range(CLIMBS):
            before, best = best, self.best(Pool.of(self.space, patterns), contest, count, goal)
            if best == before or not best:
                break
            kept = np.array([design.pattern for design in best])
            patterns = np.concatenate([kept, *map(self.space.neighbours, kept[:2])])
        return best

    def best(self, pool: "Pool", contest: Contest, count: int, goal: float) -> list[Design]:
        split = pool.own.shape[1]
        merit = (pool.own @ self._coef[:split] + self._level - self._centre @ self._coef)[:, None]
        merit = merit + (pool.noise @ self._coef[split:])[:, None] * self._smallness(
            pool.field.people
        )
        rank = contest.rank(pool.field, -np.exp(-merit) if self._is_error else merit, goal)
        size, top = rank.argmax(axis=1), rank.max(axis=1)
        order = np.flatnonzero(top > -np.inf)
        order = order[np.argsort(-top[order], kind="stable")[:count]]
        return [Design.of(pool.patterns[p], pool.field.people[p, size[p]]) for p in order]

    @property
    def _is_error(self) -> bool:
        return self.space.spec.budget.objective == "se"

    def _smallness(self, people: np.ndarray) -> Floats:
        """A standard error falls as a power of the size, and the loss from overfitting as 1/n."""
        ratio = self.space.people / people
        return np.log(ratio) if self._is_error else ratio - 1


@dataclass(frozen=True, eq=False)
class Pool:
    """Distinct patterns, each at every cohort size."""

    patterns: Bools
    field: Field
    own: Floats
    noise: Floats

    @classmethod
    def of(cls, space: Space, patterns: Bools) -> "Pool":
        patterns = patterns[np.sort(np.unique(keys(patterns), return_index=True)[1])]
        field = Field.of(space, patterns, space.sizes(patterns))
        return cls(patterns, field, *_traits(space, patterns))


def _traits(space: Space, patterns: Bools) -> tuple[Floats, Floats]:
    """What makes a pattern good in a large study, and what makes it suffer in a small one."""
    spec, waves = space.spec, space.waves.astype(np.float32)
    moments, weight = np.array(spec.evaluation.landmarks), spec.evaluation.periods[0]
    if spec.budget.objective == "se":
        moments, weight = np.arange(0.5, 30) / 30 * spec.scenario.follow_up, np.ones(30)
    now = np.searchsorted(space.waves, moments + SAME_TIME) - 1
    span = moments[-1]
    rows = patterns if spec.budget.vary_markers else patterns[:, :1]
    count = rows.cumsum(axis=2, dtype=np.float32)[:, :, now]
    measured, count = count > 0, np.maximum(count, 1)
    stale = (moments - np.maximum.accumulate(rows * waves, axis=2)[:, :, now]).astype(np.float32)
    mean_age = moments - (rows * waves).cumsum(axis=2)[:, :, now] / count
    traits = [np.exp(stale / np.float32(-memory * span)) for memory in _MEMORIES]
    traits += [1 / count, np.exp(-mean_age / (0.5 * span)), count > 1]
    over_time = np.column_stack([weight, weight * (moments / span - 0.5)]) / weight.sum()
    own = [((trait * measured) @ over_time).reshape(len(rows), -1) for trait in traits]
    terms = np.column_stack([rows[:, :, 0].mean(axis=1), rows[:, :, 1:].any(axis=2).mean(axis=1)])
    return np.hstack([*own, rows[:, :, 0], terms]), np.column_stack([np.ones(len(rows)), terms])
