"""Explore widely on a few draws, then race the promising designs on more and more.

Every choice is made here, on the search's own draws. The figures that are reported for the chosen
designs come from other draws, so a design's luck in being chosen does not flatter it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from riskcore.analyses.budget.contests import Contest, Contests, Field, level_with_first
from riskcore.analyses.budget.scoring import SEARCH, Scoreboard, reach
from riskcore.analyses.budget.space import Design, Space
from riskcore.analyses.budget.surrogate import Pool, SurrogateModel
from riskcore.core.arrays import Floats

ALL_SIMULATED = 128  # in a space this small, every design is simulated
FIRST_DRAWS = 2
ENOUGH_DRAWS = 8  # to trust the spread of a difference
GUIDED_ROUNDS = 2
POLISHES = 3
NEIGHBOURS = 12
TIED_SHOWN = 5


@dataclass(frozen=True)
class Choice:
    """What the search has settled on so far. None where no design qualifies."""

    best: Design | None  # the highest score within the budget
    tied: tuple[Design, ...]  # those within it that cannot be told from the best, cheapest first
    even: Design | None
    target: Design | None
    ladder: tuple[Design, ...]
    levels: tuple[Design, ...]
    for_target: bool  # a target was set and no budget, so the target decides

    @property
    def within_budget(self) -> Design | None:
        return self.tied[0] if self.tied else None

    @property
    def recommended(self) -> Design | None:
        return self.target if self.for_target else self.within_budget

    @property
    def example(self) -> Design:
        """For questions that need later visits: the recommended design, if it has any."""
        return next(d for d in (self.recommended, *self.ladder) if d and d.visits)

    @property
    def designs(self) -> list[Design]:
        every = (
            *self.tied[:TIED_SHOWN],
            self.best,
            self.even,
            self.target,
            *self.ladder,
            *self.levels,
        )
        return list(dict.fromkeys(design for design in every if design))


class Search:
    def __init__(self, space: Space) -> None:
        self.space, self.contests = space, Contests.of(space)
        self.board = Scoreboard(space, SEARCH, space.spec.size_range[1])
        self.running: dict[Contest, list[Design]] = {}

    @property
    def enumerates(self) -> bool:
        return self.space.count * self.space.sizes(self.space.even).shape[1] <= ALL_SIMULATED

    def run(self) -> Iterator[tuple[float, str]]:
        """The share done and what is being done. `choice` may be read at any time."""
        self._surrogate = SurrogateModel(self.space)
        rounds = 1 if self.enumerates else 2 + GUIDED_ROUNDS
        for index in range(rounds):
            for done in self.board.fill(self._to_explore(index), FIRST_DRAWS):
                yield 0.4 * (index + done) / rounds, f"Tried {len(self.board.scores):,} designs"
            known = list(self.board.scores)
            self._surrogate.learn(known, self.board.merits(known, FIRST_DRAWS).mean(axis=1))
            self.enter(dict.fromkeys(self.contests.every, known), FIRST_DRAWS)
        for done in self._race(self.contests.every):
            yield 0.4 + 0.4 * done, "Comparing the best designs"
        close = [contest for contest in self.contests.every if contest.close]
        for index in range(POLISHES):
            before = self.choice
            for contest, pick in zip(close, (before.within_budget, before.target), strict=False):
                self.running[contest] += self._rivals(contest, pick) if pick else []
            for done in self._race(close):
                yield 0.8 + 0.2 * (index + done) / POLISHES, "Trying small changes to the best"
            if (before.tied[:1], before.target) == (self.choice.tied[:1], self.choice.target):
                break

    def enter(self, entrants: dict[Contest, list[Design]], draws: int) -> None:
        """Keep, in each contest, those of its entrants who may yet win."""
        for contest, designs in entrants.items():
            designs = list(dict.fromkeys(designs))
            field, merits = Field.listing(self.space, designs), self.board.merits(designs, draws)
            kept = contest.running(field, merits, merits - self._goal(draws), self.board.negligible)
            self.running[contest] = [designs[index] for index in kept]

    @property
    def choice(self) -> Choice:
        def winner(contest: Contest | None) -> Design | None:
            return next(iter(self.running.get(contest, ())), None) if contest else None

        level = self._level_with_best()
        tied = sorted(level, key=lambda design: (self.space.cost(design), design.pattern.sum()))
        ladder = list(filter(None, map(winner, self.contests.ladder)))
        for rung, design in enumerate(ladder):  # the pick stands for its rung, if it is as good
            if design in tied and (design.visits, design.people) == (
                tied[0].visits,
                tied[0].people,
            ):
                ladder[rung] = tied[0]
        return Choice(
            next(iter(level), None),
            tuple(tied),
            winner(self.contests.even),
            winner(self.contests.target),
            tuple(ladder),
            tuple(filter(None, map(winner, self.contests.levels))),
            self.contests.target is not None and self.space.spec.budget.total is None,
        )

    def _level_with_best(self) -> list[Design]:
        """Within the budget, best first."""
        running = list(filter(self.board.draws, dict.fromkeys(self.running[self.contests.budget])))
        if not running:
            return []
        merits = self.board.merits(running)
        order = np.argsort(-merits.mean(axis=1), kind="stable")
        return [running[k] for k in order[level_with_first(merits[order], self.board.negligible)]]

    def _goal(self, draws: int) -> Floats:
        """The merit that meets the target, on each draw."""
        budget = self.space.spec.budget
        if budget.target_gain:
            return self.board.merits([self.space.baseline], draws)[0] + budget.target_gain
        return np.full(draws, self.board.sign * (budget.target or 0.0))

    def _to_explore(self, index: int) -> list[Design]:
        space, rng = self.space, np.random.default_rng(self.space.spec.seed)
        if self.enumerates:
            patterns = space.every_pattern()
            sizes = space.sizes(patterns)
            return [Design.of(p, n) for p, row in zip(patterns, sizes, strict=True) for n in row]
        if index == 0:
            return first_designs(space)
        if index == 1:  # for the guide to learn from
            markers = space.shape[0] if space.spec.budget.vary_markers else 1
            patterns = np.concatenate([space.even, space.random_patterns(24 * markers, rng)])
            sizes = space.sizes(patterns)
            sizes = sizes[np.arange(len(sizes)), rng.integers(sizes.shape[1], size=len(sizes))]
            return list(map(Design.of, patterns, np.minimum(sizes, 2 * space.people)))
        goal = float(self._goal(FIRST_DRAWS).mean())
        return [
            design
            for contest in self.contests.every
            for design in self._surrogate.propose(contest, 16 if contest.close else 3, goal)
        ]

    def _race(self, contests: Sequence[Contest]) -> Iterator[float]:
        """Double the draws again and again, each time dropping those who are clearly behind."""
        usual = self.space.spec.replicates
        levels = [FIRST_DRAWS * 2**k for k in range(1, (4 * usual // FIRST_DRAWS).bit_length())]
        for index, draws in enumerate(levels):
            open_ = [contest for contest in contests if self._is_open(contest, draws)]
            field = [design for contest in open_ for design in self.running[contest]]
            for done in self.board.fill([self.space.baseline, *field] if field else [], draws):
                yield (index + done) / len(levels)
            self.enter(dict.fromkeys(open_, [self.space.baseline, *field]), draws)

    def _is_open(self, contest: Contest, draws: int) -> bool:
        left, usual = len(self.running[contest]), self.space.spec.replicates
        if contest.target and draws <= usual:  # the last one left must still prove itself
            return left > 0
        if left < 2 or not (contest.close or draws <= usual / 2):
            return False
        if contest.target or min(map(self.board.draws, self.running[contest])) < ENOUGH_DRAWS:
            return True
        merits = self.board.merits(self.running[contest])
        return bool(reach(merits - merits[0]).max() > self.board.negligible)

    def _rivals(self, contest: Contest, pick: Design) -> list[Design]:
        """Its likeliest neighbours, and itself less any one visit: each has to earn its place."""
        near = self.space.neighbours(pick.pattern)
        goal = float(self._goal(FIRST_DRAWS).mean())
        likeliest = self._surrogate.best(Pool.of(self.space, near), contest, NEIGHBOURS, goal)
        fewer = near[(near <= pick.pattern).all(axis=(1, 2))]
        once = pick.pattern & (self.space.waves == 0)
        return [*likeliest, *(Design.of(pattern, pick.people) for pattern in (*fewer, once))]


def first_designs(space: Space) -> list[Design]:
    """Baseline only, one visit halfway, the usual designs, and the cheapest of all."""
    halfway = np.arange(len(space.waves)) == len(space.waves) // 2
    middle = Design.of(space.baseline.pattern | halfway, space.people)
    return list(dict.fromkeys([space.baseline, middle, *space.usual, space.cheapest]))
