"""The unit of time. It is taken from headings and from other columns, and is never assumed."""

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.core.spec import PER_YEAR, duration
from riskcore.io import headings
from riskcore.io.doubts.follow_up import LONGEST_LIFE, OLDEST, visits_too_early
from riskcore.io.suggestion.interview import Answer
from riskcore.io.suggestion.pairs import steps_per
from riskcore.io.suggestion.profile import Profile, first
from riskcore.io.suggestion.sketch import Reading, Sketch

_ONLY_DAYS = 1_200  # as weeks this is 23 years, which nobody counts in weeks


def suggest_unit(sketch: Sketch) -> None:
    roles, readings = sketch.roles, sketch.readings
    if "time_unit" in roles:
        return
    ends = [r for r in readings if r.end is not sketch.time]
    if len({(r.end.kind, _end_unit(sketch, r)) for r in ends}) > 1:
        return  # it depends on the outcome, which is still to be chosen
    reading = ends[0] if ends else None
    last = _last_visits(sketch)
    own = roles.get("visit_unit") or _visit_unit(sketch)
    theirs = _end_unit(sketch, reading) if reading else None
    if "date" in (own, theirs):
        roles["time_unit"] = "date"
        if reading and theirs != "date":
            settle_unit(sketch, "end_unit", theirs, f"'{reading.end.name}'", reading.until)
        elif last is not None and own != "date":
            settle_unit(sketch, "visit_unit", own, "the time of the visits", last)
    elif reading is None:
        if last is not None:
            settle_unit(sketch, "time_unit", own, "the time of the visits", last)
    elif sketch.time and (reading.until < sketch.time.lowest).mean() > 0.9:  # ages, or years AD
        settle_unit(sketch, "time_unit", own, "the time of the visits", sketch.time.highest)
        settle_unit(sketch, "end_unit", theirs, f"'{reading.end.name}'", reading.until)
    elif last is not None and not sketch.stop and _apart(last, reading, own, theirs):
        settle_unit(sketch, "time_unit", theirs, f"'{reading.end.name}'", reading.until)
        settle_unit(sketch, "visit_unit", own, "the time of the visits", last)
    else:
        unit = "age" if "age" in (own, theirs) else theirs or own
        settle_unit(sketch, "time_unit", unit, f"'{reading.end.name}'", reading.until)
    if roles.get("visit_unit") == roles.get("time_unit"):
        roles.pop("visit_unit", None)


def _apart(last: Floats, reading: Reading, own: str | None, theirs: str | None) -> bool:
    """Whether visits and ends are in different units."""
    if own and theirs:
        return own != theirs and {own, theirs} != {"age", "years"}
    followed = ~reading.event & (last > 0) & (reading.until > 0)
    too_late = followed.sum() >= 20 and (last > 2 * reading.until)[followed].mean() > 0.5
    return bool(too_late) or visits_too_early(last, reading.until)


def _last_visits(sketch: Sketch) -> Floats | None:
    """By person. None if there are no visits."""
    times = sketch.roles.get("visit_times")
    if not times:
        return sketch.time.highest if sketch.time else None
    if sketch.time:
        return np.fmax.reduce([sketch.dated[name].highest for name in times])
    last = np.zeros(sketch.people)
    for columns in sketch.roles["marker_columns"].values():
        for time, name in zip(times, columns, strict=True):
            if name:
                last = np.fmax(last, time + 0 * sketch.dated[name].highest)
    return last


def _visit_unit(sketch: Sketch) -> str | None:
    if (time := sketch.time) is None:
        wide = [name for names in sketch.roles.get("marker_columns", {}).values() for name in names]
        return headings.unit_in(wide)
    if unit := _shown_by(time):
        return unit
    ages = (p for p in sketch.dated.values() if p.measured and p is not time and p.changing > 0.5)
    if age := first(ages, headings.AGE):  # the clock against the age at each visit
        lived, ticked = (np.nansum(p.highest - p.lowest) for p in (age, time))
        return unit_with(ticked / lived)
    return None


def _end_unit(sketch: Sketch, reading: Reading) -> str | None:
    end = reading.end
    if end in sketch.spans:
        start, stop = sketch.spans[end]
        ratio = steps_per(end, start, stop) or 0
        if start.kind == "date":
            return unit_with(ratio * PER_YEAR["days"])
        if (
            start.named(r"\bage")
            and np.nanmax(stop.values) <= OLDEST
            and np.nanmean(start.values) > 18
        ):
            return unit_with(ratio)
    # Times to several outcomes are on one clock, which the longest of them shows best.
    peers = (r.end for r in sketch.readings if (r.end.highest == end.highest).mean() > 0.2)
    return _shown_by(end) or next(filter(None, map(_shown_by, peers)), None)


def _shown_by(clock: Profile) -> str | None:
    if clock.kind == "date":
        return "date"
    low, high = np.nanmin(clock.values), np.nanquantile(clock.values, 0.99, method="lower")
    named = headings.unit_in([clock.name])
    if clock.named(f"{headings.AGE}|^age") and named in (None, "years"):
        return "age" if 18 < high <= OLDEST else None  # a child's may be in months
    if named or clock.named(r"hours?\b|\bhrs?\b|minute|second"):
        return named
    if low > 1800 and high < 2200:  # calendar years, or the days of a study that lasted six
        return "years" if not clock.steady else None
    codes = high in (9999, 99999)
    return "days" if _ONLY_DAYS < high <= LONGEST_LIFE * PER_YEAR["days"] and not codes else None


def unit_with(per_year: float) -> str | None:
    return next((u for u, steps in PER_YEAR.items() if abs(per_year / steps - 1) < 0.15), None)


def settle_unit(sketch: Sketch, key: str, sure: str | None, what: str, until: Floats) -> None:
    if sure and (key == "time_unit" or sure in PER_YEAR):
        sketch.roles[key] = sure
        return
    if not np.isfinite(until).any():
        return
    start = sketch.time.lowest if sketch.time and sketch.time.kind == "number" else 0
    length = until - np.maximum(start, 0) if key == "time_unit" else until
    middle, long = np.nanquantile(length if np.isfinite(length).any() else until, [0.5, 0.95])
    span = "follow-up" if key != "visit_unit" and sketch.readings else "time to the last visit"
    answers = [
        Answer(
            unit.capitalize(),
            f"median {span} {duration(middle / steps)}; 95% within {duration(long / steps)}",
            {key: unit},
        )
        for unit, steps in PER_YEAR.items()
        if long / steps <= LONGEST_LIFE or unit == "days"
    ]
    if key == "time_unit" and np.nanmin(start) >= 15 and np.nanmax(until) <= OLDEST:
        gives = f"median age at entry {np.nanmedian(start):.0f}, and {span} {duration(middle)}"
        answers.insert(0, Answer("Ages in years", gives, {key: "age"}))
    sketch.interview.ask(key, f"In what unit is {what}?", answers)
