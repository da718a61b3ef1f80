"""Calendar dates as days since 1970. One format per column; the time of day is ignored."""

import datetime
import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskcore.core.arrays import Floats, Ints
from riskcore.errors import CohortError
from riskcore.io.spec import CohortSpec, setting

TIME_OF_DAY = r"[T :,]+\d{1,2}:\d\d.*$"
_EPOCH = datetime.date(1970, 1, 1).toordinal()
_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_YEAR = r"(?P<y>\d{4}|\d\d)"
_FORMATS = {
    "year_first": r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
    "compact": r"(?P<y>(19|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)",
    "day_name": rf"(?P<d>\d\d?)(st|nd|rd|th)?[-/. ]*(?P<m>[a-z]{{3,9}})[-/., ]*{_YEAR}",
    "name_day": rf"(?P<m>[a-z]{{3,9}})[-/. ]*(?P<d>\d\d?)(st|nd|rd|th)?[-/., ]+{_YEAR}",
    "day_first": rf"(?P<d>\d\d?)[-/.] ?(?P<m>\d\d?)[-/.] ?{_YEAR}",
    "month_first": rf"(?P<m>\d\d?)[-/.] ?(?P<d>\d\d?)[-/.] ?{_YEAR}",
}
_PATTERNS = {name: re.compile(form, re.IGNORECASE) for name, form in _FORMATS.items()}


def looks_like_date(text: str) -> bool:
    text = re.sub(TIME_OF_DAY, "", text)
    return any(_read(text, form, 2100) is not None for form in _PATTERNS)


def has_day_and_month(texts: pa.Array) -> bool:
    return _any_match(texts, r"^\s*\d\d?[-/.] ?\d\d?[-/.] ?\d\d")


def proven_orders(texts: pa.Array) -> set[str]:
    day, month, year = r"(1[3-9]|2\d|3[01])[-/.] ?", r"(0?[1-9]|1[0-2])[-/.] ?", r"(\d\d){1,2}\b"
    proofs = {"day_first": day + month, "month_first": month + day}
    return {order for order, start in proofs.items() if _any_match(texts, rf"^\s*{start}{year}")}


def _any_match(texts: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(texts, pattern)).as_py())


def as_iso(text: str) -> float:
    """The day of a date such as 2010-04-03, and NaN for any other text."""
    day = _read(text, "year_first", 0)
    return np.nan if day is None else day


def written(day: float) -> str:
    return str(np.datetime64(int(day), "D"))


def month_end(day: float) -> str:
    month = np.datetime64(int(day), "D").astype("datetime64[M]")
    return str((month + 1).astype("datetime64[D]") - 1)


def today() -> int:
    return datetime.date.today().toordinal() - _EPOCH


def this_year() -> int:
    return datetime.date.today().year


def tally(days: Floats) -> tuple[Ints, Ints]:
    """The different days, ascending, and how often each occurs."""
    whole = days[~np.isnan(days)].astype(np.int64)
    first = whole.min(initial=0)
    counts = np.bincount(whole - first)
    return np.flatnonzero(counts) + first, counts[counts > 0]


def mid_year(years: Floats) -> Floats:
    """2 July, which is never more than half a year out."""
    known = np.nan_to_num(years, nan=1970).astype(np.int64) - 1970
    return known.astype("datetime64[Y]").astype("datetime64[D]").astype(float) + 182 + 0 * years


class OrderUnknown(CohortError):
    """Day and month could be either way round."""


class CenturyUnknown(CohortError):
    """Years have two digits."""


def parse(
    texts: Sequence[str], spec: CohortSpec, what: str, beside: Callable[[], set[str]] = set
) -> Floats:
    """NaN where a text is not a date in the format that fits most of them.

    `beside` gives the orders of day and month that the other columns of the table prove.
    """
    other_order = {"day_first": "month_first", "month_first": "day_first"}.get(
        spec.date_order or ""
    )
    shapes = Counter(
        form for text in texts[:200] for form in _PATTERNS if _PATTERNS[form].fullmatch(text)
    )
    readings = {
        form: np.array([_read(text, form, spec.last_year or 2100) for text in texts], dtype=float)
        for form in shapes
        if form != other_order
    }
    if not readings:
        return np.full(len(texts), np.nan)
    unread = {form: np.isnan(days).sum() for form, days in readings.items()}
    best, *equal = [form for form in readings if unread[form] == min(unread.values())]
    if equal and (differ := np.abs(readings[equal[0]] - readings[best]) > 0).any():
        if len(proven := beside() & {best, *equal}) != 1:
            raise OrderUnknown(
                f"In {what}, '{texts[int(differ.argmax())]}' could have the day or the month "
                f"first, and no other date settles it. Choose {setting('date_order')}."
            )
        [best] = proven
    if spec.last_year is None:
        for text in texts:
            if (match := _PATTERNS[best].fullmatch(text)) and len(match["y"]) == 2:
                raise CenturyUnknown(
                    f"In {what}, the date '{text}' does not show its century. "
                    f"Give {setting('last_year')}, or save the years with four digits."
                )
    return readings[best]


def _read(text: str, form: str, last_year: int) -> int | None:
    if not (match := _PATTERNS[form].fullmatch(text)):
        return None
    year, month = int(match["y"]), match["m"].lower()
    if len(match["y"]) == 2:
        year = last_year - (last_year - year) % 100
    named = (i for i, name in enumerate(_MONTHS, 1) if name.startswith(month))
    try:
        date = datetime.date(
            year, int(month) if month.isdigit() else next(named, 0), int(match["d"])
        )
    except ValueError:
        return None
    # Databases write "no date" as 9999-12-31 or 0001-01-01; that must be reported, not read.
    return date.toordinal() - _EPOCH if 1800 < year <= 2200 else None
