"""The Brier score, with IPCW."""

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.metrics.catalog import Metric
from riskcore.metrics.ipcw import IPCWOutcomes


def brier(risk: Floats, outcomes: IPCWOutcomes) -> float:
    """The mean squared distance between risk and outcome; lower is better.

    Brier = sum w (case - risk)^2 / n, with IPCW weights w and n the sum of the sampling weights
    (Graf et al. 1999; Gerds and Schumacher 2006).
    """
    if outcomes.problem:
        return np.nan
    return float(outcomes.weight @ (outcomes.case - risk) ** 2 / outcomes.total)


def brier_influence(risk: Floats, outcomes: IPCWOutcomes) -> Floats:
    """The influence function: (w (case - risk)^2 + the part through G - sampling * Brier) / n."""
    share = outcomes.with_censoring(outcomes.weight * (outcomes.case - risk) ** 2)
    return (share - outcomes.sampling * brier(risk, outcomes)) / outcomes.total


METRIC = Metric(
    "brier",
    "Brier score",
    "The mean squared error of the risks: lower is better.",
    "Graf et al. 1999; Gerds and Schumacher 2006",
    lambda risk, now: brier(risk, now.outcomes),
    influence=lambda risk, now: brier_influence(risk, now.outcomes),
    limits=(0, 1),
    digits=4,
    difference="Change in Brier score",
    place=2,
)
