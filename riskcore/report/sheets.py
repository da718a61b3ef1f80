"""Tables for a spreadsheet, in which the user's text can never become a formula."""

import io
import re
from collections.abc import Mapping

import pandas as pd

FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_NEGATIVE = re.compile(r"-[0-9][0-9,]*(\.[0-9]+)?(e[+-]?[0-9]+)?%?")  # a number, and no formula
# Columns that are in years, whatever a chart's axis shows
TIMES = ("landmark", "time", "wave", "gap", "earlier", "later", "used_from", "used_to")


def csv_text(table: pd.DataFrame) -> str:
    safe = table.rename(columns=_as_text)
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype) or pd.api.types.is_bool_dtype(dtype):
            safe.isetitem(position, table.iloc[:, position].astype(object).map(_as_text))
    return safe.to_csv(index=False, lineterminator="\r\n")


def chart_csv_text(table: pd.DataFrame) -> str:
    """For a table that travels without the manual."""
    return csv_text(table.rename(columns={name: f"{name}_years" for name in TIMES}))


def workbook(tables: Mapping[str, pd.DataFrame]) -> bytes:
    """One sheet a table. Text is stored as text, so it needs no apostrophe."""
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    content = io.BytesIO()
    with pd.ExcelWriter(content, "xlsxwriter", engine_kwargs={"options": options}) as book:
        for name, table in tables.items():
            sheet = book.book.add_worksheet(name[:31])
            # Despite the options, XlsxWriter takes "{=...}" for an array formula.
            sheet.add_write_handler(
                str,
                lambda to, row, column, text, *style: (
                    to.write_string(row, column, text, *style) if text else None
                ),
            )
            table.to_excel(book, sheet_name=name[:31], index=False, freeze_panes=(1, 0))
            sheet.autofit()
    return content.getvalue()


def _as_text(cell: object) -> object:
    if isinstance(cell, bool):
        return str(cell).lower()
    if (
        isinstance(cell, str)
        and not _NEGATIVE.fullmatch(cell)
        and (cell.lstrip().startswith(FORMULA_STARTS) or cell[:1] in ("\t", "\r"))
    ):
        return "'" + cell
    return cell
