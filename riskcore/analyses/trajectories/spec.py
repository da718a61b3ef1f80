"""The settings of the trajectories analysis."""

from typing import Literal, Self

from pydantic import Field, model_validator

from riskcore.core.spec import Spec, Study, Years
from riskcore.io import CohortSpec


class TrajectoryModel(Spec, frozen=True):
    kind: Literal["mixed", "profiles"] = Field(
        default="mixed",
        title="Analysis",
        description="A mixed model gives each person a straight line and uses the real visit "
        "times. Response profiles give each wave its own mean and suit a few well-timed waves.",
    )
    marker: str | None = Field(
        default=None, title="Marker", description="The measurement to follow over time."
    )
    group: str | None = Field(
        default=None,
        title="Compare groups",
        description="A column with a few values, as it stood at entry. The first is the reference.",
    )
    covariates: tuple[str, ...] = Field(
        default=(),
        title="Adjust for",
        description="Age, fixed predictors, or other markers as they stood at entry.",
    )
    waves: tuple[Years, ...] | None = Field(
        default=None,
        title="Waves to compare",
        description="For response profiles. By default, the waves with enough people.",
    )
    robust: bool | None = Field(
        default=None,
        title="Robust standard errors",
        description="They hold even if the assumed covariance is wrong, but need about 50 people "
        "or more. Used by default when the cohort has sampling weights.",
    )

    @model_validator(mode="after")
    def _go_together(self) -> Self:
        if self.kind == "profiles" and self.covariates:
            raise ValueError('response profiles take no covariates; use kind = "mixed" to adjust')
        if self.kind == "mixed" and self.waves is not None:
            raise ValueError('a mixed model uses every visit; waves are for kind = "profiles"')
        return self


class TrajectoriesSpec(Study, frozen=True):
    analysis: Literal["trajectories"] = "trajectories"
    cohort: CohortSpec
    model: TrajectoryModel = TrajectoryModel()
