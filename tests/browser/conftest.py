"""One dashboard and one Chromium for all browser tests. Most need only the `tab` fixture."""

import os
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Error, sync_playwright

from tests.browser.tab import Tab, launch
from tests.servers import FRUGAL, answers, dashboard

SCREEN = {"viewport": {"width": 1440, "height": 900}, "reduced_motion": "reduce"}


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        try:
            chromium = launch(playwright)
        except Error:
            if os.environ.get("CI"):
                raise
            pytest.skip("no browser: install Chromium, or run `playwright install chromium`")
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def server(browser, tmp_path_factory):
    with dashboard(
        tmp_path_factory.mktemp("server") / "log", FRUGAL | {"RISKCORE_DEBUG": "1"}
    ) as running:
        yield running


@pytest.fixture(scope="session")
def regular(browser):
    """The first user of each test."""
    return browser.new_context(**SCREEN)


def park(tab):
    """End the session but keep the browser's process, with Streamlit's scripts compiled in it."""
    if tab.page.is_closed():
        tab.page = tab.page.context.new_page()
    for other in tab.page.context.pages:
        if other is not tab.page:
            other.close()
    if answers(urlsplit(tab.url).port):  # a test may have stopped a server of its own
        tab.leave()


@pytest.fixture
def new_tab(browser, regular, request):
    """Makes tabs, each of another user. The test fails if one asks any other host for anything."""
    tabs, servers = [], []

    def make(url=None, **context):
        if url is None:
            servers.append(request.getfixturevalue("server"))
            url = servers[0].url
        tabs.append(
            Tab(browser.new_context(**SCREEN | context) if tabs or context else regular, url)
        )
        return tabs[-1]

    yield make
    for tab in tabs:
        if tab.page.context is not regular:
            tab.page.context.close()
        else:
            park(tab)
    regular.clear_cookies()
    for shared in servers[:1]:
        print(shared.log.read_text()[-5000:])  # shown if the test fails
    assert [address for tab in tabs for address in tab.outside] == []


@pytest.fixture
def tab(new_tab):
    return new_tab()
