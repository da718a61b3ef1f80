"""The calibration slope, with IPCW."""

import numpy as np
from scipy.special import expit

from riskcore.core.arrays import Floats, compiled
from riskcore.metrics.catalog import Metric, Scoring
from riskcore.metrics.ipcw import IPCWOutcomes
from riskcore.models import newton


def calibration_slope(risk: Floats, outcomes: IPCWOutcomes) -> float:
    """The slope b of logit P(case) = a + b logit(risk), fitted with IPCW weights (Cox 1958).

    Under 1, the risks are too extreme. NaN if they do not vary or separate the cases outright.
    """
    return float(_line(risk, outcomes)[1][1])


def slope_influence(risk: Floats, outcomes: IPCWOutcomes) -> Floats:
    """The influence function: w (case - p) x / sum w p (1 - p) x^2, plus the part through G.

    p is the fitted chance, and x is logit(risk) less its mean under the weights w p (1 - p).
    """
    x, coef = _line(risk, outcomes)
    if np.isnan(coef[1]):
        return np.full(len(risk), np.nan)
    chance = expit(coef[0] + coef[1] * x)
    variance = outcomes.weight * chance * (1 - chance)
    x -= variance @ x / variance.sum()
    score = outcomes.weight * (outcomes.case - chance) * x
    return outcomes.with_censoring(score / (variance @ x**2))


def _line(risk: Floats, outcomes: IPCWOutcomes) -> tuple[Floats, Floats]:
    """The centred logits, and the intercept and slope on them."""
    bounded = risk.clip(1e-6, 1 - 1e-6)
    x, undefined = np.log(bounded / (1 - bounded)), np.full(2, np.nan)
    if outcomes.problem:
        return x, undefined
    x -= (middle := x.sum() / len(x))
    observed = np.array([outcomes.cases, outcomes.case_weight @ x])

    def derivatives(coef: Floats) -> newton.Derivatives:
        log_1mp, first, second, a, b, c = _logistic_sums(x, outcomes.weight, coef[0], coef[1])
        return newton.Derivatives(
            coef @ observed + log_1mp, observed - (first, second), np.array([[a, b], [b, c]])
        )

    top = newton.maximise(derivatives, np.array([middle, 1.0]), tolerance=2e-4)
    if top.diverging is not None or not top.free.all():
        return x, undefined
    return x, top.coef + top.step  # what one more step leaves out is under 1e-7


@compiled
def _logistic_sums(x: Floats, weight: Floats, intercept: float, slope: float) -> tuple[float, ...]:
    """Weighted sums of log(1 - p), of p times (1, x), and of p (1 - p) times (1, x, x^2)."""
    log_1mp = first = second = a = b = c = 0.0
    run, product = 0.0, 1.0  # people in a row of one weight share a logarithm
    for i in range(len(x)):
        w, odds = weight[i], np.exp(min(intercept + slope * x[i], 300))
        if w != run or product > 1e150:
            log_1mp, run, product = log_1mp - run * np.log(product), w, 1.0
        product *= 1 + odds
        rest = 1 / (1 + odds)
        expected = w * odds * rest
        first, second, variance = first + expected, second + expected * x[i], expected * rest
        a, b, c = a + variance, b + variance * x[i], c + variance * x[i] * x[i]
    return log_1mp - run * np.log(product), first, second, a, b, c


def varies(risk: Floats, now: Scoring) -> bool:
    """False for a model without predictors, whose risks differ only between folds."""
    risk = risk[counted := now.outcomes.counted]
    if now.fold is None:
        return bool(risk.min() < risk.max())
    fold = now.fold[counted]
    one_of_fold = np.empty(fold.max() + 1)
    one_of_fold[fold] = risk
    return bool((one_of_fold[fold] != risk).any())


METRIC = Metric(
    "calibration_slope",
    "Calibration slope",
    "Under 1, the predicted risks are too extreme.",
    "Cox 1958",
    lambda risk, now: calibration_slope(risk, now.outcomes) if varies(risk, now) else np.nan,
    influence=lambda risk, now: slope_influence(risk, now.outcomes),
    ideal=1,
    place=4,
)
