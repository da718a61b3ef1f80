"""The settings of the page "Next visit"."""

from collections.abc import Mapping, Sequence

import streamlit as st

from riskcore.analyses.next_visit import NextVisitSpec
from riskcore.analyses.next_visit.backtest import hideable
from riskcore.analyses.next_visit.plan import (
    as_of,
    default_schedules,
    default_today,
    resolved_evaluation,
    usual_gap,
    visit_choice,
)
from riskcore.analyses.next_visit.spec import Planned
from riskcore.analyses.trajectories.subject import followable
from riskcore.core.spec import PER_YEAR, duration, natural_unit
from riskcore.io import Loaded
from riskcore.schedules.schedule import label
from riskcore.ui import kit
from riskcore.ui.forms.model import evaluation_settings, model_settings

WAITS = (0, 1, 2, 3, 4, 5, 6, 8, 10)  # in the cohort's natural unit


def next_visit_form(start: NextVisitSpec, data: Loaded) -> NextVisitSpec:
    cohort, markers = data.cohort, followable(data.cohort)
    usual = default_today(cohort)
    today = kit.number(start, "today", value=start.today or usual, step=0.5, min_value=0.001)
    start = _moved_to(today, start, start.today or usual)
    gap = usual_gap(as_of(cohort, today, start.waves))
    asked = {
        "today": kit.unless_automatic(today, start.today, usual),
        "schedules": _schedules(start, today, gap),
        "leave_out": kit.choices(start, "leave_out", markers, placeholder="Nothing"),
    }
    evaluation = {
        "horizon": kit.number(
            start.evaluation,
            "horizon",
            label="Horizon, years",
            step=1.0,
            min_value=0.001,
            placeholder="Automatic",
        ),
        "margin": kit.number(
            start.evaluation,
            "margin",
            label="Smallest gain in AUC worth a visit",
            help="Your margin. The forecast gives the chance that a visit gains more than this.",
            step=0.001,
            format="%.3f",
        ),
    }
    with st.expander("Costs"):
        asked["cost_per_visit"] = kit.number(start, "cost_per_visit", step=10.0)
        asked["cost_per_marker"] = _by_marker(
            start, "cost_per_marker", "Price of", markers, min_value=0.0, step=1.0
        )
    with st.expander("What you know of the markers"):
        follows = {"auto": "Let the data say", "current": "Current value", "mean": "Running mean"}
        asked["risk_follows"] = kit.choice(start, "risk_follows", follows)
        limits = {"min_value": 0.05, "max_value": 1.0, "step": 0.05, "placeholder": "Estimated"}
        asked["reliability"] = _by_marker(start, "reliability", "Reliability of", markers, **limits)
    with st.expander("Model and evaluation"):
        asked["model"] = model_settings(start.model)
        evaluation |= evaluation_settings(start.evaluation, simulated=True, without={"validation"})
        asked["replicates"] = kit.number(start, "replicates", step=100)
        asked["seed"] = kit.number(start, "seed")
    asked["evaluation"] = kit.revised(start.evaluation, **evaluation)
    horizon = resolved_evaluation(asked["evaluation"], today, gap).horizon
    waves = {
        hidden.wave: f"The wave at {duration(hidden.wave)}" for hidden in hideable(cohort, horizon)
    }
    asked["backtest"] = kit.choice(
        start, "backtest", {"auto": "Automatic", "none": "No backtest"} | waves, label="Backtest"
    )
    return kit.revised(start, cohort=data.spec, **asked)


def _moved_to(today: float, study: NextVisitSpec, then: float) -> NextVisitSpec:
    """A saved study spells out what it counted from its own today. That must move along."""
    if then == today:
        return study
    schedules = dict(study.schedules or {})
    for name, times in schedules.items():
        every = [t for own in times.values() for t in own] if isinstance(times, dict) else times
        if len(every) == 1 and visit_choice(then, every[0] - then) == {name: times}:
            schedules[name] = visit_choice(today, every[0] - then)[name]
    return study.model_copy(update={"schedules": schedules or None, "waves": None})


def _schedules(start: NextVisitSpec, today: float, gap: float) -> dict[str, Planned] | None:
    """A study file's own schedules are offered beside single visits after round waits."""
    given = start.schedules or default_schedules(today, gap)
    offered: dict[str, Planned] = {}
    for wait in sorted({gap, *(wait / PER_YEAR[natural_unit(today)] for wait in WAITS)}):
        offered |= visit_choice(today, wait)
    offered |= {name: times for name, times in given.items() if times}
    chosen = kit.choices(
        start,
        "schedules",
        {name: label(name) for name in offered},
        value=[name for name in given if name in offered],
        max_selections=11,
        stays=True,
    )
    never = {name: times for name, times in given.items() if not times} or {"never": ()}
    schedules = never | {name: offered[name] for name in chosen}
    return None if start.schedules is None and [*schedules] == [*given] else schedules


def _by_marker(
    start: NextVisitSpec, field: str, title: str, markers: Sequence[str], **limits: object
) -> dict[str, float]:
    given: Mapping[str, float] = getattr(start, field)
    typed = {
        name: kit.number(
            start,
            field,
            label=kit.plain(f"{title} {name}"),
            key=f"next_visit.{field}.{name}",
            value=given.get(name),
            **limits,
        )
        for name in markers
    }
    return {name: value for name, value in typed.items() if value is not None}
