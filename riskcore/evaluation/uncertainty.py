"""95% intervals for the scores of one real cohort, with people as the unit.

AUC, Brier score and calibration barely move with small changes in the coefficients, so their
intervals hold the risks fixed. NRI, IDI and net benefit do move, so theirs refit the models.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from riskcore.core.arrays import Bools, Floats
from riskcore.evaluation.draws import Moments
from riskcore.evaluation.evaluator import LandmarkEvaluator, Prediction
from riskcore.evaluation.scores import AtLandmark, Risks, Scores, score_risks
from riskcore.evaluation.tables import averaged, with_differences
from riskcore.evaluation.verdict import allowance
from riskcore.metrics.catalog import Metric, catalog, chosen, limits_of
from riskcore.metrics.influence import Z95, influence_covariance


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
        if metric in catalog() and catalog()[metric].scale == "log":
            ends = value * np.exp(-step / value), value * np.exp(step / value)
        lower[metric], upper[metric] = np.clip(ends, *limits_of(metric))
    return {"estimate": estimates, "lower": lower, "upper": upper}


def influence_half_widths(
    evaluator: LandmarkEvaluator, predictions: Sequence[Prediction], scores: Scores, judged: Bools
) -> tuple[HalfWidths, Floats]:
    """From influence functions; and the covariance of the schedules' mean AUCs."""
    count, covariances, found = len(predictions), {}, HalfWidths({}, {})
    for record in chosen(scores.metrics):
        if (influence_of := record.influence) is None:
            continue
        metric = record.name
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
                    influence[s] = influence_of(risk, now)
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
    evaluation = evaluator.evaluation
    metrics, benefit, _ = score_risks(
        risks, at_landmarks, needing_refits(evaluation.metrics), evaluation.threshold_grid
    )
    benefit = benefit.swapaxes(1, 2)
    curves = {"net_benefit": benefit, "delta_net_benefit": benefit[:, None] - benefit}
    return with_differences(metrics) | curves


def needing_refits(names: Collection[str]) -> list[Metric]:
    return [metric for metric in chosen(names, details=True) if metric.needs_refits]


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
        return stdtrit(len(values) - 1, 0.975) * np.sqrt(share) * Moments.of(values, 0.9).sd

    stacks = {metric: np.array([draw[metric] for draw in draws]) for metric in draws[0]}
    overall = {m: reach(v[..., judged].mean(axis=-1)) for m, v in stacks.items() if judged.any()}
    return HalfWidths({metric: reach(values) for metric, values in stacks.items()}, overall)
