"""Averages over the window: the years in which a prediction might be wanted.

A schedule's AUC jumps at each visit and fades until the next. So the average over all times is
taken by the midpoint rule, on pieces that are cut at the visits.
"""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.core.cohort import SAME_TIME

MAX_LANDMARKS = 40
PIECES = 10  # of the window, where visits do not cut it finer
HALVES = ((0, 0.5), (0.25, 0.75), (0.5, 1))  # first, middle and last, as shares of the window
_SAMPLED = 36  # landmarks, where there are more pieces than MAX_LANDMARKS
_RHYTHMS = np.array([2, 3, 4, 5, 6, 12, 13])[:, None]  # of schedules, in visits of the densest

Span = tuple[float, float]


def place_landmarks(
    reach: Span, cuts: Iterable[float], longest: float
) -> tuple[tuple[float, ...], tuple[Span, ...]]:
    """Landmarks, and the span of time that each stands for."""
    start, stop = reach
    if stop - start < SAME_TIME:
        return (start,), (reach,)
    inside = {round(float(cut), 9) for cut in cuts if start + 1e-6 < cut < stop - 1e-6}
    edges = [start]
    for a, b in pairwise([start, *sorted(inside), stop]):
        edges += np.linspace(a, b, max(round((b - a) / longest), 1) + 1)[1:].tolist()
    edge = np.array(edges)
    middle = (edge[:-1] + edge[1:]) / 2
    if len(middle) > MAX_LANDMARKS:
        firsts = np.linspace(0, len(middle), _SAMPLED + 1).round().astype(int)
        middle, edge = middle[_every_phase(firsts.tolist())], edge[firsts]
    return tuple(middle.round(9).tolist()), tuple(pairwise(edge.round(9).tolist()))


def _every_phase(firsts: list[int]) -> list[int]:
    """One piece of each run, so that no phase of a regular schedule is seen more than another."""
    seen, chosen = np.zeros((len(_RHYTHMS), _RHYTHMS.max())), []
    rhythm = np.arange(len(_RHYTHMS))[:, None]
    for first, beyond in pairwise(firsts):
        run = np.arange(first, beyond)
        chosen.append(int(run[seen[rhythm, run % _RHYTHMS].sum(axis=0).argmin()]))
        seen[rhythm, chosen[-1] % _RHYTHMS] += 1
    return chosen


def overlap(spans: Floats, period: Span) -> Floats:
    """How much of each span lies in the period. A period of no length takes the first span."""
    shared = np.diff(spans.clip(*period), axis=1)[:, 0]
    return shared if shared.any() else 1.0 * (np.arange(len(spans)) == 0)


def average(values: Floats, weight: Floats) -> Floats:
    """Over the last axis, the landmarks. Blank where they have under half of the weight."""
    known = np.isfinite(values)
    total = known @ weight
    total = np.where((2 * total >= weight.sum()) & (total > 0), total, np.nan)
    return np.where(known, values, 0) @ weight / total
