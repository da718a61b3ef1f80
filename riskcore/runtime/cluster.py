"""The operator's Dask cluster, as a place for jobs to run."""

import hashlib
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from riskcore.errors import RiskcoreError
from riskcore.runtime.workers import work

T = TypeVar("T")

PATIENCE = 30  # seconds


class Cluster:
    """Dask runs a lost worker's jobs again elsewhere, and their seeds give the same numbers."""

    def __init__(self, address: str) -> None:
        self._address, self._lock = address, threading.Lock()
        self._client = self._connect()
        self.size = 2 * sum(self._client.nthreads().values())  # one at work, one on its way

    def _connect(self) -> Any:
        try:
            from distributed import Client
        except ImportError:
            raise RiskcoreError(
                "RISKCORE_DASK_SCHEDULER is set, but Dask is not installed. "
                "Install riskcore with its 'cluster' extra, or unset the variable."
            ) from None
        try:
            client = Client(self._address, timeout=PATIENCE, set_as_default=False)
            client.wait_for_workers(1, timeout=PATIENCE)
        except (OSError, ValueError):
            raise _no_cluster() from None
        return client

    def run(self, job: Callable[[], T]) -> T:
        from distributed import KilledWorker
        from distributed.client import ClosedClientError

        with self._lock:
            if self._client.status == "closed":  # it gave up during an outage
                self._client = self._connect()
            client = self._client
        try:
            future = client.submit(_work_if_same, fingerprint(), job, pure=False)
            while True:
                try:
                    return future.result(timeout=PATIENCE)
                except TimeoutError:
                    if client.status != "running" or not client.nthreads():
                        raise
        except (CancelledError, ClosedClientError, KilledWorker, OSError):
            raise _no_cluster() from None


@cache
def fingerprint() -> str:
    """Of all that decides a simulation's numbers. A version number misses unreleased changes."""
    digest = hashlib.sha256(" ".join(map(version, ("numpy", "scipy", "numba"))).encode())
    for path in sorted(Path(__file__).parents[1].glob("*/**/*.py"), key=Path.as_posix):
        digest.update(path.read_text("utf-8").encode())
    return digest.hexdigest()


def _work_if_same(expected: str, job: Callable[[], T]) -> T:
    if expected != fingerprint():
        raise RiskcoreError(
            "A Dask worker has another riskcore, NumPy, SciPy or numba, and could give other "
            "numbers. Install the same on every worker."
        )
    return work(job)


def _no_cluster() -> RiskcoreError:
    return RiskcoreError(
        "The Dask cluster in RISKCORE_DASK_SCHEDULER does not answer or has no workers. "
        "Start it, or unset the variable to use this computer's cores."
    )
