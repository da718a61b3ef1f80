"""Exhibits for putting the model to use: its equation, a points score and a nomogram."""

import math
from collections.abc import Iterator

import pandas as pd
from scipy.special import logit

from riskcore.analyses.develop import charts, words
from riskcore.analyses.develop.performance import MODEL
from riskcore.analyses.develop.report.common import (
    Developed,
    model_of,
    overall,
    with_limits,
    within,
)
from riskcore.core.spec import duration
from riskcore.models.equation import EVERYONE, SLICES, ModelFile, Score
from riskcore.report.exhibit import Exhibit


def equation_lines(model: ModelFile) -> list[str]:
    """Enough to compute anyone's risk by hand."""
    lines = [f"{name} = {own.describe()}" for name, own in model.transforms.items()]
    lines += _sum("score", model, model)
    if model.competing:
        lines += _sum("rival score", model.competing, model)
        lines += [
            f"a[k] = event[k] × exp(score {_less(model.centre)})",
            f"b[k] = rival[k] × exp(rival score {_less(model.competing.centre)})",
            "free[1] = 1; free[k + 1] = free[k] × exp(-a[k] - b[k])",
            f"risk = sum over k = 1 to {SLICES} of (free[k] - free[k + 1]) × a[k] / (a[k] + b[k]), "
            "skipping any k with a[k] = 0",
        ]
        for stratum, slices in model.competing.hazards.items():
            for name, own in zip(("event", "rival"), zip(*slices, strict=True), strict=True):
                lines.append(f"{name}{_where(stratum)} = {', '.join(f'{h:.6g}' for h in own)}")
        return lines
    for stratum, baseline in model.baseline_risk.items():
        where, less = _where(stratum), _less(model.centre)
        if model.kind == "cox":
            lines.append(f"risk{where} = 1 - {1 - baseline:.7g}^exp(score {less})")
        else:
            intercept = logit(baseline) - model.centre
            lines.append(f"risk{where} = 1 / (1 + exp(-({intercept:.7g} + score)))")
    return lines


def _sum(name: str, score: Score, model: ModelFile) -> list[str]:
    lines = [f"{name} =" if score.effects else f"{name} = 0"]
    for effect in score.effects:
        formulas = effect.term.formulas(model.shown)
        for coef, formula in zip(effect.coefficients, formulas, strict=True):
            lines.append(f"  {'-' if coef < 0 else '+'} {abs(coef):.7g} × {formula}")
    return lines


def _where(stratum: str) -> str:
    return "" if stratum == EVERYONE else f" in the stratum {stratum}"


def _less(centre: float) -> str:
    return f"{'+' if centre < 0 else '-'} {abs(centre):.7g}"


def about(model: ModelFile) -> str:
    text = f"The risk of {words.event(model)} within {duration(model.horizon)}"
    if model.outcome and model.outcome.competing:
        text += f", ahead of the rival, or competing, event ({model.outcome.competing})"
    if model.landmark:
        text += (
            f", for someone still free of it {duration(model.landmark)} after entry. Age and fixed "
            "predictors are those at entry"
        )
        if any(":" in name for name in model.logged):
            text += "; for a logged marker, give the geometric mean or SD, and change as a ratio"
    shrunk = f" The coefficients are shrunk by {by}." if (by := words.shrunk_by(model)) else ""
    return f"{text}. Values are in the data file's units.{shrunk}"


def equation(result: Developed) -> Exhibit:
    model = model_of(result)
    return Exhibit(
        "The equation", about(model), table=pd.DataFrame({"Equation": equation_lines(model)})
    )


def _risk_titles(result: Developed) -> dict[str, str]:
    strata = result.summary["model"]["baseline_risk"]
    return {name: f"Risk {within(result)}" + f", {name}" * (name != EVERYONE) for name in strata}


def _gap(result: Developed, name: str) -> str:
    gap = {key: math.ceil(1000 * own) / 10 for key, own in result.summary[f"{name}_gap"].items()}
    return (
        f"Its risk is within {gap['most']:g} percentage points of the calculator's for 19 people "
        f"in 20, and at most {gap['largest']:g} away."
    )


def points(result: Developed) -> Iterator[Exhibit]:
    if "points" not in result.tables:
        return
    own, full = result["points_c"].iloc[0], overall(result, MODEL).loc["harrell_c"]
    yield Exhibit(
        "A points score",
        f"Add up one row for each predictor. In these data the score's C is {with_limits(own)}, "
        f"against {full.estimate:.3f} for the full equation. {_gap(result, 'points')}",
        table=result["points"].rename(columns=str.capitalize),
    )
    risks = result["points_risk"].pivot_table("risk", "points", "stratum", sort=False)
    shown = risks.map(risk_text).rename(columns=_risk_titles(result)).rename_axis(columns=None)
    yield Exhibit("Risk for each total", table=shown.reset_index(names="Total points"))


def nomogram(result: Developed) -> Iterator[Exhibit]:
    if "nomogram" in result.tables:
        approximate = f" One sum stands in for the two Cox models. {_gap(result, 'nomogram')}"
        yield Exhibit(
            "Nomogram",
            "Read each predictor's points off the top ruler, add them up, and read the risk below "
            "that total. Where a predictor has several rulers, use the one that fits the person."
            + approximate
            * bool(model_of(result).competing),
            charts.nomogram(result["nomogram"], _risk_titles(result)),
            result["nomogram"],
        )


def risk_text(risk: float) -> str:
    return "under 0.1%" if risk < 0.001 else "over 99.9%" if risk > 0.999 else f"{risk:.1%}"
