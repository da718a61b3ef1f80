"""One column, converted by its role. A cell that does not fit is reported with its row."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from string import ascii_lowercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskcore.core.arrays import Bools, Floats, Ints
from riskcore.errors import CohortError
from riskcore.io import dates, numbers
from riskcore.io.spec import Code, CohortSpec, setting
from riskcore.io.table import Table, listed

MISSING = ("", ".", "na", "n/a", "#n/a", "nan", "nat", "<na>", "null", "#null!", "\\n")
# These can be real categories ("None", "-"), so they mean missing only among numbers and dates.
NO_NUMBER = (
    "none",
    "missing",
    "-",
    "--",
    "\u2013",
    "?",
    *(f".{c}" for c in ascii_lowercase),
)
_DECIMAL = re.compile(r"[-+]?\d+([.,]\d*)?([eE][-+]?\d{1,2})?")


def code_key(code: Code) -> float | str:
    """Codes are equal whatever their case, and 1, 1.0 and 1,0 are one code."""
    text = str(code).strip()
    return float(text.replace(",", ".")) if _DECIMAL.fullmatch(text) else text.casefold()


@dataclass(frozen=True, eq=False)
class Column:
    table: Table
    heading: str
    spec: CohortSpec
    missing: tuple[Code, ...] = ()  # the user's own codes

    @property
    def cells(self) -> pa.ChunkedArray:
        return self.table.cells[self.heading]

    @property
    def labels(self) -> dict[str, str]:
        return self.table.labels.get(self.heading, {})

    def row(self, index: int) -> str:
        return f"row {self.table.rows[index]:,} of '{self.table.name}'"

    def cell(self, index: int) -> str:
        return f"'{str(self.cells[int(index)].as_py()).strip()[:60]}' in {self.row(index)}"

    @property
    def distinct(self) -> tuple[Ints, pa.Array]:
        return self.table.distinct(self.heading)

    def among(self, texts: pa.Array, usual: Iterable[str]) -> Bools:
        words = pa.array([*usual, *(str(code).strip().lower() for code in self.missing)])
        return pc.is_in(pc.utf8_lower(texts), words).to_numpy(zero_copy_only=False)

    def is_words(self) -> bool:
        """Whether this holds categories: words and no numbers, or codes that all have labels."""
        if self.labels:
            _, texts = self.distinct
            return set(texts.filter(~self.among(texts, MISSING)).to_pylist()) <= set(self.labels)
        if self._plain_numbers is not None:
            return False
        _, texts = self.distinct
        texts = texts.filter(~self.among(texts, MISSING + NO_NUMBER))
        numeric = ~np.isnan(numbers.parse(texts, ".")) | ~np.isnan(numbers.parse(texts, ","))
        return len(texts) > 0 and not numeric.any()

    def categories(self, most: int) -> tuple[Floats, tuple[str, ...]]:
        """Each cell's level, NaN where missing. Levels are in order of their number or name."""
        index, texts = self.distinct
        present = np.flatnonzero(~self.among(texts, MISSING))
        if len(present) > 2 * most:  # twice, as 1 and 1.0 will be merged
            raise self._too_many(len(present), most)
        absent = {key for code in self.missing if isinstance(key := code_key(code), float)}
        keys = {i: level_key(texts[i].as_py()) for i in present}
        order = sorted({key for key in keys.values() if key[0] not in absent})
        if len(order) > most:
            raise self._too_many(len(order), most)
        position = {key: i for i, key in enumerate(order)}
        level = np.full(len(texts), np.nan)
        level[present] = [position.get(key, np.nan) for key in keys.values()]
        return level[index], tuple(text or f"{number:.15g}" for number, text in order)

    def is_one_of(self, codes: Iterable[Code]) -> Bools:
        """By row. A code may be given by its label, and "" stands for a missing cell."""
        index, texts = self.distinct
        keys = set(map(code_key, codes))
        hit = [
            code_key(text) in keys or code_key(self.labels.get(text, text)) in keys
            for text in texts.to_pylist()
        ]
        return (np.array(hit) | (self.among(texts, MISSING) & ("" in keys)))[index]

    def looked_up(self, times: dict[str, float]) -> Floats:
        """The time that is given for each cell's code, or for its label."""
        index, texts = self.distinct
        known = {code_key(code): time for code, time in times.items()}
        values = np.array(
            [
                known.get(code_key(text), known.get(code_key(self.labels.get(text, text)), np.nan))
                for text in texts.to_pylist()
            ]
        )
        stray = np.isnan(values) & ~self.among(texts, MISSING)
        self._refuse_stray(stray, "given a time", f"Add it to {setting('planned_times')}.")
        return values[index]

    def _too_many(self, count: int, most: int) -> CohortError:
        return CohortError(
            f"'{self.heading}' has {count:,} different values "
            f"({listed(self.distinct[1][:3].to_pylist())}, ...); as categories the limit is "
            f"{most:,}. Group them, or choose another column."
        )

    @cached_property
    def _plain_numbers(self) -> Floats | None:
        """The quick way, for a column of nothing but 12.5 and blanks."""
        if self.cells.type == pa.string() and self._usual_mark() != ".":
            return None
        try:
            self.cells[:100].cast(pa.float64(), safe=False)  # a failing cast is slow: fail early
            values = self.cells.cast(pa.float64(), safe=False).to_numpy()
        except pa.ArrowInvalid:
            return None
        return None if (np.abs(values) >= numbers.LARGEST).any() else values

    def _usual_mark(self) -> str | None:
        marks = self.table.decimal_marks
        if self.spec.decimal or len(marks) == 1:
            return self.spec.decimal or min(marks)
        return None if marks or self.table.semicolons else "."

    def numbers(self) -> Floats:
        values = self._plain_numbers
        if values is None:
            values = self._written_numbers()
        codes = [key for code in self.missing if isinstance(key := code_key(code), float)]
        return np.where(np.isin(values, codes), np.nan, values) if codes else values

    def _written_numbers(self) -> Floats:
        index, texts = self.distinct
        blank = self.among(texts, MISSING + NO_NUMBER)
        values = numbers.parse(texts, self._mark(texts, index))
        for text, value in self.spec.recode.items():
            values[pc.equal(texts, text).to_numpy(zero_copy_only=False)] = value
        self._refuse_stray(
            np.isnan(values) & ~blank,
            "a number",
            f"Correct the file, or list such text under {setting('recode')} or "
            f"{setting('missing')}. If the column holds categories, list it under "
            f"{setting('categorical')}; if dates, set {setting('time_unit')} to date.",
        )
        return values[index]

    def _mark(self, texts: pa.Array, index: Ints) -> str:
        """The column's decimal mark. 1,234 and 1.234 are never read as thousands on a guess."""
        if self.cells.type != pa.string():
            return "."
        if self.spec.decimal:
            return self.spec.decimal
        read = {mark: numbers.parse(texts, mark) for mark in ".,"}
        own = numbers.decimal_marks(texts)
        mark = self._usual_mark()
        if own:  # the mark that reads most cells; the rest are stray
            mark = min(read, key=lambda mark: np.isnan(read[mark])[index].sum())
        doubtful = np.abs(read["."] - read[","]) > 0
        if mark:
            doubtful &= np.abs(read[mark]) >= 1000
            english = self.table.decimal_marks == {"."} and not self.table.semicolons
            if numbers.groups_digits(texts) or (english and not own):
                return mark
        if not doubtful.any():
            return mark or "."
        raise CohortError(
            f"In '{self.heading}', {self.cell(int(doubtful[index].argmax()))} could have decimals "
            f"or thousands. Choose {setting('decimal')}."
        )

    def times(self) -> Floats:
        """Times in the file's unit; dates as days."""
        return self.days() if self.spec.time_unit == "date" else self.numbers()

    def births(self) -> Floats:
        """Dates as days, where a column of bare years gives the middle of each."""
        _, texts = self.distinct
        texts = texts.filter(~self.among(texts, MISSING + NO_NUMBER))
        years = pc.all(pc.match_substring_regex(texts, r"^(18|19|20)\d\d([.,]0*)?$")).as_py()
        return dates.mid_year(self.numbers()) if years else self.days()

    def days(self) -> Floats:
        index, texts = self.distinct
        texts = pc.if_else(self.among(texts, MISSING + NO_NUMBER), "", texts)
        days = pc.replace_substring_regex(texts, dates.TIME_OF_DAY, "").dictionary_encode()
        written, which = days.dictionary.to_pylist(), days.indices.to_numpy()
        what, table = f"'{self.heading}'", self.table
        values = dates.parse(written, self.spec, what, lambda: table.date_orders)[which]
        self._refuse_stray(
            np.isnan(values) & pc.not_equal(texts, "").to_numpy(zero_copy_only=False),
            "a date written like the others",
            "Write the column's dates in one way, such as 2010-04-03, or list such text under "
            f"{setting('missing')}. If Excel shows dates as numbers, format the cells as dates. "
            f"If these are durations, change {setting('time_unit')}.",
        )
        codes = [dates.as_iso(str(code)) for code in self.missing]  # however the file spells them
        return np.where(np.isin(values, codes), np.nan, values)[index]

    def _refuse_stray(self, stray: Bools, kind: str, remedy: str) -> None:
        if stray.any():
            index, texts = self.distinct
            rows = np.flatnonzero(stray[index])
            others = listed(texts.filter(stray).to_pylist(), 5)
            more = f" {len(rows):,} cells are like this: {others}." if len(rows) > 1 else ""
            raise CohortError(
                f"In '{self.heading}', {self.cell(rows[0])} is not {kind}.{more} {remedy}"
            )


@dataclass(frozen=True, eq=False)
class Averaged(Column):
    """The mean of those of several readings that are present."""

    readings: tuple[str, ...] = ()

    def is_words(self) -> bool:
        return False

    def categories(self, most: int) -> tuple[Floats, tuple[str, ...]]:
        raise CohortError(f"The mean of {listed(self.readings)} is a number, not a category.")

    def numbers(self) -> Floats:
        one = Column(self.table, self.heading, self.spec)
        total, count = np.zeros((2, len(self.table)))
        for heading in self.readings:
            missing = self.missing + self.spec.missing_in.get(heading, ())
            values = replace(one, heading=heading, missing=missing).numbers()
            total += np.nan_to_num(values)
            count += ~np.isnan(values)
        return total / np.where(count, count, np.nan)


def one_spelling(texts: pa.Array) -> pa.Array:
    """Texts that differ only in capital letters all become the one that sorts first."""
    ordered = texts.sort()
    return ordered.take(pc.index_in(pc.utf8_lower(texts), pc.utf8_lower(ordered)))


def level_key(text: str) -> tuple[float, str]:
    key = code_key(text)
    return (key, "") if isinstance(key, float) else (np.inf, text)
