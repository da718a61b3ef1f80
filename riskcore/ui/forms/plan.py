"""The side panel of the page "Plan a new study"."""

from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from riskcore.analyses.simulate.spec import (
    SimulationSpec,
    every,
    last_prediction,
    name_of,
    usual_replicates,
    usual_schedules,
)
from riskcore.errors import SpecError
from riskcore.evaluation.spec import Evaluation, EvaluationSpec
from riskcore.schedules.planned import BASELINE
from riskcore.schedules.schedule import Remeasure, label
from riskcore.ui import kit
from riskcore.ui.forms.model import evaluation_settings, model_settings
from riskcore.ui.forms.remeasure import whom_to_remeasure
from riskcore.ui.forms.scenario.controls import scenario_controls
from riskcore.ui.kit.text import items

NEVER = 0  # as an interval: baseline only
INTERVALS = (1, 2, 3, 4, 5, 6, 7, 8, 10, NEVER)
# The calibration slope would cost a third of the time, and the page does not show it.
USUAL = SimulationSpec(
    evaluation=EvaluationSpec(metrics=("auc", "brier", "oe_ratio", "nri", "idi", "net_benefit"))
)

Schedules = dict[str, Any]


def plan_form(loaded: SimulationSpec | None) -> SimulationSpec:
    start = loaded or USUAL
    front, schedule_slider, folds = st.container(), st.container(), st.container(gap="xsmall")
    more_schedules = folds.expander("More schedules")
    prediction = folds.expander("Horizon, margin and model")
    with front:
        scenario = scenario_controls(loaded.scenario if loaded else None, folds)
    with prediction:
        evaluation = _evaluation(loaded, scenario.follow_up)
        model = model_settings(start.model)
        usual = start.replicates == usual_replicates(start.scenario)
        runs = {
            "replicates": kit.number(
                start, "replicates", value=None if usual else start.replicates, step=10,
                placeholder="Automatic",
            ),
            "seed": kit.number(start, "seed"),
        }  # fmt: skip
    resolved = evaluation.resolved(scenario.follow_up, "fresh")
    last = last_prediction(evaluation, scenario.follow_up)
    schedules = _schedules(loaded, resolved, last, schedule_slider, more_schedules)
    chosen = {"scenario": scenario, "schedules": schedules, "model": model}
    return kit.revised(start, evaluation=evaluation, sensitivity=None, **chosen, **runs)


def _evaluation(loaded: SimulationSpec | None, follow_up: float) -> EvaluationSpec:
    start = USUAL.evaluation
    horizon = start.horizon_for(follow_up)
    if loaded:
        start, then = loaded.evaluation, loaded.scenario.follow_up
        horizon, automatic = start.horizon_for(then), start.model_copy(update={"window": None})
        # A default window that a file spells out goes on following the sliders.
        if start.window == (0, round(then - horizon, 9)):
            start = automatic
    step = 0.5 if follow_up >= 2 else 0.01
    chosen = {
        "horizon": kit.slider(
            start, "horizon", value=horizon, min_value=step, step=step, format="%.3g years",
            max_value=max(min(follow_up - step, 20), 2 * step),
            help="How far ahead each prediction looks.", stays=True,
        ),
        "margin": kit.slider(
            start, "margin", min_value=0.001, max_value=0.03, step=0.001, format="%.3f"
        ),
    }  # fmt: skip
    return kit.revised(start, **chosen, **evaluation_settings(start, simulated=True))


def _schedules(
    loaded: SimulationSpec | None,
    evaluation: Evaluation,
    last: float,
    front: DeltaGenerator,
    fold: DeltaGenerator,
) -> Schedules:
    """Baseline only comes first and the slider's schedule second, so they keep their colours."""
    given, names, irregular = _understand(loaded)
    repeats = [years for years in names if years != NEVER]
    own = (repeats[0] if repeats else NEVER) if loaded else 5
    others = [years for years in names if years != own or own == NEVER] if loaded else [NEVER, 1, 2]

    def regular(years: int) -> Schedules:
        times = every(years, last) if years else (0.0,)
        name = name_of(years) if len(times) > 1 else BASELINE
        return {names.get(years, name): times}

    with fold:
        by_count = st.toggle(
            "Set the number of visits",
            help="The fourth slider then sets how many visits there are, not their interval.",
            **kit.keep("plan.by_count", False),
        )
        others = st.multiselect(
            "Compare with",
            sorted(INTERVALS),
            format_func=lambda years: label(name_of(years) if years else BASELINE),
            help="Shown beside the slider's schedule. The answer chooses among all shown.",
            **kit.keep("plan.others", others),
        )
        typed = st.text_area(
            "Visits in years of your choice",
            placeholder="0, 2, 7\n0, 1, 3, 6",
            help="One schedule a line: years since entry, with commas between them.",
            **kit.keep("plan.typed", ""),
        )
        kept = list(irregular)
        if irregular:
            kept = st.multiselect("From the study file", kept, **kit.keep("plan.kept", kept))
    with front:
        if by_count:
            mine = _spread_visits(last)
        else:
            years = st.select_slider(
                "Years between visits",
                INTERVALS,
                format_func=lambda years: str(years or "Never"),
                help="The remeasurement schedule. Others are shown beside it: see More schedules.",
                **kit.keep("plan.interval", own),
            )
            mine = regular(years) if years or not (others or kept or typed.strip()) else {}
    with fold:
        some = _for_some(mine, evaluation)
    listed = [regular(NEVER)] * (NEVER in others) + [mine, *map(regular, others)]
    listed += [_typed(typed), some]
    schedules: Schedules = {}
    for name, times in (item for part in listed for item in part.items()):
        if times not in schedules.values():
            schedules[name] = times
    schedules |= {name: irregular[name] for name in kept}
    return given if schedules == given else schedules  # a file's own order


def _understand(loaded: SimulationSpec | None) -> tuple[Schedules, dict[int, str], Schedules]:
    """A file's schedules; the names of those with a regular interval; and the rest."""
    if loaded is None:
        return {}, {}, {}
    last = last_prediction(loaded.evaluation, loaded.scenario.follow_up)
    given = loaded.schedules or usual_schedules(last)
    regular = {every(years, last): years for years in INTERVALS if 0 < years <= last}
    regular[(0.0,)] = NEVER
    names: dict[int, str] = {}
    for name, times in given.items():
        if isinstance(times, tuple) and times in regular:
            names.setdefault(regular[times], name)
    return given, names, {name: s for name, s in given.items() if name not in names.values()}


def _spread_visits(last: float) -> Schedules:
    count = st.slider(
        "Number of visits",
        1,
        10,
        help="Baseline included. They fall on whole years, spread so that each serves about as "
        "many predictions.",
        **kit.keep("plan.count", 3),
    )
    years = every(1, last)
    times = tuple(sorted({years[k * len(years) // count] for k in range(count)}))
    return {f"{len(times)} visits" if len(times) > 1 else BASELINE: times}


def _for_some(mine: Schedules, evaluation: Evaluation) -> Schedules:
    """The slider's schedule once more, with only some people remeasured."""
    name, times = next(iter(mine.items()), (BASELINE, ()))
    if len(times) < 2:
        return {}
    near = evaluation.thresholds[0], evaluation.horizon
    rule = whom_to_remeasure(None, times, *near, key="plan.some")
    return {f"{name}, {rule.share:.0%} of people": rule} if isinstance(rule, Remeasure) else {}


def _typed(text: str) -> Schedules:
    schedules = {}
    for line in filter(str.strip, text.splitlines()):
        try:
            years = {float(word) for item in items(line) for word in item.split()}
        except ValueError:
            raise SpecError(
                f"Cannot read the schedule '{line.strip()}'. Give years with commas between "
                "them, such as 0, 2.5, 7."
            ) from None
        times = tuple(sorted({0.0, *years}))
        schedules[("years " + ", ".join(f"{time:g}" for time in times))[:100]] = times
    return schedules
