"""Evidence from one real cohort."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.core.cohort import EVENT, Cohort
from riskcore.evaluation.conclusion import Conclusion, conclude
from riskcore.evaluation.evaluator import LandmarkEvaluator, Prediction
from riskcore.evaluation.evidence import WINDOW, Estimates, Evidence, ScoreColumns, scorable
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.evaluation.scores import Scores
from riskcore.evaluation.spec import Evaluation
from riskcore.evaluation.tables import averaged, with_differences
from riskcore.evaluation.uncertainty import (
    HalfWidths,
    benefit_at_thresholds,
    bootstrap_half_widths,
    bounds,
    influence_half_widths,
    resample,
)
from riskcore.models import newton
from riskcore.runtime.replicates import in_parallel, replicate
from riskcore.schedules.planned import Planned

# Beyond both of these, only part of a cohort is resampled, and the spread is rescaled.
RESAMPLED_PEOPLE, RESAMPLED_EVENTS = 10_000, 2_000


@dataclass(frozen=True, eq=False)
class Comparison:
    evaluator: LandmarkEvaluator
    planned: Planned
    predictions: Sequence[Prediction]
    scores: Scores
    periods: Floats  # weights of the landmarks that could be scored
    half_widths: HalfWidths
    auc: Estimates

    @classmethod
    def of(
        cls, evaluator: LandmarkEvaluator, planned: Planned, predictions: Sequence[Prediction]
    ) -> "Comparison":
        scores = evaluator.score(predictions, details=True)
        periods = evaluator.evaluation.periods * scorable(scores.metrics["auc"])
        quick = influence_half_widths(evaluator, predictions, scores, periods)
        return cls(evaluator, planned, predictions, scores, periods, *quick)

    @cached_property
    def conclusion(self) -> Conclusion:
        evaluator, weight = self.evaluator, self.periods[WINDOW]
        benefit = partial(benefit_at_thresholds, evaluator, self.predictions, self.scores, weight)
        return conclude(
            Evidence(
                "This cohort",
                evaluator.evaluation,
                self.planned,
                self.auc,
                self.scores.cases,
                benefit=benefit if self.scores.net_benefit.size else None,
                columns=self._columns,
            )
        )

    @cached_property
    def shown(self) -> Floats:
        """1 at the landmarks that have enough events to be shown alone, and else NaN."""
        return np.array([np.nan if now.problem else 1.0 for now in self.evaluator.at_landmarks])

    def benefit(self, name: str) -> dict[str, Floats]:
        """The columns of net_benefit or delta_net_benefit, with thresholds last."""
        values = self.scores.net_benefit.swapaxes(1, 2) * self.shown
        values = values if name == "net_benefit" else values[:, None] - values
        ends = bounds({name: values}, self.half_widths.by_landmark)
        return {end: own.get(name, values * np.nan).swapaxes(-1, -2) for end, own in ends.items()}

    def _columns(self) -> ScoreColumns:
        metrics = with_differences(self.scores.metrics)
        shown = {name: values * self.shown for name, values in metrics.items()}
        return ScoreColumns(
            bounds(shown, self.half_widths.by_landmark),
            bounds(averaged(metrics, self.periods[WINDOW]), self.half_widths.overall),
            self.benefit("net_benefit"),
            {"estimate": self.scores.treat_all * self.shown[:, None]},
        )

    def resample(self, count: int, seed: int) -> Iterator[tuple[float, HalfWidths | None]]:
        """The share done so far; at the end, with the intervals that need refits."""
        evaluator, predictions = self.evaluator, self.predictions
        if (share := resampled_share(evaluator.cohort)) < 1:
            rng = np.random.default_rng(seed)
            some = evaluator.cohort.subset(rng.random(len(evaluator.cohort)) < share)
            once = evaluator.evaluation.model_copy(update={"repeats": 1})
            evaluator = LandmarkEvaluator(some, evaluator.model, once, rng)
            predictions = [evaluator.predict(s, refittable=True) for s in self.planned.schedules]
        draws: list[dict[str, Floats]] = []
        for batch in replicate(
            partial(resample, evaluator, predictions), count, seed, confidential=True
        ):
            draws += batch
            yield len(draws) / count, None
        yield 1.0, bootstrap_half_widths(draws, self.periods[WINDOW], share) | self.half_widths


def comparing(
    cohort: Cohort,
    planned: Planned,
    model: ModelSpec,
    evaluation: Evaluation,
    seed: int,
    tolerance: float = newton.ROUGH,
) -> Generator[float, None, Comparison]:
    """Fit and score every schedule, yielding the share done."""
    rng = np.random.default_rng(seed)
    evaluator = LandmarkEvaluator(cohort, model, evaluation, rng, tolerance=tolerance)
    predict = partial(evaluator.predict, refittable=resampled_share(cohort) == 1)
    predictions = []
    for prediction in in_parallel(predict, planned.schedules, confidential=True):
        predictions.append(prediction)
        yield len(predictions) / len(planned.schedules)
    return Comparison.of(evaluator, planned, predictions)


def resampled_share(cohort: Cohort) -> float:
    events = max(int((cohort.status == EVENT).sum()), 1)
    return min(1.0, max(RESAMPLED_PEOPLE / len(cohort), RESAMPLED_EVENTS / events))
