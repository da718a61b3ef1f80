"""Dates on which nothing can have happened."""

from collections.abc import Iterator

import numpy as np

from riskcore.core.spec import PER_YEAR
from riskcore.io import dates
from riskcore.io.doubts import Doubt, Fix, Fixable
from riskcore.io.layouts.source import Source
from riskcore.io.spec import setting

_YEAR = PER_YEAR["days"]
_DAY_ZERO = ["1899-12-30", "1899-12-31", "1900-01-01", "1960-01-01", "1970-01-01"]  # of programs
_UK_BIOBANK = ["1901-01-01", "1902-02-02", "1903-03-03", "1909-09-09", "2037-07-07"]
_STILL_OPEN = ["2099-01-01", "2099-12-31", "2100-01-01"]
_PLACEHOLDERS = np.array(_DAY_ZERO + _UK_BIOBANK + _STILL_OPEN, "datetime64[D]").astype(np.int64)


def refuse_placeholders(source: Source) -> None:
    """One of those days, in a column that has no other date within ten years of it."""
    for heading, (days, counts) in source.dates.items():
        suspect = np.isin(days, _PLACEHOLDERS)
        if suspect.all() or counts.sum() < 20:
            continue
        for day, count in zip(days[suspect], counts[suspect], strict=True):
            if np.abs(days[~suspect] - day).min() > 10 * _YEAR:
                date = dates.written(day)
                raise Fixable(
                    f"'{heading}' is {date} in {count:,} places, far from its other dates. "
                    f"Databases write that for no date. Add it to {setting('missing')}.",
                    Fix(f"Read {date} as missing", {"missing": [date]}),
                )


def odd_dates(source: Source) -> Iterator[Doubt]:
    today = dates.today()
    remedy = f"Correct them, or add a date that stands for none to {setting('missing')}."
    for heading, (days, counts) in source.dates.items():
        if ahead := counts[days > today + 1].sum():
            finding = f"{ahead:,} dates in '{heading}' lie in the future."
            yield Doubt(f"future_dates:{heading}", finding, remedy)
        elif counts.sum() >= 20:
            share = counts.cumsum() / counts.sum()
            low, high = days[np.searchsorted(share, [0.1, 0.9])]
            apart = np.diff(days) > max(15 * _YEAR, 2 * (high - low))
            group = np.append(0, apart.cumsum())
            outside = group != group[np.searchsorted(share, 0.5)]
            strays = counts[outside].sum()
            # An old record is no stray, unless it is very old or many share its day.
            if strays and (
                counts[outside].max() > 5 * np.median(counts) or np.diff(days).max() > 40 * _YEAR
            ):
                finding = f"{strays:,} dates in '{heading}' lie over 15 years from all the others."
                yield Doubt(f"stray_dates:{heading}", finding, remedy)
    closing = source.spec.closing
    if source.spec.time_unit == "date" and closing and (source.typed_time(closing) or 0) > today:
        yield Doubt(
            "future_closing",
            "The closing date lies in the future.",
            f"As {setting('closing')}, give the last day up to which events are known.",
        )
