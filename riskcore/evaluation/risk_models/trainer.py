"""One schedule's model on one training set: built once, then fitted under any weights."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.core.cohort import EVENT, Cohort
from riskcore.errors import FitError
from riskcore.evaluation.risk_models.design import learn_design
from riskcore.evaluation.risk_models.follow_up import FollowUp
from riskcore.evaluation.risk_models.hazards import CoxHazard, Hazard, Training
from riskcore.evaluation.risk_models.recipe import Extra, Recipe
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.models import newton
from riskcore.schedules.history import Landmarks

_RESAMPLED = 0.01  # tolerance of a bootstrap refit, which only feeds a standard error
RARE = 5  # events; a category with fewer in some level is shrunk
_WITH_LEVELS = 1e-6  # tolerance; at a rough one, the choice of reference level would show


@dataclass(frozen=True, eq=False)
class Fit:
    hazards: Sequence[Hazard]  # the event's, then the competing event's
    reined_in: tuple[str, ...]  # terms that diverged and were held by a weak prior
    shrunk: tuple[str, ...]  # categories with a rare level
    extras: Mapping[Extra, float]  # and their penalties


class Trainer:
    def __init__(
        self,
        cohort: Cohort,
        follow_up: FollowUp,
        model: ModelSpec,
        weight: Floats,
        before: float = np.inf,
        hazard: type[Hazard] = CoxHazard,
        recipe: Recipe | None = None,
        extras: tuple[Extra, ...] = (),
    ) -> None:
        """`cohort` is thinned by the schedule. `weight` is per person; 0 holds out."""
        self.cohort, self.follow_up, self._hazard = cohort, follow_up, hazard
        self._inputs: tuple[tuple[Cohort, Landmarks], Floats] | None = None
        recipe = recipe or Recipe.learn(cohort, follow_up, model, weight, before)
        self.design, self.matrix = learn_design(
            cohort, follow_up, model, weight, before, recipe, extras
        )

    @property
    def column_names(self) -> list[str]:
        return [self.design.history.terms[term] for term in self.design.column_terms]

    @cached_property
    def columns(self) -> dict[tuple[str, int], int]:
        """The place of each term's first column (0), and of any further ones."""
        names = self.column_names
        return {(name, j - names.index(name)): j for j, name in enumerate(names)}

    def starts(self, other: "Trainer", fit: Fit) -> list[Floats]:
        """Where to start each cause from, given a fit of this design or of a plainer one."""
        if other is self:
            return [hazard.warm for hazard in fit.hazards]
        starts = np.zeros((len(fit.hazards), len(self.columns)))
        starts[:, [self.columns[key] for key in other.columns]] = [h.warm for h in fit.hazards]
        return list(starts)

    def fit(
        self,
        weight: Floats,
        tolerance: float,
        starts: Sequence[Floats] | None = None,
        extras: Mapping[Extra, float] | None = None,
    ) -> Fit:
        """Fit each cause.

        An effect on the event that diverges is refused in a first fit. In a refit, or for the
        competing event, it is held by a unit-information prior (Kass and Wasserman 1995) instead.
        """
        design, hazards, reined_in, shrunk = self.design, [], [], []
        if not self.follow_up.reuse(weight, EVENT):
            raise FitError("There are no events to fit the model to. Check the event codes.")
        tolerance = min(tolerance, _WITH_LEVELS) if self.cohort.levels else tolerance
        fixed = design.penalty
        if extras:
            fixed = np.zeros((len(self.columns),) * 2)
            for extra, own in extras.items():
                j = self.columns[extra.term, extra.curve]
                fixed[j, j] = own / design.scale[design.column_terms[j]] ** 2
        for index, cause in enumerate(self.follow_up.causes):
            reuse = self.follow_up.reuse(weight, cause) or 1.0
            rows, penalty = Training(self.follow_up, self.matrix, cause, reuse), fixed
            for name, prior in self._priors_of_rare_levels(rows, weight):
                penalty = prior if penalty is None else penalty + prior
                shrunk.append(name)
            start = starts[index] if starts else None
            hazard = self._hazard.fitted(rows, weight, start, penalty, tolerance)
            if hazard.diverging is not None:
                if cause == EVENT and starts is None and weight.all():
                    newton.refuse_divergence(hazard.diverging, self.column_names)
                reined_in.append(self.column_names[hazard.diverging])
                prior = np.atleast_2d(np.cov(self.matrix.T)) * max(reuse, 1.0)
                penalty = prior if penalty is None else penalty + prior
                hazard = self._hazard.fitted(rows, weight, None, penalty, tolerance)
            hazards.append(hazard)
        return Fit(hazards, tuple(reined_in), tuple(dict.fromkeys(shrunk)), extras or {})

    def _priors_of_rare_levels(
        self, rows: Training, weight: Floats
    ) -> Iterator[tuple[str, Floats]]:
        """A normal prior of SD 1 on each level's log hazard ratio about the levels' mean.

        No level is the reference in it, so renaming one changes nothing.
        """
        design, (follow_up, _, cause, reuse), rare = self.design, rows, {}
        if not design.history.categories:
            return
        ending = np.flatnonzero(follow_up.event(cause))
        counts = weight.take(follow_up.rows.person.take(ending)) / reuse
        visits = follow_up.rows.visit.take(ending)
        for name, own in design.history.categories:
            terms = [j for j in own if np.isfinite(design.scale[j]) and j in design.column_terms]
            if terms and name not in rare:
                events = np.abs(design.history.columns.take(visits, axis=1)[terms]) @ counts
                rare[name] = min(*events, counts.sum() - events.sum()) < RARE
            if terms and rare[name]:
                places = [self.columns[design.history.terms[j], 0] for j in terms]
                about_the_mean = np.eye(len(terms)) - 1 / (len(terms) + 1)
                prior, scale = np.zeros((len(self.columns),) * 2), design.scale[terms]
                prior[np.array(places)[:, None], places] = (
                    reuse * about_the_mean / np.outer(scale, scale)
                )
                yield name, prior

    def reweighted(self, fit: Fit, weight: Floats) -> Fit:
        """A bootstrap refit: the coefficients move, and the choices behind `fit` stand."""
        hazards = [hazard.reweighted(weight, _RESAMPLED) for hazard in fit.hazards]
        if any(hazard.diverging is not None for hazard in hazards):
            return self.fit(weight, _RESAMPLED, self.starts(self, fit), fit.extras)
        return replace(fit, hazards=hazards)

    def inputs(self, cohort: Cohort, landmarks: Landmarks) -> Floats:
        """The design matrix of these people at these landmarks. Folds ask for the same one."""
        if cohort is self.cohort and landmarks is self.follow_up.landmarks:
            return self.matrix
        if self._inputs is None or self._inputs[0] != (cohort, landmarks):
            design = self.design
            history = design.history if cohort is self.cohort else design.history_of(cohort)
            self._inputs = (cohort, landmarks), design.matrix(history, landmarks.rows)
        return self._inputs[1]
