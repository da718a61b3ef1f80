"""The side panel of the page "Plan a new study"."""

import streamlit as st

from riskcore.analyses.simulate.spec import SimulationSpec
from riskcore.evaluation.spec import EvaluationSpec
from riskcore.ui import kit
from riskcore.ui.forms.model import evaluation_settings, model_settings
from riskcore.ui.forms.plan_schedules import with_schedules
from riskcore.ui.forms.scenario.controls import scenario_controls, scenario_view

# The calibration slope would cost a third of the time, and the page does not show it.
USUAL = SimulationSpec(
    evaluation=EvaluationSpec(metrics=("auc", "brier", "oe_ratio", "nri", "idi", "net_benefit"))
)


def plan_form(loaded: SimulationSpec | None) -> SimulationSpec:
    start = loaded or USUAL
    front, schedule_slider, folds = st.container(), st.container(), st.container(gap="xsmall")
    more_schedules = folds.expander("More schedules")
    prediction = folds.expander("Horizon, margin and model")
    with front:
        scenario = scenario_controls(loaded, folds)
    with prediction:
        chosen = {
            "evaluation": _evaluation(start.evaluation, scenario.follow_up),
            "model": model_settings(start.model),
            "replicates": kit.number(start, "replicates", step=10, placeholder="Automatic"),
            "seed": kit.number(start, "seed"),
        }
    spec = kit.revised(start, scenario=scenario, sensitivity=None, **chosen)
    spec = with_schedules(spec, loaded, schedule_slider, more_schedules)
    return kit.noted(spec, **scenario_view())


def _evaluation(start: EvaluationSpec, follow_up: float) -> EvaluationSpec:
    usual, step = start.horizon_for(follow_up), 0.5 if follow_up >= 2 else 0.01
    horizon = kit.slider(
        start, "horizon", value=usual, min_value=step, step=step, format="%.3g years",
        max_value=max(min(follow_up - step, 20), 2 * step),
        help="How far ahead each prediction looks.", stays=True,
    )  # fmt: skip
    chosen = {
        "horizon": kit.unless_automatic(horizon, start.horizon, usual),
        "margin": kit.slider(
            start, "margin", min_value=0.001, max_value=0.03, step=0.001, format="%.3f"
        ),
    }
    return kit.revised(start, **chosen, **evaluation_settings(start, simulated=True))
