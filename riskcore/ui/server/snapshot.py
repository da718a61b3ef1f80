"""A tab's settings as JSON for its browser to store, and the tab made again from them.

The text holds no rows, ids or results: those come from the same owner's work on the server, if
that is still held. Coming back, it is checked like a study file.
"""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel

from riskcore import analyses
from riskcore.ui.cohort import recovery
from riskcore.ui.cohort.desk import Desk
from riskcore.ui.cohort.draft import picks_people
from riskcore.ui.cohort.saved import SavedDesk
from riskcore.ui.forms.scenario.state import Draft, SavedScenario
from riskcore.ui.kit.session import Control, Session

TUPLE, WITHHELD = "\0tuple", "\0withheld"
PERSONAL_LOST = (
    "Ids and single people's values that you had entered, as in the calculator, are never stored "
    "in your browser, and the server no longer holds them. Enter them again."
)


class Snapshot(BaseModel, frozen=True):
    format_version: Literal[1] = 1
    name: str
    uploaded: bool
    controls: dict[str, tuple[str, Any, Any]]  # page, start and value of those that were changed
    personal: list[str]  # the keys of changed controls that stay on the server
    studies: dict[str, dict[str, Any]]
    loads: dict[str, int]
    desk: SavedDesk
    scenario: SavedScenario


def text_of(state: Session) -> str:
    """Empty while there is nothing to keep."""
    desk, scenario = recovery.saved(state.part(Desk)), state.part(Draft)
    changed = {key: own for key, own in list(state.controls.items()) if own.value != own.start}
    cohort = desk.held or desk.awaited or desk.remembered
    if not (changed or cohort or state.studies or state.uploaded or scenario.changed):
        return ""
    snapshot = Snapshot(
        name=state.name,
        uploaded=state.uploaded,
        controls={k: (c.page, c.start, c.value) for k, c in changed.items() if not c.personal},
        personal=[key for key, own in changed.items() if own.personal],
        studies={
            page: study.model_dump(mode="json", exclude_unset=True) | {"analysis": study.analysis}
            for page, study in state.studies.items()
        },
        loads=state.loads,
        desk=desk,
        scenario=scenario.saved(),
    )
    withheld: dict[str, Any] = {}
    packed = _packed(snapshot.model_dump(), "", withheld)
    state.withheld = withheld
    return json.dumps(packed, default=lambda number: number.item())


def restored(text: bytes, earlier: Sequence[Session]) -> tuple[Session, Session | None]:
    """The tab's work, and that among `earlier` which it goes on from."""
    name = json.loads(text)["name"]
    before = next((other for other in earlier if other.name == name), None)
    lacking: list[str] = []

    def unpacked(table: dict[str, Any]) -> Any:
        if WITHHELD not in table:
            return tuple(table[TUPLE]) if TUPLE in table else table
        if before and table[WITHHELD] in before.withheld:
            return before.withheld[table[WITHHELD]]
        lacking.append(table[WITHHELD])
        return ()  # which keeps no row, so no other cohort can pass for the one that was chosen

    saved = Snapshot.model_validate(json.loads(text, object_hook=unpacked))
    state = Session(uploaded=saved.uploaded, loads=Counter(saved.loads))
    state.controls = {key: Control(*own) for key, own in saved.controls.items()}
    for key in saved.personal:
        if before and key in before.controls:
            state.controls[key] = replace(before.controls[key])
        else:
            lacking.append(key)
    state.studies = {page: analyses.make_study(own) for page, own in saved.studies.items()}
    state.parts = {
        Desk: recovery.restored(saved.desk, [other.part(Desk) for other in earlier]),
        Draft: Draft.restored(saved.scenario, [other.part(Draft) for other in earlier]),
    }
    state.losses += [PERSONAL_LOST] * bool(lacking)
    return state, before


def _packed(value: Any, path: str, withheld: dict[str, Any]) -> Any:
    """JSON has no tuples, and controls tell them from lists. Chosen ids go to `withheld`."""
    if isinstance(value, list | tuple):
        items = [_packed(item, f"{path}/{k}", withheld) for k, item in enumerate(value)]
        return {TUPLE: items} if isinstance(value, tuple) else items
    if not isinstance(value, dict):
        return value
    packed = {key: _packed(item, f"{path}/{key}", withheld) for key, item in value.items()}
    for field in ("keep_rows", "keep_visits"):
        for column in value[field] if isinstance(value.get(field), dict) else ():
            if picks_people(value, column):
                withheld[place := f"{path}/{field}/{column}"] = value[field][column]
                packed[field][column] = {WITHHELD: place}
    return packed
