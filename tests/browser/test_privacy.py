"""Whose data the server holds, for how long, and what it does when nobody is looking."""

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.browser.cohorts import pbc_file, quick_plan
from tests.browser.importing import upload_cohort
from tests.browser.watching import held, install
from tests.servers import FRUGAL, dashboard, eventually


@pytest.fixture(scope="module")
def watched(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("watched")
    (folder / "tmp").mkdir()
    env = FRUGAL | {
        "STREAMLIT_SERVER_DISCONNECTED_SESSION_TTL": "4",
        "TMPDIR": str(folder / "tmp"),
        "RISKCORE_DEBUG": "",
    }
    with dashboard(folder / "log", env, script=install(folder)) as server:
        yield server


def with_cohort(tab, people=312):
    return upload_cohort(tab, f"secret-{people}.csv", pbc_file(people))


def test_two_users_see_only_their_own_and_their_data_go_when_they_do(watched, new_tab):
    ann, bob = (with_cohort(new_tab(watched.url).open("cohort"), n) for n in (312, 201))
    assert "secret-201" not in ann.text() and "secret-312" not in bob.text()
    reports = [tab.go("Trajectories").download("Report").decode() for tab in (ann, bob)]
    assert "on 312 people" in reports[0] and "on 201 people" in reports[1]
    assert ann.chart() != bob.chart()
    assert held(watched, "files") == [2] and held(watched, "cohorts")[0] >= 2

    ann.click("Forget my data")
    assert "needs a cohort" in ann.text() and "Forget my data" not in ann.text()
    assert held(watched, "files") == [1]
    assert "secret" not in ann.go("Your cohort").text()
    assert "on 201 people" in bob.download("Report").decode()

    bob.page.close()
    eventually(lambda: held(watched) == [0, 0, 0])
    assert "secret" not in watched.log.read_text()


def test_an_upload_reaches_no_disk_and_no_address_and_is_forgotten_at_once(watched, new_tab):
    spool = watched.log.parent / "tmp"
    tab = new_tab(watched.url).open(quick_plan()).go("Your cohort")
    before, text = spool.stat().st_mtime_ns, pbc_file()
    upload_cohort(tab, "secret.csv", text + text.partition("\n")[2] * 30)  # past Starlette's 1 MB
    assert held(watched, "files") == [1]
    assert spool.stat().st_mtime_ns == before and not list(spool.iterdir())

    tab.go("Plan a new study").click("Share as a link")
    assert "?" not in tab.page.url and "study=" not in tab.page.inner_text("body")
    assert "Send the study file instead" in tab.page.inner_text("body")
    tab.page.keyboard.press("Escape")

    tab.go("Compare schedules").download("Excel workbook")
    tab.click("Forget my data")
    assert held(watched) == [0, 0, 0]


def test_another_site_is_refused_without_asking_anyone(watched):
    address = f"ws://127.0.0.1:{watched.port}/_stcore/stream"
    with pytest.raises(InvalidStatus):
        connect(address, origin="http://elsewhere.invalid", proxy=None)
    assert held(watched, "lookups") == [0]


def see_it_work(server):
    (before,) = held(server, "steps")
    eventually(lambda: held(server, "steps")[0] > before + 2)
    assert held(server, "pages", "searches") == [1, 1]


def test_work_stops_on_cancel_and_when_the_tab_closes(watched, new_tab):
    tab = new_tab(watched.url)
    tab.page.goto(f"{watched.url}/{quick_plan(seed=99)}")
    see_it_work(watched)
    tab.click("Cancel")
    assert "Cancelled at 50%" in tab.text() and "Excel workbook" not in tab.text()
    (at_cancel,) = held(watched, "steps")
    eventually(lambda: held(watched, "pages") == [0])
    tab.page.keyboard.press("r")  # not even a whole new run of the page takes a step
    assert "Cancelled at 50%" in tab.idle().text()
    assert held(watched, "steps") == [at_cancel]
    tab.page.get_by_role("button", name="Continue").click()
    see_it_work(watched)
    tab.page.close()
    eventually(lambda: held(watched, "pages", "searches") == [0, 0], seconds=10)


def test_an_unexpected_error_is_short_unlogged_and_loses_no_setting(watched, new_tab):
    tab = new_tab(watched.url).open(quick_plan()).slide("Covariate correlation", -5)
    study = tab.download("Study file")
    tab.click("Horizon, margin and model").fill("Random seed", 13)
    (message,) = tab.errors()
    assert message.startswith("Something went wrong") and "secret" not in tab.text()
    log = watched.log.read_text()
    assert "ValueError" in log and "watched_app.py" in log and "secret-cell" not in log
    assert tab.fill("Random seed", 1).download("Study file") == study
