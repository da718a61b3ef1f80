"""Risks against outcomes at the horizon, as tables for charts. Completed copies are averaged."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from riskcore.analyses.develop.scores import Prediction
from riskcore.core.arrays import Floats
from riskcore.metrics import goodness
from riskcore.metrics.calibration import calibration_groups
from riskcore.metrics.influence import Z95
from riskcore.metrics.net_benefit import THRESHOLDS, net_benefit, positives
from riskcore.metrics.nri_categorical import category
from riskcore.models.building.selection import p_value

BINS = 25


def usual_range(x: Floats, count: int) -> Floats:
    """An even grid from the 1st percentile to the 99th."""
    low, high = np.quantile(x, [0.01, 0.99])
    return np.linspace(low, high, count)


def cutoffs(copies: Sequence[Prediction]) -> pd.DataFrame:
    """Sensitivity and specificity with "positive" meaning a risk at or above each cut-off."""
    outcomes = copies[0].sample.outcomes
    fine = np.arange(1, 100) / 10_000 if outcomes.observed_risk < 0.05 else np.empty(0)
    grid = np.union1d(np.arange(1001) / 1000, fine)
    true, false = np.mean([positives(p.risk, outcomes, grid) for p in copies], axis=0)
    return pd.DataFrame(
        {
            "cutoff": grid,
            "sensitivity": (true * outcomes.total / outcomes.cases).clip(0, 1),
            "specificity": (1 - false * outcomes.total / outcomes.controls).clip(0, 1),
        }
    )


def distribution(copies: Sequence[Prediction]) -> pd.DataFrame:
    """The share of each outcome group in each band of risk. The last band has no upper end."""
    outcomes = copies[0].sample.outcomes
    top = np.quantile(copies[0].risk, 0.995)
    width = next(
        w for w in (0.0001, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.04) if w * BINS >= top
    )
    edges = np.round(np.arange(BINS) * width, 6)
    bands = [category(p.risk, edges[1:]) for p in copies]

    def share(weight: Floats) -> Floats:
        return np.mean([np.bincount(band, weight, BINS) for band in bands], axis=0) / weight.sum()

    return pd.DataFrame(
        {
            "risk_from": edges,
            "with_event": share(outcomes.case_weight),
            "without_event": share(outcomes.control_weight),
        }
    )


def calibration(
    copies: Sequence[Prediction], fitted_here: bool
) -> tuple[pd.DataFrame, dict[str, float]]:
    """Observed against predicted risk by tenths, and the Hosmer-Lemeshow test.

    The limits are Wilson's score interval, on the effective number of people.
    """
    sample = copies[0].sample
    groups = [calibration_groups(p.risk, sample.outcomes) for p in copies]
    tests = [goodness.hosmer_lemeshow(p.risk, sample.outcomes) for p in copies]
    alike = [own for own in groups if len(own.people) == len(groups[0].people)]
    mean = type(groups[0])(*np.mean(alike, axis=0))
    observed = mean.observed
    effect = goodness.design_effect(copies[0].risk, sample.outcomes, mean.predicted, observed)
    n = mean.people / effect
    half = Z95 * np.sqrt((observed * (1 - observed)).clip(0) / n + (Z95 / n / 2) ** 2)
    middle, scale = observed + Z95**2 / n / 2, 1 + Z95**2 / n
    table = pd.DataFrame(
        {
            "group": np.arange(1, len(n) + 1),
            "people": mean.people,
            "predicted": mean.predicted,
            "observed": observed,
            "lower": ((middle - half) / scale).clip(0, 1),
            "upper": ((middle + half) / scale).clip(0, 1),
        }
    )
    chi_square = float(np.mean([test.chi_square for test in tests]))
    df = tests[0].groups - fitted_here * (2 if sample.kind == "logistic" else 1)
    return table, {
        "chi_square": chi_square,
        "df": df,
        "p": p_value(chi_square, df) if df > 0 else np.nan,
    }


def smooth_calibration(copies: Sequence[Prediction]) -> pd.DataFrame:
    grid = usual_range(copies[0].risk, 50)
    curves = [goodness.smooth_calibration(p.risk, p.sample.outcomes, grid) for p in copies]
    return pd.DataFrame({"predicted": grid, "observed": np.mean(curves, axis=0)})


def decision_curves(models: Mapping[str, Sequence[Prediction]]) -> pd.DataFrame:
    """Decision curves (Vickers & Elkin 2006): net benefit = TP/n - FP/n × t / (1 - t) at each t."""
    sample = next(iter(models.values()))[0].sample
    risks = {name: [p.risk for p in copies] for name, copies in models.items()}
    risks["treat all"] = [np.ones(len(sample.scored))]
    return pd.concat(
        pd.DataFrame(
            {
                "schedule": name,
                "landmark": sample.horizon,
                "threshold": THRESHOLDS,
                "estimate": np.mean([net_benefit(r, sample.outcomes) for r in own], axis=0),
            }
        )
        for name, own in risks.items()
    ).reset_index(drop=True)
