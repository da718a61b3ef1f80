"""When follow-up starts, the age then, and how the file's dates are written."""

from dataclasses import replace

import numpy as np

from riskcore.core.spec import PER_YEAR, duration
from riskcore.errors import CohortError
from riskcore.io import dates, headings
from riskcore.io.checks import correlation
from riskcore.io.doubts.follow_up import OLDEST
from riskcore.io.suggestion.interview import Answer
from riskcore.io.suggestion.profile import Profile, first
from riskcore.io.suggestion.sketch import Reading, Sketch

_TEXT = "When does each person's follow-up start?"


def suggest_entry(sketch: Sketch) -> None:
    roles, time = sketch.roles, sketch.time
    visits = time is not None or "visit_times" in roles
    if "entry" in roles:
        pass
    elif roles.get("time_unit") == "date":
        _entry_date(sketch, needed=not visits or "visit_unit" in roles)
    elif time and np.nanmin(time.values) < 0:
        roles["entry"] = 0  # starting at an earlier visit would count time that all survived
    elif not visits and sketch.readings:
        _late_entry(sketch, sketch.readings[0])
    if "marker_times" in roles or ("test_name" in roles and "entry" not in roles):
        roles.setdefault("wait_for_baseline", True)


def _entry_date(sketch: Sketch, needed: bool) -> None:
    days = [p for p in sketch.free(sketch.own) if p.steady and p.kind == "date" and p.blank < 0.5]
    days = [p for p in days if not p.named(f"{headings.BIRTH}|{headings.END}")]
    named = [p for p in days if p.named(headings.ENTRY)]
    found: list[Profile] = []
    for p in named or (days if needed else []):
        if not any(np.array_equal(p.highest, q.highest, equal_nan=True) for q in found):
            found.append(p)
    if not (found or needed):
        return
    answers = [Answer(f"At '{p.name}'", _followed(sketch, p), {"entry": p.name}) for p in found[:8]]
    chosen = sketch.interview.settle("entry", _TEXT, answers)
    sketch.taken |= set(found)
    if chosen is not None and sketch.time and sketch.time.kind == "date" and not sketch.stop:
        late = sketch.time.lowest > found[chosen].highest
        if late.mean() > 0.2:  # they would have no baseline
            sketch.roles.setdefault("wait_for_baseline", True)


def _followed(sketch: Sketch, entry: Profile) -> str:
    ends = [r.until for r in sketch.readings if r.end.kind == "date"]
    length = (ends[0] if ends else np.nan) - entry.highest
    if not (length > 0).any():
        return f"known for {sketch.count(~np.isnan(entry.highest))} people"
    middle = duration(float(np.median(length[length > 0])) / PER_YEAR["days"])
    return f"median follow-up {middle}; {sketch.count(length <= 0)} people have none"


def _late_entry(sketch: Sketch, reading: Reading) -> None:
    """With one row a person, an end may count from before entry: from diagnosis, or from birth."""
    end, until = reading.end, reading.until
    if end in sketch.spans or end.kind != "number" or np.isnan(until).all():
        return
    aged = end.named(r"\bage") or sketch.roles.get("time_unit") == "age"
    known = ~np.isnan(until)

    def could_be(p: Profile) -> bool:
        start = p.highest
        if p.kind != "number" or p.distinct <= 2 or (start <= until)[known].mean() < 0.97:
            return False
        if p.named(r"\bage") and aged or p.named(headings.START):
            return True
        if p.named(headings.ENTRY) and p.named(headings.TIME):
            return True
        close = np.nanmedian(start) > 0.5 * np.nanmedian(until) and (start == until).mean() < 0.2
        return bool(close and correlation(start, until) > 0.3)

    found = [p for p in sketch.free(sketch.own) if could_be(p)][:6]
    answers = [
        Answer(
            f"At '{p.name}'",
            f"median follow-up {np.nanmedian(until - p.highest):.4g}, in the file's unit",
            {"entry": p.name},
        )
        for p in found
    ]
    if not (aged or any(p.named(headings.START) for p in found)):
        gives = f"median follow-up {np.nanmedian(until):.4g}, in the file's unit"
        answers.append(Answer("At time 0", gives, {"entry": 0}))
    elif aged and not (found and sketch.roles.get("time_unit") == "age"):
        answers.append(Answer("At birth", "the whole of each life is follow-up", {"entry": 0}))
    if found or aged:
        named = any(p.named(rf"\bage|{headings.START}|{headings.ENTRY}") for p in found)
        (sketch.interview.settle if named else sketch.interview.ask)("entry", _TEXT, answers)
        sketch.taken |= set(found)


def suggest_age(sketch: Sketch) -> None:
    roles = sketch.roles
    if roles.get("time_unit") == "age" or "age" in roles or "birth_date" in roles:
        return
    stops = {stop for _, stop in sketch.spans.values()}
    ages = [
        p
        for p in dict.fromkeys(sketch.free(sketch.own) + sketch.free(sketch.dated))
        if p.kind == "number" and p.named(f"{headings.AGE}|^age") and p not in stops
        if not p.named(f"{headings.END}|group|grp|cat|band|donor|mother|father|meno")
        if np.nanquantile(p.values, 0.97) <= OLDEST
    ]
    at_entry = first(ages, r"^(age|alter)$", f"{headings.ENTRY}|\\bbl\\b|base")
    if not sketch.give("age", at_entry or first(ages[:1] * (len(ages) == 1), headings.AGE)):
        births = (p for p in sketch.free(sketch.own) if p.steady and _is_birth(p))
        if roles.get("time_unit") == "date":
            sketch.give("birth_date", first(births, headings.BIRTH))


def _is_birth(p: Profile) -> bool:
    years = p.kind == "number" and 1800 < np.nanmin(p.values) <= np.nanmax(p.values) < 2100
    return p.kind == "date" or bool(years)


def ask_how_dates_are_written(sketch: Sketch) -> None:
    roles = sketch.roles
    named = [roles.get(role) for role in ("visit_time", "entry", "end_time", "closing")]
    named += [*roles.get("visit_times", ()), roles.get("birth_date"), roles.get("competing_time")]
    used = [p for p in (*sketch.own.values(), *sketch.dated.values()) if p.name in named]
    used = [p for p in (*used, *(r.end for r in sketch.readings)) if p.kind == "date"]
    year = dates.this_year()
    if unclear := [p for p in used if _fails(p, dates.OrderUnknown, last_year=year)]:
        orders = {"day_first": "Day first", "month_first": "Month first"}
        answers = [
            Answer(text, _months(unclear[0], o), {"date_order": o}) for o, text in orders.items()
        ]
        text = f"Does 03/04 in '{unclear[0].name}' have the day or the month first?"
        sketch.interview.ask("date_order", text, answers)
    if short := [p for p in used if _fails(p, dates.CenturyUnknown)]:
        gives = f"years {year - 99} to {year}"
        text = f"The years in '{short[0].name}' have two digits. Which are meant?"
        answer = Answer("The last hundred years", gives, {"last_year": year})
        sketch.interview.ask("last_year", text, [answer])


def _fails(p: Profile, how: type[CohortError], **settings: int) -> bool:
    """On the sampled people, and then on all: one of the others may settle it."""
    spec = p.column.spec.model_copy(update=settings)
    for table in (p.column.table, p.whole):
        try:
            replace(p.column, table=table, spec=spec).days()
            return False
        except CohortError as error:
            if not isinstance(error, how) and not isinstance(error, dates.OrderUnknown):
                return False
            if not isinstance(error, how):
                spec = spec.model_copy(update={"date_order": "day_first"})
    return True


def _months(p: Profile, order: str) -> str:
    spec = p.column.spec.model_copy(update={"date_order": order, "last_year": dates.this_year()})
    example = "3 April" if order == "day_first" else "4 March"
    try:
        days = replace(p.column, spec=spec).days()
    except CohortError:
        return example
    months = days[~np.isnan(days)].astype("datetime64[D]").astype("datetime64[M]").astype(int) % 12
    return f"{example}; the column's dates then fall in {len(np.unique(months))} of the 12 months"
