"""Net benefit, as in decision curve analysis, with IPCW."""

import numpy as np

from riskcore.core.arrays import Floats, compiled
from riskcore.metrics.catalog import Metric, Scoring
from riskcore.metrics.ipcw import IPCWOutcomes

THRESHOLDS = np.arange(1, 100) / 100


def positives(risk: Floats, outcomes: IPCWOutcomes, thresholds: Floats) -> tuple[Floats, Floats]:
    """True and false positives per person at rising thresholds. Positive is risk >= threshold."""
    if outcomes.problem:
        return np.full(len(thresholds), np.nan), np.full(len(thresholds), np.nan)
    false, true = _weight_above(risk, outcomes.case, outcomes.weight, thresholds) / outcomes.total
    return true, false


def net_benefit(risk: Floats, outcomes: IPCWOutcomes, thresholds: Floats = THRESHOLDS) -> Floats:
    """True positives per person, less false positives weighted by the threshold's odds.

    NB(p) = TP / n - FP / n * p / (1 - p) at threshold p (Vickers and Elkin 2006; for censored
    outcomes Vickers et al. 2008). Here TP and FP are the IPCW weights of the cases and of the
    controls with risk >= p. Higher is better.
    """
    true, false = positives(risk, outcomes, thresholds)
    return true - false * thresholds / (1 - thresholds)


@compiled
def _weight_above(risk: Floats, case: np.ndarray, weight: Floats, thresholds: Floats) -> Floats:
    k = len(thresholds)
    # A look-up by thousandths lands next to the right threshold, with no binary search.
    near, at = np.zeros(1001, dtype=np.intp), 0
    for step in range(1001):
        while at < k and thresholds[at] < (step - 1) / 1000:
            at += 1
        near[step] = at
    binned = np.zeros((2, k + 1))
    for i in range(len(risk)):
        at = near[int(min(risk[i], 1.0) * 1000)] if risk[i] > 0 else 0
        while at < k and thresholds[at] <= risk[i]:
            at += 1
        binned[1 if case[i] else 0, at] += weight[i]
    above = np.empty((2, k))
    for group in range(2):
        total = 0.0
        for at in range(k, 0, -1):
            total += binned[group, at]
            above[group, at - 1] = total
    return above


def net_benefit_influence(threshold: float, risk: Floats, now: Scoring) -> Floats:
    """At one threshold. It leaves out the refit, so intervals that are shown use the bootstrap."""
    outcomes, odds = now.outcomes, threshold / (1 - threshold)
    own = (outcomes.case_weight - odds * outcomes.control_weight) * (risk >= threshold)
    mean = own.sum() / outcomes.total
    return (outcomes.with_censoring(own) - outcomes.sampling * mean) / outcomes.total


METRIC = Metric(
    "net_benefit",
    "Net benefit",
    "Events found by acting at each threshold, less the harm of false alarms.",
    "Vickers and Elkin 2006; Vickers et al. 2008",
    lambda risk, now, thresholds: net_benefit(risk, now.outcomes, thresholds),
    "curve",
    place=7,
)
