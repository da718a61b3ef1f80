"""Exhibits of how the model came about: the candidates, their effects, and the choices made."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from riskcore.analyses.develop import charts
from riskcore.analyses.develop.diagnostics import INFLUENTIAL
from riskcore.analyses.develop.preparation import CORRELATED
from riskcore.analyses.develop.report.common import (
    STRATEGIES,
    Developed,
    model_of,
    p_text,
    with_limits,
    within,
)
from riskcore.models.building.terms import Powers, Spline
from riskcore.models.equation import EVERYONE
from riskcore.report.exhibit import Exhibit


def candidates(result: Developed) -> Iterator[Exhibit]:
    table, summary, pairs = result["candidates"], result.summary, result["correlations"]
    made = {name: own.describe() for name, own in result.spec.transforms.items()}
    shown = pd.DataFrame(
        {
            "Candidate": table.predictor,
            "Enters as": table.coding.replace({"linear": "a number", "spline": "a spline"}),
            "Parameters": table.parameters,
            "Missing": [f"{row.missing:,} ({row.missing_share:.1%})" for row in table.itertuples()],
        }
    )
    if made:
        shown["Made as"] = table.predictor.map(made).fillna("")
    caption = (
        f"{summary['people']:,} people with {summary['events']:,} events: "
        f"{summary['events_per_parameter']:.1f} per candidate parameter, where 10 is the customary "
        "least."
    )
    if pairs.empty:
        caption += f" No two candidates have a rank correlation of {CORRELATED} or more."
    yield Exhibit("The candidates", caption, table=shown)
    if len(pairs):
        yield Exhibit(
            "Highly correlated candidates",
            "Spearman's correlation. One of each pair, or the two combined, may be enough.",
            table=pairs.round(2).rename(columns=str.capitalize),
        )


def effects(result: Developed) -> Iterator[Exhibit]:
    if len(table := result["coefficients"]):
        yield _effects(result, table, "Effects of the predictors")
    if (rival := result.tables.get("competing_coefficients")) is not None:
        yield _effects(result, rival, "Their effects on the competing event")


def _effects(result: Developed, table: pd.DataFrame, title: str) -> Exhibit:
    model = model_of(result)
    curves = (term for term in model.terms if isinstance(term, Spline | Powers))
    curved = [label for term in curves for label in term.labels({})]
    has_ratio = ~table.term.isin(curved)
    has_ratio[: len(table) - sum(len(effect.coefficients) for effect in model.effects)] = False
    doubles = table.term.isin(model.logged) & has_ratio
    step = np.where(doubles, np.log(2), 1)
    ratios = np.exp(table[["estimate", "lower", "upper"]].mul(step, axis=0).clip(upper=700))
    ratios = ratios.apply(_ratio, axis=1) + np.where(doubles, " per doubling", "")
    name = "Hazard ratio" if model.kind == "cox" else "Odds ratio"
    shown = pd.DataFrame(
        {
            "Term": table.label,
            f"{name} (95% interval)": ratios.where(has_ratio, ""),
            "Coefficient": table.estimate.map("{:.4g}".format),
            "Standard error": table.se.map("{:.3g}".format),
        }
    )
    caption = "Per unit, or against the first category, with the other predictors held equal."
    if curved:
        caption += " A curve has no single ratio: see its shape."
    if result.spec.model.selection != "none":
        caption += " The intervals ignore that the terms were picked from these data."
    return Exhibit(title, caption, table=shown)


def _ratio(row: pd.Series) -> str:
    if row.upper > 1e4 or row.lower < 0.01:
        return with_limits(row, ".3g")
    return with_limits(row, _decimals(row.upper - row.lower))


def _with_se(estimate: float, se: float) -> str:
    return f"{estimate:z{_decimals(se)}} ({se:{_decimals(se)}})"


def _decimals(spread: float) -> str:
    """A format that shows two digits of the spread."""
    return f".{np.clip(np.ceil(-np.log10(max(spread, 1e-12))) + 1, 2, 12):.0f}f"


def choices(result: Developed) -> Iterator[Exhibit]:
    table = result["strategies"]
    is_c = table.se.isna()
    cells = [
        with_limits(row) if c else _with_se(row.estimate, row.se)
        for c, (_, row) in zip(is_c, table.iterrows(), strict=True)
    ]
    table = table.assign(cell=cells, Term=table.label.where(~is_c, "C (95% interval)"))
    order = pd.concat([table.Term[~is_c], table.Term[is_c]]).unique()
    side_by_side = table.pivot_table("cell", "Term", "strategy", "first", "", sort=False)
    yield Exhibit(
        "Strategies side by side",
        "Coefficients, with their standard errors; blank where a term was dropped. C is measured "
        "on the data that each model was built on.",
        table=side_by_side.loc[order]
        .rename(columns=STRATEGIES)
        .rename_axis(columns=None)
        .reset_index(),
    )
    if result.spec.model.selection == "none":
        return
    if "stability" in result.tables:
        stability = result["stability"].sort_values("chosen", ascending=False, kind="stable")
        yield Exhibit(
            "How often each predictor was chosen",
            "Selection was repeated in every bootstrap resample. A predictor chosen about half "
            "the time is in, or out, by luck.",
            charts.stability(stability),
            stability,
        )
    if len(moves := result["selection"]):
        shown = pd.DataFrame(
            {
                "Predictor": moves.term,
                "Step": moves.action,
                "Chi-square": moves.chi_square.round(2),
                "Degrees of freedom": moves.df.round(1),
                "P": moves.p.map(p_text),
            }
        )
        caption = "Likelihood ratio tests, in the order in which they were made."
        if result.spec.model.selection == "mfp":
            caption = "The last round's likelihood ratio tests of each predictor's best curve."
        yield Exhibit("Steps of the selection", caption, table=shown)


def shape(result: Developed, table: pd.DataFrame) -> Exhibit:
    name, stratum = table.predictor.iloc[0], table.stratum.iloc[0]
    where = "" if stratum == EVERYONE else f", in the stratum {stratum}"
    return Exhibit(
        f"Risk along {name}, under each coding",
        f"With the other predictors at their average{where}. Where the tenths and the curves "
        "agree against the linear term, that is too simple.",
        charts.shapes(
            table, f"Risk {within(result)}, %", name.partition(":")[0] in result.spec.cohort.log
        ),
        table,
    )


def influence(result: Developed) -> Iterator[Exhibit]:
    if len(table := result["influence"]):
        names = [
            "Term",
            "Largest move, in standard errors",
            f"People who move it over {INFLUENTIAL}",
        ]
        yield Exhibit(
            "Influential people",
            "How far leaving out one person would move each coefficient (DFBETAS).",
            table=table.round(2).set_axis(names, axis=1),
        )
