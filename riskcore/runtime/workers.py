"""Where a job runs: in this thread, or in a worker process."""

import atexit
import ctypes
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from riskcore.errors import RiskcoreError

T = TypeVar("T")

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
POLL = 0.02  # seconds between two looks at whether work is still wanted
LARGE_JOB = 0.5  # seconds of CPU; a shorter job leaves little memory behind

_here = threading.local()
_processes: dict[int, tuple[Any, Any]] = {}  # by thread: its process, and the event that stops it


def cores() -> int:
    from joblib import cpu_count  # respects a container's CPU limit

    chosen = os.environ.get("RISKCORE_WORKERS") or str(cpu_count())
    if not chosen.isdecimal() or int(chosen) < 1:
        raise RiskcoreError("Set RISKCORE_WORKERS to a whole number of at least 1, or unset it.")
    return int(chosen)


def work(job: Callable[[], T]) -> T:
    before, _here.working = working(), True
    try:
        return job()
    finally:
        _here.working = before


def working() -> bool:
    """A job that waited for other jobs could wait for ever, so it must do their work itself."""
    return getattr(_here, "working", False)


@contextmanager
def unless(abandoned: threading.Event) -> Iterator[None]:
    """Once the event is set, this thread's work ends at its next `stop_if_abandoned`."""
    _here.abandoned = abandoned
    try:
        yield
    finally:
        del _here.abandoned


def stop_if_abandoned() -> None:
    if _abandoned():
        raise CancelledError


def _abandoned() -> bool:
    return (event := getattr(_here, "abandoned", None)) is not None and event.is_set()


def in_process(job: Callable[[], T]) -> T:
    """Each calling thread drives one process, so one that dies takes only its own job along."""
    from joblib.externals.loky import ProcessPoolExecutor
    from joblib.externals.loky.backend import get_context

    thread = threading.get_ident()
    for _ in range(2):
        if thread not in _processes:
            stop = get_context().Event()
            start = {"initializer": _follow, "initargs": (os.getpid(), stop)}
            _processes[thread] = ProcessPoolExecutor(1, env=ONE_THREAD, **start), stop
        process, stop = _processes[thread]
        try:
            stop.clear()
            future = process.submit(_work_and_tidy, job)
            while not wait([future], POLL).done:
                if _abandoned():
                    stop.set()
            return future.result()
        except BrokenExecutor:
            _processes.pop(thread, None)
    raise RiskcoreError(
        "A worker stopped twice on the same job, most likely for lack of memory. "
        "Simulate fewer people, or give riskcore more memory."
    )


def _work_and_tidy(job: Callable[[], T]) -> T:
    began = time.process_time()
    try:
        return work(job)
    except CancelledError:
        pass  # raised anew below, when the job's arrays have gone with the traceback
    finally:
        if time.process_time() - began > LARGE_JOB:
            hand_back_memory()
    raise CancelledError


def hand_back_memory() -> None:
    """glibc would keep much of what has been freed, and a process would never shrink."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


@atexit.register
def stop_processes() -> None:
    """A server calls this itself, as it ends by a signal and so skips `atexit`."""
    while _processes:
        _processes.popitem()[1][0].shutdown(kill_workers=True)


def _follow(parent: int, abandoned: threading.Event) -> None:
    """Leave Ctrl-C to the parent process, and end when it does, however it ends."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(0)

    _here.abandoned = abandoned
    if hasattr(os, "nice"):
        os.nice(5)  # drawing a page comes before sharpening it
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
