"""Controls for the risk model and its evaluation, for every page that compares schedules."""

from collections.abc import Collection, Iterable
from typing import Any

import streamlit as st

from riskcore.errors import SpecError
from riskcore.evaluation.risk_models.protocol import catalog
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.evaluation.spec import EvaluationSpec
from riskcore.report.wording import VALIDATIONS
from riskcore.schedules.history import FEATURES
from riskcore.ui import kit
from riskcore.ui.kit import session
from riskcore.ui.kit.text import items

_SHAPES = {
    "auto": "Automatic: as the data support",
    "linear": "Straight lines",
    "restricted_cubic": "Restricted cubic splines",
    "pspline": "Penalised splines, df by AIC",
}


def model_settings(start: ModelSpec, usual_scale: bool = True) -> ModelSpec:
    scales = {None: "Usual for the model", "follow_up": "Time since entry", "age": "Age"}
    if not usual_scale:
        del scales[None]
    chosen = {
        "kind": kit.choice(start, "kind", {k: _capital(m.label) for k, m in catalog().items()}),
        "time_scale": kit.choice(start, "time_scale", {k or "": v for k, v in scales.items()})
        or None,
        "features": kit.choices(start, "features", {k: _capital(v) for k, v in FEATURES.items()}),
    }
    shapes = {shape: _SHAPES[shape] for shape in catalog()[chosen["kind"]].shapes}
    chosen["shape"] = kit.choice(start, "shape", shapes)
    if chosen["shape"] == "restricted_cubic":
        chosen["knots"] = kit.number(start, "knots")
    return kit.revised(start, **chosen)


def evaluation_settings(
    start: EvaluationSpec, *, simulated: bool = False, without: Collection[str] = ()
) -> dict[str, Any]:
    """The finer settings, as changes for `kit.revised`. Horizon and margin belong in front."""
    kinds = [*VALIDATIONS] if simulated else [k for k in VALIDATIONS if k != "fresh"]
    usual = "fresh" if simulated else "cross_validation"
    chosen: dict[str, Any] = {}
    chosen |= prediction_settings(start)
    if "validation" not in without:
        options = {kind: VALIDATIONS[kind] for kind in kinds}
        validation = kit.choice(start, "validation", options, value=start.validation or usual)
        chosen["validation"] = kit.unless_automatic(validation, start.validation, usual)
        if validation == "cross_validation":
            chosen["folds"] = kit.number(start, "folds")
            chosen["repeats"] = kit.number(start, "repeats", placeholder="Automatic")
    if "thresholds" not in without:
        percent = [100 * threshold for threshold in start.thresholds]
        typed = typed_list(start, "thresholds", "Risk thresholds, %", percent)
        try:
            chosen["thresholds"] = tuple(float(text.rstrip("% ")) / 100 for text in typed)
        except ValueError:
            raise SpecError("Give the risk thresholds as percentages, such as 10, 25.") from None
    return chosen


def prediction_settings(start: EvaluationSpec) -> dict[str, Any]:
    window = typed_list(start, "window", "Predictions are wanted from, to (years since entry)")
    if len(window) not in (0, 2):
        raise SpecError("Give the years in which predictions are wanted as two, such as 0, 10.")
    landmarks = typed_list(start, "landmarks", "Or predict only at (years since entry)")
    return {"window": window or None, "landmarks": landmarks or None}


def typed_list(
    start: EvaluationSpec, field: str, label: str, values: Iterable[float] | None = None
) -> tuple[str, ...]:
    """Items typed with commas between them. The spec reads and checks each."""
    values = values or getattr(start, field) or ()
    key = f"{session.current().page}.typed.{field}"
    text = st.text_input(
        label,
        help=f"{EvaluationSpec.model_fields[field].description} Put commas between them.",
        placeholder=None if field == "thresholds" else "Automatic",
        **kit.keep(key, ", ".join(f"{value:.12g}" for value in values)),
    )
    return tuple(items(text))


def _capital(words: str) -> str:
    return words[0].upper() + words[1:]
