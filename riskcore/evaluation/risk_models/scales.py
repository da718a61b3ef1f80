"""A scale on which a skewed marker is about symmetric. No outcome has a say in it."""

from typing import NamedTuple

import numpy as np

from riskcore.core.arrays import Floats

_SKEWED = 1.0  # the third standardised moment
_SHIFTS = np.array([1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3])  # in distances from edge to median
_MOST_VALUES = 20_000


class LogScale(NamedTuple):
    """log(sign x + shift), for a long tail to the right (sign 1) or to the left (-1)."""

    sign: int
    shift: float
    floor: float  # of the argument, for a later value beyond all those at entry

    def __call__(self, values: Floats) -> Floats:
        return np.log(np.maximum(self.sign * values + self.shift, self.floor))

    def name(self, marker: str) -> str:
        if self.sign < 0:
            return f"log({self.shift:g} - {marker})"
        return f"log({marker}{f' + {self.shift:g}' * (self.shift != 0)})".replace("+ -", "- ")


def log_scale(at_entry: Floats) -> LogScale | None:
    """The shifted logarithm (Box and Cox 1964) that leaves least skewness, if it halves it."""
    values = at_entry[~np.isnan(at_entry)]
    if len(values) < 30 or not abs(skewness := _skewness(values)) > _SKEWED:
        return None
    sign = 1 if skewness > 0 else -1
    values = np.sort(sign * values)[:: -(-len(values) // _MOST_VALUES)]
    if len(distinct := np.unique(values)) < 10:
        return None
    edge, body = values[0], np.median(distinct) - values[0]
    # Round shifts are easier to read, and give away nobody's value.
    digits = 1 - np.floor(np.log10(body * _SHIFTS)).astype(int)
    shifts = [round(body * s - edge, int(d) - 1) for s, d in zip(_SHIFTS, digits, strict=True)]
    scales = [
        LogScale(sign, float(s) + 0.0, float(edge + s) / 2) for s in (0.0, *shifts) if edge + s > 0
    ]
    left = [abs(_skewness(scale(sign * values))) - 0.5 * (scale.shift == 0) for scale in scales]
    return scales[int(np.argmin(left))] if min(left, default=np.inf) < abs(skewness) / 2 else None


def _skewness(values: Floats) -> float:
    apart = values - values.mean()
    squares = apart * apart
    return float(squares @ apart / len(apart) / max(squares.mean() ** 1.5, 1e-300))
