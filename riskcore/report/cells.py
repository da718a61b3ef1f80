"""Numbers as the cells of a table that people read."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from riskcore.core.words import period
from riskcore.schedules.schedule import label


def cells(write: Callable[..., str] | str, *columns: pd.Series) -> pd.Series:
    """Each row of the columns through a function or a format; blank where a value is missing."""
    write = write.format if isinstance(write, str) else write
    rows: Any = zip(*columns, strict=True)
    return pd.Series(
        ["" if any(map(pd.isna, r)) else write(*r) for r in rows], columns[0].index, str
    )


def with_interval(rows: pd.DataFrame, digits: str = ".3f", estimate: str = "estimate") -> pd.Series:
    """Such as "0.012 (-0.003 to 0.027)", from the columns `estimate`, lower and upper."""
    number = f"{{:z{digits}}}"
    return cells(number, rows[estimate]) + cells(f" ({number} to {number})", rows.lower, rows.upper)


def marked_schedules(rows: pd.DataFrame) -> pd.Series:
    """From the columns schedule and recommended."""
    return rows.schedule.map(label) + rows.recommended.map({True: " (recommended)", False: ""})


def worst_half(rows: pd.DataFrame) -> pd.Series:
    """From the columns worst_half_loss, worst_half_from and worst_half_to."""
    columns = rows.worst_half_loss, rows.worst_half_from, rows.worst_half_to
    return cells(lambda loss, *years: f"{loss:.3f} ({period(*years)})", *columns)
