"""When predictions are made, how far ahead, and how they are validated and scored."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, field_validator

from riskcore.core.arrays import Floats
from riskcore.core.cohort import EVENT, SAME_TIME, Cohort
from riskcore.core.spec import PER_YEAR, Spec, Years, duration, natural_unit, one_of
from riskcore.errors import SpecError
from riskcore.metrics.catalog import listable
from riskcore.metrics.censoring import Censoring
from riskcore.metrics.net_benefit import THRESHOLDS

Validation = Literal["cross_validation", "fresh", "temporal", "apparent"]
MAX_LANDMARKS = 40
_ROUND = (1, 2, 3, 5, 10, 20)


class EvaluationSpec(Spec, frozen=True):
    landmarks: (
        Annotated[tuple[Years, ...], Field(min_length=1, max_length=MAX_LANDMARKS)] | None
    ) = Field(
        default=None,
        title="Predict at",
        description="The times since entry at which risk is predicted (the landmarks). "
        "Default: an even grid that does not depend on the schedules.",
    )
    landmark_rule: Literal["even", "after_waves"] = Field(
        default="even",
        title="Default prediction times",
        description="An even grid, or just after each wave of a real cohort as in the 2015 paper, "
        "which never sees a value grow stale between two waves.",
    )
    horizon: Annotated[Years, Field(gt=0)] | None = Field(
        default=None,
        title="Horizon",
        description="How far ahead each prediction looks. Default: about a third of follow-up.",
    )
    validation: Validation | None = Field(
        default=None,
        title="Validation",
        description="Who the model is scored on. Default: people held out by cross-validation, "
        "or a fresh cohort in a simulation. Temporal fits only to follow-up before the landmark. "
        "Apparent scores the people it was fitted to, which flatters more measurements.",
    )
    folds: int = Field(
        default=5, ge=2, le=20, title="Folds", description="Groups of people in cross-validation."
    )
    metrics: tuple[Annotated[str, one_of(listable)], ...] = Field(
        default=listable(),
        max_length=20,
        title="Metrics",
        description="What to score. The AUC is always included.",
    )
    margin: float = Field(
        default=0.01,
        gt=0,
        le=0.2,
        title="Loss in AUC that you would accept",
        description="A cheaper schedule is recommended if it surely loses less than this.",
    )
    thresholds: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = Field(
        default=(0.1, 0.25),
        min_length=1,
        max_length=5,
        title="Risk thresholds",
        description="The risks at which you would act. They also bound the risk categories.",
    )

    @field_validator("landmarks", "thresholds")
    @classmethod
    def _ascending(cls, values: tuple[float, ...] | None) -> tuple[float, ...] | None:
        return values and tuple(sorted({round(value, 12) for value in values}))

    @property
    def threshold_grid(self) -> Floats:
        """0.01 to 0.99, and the user's own."""
        return np.array(sorted({*THRESHOLDS.tolist(), *self.thresholds}))

    def resolved(self, follow_up: float, validation: Validation) -> "Evaluation":
        """With defaults for a cohort that is followed for this long."""
        unit = PER_YEAR[natural_unit(follow_up)]
        span = follow_up * unit
        horizon = (
            self.horizon or max((r for r in _ROUND if r <= span / 2.9), default=span / 3) / unit
        )
        validation = self.validation or validation
        landmarks = self.landmarks
        if landmarks is None:
            first = horizon if validation == "temporal" else 0.0
            room = span - (first + horizon) * unit
            if room < -SAME_TIME:
                raise SpecError(
                    f"A horizon of {duration(horizon)} does not fit into follow-up of about "
                    f"{duration(follow_up)}. Choose a shorter horizon, or check the time unit."
                )
            step = next(s for s in (0.25, 0.5, *_ROUND) if room / s < 11 and s >= span / 25)
            count = int(room / step + 1e-6) + 1
            landmarks = tuple(round(first + k * step / unit, 12) for k in range(count))
        return self.narrowed(
            Evaluation, landmarks=landmarks, horizon=horizon, validation=validation
        )

    def resolved_for(self, cohort: Cohort) -> "Evaluation":
        """With defaults for real data: while a tenth are still followed and events still occur."""
        events = np.sort(cohort.end[cohort.status == EVENT])
        followed = float(np.quantile(Censoring.of(cohort).known_until, 0.9)) * (1 - 1e-5)
        filled = self.resolved(followed, "cross_validation")
        if self.landmarks is not None or len(events) < 10:
            return filled
        grid, last = filled.landmarks, followed - filled.horizon
        done = cohort.waves_done[np.flatnonzero(np.bincount(cohort.wave))].tolist()
        if self.landmark_rule == "after_waves":
            grid = tuple(s for s in done if grid[0] <= s <= last) or grid
        elif done[1:] and grid[-1] + SAME_TIME < done[1] <= last:  # or no repeat visit is judged
            grid += (done[1],)
        useful = tuple(s for s in grid if s < events[-10])[:MAX_LANDMARKS] or grid[:1]
        return filled.model_copy(update={"landmarks": useful})


class Evaluation(EvaluationSpec, frozen=True):
    """With its defaults resolved."""

    landmarks: tuple[float, ...]
    horizon: float
    validation: Validation
