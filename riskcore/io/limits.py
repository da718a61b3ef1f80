"""Sizes past which a file is refused before it can exhaust the server's memory."""

import os

from riskcore.errors import CohortError

FILES = 12
COLUMNS = 5_000
LEVELS = 50  # of a categorical predictor or a status
STRATA = 2_000
PREDICTORS = 200
WAVES = 200
STATISTICAL_CELL, WORKBOOK_CELL = 4, 8  # times the memory that a cell of text takes to read
_UNPACKED_MB = 1_000
_BYTES_PER_CELL = 8
_REMEDY = "Keep only the columns and rows you need, or have RISKCORE_MAX_UNPACKED_MB raised."


def unpacked_bytes() -> int:
    return int(float(os.environ.get("RISKCORE_MAX_UNPACKED_MB", _UNPACKED_MB)) * 1e6)


def most_cells(cell_cost: int) -> int:
    return unpacked_bytes() // (_BYTES_PER_CELL * cell_cost)


def check_size(name: str, size: int) -> None:
    if size > unpacked_bytes():
        raise CohortError(
            f"'{name}' unpacks to more than the limit of {unpacked_bytes() / 1e6:,g} MB. {_REMEDY}"
        )


def check_files(count: int) -> None:
    if count > FILES:
        raise CohortError(f"A cohort can have at most {FILES} files. Give only those you need.")


def check_shape(name: str, rows: int, columns: int, cell_cost: int = 1) -> None:
    if columns > COLUMNS:
        raise CohortError(
            f"'{name}' has {columns:,} columns; the limit is {COLUMNS:,}. "
            "Keep only the columns you need."
        )
    cells = most_cells(cell_cost)
    if rows * columns > cells:
        raise CohortError(
            f"'{name}' spans {rows:,} rows by {columns:,} columns; the limit is {cells:,} cells. "
            + _REMEDY
        )
