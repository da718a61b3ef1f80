"""From completed data to an equation: code the candidates, select among them, fit and pool."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from riskcore.analyses.develop.sample import Sample
from riskcore.analyses.develop.spec import BuildSpec, Strategy
from riskcore.core.arrays import Floats
from riskcore.core.cohort import SAME_TIME
from riskcore.errors import FitError
from riskcore.models.building.fitter import CoxLikelihood, Fit, Fitter
from riskcore.models.building.mfp import mfp
from riskcore.models.building.prior import Prior, thin_prior
from riskcore.models.building.selection import Selection, backward, by_aic, by_p
from riskcore.models.building.terms import Interaction, Term, Values, plain_term, spline_term
from riskcore.models.equation import (
    SLICES,
    Competing,
    Effect,
    Equation,
    Score,
    cumulative_incidence,
)
from riskcore.models.imputation import Pooled, pool

LEAST_EVENTS = 2  # per parameter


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
    def prior(self) -> Prior | None:
        sample = self.sample
        return thin_prior(sample.values, sample.levels, self.spec.interactions, sample.informative)

    @cached_property
    def rival(self) -> "Builder":
        """Of the competing event's model."""
        return replace(self, sample=self.sample.rival)

    @cached_property
    def full(self) -> Fit:
        sample, count = self.sample, len(self.copies)
        likelihood = sample.likelihood if count == 1 else sample.stacked(count)
        return Fitter(likelihood, self.values, prior=self.prior).fit(self.terms)

    @cached_property
    def fitter(self) -> Fitter:
        return self.tester(self.full)

    def tester(self, fit: Fit) -> Fitter:
        """For testing the terms of `fit`. Each likelihood ratio is multiplied by the term's
        measured share, and under unequal weights divided by its design effect."""
        effects = fit.design_effects(len(self.copies)) if self.sample.weighted else {}
        information = {}
        for term in fit.terms:
            gaps = np.any([np.isnan(self.sample.values[name]) for name in term.predictors], axis=0)
            information[term.name] = (1 - gaps.mean()) / effects.get(term.name, 1.0)
        return Fitter(fit.likelihood, self.values, information, self.prior)

    def select(self, strategy: Strategy, also_forced: Collection[str] = ()) -> Selection:
        spec, forced = self.spec, {*self.spec.force, *also_forced}
        if strategy == "none":
            return Selection(self.full)
        if strategy == "mfp":
            return mfp(self.fitter, self.full, spec.alpha, forced)
        merit = by_aic if strategy == "backward_aic" else by_p(spec.alpha)
        return backward(self.fitter, self.full, merit, forced, spec.retest)

    def fits(self, terms: Sequence[Term], ridge: bool = False) -> Iterator[Fit]:
        for copy in self.copies:
            fitter = Fitter(self.sample.likelihood, copy, prior=self.prior, ridge=ridge)
            yield fitter.fit(terms, exact=True)

    def pooled(self, terms: Sequence[Term], ridge: bool = False) -> Pooled:
        """Each copy's coefficients, after any intercepts, pooled by Rubin's rules."""
        each = (fit.estimates(self.sample.weighted) for fit in self.fits(terms, ridge))
        coefs, variances = zip(*each, strict=True)
        df = max(len(self.sample) - len(coefs[0]), 1) if len(coefs) > 1 else np.inf
        return pool(coefs, variances, df)

    def competing(self, terms: Sequence[Term]) -> tuple[Pooled, bool]:
        """The competing event's coefficients; and whether its events were too few for maximum
        likelihood, so that they are ridge estimates."""
        if self.rival.sample.event.sum() >= LEAST_EVENTS * sum(len(t.labels({})) for t in terms):
            with suppress(FitError):
                return self.rival.pooled(terms), False
        return self.rival.pooled(terms, ridge=True), True

    def estimate(self, terms: Sequence[Term]) -> tuple[Equation, Pooled]:
        pooled = self.pooled(terms)
        effects = effects_of(terms, pooled.estimate[len(self.sample.likelihood.start) :])
        if not self.sample.competes:
            return self._with_baseline(effects, None), pooled
        rival = effects_of(terms, self.competing(terms)[0].estimate)
        return self._with_baseline(effects, rival), pooled

    def shrunken(self, equation: Equation, factor: float, rival_factor: float) -> Equation:
        """Uniform shrinkage: each model's coefficients times its factor, and new baselines."""
        rival = _times(equation.competing, rival_factor) if equation.competing else None
        return self._with_baseline(_times(equation, factor), rival)

    def _with_baseline(self, effects: list[Effect], rival: list[Effect] | None) -> Equation:
        """These effects as they are, with each stratum's baseline estimated to go with them."""
        sample, competing = self.sample, None
        own, scores = self._centred(effects)
        if rival is None:
            baseline = np.mean([_baseline_risk(sample, score) for score in scores], axis=0)
        else:
            other, rival_scores = self._centred(rival)
            causes = _sliced_hazard(sample, scores), _sliced_hazard(sample.rival, rival_scores)
            hazards, centre = np.stack(causes, axis=-1), np.zeros(len(sample.strata))
            baseline = cumulative_incidence(hazards, np.arange(len(centre)), centre, centre)
            by_stratum = dict(zip(sample.strata, hazards.tolist(), strict=True))
            competing = Competing(**dict(other), hazards=by_stratum)
        risks = dict(zip(sample.strata, baseline, strict=True))
        return Equation(**dict(own), kind=sample.kind, baseline_risk=risks, competing=competing)

    def _centred(self, effects: list[Effect]) -> tuple[Score, list[Floats]]:
        """The score with a mean of 0, and its values in each copy."""
        sums = [Score(effects=tuple(effects), centre=0).score(copy) for copy in self.copies]
        centre = float(np.average(np.mean(sums, axis=0), weights=self.sample.weight))
        return Score(effects=tuple(effects), centre=centre), [own - centre for own in sums]


def effects_of(terms: Sequence[Term], coefficients: Floats) -> list[Effect]:
    ends = np.cumsum([len(term.labels({})) for term in terms], dtype=int)
    parts = zip(terms, np.split(coefficients, ends)[:-1], strict=True)
    return [Effect(term=term, coefficients=tuple(own)) for term, own in parts]


def _times(score: Score, factor: float) -> list[Effect]:
    coefficients = [value for effect in score.effects for value in effect.coefficients]
    return effects_of(score.terms, factor * np.array(coefficients))


def _baseline_risk(sample: Sample, score: Floats) -> Floats:
    if isinstance(sample.likelihood, CoxLikelihood):
        return -np.expm1(-_cumulative_hazard(sample, score, np.array([sample.horizon]))[:, 0])
    return expit(sample.likelihood.baseline(score))


def _sliced_hazard(sample: Sample, scores: Sequence[Floats]) -> Floats:
    """Strata by equal slices of the horizon. Their edges give away nobody's time."""
    edges = sample.horizon * np.arange(1, SLICES + 1) / SLICES + SAME_TIME
    cumulative = np.mean([_cumulative_hazard(sample, score, edges) for score in scores], axis=0)
    return np.diff(cumulative, prepend=0).clip(0)


def _cumulative_hazard(sample: Sample, score: Floats, times: Floats) -> Floats:
    """Strata by times, at a score of 0."""
    likelihood = sample.likelihood
    assert isinstance(likelihood, CoxLikelihood)
    slots = likelihood.sets.slot(times, np.arange(len(sample.strata))[:, None])
    return likelihood.hazard(score)[slots]
