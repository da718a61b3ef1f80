"""The predictions that are asked of a fit, and the risks that its hazards give."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskcore.core.arrays import Floats, Ints, compiled
from riskcore.core.cohort import Cohort
from riskcore.evaluation.risk_models.follow_up import FollowUp
from riskcore.evaluation.risk_models.hazards import Hazard
from riskcore.schedules.history import Landmarks

_SLICES = 12  # of the horizon, when causes compete


@dataclass(frozen=True, eq=False)
class Outlook:
    """The same for all schedules. Predictions that share a baseline hazard form a group."""

    asked: Ints  # which of the landmarks' rows
    group: Ints  # for each of those
    # One entry per group
    block: Ints  # the row of coefficients
    stratum: Ints
    edges: Floats  # of the horizon's slices, on the model's clock

    @classmethod
    def of(
        cls, follow_up: FollowUp, cohort: Cohort, landmarks: Landmarks, asked: Ints, horizon: float
    ) -> "Outlook":
        """A landmark model asked about a later landmark than its own uses the latest it has."""
        begin, block = landmarks.times, np.zeros(len(landmarks.times), np.intp)
        if follow_up.landmarks:
            block = np.searchsorted(follow_up.landmarks.times, begin, side="right") - 1
            begin = follow_up.landmarks.times[block]
        person, strata = landmarks.rows.person.take(asked), follow_up.strata
        counts = np.diff(np.searchsorted(asked, landmarks.bounds))
        group = np.arange(0, len(begin) * strata, strata).repeat(counts)
        if cohort.stratum is not None:
            group += cohort.stratum.take(person)
        if follow_up.one_clock(cohort):
            at, stratum = np.divmod(np.arange(len(begin) * strata), strata)
        else:
            (at, stratum), group = np.divmod(group, strata), np.arange(len(asked))
        slices = 1 if len(follow_up.causes) == 1 else _SLICES
        times = begin[at, None] + horizon * (np.arange(slices + 1) / slices)
        edges = follow_up.clock(cohort, person[:, None], times)
        return cls(asked, group, block[at], block[at] * strata + stratum, edges)

    def risk(self, hazards: Sequence[Hazard], X: Floats) -> Floats:
        """The chance of the first cause within the horizon, with X held still.

        X has all the landmarks' rows.
        """
        risk = np.empty(len(self.asked))
        coef = np.array([hazard.coef for hazard in hazards])
        met = np.array([hazard.baseline(self.edges, self.stratum[:, None]) for hazard in hazards])
        _fill_incidence(risk, X, self.asked, self.group, self.block, coef, met)
        return risk


@compiled
def _fill_incidence(
    risk: Floats, X: Floats, asked: Ints, group: Ints, block: Ints, coef: Floats, met: Floats
) -> None:
    """Within a slice the causes keep a constant ratio, so the cost is people x slices, not
    people x event times. With one cause, one slice is exact."""
    for k, i in enumerate(asked):
        g, ratio, rival = group[k], 0.0, 0.0
        for j in range(X.shape[1]):
            ratio += X[i, j] * coef[0, block[g], j]
            rival += X[i, j] * coef[-1, block[g], j]
        ratio = np.exp(min(ratio, 300))
        rival = np.exp(min(rival, 300)) if len(coef) > 1 else 0.0
        total, alive = 0.0, 1.0
        for edge in range(1, met.shape[2]):
            first = ratio * (met[0, g, edge] - met[0, g, edge - 1])
            both = first + rival * (met[-1, g, edge] - met[-1, g, edge - 1])
            if both != 0:
                leaving = alive * -np.expm1(-both)
                total += leaving * (first / both)
                alive -= leaving
        risk[k] = total
