"""A first guess at each column's role, for the user to confirm.

What the file cannot show, such as whether 12 means months or years, is left out so that the page
asks.
"""

import re
from typing import Any

import numpy as np
import pyarrow.compute as pc

from riskcore.io import headings
from riskcore.io.column import code_key
from riskcore.io.datafile import DataFile, table_settings
from riskcore.io.suggestion.predictors import suggest_predictors
from riskcore.io.suggestion.profile import Profile, Sketch, first, unique_columns, value_counts
from riskcore.io.table import Table


def suggest(files: list[DataFile]) -> dict[str, Any]:
    """Settings for a CohortSpec, as far as they can be guessed."""
    sketch = _join([table for file in files for table in file.tables])
    if sketch.repeated:
        _rows_of_visits(sketch)
    if sketch.time is None and "test_name" not in sketch.roles:
        _wide(sketch)
    _outcome(sketch)
    _unit(sketch)
    _entry_and_age(sketch)
    suggest_predictors(sketch)
    return {key: value for key, value in sketch.roles.items() if value not in (None, [], {})}


def _join(tables: list[Table]) -> Sketch:
    """The longest table, with a table of people if another shares its ids."""
    visits, *others = sorted(tables, key=len, reverse=True)
    for other in others:
        if (name := _id_column(other)) and (theirs := _matching(other, name, visits)):
            people = other
            if len(visits.distinct(theirs)[1]) == len(visits) and (
                len(other.distinct(name)[1]) < len(other)
            ):  # most people have no visit
                people, visits, name, theirs = visits, other, theirs, name
            roles = {"id": name, "visits_id": None if theirs == name else theirs}
            return Sketch(people, visits, roles | table_settings(people, visits))
    return Sketch(visits, visits, {"id": _id_column(visits)} | table_settings(visits, visits))


def _id_column(table: Table) -> str | None:
    names = unique_columns(table)
    for pattern in headings.ID:
        for name in names:
            if headings.says(name, pattern):
                return name
    if not names or headings.says(names[0], f"{headings.AGE}|{headings.TIME}"):
        return None
    texts = table.distinct(names[0])[1]
    decimals = pc.any(pc.match_substring_regex(texts, r"\d[.,]\d")).as_py()
    return names[0] if len(texts) > len(table) / 50 and not decimals else None


def _matching(people: Table, name: str, visits: Table) -> str | None:
    """The column of `visits` that holds the people's ids."""
    if name in unique_columns(visits):
        return name
    ids, head = people.distinct(name)[1], visits.head(1000)
    for other in filter(None, [_id_column(visits), *unique_columns(visits)[:20]]):
        if pc.mean(pc.is_in(head.distinct(other)[1], ids).cast("int8")).as_py() > 0.8:
            return other
    return None


def _rows_of_visits(sketch: Sketch) -> None:
    columns = sketch.free(sketch.dated)
    test, value = first(columns, *headings.TEST_NAME), first(columns, headings.TEST_VALUE)
    if test and value:
        sketch.give("test_name", test)
        sketch.give("test_value", value)
        sketch.give("test_unit", first(columns, headings.TEST_UNIT))
    moving = [p for p in sketch.free(sketch.dated) if p.kind != "words" and not p.steady]
    start, stop = first(moving, headings.START), first(moving, headings.STOP)
    if start and stop and "test_name" not in sketch.roles:
        sketch.roles["layout"] = "intervals"
        sketch.time, sketch.end = sketch.give("visit_time", start), sketch.give("end_time", stop)
        return
    clocks = [p for p in moving if p.kind == "date" or p.named(f"{headings.TIME}|{headings.AGE}")]
    own_clocks = {
        marker.name: clock.name
        for marker in moving
        for clock in clocks
        if marker not in clocks and clock.named(headings.containing(marker.name))
    }
    if len(set(own_clocks.values())) > 1:
        sketch.roles["marker_times"] = own_clocks
        clocks = [sketch.dated[name] for name in own_clocks.values()]
        sketch.taken |= set(own_clocks.values())

    def likelihood(p: Profile) -> tuple[float, ...]:
        counts_visits = np.nanmin(p.values) == 1 and np.nanmax(p.values) == p.distinct
        rises = p.kind == "date" or np.nanmin(p.values) <= 0 or p.rising > 0.95
        return bool(rises), not counts_visits, not p.named(headings.AGE), round(p.changing, 1)

    sketch.time = sketch.give("visit_time", max(clocks, key=likelihood, default=None))


def _wide(sketch: Sketch) -> None:
    columns = sketch.dated
    families = headings.numbered(n for n in columns if not headings.says(n, headings.HINDSIGHT))
    clocks = [
        stem
        for pattern in (headings.TIME, headings.AGE)
        for stem, family in families.items()
        if headings.says(stem, pattern) or columns[family[min(family)]].kind == "date"
    ]
    markers = {stem: family for stem, family in families.items() if stem not in clocks}
    if not markers:
        return
    sketch.taken |= {name for family in families.values() for name in family.values()}
    numbers = sorted(families[clocks[0]] if clocks else {n for f in markers.values() for n in f})
    sketch.roles["layout"] = "wide"
    sketch.roles["marker_columns"] = {
        stem: [family.get(n, "") for n in numbers] for stem, family in markers.items()
    }
    if clocks:
        sketch.roles["visit_times"] = list(families[clocks[0]].values())
        sketch.time = columns[sketch.roles["visit_times"][0]]
    elif numbers != list(range(1, len(numbers) + 1)):  # 1, 2, 3 count visits, not time
        sketch.roles["visit_times"] = numbers
    ages = [stem for stem in clocks[1:] if headings.says(stem, headings.AGE)]
    if ages and numbers[0] in families[ages[0]]:
        sketch.roles["age"] = families[ages[0]][numbers[0]]


def _outcome(sketch: Sketch) -> None:
    intervals = sketch.end is not None
    coded = [
        p
        for p in sketch.free(sketch.dated if intervals else sketch.own)
        if 2 <= p.distinct <= 8 and p.kind != "date" and not p.named(headings.OTHER_STATUS)
    ]
    coded.sort(key=lambda p: p.steady == intervals)
    status = first(coded, *headings.STATUS)
    if not intervals:
        sketch.end = sketch.give(
            "end_time", _end(sketch, [p for p in coded if p is status] or coded)
        )
    if (end := sketch.end) is None:
        return
    status = status or next((p for p in coded if p.name.lower() in end.name.lower()), None)
    if status:
        sketch.give("status", status)
        _codes(sketch, status)
    elif end.kind == "date" and np.isnan(end.values).any():
        sketch.roles["closing"] = ""  # needed, and not in the file


def _end(sketch: Sketch, statuses: list[Profile]) -> Profile | None:
    def likelihood(p: Profile) -> tuple[float, ...]:
        covers = 1.0  # the share of people whose visits are over by then
        if sketch.time and sketch.own is sketch.dated and p.kind == sketch.time.kind:
            covers -= np.mean(p.by_person(np.fmax) < sketch.time.by_person(np.fmax) - 1e-9)
        return covers > 0.3, p.named(headings.END), covers, float(np.nanmean(p.values))

    ages_at_event = {f"age{p.name.lower()}" for p in statuses}
    candidates = [
        p
        for p in sketch.free(sketch.own)
        if p.steady and p.kind != "words" and p.distinct > 2
        if not p.named(f"{headings.BIRTH}|{headings.ENTRY}|status")
        if p.kind == "date"
        or p.named(f"{headings.TIME}|{headings.END}")
        or re.sub(r"\W|_", "", p.name.lower()) in ages_at_event
    ]
    return max(candidates, key=likelihood, default=None)


def _codes(sketch: Sketch, status: Profile) -> None:
    codes = list(value_counts(status.table, status.name, 8))
    numbers = {code: key for code in codes if isinstance(key := code_key(code), float)}
    if len(numbers) == len(codes):
        known = [code for code in codes if 0 <= numbers[code] < 9]  # 9 and -1 mean unknown
        lowest = min(known, key=numbers.__getitem__, default="")
        happened = [code for code in known if code != lowest]
        events, competing = happened[:1], happened[1:]
        if status.named(r"censored|cnsr"):
            events, competing = [lowest], []
    else:
        happened = [code for code in codes if not headings.says(code, headings.NEGATION)]
        competing = [code for code in happened if headings.says(code, headings.COMPETING_WORDS)]
        events = [
            c for c in happened if headings.says(c, headings.EVENT_WORDS) and c not in competing
        ]
    sketch.roles |= {"event_codes": events, "competing_codes": competing}
    index, texts = status.table.distinct(status.name)
    labels = status.table.labels.get(status.name, {})
    hit = np.array([labels.get(text, text) in events for text in texts.to_pylist()])
    sketch.event = np.bincount(status.person, hit[index]) > 0


def _unit(sketch: Sketch) -> None:
    clocks = [p for p in (sketch.time, sketch.end) if p]
    wide = [name for names in sketch.roles.get("marker_columns", {}).values() for name in names]
    unit = headings.unit_in([p.name for p in clocks] + wide)
    if clocks and clocks[0].kind == "date":
        unit = "date"
        if sketch.end and sketch.end.kind != "date":
            sketch.roles["end_unit"] = headings.unit_in([sketch.end.name])
    elif clocks:
        low, high = np.nanmin(clocks[0].values), max(np.nanmax(p.values) for p in clocks)
        if clocks[0].named(headings.AGE) or (not unit and sketch.time and 15 <= low < high <= 115):
            unit = "age"
        elif not unit and high > 1200:  # too long for anything but days, or calendar years
            unit = "years" if low > 1800 and high < 2200 else "days"
    sketch.roles["time_unit"] = unit


def _entry_and_age(sketch: Sketch) -> None:
    roles, unit = sketch.roles, sketch.roles["time_unit"]
    dates = [p for p in sketch.free(sketch.own) if p.steady and p.kind == "date" == unit]
    sketch.give("entry", first(dates, headings.ENTRY))
    if sketch.time and unit != "date" and np.nanmin(sketch.time.values) < 0:
        roles["entry"] = 0  # starting at an earlier visit would count time that all survived
    if unit != "age" and "age" not in roles:
        ages = [
            p for p in sketch.free(sketch.own) if p.kind == "number" and not p.named(headings.END)
        ]
        if not sketch.give("age", first(ages, r"^age$", headings.AGE)):
            sketch.give("birth_date", first(dates, headings.BIRTH))
    if "marker_times" in roles or ("test_name" in roles and "entry" not in roles):
        roles["wait_for_baseline"] = True
