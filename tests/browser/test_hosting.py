"""The server as an IT department sets it up: behind nginx, under a sub-path, with sign-in."""

import json
import os
import re
import socket
import subprocess
import sys
import time
import uuid
from pathlib import Path
from urllib.request import urlopen

import psutil
import pytest
import streamlit
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from riskcore.ui.server.settings import _with_headers
from riskcore.ui.server.sign_in import allowed, signed_in
from riskcore.ui.server.upload_guard import MOST_FILES
from tests.browser.cohorts import pbc_file
from tests.browser.importing import upload_cohort
from tests.browser.tab import PATIENCE
from tests.servers import FRUGAL, ROOT, dashboard, free_port, require, serving

PAGES = ["", *sorted(page.stem for page in (ROOT / "pages").glob("*.py") if page.stem != "plan")]
ANN, BOB, CAT = "ann@example.org", "bob@example.net", "cat@example.org"


@pytest.fixture(scope="module")
def hosted(browser, tmp_path_factory):
    """The proxy's address, and what starts the dashboard behind it. The recipe is the manual's."""
    folder = tmp_path_factory.mktemp("hosted")
    front, back, provider = free_port(), free_port(), free_port()
    recipe = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/hosting.md").read_text(), re.DOTALL)[1]
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {folder}/pid; events {{}}
        http {{
            access_log off; {" ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)}
            server {{ listen 127.0.0.1:{front}; {recipe.replace("8501", str(back))} }}
        }}""")
    url = f"http://127.0.0.1:{front}/riskcore"
    env = FRUGAL | {
        "STREAMLIT_SERVER_BASE_URL_PATH": "riskcore",
        "RISKCORE_OIDC_METADATA_URL": f"http://127.0.0.1:{provider}/.well-known/openid-configuration",
        "RISKCORE_OIDC_CLIENT_ID": "riskcore",
        "RISKCORE_OIDC_CLIENT_SECRET": "only-for-this-test",
        "RISKCORE_OIDC_REDIRECT_URI": f"{url}/oauth2callback",
        "RISKCORE_ALLOWED_USERS": f"{ANN}, {CAT}",
    }
    nginx = [require("nginx"), "-c", folder / "nginx.conf", "-e", "stderr"]
    mock = [sys.executable, "-m", "oidc_provider_mock", "--port", provider]
    groups = [str(uuid.uuid5(uuid.NAMESPACE_DNS, str(group))) for group in range(40)]
    for email in (ANN, BOB, CAT):
        claims = {"sub": email, "email": email, "email_verified": True, "groups": groups}
        mock += ["--user-claims", json.dumps(claims)]
    with (
        serving(nginx, front, folder / "nginx.log"),
        serving(mock, provider, folder / "provider.log"),
        dashboard(folder / "log", env, back) as server,
    ):
        yield url, server, env


def sign_in(tab, email):
    tab.open().page.get_by_role("button", name="Sign in").click()
    tab.page.get_by_role("button", name=email).click()
    tab.page.wait_for_url(f"{tab.url}/**", timeout=PATIENCE)
    return back_from_provider(tab)


def back_from_provider(tab):
    """The mock provider's own pages ask for a style sheet, which is refused like any other."""
    tab.asked[:] = [address for address in tab.asked if not address.endswith("/pico.min.css")]
    return tab


def is_shut_out(tab):
    controls = "[data-testid=stSlider], [data-testid=stFileUploader], .js-plotly-plot"
    heading = tab.page.locator("h1").all_inner_texts()
    return heading == ["riskcore"] and not tab.page.locator(controls).count()


def test_no_deep_link_gets_past_sign_in_on_a_server_just_started(hosted, new_tab):
    tab = new_tab(hosted[0])
    for page in reversed(PAGES):  # the very first request is a deep link
        assert is_shut_out(tab.open(page)) and "Sign in" in tab.text(), page


def test_someone_not_on_the_list_is_turned_away(hosted, new_tab):
    tab = sign_in(new_tab(hosted[0]), BOB).idle()
    assert is_shut_out(tab) and f"{BOB} may not use this server" in tab.errors()[0]
    assert is_shut_out(tab.open("cohort"))


def test_a_listed_user_works_under_the_sub_path_and_signs_out(hosted, new_tab):
    tab = sign_in(new_tab(hosted[0]), ANN)
    tab.page.locator(".main-svg").first.wait_for(timeout=PATIENCE)
    assert tab.go("Trajectories").page.url == f"{hosted[0]}/trajectories"
    tab.open_study("seed = 77\n" + (ROOT / "examples/trajectories.toml").read_text())
    assert tab.chart() and b"seed = 77\n" in tab.download("Study file")
    with tab.page.expect_navigation():
        tab.page.get_by_role("button", name="Sign out").click()
    assert is_shut_out(back_from_provider(tab.open("cohort")))


def upload_statuses(tab, email, count):
    """Of files sent for a tab's session, as its upload boxes would send them."""
    if email:
        sign_in(tab, email)
    frames = []
    tab.page.on("websocket", lambda socket: socket.on("framereceived", lambda f: frames.append(f)))
    tab.open("cohort")
    hellos = (ForwardMsg.FromString(frame).new_session.initialize for frame in frames)
    session = next(hello.session_id for hello in hellos if hello.session_id)
    token = next(c["value"] for c in tab.page.context.cookies() if c["name"] == "_streamlit_xsrf")
    file = {"file": {"name": "a.csv", "mimeType": "text/csv", "buffer": b"a,b"}}
    return [
        tab.page.request.put(
            f"{tab.url}/_stcore/upload_file/{session}/{index}",
            multipart=file,
            headers={"X-Xsrftoken": token},
        ).status
        for index in range(count)
    ]


def test_only_listed_users_may_upload_and_not_without_end(hosted, new_tab):
    for email in (None, BOB):
        assert upload_statuses(new_tab(hosted[0]), email, 1) == [403]
    assert upload_statuses(new_tab(hosted[0]), ANN, MOST_FILES + 1) == [204] * MOST_FILES + [413]


def test_a_second_user_gets_nothing_from_the_first_ones_address_or_secret(hosted, new_tab):
    ann = sign_in(new_tab(hosted[0]), ANN).open("cohort")
    upload_cohort(ann, "secret.csv", pbc_file(201))
    assert "201 people" in ann.reload().answer() and ann.page.url == f"{hosted[0]}/cohort"
    (cookie,) = [own for own in ann.page.context.cookies() if own["name"] == "riskcore"]
    assert (cookie["httpOnly"], cookie["sameSite"], cookie["path"]) == (True, "Strict", "/riskcore")
    assert not any(cookie["value"] in address for address in ann.asked)
    stored = ann.page.evaluate("Object.entries(localStorage)")
    (settings,) = [value for name, value in stored if name.startswith("riskcore")]

    cat = sign_in(new_tab(hosted[0]), CAT).open("cohort")
    assert "secret" not in cat.text()
    cat.page.context.add_cookies([cookie])
    cat.page.evaluate(  # under Cat's own name, as if they were hers
        """settings => {
            const slot = Object.keys(sessionStorage).find(name => name.startsWith("riskcore"));
            localStorage[slot] = sessionStorage[slot] = settings;
        }""",
        settings,
    )
    assert "could not be read" in cat.reload().text() and "secret" not in cat.text()
    assert "needs a cohort" in cat.go("Trajectories").text()
    cat.example().click("Forget my data")
    assert "201 people" in ann.reload().answer()


def test_the_health_check_follows_the_sub_path(hosted):
    def health(port):
        env = os.environ | hosted[2] | {"STREAMLIT_SERVER_PORT": str(port)}
        return subprocess.run([sys.executable, "-m", "riskcore", "health"], env=env).returncode

    assert health(hosted[1].port) == 0
    assert health(free_port()) == 1


def test_by_default_the_server_is_on_loopback_and_sets_a_policy(hosted):
    sockets = psutil.Process(hosted[1].process.pid).net_connections()
    assert {own.laddr.ip for own in sockets} == {"127.0.0.1"}
    with urlopen(f"{hosted[0]}/") as response:
        assert response.headers["Content-Security-Policy"].startswith("default-src 'self'")


def test_half_a_sign_in_setup_stops_the_server():
    command = [sys.executable, "-m", "riskcore", "serve", "--port", str(free_port())]
    env = os.environ | {"RISKCORE_ALLOWED_USERS": ANN}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2 and "RISKCORE_OIDC_CLIENT_ID" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("claims", "admitted"),
    [
        ({"email": "Ann@Example.org"}, True),
        ({"email": "anyone@example.com", "email_verified": True}, True),
        ({"email": ANN, "email_verified": False}, False),
        ({"email": ANN, "email_verified": "false"}, False),
        ({"email": "joann@example.org"}, False),
        ({"email": "ann@notexample.com"}, False),
        ({"email": "ann@example.com.invalid"}, False),
        ({"email": "ann@example.net@example.com"}, False),
        ({"email": "@example.com"}, False),
        ({}, False),
    ],
)
def test_the_allow_list(claims, admitted):
    assert allowed({"email_verified": True} | claims, f"{ANN}, @example.com") is admitted


def test_an_address_that_is_not_marked_as_verified_counts_only_if_the_operator_says(monkeypatch):
    assert not allowed({"email": ANN}, ANN)
    monkeypatch.setenv("RISKCORE_OIDC_TRUST_EMAIL", "1")
    assert allowed({"email": ANN}, ANN)
    assert not allowed({"email": ANN, "email_verified": False}, ANN)


@pytest.mark.parametrize(
    ("hours", "age", "holds"), [("", 0.9, True), ("", 1.1, False), ("8", 7, True), ("8", 9, False)]
)
def test_a_sign_in_ends_when_the_provider_or_the_operator_says(monkeypatch, hours, age, holds):
    monkeypatch.setenv("RISKCORE_OIDC_HOURS", hours)
    issued = time.time() - 3600 * age
    assert signed_in({"is_logged_in": True, "iat": issued, "exp": issued + 3600}) is holds


@pytest.mark.parametrize(("scheme", "flag"), [("https", b"; Secure"), ("http", b"")])
def test_cookies_stay_on_tls_where_there_is_tls(monkeypatch, scheme, flag):
    async def app(scope, receive, send):
        await send({"type": "http.response.start", "headers": [(b"set-cookie", b"a=1")]})

    async def send(message):
        sent.update(message["headers"])

    monkeypatch.setenv("RISKCORE_OIDC_REDIRECT_URI", f"{scheme}://stats.example.org/oauth2callback")
    sent = {}
    with pytest.raises(StopIteration):  # it never waits, so it needs no event loop
        _with_headers(app)({}, None, send).send(None)
    assert sent[b"set-cookie"] == b"a=1" + flag


def test_a_server_that_is_told_to_stop_does_so_though_a_client_stalls(tmp_path):
    static = Path(streamlit.__file__).parent / "static"
    largest = max(static.rglob("*.js"), key=lambda path: path.stat().st_size).relative_to(static)
    with dashboard(tmp_path / "log", FRUGAL) as server, socket.socket() as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        client.connect(("127.0.0.1", server.port))
        client.sendall(f"GET /{largest} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() * 5)
        assert client.recv(12) == b"HTTP/1.1 200"
        server.process.terminate()
        assert server.process.wait(60) is not None
