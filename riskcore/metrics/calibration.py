"""Predicted against observed risk in groups, with IPCW."""

from typing import NamedTuple

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.metrics.ipcw import IPCWOutcomes


class CalibrationGroups(NamedTuple):
    people: Floats
    predicted: Floats
    observed: Floats
    se: Floats  # of `observed`


def calibration_groups(risk: Floats, outcomes: IPCWOutcomes, groups: int = 10) -> CalibrationGroups:
    """Predicted and observed risk in groups cut at quantiles of risk, closed on the right.

    The points of a calibration plot. In a group, observed = sum w case / sum w with IPCW weights w.
    Its standard error, sqrt(sum w^2 (case - observed)^2) / sum w, takes the weights as known.
    """
    risk, sampling, weight, case = (
        own[outcomes.counted] for own in (risk, outcomes.sampling, outcomes.weight, outcomes.case)
    )
    cuts = np.unique(np.quantile(risk, np.arange(1, groups) / groups))
    _, group = np.unique(np.searchsorted(cuts, risk), return_inverse=True)
    people = np.bincount(group, sampling).astype(float)
    known = np.bincount(group, weight)
    known = np.where(known > 0, known, np.nan)
    observed = np.bincount(group, weight * case) / known
    squares = np.bincount(group, (weight * (case - observed[group])) ** 2)
    predicted = np.bincount(group, sampling * risk) / people
    return CalibrationGroups(people, predicted, observed, np.sqrt(squares) / known)
