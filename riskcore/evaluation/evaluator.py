"""The one path for real and simulated cohorts: thin, build history, fit, predict, score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.core.cohort import Cohort
from riskcore.errors import FitError, SpecError
from riskcore.evaluation.risk_models.hazard_fit import HazardFit
from riskcore.evaluation.risk_models.protocol import Fitted, Task
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.evaluation.scores import AtLandmark, Risks, Scores, score_risks
from riskcore.evaluation.spec import Evaluation
from riskcore.evaluation.validation import Split, deal_folds, make_splits
from riskcore.metrics.catalog import chosen
from riskcore.metrics.censoring import Censoring
from riskcore.models import newton
from riskcore.schedules.history import Landmarks
from riskcore.schedules.schedule import Schedule, label


def evaluate(
    cohort: Cohort,
    schedules: Sequence[Schedule],
    model: ModelSpec,
    evaluation: Evaluation,
    rng: np.random.Generator,
    fresh: Cohort | None = None,
) -> Scores:
    """Score each schedule on the same people. `fresh` is who is scored under fresh validation."""
    evaluator = LandmarkEvaluator(cohort, model, evaluation, rng, fresh)
    return evaluator.score([evaluator.predict(schedule).light() for schedule in schedules])


@dataclass(frozen=True, eq=False)
class Part:
    split: Split
    fitted: Fitted
    training: Cohort  # as thinned
    scored: Cohort


@dataclass(frozen=True, eq=False)
class Prediction:
    """What one schedule's model said."""

    risks: Risks
    measurements: float  # marker values per person
    problems: tuple[str, ...] = ()
    parts: Sequence[Part] = ()
    fits: Sequence[Fitted] = ()  # to everyone: one, or one per temporal split

    @property
    def effects(self) -> list[HazardFit]:
        """Those of the fits that have hazard ratios."""
        return [fitted for fitted in self.fits if isinstance(fitted, HazardFit)]

    def light(self) -> "Prediction":
        """Without the fits and their matrices."""
        return Prediction(self.risks, self.measurements, self.problems)


class LandmarkEvaluator:
    """What all schedules share on one cohort: folds, rows at risk, risk sets and outcomes."""

    def __init__(
        self,
        cohort: Cohort,
        model: ModelSpec,
        evaluation: Evaluation,
        rng: np.random.Generator,
        fresh: Cohort | None = None,
        tolerance: float = newton.ROUGH,
    ) -> None:
        if evaluation.validation == "fresh" and fresh is None:
            raise SpecError("Only a simulation has a fresh cohort. Use cross-validation.")
        self.cohort, self.model, self.evaluation = cohort, model, evaluation
        self.landmarks, self.horizon = np.array(evaluation.landmarks, float), evaluation.horizon
        self.scored = fresh if fresh is not None and evaluation.validation == "fresh" else cohort
        self.weight = np.ones(len(cohort)) if cohort.weight is None else cohort.weight
        self.fold = None
        if evaluation.validation == "cross_validation":
            self.fold = deal_folds(cohort, evaluation.folds, rng)
        self._at_risk = own = Landmarks.of(self.scored, self.landmarks)
        if self.scored is not cohort:
            own = Landmarks.of(cohort, self.landmarks)
        task = Task(cohort, own, self.horizon, evaluation.validation == "temporal", tolerance)
        self._learner = model.family(model, task)
        self.rows = [self._at_risk.only(at).rows for at in range(len(self.landmarks))]
        self.splits = make_splits(self._at_risk, self.fold, evaluation)
        self.censoring = Censoring.of(self.scored)
        self.at_landmarks = self.outcomes_under(self.scored.weight)

    def outcomes_under(self, weight: Floats | None) -> list[AtLandmark]:
        shared = self.horizon, weight, self.fold, self.evaluation.thresholds
        return [AtLandmark.of(self.scored, self.censoring, rows, *shared) for rows in self.rows]

    def predict(self, schedule: Schedule) -> Prediction:
        """A model that cannot be fitted leaves its risks blank, with the reason."""
        schedule = schedule.learned(self.cohort)
        thinned = schedule.apply(self.cohort)
        scored = thinned if self.scored is self.cohort else schedule.apply(self.scored)
        parts, fits, problems = [], [], []
        for group in self.splits:
            try:
                whole = self._learner.fit(thinned, self.weight, group[0].before, None)
                parts += [self._part(Part(s, whole, thinned, scored), schedule) for s in group]
                fits.append(whole)
            except FitError as error:
                problems.append(f"{label(schedule.name)} is left blank. {error}")
        return Prediction(self._risks(parts), _measurements(thinned), tuple(problems), parts, fits)

    def refitted(self, prediction: Prediction, weight: Floats) -> Risks:
        """The risks after refitting under other weights, with the same folds."""

        def again(part: Part) -> Part:
            own, before = part.split.training(weight, self.fold), part.split.before
            return replace(
                part, fitted=self._learner.refit(part.fitted, part.training, own, before)
            )

        try:
            return self._risks([again(part) for part in prediction.parts])
        except FitError:
            return [None] * len(self.rows)

    def score(self, predictions: Sequence[Prediction]) -> Scores:
        risks = [prediction.risks for prediction in predictions]
        wanted = chosen(("auc", *self.evaluation.metrics))
        return Scores(
            *score_risks(risks, self.at_landmarks, wanted, self.evaluation.threshold_grid),
            at_risk=np.array([now.at_risk for now in self.at_landmarks]),
            events=np.array([now.events for now in self.at_landmarks]),
            measurements=np.array([prediction.measurements for prediction in predictions]),
            problems=tuple(dict.fromkeys(text for p in predictions for text in p.problems)),
        )

    def _part(self, whole: Part, schedule: Schedule) -> Part:
        """The fit without the held-out, who have no say in who is remeasured either."""
        split, thinned = whole.split, whole.training
        if split.held_out is None:
            return whole
        weight = split.training(self.weight, self.fold)
        if schedule.rule:
            thinned = schedule.learned(self.cohort, weight).apply(self.cohort)
        fitted = self._learner.fit(thinned, weight, split.before, whole.fitted)
        return Part(split, fitted, thinned, thinned)

    def _risks(self, parts: Sequence[Part]) -> Risks:
        risks: list[Floats | None] = [None] * len(self.rows)
        stacked = np.empty(self._at_risk.bounds[-1])
        for part in parts:
            first, asked = part.split.first, part.split.asked
            stacked[self._at_risk.bounds[first] :][asked.rows] = part.fitted.risk(
                part.scored, asked
            )
            for at in range(first, first + len(asked.landmarks.times)):
                risks[at] = stacked[self._at_risk.span(at)]
        return risks


def _measurements(cohort: Cohort) -> float:
    taken = [~np.isnan(values) for values in cohort.markers.values()]
    if cohort.weight is None:
        return int(sum(map(np.count_nonzero, taken))) / len(cohort)
    return float((sum(taken) * cohort.weight[cohort.person]).sum() / cohort.weight.sum())
