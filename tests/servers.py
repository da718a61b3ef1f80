"""Real servers on loopback, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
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
        eventually(lambda: answers(port) or process.poll() is not None, 120, log.read_text)
        assert answers(port), log.read_text()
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


class Cable:
    """A relay to a port on loopback, which a test can pull out and plug in again."""

    def __init__(self, port):
        self._port, self._pairs, self.plugged = port, [], True
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def pull(self, server_notices=True):
        """A laptop that falls asleep tells the server nothing."""
        self.plugged = False
        for near, far in self._pairs:
            for end in (near, far) if server_notices else (near,):
                with suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.pull()
        self._listener.shutdown(socket.SHUT_RDWR)
        for end in [self._listener, *(end for pair in self._pairs for end in pair)]:
            end.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, far = self._listener.accept()[0], socket.socket()
                if not self.plugged or far.connect_ex(("127.0.0.1", self._port)):
                    near.close(), far.close()
                    continue
                self._pairs.append((near, far))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._relay, args=ends, daemon=True).start()

    def _relay(self, source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
        with suppress(OSError):
            if self.plugged:
                target.shutdown(socket.SHUT_RDWR)


def answers(port):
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
