"""Run an analysis for a page: a first answer at once, sharper ones as they come."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING, Any

import streamlit as st

from riskcore import analyses
from riskcore.core.result import Result, Step
from riskcore.core.spec import Study
from riskcore.errors import RiskcoreError
from riskcore.ui.kit import session
from riskcore.ui.kit.run import Run
from riskcore.ui.kit.text import plain, problem

if TYPE_CHECKING:
    from riskcore.io import Loaded

REMEMBERED = 8  # runs per tab
REDRAW_SECONDS = 1.5
PROGRESS_SECONDS = 0.5
SKETCH_SECONDS = 0.15


def refine(
    spec: Study,
    data: "Loaded | None" = None,
    *,
    steps: Callable[[Any, Any], Iterator[Step[Any]]] = analyses.steps,
) -> Iterator[Result[Any]]:
    """Yield ever better results, with progress and Cancel. The last one is final.

    The page goes no further than the loop if the run fails or is cancelled, so an unfinished
    result is never offered for download.
    """
    state = session.current()
    state.asked[spec.analysis] = spec
    state.save()
    run = _find(spec, data, steps)
    status = st.empty()
    shown = None
    if not (run.finished or run.cancelled):
        with status.container(horizontal=True, vertical_alignment="center"):
            bar = st.progress(0.0, "Starting")
            _switch("Cancel", run, cancelled=True)
        began, redraw, report = time.monotonic(), 0.0, 0.0
        while not run.finished:
            now, done = time.monotonic(), run.step.done
            ending = shown and (now - began) * (1 - done) < REDRAW_SECONDS * done
            if run.result is not shown and run.result and now >= redraw and done < 1 and not ending:
                yield (shown := run.result)
                if not done:  # a sketch: let it be drawn before the workers take every core
                    time.sleep(SKETCH_SECONDS)
                # Each drawing holds up the browser, and shows less that is new than the last.
                # A busy server draws slowly, and then draws less often still.
                pause = max(REDRAW_SECONDS, min(now - began, 10), 10 * (time.monotonic() - now))
                redraw = time.monotonic() + pause
            if now >= report:
                bar.progress(min(max(run.step.done, 0.0), 1.0), plain(run.step.doing))
                report = now + PROGRESS_SECONDS
            session.current()  # reading the session is where Streamlit stops a superseded page
            try:
                run.advance()
            except CancelledError:
                st.stop()
            except RiskcoreError as error:
                with status:
                    problem(error)
                st.stop()
            except Exception:
                status.empty()  # a bar left standing would look like work going on
                raise
    if run.finished:
        status.empty()
    else:
        with status.container(horizontal=True, vertical_alignment="center"):
            st.warning(f"Cancelled at {run.step.done:.0%}. Anything shown is provisional.")
            _switch("Continue", run, cancelled=False)
    if run.result and run.result is not shown:
        yield run.result
    if not run.finished:
        st.stop()


def _find(spec: Study, data: "Loaded | None", steps: Callable[..., Iterator[Step[Any]]]) -> Run:
    source = (data.sha256, data.spec.model_dump_json()) if data else None
    kind = steps.__module__, steps.__qualname__, spec.analysis
    question = kind, spec.model_dump_json(exclude={"view"}), source
    runs = session.current().runs
    run = runs.pop(question, None)
    if run is None or run.broken:
        run = Run(iter(steps(spec, data)), on_cohort=data is not None)
    for key, old in list(runs.items()):
        if key[0] == kind and not old.finished:
            old.abandoned.set()  # an earlier run of the page may be waiting inside it
            runs.pop(key, None)  # dropping it cancels its batches
    runs[question] = run
    for old in list(runs)[:-REMEMBERED]:
        runs.pop(old, None)
    return run


def _switch(label: str, run: Run, *, cancelled: bool) -> None:
    key = session.current().fresh_key(label)
    st.button(label, key=key, on_click=setattr, args=(run, "cancelled", cancelled))
