"""From the file's rows to a Cohort, entering in the ledger whatever is left out on the way."""

from dataclasses import replace

import numpy as np

from riskcore.core.arrays import Bools, Floats, Ints
from riskcore.core.cohort import EVENT, SAME_TIME, Cohort
from riskcore.core.spec import PER_YEAR
from riskcore.errors import CohortError
from riskcore.io.checks import immortal_time
from riskcore.io.doubts.calendar import refuse_placeholders
from riskcore.io.doubts.follow_up import LONGEST_LIFE
from riskcore.io.layouts import entry as at_entry
from riskcore.io.layouts.merging import merge_visits
from riskcore.io.layouts.outcome import read_outcome
from riskcore.io.layouts.rows import Rows, stack
from riskcore.io.layouts.source import Source
from riskcore.io.layouts.unfold import Unfolded
from riskcore.io.layouts.waves import find_waves
from riskcore.io.ledger import Ledger
from riskcore.io.spec import setting


class Cleaning:
    def __init__(self, source: Source) -> None:
        self.source, self.spec = source, source.spec
        self.unfolded = Unfolded(source)
        self.rows = self.unfolded.read()
        self._rows_read = len(self.rows)
        self.ledger = Ledger()
        self.kept = np.ones(len(source), dtype=bool)

    def cohort(self) -> Cohort:
        """Everyone who can be followed, with NaN where a baseline value is lacking."""
        source, spec, unfolded = self.source, self.spec, self.unfolded
        dated = (self.rows.person >= 0) & ~np.isnan(self.rows.time)
        planned = at_entry.planned_entry(
            source, self.rows.take(dated) if not dated.all() else self.rows
        )
        outcome = read_outcome(source, planned)
        self._open_ledger(int(outcome.in_file.sum()))
        self._drop_rows("Visits of ids that are not among the people", self.rows.person < 0)
        self._drop_rows("Visits without a time", np.isnan(self.rows.time))
        self.rows = self.rows.in_order()
        entry = (
            at_entry.delayed(planned, self.rows, unfolded) if spec.wait_for_baseline else planned
        )
        age = at_entry.age(unfolded, self.rows, planned, entry)
        self._add_undated_markers(planned)
        time, end = _snapped(
            (self.rows.time - entry[self.rows.person]) / spec.per_year,
            (outcome.end - entry) / spec.per_year,
        )
        self.rows = replace(self.rows, time=time)
        refuse_placeholders(source)
        self._check_units(end)

        self.event = outcome.status == EVENT
        self.ledger.add(
            "Events after a closing date, a gap or a competing event",
            events=self.event.sum() - outcome.in_file.sum(),
        )
        self._drop_people("No visit or entry time", np.isnan(planned))
        self._drop_people("Never had every marker measured", np.isnan(entry))
        self._drop_people("End of follow-up unknown", np.isnan(end))
        self._drop_people("Status unknown", np.isnan(outcome.status))
        self._drop_people("Event at or before entry (prevalent cases)", (end <= 0) & self.event)
        self._drop_people("No follow-up after entry", end <= 0)
        weight = at_entry.weights(source, self.kept)
        if weight is not None:
            self._drop_people("Sampling weight of zero", weight == 0)
        once = at_entry.fixed_values(unfolded, self.rows, self.kept)
        for name in spec.strata:
            self._drop_people(f"No value of the stratum '{name}'", np.isnan(once[name]))
        if not self.kept.any():
            reasons = "; ".join(f"{s} ({-n:,})" for s, n, *_ in self.ledger.lines if n < 0)
            raise CohortError(f"Nobody is left to analyse: {reasons}. Check the time columns.")

        if spec.has_outcome:
            source.notes += immortal_time(entry[self.kept], outcome.end[self.kept])
        self.rows = replace(self.rows, values={m: self.rows.values[m] for m in spec.markers})
        late = self.rows.time >= end[self.rows.person]
        self.last_visit = self._last_visits()
        self._drop_rows("Visits at or after the end of follow-up", late)
        visits = merge_visits(self.rows, self.kept, unfolded, self.ledger)
        if spec.end_time is None:  # a Cohort's visits come before its end
            end[visits.person] = visits.time + 1 / PER_YEAR["days"]
        return self._assemble(visits, end, outcome.status, age, once, weight)

    def _assemble(
        self,
        visits: Rows,
        end: Floats,
        status: Floats,
        age: Floats | None,
        once: dict[str, Floats],
        weight: Floats | None,
    ) -> Cohort:
        spec, kept, levels = self.spec, self.kept, self.unfolded.levels
        person = (np.cumsum(kept) - 1)[visits.person]
        stratum, stratum_names = at_entry.strata({n: once[n][kept] for n in spec.strata}, levels)

        def scaled(name: str, values: Floats) -> Floats:
            return np.log(values) if name in spec.log else values

        return Cohort(
            ids=self.source.ids[kept],
            end=end[kept],
            status=status[kept].astype(np.int64),
            person=person,
            time=visits.time,
            markers={name: scaled(name, values) for name, values in visits.values.items()},
            waves=find_waves(person, visits.time)
            if spec.waves is None
            else np.unique([0.0, *spec.waves]),
            age=None if age is None else age[kept],
            age_name=spec.age or "age",
            fixed={name: scaled(name, once[name][kept]) for name in spec.fixed},
            levels={name: levels[name] for name in spec.markers + spec.fixed if name in levels},
            stratum=stratum,
            stratum_names=stratum_names,
            weight=None if weight is None else weight[kept],
        )

    def _last_visits(self) -> Floats:
        """Of the people kept, in years since entry, and whether or not they were still followed."""
        last = np.zeros(len(self.kept))
        last[self.rows.person] = self.rows.time  # in order, so the latest stays
        return last[self.kept]

    def _measurements(self, which: Bools | slice) -> int:
        dated = [self.rows.values[m] for m in self.spec.markers if m in self.rows.values]
        return sum(int((~np.isnan(values[which])).sum()) for values in dated)

    def _undated_markers(self) -> dict[str, Floats]:
        return {m: v for m, v in self.unfolded.undated.items() if m in self.spec.markers}

    def _open_ledger(self, events: int) -> None:
        unfolded = self.unfolded
        undated = sum(int((~np.isnan(v)).sum()) for v in self._undated_markers().values())
        measurements = self._measurements(slice(None)) + undated
        people, rows = self.source.unchosen_people, self.source.unchosen_visits
        self.ledger.add(
            "In the file",
            len(self.source) + people,
            events,
            unfolded.rows_in_file + rows,
            measurements,
        )
        self.ledger.add("Rows that were not among those to keep", -people, visits=-rows)
        self.ledger.add("Rows of tests that were not chosen", visits=-unfolded.other_tests)

    def _add_undated_markers(self, entry: Floats) -> None:
        """A marker that has no time of its own was measured at entry."""
        unfolded = self.unfolded
        before = len(self.rows)
        values = self._undated_markers()
        if values or not self._rows_read:
            person = np.arange(len(entry))
            row = np.full(len(entry), -1)
            self.rows = stack([self.rows, Rows(person, entry, row, values)]).in_order()
        reshaped = self._rows_read + unfolded.other_tests - unfolded.rows_in_file
        self.ledger.add(
            "Rows gained or lost in giving each one time", visits=reshaped + len(self.rows) - before
        )

    def _drop_rows(self, step: str, which: Bools, people: int = 0, events: int = 0) -> None:
        self.ledger.add(step, -people, -events, -int(which.sum()), -self._measurements(which))
        if which.any():
            self.rows = self.rows.take(~which)

    def _drop_people(self, step: str, who: Bools) -> None:
        who = who & self.kept
        if who.any():
            self.kept &= ~who
            self._drop_rows(
                step, who[self.rows.person], int(who.sum()), int((who & self.event).sum())
            )

    def _check_units(self, end: Floats) -> None:
        spec, time = self.spec, self.rows.time
        spans = np.concatenate([end[np.isfinite(end)], time[np.isfinite(time)]])
        if (longest := spans.max(initial=0)) > LONGEST_LIFE:
            raise CohortError(
                f"Read as {spec.time_unit}, follow-up lasts up to {longest:,.0f} years. Check "
                f"{setting('time_unit')}, and list any code for an unknown time under "
                f"{setting('missing_in')}."
            )
        ends = end[self.rows.person]
        later = (time > 0) & (ends > 0)
        beyond = int((later & (time > ends)).sum())
        if later.sum() >= 20 and beyond > 0.9 * later.sum():
            raise CohortError(
                f"{beyond:,} of {later.sum():,} repeat visits fall after the end of follow-up in "
                f"'{spec.end_time}'. Visits and ends must share their unit and starting point; if "
                f"they do not, give {setting('visit_unit')} or {setting('end_unit')}."
            )


def _snapped(*times: Floats) -> list[Floats]:
    """Give times that differ only by round-off the same value."""
    zeroed = [np.where(np.abs(t) < SAME_TIME, 0.0, t) for t in times]
    distinct = np.unique(np.concatenate([t[np.isfinite(t)] for t in zeroed]))
    moves = np.diff(distinct, prepend=-np.inf) < SAME_TIME
    if not moves.any():
        return zeroed
    old, new = distinct[moves], distinct[~moves][np.cumsum(~moves)[moves] - 1]
    for t in zeroed:
        at: Ints = np.searchsorted(old, t).clip(max=len(old) - 1)
        np.copyto(t, new[at], where=old[at] == t)
    return zeroed
