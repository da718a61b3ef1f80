"""How many people a design needs: to show its gain, to pin it down, and to develop the model."""

import math
from collections.abc import Generator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import ndtr

from riskcore.analyses.budget.riley import Riley, riley_for
from riskcore.analyses.budget.scoring import AUC, NEGLIGIBLE, SIZE, Scoreboard, reach
from riskcore.analyses.budget.space import FEWEST_EVENTS, SCALED_EVENTS, Design, Space
from riskcore.core.arrays import Floats
from riskcore.core.result import finish
from riskcore.evaluation.comparison import comparing
from riskcore.evaluation.evidence import WINDOW
from riskcore.metrics.influence import Z95
from riskcore.runtime.replicates import replicate
from riskcore.schedules.planned import Planned
from riskcore.simulate import draw
from riskcore.simulate.scenario import MAX_PEOPLE

STUDY_EVENTS = 8000  # over the studies that are simulated at one size
GAIN_DRAWS = 12
ROUNDS = 4
REPEATS = 2  # of the cross-validation; more would hardly narrow the interval


@dataclass(frozen=True, eq=False)
class Precision:
    """What a study would see of its gain in AUC over baseline only, by cross-validation."""

    sizes: Floats  # those that were simulated, ascending
    gain: Floats
    error: Floats  # the study's own standard error
    has_gain: bool

    def width(self, people: Floats) -> Floats:
        per_person = np.interp(np.log(people), np.log(self.sizes), self.error * np.sqrt(self.sizes))
        return 2 * Z95 * per_person / np.sqrt(people)

    def chance(self, people: Floats) -> Floats:
        """That the study's 95% interval lies above zero. Overfitting costs in step with 1/n."""
        gain = np.interp(-1 / people, -1 / self.sizes, self.gain)
        return ndtr(Z95 * (2 * gain / np.maximum(self.width(people), 1e-12) - 1))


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
    most = min(space.most_simulated, math.ceil(SCALED_EVENTS / space.event_share))
    fewest = min(max(math.ceil(FEWEST_EVENTS / space.event_share), 20), most)
    grid = np.unique([float(f"{n:.2g}") for n in np.geomspace(fewest, MAX_PEOPLE, 2000)])
    riley, people = riley_for(space, design), design.people
    sizes = Sizes(design, None, riley, grid)
    found: dict[int, tuple[Floats, float]] = {}
    for step in range(ROUNDS):
        people = min(max(people, fewest), most)
        if any(0.75 < people / known < 1.33 for known in found):
            break
        gains = yield from _gains(space, design, people, step / ROUNDS)
        count = min(max(round(STUDY_EVENTS / (people * space.event_share)), 4), 40)
        errors: list[float] = []
        work = partial(own_analysis, space, design._replace(people=people))
        for batch in replicate(work, count, space.spec.seed, start=SIZE + 1000):
            errors += [error for _, error in batch if np.isfinite(error)]
            yield (step + 0.5) / ROUNDS
        if errors:
            found[people] = gains, float(np.mean(errors))
            sizes = Sizes(design, _precision(found), riley, grid)
        people = sizes.for_chance(space.spec.budget.power) or most
    return sizes


def own_analysis(space: Space, design: Design, rng: np.random.Generator) -> tuple[float, float]:
    """One study's gain in AUC over baseline only and its standard error, as Compare finds them."""
    spec = space.spec
    cohort = draw(spec.scenario.changed(people=design.people), space.waves, rng)
    own = {"validation": "cross_validation", "metrics": ("auc",), "repeats": REPEATS}
    pair = [space.schedule(space.baseline), replace(space.schedule(design), name="later")]
    planned = Planned.of(pair, space.waves, spec.markers, None)
    evaluation, seed = spec.evaluation.model_copy(update=own), int(rng.integers(2**63))
    gain, error = finish(comparing(cohort, planned, spec.model, evaluation, seed)).auc.behind()
    return float(gain[WINDOW, 0, 1]), float(error[WINDOW, 0, 1])


def _gains(
    space: Space, design: Design, people: int, done: float
) -> Generator[float, None, Floats]:
    """The AUCs, by draw, of the models that this study's cross-validation would fit."""
    fitted = max(round(people * (1 - 1 / space.spec.evaluation.folds)), 20)
    pair = [d._replace(people=fitted) for d in (space.baseline, design)]
    board = Scoreboard(space, SIZE, fitted)
    for _ in board.fill(pair, GAIN_DRAWS):
        yield done
    return board.table(pair)[:, :, AUC]


def _precision(found: dict[int, tuple[Floats, float]]) -> Precision:
    sizes = sorted(found)
    aucs = np.array([found[size][0] for size in sizes])
    gains = aucs[:, 1] - aucs[:, 0]
    clear = gains[-1].mean() > max(reach(gains[-1]), NEGLIGIBLE["auc"] * aucs[-1].mean())
    errors = np.array([found[size][1] for size in sizes])
    return Precision(np.array(sizes, dtype=float), gains.mean(axis=1), errors, bool(clear))
