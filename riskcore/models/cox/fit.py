"""The counting-process Cox model: delayed entry, strata, weights, Efron or Breslow ties.

h(t | X) = h0(t) exp(X coef), with a baseline hazard h0 for each stratum (Cox 1972; Andersen and
Gill 1982). Coefficients are log hazard ratios per unit of X.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from riskcore.core.arrays import Floats, Ints
from riskcore.errors import FitError
from riskcore.models import newton
from riskcore.models.checks import column_names, survival_arrays
from riskcore.models.cox.partial import partial_likelihood, sum_over_sets
from riskcore.models.cox.residuals import score_residuals
from riskcore.models.cox.risk_sets import RiskSets


@dataclass(frozen=True, eq=False)
class CoxFit:
    coef: Floats
    covariance: Floats  # the inverse information, or the sandwich if `cluster` was given
    information: Floats  # without the penalty
    loglik: float  # without the penalty
    centre: Floats
    sets: RiskSets
    baseline: Floats  # cumulative hazard at X = centre, per slot of `sets`
    strata: NDArray[Any] | None  # the distinct labels, sorted

    @property
    def se(self) -> Floats:
        return np.sqrt(self.covariance.diagonal())

    def cumulative_hazard(self, time: ArrayLike, strata: ArrayLike | None = None) -> Floats:
        """At X = 0: a right-continuous step function, flat after the last event.

        Breslow's estimator, whose jump is events / sum w exp(X coef) over the risk set, or under
        Efron ties its Efron form: see `riskcore.models.cox.partial`.
        """
        return self._baseline_at(time, strata) * np.exp(-self.centre @ self.coef)

    def risk(
        self, X: ArrayLike, start: ArrayLike, stop: ArrayLike, strata: ArrayLike | None = None
    ) -> Floats:
        """Chance of the event in (start, stop] for someone at risk at `start`, X held still.

        risk = 1 - exp(-(H0(stop) - H0(start)) exp(X coef)).
        """
        hazard = self._baseline_at(stop, strata) - self._baseline_at(start, strata)
        return -np.expm1(-hazard * np.exp((np.asarray(X, dtype=float) - self.centre) @ self.coef))

    def _baseline_at(self, time: ArrayLike, strata: ArrayLike | None) -> Floats:
        codes: Ints | None = None
        if self.strata is not None:
            if strata is None or not np.isin(strata, self.strata).all():
                raise FitError("The model is stratified: give one of its strata for each row.")
            codes = np.asarray(np.searchsorted(self.strata, np.asarray(strata)))
        return self.baseline[self.sets.slot(np.asarray(time, dtype=float), codes)]


def fit_cox(
    X: ArrayLike,
    start: ArrayLike,
    stop: ArrayLike,
    event: ArrayLike,
    *,
    strata: ArrayLike | None = None,
    weight: ArrayLike | None = None,
    cluster: ArrayLike | None = None,
    ties: Literal["efron", "breslow"] = "efron",
    penalty: Floats | None = None,
    initial: Floats | None = None,
    names: Sequence[str] | None = None,
) -> CoxFit:
    """Each row is at risk on (start, stop], and `event` says whether it ends in one.

    Maximises loglik - coef' penalty coef / 2. A collinear or diverging column raises FitError.

    With `cluster` the covariance is the robust sandwich V (sum U_c U_c') V, where V is the inverse
    information and U_c a cluster's summed score residuals (Lin and Wei 1989).
    """
    if ties not in ("efron", "breslow"):
        raise FitError("'ties' must be 'efron' or 'breslow'.")
    X, start, stop, event, weight = survival_arrays(X, start, stop, event, weight)
    labels, codes = (None, None) if strata is None else np.unique(strata, return_inverse=True)
    sets = RiskSets(start, stop, event, codes)
    centre, scale = newton.centre_and_scale(X)
    Z = np.subtract(X, centre, order="C")
    Z /= scale
    units = np.outer(scale, scale)
    ridge = None if penalty is None else penalty / units
    top = newton.maximise(
        lambda coef: partial_likelihood(Z, sets, weight, coef, ties == "efron"),
        np.zeros(X.shape[1]) if initial is None else initial * np.nan_to_num(scale, posinf=0),
        penalty=ridge,
    )
    newton.refuse_collinear(top.free, column_names(names, X))
    newton.refuse_divergence(top.diverging, column_names(names, X))
    covariance = top.covariance(ridge)
    if cluster is not None:
        sums = sum_over_sets(Z, sets, weight, top.coef, ties == "efron")
        _, members = np.unique(cluster, return_inverse=True)
        dfbeta = score_residuals(Z, sets, weight, sums, members) @ covariance
        covariance = dfbeta.T @ dfbeta
    return CoxFit(
        coef=top.coef / scale,
        covariance=covariance / units,
        information=top.at.information * units,
        loglik=top.at.loglik,
        centre=centre,
        sets=sets,
        baseline=sets.accumulate(top.at.hazard),
        strata=labels,
    )
