"""The chosen columns of a long, wide or laboratory table, read into dated rows."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskcore.core.arrays import Floats
from riskcore.errors import CohortError
from riskcore.io import limits
from riskcore.io.column import Column, level_key, one_spelling
from riskcore.io.layouts.rows import Rows, stack
from riskcore.io.layouts.source import Source
from riskcore.io.layouts.units import converted
from riskcore.io.spec import setting
from riskcore.io.table import not_found

Levels = dict[str, tuple[str, ...]]


class Unfolded:
    """The chosen columns of a Source, as dated rows and as `undated` values of each person."""

    def __init__(self, source: Source) -> None:
        self.source, self.spec = source, source.spec
        self.levels: Levels = {}
        self.undated: dict[str, Floats] = {}
        spec = self.spec
        self._names = list(dict.fromkeys([*spec.markers, *spec.fixed, *spec.strata]))
        if spec.age and spec.age not in self._names:
            self._names.append(spec.age)
        self.rows_in_file = len(source.visits)
        self.other_tests = 0

    def read(self) -> Rows:
        """The dated rows. They are not kept here, so that their memory is freed once sorted."""
        source, spec = self.source, self.spec
        if spec.layout == "wide":
            rows = self._wide()
        elif spec.test_name:
            rows = self._tests()
        elif spec.visit_time or spec.marker_times:
            rows = self._long()
        else:
            rows = self._dated(np.zeros(len(source.visits))).take(np.arange(0))
        for name in self._names:
            if name not in rows.values:
                self._read_once(name)
        return rows

    def _read(self, name: str, columns: list[Column]) -> list[Floats]:
        """One predictor from all the columns that hold it, with the same levels throughout."""
        spec = self.spec
        stratum_only = name in spec.strata and name not in (*spec.markers, *spec.fixed, spec.age)
        if name in spec.categorical or stratum_only or self._all_words(name, columns):
            return self._categories(name, columns)
        values = [converted(self.source, name, column) for column in columns]
        for column, numbers in zip(columns, values, strict=True):
            self._note_labelled(column, numbers)
            if name in spec.log and (bad := numbers <= 0).any():
                raise CohortError(
                    f"'{name}' has no logarithm where it is zero or less, as "
                    f"{column.cell(int(bad.argmax()))} ({bad.sum():,} in all). Take it out of "
                    f"{setting('log')}, or list the value under {setting('missing')}."
                )
        return values

    def _all_words(self, name: str, columns: list[Column]) -> bool:
        if name == self.spec.age or name in self.spec.log:
            return False
        others = [column for column in columns if not column.is_words()]
        return len(others) < len(columns) and all(np.isnan(c.numbers()).all() for c in others)

    def _categories(self, name: str, columns: list[Column]) -> list[Floats]:
        most = limits.LEVELS if name in self.spec.markers + self.spec.fixed else limits.STRATA
        values, codes = shared_categories(columns, most, name in self.spec.ignore_case)
        labels = {code: label for column in columns for code, label in column.labels.items()}
        named = tuple(labels.get(code, code) for code in codes)
        self.levels[name] = named if len(set(named)) == len(named) else codes
        return values

    def _note_labelled(self, column: Column, values: Floats) -> None:
        for code, label in column.labels.items():
            if code.lstrip("-").isdigit() and (count := (values == int(code)).sum()):
                self.source.notes.append(
                    f"In '{column.heading}', {code} is labelled '{label}' but was read as a number "
                    f"({count:,} cells). If it is no measurement, add it to {setting('missing')}."
                )

    def _read_once(self, name: str) -> None:
        column = self.source.column(name)
        remedy = f"If it is measured repeatedly, give {setting('visit_time')}."
        self.undated[name] = self.source.per_person(column, self._read(name, [column])[0], remedy)

    def _in_visits(self, name: str) -> bool:
        """A marker is sought among the visits first, anything else among the people first."""
        return self.source.among_visits(name) and not self._is_the_peoples(name)

    def _is_the_peoples(self, name: str) -> bool:
        return name not in self.spec.markers and self.source.among_people(name)

    def _dated(self, time: Floats) -> Rows:
        return Rows(self.source.person[self.source.visits], time, np.arange(len(time)))

    def _with_baseline(self, name: str, columns: list[Column]) -> list[Floats]:
        """Read a marker, along with the column that holds its value at entry if it has one."""
        if name not in self.spec.baseline_columns:
            return self._read(name, columns)
        baseline = self.source.column(self.spec.baseline_columns[name])
        *values, at_entry = self._read(name, [*columns, baseline])
        self.undated[name] = self.source.per_person(baseline, at_entry)
        return values

    def _long(self) -> Rows:
        spec = self.spec
        usual = spec.visit_time or next(iter(spec.marker_times.values()))
        times = [usual, *(spec.marker_times[n] for n in self._names if n in spec.marker_times)]
        by_time = {
            time: self._dated(self.source.visit_times(time)) for time in dict.fromkeys(times)
        }
        undated = np.logical_and.reduce([np.isnan(rows.time) for rows in by_time.values()])
        for name in filter(self._in_visits, self._names):
            [values] = self._with_baseline(name, [self.source.visit_column(name)])
            if name not in spec.markers and undated.any() and np.isnan(values[~undated]).all():
                continue  # on a row of the person's own, which is no visit: read once
            if name in spec.markers or name in spec.marker_times or name == spec.age:
                by_time[spec.marker_times.get(name, usual)].values[name] = values
            else:  # what describes the person holds at each of the row's times
                for rows in by_time.values():
                    rows.values[name] = values
        return stack(list(by_time.values()))

    def _wide(self) -> Rows:
        source, spec = self.source, self.spec
        visits = [self._dated(source.visit_times(when, typed=True)) for when in spec.visit_times]
        for name in (name for name in self._names if name in spec.marker_columns):
            taken = {i: heading for i, heading in enumerate(spec.marker_columns[name]) if heading}
            columns = [
                replace(
                    self.source.visit_column(h), missing=source.missing(h) + source.missing(name)
                )
                for h in taken.values()
            ]
            for i, values in zip(taken, self._with_baseline(name, columns), strict=True):
                visits[i].values[name] = values
        rows = stack(visits)
        held = np.zeros(len(rows), dtype=bool)
        for values in rows.values.values():
            held |= ~np.isnan(values)
        self.rows_in_file = int(held.sum())
        # A missed first visit still marks entry: a later value must not pass for the baseline.
        first = np.fmin.reduce([visit.time for visit in visits])
        return rows.take(held | (rows.time == np.tile(first, len(visits))))

    def _tests(self) -> Rows:
        source, spec = self.source, self.spec
        test = self.source.visit_column(str(spec.test_name))
        index, texts = test.distinct
        value = self.source.visit_column(str(spec.test_value))
        rows = self._dated(source.visit_times(str(spec.visit_time)))
        texts = pc.utf8_lower(texts)
        codes = {label.lower(): code for code, label in test.labels.items()}
        parts = []
        for name in self._names:
            wanted = codes.get(name.lower(), name.lower())
            at = np.flatnonzero(pc.equal(texts, wanted).to_numpy(zero_copy_only=False)[index])
            if self._is_the_peoples(name):
                continue
            if len(at):
                column = replace(value, table=value.table.take(at), missing=source.missing(name))
                [values] = self._with_baseline(name, [column])
                parts.append(replace(rows.take(at), values={name: values}))
            elif not source.has(name):
                known = sorted(set(test.distinct[1].to_pylist())) + source.people.columns
                raise not_found("test or column", name, f"'{source.visits.name}'", known)
        if not parts:
            return rows
        chosen = stack(parts)
        self.other_tests = len(rows) - len(chosen)
        return chosen


def shared_categories(
    columns: list[Column], most: int, any_case: bool
) -> tuple[list[Floats], tuple[str, ...]]:
    """Several columns' cells as indexes into one list of levels."""
    read = [column.categories(most) for column in columns]
    spelled = sorted({code for _, levels in read for code in levels})
    same = one_spelling(pa.array(spelled, pa.string())).to_pylist() if any_case else spelled
    codes = sorted(set(same), key=level_key)
    order = {code: i for i, code in enumerate(codes)}
    position = {code: order[usual] for code, usual in zip(spelled, same, strict=True)}
    values = []
    for level, levels in read:
        shared = np.array([*(position[code] for code in levels), np.nan])
        values.append(shared[np.nan_to_num(level, nan=-1).astype(int)])
    return values, tuple(codes)
