"""The Cox partial likelihood (Cox 1972) and its derivatives.

At a time with d events of mean weight m, let S be the sum of w exp(X coef) over the risk set, and E
the same over those events. With k = 0..d-1:

    loglik = sum over events of w X coef - sum over times and k of m log(S - f E)
    jump of the baseline cumulative hazard = sum over k of m / (S - f E)

Ties: f = k / d is Efron's method (1977), and f = 0 Breslow's (1974).

Each row is added to the sums at the last event time it covers and taken out before its first, so
one evaluation costs rows x columns plus one cross-product. Nothing is quadratic in rows.
"""

from typing import NamedTuple

import numpy as np

from riskcore.core.arrays import Bools, Floats, Ints, compiled, compiled_sum
from riskcore.models.cox.risk_sets import RiskSets

_CHUNK = 256  # rows of the cross-product at a time, which stay in the processor's cache


class Sums(NamedTuple):
    """What the risk sets add up to at one set of coefficients.

    At a time with d events, term k = 0..d-1 has the denominator at_risk - f * tied, where
    f = k/d (Efron) or 0 (Breslow), and the mean event weight w.
    """

    loglik: float
    observed: Floats  # per block: the events' sum of X
    hazard: Floats  # per slot: the jump in the cumulative hazard at X = 0
    used: Ints  # the rows that have a weight and meet an event
    risk: Floats  # of those: weight * exp(X coef), scaled in each block so as not to overflow
    at_risk: Floats  # per slot: sums of risk * (X, 1)
    tied: Floats  # the same over the slot's events
    terms: Floats  # rows: sums over k of w/den, w f/den, w/den^2, w f/den^2, w f^2/den^2, w


class PartialLikelihood(NamedTuple):
    loglik: float
    score: Floats
    information: Floats
    hazard: Floats
    block_scores: Floats
    block_informations: Floats


def partial_likelihood(
    X: Floats, sets: RiskSets, weight: Floats, coef: Floats, efron: bool = True
) -> PartialLikelihood:
    """X is C-ordered and roughly centred. A row of weight 0 is as good as absent.

    `coef` is one row for all blocks, or a row for each.
    """
    sums = sum_over_sets(X, sets, weight, coef, efron)
    expected, informations = moments(X, sets, sums)
    scores = sums.observed - expected
    return PartialLikelihood(
        sums.loglik, scores.sum(axis=0), informations.sum(axis=0), sums.hazard, scores, informations
    )


def sum_over_sets(
    X: Floats, sets: RiskSets, weight: Floats, coef: Floats, efron: bool = True
) -> Sums:
    each = np.empty((len(sets.blocks) - 1, X.shape[1]))
    each[:] = coef
    slots, (n, p) = len(sets.time), X.shape
    used, risk = np.empty(n + 1, np.intp), np.empty(n)
    by_slot = np.zeros((slots, p + 1)), np.zeros((slots, p + 1)), np.zeros((6, slots))
    observed, hazard = np.zeros(each.shape), np.zeros(slots)
    loglik, count = _fill_sums(
        *(observed, hazard, used, risk, *by_slot, X, weight, each, efron),
        *(sets.event, sets.enter, sets.leave, sets.is_opening, sets.blocks, sets.block_slots),
    )
    return Sums(loglik, observed, hazard, used[:count], risk[:count], *by_slot)


def moments(X: Floats, sets: RiskSets, sums: Sums) -> tuple[Floats, Floats]:
    """Per block: the mean and the variance of X in the risk set, each summed over the events."""
    return _moments(
        *(X, sets.event, sets.enter, sets.leave, sets.blocks, sets.block_slots),
        *(sums.used, sums.risk, sums.at_risk, sums.tied, sums.terms),
        *sets.running_total(sums.terms[0]),
    )


@compiled_sum
def _fill_sums(
    observed: Floats,
    hazard: Floats,
    used: Ints,
    risk: Floats,
    at_risk: Floats,
    tied: Floats,
    terms: Floats,
    X: Floats,
    weight: Floats,
    coef: Floats,
    efron: bool,
    event: Bools,
    enter: Ints,
    leave: Ints,
    is_opening: Bools,
    blocks: Ints,
    block_slots: Ints,
) -> tuple[float, int]:
    """Returns the log-likelihood, and how many rows were used."""
    p, loglik, count = X.shape[1], 0.0, 0
    arriving, events, total = np.zeros(len(hazard)), np.zeros(len(hazard)), np.zeros(p + 1)
    for b in range(len(coef)):
        begin, shift = count, 0.0
        for row in range(blocks[b], blocks[b + 1]):
            used[count] = row
            count += (weight[row] != 0) & (enter[row] != leave[row])
        for k in range(begin, count):
            i, linear = np.uintp(used[k]), 0.0
            for j in range(p):
                linear += X[i, j] * coef[b, j]
            risk[k], shift = linear, max(shift, linear)
        for k in range(begin, count):
            i, linear = np.uintp(used[k]), risk[k] - shift
            risk[k] = weight[i] * np.exp(linear)
            loglik += weight[i] * event[i] * linear

        for k in range(begin, count):
            i, r = np.uintp(used[k]), risk[k]
            first, last = np.uintp(enter[i]), np.uintp(leave[i])
            for j in range(p):
                at_risk[last, j] += r * X[i, j]
            at_risk[last, p] += r
            arriving[last] += r
            if not is_opening[first]:
                for j in range(p):
                    at_risk[first, j] -= r * X[i, j]
                at_risk[first, p] -= r
            if event[i]:
                for j in range(p):
                    tied[last, j] += r * X[i, j]
                    observed[b, j] += weight[i] * X[i, j]
                tied[last, p] += r
                events[last] += 1
                terms[5, last] += weight[i]

        peak, unshifted = 0.0, np.exp(-shift)
        for t in range(block_slots[b + 1] - 1, block_slots[b] - 1, -1):
            if is_opening[t]:
                total[:], peak = 0.0, 0.0
                continue
            peak = max(peak, total[p] + arriving[t])
            for j in range(p + 1):
                total[j] += at_risk[t, j]
            if events[t] > 0 and total[p] < 1e-7 * peak:  # a huge risk left with the digits
                total[:] = 0.0
                for k in range(begin, count):
                    if enter[used[k]] < t <= leave[used[k]]:
                        for j in range(p):
                            total[j] += risk[k] * X[used[k], j]
                        total[p] += risk[k]
                peak = float(total[p])
            for j in range(p + 1):
                at_risk[t, j] = total[j]
            parts = int(events[t]) if efron else min(int(events[t]), 1)
            for k in range(parts):
                f, w = k / parts, terms[5, t] / parts
                inverse = 1 / (total[p] - f * tied[t, p])
                loglik += w * np.log(inverse)
                terms[0, t] += w * inverse
                terms[1, t] += w * inverse * f
                terms[2, t] += w * inverse * inverse
                terms[3, t] += w * inverse * inverse * f
                terms[4, t] += w * inverse * inverse * f * f
            hazard[t] = terms[0, t] * unshifted
    return loglik if np.isfinite(loglik) else -np.inf, count


@compiled
def _moments(
    X: Floats,
    event: Bools,
    enter: Ints,
    leave: Ints,
    blocks: Ints,
    block_slots: Ints,
    used: Ints,
    risk: Floats,
    at_risk: Floats,
    tied: Floats,
    terms: Floats,
    high: Floats,
    low: Floats,
) -> tuple[Floats, Floats]:
    """The variance is the rows' second moments less the squared means. Both are cross-products
    of roots, which gather in `roots`."""
    p, count = X.shape[1], len(blocks) - 1
    expected, variance = np.zeros((count, p)), np.zeros((count, p, p))
    roots, k = np.empty((p, _CHUNK + 8)), 0  # a power of two would crowd one line of the cache
    for b in range(count):
        while k < len(used) and used[k] < blocks[b + 1]:
            filled = 0
            while filled < _CHUNK and k < len(used) and used[k] < blocks[b + 1]:
                i = np.uintp(used[k])
                first, last = np.uintp(enter[i]), np.uintp(leave[i])
                met = (high[last] - high[first]) + (low[last] - low[first])
                root = np.sqrt(max(risk[k] * (met - event[i] * terms[1, last]), 0.0))
                for j in range(p):
                    roots[j, np.uintp(filled)] = root * X[i, j]
                filled, k = filled + 1, k + 1
            _add_cross_product(variance[b], roots, filled, 1.0)

        t = block_slots[b]
        while t < block_slots[b + 1]:
            filled = 0
            while filled < _CHUNK and t < block_slots[b + 1]:
                if terms[2, t] > 0:
                    whole = np.sqrt(terms[2, t])
                    part = terms[3, t] / whole
                    for j in range(p):
                        expected[b, j] += terms[0, t] * at_risk[t, j] - terms[1, t] * tied[t, j]
                        roots[j, filled] = whole * at_risk[t, j] - part * tied[t, j]
                    filled += 1
                    if terms[4, t] > part * part:
                        rest = np.sqrt(terms[4, t] - part * part)
                        for j in range(p):
                            roots[j, filled] = rest * tied[t, j]
                        filled += 1
                t += 1
            _add_cross_product(variance[b], roots, filled, -1.0)
    return expected, variance


@compiled_sum
def _add_cross_product(into: Floats, roots: Floats, filled: int, sign: float) -> None:
    """Two rows by four at a time, so that each number read is used more than once."""
    last = len(roots) - 1
    for j in range(0, last + 1, 2):
        x, y = roots[j], roots[min(j + 1, last)]
        for k in range(0, min(j + 1, last) + 1, 4):
            a, b = roots[k], roots[min(k + 1, last)]
            c, d = roots[min(k + 2, last)], roots[min(k + 3, last)]
            xa = xb = xc = xd = ya = yb = yc = yd = 0.0
            for i in range(filled):
                xa, xb, xc, xd = (
                    xa + x[i] * a[i],
                    xb + x[i] * b[i],
                    xc + x[i] * c[i],
                    xd + x[i] * d[i],
                )
                ya, yb, yc, yd = (
                    ya + y[i] * a[i],
                    yb + y[i] * b[i],
                    yc + y[i] * c[i],
                    yd + y[i] * d[i],
                )
            for cell, total in enumerate((xa, xb, xc, xd, ya, yb, yc, yd)):
                row, column = j + cell // 4, k + cell % 4
                if column <= row <= last:
                    into[column, row] = into[row, column] = into[row, column] + sign * total
