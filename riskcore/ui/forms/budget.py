"""The side panel of the page "Budget"."""

from typing import Any

import streamlit as st

from riskcore.analyses.budget.spec import MAX_VARIED_MARKERS, Budget, BudgetSpec, usual_spacing
from riskcore.analyses.budget.words import OBJECTIVES
from riskcore.analyses.simulate.spec import every
from riskcore.simulate import Scenario
from riskcore.ui import kit
from riskcore.ui.forms.model import model_settings, prediction_settings
from riskcore.ui.forms.scenario.controls import scenario_controls, scenario_view

_AIMS = {
    "auc": "AUC",
    "net_benefit": "Net benefit at the threshold",
    "brier": "Brier score",
    "se": "Standard error of a log hazard ratio",
}
USUAL_TOTAL = 1_700_000
_AMOUNT = {"format": "%.10g"}
_PERCENT = {"step": 1.0, "format": "%.6g"}


def budget_form(loaded: BudgetSpec | None) -> BudgetSpec:
    start = loaded or BudgetSpec()
    budget = start.budget
    money, front, folds = st.container(), st.container(), st.container(gap="xsmall")
    costs, aim = folds.expander("More costs"), folds.expander("Aim and target")
    choices, prediction = folds.expander("What may vary"), folds.expander("Horizon and model")
    with money:
        ignored = start.view.get("ignored_budget")
        total = budget.total or (ignored if type(ignored) is float and ignored > 0 else USUAL_TOTAL)
        about = "The most that the study may be expected to cost, in any currency."
        chosen = {
            "total": kit.number(budget, "total", value=total, help=about, step=1e5, **_AMOUNT)
        }
        columns = st.columns(2, vertical_alignment="bottom")
        for column, field in zip(columns, ("cost_per_person", "cost_per_visit"), strict=True):
            with column:
                chosen[field] = kit.number(budget, field, step=10.0, **_AMOUNT)
    with front:
        scenario = scenario_controls(loaded, folds)
    view = scenario_view() | {"ignored_budget": None}
    markers = [marker.name for marker in scenario.markers]
    with costs:
        chosen |= _more_costs(budget, markers)
    with aim:
        unlimited = kit.keep("budget.unlimited", budget.total is None)
        if st.toggle("Ignore the budget", help="Let a target decide, or nothing.", **unlimited):
            view["ignored_budget"] = kit.unless_automatic(chosen["total"], None, USUAL_TOTAL)
            chosen["total"] = None
        objective, kind = kit.choice(budget, "objective", _AIMS), _kind_of_target(start)
        chosen |= _aim(budget, objective, kind, markers, start.evaluation.thresholds[0])
        view["empty_target"] = kind if kind and not chosen[kind] else None
    with choices:
        chosen |= _choices(budget, scenario)
    with prediction:
        evaluation = {
            "horizon": kit.number(
                start.evaluation, "horizon", label="Horizon, years", step=1.0, min_value=0.01,
                placeholder="Automatic",
            ),
            "margin": kit.number(start.evaluation, "margin", step=0.005, min_value=0.001),
            **prediction_settings(start.evaluation),
        }  # fmt: skip
        model = model_settings(start.model)
        runs = {
            "replicates": kit.number(start, "replicates", step=4, placeholder="Automatic"),
            "seed": kit.number(start, "seed"),
        }
    return kit.revised(
        kit.noted(start, **view),
        scenario=scenario,
        budget=kit.revised(budget, **chosen),
        evaluation=kit.revised(start.evaluation, **evaluation),
        model=model,
        **runs,
    )


def _more_costs(budget: Budget, markers: list[str]) -> dict[str, Any]:
    given = budget.cost_per_marker
    prices = {
        marker: kit.number(
            budget,
            "cost_per_marker",
            label=kit.plain(f"Cost of measuring {marker}"),
            help="Each time that it is taken, on top of the visit.",
            value=given.get(marker, 0.0) if isinstance(given, dict) else given,
            key=f"budget.price.{marker}",
            min_value=0.0,
            step=5.0,
            **_AMOUNT,
        )
        for marker in markers
    }
    return {
        "cost_per_marker": given if all(p == given for p in prices.values()) else prices,
        "cost_per_wave": kit.number(budget, "cost_per_wave", step=5000.0, **_AMOUNT),
        "discount_rate": _percent(budget, "discount_rate", "Discount rate, % a year", 0, 50),
    }


def _kind_of_target(start: BudgetSpec) -> str:
    kinds = {"": "None", "target_gain": "A gain over baseline only", "target": "A level to reach"}
    given = next((kind for kind in kinds if kind and getattr(start.budget, kind)), "")
    about = "Also find the cheapest design that reaches it."
    first = given or start.view.get("empty_target", "")
    return kit.choice(start.budget, "target", kinds, value=first, help=about)


def _aim(
    budget: Budget, objective: str, kind: str, markers: list[str], threshold: float
) -> dict[str, Any]:
    chosen: dict[str, Any] = {"objective": objective, "target": None, "target_gain": None}
    if kind:
        own = objective == budget.objective  # else it is in other units
        chosen[kind] = kit.number(
            budget,
            kind,
            label="Target gain" if kind == "target_gain" else f"Target {OBJECTIVES[objective]}",
            value=getattr(budget, kind) if own else None,
            key=f"budget.{kind}.{objective}",
            min_value=1e-6,
            step=0.005,
            placeholder="Type a number",
        )
    start = budget.model_copy(update={"threshold": budget.threshold or threshold})
    risk = _percent(start, "threshold", "Decision threshold, %", 0.1, 99)
    marker = kit.choice(budget, "marker", markers) if markers[1:] else None
    return chosen | {
        "threshold": kit.unless_automatic(risk, budget.threshold, threshold),
        "marker": kit.unless_automatic(marker, budget.marker, markers[0]),
        "power": _percent(budget, "power", "Chance of showing the gain, %", 50, 99),
        "interval_width": kit.number(budget, "interval_width", min_value=0.0001, step=0.005),
    }


def _choices(budget: Budget, scenario: Scenario) -> dict[str, Any]:
    markers, grid = scenario.markers, every(usual_spacing(scenario), scenario.follow_up - 1e-6)
    years = {year: f"{year:.4g}" for year in sorted({*grid[1:], *(budget.candidate_times or ())})}
    chosen: dict[str, Any] = {
        "candidate_times": kit.choices(budget, "candidate_times", years, placeholder="Automatic")
        or None,
        "vary_people": kit.toggle(budget, "vary_people"),
        "vary_markers": None,
    }
    if chosen["vary_people"]:
        for field in ("fewest_people", "most_people"):
            chosen[field] = kit.number(budget, field, step=100, placeholder="Automatic")
    if 1 < len(markers) <= MAX_VARIED_MARKERS:
        options = {"": "If measurements have a price", True: "Yes", False: "No, take them all"}
        start = "" if budget.vary_markers is None else budget.vary_markers
        picked = kit.choice(budget, "vary_markers", options, value=start)
        chosen["vary_markers"] = None if picked == "" else picked
    return chosen


def _percent(budget: Budget, field: str, label: str, low: float, high: float) -> float:
    start = round(100 * getattr(budget, field), 10)
    percent = kit.number(
        budget, field, label=label, value=start, min_value=low, max_value=high, **_PERCENT
    )
    return round(percent / 100, 12)
