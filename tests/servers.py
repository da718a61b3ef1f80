"""Real servers on loopback, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
FRUGAL = {"RISKCORE_WARM": "0", "RISKCORE_WORKERS": "1"}  # for tests, which share the cores


@dataclass
class Server:
    port: int
    process: subprocess.Popen
    log: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(command, port, log, env=None, cwd=ROOT):
    """Run a command until the block ends, entering it once the port answers."""
    with log.open("w") as output:
        process = subprocess.Popen(
            [str(word) for word in command],
            stdout=output,
            stderr=subprocess.STDOUT,
            env=os.environ | (env or {}),
            cwd=cwd,
        )
    try:
        eventually(lambda: _answers(port) or process.poll() is not None, 120, log.read_text)
        assert _answers(port), log.read_text()
        yield Server(port, process, log)
    finally:
        process.terminate()
        try:
            process.wait(15)
        except subprocess.TimeoutExpired:
            process.kill()


def dashboard(log, env=None, port=None, script="app.py"):
    port = port or free_port()
    command = [sys.executable, "-m", "streamlit", "run", script, "--server.port", port]
    return serving(command, port, log, {"RISKCORE_WARM": "0"} | (env or {}))


def _answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def eventually(holds, seconds=30, why=lambda: "still not true"):
    """The tests' only polling, for what sends no event, such as another process's port."""
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, why()
        time.sleep(0.05)


def require(program):
    return shutil.which(program) or lacking(f"{program} is not installed")


def lacking(reason):
    """Skip the test for want of something, though never under CI, where it fails."""
    import pytest

    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
