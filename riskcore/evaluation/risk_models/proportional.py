"""What the risk models with a hazard of h0(t) exp(X coef) share."""

from dataclasses import dataclass
from typing import ClassVar
from weakref import WeakValueDictionary

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.core.cohort import Cohort
from riskcore.errors import SpecError
from riskcore.evaluation.risk_models.design import learns
from riskcore.evaluation.risk_models.follow_up import FollowUp, visit_intervals
from riskcore.evaluation.risk_models.hazard_fit import HazardFit
from riskcore.evaluation.risk_models.hazards import CoxHazard, Hazard
from riskcore.evaluation.risk_models.protocol import Fitted, RiskModel, Task
from riskcore.evaluation.risk_models.recipe import Extra
from riskcore.evaluation.risk_models.screening import Screen
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.evaluation.risk_models.trainer import Trainer
from riskcore.models import newton

NO_BASELINE = (
    "Temporal validation predicts at times and ages not yet seen, where this Cox model "
    "has no baseline hazard. Use the landmark model on follow-up time, or the Weibull."
)


@dataclass(frozen=True, eq=False)
class Screened(HazardFit):
    """An automatic model, with what its refits to part of the people can use again."""

    plain: HazardFit
    screen: Screen
    trainers: WeakValueDictionary[tuple[Extra, ...], Trainer]

    def alone(self) -> HazardFit:
        return HazardFit(self.trainer, self.fit, self.horizon)


class ProportionalHazards(RiskModel):
    shapes: ClassVar[tuple[str, ...]] = ("auto", "linear", "restricted_cubic", "pspline")
    hazard: ClassVar[type[Hazard]] = CoxHazard

    def __init__(self, spec: ModelSpec, task: Task) -> None:
        self.spec, self.task = spec, task
        self.on_age = spec.on_age(task.cohort.age is not None)
        if self.on_age and task.cohort.age is None:
            raise SpecError("Age cannot be the time scale: no age column is chosen.")
        self._follow_ups: dict[float, FollowUp] = {}  # all schedules share their risk sets
        self._earlier: dict[float, HazardFit] = {}

    def follow_up(self, before: float) -> FollowUp:
        return visit_intervals(self.task.cohort, self.on_age, before)

    def fit(self, cohort: Cohort, weight: Floats, before: float, like: Fitted | None) -> HazardFit:
        if self.spec.shape != "auto":
            return self._as_typed(cohort, weight, before, like)
        whole = like if isinstance(like, Screened) else None
        plain = self._as_typed(cohort, weight, before, whole and whole.plain)
        if whole and whole.plain.trainer is plain.trainer:
            screen, trainers = whole.screen, whole.trainers
        else:
            screen, trainers = Screen(plain.trainer), WeakValueDictionary()
        trainer, fit = plain.trainer, plain.fit
        if chosen := screen.choose(fit.hazards[0].coef, weight):
            extras, follow_up, recipe = tuple(chosen), trainer.follow_up, trainer.design.recipe
            trainer = trainers[extras] = trainers.get(extras) or Trainer(
                cohort, follow_up, self.spec, weight, before, self.hazard, recipe, extras
            )
            starts = trainer.starts(plain.trainer, fit)
            fit = trainer.fit(weight, newton.ROUGH if like else self.task.tolerance, starts, chosen)
        return Screened(trainer, fit, self.task.horizon, plain, screen, trainers)

    def _as_typed(
        self, cohort: Cohort, weight: Floats, before: float, like: Fitted | None
    ) -> HazardFit:
        horizon = self.task.horizon
        if (
            isinstance(like, HazardFit)
            and like.trainer.cohort is cohort
            and not learns(cohort, self.spec)
        ):
            starts = like.trainer.starts(like.trainer, like.fit)
            return HazardFit(like.trainer, like.trainer.fit(weight, newton.ROUGH, starts), horizon)
        if before not in self._follow_ups:
            self._follow_ups.setdefault(before, self.follow_up(before))
        trainer = Trainer(cohort, self._follow_ups[before], self.spec, weight, before, self.hazard)
        earlier = self._earlier.get(before)  # schedules that agree until then share their fit
        if earlier and np.array_equal(earlier.trainer.matrix, trainer.matrix):
            return HazardFit(trainer, earlier.fit, horizon)
        tolerance = newton.ROUGH if like else self.task.tolerance
        fitted = HazardFit(trainer, trainer.fit(weight, tolerance), horizon)
        if before < np.inf and trainer.design.penalty is None:
            self._earlier[before] = fitted
        return fitted

    def refit(self, fitted: Fitted, cohort: Cohort, weight: Floats, before: float) -> HazardFit:
        assert isinstance(fitted, HazardFit)
        trainer = fitted.trainer
        return HazardFit(trainer, trainer.reweighted(fitted.fit, weight), fitted.horizon)
