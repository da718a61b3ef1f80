"""A budget search's exhibits and methods."""

from zlib import crc32

import pandas as pd

from riskcore.analyses.budget import charts
from riskcore.analyses.budget.spec import ResolvedBudgetSpec
from riskcore.analyses.budget.words import (
    OBJECTIVES,
    design_in_words,
    figure,
    marker_times,
    money,
    outcome_in_words,
    when,
)
from riskcore.core.result import Result
from riskcore.core.spec import duration
from riskcore.core.words import chance, listed, times
from riskcore.evaluation.sentences import prediction_times
from riskcore.report import wording
from riskcore.report.cells import cells
from riskcore.report.exhibit import Exhibit
from riskcore.report.scenario import describe
from riskcore.schedules.rules import WHOM

Searched = Result[ResolvedBudgetSpec]

TIED = "A tied design cannot be told from the recommended one."


def exhibits(result: Searched) -> list[Exhibit]:
    names = design_names(result)
    picked = result.viewed("design", "", names)
    other = picked and not result["designs"].recommended.iloc[names.index(picked)]
    also = [design(result, names.index(picked))] if other else []
    return [frontier(result), design(result), *also, *details(result)]


def design_names(result: Searched) -> list[str]:
    """What a view calls each row of the designs. A pick lapses when the question changes."""
    question = crc32(result.spec.model_dump_json(exclude={"view"}).encode())
    rows = result["designs"].itertuples()
    return [f"{r.people} people at {r.schedule}; {r.markers}; {question:08x}" for r in rows]


def details(result: Searched) -> list[Exhibit]:
    """Those that the result has the tables for so far."""
    makers = {"visits": further_visits, "whom": whom, "subcohort": subcohort}
    found = [make(result) for name, make in makers.items() if len(result.tables.get(name, ()))]
    return (
        found + (cohort_size(result) if "cohort_size" in result.tables else []) + [listing(result)]
    )


def frontier(result: Searched) -> Exhibit:
    budget, designs = result.spec.budget, result["designs"]
    goal = budget.target_gain
    if budget.target:
        sign = 1 if budget.objective in ("auc", "net_benefit") else -1
        goal = sign * (budget.target - designs.estimate[0]) + designs.gain[0]
    labels = [design_in_words(row) for _, row in designs.iterrows()]
    chart = charts.frontier(designs, labels, _gain_title(result), budget.total, goal)
    caption = (
        "Provisional: the search is not finished, and the leaders' figures are a little lucky."
    )
    if result.summary["state"] != "searching":
        caption = (
            f"Each design was scored on {result.spec.replicates} new simulated studies, after the "
            "search had chosen it. Whiskers are 95% limits of simulation error. "
            + _against_even(result)
        )
    return Exhibit("What the money buys", caption, chart, designs)


def _against_even(result: Searched) -> str:
    designs = result["designs"]
    even = designs[designs.evenly_spaced & designs.within_budget]
    if even.empty or not (advice := designs[designs.recommended & designs.within_budget]).size:
        return ""
    ours, best = advice.iloc[0], even.iloc[int(even.gain.to_numpy().argmax())]
    if ours.evenly_spaced or result.spec.budget.total is None:
        return ""
    subject = f"The best evenly spaced design within the budget, {design_in_words(best)},"
    if best.tied or best.gain >= ours.gain:
        return f"{subject} does as well and costs {money(best.cost)}."
    return f"{subject} is {figure(result.spec, ours.gain - best.gain)} behind the recommended one."


def design(result: Searched, index: int | None = None) -> Exhibit:
    """One row of the designs, opened: by default the recommended one, or else the cheapest."""
    spec, designs = result.spec, result["designs"]
    row = designs.iloc[int(designs.recommended.to_numpy().argmax()) if index is None else index]
    typed = marker_times(row) or {
        "Every marker" if spec.markers[1:] else spec.markers[0]: row.schedule
    }
    years = {m: [float(t) for t in at.split() if t != "never"] for m, at in typed.items()}
    chart = charts.measurements(years, (0.0, *(spec.budget.candidate_times)))
    caption = f"Measuring {design_in_words(row)} {outcome_in_words(spec, row)}. {_standing(row)}"
    caption += f" {TIED}" if row.tied else ""
    table = pd.DataFrame({"Marker": list(typed), "Years since entry": list(typed.values())})
    title = "The recommended design" if row.recommended else "The design that you picked"
    if index is None and not row.recommended:
        title = "The cheapest design"
    return Exhibit(title, caption, chart, table)


def _standing(row: pd.Series) -> str:
    marks = {
        "Recommended": row.recommended,
        "Tied": row.tied,
        "Cheapest within the margin": row.get("cheapest_enough"),
        "Cheapest for the target": row.cheapest_for_target,
        "Evenly spaced": row.evenly_spaced and row.later_visits,
        "Over budget": not row.within_budget,
    }
    return " ".join(f"{words}." for words, holds in marks.items() if holds)


def further_visits(result: Searched) -> Exhibit:
    spec, visits = result.spec, result["visits"]
    table = pd.DataFrame(
        {
            "Later visits": visits.later_visits,
            "Best years": visits.schedule.str.replace(" ", ", "),
            "Extra cost": visits.extra_cost.map(money),
            "Extra gain": [figure(spec, gain) for gain in visits.gain],
            "Extra true positives": [
                f"{row.true_positives:z.1f} ({row.true_positives_lower:z.1f} to "
                f"{row.true_positives_upper:z.1f})"
                for row in visits.itertuples()
            ],
            "Cost of each": visits.cost_per_true_positive.map(
                lambda cost: money(float(f"{cost:.2g}")), na_action="ignore"
            ).fillna("no clear gain"),
        }
    )
    caption = (
        f"Each row against the one above, the first against baseline only, in "
        f"{visits.people[0]:,} people; all visits may move when one is added. True positives are "
        f"events in the study foreseen by a risk of {100 * (spec.budget.threshold):.3g}% or "
        f"more within {duration(spec.evaluation.horizon)}, net of false alarms as in net "
        "benefit, with 95% limits of simulation error."
    )
    return Exhibit("What each further visit adds", caption, table=table)


def whom(result: Searched) -> Exhibit:
    spec, rules = result.spec, result["whom"]
    names = {"everyone": "Everyone"} | WHOM
    counts = [len(at.split()) - 1 for at in rules.schedule]
    labels = [
        f"{names[name]}<br>{share:.0%} invited to {count} later visit{'s' * (count > 1)}"
        for name, share, count in zip(rules.whom, rules.share, counts, strict=True)
    ]
    best = rules.iloc[1]  # picked before these figures were drawn, so that they are not flattered
    rule, by = names[best.whom].lower(), figure(spec, abs(best.advantage))
    verdict = f"The most promising rule ({rule}) does as well as remeasuring everyone."
    if best.advantage_upper < -1e-9:
        verdict = f"Remeasuring everyone beats the most promising rule ({rule}) by {by}."
    elif best.advantage_lower > 1e-9:
        verdict = (
            f"The best rule ({rule}, {when(best.schedule)}) beats remeasuring everyone by {by}."
        )
    caption = (
        f"{verdict} Every bar costs about {money(float(f'{rules.cost[0]:.3g}'))}: everyone "
        f"{when(rules.schedule[0])}, or more visits for fewer people. A rule sees only what is "
        "known at the time."
    )
    if result.spec.model.shape != "auto" and "staleness" not in result.spec.model.features:
        caption += " The risk model treats an old value like a new one, which counts against them."
    chart = charts.whom(rules, labels, _gain_title(result))
    return Exhibit("Whom to remeasure, at equal cost", caption, chart, rules)


def subcohort(result: Searched) -> Exhibit:
    table = result["subcohort"]
    labels = {at: f"Measured {len(at.split())} times" for at in table.schedule}
    labels[table.schedule[0]] = "Measured twice"
    some = table[table.people == table.people[table.people <= 200].max()]
    examples = " ".join(
        f"With {row.people} people measured {when(row.schedule)}, 95% of estimates would lie from "
        f"{row.lower:.2f} to {row.upper:.2f}, "
        + (f"for {money(row.extra_cost)} more." if row.extra_cost > 0 else "at no extra cost.")
        for _, row in some.iterrows()
    )
    caption = (
        f"The advice rests on the correlation of '{result.spec.budget.marker}' between visits "
        f"{duration(table.years_apart[0])} apart, which a subcohort can check. {examples}"
    )
    chart = charts.subcohorts(table, labels)
    return Exhibit("Pinning down the correlation", caption, chart, table)


def cohort_size(result: Searched) -> list[Exhibit]:
    budget, needed, riley = result.spec.budget, result["cohort_size"], result.summary["riley"]
    aims = {
        "planned": "As planned",
        "chance": f"A chance of {budget.power:.0%} of showing the gain",
        "width": f"An interval for the gain {budget.interval_width:g} wide",
        "riley": "Developing the model (Riley's minimum)",
    }
    people = ["Out of reach" if pd.isna(count) else f"{count:,}" for count in needed.people]
    table = pd.DataFrame(
        {
            "Aim": needed.aim.map(aims),
            "People": people,
            "Cost": cells(money, needed.cost),
            "Chance to show": cells(chance, needed.chance),
            "Interval width": cells("{:.2g}", needed.width),
        }
    )
    caption = (
        f"For a study that measures {when(needed.schedule[0])} and compares its AUC with that of "
        "baseline only, by cross-validation. Take the largest size whose aim matters to you."
    )
    if needed.chance.isna().all():
        caption += " There is no clear gain to show."
    if riley:
        caption += (
            f" Riley's minimum assumes {riley['parameters']} parameter"
            f"{'s' * (riley['parameters'] > 1)}, "
            f"a Cox-Snell R² of {riley['r2']:.2g} and {riley['rate']:.2g} events per person-year "
            f"over {riley['mean_follow_up']:.3g} years."
        )
    found, curve = [Exhibit("How many people", caption, table=table)], result["chance_by_size"]
    if curve.chance.notna().any():
        chart = charts.chance_by_size(curve, budget.power, int(needed.people[0]))
        about = "Dotted lines mark the planned size and the chance that you asked for."
        found.append(Exhibit("The chance of showing the gain", about, chart, curve))
    return found


def listing(result: Searched) -> Exhibit:
    spec, designs = result.spec, result["designs"]
    name = OBJECTIVES[spec.budget.objective]
    years = designs.markers.str.replace("\n", "; ").where(
        designs.markers != "", designs.schedule.str.replace(" ", ", ")
    )
    table = pd.DataFrame(
        {
            "Years": years,
            "People": designs.people.map("{:,}".format),
            "Cost": designs.cost.map(money),
            name[0].upper() + name[1:]: [figure(spec, score) for score in designs.estimate],
            "Gain": [figure(spec, gain) for gain in designs.gain],
            "Standing": [_standing(row) for _, row in designs.iterrows()],
        }
    )
    return Exhibit("All the finalists", f"Cheapest first. {TIED}", table=table)


def _gain_title(result: Searched) -> str:
    objective = result.spec.budget.objective
    way = "Gain in {} over" if objective in ("auc", "net_benefit") else "Fall in {} from"
    return f"{way.format(OBJECTIVES[objective])} baseline only"


def methods(result: Searched) -> dict[str, str]:
    spec, budget, summary = result.spec, result.spec.budget, result.summary
    varied = ["the number and timing of visits"]
    varied += ["the markers taken at each"] * bool(budget.vary_markers)
    if budget.vary_people:
        varied.append(f"the cohort size ({budget.fewest_people:,} to {budget.most_people:,})")
    prices = budget.cost_per_marker
    each = (
        listed(f"{p:g} for {m}" for m, p in prices.items())
        if isinstance(prices, dict)
        else f"{prices:g}"
    )
    objective = (
        f"The expected {OBJECTIVES[budget.objective]}"
        + (f" at a threshold of {budget.threshold:g}" if budget.objective == "net_benefit" else "")
        + f", averaged over predictions {prediction_times(spec.evaluation)}, of a model fitted in "
        "the planned study and used on fresh people who are measured on the same schedule."
    )
    fitted = (
        f"{wording.model_in_words(spec.model)} Risk over the next "
        f"{duration(spec.evaluation.horizon)} was predicted at "
        f"{times(spec.evaluation.landmarks)}. Fresh people counted as cases in "
        "proportion to their true chance of the event."
    )
    if budget.objective == "se":
        fitted = "A time-dependent Cox model of latest values was fitted to each simulated study."
        objective = (
            f"The expected standard error of the log hazard ratio of {budget.marker} in a "
            "time-dependent Cox model of latest values, divided by the regression dilution ratio."
        )
    return {
        "Aims": f"To choose {listed(varied)} that make best use of the money. Visits "
        f"after baseline were possible at {times(budget.candidate_times)}.",
        "Data-generating mechanism": describe(spec.scenario),
        "Costs": f"Each person cost {budget.cost_per_person:g}, each visit "
        f"{budget.cost_per_visit:g}, each measurement {each} and each wave "
        f"{budget.cost_per_wave:g}. Visits and measurements were paid for those expected to be "
        "followed and to attend."
        + f" Costs were discounted by {100 * budget.discount_rate:g}% a year."
        * bool(budget.discount_rate),
        "Estimands": objective,
        "Methods": f"{fitted} Of the "
        f"{summary['schedules']:,.7g} possible schedules we simulated "
        f"{summary['designs_simulated']:,} designs, in a large space those that a regression on "
        "earlier results ranked highest. All were compared on the same simulated studies, and "
        "those clearly behind were dropped as studies were added. We recommended the cheapest "
        "design that could not be told from the best. A finalist was within the margin if, against "
        "every other within the budget, the upper 95% limit of its average loss in AUC was under "
        f"{spec.evaluation.margin:g}, and so was its estimated loss in each half of the years.",
        "Performance measures": f"The finalists were then scored on {spec.replicates} new "
        f"simulated studies (seed {spec.seed}), which had no part in choosing them. Intervals are "
        "95% Monte Carlo intervals; differences are paired. Cohort sizes rest on the standard "
        "errors of simulated cross-validations, and on Riley's criteria for shrinkage and optimism "
        "as in the R package pmsampsize.",
    }
