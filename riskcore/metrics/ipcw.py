"""What happened by the horizon, with inverse probability of censoring weights (IPCW).

    w = sampling / G(T-)        an event of either kind at T <= horizon
    w = sampling / G(horizon)   followed beyond the horizon
    w = 0                       censored at or before the horizon

G is the reverse Kaplan-Meier curve: the chance of staying uncensored (Graf et al. 1999; Gerds and
Schumacher 2006).
"""

from functools import cached_property

import numpy as np

from riskcore.core.arrays import Bools, Floats, Ints, compiled
from riskcore.core.cohort import CENSORED, EVENT

# Under both, the few who outlive the horizon would each stand in for too many of the censored.
FEWEST_LEFT, LEAST_SHARE = 20, 0.1


class IPCWOutcomes:
    """Cases had the event at or before the horizon; the rest, competing events too, are controls.

    Someone censored at or before the horizon has weight 0, and the others 1/G: G just before
    their time, or at the horizon if they outlive it. `sampling` holds sampling weights or
    bootstrap counts.

    Each `group` has its own G, as pooled studies each end in their own way. One that ends before
    the horizon has too few to stand in for its censored, and is not `counted`.
    """

    def __init__(
        self,
        time: Floats,
        status: Ints,
        horizon: float,
        sampling: Floats | None = None,
        group: Ints | None = None,
    ) -> None:
        self.within = time <= horizon
        self.censored = self.within & (status == CENSORED)
        self.weight = self.sampling = np.ones(len(time)) if sampling is None else sampling
        self.counted: Bools | slice = slice(None)
        self._curve: _Censoring | None = None
        if self.censored.any():
            group = np.zeros(len(time), np.intp) if group is None else group
            self._curve = curve = _Censoring(time, self.within, self.censored, self.sampling, group)
            if curve.followed.any() and curve.ended.any():
                self.counted = counted = ~curve.ended[group]
                self.within, self.censored = self.within & counted, self.censored & counted
                self.sampling = self.sampling * counted
            self.weight = self.sampling * curve.inverse * ~self.censored
        self.total = float(self.sampling.sum())
        self.case = self.within & (status == EVENT)
        self.case_rows = self.case.nonzero()[0]
        self.case_weight = self.weight * self.case
        self.control_weight = self.weight - self.case_weight
        self.cases = float(self.case_weight.sum())
        self.controls = float(self.control_weight.sum())

    @classmethod
    def binary(cls, event: Ints, sampling: Floats | None = None) -> "IPCWOutcomes":
        """Outcomes that are all known: `event` is 1 or 0."""
        return cls(np.where(event == EVENT, 0.0, 2.0), event, 1.0, sampling)

    @cached_property
    def problem(self) -> str | None:
        """Why no score can be estimated, if so."""
        if self.cases == 0:
            return "No event falls within the horizon. Check the time unit, or look further ahead."
        if self.controls == 0 or (self._curve and not self._curve.followed.any()):
            return (
                "Nobody is followed beyond the horizon, or too few to go by. Choose a shorter one."
            )
        return None

    @property
    def observed_risk(self) -> float:
        """The Aalen-Johansen cumulative incidence; without competing events, 1 - Kaplan-Meier.

        In its IPCW form, sum w case / sum sampling (Aalen and Johansen 1978). With several groups
        it is the mean of their own estimates, weighted by size.
        """
        return self.cases / self.total

    def with_censoring(self, share: Floats) -> Floats:
        """Add to each person's share of a weighted sum the part that acts through G."""
        if self._curve is None:
            return share
        return share + self.sampling * self._curve.effect(share)


class _Censoring:
    """G, the Kaplan-Meier curve of staying uncensored. Events at a tied time leave first.

    Each group has a run of slots: one for each time of censoring, and a last for the horizon.

    G(t) = product over censoring times u <= t of (1 - censored(u) / at risk(u)) (Kaplan and Meier
    1958).
    """

    def __init__(
        self, time: Floats, within: Bools, censored: Bools, sampling: Floats, group: Ints
    ) -> None:
        groups, stride = np.arange(group.max() + 1), time[within].max() + 1
        in_line = time[within] + stride * group[within]  # one group's times after another's
        times = np.unique(in_line[censored[within]])
        ends = np.searchsorted(times, stride * (groups + 1)) + groups
        self._censored, self._slot = censored, ends[group]  # the first not come through
        self._slot[within] = np.searchsorted(times, in_line) + group[within]
        self._is_end = np.zeros(ends[-1] + 1, dtype=bool)
        self._is_end[ends] = True
        lost = self._by_slot(sampling * censored)
        self._exposed = lost + self._beyond(sampling)
        self._exposed[self._exposed == 0] = np.inf
        self._rate = lost / self._exposed
        with np.errstate(divide="ignore"):
            G = np.exp(_sum_before(np.log1p(-self._rate), self._is_end))
        self.inverse = np.divide(1, G, out=np.zeros_like(G), where=G > 0)[self._slot]
        left = np.bincount(group, ~within)
        self.ended = (G[ends] == 0) | ((G[ends] < LEAST_SHARE) & (left < FEWEST_LEFT))
        self.followed = ~self.ended & (np.bincount(group, sampling) > 0)

    def effect(self, share: Floats) -> Floats:
        """How each person moves the sum of these shares by moving G.

        The censoring-martingale term of the influence function: the sum over censoring times u of
        dM_i(u) * (shares of those who came through u) / at risk(u).
        """
        handed_on = self._beyond(share) / self._exposed
        expected = _sum_before(handed_on * self._rate, self._is_end)
        return self._censored * handed_on[self._slot] - expected[self._slot + self._censored]

    def _by_slot(self, values: Floats) -> Floats:
        return np.bincount(self._slot, values, len(self._is_end)).astype(float, copy=False)

    def _beyond(self, values: Floats) -> Floats:
        """For each slot, the sum over those who came through it."""
        is_first = np.append(True, self._is_end[:-1])
        return _sum_before(self._by_slot(values)[::-1].copy(), is_first[::-1].copy())[::-1]


@compiled
def _sum_before(values: Floats, is_end: Bools) -> Floats:
    """Of the earlier values in the same run."""
    total = np.zeros(len(values))
    for at in range(1, len(values)):
        if not is_end[at - 1]:
            total[at] = total[at - 1] + values[at - 1]
    return total
