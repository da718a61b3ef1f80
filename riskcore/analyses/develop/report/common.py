"""What the exhibits of `develop` share."""

import pandas as pd

from riskcore.analyses.develop import DevelopSpec
from riskcore.core.result import Result
from riskcore.core.spec import duration
from riskcore.models.equation import ModelFile
from riskcore.report.cells import with_interval

Developed = Result[DevelopSpec]

STRATEGIES = {
    "none": "Keep all candidates",
    "backward_aic": "Backward elimination by AIC",
    "backward_p": "Backward elimination by P value",
    "mfp": "Fractional polynomials",
}


def model_of(result: Developed) -> ModelFile:
    return ModelFile.model_validate(result.summary["model"])


def within(result: Developed) -> str:
    return f"within {duration(result.summary['model']['horizon'])}"


def with_limits(row: pd.Series, digits: str = ".3f") -> str:
    return with_interval(row.to_frame().T, digits).iloc[0]


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def p_is(p: float) -> str:
    return "P < 0.001" if p < 0.001 else f"P = {p_text(p)}"


def overall(result: Developed, schedule: str) -> pd.DataFrame:
    """One model's measures by name, without those at other times."""
    metrics = result["metrics"]
    return metrics[metrics.schedule == schedule].drop_duplicates("metric").set_index("metric")


def measures(scores: pd.DataFrame, names: dict[str, tuple[str, str]], first: str) -> pd.DataFrame:
    """A row for each named measure that there is, corrected beside apparent."""
    rows = []
    for metric, (name, meaning) in names.items():
        if metric in scores.index:
            row = {"Measure": name, first: with_limits(scores.loc[metric])}
            if scores.index.str.endswith("_corrected").any():
                known = f"{metric}_corrected" in scores.index
                row["Allowing for overfitting"] = (
                    with_limits(scores.loc[f"{metric}_corrected"]) if known else ""
                )
            rows.append(row | {"How to read it": meaning})
    return pd.DataFrame(rows)
