"""Validation: which follow-up each fit sees, and which predictions it is trusted with."""

from dataclasses import dataclass

import numpy as np

from riskcore.core.arrays import Floats, Ints
from riskcore.core.cohort import Cohort
from riskcore.evaluation.risk_models.protocol import Asked
from riskcore.evaluation.spec import Evaluation
from riskcore.schedules.history import Landmarks


@dataclass(frozen=True, eq=False)
class Split:
    """One fit, and the predictions that it is trusted with."""

    asked: Asked
    first: int  # the place of its first landmark among the evaluator's
    held_out: int | None  # a fold
    before: float  # no follow-up after this is seen

    def training(self, weight: Floats, fold: Ints | None) -> Floats:
        """Each person's weight in the fit."""
        return weight if self.held_out is None else weight * (fold != self.held_out)


def make_splits(at_risk: Landmarks, fold: Ints | None, evaluation: Evaluation) -> list[list[Split]]:
    """Grouped by the follow-up that they are fitted to. `at_risk` are the people scored."""

    def split(own: Landmarks, first: int, held_out: int | None, before: float) -> Split:
        person = own.rows.person
        rows = np.arange(len(person)) if fold is None else np.flatnonzero(fold[person] == held_out)
        return Split(Asked(own, rows), first, held_out, before)

    if evaluation.validation == "temporal":
        return [[split(at_risk.only(at), at, None, time)] for at, time in enumerate(at_risk.times)]
    folds = [None] if fold is None else range(evaluation.folds)
    return [[split(at_risk, 0, held_out, np.inf) for held_out in folds]]


def deal_folds(cohort: Cohort, folds: int, rng: np.random.Generator) -> Ints:
    """People with similar outcomes are dealt round the folds, so each fold mirrors the cohort."""
    # Ties fall to the data, not to the row order.
    order = np.lexsort([cohort.rank, cohort.end, cohort.status])
    rounds = np.tile(np.arange(folds), (-(-len(cohort) // folds), 1))
    fold = np.empty(len(cohort), dtype=np.intp)
    fold[order] = rng.permuted(rounds, axis=1).ravel()[: len(cohort)]
    return fold
