"""Observed over expected events, with IPCW."""

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.metrics.ipcw import IPCWOutcomes


def oe_ratio(risk: Floats, outcomes: IPCWOutcomes) -> float:
    """Observed over expected events: above 1, the risks are too low."""
    expected = float(outcomes.sampling @ risk)
    return outcomes.cases / expected if expected and not outcomes.problem else np.nan


def log_oe_influence(risk: Floats, outcomes: IPCWOutcomes) -> Floats:
    expected = outcomes.sampling * risk
    return (
        outcomes.with_censoring(outcomes.case_weight) / outcomes.cases - expected / expected.sum()
    )
