"""Harrell's C, the concordance index (Harrell et al. 1982), and its standard error, in n log n."""

from dataclasses import dataclass

import numpy as np

from riskcore.core.arrays import Bools, Floats, Ints, compiled


@compiled
def _earlier(key: Ints, rank: Ints, weight: Floats, asks: Bools) -> tuple[Floats, Floats]:
    """For each row that asks: the weight of the rows in earlier runs of `key`, and the part of
    it with a lower rank, ties counting one half. The ranks are held in a Fenwick tree."""
    size = rank.max() + 1
    tree, tied = np.zeros(size + 1), np.zeros(size)
    lower, every = np.zeros(len(key)), np.zeros(len(key))
    total, entered = 0.0, 0
    for row in range(len(key)):
        while key[entered] != key[row]:
            if weight[entered] > 0:
                total += weight[entered]
                tied[rank[entered]] += weight[entered]
                node = rank[entered] + 1
                while node <= size:
                    tree[node] += weight[entered]
                    node += node & -node
            entered += 1
        if asks[row]:
            node = rank[row]
            below = tied[node] / 2
            while node > 0:
                below += tree[node]
                node -= node & -node
            lower[row], every[row] = below, total
    return lower, every


def members(strata: Ints | None, count: int) -> dict[int, Ints]:
    """The rows of each stratum that has any."""
    if strata is None:
        return {0: np.arange(count)}
    order = np.argsort(strata, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(strata[order])) + 1)
    return {int(strata[rows[0]]): rows for rows in groups}


@dataclass(frozen=True, eq=False)
class Concordance:
    """For each person, the weight of the usable pairs they are in, and of those in right order."""

    pairs: Floats
    right: Floats

    @property
    def estimate(self) -> float:
        """NaN when no pair is usable."""
        total = self.pairs.sum()
        return float(self.right.sum() / total) if total else np.nan

    @property
    def influence(self) -> Floats:
        """The infinitesimal jackknife: the squares sum to the variance."""
        return 2 * (self.right - self.estimate * self.pairs) / (self.pairs.sum() or np.nan)

    @property
    def se(self) -> float:
        return float(np.linalg.norm(self.influence))

    def among(self, rows: Ints) -> "Concordance":
        """One stratum's own C."""
        return Concordance(self.pairs[rows], self.right[rows])


def harrell_c(
    score: Floats,
    time: Floats,
    event: Bools,
    strata: Ints | None = None,
    weight: Floats | None = None,
    until: float = np.inf,
) -> Concordance:
    """Chance that, of two people in one stratum, the one with the earlier event scores higher.

    A pair is usable when the shorter time is an event at or before `until`. An event comes before a
    censoring at the same time; two events at one time are no pair. Tied scores count one half.
    These are the conventions of R's survival::concordance.

    C = (concordant + tied in score / 2) / usable pairs, where a pair weighs w_i w_j.
    """
    weight = np.ones(len(time)) if weight is None else weight
    # Times are not negative, so their bits sort as they do and leave room for the event flag.
    keys = (np.ascontiguousarray(time, dtype=float).view(np.uint64) << np.uint64(1)) | ~event
    pairs, right = np.zeros(len(time)), np.zeros(len(time))
    for rows in members(strata, len(time)).values():
        rows = rows[np.argsort(keys[rows])]
        key, w, counts = keys[rows], weight[rows], event[rows] & (time[rows] <= until)
        rank = np.unique(score[rows], return_inverse=True)[1]
        higher, before = _earlier(key, rank.max() - rank, w * counts, np.ones_like(counts))
        lower, after = _earlier(
            key[::-1].copy(), rank[::-1].copy(), w[::-1].copy(), counts[::-1].copy()
        )
        pairs[rows] = w * (before + after[::-1])
        right[rows] = w * (higher + lower[::-1])
    return Concordance(pairs, right)
