"""Backward elimination by exact likelihood ratios, without refitting every candidate."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from riskcore.models.building.fitter import Fit, Fitter
from riskcore.models.building.terms import Interaction, Term

NO_DF = 0.05  # with less, the prior and not the data decides a term, and there is nothing to test

Merit = Callable[[float, float], float]  # of a chi-square and its df; a term stays when it is >= 0


def p_value(chi_square: float, df: float) -> float:
    return float(chdtrc(df, chi_square)) if df > NO_DF else 1.0


def by_aic(chi_square: float, df: float) -> float:
    """Akaike's criterion, AIC = -2 loglik + 2 df: by how much the term lowers it."""
    return chi_square - 2 * df if df > NO_DF else -np.inf


def by_p(alpha: float) -> Merit:
    return lambda chi_square, df: alpha - p_value(chi_square, df)


class Move(NamedTuple):
    action: str
    term: str
    chi_square: float
    df: float


@dataclass(frozen=True, eq=False)
class Selection:
    fit: Fit
    moves: tuple[Move, ...] = ()
    stable: bool = True


def protected(terms: Collection[Term], forced: Collection[str]) -> set[str]:
    """A predictor stays for as long as an interaction of it does."""
    return set(forced).union(*(term.predictors for term in terms if isinstance(term, Interaction)))


def backward(
    fitter: Fitter, full: Fit, merit: Merit, forced: Collection[str] = (), retest: bool = True
) -> Selection:
    """Backward elimination: drop the weakest term until all earn their place, then give the
    dropped another chance (Royston et al. 2009)."""
    fit, moves, seen = full, [], set()
    while True:
        while found := _weakest(fitter, fit, merit, forced):
            fit, move = found
            moves.append(move)
        if fit.terms in seen:
            return Selection(fit, tuple(moves), stable=False)
        seen.add(fit.terms)
        trials = _retests(fitter, fit, full.terms) if retest else []
        best = max(trials, key=lambda trial: merit(*trial[1][2:]), default=None)
        if best is None or merit(*best[1][2:]) <= 0:
            return Selection(fit, (*moves, *(move for _, move in trials)))
        fit = best[0]
        moves.append(best[1]._replace(action="put back"))


def _retests(fitter: Fitter, fit: Fit, candidates: Sequence[Term]) -> list[tuple[Fit, Move]]:
    present, trials = {term.name for term in fit.terms}, []
    for term in candidates:
        allowed = not isinstance(term, Interaction) or present.issuperset(term.predictors)
        if term.name not in present and allowed:
            terms = [other for other in candidates if other.name in present or other is term]
            larger = fitter.fit(terms, fit)
            test = fitter.chi_square(larger, fit, term.name), larger.df - fit.df
            trials.append((larger, Move("retested, stays out", term.name, *test)))
    return trials


def _weakest(
    fitter: Fitter, fit: Fit, merit: Merit, forced: Collection[str]
) -> tuple[Fit, Move] | None:
    """The fit without the term of least merit, if that is below 0."""
    stays = protected(fit.terms, forced)
    floors = {
        term: merit(fitter.information.get(term.name, 1.0) * ratio, df)
        for term, (ratio, df) in least_ratios(fit).items()
        if term.name not in stays
    }
    least, found = 0.0, None
    for term in sorted(floors, key=floors.__getitem__):
        if floors[term] >= least:
            break
        smaller = fitter.fit([other for other in fit.terms if other is not term], fit)
        test = fitter.chi_square(fit, smaller, term.name), fit.df - smaller.df
        if merit(*test) < least:
            least, found = merit(*test), (smaller, Move("dropped", term.name, *test))
    return found


def least_ratios(fit: Fit) -> dict[Term, tuple[float, int]]:
    """For each term, a floor under the likelihood ratio for dropping it, and its df.

    Cox and logistic likelihoods are sums of log-sum-exps, whose third derivative along a move d is
    at most the second times the range of Xd. That range is at most k s, where s is the move's
    length in standard errors and k twice the largest row's. Integrating twice, the move costs at
    least 2 (exp(-k s) + k s - 1) / k^2 in deviance. No move that removes a term is shorter than
    the root of its Wald statistic.
    """
    if not fit.free.all():  # a redundant column may step in for the dropped one, at no cost
        return dict.fromkeys(fit.terms, (0.0, 0))
    Z = fit.matrix()
    k = 2 * np.sqrt(np.einsum("ij,ij->i", Z @ fit.covariance, Z).max()) or 1.0
    floors = {}
    for term, place in fit.places.items():
        coef = fit.coef[place]
        spread = fit.covariance[place, place]
        length = np.sqrt(
            coef @ (coef / spread[0] if len(coef) == 1 else np.linalg.solve(spread, coef))
        )
        floor = 2 * (np.expm1(-k * length) + k * length) / k**2
        floors[term] = 0.95 * float(floor), len(coef)  # the margin covers the fit's tolerance
    return floors
