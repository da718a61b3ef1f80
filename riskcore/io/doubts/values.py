"""Predictors that hold something other than what was measured at the time."""

from collections.abc import Iterator

import numpy as np

from riskcore.core.arrays import Bools, Floats
from riskcore.core.cohort import EVENT, Cohort
from riskcore.errors import CohortError
from riskcore.io.checks import as_in_file, correlation, ranks, thinned
from riskcore.io.doubts import Doubt, Fix
from riskcore.io.spec import CohortSpec, setting

_USUAL_CODES = (-9999, -999, -99, -9, -8, -1, 99, 99.9, 888, 999, 999.9, 8888, 9999, 99999)


def odd_values(cohort: Cohort, spec: CohortSpec) -> Iterator[Doubt]:
    for name, column in (cohort.markers | cohort.fixed).items():
        if name in cohort.levels:
            continue
        values = as_in_file(column, name, spec)
        if codes := missing_codes(values):
            shown = " and ".join(f"{code:g}" for code in codes)
            count = sum(int(np.isclose(values, code).sum()) for code in codes)
            yield Doubt(
                f"missing_codes:{name}",
                f"'{name}' is {shown} in {count:,} places, apart from its other values.",
                f"That looks like a code for missing. If so, add it to {setting('missing_in')}.",
                Fix(f"Read {shown} as missing", {"missing_in": {name: codes}}),
            )
        elif scales := two_scales(values):
            yield Doubt(
                f"two_scales:{name}",
                f"The values of '{name}' fall into two separate groups, round {scales[0]:.3g} "
                f"and round {scales[1]:.3g}.",
                f"If those are two units, give {setting('unit_columns')} and "
                f"{setting('unit_factors')}; if two tests, give {setting('test_name')}.",
            )


def missing_codes(values: Floats) -> list[float]:
    """A few negative whole numbers beside a positive scale, or a usual code far from the rest."""
    if len(values) < 10:
        return []
    least, most = values.min(), values.max()
    if least < 0 < most and len(below := np.unique(thinned(values[values < 0]))) <= 5:
        rest = np.unique(thinned(values[values >= 0]))
        runs_through_zero = rest[0] == 0 and below[0] == -len(below) and len(rest) <= 10
        gradual = rest[0] < 1 and len(below) > 1 and below[0] >= -len(below) - 1 and below[-1] == -1
        often = all(code >= -9 or (values == code).sum() >= 3 for code in below)
        whole, few = often and (below == below.round()).all(), (values < 0).mean() < 0.3
        if whole and few and len(rest) > 2 and not runs_through_zero and not gradual:
            return [int(code) for code in below[::-1]]
    for extreme in (least, most):
        usual = [code for code in _USUAL_CODES if np.isclose(extreme, code)]
        rest = values[values != extreme] if usual else values[:0]
        if len(rest) and np.abs(rest - extreme).min() > np.ptp(rest) / 2 > 0.5:
            return [usual[0]]
    return []


def two_scales(values: Floats) -> tuple[float, float] | None:
    """The middles of two groups that are far apart in ratio, with little between.

    The cut is Otsu's: the one that leaves least variance within the groups, on the log scale.
    """
    logs = np.sort(np.log(thinned(values[values > 0])))
    count, least = len(logs), max(10, len(logs) // 100)
    if count < 50 or count < 0.9 * len(thinned(values)):
        return None
    size = np.arange(least, count - least + 1)
    between = (logs - logs.mean()).cumsum()[size - 1] ** 2 / (size * (count - size))
    groups = np.split(logs, [size[between.argmax()]])
    if min(len(np.unique(group)) for group in groups) < 8:  # a detection limit, or a score
        return None
    low, high = (float(np.median(group)) for group in groups)
    if high - low > max(np.log(2), 2.75 * sum(group.std() for group in groups)):
        return float(np.exp(low)), float(np.exp(high))
    return None


def letter_case(cohort: Cohort, spec: CohortSpec) -> Iterator[Doubt]:
    strata = dict.fromkeys(spec.strata[:1], cohort.stratum_names)
    for name, levels in (strata | cohort.levels).items():
        if len({level.lower() for level in levels}) < len(levels):
            columns = list(spec.strata) if name not in cohort.levels else [name]
            yield Doubt(
                f"letter_case:{name}",
                f"'{name}' has categories that differ only in capital letters.",
                f"They stay apart unless it is listed under {setting('ignore_case')}.",
                Fix("Join those categories", {"ignore_case": columns}),
            )


def hindsight(cohort: Cohort, spec: CohortSpec) -> Iterator[Doubt]:
    event, visits = cohort.status == EVENT, np.bincount(cohort.person)
    baselines = {name: values[cohort.first_visit] for name, values in cohort.markers.items()}
    for name, values in (baselines | cohort.fixed).items():
        values = np.exp(values) if name in spec.log else values
        share = 0.0 if name in cohort.levels else share_that_is_end(values, cohort.end)
        if share > 0.99:
            raise CohortError(
                f"'{name}' is the length of follow-up, so it reveals the outcome. Take it out of "
                "the predictors."
            )
        if cohort.age is not None and name not in cohort.levels:  # an age at the end
            share = max(share, share_that_is_end(values - cohort.age, cohort.end))
        remedy = "If it was not known at entry, take it out: prediction would look far too good."
        if share > 0.2:
            finding = f"'{name}' gives the length of follow-up of {share:.0%} of people."
            yield Doubt(f"hindsight:{name}", finding, remedy)
        elif gives_away(values, event, cohort.end, visits):
            finding = f"'{name}' all but reveals the outcome or the length of follow-up."
            yield Doubt(f"hindsight:{name}", finding, remedy)


def share_that_is_end(values: Floats, end: Floats) -> float:
    """For how many people a value is their end in some unit, as is a time to another outcome."""
    at = thinned(np.flatnonzero((values > 0) & (end > 0)))
    if len(at) < 30:
        return 0.0
    ratio = np.log(values[at] / end[at]).round(4)
    ratios, counts = np.unique(ratio, return_counts=True)
    same = ratio == ratios[counts.argmax()]
    if len(np.unique(end[at][same])) >= 10:
        return float(same.mean())
    # If all follow-up closes at one time, the two meet only there, at the top of both.
    top = (values[at] == values[at].max()) & (end[at] == end[at].max())
    one_sided = (ratio <= ratio[top.argmax()]).all() or (ratio >= ratio[top.argmax()]).all()
    return float(top.mean()) if one_sided and len(np.unique(values[at])) > 20 else 0.0


def gives_away(values: Floats, event: Bools, end: Floats, visits: np.ndarray) -> bool:
    """Whether a person's value is too close to what happened later to have been known at entry."""
    at = thinned(np.flatnonzero(~np.isnan(values + end)))
    if len(at) < 30:
        return False
    if event.any() and not event.all() and (np.isnan(values) != event).mean() in (0, 1):
        return True  # recorded for the cases alone, or for all but them
    values, event, ranked = values[at], event[at], ranks(values[at])
    if 10 <= event.sum() <= len(at) - 10:
        separation = abs(ranked[event].mean() - ranked[~event].mean()) / len(at)  # |AUC - 0.5|
        flagged = values > values.min()
        # A yes or no that always comes with the event, or only with it, is another outcome.
        nested = (flagged >= event).all() or (flagged <= event).all()
        if separation > 0.47 or (nested and correlation(flagged, event) > 0.4):
            return True
    with_end, with_visits = (correlation(ranked, ranks(later[at])) for later in (end, visits))
    return abs(with_end) > 0.9 or with_visits > 0.95
