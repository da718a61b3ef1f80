"""The one path for real and simulated cohorts: thin, build history, fit, predict, score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.core.cohort import Cohort
from riskcore.errors import FitError
from riskcore.evaluation.risk_models.design import learns
from riskcore.evaluation.risk_models.effects import Effects
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.evaluation.risk_models.trainer import Fit, Trainer
from riskcore.evaluation.scores import AtLandmark, Risks, Scores, score_risks
from riskcore.evaluation.spec import EvaluationSpec
from riskcore.evaluation.validation import Split, deal_folds, make_splits, refuse_mismatches
from riskcore.metrics.censoring import Censoring
from riskcore.models import newton
from riskcore.schedules.history import Landmarks
from riskcore.schedules.schedule import Schedule, label


def evaluate(
    cohort: Cohort,
    schedules: Sequence[Schedule],
    model: ModelSpec,
    evaluation: EvaluationSpec,
    rng: np.random.Generator,
    fresh: Cohort | None = None,
) -> Scores:
    """Score each schedule on the same people. `fresh` is who is scored under fresh validation."""
    evaluator = LandmarkEvaluator(cohort, model, evaluation, rng, fresh)
    return evaluator.score([evaluator.predict(schedule).light() for schedule in schedules])


@dataclass(frozen=True, eq=False)
class Part:
    split: Split
    trainer: Trainer
    fit: Fit
    inputs: Floats  # the design matrix of the split's landmarks


@dataclass(frozen=True, eq=False)
class Prediction:
    """What one schedule's model said."""

    risks: Risks
    measurements: float  # marker values per person
    problems: tuple[str, ...] = ()
    parts: Sequence[Part] = ()
    effects: Sequence[Effects] = ()  # of fits to everyone: one, or one per temporal split

    def light(self) -> "Prediction":
        """Without the fits and their matrices."""
        return Prediction(self.risks, self.measurements, self.problems)


class LandmarkEvaluator:
    """What all schedules share on one cohort: folds, rows at risk, risk sets and outcomes."""

    def __init__(
        self,
        cohort: Cohort,
        model: ModelSpec,
        evaluation: EvaluationSpec,
        rng: np.random.Generator,
        fresh: Cohort | None = None,
        tolerance: float = newton.ROUGH,
    ) -> None:
        if None in (evaluation.landmarks, evaluation.horizon, evaluation.validation):
            evaluation = evaluation.filled_from(cohort)
        self.cohort, self.model, self.evaluation = cohort, model, evaluation
        self.landmarks = np.array(evaluation.landmarks, dtype=float)
        self.horizon = evaluation.horizon or 0.0
        self.tolerance, self.on_age = tolerance, model.on_age(cohort.age is not None)
        refuse_mismatches(cohort, model, evaluation, fresh)
        self.scored = fresh if fresh is not None and evaluation.validation == "fresh" else cohort
        self.weight = np.ones(len(cohort)) if cohort.weight is None else cohort.weight
        self.fold = None
        if evaluation.validation == "cross_validation":
            self.fold = deal_folds(cohort, evaluation.folds, rng)
        self._at_risk = Landmarks.of(self.scored, self.landmarks)
        self.rows = [self._at_risk.only(at).rows for at in range(len(self.landmarks))]
        self.splits = make_splits(cohort, self.scored, self._at_risk, self.fold, model, evaluation)
        self._earlier: dict[float, Effects] = {}
        self.censoring = Censoring.of(self.scored)
        self.at_landmarks = self.outcomes_under(self.scored.weight)

    def outcomes_under(self, weight: Floats | None) -> list[AtLandmark]:
        return [
            AtLandmark.of(self.scored, self.censoring, rows, self.horizon, weight, self.fold)
            for rows in self.rows
        ]

    def predict(self, schedule: Schedule) -> Prediction:
        """A model that cannot be fitted leaves its risks blank, with the reason."""
        schedule = schedule.learned(self.cohort)
        thinned = schedule.apply(self.cohort)
        scored = thinned if self.scored is self.cohort else schedule.apply(self.scored)
        parts, whole, problems = [], [], []
        for group in self.splits:
            try:
                trainer = Trainer(
                    thinned, group[0].follow_up, self.model, self.weight, group[0].before
                )
                fit = self._fit(trainer, group[0].before)
                parts += self._parts(group, schedule, trainer, fit, thinned, scored)
                whole.append(Effects(trainer, fit))
            except FitError as error:
                problems.append(f"{label(schedule.name)} is left blank. {error}")
        risks = self._risks(parts, [part.fit for part in parts])
        return Prediction(risks, _measurements(thinned), tuple(problems), parts, whole)

    def refitted(self, prediction: Prediction, weight: Floats) -> Risks:
        """The risks after refitting under other weights, with the same folds and designs."""
        parts = prediction.parts
        try:
            fits = [p.trainer.reweighted(p.fit, p.split.training(weight, self.fold)) for p in parts]
        except FitError:
            return [None] * len(self.rows)
        return self._risks(parts, fits)

    def score(self, predictions: Sequence[Prediction]) -> Scores:
        risks = [prediction.risks for prediction in predictions]
        wanted = ("auc", *self.evaluation.metrics)
        return Scores(
            *score_risks(risks, self.at_landmarks, wanted, self.evaluation.threshold_grid),
            at_risk=np.array([now.at_risk for now in self.at_landmarks]),
            events=np.array([now.events for now in self.at_landmarks]),
            measurements=np.array([prediction.measurements for prediction in predictions]),
            problems=tuple(dict.fromkeys(text for p in predictions for text in p.problems)),
        )

    def _fit(self, trainer: Trainer, before: float) -> Fit:
        """Schedules that agree until a temporal split share the fit to it."""
        earlier = self._earlier.get(before)
        if earlier and np.array_equal(earlier.trainer.matrix, trainer.matrix):
            return earlier.fit
        fit = trainer.fit(self.weight, self.tolerance)
        if before < np.inf and trainer.design.penalty is None:
            self._earlier[before] = Effects(trainer, fit)
        return fit

    def _parts(
        self,
        group: list[Split],
        schedule: Schedule,
        trainer: Trainer,
        fit: Fit,
        thinned: Cohort,
        scored: Cohort,
    ) -> list[Part]:
        parts, inputs = [], None
        relearn = self.fold is not None and (schedule.rule or learns(thinned, self.model))
        for split in group:
            own, own_fit, weight = trainer, fit, split.training(self.weight, self.fold)
            if relearn and schedule.rule:  # the held-out have no say in who is remeasured
                thinned = scored = schedule.learned(self.cohort, weight).apply(self.cohort)
            if relearn:
                own, inputs = Trainer(thinned, split.follow_up, self.model, weight), None
            if split.held_out is not None:
                own_fit = own.fit(weight, newton.ROUGH, None if relearn else fit)
            if inputs is None:
                inputs = _inputs(own, split, None if scored is thinned else scored)
            parts.append(Part(split, own, own_fit, inputs))
        return parts

    def _risks(self, parts: Sequence[Part], fits: Sequence[Fit]) -> Risks:
        risks: list[Floats | None] = [None] * len(self.rows)
        stacked = np.empty(self._at_risk.bounds[-1])
        for part, fit in zip(parts, fits, strict=True):
            split = part.split
            split.outlook.fill(
                stacked[self._at_risk.bounds[split.first] :], fit.hazards, part.inputs
            )
            for at in range(split.first, split.first + len(split.landmarks.times)):
                risks[at] = stacked[self._at_risk.span(at)]
        return risks


def _measurements(cohort: Cohort) -> float:
    taken = [~np.isnan(values) for values in cohort.markers.values()]
    if cohort.weight is None:
        return int(sum(map(np.count_nonzero, taken))) / len(cohort)
    return float((sum(taken) * cohort.weight[cohort.person]).sum() / cohort.weight.sum())


def _inputs(trainer: Trainer, split: Split, others: Cohort | None) -> Floats:
    if others is None and split.follow_up.landmarks is split.landmarks:
        return trainer.matrix
    design = trainer.design
    history = design.history if others is None else design.history_of(others)
    return design.matrix(history, split.landmarks.rows)
