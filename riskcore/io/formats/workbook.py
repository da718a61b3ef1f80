"""Excel workbooks."""

import io
import re
import zipfile
from typing import Any

import numpy as np
import pyarrow as pa

from riskcore.errors import CohortError
from riskcore.io import limits
from riskcore.io.table import HEADER_WITHIN, Table, header_row, tidy


def read_workbook(data: bytes, name: str) -> list[Table]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if data.startswith(b"PK"):
        _measure(data, name)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    tables = []
    for about in book.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet, hidden = about.name, about.visible != SheetVisibleEnum.Visible
        rows: list[list[Any]] = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(
            skip_empty_area=False, preserve_errors=True
        )
        notes = _blank_errors(rows, f"{name}, sheet {sheet}")
        filled = [i for i, row in enumerate(rows) if any(cell != "" for cell in row)]
        if len(filled) < 2:
            continue
        head = [[cell_text(cell) for cell in rows[i]] for i in filled[:HEADER_WITHIN]]
        top = header_row(head)
        if body := filled[top + 1 :]:
            columns = [_sheet_column(cells) for cells in zip(*(rows[i] for i in body), strict=True)]
            cells = pa.table(columns, names=head[top])
            tables.append(
                tidy(Table(name, cells, np.array(body) + 1, sheet, notes=notes, hidden=hidden))
            )
    if not tables:
        raise CohortError(f"No sheet of '{name}' has headings with rows of data under them.")
    return tables


def _blank_errors(rows: list[list[Any]], name: str) -> tuple[str, ...]:
    """Empty the cells that show an error such as #DIV/0!, and say so."""
    from python_calamine import CellError
    from xlsxwriter.utility import xl_rowcol_to_cell

    faulty = ((i, row) for i, row in enumerate(rows) if CellError in map(type, row))
    errors = [(i, j) for i, row in faulty for j, cell in enumerate(row) if type(cell) is CellError]
    for i, j in errors:
        rows[i][j] = ""
    if not errors:
        return ()
    return (
        f"In '{name}', cells that show a spreadsheet error were read as missing "
        f"({len(errors):,} in all; the first is {xl_rowcol_to_cell(*errors[0])}).",
    )


def _measure(data: bytes, name: str) -> None:
    """The reader fills the whole rectangle out to the farthest cell, so measure that first."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check_size(name, sum(part.file_size for part in archive.infolist()))
        sheets = [part for part in archive.namelist() if re.search(r"worksheets/[^/]+\.xml$", part)]
        if not sheets:
            raise CohortError(
                f"'{name}' is an archive or a workbook of another kind. Unpack it, or save it as "
                "an Excel workbook (.xlsx) or CSV."
            )
        # A text is stored once, however many cells show it.
        stores = [part for part in archive.namelist() if part.lower().endswith("sharedstrings.xml")]
        stored = b"".join(map(archive.read, stores))
        starts = [item.start() for item in re.finditer(rb"<(?:\w+:)?si\b", stored)]
        lengths = np.diff(starts, append=len(stored)).tolist()
        rows = columns = text = 0
        for part in sheets:
            xml, last = archive.read(part), 0
            for cell in re.finditer(rb"""\br=["']([A-Za-z]+)(\d+)["'][^<>/]*>""", xml):
                last = max(last, int(cell[2]))
                columns = max(columns, _column_number(cell[1]))
            limits.check_shape(name, rows := rows + last, columns, limits.WORKBOOK_CELL)
            if max(lengths, default=0) * last * columns > limits.unpacked_bytes() / len(sheets):
                uses = re.finditer(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d+)""", xml)
                limits.check_size(name, text := text + sum(lengths[int(use[1])] for use in uses))


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + letter - ord("A") + 1
    return number


def _sheet_column(cells: tuple[Any, ...]) -> pa.Array:
    if all(type(cell) in (int, float) or cell == "" for cell in cells):
        return pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())
    return pa.array([cell_text(cell) or None for cell in cells], pa.string())


def cell_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    if cell.is_integer():
        return str(int(cell))
    return re.sub(r"\.\d{3}$", r"\g<0>0", str(cell))  # 1.234 could be taken for thousands
