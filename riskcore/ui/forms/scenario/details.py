"""The assumptions that are folded away. Each fold returns its settings, still unchecked."""

from typing import Any

import streamlit as st

from riskcore.core.cohort import COMPETING, EVENT
from riskcore.core.spec import Spec
from riskcore.simulate import Correlation, Fixed, Hazard, Marker, Scenario
from riskcore.simulate.presets import SINGLE
from riskcore.simulate.world import world_of
from riskcore.ui import kit
from riskcore.ui.forms.scenario.state import Draft

Settings = dict[str, Any]

SHAPES = {
    "gompertz_doubling": "Doubles at a steady pace (Gompertz)",
    "weibull_shape": "Rises as a power of age (Weibull)",
    "hazard_by_age": "As estimated, age by age",
}
FOLLOWS = {
    "current": "The current value",
    "mean": "The running mean",
    "change": "The change over five years",
}
NEW: dict[str, Marker | Fixed] = {
    **{preset.title: preset.scenario.markers[0] for preset in SINGLE.values()},
    "Sex (fixed)": Fixed(name="male", prevalence=0.5),
    "Score of known risk factors (fixed)": Fixed(name="risk score"),
}


def slider(
    draft: Draft, spec: Spec, field: str, low: float, high: float, step: float, **more: Any
) -> Any:
    """A slider whose usual range stretches to hold its starting value."""
    start = more.setdefault("value", getattr(spec, field))
    ends = start if isinstance(start, tuple) else (start,)
    more.setdefault("key", draft.key(f"{getattr(spec, 'name', '')}.{field}"))
    low, high = min(low, *ends), max(high, *ends)
    return kit.slider(spec, field, min_value=low, max_value=high, step=step, **more)


def percent(
    draft: Draft, spec: Spec, field: str, low: float, high: float, step: float, **more: Any
) -> float:
    start = more.pop("value", getattr(spec, field))
    shown = round(100 * start, 2)
    chosen = slider(draft, spec, field, low, high, step, value=shown, format="%g%%", **more)
    return start if chosen == shown else round(chosen / 100, 6)


def cohort(draft: Draft) -> tuple[Settings, float]:
    """Also returns the ten-year risk."""
    start = draft.start
    with st.expander("Age, risk and follow-up"):
        span = (start.ages[0], start.ages[-1])
        ages = slider(
            draft, start, "entry_age", 18, 90, 1.0, value=span, format="%.3g",
            help="Age is in the model. The wider its range, the less any marker can add.",
        )  # fmt: skip
        risk = percent(draft, start, "ten_year_risk", 0.5, 60, 0.5, value=shown_risk(start, EVENT))
        settings = {
            "entry_age": start.entry_age if ages == span else ages,
            "follow_up": slider(draft, start, "follow_up", 2, 40, 1.0, format="%.3g years"),
        }
        return settings | _shape(draft, risk) | {"competing": _competing(draft)}, risk


def shown_risk(scenario: Scenario, cause: int) -> float:
    hazard = scenario if cause == EVENT else scenario.competing
    if hazard is None:
        return 0.0
    return hazard.ten_year_risk or min(
        max(round(world_of(scenario).ten_year_risk(cause), 3), 0.001), 0.99
    )


def _shape(draft: Draft, risk: float) -> Settings:
    start = draft.start
    first = next(name for name in SHAPES if getattr(start, name))
    shape = st.selectbox(
        "How risk rises with age",
        [name for name in SHAPES if name != "hazard_by_age" or name == first],
        format_func=SHAPES.__getitem__,
        help="The baseline hazard, for a person with average markers.",
        **kit.keep(draft.key("shape"), first),
    )
    if shape == "hazard_by_age":
        return {}
    low, high, usual = (3, 30, 8.0) if shape == "gompertz_doubling" else (1, 12, 6.1)
    value = slider(draft, start, shape, low, high, 0.1, value=getattr(start, shape) or usual)
    if value == getattr(start, shape):
        return {}
    return dict.fromkeys(Hazard.model_fields) | {shape: value, "ten_year_risk": risk}


def _competing(draft: Draft) -> Hazard | None:
    start, first = draft.start, shown_risk(draft.start, COMPETING)
    risk = percent(
        draft, start, "competing", 0, 60, 0.5, value=first,
        label="Ten-year risk of other deaths",
        help="Deaths from other causes, which end follow-up without the event.",
    )  # fmt: skip
    if risk == first:
        return start.competing
    if not risk:
        return None
    usual = Hazard(gompertz_doubling=8, ten_year_risk=risk)
    return (start.competing or usual).with_ten_year_risk(risk)


def marker(draft: Draft) -> Settings:
    start = draft.start.markers[draft.marker]
    with st.expander("How the marker behaves"):
        settings = {
            "reliability": slider(draft, start, "reliability", 0.2, 1, 0.01, format="%.2f"),
            "stable_share": slider(draft, start, "stable_share", 0, 1, 0.01, format="%.2f"),
            "acts_through": kit.choice(start, "acts_through", FOLLOWS, key=draft.key("follows")),
        }
        binary = st.toggle(
            "A yes/no marker",
            help="Such as smoking. Its hazard ratio is then for yes against no.",
            **kit.keep(draft.key("binary"), start.prevalence is not None),
        )
        settings["prevalence"] = (
            percent(draft, start, "prevalence", 1, 99, 1.0, value=start.prevalence or 0.25)
            if binary
            else None
        )
        same_kind = binary == (start.prevalence is not None)  # else the trend's unit has changed
        settings["age_trend"] = kit.number(
            start,
            "age_trend",
            value=start.age_trend * same_kind,
            key=draft.key("trend"),
            format="%.3g",
        )
        settings["progression"] = kit.number(
            start, "progression", key=draft.key("progression"), format="%.3g"
        )
        if draft.start.competing or draft.current.competing:
            field = "competing_hazard_ratio"
            settings[field] = slider(draft, start, field, 0.5, 3, 0.01, format="%.2f")
    return settings


def other_predictors(draft: Draft) -> Settings:
    start, chosen = draft.start, draft.start.markers[draft.marker].name
    pairs = {frozenset(pair.between): pair for pair in start.correlations}
    fixed = []
    with st.expander("Other predictors"):
        st.caption("Whatever else the model knows leaves less for a repeat measurement to add.")
        for index, other in enumerate(start.predictors):
            if other.name == chosen:
                continue
            with st.container(border=True):
                st.markdown(f"**{kit.plain(other.name)}**")
                if isinstance(other, Fixed):
                    ratio = slider(draft, other, "hazard_ratio", 0.3, 4, 0.01, format="%.2f")
                    fixed.append(other.changed(hazard_ratio=ratio))
                names = frozenset((chosen, other.name))
                pair = pairs.get(names, Correlation(between=(chosen, other.name), value=0))
                value = slider(
                    draft, pair, "value", -0.8, 0.8, 0.01, key=draft.key(f"with-{index}"),
                    label=f"Correlation with {kit.plain(chosen)}", help=Correlation.__doc__,
                    format="%.2f",
                )  # fmt: skip
                if value != pair.value:
                    pairs[names] = Correlation(between=pair.between, value=value)
                key = draft.key(f"remove-{index}")
                st.button("Remove", key=key, on_click=_remove, args=(draft, other.name))
        taken = {predictor.name for predictor in start.predictors}
        key = draft.key("add")
        st.selectbox(
            "Add a predictor",
            [title for title, predictor in NEW.items() if predictor.name not in taken],
            index=None,
            key=key,
            on_change=_add,
            args=(draft, key),
            help="A marker is measured at every visit; a fixed predictor only at entry.",
        )
    return {"fixed": fixed, "correlations": list(pairs.values())}


def _add(draft: Draft, key: str) -> None:
    new, now = NEW[st.session_state[key]], draft.current
    group = "markers" if isinstance(new, Marker) else "fixed"
    # Unchecked here, where an error could not be shown: the controls check it on their next run.
    draft.restart(now.model_copy(update={group: (*getattr(now, group), new)}), marker=draft.marker)


def _remove(draft: Draft, name: str) -> None:
    now = draft.current
    markers = [marker for marker in now.markers if marker.name != name]
    scenario = now.changed(
        markers=markers,
        fixed=[predictor for predictor in now.fixed if predictor.name != name],
        correlations=[pair for pair in now.correlations if name not in pair.between],
    )
    draft.restart(scenario, marker=markers.index(now.markers[draft.marker]))


def attendance(draft: Draft) -> Settings:
    start = draft.start
    with st.expander("Missed visits and dropout"):
        return {
            "missed_visits": percent(draft, start, "missed_visits", 0, 60, 1.0),
            "dropout": percent(draft, start, "dropout", 0, 20, 0.5),
            "absence_ratio": slider(draft, start, "absence_ratio", 0.5, 3, 0.1, format="× %.1f"),
            "loss_to_follow_up": percent(draft, start, "loss_to_follow_up", 0, 20, 0.5),
        }
