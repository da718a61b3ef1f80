"""The Weibull proportional-hazards model with delayed entry (left truncation).

    H(t | X) = (t / scale)^shape exp(X coef),   h = dH / dt
    loglik = sum w [event log h(stop | X) - H(stop | X) + H(start | X)]

It is the model of Reinikainen, Karvanen and Tolonen (2015). Coefficients are log hazard ratios, not
those of the accelerated failure time form; `scale` is in the unit of time.

On u = log(time) the hazard is exp(level + X coef + shape u). That makes the likelihood concave, and
lets the shape be poorly known, as it is when everyone enters at one age.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from riskcore.core.arrays import Bools, Floats, compiled
from riskcore.models import newton
from riskcore.models.checks import column_names, survival_arrays


class WeibullLikelihood:
    """Parameters are (level, shape * log_sd, coef), with log time centred and scaled.

    `middle` and `log_sd` are the mean and SD of the log event times.
    """

    def __init__(self, X: Floats, start: Floats, stop: Floats, event: Bools) -> None:
        self.columns = np.vstack([np.ones(len(stop)), X.T])  # the level's, then X
        self.from_zero = bool(start.min() <= 0)
        self.events = np.flatnonzero(event)
        self.log_times = np.log(stop[self.events])
        self.middle = float(self.log_times.mean())
        self.log_sd = float(self.log_times.std()) or 1.0
        self.start, self.stop = (_scaled_logs(t, self.middle, self.log_sd) for t in (start, stop))
        self.others = np.array([0, *range(2, X.shape[1] + 2)])  # the parameters of `columns`

    def _at_events(self) -> Floats:
        """What multiplies each parameter in the log hazard: parameters x events."""
        own = self.columns.take(self.events, axis=1)
        return np.vstack([own[0], self.stop[self.events], own[1:]])

    def maximise(
        self,
        weight: Floats,
        start: Floats | None = None,
        penalty: Floats | None = None,
        tolerance: float = newton.EXACT,
    ) -> newton.Maximum[newton.Derivatives]:
        observed = self._at_events() @ weight[self.events]
        jacobian = weight[self.events] @ self.log_times + observed[0] * np.log(self.log_sd)

        columns, others = self.columns, self.others

        def derivatives(theta: Floats) -> newton.Derivatives:
            if theta[1] <= 0 and self.from_zero:  # the hazard from time 0 has no integral
                return newton.Derivatives(-np.inf, theta, np.eye(len(theta)))
            hazard, by_shape, twice = self._cumulative(theta, weight)
            second = np.empty((len(theta), len(theta)))
            second[others[:, None], others] = (columns * hazard) @ columns.T
            second[1, others] = second[others, 1] = columns @ by_shape
            second[1, 1] = twice.sum()
            loglik = theta @ observed - second[0, 0] - jacobian
            return newton.Derivatives(loglik, observed - second[0], second)

        if start is None:  # a constant hazard
            start = np.zeros(len(observed))
            start[1] = self.log_sd
            exposure = _integrals(self.start, self.stop, self.log_sd, weight)[0].sum()
            start[0] = np.log(observed[0] / exposure)
        return newton.maximise(derivatives, start, penalty=penalty, tolerance=tolerance)

    def cumulative_hazard(self, theta: Floats, time: Floats | float) -> Floats:
        """At X = 0, up to a constant: take differences."""
        with np.errstate(divide="ignore"):
            return (
                np.exp(theta[0] + theta[1] / self.log_sd * (np.log(time) - self.middle)) / theta[1]
            )

    def score_residuals(self, theta: Floats, weight: Floats) -> Floats:
        """Each row's weighted share of the score."""
        hazard, by_shape, _ = self._cumulative(theta, weight)
        score = -np.vstack([hazard, by_shape, self.columns[1:] * hazard])
        score[:, self.events] += self._at_events() * weight[self.events]
        return score.T

    def _cumulative(self, theta: Floats, weight: Floats) -> Floats:
        ratio = np.exp(theta[self.others] @ self.columns)
        return _integrals(self.start, self.stop, theta[1], np.multiply(ratio, weight, out=ratio))


# Rows often share a time (one entry age, one end of follow-up), so both loops remember the last.
@compiled
def _scaled_logs(time: Floats, middle: float, log_sd: float) -> Floats:
    out, last, u = np.empty(len(time)), np.nan, 0.0
    for i in range(len(time)):
        if time[i] != last:
            last = time[i]
            u = (np.log(last) - middle) / log_sd if last > 0 else -np.inf
        out[i] = u
    return out


@compiled
def _integrals(start: Floats, stop: Floats, k: float, ratio: Floats) -> Floats:
    """Each row's integral of ratio exp(k u), and its first and second derivative in k."""
    inverse = 1 / k

    def primitives(u: float) -> tuple[float, float, float]:
        if u == -np.inf:
            return 0.0, 0.0, 0.0
        size, lag = np.exp(k * u) * inverse, u - inverse
        return size, size * lag, size * (lag * lag + inverse * inverse)

    out = np.empty((3, len(stop)))
    began = ended = np.nan
    low = high = (0.0, 0.0, 0.0)
    for i in range(len(stop)):
        if start[i] != began:
            began, low = start[i], primitives(start[i])
        if stop[i] != ended:
            ended, high = stop[i], primitives(stop[i])
        out[0, i] = ratio[i] * (high[0] - low[0])
        out[1, i] = ratio[i] * (high[1] - low[1])
        out[2, i] = ratio[i] * (high[2] - low[2])
    return out


@dataclass(frozen=True, eq=False)
class WeibullFit:
    """The cumulative hazard is (time / scale)^shape exp(X coef)."""

    shape: float
    scale: float
    coef: Floats
    se: Floats
    se_shape: float
    loglik: float


def fit_weibull(
    X: ArrayLike,
    start: ArrayLike,
    stop: ArrayLike,
    event: ArrayLike,
    *,
    weight: ArrayLike | None = None,
    names: Sequence[str] | None = None,
) -> WeibullFit:
    """Each row is at risk on (start, stop]. Late entry allows a shape under 0: scale is NaN."""
    X, start, stop, event, weight = survival_arrays(X, start, stop, event, weight)
    centre, scale = newton.centre_and_scale(X)
    likelihood = WeibullLikelihood((X - centre) / scale, start, stop, event)
    top = likelihood.maximise(weight)
    terms = ["baseline risk", "time", *column_names(names, X)]
    newton.refuse_collinear(top.free, terms)
    newton.refuse_divergence(top.diverging, terms)
    se = np.sqrt(top.covariance().diagonal())
    coef, shape = top.coef[2:] / scale, top.coef[1] / likelihood.log_sd
    log_level = top.coef[0] - centre @ coef - np.log(top.coef[1]) if shape > 0 else np.nan
    return WeibullFit(
        shape=float(shape),
        scale=float(np.exp(likelihood.middle - log_level / shape)),
        coef=coef,
        se=se[2:] / scale,
        se_shape=float(se[1] / likelihood.log_sd),
        loglik=float(top.at.loglik),
    )
