"""The settings of a risk model: history features plus a fitter."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from riskcore.core.spec import Spec, one_of
from riskcore.evaluation.risk_models.protocol import RiskModel, catalog
from riskcore.schedules.history import Feature


class ModelSpec(Spec, frozen=True):
    kind: Annotated[str, one_of(catalog)] = Field(
        default="landmark_cox",
        title="Risk model",
        description="A landmark model is fitted to the very predictions that are scored. "
        "The other two follow each person from visit to visit, as in the 2015 paper.",
    )
    time_scale: Literal["follow_up", "age"] | None = Field(
        default=None,
        title="Time scale",
        description="The clock of the baseline hazard. On follow-up time, age is a predictor. "
        "Default: follow-up time for Cox models, age for the Weibull.",
    )
    features: tuple[Feature, ...] = Field(
        default=("latest", "mean"),
        min_length=1,
        max_length=9,
        title="What the model takes from each marker's history",
        description="The latest value, running mean, latest change, standard deviation, maximum, "
        "own slope, or staleness (the latest value times its age); or a mixed model's estimate "
        "of the current level and slope.",
    )
    category_features: Annotated[tuple[Feature, ...], Field(min_length=1, max_length=9)] | None = (
        Field(
            default=None,
            title="The same, for yes/no and categorical markers",
            description="Default: as for the others, where that makes sense.",
        )
    )
    shape: Literal["auto", "linear", "restricted_cubic", "pspline"] = Field(
        default="auto",
        title="Shape of the effects",
        description="Automatic takes skewed markers as logarithms, and adds curves and more of "
        "each marker's history as far as the events support them. Or choose straight lines, "
        "restricted cubic splines, or penalised splines with 1 to 5 degrees of freedom by AIC. "
        "A model that is typed without a shape has straight lines.",
    )
    knots: int = Field(
        default=4,
        ge=3,
        le=7,
        title="Knots",
        description="For restricted cubic splines; they sit at quantiles of the training data.",
    )

    @model_validator(mode="before")
    @classmethod
    def _typed_is_as_typed(cls, keys: Any) -> Any:
        return {"shape": "linear"} | keys if isinstance(keys, dict) and keys else keys

    @model_validator(mode="after")
    def _goes_together(self) -> Self:
        if self.shape not in (shapes := self.family.shapes):
            raise ValueError(
                f'a {self.family.label} cannot have shape = "{self.shape}"; use "{shapes[-1]}"'
            )
        return self

    @property
    def family(self) -> type[RiskModel]:
        return catalog()[self.kind]

    def on_age(self, has_age: bool) -> bool:
        if self.time_scale is None:
            return has_age and self.family.usually_on_age
        return self.time_scale == "age"
