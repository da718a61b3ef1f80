"""The one path for real and simulated cohorts: thin, build history, fit, predict, score."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from riskcore.core.arrays import Floats, Ints
from riskcore.core.cohort import EVENT, SAME_TIME, Cohort
from riskcore.errors import FitError, SpecError
from riskcore.evaluation.draws import Moments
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
    repeated: Sequence[Risks] = ()  # under each further dealing of the folds
    unfolded: Risks = ()  # under cross-validation: those of the fit to everyone
    remarks: tuple[str, ...] = ()  # on anything that a fit had to fall back on
    parts: Sequence[Part] = ()
    fits: Mapping[float, Fitted] = field(default_factory=dict)  # to everyone, by follow-up seen

    @property
    def effects(self) -> list[HazardFit]:
        """Those of the fits that have hazard ratios."""
        return [fitted for fitted in self.fits.values() if isinstance(fitted, HazardFit)]

    def light(self) -> "Prediction":
        """Without the fits and their matrices."""
        return Prediction(
            self.risks, self.measurements, self.problems, self.repeated, self.unfolded
        )


class Dealing(NamedTuple):
    """One way of holding people out."""

    fold: Ints | None
    splits: list[list[Split]]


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
        folds: list[Ints | None] = [None]
        if evaluation.validation == "cross_validation":
            folds = [deal_folds(cohort, evaluation.folds, rng) for _ in range(evaluation.repeats)]
        self._at_risk = own = Landmarks.of(self.scored, self.landmarks)
        if self.scored is not cohort:
            own = Landmarks.of(cohort, self.landmarks)
        task = Task(cohort, own, self.horizon, evaluation.validation == "temporal", tolerance)
        self._learner = model.family(model, task)
        self.rows = [self._at_risk.only(at).rows for at in range(len(self.landmarks))]
        self._dealings = [Dealing(f, make_splits(self._at_risk, f, evaluation)) for f in folds]
        self.fold, self.splits = self._dealings[0]
        self._everyone = make_splits(self._at_risk, None, evaluation)[0][0]
        self.censoring = Censoring.of(self.scored)
        self.at_landmarks = self.outcomes_under(self.scored.weight)

    def outcomes_under(self, weight: Floats | None) -> list[AtLandmark]:
        shared = self.horizon, weight, self.fold, self.evaluation.thresholds
        return [AtLandmark.of(self.scored, self.censoring, rows, *shared) for rows in self.rows]

    def predict(self, schedule: Schedule, *, refittable: bool = False) -> Prediction:
        """A model that cannot be fitted leaves its risks blank, with the reason."""
        schedule = schedule.learned(self.cohort)
        thinned = schedule.apply(self.cohort)
        scored = thinned if self.scored is self.cohort else schedule.apply(self.scored)
        wholes: dict[float, Fitted] = {}
        kept, problems, remarks = [], [], []

        def parts(dealing: Dealing) -> Iterator[Part]:
            for group in dealing.splits:
                try:
                    if (before := group[0].before) not in wholes:
                        wholes[before] = self._learner.fit(thinned, self.weight, before, None)
                        if self.fold is None:
                            wholes[before] = wholes[before].alone()
                    for split in group:
                        whole = Part(split, wholes[before], thinned, scored)
                        yield (part := self._part(whole, schedule, dealing.fold))
                        remarks.extend(part.fitted.remarks())
                        if refittable and dealing is self._dealings[0]:
                            kept.append(part)
                except FitError as error:
                    problems.append(f"{label(schedule.name)} is left blank. {error}")

        first, *repeated = (self._risks(parts(dealing)) for dealing in self._dealings)
        unfolded: Risks = ()
        if problems and self.fold is not None:  # some fold has no risks
            first = unfolded = [None] * len(self.rows)
            repeated = [first] * len(repeated)
            kept.clear()
        elif self.fold is not None:
            unfolded = self._risks([Part(self._everyone, wholes[np.inf], thinned, scored)])
        measured, fits = _measurements(thinned), {t: own.alone() for t, own in wholes.items()}
        why, noted = (tuple(dict.fromkeys(texts)) for texts in (problems, remarks))
        return Prediction(first, measured, why, repeated, unfolded, noted, kept, fits)

    def dealt(
        self, predictions: Sequence[Prediction]
    ) -> list[tuple[list[Risks], list[AtLandmark]]]:
        """For each dealing of the folds: the schedules' risks, and what they are scored against."""
        found = [([prediction.risks for prediction in predictions], self.at_landmarks)]
        for index, (fold, _) in enumerate(self._dealings[1:]):
            assert fold is not None
            own = [replace(now, fold=fold[now.rows.person]) for now in self.at_landmarks]
            found.append(([prediction.repeated[index] for prediction in predictions], own))
        return found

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

    def score(self, predictions: Sequence[Prediction], *, details: bool = False) -> Scores:
        """Averaged over the dealings."""
        wanted = chosen(("auc", *self.evaluation.metrics), details=details)
        grid, scored = self.evaluation.threshold_grid, self.scored
        each = [score_risks(*dealt, wanted, grid) for dealt in self.dealt(predictions)]
        metrics, benefit, treat_all = each[0]
        if len(each) > 1:
            metrics = {m: Moments.of(np.array([own[0][m] for own in each])).mean for m in metrics}
            benefit = np.mean([own[1] for own in each], axis=0)
        ends = scored.end[scored.status == EVENT] - SAME_TIME
        cases = (ends > self.landmarks[0]) & (ends <= self.landmarks[-1] + self.horizon)
        return Scores(
            metrics,
            benefit,
            treat_all,
            cases=int(np.count_nonzero(cases)),
            at_risk=np.array([now.at_risk for now in self.at_landmarks]),
            events=np.array([now.events for now in self.at_landmarks]),
            measurements=np.array([prediction.measurements for prediction in predictions]),
            problems=tuple(dict.fromkeys(text for p in predictions for text in p.problems)),
        )

    def _part(self, whole: Part, schedule: Schedule, fold: Ints | None) -> Part:
        """The fit without the held-out, who have no say in who is remeasured either."""
        split, thinned = whole.split, whole.training
        if split.held_out is None:
            return whole
        weight = split.training(self.weight, fold)
        if schedule.rule:
            thinned = schedule.learned(self.cohort, weight).apply(self.cohort)
        fitted = self._learner.fit(thinned, weight, split.before, whole.fitted).alone()
        return Part(split, fitted, thinned, thinned)

    def _risks(self, parts: Iterable[Part]) -> Risks:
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
