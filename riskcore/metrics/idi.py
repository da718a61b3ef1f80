"""The integrated discrimination improvement (IDI), with IPCW."""

from riskcore.core.arrays import Floats
from riskcore.metrics.catalog import Metric
from riskcore.metrics.ipcw import IPCWOutcomes
from riskcore.metrics.nri import improvement


def idi(old: Floats, new: Floats, outcomes: IPCWOutcomes) -> float:
    """Integrated discrimination improvement (Pencina et al. 2008); positive favours `new`.

    IDI = mean(new - old | case) - mean(new - old | control), the means with IPCW weights. It is the
    change in the discrimination slope, in units of risk.
    """
    return improvement(new - old, outcomes).total


METRIC = Metric(
    "idi",
    "IDI",
    "How much further apart the risks of people with and without the event lie.",
    "Pencina et al. 2008",
    lambda old, new, now: idi(old, new, now.outcomes),
    "paired",
    place=6,
)
