"""The planned visit times that lie behind the real ones."""

import numpy as np

from riskcore.core.arrays import Floats, Ints
from riskcore.core.spec import PER_YEAR

_MOST = 30
_DAY, _WEEK, _MONTH = (1 / PER_YEAR[unit] for unit in ("days", "weeks", "months"))
_STEPS = np.array([_DAY, _WEEK, 2 * _WEEK, _MONTH, 0.25, 0.5, 1, 2, 3, 5, 10])  # as protocols say


def find_waves(person: Ints, time: Floats) -> Floats:
    """The times that visits share, else those they cluster round, else an even grid."""
    later = time[time > 0]
    if not len(later):
        return np.zeros(1)
    distinct, count = np.unique(later, return_counts=True)
    common = count >= max(2, 0.01 * count.max())
    gap = _usual_gap(person, time)
    shared = common.sum() <= _MOST and count[common].sum() >= 0.98 * len(later)
    if shared and np.diff(distinct[common], prepend=0).min() >= gap / 8:
        return np.append(0, _whole_years(distinct[common]))
    peaks = _peaks(later, gap)
    if 0 < len(peaks) <= _MOST and _share_on_time(later, np.append(0, peaks)) >= 0.7:
        return np.unique([0, *_rounded(peaks)])
    last = np.quantile(later, 0.99)
    wide_enough = _STEPS[np.searchsorted(_STEPS[:-1], last / 20)]
    step = max(_STEPS[np.abs(np.log(_STEPS / gap)).argmin()], wide_enough)
    return step * np.arange(max(round(last / step), 1) + 1, dtype=float)


def _whole_years(times: Floats) -> Floats:
    """Day 730 is the wave at two years, but week 52 stays week 52."""
    in_weeks = np.allclose(times / _WEEK, (times / _WEEK).round(), rtol=0, atol=1e-6)
    halves = (2 * times).round() / 2
    near = (np.abs(halves - times) < _DAY) & (halves > 0)
    return np.unique(np.where(near & (not in_weeks), halves, times))


def _usual_gap(person: Ints, time: Floats) -> float:
    return float(np.median(np.diff(time)[np.diff(person) == 0]))


def _peaks(times: Floats, gap: float) -> Floats:
    """The middle of each cluster: a stretch at least twice as busy as the dips on either side."""
    width = max(gap / 40, times.max() / 4000)
    counts = np.bincount((times / width).astype(int), minlength=1)
    kernel = np.exp(-0.5 * (np.arange(-12, 13) / 4) ** 2)
    density = np.convolve(counts, kernel)  # bin i is at i + 12
    edges, low, high, rising = [], 0, 0, True
    for i, busy in enumerate([*density, 0]):
        if rising and busy > density[high]:
            high = i
        elif rising and busy < density[high] / 2:
            edges.append(low)
            rising, low = False, min(i, len(density) - 1)
        elif not rising and busy < density[low]:
            low = min(i, len(density) - 1)
        elif not rising and busy > 2 * density[low]:
            rising, high = True, i
    ordered = np.sort(times)
    clusters = np.split(ordered, np.searchsorted(ordered, (np.array(edges[1:]) - 12) * width))
    least = max(3, 0.01 * max(map(len, clusters)))
    return np.array([np.median(cluster) for cluster in clusters if len(cluster) >= least])


def _share_on_time(times: Floats, waves: Floats) -> float:
    """The share of visits within a quarter of a gap of a wave. Unplanned visits give a half."""
    beyond = np.append(waves, 2 * waves[-1] - waves[-2])
    position = np.interp(times, beyond, np.arange(len(beyond)))
    return float(np.mean((np.abs(position - position.round()) <= 0.25) & (times < beyond[-1])))


def _rounded(peaks: Floats) -> list[float]:
    """Each peak at the roundest time that is near it, given the room between the peaks."""
    gaps = np.diff(peaks, prepend=0)
    room = np.minimum(gaps, np.append(gaps[1:], np.inf))
    steps = np.array([1, 0.5, 0.25, _MONTH, _WEEK, _DAY])
    off_week, off_month = (np.abs(peaks - (peaks / s).round() * s).mean() for s in (_WEEK, _MONTH))
    if off_week < _DAY and off_month > 3 * _DAY:  # a protocol written in weeks
        steps = steps[-2:]
    rounded = []
    for peak, space in zip(peaks, room, strict=True):
        candidates = (peak / steps).round() * steps
        near = candidates[np.abs(candidates - peak) <= 0.2 * space]
        rounded.append(float(near[0] if len(near) else peak))
    return rounded
