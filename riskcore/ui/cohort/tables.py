"""The tables that the form is about, and the codes in their columns."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import streamlit as st

from riskcore.errors import CohortError
from riskcore.io import CohortSpec
from riskcore.io.column import Column
from riskcore.io.datafile import DataFile, Tables
from riskcore.io.layouts.selection import chosen_rows
from riskcore.io.layouts.units import units_of
from riskcore.io.suggestion.profile import value_counts
from riskcore.io.table import Table
from riskcore.ui import kit
from riskcore.ui.cohort.fields import Fields


@dataclass(frozen=True, eq=False)
class Chosen:
    f: Fields
    tables: Tables

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for table in self.tables.all for name in table.columns))

    def _holder(self, name: str, of_visits: bool = False) -> Table | None:
        tables = [self.tables.visits] if of_visits else self.tables.all
        return next((table for table in tables if table.find(name)), None)

    def labels(self, name: str) -> dict[str, str]:
        return table.labels.get(name, {}) if (table := self._holder(name)) else {}

    def counts(self, name: str, most: int, of_visits: bool = False) -> dict[str, int]:
        """Each code of a column, with the number of people who have it among the rows kept."""
        f = self.f
        if (table := self._holder(name, of_visits)) is None:
            return {}
        heading = str(table.find(name))
        theirs = table is self.tables.visits and f["visits_id"]
        per = table.find(theirs or f["id"] or "")
        if table is self.tables.people and f["keep_rows"]:
            with suppress(CohortError):  # which reading the cohort will report
                used = filter(None, (heading, per, *map(table.find, f["keep_rows"])))
                table = chosen_rows(
                    table.select(used), CohortSpec(keep_rows=f["keep_rows"]), "keep_rows"
                )
        missing = (*f["missing"], *f["missing_in"].get(name, ()))
        return value_counts(table, heading, most, per, missing)

    def units(self, marker: str) -> list[str]:
        """Those that a marker comes in, the commonest first."""
        f, spec = self.f, CohortSpec()
        name = f["test_unit"] if f["test_name"] else f["unit_columns"].get(marker)
        table = name and (self._holder(name, of_visits=True) or self._holder(name))
        if not table:
            return []
        which, units = units_of(Column(table, str(table.find(name)), spec))
        if test := table.find(f["test_name"] or ""):
            which = which[Column(table, test, spec).is_one_of([marker])]
        counts = np.bincount(which, minlength=len(units))
        return [units[i] for i in np.argsort(-counts, kind="stable") if counts[i]]


def choose_tables(f: Fields, files: list[DataFile]) -> Chosen:
    known = {
        table.name + " (hidden)" * table.hidden: table for file in files for table in file.tables
    }

    def named(file: str | None, sheet: str | None) -> str | None:
        return next(
            (n for n, t in known.items() if t.file == file and sheet in (None, t.sheet)), None
        )

    names = list(known)
    people, visits, more = names[0], None, list[str]()
    if len(names) > 1:
        people = named(f.first("file"), f.first("sheet")) or people
        if f.first("visits_file") or f.first("visits_sheet"):
            visits = named(f.first("visits_file") or f.first("file"), f.first("visits_sheet"))
        people = f.pick("Table of people", f.key("people"), names, people, "") or people
        visits = f.pick("Table of visits", f.key("visits"), names, visits, "The same")
    if len(names) > 2 or (len(names) == 2 and visits in (None, people)):
        start = [named(f.first("file"), sheet) for sheet in f.first("more_sheets")]
        start += [named(file, None) for file in f.first("more_files")]
        more = st.multiselect(
            "Further tables of people",
            names,
            help="Such as a table of deaths. They are joined by id, and need not list everyone.",
            placeholder="None",
            **kit.keep(f.key("more"), [name for name in start if name]),
        )
    others = tuple(known[name] for name in more if name not in (people, visits))
    tables = Tables(known[people], known[visits or people], others)
    if not f.first("example"):
        f.settings |= tables.settings()
    return Chosen(f, tables)
