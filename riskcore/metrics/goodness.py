"""How well risks fit what happened by the horizon: R², calibration in the large and by groups."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from riskcore.core.arrays import Floats
from riskcore.errors import FitError
from riskcore.metrics.calibration import CalibrationGroups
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
    """What must be added to every log odds for the total to come right, and its variance."""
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
    """Observed risk at each predicted risk of `grid`, by a spline of the log odds."""
    values = {"x": _log_odds(risk)}
    term = spline_term("x", values["x"], 4 if outcomes.case.sum() >= 100 else 3)
    try:
        fit = Fitter(_likelihood(outcomes), values).fit([term])
    except FitError:
        return np.full(len(grid), np.nan)
    coef = fit.to_own_units @ fit.coef
    return expit(coef[0] + term.columns({"x": _log_odds(grid)}) @ coef[1:])


def effective_people(groups: CalibrationGroups, outcomes: IPCWOutcomes, risk: Floats) -> Floats:
    """How many unweighted, uncensored people would give each group's observed risk as precisely,
    were the true risk as given."""
    case, control = (
        w @ outcomes.weight / w.sum() for w in (outcomes.case_weight, outcomes.control_weight)
    )
    return groups.people / ((1 - risk) * case + risk * control)


class GoodnessOfFit(NamedTuple):
    chi_square: float
    groups: int


def hosmer_lemeshow(groups: CalibrationGroups, outcomes: IPCWOutcomes) -> GoodnessOfFit:
    """The sum of (observed - predicted)² over its variance under the model.

    Without censoring or weights this is the classical statistic. With censoring it is the
    survival form: the observed risks allow for it, and so do their variances.
    """
    p = groups.predicted
    usable = np.isfinite(groups.observed) & (p > 0) & (p < 1)
    squares = (groups.observed - p) ** 2 * effective_people(groups, outcomes, p)
    return GoodnessOfFit(float(np.sum(squares[usable] / (p * (1 - p))[usable])), int(usable.sum()))
