"""Files that have been read and wait for their columns' roles."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath
from typing import Any

from riskcore.errors import CohortError
from riskcore.io.formats.files import read_catalog, read_tables
from riskcore.io.spec import CohortSpec, setting
from riskcore.io.table import Labels, Table, listed, not_found


@dataclass(frozen=True, eq=False)
class Catalog:
    """SAS keeps value labels in a file of their own."""

    name: str
    formats: dict[str, Labels]
    sha256: str

    @classmethod
    def read(cls, data: bytes, name: str) -> "Catalog":
        return cls(name, read_catalog(data, name), hashlib.sha256(data).hexdigest())

    def label(self, table: Table) -> Table:
        """A range shows only as its first code, so a column needs a label for every code."""
        labels = {
            column: own
            for column, kind in table.sas_formats.items()
            if (own := self.formats.get(kind))
            and set(table.distinct(column)[1].to_pylist()) <= {"", *own}
        }
        return replace(table, labels=labels, labels_file=self.name)


@dataclass(frozen=True, eq=False)
class DataFile:
    name: str
    tables: list[Table]  # several only in a workbook or a SAS transport file
    sha256: str
    catalog: Catalog | None = None

    @classmethod
    def read(cls, data: bytes, name: str) -> "DataFile":
        return cls(name, read_tables(data, name), hashlib.sha256(data).hexdigest())

    @property
    def takes_catalog(self) -> bool:
        return any(table.sas_formats for table in self.tables)

    def labelled(self, catalog: Catalog | None) -> "DataFile":
        if catalog is None or not self.takes_catalog:
            return self
        return replace(self, tables=[catalog.label(t) for t in self.tables], catalog=catalog)

    @property
    def visible(self) -> list[Table]:
        return [table for table in self.tables if not table.hidden]

    def table(self, sheet: str | None, needs: list[str | None], key: str) -> Table:
        """The named sheet, or else the visible one that has most of the columns needed."""
        sheets = [table.sheet for table in self.tables if table.sheet]
        if sheet and sheets:
            if sheet not in sheets:
                raise not_found("sheet", sheet, f"'{self.name}'", sheets)
            return self.tables[sheets.index(sheet)]
        found = [sum(bool(table.find(c)) for c in needs if c) for table in self.visible]
        if not found or found.count(max(found)) > 1:
            trouble = "several sheets that could be meant" if found else "only hidden sheets"
            raise CohortError(
                f"'{self.name}' has {trouble}: {listed(sheets)}. Name one under {setting(key)}."
            )
        return self.visible[found.index(max(found))]


@dataclass(frozen=True, eq=False)
class Tables:
    """The tables of one cohort. With a single table, `people` and `visits` are both that table."""

    people: Table  # says who is in the cohort
    visits: Table
    more: tuple[Table, ...] = ()  # say more about some or all of the people

    @property
    def all(self) -> list[Table]:
        """In the order in which a column is sought."""
        return list(dict.fromkeys([self.people, *self.more, self.visits]))

    def settings(self) -> dict[str, Any]:
        """The settings that choose these tables."""
        people, visits = self.people, self.visits
        return {
            "file": people.file,
            "sheet": people.sheet,
            "visits_file": None if visits.file == people.file else visits.file,
            "visits_sheet": None if visits is people else visits.sheet,
            "more_files": [*dict.fromkeys(t.file for t in self.more if t.file != people.file)],
            "more_sheets": [table.sheet for table in self.more if table.file == people.file],
            "labels_file": next(filter(None, (table.labels_file for table in self.all)), None),
        }


def in_order(spec: CohortSpec, files: list[DataFile]) -> list[DataFile]:
    """The files that the spec names, in its order. If they have other names, all, as they are."""
    by_name = {file.name: file for file in files}
    names = [path if path in by_name else PureWindowsPath(path).name for path in spec.paths]
    known = names and len(set(names)) == len(names) and set(names) <= set(by_name)
    return [by_name[name] for name in names] if known else files


def choose_tables(spec: CohortSpec, files: list[DataFile]) -> Tables:
    """The people are in the first file. Any further files follow, and last that of the visits."""
    first = files[0]
    by_path = dict(zip(spec.paths, files, strict=False))
    if spec.more_files and len(files) != len(spec.paths):
        raise CohortError(f"This cohort has {len(spec.paths)} files: {listed(spec.paths)}.")
    people = first.table(spec.sheet, [spec.id, spec.end_time, spec.status], "sheet")
    wide = [c for name in spec.markers for c in spec.marker_columns.get(name, ())]
    per_visit = [spec.visit_time, spec.test_name, *spec.marker_times.values(), *wide]
    per_visit = [spec.heading(name) for name in per_visit if name]
    last = by_path.get(spec.visits_file or "", first) if spec.more_files else files[-1]
    visits = people
    if last is not first or spec.visits_sheet or not all(people.find(str(c)) for c in per_visit):
        visits = last.table(spec.visits_sheet, per_visit, "visits_sheet")
    more = [first.table(sheet, [], "more_sheets") for sheet in spec.more_sheets]
    for path in spec.more_files:
        joined = [t for t in by_path[path].visible if t.find(str(spec.id))]
        more += joined or by_path[path].tables[:1]  # whose lack of an id is then reported
    return Tables(people, visits, tuple(t for t in more if t not in (people, visits)))
