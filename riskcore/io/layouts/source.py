"""The one or two tables of a cohort, joined by id."""

import numpy as np
import pyarrow.compute as pc

from riskcore.core.arrays import Floats, Ints
from riskcore.errors import CohortError
from riskcore.io import dates
from riskcore.io.column import Column, code_key
from riskcore.io.ids import read_ids
from riskcore.io.spec import CohortSpec, Moment
from riskcore.io.table import Table, not_found


class Source:
    """With a single table, `people` and `visits` are both that table."""

    def __init__(self, spec: CohortSpec, people: Table, visits: Table) -> None:
        self.spec, self.people, self.visits = spec, people, visits
        self.notes = list(dict.fromkeys(people.notes + visits.notes))
        if spec.id is None:
            self.ids = people.rows.astype(str).astype(object)
            self.person: dict[Table, Ints] = {people: np.arange(len(people))}
            return
        person, ids = read_ids(self._id_column(spec.id, people))
        self.ids, self.person = ids.to_numpy(zero_copy_only=False), {people: person}
        if visits is not people:
            visitor, theirs = read_ids(self._id_column(spec.visits_id or spec.id, visits))
            known = pc.index_in(theirs, ids).fill_null(-1).to_numpy()
            self._refuse_respelled(theirs.filter(known < 0).to_pylist(), (known < 0).all())
            self.person[visits] = known[visitor]  # -1 for someone who is not among the people

    def __len__(self) -> int:
        return len(self.ids)

    def _id_column(self, name: str, table: Table) -> Column:
        if heading := table.find(name):
            return Column(table, heading, self.spec)
        raise not_found("id column", name, f"'{table.name}'", table.columns)

    def _refuse_respelled(self, strangers: list[str], nobody_matches: bool) -> None:
        """Ids such as 007 and 7 would silently cost those people all their visits."""
        bare = {i.lstrip("0").casefold(): i for i in self.ids} if strangers else {}
        pairs = ((bare.get(s.lstrip("0").casefold()), s) for s in strangers)
        pair = next((pair for pair in pairs if pair[0]), None)
        if pair or nobody_matches:
            ours, theirs = pair or (self.ids[0], strangers[0])
            raise CohortError(
                f"The ids of the two tables do not match: '{self.people.name}' has '{ours}' and "
                f"'{self.visits.name}' has '{theirs}'. Choose the id column of each, and spell "
                "the ids alike."
            )

    def has(self, name: str) -> bool:
        return bool(self.people.find(name) or self.visits.find(name))

    def column(self, name: str, *, prefer: Table | None = None, time: bool = False) -> Column:
        """A column from the table of people, or from the preferred one, or else from the other."""
        tables = list(dict.fromkeys([prefer or self.people, self.people, self.visits]))
        for table in tables:
            if heading := table.find(name):
                return Column(table, heading, self.spec, self.missing(name, time))
        where = " or ".join(f"'{table.name}'" for table in tables)
        raise not_found("column", name, where, (c for table in tables for c in table.columns))

    def visit_column(self, name: str, *, time: bool = False) -> Column:
        if not self.visits.find(name):
            raise not_found("column", name, f"'{self.visits.name}'", self.visits.columns)
        return self.column(name, prefer=self.visits, time=time)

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
        return self.per_person(column, column.times(), remedy)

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
