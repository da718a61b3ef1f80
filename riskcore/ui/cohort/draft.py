"""Files on the page "Your cohort", with the roles that their form starts from."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import PureWindowsPath
from typing import Any

from riskcore.errors import CohortError
from riskcore.io import CohortSpec, Loaded, from_files
from riskcore.io.datafile import DataFile, choose_tables, in_order
from riskcore.io.doubts import Fix
from riskcore.io.suggestion.interview import Interview, Question
from riskcore.io.suggestion.roles import suggest
from riskcore.runtime import pool
from riskcore.ui.kit import session


@dataclass(eq=False)
class Draft:
    files: list[DataFile]
    start: dict[str, Any]  # a CohortSpec's settings, which need not be complete yet
    number: int  # keeps its widgets apart from those of earlier drafts
    found: Interview | None = None  # None where the roles come from a study or an example
    fixes: dict[str, Any] = field(default_factory=dict)
    tried: tuple[CohortSpec, Loaded | CohortError] | None = None

    @property
    def is_example(self) -> bool:
        return bool(self.start.get("example"))

    @property
    def prefix(self) -> str:
        return f"cohort-{self.number}"

    @property
    def name(self) -> str:
        return ", ".join(file.name for file in self.files)

    @property
    def answers(self) -> dict[str, str]:
        return dict(self.found.given) if self.found else {}

    @property
    def confirmed(self) -> tuple[str, ...]:
        """As at the last reading, which then need not be redone."""
        last = self.tried and self.tried[1]
        return last.spec.confirmed if isinstance(last, Loaded) else ()

    def suggest(self, answers: dict[str, str]) -> None:
        self.found = suggest(self.files, answers)
        self.start = self.found.roles | self.fixes

    def fix(self, fix: Fix, settings: dict[str, Any]) -> None:
        self.fixes |= fix.applied(settings)
        self.start = self.start | self.fixes
        self._restart(fix.settings)

    def answer(self, question: Question, label: str) -> None:
        decided = {key for answer in question.answers for key in answer.settings}
        self.fixes = {key: value for key, value in self.fixes.items() if key not in decided}
        self.suggest(self.answers | {question.key: label})
        self._restart(decided | ({"code"} if "event_codes" in decided else set()))

    def _restart(self, fields: Iterable[str]) -> None:
        own = tuple(f"{self.prefix}.{name}." for name in fields)
        session.current().reset(lambda key: f"{key}.".startswith(own))

    def load(self, spec: CohortSpec) -> Loaded:
        """Read once for each set of roles. Confirming a doubt changes none of them."""
        roles = spec.model_copy(update={"confirmed": ()})
        if self.tried is None or self.tried[0] != roles:
            try:
                with pool.turn():
                    self.tried = roles, from_files(spec, self.files)
            except CohortError as error:
                error.__context__ = None  # which, like its traceback, would hold on to the data
                self.tried = roles, error.with_traceback(None)
        if isinstance(data := self.tried[1], CohortError):
            raise copy(data)
        if data.spec.confirmed != spec.confirmed:
            data = replace(data, spec=data.spec.model_copy(update={"confirmed": spec.confirmed}))
            self.tried = roles, data
        return data


def picks_people(settings: Mapping[str, Any], column: str) -> bool:
    """Whether keeping rows by this column means naming people."""
    ids = (str(settings.get(role)) for role in ("id", "visits_id"))
    return column.strip().casefold() in (name.strip().casefold() for name in ids)


def absent_columns(spec: CohortSpec, files: list[DataFile]) -> list[str]:
    """Those of the study's main columns that no table has."""
    names = [spec.id, spec.visit_time, spec.end_time, spec.status, spec.test_name, spec.age]
    if not spec.test_name:
        names += [c for name in spec.markers for c in spec.marker_columns.get(name, [name])]
    known = {c.casefold() for file in files for table in file.tables for c in table.columns}
    headings = dict.fromkeys(spec.heading(name) for name in names if name)
    return [heading for heading in headings if heading.strip().casefold() not in known]


def for_files(spec: CohortSpec, files: list[DataFile]) -> CohortSpec:
    """The same roles, with the names of the uploaded files and sheets in place of its paths."""
    named = PureWindowsPath(spec.file or "").name
    outcome = [name for name in (spec.end_time, spec.status) if name]

    def holds_people(file: DataFile) -> tuple[bool, bool, int]:
        has_outcome = any(all(table.find(name) for name in outcome) for table in file.tables)
        return file.name == named, has_outcome, -max(map(len, file.tables))

    ordered = in_order(spec, files)
    if ordered is files and spec.more_files:  # renamed, so go by what they hold
        own = CohortSpec.model_construct(**suggest(files).roles)
        ordered = in_order(own, files)
    elif ordered is files:
        ordered = sorted(files, key=holds_people, reverse=True)[: max(len(spec.paths), 1)]
    settings = choose_tables(spec, ordered).settings()
    return spec.model_copy(
        update={k: tuple(v) if isinstance(v, list) else v for k, v in settings.items()}
    )
