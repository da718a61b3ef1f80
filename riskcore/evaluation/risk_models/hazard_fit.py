"""A fitted proportional-hazards model: its risks, log hazard ratios and their covariance."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.core.cohort import Cohort
from riskcore.evaluation.risk_models.outlook import Outlook
from riskcore.evaluation.risk_models.protocol import Asked, Coefficient, Fitted
from riskcore.evaluation.risk_models.trainer import RARE, Fit, Trainer


@dataclass(frozen=True, eq=False)
class HazardFit(Fitted):
    """Coefficients are those for the event."""

    trainer: Trainer
    fit: Fit
    horizon: float

    def risk(self, cohort: Cohort, asked: Asked) -> Floats:
        follow_up = self.trainer.follow_up
        if follow_up not in asked.memo:
            asked.memo[follow_up] = Outlook.of(
                follow_up, cohort, asked.landmarks, asked.rows, self.horizon
            )
        X = self.trainer.inputs(cohort, asked.landmarks)
        return asked.memo[follow_up].risk(self.fit.hazards, X)

    def coefficients(self, with_se: bool) -> list[Coefficient]:
        """Splines have none."""
        if not (coef := self.coef).size:
            return []
        se = np.sqrt(self.covariance.diagonal()).reshape(coef.shape) if with_se else coef * np.nan
        landmarks = self.trainer.follow_up.landmarks
        times = landmarks.times if landmarks and len(coef) > 1 else [np.nan]
        return [
            Coefficient(time, term, coef[k, column] / scale, se[k, column] / scale)
            for column, term, scale in self.straight_terms()
            for k, time in enumerate(times)
        ]

    def remarks(self) -> list[str]:
        lines = self.trainer.design.recipe.learned.lines
        return [
            *(
                f"Some level of '{name}' has under {RARE} events, so the effects of its levels "
                "were shrunk towards each other by a normal prior of SD 1."
                for name in self.fit.shrunk
            ),
            *(
                f"The effect of '{term}' grew without limit in some fit, which was steadied by a "
                "prior worth one event."
                for term in self.fit.reined_in
            ),
            *(
                f"No mixed model could be fitted to '{name}' under some schedule. There, a "
                "person's level is the mean of their own values, and their slope is 0."
                for name, own in lines.items()
                if not own.fitted and self._is_repeated(name)
            ),
        ]

    def _is_repeated(self, name: str) -> bool:
        cohort = self.trainer.design.recipe.prepared(self.trainer.cohort)
        return bool(np.isfinite(cohort.markers[name][cohort.time > 0]).any())

    @cached_property
    def covariance(self) -> Floats:
        """Of `coef`, flattened. A sandwich by person where rows repeat people or carry weights."""
        follow_up = self.trainer.follow_up
        stacked = follow_up.landmarks is not None and len(follow_up.landmarks.times) > 1
        return self.fit.hazards[0].covariance(stacked or follow_up.cohort.weight is not None)

    @property
    def coef(self) -> Floats:
        """On the design's columns: one row, or one per landmark if they drift."""
        hazard = self.fit.hazards[0]
        return hazard.coef if hazard.drifts else hazard.coef[:1]

    def averaged(self) -> tuple[Floats, Floats]:
        """The coefficients averaged over the landmarks, and their covariance."""
        rows, p = self.coef.shape
        return self.coef.mean(axis=0), self.covariance.reshape(rows, p, rows, p).mean(axis=(0, 2))

    def straight_terms(self) -> Iterator[tuple[int, str, float]]:
        """Column, name and SD of each estimable term that is a straight line."""
        design, free = self.trainer.design, self.fit.hazards[0].free
        terms = design.column_terms
        for column, term in enumerate(terms):
            if free[column] and np.count_nonzero(terms == term) == 1:
                yield column, design.history.terms[term], design.scale[term]
