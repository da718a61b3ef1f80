"""Which schedule is the cheapest that is enough, or that the evidence cannot tell.

A test of non-inferiority against every rival (an intersection-union test, Berger 1982). A schedule
is enough if the upper limit of its average loss over the window is under the margin, and so is
its estimated loss in each half of the window.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from riskcore.core.arrays import Bools, Floats, Ints
from riskcore.core.cohort import SAME_TIME
from riskcore.evaluation.evidence import HALF_ROWS, WINDOW, Evidence
from riskcore.evaluation.window import HALVES
from riskcore.metrics.influence import Z95

FEWEST_EVENTS = 20  # over the window
FEW_ATTENDED = 0.5
MUCH_BENEFIT = 0.1, 0.0005  # of a rival's net benefit, and per person
_FLATTERED = 1.25  # times as stale over the window as at the typed landmarks


class Diluted(NamedTuple):
    """A loss that is small because the evidence saw only a share of what is skipped."""

    share: float
    loss: float  # scaled up to the whole
    upper: float


class LostBenefit(NamedTuple):
    threshold: float
    rival: int
    per_person: float
    share: float


@dataclass(frozen=True, eq=False)
class Verdict:
    """Arrays are by schedule. A loss is in AUC, against the rival that makes it largest."""

    evidence: Evidence
    best: int | None  # by average AUC; None if nothing could be judged
    loss: Floats
    lower: Floats
    upper: Floats
    worst_loss: Floats  # over the halves of the window
    worst_period: Ints
    passes: Bools
    fails: Bools

    @property
    def margin(self) -> float:
        return self.evidence.evaluation.margin

    @cached_property
    def by_cost(self) -> list[int]:
        """The listed schedules, cheapest first; among equals, the best."""
        planned = self.evidence.planned
        return [int(s) for s in np.lexsort([self.loss, planned.cost]) if planned.listed[s]]

    @property
    def dearest(self) -> int:
        cost = self.evidence.planned.cost
        return max(self.by_cost, key=lambda s: cost[s])

    @cached_property
    def undecided(self) -> list[int]:
        """Those cheaper than any that passes, which neither pass nor fail."""
        cost = self.evidence.planned.cost
        if self.best is None:
            return []
        if unfitted := [s for s in self.by_cost if np.isnan(self.loss[s])]:
            return unfitted  # it might have been the best
        bar = min((cost[s] for s in self.by_cost if self.passes[s]), default=np.inf)
        open_ = [s for s in self.by_cost if cost[s] < bar and not self.fails[s]]
        return [s for s in open_ if cost[s] < cost[self.dearest]] or open_

    @cached_property
    def recommended(self) -> int | None:
        """The best schedule is not recommended merely for want of evidence on cheaper ones.

        They must surely lose something, and the margin or more by the estimates.
        """
        passing = [s for s in self.by_cost if self.passes[s]]
        behind = self.likeliest == self.best and (self.lower[self.undecided] > 0).all()
        if not passing or (self.undecided and passing == [self.best] and not behind):
            return None
        return None if np.isnan(self.loss[self.by_cost]).any() or self.untried else passing[0]

    @property
    def likeliest(self) -> int | None:
        """The cheapest that is enough on the estimates alone."""
        within = np.fmax(self.loss, self.worst_loss) < self.margin
        return next((s for s in self.by_cost if within[s]), self.best)

    @property
    def conclusive(self) -> bool:
        diluted = (own.upper >= self.margin for own in (self.few_attended, self.flattered) if own)
        return self.recommended is not None and not self.undecided and not any(diluted)

    @property
    def summary(self) -> dict[str, str | bool | None]:
        name = None if self.recommended is None else self.evidence.planned.names[self.recommended]
        return {"recommended": name, "conclusive": self.conclusive}

    @cached_property
    def in_time(self) -> Bools:
        """The waves that some scored prediction could use."""
        evaluation = self.evidence.evaluation
        last = np.array(evaluation.landmarks)[evaluation.periods[WINDOW] > 0][-1]
        return self.evidence.planned.waves <= last + SAME_TIME

    @property
    def untried(self) -> bool:
        """Whether there are repeat visits, and all come too late to be put to the test."""
        planned = self.evidence.planned
        repeats = planned.at_waves.any(axis=0) & (planned.waves > 0)
        too_late = repeats.any() and not (repeats & self.in_time).any()
        return bool(too_late) and not self._worth_known

    @property
    def _worth_known(self) -> bool:
        return len(self.evidence.auc.mean) > HALF_ROWS.stop

    @cached_property
    def few_attended(self) -> Diluted | None:
        """If few came to the visits that the recommended schedule skips."""
        planned, s = self.evidence.planned, self.recommended
        if s is None:
            return None
        skipped = (planned.skipped(s, rival) & self.in_time for rival in self.by_cost)
        share = min((planned.attendance[own].mean() for own in skipped if own.any()), default=1)
        return self._diluted(s, share) if share < FEW_ATTENDED else None

    @cached_property
    def flattered(self) -> Diluted | None:
        """If typed landmarks miss the times at which the recommended schedule is stale."""
        planned, evaluation, s = self.evidence.planned, self.evidence.evaluation, self.recommended
        if s is None or evaluation.spans:
            return None
        start, stop = evaluation.window
        always = start + (stop - start) * np.arange(0.5, 997) / 997  # a prime fits no rhythm
        shares = [
            max(planned.staleness(s, rival, np.array(evaluation.landmarks)), 0) / stale
            for rival in self.by_cost
            if planned.cost[rival] > planned.cost[s]
            and (stale := planned.staleness(s, rival, always)) > 0.01 * (stop - start)
        ]
        share = min(shares, default=1)
        return self._diluted(s, share) if share * _FLATTERED < 1 else None

    def _diluted(self, s: int, share: float) -> Diluted:
        """A small gain in AUC grows about in step with the share of predictions that it helps."""
        if share < 0.01:
            return Diluted(share, np.nan, np.inf)
        return Diluted(share, float(self.loss[s] / share), float(self.upper[s] / share))

    @cached_property
    def lost_benefit(self) -> LostBenefit | None:
        """The largest share of a dearer rival's net benefit that it surely loses."""
        evidence, s, found = self.evidence, self.recommended, []
        cost = evidence.planned.cost
        if s is None or evidence.benefit is None or cost[s] == cost[self.dearest]:
            return None
        benefit = evidence.benefit()
        lead, se = benefit.behind()
        for at, threshold in enumerate(evidence.evaluation.thresholds):
            for rival in (rival for rival in self.by_cost if cost[rival] > cost[s]):
                lost, whole = lead[at, s, rival], benefit.mean[at, rival]
                much = max(MUCH_BENEFIT[0] * whole, MUCH_BENEFIT[1])
                if lost > max(Z95 * se[at, s, rival], much) and whole > 0:
                    found.append(LostBenefit(threshold, rival, float(lost), float(lost / whole)))
        return max(found, key=lambda lost: lost.share, default=None)


def noninferiority_verdict(evidence: Evidence) -> Verdict:
    """A loss's 95% limits are the largest against any rival, so the best by luck is not spared."""
    planned, margin = evidence.planned, evidence.evaluation.margin
    behind, se = evidence.auc.behind()
    rivals = planned.listed & np.isfinite(se[WINDOW].diagonal() + evidence.auc.mean[WINDOW])
    if not rivals.any() or evidence.events < FEWEST_EVENTS:
        blank, never = np.full(len(rivals), np.nan), np.zeros(len(rivals), dtype=bool)
        return Verdict(evidence, None, blank, blank, blank, blank, 0 * never, never, never)
    behind, se = behind[:, :, rivals], se[:, :, rivals]

    def limit(side: int, risk: float) -> Floats:
        return (behind + side * stdtrit(evidence.df, 1 - risk) * se).max(axis=2)

    loss, upper = behind.max(axis=2), limit(1, 0.025)[WINDOW]
    lower = limit(-1, 0.025)[WINDOW]
    counts = np.isfinite(loss)  # by period and schedule
    counts[HALF_ROWS.stop :, np.arange(len(rivals)) != planned.reference] = False
    parts, sure = (
        np.where(counts, own, -np.inf)[1:] for own in (loss, limit(-1, 0.025 / len(HALVES)))
    )
    worst = np.where(counts[1:].any(axis=0), parts.max(axis=0), np.nan)

    passes = (upper < margin) & ~(worst >= margin)
    fails = (lower >= margin) | (sure.max(axis=0) >= margin)
    if evidence.unseen:  # such a marker might yet make the case for any visit that is skipped
        for s in range(len(rivals)):
            passes[s] &= not any(planned.skipped(s, int(r)).any() for r in np.flatnonzero(rivals))
    best = int(np.where(rivals, loss[WINDOW], np.inf).argmin())
    period = parts.argmax(axis=0) + 1
    return Verdict(evidence, best, loss[WINDOW], lower, upper, worst, period, passes, fails)
