"""A cohort without its rows: which files it was made of, and the roles that they had."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from riskcore.io import CohortSpec, examples
from riskcore.io.datafile import Catalog, DataFile
from riskcore.io.suggestion.roles import suggest
from riskcore.runtime import pool
from riskcore.ui.cohort.draft import Draft

Place = Literal["source", "draft", "set_aside"]  # on the desk


class Fingerprint(NamedTuple):
    name: str
    sha256: str


Parts = Mapping[Fingerprint, DataFile | Catalog]


def fingerprints(files: list[DataFile]) -> list[tuple[Fingerprint, Fingerprint | None]]:
    """Of each file, and of the catalog that labels it."""
    return [(_of(file), _of(file.catalog) if file.catalog else None) for file in files]


def _of(part: DataFile | Catalog) -> Fingerprint:
    return Fingerprint(part.name, part.sha256)


def as_typed(spec: CohortSpec | None) -> dict[str, Any] | None:
    return spec.model_dump(mode="json", exclude_unset=True) if spec else None


class SavedDraft(BaseModel, frozen=True):
    files: list[tuple[Fingerprint, Fingerprint | None]]
    number: int
    start: dict[str, Any]
    fixes: dict[str, Any]
    answers: dict[str, str] | None  # None where the roles were not suggested
    confirmed: dict[str, Any] | None  # the settings that the analyses used

    @classmethod
    def of(cls, draft: Draft, confirmed: CohortSpec | None) -> "SavedDraft":
        return cls(
            files=fingerprints(draft.files),
            number=draft.number,
            start=draft.start,
            fixes=draft.fixes,
            answers=draft.answers if draft.found else None,
            confirmed=as_typed(confirmed),
        )

    @property
    def needs(self) -> list[Fingerprint]:
        return list(dict.fromkeys(part for pair in self.files for part in pair if part))

    def rebuilt(self, parts: Parts, held: Iterable[Draft]) -> Draft | None:
        """None while a file is lacking. A draft still `held` spares the reading."""
        twins = [draft for draft in held if fingerprints(draft.files) == self.files]
        twin = min(twins, key=lambda draft: draft.number != self.number, default=None)
        if not (files := twin.files if twin else self._files(parts)):
            return None
        draft = Draft(files, dict(self.start), self.number, fixes=dict(self.fixes))
        draft.tried = twin.tried if twin else None
        if twin and twin.found and twin.answers == self.answers:
            draft.found = twin.found
        elif self.answers is not None:
            with pool.turn():
                draft.found = suggest(files, self.answers)
        return draft

    def _files(self, parts: Mapping[Any, Any]) -> list[DataFile]:
        if example := self.start.get("example"):
            return [examples.example_file(example)]
        if not parts.keys() >= set(self.needs):
            return []
        return [parts[file].labelled(parts.get(catalog)) for file, catalog in self.files]


class SavedDesk(BaseModel, frozen=True):
    held: dict[Place, SavedDraft]
    awaited: dict[Place, SavedDraft]
    remembered: dict[str, Any] | None
    uploads: int
    drafts: int
