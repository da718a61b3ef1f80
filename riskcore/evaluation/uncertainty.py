"""95% intervals for the scores of one real cohort, with people as the unit.

AUC, Brier score and calibration barely move with small changes in the coefficients, so their
intervals come from influence functions. NRI, IDI and net benefit do move, so theirs refit the
models.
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
from riskcore.evaluation.window import average
from riskcore.metrics.catalog import Metric, catalog, chosen, limits_of
from riskcore.metrics.influence import Z95, influence_covariance
from riskcore.metrics.net_benefit import net_benefit_influence

_JACKKNIFED = 4  # dealings of the folds; more would hardly steady the variance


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
        unfolded = [p.unfolded for p in predictions] if metric.difference else []
        each, averages[name] = _covariances(evaluator, metric, values, *own, unfolded)
        for half_widths, estimates, pick in (
            (found.by_landmark, Estimates(values.T, each), ...),
            (found.overall, averages[name], (..., WINDOW)),
        ):
            half_widths[name] = Z95 * np.sqrt(np.einsum("css->sc", estimates.covariance))[pick]
            half_widths[f"delta_{name}"] = np.moveaxis(Z95 * estimates.behind()[1], 0, -1)[pick]
    return found, averages["auc"]


def _covariances(
    evaluator: LandmarkEvaluator,
    metric: Metric,
    values: Floats,
    dealt: Sequence[tuple[Sequence[Risks], Sequence[AtLandmark]]],
    periods: Floats,
    unfolded: Sequence[Risks] = (),
) -> tuple[Floats, Estimates]:
    """Of `values` [schedule, landmark]: at each landmark, and averaged over each period.

    A model that by chance learned nothing from a visit gives both no gain and no influence. So
    the variance due to the fits is added, by the grouped jackknife over K folds. It is of the
    second order, which a jackknife counts twice:

        Var = sum IF_i^2 + (K - 1) / 2 sum (IF_i - IF_i under the fit to everyone)^2
    """
    count, known = len(values), np.isfinite(values)
    jackknifed = min(len(dealt), _JACKKNIFED) * any(unfolded)
    factor = np.sqrt((evaluator.evaluation.folds - 1) / 2 / max(jackknifed, 1))
    each = np.full((values.shape[1], count, count), np.nan)
    summed = np.zeros((len(periods), 1 + jackknifed, count, len(evaluator.scored)))

    def influence(risks: Sequence[Risks], now: AtLandmark, at: int) -> Floats:
        assert metric.influence is not None
        found = np.zeros((count, len(now.rows.person)))
        for s in np.flatnonzero(known[:, at]).tolist():
            if (risk := risks[s][at]) is not None:
                found[s] = metric.influence(risk, now)
        return np.nan_to_num(found, copy=False)

    def covariance(parts: Floats) -> Floats:
        return np.sum([influence_covariance(part) for part in parts], axis=0)

    for at, now in enumerate(dealt[0][1]):
        parts = np.zeros((1 + jackknifed, count, len(now.rows.person)))
        for index, (risks, at_landmarks) in enumerate(dealt):
            parts[0] += (own := influence(risks, at_landmarks[at], at)) / len(dealt)
            if index < jackknifed:
                parts[1 + index] = factor * (own - influence(unfolded, at_landmarks[at], at))
        if not now.problem:
            each[at] = np.where(known[:, at] & known[:, at, None], covariance(parts), np.nan)
        # Cases vary about their own mean, which matters where they are very few.
        parts *= np.sqrt(now.events / max(now.events - 1, 0.5))
        for period in np.flatnonzero(periods[:, at]):
            summed[period][..., now.rows.person] += periods[period, at] * parts
    mean = np.array([average(values, weight) for weight in periods])
    summed /= np.where(np.isfinite(mean), periods @ known.T, np.nan)[:, None, :, None]
    return each, Estimates(mean, np.array([covariance(own) for own in summed]))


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
        found.append(_covariances(evaluator, at_one, values, dealt, weight[None])[1])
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
