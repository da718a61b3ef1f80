"""Schedules compared on one real cohort: scores, their quick intervals, and the verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from riskcore.core.arrays import Bools, Floats
from riskcore.core.cohort import EVENT, SAME_TIME
from riskcore.evaluation.evaluator import LandmarkEvaluator, Prediction
from riskcore.evaluation.scores import Scores
from riskcore.evaluation.tables import averaged
from riskcore.evaluation.uncertainty import (
    HalfWidths,
    bootstrap_half_widths,
    influence_half_widths,
    resample,
)
from riskcore.evaluation.verdict import (
    Verdict,
    first_difference,
    judged_landmarks,
    noninferiority_verdict,
)
from riskcore.runtime.replicates import replicate
from riskcore.schedules.schedule import Schedule

# Beyond both of these, only part of a cohort is resampled, and the spread is rescaled.
RESAMPLED_PEOPLE, RESAMPLED_EVENTS = 10_000, 2_000


@dataclass(frozen=True, eq=False)
class Comparison:
    evaluator: LandmarkEvaluator
    schedules: Sequence[Schedule]
    predictions: Sequence[Prediction]
    scores: Scores
    parting: float  # when the schedules first differ
    judged: Bools  # the landmarks that the verdict and the averages rest on
    reach: HalfWidths
    verdict: Verdict

    @classmethod
    def of(
        cls,
        evaluator: LandmarkEvaluator,
        schedules: Sequence[Schedule],
        predictions: Sequence[Prediction] | None = None,
        cost: Floats | None = None,
    ) -> "Comparison":
        """Without `cost`, the cheapest schedule is the one with the fewest measurements."""
        predictions = predictions or [evaluator.predict(schedule) for schedule in schedules]
        scores, parting = (
            evaluator.score(predictions),
            first_difference(evaluator.cohort, schedules),
        )
        judged = judged_landmarks(
            evaluator.landmarks, parting, scores.events, scores.metrics["auc"]
        )
        reach, covariance = influence_half_widths(evaluator, predictions, scores, judged)
        verdict = noninferiority_verdict(
            [schedule.name for schedule in schedules],
            scores.measurements if cost is None else cost,
            averaged(scores.metrics, judged)["auc"],
            covariance,
            evaluator.evaluation.margin,
            cross_validated=evaluator.fold is not None,
        )
        return cls(evaluator, schedules, predictions, scores, parting, judged, reach, verdict)

    @cached_property
    def late_loss(self) -> tuple[float, float] | None:
        """When the recommended schedule parts from the dearest, and its loss from then on, if that
        passes the margin. Other schedules that part earlier water the average down."""
        verdict = self.verdict
        pair = [int(verdict.cost.argmax()), verdict.recommended or 0]
        parting = first_difference(self.evaluator.cohort, [self.schedules[s] for s in pair])
        later = self.judged & (self.evaluator.landmarks >= parting - SAME_TIME)
        if verdict.recommended is None or not later.any():
            return None
        dearest, recommended = self.scores.metrics["auc"][pair][:, later].mean(axis=1)
        return (parting, dearest - recommended) if dearest - recommended > verdict.margin else None

    @property
    def resampled_share(self) -> float:
        cohort = self.evaluator.cohort
        events = max(int((cohort.status == EVENT).sum()), 1)
        return min(1.0, max(RESAMPLED_PEOPLE / len(cohort), RESAMPLED_EVENTS / events))

    def resample(self, count: int, seed: int) -> Iterator[tuple[float, HalfWidths | None]]:
        """The share done so far; at the end, with the intervals that need refits."""
        evaluator, predictions, share = self.evaluator, self.predictions, self.resampled_share
        if share < 1:
            rng = np.random.default_rng(seed)
            some = evaluator.cohort.subset(rng.random(len(evaluator.cohort)) < share)
            evaluator = LandmarkEvaluator(some, evaluator.model, evaluator.evaluation, rng)
            predictions = [evaluator.predict(schedule) for schedule in self.schedules]
        draws: list[dict[str, Floats]] = []
        for batch in replicate(
            partial(resample, evaluator, predictions), count, seed, confidential=True
        ):
            draws += batch
            yield len(draws) / count, None
        reach = bootstrap_half_widths(draws, self.judged, share)
        # The AUC keeps its fixed-risk interval.
        yield 1.0, reach | self.reach
