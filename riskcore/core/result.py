"""What an analysis hands back. Charts and reports are made from it alone."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import pandas as pd

from riskcore.core.spec import Study

T = TypeVar("T")
S = TypeVar("S", bound=Study, covariant=True)


@dataclass(frozen=True, eq=False)
class Result(Generic[S]):
    """No person's id or row is in a Result, so all of it may be exported."""

    spec: S  # with every default filled in, so that it gives these numbers again
    answer: str  # one or two plain sentences
    tables: dict[str, pd.DataFrame]  # each is written as NAME.csv
    summary: dict[str, Any] = field(default_factory=dict)  # plain values for summary.json
    notes: tuple[str, ...] = ()  # caveats, shown on the page and in the report
    data_sha256: str | None = None
    asked: Study | None = None  # the spec as it was typed, with what was left open still open

    def __getitem__(self, table: str) -> pd.DataFrame:
        return self.tables[table]

    def viewed(self, name: str, usual: T, options: Sequence[Any]) -> T:
        """What the study chose to look at, if that is still among the options."""
        chosen = (self.asked or self.spec).view.get(name)
        return next((option for option in options if option == chosen), usual)


@dataclass(frozen=True, eq=False)
class Step(Generic[S]):
    """An analysis is a generator of Steps. It stops when nobody asks for the next one."""

    done: float  # 0 to 1
    doing: str
    result: Result[S] | None = None  # the best answer so far; the last Step always has one


def staged(
    work: Generator[float, None, T],
    start: float,
    end: float,
    doing: str,
    result: Result[S] | None = None,
) -> Generator[Step[S], None, T]:
    """Report the progress of one stage, and hand on what it returns."""
    while True:
        try:
            done = next(work)
        except StopIteration as finished:
            return finished.value
        yield Step(start + (end - start) * done, doing, result)


def finish(work: Generator[Any, None, T]) -> T:
    """What it returns, where nobody watches its progress."""
    while True:
        try:
            next(work)
        except StopIteration as finished:
            return finished.value
