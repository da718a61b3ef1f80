"""Designs scored on simulated studies. All designs share the people of one draw.

The model is fitted to drawn outcomes, so a small study pays for its noise. On the fresh people
each person counts as a case by their true chance of the event and as a control by the rest. That
has the same expectation as drawing their outcomes, and far less noise.
"""

from collections.abc import Collection, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from riskcore.analyses.budget.dilution import NO_ESTIMATE, Dilution
from riskcore.analyses.budget.space import Design, Space
from riskcore.core.arrays import Floats
from riskcore.core.cohort import EVENT, Cohort
from riskcore.evaluation.draws import Moments
from riskcore.evaluation.evaluator import LandmarkEvaluator
from riskcore.evaluation.window import average
from riskcore.metrics.catalog import Scoring, catalog
from riskcore.metrics.ipcw import IPCWOutcomes
from riskcore.runtime.replicates import generator, in_parallel
from riskcore.schedules.history import rows_at
from riskcore.simulate import Truth, draw_truth, observe
from riskcore.simulate.ceiling import true_chance

OBJECTIVE, AUC, CAUGHT, FAILED = range(4)  # what is scored for each design
PERIODS = slice(4, None)  # and then its AUC over the window and over each half
# A difference too small to pay for, however sure, as a share of the score of baseline only
NEGLIGIBLE = {"auc": 3e-4, "net_benefit": 1e-3, "brier": 2e-4, "se": 2e-3}
LOWER_IS_BETTER = ("brier", "se")
DESIGNS_PER_JOB = 12  # enough to outweigh drawing the people, few enough to take turns

# Each stage has draws of its own.
SEARCH, FINAL, SIZE = 0, 100_000, 200_000

_METRICS = ("auc", "net_benefit", "brier")


class Draw:
    """A cohort to fit to, whose first people make any smaller study, and fresh people to score."""

    def __init__(self, space: Space, index: int, largest: int, fresh: int | None = None) -> None:
        self.space, self.spec = space, space.spec
        self.rng = generator(space.spec.seed, index)
        self.truth, self.fresh = self._people(fresh or min(max(space.people // 2, 3000), 10_000))
        self.cohort = self._people(largest)[1]
        self._searching = index < FINAL
        self._last: LandmarkEvaluator | None = None

    def _people(self, count: int) -> tuple[Truth, Cohort]:
        count = min(count, self.space.most_simulated)
        truth = draw_truth(self.spec.scenario.changed(people=count), self.rng)
        return truth, observe(truth, self.space.waves, self.rng)

    def _evaluator(self, people: int) -> LandmarkEvaluator:
        """Designs come in order of size, so only the last trial is worth keeping."""
        spec, study = self.spec, self.cohort
        if self._last is None or len(self._last.cohort) != min(people, len(study)):
            study = study.subset(np.arange(len(study)) < people) if people < len(study) else study
            self._last = LandmarkEvaluator(study, spec.model, spec.evaluation, self.rng, self.fresh)
        return self._last

    @cached_property
    def _outcomes(self) -> list[IPCWOutcomes]:
        """Per landmark: everyone at risk as a case, and then again as a control."""
        found, evaluation = [], self.spec.evaluation
        for landmark in evaluation.landmarks:
            chance = true_chance(self.truth, landmark, evaluation.horizon)
            chance = chance[rows_at(self.fresh, landmark).person]
            case = np.repeat([EVENT, 0], len(chance))
            found.append(IPCWOutcomes.binary(case, np.append(chance, 1 - chance)))
        return found

    def score(self, design: Design) -> Floats:
        """OBJECTIVE, AUC, CAUGHT, FAILED and PERIODS. The search itself reads only the first."""
        objective = self.spec.budget.objective
        if objective != "se":
            found = self._predictions(design, [objective] if self._searching else _METRICS)
        else:
            found = {} if self._searching else self._predictions(design, _METRICS)
            found["se"] = self._dilution.standard_error(design)
            found["failed"] = found["se"] == NO_ESTIMATE
        names = (objective, "auc", "caught", "failed", "auc", *range(1, 4))
        return np.array([found.get(name, np.nan) for name in names])

    @cached_property
    def _dilution(self) -> Dilution:
        return Dilution(self.space, self.cohort, self.truth, self.fresh)

    def _predictions(self, design: Design, metrics: Collection[str]) -> dict[str | int, float]:
        evaluator, threshold = (
            self._evaluator(design.people),
            np.array([self.spec.budget.threshold]),
        )
        risks = evaluator.predict(self.space.schedule(design)).risks
        scores: dict[str, list[float]] = {metric: [] for metric in metrics}
        for risk, outcomes in zip(risks, self._outcomes, strict=True):
            # A study that cannot fit its model can only give everyone the same risk.
            same = np.full(len(outcomes.case), outcomes.observed_risk)
            twice = same if risk is None else np.tile(risk, 2)
            now = Scoring(outcomes, None, threshold)
            for name, values in scores.items():
                metric = catalog()[name]
                at = [threshold] if metric.form == "curve" else []
                values.append(np.asarray(metric.estimator(twice, now, *at)).item())
        periods = self.spec.evaluation.periods
        found: dict[str | int, float] = {
            metric: float(average(np.array(values), periods[0]))
            for metric, values in scores.items()
        }
        for half in range(1, len(periods)) if "auc" in scores else ():
            found[half] = float(average(np.array(scores["auc"]), periods[half]))
        if "net_benefit" in scores:
            at_risk = np.array([outcomes.total for outcomes in self._outcomes]) / len(self.fresh)
            # Horizons overlap, and an event should be caught only once.
            start, stop = self.spec.evaluation.years_of(0)
            horizons = min((stop - start) / evaluator.horizon + 1, len(at_risk))
            found["caught"] = horizons * float(average(at_risk * scores["net_benefit"], periods[0]))
        return found | {"failed": risks[-1] is None}


def score_job(space: Space, largest: int, job: tuple[int, Sequence[Design]]) -> list[Floats]:
    draw = Draw(space, job[0], largest)
    return [draw.score(design) for design in job[1]]


@dataclass(eq=False)
class Scoreboard:
    """Each design's scores on the first so many draws of one stage."""

    space: Space
    stage: int
    largest: int  # the most people in any design
    scores: dict[Design, list[Floats]] = field(default_factory=dict)

    def fill(self, designs: Sequence[Design], draws: int) -> Generator[float, None, None]:
        """Score these designs on this many draws, yielding the share done."""
        designs = sorted(dict.fromkeys(designs), key=lambda design: design.people)
        jobs = []
        for draw in range(draws):
            due = [design for design in designs if self.draws(design) <= draw]
            parts = -(-len(due) // DESIGNS_PER_JOB)
            edges = np.linspace(0, len(due), parts + 1).round().astype(int)
            jobs += [(self.stage + draw, due[a:b]) for a, b in pairwise(edges)]
        with closing(in_parallel(partial(score_job, self.space, self.largest), jobs)) as results:
            for done, (job, scores) in enumerate(zip(jobs, results, strict=True), 1):
                for design, score in zip(job[1], scores, strict=True):
                    self.scores.setdefault(design, []).append(score)
                yield done / len(jobs)

    def draws(self, design: Design) -> int:
        return len(self.scores.get(design, ()))

    def table(self, designs: Sequence[Design], draws: int | None = None) -> Floats:
        """[design, draw, score], on the draws that all of these designs have."""
        draws = draws or min(map(self.draws, designs))
        return np.array([self.scores[design][:draws] for design in designs])

    @property
    def sign(self) -> int:
        return -1 if self.space.spec.budget.objective in LOWER_IS_BETTER else 1

    @property
    def negligible(self) -> float:
        baseline = abs(float(self.merits([self.space.baseline]).mean()))
        return NEGLIGIBLE[self.space.spec.budget.objective] * baseline

    def merits(self, designs: Sequence[Design], draws: int | None = None) -> Floats:
        """[design, draw]: the objective, turned so that higher is better."""
        return self.sign * self.table(designs, draws)[:, :, OBJECTIVE]

    def gain(self, design: Design, over: Design) -> tuple[float, float]:
        """The mean gain in merit, and the reach of its 95% interval."""
        one, other = self.merits([design, over])
        return float((one - other).mean()), float(reach(one - other))


def reach(values: Floats, level: float = 0.975) -> Floats:
    """Half the Monte Carlo interval of the mean over the last axis."""
    return Moments.of(np.moveaxis(values, -1, 0), least=1).mc_half_width(level)
