"""A file's bytes as tables, whatever its format. Nothing is written to disk."""

import gzip
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from riskcore.errors import CohortError, RiskcoreError
from riskcore.io import limits
from riskcore.io.formats.delimited import read_delimited
from riskcore.io.formats.workbook import read_workbook
from riskcore.io.spec import setting
from riskcore.io.table import Labels, Table, from_frame, plain, tidy


def read_tables(data: bytes, name: str) -> list[Table]:
    """One table, or one per sheet of a workbook."""
    if _extension(name) == "sas7bcat":
        raise CohortError(
            f"'{name}' holds SAS value labels, not data. Give the data file first, and then this "
            f"one under {setting('labels_file')}."
        )
    with _opened(data, name, "Export it again, for example as CSV.") as data:
        return _reader(data, name)(data, name)


def read_catalog(data: bytes, name: str) -> dict[str, Labels]:
    """The value labels of each format in a SAS catalog."""
    import pyreadstat

    with _opened(data, name, "Give a SAS format catalog (.sas7bcat), or none.") as data:
        _, about = pyreadstat.read_sas7bcat(io.BytesIO(data))
    return {_format_name(kind): _labels(codes) for kind, codes in about.value_labels.items()}


@contextmanager
def _opened(data: bytes, name: str, remedy: str) -> Iterator[bytes]:
    limits.check_size(name, len(data))
    try:
        yield _gunzip(data, name) if data.startswith(b"\x1f\x8b") else data
    except (RiskcoreError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # each library fails in its own way; one written in Rust panics
        raise CohortError(
            f"'{name}' cannot be read: it is damaged, cut short or protected by a password. "
            + remedy
        ) from None


def _extension(name: str) -> str:
    return name.lower().removesuffix(".gz").rpartition(".")[2]


def _reader(data: bytes, name: str) -> Callable[[bytes, str], list[Table]]:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook
    if data.startswith(b"PAR1"):
        return _parquet
    if _extension(name) in ("dta", "sav", "zsav", "sas7bdat", "xpt"):
        return _statistical
    return lambda data, name: [read_delimited(data, name)]


def _gunzip(data: bytes, name: str) -> bytes:
    size = 0
    with gzip.open(io.BytesIO(data)) as stream:  # measured first, so that a refusal costs nothing
        while block := stream.read(1 << 22):
            limits.check_size(name, size := size + len(block))
    return gzip.decompress(data)


def _parquet(data: bytes, name: str) -> list[Table]:
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    about = pq.read_metadata(pa.BufferReader(data))
    groups = [about.row_group(g) for g in range(about.num_row_groups)]
    longest = max(sum(g.column(c).num_values for g in groups) for c in range(about.num_columns))
    limits.check_shape(name, longest, about.num_columns)
    limits.check_size(name, sum(group.total_byte_size for group in groups))
    file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=about.schema.names)
    cells, size = file.read(use_threads=False), 0
    for chunk in (chunk for column in cells.columns for chunk in column.chunks):
        if pa.types.is_dictionary(chunk.type):  # one long text may stand for millions of cells
            lengths = pc.binary_length(chunk.dictionary.cast(pa.string())).take(chunk.indices)
            limits.check_size(name, size := size + (pc.sum(lengths).as_py() or 0))
    cells = pa.table([plain(column) for column in cells.columns], names=cells.column_names)
    return [tidy(Table(name, cells, np.arange(1, len(cells) + 1)))]


def _statistical(data: bytes, name: str) -> list[Table]:
    import pyreadstat

    kind = {"zsav": "sav", "xpt": "xport"}.get(_extension(name), _extension(name))
    read = getattr(pyreadstat, f"read_{kind}")
    _, about = read(io.BytesIO(data), metadataonly=True)
    limits.check_shape(name, about.number_rows or 0, about.number_columns, limits.STATISTICAL_CELL)
    row_bytes = max(sum(about.variable_storage_width.values()), 1)
    limits.check_size(name, (about.number_rows or 0) * row_bytes)
    # Some files do not say how many rows they have, so read one more than could pass.
    frame, about = read(
        io.BytesIO(data),
        row_limit=about.number_rows
        or limits.most_cells(limits.STATISTICAL_CELL) // about.number_columns + 1,
    )
    limits.check_shape(name, len(frame), about.number_columns, limits.STATISTICAL_CELL)
    singles = [c for c, kind in about.readstat_variable_types.items() if kind == "float"]
    frame = frame.astype({c: "float32" for c in singles if frame[c].dtype == float})
    labels = {column: _labels(codes) for column, codes in about.variable_value_labels.items()}
    formats = about.variable_to_label if kind in ("sas7bdat", "xport") else {}
    formats = {column: _format_name(own) for column, own in formats.items()}
    return [replace(from_frame(frame, name), labels=labels, sas_formats=formats)]


def _labels(codes: dict[Any, Any]) -> Labels:
    return {str(code).removesuffix(".0"): str(label) for code, label in codes.items()}


def _format_name(written: str) -> str:
    """A column's format may carry a width, as in VITAL8."""
    return written.upper().rstrip("0123456789.")
