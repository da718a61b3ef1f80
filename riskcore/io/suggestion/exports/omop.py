"""The OMOP Common Data Model: person, measurement, death and observation_period."""

from dataclasses import replace

import numpy as np

from riskcore.io.datafile import Tables
from riskcore.io.suggestion.exports import Export, column, has, having
from riskcore.io.suggestion.interview import Answer, Interview
from riskcore.io.suggestion.outcome import offer
from riskcore.io.suggestion.profile import Profile
from riskcore.io.suggestion.sketch import Reading, Sketch
from riskcore.io.suggestion.tables import one_of
from riskcore.io.table import Table

_PERSON = ("person_id", "year_of_birth", "gender_concept_id")
_MEASUREMENT = ("person_id", "measurement_concept_id", "value_as_number")
_START, _END = "observation_period_start_date", "observation_period_end_date"


def choose(tables: list[Table], interview: Interview) -> Tables | None:
    picked = []
    kinds = {"file": _PERSON, "more_files": ("person_id", _END), "visits_file": _MEASUREMENT}
    for key, names in (kinds | {"more_sheets": ("person_id", "death_date")}).items():
        found = having(tables, *names)
        table = found and one_of(found, interview, key, f"Which table with '{names[-1]}' is meant?")
        if table is None:
            return None
        picked.append(table or None)
    person, periods, measurement, deaths = picked
    people = person or periods or measurement  # never the deaths, which lack the living
    assert people is not None
    interview.roles["id"] = people.find("person_id")
    more = dict.fromkeys(t for t in (periods, deaths) if t and t not in (people, measurement))
    return Tables(people, measurement or people, tuple(more))


def describe(sketch: Sketch) -> bool:
    roles = sketch.roles
    sketch.time = sketch.give(
        "visit_time", column(sketch.dated, "measurement_date", "measurement_datetime")
    )
    if sketch.time:
        sketch.give("test_name", column(sketch.dated, "measurement_concept_id"))
        sketch.give("test_value", column(sketch.dated, "value_as_number"))
        sketch.give("test_unit", column(sketch.dated, "unit_concept_id"))
        roles |= {"duplicates": "mean", "wait_for_baseline": True}
    sketch.give("birth_date", column(sketch.own, "year_of_birth"))
    if (sex := column(sketch.own, "gender_concept_id")) and sex.distinct > 1:
        roles |= {"fixed": [sex.name], "categorical": [sex.name]}
        roles["missing_in"] = {sex.name: [0]} if "0" in sex.codes else {}  # no matching concept
    roles.setdefault("fixed", [])
    roles["end_time"] = None
    start, end = sketch.give("entry", column(sketch.own, _START)), column(sketch.own, _END)
    if start and end and start.changing:  # between two periods a person is not observed
        roles["earliest_row"] = start.name
        end = replace(end, values=end.lowest[end.person])
    if death := column(sketch.own, "death_date"):
        offer(sketch, [Reading(death, None, ~np.isnan(death.highest), closing=end)])
        if end and (death.highest > end.highest).any():
            _deaths_unobserved(sketch, death, end)
    sketch.ignore("")
    return True


def _deaths_unobserved(sketch: Sketch, death: Profile, end: Profile) -> None:
    late, died = death.highest > end.highest, ~np.isnan(death.highest)
    answers = [
        Answer(
            "No: censor those people when observation ends",
            f"{sketch.count(died & ~late)} deaths",
            {"lost_time": end.name},
        ),
        Answer(
            "Yes",
            f"{sketch.count(died)} deaths; too high a risk if the living are not followed too",
        ),
    ]
    text = f"{sketch.count(late)} deaths come after the person's observation period. Do they count?"
    sketch.interview.ask("lost_time", text, answers)


EXPORT = Export(
    "OMOP Common Data Model",
    lambda table: has(table, *_PERSON) or has(table, *_MEASUREMENT),
    describe,
    choose,
    {"time_unit": "date"},
)
