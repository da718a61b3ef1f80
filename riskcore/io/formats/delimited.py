"""CSV and other delimited text."""

import csv
import io
import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from riskcore.errors import CohortError
from riskcore.io import limits
from riskcore.io.formats.text import decode
from riskcore.io.table import Table, header_row, tidy

_DELIMITERS = "\t;|, "  # the later ones also occur inside cells, so they lose a tie
_ODD_BLANK_LINES = 100_000
_SAMPLE_ROWS, _SAMPLE_BYTES = 200, 2_000_000


def read_delimited(data: bytes, name: str) -> Table:
    data = _as_utf8(data, name)
    delimiter = max(_DELIMITERS, key=lambda d: _regularity(_sample(data, d)))
    if delimiter == " ":  # columns lined up with runs of spaces
        data = re.sub(rb"(?m)^ | $", b"", re.sub(rb"  +", b" ", data))
    elif (padded := f'{delimiter} "'.encode()) in data[:_SAMPLE_BYTES]:
        data = data.replace(padded, f'{delimiter}"'.encode())
    sample = _sample(data, delimiter)
    if not _regularity(sample):
        raise CohortError(
            f"'{name}' is empty or has no columns. Separate them by commas, semicolons or tabs."
        )
    top = header_row([cells for _, cells in sample])
    lines_above, header = sample[top]
    names = _names(header, [cells for _, cells in sample[top + 1 :]])
    lines = data.count(b"\n") + (not data.endswith(b"\n")) - lines_above
    limits.check_shape(name, lines, len(names))
    start = sum(len(line) for line, _ in zip(io.BytesIO(data), range(lines_above), strict=False))
    cells, skipped = _parse(memoryview(data)[start:], delimiter, len(names), name, lines_above)
    rows = np.delete(np.arange(len(cells) + len(skipped)), skipped) + lines_above + 1
    table = Table(name, cells.rename_columns(names), rows, semicolons=delimiter == ";")
    if len(cells) + len(skipped) < lines or data.count(b'"') % 2:
        _refuse_open_quote(table, delimiter)
    return tidy(table)


def _as_utf8(data: bytes, name: str) -> bytes:
    if b"\0" in (data := decode(data).encode()):
        raise CohortError(
            f"'{name}' is not a table that can be read. Save it as CSV (UTF-8), Excel, Stata, "
            "SPSS, SAS or Parquet."
        )
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _sample(data: bytes, delimiter: str) -> list[tuple[int, list[str]]]:
    """The first rows that are not blank, each with the number of its last line."""
    head = io.StringIO(data[:_SAMPLE_BYTES].decode(errors="ignore"))
    reader = csv.reader(head, delimiter=delimiter, skipinitialspace=delimiter != "\t")
    rows: list[tuple[int, list[str]]] = []
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                rows.append((reader.line_num, cells))
            if len(rows) == _SAMPLE_ROWS:
                break
    except csv.Error:  # an endless cell: the wrong delimiter, or a quote that parsing will report
        pass
    return rows


def _regularity(sample: list[tuple[int, list[str]]]) -> float:
    """How many rows have the usual number of cells, give or take the header's one."""
    widths = Counter(len(cells) for _, cells in sample if len(cells) > 1)
    usual = max(widths, key=widths.__getitem__, default=0)
    return (widths[usual] + min(widths[usual - 1] + widths[usual + 1], 1)) / max(len(sample), 1)


def _names(header: list[str], rows: list[list[str]]) -> list[str]:
    """One name per cell of a data row, where rows are longer or shorter than the header."""
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else len(header)
    full = [cells for cells in rows if len(cells) == width]
    if width < len(header):
        return header if any(header[width:]) else header[:width]
    if not any(cell.strip() for cells in full for cell in cells[len(header) :]):
        return header + [""] * (width - len(header))  # trailing separators
    row_names = width == len(header) + 1 and len({cells[0] for cells in full}) == len(full)
    return ["", *header] if row_names else header


def _parse(
    body: memoryview, delimiter: str, width: int, name: str, lines_above: int
) -> tuple[pa.Table, list[int]]:
    """All cells as text, and the positions of the lines that held nothing."""
    skipped: list[int] = []
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        comment = row.actual_columns == 1 and row.text.startswith("# ")
        empty = comment or not row.text.strip(delimiter + ' \t"\x1a')
        if not empty or len(skipped) > _ODD_BLANK_LINES:
            ragged.append(row)
            return "error"
        skipped.append(row.number - 1)
        return "skip"

    names = [str(i) for i in range(width)]
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(body or b"\n")),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 22),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=["", "NA"],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        where = f"'{name}' has a row that never ends"
        if ragged:
            where = (
                f"Row {ragged[0].number + lines_above:,} of '{name}' does not have one cell per "
                f"heading ({ragged[0].actual_columns} under {width})"
            )
        raise CohortError(
            f"{where}. Look for a stray separator or quotation mark, a note among the data, or a "
            "file cut short."
        ) from None
    return cells, skipped


def _refuse_open_quote(table: Table, delimiter: str) -> None:
    """A quotation mark that is never closed swallows the rows after it into one cell."""
    for cells in table.cells.columns:
        breaks = pc.match_substring(cells, "\n")
        wide = pc.greater_equal(pc.count_substring(cells, delimiter), len(table.columns) - 1)
        for at in np.flatnonzero(pc.and_(breaks, wide).fill_null(False).to_numpy()):
            lines = cells[at].as_py().split("\n")[1:]
            if any(line.count(delimiter) == len(table.columns) - 1 for line in lines):
                raise CohortError(
                    f"Row {table.rows[at]:,} of '{table.name}' opens a quotation mark that "
                    "swallows the next rows. Close it or remove it."
                )
