"""Multivariable fractional polynomials (MFP; Royston & Altman 1994, Sauerbrei & Royston 1999).

FP1 is b x^p and FP2 is b1 x^p1 + b2 x^p2, with x^0 = ln x. The closed test sets the best FP2
against nothing (4 df), a line (3 df) and the best FP1 (2 df).
"""

from collections.abc import Collection
from itertools import combinations_with_replacement, cycle, islice

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.errors import FitError
from riskcore.models.building.fitter import Fit, Fitter
from riskcore.models.building.selection import Move, Selection, p_value, protected
from riskcore.models.building.terms import Interaction, Linear, Powers, Term

POWERS = (-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0)
MAX_CYCLES = 10


def most_powers(x: Floats) -> int:
    """Two powers need six distinct values, and one needs four."""
    return int(np.searchsorted([4, 6], len(np.unique(x)), side="right"))


def best_powers(fitter: Fitter, fit: Fit, name: str, degree: int) -> Fit:
    """`fit` with the predictor as its best fractional polynomial of this degree."""
    x = fitter.values[name]
    lowest, shift = float(x.min()), 0.0
    if lowest <= 0:  # counts start at 1, and anything else a little above 0
        shift = (1.0 if (x == x.round()).all() else float(f"{np.ptp(x) / 20:.1g}")) - lowest
    others = [term for term in fit.terms if term.name != name]
    best = None
    for powers in combinations_with_replacement(POWERS, degree):
        term = Powers(name=name, powers=powers, shift=shift, lowest=lowest)
        try:
            fit = fitter.fit([*others, term], fit)
        except FitError:  # an extreme power can single out one person
            continue
        best = fit if best is None or fit.loglik > best.loglik else best
    return best or fitter.fit([*others, Linear(name=name)], fit)


def mfp(fitter: Fitter, full: Fit, alpha: float, forced: Collection[str] = ()) -> Selection:
    """Visit the terms in turn, strongest first, until a whole round changes nothing.

    The moves returned are the tests of that last round.
    """

    def strength(term: Term) -> tuple[float, float]:
        without = fitter.fit([other for other in full.terms if other is not term], full)
        chi_square = fitter.chi_square(full, without, term.name)
        return p_value(chi_square, full.df - without.df), -chi_square

    order = sorted(full.terms, key=strength)
    fit, unchanged, tests = full, 0, {}
    for term in islice(cycle(order), MAX_CYCLES * len(order)):
        chosen, tests[term] = _closed_test(fitter, fit, term, alpha, forced)
        unchanged = unchanged + 1 if set(chosen.terms) == set(fit.terms) else 1
        fit = chosen
        if unchanged == len(order):
            break
    coded = {term.name: term for term in fit.terms}
    fit = fitter.fit([coded[term.name] for term in full.terms if term.name in coded], fit)
    moves = tuple(move for own in tests.values() for move in own)
    return Selection(fit, moves, stable=unchanged == len(order))


def _closed_test(
    fitter: Fitter, fit: Fit, term: Term, alpha: float, forced: Collection[str]
) -> tuple[Fit, list[Move]]:
    """The simplest coding that the most flexible does not beat: none, a line, or one power."""
    others = [other for other in fit.terms if other.name != term.name]
    if isinstance(term, Interaction) and not {t.name for t in others}.issuperset(term.predictors):
        return fit, []
    without, plain = fitter.fit(others, fit), fitter.fit([*others, term], fit)
    degree = most_powers(fitter.values[term.name]) if isinstance(term, Linear) else 0
    flexible = best_powers(fitter, plain, term.name, degree) if degree else plain
    df = 2 * degree or plain.df - without.df
    moves = []

    def enough(simpler: Fit, than: str, df: float) -> bool:
        chi_square = fitter.chi_square(flexible, simpler, term.name)
        moves.append(Move(f"tested against {than}", term.name, chi_square, df))
        return p_value(chi_square, df) > alpha

    if term.name not in protected(others, forced) and enough(without, "leaving it out", df):
        return without, moves
    if not degree or enough(plain, "a straight line", df - 1):
        return plain, moves
    if degree == 2 and enough(single := best_powers(fitter, plain, term.name, 1), "one power", 2):
        return single, moves
    return flexible, moves
