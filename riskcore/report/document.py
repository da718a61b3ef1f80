"""The report: one HTML file that opens offline and prints well."""

import platform
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from riskcore import __version__
from riskcore.core.result import Result
from riskcore.report.exhibit import Exhibit, readable

FOLDER = Path(__file__).parent
LONGEST_TABLE = 200  # rows under a chart; the CSV files hold the rest


def document_html(
    title: str,
    result: Result[Any],
    exhibits: list[Exhibit],
    methods: dict[str, str],
    study: str,
    facts: dict[str, str],
) -> str:
    from jinja2 import Environment, FileSystemLoader
    from plotly.offline import get_plotlyjs

    ledger = result.tables.get("ledger")
    if ledger is not None and not any(exhibit.table is ledger for exhibit in exhibits):
        about = "What was left out or changed when the data were read, and why."
        exhibits = [*exhibits, Exhibit("Cleaning ledger", about, table=ledger)]
    templates = Environment(loader=FileSystemLoader(FOLDER), autoescape=True)
    templates.filters["table"] = _table
    return templates.get_template("report.html").render(
        title=title,
        result=result,
        exhibits=exhibits,
        methods=methods,
        study=study,
        facts=facts,
        versions=versions(),
        today=date.today().isoformat(),
        longest_table=LONGEST_TABLE,
        plotly=get_plotlyjs(),
    )


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "pandas", "numba")}
    return {"riskcore": __version__, "python": platform.python_version(), **libraries}


def _table(table: pd.DataFrame) -> str:
    """Escaped by pandas."""
    return readable(table).to_html(index=False, border=0, justify="left")
