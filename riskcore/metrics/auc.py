"""The cumulative/dynamic AUC, with inverse probability of censoring weights (IPCW)."""

from typing import NamedTuple

import numpy as np

from riskcore.core.arrays import Floats, Ints, compiled
from riskcore.metrics.catalog import Metric
from riskcore.metrics.ipcw import IPCWOutcomes


def auc(risk: Floats, outcomes: IPCWOutcomes, fold: Ints | None = None) -> float:
    """Chance that a case was given a higher risk than a control; ties count one half.

        AUC = sum w_i w_j [I(r_i > r_j) + I(r_i = r_j) / 2] / sum w_i w_j

    over cases i and controls j, with risks r and IPCW weights w (Uno et al. 2007). People with a
    competing event are controls (Blanche, Dartigues and Jacqmin-Gadda 2013). Higher is better.

    With `fold`, only people of one fold are paired: different fits' risks do not rank together.
    """
    return _Pairs.of(risk, outcomes, fold).auc


def auc_influence(
    risk: Floats, outcomes: IPCWOutcomes, fold: Ints | None = None
) -> tuple[float, Floats]:
    """The AUC, and its influence function (Blanche, Dartigues and Jacqmin-Gadda 2013).

    A person's own part is w (weight of their rightly ranked pairs - AUC * weight of all their
    pairs) / sum w_i w_j. The part that acts through the censoring curve is added to it.
    """
    estimate, right, (cases, controls) = _Pairs.of(risk, outcomes, fold)
    if np.isnan(estimate):
        return np.nan, np.full(len(risk), np.nan)
    own = 0 if fold is None else fold
    right -= estimate * np.where(outcomes.case, controls[own], cases[own])
    return estimate, outcomes.with_censoring(outcomes.weight * right / (cases @ controls))


class _Pairs(NamedTuple):
    auc: float
    right: Floats  # for each person, the weight of the opposite group ranked rightly against them
    totals: Floats  # the weight of the cases, and of the controls, by fold

    @classmethod
    def of(cls, risk: Floats, outcomes: IPCWOutcomes, fold: Ints | None) -> "_Pairs":
        risk, cases = np.ascontiguousarray(risk), outcomes.case_rows
        cases = cases.take(risk.take(cases).argsort())
        fold = np.zeros(len(risk), np.intp) if fold is None else fold
        right, totals = _count_pairs(cases, risk, fold, outcomes.weight, outcomes.control_weight)
        weight = outcomes.weight.take(cases)  # both sums in one order, so all ties give exactly 0.5
        pairs = 0.0 if outcomes.problem else weight @ totals[1].take(fold.take(cases))
        return cls(float(weight @ right.take(cases) / pairs) if pairs else np.nan, right, totals)


@compiled
def _count_pairs(
    cases: Ints, risk: Floats, fold: Ints, weight: Floats, control_weight: Floats
) -> tuple[Floats, Floats]:
    """`cases` ascend in risk. Placing everyone among these few is quicker than sorting everyone."""
    slots, folds = len(cases) + 1, 1  # the last slot outranks everybody
    for own in fold:
        folds = max(folds, own + 1)
    level, past_ties = np.full(slots, np.inf), np.arange(slots)
    above, below = np.zeros((folds, slots)), np.zeros((folds, slots))  # above: cases from here on
    for at in range(slots - 2, -1, -1):
        level[at], above[fold[cases[at]], at] = risk[cases[at]], weight[cases[at]]
        past_ties[at] = past_ties[at + 1] if level[at + 1] == level[at] else at + 1
        for own in range(folds):
            above[own, at] += above[own, at + 1]

    # An even grid over the cases' risks lands most people within two steps of their place.
    cells, lowest = 4 * slots, level[0]
    scale = cells / (level[max(slots - 2, 0)] - lowest)

    def cell(value: float) -> int:
        place = (value - lowest) * scale
        return int(min(place, cells)) if place > 0 else 0

    before = np.zeros(cells + 2, np.intp)
    for at in range(slots - 1):
        before[cell(level[at]) + 1] += 1
    for at in range(cells + 1):
        before[at + 1] += before[at]
    found = np.empty(len(risk), np.intp)
    for i in range(len(risk)):
        low = before[cell(risk[i])]
        low += level[low] < risk[i]
        found[i] = low + (level[low] < risk[i])

    right = np.empty(len(risk))
    for i in range(len(risk)):
        low, own = found[i], fold[i]
        if level[low] < risk[i]:
            end = before[cell(risk[i]) + 1]
            while low < end:
                middle = (low + end) >> 1
                low, end = (middle + 1, end) if level[middle] < risk[i] else (low, middle)
        high = past_ties[low] if level[low] == risk[i] else low
        right[i] = (above[own, low] + above[own, high]) / 2
        below[own, low] += control_weight[i] / 2
        below[own, high] += control_weight[i] / 2
    totals = np.empty((2, folds))
    for own in range(folds):
        for at in range(1, slots):
            below[own, at] += below[own, at - 1]
        totals[0, own], totals[1, own] = above[own, 0], below[own, -1]
    for at, i in enumerate(cases):
        right[i] = below[fold[i], at]
    return right, totals


METRIC = Metric(
    "auc",
    "AUC",
    "How often someone with the event was ranked above someone without.",
    "Uno et al. 2007; Blanche, Dartigues and Jacqmin-Gadda 2013",
    lambda risk, now: auc(risk, now.outcomes, now.fold),
    influence=lambda risk, now: auc_influence(risk, now.outcomes, now.fold)[1],
    limits=(0, 1),
    difference="Gain in AUC",
    place=1,
)
