"""The landmark supermodel (van Houwelingen 2007), stratified by landmark.

At landmark s, h(t | X(s)) = h0_s(t) exp(X(s) coef_s) for t in (s, s + horizon].
"""

import numpy as np

from riskcore.core.cohort import SAME_TIME
from riskcore.core.spec import duration
from riskcore.errors import SpecError
from riskcore.evaluation.risk_models.follow_up import FollowUp, landmark_windows
from riskcore.evaluation.risk_models.proportional import NO_BASELINE, ProportionalHazards
from riskcore.evaluation.risk_models.protocol import Task
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.schedules.history import Landmarks


class LandmarkCox(ProportionalHazards):
    kind = "landmark_cox"
    label = "landmark Cox model"
    methods = (
        "The landmarks were stacked, each with its own baseline hazard and censored at the "
        "horizon; coefficients were allowed to drift between landmarks under a random-walk prior "
        "whose variance was chosen by marginal likelihood."
    )

    def __init__(self, spec: ModelSpec, task: Task) -> None:
        super().__init__(spec, task)
        if task.temporal and self.on_age:
            raise SpecError(NO_BASELINE)
        if task.temporal and task.landmarks.times[0] < task.horizon - SAME_TIME:
            raise SpecError(
                "Temporal validation needs follow-up before each landmark to fit to. "
                f"Choose landmarks from {duration(task.horizon)} on."
            )

    def follow_up(self, before: float) -> FollowUp:
        cohort, landmarks, horizon = self.task.cohort, self.task.landmarks, self.task.horizon
        if before < np.inf:  # the horizons that have closed by then
            times, last = landmarks.times, max(before - horizon, 0.0)
            landmarks = Landmarks.of(cohort, np.append(times[times < last - SAME_TIME], last))
        return landmark_windows(cohort, self.on_age, landmarks, horizon)


RISK_MODEL = LandmarkCox
