"""The fewest people in whom a design's model could be developed, by Riley's criteria."""

import math
from dataclasses import dataclass

import numpy as np

from riskcore.analyses.budget.scoring import SIZE
from riskcore.analyses.budget.space import Design, Space
from riskcore.core.cohort import EVENT
from riskcore.evaluation.evaluator import LandmarkEvaluator
from riskcore.models.cox.partial import partial_likelihood
from riskcore.runtime.replicates import generator
from riskcore.simulate import draw

SHRINKAGE, OPTIMISM = 0.9, 0.05  # Riley's two criteria


@dataclass(frozen=True)
class Riley:
    """Riley's minimum cohort for developing a survival model, as pmsampsize computes it.

    With p parameters, an expected shrinkage factor S takes (Riley et al. 2019)

        people = p / ((S - 1) log(1 - r2 / S))

    The larger of two counts: S = 0.9, and S = r2 / (r2 + 0.05 max_r2), which holds the optimism in
    Nagelkerke's R² to 0.05. The paper's criterion for the precision of the overall risk is not
    applied.
    """

    r2: float  # Cox-Snell
    parameters: int
    rate: float  # events per person-year
    mean_follow_up: float

    @property
    def max_r2(self) -> float:
        """The most that Cox-Snell R² can be: 1 - exp(2 (e log e - e)), for e events per person."""
        events = math.ceil(10_000 * self.mean_follow_up * self.rate) / 10_000
        return 1 - math.exp(2 * (events * math.log(events) - events))

    def for_shrinkage(self, shrinkage: float) -> int:
        return math.ceil(self.parameters / ((shrinkage - 1) * math.log(1 - self.r2 / shrinkage)))

    @property
    def people(self) -> int:
        small_optimism = self.r2 / (self.r2 + OPTIMISM * self.max_r2)
        return max(self.for_shrinkage(SHRINKAGE), self.for_shrinkage(small_optimism))


def riley_for(space: Space, design: Design) -> Riley | None:
    """From one large cohort, with each person's follow-up counted once.

    The adjusted Cox-Snell R² is 1 - exp(-(LR - p) / people), at most 0.89, where LR is the
    likelihood-ratio chi-square of a time-dependent Cox model. None unless LR - p > 3 sqrt(2 p).
    """
    spec, rng = space.spec, generator(space.spec.seed, SIZE - 1)
    cohort = draw(spec.scenario.changed(people=min(space.most_simulated, 30_000)), space.waves, rng)
    on_age = "age" if spec.model.on_age(True) else "follow_up"
    shape = "linear" if spec.model.shape == "auto" else spec.model.shape  # the terms it starts from
    changes = {"kind": "time_dependent_cox", "time_scale": on_age, "shape": shape}
    model = spec.model.model_copy(update=changes)
    apparent = spec.evaluation.model_copy(update={"validation": "apparent"})
    for effects in (
        LandmarkEvaluator(cohort, model, apparent, rng).predict(space.schedule(design)).effects
    ):
        X, coef = effects.trainer.matrix, effects.coef[0]
        sets = effects.trainer.follow_up.risk_sets(EVENT)
        full, null = (
            partial_likelihood(X, sets, np.ones(len(X)), c).loglik for c in (coef, 0 * coef)
        )
        parameters = int(effects.fit.hazards[0].free.sum())
        beyond_chance = 2 * (full - null) - parameters
        if beyond_chance > 3 * math.sqrt(2 * parameters) > 0:
            rate = np.count_nonzero(cohort.status == EVENT) / cohort.end.sum()
            r2 = min(-math.expm1(-beyond_chance / len(cohort)), 0.89)
            return Riley(r2, parameters, float(rate), float(cohort.end.mean()))
    return None
