"""A model as one sum of effects, and how far a simplified model's risks are from the real ones."""

from dataclasses import dataclass

import numpy as np

from riskcore.analyses.develop.build import Builder, effects_of
from riskcore.analyses.develop.diagnostics import continuous
from riskcore.analyses.develop.scores import Prediction
from riskcore.core.arrays import Floats
from riskcore.models.building.terms import Linear, spline_term
from riskcore.models.equation import Equation

CLOSE = 0.05  # in risk, for 19 people in 20


@dataclass(frozen=True)
class Gap:
    most: float  # for 19 people in 20
    largest: float
    good: bool  # close for low risks too, and hardly ever twice as far

    @classmethod
    def of(cls, risk: Floats, exact: Floats) -> "Gap":
        gap = np.abs(risk - exact)
        most, nearly_all = np.quantile(gap, [0.95, 0.999], method="higher")
        near = np.mean(gap <= (exact / 4).clip(0.01, CLOSE)) > 0.95
        return cls(float(most), float(gap.max()), bool(near and nearly_all <= 2 * CLOSE))

    @property
    def acceptable(self) -> bool:
        return self.most <= CLOSE


def one_sum(exact: Prediction, builder: Builder) -> Equation:
    """Points can only be added, but a cumulative incidence depends on two scores.

    So it is approximated: ln(-ln(1 - risk)) is regressed on the model's terms, with splines for
    its straight lines. Weights favour the people whose risk a given error would move most.
    """
    model, sample = exact.equation, exact.sample
    if model.competing is None:
        return model
    bends = continuous(builder)
    terms = [
        spline_term(term.name, exact.values[term.name], 3)
        if isinstance(term, Linear) and term.name in bends
        else term
        for term in model.terms
    ]
    # Strata without a baseline risk lend their people to the largest that has one.
    largest = next(code for code in sample.largest_first if sample.followed[code])
    stratum = np.where(sample.followed[sample.stratum], sample.stratum, largest)
    risk = model.risks(exact.values, sample.strata, stratum).clip(1e-9, 1 - 1e-9)
    X = np.hstack([term.columns(exact.values) for term in terms])
    mean, spread = X.mean(axis=0), np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    X = np.hstack([(X - mean) / spread, stratum[:, None] == np.arange(len(sample.strata))])
    hazard = -np.log1p(-risk)
    root = np.sqrt(hazard * (1 - risk))
    coef = np.linalg.lstsq(X * root[:, None], np.log(hazard) * root)[0]
    slopes, intercepts = coef[: len(mean)] / spread, coef[len(mean) :]
    baseline = zip(sample.strata, -np.expm1(-np.exp(intercepts)), sample.followed, strict=True)
    return Equation(
        kind="cox",
        effects=tuple(effects_of(terms, slopes)),
        centre=float(mean @ slopes),
        baseline_risk={name: own for name, own, followed in baseline if followed},
    )
