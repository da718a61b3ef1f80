"""One simulated study: draw a cohort, and evaluate every schedule on it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from riskcore.analyses.simulate.spec import Simulation, SimulationSpec
from riskcore.core.arrays import Floats
from riskcore.evaluation.coefficients import coefficient_rows
from riskcore.evaluation.evaluator import LandmarkEvaluator
from riskcore.evaluation.scores import Scores
from riskcore.metrics.auc import auc
from riskcore.schedules.planned import Planned
from riskcore.schedules.schedule import Schedule, make_schedule
from riskcore.schedules.waves import attendance
from riskcore.simulate import draw_truth, observe
from riskcore.simulate.ceiling import ceiling_risk
from riskcore.simulate.cohorts import check_waves
from riskcore.simulate.world import world_of


@dataclass(frozen=True, eq=False)
class Plan:
    """A resolved spec, with what all its replicates share."""

    spec: Simulation
    waves: Floats
    planned: Planned

    @classmethod
    def of(cls, typed: SimulationSpec) -> "Plan":
        spec = typed.resolved()
        world_of(spec.scenario)
        check_waves(spec.scenario, waves := spec.waves)
        markers = [marker.name for marker in spec.scenario.markers]
        listed = [
            make_schedule(*item, waves, markers, spec.seed) for item in spec.schedules.items()
        ]
        return cls(spec, waves, Planned.of(listed, waves, markers, spec.evaluation.reference))

    @property
    def schedules(self) -> list[Schedule]:
        """Those that the user listed."""
        return [
            s for s, own in zip(self.planned.schedules, self.planned.listed, strict=True) if own
        ]

    @property
    def landmarks(self) -> Floats:
        return np.array(self.spec.evaluation.landmarks)

    def visits(self, schedule: Schedule) -> list[float]:
        """When it measures anything."""
        return sorted({float(time) for at in schedule.taken.values() for time in self.waves[at]})

    def only_auc(self, people: int, **changes: object) -> "Plan":
        """A quicker plan, with at most this many people."""
        spec = self.spec.model_copy(update=changes)
        quicker = {
            "scenario": spec.scenario.changed(people=min(people, spec.scenario.people)),
            "evaluation": spec.evaluation.model_copy(update={"metrics": ("auc",)}),
        }
        return replace(self, spec=spec.model_copy(update=quicker))


@dataclass(frozen=True, eq=False)
class Outcome:
    scores: Scores
    ceiling: Floats  # the AUC of the true risk, per landmark
    coefficients: list[tuple[str, float, str, float, float]]  # as coefficients.COLUMNS
    attendance: Floats  # per wave
    remarks: set[str]


def run_study(plan: Plan, rng: Generator) -> Outcome:
    spec = plan.spec
    truth = draw_truth(spec.scenario, rng)
    cohort, fresh = observe(truth, plan.waves, rng), None
    if spec.evaluation.validation == "fresh":
        truth = draw_truth(spec.scenario, rng)
        fresh = observe(truth, plan.waves, rng)
    evaluator = LandmarkEvaluator(cohort, spec.model, spec.evaluation, rng, fresh)
    predictions, coefficients, remarks = [], [], set[str]()
    for schedule in plan.planned.schedules:
        prediction = evaluator.predict(schedule)
        coefficients += coefficient_rows(evaluator, schedule.name, prediction, with_se=False)
        predictions.append(prediction.light())
        remarks.update(prediction.remarks)
        del prediction  # or its matrices would stay while the next are built

    ceiling = np.full(len(evaluator.at_landmarks), np.nan)
    for at, now in enumerate(evaluator.at_landmarks if spec.ceiling else ()):
        if not now.outcomes.problem:
            risk = ceiling_risk(truth, evaluator.landmarks[at], evaluator.horizon, rng)[
                now.rows.person
            ]
            ceiling[at] = auc(risk, now.outcomes, now.fold)
    scores = evaluator.score(predictions)
    absent = spec.scenario.missed_visits or spec.scenario.dropout
    came = attendance(cohort) if absent else plan.planned.attendance
    return Outcome(scores, ceiling, coefficients, came, remarks)
