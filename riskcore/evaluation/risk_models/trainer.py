"""One schedule's model on one training set: built once, then fitted under any weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.core.cohort import EVENT, Cohort
from riskcore.errors import FitError
from riskcore.evaluation.risk_models.design import learn_design
from riskcore.evaluation.risk_models.follow_up import FollowUp
from riskcore.evaluation.risk_models.hazards import CoxHazard, Hazard, Training
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.models import newton
from riskcore.schedules.history import Landmarks

_RESAMPLED = 0.01  # tolerance of a bootstrap refit, which only feeds a standard error


@dataclass(frozen=True, eq=False)
class Fit:
    hazards: Sequence[Hazard]  # the event's, then the competing event's
    reined_in: tuple[str, ...]  # terms that diverged and were held by a weak prior


class Trainer:
    def __init__(
        self,
        cohort: Cohort,
        follow_up: FollowUp,
        model: ModelSpec,
        weight: Floats,
        before: float = np.inf,
        hazard: type[Hazard] = CoxHazard,
    ) -> None:
        """`cohort` is thinned by the schedule. `weight` is per person; 0 holds out."""
        self.cohort, self.follow_up, self._hazard = cohort, follow_up, hazard
        self._inputs: tuple[tuple[Cohort, Landmarks], Floats] | None = None
        self.design, self.matrix = learn_design(cohort, follow_up, model, weight, before)
        self._reuse = {cause: follow_up.reuse(weight, cause) for cause in follow_up.causes}
        if not self._reuse[EVENT]:
            raise FitError("There are no events to fit the model to. Check the event codes.")

    @property
    def column_names(self) -> list[str]:
        return [self.design.history.terms[term] for term in self.design.column_terms]

    def fit(self, weight: Floats, tolerance: float, like: Fit | None = None) -> Fit:
        """Fit each cause. `like` is a fit of the same design, to start from.

        An effect on the event that diverges is refused in a first fit. In a refit to part of the
        people, or for the competing event, it is held by a prior of SD 1 per SD instead.
        """
        hazards, reined_in = [], []
        for index, cause in enumerate(self.follow_up.causes):
            start, penalty = like.hazards[index].warm if like else None, self.design.penalty
            hazard = self._fit_cause(cause, weight, start, penalty, tolerance)
            if hazard.diverging is not None:
                if cause == EVENT and like is None and weight.all():
                    newton.refuse_divergence(hazard.diverging, self.column_names)
                reined_in.append(self.column_names[hazard.diverging])
                prior = np.eye(len(hazard.free)) * max(self._reuse[cause], 1.0)
                penalty = prior if penalty is None else penalty + prior
                hazard = self._fit_cause(cause, weight, None, penalty, tolerance)
            hazards.append(hazard)
        return Fit(hazards, tuple(reined_in))

    def reweighted(self, fit: Fit, weight: Floats) -> Fit:
        """A bootstrap refit: the coefficients move, and the choices behind `fit` stand."""
        hazards = [hazard.reweighted(weight, _RESAMPLED) for hazard in fit.hazards]
        if any(hazard.diverging is not None for hazard in hazards):
            return self.fit(weight, _RESAMPLED, fit)
        return Fit(hazards, fit.reined_in)

    def inputs(self, cohort: Cohort, landmarks: Landmarks) -> Floats:
        """The design matrix of these people at these landmarks. Folds ask for the same one."""
        if cohort is self.cohort and landmarks is self.follow_up.landmarks:
            return self.matrix
        if self._inputs is None or self._inputs[0] != (cohort, landmarks):
            design = self.design
            history = design.history if cohort is self.cohort else design.history_of(cohort)
            self._inputs = (cohort, landmarks), design.matrix(history, landmarks.rows)
        return self._inputs[1]

    def _fit_cause(
        self,
        cause: int,
        weight: Floats,
        start: Floats | None,
        penalty: Floats | None,
        tolerance: float,
    ) -> Hazard:
        rows = Training(self.follow_up, self.matrix, cause, self._reuse[cause] or 1.0)
        return self._hazard.fitted(rows, weight, start, penalty, tolerance)
