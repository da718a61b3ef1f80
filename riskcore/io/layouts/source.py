"""The tables of a cohort, joined by id."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskcore.core.arrays import Floats, Ints
from riskcore.core.spec import PER_YEAR
from riskcore.errors import CohortError
from riskcore.io import dates
from riskcore.io.column import Averaged, Column, code_key
from riskcore.io.datafile import Tables
from riskcore.io.ids import read_ids
from riskcore.io.layouts.selection import chosen_rows, earliest_rows
from riskcore.io.spec import CohortSpec, Moment, setting
from riskcore.io.table import Table, not_found


class Source:
    """With a single table, `people` and `visits` are both that table."""

    def __init__(self, spec: CohortSpec, whole: Tables) -> None:
        self.spec = spec
        self.notes = list(dict.fromkeys(note for table in whole.all for note in table.notes))
        self._any_case = bool({spec.id, spec.visits_id} & set(spec.ignore_case))
        self.tables = self._selected(whole)
        self.people, self.visits = people, visits = self.tables.people, self.tables.visits
        self.unchosen_visits = len(whole.visits) - len(visits)
        self.unchosen_people = len(whole.people) - len(people)
        self.strangers: dict[Table, tuple[int, int]] = {}  # ids of nobody, and all ids
        self.dates: dict[str, tuple[Ints, Ints]] = {}  # by column: the days, and their counts
        if spec.id is None:
            self.ids = people.rows.astype(str).astype(object)
            self.person: dict[Table, Ints] = {people: np.arange(len(people))}
            return
        person, ids = self._read_ids(people)
        self.ids, self.person = ids.to_numpy(zero_copy_only=False), {people: person}
        self.id_texts = ids
        in_file = ids if people is whole.people else self._read_ids(whole.people)[1]
        self.unchosen_people = len(in_file) - len(ids)
        for table in self.tables.all[1:]:
            row, theirs = self._read_ids(table, table is visits)
            known = self._matched(theirs, ids)
            self.person[table] = known[row]  # -1 for someone who is not among the people
            absent = (known if in_file is ids else self._matched(theirs, in_file)) < 0
            self._refuse_respelled(table, theirs.filter(absent).to_pylist(), bool(absent.all()))
            self.strangers[table] = int(absent.sum()), len(theirs)

    def __len__(self) -> int:
        return len(self.ids)

    def _selected(self, whole: Tables) -> Tables:
        spec, alone = self.spec, whole.people is whole.visits
        people = chosen_rows(whole.people, spec, "keep_rows")
        visits = chosen_rows(people if alone else whole.visits, spec, "keep_visits")
        own = [visits if alone else people, *whole.more]
        if name := spec.earliest_row:
            at = next((i for i, table in enumerate(own) if table.find(name)), None)
            if at is None:
                raise not_found("column", name, "the tables of people", own[0].columns)
            time = Column(own[at], str(own[at].find(name)), spec, self.missing(name, True)).times()
            rows = earliest_rows(self._read_ids(own[at])[0], time)
            if later := len(own[at]) - len(rows):
                self.notes.append(
                    f"Only each person's row with the earliest '{name}' was used: {later:,} "
                    f"later rows of '{own[at].name}' were not."
                )
                own[at] = own[at].take(rows)
        return Tables(own[0], own[0] if alone else visits, tuple(own[1:]))

    def _read_ids(self, table: Table, of_visits: bool = False) -> tuple[Ints, pa.Array]:
        name = str((of_visits and self.spec.visits_id) or self.spec.id)
        if heading := table.find(name):
            return read_ids(Column(table, heading, self.spec), self._any_case)
        raise not_found("id column", name, f"'{table.name}'", table.columns)

    def _matched(self, theirs: pa.Array, ours: pa.Array) -> Ints:
        if self._any_case:
            theirs, ours = pc.utf8_lower(theirs), pc.utf8_lower(ours)
        return pc.index_in(theirs, ours).fill_null(-1).to_numpy()

    def _refuse_respelled(self, table: Table, strangers: list[str], nobody_matches: bool) -> None:
        """Ids such as 007 and 7 would silently cost those people all their visits."""
        bare = {i.lstrip("0").casefold(): i for i in self.ids} if strangers else {}
        pairs = ((bare.get(s.lstrip("0").casefold()), s) for s in strangers)
        pair = next((pair for pair in pairs if pair[0]), None)
        if pair or nobody_matches:
            ours, theirs = pair or (self.ids[0], strangers[0])
            remedy = "Choose the id column of each, and spell the ids alike."
            if str(ours).casefold() == theirs.casefold():
                remedy = f"If these are one person, list the id under {setting('ignore_case')}."
            raise CohortError(
                f"The ids of the two tables do not match: '{self.people.name}' has '{ours}' and "
                f"'{table.name}' has '{theirs}'. {remedy}"
            )

    def among_people(self, name: str) -> bool:
        """Whether a table other than that of the visits has this column."""
        heading = self.spec.heading(name)
        return any(table.find(heading) for table in self.tables.all if table is not self.visits)

    def among_visits(self, name: str) -> bool:
        return bool(self.visits.find(self.spec.heading(name)))

    def has(self, name: str) -> bool:
        return self.among_people(name) or self.among_visits(name)

    @property
    def ends_at_last_visit(self) -> bool:
        """A table of people may well call its end by the name that the visits give their time."""
        name = self.spec.end_time
        return name is not None and name == self.spec.visit_time and not self.among_people(name)

    def column(self, name: str, *, prefer: Table | None = None, time: bool = False) -> Column:
        """A column from the preferred table, or else from the first that has it."""
        spec, missing = self.spec, self.missing(name, time)
        tables = list(dict.fromkeys([prefer or self.people, *self.tables.all]))
        for table in tables:
            if not (heading := table.find(spec.heading(name))):
                continue
            if name not in spec.readings:
                return Column(table, heading, spec, missing)
            if absent := [reading for reading in spec.readings[name] if not table.find(reading)]:
                raise not_found("column", absent[0], f"'{table.name}'", table.columns)
            readings = tuple(str(table.find(reading)) for reading in spec.readings[name])
            return Averaged(table, heading, spec, missing, readings=readings)
        where = " or ".join(f"'{table.name}'" for table in tables)
        known = (c for table in tables for c in table.columns)
        raise not_found("column", spec.heading(name), where, known)

    def visit_column(self, name: str, *, time: bool = False) -> Column:
        if not self.among_visits(name):
            heading = self.spec.heading(name)
            raise not_found("column", heading, f"'{self.visits.name}'", self.visits.columns)
        return self.column(name, prefer=self.visits, time=time)

    def times(self, column: Column) -> Floats:
        values = column.times()
        if self.spec.time_unit == "date":
            self.dates[column.heading] = dates.tally(values)
        return values

    def visit_times(self, moment: Moment, typed: bool = False) -> Floats:
        """For each row of the visits, in the file's unit: from a column, or perhaps as typed."""
        spec = self.spec
        if spec.planned_times and moment == spec.visit_time:
            time = self.visit_column(str(moment), time=True).looked_up(spec.planned_times)
        elif spec.visit_unit is None:
            if typed and (same := self.typed_time(moment)) is not None:
                return np.full(len(self.visits), same)
            time = self.times(self.visit_column(str(moment), time=True))
        elif typed and isinstance(number := code_key(moment), float) and not self.has(str(moment)):
            time = np.full(len(self.visits), number)
        else:
            time = self.visit_column(str(moment), time=True).numbers()
        if spec.visit_unit is None:
            return time
        time = time * (spec.per_year / PER_YEAR[spec.visit_unit])
        if spec.entry is not None and spec.time_unit in ("date", "age"):
            time += self.moment(spec.entry)[self.person[self.visits]]
        return time

    def missing(self, name: str, time: bool = False) -> tuple[Moment, ...]:
        # Day 999 is a real day, even where a blood pressure of 999 is missing.
        shared = (c for c in self.spec.missing if not time or isinstance(code_key(c), str))
        return (*shared, *self.spec.missing_in.get(name, ()))

    def per_person(self, column: Column, values: Floats, remedy: str = "") -> Floats:
        """The one value that each person has, on any or all of their rows."""
        person = self.person[column.table]
        own = np.full(len(self) + 1, np.nan)  # the spare place takes the strangers
        filled = ~np.isnan(values)
        own[person[filled]] = values[filled]
        differs = (np.abs(own[person] - values) > 1e-9) & (person >= 0)
        if differs.any():
            one = int(differs.argmax())
            other = np.flatnonzero((person == person[one]) & (values == own[person[one]]))[0]
            raise CohortError(
                f"'{column.heading}' should have one value per person, but one person has "
                f"{column.cell(one)} and {column.cell(other)}. "
                + (remedy or "Check this column and the id, or correct the file.")
            )
        return own[:-1]

    def person_times(self, name: str, remedy: str = "") -> Floats:
        column = self.column(name, time=True)
        return self.per_person(column, self.times(column), remedy)

    def typed_time(self, moment: Moment) -> float | None:
        """A time given in the settings, in the file's unit. None if it names a column."""
        if isinstance(moment, str) and self.has(moment):
            return None
        if self.spec.time_unit != "date":
            return key if isinstance(key := code_key(moment), float) else None
        if not isinstance(moment, str):
            raise CohortError(
                f"Times are dates, so {moment:g} should be a date such as 2010-04-03."
            )
        day = dates.parse([moment], self.spec, "the settings")[0]
        return None if np.isnan(day) else float(day)

    def moment(self, moment: Moment) -> Floats:
        """A time for each person: the same for all, or from a column."""
        typed = self.typed_time(moment)
        return self.person_times(str(moment)) if typed is None else np.full(len(self), typed)
