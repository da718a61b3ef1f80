"""Royston and Sauerbrei's D: the log hazard ratio between the upper and lower half of risk."""

import numpy as np
from scipy.special import ndtri

from riskcore.core.arrays import Floats

KAPPA = np.sqrt(8 / np.pi)  # the gap between the means of a standard normal's two halves


def rankits(score: Floats, weight: Floats) -> Floats:
    """Blom's normal scores over kappa, averaged within ties. D is their Cox coefficient.

    rankit = Phi^-1((rank - 3/8) / (n + 1/4)) / kappa, with kappa = sqrt(8 / pi) (Royston and
    Sauerbrei 2004). A higher score is a higher risk, and a higher D is better.
    """
    order = np.argsort(score)
    share = weight[order] / weight.mean()
    normal = ndtri((share.cumsum() - share / 2 + 1 / 8) / (len(score) + 1 / 4))
    tie = np.cumsum(np.diff(score[order], prepend=score[order[0]]) > 0)
    scaled = np.empty(len(score))
    scaled[order] = (np.bincount(tie, share * normal) / np.bincount(tie, share))[tie] / KAPPA
    return scaled


def explained_by_d(d: Floats) -> Floats:
    """The R² that goes with D; 0 where D is negative.

    R² = (D / kappa)^2 / (pi^2 / 6 + (D / kappa)^2) (Royston and Sauerbrei 2004).
    """
    variance = (np.maximum(d, 0) / KAPPA) ** 2
    return variance / (np.pi**2 / 6 + variance)
