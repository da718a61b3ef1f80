"""The Cox model in counting-process form (Andersen and Gill 1982).

h(t | X) = h0(t) exp(X(t) coef), with X(t) carried forward from the last visit. A prediction holds
X still at the landmark.
"""

from riskcore.errors import SpecError
from riskcore.evaluation.risk_models.proportional import NO_BASELINE, ProportionalHazards
from riskcore.evaluation.risk_models.protocol import Task
from riskcore.evaluation.risk_models.spec import ModelSpec


class TimeDependentCox(ProportionalHazards):
    kind = "time_dependent_cox"
    label = "time-dependent Cox model"
    fits_landmarks = False

    def __init__(self, spec: ModelSpec, task: Task) -> None:
        super().__init__(spec, task)
        if task.temporal:
            raise SpecError(NO_BASELINE)


RISK_MODEL = TimeDependentCox
