"""The settings of the next-visit forecast."""

from typing import Annotated, Literal, Self

from pydantic import AliasChoices, Field, model_validator

from riskcore.core.spec import Study, Years
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.evaluation.spec import Evaluation, EvaluationSpec
from riskcore.io import CohortSpec
from riskcore.schedules.cost import Price
from riskcore.simulate.estimate.hazard import Follows

Visits = Annotated[tuple[Years, ...], Field(max_length=10)]
Planned = Visits | dict[str, Visits]  # for all markers, or marker by marker


class NextVisitSpec(Study, frozen=True):
    analysis: Literal["next_visit"] = "next_visit"
    cohort: CohortSpec
    today: Annotated[Years, Field(ge=0.001)] | None = Field(
        default=None,
        title="Today, in years since entry",
        description="The forecast sees nothing after this. Default: as far as three quarters of "
        "the people without an event, and a third of all, have been followed.",
    )
    waves: Annotated[tuple[Years, ...], Field(min_length=1, max_length=60)] | None = Field(
        default=None,
        title="Waves so far",
        description="Default: found from the visits up to today. The cohort's own waves are used "
        "only by the backtest, as they may have been found from later visits.",
    )
    schedules: Annotated[dict[str, Planned], Field(min_length=1, max_length=12)] | None = Field(
        default=None,
        title="When to measure next",
        description="Each choice is compared with never measuring again. "
        "Default: now, or after the study's usual gap.",
    )
    leave_out: Annotated[tuple[str, ...], Field(max_length=20)] = Field(
        default=(),
        title="Also try leaving out",
        description="Repeats the first choice of visit without this marker. "
        "Its earlier measurements stay in the model.",
    )
    cost_per_visit: Price = Field(
        default=0.0,
        title="Cost per visit",
        description="Paid for each person who attends. Without prices, measurements are counted.",
    )
    cost_per_marker: dict[str, Price] = Field(
        default={},
        validation_alias=AliasChoices("cost_per_marker", "prices"),
        title="Price by marker",
        description="Paid for each measurement of it.",
    )
    reliability: dict[str, Annotated[float, Field(ge=0.05, le=1)]] = Field(
        default={},
        title="Known reliability",
        description="By marker: the correlation of two measurements taken days apart, if you "
        "know it from elsewhere. Default: estimated.",
    )
    risk_follows: Follows = Field(
        default="auto",
        title="Risk follows",
        description="The markers' current true values, or their running means since entry, under "
        "which a new visit gains less. Default: each as far as the data support it.",
    )
    backtest: Literal["auto", "none"] | Years = Field(
        default="auto",
        title="Wave to hide",
        description="The backtest hides this wave and all after it, forecasts the wave's gain, "
        "and sets that beside what really happened.",
    )
    replicates: int = Field(
        default=200,
        ge=20,
        le=5000,
        title="Simulated futures",
        description="More make the intervals and chances steadier.",
    )
    model: ModelSpec = ModelSpec()
    evaluation: EvaluationSpec = Field(
        default=EvaluationSpec(),
        description="The window runs from today for the study's usual gap and one horizon. "
        "By default each model is scored on a second future of the same people.",
    )

    @model_validator(mode="after")
    def _can_forecast(self) -> Self:
        if self.evaluation.validation == "temporal":
            raise ValueError(
                "temporal validation has no follow-up after the new visit to learn from; "
                'use "fresh" or "cross_validation"'
            )
        if self.waves and (self.waves[0] != 0 or list(self.waves) != sorted(set(self.waves))):
            raise ValueError("list waves from 0 upward, each once")
        return self


class ResolvedNextVisitSpec(NextVisitSpec, frozen=True):
    today: float
    waves: tuple[float, ...]
    schedules: dict[str, Planned]
    evaluation: Evaluation
