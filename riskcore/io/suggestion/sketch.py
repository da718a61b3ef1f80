"""The columns of a cohort's tables, and what has been made of them so far."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskcore.core.arrays import Bools, Floats, Ints
from riskcore.io.column import Column
from riskcore.io.datafile import Tables
from riskcore.io.layouts.selection import chosen_rows
from riskcore.io.spec import CohortSpec
from riskcore.io.suggestion.interview import Interview
from riskcore.io.suggestion.profile import Profile, read_roughly, unique_columns
from riskcore.io.table import Table

_CELLS = 1_000_000  # of a large table, only every so-manieth person is looked at


@dataclass(frozen=True, eq=False)
class Reading:
    """One way to read the outcome."""

    end: Profile
    status: Profile | None
    event: Bools  # by person
    settings: dict[str, Any] = field(default_factory=dict)  # the codes, and the like
    closing: Profile | None = None

    @property
    def until(self) -> Floats:
        """Each person's end, as far as the file has it."""
        end = self.end.highest
        return np.where(np.isnan(end), self.closing.highest, end) if self.closing else end


class Sketch:
    """A role that is already in `interview.roles` is left as it is."""

    def __init__(self, tables: Tables, interview: Interview) -> None:
        self.tables, self.interview, self.roles = tables, interview, interview.roles
        self.time: Profile | None = None  # of the visits; in a wide table, of the first
        self.stop: Profile | None = None  # of intervals
        self.readings: list[Reading] = []  # several while the outcome is an open question
        self.spans: dict[Profile, tuple[Profile, Profile]] = {}  # a duration's start and stop
        self.order = self.roles.get("date_order", "day_first")  # a guess, until it is asked
        self.look()

    def look(self) -> None:
        """Profile the rows that the roles keep, forgetting which columns were taken."""
        roles, tables = self.roles, self.tables
        spec = CohortSpec(**{key: roles.get(key, {}) for key in ("keep_rows", "keep_visits")})
        kept = {table: table for table in tables.all}
        kept[tables.people] = chosen_rows(tables.people, spec, "keep_rows")
        kept[tables.visits] = chosen_rows(kept[tables.visits], spec, "keep_visits")
        self._ids = None
        person = {table: self._people(rows, table is tables.visits) for table, rows in kept.items()}
        self.step = max(len(t) // max(_CELLS // len(t.columns), 2000) + 1 for t in kept.values())
        self.people = int(person[tables.people].max()) // self.step + 1
        self.repeated = bool(np.bincount(person[tables.visits] + 1)[1:].max(initial=0) > 1)
        found = {table: self._profiles(rows, person[table]) for table, rows in kept.items()}
        self.dated = found[tables.visits]
        self.own: dict[str, Profile] = {}
        for table in (tables.people, *tables.more):
            self.own |= {name: p for name, p in found[table].items() if name not in self.own}
        self.taken: set[Profile] = set()

    def _people(self, table: Table, of_visits: bool) -> Ints:
        """Each row's place among the ids of the first table; -1 for a stranger."""
        name = (of_visits and self.roles.get("visits_id")) or self.roles.get("id")
        if not name or not (heading := table.find(name)):
            return np.arange(len(table))
        index, texts = table.distinct(heading)
        if self._ids is None:
            self._ids = texts
            return index
        return pc.index_in(bare_ids(texts), bare_ids(self._ids)).fill_null(-1).to_numpy()[index]

    def _profiles(self, table: Table, person: Ints) -> dict[str, Profile]:
        rows = np.flatnonzero((person >= 0) & (person % self.step == 0))
        sample = table if len(rows) == len(table) else table.take(rows)
        ids = {table.find(self.roles.get(role) or "") for role in ("id", "visits_id")}
        missing, person = tuple(self.roles.get("missing", ())), person[rows] // self.step
        found = {}
        for name in (name for name in unique_columns(table) if name not in ids and len(rows)):
            column = Column(sample, name, CohortSpec(), missing)
            if read := read_roughly(column, self.order):
                found[name] = Profile(column, table, person, self.people, *read)
        return {name: p for name, p in found.items() if p.present.any()}

    def give(self, role: str, column: Profile | None) -> Profile | None:
        if column:
            self.roles[role] = column.name
            self.taken.add(column)
        return column

    def free(self, columns: dict[str, Profile]) -> list[Profile]:
        return [p for p in columns.values() if p not in self.taken]

    def ignore(self, pattern: str) -> None:
        self.taken |= {p for p in (*self.own.values(), *self.dated.values()) if p.named(pattern)}

    def count(self, who: Bools) -> str:
        """A number of people, scaled up if only some were looked at."""
        count = int(who.sum()) * self.step
        return f"{count:,}" if self.step == 1 else f"about {float(f'{count:.2g}'):,.0f}"


def bare_ids(texts: pa.Array) -> pa.Array:
    """Near enough to see which tables belong together. The import itself is exact."""
    return pc.utf8_lower(pc.replace_substring_regex(texts, r"^0+|\.0$", ""))
