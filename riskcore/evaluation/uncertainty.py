"""95% intervals for the scores of one real cohort, with people as the unit.

AUC, Brier score and calibration barely move with small changes in the coefficients, so their
intervals hold the risks fixed. NRI, IDI and net benefit do move, so theirs refit the models.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import stdtrit

from riskcore.core.arrays import Floats
from riskcore.evaluation.draws import Moments
from riskcore.evaluation.evaluator import LandmarkEvaluator, Prediction
from riskcore.evaluation.evidence import WINDOW, Estimates
from riskcore.evaluation.scores import AtLandmark, Risks, Scores, score_risks
from riskcore.evaluation.tables import with_differences
from riskcore.evaluation.verdict import allowance
from riskcore.evaluation.window import average
from riskcore.metrics.catalog import Metric, catalog, chosen, limits_of
from riskcore.metrics.influence import Z95, influence_covariance
from riskcore.metrics.net_benefit import net_benefit_influence


@dataclass(frozen=True, eq=False)
class HalfWidths:
    """How far each interval reaches either side of its estimate, laid out like Scores.metrics."""

    by_landmark: dict[str, Floats]
    overall: dict[str, Floats]  # of the average over the window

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
    evaluator: LandmarkEvaluator, predictions: Sequence[Prediction], scores: Scores, periods: Floats
) -> tuple[HalfWidths, Estimates]:
    """From influence functions; and the schedules' AUCs, averaged over each period.

    `periods` are weights of the landmarks. The AUC's influences are averaged over the dealings.
    """
    dealt, found, averages = evaluator.dealt(predictions), HalfWidths({}, {}), {}
    for metric in chosen(scores.metrics):
        if metric.needs_refits:
            continue
        name, values = metric.name, scores.metrics[metric.name]
        own = (dealt, periods) if name == "auc" else (dealt[:1], periods[:1])
        each, averages[name] = _covariances(len(evaluator.scored), metric, values, *own)
        for half_widths, estimates, pick in (
            (found.by_landmark, Estimates(values.T, each), ...),
            (found.overall, averages[name], (..., WINDOW)),
        ):
            lead, se = estimates.behind()
            extra = 0 if evaluator.fold is None else allowance(lead, se)
            variance = np.einsum("css->sc", estimates.covariance)
            half_widths[name] = Z95 * np.sqrt(variance)[pick]
            half_widths[f"delta_{name}"] = np.moveaxis((Z95 + extra) * se, 0, -1)[pick]
    return found, averages["auc"]


def _covariances(
    people: int,
    metric: Metric,
    values: Floats,
    dealt: Sequence[tuple[Sequence[Risks], Sequence[AtLandmark]]],
    periods: Floats,
) -> tuple[Floats, Estimates]:
    """Of `values` [schedule, landmark]: at each landmark, and averaged over each period."""
    assert metric.influence is not None
    count, known = len(values), np.isfinite(values)
    each = np.full((values.shape[1], count, count), np.nan)
    summed = np.zeros((len(periods), count, people))
    for at, now in enumerate(dealt[0][1]):
        influence = np.zeros((count, len(now.rows.person)))
        for risks, at_landmarks in dealt:
            for s in np.flatnonzero(known[:, at]).tolist():
                if (risk := risks[s][at]) is not None:
                    influence[s] += np.nan_to_num(
                        metric.influence(risk, at_landmarks[at]), copy=False
                    )
        influence /= len(dealt)
        if not now.problem:
            both = known[:, at] & known[:, at, None]
            each[at] = np.where(both, influence_covariance(influence), np.nan)
        # Cases vary about their own mean, which matters where they are very few.
        influence *= np.sqrt(now.events / max(now.events - 1, 0.5))
        for period in np.flatnonzero(periods[:, at]):
            summed[period][:, now.rows.person] += periods[period, at] * influence
    mean = np.array([average(values, weight) for weight in periods])
    summed /= np.where(np.isfinite(mean), periods @ known.T, np.nan)[:, :, None]
    return each, Estimates(mean, np.array([influence_covariance(own) for own in summed]))


def benefit_at_thresholds(
    evaluator: LandmarkEvaluator, predictions: Sequence[Prediction], scores: Scores, weight: Floats
) -> Estimates:
    """Net benefit over the window at the user's thresholds, with the risks held fixed."""
    evaluation, found = evaluator.evaluation, []
    for threshold in evaluation.thresholds:
        values = scores.net_benefit[..., np.searchsorted(evaluation.threshold_grid, threshold)]
        at_one = replace(
            catalog()["net_benefit"], influence=partial(net_benefit_influence, threshold)
        )
        dealt = evaluator.dealt(predictions)[:1]
        found.append(_covariances(len(evaluator.scored), at_one, values, dealt, weight[None])[1])
    return Estimates(*map(np.concatenate, zip(*found, strict=True)))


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
    draws: Sequence[dict[str, Floats]], weight: Floats, share: float = 1.0
) -> HalfWidths:
    """From the spread of `resample`s of this `share` of the people. Blank if a tenth failed."""

    def reach(values: Floats) -> Floats:
        return stdtrit(len(values) - 1, 0.975) * np.sqrt(share) * Moments.of(values, 0.9).sd

    stacks = {metric: np.array([draw[metric] for draw in draws]) for metric in draws[0]}
    overall = {m: reach(average(values, weight)) for m, values in stacks.items()}
    return HalfWidths({metric: reach(values) for metric, values in stacks.items()}, overall)
