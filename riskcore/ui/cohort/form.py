"""The questions that give each column its role."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from riskcore.io import headings, limits
from riskcore.io.spec import setting
from riskcore.ui import kit
from riskcore.ui.cohort import folds
from riskcore.ui.cohort.codes import ask_meanings
from riskcore.ui.cohort.draft import Draft
from riskcore.ui.cohort.fields import DURATIONS, Fields, as_recoding, as_times
from riskcore.ui.cohort.tables import Chosen, choose_tables

SHAPES = {
    "visits": "A visit",
    "wide": "A person, with columns for each visit",
    "intervals": "An interval, with a start and a stop",
    "tests": "One test result",
    "people": "A person, measured once",
}
UNITS = DURATIONS | {"age": "Ages in years", "date": "Calendar dates"}
SAMPLING = {
    "whole_cohort": "The whole cohort, or a sample not chosen by outcome",
    "case_cohort": "A case-cohort sample",
    "nested_case_control": "A nested case-control sample",
}
CHOOSE = "Choose…"
_TESTS_OFFERED = 2_000


class Form:
    def __init__(self, draft: Draft) -> None:
        self.fields = Fields(draft.start, draft.prefix)
        self._folded: dict[str, list[str]] = {}
        self.files = draft.files

    def ask(self) -> None:
        f = self.fields
        layout, follow_up, predictors = (st.container(border=True) for _ in range(3))
        with layout:
            self._layout()
        with self._fold("Rows to keep, and readings to average"):  # on which the rest depends
            folds.rows_and_readings(f, self.chosen)
        self.columns += [name for name in f["readings"] if name not in self.columns]
        with follow_up:
            self._follow_up()
        with predictors:
            self._predictors()
        with self._fold("Missing codes, duplicates and dates"):
            folds.cleaning(f, self.shape)
        with self._fold("Units"):
            folds.units(f, self.chosen, self.shape)
        with self._fold("Late entry, competing events and more"):
            self.weighted = folds.rarely_needed(f, self.chosen, self.shape)

    @contextmanager
    def _fold(self, title: str) -> Iterator[None]:
        before = len(self.fields.drawn)
        with st.expander(title):
            yield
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
        self.chosen: Chosen = choose_tables(f, self.files)
        self.people, self.visits = self.chosen.tables.people, self.chosen.tables.visits
        self.columns = self.chosen.columns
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

    def _follow_up(self) -> None:
        f, intervals = self.fields, self.shape == "intervals"
        st.subheader("2. Time and outcome", anchor=False)
        unit = f.one("time_unit", UNITS, CHOOSE, value=f.start.get("time_unit"))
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
        if self.shape in ("visits", "tests") and (
            f.first("planned_times") or self._numbers_visits()
        ):
            shown = "; ".join(f"{code} = {t:g}" for code, t in f.first("planned_times").items())
            f.typed("planned_times", as_recoding, shown, hint="As it is, or type 1 = 0; 2 = 5")
        else:
            f.clear("planned_times")
        f.moment("entry", self.columns, "Time 0" if self.shape == "people" else "The first visit")
        label = "Stop of the interval" if intervals else "End of follow-up"
        if not f.one("end_time", self.columns, "None (no outcome)", label=label):
            f.clear("status", "event_codes", "competing_codes", "closing")
        elif status := f.one("status", self.columns, "None (only events have an end)"):
            counts = self.chosen.counts(status, limits.LEVELS + 1)
            ask_meanings(f, counts, self.chosen.labels(status))
        else:
            f.clear("event_codes", "competing_codes")
            f.moment("closing", self.columns, "None (no outcome)")
        timed = f["end_time"] or self.shape != "people"
        f.require(
            timed,
            "No column of this file looks like a visit time or an end of follow-up. If it is your "
            "cohort, choose them below.",
        )
        f.require(unit or not timed, "Say what unit the times are in: the file does not show it.")

    def _numbers_visits(self) -> bool:
        heading = self.visits.find(self.fields["visit_time"] or "")
        return heading is not None and len(self.visits.head(5000).distinct(heading)[1]) <= 31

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
        repeated = [name for name in free if name in self.visits.columns or name in f["readings"]]
        if self.shape == "tests":
            repeated = list(
                self.chosen.counts(f["test_name"] or "", _TESTS_OFFERED, of_visits=True)
            )
            own = {name for t in (self.people, *self.chosen.tables.more) for name in t.columns}
            free = [name for name in free if name in own] + repeated
        if self.shape == "wide":
            self._wide_markers(repeated)
        else:
            f.several("markers", repeated)
        chosen = [*f["markers"], *f.several("fixed", free)]
        f.several("log", chosen, strict=True)
        f.several("categorical", chosen + list(f.first("strata")), strict=True)
        f.settings["readings"] = _in_use(f)
        waves = f.typed("waves", as_times, hint="Found from the visits, or type 0, 2, 5")
        f.settings["waves"] = waves or None

    def _wide_markers(self, columns: list[str]) -> None:
        f = self.fields
        found = {stem: list(family.values()) for stem, family in headings.numbered(columns).items()}
        families = ({} if f.first("readings") else found) | dict(f.first("marker_columns"))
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


def _in_use(f: Fields) -> dict[str, tuple[str, ...]]:
    """An export may offer thousands of means, which the study file need not carry."""
    wide = {name for columns in f["marker_columns"].values() for name in columns}
    used = wide | {*f["markers"], *f["fixed"], *f["baseline_columns"].values()}
    return {name: columns for name, columns in f["readings"].items() if name in used}
