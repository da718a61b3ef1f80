"""REDCap: a row for each event and each repeat of an instrument, raw or with labels."""

import re
from dataclasses import replace

import numpy as np

from riskcore.core.spec import PER_YEAR
from riskcore.io import headings
from riskcore.io.datafile import Tables
from riskcore.io.suggestion import tables
from riskcore.io.suggestion.exports import Export
from riskcore.io.suggestion.interview import Interview
from riskcore.io.suggestion.profile import Profile, first, unique_columns
from riskcore.io.suggestion.sketch import Sketch
from riskcore.io.table import Table

_EVENT = r"^(redcap )?event name$"
_ROW = rf"{_EVENT}|^(redcap )?repeat (instrument|instance)$"
_BOOKKEEPING = rf"{_ROW}|^redcap |(^| )complete$|timestamp$|^data access group$|^survey identifier$"
_UNIT = "day|week|month|year"


def recognises(table: Table) -> bool:
    """A heading such as "Event name" is REDCap's only where REDCap puts it."""
    ours = [*table.columns[1:2], *(c for c in table.columns if c.lower().startswith("redcap"))]
    return any(headings.says(name, _ROW) for name in ours)


def choose(found: list[Table], interview: Interview) -> Tables | None:
    ours = next(filter(recognises, found))
    if len(ours.columns) > 1 and headings.says(ours.columns[1], _ROW):  # as it was exported
        interview.roles["id"] = next(iter(unique_columns(ours)), None)  # whatever it is called
    return tables.choose(found, interview)


def describe(sketch: Sketch) -> bool:
    event = first(sketch.dated.values(), _EVENT)
    sketch.ignore(_BOOKKEEPING)
    dated = any(p.kind == "date" and not p.steady for p in sketch.free(sketch.dated))
    if event and not dated:
        _times_of_events(sketch, event)
    return True


def _times_of_events(sketch: Sketch, event: Profile) -> None:
    """With no date on the forms, an event such as month_6_arm_1 still says when it was planned."""
    names = event.column.distinct[1].to_pylist()
    planned = {name: when for name in names if (when := _planned(headings.words_of(name)))}
    units = {unit for _, unit in planned.values() if unit}
    if not units:
        return
    unit = max(units, key=PER_YEAR.__getitem__)
    times = {
        n: count * PER_YEAR[unit] / PER_YEAR[own or unit] for n, (count, own) in planned.items()
    }
    values = np.array([times.get(name, np.nan) for name in names])[event.column.distinct[0]]
    sketch.time = replace(event, kind="number", values=values)
    sketch.roles |= {"visit_time": event.name, "visit_unit": unit, "planned_times": times}
    sketch.roles["missing"] = [name for name in names if name and name not in times]


def _planned(words: str) -> tuple[float, str | None] | None:
    words = re.sub(r" arm \d+.*", "", words)
    if found := re.search(rf"({_UNIT})s? (\d+)\b", words):
        return float(found[2]), f"{found[1]}s"
    if found := re.search(rf"(\d+) ?({_UNIT})", words):
        return float(found[1]), f"{found[2]}s"
    return (0.0, None) if re.search(r"baseline|enrol", words) else None


EXPORT = Export("REDCap", recognises, describe, choose)
