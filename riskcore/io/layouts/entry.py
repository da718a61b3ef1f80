"""When each person enters, and what is known of them then. Nothing later is carried back."""

import numpy as np

from riskcore.core.arrays import Bools, Floats, Ints
from riskcore.errors import CohortError
from riskcore.io import limits
from riskcore.io.layouts.merging import current, one_per_slot
from riskcore.io.layouts.rows import Rows
from riskcore.io.layouts.source import Source
from riskcore.io.layouts.unfold import Levels, Unfolded
from riskcore.io.spec import setting
from riskcore.io.table import listed


def _earliest(people: int, person: Ints, time: Floats) -> Floats:
    first = np.full(people, np.inf)
    np.minimum.at(first, person, time)
    return np.where(np.isinf(first), np.nan, first)


def planned_entry(source: Source, rows: Rows) -> Floats:
    spec = source.spec
    first = _earliest(len(source), rows.person, rows.time)
    if spec.layout == "intervals":  # nobody is at risk before their first interval
        return first if spec.entry is None else np.maximum(source.moment(spec.entry), first)
    if spec.entry is not None:
        return source.moment(spec.entry)
    if spec.time_unit != "date" and (first < 0).any():
        source.notes.append(
            f"{(first < 0).sum():,} people have visits before time 0. They enter at 0, as they had "
            f"to survive until then. To start earlier, give {setting('entry')}."
        )
        return np.maximum(first, 0)
    if spec.test_name:
        source.notes.append(
            "Follow-up starts at each person's first chosen test. If people were recruited later, "
            f"the time in between is immortal: give recruitment as {setting('entry')}."
        )
    if spec.visit_time or spec.visit_times or spec.marker_times:
        return first
    if spec.time_unit == "age" and spec.age:
        return source.person_times(spec.age)
    if spec.time_unit in ("date", "age"):
        raise CohortError(f"With dates or ages and no visit time, give {setting('entry')}.")
    return np.zeros(len(source))


def delayed(entry: Floats, rows: Rows, unfolded: Unfolded) -> Floats:
    """Entry put off until every marker has a value; NaN if that never happens."""
    spec = unfolded.spec
    oldest = entry - (np.inf if spec.lookback is None else spec.lookback * spec.per_year)
    later = entry
    for name in (name for name in spec.markers if name in rows.values):
        has = ~np.isnan(rows.values[name]) & (rows.time >= oldest[rows.person])
        first = _earliest(len(entry), rows.person[has], rows.time[has])
        if name in unfolded.undated:
            first = np.where(np.isnan(unfolded.undated[name]), first, entry)
        later = np.maximum(later, first)
    return later


def _varies(rows: Rows, name: str) -> bool | None:
    """Whether anyone's value changes. None where nobody has two values to compare."""
    has = ~np.isnan(rows.values[name])
    again = np.diff(rows.person[has]) == 0
    return bool((np.diff(rows.values[name][has])[again] != 0).any()) if again.any() else None


def age(unfolded: Unfolded, rows: Rows, planned: Floats, entry: Floats) -> Floats | None:
    source, spec = unfolded.source, unfolded.spec
    if spec.time_unit == "age":
        return entry
    if spec.birth_date:
        column = source.column(spec.birth_date, time=True)
        return (entry - source.per_person(column, column.births())) / spec.per_year
    if spec.age is None:
        return None
    stated_at = np.zeros(len(source)) if spec.age_at == "time_zero" else planned.copy()
    stated = unfolded.undated.get(spec.age)
    if stated is None:
        has = np.flatnonzero(~np.isnan(rows.values[spec.age]))
        first = has[np.diff(rows.person[has], prepend=-1) > 0]
        stated = np.full(len(source), np.nan)
        stated[rows.person[first]] = rows.values[spec.age][first]
        if _varies(rows, spec.age):  # the age at each visit
            on_entry = has[rows.time[has] == planned[rows.person[has]]]
            for at in (first, on_entry):
                stated[rows.person[at]] = rows.values[spec.age][at]
                stated_at[rows.person[at]] = rows.time[at]
            return stated + (entry - stated_at) / spec.per_year
    late = int((np.abs(planned) > 0.5 * spec.per_year).sum())
    if late and spec.age_at == "entry" and spec.time_unit != "date":
        source.notes.append(
            f"{late:,} people enter over six months from time 0, and '{spec.age}' is taken as "
            f"their age at entry. If it is the age at time 0, change {setting('age_at')}."
        )
    return stated + (entry - stated_at) / spec.per_year


def fixed_values(unfolded: Unfolded, rows: Rows, kept: Bools) -> dict[str, Floats]:
    """Each fixed predictor and stratum at entry. `rows` has times in years since entry."""
    spec = unfolded.spec
    names = dict.fromkeys(spec.fixed + spec.strata)
    early = rows.take(rows.time <= 0) if names else rows
    unseen = kept.copy()
    unseen[early.person[early.row >= 0]] = False
    once = {}
    for name in names:
        once[name] = values = unfolded.undated.get(name, np.full(len(kept), np.nan)).copy()
        if name not in rows.values:
            continue
        # What is repeated unchanged on everyone's rows, such as sex, describes the person, so it
        # also holds for someone whose first row comes after entry.
        repeated = spec.layout != "wide" and not spec.test_name
        if repeated and unseen.any() and _varies(rows, name) is False:
            dated = np.flatnonzero(unseen[rows.person] & (rows.row >= 0))
            first = dated[np.diff(rows.person[dated], prepend=-1) > 0]
            values[rows.person[first]] = rows.values[name][first]
        at = current(early, name, spec.lookback)
        person, merged, _ = one_per_slot(early, name, at, early.person[at], unfolded)
        values[person] = merged
    return once


def weights(source: Source, kept: Bools) -> Floats | None:
    spec = source.spec
    if spec.weight is None:
        return None
    column = source.column(spec.weight)
    weight = source.per_person(column, column.numbers())
    # In a sample chosen by outcome, leaving out those with no weight would leave out the cases.
    bad = kept & ~(weight >= 0 if spec.sampling == "whole_cohort" else weight > 0)
    if bad.any():
        row = int(np.append(bad, False)[source.person[column.table]].argmax())
        raise CohortError(
            f"'{spec.weight}' is blank or not above zero for {bad.sum():,} people, first in "
            f"{column.row(row)}. Give everyone 1 / their chance of being sampled."
        )
    if spec.sampling != "whole_cohort" and len(np.unique(weight[kept])) == 1:
        raise CohortError(
            f"'{spec.weight}' is the same for everyone, so it cannot undo sampling by outcome. "
            "Give each person 1 / their chance of being sampled."
        )
    return weight


def strata(columns: dict[str, Floats], levels: Levels) -> tuple[Ints | None, tuple[str, ...]]:
    """Each person's stratum, numbered in order of the columns' levels, and the strata's names."""
    if not columns:
        return None, ()
    stratum = np.zeros(len(next(iter(columns.values()))), dtype=np.int64)
    for values in columns.values():
        distinct, level = np.unique(values, return_inverse=True)
        _, first, stratum = np.unique(
            stratum * len(distinct) + level, return_index=True, return_inverse=True
        )
    if len(first) > limits.STRATA:
        raise CohortError(
            f"{listed(list(columns))} make {len(first):,} strata; the limit is {limits.STRATA:,}. "
            "Stratify by fewer or coarser columns."
        )

    def label(name: str, value: float) -> str:
        return levels[name][int(value)] if name in levels else f"{value:g}"

    return stratum, tuple(", ".join(label(n, v[i]) for n, v in columns.items()) for i in first)
