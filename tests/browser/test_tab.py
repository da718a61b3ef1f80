"""The tests' own browser tab waits for the right things."""

import psutil
import pytest

from tests.servers import FRUGAL, ROOT, dashboard

APP = """
import streamlit as st
import riskcore

st.title("Far down")
st.text(riskcore.__file__)
st.text(f"Pressed: {st.button('Press')}")
st.container(height=3000).empty()
st.text("Chosen: " + st.selectbox("Letter", ["a", "b"]))
"""
IDLE_WITHIN_FRAMES = """async frames => {
    let idle = false;
    activity.idle().then(() => idle = true);
    while (frames--) await activity.frame();
    return idle;
}"""


@pytest.fixture(scope="module")
def far_down(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("far_down")
    (folder / "app.py").write_text(APP)
    with dashboard(folder / "log", FRUGAL, script=folder / "app.py") as server:
        yield server


def test_servers_run_the_code_that_is_being_tested(far_down, new_tab):
    assert str(ROOT / "riskcore" / "__init__.py") in new_tab(far_down.url).open().text()


@pytest.mark.parametrize("letter", ["a", "b"])
def test_a_list_that_must_be_scrolled_to_stays_open(far_down, new_tab, letter):
    """Typing what is already chosen would not open it a second time."""
    assert f"Chosen: {letter}" in new_tab(far_down.url).open().choose("Letter", letter).text()


def test_a_page_is_not_idle_before_a_slow_server_has_answered(far_down, new_tab):
    tab = new_tab(far_down.url).open()
    server = psutil.Process(far_down.process.pid)
    server.suspend()
    try:
        tab.page.get_by_role("button", name="Press").click()
        assert not tab.page.evaluate(IDLE_WITHIN_FRAMES, 30)
    finally:
        server.resume()
    assert "Pressed: True" in tab.idle().text()
