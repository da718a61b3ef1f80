"""An analysis under way for one browser tab."""

import threading
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import streamlit as st

from riskcore.core.result import Result, Step
from riskcore.runtime import pool, workers


@dataclass(eq=False)
class Run:
    """Advances only while a page asks, so a closed tab or a moved slider stops it.

    It outlives a rerun of the page, so opening a table does not restart a long search.
    """

    steps: Iterator[Step[Any]]
    on_cohort: bool  # a simulation's own thread only sketches and sums up, and must never wait
    step: Step[Any] = Step(0.0, "Starting")
    result: Result[Any] | None = None
    finished: bool = False
    cancelled: bool = False
    broken: bool = False
    abandoned: threading.Event = field(default_factory=threading.Event)
    lock: threading.Lock = field(default_factory=threading.Lock)

    @cached_property
    def size(self) -> int:
        """Bytes, once it has finished."""
        tables = self.result.tables.values() if self.result else ()
        return sum(int(table.memory_usage(deep=True).sum()) for table in tables)

    def advance(self) -> None:
        with self.lock:  # the page's previous run may still be inside a step
            if self.broken:  # its error went to that run; a dead generator only looks finished
                st.rerun()
            try:
                with (
                    workers.unless(self.abandoned),
                    pool.turn() if self.on_cohort else nullcontext(),
                ):
                    self.step = next(self.steps)
            except StopIteration:
                self.finished = True
            except BaseException:
                self.broken = True
                raise
            self.result = self.step.result or self.result
