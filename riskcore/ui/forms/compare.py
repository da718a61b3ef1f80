"""The controls of "Compare schedules"."""

import numpy as np
import streamlit as st

from riskcore.analyses.compare.spec import MAX_SCHEDULES, USUAL_SCHEDULES, CompareSpec
from riskcore.core.cohort import Cohort
from riskcore.core.spec import PER_YEAR, natural_unit
from riskcore.errors import SpecError
from riskcore.evaluation.spec import EvaluationSpec
from riskcore.io import Loaded
from riskcore.schedules.schedule import Remeasure, ScheduleSpec, Visits, label, make_schedule
from riskcore.ui import kit
from riskcore.ui.forms.model import evaluation_settings, model_settings
from riskcore.ui.forms.remeasure import whom_to_remeasure

_PROTOCOLS = {"default": "Recommended (cross-validated)", "paper": "As in the 2015 paper"}
_RULES = {"even": "All through the years", "after_waves": "Just after each wave"}
_MISSING = {"leave_out": "Leave them out", "impute": "Impute their values"}


def settings(study: CompareSpec | None, data: Loaded) -> CompareSpec:
    """Everything but the schedules and prices, for the sidebar."""
    start = kit.revised(study, cohort=data.spec) if study else CompareSpec(cohort=data.spec)
    protocol = kit.choice(start, "protocol", _PROTOCOLS, radio=True)
    if protocol != start.protocol:
        usual = CompareSpec(cohort=data.spec, protocol=protocol)
        start = kit.revised(
            start, protocol=protocol, model=usual.model, evaluation=usual.evaluation
        )
    model = start.model
    if data.everyone.age is None and model.time_scale == "age":
        model = kit.revised(model, time_scale="follow_up")

    evaluation = {
        "horizon": _horizon(start.evaluation, data.cohort),
        "margin": kit.number(start.evaluation, "margin", step=0.005, min_value=0.001),
    }
    with st.expander("Risk model"):
        model = model_settings(model)
    with st.expander("Scoring"):
        evaluation |= evaluation_settings(start.evaluation)
        if not evaluation["landmarks"]:
            evaluation["landmark_rule"] = kit.choice(start.evaluation, "landmark_rule", _RULES)
        rest = {
            "resamples": kit.number(start, "resamples", step=20),
            "seed": kit.number(start, "seed"),
        }
    if any(lacks.any() for lacks in data.lacking.values()):
        rest["missing"] = kit.choice(start, "missing", _MISSING, radio=True)
    return kit.revised(
        start, model=model, evaluation=kit.revised(start.evaluation, **evaluation), **rest
    )


def _horizon(start: EvaluationSpec, cohort: Cohort) -> float:
    horizon = start.horizon or EvaluationSpec().resolved_for(cohort).horizon
    unit = natural_unit(float(cohort.end.max()))
    shown = round(horizon * PER_YEAR[unit], 6)
    chosen = kit.number(
        start, "horizon", label=f"Horizon, {unit}", value=shown, min_value=0.01, step=1.0
    )
    return horizon if chosen == shown else chosen / PER_YEAR[unit]


def schedules(start: CompareSpec, cohort: Cohort) -> CompareSpec:
    """The usual schedules, the user's own on a grid of waves by markers, and prices."""
    offered = start.schedules_for(len(cohort.waves))
    usual = [name for name, typed in offered.items() if USUAL_SCHEDULES.get(name) == typed]
    own = [(name, typed) for name, typed in offered.items() if name not in usual]
    picked = st.pills(
        "Usual schedules",
        list(USUAL_SCHEDULES),
        format_func=label,
        selection_mode="multi",
        **kit.keep("compare.usual", usual),
    )
    chosen = {name: typed for name, typed in USUAL_SCHEDULES.items() if name in picked}
    count = st.number_input(
        "Schedules of your own",
        0,
        MAX_SCHEDULES,
        help="Choose the waves for each marker, so that a dear one can be measured less often.",
        width=220,
        **kit.keep("compare.own", len(own)),
    )
    own += [(f"Own schedule {k + 1}", "every_other") for k in range(len(own), count)]
    drawn = []
    for k, (name, typed) in enumerate(own[:count]):
        with st.container(border=True):
            name = st.text_input(
                "Name", max_chars=60, width=320, **kit.keep(f"compare.{k}.name", name)
            )
            drawn.append((name.strip(), _drawn(name, typed, start, cohort, f"compare.{k}")))
    prices = _prices(start, cohort)

    for name, typed in drawn:
        if not name or label(name) in map(label, chosen):
            raise SpecError("Give each of your schedules a name of its own.")
        chosen[name] = typed
    if len(chosen) < 2:
        raise SpecError("Choose at least two schedules to compare.")
    in_order = {name: chosen[name] for name in offered if name in chosen} | chosen
    return kit.revised(start, schedules=in_order, **prices)


def _drawn(
    name: str, typed: ScheduleSpec, spec: CompareSpec, cohort: Cohort, key: str
) -> ScheduleSpec:
    waves, unit = cohort.waves.tolist(), natural_unit(cohort.waves[-1] or 2)
    visits: Visits = typed.times if isinstance(typed, Remeasure) else typed
    try:
        taken = make_schedule(name, visits, cohort.waves, list(cohort.markers)).taken
    except SpecError:  # the analysis will say why; until then the grid offers a fresh start
        taken = make_schedule(name, (0.0,), cohort.waves, list(cohort.markers)).taken
    first = {m: np.flatnonzero(taken.get(m, ())).tolist() for m in cohort.markers}
    st.caption(f"Waves, in {unit} since entry. Switch off all of a marker's waves to drop it.")
    grid = {}
    for marker in cohort.markers:
        left, right = st.columns([1, 5], vertical_alignment="center")
        left.text(marker)
        picked = right.pills(
            kit.plain(marker),
            range(len(waves)),
            format_func=lambda wave: f"{waves[wave] * PER_YEAR[unit]:.3g}",
            selection_mode="multi",
            label_visibility="collapsed",
            **kit.keep(f"{key}.waves.{marker}.{waves}", first[marker]),
        )
        grid[marker] = sorted(picked)
    if grid != first:
        visits = {marker: tuple(waves[wave] for wave in own) for marker, own in grid.items()}
    evaluation = spec.evaluation
    return whom_to_remeasure(
        typed, visits, evaluation.thresholds[0], evaluation.resolved_for(cohort).horizon, key
    )


def _prices(start: CompareSpec, cohort: Cohort) -> dict[str, object]:
    st.caption("Prices are optional, in any currency. With them, the cheapest is judged by cost.")
    with st.container(horizontal=True):
        visit = kit.number(start, "cost_per_visit", step=1.0, width=160)
        prices = {
            marker: kit.number(
                start,
                "cost_per_visit",
                label=f"Price of {kit.plain(marker)}",
                help=None,
                value=start.cost_per_marker.get(marker, 0.0),
                key=f"compare.price.{marker}",
                step=1.0,
                width=160,
            )
            for marker in cohort.markers
        }
    return {
        "cost_per_visit": visit,
        "cost_per_marker": {name: p for name, p in prices.items() if p},
    }
