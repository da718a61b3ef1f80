"""A table as the file has it. No type is guessed: a column is converted once it has a role."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from riskcore.core.arrays import Ints
from riskcore.errors import CohortError
from riskcore.io import dates, limits
from riskcore.io.numbers import decimal_marks

Labels = dict[str, str]  # by code

HEADER_WITHIN = 50  # rows
_NOT_A_HEADING = re.compile(r"[-+\d\s.,:/]*([eE][-+]?\d+)?|NA|NaN")
_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Table:
    file: str
    cells: pa.Table
    rows: Ints  # each row's number as the user's own program shows it
    sheet: str | None = None
    labels: dict[str, Labels] = field(default_factory=dict)  # by column
    sas_formats: dict[str, str] = field(default_factory=dict)  # by column: its name in a catalog
    labels_file: str | None = None  # that catalog
    notes: tuple[str, ...] = ()
    semicolons: bool = False  # such files often write 1.234 for 1234
    periods: dict[str, float] = field(default_factory=dict)  # in days, of dates such as 2010m4
    hidden: bool = False  # a sheet that its owner cannot see, and so is read only when named

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def name(self) -> str:
        return f"{self.file}, sheet {self.sheet}" if self.sheet else self.file

    @cached_property
    def columns(self) -> list[str]:
        return self.cells.column_names

    def find(self, name: str) -> str | None:
        """The column of this name, forgiving letter case where that leaves no doubt."""
        alike = [c for c in self.columns if c == name.strip()] or [
            c for c in self.columns if c.casefold() == name.strip().casefold()
        ]
        if len(alike) > 1:
            raise CohortError(
                f"'{self.name}' has {len(alike)} columns named '{name}'. Rename all but one."
            )
        return alike[0] if alike else None

    def distinct(self, heading: str) -> tuple[Ints, pa.Array]:
        """Each cell as an index into the column's different texts, so each is converted once."""
        if heading not in self._distinct:
            coded = self.cells[heading].combine_chunks().dictionary_encode(null_encoding="encode")
            texts = pc.utf8_trim_whitespace(_as_text(coded.dictionary)).fill_null("")
            self._distinct[heading] = coded.indices.to_numpy(), texts
        return self._distinct[heading]

    @cached_property
    def _distinct(self) -> dict[str, tuple[Ints, pa.Array]]:
        return {}

    def head(self, rows: int) -> "Table":
        return replace(self, cells=self.cells[:rows], rows=self.rows[:rows])

    def select(self, headings: Iterable[str]) -> "Table":
        return replace(self, cells=self.cells.select(list(dict.fromkeys(headings))))

    def take(self, index: Ints) -> "Table":
        return replace(self, cells=self.cells.take(index), rows=self.rows[index])

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The decimal marks that the first rows prove to be in use."""
        head = self.cells.slice(0, max(50, 50_000 // len(self.columns)))
        text = [chunk for c in head.columns if c.type == pa.string() for chunk in c.chunks]
        return decimal_marks(pc.utf8_trim_whitespace(pa.chunked_array(text, pa.string()).unique()))

    @cached_property
    def date_orders(self) -> set[str]:
        """The orders of day and month that the table's dates prove to be in use."""
        text = (cells for cells in self.cells.columns if cells.type == pa.string())
        dated = (cells for cells in text if dates.has_day_and_month(cells.drop_null()[:50]))
        return {order for cells in dated for order in dates.proven_orders(cells.unique())}


def not_found(kind: str, name: str, where: str, known: Iterable[str]) -> CohortError:
    known = list(known)
    close = difflib.get_close_matches(name, known, n=1)
    hint = f"Did you mean '{close[0]}'? " if close else ""
    return CohortError(f"There is no {kind} '{name}' in {where}. {hint}It has: {listed(known)}.")


def listed(texts: Sequence[str], most: int = 25) -> str:
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(text[:60] for text in texts[:most]) + more


def header_row(rows: Sequence[Sequence[str]]) -> int:
    """Titles above the headings and data below them both hold fewer different words."""
    words = [
        len({cell for cell in row if not _NOT_A_HEADING.fullmatch(cell.strip())})
        for row in rows[:HEADER_WITHIN]
    ]
    # Comment lines may describe every column. Yet the headings too may start with a #.
    comments = next((i for i, row in enumerate(rows) if not row[0].startswith("#")), 0)
    if 0 < comments < len(words) and words[comments] == sum(map(bool, rows[comments])) > 1:
        words[:comments] = [0] * comments
    return int(np.argmax(words))


def tidy(table: Table) -> Table:
    """Name the nameless columns, and drop blank rows and a row of totals."""
    names = [" ".join(c.split()) or f"(column {i + 1})" for i, c in enumerate(table.columns)]
    table = replace(table, cells=table.cells.rename_columns(names))
    blank = np.arange(len(table))
    for cells in table.cells.columns:
        if len(blank):
            blank = blank[_is_blank(cells if len(blank) == len(table) else cells.take(blank))]
    if len(blank):
        table = table.take(np.delete(np.arange(len(table)), blank))
    if not len(table):
        raise CohortError(f"'{table.name}' has no rows of data. Check the export.")
    last = (str(cells[-1].as_py() or "").strip() for cells in table.cells.columns)
    first = next(filter(None, last), "")
    if len(table) > 1 and _TOTAL.fullmatch(first) and not _recurs(table, first):
        note = f"Row {table.rows[-1]:,} of '{table.name}' holds totals and was skipped."
        return replace(table.head(len(table) - 1), notes=(*table.notes, note))
    return table


def _recurs(table: Table, word: str) -> bool:
    text = (cells[:-1] for cells in table.cells.columns if cells.type == pa.string())
    return any(pc.any(pc.equal(cells, word)).as_py() for cells in text)


def _is_blank(cells: pa.ChunkedArray) -> np.ndarray:
    if cells.type == pa.string():
        return pc.equal(pc.ascii_trim_whitespace(cells), "").fill_null(True).to_numpy()
    return cells.is_null(nan_is_null=True).to_numpy()


def from_frame(frame: pd.DataFrame, name: str) -> Table:
    """A DataFrame as a Table. A named index counts as columns."""
    limits.check_shape(name, 0, frame.shape[1])
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index()
    columns = [_to_arrow(column) for _, column in frame.items()]
    cells = pa.table(columns, names=[str(c) for c in frame.columns])
    return tidy(Table(name, cells, np.arange(1, len(frame) + 1)))


def _to_arrow(column: pd.Series) -> pa.Array:
    try:
        cells = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # numbers and text in one column
        cells = pa.array(column.map(str, na_action="ignore"), pa.string(), from_pandas=True)
    return plain(cells)


def plain(cells: pa.Array) -> pa.Array:
    """Numbers stay numbers, and everything else becomes text."""
    if pa.types.is_dictionary(cells.type):
        return plain(cells.cast(cells.type.value_type))
    if pa.types.is_integer(cells.type) or cells.type == pa.float64():
        return cells
    if pa.types.is_nested(cells.type):
        return pa.nulls(len(cells), pa.string())
    if pa.types.is_duration(cells.type):  # as bare numbers they would pass for the file's unit
        return pa.array([span and str(span) for span in cells.to_pylist()], pa.string())
    text = cells.cast(pa.string())
    # By way of text, single-precision 0.1 becomes 0.1 rather than 0.10000000149.
    return text.cast(pa.float64()) if pa.types.is_floating(cells.type) else text


def _as_text(cells: pa.Array) -> pa.Array:
    """Whole numbers lose their point and are never written with an exponent."""
    if cells.type != pa.float64():
        return cells.cast(pa.string())
    whole = pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 2.0**62))
    digits = cells.cast(pa.int64(), safe=False).cast(pa.string())
    return pc.if_else(whole, digits, cells.cast(pa.string()))
