"""Fit many sets of terms to one outcome, each fit starting from a neighbouring one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from riskcore.core.arrays import Bools, Floats, Ints
from riskcore.errors import FitError
from riskcore.models import newton
from riskcore.models.building.prior import Prior
from riskcore.models.building.terms import Linear, Term, Values
from riskcore.models.cox.partial import PartialLikelihood, partial_likelihood, sum_over_sets
from riskcore.models.cox.residuals import score_residuals
from riskcore.models.cox.risk_sets import RiskSets
from riskcore.models.logistic import LogisticLikelihood


class CoxLikelihood:
    """Cox's partial likelihood for people followed from time 0, shaped like LogisticLikelihood."""

    def __init__(
        self,
        time: Floats,
        event: Bools,
        weight: Floats,
        strata: Ints,
        count: int,
        efron: bool = True,
    ) -> None:
        self.sets = RiskSets(0.0, time, event, strata if count > 1 else None, count)
        self.weight, self.efron = weight, efron
        self.intercepts, self.start = np.empty((len(time), 0)), np.empty(0)

    def at(self, X: Floats, coef: Floats) -> PartialLikelihood:
        return partial_likelihood(X, self.sets, self.weight, coef, self.efron)

    def residuals(self, X: Floats, coef: Floats) -> Floats:
        sums = sum_over_sets(X, self.sets, self.weight, coef, self.efron)
        return score_residuals(X, self.sets, self.weight, sums)

    def hazard(self, score: Floats) -> Floats:
        """Breslow's cumulative hazard at a score of 0, per slot: the sum over event times of
        events / Σ weight exp(score) among those at risk, with ties as in the fit."""
        sums = sum_over_sets(score[:, None].copy(), self.sets, self.weight, np.ones(1), self.efron)
        return self.sets.accumulate(sums.hazard)


Likelihood = CoxLikelihood | LogisticLikelihood


@dataclass(frozen=True, eq=False)
class Block:
    """A term's columns X as uncorrelated ones of variance 1: rows = turn' (X - centre)'.

    Powers of one predictor are nearly collinear as they stand. Constant directions are left out,
    unless the prior speaks of them.
    """

    rows: Floats
    centre: Floats
    turn: Floats
    prior: Floats  # what each coefficient adds to each of the prior's contrasts

    @classmethod
    def of(cls, term: Term, values: Values, prior: Prior | None) -> "Block":
        X = term.columns(values)
        contrasts = prior.rows(term) if prior else X[:0]
        X = np.ascontiguousarray(X.T)
        centre = X.mean(axis=1)
        X = X - centre[:, None]
        covariance = (X @ X.T + contrasts.T @ contrasts) / X.shape[1]
        spread = np.sqrt(covariance.diagonal())
        spread = np.where(spread > 1e-12 * np.abs(centre), spread, np.inf)
        variance, axes = np.linalg.eigh(covariance / np.outer(spread, spread))
        varies = variance > 1e-11
        turn = axes[:, varies] / np.sqrt(variance[varies]) / spread[:, None]
        return cls(np.dot(turn.T, X), centre, turn, contrasts @ turn)


@dataclass(frozen=True, eq=False)
class Fit:
    """Coefficients are those of the blocks' columns, after any intercepts."""

    likelihood: Likelihood
    blocks: dict[Term, Block]
    coef: Floats
    covariance: Floats
    free: Bools
    loglik: float  # less the penalty
    penalty: Floats | None  # the prior's precision

    @property
    def terms(self) -> tuple[Term, ...]:
        return tuple(self.blocks)

    @property
    def df(self) -> float:
        """Effective degrees of freedom, p - tr(covariance penalty): shrunken effects cost less."""
        free = int(self.free.sum())
        return (
            free if self.penalty is None else free - float(np.vdot(self.covariance, self.penalty))
        )

    @cached_property
    def places(self) -> dict[Term, slice]:
        return _places(self.likelihood, self.blocks)

    def matrix(self) -> Floats:
        return _matrix(self.likelihood, self.blocks)

    @cached_property
    def to_own_units(self) -> Floats:
        """Turns coefficients into those of the terms' own columns, after any intercepts."""
        count = len(self.likelihood.start)
        parts = [np.eye(count, len(self.coef))]
        for term, block in self.blocks.items():
            part = np.zeros((len(block.centre), len(self.coef)))
            part[:, self.places[term]] = block.turn
            parts[0] -= block.centre @ part
            parts.append(part)
        return np.vstack(parts)

    def dfbeta(self) -> Floats:
        """DFBETA: about how much each row moves each coefficient; score residuals × covariance."""
        return self.likelihood.residuals(self.matrix(), self.coef) @ self.covariance

    def sandwich(self, copies: int = 1) -> Floats:
        """The robust covariance, Σ dfbeta dfbeta' over people, each of whom has `copies` rows.

        The prior's own uncertainty is added, as a rare category's few residuals show none.
        """
        moved = self.dfbeta()
        moved = moved.reshape(copies, len(moved) // copies, len(self.coef)).sum(axis=0)
        prior = 0 if self.penalty is None else self.covariance @ self.penalty @ self.covariance
        return moved.T @ moved + prior

    def design_effects(self, copies: int) -> dict[str, float]:
        """Rao and Scott's (1984) first-order correction for testing each term under weights:
        tr(V⁻¹ sandwich) / df, over the term's own part of the model-based covariance V."""
        sandwich, effects = self.sandwich(copies), {}
        for term, place in self.places.items():
            own = place.start + np.flatnonzero(self.free[place])
            ratio = np.linalg.solve(self.covariance[np.ix_(own, own)], sandwich[np.ix_(own, own)])
            effects[term.name] = float(ratio.trace() / len(own)) if len(own) else 1.0
        return effects

    def estimates(self, robust: bool) -> tuple[Floats, Floats]:
        """Coefficients and their variances, in own units. Weights call for `robust` ones."""
        own, covariance = self.to_own_units, self.sandwich() if robust else self.covariance
        return own @ self.coef, np.einsum("ij,jk,ik->i", own, covariance, own)

    def refuse_redundant(self) -> None:
        for term, block in self.blocks.items():
            whole = len(block.rows) == len(block.centre) > 0 and self.free[self.places[term]].all()
            newton.refuse_collinear(np.array([whole]), [term.name])


@dataclass(frozen=True, eq=False)
class Fitter:
    """`information` scales a likelihood ratio to a chi-square, for the term of that name.

    It is under 1 where weights or imputed values make the data look richer than they are.
    """

    likelihood: Likelihood
    values: Values
    information: Mapping[str, float] = field(default_factory=dict)
    prior: Prior | None = None
    ridge: bool = False  # a normal prior with SD 1 per SD of every column

    def fit(self, terms: Sequence[Term], near: Fit | None = None, exact: bool = False) -> Fit:
        """Redundant columns get a coefficient of 0. A diverging one raises FitError."""
        known = near.blocks if near else {}
        blocks = {
            term: known.get(term) or Block.of(term, self.values, self.prior) for term in terms
        }
        Z, places = _matrix(self.likelihood, blocks), _places(self.likelihood, blocks)
        start = np.zeros(Z.shape[1])
        start[: len(self.likelihood.start)] = self.likelihood.start
        if near:
            _start_near(start, near, blocks, places)
        penalty = self._penalty(blocks)
        top: newton.Maximum[newton.Curvature] = newton.maximise(
            lambda coef: self.likelihood.at(Z, coef),
            start,
            penalty=penalty,
            tolerance=newton.EXACT if exact else newton.ROUGH,
        )
        if near and (top.diverging is not None or not top.free.all() and near.free.all()):
            return self.fit(terms, exact=exact)  # a poor start can look like either fault
        if top.diverging is not None:
            top = _on_uncorrelated_axes(self.likelihood, Z, start, top.free, penalty) or top
        if top.diverging is not None:
            # An intercept runs off only because some predictor does.
            size = [np.abs(top.coef[place]).max(initial=0) for place in places.values()]
            held = [place.start <= top.diverging < place.stop for place in places.values()]
            culprit = int(np.argmax(held if any(held) else size))
            newton.refuse_divergence(culprit, [term.name for term in terms])
        # The last Newton step is taken unchecked; what it leaves out is of the third order.
        pull = np.zeros(len(start)) if penalty is None else penalty @ top.coef
        loglik = top.at.loglik + float((top.at.score - pull) @ top.step - pull @ top.coef) / 2
        coef, covariance = top.coef + top.step, top.covariance(penalty)
        return Fit(self.likelihood, blocks, coef, covariance, top.free, loglik, penalty)

    def _penalty(self, blocks: Mapping[Term, Block]) -> Floats | None:
        if not (blocks and (self.prior or self.ridge)):
            return None
        contrasts = np.hstack([block.prior for block in blocks.values()])
        penalty = contrasts.T @ contrasts + self.ridge * np.eye(contrasts.shape[1])
        return np.pad(penalty, (len(self.likelihood.start), 0))

    def chi_square(self, larger: Fit, smaller: Fit, *names: str) -> float:
        """The likelihood ratio, 2 Δ loglik, for the named terms, which only `larger` has."""
        share = np.mean([self.information.get(name, 1.0) for name in names])
        return float(2 * max(larger.loglik - smaller.loglik, 0) * share)


def slope(likelihood: Likelihood, x: Floats, robust: bool) -> tuple[float, float]:
    """The coefficient of x alone and its variance; NaN if x is constant or separates."""
    try:
        fit = Fitter(likelihood, {"x": x}).fit([Linear(name="x")], exact=True)
        fit.refuse_redundant()
    except FitError:
        return np.nan, np.nan
    coef, variance = fit.estimates(robust)
    return float(coef[-1]), float(variance[-1])


def _on_uncorrelated_axes(
    likelihood: Likelihood, Z: Floats, start: Floats, free: Bools, penalty: Floats | None
) -> newton.Maximum[newton.Curvature] | None:
    """Nearly collinear terms, such as x and x times calendar year, need huge coefficients that
    look like divergence. On these axes only true separation does."""
    axes, triangle = np.linalg.qr(Z[:, free])
    axes, triangle = np.ascontiguousarray(axes * len(Z) ** 0.5), triangle / len(Z) ** 0.5
    back = np.linalg.pinv(triangle)
    top: newton.Maximum[newton.Curvature] = newton.maximise(
        lambda coef: likelihood.at(axes, coef),
        triangle @ start[free],
        penalty=None if penalty is None else back.T @ penalty[np.ix_(free, free)] @ back,
    )
    if top.diverging is not None or not top.free.all():
        return None
    coef, step = np.zeros((2, len(free)))
    coef[free], step[free] = (back @ np.c_[top.coef, top.step]).T
    return newton.Maximum(coef, likelihood.at(Z, coef), free, None, step)


def _matrix(likelihood: Likelihood, blocks: Mapping[Term, Block]) -> Floats:
    rows = np.vstack([likelihood.intercepts.T, *(block.rows for block in blocks.values())])
    return np.ascontiguousarray(rows.T)


def _places(likelihood: Likelihood, blocks: Mapping[Term, Block]) -> dict[Term, slice]:
    places, first = {}, len(likelihood.start)
    for term, block in blocks.items():
        places[term] = slice(first, first + len(block.rows))
        first += len(block.rows)
    return places


def _start_near(
    start: Floats, near: Fit, blocks: Mapping[Term, Block], places: Mapping[Term, slice]
) -> None:
    """A recoded predictor starts from its old curve; the others make up for a dropped one."""
    coef, new = near.coef, {term.name: term for term in blocks if term not in near.blocks}
    dropped = np.zeros(len(coef), dtype=bool)
    for old, place in near.places.items():
        if old.name in new:
            curve = coef[place] @ near.blocks[old].rows
            start[places[new[old.name]]] = blocks[new[old.name]].rows @ curve / len(curve)
        elif old not in blocks:
            dropped[place] = near.free[place]
    if dropped.any():
        spread = near.covariance[:, dropped]
        coef = coef - spread @ np.linalg.solve(spread[dropped], coef[dropped])
    count = len(near.likelihood.start)
    start[:count] = coef[:count]
    for term, place in places.items():
        if term in near.blocks:
            start[place] = coef[near.places[term]]
