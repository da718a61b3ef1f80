"""Observed over expected events, with IPCW."""

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.metrics.catalog import Metric
from riskcore.metrics.ipcw import IPCWOutcomes


def oe_ratio(risk: Floats, outcomes: IPCWOutcomes) -> float:
    """Observed over expected events: above 1, the risks are too low.

    O/E = sum w case / sum sampling * risk, with IPCW weights w: the Aalen-Johansen risk over the
    mean predicted one. Also called mean calibration or calibration-in-the-large (McLernon et al.
    2023).
    """
    expected = float(outcomes.sampling @ risk)
    return outcomes.cases / expected if expected and not outcomes.problem else np.nan


def log_oe_influence(risk: Floats, outcomes: IPCWOutcomes) -> Floats:
    """The influence function of log(O/E): a person's share of O, less their share of E."""
    expected = outcomes.sampling * risk
    return (
        outcomes.with_censoring(outcomes.case_weight) / outcomes.cases - expected / expected.sum()
    )


METRIC = Metric(
    "oe_ratio",
    "Observed / expected",
    "Above 1, the predicted risks are too low.",
    "McLernon et al. 2023",
    lambda risk, now: oe_ratio(risk, now.outcomes),
    influence=lambda risk, now: log_oe_influence(risk, now.outcomes) * oe_ratio(risk, now.outcomes),
    scale="log",
    ideal=1,
    place=3,
)
