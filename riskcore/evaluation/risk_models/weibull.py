"""The Weibull model of Reinikainen, Karvanen and Tolonen (2015), from visit to visit.

H(t | X) = (t / scale)^shape exp(X coef).
"""

from riskcore.core.cohort import SAME_TIME
from riskcore.errors import SpecError
from riskcore.evaluation.risk_models.hazards import WeibullHazard
from riskcore.evaluation.risk_models.proportional import ProportionalHazards
from riskcore.evaluation.risk_models.protocol import Task
from riskcore.evaluation.risk_models.spec import ModelSpec


class Weibull(ProportionalHazards):
    kind = "weibull"
    label = "Weibull model"
    shapes = ("linear", "restricted_cubic")
    usually_on_age = True
    fits_landmarks = False
    hazard = WeibullHazard

    def __init__(self, spec: ModelSpec, task: Task) -> None:
        super().__init__(spec, task)
        cohort = task.cohort
        if self.on_age and cohort.age is not None and cohort.age.min() < 0:
            raise SpecError('Some ages are negative. Give the Weibull time_scale = "follow_up".')
        if cohort.stratum is not None:
            raise SpecError("The Weibull model has no strata. Use a Cox model.")
        if task.temporal and task.landmarks.times[0] < SAME_TIME:
            raise SpecError(
                "Temporal validation needs follow-up before each landmark to fit to. "
                "Choose later ones."
            )


RISK_MODEL = Weibull
