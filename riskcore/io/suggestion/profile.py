"""What columns look like before they have roles. Only suggestions rest on this."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskcore.core.arrays import Bools, Floats, Ints
from riskcore.errors import CohortError
from riskcore.io import dates, headings, numbers
from riskcore.io.column import MISSING, Column
from riskcore.io.spec import CohortSpec
from riskcore.io.table import Table

_CELLS = 2_000_000  # of a large table, only the first rows are looked at


@dataclass(frozen=True, eq=False)
class Profile:
    table: Table
    name: str
    person: Ints
    kind: str  # "number", "date" or "words"
    values: Floats  # words are numbered; NaN where missing
    numeric: Bools  # which cells are numbers

    def named(self, pattern: str) -> bool:
        return headings.says(self.name, pattern)

    @cached_property
    def distinct(self) -> int:
        return len(np.unique(self.values[~np.isnan(self.values)]))

    def by_person(self, extreme: np.ufunc) -> Floats:
        """np.fmin or np.fmax over each person's rows."""
        result = np.full(self.person.max() + 1, np.nan)
        extreme.at(result, self.person, self.values)
        return result

    @cached_property
    def changing(self) -> float:
        """The share of people with several rows in whom the value changes."""
        changes = self.by_person(np.fmax) > self.by_person(np.fmin)
        return float(changes.sum() / max((np.bincount(self.person) > 1).sum(), 1))

    @property
    def steady(self) -> bool:
        return self.changing < 0.02  # a few slips are for the import to report

    @property
    def rising(self) -> float:
        """How often a person's next row has a higher value."""
        steps = np.diff(self.values)[np.diff(self.person) == 0]
        return float((steps > 0).sum() / max(len(steps), 1))


class Sketch:
    """The columns of a cohort's tables, and the roles guessed so far."""

    def __init__(self, people: Table, visits: Table, roles: dict[str, Any]) -> None:
        self.roles = roles
        self.own = self.dated = _profiles(people, roles["id"])
        visits_id = roles.get("visits_id") or roles["id"]
        if visits is not people:
            self.dated = _profiles(visits, visits_id)
        self.repeated = bool(visits_id) and len(visits.distinct(visits_id)[1]) < len(visits)
        self.taken: set[str] = set()
        self.time: Profile | None = None
        self.end: Profile | None = None
        self.event: Bools | None = None  # by person

    def give(self, role: str, column: Profile | None) -> Profile | None:
        if column:
            self.roles[role] = column.name
            self.taken.add(column.name)
        return column

    def free(self, columns: dict[str, Profile]) -> list[Profile]:
        return [p for p in columns.values() if p.name not in self.taken]


def first(candidates: list[Profile], *patterns: str) -> Profile | None:
    return next((p for pattern in patterns for p in candidates if p.named(pattern)), None)


def unique_columns(table: Table) -> list[str]:
    """The columns that can be named: those with a heading of their own."""
    return [n for n in table.columns if table.columns.count(n) == 1 and not n.startswith("(column")]


def value_counts(table: Table, name: str, most: int, per: str | None = None) -> dict[str, int]:
    """A column's commonest texts, with how many rows, or different values of `per`, have each."""
    column = Column(table, name, CohortSpec())
    index, texts = column.distinct
    if per:
        index = np.unique(index.astype(np.int64) << 32 | table.distinct(per)[0]) >> 32
    counts = np.bincount(index, minlength=len(texts)) * ~column.among(texts, MISSING)
    found: dict[str, int] = {}
    for i in np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]:
        text = column.labels.get(texts[i].as_py(), texts[i].as_py())
        found[text] = found.get(text, 0) + int(counts[i])
    return found


def _profiles(table: Table, id_column: str | None) -> dict[str, Profile]:
    table = table.head(max(_CELLS // len(table.columns), 200))
    person = table.distinct(id_column)[0] if id_column else np.arange(len(table))
    found = (_profile(table, name, person) for name in unique_columns(table) if name != id_column)
    return {p.name: p for p in found if p and p.distinct}


def _profile(table: Table, name: str, person: Ints) -> Profile | None:
    column = Column(table, name, CohortSpec())
    index, texts = column.distinct
    present = ~column.among(texts, MISSING)
    if not present.any():
        return None
    mark = min(table.decimal_marks, default=".") if column.cells.type == pa.string() else "."
    values = numbers.parse(texts, mark)[index]
    numeric = ~np.isnan(values)
    numbered = np.where(present, pc.rank(texts).to_numpy(), np.nan)[index]
    sample = texts.filter(present)[:20].to_pylist()
    if np.mean([dates.looks_like_date(text) for text in sample]) > 0.7:
        return Profile(table, name, person, "date", _days(table, name, numbered), numeric)
    if numeric.sum() > 0.7 * present[index].sum():
        return Profile(table, name, person, "number", values, numeric)
    return Profile(table, name, person, "words", numbered, numeric)


def _days(table: Table, name: str, fallback: Floats) -> Floats:
    """Near enough to tell roles by. The import itself guesses neither order nor century."""
    for order in (None, "day_first"):
        spec = CohortSpec(time_unit="date", date_order=order, last_year=2050)
        try:
            return Column(table, name, spec).times()
        except CohortError:
            continue
    return fallback
