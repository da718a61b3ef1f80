"""Every schedule's risks at every landmark, turned into scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskcore.core.arrays import Floats, Ints
from riskcore.core.cohort import SAME_TIME, Cohort
from riskcore.metrics.catalog import Metric, Scoring
from riskcore.metrics.censoring import Censoring
from riskcore.metrics.ipcw import IPCWOutcomes
from riskcore.schedules.history import Rows

MIN_EVENTS = 5  # with fewer, a real landmark counts in averages but is not shown alone

Risks = Sequence[Floats | None]  # one schedule's, per landmark; None where there are none


@dataclass(frozen=True, eq=False)
class AtLandmark(Scoring):
    """The people at risk at one landmark, and what happened to them by the horizon."""

    rows: Rows

    @classmethod
    def of(
        cls,
        cohort: Cohort,
        censoring: Censoring,
        rows: Rows,
        horizon: float,
        weight: Floats | None,
        fold: Ints | None,
        cuts: Sequence[float] = (),
    ) -> "AtLandmark":
        people = rows.person
        outcomes = IPCWOutcomes(
            censoring.known_until[people],
            cohort.status[people],
            float(rows.time) + horizon + SAME_TIME,
            None if weight is None else weight[people],
            None if censoring.group is None else censoring.group[people],
        )
        return cls(outcomes, None if fold is None else fold[people], np.array(cuts), rows)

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
    cases: int  # people with the event within any of the horizons
    measurements: Floats  # per schedule: marker values taken per person
    problems: tuple[str, ...] = ()  # why models could not be fitted


def score_risks(
    risks: Sequence[Risks],
    at_landmarks: Sequence[AtLandmark],
    wanted: Sequence[Metric],
    thresholds: Floats,
) -> tuple[dict[str, Floats], Floats, Floats]:
    """The metrics, net benefit and treat-all of Scores."""
    S, L = len(risks), len(at_landmarks)
    single, paired, curve = (
        [metric for metric in wanted if metric.form == form]
        for form in ("single", "paired", "curve")
    )
    metrics = {metric.name: np.full((S, L), np.nan) for metric in single}
    pairs = [np.full((1 + len(metric.parts), S, S, L), np.nan) for metric in paired]
    thresholds = thresholds if curve else thresholds[:0]
    benefit = np.full((S, L, len(thresholds)), np.nan)
    treat_all = np.full((L, len(thresholds)), np.nan)
    for at, now in enumerate(at_landmarks):
        if now.outcomes.problem:
            continue
        known = {s: risk for s in range(S) if (risk := risks[s][at]) is not None}
        treat_all[at] = (now.outcomes.observed_risk - thresholds) / (1 - thresholds)
        for s, risk in known.items():
            for metric in single:
                metrics[metric.name][s, at] = metric.estimator(risk, now)
            for metric in curve:
                benefit[s, at] = metric.estimator(risk, now, thresholds)
            for r in (r for r in known if r < s):
                for metric, values in zip(paired, pairs, strict=True):
                    values[:, s, r, at] = metric.estimator(known[r], risk, now)
    for metric, values in zip(paired, pairs, strict=True):
        metrics |= zip(metric.comparisons, values, strict=True)
    return metrics, benefit, treat_all
