"""Which one of a person's values stands for a wave."""

from weakref import WeakKeyDictionary

import numpy as np

from riskcore.core.arrays import Bools, Floats, Ints
from riskcore.core.cohort import SAME_TIME, Cohort

_EARLY = (1, 1 / 2, 1 / 4, 1 / 8)  # how early a wave may open, in half gaps before its time
_chosen: WeakKeyDictionary[Cohort, dict[str, Floats]] = WeakKeyDictionary()


def one_value_per_wave(cohort: Cohort, marker: str) -> Floats:
    """The value at entry, and each person's first after a later wave opens. The rest are NaN.

    Taking the nearest one would need a look ahead.
    """
    if cohort.one_visit_per_wave:
        return cohort.markers[marker]
    known = _chosen.setdefault(cohort, {})
    if marker not in known:
        values = cohort.markers[marker]
        kept = np.append(cohort.first_visit, _firsts(cohort, ~np.isnan(values)))
        own = np.full(len(values), np.nan)
        own[kept] = values[kept]
        known[marker] = own
    return known[marker]


def _firsts(cohort: Cohort, measured: Bools) -> Ints:
    """Each wave opens at the time that brings its values nearest to plan, over the whole cohort.

    A missed value counts as a whole gap off. With one visit each, that is halfway from the wave
    before; where people come often, it is shortly before the wave.
    """
    waves, count = cohort.waves, len(cohort.waves)
    rows = np.flatnonzero(measured & (cohort.wave > 0))
    wave, person, gap = cohort.wave[rows], cohort.person[rows], np.diff(waves, prepend=-1)
    off, due = cohort.time[rows] - waves[wave], cohort.end[person] > waves[wave]
    options, merits = [], []
    for early in _EARLY:
        own = np.flatnonzero(off >= -early * gap[wave] / 2 - SAME_TIME)
        own = own[np.diff(person[own] * count + wave[own], prepend=-1) > 0]
        options.append(own)
        merits.append(np.bincount(wave[own], (due * (gap[wave] - np.abs(off)))[own], count))
    best = np.argmax(np.round(merits, 6), axis=0)
    return rows[np.concatenate([own[best[wave[own]] == k] for k, own in enumerate(options)])]


def attendance(cohort: Cohort) -> Floats:
    """At each wave, the share who came of those who were still followed."""
    weight = np.ones(len(cohort)) if cohort.weight is None else cohort.weight
    count, wave, person = len(cohort.waves), cohort.wave, cohort.person
    first = np.diff(person * count + wave, prepend=-1) > 0
    still = cohort.end[person] > cohort.waves[wave]
    came = np.bincount(wave, weight[person] * (first & still), count)
    left = np.bincount(np.searchsorted(cohort.waves, cohort.end), weight, count + 1)
    followed = left[::-1].cumsum()[::-1][1:]
    return np.divide(came, followed, out=np.ones(count), where=followed > 0)


def held_at(cohort: Cohort) -> Floats:
    """When each wave took place on average. That is its planned time, unless it was well off."""
    waves, visits = cohort.waves, np.bincount(cohort.wave, minlength=len(cohort.waves))
    off = np.bincount(cohort.wave, cohort.time - waves[cohort.wave], len(waves)) / visits.clip(1)
    gap = np.diff(waves, prepend=-np.inf)
    return np.where(np.abs(off) > 0.025 * gap, waves + off, waves)
