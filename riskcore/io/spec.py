"""The [cohort] table of a study file: which column plays which role."""

import datetime
import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from riskcore.core.spec import PER_YEAR, Spec, Years
from riskcore.io import limits


def _as_text(value: object) -> object:
    """TOML has dates and booleans of its own; a data file has them as text."""
    return str(value) if isinstance(value, bool | datetime.date) else value


Code = Annotated[int | float | str, BeforeValidator(_as_text)]
Moment = Annotated[float | str, BeforeValidator(_as_text)]  # a number, a date or a column
Duration = Literal["days", "weeks", "months", "years"]
Names = tuple[str, ...]


def _field(default: Any, title: str, description: str, **bounds: Any) -> Any:
    return Field(default=default, title=title, description=description, **bounds)


class CohortSpec(Spec, frozen=True):
    # Files
    file: str | None = _field(None, "File", "The data, or the table of people if there are two.")
    example: Literal["pbc", "east_west"] | None = _field(
        None, "Example", "A cohort that ships with riskcore, in place of a file."
    )
    sheet: str | None = _field(None, "Sheet", "The sheet of a workbook that holds the people.")
    visits_file: str | None = _field(None, "Visits file", "A second table, of visits or tests.")
    visits_sheet: str | None = _field(None, "Visits sheet", "The sheet that holds the visits.")
    more_files: Names = _field(
        (),
        "Further files",
        "More tables of people, such as one of deaths, joined by id.",
        max_length=limits.FILES,
    )
    more_sheets: Names = _field((), "Further sheets", "The same, as sheets of the first file.")
    labels_file: str | None = _field(
        None, "SAS value labels", "The format catalog (.sas7bcat) that goes with a SAS file."
    )
    layout: Literal["long", "wide", "intervals"] = _field(
        "long", "Layout", "What one row of the table stands for."
    )
    id: str | None = _field(None, "Person id", "The column that tells people apart.")
    visits_id: str | None = _field(
        None, "Person id among the visits", "Where the second table names it differently."
    )
    test_name: str | None = _field(None, "Test name", "The column that says what was measured.")
    test_value: str | None = _field(None, "Test result", "The column with the measured value.")
    test_unit: str | None = _field(
        None, "Test unit", "If given, a test that comes in several units must be converted."
    )
    keep_rows: dict[str, tuple[Code, ...]] = _field(
        {}, "Rows to keep", "By column of the first table: the values, such as one endpoint's."
    )
    keep_visits: dict[str, tuple[Code, ...]] = _field(
        {}, "Visit rows to keep", "The same, for the table of visits."
    )
    earliest_row: str | None = _field(
        None, "Keep each person's earliest row, by", "A time in a table of periods of follow-up."
    )

    # Time
    time_unit: Duration | Literal["age", "date"] = _field(
        "years", "Times are", "The unit of the visit, entry and end times."
    )
    visit_time: str | None = _field(
        None, "Visit time", "When the row's values were measured; the start of an interval."
    )
    visit_unit: Duration | None = _field(
        None,
        "Visit times have their own unit",
        "Beside dates or ages, such visit times count from entry.",
    )
    planned_times: dict[str, float] = _field(
        {}, "Time of each visit", "Where the visit time is only a number or a name, such as wave 2."
    )
    visit_times: tuple[Moment, ...] = _field(
        (), "Visit times", "In a wide table: one time, or one column of times, per visit."
    )
    marker_times: dict[str, str] = _field(
        {}, "Markers with their own times", "A time column for each marker that has one."
    )
    entry: Moment | None = _field(
        None, "Entry", "When follow-up starts: a column or one time for all. Else the first visit."
    )
    wait_for_baseline: bool = _field(
        False,
        "Delay entry until every marker is measured",
        "Follow-up then starts at that measurement. The wait is not counted as time at risk.",
    )
    lookback: Years | None = _field(
        None, "Oldest usable baseline value", "In years before entry. Blank allows any."
    )
    end_time: str | None = _field(
        None, "End of follow-up", "The time of the event or of censoring; the stop of an interval."
    )
    end_unit: Duration | None = _field(
        None, "End is a duration since entry, in", "For a length of follow-up beside visit dates."
    )
    closing: Moment | None = _field(
        None, "Closing date", "When follow-up ends for people whose end is blank; or a column."
    )
    lost_time: str | None = _field(
        None, "Lost to follow-up", "A time, blank for most, at which a person is censored."
    )
    waves: tuple[Years, ...] | None = _field(
        None,
        "Waves",
        "Planned visit times in years since entry. Each visit belongs to the nearest.",
        max_length=limits.WAVES,
    )

    # Outcome
    status: str | None = _field(None, "Status", "The column that says how follow-up ended.")
    event_codes: tuple[Code, ...] = _field((), "Event", "The codes of the event to predict.")
    competing_codes: tuple[Code, ...] = _field(
        (), "Competing event", "The codes of events that rule it out. Other codes are censoring."
    )
    blank_is_censored: bool = _field(
        False, "A blank status means censored", "Otherwise such people are left out and counted."
    )
    competing_status: str | None = _field(
        None, "Competing event's status", "Where the competing event has a column of its own."
    )
    competing_time: str | None = _field(
        None, "Competing event's time", "If it has a time of its own, written like the end."
    )

    # Predictors
    age: str | None = _field(None, "Age", "In years, at entry or at each visit.")
    age_at: Literal["entry", "time_zero"] = _field(
        "entry", "A single age is the age at", "Matters for people who enter after time 0."
    )
    birth_date: str | None = _field(
        None, "Date or year of birth", "Gives the age at entry. A year counts from its middle."
    )
    markers: Names = _field(
        (), "Markers", "Predictors that are measured repeatedly.", max_length=limits.PREDICTORS
    )
    marker_columns: dict[str, Names] = _field(
        {}, "Columns of each marker", 'In a wide table: one per visit, or "" where there is none.'
    )
    readings: dict[str, Annotated[Names, Field(min_length=1)]] = _field(
        {}, "Readings to average", "A new column's name, and the columns of which it is the mean."
    )
    baseline_columns: dict[str, str] = _field(
        {}, "Baseline columns", "Where a marker's value at entry has a column of its own."
    )
    fixed: Names = _field(
        (), "Fixed predictors", "Predictors read once, at entry.", max_length=limits.PREDICTORS
    )
    log: Names = _field((), "Take the logarithm of", "Suits skewed values that are above zero.")
    categorical: Names = _field(
        (), "Numbers that are categories", "Columns of words are categories already."
    )
    strata: Names = _field((), "Strata", "Groups with their own baseline risk, such as centres.")

    # Sampling
    sampling: Literal["whole_cohort", "case_cohort", "nested_case_control"] = _field(
        "whole_cohort",
        "Who is in the file?",
        "A sample chosen by outcome gives wrong risks unless it is weighted.",
    )
    weight: str | None = _field(
        None, "Sampling weight", "How many people each one stands for: 1 / chance of being sampled."
    )

    # Reading values
    missing: tuple[Code, ...] = _field(
        (), "Codes for missing", "Such as 999 or -9. Numbers do not apply to ids and times."
    )
    missing_in: dict[str, tuple[Code, ...]] = _field(
        {}, "Codes for missing, by column", "Codes that mean missing in one column only."
    )
    recode: dict[str, float] = _field(
        {}, "Text to read as a number", "Such as 0.25 for a result below the detection limit."
    )
    unit_columns: dict[str, str] = _field(
        {}, "Unit columns", "For a predictor on several scales: the column that says which."
    )
    unit_factors: dict[str, dict[str, Annotated[float, Field(gt=0)]]] = _field(
        {}, "Conversion factors", "By predictor and unit: what its values are multiplied by."
    )
    ignore_case: Names = _field(
        (), "Ignore capital letters in", "Ids or categories in which P1 and p1 are the same."
    )
    decimal: Literal[".", ","] | None = _field(
        None, "Decimal mark", "Needed only where 1,234 could be read in two ways."
    )
    date_order: Literal["day_first", "month_first"] | None = _field(
        None, "Order of day and month", "Needed only where the dates do not show it."
    )
    last_year: int | None = _field(
        None, "Latest year in the file", "Gives two-digit years their century.", ge=1900, le=2200
    )
    duplicates: Literal["refuse", "mean", "lowest", "highest", "drop"] = _field(
        "refuse", "Conflicting values", "What to do with two values of one marker at one time."
    )
    gaps: Literal["refuse", "censor", "bridge"] = _field(
        "refuse", "Gaps between intervals", "Censor at the first gap, or count gaps as followed."
    )

    # What only the user can know
    confirmed: Names = _field(
        (), "Confirmed", "The doubts about this cohort that you have checked and found harmless."
    )
    to_answer: Names = _field(
        (),
        "Open questions",
        "Keys that `riskcore suggest` left open. The study is refused until they are given.",
        exclude=True,
    )

    @property
    def paths(self) -> list[str]:
        """The files of data, in the order in which they are read."""
        return list(dict.fromkeys(filter(None, [self.file, *self.more_files, self.visits_file])))

    def events_in_words(self) -> tuple[str, str | None]:
        """What marks the event in the file, and what marks a competing one if anything does."""
        event = _marked(self.status, self.event_codes) or f"a time in {self.end_time}"
        competing = _marked(self.competing_status or self.status, self.competing_codes)
        return event, competing or (self.competing_time and f"a time in {self.competing_time}")

    def heading(self, name: str) -> str:
        """The column by which a name is found: for a mean of readings, the first of them."""
        return self.readings.get(name, (name,))[0]

    @property
    def has_outcome(self) -> bool:
        return self.end_time is not None and (self.status is not None or self.closing is not None)

    @property
    def per_year(self) -> float:
        """How many of the file's time units make a year. Dates are counted in days."""
        return PER_YEAR[{"date": "days", "age": "years"}.get(self.time_unit, self.time_unit)]

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if left := [key for key in self.to_answer if key not in self.model_fields_set]:
            raise ValueError(f"Answer the open questions first: give {', '.join(left)}.")
        if self.example and (self.paths or self.labels_file):
            raise ValueError("Give either an example or a file.")
        self._check_needs()
        self._check_layout()
        self._check_predictors()
        both = {str(c) for c in self.event_codes} & {str(c) for c in self.competing_codes}
        if both and not self.competing_status:
            raise ValueError(f"Code {min(both)} is both the event and a competing event.")
        if self.sampling != "whole_cohort" and not self.weight:
            raise ValueError(
                "A case-cohort or nested case-control sample holds too many cases, so its risks "
                f"would be too high. Give {setting('weight')}: a column with 1 / the chance that "
                "each person was sampled."
            )
        return self

    def _check_needs(self) -> None:
        needs = {
            "status": ("end_time", "event_codes"),
            "event_codes": ("status",),
            "closing": ("end_time",),
            "end_unit": ("end_time",),
            "competing_status": ("competing_codes", "end_time"),
            "competing_time": ("end_time",),
            "test_name": ("test_value", "visit_time"),
            "test_value": ("test_name",),
            "test_unit": ("test_name",),
            "visit_time": ("id",),
            "marker_times": ("id",),
            "planned_times": ("visit_time",),
            "visits_file": ("id",),
            "more_files": ("id",),
            "more_sheets": ("id",),
            "earliest_row": ("id",),
            "lost_time": ("end_time",),
            "baseline_columns": ("entry",),
        }
        for key, others in needs.items():
            for other in others:
                if self._given(key) and not self._given(other):
                    raise ValueError(f"{setting(key)} needs {setting(other)} as well.")
        if self.competing_codes and not (self.status or self.competing_status):
            raise ValueError(f"{setting('competing_codes')} needs {setting('status')} as well.")
        if self.birth_date and (self.time_unit != "date" or self.age):
            raise ValueError(f"{setting('birth_date')} needs times that are dates, and no age.")
        if self.visit_unit and self.time_unit in ("date", "age") and self.entry is None:
            raise ValueError(f"Beside dates or ages, {setting('visit_unit')} needs an entry.")
        for key in ("visit_unit", "planned_times"):
            if self._given(key) and self.layout == "intervals":
                raise ValueError(f"{setting(key)} cannot go with intervals.")
        if self.planned_times and self.time_unit == "date" and not self.visit_unit:
            raise ValueError(
                f"Beside dates, {setting('planned_times')} needs {setting('visit_unit')}."
            )
        if self.age_at == "time_zero" and self.time_unit in ("date", "age"):
            raise ValueError(f"Dates and ages have no time 0, so {setting('age_at')} is entry.")
        if self.end_unit and (self.layout == "intervals" or self.closing is not None):
            raise ValueError(f"{setting('end_unit')} cannot go with intervals or a closing date.")

    def _given(self, key: str) -> bool:
        return getattr(self, key) not in (None, (), {})

    def _check_layout(self) -> None:
        if self.layout == "intervals" and self.closing is not None and not self.status:
            raise ValueError(f"Intervals with a closing date need {setting('status')}.")
        if self.layout == "intervals" and not (self.visit_time and self.end_time):
            raise ValueError("Intervals need their start (visit_time) and their stop (end_time).")
        if self.layout != "long" and (self.test_name or self.marker_times):
            raise ValueError('Test names and markers with their own times need layout = "long".')
        if self.test_name and self.marker_times:
            raise ValueError("A table of tests has one time column: leave out marker_times.")
        if self.layout != "wide":
            if self.visit_times or self.marker_columns:
                raise ValueError('visit_times and marker_columns need layout = "wide".')
            return
        if not self.visit_times or self.visit_time:
            raise ValueError(f"A wide table needs {setting('visit_times')}, and no visit_time.")
        if len(set(self.visit_times)) < len(self.visit_times) and self.duplicates == "refuse":
            raise ValueError(
                f"{setting('visit_times')} has the same time twice. For two readings at one "
                f"visit, choose the mean under {setting('duplicates')}."
            )
        for marker, columns in self.marker_columns.items():
            if len(columns) != len(self.visit_times):
                raise ValueError(
                    f"'{marker}' has {len(columns)} columns for {len(self.visit_times)} visit "
                    'times. Give one per visit, with "" where it was not measured.'
                )

    def _check_predictors(self) -> None:
        chosen = [*self.markers, *self.fixed, *([self.age] if self.age else [])]
        outcome = {self.status, self.competing_status, self.competing_time, self.end_time}
        if self.end_time == self.visit_time:
            outcome -= {self.end_time}
        for name in [*chosen, *self.strata]:
            if name in outcome:
                raise ValueError(f"'{name}' is part of the outcome, so it cannot be a predictor.")
            if outcome & set(self.readings.get(name, ())):
                raise ValueError(f"'{name}' averages a column of the outcome.")
            if chosen.count(name) > 1:
                raise ValueError(f"'{name}' is chosen twice among age, markers and fixed.")
        for name in self.log:
            if name not in self.markers + self.fixed or name in self.categorical:
                raise ValueError(f"'{name}' is in log, so it must be a numeric marker or fixed.")
        for name in self.categorical:
            if name not in self.markers + self.fixed + self.strata:
                raise ValueError(f"'{name}' is in categorical but is not a chosen predictor.")


def without_keys(message: str) -> str:
    """For a page, where a setting goes by its label alone."""
    return re.sub(rf'(?<=") \(({"|".join(CohortSpec.model_fields)})\)', "", message)


def setting(key: str) -> str:
    """A setting as the page labels it and as a study file spells it."""
    return f'"{CohortSpec.model_fields[key].title}" ({key})'


def _marked(column: str | None, codes: tuple[Code, ...]) -> str | None:
    shown = sorted(code if isinstance(code, str) else f"{code:.12g}" for code in codes)
    return f"{column} = {' or '.join(shown)}" if shown and column else None
