"""The question: which of these schedules would have been enough in this cohort?"""

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, Field, model_validator

from riskcore.core.spec import Study
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.evaluation.spec import Evaluation, EvaluationSpec
from riskcore.io import CohortSpec
from riskcore.schedules.cost import Price
from riskcore.schedules.schedule import ScheduleSpec

MAX_SCHEDULES = 10
USUAL_SCHEDULES: dict[str, ScheduleSpec] = {
    "none": (),
    "baseline": (0.0,),
    "every_other": "every_other",
    "all": "all",
}
PAPER: dict[str, dict[str, Any]] = {
    "model": {
        "kind": "time_dependent_cox",
        "time_scale": "age",
        "features": ("mean", "change"),
        "category_features": ("mean",),
        "shape": "pspline",
    },
    "evaluation": {"validation": "apparent", "landmark_rule": "after_waves"},
}


class CompareSpec(Study, frozen=True):
    analysis: Literal["compare"] = "compare"
    cohort: CohortSpec
    protocol: Literal["default", "paper"] = Field(
        default="default",
        title="Protocol",
        description="The 2015 paper's protocol is a time-dependent Cox model on age with running "
        "means, latest changes and penalised splines, scored on the people it was fitted to, just "
        "after each wave. It sets these defaults; anything that you set yourself still holds.",
    )
    schedules: dict[Annotated[str, Field(min_length=1, max_length=60)], ScheduleSpec] = Field(
        default=USUAL_SCHEDULES,
        min_length=2,
        max_length=MAX_SCHEDULES,
        title="Schedules",
        description='By name: a list of waves, "all" or "every_other", or one of these for each '
        "marker.",
    )
    model: ModelSpec = ModelSpec()
    evaluation: EvaluationSpec = EvaluationSpec()
    missing: Literal["leave_out", "impute"] = Field(
        default="leave_out",
        title="People without a baseline value",
        description="Leave them out, or fill the gaps from their other baseline values, with "
        "equations learned inside each fold and never from an outcome.",
    )
    cost_per_visit: Price = Field(
        default=0.0,
        title="Cost per visit",
        description="Paid for each visit at which anything is measured. Without any price, "
        "the cheapest schedule is the one with the fewest planned visits and measurements.",
    )
    cost_per_marker: dict[str, Price] = Field(
        default={},
        validation_alias=AliasChoices("cost_per_marker", "prices"),
        title="Price of each marker",
        description="Paid for each measurement of it.",
    )
    resamples: int = Field(
        default=100,
        ge=0,
        le=2000,
        title="Bootstrap resamples",
        description="For the intervals of NRI, IDI and net benefit: at least 20, or 0 for none.",
    )
    sensitivity: bool = Field(
        default=False,
        title="Check whether the answer holds",
        description="Repeats the verdict under other horizons, models, features and time scales, "
        "and with the later visits shuffled.",
    )

    @model_validator(mode="before")
    @classmethod
    def _protocol_sets_defaults(cls, keys: Any) -> Any:
        if not isinstance(keys, dict) or keys.get("protocol") != "paper":
            return keys
        own = {part: keys.get(part, {}) for part in PAPER}
        return keys | {part: PAPER[part] | own[part] for part in own if isinstance(own[part], dict)}

    @model_validator(mode="after")
    def _enough_resamples(self) -> "CompareSpec":
        if 0 < self.resamples < 20:
            raise ValueError("'resamples' must be at least 20, or 0 for no bootstrap intervals")
        return self

    def schedules_for(self, waves: int) -> dict[str, ScheduleSpec]:
        """With two waves, every other visit is baseline only, so the default leaves it out."""
        if waves > 2 or "schedules" in self.model_fields_set:
            return self.schedules
        return {name: typed for name, typed in self.schedules.items() if name != "every_other"}

    @property
    def priced(self) -> bool:
        return bool(self.cost_per_visit or any(self.cost_per_marker.values()))


class ResolvedCompareSpec(CompareSpec, frozen=True):
    evaluation: Evaluation
