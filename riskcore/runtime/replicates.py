"""Run many replicates on the shared workers, with the same numbers however many there are."""

import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from typing import TypeVar

import numpy as np

from riskcore.runtime import pool
from riskcore.runtime.workers import working

T = TypeVar("T")
Item = TypeVar("Item")

BATCH_SECONDS = 0.1  # long enough to hide the hand-over, short enough to take turns


def generator(seed: int, index: int) -> np.random.Generator:
    """The random numbers of one replicate, independent of every other's."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(index,)))


def replicate(
    work: Callable[[np.random.Generator], T],
    count: int,
    seed: int,
    *,
    confidential: bool = False,
    start: int = 0,
) -> Generator[list[T], None, None]:
    """Call `work(rng)` for replicates `start` to `start + count`, and yield batches in order.

    Batches are cut by the clock, so no final number may depend on where they end. `work` must
    pickle unless it is `confidential`, which keeps it in this process. Closing the generator
    cancels the rest.
    """
    return _batches(partial(_seeded, work, seed), range(start, start + count), confidential)


def in_parallel(
    work: Callable[[Item], T], items: Sequence[Item], *, confidential: bool = False
) -> Generator[T, None, None]:
    """`work(item)` for each item, in order, on the same terms as `replicate`."""
    with closing(_batches(work, list(items), confidential)) as batches:
        for batch in batches:
            yield from batch


def _batches(
    work: Callable[[Item], T], items: Sequence[Item], confidential: bool
) -> Generator[list[T], None, None]:
    if working():
        yield from ([work(item)] for item in items)
        return
    workers = pool.shared(confidential)
    pending: deque[Future[tuple[list[T], float]]] = deque()
    sent, size = 0, 1
    try:
        while pending or sent < len(items):
            # A short queue per run is what makes runs take turns.
            while sent < len(items) and len(pending) < 2 * workers.size:
                batch = items[sent : sent + size]
                pending.append(workers.submit(partial(_timed, work, batch), first=sent < 2))
                sent += len(batch)
            results, seconds = pool.result(pending[0])
            pending.popleft()
            fits = int(BATCH_SECONDS * len(results) / max(seconds, 1e-6))
            share = (len(items) - sent) // workers.size  # so that all workers end together
            size = max(1, min(fits, 8 * len(results), share))
            yield results
    finally:
        for future in pending:
            future.cancel()


def _seeded(work: Callable[[np.random.Generator], T], seed: int, index: int) -> T:
    return work(generator(seed, index))


def _timed(work: Callable[[Item], T], items: Sequence[Item]) -> tuple[list[T], float]:
    began = time.perf_counter()
    return [work(item) for item in items], time.perf_counter() - began
