"""Validation: which follow-up each fit sees, and which predictions it is trusted with."""

from dataclasses import dataclass

import numpy as np

from riskcore.core.arrays import Floats, Ints
from riskcore.core.cohort import SAME_TIME, Cohort
from riskcore.core.spec import duration
from riskcore.errors import SpecError
from riskcore.evaluation.risk_models.follow_up import FollowUp, landmark_windows, visit_intervals
from riskcore.evaluation.risk_models.outlook import Outlook
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.evaluation.spec import EvaluationSpec
from riskcore.schedules.history import Landmarks


@dataclass(frozen=True, eq=False)
class Split:
    """One fit, and the predictions that it is trusted with."""

    follow_up: FollowUp
    outlook: Outlook
    landmarks: Landmarks  # of the people scored
    first: int  # the place of the first of these among the trial's
    held_out: int | None  # a fold
    before: float  # no follow-up after this is seen

    def training(self, weight: Floats, fold: Ints | None) -> Floats:
        """Each person's weight in the fit."""
        return weight if self.held_out is None else weight * (fold != self.held_out)


def make_splits(
    cohort: Cohort,
    scored: Cohort,
    at_risk: Landmarks,
    fold: Ints | None,
    model: ModelSpec,
    evaluation: EvaluationSpec,
) -> list[list[Split]]:
    """Grouped by the follow-up that they are fitted to. `at_risk` are of the people `scored`."""
    on_age, horizon = model.on_age(cohort.age is not None), evaluation.horizon or 0.0

    def follow_up(before: float) -> FollowUp:
        if model.kind != "landmark_cox":
            return visit_intervals(cohort, on_age, before)
        times = at_risk.times
        if before < np.inf:  # the windows that have closed by then
            last = max(before - horizon, 0.0)
            times = np.append(times[times < last - SAME_TIME], last)
        same = scored is cohort and times is at_risk.times
        return landmark_windows(
            cohort, on_age, at_risk if same else Landmarks.of(cohort, times), horizon
        )

    def split(
        seen: FollowUp, own: Landmarks, first: int, held_out: int | None, before: float
    ) -> Split:
        person = own.rows.person
        asked = np.arange(len(person)) if fold is None else np.flatnonzero(fold[person] == held_out)
        return Split(
            seen, Outlook.of(seen, scored, own, asked, horizon), own, first, held_out, before
        )

    if evaluation.validation == "temporal":
        return [
            [split(follow_up(time), at_risk.only(at), at, None, time)]
            for at, time in enumerate(at_risk.times)
        ]
    whole, folds = follow_up(np.inf), [None] if fold is None else range(evaluation.folds)
    return [[split(whole, at_risk, 0, held_out, np.inf) for held_out in folds]]


def deal_folds(cohort: Cohort, folds: int, rng: np.random.Generator) -> Ints:
    """People with similar outcomes are dealt round the folds, so each fold mirrors the cohort."""
    # Ties fall to the data, not to the row order.
    keys = [cohort.end, cohort.status]
    order = np.lexsort(keys if cohort.age is None else [cohort.age, *keys])
    rounds = np.tile(np.arange(folds), (-(-len(cohort) // folds), 1))
    fold = np.empty(len(cohort), dtype=np.intp)
    fold[order] = rng.permuted(rounds, axis=1).ravel()[: len(cohort)]
    return fold


def refuse_mismatches(
    cohort: Cohort, model: ModelSpec, evaluation: EvaluationSpec, fresh: Cohort | None
) -> None:
    kind, age, on_age = model.kind, cohort.age, model.on_age(cohort.age is not None)
    if on_age and age is None:
        raise SpecError("Age cannot be the time scale: no age column is chosen.")
    if on_age and kind == "weibull" and age is not None and age.min() < 0:
        raise SpecError('Some ages are negative. Give the Weibull time_scale = "follow_up".')
    if kind == "weibull" and cohort.stratum is not None:
        raise SpecError("The Weibull model has no strata. Use a Cox model.")
    if evaluation.validation == "fresh" and fresh is None:
        raise SpecError("Only a simulation has a fresh cohort. Use cross-validation.")
    if evaluation.validation != "temporal":
        return
    if kind == "time_dependent_cox" or (kind == "landmark_cox" and on_age):
        raise SpecError(
            "Temporal validation predicts at times and ages not yet seen, where this Cox model "
            "has no baseline hazard. Use the landmark model on follow-up time, or the Weibull."
        )
    earliest = (evaluation.horizon or 0.0) if kind == "landmark_cox" else 2 * SAME_TIME
    if min(evaluation.landmarks or ()) < earliest - SAME_TIME:
        choice = "later ones" if kind == "weibull" else f"landmarks from {duration(earliest)} on"
        raise SpecError(
            f"Temporal validation needs follow-up before each landmark to fit to. Choose {choice}."
        )
