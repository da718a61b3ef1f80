"""Files of Stata, SPSS and SAS."""

import io
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from riskcore.errors import CohortError
from riskcore.io import limits
from riskcore.io.formats.text import decode
from riskcore.io.table import Labels, Table, from_frame

KINDS = {"dta": "dta", "sav": "sav", "zsav": "sav", "sas7bdat": "sas7bdat"}  # by extension

# A date is a number with a display format. The reader knows only the commonest spellings of
# those, so here are the families: each with its first day, and the days that one step takes.
_SECOND = 1 / 86_400
_SAS = {
    r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|NLDATM\w*|(EUR|[A-Z]{3})DFDT"
    r"|(E|B|IS)8601(D[TNZX]|LX)": ("1960-01-01", _SECOND),
    r"DATE|DAY|DOWNAME|JULDAY|JULIAN|MONNAME|MONTH|MONYY|QTRR?|YEAR|YYMON|WEEK(DAY|[UVW])"
    r"|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|(WEEK|WORD)DAT[EX]|NLDATE\w*"
    r"|[A-Z]{3}DF(DD|DE|DN|DWN|MN|MY|WDX|WKX)|(E|B|IS)8601DA": ("1960-01-01", 1),
}
_CALENDARS: dict[str, dict[str, tuple[str, float]]] = {
    "dta": {
        r"%-?T?D.*": ("1960-01-01", 1),
        r"%-?TC.*": ("1960-01-01", _SECOND / 1000),
        r"%-?TW.*": ("1960-01-04", 365.25 / 52),  # a longer period stands for its middle
        r"%-?TM.*": ("1960-01-16", 365.25 / 12),
        r"%-?TQ.*": ("1960-02-15", 365.25 / 4),
        r"%-?TH.*": ("1960-04-01", 365.25 / 2),
    },
    "sav": {r"[AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR": ("1582-10-14", _SECOND)},
    "sas7bdat": _SAS,
    "xport": _SAS,
}
_RECORD = 80  # bytes; a transport file is made of such records
_MEMBER = re.compile(rb"HEADER RECORD\*{7}MEMB(ER|V8)  HEADER RECORD!{7}")
_ROWS = re.compile(rb"HEADER RECORD\*{7}OBS(  |V8)   HEADER RECORD!{7}")


def read_formats(catalog: bytes) -> dict[str, Labels]:
    import pyreadstat

    _, about = pyreadstat.read_sas7bcat(io.BytesIO(catalog))
    return {_format_name(kind): _labels(codes) for kind, codes in about.value_labels.items()}


def read_table(data: bytes, name: str, kind: str) -> Table:
    return _table(*_read(data, name, kind), name, kind)


def read_transport(data: bytes, name: str) -> list[Table]:
    """A SAS transport file may hold several tables. It states neither their rows nor its text."""
    starts = [found.start() for found in _MEMBER.finditer(data) if found.start() % _RECORD == 0]
    tables = []
    for start, stop in zip(starts, [*starts[1:], len(data)], strict=True):
        member = data[: starts[0]] + data[start:stop]
        frame, about = _read(member, name, "xport", encoding="ISO-8859-1")  # byte for byte
        _refuse_cut(member, sum(about.variable_storage_width.values()), name)
        for column in (c for c, kind in about.readstat_variable_types.items() if kind == "string"):
            texts = frame[column].unique()
            decoded = decode("\0".join(texts).encode("latin-1")).split("\0")
            frame[column] = frame[column].map(dict(zip(texts, decoded, strict=True)))
        if len(frame) or len(starts) == 1:
            sheet = about.table_name if len(starts) > 1 else None
            tables.append(replace(_table(frame, about, name, "xport"), sheet=sheet))
    if not tables:
        raise CohortError(f"'{name}' has no rows of data. Check the export.")
    return tables


def _refuse_cut(member: bytes, row_bytes: int, name: str) -> None:
    """After its last whole row, a table has only the blanks that fill its last record."""
    header = _ROWS.search(member)
    spare = (len(member) - header.start() - _RECORD) % row_bytes if header else 0
    if len(member) % _RECORD or spare >= _RECORD or member[len(member) - spare :].strip(b" \0"):
        raise CohortError(f"'{name}' is cut short: its last rows are lost. Export it again.")


def _read(data: bytes, name: str, kind: str, **options: str) -> tuple[pd.DataFrame, Any]:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{kind}")
    _, about = read(io.BytesIO(data), metadataonly=True, **options)
    limits.check_shape(name, about.number_rows or 0, about.number_columns, limits.STATISTICAL_CELL)
    row_bytes = max(sum(about.variable_storage_width.values()), 1)
    limits.check_size(name, (about.number_rows or 0) * row_bytes)
    # Some files do not say how many rows they have, so read one more than could pass.
    most = limits.most_cells(limits.STATISTICAL_CELL) // about.number_columns + 1
    frame, about = read(io.BytesIO(data), row_limit=about.number_rows or most, **options)
    limits.check_shape(name, len(frame), about.number_columns, limits.STATISTICAL_CELL)
    return frame, about


def _table(frame: pd.DataFrame, about: Any, name: str, kind: str) -> Table:
    periods: dict[str, float] = {}
    for column, shown in about.original_variable_types.items():
        for family, (first, step) in _CALENDARS[kind].items():
            if re.fullmatch(family, _format_name(shown or "")):
                frame[column] = _as_dates(frame[column], first, step)
                periods |= {column: step} if step > 1 else {}
                break
    singles = [c for c, own in about.readstat_variable_types.items() if own == "float"]
    frame = frame.astype({c: "float32" for c in singles if frame[c].dtype == float})
    labels = {column: _labels(codes) for column, codes in about.variable_value_labels.items()}
    formats = about.variable_to_label if kind in ("sas7bdat", "xport") else {}
    formats = {column: _format_name(own) for column, own in formats.items()}
    return replace(from_frame(frame, name), labels=labels, sas_formats=formats, periods=periods)


def _as_dates(column: pd.Series, first: str, step: float) -> pd.Series:
    if pd.api.types.infer_dtype(column) not in ("floating", "integer", "mixed-integer-float"):
        return column  # the reader knew the format
    days = np.floor(column.to_numpy(float, na_value=np.nan) * step + 1e-7).clip(-1e6, 1e6)
    text = (np.datetime64(first) + np.nan_to_num(days).astype(np.int64)).astype(str)
    return pd.Series(text, column.index).mask(np.isnan(days))


def _labels(codes: dict[Any, Any]) -> Labels:
    return {str(code).removesuffix(".0"): str(label) for code, label in codes.items()}


def _format_name(written: str) -> str:
    """A column's format may carry a width, as in VITAL8."""
    return written.upper().rstrip("0123456789.")
