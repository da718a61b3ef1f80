"""The Brier score, with IPCW."""

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.metrics.ipcw import IPCWOutcomes


def brier(risk: Floats, outcomes: IPCWOutcomes) -> float:
    """The mean squared distance between risk and outcome."""
    if outcomes.problem:
        return np.nan
    return float(outcomes.weight @ (outcomes.case - risk) ** 2 / outcomes.total)


def brier_influence(risk: Floats, outcomes: IPCWOutcomes) -> Floats:
    share = outcomes.with_censoring(outcomes.weight * (outcomes.case - risk) ** 2)
    return (share - outcomes.sampling * brier(risk, outcomes)) / outcomes.total
