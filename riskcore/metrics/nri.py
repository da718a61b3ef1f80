"""The continuous net reclassification improvement (NRI), with IPCW."""

from typing import NamedTuple

import numpy as np

from riskcore.core.arrays import Floats, Ints, compiled
from riskcore.metrics.catalog import Metric, Scoring
from riskcore.metrics.ipcw import IPCWOutcomes


class Improvement(NamedTuple):
    """Each part is positive when the new risks are the better ones."""

    events: float
    nonevents: float

    @property
    def total(self) -> float:
        return self.events + self.nonevents


def improvement(change: Floats, outcomes: IPCWOutcomes) -> Improvement:
    """The mean rise among cases, and the mean fall among controls."""
    if outcomes.problem:
        return Improvement(np.nan, np.nan)
    return Improvement(
        float(outcomes.case_weight @ change) / outcomes.cases,
        0.0 - float(outcomes.control_weight @ change) / outcomes.controls,
    )


def direction(old: Floats | Ints, new: Floats | Ints) -> Floats:
    """1 where the risk rose and -1 where it fell, by more than round-off."""
    return _signs(np.subtract(new, old, dtype=float))


@compiled
def _signs(change: Floats) -> Floats:
    for i in range(len(change)):
        change[i] = 1.0 * (change[i] > 1e-12) - 1.0 * (change[i] < -1e-12)
    return change


def nri(old: Floats | Ints, new: Floats | Ints, outcomes: IPCWOutcomes) -> Improvement:
    """Continuous net reclassification improvement; the total lies between -2 and 2.

    NRI = P(up | case) - P(down | case) + P(down | control) - P(up | control), the category-free
    form of Pencina, D'Agostino and Steyerberg (2011), here with IPCW weights. Positive favours
    `new`. A change within 1e-12 is neither up nor down.
    """
    return improvement(direction(old, new), outcomes)


def _with_parts(old: Floats, new: Floats, now: Scoring) -> tuple[float, ...]:
    found = nri(old, new, now.outcomes)
    return found.total, *found


METRIC = Metric(
    "nri",
    "NRI",
    "The net share of people whose risk moves the right way, however little (-2 to 2). "
    "Refitting alone can lift it.",
    "Pencina, D'Agostino and Steyerberg 2011",
    _with_parts,
    "paired",
    limits=(-2, 2),
    digits=2,
    parts={"nri_events": "NRI among events", "nri_nonevents": "NRI among non-events"},
    place=5,
)
