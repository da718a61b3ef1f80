"""What columns look like before they have roles. Only suggestions rest on this."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskcore.core.arrays import Bools, Floats, Ints
from riskcore.errors import CohortError
from riskcore.io import dates, headings, numbers
from riskcore.io.column import MISSING, NO_NUMBER, Column
from riskcore.io.spec import Code, CohortSpec
from riskcore.io.table import Table


@dataclass(frozen=True, eq=False)
class Profile:
    column: Column  # of the sampled people's rows
    whole: Table  # the table that they were taken from
    person: Ints
    people: int
    kind: str  # "number", "date" or "words"
    values: Floats  # words are numbered; NaN where missing
    numeric: Bools  # which cells are numbers

    @property
    def name(self) -> str:
        return self.column.heading

    def named(self, pattern: str) -> bool:
        return headings.says(self.name, pattern)

    @cached_property
    def present(self) -> Bools:
        return ~np.isnan(self.values)

    @cached_property
    def distinct(self) -> int:
        return len(np.unique(self.values[self.present]))

    @cached_property
    def lowest(self) -> Floats:
        """By person; NaN for those with no value."""
        return self._by_person(np.fmin)

    @cached_property
    def highest(self) -> Floats:
        return self._by_person(np.fmax)

    def _by_person(self, extreme: np.ufunc) -> Floats:
        result = np.full(self.people, np.nan)
        extreme.at(result, self.person, self.values)
        return result

    @cached_property
    def blank(self) -> float:
        """The share of people with no value."""
        return float(np.isnan(self.highest).mean())

    @cached_property
    def changing(self) -> float:
        """The share of people with several values in whom they differ."""
        several = (np.bincount(self.person[self.present]) > 1).sum()
        return float((self.highest > self.lowest).sum() / max(several, 1))

    @property
    def steady(self) -> bool:
        return self.changing < 0.02  # a few slips are for the import to report

    @property
    def rising(self) -> float:
        """How often a person's next row has a higher value."""
        steps = np.diff(self.values[self.present])[np.diff(self.person[self.present]) == 0]
        return float((steps > 0).sum() / max(len(steps), 1))

    @property
    def measured(self) -> bool:
        return self.kind == "number" and self.distinct > 10

    @cached_property
    def codes(self) -> list[str]:
        """In the whole table, the commonest first."""
        return list(value_counts(self.whole, self.name, 20, missing=self.column.missing))

    def has(self, codes: Iterable[Code]) -> Bools:
        """By person: whether any of their rows has one of these."""
        return np.bincount(self.person, self.column.is_one_of(codes), self.people) > 0


def first(candidates: Iterable[Profile], *patterns: str) -> Profile | None:
    candidates = list(candidates)
    return next((p for pattern in patterns for p in candidates if p.named(pattern)), None)


def unique_columns(table: Table) -> list[str]:
    """The columns that can be named: those with a heading of their own."""
    counts = Counter(table.columns)
    return [name for name in table.columns if counts[name] == 1 and not name.startswith("(column")]


def value_counts(
    table: Table, name: str, most: int, per: str | None = None, missing: tuple[Code, ...] = ()
) -> dict[str, int]:
    """A column's commonest texts, with how many rows, or different values of `per`, have each."""
    column = Column(table, name, CohortSpec(), missing)
    index, texts = column.distinct
    if per:
        index = np.unique(index.astype(np.int64) << 32 | table.distinct(per)[0]) >> 32
    counts = np.bincount(index, minlength=len(texts)) * ~column.among(texts, MISSING)
    found: dict[str, int] = {}
    for i in np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]:
        text = column.labels.get(texts[i].as_py(), texts[i].as_py())
        found[text] = found.get(text, 0) + int(counts[i])
    return found


def read_roughly(column: Column, order: str) -> tuple[str, Floats, Bools] | None:
    """A column's kind, its values and which cells are numbers. None if it is empty."""
    index, texts = column.distinct
    present = ~column.among(texts, MISSING)
    filled = present & ~column.among(texts, NO_NUMBER)
    if not filled.any():
        return None
    marks = column.table.decimal_marks if column.cells.type == pa.string() else {"."}
    values = np.where(present, numbers.parse(texts, min(marks, default=".")), np.nan)[index]
    numeric = ~np.isnan(values)
    if (
        np.mean([dates.looks_like_date(text) for text in texts.filter(filled)[:20].to_pylist()])
        > 0.7
    ):
        return "date", _days(column, order), numeric
    if numeric.sum() > 0.7 * filled[index].sum():
        return "number", values, numeric
    return "words", np.where(present, pc.rank(texts).to_numpy(), np.nan)[index], numeric


def _days(column: Column, order: str) -> Floats:
    """Near enough to tell roles by. The import itself guesses neither order nor century."""
    index, texts = column.distinct
    written = pc.replace_substring_regex(texts, dates.TIME_OF_DAY, "").dictionary_encode()
    days, which = written.dictionary.to_pylist(), written.indices.to_numpy()[index]
    spec = CohortSpec(last_year=dates.this_year())
    try:
        return dates.parse(days, spec, "", lambda: column.table.date_orders)[which]
    except CohortError:
        return dates.parse(days, spec, "", lambda: {order})[which]
