"""The questions that give each column its role."""

import streamlit as st

from riskcore.io import headings, limits
from riskcore.io.datafile import table_settings
from riskcore.io.spec import setting
from riskcore.io.suggestion.profile import value_counts
from riskcore.io.table import Table
from riskcore.ui import kit
from riskcore.ui.cohort.codes import ask_meanings
from riskcore.ui.cohort.desk import Draft
from riskcore.ui.cohort.fields import (
    Fields,
    as_codes_by_column,
    as_line,
    as_list,
    as_recoding,
    as_times,
)

SHAPES = {
    "visits": "A visit",
    "wide": "A person, with columns for each visit",
    "intervals": "An interval, with a start and a stop",
    "tests": "One test result",
    "people": "A person, measured once",
}
UNITS = {
    "days": "Days",
    "weeks": "Weeks",
    "months": "Months",
    "years": "Years",
    "age": "Ages in years",
    "date": "Calendar dates",
}
SAMPLING = {
    "whole_cohort": "The whole cohort, or a sample not chosen by outcome",
    "case_cohort": "A case-cohort sample",
    "nested_case_control": "A nested case-control sample",
}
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
CHOOSE = "Choose…"
_TESTS_OFFERED = 2_000


class Form:
    def __init__(self, draft: Draft) -> None:
        self.fields = Fields(draft.start, f"cohort-{draft.number}")
        self._folded: dict[str, list[str]] = {}
        self.tables = {table.name: table for file in draft.files for table in file.tables}

    def ask(self) -> None:
        with st.container(border=True):
            self._layout()
        with st.container(border=True):
            self._follow_up()
        with st.container(border=True):
            self._predictors()
        for title, section in {
            "Missing codes, duplicates and dates": self._cleaning,
            "Late entry, competing events and more": self._rarely_needed,
        }.items():
            before = len(self.fields.drawn)
            with st.expander(title):
                section()
            self._folded[title] = self.fields.drawn[before:]

    def where_to_look(self, trouble: str) -> list[str]:
        """The folded sections that hold a setting which an error message names."""
        return [
            t for t, fields in self._folded.items() if any(setting(f) in trouble for f in fields)
        ]

    def ask_sampling(self) -> bool:
        """Whether it is answered. No answer is assumed: the file cannot show how it was drawn."""
        f = self.fields
        answer = f.one("sampling", SAMPLING, CHOOSE, value=f.start.get("sampling"))
        if answer not in (None, "whole_cohort") or self.weighted:
            f.one("weight", self.columns)
        if not answer:
            f.clear("sampling")
        return bool(answer)

    def _layout(self) -> None:
        f = self.fields
        st.subheader("1. Layout", anchor=False)
        self._tables()
        self.columns = list(dict.fromkeys(self.people.columns + self.visits.columns))
        start = f.first("layout")
        if start == "long":
            dated = f.first("visit_time") or f.first("marker_times")
            start = "tests" if f.first("test_name") else "visits" if dated else "people"
        label = "Each row is" if self.people is self.visits else "Each row of the visits is"
        self.shape = f.one("layout", SHAPES, "", value=start, label=label)
        f.settings["layout"] = self.shape if self.shape in ("wide", "intervals") else "long"
        person = f.one("id", self.people.columns)
        f.require(person or self.shape in ("people", "wide"), "Choose the person id.")
        if self.people is self.visits:
            f.clear("visits_id")
        else:
            f.one("visits_id", self.visits.columns, "The same name")
        if self.shape == "tests":
            left, right = st.columns(2)
            with left:
                f.require(f.one("test_name", self.visits.columns, CHOOSE), "Choose the test name.")
            with right:
                f.require(f.one("test_value", self.visits.columns, CHOOSE), "Choose the result.")
        else:
            f.clear("test_name", "test_value", "test_unit")

    def _tables(self) -> None:
        f, names = self.fields, list(self.tables)
        self.people = self.visits = self.tables[names[0]]
        if len(names) > 1:
            people = self._table(f.first("file"), f.first("sheet")) or names[0]
            two = f.first("visits_file") or f.first("visits_sheet")
            visits = self._table(f.first("visits_file") or f.first("file"), f.first("visits_sheet"))
            people = f.pick("Table of people", f.key("people"), names, people, "") or people
            visits = f.pick(
                "Table of visits", f.key("visits"), names, visits if two else None, "The same"
            )
            self.people, self.visits = self.tables[people], self.tables[visits or people]
        if not f.first("example"):
            f.settings |= table_settings(self.people, self.visits)

    def _table(self, file: str | None, sheet: str | None) -> str | None:
        alike = (n for n, t in self.tables.items() if t.file == file and sheet in (None, t.sheet))
        return next(alike, None)

    def _follow_up(self) -> None:
        f, intervals = self.fields, self.shape == "intervals"
        st.subheader("2. Time and outcome", anchor=False)
        unit = f.one("time_unit", UNITS, CHOOSE, value=f.start.get("time_unit"))
        f.require(unit, "Say what unit the times are in: the file does not show it.")
        if self.shape == "wide":
            times = f.typed("visit_times", as_times, hint="0, 5, 10   or   date1, date2, date3")
            f.require(times, "Type each visit's time, or the name of the column that holds it.")
        else:
            f.clear("visit_times", "marker_columns")
        if self.shape in ("wide", "people"):
            f.clear("visit_time")
        else:
            label = "Start of the interval" if intervals else "Visit time"
            time = f.one("visit_time", self.visits.columns, CHOOSE, label=label)
            f.require(time or f["marker_times"], f"Choose the {label.lower()}.")
        f.moment("entry", self.columns, "Time 0" if self.shape == "people" else "The first visit")
        label = "Stop of the interval" if intervals else "End of follow-up"
        if not f.one("end_time", self.columns, "None (no outcome)", label=label):
            f.clear("status", "event_codes", "competing_codes", "closing")
        elif status := f.one("status", self.columns, "None (only events have an end)"):
            labels = self.visits.labels.get(status, {}) | self.people.labels.get(status, {})
            ask_meanings(f, self._counts(status, limits.LEVELS + 1), labels)
        else:
            f.clear("event_codes", "competing_codes")
            f.moment("closing", self.columns, "None (no outcome)")

    def _holder(self, name: str) -> Table | None:
        return next((table for table in (self.people, self.visits) if table.find(name)), None)

    def _counts(self, name: str, most: int) -> dict[str, int]:
        """Each code of a column, with the number of people who have it."""
        if (table := self._holder(name)) is None:
            return {}
        person = self.fields["id"] if table is self.people else self.fields["visits_id"]
        per = table.find(person or self.fields["id"] or "")
        return value_counts(table, str(table.find(name)), most, per)

    def _predictors(self) -> None:
        f = self.fields
        st.subheader("3. Predictors", anchor=False)
        roles = ("id", "visit_time", "end_time", "status", "test_name", "test_value")
        used = {f[role] for role in roles}
        free = [name for name in self.columns if name not in used]
        if f["time_unit"] == "age":
            f.settings["age"] = f.first("age") if self.shape == "people" else None
        else:
            f.one("age", free)
        if f["time_unit"] == "date" and not f["age"]:
            f.one("birth_date", free)
        else:
            f.clear("birth_date")
        repeated = [name for name in free if name in self.visits.columns]
        if self.shape == "tests":
            repeated = list(self._counts(f["test_name"] or "", _TESTS_OFFERED))
            free = [name for name in free if name in self.people.columns] + repeated
        if self.shape == "wide":
            self._wide_markers(repeated)
        else:
            f.several("markers", repeated)
        chosen = [*f["markers"], *f.several("fixed", free)]
        f.several("log", chosen, strict=True)
        f.several("categorical", chosen + list(f.first("strata")), strict=True)
        waves = f.typed("waves", as_times, hint="Found from the visits, or type 0, 2, 5")
        f.settings["waves"] = waves or None

    def _wide_markers(self, columns: list[str]) -> None:
        f = self.fields
        found = {stem: list(family.values()) for stem, family in headings.numbered(columns).items()}
        families = found | dict(f.first("marker_columns"))
        start = list(f.first("markers"))
        markers = st.multiselect(
            "Markers",
            list(dict.fromkeys([*families, *start])),
            help="Predictors that are measured repeatedly. Type a name to add one of your own.",
            accept_new_options=True,
            **kit.keep(f.key("wide-markers"), start),
        )
        assigned = {name: families[name] for name in f.first("fixed") if name in families}
        visits = range(min(len(f["visit_times"]), limits.WAVES))
        for marker in markers:
            known = [*families.get(marker, ()), *[""] * len(visits)]
            with st.expander(f"Columns of {kit.plain(marker)}", expanded=marker not in families):
                picked = [
                    f.pick(
                        f"At {kit.plain(f['visit_times'][i])}",
                        f.key("wide", marker, i),
                        columns,
                        known[i],
                    )
                    or ""
                    for i in visits
                ]
            if any(picked) or marker not in self.columns:
                assigned[marker] = picked
                f.require(any(picked) or not visits, f"Choose the columns of '{marker}'.")
        f.settings |= {"markers": markers, "marker_columns": assigned}

    def _cleaning(self) -> None:
        f = self.fields
        f.typed("missing", as_list, hint="999, -9, unknown")
        shown = "; ".join(
            f"{name} = {as_line(codes)}" for name, codes in f.first("missing_in").items()
        )
        f.typed("missing_in", as_codes_by_column, shown, hint="smoking = 9; sbp = 0, 999")
        shown = "; ".join(f"{text} = {value:g}" for text, value in f.first("recode").items())
        f.typed("recode", as_recoding, shown, hint="<0.5 = 0.25; >100 = 100")
        f.one("duplicates", DUPLICATES, "")
        f.one("decimal", {".": "Point: 1.5", ",": "Comma: 1,5"}, "As the file shows")
        if f["time_unit"] == "date":
            orders = {"day_first": "Day first", "month_first": "Month first"}
            f.one("date_order", orders, "As the file shows")
            f.number("last_year")
        if self.shape == "intervals":
            f.one("gaps", GAPS, "")
        if self.shape == "tests":
            f.one("test_unit", self.visits.columns)

    def _rarely_needed(self) -> None:
        f = self.fields
        f.toggle("wait_for_baseline")
        f.number("lookback")
        if f["age"] and f["time_unit"] not in ("date", "age"):
            f.one("age_at", {"entry": "Entry", "time_zero": "Time 0 of the file"}, "")
        else:
            f.clear("age_at")
        f.several("strata", self.columns)
        self.weighted = bool(f.first("weight")) or st.toggle(
            "The cohort has sampling weights", **kit.keep(f.key("weighted"), False)
        )
        if f["end_time"]:
            f.one("end_unit", dict(list(UNITS.items())[:4]), "No: it is like the visit times")
            if f["status"]:
                f.toggle("blank_is_censored")
                f.moment("closing", self.columns, "None")
            f.one("competing_time", self.columns)
            if column := f.one("competing_status", self.columns):
                clash = f["status"] and f["competing_codes"]
                f.require(
                    not clash,
                    "Take competing events from the status or their own column, not both.",
                )
                start = f.first("competing_codes") if f.first("competing_status") else ()
                codes = list(self._counts(column, limits.LEVELS))
                f.several("competing_codes", codes, start=tuple(map(str, start)))
        else:
            f.clear("end_unit", "competing_time", "competing_status")
        self._by_marker("marker_times", "Time of {}", self.shape == "visits", "The visit time")
        self._by_marker("baseline_columns", "Value of {} at entry", self.shape != "people", "None")

    def _by_marker(self, field: str, label: str, applies: bool, none: str) -> None:
        f = self.fields
        picked = {
            marker: f.pick(
                label.format(kit.plain(marker)),
                f.key(field, marker),
                self.columns,
                f.first(field).get(marker),
                none,
            )
            for marker in (f["markers"] if applies else ())
        }
        kept = {name: column for name, column in f.first(field).items() if name in f["fixed"]}
        f.settings[field] = kept | {marker: column for marker, column in picked.items() if column}
