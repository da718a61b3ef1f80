"""The question that a budget search answers, and its limits."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from riskcore.analyses.simulate.spec import check_landmarks, every, last_prediction
from riskcore.core.cohort import SAME_TIME
from riskcore.core.spec import Spec, Study, Years, duration
from riskcore.errors import SpecError
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.evaluation.spec import Evaluation, EvaluationSpec
from riskcore.simulate import Scenario
from riskcore.simulate.presets import FIRST, PRESETS
from riskcore.simulate.scenario import MAX_PEOPLE

MAX_CANDIDATES = 40
USUAL_CANDIDATES = 15
MAX_VARIED_MARKERS = 6

Money = Annotated[float, Field(ge=0, le=1e15)]
People = Annotated[int, Field(ge=20, le=MAX_PEOPLE)]
Objective = Literal["auc", "net_benefit", "brier", "se"]


class Budget(Spec, frozen=True):
    total: Money | None = Field(
        default=None,
        title="Budget",
        description="The most that the study may be expected to cost, in any currency. "
        "Leave it out for no limit.",
    )
    cost_per_person: Money = Field(
        default=0.0, title="Cost per person", description="Recruitment and follow-up of events."
    )
    cost_per_visit: Money = Field(
        default=0.0,
        title="Cost per visit",
        description="Baseline included. Paid only for those who are still followed and attend.",
    )
    cost_per_marker: Money | dict[str, Money] = Field(
        default=0.0,
        title="Cost per measurement",
        description="For each marker taken at a visit: one price, or one for each marker.",
    )
    cost_per_wave: Money = Field(
        default=0.0,
        title="Cost per wave",
        description="Of opening a round of visits, however many come. Baseline included.",
    )
    discount_rate: float = Field(
        default=0.0,
        ge=0,
        le=0.5,
        title="Discount rate",
        description="Per year: at 0.03, money spent in year t counts as 1 / 1.03^t of itself.",
    )
    candidate_times: (
        Annotated[tuple[Years, ...], Field(min_length=1, max_length=MAX_CANDIDATES + 1)] | None
    ) = Field(
        default=None,
        title="Years in which a visit is possible",
        description="Baseline is always included. Default: an even grid up to the last prediction.",
    )
    vary_people: bool = Field(
        default=False,
        title="Trade people against visits",
        description="Let the search choose the cohort size too.",
    )
    fewest_people: People | None = Field(
        default=None,
        title="Fewest people",
        description="When the size is searched. Default: enough for 50 events.",
    )
    most_people: People | None = Field(
        default=None,
        title="Most people",
        description="When the size is searched. Default: all that the budget could recruit, "
        "and at least four times the scenario's cohort.",
    )
    vary_markers: bool | None = Field(
        default=None,
        title="Choose the markers at each visit",
        description="Default: yes, if measurements have a price and there are two to six markers.",
    )
    objective: Objective = Field(
        default="auc",
        title="What to make best",
        description="The AUC, net benefit or Brier score of a model fitted in the study and scored "
        "on fresh people, averaged over the window; or (se) the standard error of a "
        "marker's log hazard ratio, corrected for regression dilution.",
    )
    threshold: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        title="Decision threshold",
        description="The risk at which you would act: for net benefit and true positives. "
        "Default: the evaluation's lowest threshold.",
    )
    marker: str | None = Field(
        default=None,
        title="Marker of interest",
        description="Whose standard error and correlation are studied. Default: the first.",
    )
    target: float | None = Field(
        default=None,
        gt=0,
        title="Target",
        description="Also find the cheapest design whose objective is at least this good.",
    )
    target_gain: float | None = Field(
        default=None,
        gt=0,
        title="Target gain",
        description="Also find the cheapest design that gains this much over baseline only.",
    )
    power: float = Field(
        default=0.8,
        ge=0.5,
        le=0.99,
        title="Chance of showing the gain",
        description="The cohort size is worked out for this chance that the study's own 95% "
        "interval for its gain in AUC lies above zero.",
    )
    interval_width: float = Field(
        default=0.01,
        gt=0,
        le=0.5,
        title="Width of the interval",
        description="And for a 95% interval for that gain that is this wide from end to end.",
    )

    @field_validator("candidate_times")
    @classmethod
    def _after_baseline(cls, times: tuple[float, ...] | None) -> tuple[float, ...] | None:
        later = tuple(sorted({round(time, 9) for time in times or ()} - {0.0}))
        if times and not 0 < len(later) <= MAX_CANDIDATES:
            raise ValueError(f"list from 1 to {MAX_CANDIDATES} times after baseline")
        return later or None

    @model_validator(mode="after")
    def _goes_together(self) -> Self:
        prices = self.cost_per_person, self.cost_per_visit, self.cost_per_wave
        if not (any(prices) or self.prices_markers):
            raise ValueError("nothing has a price. Give cost_per_visit, or another of the costs")
        if self.target and self.target_gain:
            raise ValueError("give either target or target_gain")
        if (self.fewest_people or 0) > (self.most_people or MAX_PEOPLE):
            raise ValueError("fewest_people is above most_people")
        return self

    @property
    def prices_markers(self) -> bool:
        prices = self.cost_per_marker
        return any(prices.values()) if isinstance(prices, dict) else prices > 0


class BudgetSpec(Study, frozen=True):
    analysis: Literal["budget"] = "budget"
    replicates: int | None = Field(
        default=None,
        ge=4,
        le=1000,
        title="Simulated studies",
        description="How many new studies score the finalists. The search uses up to four times "
        "as many on close calls. Default: from 12 to 32, more for a smaller cohort.",
    )
    scenario: Scenario = Field(
        default=PRESETS[FIRST].scenario, title="Scenario", description="The assumed world."
    )
    budget: Budget = Field(
        default=Budget(total=1_700_000, cost_per_person=100, cost_per_visit=60),
        title="Budget",
        description="The prices, what may vary, and what to aim for.",
    )
    model: ModelSpec = Field(
        default=ModelSpec(), title="Model", description="How risk is predicted."
    )
    evaluation: EvaluationSpec = Field(
        default=EvaluationSpec(), title="Evaluation", description="When predictions are scored."
    )

    @model_validator(mode="after")
    def _names_markers(self) -> Self:
        prices = self.budget.cost_per_marker
        named = [*(prices if isinstance(prices, dict) else ()), self.budget.marker]
        if unknown := [name for name in named if name not in (*self.markers, None)]:
            raise ValueError(
                f"the budget names '{unknown[0]}', which is not a marker. "
                f"Choose among: {', '.join(self.markers)}"
            )
        if isinstance(prices, dict) and (free := [m for m in self.markers if m not in prices]):
            raise ValueError(f"cost_per_marker has no price for '{free[0]}'. Give one, or 0")
        return self

    @property
    def markers(self) -> list[str]:
        return [marker.name for marker in self.scenario.markers]

    @property
    def marker_index(self) -> int:
        """Of the marker of interest."""
        return self.markers.index(self.budget.marker or self.markers[0])

    @property
    def size_range(self) -> tuple[int, int]:
        budget, people = self.budget, self.scenario.people
        if not budget.vary_people:
            return people, people
        return budget.fewest_people or people, budget.most_people or people

    @property
    def people(self) -> int:
        """The scenario's cohort, brought within the sizes that are searched."""
        fewest, most = self.size_range
        return min(max(self.scenario.people, fewest), most)

    def resolved(self) -> "ResolvedBudgetSpec":
        """With the defaults that need no simulation; refused if settings cannot go together."""
        budget, scenario = self.budget, self.scenario
        times = budget.candidate_times or self._usual_candidates()
        evaluation = self.evaluation.resolved(scenario.follow_up, "fresh", times)
        few = 1 < len(self.markers) <= MAX_VARIED_MARKERS
        defaults = {
            "candidate_times": times,
            "vary_markers": few and budget.prices_markers,
            "threshold": evaluation.thresholds[0],
            "marker": self.markers[0],
        }
        unset = {key: value for key, value in defaults.items() if getattr(budget, key) is None}
        spec = self.narrowed(
            ResolvedBudgetSpec,
            budget=budget.narrowed(ResolvedBudget, **unset),
            evaluation=evaluation,
            replicates=self.replicates or min(max(80_000 // scenario.people, 12), 32),
        )
        _refuse_misfits(spec)
        return spec

    def _usual_candidates(self) -> tuple[float, ...]:
        last = last_prediction(self.evaluation, self.scenario.follow_up)
        if self.budget.objective == "se":
            last = self.scenario.follow_up - 1e-6
        step = usual_spacing(self.scenario)
        return every(step * max(math.ceil(last / step / USUAL_CANDIDATES - SAME_TIME), 1), last)[1:]


def usual_spacing(scenario: Scenario) -> float:
    """Of the possible visits: yearly, or closer in a short study."""
    if scenario.step:
        return min(scenario.step, 1.0)
    fitting = (gap for gap in (1, 1 / 2, 1 / 4, 1 / 12, 1 / 52) if gap <= scenario.follow_up / 6)
    return next(fitting, scenario.follow_up / 6)


class ResolvedBudget(Budget, frozen=True):
    candidate_times: tuple[float, ...]
    vary_markers: bool
    threshold: float
    marker: str


class ResolvedBudgetSpec(BudgetSpec, frozen=True):
    replicates: int
    budget: ResolvedBudget
    evaluation: Evaluation


def _refuse_misfits(spec: ResolvedBudgetSpec) -> None:
    budget, follow_up = spec.budget, spec.scenario.follow_up
    landmarks = spec.evaluation.landmarks
    if spec.evaluation.validation != "fresh":
        raise SpecError("A budget search scores designs on fresh people. Remove 'validation'.")
    if spec.evaluation.reference:
        raise SpecError("A budget search's gains are over baseline only. Remove 'reference'.")
    check_landmarks(spec.evaluation, follow_up)
    times = budget.candidate_times
    if not times or (budget.objective != "se" and times[0] > landmarks[-1] + SAME_TIME):
        raise SpecError(
            "No possible visit comes before the last prediction, so none could help. Choose later "
            "landmarks, a shorter horizon or earlier candidate_times."
        )
    if times[-1] >= follow_up:
        raise SpecError(
            f"A visit at year {times[-1]:g} is not within the follow-up of {duration(follow_up)}. "
            "Remove it from candidate_times, or choose a longer follow_up."
        )
    if budget.vary_markers and len(spec.markers) > MAX_VARIED_MARKERS:
        raise SpecError(
            f"The search can choose among at most {MAX_VARIED_MARKERS} markers at each visit. "
            "Set vary_markers = false."
        )
    marker = spec.scenario.markers[spec.marker_index]
    if budget.objective == "se" and marker.acts_through != "current":
        raise SpecError(
            f"The standard error is that of the current value's hazard ratio, but risk follows the "
            f"{marker.acts_through} of '{marker.name}'. Choose another marker or objective."
        )
