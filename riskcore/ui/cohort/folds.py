"""The folded sections of the form: what only some files need."""

import streamlit as st

from riskcore.io import limits
from riskcore.io.layouts.units import unit_key
from riskcore.io.suggestion.conversions import usual_factors
from riskcore.io.suggestion.profile import value_counts
from riskcore.io.table import Table
from riskcore.ui import kit
from riskcore.ui.cohort.draft import picks_people
from riskcore.ui.cohort.fields import (
    DURATIONS,
    Fields,
    as_codes_by_column,
    as_line,
    as_list,
    as_readings,
    as_recoding,
)
from riskcore.ui.cohort.tables import Chosen

DUPLICATES = {
    "refuse": "Stop and show me",
    "mean": "Take the mean (drop categories)",
    "lowest": "Take the lowest",
    "highest": "Take the highest",
    "drop": "Drop them",
}
GAPS = {
    "refuse": "Stop and show me",
    "censor": "Censor at the first",
    "bridge": "Count as followed",
}
_VALUES_OFFERED = 200


def rows_and_readings(f: Fields, chosen: Chosen) -> None:
    tables = chosen.tables
    _rows(f, "keep_rows", tables.people, "Keep only some rows, by the column")
    if tables.visits is not tables.people:
        _rows(f, "keep_visits", tables.visits, "Keep only some visits, by the column")
    f.one("earliest_row", [c for t in (tables.people, *tables.more) for c in t.columns])
    of_visits = {name for names in f.first("marker_columns").values() for name in names}
    made = {name: own for name, own in f.first("readings").items() if name in of_visits}
    shown = "; ".join(
        f"{name} = {', '.join(own)}"
        for name, own in f.first("readings").items()
        if name not in made
    )
    typed = f.typed("readings", as_readings, shown, hint="sbp = sbp_first, sbp_second")
    f.settings["readings"] = made | typed


def _rows(f: Fields, field: str, table: Table, label: str) -> None:
    """One column has a control. A study file may name more, and those stay."""
    f.drawn.append(field)
    start = dict(f.first(field))
    named = next(iter(start), None)
    codes = start.pop(named, ())
    if column := f.pick(label, f.key(field), table.columns, named, "All rows"):
        heading = table.find(column)
        offered = list(value_counts(table, heading, _VALUES_OFFERED)) if heading else []
        codes = list(map(str, codes)) if column == named else []
        kept = st.multiselect(
            f"Values of {kit.plain(column)} to keep",
            list(dict.fromkeys([*offered, *codes, ""])),
            format_func=lambda code: code or "(blank)",
            **kit.keep(f.key(field, column), codes, personal=picks_people(f.settings, column)),
        )
        f.require(kept, f"Choose the values of '{column}' to keep.")
        start = ({column: tuple(kept)} if kept else {}) | start
    f.settings[field] = start


def units(f: Fields, chosen: Chosen, shape: str) -> None:
    if shape in ("people", "intervals"):
        f.clear("visit_unit")
    else:
        f.one("visit_unit", DURATIONS, "No: they are like the other times")
    if f["end_time"]:
        f.one("end_unit", DURATIONS, "No: it is like the visit times")
    else:
        f.clear("end_unit")
    if shape == "tests":
        f.one("test_unit", chosen.tables.visits.columns)
    else:
        _by_marker(f, chosen.columns, "unit_columns", "Unit of {}", True, "One for all")
    f.drawn.append("unit_factors")
    kept = {name: own for name, own in f.first("unit_factors").items() if name in f["fixed"]}
    typed = {name: _factors(f, name, chosen.units(name)) for name in f["markers"]}
    f.settings["unit_factors"] = kept | {name: own for name, own in typed.items() if own}


def _factors(f: Fields, name: str, found: list[str]) -> dict[str, float]:
    """`found` has the commonest unit first, which is kept unless its factor is changed."""
    start = {unit_key(unit): k for unit, k in f.first("unit_factors").get(name, {}).items()}
    named = [unit for unit in found if unit]
    if len(named) < 2 and not start:
        return {}
    factors: dict[str, float] = {}
    for unit in found[: limits.LEVELS]:
        usual = usual_factors(name, unit, named[0]) if named else {}
        own = start.get(unit_key(unit), 1.0 if not start and unit == named[0] else None)
        factor = st.number_input(
            kit.plain(f"Multiply {name} {f'in {unit}' if unit else 'with no unit'} by"),
            min_value=0.0,
            value=None,
            format="%g",
            placeholder=f"usually {min(usual.values()):g}" if len(usual) == 1 else None,
            **kit.keep(f.key("unit_factors", name, unit), own),
        )
        factors |= {unit: factor} if factor else {}
    return factors


def cleaning(f: Fields, shape: str) -> None:
    f.typed("missing", as_list, hint="999, -9, unknown")
    shown = "; ".join(f"{name} = {as_line(codes)}" for name, codes in f.first("missing_in").items())
    f.typed("missing_in", as_codes_by_column, shown, hint="smoking = 9; sbp = 0, 999")
    shown = "; ".join(f"{text} = {value:g}" for text, value in f.first("recode").items())
    f.typed("recode", as_recoding, shown, hint="<0.5 = 0.25; >100 = 100")
    f.one("duplicates", DUPLICATES, "")
    f.one("decimal", {".": "Point: 1.5", ",": "Comma: 1,5"}, "As the file shows")
    if f["time_unit"] == "date":
        orders = {"day_first": "Day first", "month_first": "Month first"}
        f.one("date_order", orders, "As the file shows")
        f.number("last_year")
    if shape == "intervals":
        f.one("gaps", GAPS, "")
    words = [name for name in (f["id"], *f["markers"], *f["fixed"], *f.first("strata")) if name]
    f.several("ignore_case", words)


def rarely_needed(f: Fields, chosen: Chosen, shape: str) -> bool:
    """Whether the cohort has weights."""
    columns = chosen.columns
    f.toggle("wait_for_baseline")
    f.number("lookback")
    if f["age"] and f["time_unit"] not in ("date", "age"):
        f.one("age_at", {"entry": "Entry", "time_zero": "Time 0 of the file"}, "")
    else:
        f.clear("age_at")
    f.several("strata", columns)
    weighted = bool(f.first("weight")) or st.toggle(
        "The cohort has sampling weights", **kit.keep(f.key("weighted"), False)
    )
    if f["end_time"]:
        if f["status"]:
            f.toggle("blank_is_censored")
            f.moment("closing", columns, "None")
        f.one("lost_time", columns)
        f.one("competing_time", columns)
        if column := f.one("competing_status", columns):
            clash = f["status"] and f["competing_codes"]
            f.require(
                not clash,
                "Take competing events from the status or their own column, not both.",
            )
            start = f.first("competing_codes") if f.first("competing_status") else ()
            codes = list(chosen.counts(column, limits.LEVELS))
            f.several("competing_codes", codes, start=tuple(map(str, start)))
    else:
        f.clear("lost_time", "competing_time", "competing_status")
    _by_marker(f, columns, "marker_times", "Time of {}", shape == "visits", "The visit time")
    _by_marker(f, columns, "baseline_columns", "Value of {} at entry", shape != "people", "None")
    return weighted


def _by_marker(
    f: Fields, columns: list[str], field: str, label: str, applies: bool, none: str
) -> None:
    picked = {
        marker: f.pick(
            label.format(kit.plain(marker)),
            f.key(field, marker),
            columns,
            f.first(field).get(marker),
            none,
        )
        for marker in (f["markers"] if applies else ())
    }
    kept = {name: column for name, column in f.first(field).items() if name in f["fixed"]}
    f.settings[field] = kept | {marker: column for marker, column in picked.items() if column}
