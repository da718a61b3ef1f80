"""Residuals of a Cox fit, and the sandwich and the proportional-hazards test built on them."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from riskcore.core.arrays import Bools, Floats, Ints, compiled
from riskcore.models.cox.partial import Sums, moments
from riskcore.models.cox.risk_sets import RiskSets


def schoenfeld_residuals(X: Floats, sets: RiskSets, sums: Sums) -> Floats:
    """For each event row, X less its mean in the risk set (Schoenfeld 1982).

    The mean is weighted by w exp(X coef), and under Efron ties averaged over the tied events'
    terms.
    """
    return X[sets.event] - _means(sums)[sets.leave[sets.event]]


def _means(sums: Sums) -> Floats:
    whole, part, *_, events = sums.terms[:, :, None]
    return (whole * sums.at_risk[:, :-1] - part * sums.tied[:, :-1]) / np.where(events, events, 1)


def score_residuals(
    X: Floats,
    sets: RiskSets,
    weight: Floats,
    sums: Sums,
    cluster: Ints | None = None,
    clusters: int = 0,
) -> Floats:
    """Each row's or cluster's weighted share of the score. Times the covariance: the dfbetas.

    U_i = w_i integral of (X_i - mean X(t)) dM_i(t), where M_i is the row's martingale residual. The
    dfbetas' cross-product is the sandwich covariance (Lin and Wei 1989).
    """
    cluster = np.arange(len(X)) if cluster is None else cluster
    residuals = np.zeros((max(clusters, cluster.max(initial=-1) + 1), X.shape[1]))
    _add_residuals(
        *(residuals, cluster, X, weight, sets.event, sets.enter, sets.leave, sets.is_opening),
        *(sums.used, sums.risk, sums.at_risk, sums.tied, sums.terms, _means(sums)),
    )
    return residuals


@compiled
def _add_residuals(
    into: Floats,
    cluster: Ints,
    X: Floats,
    weight: Floats,
    event: Bools,
    enter: Ints,
    leave: Ints,
    is_opening: Bools,
    used: Ints,
    risk: Floats,
    at_risk: Floats,
    tied: Floats,
    terms: Floats,
    means: Floats,
) -> None:
    p, met = X.shape[1], np.zeros(at_risk.shape)  # so far: the hazard times the mean of (X, 1)
    for t in range(len(met)):
        if not is_opening[t]:
            for j in range(p + 1):
                met[t, j] = met[t - 1, j] + terms[2, t] * at_risk[t, j] - terms[3, t] * tied[t, j]
    for k, i in enumerate(used):
        own, first, t = cluster[i], enter[i], leave[i]
        hazard = met[t, p] - met[first, p]
        for j in range(p):
            into[own, j] += risk[k] * (met[t, j] - met[first, j] - hazard * X[i, j])
        if event[i]:  # under Efron's rule a tied event is only partly at risk at its own time
            for j in range(p):
                spared = terms[3, t] * at_risk[t, j] - terms[4, t] * tied[t, j]
                spared -= terms[1, t] * X[i, j]
                into[own, j] += weight[i] * (X[i, j] - means[t, j]) - risk[k] * spared


def transformed_time(
    sets: RiskSets, weight: Floats, transform: Literal["km", "identity", "log"] = "km"
) -> Floats:
    """g(t) for each slot. "km" is one minus the left-continuous Kaplan-Meier, strata pooled."""
    time = np.where(sets.is_opening, sets.time[~sets.is_opening].min(), sets.time)
    if transform != "km":
        return time if transform == "identity" else np.log(time)
    slots = len(time)
    at_risk = np.bincount(sets.enter + 1, weight, slots + 1)
    at_risk = np.cumsum(at_risk - np.bincount(sets.leave + 1, weight, slots + 1))[:-1]
    # A stratum's count at its own next event time stands in for its count in between.
    pooled = np.unique(time)
    events = np.bincount(
        np.searchsorted(pooled, time[sets.leave]), weight * sets.event, len(pooled)
    )
    exposed = np.zeros(len(pooled))
    for first, last in zip(sets.opens[:-1] + 1, sets.opens[1:], strict=True):
        exposed += np.append(at_risk[first:last], 0)[np.searchsorted(time[first:last], pooled)]
    survival = np.cumprod(1 - events / np.maximum(exposed, 1e-300))
    return 1 - np.append(1.0, survival)[np.searchsorted(pooled, time)]


def proportional_hazards_test(
    X: Floats,
    sets: RiskSets,
    weight: Floats,
    sums: Sums,
    g: Floats,
    terms: Sequence[Sequence[int]],
) -> Floats:
    """The Grambsch-Therneau test (1994), for each group of columns in `terms`.

    It is Rao's score test (1948) for adding X * g(t). With I_k the information in which each event
    time is weighted by g^k, and U the sum of w g(t) times the Schoenfeld residuals:

        V = I_2 - I_1 I_0^-1 I_1,   chi-square = U_j' (V_jj)^-1 U_j for group j

    It has a df per column; a large value speaks against proportional hazards. This is R's `cox.zph`
    since survival 3, without the paper's approximation. `sums` are those at the fit.
    """
    g = g - g.min()  # the test ignores a shift, and the sums take square roots
    residuals = schoenfeld_residuals(X, sets, sums)
    residuals *= weight[sets.event, None]
    information, across, square = (
        moments(X, sets, sums._replace(terms=sums.terms * g**power))[1][0] for power in range(3)
    )
    explained = np.linalg.solve(information, across)
    score = g[sets.leave[sets.event]] @ residuals - residuals.sum(axis=0) @ explained
    variance = square - across @ explained
    return np.array(
        [score[j] @ np.linalg.solve(variance[np.ix_(j, j)], score[j]) for j in map(list, terms)]
    )
