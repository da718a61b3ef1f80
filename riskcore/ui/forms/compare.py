"""The controls of "Compare schedules"."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from riskcore.analyses.compare.spec import MAX_SCHEDULES, PAPER, USUAL_SCHEDULES, CompareSpec
from riskcore.core.cohort import Cohort
from riskcore.core.spec import PER_YEAR, natural_unit
from riskcore.core.words import listed, times
from riskcore.errors import SpecError
from riskcore.evaluation.spec import EvaluationSpec
from riskcore.io import Loaded
from riskcore.schedules.schedule import (
    WAVE_MATCH,
    Remeasure,
    ScheduleSpec,
    Times,
    Visits,
    label,
    quoted,
)
from riskcore.ui import kit
from riskcore.ui.forms.model import evaluation_settings, model_settings
from riskcore.ui.forms.remeasure import as_saved, following, whom_to_remeasure
from riskcore.ui.kit import session

_PROTOCOLS = {"default": "Recommended (cross-validated)", "paper": "As in the 2015 paper"}
_RULES = {"even": "All through the years", "after_waves": "Just after each wave"}
_MISSING = {"leave_out": "Leave them out", "impute": "Impute their values"}


def settings(study: CompareSpec | None, data: Loaded) -> CompareSpec:
    """Everything but the schedules and prices, for the sidebar."""
    start = kit.revised(study, cohort=data.spec) if study else CompareSpec(cohort=data.spec)
    protocol = kit.choice(start, "protocol", _PROTOCOLS, radio=True)
    if protocol != start.protocol:
        start = _under(protocol, start)
    model = start.model
    if data.everyone.age is None and model.time_scale == "age":
        model = kit.revised(model, time_scale="follow_up")

    evaluation = {
        "horizon": _horizon(start.evaluation, data.cohort),
        "margin": kit.number(start.evaluation, "margin", step=0.005, min_value=0.001),
    }
    with st.expander("Risk model"):
        model = model_settings(model, usual_scale=protocol != "paper")  # which has its own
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


def _under(protocol: str, study: CompareSpec) -> CompareSpec:
    """A protocol changes the settings that it is about, and no others."""
    usual = CompareSpec.model_validate({"cohort": study.cohort, "protocol": protocol})
    parts = {
        part: kit.revised(
            getattr(study, part), **{k: getattr(getattr(usual, part), k) for k in keys}
        )
        for part, keys in PAPER.items()
    }
    return kit.revised(study, protocol=protocol, **parts)


def _horizon(start: EvaluationSpec, cohort: Cohort) -> float | None:
    horizon = start.horizon or _usual_horizon(cohort)
    unit = natural_unit(float(cohort.end.max()))
    shown = round(horizon * PER_YEAR[unit], 6)
    chosen = kit.number(
        start, "horizon", label=f"Horizon, {unit}", value=shown, min_value=0.01, step=1.0
    )
    return start.horizon if chosen == shown else chosen / PER_YEAR[unit]


def schedules(start: CompareSpec, cohort: Cohort, remarks: DeltaGenerator) -> CompareSpec:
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
    own += [(f"Own schedule {k + 1}", _new(k, cohort)) for k in range(len(own), count)]
    drawn = []
    for k, (name, typed) in enumerate(own[:count]):
        with st.container(border=True):
            name = st.text_input(
                "Name", max_chars=60, width=320, **kit.keep(f"compare.{k}.name", name)
            )
            drawn.append(
                (name.strip(), _drawn(name, typed, start, cohort, f"compare.{k}", remarks))
            )
    prices = _prices(start, cohort)

    for name, typed in drawn:
        if not name or label(name) in map(label, chosen):
            raise SpecError("Give each of your schedules a name of its own.")
        chosen[name] = typed
    if len(chosen) < 2:
        raise SpecError("Choose at least two schedules to compare.")
    in_order = {name: chosen[name] for name in offered if name in chosen} | chosen
    return kit.revised(start, schedules=as_saved(in_order, offered), **prices)


def _new(number: int, cohort: Cohort) -> ScheduleSpec:
    """Every other wave, as the waves were when the schedule was added."""
    if not kit.held(key := f"compare.{number}.first", ()):
        st.session_state[key] = dict.fromkeys(cohort.markers, tuple(cohort.waves[::2].tolist()))
    return st.session_state[key]


def _drawn(
    name: str,
    typed: ScheduleSpec,
    spec: CompareSpec,
    cohort: Cohort,
    key: str,
    remarks: DeltaGenerator,
) -> ScheduleSpec:
    """What the cohort no longer has is left out with a remark, until it is back."""
    waves, unit = cohort.waves.tolist(), natural_unit(cohort.waves[-1] or 2)
    visits: Visits = typed.times if isinstance(typed, Remeasure) else typed
    given = visits if isinstance(visits, dict) else dict.fromkeys(cohort.markers, visits)
    first = {marker: _at_waves(given.get(marker, ()), waves) for marker in cohort.markers}
    st.caption(f"Waves, in {unit} since entry. Switch off all of a marker's waves to drop it.")
    grid = {}
    for marker in cohort.markers:
        left, right = st.columns([1, 5], vertical_alignment="center")
        left.text(marker)
        kept = kit.keep(f"{key}.waves.{marker}", first[marker], stays=True)
        if (now := _at_waves(st.session_state[kept["key"]], waves)) != st.session_state[
            kept["key"]
        ]:
            st.session_state[kept["key"]] = now
        picked = right.pills(
            kit.plain(marker),
            sorted({*waves, *now}),
            format_func=lambda time: (
                f"{time * PER_YEAR[unit]:.3g}" + " (gone)" * (time not in waves)
            ),
            selection_mode="multi",
            label_visibility="collapsed",
            **kept,
        )
        grid[marker] = sorted(picked)
    gone = sorted({time for own in grid.values() for time in own} - set(waves))
    lacks = [f"a wave at {times(gone)}"] if gone else []
    lacks += [f"the marker {marker}" for marker in given if marker not in cohort.markers]
    if lacks:
        text = f"{quoted(name)} goes without {listed(lacks)}, which the cohort no longer has."
        remarks.warning(kit.plain(text))
    if grid != first or lacks:
        visits = {m: tuple(time for time in own if time in waves) for m, own in grid.items()}
    if opened := session.current().studies.get(session.current().page):
        typed = following(typed, *_near(dict(opened)["evaluation"], cohort))
    return whom_to_remeasure(typed, visits, *_near(spec.evaluation, cohort), key)


def _near(evaluation: EvaluationSpec, cohort: Cohort) -> tuple[float, float]:
    return evaluation.thresholds[0], evaluation.horizon or _usual_horizon(cohort)


def _usual_horizon(cohort: Cohort) -> float:
    return EvaluationSpec().resolved_for(cohort).horizon


def _at_waves(typed: Times, waves: list[float]) -> list[float]:
    """Each time as the wave that it means, or as it is if there is none."""
    if isinstance(typed, str):
        return waves[:: 2 if typed == "every_other" else 1]
    nearest = {time: min(waves, key=lambda wave: abs(wave - time)) for time in typed}  # noqa: B023
    return sorted({w if abs(w - time) <= WAVE_MATCH else time for time, w in nearest.items()})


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
