"""Every schedule's risks at every landmark, turned into scores."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from riskcore.core.arrays import Floats, Ints
from riskcore.core.cohort import SAME_TIME, Cohort
from riskcore.metrics.auc import auc
from riskcore.metrics.brier import brier
from riskcore.metrics.calibration_slope import calibration_slope
from riskcore.metrics.censoring import Censoring
from riskcore.metrics.idi import idi
from riskcore.metrics.ipcw import IPCWOutcomes
from riskcore.metrics.net_benefit import net_benefit
from riskcore.metrics.nri import nri
from riskcore.metrics.oe_ratio import oe_ratio
from riskcore.schedules.history import Rows

MIN_EVENTS = 5  # with fewer, a landmark is left blank

Risks = Sequence[Floats | None]  # one schedule's, per landmark; None where there are none


@dataclass(frozen=True, eq=False)
class AtLandmark:
    """The people at risk at one landmark, and what happened to them by the horizon."""

    rows: Rows
    outcomes: IPCWOutcomes
    fold: Ints | None

    @classmethod
    def of(
        cls,
        cohort: Cohort,
        censoring: Censoring,
        rows: Rows,
        horizon: float,
        weight: Floats | None,
        fold: Ints | None,
    ) -> "AtLandmark":
        people = rows.person
        outcomes = IPCWOutcomes(
            censoring.known_until[people],
            cohort.status[people],
            float(rows.time) + horizon + SAME_TIME,
            None if weight is None else weight[people],
            None if censoring.group is None else censoring.group[people],
        )
        return cls(rows, outcomes, None if fold is None else fold[people])

    @property
    def at_risk(self) -> int:
        return len(self.rows.person[self.outcomes.counted])

    @property
    def events(self) -> int:
        return len(self.outcomes.case_rows)

    @property
    def problem(self) -> str | None:
        if not len(self.rows.person):
            return "Nobody is still followed. Check the time unit, or choose an earlier time."
        if self.outcomes.problem or self.events >= MIN_EVENTS:
            return self.outcomes.problem
        return f"Fewer than {MIN_EVENTS} events fall within the horizon. Try a longer one."


@dataclass(frozen=True, eq=False)
class Scores:
    """NaN marks what could not be estimated."""

    # By metric: schedules x landmarks, or schedules x references x landmarks for a comparison,
    # where only references listed before the schedule are filled in.
    metrics: dict[str, Floats]
    net_benefit: Floats  # schedules x landmarks x thresholds; no thresholds unless asked for
    treat_all: Floats  # landmarks x thresholds
    at_risk: Ints  # per landmark
    events: Ints
    measurements: Floats  # per schedule: marker values taken per person
    problems: tuple[str, ...] = ()  # why models could not be fitted


def score_risks(
    risks: Sequence[Risks],
    at_landmarks: Sequence[AtLandmark],
    wanted: Collection[str],
    thresholds: Floats,
) -> tuple[dict[str, Floats], Floats, Floats]:
    """The metrics, net benefit and treat-all of Scores."""
    S, L = len(risks), len(at_landmarks)
    single = [m for m in _SINGLE if m in wanted]
    paired = [m for m in ("nri", "nri_events", "nri_nonevents", "idi") if m[:3] in wanted]
    metrics = {m: np.full((S, L), np.nan) for m in single}
    metrics |= {m: np.full((S, S, L), np.nan) for m in paired}
    thresholds = thresholds if "net_benefit" in wanted else thresholds[:0]
    benefit = np.full((S, L, len(thresholds)), np.nan)
    treat_all = np.full((L, len(thresholds)), np.nan)
    for at, now in enumerate(at_landmarks):
        if now.problem:
            continue
        outcomes = now.outcomes
        known = {s: risk for s in range(S) if (risk := risks[s][at]) is not None}
        treat_all[at] = (outcomes.observed_risk - thresholds) / (1 - thresholds)
        for s, risk in known.items():
            for metric in single:
                metrics[metric][s, at] = _SINGLE[metric](risk, now)
            if len(thresholds):
                benefit[s, at] = net_benefit(risk, outcomes, thresholds)
            for r in (r for r in known if r < s and paired):
                if "nri" in wanted:
                    moved = nri(known[r], risk, outcomes)
                    for metric, value in zip(paired, (moved.total, *moved), strict=False):
                        metrics[metric][s, r, at] = value
                if "idi" in wanted:
                    metrics["idi"][s, r, at] = idi(known[r], risk, outcomes)
    return metrics, benefit, treat_all


def varies(risk: Floats, now: AtLandmark) -> bool:
    """False for a model without predictors, whose risks differ only between folds."""
    risk = risk[counted := now.outcomes.counted]
    if now.fold is None:
        return bool(risk.min() < risk.max())
    fold = now.fold[counted]
    one_of_fold = np.empty(fold.max() + 1)
    one_of_fold[fold] = risk
    return bool((one_of_fold[fold] != risk).any())


_SINGLE = {
    "auc": lambda risk, now: auc(risk, now.outcomes, now.fold),
    "brier": lambda risk, now: brier(risk, now.outcomes),
    "oe_ratio": lambda risk, now: oe_ratio(risk, now.outcomes),
    "calibration_slope": lambda risk, now: (
        calibration_slope(risk, now.outcomes) if varies(risk, now) else np.nan
    ),
}
