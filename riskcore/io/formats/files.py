"""A file's bytes as tables, whatever its format. Nothing is written to disk."""

import gzip
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from riskcore.errors import CohortError, RiskcoreError
from riskcore.io import limits
from riskcore.io.formats import statistical
from riskcore.io.formats.delimited import read_delimited
from riskcore.io.formats.workbook import read_workbook
from riskcore.io.spec import setting
from riskcore.io.table import Labels, Table, plain, tidy


def read_tables(data: bytes, name: str) -> list[Table]:
    """One table, or one per sheet of a workbook."""
    if is_catalog(name):
        raise CohortError(
            f"'{name}' holds SAS value labels, not data. Give the data file first, and then this "
            f"one under {setting('labels_file')}."
        )
    if _extension(name) == "toml":
        raise CohortError(f"'{name}' is a study file, which holds settings and no data.")
    with _opened(data, name, "Export it again, for example as CSV.") as data:
        return _reader(data, name)(data, name)


def is_catalog(name: str) -> bool:
    return _extension(name) == "sas7bcat"


def read_catalog(data: bytes, name: str) -> dict[str, Labels]:
    """The value labels of each format in a SAS catalog."""
    with _opened(data, name, "Give a SAS format catalog (.sas7bcat), or none.") as data:
        return statistical.read_formats(data)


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
    if _extension(name) == "xpt":
        return statistical.read_transport
    if kind := statistical.KINDS.get(_extension(name)):
        return lambda data, name: [statistical.read_table(data, name, kind)]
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
