"""Notes on an imported cohort that its readers should have. They hold nothing up."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.core.cohort import EVENT, Cohort
from riskcore.io.spec import CohortSpec, setting

FEW_EVENTS = 20
_SAMPLE = 50_000  # values enough to judge a column by


def cautions(cohort: Cohort, spec: CohortSpec) -> Iterator[str]:
    if spec.log:
        yield f"Analysed as natural logarithms: {', '.join(spec.log)}."
    for name, values in (cohort.markers | cohort.fixed).items():
        if name not in cohort.levels:
            yield from _implausible(name, as_in_file(values, name, spec))
    if cohort.age is not None and (cohort.age < 0).mean() > 0.1:
        yield "Age at entry seems to be centred: it will do as a predictor, not as a time scale."
    yield from _identical(cohort.markers)
    yield from _identical(cohort.fixed)
    if spec.has_outcome and (events := (cohort.status == EVENT).sum()) < FEW_EVENTS:
        yield f"With only {events} events, any model or comparison will be very uncertain."
    if spec.sampling != "whole_cohort":
        yield f"This is a {spec.sampling.replace('_', '-')} sample, weighted by '{spec.weight}'."


def as_in_file(values: Floats, name: str, spec: CohortSpec) -> Floats:
    """The values that are present, with any logarithm undone."""
    present = values[~np.isnan(values)]
    return np.exp(present) if name in spec.log else present


def thinned(values: np.ndarray) -> np.ndarray:
    return values[:: len(values) // _SAMPLE + 1]


def _implausible(name: str, values: Floats) -> Iterator[str]:
    if len(values) < 10:
        return
    least, most = values.min(), values.max()
    if least == most:
        yield f"'{name}' is {least:g} for everyone, so it cannot predict anything."
        return
    low, high = np.quantile(thinned(values), [0.02, 0.98], method="nearest")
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


def ranks(values: np.ndarray) -> Floats:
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
