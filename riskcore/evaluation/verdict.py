"""Which schedule to recommend, or that the evidence cannot tell."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from riskcore.core.arrays import Bools, Floats, Ints
from riskcore.core.cohort import SAME_TIME, Cohort
from riskcore.schedules.schedule import Schedule, quoted

JUDGED_EVENTS = 20  # a landmark with fewer does not count towards the verdict
NO_VERDICT: dict[str, str | bool | None] = {"recommended": None, "conclusive": False}


def first_difference(cohort: Cohort, schedules: Sequence[Schedule]) -> float:
    """When the schedules have parted in their timing; 0 if they differ in markers alone.

    That is once the wave is done: before their visits, people look alike under every schedule.
    A wave that few attend shows next to nothing, and is passed over.
    """
    thinned = [schedule.apply(cohort).markers for schedule in schedules]
    differs = np.zeros(len(cohort.time), dtype=bool)
    for marker in cohort.markers:
        missed = [np.isnan(markers[marker]) for markers in thinned if marker in markers]
        for other in missed[1:]:
            differs |= other != missed[0]
    if not len(waves := np.unique(cohort.wave[differs])):
        return 0.0
    attended = np.bincount(cohort.wave)[waves]
    return float(cohort.waves_done[waves[4 * attended >= attended.max()][0]])


def judged_landmarks(
    landmarks: Floats, parting: float, events: Floats | Ints, auc: Floats
) -> Bools:
    """From where the schedules part, with enough events and an AUC for each fitted schedule."""
    fitted = np.isfinite(auc).any(axis=1)
    scored = np.isfinite(auc[fitted]).all(axis=0) & fitted.any()
    return (landmarks >= parting - SAME_TIME) & (events >= JUDGED_EVENTS) & scored


@dataclass(frozen=True, eq=False)
class Verdict:
    names: Sequence[str]
    cost: Floats
    margin: float
    best: int | None  # by mean AUC; None if nothing could be judged
    loss: Floats  # mean AUC below the best's
    lower: Floats
    upper: Floats
    recommended: int | None
    undecided: Sequence[int]  # cheaper schedules whose loss may lie either side of the margin

    @property
    def conclusive(self) -> bool:
        return self.recommended is not None and not self.undecided

    @property
    def in_doubt(self) -> int:
        """The undecided schedule that comes nearest to passing."""
        return min(self.undecided, key=lambda s: self.upper[s] + (s == self.best))

    @property
    def summary(self) -> dict[str, str | bool | None]:
        name = None if self.recommended is None else self.names[self.recommended]
        return {"recommended": name, "conclusive": self.conclusive}

    def sentence(self, evidence: str = "This cohort", spent: str = "measurements") -> str:
        if self.best is None:
            return (
                f"{evidence} cannot tell: after the schedules part, no prediction time has "
                f"{JUDGED_EVENTS} events and a fitted model."
            )
        sentences = [] if self.recommended is None else [self._recommendation(spent)]
        if self.undecided:
            s = self.in_doubt
            loss = (
                f"it loses {self.loss[s]:.3f} in AUC, but the true loss could be anything from "
                f"{self.lower[s]:.3f} to {self.upper[s]:.3f}"
                if s != self.best
                else f"it scores best here, but could truly lose up to {self.upper[s]:.3f} in AUC"
            )
            if np.isnan(self.loss[s]):
                loss = "its model could not be fitted"
            sentences.append(
                f"{evidence} cannot tell whether {self._name(s)} would do: {loss}, "
                f"and your margin is {self.margin:g}."
            )
            cheaper = [s for s in np.argsort(-self.cost) if self.cost[s] < self.cost[self.best]]
            if ruled_out := [s for s in cheaper if self.lower[s] >= self.margin]:
                sentences.append(f"{self._name(ruled_out[0])} is not enough.")
        return " ".join(sentences) or f"{evidence} cannot tell which schedule is enough."

    def _name(self, s: int) -> str:
        return quoted(self.names[s])

    def _recommendation(self, spent: str) -> str:
        s = self.recommended or 0
        saving = 1 - self.cost[s] / self.cost.max() if self.cost.max() else 0.0
        if saving > 0:
            at_most = np.ceil(self.upper[s] * 1000) / 1000
            loses = f"loses at most {at_most:.3f}" if at_most else "loses nothing"
            against = self._name(int(self.cost.argmax()))
            return (
                f"{self._name(s)} is enough: on average it {loses} in AUC and saves "
                f"{saving:.0%} of the {spent} of {against}."
            )
        cheaper = np.flatnonzero(self.cost < self.cost[s])
        if self.undecided or not len(cheaper):
            return f"{self._name(s)} is within your margin of the best schedule."
        near = cheaper[self.loss[cheaper].argmin()]
        return (
            f"{self._name(s)} is needed: the next best, {self._name(near)}, loses "
            f"{self.loss[near]:.3f} in AUC (95% interval {self.lower[near]:.3f} to "
            f"{self.upper[near]:.3f}), more than your margin of {self.margin:g}."
        )


def allowance(difference: Floats, se: Floats) -> Floats:
    """Standard errors to add to the reach of a cross-validated difference that is near zero.

    A model that by bad luck failed to learn from the extra visits gives both a small difference
    and too small an error. The size was set by simulation; benchmarks/coverage.py checks it.
    """
    return 0.6 * np.exp(-0.5 * (difference / np.maximum(se, 1e-12)) ** 2)


def noninferiority_verdict(
    names: Sequence[str],
    cost: Floats,
    auc: Floats,
    covariance: Floats,
    margin: float,
    df: float = 1e9,
    cross_validated: bool = False,
) -> Verdict:
    """`auc` is each schedule's mean over the judged landmarks, with `covariance`.

    Both limits of a loss are the largest against any rival, so neither depends on which schedule
    happened to come out best. The upper limits share a 5% risk of a wrong recommendation; each
    gets at most a third of it.
    """
    known = np.isfinite(auc) & np.isfinite(covariance.diagonal())
    if not known.any():
        blank = np.full(len(names), np.nan)
        return Verdict(names, cost, margin, None, blank, blank, blank, None, ())
    variance = covariance.diagonal()
    se = np.sqrt(np.maximum(variance[:, None] + variance - 2 * covariance, 0))[:, known]
    behind = auc[known] - auc[:, None]
    loss = behind.max(axis=1)
    extra = allowance(behind, se) if cross_validated else 0
    rivals = max(known.sum() - 1, 1)
    upper = (behind + (stdtrit(df, 1 - 0.05 / max(rivals, 3)) + extra) * se).max(axis=1)
    lower = (behind - (stdtrit(df, 1 - 0.025 / rivals) + extra) * se).max(axis=1)
    best = int(np.nanargmin(loss))

    by_cost = [int(s) for s in np.lexsort([loss, cost])]
    enough = [s for s in by_cost if upper[s] < margin]
    dearest = cost[enough[0]] if enough else np.inf
    undecided = [s for s in by_cost if cost[s] < dearest and not lower[s] >= margin]
    recommended = enough[0] if enough and not (undecided and enough == [best]) else None
    if not known.all():  # a schedule without a model might have been the best
        recommended, undecided = None, [int(s) for s in np.flatnonzero(~known)]
    elif not enough:  # the dearest schedule needs no defence
        undecided = [s for s in undecided if cost[s] < cost.max()] or undecided
    return Verdict(names, cost, margin, best, loss, lower, upper, recommended, undecided)
