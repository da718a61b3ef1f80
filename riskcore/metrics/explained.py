"""Schemper and Henderson's V: the share of the inaccuracy in predicting who is still free of the
event that a model removes, averaged over event times.

The definition sums over every person at every event time. Here the risk scores are moved onto an
even grid by Lagrange interpolation, and only the grid is followed through time. That is linear in
the size of the cohort, and agrees with the full sum to about 1e-9.
"""

from dataclasses import dataclass

import numpy as np

from riskcore.core.arrays import Bools, Floats, Ints, compiled
from riskcore.metrics.concordance import members

SPACING = 0.08  # of the grid, in log hazard
NODES = 6  # that share one person


@compiled
def _inaccuracy(
    ends: Ints, jump: Floats, score: Floats, event: Bools, weight: Floats, hazard: Floats
) -> Floats:
    """Summed inaccuracy after each distinct time. People are sorted by time, those of time k
    end before row `ends[k]`, and the baseline hazard rises there by `jump[k]` to `hazard[k]`.

    With S a person's predicted survival, the inaccuracy is 1 - S while at risk, S after the event,
    and q + S - 2qS after censoring, q being the chance of having survived since.
    """
    low = score.min() - SPACING * (NODES // 2)
    rate = np.exp(low + SPACING * np.arange(int((score.max() - low) / SPACING) + NODES))
    first = np.empty(len(score), np.int64)
    share = np.ones((len(score), NODES))
    signed, since, both = np.zeros(len(rate)), np.zeros(len(rate)), np.zeros(len(rate))
    for i in range(len(score)):
        place = (score[i] - low) / SPACING
        first[i] = int(place) - (NODES // 2 - 1)
        for a in range(NODES):
            above, below = weight[i], 1.0
            for b in range(NODES):
                if b != a:
                    above *= place - first[i] - b
                    below *= a - b
            share[i, a] = above / below
            signed[first[i] + a] -= share[i, a]
    total, at_risk, row = np.zeros(len(ends)), weight.sum(), 0
    for k in range(len(ends)):
        if jump[k] > 0:
            for node in range(len(rate)):
                survives = np.exp(-jump[k] * rate[node])
                signed[node] *= survives
                since[node] *= survives
                both[node] *= survives * survives
        while row < ends[k]:
            survival = np.exp(-hazard[k] * np.exp(score[row]))
            at_risk -= weight[row]
            for a in range(NODES):
                node = first[row] + a
                signed[node] += 2 * survival * share[row, a]
                if not event[row]:
                    since[node] += share[row, a]
                    both[node] += survival * share[row, a]
            row += 1
        if jump[k] > 0:
            total[k] = at_risk + signed.sum() + since.sum() - 2 * both.sum()
    return total


@dataclass(frozen=True, eq=False)
class Inaccuracy:
    """One entry per stratum and distinct event time."""

    stratum: Ints
    time: Floats
    follow_up: Floats  # the longest in the stratum
    without: Floats  # mean inaccuracy of the Kaplan-Meier curve, times the time's weight
    with_model: Floats

    def v(self, until: float = np.inf, stratum: int | None = None) -> float:
        """V over the whole follow-up, or up to a time among the strata still running then.

        V grows with time, so a study that ended early would pull a later value down.

        V = 1 - sum a(t) M(t | X) / sum a(t) M(t) over event times t, where a is the time's weight
        and M the mean inaccuracy with the model and without (Schemper and Henderson 2000). Higher
        is better.
        """
        used = np.ones(len(self.time), dtype=bool) if stratum is None else self.stratum == stratum
        if np.isfinite(until):
            used &= (self.time <= until) & (self.follow_up >= until)
        without = self.without[used].sum()
        return float(1 - self.with_model[used].sum() / without) if without > 1e-9 else np.nan


def inaccuracy(
    score: Floats,
    hazard: Floats,
    time: Floats,
    event: Bools,
    strata: Ints | None = None,
    weight: Floats | None = None,
) -> Inaccuracy:
    """`hazard` is the baseline cumulative hazard, for a score of 0, at each person's own time.

    Everything is computed within strata. An event time weighs as its events divided by the
    right-continuous Kaplan-Meier curve of censoring.
    """
    weight = np.ones(len(time)) if weight is None else weight
    parts = [[np.empty(0)] * 5]
    for stratum, rows in members(strata, len(time)).items():
        if event[rows].any():
            rows = rows[np.argsort(time[rows])]
            own = _within(score[rows], hazard[rows], time[rows], event[rows], weight[rows])
            parts.append([np.full(len(own[0]), stratum), *own])
    strata_of, *columns = (np.concatenate(column) for column in zip(*parts, strict=True))
    return Inaccuracy(strata_of.astype(int), *columns)


def _within(
    score: Floats, hazard: Floats, time: Floats, event: Bools, weight: Floats
) -> list[Floats]:
    starts = np.flatnonzero(np.diff(time, prepend=-np.inf))
    ends = np.append(starts[1:], len(time))
    leaving, events = np.add.reduceat(weight, starts), np.add.reduceat(weight * event, starts)
    at_risk, happens = leaving[::-1].cumsum()[::-1], events > 0
    uncensored = np.cumprod(1 - (leaving - events) / at_risk)[happens]
    scale = events[happens] / uncensored / at_risk[0]

    def summed(score: Floats, hazard: Floats) -> Floats:
        jump = np.diff(hazard, prepend=0)
        return scale * _inaccuracy(ends, jump, score, event, weight, hazard)[happens]

    baseline = hazard[starts]
    # Beyond these scores survival is 1 throughout, or 0 at once: they would only widen the grid.
    least = np.diff(baseline, prepend=0)[happens].clip(1e-300).min()
    score = score.clip(np.log(1e-12 / baseline[-1]), np.log(50 / least))
    kaplan_meier = -np.cumsum(np.log((1 - events / at_risk).clip(1e-300)))
    moments = time[starts][happens]
    return [
        moments,
        np.full(len(moments), time[-1]),
        summed(np.zeros(len(time)), kaplan_meier),
        summed(score, baseline),
    ]
