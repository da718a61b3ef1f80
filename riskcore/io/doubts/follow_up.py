"""Follow-up and ages that no one has, and clocks that do not agree."""

from collections.abc import Iterator

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.core.cohort import CENSORED, EVENT, Cohort
from riskcore.core.spec import PER_YEAR, duration
from riskcore.errors import CohortError
from riskcore.io.checks import correlation, ranks, thinned
from riskcore.io.doubts import Doubt, Fix
from riskcore.io.doubts.values import missing_codes
from riskcore.io.spec import CohortSpec, setting

LONGEST_LIFE = 125  # years
OLDEST = 115  # a cohort may hold someone older, but hardly ever does
_LONGEST_STUDY = 80
_ENOUGH = 20  # people to judge by


def nobody_censored(cohort: Cohort, spec: CohortSpec) -> Iterator[Doubt]:
    if len(cohort) >= _ENOUGH and (cohort.status != CENSORED).all():
        some = "the event" if (cohort.status == EVENT).all() else "the event or a competing event"
        yield Doubt(
            "nobody_censored",
            f"All {len(cohort):,} people had {some}.",
            "If the table of people lists only the cases, risks are far too high: take a table "
            f"that lists everyone. Otherwise check {setting('event_codes')}.",
        )


def code_for_no_end(cohort: Cohort, spec: CohortSpec) -> Iterator[Doubt]:
    if spec.time_unit == "date" and not spec.end_unit:
        return
    written = cohort.end * (PER_YEAR[spec.end_unit] if spec.end_unit else spec.per_year)
    for code in missing_codes(written.round(6)):
        yield Doubt(
            "code_for_end",
            f"'{spec.end_time}' is {code:g} for some people, far from its other values.",
            f"If that means unknown, add it to {setting('missing_in')}.",
            Fix(f"Read {code:g} as unknown", {"missing_in": {spec.end_time: [code]}}),
        )


def impossible_lives(cohort: Cohort, spec: CohortSpec) -> Iterator[Doubt]:
    if spec.end_time and (long := cohort.end > _LONGEST_STUDY).any():
        yield Doubt(
            "long_follow_up",
            f"{long.sum():,} people are followed for over {_LONGEST_STUDY} years.",
            f"Check {setting('time_unit')} and {setting('entry')}.",
        )
    if cohort.age is None or np.isnan(cohort.age).all():
        return
    age, known = cohort.age, int((~np.isnan(cohort.age)).sum())
    below, above = int((age < 0).sum()), int((age > OLDEST).sum())
    if spec.birth_date and below:
        raise CohortError(
            f"{below:,} people enter before their birth in '{spec.birth_date}'. Check that "
            f"column and {setting('entry')}; for two-digit years, {setting('last_year')}."
        )
    centred = below > 0.1 * known
    if above or (below and not centred):
        yield Doubt(
            "ages",
            f"Age at entry is below 0 or above {OLDEST} for {above + below:,} people.",
            f"Ages are read as years. List any code for an unknown age under "
            f"{setting('missing_in')}; an age in other units can be a fixed predictor.",
        )
    last = (age + cohort.end)[(age >= 0) & (age <= OLDEST)]
    if centred or above > 0.1 * known or not spec.end_time:
        return
    if (beyond := int((last > LONGEST_LIFE).sum())) >= max(0.05 * known, 5):
        raise CohortError(
            f"Read as {spec.end_unit or spec.time_unit}, follow-up takes {beyond:,} people past "
            f"the age of {LONGEST_LIFE}. Check {setting('time_unit')} and {setting('age')}."
        )
    if old := int((last > OLDEST).sum()):
        yield Doubt(
            "ages_at_end",
            f"{old:,} people are over {OLDEST} years old at the end of their follow-up.",
            f"Check {setting('time_unit')}, and whether their deaths are missing from the file.",
        )


def visits_too_early(last: Floats, end: Floats) -> bool:
    """Whether people's last visits look as if they were in a larger unit than their ends.

    Then nobody's visits come near their end, and yet those who end sooner have fewer of them.
    """
    at = thinned(np.flatnonzero((last > 0) & (end > 0)))
    if len(at) < _ENOUGH:
        return False
    last, end = last[at], end[at]
    if last.max() < 0.04 * np.median(end):
        return True
    tied = correlation(ranks(last), ranks(end)) > max(0.15, 3 / np.sqrt(len(at)))
    return bool(tied and np.quantile(last / end, 0.99) < 0.25)  # weeks are 0.23 of months


def clocks_differ(cohort: Cohort, spec: CohortSpec, last: Floats) -> Iterator[Doubt]:
    """`last` is each person's last visit in the file, even if it comes after their end."""
    remedy = (
        "Check that visit times and the end of follow-up are in the same unit, and if not, give "
        f"{setting('visit_unit')}."
    )
    if spec.time_unit == "date" and not (spec.end_unit or spec.visit_unit):
        return
    if visits_too_early(last, cohort.end):
        finding = f"All visits fall in the first {duration(last.max())} of follow-up."
        yield Doubt("time_scales", finding, remedy)
    censored = (cohort.status == CENSORED) & (last > 0)
    late = int((censored & (last > 2 * cohort.end)).sum())
    if late >= _ENOUGH and late > 0.5 * censored.sum() and spec.layout != "intervals":
        finding = f"{late:,} censored people have visits long after the end of their follow-up."
        yield Doubt("time_scales", finding, remedy)
