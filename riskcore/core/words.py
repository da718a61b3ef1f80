"""Lists, times and chances as they read in a sentence."""

from collections.abc import Iterable
from itertools import pairwise

from riskcore.core.spec import PER_YEAR, natural_unit


def listed(words: Iterable[str]) -> str:
    *first, last = [*words] or ["none"]
    return f"{', '.join(first)} and {last}" if first else last


def times(years: Iterable[float]) -> str:
    """Such as "0, 2 and 4 years"."""
    years = list(years)
    unit = natural_unit(max(years)) if max(years) else "years"
    counts = listed(f"{time * PER_YEAR[unit]:.3g}" for time in years)
    return f"{counts} {unit.removesuffix('s') if counts == '1' else unit}"


def chance(share: float) -> str:
    """A simulation cannot show that something is impossible or certain."""
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"{share:.0%}"


def risk_bands(cuts: Iterable[float]) -> list[str]:
    """The categories that these rising cut-offs make."""
    ends = [f"{100 * cut:g}%" for cut in cuts]
    between = (f"{low} to under {high}" for low, high in pairwise(ends))
    return [f"under {ends[0]}", *between, f"{ends[-1]} or more"]


def period(start: float, stop: float) -> str:
    """Such as "years 0 to 10", or "year 5"."""
    unit = natural_unit(stop) if stop else "years"
    first, last = (f"{time * PER_YEAR[unit]:.3g}" for time in (start, stop))
    return f"{unit.removesuffix('s')} {first}" if first == last else f"{unit} {first} to {last}"
