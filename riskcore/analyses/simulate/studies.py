"""One simulated study: draw a cohort, and evaluate every schedule on it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from riskcore.analyses.simulate.spec import Simulation, SimulationSpec
from riskcore.core.arrays import Floats
from riskcore.core.cohort import CENSORED, SAME_TIME, Cohort
from riskcore.evaluation.coefficients import coefficient_rows
from riskcore.evaluation.evaluator import LandmarkEvaluator, Prediction
from riskcore.evaluation.scores import Scores
from riskcore.evaluation.uncertainty import influence_half_widths
from riskcore.evaluation.verdict import Verdict, first_difference, judged_landmarks
from riskcore.metrics.auc import auc
from riskcore.schedules.schedule import Schedule, make_schedule
from riskcore.simulate import draw_truth, observe
from riskcore.simulate.ceiling import true_risk
from riskcore.simulate.cohorts import check_waves
from riskcore.simulate.world import world_of


@dataclass(frozen=True, eq=False)
class Plan:
    """A resolved spec, with what all its replicates share."""

    spec: Simulation
    waves: Floats
    schedules: list[Schedule]
    intervals: bool = True  # whether each study also works out its own interval for the gain

    @classmethod
    def of(cls, typed: SimulationSpec) -> "Plan":
        spec = typed.resolved()
        world_of(spec.scenario)
        check_waves(spec.scenario, waves := spec.waves)
        markers = [marker.name for marker in spec.scenario.markers]
        listed = (spec.schedules).items()
        return cls(
            spec, waves, [make_schedule(*item, waves, markers, spec.seed) for item in listed]
        )

    @property
    def names(self) -> list[str]:
        return [schedule.name for schedule in self.schedules]

    @property
    def landmarks(self) -> Floats:
        return np.array(self.spec.evaluation.landmarks)

    @cached_property
    def reference(self) -> int:
        """What gains are measured from: baseline only, or else the schedule that measures least."""
        counts = [(len(self.visits(s)) or np.inf, -len(s.taken)) for s in self.schedules]
        return counts.index(min(counts))

    @cached_property
    def parting(self) -> float:
        """The first wave at which the schedules differ, for someone who attends them all."""
        visits, one = np.zeros(len(self.waves)), np.ones(1)
        markers = {marker.name: visits for marker in self.spec.scenario.markers}
        person = visits.astype(int)
        faithful = Cohort(
            one, one * np.inf, np.array([CENSORED]), person, self.waves, markers, self.waves
        )
        # Under a rule, the first visit after baseline already leaves some people out.
        ruled = [self.visits(schedule)[1] for schedule in self.schedules if schedule.rule]
        everyone = [replace(schedule, rule=None) for schedule in self.schedules]
        kinds = {tuple((m, *at) for m, at in s.taken.items()) for s in everyone if s.taken}
        differing = [first_difference(faithful, everyone)] if len(kinds) > 1 else []
        return min([*differing, *ruled], default=0.0)

    def visits(self, schedule: Schedule) -> list[float]:
        """When it measures anything."""
        return sorted({float(time) for at in schedule.taken.values() for time in self.waves[at]})

    def skips_within_a_step(self, verdict: Verdict) -> bool:
        """Whether it rejects visits that mostly came too close for true values to have moved."""
        if verdict.recommended is None:
            return False

        def close(s: int) -> bool:
            gaps = np.diff(self.visits(self.schedules[s]))
            return bool(2 * np.sum(gaps < self.spec.scenario.step - SAME_TIME) > len(gaps))

        return close(int(verdict.cost.argmax())) and not close(verdict.recommended)

    def only_auc(self, people: int, **changes: object) -> "Plan":
        """A quicker plan, with at most this many people."""
        spec = self.spec.model_copy(update=changes)
        quicker = {
            "scenario": spec.scenario.changed(people=min(people, spec.scenario.people)),
            "evaluation": spec.evaluation.model_copy(update={"metrics": ("auc",)}),
        }
        return replace(self, spec=spec.model_copy(update=quicker), intervals=False)


@dataclass(frozen=True, eq=False)
class Outcome:
    scores: Scores
    ceiling: Floats  # the AUC of the true risk, per landmark
    coefficients: list[tuple[str, float, str, float, float]]  # as coefficients.COLUMNS
    clearance: Floats  # per schedule: how far the gain's interval lies above 0, in half-widths


def run_study(plan: Plan, rng: Generator) -> Outcome:
    spec = plan.spec
    truth = draw_truth(spec.scenario, rng)
    cohort, fresh = observe(truth, plan.waves, rng), None
    if spec.evaluation.validation == "fresh":
        truth = draw_truth(spec.scenario, rng)
        fresh = observe(truth, plan.waves, rng)
    evaluator = LandmarkEvaluator(cohort, spec.model, spec.evaluation, rng, fresh)
    predictions, coefficients = [], []
    for schedule in plan.schedules:
        prediction = evaluator.predict(schedule)
        coefficients += coefficient_rows(evaluator, schedule.name, prediction, with_se=False)
        predictions.append(prediction.light())

    ceiling = np.full(len(evaluator.at_landmarks), np.nan)
    for at, now in enumerate(evaluator.at_landmarks if spec.ceiling else ()):
        if not now.problem:
            risk = true_risk(truth, evaluator.landmarks[at], evaluator.horizon)[now.rows.person]
            ceiling[at] = auc(risk, now.outcomes, now.fold)
    scores = evaluator.score(predictions)
    return Outcome(scores, ceiling, coefficients, _clearance(plan, evaluator, predictions, scores))


def _clearance(
    plan: Plan, evaluator: LandmarkEvaluator, predictions: list[Prediction], scores: Scores
) -> Floats:
    """As a real study would judge its mean gain. NaN where it could not."""
    found, blank = scores.metrics["auc"], np.full(len(predictions), np.nan)
    if not plan.intervals:
        return blank
    judged = judged_landmarks(evaluator.landmarks, plan.parting, scores.events, found)
    if not judged.any():
        return blank
    intervals, _ = influence_half_widths(
        evaluator, predictions, replace(scores, metrics={"auc": found}), judged
    )
    reach = intervals.overall["delta_auc"][plan.reference]
    gain = (found - found[plan.reference])[:, judged].mean(axis=1)
    return np.divide(gain - reach, reach, out=blank, where=reach > 1e-8)
