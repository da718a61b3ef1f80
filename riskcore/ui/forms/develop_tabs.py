"""The detail of "Build a model". Only the open tab is drawn."""

from collections.abc import Callable, Iterable
from typing import Any

import streamlit as st

from riskcore.analyses.develop import on_demand, words
from riskcore.analyses.develop.report import building, files, performance, use
from riskcore.analyses.develop.report.common import Developed, model_of, within
from riskcore.errors import RiskcoreError
from riskcore.io import Loaded
from riskcore.models.equation import EVERYONE, ModelFile
from riskcore.report.exhibit import Exhibit
from riskcore.ui import kit


def _drawn(result: Developed) -> dict[str, Any]:
    return kit.view("curve", result.spec.model.shape_of, result.summary["continuous"].__contains__)


def as_viewed(result: Developed, data: Loaded) -> Developed:
    """With the curves of the predictor that was chosen, for the page and the report alike."""
    if "shapes" not in result.tables:
        return result
    name = st.session_state[_drawn(result)["key"]]
    with st.spinner("Fitting the curves"):
        return on_demand.with_shapes_of(name, result, data)


def show_tabs(result: Developed, data: Loaded) -> None:
    built = result.spec.saved_model is None
    every: list[tuple[str, bool, Callable[[], None]]] = [
        ("Predictors", built, lambda: _all([*building.effects(result), *building.choices(result)])),
        ("Performance", True, lambda: _performance(result)),
        ("Studies and time", "studies" in result.tables, lambda: _studies(result)),
        ("New marker", "marker_tests" in result.tables, lambda: _all(performance.marker(result))),
        ("Use it", True, lambda: _use(result)),
        ("Shapes and outliers", built, lambda: _closer_look(result, data)),
        ("Data", built, lambda: _all(building.candidates(result))),
    ]
    offered = {name: draw for name, applies, draw in every if applies}
    tabs = kit.tabs(list(offered))
    for tab, draw in zip(tabs, offered.values(), strict=True):
        if tab.open:
            with tab:
                draw()


def _all(exhibits: Iterable[Exhibit]) -> None:
    for exhibit in exhibits:
        kit.show(exhibit)


def side_by_side(exhibits: Iterable[Exhibit]) -> None:
    if shown := list(exhibits):
        for column, exhibit in zip(st.columns(len(shown), gap="medium"), shown, strict=True):
            with column:
                kit.show(exhibit)


def _performance(result: Developed) -> None:
    kit.show(performance.summary(result))
    usual = performance.usual_cutoff(result)
    top = min(100.0, 2500 * result["risk_distribution"].risk_from.iloc[1])
    cutoff = st.slider(
        "Cut-off: the risk from which a person counts as positive",
        min_value=0.0,
        max_value=top,
        step=0.01 if top <= 1 else 0.1 if top <= 25 else 0.5,
        format="%g%%",
        **kit.view(
            "cutoff_percent",
            min(round(100 * usual, 2), top),
            lambda percent: isinstance(percent, float) and 0 <= percent <= top,
        ),
    )
    kit.show(performance.at_cutoff(result, cutoff / 100))
    kit.show(performance.net_benefit(result))


def _studies(result: Developed) -> None:
    side_by_side(performance.over_time(result))
    _all(performance.by_study(result))


def _use(result: Developed) -> None:
    model = model_of(result)
    _calculator(model, within(result), " and ".join(result.spec.cohort.strata))
    st.header("The equation", anchor=False)
    st.code("\n".join(use.equation_lines(model)), language=None, wrap_lines=True)
    st.caption(kit.plain(use.about(model)))
    st.download_button(
        "Model file",
        lambda: files(result)["model.json"],
        "model.json",
        "application/json",
        key="of-result-model",
        on_click="ignore",
        icon=":material/download:",
        help="Load it under 'Validate a saved model' to judge it on another cohort.",
    )
    _all(use.nomogram(result))
    side_by_side(use.points(result))


def _calculator(model: ModelFile, span: str, strata: str) -> None:
    st.header("Calculator", anchor=False)
    person: dict[str, float | str | None] = {}
    stratum, unusual = EVERYONE, []
    with st.container(horizontal=True):
        if EVERYONE not in model.baseline_risk:
            names = list(model.baseline_risk)
            kept = kit.keep(f"develop.stratum.{names}", names[0], personal=True)
            stratum = st.selectbox(kit.plain(strata), names, width=170, **kept)
        for name, own in model.inputs.items():
            label, key = kit.plain(name), f"develop.person.{name}.{own.levels}"
            if own.levels:
                kept = kit.keep(key, own.levels[int(own.typical)], personal=True)
                person[name] = st.selectbox(label, own.levels, width=170, **kept)
                continue
            if own.values:
                kept = kit.keep(f"{key}.{own.values}", own.typical, personal=True)
                person[name] = st.selectbox(
                    label, own.values, format_func="{:g}".format, width=170, **kept
                )
                continue
            usual = f"98% of the people had {own.low:g} to {own.high:g}."
            person[name] = value = st.number_input(
                label,
                value=None,  # or a cleared box would count as 0
                step=1.0,
                format="%g",
                help=usual,
                width=170,
                **kit.keep(key, own.typical, stays=True, personal=True),
            )
            if value is not None and not own.low <= value <= own.high:
                unusual.append(f"{name} ({own.low:g} to {own.high:g})")
    try:
        st.metric(
            kit.plain(f"Risk of {words.event(model)} {span}"),
            use.risk_text(model.predict(person, stratum)),
        )
    except RiskcoreError as error:
        kit.problem(error)
    if unusual:
        st.warning(kit.plain(f"Outside the usual range, so less sure: {', '.join(unusual)}."))


def _closer_look(result: Developed, data: Loaded) -> None:
    model, spec = model_of(result), result.spec
    if "shapes" in result.tables:
        names = result.summary["continuous"]
        st.selectbox("Predictor to draw", names, **_drawn(result))
        kit.show(building.shape(result, result["shapes"]))
    _all(building.influence(result))
    if model.effects and st.toggle("Show who they are", help="On screen only, never in a report."):
        st.dataframe(on_demand.most_influential(model, spec, data), hide_index=True)
