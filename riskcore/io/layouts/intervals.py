"""Follow-up that is told row by row: start/stop intervals, or a status at every visit."""

from collections.abc import Callable

import numpy as np

from riskcore.core.arrays import Bools, Floats, Ints
from riskcore.core.cohort import CENSORED, SAME_TIME
from riskcore.errors import CohortError
from riskcore.io.layouts.rows import by_person_and_time
from riskcore.io.layouts.source import Source
from riskcore.io.spec import setting


def follow_intervals(source: Source, status: Floats) -> tuple[Floats, Floats]:
    """Each person's end and status: those of their first event, or else of their last row."""
    spec, table = source.spec, source.visits
    starts, stops = (
        source.visit_column(str(n), time=True) for n in (spec.visit_time, spec.end_time)
    )
    start, person = source.visit_times(starts.heading), source.person[table]
    stop = source.times(stops) if spec.layout == "intervals" else start
    if spec.layout == "intervals" and (bad := ~(stop >= start - SAME_TIME * spec.per_year)).any():
        raise CohortError(
            f"The interval in {stops.row(int(bad.argmax()))} lacks a start or stop, or stops "
            f"before it starts. Check '{starts.heading}' and '{stops.heading}'."
        )
    usable = np.flatnonzero((person >= 0) & ~np.isnan(stop))
    order = usable[by_person_and_time(person[usable], (start + stop)[usable])]
    person, start, stop, status = person[order], start[order], stop[order], status[order]

    def where(rows: Bools) -> str:
        return stops.row(order[rows.argmax()])

    follows = np.diff(person, prepend=-1) == 0
    repeat = follows & (start == np.roll(start, 1)) & (stop == np.roll(stop, 1))
    changes = follows & (np.diff(np.nan_to_num(status, nan=CENSORED), prepend=0) != 0)
    if (changes & repeat).any():
        raise CohortError(
            f"The times in {where(changes & repeat)} occur twice for one person, with different "
            f"values of '{spec.status}'. Remove the wrong row."
        )
    ends, happened = ~np.roll(follows, -1), status > CENSORED
    if not _is_the_persons(person, changes, follows & ~repeat & happened):
        ends |= happened
    elif changes.any():
        raise CohortError(
            f"'{spec.status}' is the same on all rows of most people with an event, but changes in "
            f"{where(changes)}. Mark an event on all of a person's rows, or only where it happens."
        )
    if spec.layout == "intervals":
        lag = np.where(follows & ~repeat, start - np.roll(stop, 1), 0)
        before_gap = np.roll(_gaps(source, lag, where), -1)
        status = np.where(before_gap & ~ends, CENSORED, status)
        ends |= before_gap
    final = np.flatnonzero(ends)
    final = final[np.diff(person[final], prepend=-1) > 0]
    end, how = np.full((2, len(source)), np.nan)
    end[person[final]], how[person[final]] = stop[final], status[final]
    if more := len(np.unique(person[(stop > end[person]) & (how[person] > CENSORED)])):
        source.notes.append(
            f"{more:,} people have rows after their first event, which ends follow-up."
        )
    return end, how


def _is_the_persons(person: Ints, changes: Bools, later_events: Bools) -> bool:
    """Whether the status is a person's final one, repeated on each of their rows."""
    changing = np.unique(person[changes])
    return len(np.setdiff1d(person[later_events], changing)) > len(changing)


def _gaps(source: Source, lag: Floats, where: Callable[[Bools], str]) -> Bools:
    """The intervals before which follow-up is cut, as they start after a gap."""
    spec = source.spec
    tolerance = SAME_TIME * spec.per_year
    if (overlap := lag < -tolerance).any():
        raise CohortError(
            f"The interval in {where(overlap)} starts before the same person's "
            f"previous one stops ({overlap.sum():,} in all). If '{spec.end_time}' is the end of "
            f"each person's follow-up, change {setting('layout')} to one row per visit (long)."
        )
    gap = lag > tolerance + (spec.time_unit == "date")  # 31 March is followed by 1 April
    if gap.any() and spec.gaps == "refuse":
        raise CohortError(
            f"The interval in {where(gap)} starts after a gap in follow-up "
            f"({gap.sum():,} in all). Under {setting('gaps')} choose censor, or bridge if an event "
            "in a gap would have been recorded."
        )
    if gap.any():
        done = (
            "Follow-up ends at a person's first"
            if spec.gaps == "censor"
            else "Time at risk includes each"
        )
        source.notes.append(f"{done} gap between intervals ({gap.sum():,} gaps).")
    return gap & (spec.gaps == "censor")
