"""CDISC ADaM: ADTTE, with ADSL and a table of findings such as ADLB or ADVS if they are given."""

from riskcore.core.spec import PER_YEAR
from riskcore.io.datafile import Tables
from riskcore.io.suggestion.clock import settle_unit, unit_with
from riskcore.io.suggestion.exports import Export, column, has, having
from riskcore.io.suggestion.interview import Answer, Interview
from riskcore.io.suggestion.outcome import offer
from riskcore.io.suggestion.pairs import steps_per
from riskcore.io.suggestion.profile import Profile
from riskcore.io.suggestion.sketch import Reading, Sketch
from riskcore.io.suggestion.tables import one_of
from riskcore.io.table import Table

_TIME_TO_EVENT = ("USUBJID", "AVAL", "CNSR")


def choose(tables: list[Table], interview: Interview) -> Tables | None:
    events = having(tables, *_TIME_TO_EVENT)
    findings = [t for t in having(tables, "USUBJID", "PARAMCD", "AVAL") if t not in events]
    subjects = [t for t in having(tables, "USUBJID") if not has(t, "PARAMCD") and t not in events]
    subjects = [t for t in subjects if len(t.distinct(str(t.find("USUBJID")))[1]) == len(t)]
    people = one_of(events, interview, "file", "Which table holds the outcome?")
    visits = people
    if findings:
        visits = one_of(findings, interview, "visits_file", "Which table holds the markers?")
    if people is None or visits is None:
        return None
    interview.roles["id"] = people.find("USUBJID")
    return Tables(people, visits, tuple(subjects))


def describe(sketch: Sketch) -> bool:
    roles = sketch.roles
    if (
        derived := column(sketch.dated, "DTYPE")
    ) and sketch.tables.people is not sketch.tables.visits:
        roles["keep_visits"] = {derived.name: [""]}  # a value carried forward was not measured
    if not _endpoint(sketch):
        return False
    sketch.look()
    length, censored = column(sketch.own, "AVAL"), column(sketch.own, "CNSR")
    if not (length and censored):
        return True
    offer(sketch, [Reading(length, censored, censored.has([0]), {"event_codes": [0]})])
    start, unit = column(sketch.own, "STARTDT"), _unit(sketch, length)
    roles["layout"] = "long"
    if sketch.tables.people is sketch.tables.visits:
        settle_unit(sketch, "time_unit", unit, "'AVAL'", length.highest)
        roles["entry"] = 0
        sketch.ignore(r"seq$|dt$|dy$|dur|^(trt|param|src|cum|avg)")
        return True
    for role, name in {"test_name": "PARAMCD", "test_value": "AVAL", "test_unit": "AVALU"}.items():
        sketch.give(role, column(sketch.dated, name))
    roles |= {"duplicates": "mean", "wait_for_baseline": False}  # several readings on one day
    day = column(sketch.dated, "ADT")
    if start and day and start.kind == day.kind == "date":
        sketch.time = sketch.give("visit_time", day)
        roles |= {"time_unit": "date", "entry": start.name}
        settle_unit(sketch, "end_unit", unit, "'AVAL'", length.highest)
    elif day := column(sketch.dated, "ADY"):
        sketch.time = sketch.give("visit_time", day)
        roles |= {"time_unit": "days", "entry": 1}  # the first day is day 1
        settle_unit(sketch, "end_unit", unit, "'AVAL'", length.highest)
    else:
        sketch.interview.ask("visit_time", "Which column holds the time of each result?", [])
    return True


def _endpoint(sketch: Sketch) -> bool:
    code, censored, name = (column(sketch.own, c) for c in ("PARAMCD", "CNSR", "PARAM"))
    if not (code and censored) or code.distinct < 2:
        return True
    answers = []
    for each in sorted(code.codes):
        rows = code.column.is_one_of([each])
        title = name and name.column.cells[int(rows.argmax())].as_py()
        events = sketch.count(rows & (censored.values == 0))
        label = f"{each}: {title}" if title else each
        gives = f"{events} events in {sketch.count(rows)} people"
        answers.append(Answer(label, gives, {"keep_rows": {code.name: [each]}}))
    return sketch.interview.ask("keep_rows", "Which endpoint is the outcome?", answers) is not None


def _unit(sketch: Sketch, length: Profile) -> str | None:
    start, stop = (column(sketch.own, name) for name in ("STARTDT", "ADT"))
    if start and stop and start.kind == "date" and (ratio := steps_per(length, start, stop)):
        return unit_with(ratio * PER_YEAR["days"])
    stated = (column(sketch.own, name) for name in ("AVALU", "PARAM"))
    text = " ".join(code.lower() for p in stated if p for code in p.codes)
    named = [
        unit for unit in PER_YEAR if f"({unit.removesuffix('s')}" in text or unit in text.split()
    ]
    return named[0] if len(named) == 1 else None


EXPORT = Export("CDISC ADaM", lambda table: has(table, *_TIME_TO_EVENT), describe, choose)
