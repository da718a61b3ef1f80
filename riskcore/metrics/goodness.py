"""How well risks fit what happened by the horizon: R², calibration in the large and by groups."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from riskcore.core.arrays import Floats
from riskcore.errors import FitError
from riskcore.metrics.ipcw import IPCWOutcomes
from riskcore.models.building.fitter import Fitter
from riskcore.models.building.terms import spline_term
from riskcore.models.logistic import LogisticLikelihood


def r_squared(risk: Floats, outcomes: IPCWOutcomes) -> tuple[float, Floats]:
    """The squared correlation of risk and outcome, and each person's influence on it."""
    if outcomes.problem or np.ptp(risk) < 1e-12:
        return np.nan if outcomes.problem else 0.0, np.zeros(len(risk))
    share = outcomes.weight / outcomes.weight.sum()
    x, y = (v - share @ v for v in (risk, 1.0 * outcomes.case))
    x, y = x / np.sqrt(share @ x**2), y / np.sqrt(share @ y**2)
    r = float(share @ (x * y))
    return r**2, outcomes.with_censoring(share * r * (2 * x * y - r * (x**2 + y**2)))


def _log_odds(risk: Floats) -> Floats:
    return logit(risk.clip(1e-9, 1 - 1e-9))


def _likelihood(outcomes: IPCWOutcomes) -> LogisticLikelihood:
    return LogisticLikelihood(outcomes.case, outcomes.weight, np.zeros(len(outcomes.case), int))


def in_the_large(risk: Floats, outcomes: IPCWOutcomes) -> tuple[float, float]:
    """Calibration in the large and its variance: the a in logit P(event) = a + logit(risk)."""
    if outcomes.problem:
        return np.nan, np.nan
    shift = float(_likelihood(outcomes).baseline(_log_odds(risk))[0])
    fitted = expit(_log_odds(risk) + shift)
    information = outcomes.weight @ (fitted * (1 - fitted))
    if (outcomes.weight == 1).all():
        return shift, float(1 / information)
    influence = outcomes.with_censoring(outcomes.weight * (outcomes.case - fitted)) / information
    return shift, float(influence @ influence)


def smooth_calibration(risk: Floats, outcomes: IPCWOutcomes, grid: Floats) -> Floats:
    """The flexible calibration curve at `grid`: logit P(event) = spline(logit(risk)), by IPCW."""
    values = {"x": _log_odds(risk)}
    term = spline_term("x", values["x"], 4 if outcomes.case.sum() >= 100 else 3)
    try:
        fit = Fitter(_likelihood(outcomes), values).fit([term])
    except FitError:
        return np.full(len(grid), np.nan)
    coef = fit.to_own_units @ fit.coef
    return expit(coef[0] + term.columns({"x": _log_odds(grid)}) @ coef[1:])


def design_effect(risk: Floats, outcomes: IPCWOutcomes, at: Floats, true: Floats) -> Floats:
    """By how much the weights multiply the variance of the observed risk, among people who were
    given the risk `at` and whose `true` risk is p: (1 - p) E[w | case] + p E[w | control].

    Both means are straight lines in the risk: people at high risk have their events early, when
    few have been censored, and so have smaller weights.
    """
    means = []
    for weight in outcomes.case_weight, outcomes.control_weight:
        x, w = risk[weight > 0], weight[weight > 0]
        centre = np.average(x, weights=w)
        tilt = (w * w) @ (x - centre) / (w @ (x - centre) ** 2) if np.ptp(x) > 1e-9 else 0.0
        means.append((w @ w / w.sum() + tilt * (at - centre)).clip(w.min(), w.max()))
    return (1 - true) * means[0] + true * means[1]


class GoodnessOfFit(NamedTuple):
    chi_square: float
    groups: int


def hosmer_lemeshow(risk: Floats, outcomes: IPCWOutcomes, groups: int = 10) -> GoodnessOfFit:
    """Hosmer & Lemeshow's (1980) statistic: Σ (O - E)² / (n p (1 - p) d) over tenths of risk.

    p is a group's mean risk and d its design effect, which is 1 without censoring or weights.
    O - E is Σ w (event - risk): both are summed over the same people with the same weights.
    """
    cuts = np.unique(np.quantile(risk, np.arange(1, groups) / groups))
    _, group = np.unique(np.searchsorted(cuts, risk), return_inverse=True)
    people = np.bincount(group, outcomes.sampling)
    p = np.bincount(group, outcomes.sampling * risk) / people
    excess = np.bincount(group, outcomes.weight * (outcomes.case - risk))
    variance = people * p * (1 - p) * design_effect(risk, outcomes, p, p)
    usable = (np.bincount(group, outcomes.weight) > 0) & (variance > 0)
    return GoodnessOfFit(float(np.sum(excess[usable] ** 2 / variance[usable])), int(usable.sum()))
