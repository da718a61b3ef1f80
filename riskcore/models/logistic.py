"""The weighted logistic likelihood, with an intercept for each stratum.

loglik = Σ w (y ln p + (1 - y) ln(1 - p)), where p = expit(X coef). With inverse probability of
censoring weights for w, this is IPCW logistic regression of the outcome at the horizon.
"""

import numpy as np
from scipy.special import expit

from riskcore.core.arrays import Bools, Floats, Ints
from riskcore.errors import FitError
from riskcore.models import newton


class LogisticLikelihood:
    """Every stratum must have weight both with and without the event."""

    def __init__(self, event: Bools, weight: Floats, strata: Ints, count: int = 1) -> None:
        self.event, self.weight, self.strata = event, weight, strata
        self.intercepts: Floats = 1.0 * (strata[:, None] == np.arange(count))
        self.start: Floats = np.log(
            np.bincount(strata, weight * event, count) / np.bincount(strata, weight * ~event, count)
        )

    def at(self, X: Floats, coef: Floats, offset: Floats | float = 0.0) -> newton.Derivatives:
        linear = X @ coef + offset
        small = np.exp(-np.abs(linear))  # cannot overflow
        likelier = 1 / (1 + small)
        agrees = (linear > 0) == self.event
        miss = np.where(agrees, small * likelier, likelier)
        loglik = self.weight @ (np.log(likelier) - np.abs(linear) * ~agrees)
        rows = X * (np.sqrt(self.weight * small) * likelier)[:, None]
        score = (self.weight * np.where(self.event, miss, -miss)) @ X
        return newton.Derivatives(float(loglik), score, rows.T @ rows)

    def residuals(self, X: Floats, coef: Floats) -> Floats:
        """Each row's share of the score."""
        return X * (self.weight * (self.event - expit(X @ coef)))[:, None]

    def baseline(self, score: Floats) -> Floats:
        """Each stratum's log odds at a score of 0, with the scores taken as they are."""
        top = newton.maximise(
            lambda coef: self.at(self.intercepts, coef, score), self.start - np.median(score)
        )
        if top.diverging is not None:
            raise FitError("The risks are too extreme for the intercept to be estimated.")
        return top.coef
