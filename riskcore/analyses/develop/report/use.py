"""Exhibits for putting the model to use: its equation, a points score and a nomogram."""

from collections.abc import Iterator

import pandas as pd
from scipy.special import logit

from riskcore.analyses.develop import charts
from riskcore.analyses.develop.performance import MODEL
from riskcore.analyses.develop.report.common import (
    Developed,
    model_of,
    overall,
    with_limits,
    within,
)
from riskcore.core.spec import duration
from riskcore.models.equation import EVERYONE, ModelFile
from riskcore.report.exhibit import Exhibit


def equation_lines(model: ModelFile) -> list[str]:
    """Enough to compute anyone's risk by hand."""
    lines = [f"{name} = {own.describe()}" for name, own in model.transforms.items()]
    lines.append("score = 0" if not model.effects else "score =")
    for effect in model.effects:
        for coef, formula in zip(
            effect.coefficients, effect.term.formulas(model.shown), strict=True
        ):
            lines.append(f"  {'-' if coef < 0 else '+'} {abs(coef):.7g} × {formula}")
    for stratum, baseline in model.baseline_risk.items():
        where = "" if stratum == EVERYONE else f" in the stratum {stratum}"
        if model.kind == "cox":
            less = f"{'+' if model.centre < 0 else '-'} {abs(model.centre):.7g}"
            lines.append(f"risk{where} = 1 - {1 - baseline:.7g}^exp(score {less})")
        else:
            intercept = logit(baseline) - model.centre
            lines.append(f"risk{where} = 1 / (1 + exp(-({intercept:.7g} + score)))")
    return lines


def about(model: ModelFile) -> str:
    text = f"The risk of the event within {duration(model.horizon)}"
    if model.landmark:
        text += (
            f", for someone still free of it {duration(model.landmark)} after entry. Age and fixed "
            "predictors are those at entry"
        )
        if any(":" in name for name in model.logged):
            text += "; for a logged marker, give the geometric mean or SD, and change as a ratio"
    shrunk = f" The coefficients are shrunk by {model.shrinkage:.3f}." * (model.shrinkage != 1)
    return f"{text}. Values are in the data file's units.{shrunk}"


def equation(result: Developed) -> Exhibit:
    model = model_of(result)
    return Exhibit(
        "The equation", about(model), table=pd.DataFrame({"Equation": equation_lines(model)})
    )


def _risk_titles(result: Developed) -> dict[str, str]:
    strata = result.summary["model"]["baseline_risk"]
    return {name: f"Risk {within(result)}" + f", {name}" * (name != EVERYONE) for name in strata}


def points(result: Developed) -> Iterator[Exhibit]:
    if "points" not in result.tables:
        return
    own, full = result["points_c"].iloc[0], overall(result, MODEL).loc["harrell_c"]
    yield Exhibit(
        "A points score",
        f"Add up one row for each predictor. In these data the score's C is {with_limits(own)}, "
        f"against {full.estimate:.3f} for the full equation.",
        table=result["points"].rename(columns=str.capitalize),
    )
    risks = result["points_risk"].pivot_table("risk", "points", "stratum", sort=False)
    shown = risks.map(risk_text).rename(columns=_risk_titles(result)).rename_axis(columns=None)
    yield Exhibit("Risk for each total", table=shown.reset_index(names="Total points"))


def nomogram(result: Developed) -> Iterator[Exhibit]:
    if "nomogram" in result.tables:
        yield Exhibit(
            "Nomogram",
            "Read each predictor's points off the top ruler, add them up, and read the risk below "
            "that total. Where a predictor has several rulers, use the one that fits the person.",
            charts.nomogram(result["nomogram"], _risk_titles(result)),
            result["nomogram"],
        )


def risk_text(risk: float) -> str:
    return "under 0.1%" if risk < 0.001 else "over 99.9%" if risk > 0.999 else f"{risk:.1%}"
