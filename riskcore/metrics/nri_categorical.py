"""The NRI between risk categories, with IPCW."""

import numpy as np

from riskcore.core.arrays import Floats, Ints
from riskcore.metrics.ipcw import IPCWOutcomes


def category(risk: Floats, cuts: Floats) -> Ints:
    """The risk category, from 0. A risk equal to a cut is in the higher one."""
    return (risk >= cuts[:, None]).sum(axis=0)


def reclassification(old: Floats, new: Floats, outcomes: IPCWOutcomes, cuts: Floats) -> Floats:
    """Weighted people by [control or case, old category, new category]."""
    k = len(cuts) + 1
    cell = (outcomes.case * k + category(old, cuts)) * k + category(new, cuts)
    return np.bincount(cell, outcomes.weight, 2 * k * k).reshape(2, k, k).astype(float)
