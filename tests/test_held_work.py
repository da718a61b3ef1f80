"""What the server holds for a browser's return, and what the browser is given to store."""

import json
from dataclasses import replace

import pytest

from riskcore.io import CohortSpec
from riskcore.io.datafile import DataFile
from riskcore.ui.cohort.desk import Desk
from riskcore.ui.cohort.draft import Draft
from riskcore.ui.kit.session import Control, Session
from riskcore.ui.server import identity, snapshot
from riskcore.ui.server.identity import Owner
from riskcore.ui.server.store import MOST_TABS, Store
from tests.browser.cohorts import pbc_file

FILE = DataFile.read(pbc_file().encode(), "visits.csv")
ROLES = {
    "file": "visits.csv", "id": "id", "visit_time": "day", "end_time": "futime",
    "time_unit": "days", "status": "status", "event_codes": (1,), "markers": ("bili",),
}  # fmt: skip


def work(used=0.0, file=None):
    return Session(used=used, parts={Desk: Desk(draft=file and Draft([file], {}, 1))})


def another_file():
    return replace(FILE, tables=[replace(FILE.tables[0])])


def names(held):
    return {own.connection for own in held}


def test_a_gone_tab_is_held_for_the_idle_time_and_an_open_one_for_two_hours():
    store = Store(60, 1e9)
    for name in ("gone", "open"):
        store.hold(name, name, work(file=FILE))
    store.hold("plan", "plan", work())
    assert not store.overdue(1000, {"gone", "open", "plan"})
    assert not store.overdue(1059, {"open", "plan"})
    assert names(store.overdue(1060, {"open", "plan"})) == {"gone"}
    assert names(store.overdue(7199, {"open", "plan"})) == {"gone"}
    assert names(store.overdue(7200, {"open", "plan"})) == {"gone", "open"}
    assert "1 minute after you close the page" in store.promise()
    assert Store(7200, 0).promise() == "until you have not used it for 2 hours"


def test_work_in_one_tab_keeps_the_owners_other_open_tab():
    store = Store(7200, 1e9)
    store.hold("behind", "ann", work(0, FILE))
    store.hold("in front", "ann", work(7000, FILE))
    assert not store.overdue(8000, {"behind", "in front"})
    assert names(store.overdue(14_200, {"behind", "in front"})) == {"behind", "in front"}


def test_no_number_of_visitors_pushes_out_an_upload_or_passes_the_limit():
    store = Store(7200, 1e9)
    store.hold("ann", "ann", work(0, FILE))
    for visitor in range(MOST_TABS + 50):
        store.hold(str(visitor), visitor, work(1 + visitor))
    assert names(store.overdue(1000, ())) == set(map(str, range(51)))


def test_the_longest_idle_uploads_go_first_and_shared_ones_count_once():
    size = sum(work(file=FILE).part(Desk).sizes().values())
    assert size > len(pbc_file()) / 2
    store = Store(7200, 2.5 * size)
    store.hold("no rows", "dan", work(0))
    store.hold("ann 1", "ann", work(1, FILE))
    store.hold("bob", "bob", work(2, another_file()))
    store.hold("ann 2", "ann", work(4, FILE))
    assert not store.overdue(10, ())
    assert names(store.longest_idle()) == {"bob"}
    store.remove(store.longest_idle())
    assert names(store.longest_idle()) == {"ann 1", "ann 2"}
    store.hold("bob", "bob", work(2, another_file()))
    store.hold("cat", "cat", work(3, another_file()))
    assert names(store.overdue(10, ())) == {"bob"}


def confirmed(**more):
    spec = CohortSpec(**ROLES | more)
    draft = Draft([FILE], ROLES | more, 1)
    desk = Desk(draft, draft, spec, draft.load(spec), drafts=1)
    return Session(uploaded=True, parts={Desk: desk})


def test_a_cohort_that_is_held_comes_back_without_being_read_again():
    before = confirmed()
    before.controls["ages"] = Control("Plan", (40, 70), (45.0, 70.0))
    before.controls["markers"] = Control("Plan", [], [("a", "b"), "\0none", None, True])
    after, found = snapshot.restored(snapshot.text_of(before).encode(), [before])
    assert found is before and after.controls == before.controls and not after.losses
    desk = after.part(Desk)
    assert desk.loaded is before.part(Desk).loaded and desk.draft is desk.source


def test_ids_and_personal_values_stay_on_the_server_and_their_loss_is_told():
    chosen = tuple(f"secret-{person}" for person in range(1, 150))
    before = confirmed(keep_rows={"id": chosen}, confirmed=())
    before.controls["age"] = Control("Build a model", 50.0, 61.37, personal=True)
    text = snapshot.text_of(before)
    assert "secret" not in text and "61.37" not in text and "bili" in text

    after, _ = snapshot.restored(text.encode(), [before])
    assert after.part(Desk).spec.keep_rows == {"id": chosen}
    assert after.controls["age"].value == 61.37 and not after.losses

    after, _ = snapshot.restored(text.encode(), [work(file=FILE)])
    assert after.losses == [snapshot.PERSONAL_LOST] and "age" not in after.controls
    assert after.part(Desk).loaded is None and after.part(Desk).draft.files == [FILE]


@pytest.mark.parametrize(
    "change", [{"format_version": 2}, {"controls": {"a": 1}}, {"scenario": {}}, {"desk": None}]
)
def test_settings_of_another_shape_are_refused(change):
    saved = json.loads(snapshot.text_of(confirmed()))
    with pytest.raises(ValueError):
        snapshot.restored(json.dumps(saved | change).encode(), [])


def test_sealed_settings_open_only_whole_and_for_their_owner():
    ann, bob = Owner(b"a" * 32, "slot"), Owner(b"b" * 32, "slot")
    sealed = ann.seal("bili")
    assert ann.unseal(sealed) == b"bili"
    bomb = ann.seal(" " * (identity.LARGEST + 1))
    for owner, text in ((bob, sealed), (ann, sealed[:-8]), (ann, "é"), (ann, bomb)):
        with pytest.raises(ValueError):
            owner.unseal(text)
