"""How many people a design needs: to show its gain, to pin it down, and to develop the model."""

import math
from collections.abc import Generator
from dataclasses import dataclass, replace

import numpy as np

from riskcore.analyses.budget.riley import Riley, riley_for
from riskcore.analyses.budget.scoring import AUC, NEGLIGIBLE, SIZE, Scoreboard, reach
from riskcore.analyses.budget.space import FEWEST_EVENTS, Design, Space
from riskcore.core.arrays import Floats
from riskcore.metrics.influence import Z95
from riskcore.schedules.planned import Planned
from riskcore.simulate.power import MOST_EVENTS, PlannedStudy, Spread
from riskcore.simulate.scenario import MAX_PEOPLE

GAIN_DRAWS = 16
ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Precision:
    """What a study would see of its gain in AUC over baseline only."""

    sizes: Floats  # those that were simulated, ascending
    gain: Floats
    spread: Spread
    has_gain: bool

    def width(self, people: Floats) -> Floats:
        return 2 * Z95 * self._spread_at(people).error

    def chance(self, people: Floats) -> Floats:
        """That the study's 95% interval lies above zero. Overfitting costs in step with 1/n."""
        return self._spread_at(people).power(np.interp(-1 / people, -1 / self.sizes, self.gain))

    def _spread_at(self, people: Floats) -> Spread:
        def between(values: Floats) -> Floats:
            return np.interp(np.log(people), np.log(self.sizes), values)

        error, z_sd, judged = self.spread
        per_person = between(error * np.sqrt(self.sizes))
        return Spread(per_person / np.sqrt(people), between(z_sd), between(judged))


@dataclass(frozen=True, eq=False)
class Sizes:
    design: Design
    precision: Precision | None  # None if no simulated study could judge its gain
    riley: Riley | None  # None if the model explains nothing
    grid: Floats  # from the smallest cohort that can be judged to the largest that is allowed

    def for_chance(self, chance: float) -> int | None:
        if not (self.precision and self.precision.has_gain):
            return None
        return self._first(self.precision.chance(self.grid) >= chance)

    def for_width(self, width: float) -> int | None:
        return self._first(self.precision.width(self.grid) <= width) if self.precision else None

    def _first(self, enough: np.ndarray) -> int | None:
        return int(self.grid[enough.argmax()]) if enough.any() else None


def find_sizes(space: Space, design: Design) -> Generator[float, None, Sizes]:
    """Simulate the planned size, then the size that the results so far point to.

    Yields the share done.
    """
    most = min(space.most_simulated, math.ceil(MOST_EVENTS / space.event_share))
    fewest = min(max(math.ceil(FEWEST_EVENTS / space.event_share), 20), most)
    grid = np.unique([float(f"{n:.2g}") for n in np.geomspace(fewest, MAX_PEOPLE, 2000)])
    riley, people = riley_for(space, design), design.people
    sizes = Sizes(design, None, riley, grid)
    found: dict[int, tuple[Floats, Floats]] = {}
    for step in range(ROUNDS):
        people = min(max(people, fewest), most)
        if any(0.75 < people / known < 1.33 for known in found):
            break
        # The study's cross-validation will see the gain of models fitted to all folds but one.
        fitted = max(round(people * (1 - 1 / space.spec.evaluation.folds)), 20)
        pair = [own._replace(people=fitted) for own in (space.baseline, design)]
        board = Scoreboard(space, SIZE, fitted)
        for _ in board.fill(pair, GAIN_DRAWS):
            yield step / ROUNDS
        aucs = board.table(pair)[:, :, AUC]
        study = planned_study(space, design._replace(people=people))
        gain = (aucs - aucs[0]).mean(axis=1)
        for part, spread in study.spreads(gain, space.event_share, space.spec.seed):
            yield (step + part) / ROUNDS
            if part == 1 and spread.judged[1]:
                found[people] = aucs, np.array(spread)[:, 1]
                sizes = Sizes(design, _precision(found), riley, grid)
        people = sizes.for_chance(space.spec.budget.power) or most
    return sizes


def planned_study(space: Space, design: Design) -> PlannedStudy:
    """Baseline only, and then the design."""
    spec = space.spec
    pair = [space.schedule(space.baseline), replace(space.schedule(design), name="later")]
    planned = Planned.of(pair, space.waves, spec.markers, None)
    scenario = spec.scenario.changed(people=design.people)
    return PlannedStudy(scenario, planned, spec.model, spec.evaluation)


def _precision(found: dict[int, tuple[Floats, Floats]]) -> Precision:
    sizes = sorted(found)
    aucs, spreads = (np.array([found[size][part] for size in sizes]) for part in (0, 1))
    gains = aucs[:, 1] - aucs[:, 0]
    clear = gains[-1].mean() > max(reach(gains[-1]), NEGLIGIBLE["auc"] * aucs[-1].mean())
    return Precision(np.array(sizes, float), gains.mean(axis=1), Spread(*spreads.T), bool(clear))
