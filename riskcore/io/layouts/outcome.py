"""When and how each person's follow-up ended."""

from dataclasses import dataclass

import numpy as np

from riskcore.core.arrays import Bools, Floats
from riskcore.core.cohort import CENSORED, COMPETING, EVENT, SAME_TIME
from riskcore.core.spec import PER_YEAR
from riskcore.errors import CohortError
from riskcore.io import limits
from riskcore.io.column import MISSING, Column, code_key
from riskcore.io.layouts.intervals import follow_intervals
from riskcore.io.layouts.source import Source
from riskcore.io.spec import Code, setting
from riskcore.io.table import listed


@dataclass(frozen=True, eq=False)
class Outcome:
    end: Floats  # in the file's unit; NaN where unknown
    status: Floats  # NaN where unknown
    in_file: Bools  # who has the event in the file, before any rule cut follow-up short


def read_outcome(source: Source, entry: Floats) -> Outcome:
    spec = source.spec
    if spec.end_time is None:
        return Outcome(
            np.full(len(source), np.inf), np.zeros(len(source)), np.zeros(len(source), bool)
        )
    if spec.layout == "intervals" or source.ends_at_last_visit:
        by_row = _interval_status(source)
        end, status = follow_intervals(source, by_row)
        in_file = np.isin(np.arange(len(source)), source.person[source.visits][by_row == EVENT])
    else:
        end = _end(source, entry, spec.end_time)
        if spec.status:
            status = _person_status(source)
        else:
            status = np.where(np.isnan(end) | (spec.closing is None), CENSORED, EVENT).astype(float)
        in_file = status == EVENT
    if spec.blank_is_censored:
        status = np.nan_to_num(status, nan=CENSORED)
    if spec.closing is not None:
        end, status = _closed(source, end, status)
    if spec.competing_status or spec.competing_time:
        end, status = _with_competing(source, entry, end, status)
    if spec.lost_time:
        lost = source.person_times(spec.lost_time)
        gone = lost < end - SAME_TIME
        end, status = np.where(gone, lost, end), np.where(gone, CENSORED, status)
    if spec.has_outcome:
        _refuse_lost_survivors(source, end, status)
    if spec.status:
        _note_censored(source, status == CENSORED)
    return Outcome(end, status, in_file)


def _refuse_lost_survivors(source: Source, end: Floats, status: Floats) -> None:
    """Some files leave the status or the end blank for everyone to whom nothing happened."""
    spec, censored = source.spec, status == CENSORED
    if (blank := (np.isnan(status) & ~np.isnan(end)).sum()) > censored.sum():
        raise CohortError(
            f"'{spec.status}' is blank for {blank:,} people, and leaving them out would keep "
            f"mainly those with an event. Fill it in, or turn on {setting('blank_is_censored')}."
        )
    if (blank := (np.isnan(end) & ~(status > CENSORED)).sum()) > (censored & ~np.isnan(end)).sum():
        raise CohortError(
            f"'{spec.end_time}' is blank for {blank:,} people who had no event, and leaving them "
            f"out would keep mainly those who had one. Give {setting('closing')}; if their status "
            f"is blank too, also turn on {setting('blank_is_censored')}."
        )


def _end(source: Source, entry: Floats, name: str) -> Floats:
    spec = source.spec
    column = source.column(name, time=True)
    remedy = f"If each row is an interval with its own stop, change {setting('layout')}."
    if spec.end_unit is None:
        end = source.per_person(column, source.times(column), remedy)
        period = column.table.periods.get(column.heading)
        if period and (same := end == entry).any():
            source.notes.append(
                f"'{column.heading}' gives a period and no day. The {same.sum():,} people whose "
                "follow-up ends in the period of their entry were given a third of it."
            )
            return end + same * period / 3  # the mean gap between two random days of one period
        return end
    length = source.per_person(column, column.numbers(), remedy)
    return entry + length * (spec.per_year / PER_YEAR[spec.end_unit])


def _row_status(column: Column, events: tuple[Code, ...], competing: tuple[Code, ...]) -> Floats:
    level, codes = column.categories(limits.LEVELS)
    names = [column.labels.get(code, code) for code in codes]
    meaning = np.full(len(codes) + 1, float(CENSORED))
    for kind, wanted in ((COMPETING, competing), (EVENT, events)):
        keys = {code_key(code) for code in wanted}
        hit = [
            i
            for i, pair in enumerate(zip(codes, names, strict=True))
            if keys & set(map(code_key, pair))
        ]
        if wanted and not hit and (kind == EVENT or not events):
            raise CohortError(
                f"Nobody has {listed([str(code) for code in wanted])} in '{column.heading}', "
                f"whose codes are: {listed(names) or 'none'}. Choose among those."
            )
        meaning[hit] = kind
    meaning[-1] = np.nan
    return meaning[np.nan_to_num(level, nan=-1).astype(int)]


def _note_censored(source: Source, censored: Bools) -> None:
    """Where several codes mean censoring, count the people by the last code that they had."""
    spec = source.spec
    by_row = spec.layout == "intervals" or source.ends_at_last_visit
    column = source.column(str(spec.status), prefer=source.visits if by_row else None)
    ending = spec.event_codes + (() if spec.competing_status else spec.competing_codes)
    keys = set(map(code_key, ending))
    written = column.distinct[1].filter(~column.among(column.distinct[1], MISSING)).to_pylist()
    if len({code_key(code) for code in written} - keys) < 2:
        return
    level, codes = column.categories(limits.LEVELS)
    person = source.person[column.table]
    rows = np.flatnonzero(~np.isnan(level) & (person >= 0) & ~column.is_one_of(ending))
    if spec.visit_time and column.table is source.visits:
        time = np.nan_to_num(source.visit_times(spec.visit_time)[rows], nan=np.inf)
        rows = rows[np.argsort(time, kind="stable")]
    last = np.full(len(source), -1)
    last[person[rows]] = level[rows]
    counts = np.bincount(last[censored & (last >= 0)], minlength=len(codes))
    found = [f"{column.labels.get(c, c)} ({n:,})" for c, n in zip(codes, counts, strict=True) if n]
    if len(found) > 1:
        source.notes.append(
            f"People counted as censored, by their code in '{column.heading}': {listed(found)}."
        )


def _status_rows(source: Source, prefer_visits: bool = False) -> tuple[Column, Floats]:
    spec = source.spec
    column = source.column(str(spec.status), prefer=source.visits if prefer_visits else None)
    competing = () if spec.competing_status else spec.competing_codes
    return column, _row_status(column, spec.event_codes, competing)


def _interval_status(source: Source) -> Floats:
    if not source.spec.status:
        return np.zeros(len(source.visits))
    column, status = _status_rows(source, prefer_visits=True)
    if column.table is source.visits:
        return status
    return source.per_person(column, status)[source.person[source.visits]]


def _person_status(source: Source) -> Floats:
    """The status stands on all of a person's rows, or turns from censored to an event for good."""
    column, status = _status_rows(source)
    person, visit_time = source.person[column.table], source.spec.visit_time
    ended = np.where(status > CENSORED, status, np.nan)
    early = (status == CENSORED) & np.isin(person, person[status > CENSORED], kind="table")
    if early.any() and visit_time and column.table is source.visits:
        time = np.nan_to_num(source.visit_times(visit_time), nan=np.inf)
        first = np.full(len(source) + 1, np.inf)
        np.fmin.at(first, person[~np.isnan(ended)], time[~np.isnan(ended)])
        status = np.where(early & (time < first[person]), np.nan, status)
    return source.per_person(column, status)


def _closed(source: Source, end: Floats, status: Floats) -> tuple[Floats, Floats]:
    """A closing date ends everyone's follow-up. A date of last contact only fills the blanks."""
    assert source.spec.closing is not None
    closing = source.moment(source.spec.closing)
    late = end > closing + SAME_TIME
    if len(np.unique(closing[~np.isnan(closing)])) == 1:
        end, status = np.where(late, closing, end), np.where(late, CENSORED, status)
    elif count := int((late & (status == EVENT)).sum()):
        source.notes.append(
            f"{count:,} events come after the person's '{source.spec.closing}' and were kept. "
            "Risks are too high if only people with an event were followed beyond it."
        )
    return np.where(np.isnan(end) & (status == CENSORED), closing, end), status


def _with_competing(
    source: Source, entry: Floats, end: Floats, status: Floats
) -> tuple[Floats, Floats]:
    """A competing event counts if it falls within follow-up; on a tie the event itself wins."""
    spec = source.spec
    when = _end(source, entry, spec.competing_time) if spec.competing_time else end
    happened = ~np.isnan(when)
    if spec.competing_status:
        column = source.column(spec.competing_status)
        rows = _row_status(column, (), spec.competing_codes)
        happened &= source.per_person(column, rows) == COMPETING
    first = happened & np.where(status == EVENT, when < end - SAME_TIME, when <= end + SAME_TIME)
    return np.where(first, when, end), np.where(first, COMPETING, status)
