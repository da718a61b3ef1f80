"""From completed data to an equation: code the candidates, select among them, fit and pool."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from riskcore.analyses.develop.sample import Sample
from riskcore.analyses.develop.spec import BuildSpec, Strategy
from riskcore.core.arrays import Floats
from riskcore.models.building.fitter import CoxLikelihood, Fit, Fitter
from riskcore.models.building.mfp import mfp
from riskcore.models.building.selection import Selection, backward, by_aic, by_p
from riskcore.models.building.terms import Interaction, Term, Values, plain_term, spline_term
from riskcore.models.equation import Effect, Equation
from riskcore.models.imputation import Pooled, pool


@dataclass(frozen=True, eq=False)
class Builder:
    """All that is learned from one sample, be it the cohort or a resample of it."""

    sample: Sample
    copies: Sequence[Values]
    spec: BuildSpec
    candidates: tuple[str, ...]

    @cached_property
    def values(self) -> Values:
        """The copies end to end. One choice of terms is made for them all."""
        return {name: np.concatenate([c[name] for c in self.copies]) for name in self.copies[0]}

    def term(self, name: str) -> Term:
        if name in self.spec.splines:
            return spline_term(name, self.values[name], self.spec.knots)
        return plain_term(name, self.sample.levels)

    @cached_property
    def terms(self) -> list[Term]:
        levels = self.sample.levels
        interactions = (
            Interaction(first=plain_term(first, levels), second=plain_term(second, levels))
            for first, second in self.spec.interactions
            if first in self.candidates and second in self.candidates
        )
        return [*map(self.term, self.candidates), *interactions]

    @cached_property
    def full(self) -> Fit:
        sample, count = self.sample, len(self.copies)
        likelihood = sample.likelihood if count == 1 else sample.stacked(count)
        return Fitter(likelihood, self.values).fit(self.terms)

    @cached_property
    def fitter(self) -> Fitter:
        """Tests count only the measured share of a predictor, and allow for unequal weights."""
        gaps = {name: np.isnan(column) for name, column in self.sample.values.items()}
        for term in self.terms:
            gaps[term.name] = np.any([gaps[name] for name in term.predictors], axis=0)
        effect = self._design_effect()
        information = {name: (1 - gap.mean()) / effect for name, gap in gaps.items()}
        return Fitter(self.full.likelihood, self.values, information)

    def _design_effect(self) -> float:
        """Rao and Scott's first-order correction: robust over model-based variance, on average."""
        fit = self.full
        slopes = fit.free & (np.arange(len(fit.free)) >= len(fit.likelihood.start))
        if not (self.sample.weighted and slopes.any()):
            return 1.0
        moved = fit.dfbeta()[:, slopes].reshape(len(self.copies), len(self.sample), -1).sum(axis=0)
        ratio = np.linalg.solve(fit.covariance[np.ix_(slopes, slopes)], moved.T @ moved)
        return float(ratio.trace() / slopes.sum())

    def select(self, strategy: Strategy, also_forced: Collection[str] = ()) -> Selection:
        spec, forced = self.spec, {*self.spec.force, *also_forced}
        if strategy == "none":
            return Selection(self.full)
        if strategy == "mfp":
            return mfp(self.fitter, self.full, spec.alpha, forced)
        merit = by_aic if strategy == "backward_aic" else by_p(spec.alpha)
        return backward(self.fitter, self.full, merit, forced, spec.retest)

    def estimate(self, terms: Sequence[Term]) -> tuple[Equation, Pooled]:
        """Fit each copy and pool. The pooled coefficients start with any intercepts."""
        sample = self.sample
        fits = (Fitter(sample.likelihood, c).fit(terms, exact=True) for c in self.copies)
        coefs, variances = zip(*(fit.estimates(sample.weighted) for fit in fits), strict=True)
        df = max(len(sample) - len(coefs[0]), 1) if len(coefs) > 1 else np.inf
        pooled = pool(coefs, variances, df)
        rest, effects = pooled.estimate[len(sample.likelihood.start) :], []
        for term in terms:
            own, rest = np.split(rest, [len(term.labels({}))])
            effects.append(Effect(term=term, coefficients=tuple(own)))
        return with_baseline(effects, sample, self.copies), pooled

    def shrunken(self, equation: Equation, factor: float) -> Equation:
        effects = [
            Effect(term=effect.term, coefficients=tuple(factor * np.array(effect.coefficients)))
            for effect in equation.effects
        ]
        return with_baseline(effects, self.sample, self.copies)


def with_baseline(effects: Sequence[Effect], sample: Sample, copies: Sequence[Values]) -> Equation:
    """These effects as they are, with each stratum's baseline risk estimated to go with them."""
    sums = [sum((effect(copy) for effect in effects), np.zeros(len(sample))) for copy in copies]
    centre = float(np.average(np.mean(sums, axis=0), weights=sample.weight))
    baseline = np.mean([_baseline_risk(sample, score - centre) for score in sums], axis=0)
    return Equation(
        kind=sample.kind,
        effects=tuple(effects),
        centre=centre,
        baseline_risk=dict(zip(sample.strata, baseline, strict=True)),
    )


def _baseline_risk(sample: Sample, score: Floats) -> Floats:
    likelihood = sample.likelihood
    if not isinstance(likelihood, CoxLikelihood):
        return expit(likelihood.baseline(score))
    strata = np.arange(len(sample.strata))
    slots = likelihood.sets.slot(np.full(len(strata), sample.horizon), strata)
    return -np.expm1(-likelihood.hazard(score)[slots])
