"""Penalised splines in a Cox model: the penalty that gives a term its df, and the df by AIC.

A P-spline (Eilers and Marx 1996) maximises loglik - lambda / 2 * the sum of the squared second
differences of its coefficients.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.models import newton
from riskcore.models.cox.partial import partial_likelihood
from riskcore.models.cox.risk_sets import RiskSets
from riskcore.models.splines import PSpline

MAX_DF = 5
_CLOSE_DF = 0.05  # R settles for 0.1


@dataclass(frozen=True, eq=False)
class Term:
    spline: PSpline | None  # None for a straight line
    columns: Floats
    coef: Floats
    strength: float = 0.0  # lambda


@dataclass(frozen=True, eq=False)
class Smoothed:
    terms: Sequence[Term]
    df: Floats  # effective, per term
    loglik: float
    penalty: Floats

    def aic(self, reuse: float = 1.0) -> float:
        """Akaike's criterion, -2 loglik / reuse + 2 df; lower is better.

        `reuse` is how many times the rows count the average event.
        """
        return float(-2 * self.loglik / reuse + 2 * self.df.sum())


def straight(X: Floats, coef: Floats) -> list[Term]:
    """Each column as a straight line."""
    return [Term(None, X[:, j : j + 1], coef[j : j + 1]) for j in range(len(coef))]


def bend(term: Term, spline: PSpline, x: Floats, events: float) -> Term:
    """The term as this spline of `x`, starting from the curve that it has now."""
    grid = np.linspace(spline.low, spline.high, 40)
    curve = (grid[:, None] if term.spline is None else term.spline(grid)) @ term.coef
    coef = np.linalg.lstsq(np.c_[np.ones(40), spline(grid)], curve)[0][1:].astype(float)
    return Term(spline, spline(x), coef, term.strength or events / 100)


def choose_df(
    X: Floats,
    sets: RiskSets,
    weight: Floats,
    coef: Floats,
    ranges: dict[int, tuple[float, float]],
    reuse: float,
) -> Smoothed:
    """One pass over the columns in `ranges`, giving each the df from 1 to 5 of lowest AIC.

    The others keep the df they have so far. `coef` is the fit with straight lines.
    """
    best = fit_smooth(sets, weight, straight(X, coef))
    events = float(weight @ sets.event)
    for j, (low, high) in ranges.items():
        x, latest = np.ascontiguousarray(X[:, j]), best
        for df in range(2, MAX_DF + 1):
            terms = list(latest.terms)
            terms[j] = bend(terms[j], PSpline(low, high, df), x, events)
            latest = fit_smooth(sets, weight, terms)
            best = min(best, latest, key=lambda fit: fit.aic(reuse))
    return best


def fit_smooth(sets: RiskSets, weight: Floats, terms: Sequence[Term]) -> Smoothed:
    """Fit, and adjust each spline's penalty until its effective df is the one asked for."""
    X = np.ascontiguousarray(np.hstack([term.columns for term in terms]))
    derivatives = partial(partial_likelihood, X, sets, weight)
    edges = np.cumsum([0, *(len(term.coef) for term in terms)])
    spans = [slice(a, b) for a, b in zip(edges, edges[1:], strict=False)]
    target = np.array([term.spline.df if term.spline else 0 for term in terms])
    strength = np.array([term.strength for term in terms])
    rough = np.zeros((edges[-1], edges[-1]))
    for term, span in zip(terms, spans, strict=True):
        if term.spline:
            rough[span, span] = term.spline.roughness()

    coef = np.concatenate([term.coef for term in terms])
    at, settled = derivatives(coef), False
    for _ in range(60):
        penalty = rough * np.repeat(strength, np.diff(edges))
        df, slope = _effective_df(at.information, penalty, spans)
        miss = np.where(target > 0, df - target, 0)
        if np.abs(miss).max() > _CLOSE_DF:
            step = np.clip(miss / np.maximum(slope, 0.05), -2, 2)
            strength, settled = np.clip(strength * np.exp(step), 1e-4, 1e12) * (target > 0), False
        elif settled:
            break
        else:
            top = newton.maximise(derivatives, coef, penalty=penalty, tolerance=0.01, at=at)
            coef, at, settled = top.coef, top.at, True
    fitted = [
        Term(term.spline, term.columns, coef[span], float(value))
        for term, span, value in zip(terms, spans, strength, strict=True)
    ]
    # A df that these data cannot carry must not win the search.
    return Smoothed(fitted, df, at.loglik if settled else -np.inf, penalty)


def _effective_df(
    information: Floats, penalty: Floats, spans: Sequence[slice]
) -> tuple[Floats, Floats]:
    """Gray's (1992) df of each term, and about how fast it falls with the log of its penalty.

    df_j = trace((V_jj)^-1 (V I V)_jj), with I the information and V = (I + penalty)^-1.
    """
    inverse = np.linalg.inv(information + penalty + 1e-9 * np.eye(len(penalty)))
    sampling = inverse @ information @ inverse
    shares = [np.linalg.solve(inverse[span, span], sampling[span, span]) for span in spans]
    df = np.array([share.trace() for share in shares])
    return df, df - [np.vdot(share, share.T) for share in shares]
