"""The standard error of a marker's log hazard ratio, by regression calibration.

A stale or noisy value gives a coefficient about as precise as a fresh one's, but shrunk towards
zero. Dividing by the regression dilution ratio puts all designs on the scale of the true value.
"""

import numpy as np

from riskcore.analyses.budget.space import Design, Space
from riskcore.core.cohort import EVENT, Cohort
from riskcore.errors import FitError
from riskcore.evaluation.risk_models.follow_up import visit_intervals
from riskcore.evaluation.risk_models.hazard_fit import HazardFit
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.evaluation.risk_models.trainer import Trainer
from riskcore.models import newton
from riskcore.schedules.history import rows_at
from riskcore.simulate import Truth
from riskcore.simulate.process import in_own_units

MODEL = ModelSpec(kind="time_dependent_cox", features=("latest",))
NO_ESTIMATE = 2.0  # the standard error of a study that cannot fit its model
MOMENTS = 30


class Dilution:
    """One study to fit to; and for the ratio, fresh people at times spread as the events are."""

    def __init__(self, space: Space, study: Cohort, truth: Truth, fresh: Cohort) -> None:
        scenario, index = space.spec.scenario, space.spec.marker_index
        self.space, self.fresh, self.marker = space, fresh, scenario.markers[index]
        self.study, self.follow_up = study, visit_intervals(study, on_age=False)
        events = truth.end[truth.status == EVENT]
        events = events if len(events) else np.array([0.0, truth.end.max()])
        moments = np.quantile(events, np.arange(0.5, MOMENTS) / MOMENTS) * (1 - 1e-6)
        self.rows = [rows_at(fresh, moment) for moment in moments]
        age, self.true = np.full(len(fresh), truth.age) - scenario.middle_age, []
        for person, _, time in self.rows:
            path = truth.path[truth.world.step_at(time), index, person]
            self.true.append(in_own_units(self.marker, path, age[person] + time))

    def standard_error(self, design: Design) -> float:
        """Per SD of the true value, scaled from the size of this study to that of the design."""
        study = self.study
        schedule, weight = self.space.schedule(design).learned(study), np.ones(len(study))
        try:
            trainer = Trainer(schedule.apply(study), self.follow_up, MODEL, weight)
            effects = HazardFit(trainer, trainer.fit(weight, newton.ROUGH), horizon=0)
        except FitError:
            return NO_ESTIMATE
        terms = {term: (column, scale) for column, term, scale in effects.straight_terms()}
        if (term := f"{self.marker.name}:latest") not in terms:
            return NO_ESTIMATE
        column, scale = terms[term]
        history = trainer.design.history_of(schedule.apply(self.fresh))
        squares, products = np.zeros((len(history.terms),) * 2), np.zeros(len(history.terms))
        for rows, true in zip(self.rows, self.true, strict=True):
            X = history.at(rows)
            X -= np.ones(len(X)) @ X / len(X)  # within the risk set, as a Cox model compares people
            squares, products = squares + X.T @ X, products + true @ X
        ratio = max(np.linalg.lstsq(squares, products, rcond=None)[0][column], 1e-9)
        error = np.sqrt(effects.covariance[column, column] * len(study) / design.people)
        unit = 1.0 if self.marker.prevalence else self.marker.sd
        return min(float(error * unit / scale / ratio), NO_ESTIMATE)
