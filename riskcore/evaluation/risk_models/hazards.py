"""One cause's fitted hazard, Cox or Weibull, behind one face."""

from typing import NamedTuple

import numpy as np

from riskcore.core.arrays import Floats, Ints
from riskcore.core.cohort import SAME_TIME
from riskcore.errors import FitError
from riskcore.evaluation.risk_models.follow_up import FollowUp
from riskcore.models.cox.stacked import StackedFit, fit_stacked
from riskcore.models.weibull import WeibullLikelihood


class Training(NamedTuple):
    follow_up: FollowUp
    X: Floats
    cause: int
    reuse: float  # how many times the rows count the average event


class CoxHazard:
    def __init__(self, fit: StackedFit) -> None:
        self._fit = fit
        self.coef, self.free, self.drifts, self.warm = fit.coef, fit.free, fit.drifts, fit.shared
        runaway = fit.top.diverging
        self.diverging = None if runaway is None else runaway % len(fit.shared)

    @classmethod
    def fitted(
        cls,
        rows: Training,
        weight: Floats,
        start: Floats | None,
        penalty: Floats | None,
        tolerance: float,
    ) -> "CoxHazard":
        follow_up, X, cause, reuse = rows
        fit = fit_stacked(
            X,
            follow_up.risk_sets(cause),
            follow_up.rows.person,
            weight,
            follow_up.landmarks.times if follow_up.landmarks else np.zeros(1),
            reuse,
            np.zeros(X.shape[1]) if start is None else start,
            penalty,
            tolerance,
        )
        return cls(fit)

    def reweighted(self, weight: Floats, tolerance: float) -> "CoxHazard":
        return CoxHazard(self._fit.reweighted(weight, tolerance))

    def baseline(self, time: Floats, stratum: Ints) -> Floats:
        """The cumulative hazard at X = 0, with the events at `time` up to round-off."""
        sets = self._fit.sets
        return sets.accumulate(self._fit.top.at.hazard).take(sets.slot(time + SAME_TIME, stratum))

    def covariance(self, robust: bool) -> Floats:
        """Of the coefficients (each block's, if they drift). `robust`: a sandwich by person."""
        return self._fit.sandwich() if robust else self._fit.inverse


class WeibullHazard:
    drifts = False

    def __init__(
        self,
        likelihood: WeibullLikelihood,
        person: Ints,
        weight: Floats,
        start: Floats | None,
        penalty: Floats | None,
        tolerance: float,
    ) -> None:
        """`person` is per row, and `weight` per person."""
        self._likelihood, self._person, self._weight = likelihood, person, weight.take(person)
        self._penalty = None if penalty is None else np.pad(penalty, (2, 0))
        self._top = top = likelihood.maximise(self._weight, start, self._penalty, tolerance)
        if not top.free[:2].all() or top.diverging in (0, 1):
            raise FitError("The events are too few to fit a Weibull curve. Use a Cox model.")
        self.coef, self.free, self.warm = top.coef[None, 2:], top.free[2:], top.coef
        self.diverging = None if top.diverging is None else top.diverging - 2

    @classmethod
    def fitted(
        cls,
        rows: Training,
        weight: Floats,
        start: Floats | None,
        penalty: Floats | None,
        tolerance: float,
    ) -> "WeibullHazard":
        follow_up, X, cause, _ = rows
        likelihood = WeibullLikelihood(X, follow_up.start, follow_up.stop, follow_up.event(cause))
        return cls(likelihood, follow_up.rows.person, weight, start, penalty, tolerance)

    def reweighted(self, weight: Floats, tolerance: float) -> "WeibullHazard":
        penalty = None if self._penalty is None else self._penalty[2:, 2:]
        return WeibullHazard(self._likelihood, self._person, weight, self.warm, penalty, tolerance)

    def baseline(self, time: Floats, stratum: Ints) -> Floats:
        return self._likelihood.cumulative_hazard(self.warm, time)

    def covariance(self, robust: bool) -> Floats:
        inverse = self._top.covariance(self._penalty)
        if robust:
            scores = self._likelihood.score_residuals(self.warm, self._weight)
            total = np.array([np.bincount(self._person, column) for column in scores.T])
            inverse = inverse @ (total @ total.T) @ inverse
        return inverse[2:, 2:]


Hazard = CoxHazard | WeibullHazard
