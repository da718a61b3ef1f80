"""Files that have been read and wait for their columns' roles."""

import hashlib
from dataclasses import dataclass, replace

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
    tables: list[Table]  # several only in a workbook
    sha256: str
    catalog: Catalog | None = None

    @classmethod
    def read(cls, data: bytes, name: str) -> "DataFile":
        return cls(name, read_tables(data, name), hashlib.sha256(data).hexdigest())

    @property
    def takes_catalog(self) -> bool:
        return bool(self.tables[0].sas_formats)

    def labelled(self, catalog: Catalog | None) -> "DataFile":
        if catalog is None or not self.takes_catalog:
            return self
        return replace(self, tables=[catalog.label(self.tables[0])], catalog=catalog)

    def table(self, sheet: str | None, needs: list[str | None], key: str) -> Table:
        """The named sheet, or else the one that has most of the columns needed."""
        sheets = [table.sheet for table in self.tables if table.sheet]
        if sheet and sheets:
            if sheet not in sheets:
                raise not_found("sheet", sheet, f"'{self.name}'", sheets)
            return self.tables[sheets.index(sheet)]
        found = [sum(bool(table.find(c)) for c in needs if c) for table in self.tables]
        if found.count(max(found)) > 1:
            raise CohortError(
                f"'{self.name}' has several sheets that could be meant: {listed(sheets)}. "
                f"Name one under {setting(key)}."
            )
        return self.tables[found.index(max(found))]


def choose_tables(spec: CohortSpec, files: list[DataFile]) -> tuple[Table, Table]:
    """The table of people, from the first file, and that of visits, from the last."""
    people = files[0].table(spec.sheet, [spec.id, spec.end_time, spec.status], "sheet")
    wide = [c for name in spec.markers for c in spec.marker_columns.get(name, ())]
    per_visit = [spec.visit_time, spec.test_name, *spec.marker_times.values(), *wide]
    if len(files) == 1 and not spec.visits_sheet and all(people.find(c) for c in per_visit if c):
        return people, people
    return people, files[-1].table(spec.visits_sheet, per_visit, "visits_sheet")


def table_settings(people: Table, visits: Table) -> dict[str, str | None]:
    """The settings that choose these two tables."""
    return {
        "file": people.file,
        "sheet": people.sheet,
        "visits_file": None if visits.file == people.file else visits.file,
        "visits_sheet": None if visits is people else visits.sheet,
        "labels_file": people.labels_file or visits.labels_file,
    }
