"""Who is at risk at each event time, in counting-process form (Andersen and Gill 1982).

Row i is in the risk set at t if start_i < t <= stop_i. So a row censored at an event time is in it,
and one that enters then (left truncation) is not.
"""

import numpy as np

from riskcore.core.arrays import Bools, Floats, Ints, compiled

_BATCH = 512  # times searched for at once, whose places stay in the processor's cache


class RiskSets:
    """Row i is at risk on (start, stop], which is the slots (enter[i], leave[i]].

    A slot is an event time of a stratum. Each stratum opens with an empty slot, at `opens`.
    `strata` are integers from 0. Build once, then refit with any columns or weights.

    `blocks` are the bounds of runs of rows that may have coefficients of their own. Each block
    owns an equal run of the strata.
    """

    def __init__(
        self,
        start: Floats | float,
        stop: Floats,
        event: Bools,
        strata: Ints | None = None,
        n_strata: int | None = None,
        blocks: Ints | None = None,
    ) -> None:
        self.event = event
        times = stop[event]
        own = np.zeros(len(times), np.intp) if strata is None else strata[event]
        order = np.lexsort([times, own])
        times, own = times[order], own[order]
        new = (np.diff(times, prepend=-np.inf) != 0) | (np.diff(own, prepend=-1) != 0)
        times, own = times[new], own[new]
        each = np.arange(1 + (1 if strata is None else n_strata or strata.max() + 1))
        self.opens = each + np.searchsorted(own, each)  # and last, the number of slots
        self.time = np.full(self.opens[-1], -np.inf)
        self.time[np.arange(len(times)) + own + 1] = times
        self.is_opening = self.time == -np.inf
        self.leave = self.slot(stop, strata)
        self.enter = self.slot(np.broadcast_to(start, stop.shape), strata)
        self.blocks = np.array([0, len(stop)]) if blocks is None else blocks
        self.block_slots = self.opens[:: each[-1] // (len(self.blocks) - 1)].copy()

    def slot(self, time: Floats | float, strata: Ints | None = None) -> Ints:
        """The last slot at or before each time."""
        pair = np.broadcast(time, 0 if strata is None else strata)
        times, found = np.empty(pair.shape), np.empty(pair.shape, np.intp)
        times[...], found[...] = time, 0 if strata is None else strata
        _find_slots(self.time, self.opens, times.ravel(), found.ravel())
        return found

    def running_total(self, jumps: Floats) -> tuple[Floats, Floats]:
        """Over the slots, starting afresh in each stratum; and its round-off, with which a small
        difference of large totals stays exact."""
        return _running_total(jumps, self.is_opening)

    def accumulate(self, jumps: Floats) -> Floats:
        return np.add(*self.running_total(jumps))


@compiled
def _find_slots(slot_time: Floats, opens: Ints, time: Floats, found: Ints) -> None:
    """`found` comes in holding each time's stratum."""
    one, widest = np.uint64(1), np.uint64(np.max(opens[1:] - opens[:-1]))
    who, low, high = np.empty((3, _BATCH), np.uint64)
    for first in range(0, len(time), _BATCH):
        count = 0
        for i in range(first, min(first + _BATCH, len(time))):
            opening, last = np.uint64(opens[found[i]]), np.uint64(opens[found[i] + 1] - 1)
            late, early = time[i] >= slot_time[last], time[i] < slot_time[min(opening + one, last)]
            found[i] = last if late else opening
            who[count], low[count], high[count] = i, opening, last
            count += not (late | early)
        # A binary search for the rest, all in step and unsigned, leaves the processor no branch.
        left = widest
        while left > one:
            half = left >> one
            for k in range(count):
                low[k] += half * np.uint64(slot_time[min(low[k] + half, high[k])] <= time[who[k]])
            left -= half
        for k in range(count):
            found[who[k]] = low[k]


@compiled
def _running_total(jumps: Floats, restart: Bools) -> tuple[Floats, Floats]:
    high, low = np.zeros(len(jumps)), np.zeros(len(jumps))
    for t in range(1, len(jumps)):
        if not restart[t]:
            high[t] = high[t - 1] + jumps[t]
            added = high[t] - high[t - 1]
            low[t] = low[t - 1] + (high[t - 1] - (high[t] - added)) + (jumps[t] - added)
    return high, low
