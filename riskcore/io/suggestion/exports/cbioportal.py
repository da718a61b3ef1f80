"""cBioPortal's files of patients and of timelines, and TCGA's clinical file from the GDC."""

import re

from riskcore.io import headings
from riskcore.io.datafile import Tables
from riskcore.io.suggestion.exports import Export, column, has, having
from riskcore.io.suggestion.interview import Interview
from riskcore.io.suggestion.profile import first, unique_columns
from riskcore.io.suggestion.sketch import Sketch
from riskcore.io.suggestion.tables import one_of
from riskcore.io.table import Table

_TIMELINE = ("PATIENT_ID", "START_DATE", "EVENT_TYPE")
_NOT_KNOWN = [
    "[Not Available]",
    "[Not Applicable]",
    "[Not Evaluated]",
    "[Unknown]",
    "[Discrepancy]",
    "[Completed]",
]
_CASE = re.compile(r"case_submitter_id|cases\.submitter_id")


def _has_outcomes(table: Table) -> bool:
    """Each outcome is a pair, such as OS_STATUS and OS_MONTHS."""
    stems = (name.removesuffix("_STATUS") for name in table.columns if name.endswith("_STATUS"))
    return "PATIENT_ID" in table.columns and any(f"{s}_MONTHS" in table.columns for s in stems)


def choose(tables: list[Table], interview: Interview) -> Tables | None:
    timelines = [t for t in having(tables, *_TIMELINE) if has(t, "RESULT")]
    found = [table for table in tables if _has_outcomes(table)]
    visits = people = one_of(found, interview, "file", "Which table lists the patients?")
    if timelines:
        visits = one_of(timelines, interview, "visits_file", "Which timeline holds the markers?")
    return None if people is None or visits is None else Tables(people, visits)


def describe(sketch: Sketch) -> bool:
    for p in sketch.own.values():  # such as the status of a gene, or of the tumour
        if p.name.endswith("_STATUS") and p.name.replace("_STATUS", "_MONTHS") not in sketch.own:
            sketch.taken.add(p)
    sketch.ignore(r"^days |neoplasm|new tumor|form completion")
    if sketch.tables.people is not sketch.tables.visits:
        sketch.time = sketch.give("visit_time", column(sketch.dated, "START_DATE"))
        if test := column(sketch.dated, "TEST"):
            sketch.give("test_name", test)
            sketch.give("test_value", column(sketch.dated, "RESULT"))
            sketch.give("test_unit", first(sketch.dated.values(), r"unit"))
        sketch.ignore(r"^stop date$")
        sketch.roles |= {"visit_unit": "days", "entry": 0}  # both count from diagnosis
        sketch.roles |= {"wait_for_baseline": True, "duplicates": "mean"}
    return True


def _from_gdc(table: Table) -> bool:
    names = unique_columns(table)
    return any(map(_CASE.fullmatch, names)) and any(n.endswith("days_to_death") for n in names)


def _choose_cases(tables: list[Table], interview: Interview) -> Tables | None:
    table = one_of([*filter(_from_gdc, tables)], interview, "file", "Which table lists the cases?")
    if table:
        interview.roles["id"] = next(filter(_CASE.fullmatch, table.columns))
    return Tables(table, table) if table else None


def _describe_cases(sketch: Sketch) -> bool:
    """A case has a row for each treatment. Days count from the index date, mostly diagnosis."""
    wanted = r"(vital status|days to death|days to last follow up|gender)$"
    sketch.give("age", first(sketch.own.values(), r"age at index$"))
    sketch.taken |= {p for p in sketch.own.values() if not headings.says(p.name, wanted)}
    sketch.roles["layout"] = "long"
    return True


EXPORT = Export(
    "cBioPortal", _has_outcomes, describe, choose, {"id": "PATIENT_ID", "missing": _NOT_KNOWN}
)
GDC = Export(
    "TCGA, from the Genomic Data Commons",
    _from_gdc,
    _describe_cases,
    _choose_cases,
    {"missing": ["'--", "--", "not reported"]},
)
