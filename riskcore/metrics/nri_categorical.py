"""The NRI between risk categories, with IPCW."""

import numpy as np

from riskcore.core.arrays import Floats, Ints
from riskcore.metrics.catalog import Metric, Scoring
from riskcore.metrics.ipcw import IPCWOutcomes
from riskcore.metrics.nri import nri


def category(risk: Floats, cuts: Floats) -> Ints:
    """The risk category, from 0. A risk equal to a cut is in the higher one."""
    return (risk >= cuts[:, None]).sum(axis=0)


def reclassification(old: Floats, new: Floats, outcomes: IPCWOutcomes, cuts: Floats) -> Floats:
    """Weighted people by [control or case, old category, new category]."""
    k = len(cuts) + 1
    cell = (outcomes.case * k + category(old, cuts)) * k + category(new, cuts)
    return np.bincount(cell, outcomes.weight, 2 * k * k).reshape(2, k, k).astype(float)


def nri_categorical(old: Floats, new: Floats, now: Scoring) -> float:
    """The NRI where up and down are moves between risk categories (Pencina et al. 2008).

    NRI = P(up | case) - P(down | case) + P(down | control) - P(up | control). A move counts once,
    however many cuts it crosses. Positive favours `new`.
    """
    return nri(category(old, now.cuts), category(new, now.cuts), now.outcomes).total


METRIC = Metric(
    "nri_categorical",
    "Categorical NRI",
    "The net share of people who move to a better risk category.",
    "Pencina et al. 2008",
    nri_categorical,
    "paired",
    detail_of="nri",
    place=8,
)
