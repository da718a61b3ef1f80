"""The settings of an assumed world."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from riskcore.core.cohort import SAME_TIME
from riskcore.core.spec import Spec, Years

MAX_PEOPLE = 1_000_000
MAX_STEPS = 600
MAX_VALUES = 100_000_000  # people x steps x markers: 0.8 GB of true values
GAP = 5.0  # years between the two measurements that `correlation` and "change" speak of
_DRIFT_PER_STEP = 0.2

Age = Annotated[float, Field(ge=0, le=120)]
Rate = Annotated[float, Field(gt=0, le=100)]
HazardRatio = Annotated[float, Field(ge=0.05, le=20)]


class Assumptions(Spec, frozen=True):
    def changed(self, **settings: Any) -> Self:
        """A copy with other settings, checked like a new one."""
        return type(self)(**(dict(self) | settings))


class Predictor(Assumptions, frozen=True):
    """What markers and fixed predictors share."""

    name: str = Field(min_length=1, max_length=200, title="Name")
    hazard_ratio: HazardRatio = Field(
        default=1.5,
        title="Hazard ratio",
        description="Per standard deviation of the true value, free of measurement error. "
        "For a yes/no predictor: yes against no.",
    )
    competing_hazard_ratio: HazardRatio = Field(
        default=1.0,
        title="Hazard ratio for other deaths",
        description="The same, for the competing deaths.",
    )
    prevalence: float | None = Field(
        default=None,
        ge=0.001,
        le=0.999,
        title="Share with yes",
        description="Makes this a yes/no predictor. Leave it out for a continuous one.",
    )
    mean: float = Field(
        default=0.0, title="Mean", description="In its own units, at the middle entry age."
    )
    sd: float = Field(
        default=1.0,
        gt=0,
        title="Standard deviation",
        description="Of single measurements, among people of one age.",
    )


class Fixed(Predictor, frozen=True):
    """Known at entry without error, and never changing."""


class Marker(Predictor, frozen=True):
    """Changes over time, and is known only at visits."""

    correlation: float = Field(
        default=0.6,
        ge=0,
        le=1,
        title="Covariate correlation",
        description="Between two measurements of one person, five years apart. "
        "The lower it is, the sooner an old measurement goes stale.",
    )
    reliability: float = Field(
        default=1.0,
        gt=0,
        le=1,
        title="Reliability",
        description="Correlation between two measurements taken days apart. "
        "1 means no measurement error.",
    )
    stable_share: float = Field(
        default=0.0,
        ge=0,
        le=1,
        title="Stable share",
        description="The share of the true differences between people that lasts for life.",
    )
    age_trend: float = Field(
        default=0.0,
        title="Trend with age",
        description="Change in the mean (or in the share with yes) per year of age.",
    )
    progression: float = Field(
        default=0.0,
        ge=-50,
        le=50,
        title="Progression",
        description="How far everyone's true value moves each year after entry, in SDs, beyond "
        "the trend with age. It carries risk with it, as in a cohort of patients.",
    )
    acts_through: Literal["current", "mean", "change"] = Field(
        default="current",
        title="Risk follows",
        description="The current true value, its running mean since entry, "
        "or its change over the last five years.",
    )

    @property
    def drift_rate(self) -> float:
        """Per year, at which the part that is not stable is renewed. Rough for a yes/no marker."""
        lasting = self.reliability * self.stable_share
        if self.reliability - lasting < 1e-12:
            return 0.0
        return (
            -math.log(max((self.correlation - lasting) / (self.reliability - lasting), 1e-9)) / GAP
        )

    def with_correlation(self, correlation: float) -> "Marker":
        """Reliability and stable share give way if they would rule this correlation out."""
        reliability = max(self.reliability, correlation)
        stable = min(self.stable_share, correlation / reliability)
        return self.changed(correlation=correlation, reliability=reliability, stable_share=stable)

    @model_validator(mode="after")
    def _correlation_is_possible(self) -> Self:
        least, most = self.reliability * self.stable_share, self.reliability
        if not least - 1e-9 <= self.correlation <= most + 1e-9:
            raise ValueError(
                f"the correlation of '{self.name}' ({self.correlation:g}) must lie between "
                f"reliability x stable_share ({least:.3g}) and reliability ({most:.3g}). "
                "Change one of the three"
            )
        return self


class Correlation(Spec, frozen=True):
    """Between two predictors at one visit. For a yes/no predictor, of the scale beneath it."""

    between: tuple[str, str]
    value: float = Field(gt=-1, lt=1)


class Hazard(Assumptions, frozen=True):
    """The hazard by age of a person with average predictors: Weibull, Gompertz or a table.

    `ten_year_risk` sets the level in place of `weibull_scale` or `gompertz_rate`, or rescales
    the table.
    """

    weibull_shape: float | None = Field(default=None, ge=0.1, le=30, title="Weibull shape")
    weibull_scale: float | None = Field(
        default=None, ge=0.01, le=10_000, title="Weibull scale, in years of age"
    )
    gompertz_doubling: float | None = Field(
        default=None,
        ge=1,
        le=1000,
        title="Years of age that double the risk",
        description="The fewer, the more age alone predicts, and the less a marker can add.",
    )
    gompertz_rate: Rate | None = Field(default=None, title="Events per person-year at age 60")
    hazard_by_age: tuple[tuple[Age, Rate], ...] | None = Field(
        default=None,
        min_length=1,
        max_length=500,
        title="Estimated hazard",
        description="Pairs of age and events per person-year from that age on. "
        "The first rate also holds before its age.",
    )
    ten_year_risk: float | None = Field(
        default=None,
        ge=0.0001,
        le=0.99,
        title="Ten-year risk",
        description="The share of the whole cohort who would have the event within ten years, "
        "if nothing else ended their follow-up.",
    )

    def with_ten_year_risk(self, risk: float) -> Self:
        return self.changed(ten_year_risk=risk, weibull_scale=None, gompertz_rate=None)

    @model_validator(mode="before")
    @classmethod
    def _weibull_by_default(cls, keys: Any) -> Any:
        if not isinstance(keys, dict):
            return keys
        given = {key: value for key, value in keys.items() if value is not None}
        if given.keys() & {"gompertz_doubling", "gompertz_rate", "hazard_by_age"}:
            return keys
        # Mortality of the East-West men, from Reinikainen et al. 2015.
        level = {} if "ten_year_risk" in given else {"weibull_scale": 76.66}
        return {"weibull_shape": 6.1} | level | given

    @model_validator(mode="after")
    def _one_shape_and_level(self) -> Self:
        given = {key for key in Hazard.model_fields if getattr(self, key) is not None}
        allowed = [
            {"weibull_shape", "weibull_scale"},
            {"weibull_shape", "ten_year_risk"},
            {"gompertz_doubling", "gompertz_rate"},
            {"gompertz_doubling", "ten_year_risk"},
            {"hazard_by_age"},
            {"hazard_by_age", "ten_year_risk"},
        ]
        if given not in allowed:
            raise ValueError(
                f"{' with '.join(sorted(given))} does not describe one hazard. Give weibull_shape "
                "and weibull_scale, or gompertz_doubling and gompertz_rate, or hazard_by_age; "
                "ten_year_risk may take the place of the scale or the rate"
            )
        ages = [age for age, _ in self.hazard_by_age or ()]
        if ages != sorted(set(ages)):
            raise ValueError("list the ages in hazard_by_age from youngest to oldest, each once")
        return self


class Scenario(Hazard, frozen=True):
    people: int = Field(
        default=5000,
        ge=20,
        le=MAX_PEOPLE,
        title="Cohort size",
        description="People recruited. It mainly decides how clearly one study would see a gain.",
    )
    entry_age: Age | Annotated[tuple[Age, ...], Field(min_length=2, max_length=101)] = Field(
        default=(40.0, 70.0),
        title="Age at entry",
        description="One age, a range with all ages equally common, or evenly spaced quantiles.",
    )
    follow_up: Years = Field(
        default=15.0, gt=0, title="Follow-up", description="Years for which events are recorded."
    )
    step: Annotated[Years, Field(ge=0.001)] | None = Field(
        default=None,
        title="Years between true changes",
        description="True values move this often and stand still in between, whatever the "
        "schedule. Default: they move all the time.",
    )
    markers: tuple[Marker, ...] = Field(
        default=(Marker(name="marker"),), min_length=1, max_length=20
    )
    fixed: tuple[Fixed, ...] = Field(default=(), max_length=40)
    correlations: tuple[Correlation, ...] = Field(default=(), max_length=1770)
    competing: Hazard | None = Field(default=None, title="Deaths from other causes")
    missed_visits: float = Field(
        default=0.0,
        ge=0,
        le=0.95,
        title="Missed visits",
        description="The chance of missing any one visit after baseline.",
    )
    dropout: float = Field(
        default=0.0,
        ge=0,
        le=0.95,
        title="Dropout per year",
        description="The share who stop coming to visits each year. Their events are still known.",
    )
    absence_ratio: float = Field(
        default=1.0,
        ge=0.2,
        le=5,
        title="Absence when risk doubles",
        description="How many times more readily someone misses visits or drops out at twice "
        "the risk of an average person at entry. 1 means that absence ignores risk.",
    )
    loss_to_follow_up: float = Field(
        default=0.0,
        ge=0,
        le=0.95,
        title="Lost to follow-up per year",
        description="The share each year whose later events stay unknown.",
    )

    @property
    def predictors(self) -> tuple[Predictor, ...]:
        return (*self.markers, *self.fixed)

    @property
    def ages(self) -> tuple[float, ...]:
        """Evenly spaced quantiles of the age at entry, from youngest to oldest."""
        return self.entry_age if isinstance(self.entry_age, tuple) else (self.entry_age,) * 2

    @property
    def middle_age(self) -> float:
        """The median age at entry."""
        return (self.ages[len(self.ages) // 2] + self.ages[(len(self.ages) - 1) // 2]) / 2

    @property
    def time_step(self) -> float:
        """Years between the true values that the hazard is worked out from.

        By default a power of two, short beside both the follow-up and the fastest drift.
        """
        if self.step:
            return self.step
        usual = min(1.0, self.follow_up / 12)
        fine = _DRIFT_PER_STEP / max(max(marker.drift_rate for marker in self.markers), 1e-9)
        by_memory = 2.5 * self.people * len(self.markers) * self.follow_up / MAX_VALUES
        return 2.0 ** math.floor(math.log2(min(usual, max(fine, usual / 4, by_memory))))

    @property
    def lead(self) -> float:
        """The share of a step by which a true value comes into force before its own time.

        Centring the steps on their values (the midpoint rule) removes the error of first order.
        """
        return 0.0 if self.step else 0.5

    @property
    def steps(self) -> int:
        return max(1, math.ceil(self.follow_up / self.time_step + self.lead - SAME_TIME))

    def with_marker(self, index: int, marker: Marker) -> "Scenario":
        return self.changed(markers=(*self.markers[:index], marker, *self.markers[index + 1 :]))

    @model_validator(mode="after")
    def _names_and_ages(self) -> Self:
        names = [predictor.name for predictor in self.predictors]
        if repeated := [name for name in names if names.count(name) > 1 or name == "age"]:
            raise ValueError(f"the name '{repeated[0]}' is taken. Give each predictor its own")
        pairs = [frozenset(pair.between) for pair in self.correlations]
        for pair in pairs:
            if len(pair & set(names)) < 2 or pairs.count(pair) > 1:
                raise ValueError(
                    f"correlations has a wrong or repeated pair ({', '.join(sorted(pair))}). "
                    f"Name two of these, once: {', '.join(names)}"
                )
        if list(self.ages) != sorted(self.ages):
            raise ValueError("list entry_age from youngest to oldest")
        return self

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if self.steps > MAX_STEPS:
            raise ValueError(
                f"follow_up / step gives {self.steps:,} steps, and the limit is {MAX_STEPS}. "
                "Use a longer step"
            )
        if (values := self.people * self.steps * len(self.markers)) > MAX_VALUES:
            raise ValueError(
                f"people x steps x markers is {values:,}, and the limit is {MAX_VALUES:,}. "
                "Use fewer people or markers, or a longer step"
            )
        return self
