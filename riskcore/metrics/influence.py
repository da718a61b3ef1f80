"""Standard errors from influence functions.

An `_influence` function gives each person's first-order effect on its estimate, with the risks
held fixed. Influences subtract and average like the estimates, so `standard_error` serves any
paired difference.
"""

import numpy as np

from riskcore.core.arrays import Floats

Z95 = 1.959963984540054


def influence_covariance(influence: Floats) -> Floats:
    """Of the estimates whose influences are the rows: n / (n - 1) sum IF_i IF_i' over people.

    Influences are on the scale of the estimate, already divided by n.
    """
    people = influence.shape[-1]
    return influence @ influence.T * (people / (people - 1) if people > 1 else np.nan)


def standard_error(influence: Floats) -> float:
    return float(np.sqrt(influence_covariance(influence)))
