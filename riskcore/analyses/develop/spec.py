"""The settings of the `develop` analysis."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, model_validator

from riskcore.core.spec import Spec, Study, Years
from riskcore.errors import SpecError
from riskcore.io import CohortSpec
from riskcore.models.building.transforms import Transform
from riskcore.models.equation import MAX_MODEL_BYTES, Kind, ModelFile

Strategy = Literal["none", "backward_aic", "backward_p", "mfp"]
Summary = Literal["latest", "mean", "change", "sd", "max"]
Risk = Annotated[float, Field(gt=0, lt=1)]


class PredictorSpec(Spec, frozen=True):
    candidates: tuple[str, ...] = Field(
        default=(),
        max_length=100,
        title="Candidate predictors",
        description="By default all of them, with each new predictor in place of its columns.",
    )
    landmark: Years = Field(
        default=0,
        title="Predict from (years after entry)",
        description="0 uses first visits. A later time uses the history up to it, in those who "
        "are still at risk.",
    )
    features: tuple[Summary, ...] = Field(
        default=("latest", "mean"),
        min_length=1,
        title="Summaries of each marker's history",
        description="Used when predicting from a time after entry.",
    )
    missing: Literal["auto", "complete_cases", "impute"] = Field(
        default="auto",
        title="Missing values",
        description="Automatic imputes when over 5% of people would otherwise be left out.",
    )
    imputations: int = Field(
        default=10,
        ge=2,
        le=100,
        title="Imputations",
        description="Completed copies of the data, whose results are pooled.",
    )


class BuildSpec(Spec, frozen=True):
    kind: Kind | None = Field(
        default=None,
        title="Kind of model",
        description="Cox uses the time to the event; logistic, whether it came by the horizon. "
        "By default Cox, or logistic if the cohort has competing events. Both allow for those.",
    )
    selection: Strategy = Field(
        default="none",
        title="Choice of predictors",
        description="Keep them all, drop the weak ones, or drop the weak and let the rest curve.",
    )
    alpha: float = Field(
        default=0.05,
        gt=0,
        lt=1,
        title="Significance level",
        description="For elimination by P value and for fractional polynomials.",
    )
    force: tuple[str, ...] = Field(
        default=(), title="Always keep", description="Predictors that selection cannot drop."
    )
    retest: bool = Field(
        default=True,
        title="Retest dropped predictors",
        description="After backward elimination, put back any that now earns its place.",
    )
    splines: tuple[str, ...] = Field(
        default=(),
        title="Curved by a spline",
        description="Predictors that enter as restricted cubic splines, not straight lines.",
    )
    knots: int = Field(
        default=4, ge=3, le=7, title="Knots", description="More knots allow more bends."
    )
    interactions: tuple[tuple[str, str], ...] = Field(
        default=(),
        max_length=30,
        title="Interactions",
        description="Pairs of predictors, each of which may change the other's effect.",
    )
    ties: Literal["efron", "breslow"] = Field(
        default="efron",
        title="Tied event times",
        description="Efron's method is the more exact; Breslow's is Stata's and SAS's default.",
    )
    cut_at_horizon: bool = Field(
        default=False,
        title="Ignore events after the horizon",
        description="A Cox model then has fewer events, but suits the horizon better if effects "
        "fade over time.",
    )
    compare: tuple[Strategy, ...] = Field(
        default=("none", "backward_aic", "backward_p"),
        max_length=4,
        title="Strategies to show side by side",
        description="The chosen one is always among them.",
    )
    shape_of: str | None = Field(
        default=None,
        title="Predictor whose shape is drawn",
        description="By default the continuous predictor with the strongest effect.",
    )


class JudgeSpec(Spec, frozen=True):
    horizon: Years | None = Field(
        default=None,
        gt=0,
        title="Horizon (years)",
        description="The model gives the risk of an event within this time. By default a round "
        "time that at least a quarter of the people outlast.",
    )
    validation: Literal["bootstrap", "apparent"] = Field(
        default="bootstrap",
        title="Check for overfitting",
        description="The bootstrap repeats every step on resampled people.",
    )
    shrink: bool = Field(
        default=True,
        title="Shrink the final model",
        description="Scale the coefficients by the bootstrap's shrinkage factor, so that new "
        "people's risks are not too extreme.",
    )
    times: tuple[Annotated[Years, Field(gt=0)], ...] = Field(
        default=(),
        max_length=30,
        title="Times for C, D and V",
        description="Follow-up is cut at each in turn. By default an even grid.",
    )


class AddedValueSpec(Spec, frozen=True):
    markers: tuple[str, ...] = Field(
        default=(),
        title="New marker",
        description="A model is built without it, and then it is added.",
    )
    replaces: tuple[str, ...] = Field(
        default=(),
        title="In place of",
        description="Predictors that the new marker would replace. Leave empty to add it.",
    )
    cutoffs: tuple[Risk, ...] = Field(
        default=(0.1, 0.2),
        min_length=1,
        max_length=6,
        title="Limits of the risk categories",
        description="Choose risks at which treatment would change.",
    )

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.replaces and not self.markers:
            raise ValueError("name the new marker that is to replace them, in 'markers'")
        if set(self.markers) & set(self.replaces):
            raise ValueError("a marker cannot replace itself")
        if list(self.cutoffs) != sorted(set(self.cutoffs)):
            raise ValueError("'cutoffs' must ascend")
        return self


class DevelopSpec(Study, frozen=True):
    analysis: Literal["develop"] = "develop"
    replicates: int | None = Field(
        default=None,
        ge=2,
        le=5000,
        title="Bootstrap resamples",
        description="By default 200, falling to 25 in cohorts with so many events that there is "
        "little to correct.",
    )
    model_file: str | None = Field(
        default=None,
        title="Model to validate",
        description="A model.json, relative to the study file. It is then judged on this cohort, "
        "and no model is built.",
    )
    saved_model: str | None = Field(
        default=None,
        title="Content of the model file",
        description="Filled in from 'model_file', so that the study file stands alone.",
    )
    cohort: CohortSpec
    transforms: dict[str, Transform] = Field(
        default={},
        max_length=50,
        title="New predictors",
        description="Each is made from columns by one operation.",
    )
    predictors: PredictorSpec = PredictorSpec()
    model: BuildSpec = BuildSpec()
    evaluation: JudgeSpec = JudgeSpec()
    added_value: AddedValueSpec = AddedValueSpec()

    def filled(self, cohort: CohortSpec, **tables: dict[str, Any]) -> "DevelopSpec":
        """A copy with the defaults that the data chose, given by table."""
        parts = {key: getattr(self, key).model_copy(update=own) for key, own in tables.items()}
        return self.model_copy(update=parts | {"cohort": cohort})

    @model_validator(mode="before")
    @classmethod
    def _read_model_file(cls, settings: Any, info: ValidationInfo) -> Any:
        """Only a study read from disk may name a file: an upload must not open the server's."""
        if not isinstance(settings, dict) or not isinstance(
            name := settings.get("model_file"), str
        ):
            return settings
        if not (folder := (info.context or {}).get("folder")):
            raise ValueError(
                "'model_file' works only in a study file run from disk. Give the model's content "
                "as 'saved_model', or upload it under 'Validate a saved model'"
            )
        try:
            with (Path(folder) / name).open("rb") as file:
                model = ModelFile.parse(file.read(MAX_MODEL_BYTES + 1))
        except OSError as error:
            raise SpecError(f"Cannot read the model file '{name}': {error.strerror}.") from None
        return settings | {"model_file": None, "saved_model": model.model_dump_json()}
