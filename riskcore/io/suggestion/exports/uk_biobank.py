"""UK Biobank: a column for each field, instance (visit) and array index (reading)."""

import re

import numpy as np

from riskcore.io.checks import correlation
from riskcore.io.datafile import Tables
from riskcore.io.suggestion import tables
from riskcore.io.suggestion.exports import Export
from riskcore.io.suggestion.interview import Interview
from riskcore.io.suggestion.outcome import offer
from riskcore.io.suggestion.profile import Profile
from riskcore.io.suggestion.sketch import Reading, Sketch
from riskcore.io.table import Table

_ID = re.compile(r"(f\.|participant\.)?eid", re.IGNORECASE)
_SPELLINGS = (
    re.compile(r"(?:participant\.)?p(\d+)(?:_i(\d+))?(?:_a(\d+))?"),  # p4080_i0_a1
    re.compile(r"(\d+)-(\d+)\.(\d+)"),  # 4080-0.1
    re.compile(r"(?:f\.|x)(\d+)\.(\d+)\.(\d+)"),  # f.4080.0.1, and X4080.0.1 after read.csv
)
SEX, BORN, ATTENDED, CENTRE, MONTH, LOST = 31, 34, 53, 54, 55, 191
AGE, AGE_AT_RECRUITMENT, DIED = 21003, 21022, 40000
_REGISTERS = 40000  # from here on, an instance is a record of a register and no visit
_NO_ANSWER = (-1, -3, -121, -818)  # "do not know" and "prefer not to answer"

Field = dict[int, list[Profile]]  # by instance, its readings


def _parts(heading: str) -> tuple[int, int] | None:
    spelled = heading[:40].lower().replace(" ", "_")
    found = next(filter(None, (form.fullmatch(spelled) for form in _SPELLINGS)), None)
    return (int(found[1]), int(found[2] or 0)) if found else None


def recognises(table: Table) -> bool:
    return any(map(_ID.fullmatch, table.columns)) and any(map(_parts, table.columns))


def choose(found: list[Table], interview: Interview) -> Tables | None:
    """Fields may be spread over files. The visits are in the one with their dates."""
    ours = [table for table in found if recognises(table)]
    dated = [t for t in ours if any(_parts(name) == (ATTENDED, 0) for name in t.columns)]
    main = tables.one_of(dated or ours, interview, "file", "Which table holds the measurements?")
    if main is None:
        return None
    name = interview.roles["id"] = next(filter(_ID.fullmatch, main.columns))
    return Tables(main, main, tuple(t for t in ours if t not in (*dated, main) and t.find(name)))


def describe(sketch: Sketch) -> bool:
    fields: dict[int, Field] = {}
    for p in sketch.own.values():
        if parts := _parts(p.name):
            fields.setdefault(parts[0], {}).setdefault(parts[1], []).append(p)
            sketch.taken.add(p)

    def at_first(number: int) -> Profile | None:
        return next(iter(fields.get(number, {}).get(0, ())), None)

    roles = sketch.roles
    if not sketch.give("age", at_first(AGE) or at_first(AGE_AT_RECRUITMENT)):
        sketch.give("birth_date", at_first(BORN))
    roles["fixed"] = [sex.name] if (sex := at_first(SEX)) and sex.distinct > 1 else []
    if not at_first(ATTENDED):
        text = "Visits have no times without field 53, the date of attending. Export that too."
        sketch.interview.ask("visit_times", text, [])
        return False
    visits = {instance: days[0] for instance, days in sorted(fields[ATTENDED].items())}
    sketch.time = visits[0]
    roles |= {"layout": "wide", "visit_times": [p.name for p in visits.values()]}
    _markers(sketch, fields, list(visits))

    death = at_first(DIED)
    others = (at_first(n) for n in fields if n > _REGISTERS)
    ends = [p for p in (death, *others) if p and p.kind == "date" and p.blank]
    lost = {"lost_time": gone.name} if (gone := at_first(LOST)) else {}
    dying = {"competing_time": death.name} if death else {}
    readings = [
        Reading(end, None, ~np.isnan(end.highest), lost | ({} if end is death else dying))
        for end in ends
    ]
    offer(sketch, readings[:30])
    return True


def _markers(sketch: Sketch, fields: dict[int, Field], instances: list[int]) -> None:
    """Every repeated field is put on offer, with its readings averaged and its codes missing."""
    columns, missing = {}, {}
    readings: dict[str, list[str]] = {}
    for number, field in fields.items():
        own = [p for found in field.values() for p in found]
        if number in (ATTENDED, CENTRE, MONTH, AGE) or number >= _REGISTERS or len(field) < 2:
            continue
        if not all(p.name in sketch.dated for p in own) or not all(
            map(_are_readings, field.values())
        ):
            continue
        name = f"p{number}"
        means = {i: f"{name}_i{i}" for i in instances if len(field.get(i, ())) > 1}
        readings |= {mean: [p.name for p in field[i]] for i, mean in means.items()}
        columns[name] = [
            means.get(i) or (field[i][0].name if i in field else "") for i in instances
        ]
        values = np.concatenate([p.values for p in own])
        if (values[values < 0] % 1 == 0).all() and len(np.unique(values[values < 0])) <= 5:
            missing[name] = [code for code in _NO_ANSWER if (values == code).any()]
    sketch.roles |= {"marker_columns": columns, "readings": readings}
    sketch.roles["missing_in"] = {name: codes for name, codes in missing.items() if codes}


def _are_readings(array: list[Profile]) -> bool:
    """An array may also list different things, such as a person's illnesses."""
    one, *more = array
    if not more:
        return one.kind != "date"
    if len(array) > 3 or any(p.kind != "number" for p in array):
        return False
    few = (one.present & more[0].present).sum() < 20
    return bool(few) or correlation(one.values, more[0].values) > 0.4


EXPORT = Export("UK Biobank", recognises, describe, choose, {"time_unit": "date"})
