"""Signs that an imported cohort is not what its owner thinks it is."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from riskcore.core.arrays import Bools, Floats
from riskcore.core.cohort import EVENT, Cohort
from riskcore.core.spec import duration
from riskcore.io.spec import CohortSpec, setting

FEW_EVENTS = 20
_SAMPLE = 50_000  # values enough to judge a column by
_USUAL_CODES = (-9999, -999, -99, -9, -8, -1, 99, 99.9, 888, 999, 999.9, 8888, 9999, 99999)


def cautions(cohort: Cohort, spec: CohortSpec) -> Iterator[str]:
    if spec.log:
        yield f"Analysed as natural logarithms: {', '.join(spec.log)}."
    for name, values in (cohort.markers | cohort.fixed).items():
        if name not in cohort.levels:
            yield from _implausible(name, as_in_file(values, name, spec))
        elif len({level.casefold() for level in cohort.levels[name]}) < len(cohort.levels[name]):
            yield f"'{name}' has categories that differ only in capital letters. They stay apart."
    if cohort.age is not None and (odd := (cohort.age < 0) | (cohort.age > 110)).any():
        yield (
            f"Age at entry is below 0 or above 110 for {odd.sum():,} people. If it is centred, or "
            "is not in years, it will do as a predictor but not as a time scale."
        )
    yield from _identical(cohort.markers)
    yield from _identical(cohort.fixed)
    if spec.has_outcome:
        yield from _about_outcome(cohort)
    if spec.sampling != "whole_cohort":
        yield f"This is a {spec.sampling.replace('_', '-')} sample, weighted by '{spec.weight}'."


def as_in_file(values: Floats, name: str, spec: CohortSpec) -> Floats:
    """The values that are present, with any logarithm undone."""
    present = values[~np.isnan(values)]
    return np.exp(present) if name in spec.log else present


def _thinned(values: np.ndarray) -> np.ndarray:
    return values[:: len(values) // _SAMPLE + 1]


def _implausible(name: str, values: Floats) -> Iterator[str]:
    if len(values) < 10:
        return
    least, most = values.min(), values.max()
    if least == most:
        yield f"'{name}' is {least:g} for everyone, so it cannot predict anything."
        return
    for extreme in (least, most):
        if np.isclose(extreme, _USUAL_CODES).any():
            rest = values[values != extreme]
            if np.abs(rest - extreme).min() > np.ptp(rest) / 2 > 0.5:
                yield (
                    f"'{name}' is {extreme:g} in {len(values) - len(rest):,} places, far from its "
                    f"other values. If that means missing, add it to {setting('missing')}."
                )
                return
    low, high = np.quantile(_thinned(values), [0.02, 0.98], method="nearest")
    # Positive values are judged by ratios, as a skewed marker has a long tail of real values.
    floor, ceiling = low - 5 * (high - low), high + 5 * (high - low)
    if low > 0:
        ratio = max((high / low) ** 1.5, 3)
        ceiling = high * ratio
        floor = low / ratio if low > high / 10 else floor  # else zero is nothing strange
    odd = (values < floor) | (values > ceiling)
    if high > low and odd.any():
        yield (
            f"'{name}' runs from {least:.5g} to {most:.5g}, with {odd.sum():,} implausibly far "
            f"from the usual {low:.4g} to {high:.4g}. They were kept: check them, as one such "
            "value can sway a model."
        )


def _identical(columns: dict[str, Floats]) -> Iterator[str]:
    for (one, a), (other, b) in combinations(columns.items(), 2):
        if (np.abs(a[:1000] - b[:1000]) > 0).any():
            continue
        both = ~np.isnan(a - b)
        if both.sum() >= 10 and (a[both] == b[both]).mean() > 0.999:
            yield (
                f"'{one}' and '{other}' are identical where both are present. One may be a copy "
                "of the other: choose only one."
            )


def _about_outcome(cohort: Cohort) -> Iterator[str]:
    event = cohort.status == EVENT
    if event.sum() < FEW_EVENTS:
        yield f"With only {event.sum()} events, any model or comparison will be very uncertain."
    if 0 < (last := cohort.time.max()) < 0.02 * np.median(cohort.end):
        yield (
            f"All visits fall in the first {duration(last)} of follow-up. Check that visit times "
            "and the end of follow-up are in the same unit."
        )
    visits = np.bincount(cohort.person)
    baselines = {name: values[cohort.first_visit] for name, values in cohort.markers.items()}
    for name, values in (baselines | cohort.fixed).items():
        if gives_away(values, event, cohort.end, visits):
            yield (
                f"'{name}' all but reveals the outcome or the length of follow-up. If it was not "
                "known at entry, take it out: it would make prediction look far too good."
            )


def gives_away(values: Floats, event: Bools, end: Floats, visits: np.ndarray) -> bool:
    """Whether a person's value is too close to what happened later to have been known at entry."""
    at = _thinned(np.flatnonzero(~np.isnan(values + end)))
    if len(at) < 30:
        return False
    if event.any() and not event.all() and (np.isnan(values) != event).mean() in (0, 1):
        return True  # recorded for the cases alone, or for all but them
    values, event, ranks = values[at], event[at], _ranks(values[at])
    if 10 <= event.sum() <= len(at) - 10:
        separation = abs(ranks[event].mean() - ranks[~event].mean()) / len(at)  # |AUC - 0.5|
        flagged = values > values.min()
        # A yes or no that always comes with the event, or only with it, is another outcome.
        nested = (flagged >= event).all() or (flagged <= event).all()
        if separation > 0.47 or (nested and correlation(flagged, event) > 0.4):
            return True
    with_end, with_visits = (correlation(ranks, _ranks(later[at])) for later in (end, visits))
    return abs(with_end) > 0.9 or with_visits > 0.95


def _ranks(values: np.ndarray) -> Floats:
    _, level, count = np.unique(values, return_inverse=True, return_counts=True)
    return (count.cumsum() - count / 2)[level]


def correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Over the pairs that are present; 0 where either does not vary."""
    both = np.isfinite(a) & np.isfinite(b)
    varied = both.any() and a[both].std() > 0 and b[both].std() > 0
    return float(np.corrcoef(a[both], b[both])[0, 1]) if varied else 0.0


def immortal_time(entry: Floats, end: Floats) -> Iterator[str]:
    """Entry and end are on the file's own scale, where a rule for inclusion would show."""
    if len(end) >= 200:
        safe = (end.min() - entry).clip(min=0).sum() / (end - entry).sum()
        if safe > 0.2 and np.ptp(entry) > 0:
            yield (
                f"{safe:.0%} of the time at risk comes before anyone's follow-up ends. If people "
                "had to survive until some age or date to be included, that time is immortal: "
                f"give that age or date as {setting('entry')}."
            )
