"""Fitters: arrays in, an immutable fit out."""

from riskcore.models.cox.fit import CoxFit, fit_cox
from riskcore.models.weibull import WeibullFit, fit_weibull

__all__ = ["CoxFit", "WeibullFit", "fit_cox", "fit_weibull"]
