"""Putting a saved cohort back on the desk, from the server's memory or from a new upload."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from riskcore.core.words import listed
from riskcore.errors import CohortError
from riskcore.io import CohortSpec
from riskcore.io.datafile import Catalog, DataFile
from riskcore.io.formats.files import is_catalog
from riskcore.runtime import pool
from riskcore.ui.cohort.desk import Desk
from riskcore.ui.cohort.draft import Draft
from riskcore.ui.cohort.saved import SavedDesk, SavedDraft, as_typed
from riskcore.ui.kit import session


def saved(desk: Desk) -> SavedDesk:
    return SavedDesk(
        held={
            place: SavedDraft.of(draft, desk.spec if place == "source" else None)
            for place, draft in desk.places.items()
        },
        awaited=desk.awaited,
        remembered=as_typed(desk.remembered),
        uploads=desk.uploads,
        drafts=desk.drafts,
    )


def restored(record: SavedDesk, earlier: Sequence[Desk]) -> Desk:
    """`earlier` are the same user's desks that the server holds. What they lack is awaited."""
    desk = Desk(uploads=record.uploads, drafts=record.drafts, awaited=record.awaited | record.held)
    if record.remembered is not None:
        desk.remembered = CohortSpec.model_validate(record.remembered)
    desk.returned = {key: part for other in earlier for key, part in other.returned.items()}
    _put_back(desk, [draft for other in earlier for draft in other.places.values()])
    displaced = {place: own for place, own in record.awaited.items() if place in record.held}
    desk.awaited = displaced | desk.awaited
    return desk


def take_back(desk: Desk, uploads: list[Any]) -> bool:
    """Whether these are awaited files. Their content decides, whatever they are now called."""
    if not (needed := [part for record in desk.awaited.values() for part in record.needs]):
        return False
    by_hash = {hashlib.sha256(upload.getvalue()).hexdigest(): upload for upload in uploads}
    known = {part.sha256 for part in needed}
    if others := [upload.name for digest, upload in by_hash.items() if digest not in known]:
        session.current().tell(
            f"The content of {listed(others)} is not what you had here before, so this is taken "
            "as a new cohort."
        )
        return False
    for part in needed:
        if part.sha256 in by_hash and part not in desk.returned:
            kind = Catalog if is_catalog(part.name) else DataFile
            with pool.turn():
                desk.returned[part] = kind.read(by_hash[part.sha256].getvalue(), part.name)
    before = set(desk.awaited)
    _put_back(desk, [])
    if back := before - set(desk.awaited):
        session.current().tell("Recognised: your cohort is back, with the roles that it had.")
    if back == {"set_aside"}:
        desk.take_up()
    return True


def _put_back(desk: Desk, held: list[Draft]) -> None:
    made: dict[int, Draft] = {}  # one draft may lie in two places
    for place, record in list(desk.awaited.items()):
        if draft := made.get(record.number) or record.rebuilt(desk.returned, held):
            made[record.number] = draft
            del desk.awaited[place]
            if record.confirmed is None:
                setattr(desk, place, draft)
            else:
                _confirm_again(desk, draft, CohortSpec.model_validate(record.confirmed))
    needed = {part for record in desk.awaited.values() for part in record.needs}
    desk.returned = {key: part for key, part in desk.returned.items() if key in needed}


def _confirm_again(desk: Desk, draft: Draft, spec: CohortSpec) -> None:
    """Roles that no longer give a cohort leave it a draft, whose page says why."""
    with suppress(CohortError):
        loaded = draft.load(spec)
        loaded.require_confirmed()
        desk.source, desk.spec, desk.loaded = draft, spec, loaded
