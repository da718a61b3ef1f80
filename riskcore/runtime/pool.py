"""The workers that all users share, and whose turn it is."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from itertools import count
from queue import PriorityQueue
from typing import Any, TypeVar

from riskcore.runtime import workers
from riskcore.runtime.cluster import Cluster

T = TypeVar("T")

HEAD_START = 1.0  # seconds of queue that a first batch may jump; more could starve a long run

_locks = {kind: threading.Lock() for kind in (False, True)}  # a cluster may be slow to answer
_pools: dict[bool, "Pool"] = {}
_here = threading.local()  # `turn`: the event that ends this thread's, while it has one


class Job(Future[T]):
    """A future whose cancelling also asks work that has begun to stop."""

    def __init__(self) -> None:
        super().__init__()
        self.abandoned = threading.Event()

    def cancel(self) -> bool:
        self.abandoned.set()
        return super().cancel()


class Pool:
    """Runs at most `size` jobs at once. Waiting jobs stay here, where they can be cancelled."""

    def __init__(self, size: int, run: Callable[[Callable[[], Any]], Any]) -> None:
        self.size = size
        self._run = run
        self._waiting: PriorityQueue[tuple[float, int, Job[Any], Callable[[], Any]]]
        self._waiting = PriorityQueue()
        self._tickets = count()
        for _ in range(size):
            threading.Thread(target=self._serve, name="riskcore-pool", daemon=True).start()

    def submit(self, job: Callable[[], T], *, first: bool = False) -> Future[T]:
        """Queue a job. `first` marks one that somebody's first picture waits for."""
        future: Job[T] = Job()
        turn = time.monotonic() - HEAD_START * first
        self._waiting.put((turn, next(self._tickets), future, job))
        return future

    def _serve(self) -> None:
        while True:
            self._finish(*self._waiting.get()[2:])  # holds no job, so no cohort, while idle

    def _finish(self, future: Job[Any], job: Callable[[], Any]) -> None:
        if future.set_running_or_notify_cancel():
            try:
                with workers.unless(future.abandoned):
                    future.set_result(self._run(job))
            except BaseException as error:
                future.set_exception(error)


def shared(confidential: bool) -> Pool:
    """Threads of this process for cohort data; processes or a cluster for simulations."""
    with _locks[confidential]:
        if confidential not in _pools:
            _pools[confidential] = _start(confidential)
        return _pools[confidential]


@contextmanager
def turn() -> Iterator[None]:
    """Work on a cohort in this thread, in the place of one of the shared ones. Not to be nested."""
    _begin_turn()
    try:
        yield
    finally:
        _end_turn()


def result(future: Future[T]) -> T:
    """Wait for a job. A turn is given up meanwhile, as the job may need that very place."""
    had_turn = not future.done() and _end_turn()
    while not wait([future], workers.POLL).done:
        workers.stop_if_abandoned()
    if had_turn:
        _begin_turn()
    return future.result()


def _begin_turn() -> None:
    begun, ended = threading.Event(), threading.Event()

    def stand_aside() -> None:
        begun.set()
        ended.wait()

    shared(confidential=True).submit(stand_aside, first=True)
    _here.turn = ended
    begun.wait()


def _end_turn() -> bool:
    if ended := vars(_here).pop("turn", None):
        ended.set()
    return ended is not None


def _start(confidential: bool) -> Pool:
    if confidential:
        return Pool(workers.cores(), workers.work)
    if address := os.environ.get("RISKCORE_DASK_SCHEDULER"):
        cluster = Cluster(address)
        return Pool(cluster.size, cluster.run)
    return Pool(workers.cores(), workers.in_process)
