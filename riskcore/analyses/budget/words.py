"""A search's answer and its caveats, in plain sentences."""

import math
import re

import numpy as np
import pandas as pd

from riskcore.analyses.budget.scoring import FAILED, LOWER_IS_BETTER, Scoreboard
from riskcore.analyses.budget.search import Choice
from riskcore.analyses.budget.space import Design, Space
from riskcore.analyses.budget.spec import ResolvedBudgetSpec
from riskcore.analyses.simulate.spec import name_of
from riskcore.core.spec import duration
from riskcore.core.words import chance, listed, times
from riskcore.evaluation.sentences import prediction_times
from riskcore.evaluation.sentences import when as years
from riskcore.evaluation.verdict import Verdict

OBJECTIVES = {
    "auc": "AUC",
    "net_benefit": "net benefit",
    "brier": "Brier score",
    "se": "standard error",
}
NO_RULES = (
    "Rules for whom to remeasure were not compared: at this cost, none could have more visits "
    "than everyone has. That takes a price per visit or measurement, and further possible visits."
)
_DECIMALS = {"auc": 3, "net_benefit": 4, "brier": 4, "se": 3}


def money(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 100 else f"{amount:.3g}"


def figure(spec: ResolvedBudgetSpec, value: float) -> str:
    """A score or a gain, with more decimals where it would otherwise lose its digits."""
    usual = _DECIMALS[spec.budget.objective]
    needed = 1 - math.floor(math.log10(abs(value))) if abs(value) > 1e-7 else 0
    return f"{value + 0.0:z.{min(max(usual, needed), usual + 2)}f}"


def design_in_words(row: pd.Series) -> str:
    """A row of the table of designs, as it reads in a sentence."""
    people = f"{row.people:,} people"
    if each := marker_times(row):
        return f"{people} ({'; '.join(f'{marker} {when(at)}' for marker, at in each.items())})"
    return f"{people} {when(row.schedule)}"


def marker_times(row: pd.Series) -> dict[str, str]:
    """Empty if every marker is taken at every visit."""
    return dict(re.findall(r"(.+?): (never|[-+e\d. ]+)(?:\n|$)", row.markers, re.DOTALL))


def when(schedule: str) -> str:
    if schedule in ("never", "0"):
        return "not at all" if schedule == "never" else "at baseline only"
    years = [float(year) for year in schedule.split()]
    if len(years) > 5 and np.allclose(np.diff(years), years[1], rtol=1e-3):
        return f"at baseline and {name_of(years[1])} for {duration(years[-1])}"
    return f"at {times(years)}"


def outcome_in_words(spec: ResolvedBudgetSpec, row: pd.Series) -> str:
    name = OBJECTIVES[spec.budget.objective]
    score = f"{'an' if name == 'AUC' else 'a'} {name} of {figure(spec, row.estimate)}"
    same = "" if row.people == spec.people else f" in {spec.people:,} people"
    if not (row.later_visits or row.markers or same):
        return f"costs {money(row.cost)} and gives {score}"
    side = "better" if row.gain >= 0 else "worse"
    return (
        f"costs {money(row.cost)} and gives {score}, {figure(spec, abs(row.gain))} {side} than "
        f"baseline only{same}"
    )


def provisional(designs: pd.DataFrame) -> str:
    for _, row in designs[designs.recommended].iterrows():
        return f"The search is not finished. So far the best is to measure {design_in_words(row)}."
    return "The search is not finished."


def answer(space: Space, choice: Choice, designs: pd.DataFrame, verdict: Verdict) -> str:
    sentences = [] if choice.for_target else [_for_budget(space, designs)]
    if space.spec.budget.target or space.spec.budget.target_gain:
        sentences.append(_for_target(space.spec, designs))
    if designs.recommended.any() and designs.cheapest_enough.any():
        sentences.append(_for_margin(space.spec, designs, verdict))
    return " ".join(filter(None, sentences))


def _for_margin(spec: ResolvedBudgetSpec, designs: pd.DataFrame, verdict: Verdict) -> str:
    row, margin = designs[designs.cheapest_enough].iloc[0], spec.evaluation.margin
    if spec.budget.objective == "se":
        return ""
    if row.recommended:
        cost = verdict.evidence.planned.cost
        cheaper = (cost < cost[designs.recommended]).any()
        return f"No leaner design is within your margin ({margin:g} in AUC) of it." * bool(cheaper)
    sure = "" if verdict.recommended is not None else "probably "
    best = "the best" if spec.budget.total is None else "the best that the budget buys"
    return (
        f"The cheapest design {sure}within your margin ({margin:g} in AUC) of {best} measures "
        f"{design_in_words(row)}: it costs {money(row.cost)}, and loses {row.loss:.3f} on average "
        f"{years(verdict)}."
    )


def power(spec: ResolvedBudgetSpec, choice: Choice, sizes: pd.DataFrame) -> str:
    """A sentence for the end of the answer, if the study would likely fail to show its gain."""
    planned, needed = (sizes.set_index("aim").loc[aim] for aim in ("planned", "chance"))
    if choice.recommended != choice.example or planned.chance >= spec.budget.power:
        return ""
    if spec.budget.objective == "se":
        return ""
    subject = "The recommended study"
    if pd.isna(planned.chance):
        return f" {subject} is underpowered: it could not show a gain in AUC over baseline only."
    enough = "no possible cohort" if pd.isna(needed.people) else f"{needed.people:,} people"
    return (
        f" {subject} is underpowered: its chance of showing the gain is {chance(planned.chance)}, "
        f"and {enough} would give {spec.budget.power:.0%}."
    )


def _for_budget(space: Space, designs: pd.DataFrame) -> str:
    spec, total = space.spec, space.spec.budget.total
    if not designs.recommended.any():
        return _buys_nothing(space, total or 0.0)
    row = designs[designs.recommended].iloc[0]
    lead = "With no limit on cost" if total is None else f"For a budget of {total:,.10g}"
    text = f"{lead}, measure {design_in_words(row)}. That {outcome_in_words(spec, row)}."
    if total and row.cost < total / 2 and not spec.budget.vary_people:
        text += " Most of the money is left, as the number of people was not allowed to vary."
    if row.later_visits:
        return text
    later = designs[(designs.later_visits > 0) & (designs.gain_lower > row.gain) & ~designs.tied]
    if later.empty:
        return f"{text} In a cohort of this size, measuring again adds nothing."
    if later.within_budget.any() or spec.budget.vary_people:
        return text
    least = money(later.cost.min())
    return f"{text} No useful later visit fits: with one, the study would cost {least}."


def _buys_nothing(space: Space, total: float) -> str:
    cheapest = space.cheapest
    people = int(space.affordable(cheapest.pattern, total))
    fewer = f" The budget would cover about {people:,} people." if people >= 20 else ""
    return (
        f"A budget of {total:,.10g} buys no study: the cheapest, {cheapest.people:,} people at "
        f"baseline only, costs {money(space.cost(cheapest))}.{fewer}"
    )


def _for_target(spec: ResolvedBudgetSpec, designs: pd.DataFrame) -> str:
    budget, name = spec.budget, OBJECTIVES[spec.budget.objective]
    target = f"the target {name} of {budget.target or 0:g}"
    if budget.target_gain:
        target = f"the target gain of {budget.target_gain:g}"
    if not designs.cheapest_for_target.any():
        row = designs.iloc[int(designs.gain.to_numpy().argmax())]
        sizes = f" of up to {spec.size_range[1]:,} people" * budget.vary_people
        return (
            f"No design{sizes} reaches {target}. The nearest measures {design_in_words(row)}; it "
            f"{outcome_in_words(spec, row)}."
        )
    row = designs[designs.cheapest_for_target].iloc[0]
    if row.recommended and budget.total is not None:
        text = f"It is also the cheapest design that reaches {target}."
    else:
        text = (
            f"The cheapest design that reaches {target} measures {design_in_words(row)}; it "
            f"{outcome_in_words(spec, row)}."
        )
    low, high = (row.gain_lower, row.gain_upper) if budget.target_gain else (row.lower, row.upper)
    goal = budget.target_gain or budget.target
    lower_is_better = budget.objective in LOWER_IS_BETTER and not budget.target_gain
    if high > goal if lower_is_better else low < goal:
        text += " It is so near the target that it may fall just short."
    return text


def notes(board: Scoreboard, designs: pd.DataFrame, ahead: Design | None) -> tuple[str, ...]:
    space, spec = board.space, board.space.spec
    found = []
    if ahead and not designs[designs.recommended].empty:
        found.append(
            f"On the new simulated studies, {ahead.people:,} people at {times(space.times(ahead))} "
            "did clearly better than the recommended design. Ask for more simulated studies."
        )
    if count := int(designs.tied.sum()):
        found.append(
            f"{count} other design{'s' * (count > 1)} cannot be told apart from the recommended "
            "one, which is the cheapest of them. Choose among them by what suits the fieldwork."
        )
    failed = {d: board.table([d])[0, :, FAILED].mean() for d in board.scores}
    if most := max(failed.values()):
        sizes = sorted({design.people for design, share in failed.items() if share})
        found.append(
            f"With {listed(f'{size:,}' for size in sizes[:4])} people, the model could not be "
            f"fitted in up to {most:.0%} of simulated studies. Those count as predicting nothing."
        )
    if designs.people.max() > space.most_simulated and spec.budget.objective != "se":
        found.append(
            f"Studies of more than {space.most_simulated:,} people were simulated at that size, so "
            "the little that further people would add to the model's fit is left out."
        )
    chosen = designs[designs.recommended]
    if spec.budget.vary_people and chosen.people.isin(spec.size_range).any():
        found.append(
            "The recommended size is at an end of the range that was searched, "
            f"{spec.size_range[0]:,} to {spec.size_range[1]:,} people."
        )
    if spec.budget.objective == "se":
        found.append(
            f"The standard error is that of the log hazard ratio of '{spec.budget.marker}' in a "
            "time-dependent Cox model of latest values, corrected for regression dilution as if "
            "the dilution were known."
        )
    else:
        found.append(
            "The best timing depends on when predictions are made: here "
            f"{prediction_times(spec.evaluation)}, all counting equally, each of the "
            f"risk within {duration(spec.evaluation.horizon)}."
        )
    found.append(
        "Intervals show the simulation's own error, not doubt about the assumptions. Try a higher "
        "and a lower correlation before you commit to a design."
    )
    return tuple(found)
