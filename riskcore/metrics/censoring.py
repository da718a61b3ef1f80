"""Who is followed for how long: the groups whose follow-up ends in its own way.

IPCW uses a Kaplan-Meier censoring curve stratified by these groups. The rules that form them are
riskcore's own.
"""

from dataclasses import dataclass

import numpy as np

from riskcore.core.arrays import Floats, Ints
from riskcore.core.cohort import CENSORED, Cohort

SMALL_GROUP = 50  # people; with fewer, chance alone may leave none of them at the horizon
_CUT_OFF = 5  # people censored at one last time show that follow-up was cut there
_GRACE = 0.001  # of the follow-up, so that 3,650 days count as ten years
_MOST_BANDS = 10


@dataclass(frozen=True, eq=False)
class Censoring:
    group: Ints | None  # each has its own censoring curve; None if all share one
    names: tuple[str, ...]
    known_until: Floats  # the end of follow-up, but just past it for those cut off event-free

    @classmethod
    def of(cls, cohort: Cohort) -> "Censoring":
        """A group per stratum and band of `ends_differ_by`. Small groups are put together."""
        if cohort.stratum is None and not cohort.ends_differ_by:
            return cls(None, (), _past_the_cut(cohort.end, cohort.status))
        cell = np.zeros(len(cohort), np.intp) if cohort.stratum is None else cohort.stratum
        for name in cohort.ends_differ_by:
            band = _bands(cohort, name)
            cell = _numbered(cell * (band.max() + 1) + band)
        group = _without_small(_numbered(cell), cohort.end)
        known_until, names = cohort.end.copy(), []
        for rows in np.split(np.argsort(group, kind="stable"), np.bincount(group).cumsum()[:-1]):
            known_until[rows] = _past_the_cut(cohort.end[rows], cohort.status[rows])
            main = rows[cell[rows] == np.bincount(cell[rows]).argmax()]
            names.append(_name(cohort, main) if 2 * len(main) > len(rows) else "some small groups")
        return cls(group, tuple(names), known_until)


def _numbered(values: np.ndarray) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def _column(cohort: Cohort, name: str) -> Floats:
    return cohort.age if cohort.age is not None and name == cohort.age_name else cohort.fixed[name]


def _has_few_values(cohort: Cohort, name: str) -> bool:
    return name in cohort.levels or len(np.unique(_column(cohort, name))) <= _MOST_BANDS


def _bands(cohort: Cohort, name: str) -> Ints:
    """Each value of a predictor that has few, and else equal parts of its range of people."""
    values = _column(cohort, name)
    if _has_few_values(cohort, name):
        return _numbered(values)
    count = int(np.clip(len(values) // (2 * SMALL_GROUP), 2, _MOST_BANDS))
    edges = np.nanquantile(values, np.arange(1, count) / count)
    return _numbered(np.where(np.isnan(values), -1, np.searchsorted(edges, values)))


def _without_small(cell: Ints, end: Floats) -> Ints:
    """Cells join only others that last as long, or they would stand in for an ended study."""
    size, last = np.bincount(cell), np.zeros(cell.max() + 1)
    np.maximum.at(last, cell, end)
    small, group = size < SMALL_GROUP, np.arange(len(size))
    ended_by_then = np.searchsorted(np.sort(end), last, side="right") / len(end)
    early = small & (ended_by_then**size < 1e-3)  # too early to be chance
    in_turn = np.flatnonzero(early)[last[early].argsort(kind="stable")]
    group[in_turn] = len(size) + (size[in_turn].cumsum() - size[in_turn]) // SMALL_GROUP
    rest, longest = small & ~early, int((last * ~small).argmax())
    joins = size[rest].sum() < SMALL_GROUP and last[rest].max(initial=0) <= last[longest]
    group[rest] = longest if joins and not small[longest] else -1
    return _numbered(group)[cell]


def _past_the_cut(end: Floats, status: Ints) -> Floats:
    """Whoever is censored where follow-up is cut is a known control for a horizon there."""
    censored, cut = status == CENSORED, end.max(initial=0)
    if np.count_nonzero(censored & (end == cut)) < _CUT_OFF:  # a few may have slipped past it
        times, heap = np.unique(end[censored], return_counts=True)
        beyond = len(end) - np.searchsorted(np.sort(end), times, side="right")
        if not len(cuts := times[heap >= np.maximum(10 * beyond, _CUT_OFF)]):
            return end
        cut = cuts[0]
    return end + _GRACE * cut * (censored & (end == cut))


def _name(cohort: Cohort, people: Ints) -> str:
    parts = [] if cohort.stratum is None else [cohort.stratum_names[cohort.stratum[people[0]]]]
    for name in cohort.ends_differ_by:
        values, levels = _column(cohort, name)[people], cohort.levels.get(name)
        low, high = values.min(), values.max()
        if not _has_few_values(cohort, name):  # an exact end would be some person's
            step = 10 ** np.floor(np.log10(np.nanstd(_column(cohort, name)) / 3))
            low, high = np.floor(low / step) * step, np.ceil(high / step) * step
        shown = f"{low:g}" if low == high else f"{low:g} to {high:g}"
        shown = "unknown" if np.isnan(low) else levels[int(low)] if levels else shown
        parts.append(f"{name} = {shown}")
    return f"'{', '.join(parts)}'"


def ends_differ_by(cohort: Cohort) -> tuple[str, ...]:
    """Age or fixed predictors, such as a study's name, that clearly decide who is censored when.

    By log-rank counts, some band has far more or far fewer censored than its share.

    With O censored in a band, and E the sum of the pooled Nelson-Aalen hazard of censoring at its
    people's ends: |O - E| > 4 sqrt(E), and O / E or E / O is over 1.5 (2 for bands of a range).
    """
    names = [*([] if cohort.age is None else [cohort.age_name]), *cohort.fixed]
    if not names:
        return ()
    at, censored = _numbered(cohort.end), cohort.status == CENSORED
    at_risk = np.bincount(at)[::-1].cumsum()[::-1]
    expected = np.cumsum(np.bincount(at, censored) / at_risk)[at]

    def decides(name: str) -> bool:
        # The outer tenth of a range differs more easily than half of the people do.
        band, far = _bands(cohort, name), 1.5 if _has_few_values(cohort, name) else 2.0
        seen, due = np.bincount(band, censored), np.bincount(band, expected)
        clear = (np.abs(seen - due) > 4 * np.sqrt(due)) & (np.bincount(band) >= SMALL_GROUP)
        return bool((clear & ((seen > far * due) | (due > far * seen))).any())

    return tuple(filter(decides, names))
