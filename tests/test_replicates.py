import gc
import os
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import chain
from queue import SimpleQueue
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info

from riskcore.errors import FitError, RiskcoreError
from riskcore.models import fit_cox
from riskcore.runtime import cluster, pool, replicates, workers
from riskcore.runtime.replicates import in_parallel, replicate
from tests.servers import ROOT, eventually, free_port, serving

PATIENCE = 60  # seconds; only a failing test waits this long


@pytest.fixture
def new_pools(monkeypatch):
    monkeypatch.setattr(pool, "_pools", {})
    return monkeypatch


@pytest.fixture
def one_by_one(monkeypatch):
    """Batches of one item, however quick the work."""
    monkeypatch.setattr(replicates, "BATCH_SECONDS", 0)


def submissions(monkeypatch):
    """A queue that gets each job for the shared threads, as soon as it is in theirs."""
    threads, submitted = pool.shared(confidential=True), SimpleQueue()
    submit = threads.submit

    def noted(*job, **options):
        submitted.put(future := submit(*job, **options))
        return future

    monkeypatch.setattr(threads, "submit", noted)
    return submitted


def draw(rng):
    return rng.random()


def draws(count, **options):
    return list(chain.from_iterable(replicate(draw, count, 7, **options)))


def expected(count):
    return [np.random.default_rng(s).random() for s in np.random.SeedSequence(7).spawn(count)]


@pytest.mark.parametrize(("size", "confidential"), [(1, False), (3, False), (1, True), (3, True)])
def test_numbers_do_not_depend_on_the_workers(new_pools, size, confidential):
    new_pools.setenv("RISKCORE_WORKERS", str(size))
    assert draws(300, confidential=confidential) == expected(300)
    assert draws(50, confidential=confidential, start=250) == expected(300)[250:]
    assert draws(0) == []


def test_simulations_leave_the_process_and_confidential_work_does_not():
    assert os.getpid() not in set(in_parallel(lambda _: os.getpid(), range(8)))
    assert set(in_parallel(lambda _: os.getpid(), range(8), confidential=True)) == {os.getpid()}


def test_workers_keep_blas_to_one_thread(new_pools):
    new_pools.setenv("OPENBLAS_NUM_THREADS", "2")
    (libraries,) = in_parallel(lambda _: np.ones(1) and threadpool_info(), [0])
    assert {library["num_threads"] for library in libraries} == {1}


def test_an_error_in_a_worker_reaches_the_caller():
    def fail(_):
        raise FitError("No events.")

    with pytest.raises(FitError, match="No events"):
        list(in_parallel(fail, [0]))


def test_a_job_may_have_replicates_of_its_own():
    inner = in_parallel(lambda _: draws(5, confidential=True), range(9), confidential=True)
    assert list(inner) == [expected(5)] * 9


def test_closing_a_run_cancels_what_has_not_begun(new_pools):
    new_pools.setenv("RISKCORE_WORKERS", "1")
    submitted, begun, closed = submissions(new_pools), [], threading.Event()

    def work(_):
        begun.append(1)
        assert len(begun) == 1 or closed.wait(PATIENCE)

    run = replicate(work, 1000, 1, confidential=True)
    next(run)
    run.close()
    closed.set()
    list(in_parallel(abs, [0, 0, 0], confidential=True))  # whatever was queued is ahead of this
    assert len(begun) <= 2
    assert [submitted.get().abandoned.is_set() for _ in range(2)] == [False, True]


@pytest.mark.parametrize("confidential", [False, True])
def test_abandoning_a_run_stops_the_fit_in_hand(new_pools, confidential, tmp_path):
    def fit_for_a_minute(_):
        (tmp_path / "begun").touch()
        ends = time.monotonic() + 60
        while time.monotonic() < ends:
            fit_cox([0, 1, 0, 1], 0, [1, 2, 3, 4], [1, 1, 0, 1])
        (tmp_path / "ended").touch()

    new_pools.setenv("RISKCORE_WORKERS", "1")
    abandoned = threading.Event()

    def abandon():
        eventually((tmp_path / "begun").exists)
        abandoned.set()

    threading.Thread(target=abandon).start()
    with pytest.raises(CancelledError), workers.unless(abandoned):
        list(in_parallel(fit_for_a_minute, [0], confidential=confidential))
    assert draws(5, confidential=confidential) == expected(5)
    assert not (tmp_path / "ended").exists()


def test_a_newcomer_goes_first_but_cannot_starve_a_long_run(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0.0)
    monkeypatch.setattr(pool, "time", clock)
    shared, gate, order = pool.Pool(1, workers.work), threading.Event(), []
    shared.submit(gate.wait, first=True)
    jobs = [shared.submit(partial(order.append, "long waiting"))]
    clock.monotonic = lambda: 1.1 * pool.HEAD_START
    jobs.append(shared.submit(partial(order.append, "just queued")))
    jobs.append(shared.submit(partial(order.append, "newcomer"), first=True))
    gate.set()
    for job in jobs:
        job.result()
    assert order == ["long waiting", "newcomer", "just queued"]


def test_many_users_share_a_bounded_pool(new_pools, one_by_one):
    new_pools.setenv("RISKCORE_WORKERS", "2")
    submitted, busy, seen = submissions(new_pools), [], []
    all_asked, begun = threading.Event(), threading.Semaphore(0)

    def job(user):
        busy.append(user)
        seen.append((user, len(busy)))
        begun.release()
        assert all_asked.wait(PATIENCE)
        busy.remove(user)

    with ThreadPoolExecutor(3) as users:
        runs = [users.submit(list, in_parallel(job, [u] * 8, confidential=True)) for u in range(3)]
        assert all(begun.acquire(timeout=PATIENCE) for _ in range(2))
        jobs = [submitted.get(timeout=PATIENCE) for _ in range(3 * 4)]
        running = sum(future.running() for future in jobs)
        all_asked.set()
    assert [len(run.result()) for run in runs] == [8] * 3
    assert running == max(at_once for _, at_once in seen) == 2
    assert {user for user, _ in seen[:12]} == {0, 1, 2}


def test_single_fits_share_that_bound_and_may_wait_for_replicates(new_pools):
    new_pools.setenv("RISKCORE_WORKERS", "1")
    submitted, busy, seen, in_turn = submissions(new_pools), [], [], []
    all_asked = threading.Event()

    def fit(_=None):
        busy.append(1)
        seen.append(len(busy))
        in_turn.append(workers.working() or "turn" in vars(pool._here))
        assert all_asked.wait(PATIENCE)
        busy.pop()

    def analysis():
        with pool.turn():
            fit()
            list(in_parallel(fit, range(2), confidential=True))
            fit()

    users = [threading.Thread(target=analysis, daemon=True) for _ in range(3)]
    for user in users:
        user.start()
    turns = [submitted.get(timeout=PATIENCE) for _ in users]
    running = sum(turn.running() for turn in turns)
    all_asked.set()
    for user in users:
        user.join(PATIENCE)
    assert running <= 1 and seen == [1] * 12 and all(in_turn)


def test_idle_workers_hold_no_cohort():
    cohort, freed = np.ones(3), threading.Event()
    weakref.finalize(cohort, freed.set)
    list(in_parallel(partial(np.dot, cohort), [1, 2, 3], confidential=True))
    del cohort
    gc.collect()
    assert freed.wait(PATIENCE)


def test_a_worker_that_dies_is_replaced(tmp_path):
    def die_once(number):
        if number == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return number

    assert list(in_parallel(die_once, range(6))) == list(range(6))
    with pytest.raises(RiskcoreError, match="lack of memory"):
        list(in_parallel(os._exit, [1]))


def test_workers_end_with_their_parent():
    script = (
        "import os; from riskcore.runtime.replicates import in_parallel;"
        "print(*in_parallel(lambda _: os.getpid(), [0]), flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    eventually(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


def test_a_dask_cluster_gives_the_same_numbers_though_a_worker_is_killed(
    new_pools, one_by_one, tmp_path
):
    def signed_draw(rng):
        return rng.random(), os.getpid()

    def dask(*command, port):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *command, port, *local]
        return running.enter_context(serving(command, port, tmp_path / f"{port}.log", cwd=ROOT))

    with ExitStack() as running:
        address = f"tcp://127.0.0.1:{dask('scheduler', '--port', port=free_port()).port}"
        options = ["worker", address, "--no-nanny", "--nthreads", "1", "--worker-port"]
        doomed, spared = (dask(*options, port=free_port()).process for _ in range(2))
        new_pools.setenv("RISKCORE_DASK_SCHEDULER", address)
        joined = pool.shared(False)._run.__self__
        joined._client.close()  # as after an outage
        assert len(draws(1)) == 1
        client = joined._client
        with pytest.MonkeyPatch.context() as changed, pytest.raises(RiskcoreError, match="another"):
            changed.setattr(cluster, "fingerprint", lambda: "of other code")
            draws(1)
        client.wait_for_workers(2, timeout=PATIENCE)
        found, killed_at = [], None
        for batch in replicate(signed_draw, 400, 7):
            found += batch
            if killed_at is None and any(pid == doomed.pid for _, pid in batch):
                doomed.kill()
                killed_at = len(found)
        assert [value for value, _ in found] == expected(400)
        assert killed_at < 300 and found[-1][1] == spared.pid
        assert set(in_parallel(lambda _: os.getpid(), range(4), confidential=True)) == {os.getpid()}

        spared.kill()
        new_pools.setattr(cluster, "PATIENCE", 0.5)
        with pytest.raises(RiskcoreError, match="has no workers"):
            draws(1)
        client.close()
