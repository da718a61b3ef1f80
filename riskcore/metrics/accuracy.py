"""How well risks tell cases from controls, weighted for censoring.

An `_influence` function gives each person's first-order effect on its estimate, with the risks
held fixed. Influences subtract and average like the estimates, so `standard_error` serves any
paired difference. Every score is NaN where `outcomes.problem` says that it cannot be estimated.
"""

from typing import NamedTuple

import numpy as np

from riskcore.core.arrays import Floats, Ints, compiled
from riskcore.metrics.ipcw import Outcomes

THRESHOLDS = np.arange(1, 100) / 100
Z95 = 1.959963984540054


def influence_covariance(influence: Floats) -> Floats:
    """Of the estimates whose influences are the rows."""
    people = influence.shape[-1]
    return influence @ influence.T * (people / (people - 1) if people > 1 else np.nan)


def standard_error(influence: Floats) -> float:
    return float(np.sqrt(influence_covariance(influence)))


def auc(risk: Floats, outcomes: Outcomes, fold: Ints | None = None) -> float:
    """Chance that a case was given a higher risk than a control; ties count one half.

    With `fold`, only people of one fold are paired: different fits' risks do not rank together.
    """
    return _Pairs.of(risk, outcomes, fold).auc


def auc_influence(
    risk: Floats, outcomes: Outcomes, fold: Ints | None = None
) -> tuple[float, Floats]:
    """The AUC, and each person's influence on it."""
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
    def of(cls, risk: Floats, outcomes: Outcomes, fold: Ints | None) -> "_Pairs":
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


def brier(risk: Floats, outcomes: Outcomes) -> float:
    """The mean squared distance between risk and outcome."""
    if outcomes.problem:
        return np.nan
    return float(outcomes.weight @ (outcomes.case - risk) ** 2 / outcomes.total)


def brier_influence(risk: Floats, outcomes: Outcomes) -> Floats:
    share = outcomes.with_censoring(outcomes.weight * (outcomes.case - risk) ** 2)
    return (share - outcomes.sampling * brier(risk, outcomes)) / outcomes.total


class Improvement(NamedTuple):
    """Each part is positive when the new risks are the better ones."""

    events: float
    nonevents: float

    @property
    def total(self) -> float:
        return self.events + self.nonevents


def improvement(change: Floats, outcomes: Outcomes) -> Improvement:
    """The mean rise among cases, and the mean fall among controls."""
    if outcomes.problem:
        return Improvement(np.nan, np.nan)
    return Improvement(
        float(outcomes.case_weight @ change) / outcomes.cases,
        0.0 - float(outcomes.control_weight @ change) / outcomes.controls,
    )


def improvement_influence(change: Floats, outcomes: Outcomes) -> Floats:
    events, nonevents = improvement(change, outcomes)
    return outcomes.with_censoring(
        outcomes.case_weight * (change - events) / outcomes.cases
        - outcomes.control_weight * (change + nonevents) / outcomes.controls
    )


def direction(old: Floats | Ints, new: Floats | Ints) -> Floats:
    """1 where the risk rose and -1 where it fell, by more than round-off."""
    return _signs(np.subtract(new, old, dtype=float))


@compiled
def _signs(change: Floats) -> Floats:
    for i in range(len(change)):
        change[i] = 1.0 * (change[i] > 1e-12) - 1.0 * (change[i] < -1e-12)
    return change


def nri(old: Floats | Ints, new: Floats | Ints, outcomes: Outcomes) -> Improvement:
    """Continuous net reclassification improvement; the total lies between -2 and 2."""
    return improvement(direction(old, new), outcomes)


def idi(old: Floats, new: Floats, outcomes: Outcomes) -> float:
    """Integrated discrimination improvement."""
    return improvement(new - old, outcomes).total


def category(risk: Floats, cuts: Floats) -> Ints:
    """The risk category, from 0. A risk equal to a cut is in the higher one."""
    return (risk >= cuts[:, None]).sum(axis=0)


def reclassification(old: Floats, new: Floats, outcomes: Outcomes, cuts: Floats) -> Floats:
    """Weighted people by [control or case, old category, new category]."""
    k = len(cuts) + 1
    cell = (outcomes.case * k + category(old, cuts)) * k + category(new, cuts)
    return np.bincount(cell, outcomes.weight, 2 * k * k).reshape(2, k, k).astype(float)


def positives(risk: Floats, outcomes: Outcomes, thresholds: Floats) -> tuple[Floats, Floats]:
    """True and false positives per person at rising thresholds. Positive is risk >= threshold."""
    if outcomes.problem:
        return np.full(len(thresholds), np.nan), np.full(len(thresholds), np.nan)
    false, true = _weight_above(risk, outcomes.case, outcomes.weight, thresholds) / outcomes.total
    return true, false


def net_benefit(risk: Floats, outcomes: Outcomes, thresholds: Floats = THRESHOLDS) -> Floats:
    """True positives per person, less false positives weighted by the threshold's odds."""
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
