"""95% intervals for the scores of one real cohort, with people as the unit.

AUC, Brier score and calibration barely move with small changes in the coefficients, so their
intervals hold the risks fixed. NRI, IDI and net benefit do move, so theirs refit the models.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from riskcore.core.arrays import Bools, Floats
from riskcore.evaluation.evaluator import LandmarkEvaluator, Prediction
from riskcore.evaluation.scores import AtLandmark, Risks, Scores, score_risks
from riskcore.evaluation.tables import averaged
from riskcore.evaluation.verdict import allowance
from riskcore.metrics.auc import auc_influence
from riskcore.metrics.brier import brier_influence
from riskcore.metrics.calibration_slope import slope_influence
from riskcore.metrics.influence import Z95, influence_covariance
from riskcore.metrics.nri import nri
from riskcore.metrics.nri_categorical import category
from riskcore.metrics.oe_ratio import log_oe_influence, oe_ratio

_INFLUENCE: dict[str, Callable[[Floats, AtLandmark], Floats]] = {
    "auc": lambda risk, w: auc_influence(risk, w.outcomes, w.fold)[1],
    "brier": lambda risk, w: brier_influence(risk, w.outcomes),
    "oe_ratio": lambda risk, w: log_oe_influence(risk, w.outcomes) * oe_ratio(risk, w.outcomes),
    "calibration_slope": lambda risk, w: slope_influence(risk, w.outcomes),
}
REFITTED = ("nri", "idi", "net_benefit")
_LIMITS = {
    "auc": (0, 1),
    "brier": (0, 1),
    "nri": (-2, 2),
    "nri_events": (-1, 1),
    "nri_nonevents": (-1, 1),
}


@dataclass(frozen=True, eq=False)
class HalfWidths:
    """How far each interval reaches either side of its estimate, laid out like Scores.metrics."""

    by_landmark: dict[str, Floats]
    overall: dict[str, Floats]  # of the mean over the judged landmarks

    def __or__(self, other: "HalfWidths") -> "HalfWidths":
        return HalfWidths(self.by_landmark | other.by_landmark, self.overall | other.overall)


def bounds(estimates: dict[str, Floats], reach: dict[str, Floats]) -> dict[str, dict[str, Floats]]:
    """The estimate, lower and upper columns of a metrics table."""
    lower, upper = {}, {}
    for metric in estimates.keys() & reach.keys():
        value, step = estimates[metric], reach[metric]
        ends = value - step, value + step
        if metric == "oe_ratio":
            ends = value * np.exp(-step / value), value * np.exp(step / value)
        lower[metric], upper[metric] = np.clip(ends, *_LIMITS.get(metric, (-np.inf, np.inf)))
    return {"estimate": estimates, "lower": lower, "upper": upper}


def influence_half_widths(
    evaluator: LandmarkEvaluator, predictions: Sequence[Prediction], scores: Scores, judged: Bools
) -> tuple[HalfWidths, Floats]:
    """From influence functions; and the covariance of the schedules' mean AUCs."""
    count, covariances, found = len(predictions), {}, HalfWidths({}, {})
    for metric in _INFLUENCE.keys() & scores.metrics.keys():
        each = np.full((len(evaluator.at_landmarks), count, count), np.nan)
        mean = (
            np.zeros((count, len(evaluator.scored)))
            if judged.any()
            else np.full((count, 2), np.nan)
        )
        for at, now in enumerate(evaluator.at_landmarks):
            influence = np.full((count, len(now.rows.person)), np.nan)
            for s in np.flatnonzero(np.isfinite(scores.metrics[metric][:, at])).tolist():
                if (risk := predictions[s].risks[at]) is not None:
                    influence[s] = _INFLUENCE[metric](risk, now)
            if not now.problem:
                each[at] = influence_covariance(influence)
            if judged[at]:
                mean[:, now.rows.person] += influence / judged.sum()
        covariances[metric] = influence_covariance(mean)
        value, value_overall = scores.metrics[metric], averaged(scores.metrics, judged)[metric]
        for reach, covariance, estimate in (
            (found.by_landmark, each.T, value),
            (found.overall, covariances[metric], value_overall),
        ):
            variance = np.einsum("ss...->s...", covariance)
            se = np.sqrt(np.maximum(variance[:, None] + variance[None] - 2 * covariance, 0))
            extra = (
                0 if evaluator.fold is None else allowance(estimate[:, None] - estimate[None], se)
            )
            reach |= {metric: Z95 * np.sqrt(variance), f"delta_{metric}": (Z95 + extra) * se}
    return found, covariances["auc"]


def refitted_scores(
    evaluator: LandmarkEvaluator, risks: Sequence[Risks], at_landmarks: Sequence[AtLandmark]
) -> dict[str, Floats]:
    """The scores whose intervals need refits. Net benefit has thresholds before landmarks."""
    wanted = set(evaluator.evaluation.metrics).intersection(REFITTED)
    metrics, benefit, _ = score_risks(
        risks, at_landmarks, wanted, evaluator.evaluation.threshold_grid
    )
    metrics["net_benefit"] = benefit.swapaxes(1, 2)
    metrics["delta_net_benefit"] = metrics["net_benefit"][:, None] - metrics["net_benefit"]
    if "nri" in wanted:
        cuts, moved = (
            np.array(evaluator.evaluation.thresholds),
            np.full_like(metrics["nri"], np.nan),
        )
        for at, now in enumerate(at_landmarks):
            known = {s: risk for s, own in enumerate(risks) if (risk := own[at]) is not None}
            group = {s: category(risk, cuts) for s, risk in known.items()}
            for s, r in ((s, r) for s in known for r in known if r < s and not now.problem):
                moved[s, r, at] = nri(group[r], group[s], now.outcomes).total
        metrics["nri_categorical"] = moved
    return metrics


def resample(
    evaluator: LandmarkEvaluator, predictions: Sequence[Prediction], rng: np.random.Generator
) -> dict[str, Floats]:
    """One bootstrap sample of people. Copies of a person stay in that person's fold."""
    people = len(evaluator.cohort)
    weight = evaluator.weight * np.bincount(rng.integers(people, size=people), minlength=people)
    risks = [evaluator.refitted(prediction, weight) for prediction in predictions]
    return refitted_scores(evaluator, risks, evaluator.outcomes_under(weight))


def bootstrap_half_widths(
    draws: Sequence[dict[str, Floats]], judged: Bools, share: float = 1.0
) -> HalfWidths:
    """From the spread of `resample`s of this `share` of the people. Blank if a tenth failed."""

    def reach(values: Floats) -> Floats:
        known = np.isfinite(values)
        count = np.where(known.mean(axis=0) >= 0.9, known.sum(axis=0), np.nan)
        apart = np.where(known, values - np.nansum(values, axis=0) / count, 0)
        return stdtrit(len(values) - 1, 0.975) * np.sqrt(
            share * (apart**2).sum(axis=0) / (count - 1)
        )

    stacks = {metric: np.array([draw[metric] for draw in draws]) for metric in draws[0]}
    overall = {m: reach(v[..., judged].mean(axis=-1)) for m, v in stacks.items() if judged.any()}
    return HalfWidths({metric: reach(values) for metric, values in stacks.items()}, overall)
