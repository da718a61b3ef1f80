"""The integrated discrimination improvement (IDI), with IPCW."""

from riskcore.core.arrays import Floats
from riskcore.metrics.ipcw import IPCWOutcomes
from riskcore.metrics.nri import improvement


def idi(old: Floats, new: Floats, outcomes: IPCWOutcomes) -> float:
    """Integrated discrimination improvement."""
    return improvement(new - old, outcomes).total
