"""Standard exports. Each fills in the roles that its standard fixes, and leaves the rest."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from riskcore.io.datafile import Tables
from riskcore.io.suggestion import tables
from riskcore.io.suggestion.interview import Interview
from riskcore.io.suggestion.profile import Profile, unique_columns
from riskcore.io.suggestion.sketch import Sketch
from riskcore.io.table import Table


@dataclass(frozen=True)
class Export:
    name: str
    recognises: Callable[[Table], bool]  # by any one of the tables
    describe: Callable[[Sketch], bool]  # False if the rest must wait for an answer
    choose: Callable[[list[Table], Interview], Tables | None] = tables.choose
    settings: dict[str, Any] = field(default_factory=dict)


def has(table: Table, *names: str) -> bool:
    return {name.casefold() for name in names} <= {c.casefold() for c in unique_columns(table)}


def having(tables: list[Table], *names: str) -> list[Table]:
    return [table for table in tables if has(table, *names)]


def column(columns: dict[str, Profile], *names: str) -> Profile | None:
    """The first of these that has values, whatever its letter case."""
    known = {name.casefold(): p for name, p in columns.items()}
    return next((known[name.casefold()] for name in names if name.casefold() in known), None)
