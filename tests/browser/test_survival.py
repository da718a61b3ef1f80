"""Work outlasts a reload, a lost connection, a closed browser and a restart of the server."""

import tomllib
from contextlib import closing
from urllib.request import urlopen

from playwright.sync_api import expect

from tests.browser.cohorts import pbc_file, quick_plan
from tests.browser.importing import confirm, upload_cohort
from tests.browser.tab import PATIENCE, Tab
from tests.browser.watching import held, install
from tests.servers import FRUGAL, Cable, dashboard, free_port

LOST = "The server no longer holds secret.csv"


def beside(tab):
    """Another tab of the same browser."""
    return Tab(tab.page.context, tab.url)


def planning(tab):
    tab.open(quick_plan()).slide("Covariate correlation", -5).slide("Years between visits", -2)
    return tab.click("Gain over baseline only")


def giving_roles(tab):
    """An upload whose suggested roles have been changed, and not yet confirmed."""
    tab.open("cohort").upload("secret.csv", pbc_file(201), label="Data file")
    while "Say which is meant" in tab.text():
        unanswered = tab.page.get_by_test_id("stRadio").filter(has_not=tab.page.locator(":checked"))
        unanswered.first.locator("label:has(input)").first.click()
        tab.idle()
    return tab.fill("Waves", "0, 2, 5").choose("Age", "None")


def seen(tab):
    assert not tab.errors()
    return tab.controls(), tab.answer(), repr(tab.chart())


def offline(tab):
    app = tab.page.get_by_test_id("stApp")
    expect(app).not_to_have_attribute("data-test-connection-state", "CONNECTED")


def back_online(tab):
    app = tab.page.get_by_test_id("stApp")
    expect(app).to_have_attribute("data-test-connection-state", "CONNECTED", timeout=PATIENCE)
    return tab.idle()


def goes_on_planning(tab):
    """The next move changes what was moved, and nothing else."""
    before = tomllib.loads(tab.download("Study file").decode())
    after = tomllib.loads(tab.slide("Cohort size", 1).download("Study file").decode())
    assert [own["scenario"].pop("people") for own in (before, after)] == [1000, 1500]
    assert before == after
    assert "every 3 years" in after["schedules"]


def test_a_plan_and_half_given_roles_outlast_every_mishap(new_tab, tmp_path):
    """One journey, since servers and tabs are slow to start."""
    settings = {"env": FRUGAL, "port": free_port(), "script": install(tmp_path)}
    with closing(Cable(settings["port"])) as cable:
        with dashboard(tmp_path / "log", **settings) as server:
            plan, roles = tabs = [new_tab(cable.url, locale="en-GB") for _ in range(2)]
            planning(plan), giving_roles(roles)
            before, worked = [seen(tab) for tab in tabs], held(server, "simulations")
            assert ["Years between visits", "3"] in before[0][0]
            assert ["Waves", "0, 2, 5"] in before[1][0]

            assert [seen(tab.reload()) for tab in tabs] == before
            for server_notices in (True, False):
                cable.pull(server_notices)
                offline(plan), offline(roles)
                cable.plugged = True
                assert [seen(back_online(tab)) for tab in tabs] == before
                assert b"every 3 years" in plan.download("Study file")
            assert held(server, "simulations") == worked and held(server, "files") == [1]

        offline(plan), offline(roles)
        with dashboard(tmp_path / "log", **settings) as server:
            assert seen(back_online(plan)) == before[0] and "connection is back" in plan.text()
            goes_on_planning(plan)
            assert LOST in back_online(roles).text()
            roles.upload("secret.csv", pbc_file(200), label="Data file")
            assert "is not what you had here before" in roles.text() and LOST in roles.text()
            roles.upload("renamed.csv", pbc_file(201), label="Data file")
            assert seen(roles) == before[1] and "Use this cohort" in roles.text()
            assert LOST not in roles.text()

            # The server frees the cohort under an open page, and then the browser is closed.
            before = seen(confirm(roles).go("Trajectories").choose("Marker", "albumin"))
            with urlopen(f"{server.url}/short-of-memory") as response:
                assert response.read() == b"true"
            roles.page.get_by_text("The server no longer holds").wait_for()
            assert held(server) == [0, 0, 0] and not roles.idle().page.locator(".main-svg").count()
            reopened = new_tab(cable.url, storage_state=roles.page.context.storage_state())
            assert LOST in reopened.open("cohort").text()
            reopened.upload("secret.csv", pbc_file(201), label="Data file")
            assert seen(reopened.go("Trajectories")) == before


def test_tabs_go_their_own_ways_and_one_forgets_for_all(tab):
    upload_cohort(tab.open("cohort"), "secret.csv", pbc_file(201))
    other = beside(tab).open("trajectories").choose("Marker", "albumin")
    assert ["Marker", "bili"] in tab.go("Trajectories").reload().controls()
    assert ["Marker", "albumin"] in other.reload().controls()

    tab.click("Forget my data")
    other.page.get_by_text("forgotten in another tab").wait_for()
    for own in (tab, other.idle()):
        stored = own.page.evaluate("JSON.stringify([localStorage, sessionStorage])")
        assert "needs a cohort" in own.text() and "gAAAA" not in stored  # how a sealed text begins
        assert "needs a cohort" in own.reload().text()


def test_a_download_outlasts_a_recalculation_and_other_peoples_pages(new_tab):
    tab, other = new_tab().open(quick_plan()), new_tab().open("cohort")
    with tab.page.expect_download() as download:
        tab.page.get_by_role("button", name="Study file", exact=False).last.click()
    for _ in range(3):
        other.page.keyboard.press("r")
        other.idle()
    with urlopen(download.value.url) as response:
        assert b"replicates = 2\n" in response.read()

    tab.click("Horizon, margin and model")
    box = tab.page.get_by_label("Simulated studies", exact=True).and_(tab.page.locator("input"))
    box.fill("9000")
    box.press("Enter")
    tab.page.get_by_role("button", name="Cancel").wait_for()
    other.page.keyboard.press("r")
    other.idle()
    assert b"replicates = 9000\n" in tab.download("Study file")
    expect(tab.page.get_by_role("button", name="Excel workbook")).to_be_hidden()
