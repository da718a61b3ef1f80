"""What a simulation shows, on the page and in the report."""

from typing import Any

import numpy as np
import pandas as pd

from riskcore.analyses.simulate import charts as own_charts
from riskcore.analyses.simulate.sensitivity import MOST_PEOPLE
from riskcore.analyses.simulate.spec import Simulation
from riskcore.analyses.simulate.studies import Plan
from riskcore.core.result import Result
from riskcore.core.spec import duration
from riskcore.core.words import chance, listed
from riskcore.evaluation.sentences import prediction_times
from riskcore.report import charts, wording
from riskcore.report.cells import cells, marked_schedules, worst_half
from riskcore.report.exhibit import Exhibit
from riskcore.report.scenario import describe
from riskcore.report.scores import ScoreExhibits
from riskcore.schedules.schedule import label, quoted

Simulated = Result[Simulation]

CEILING = "The ceiling knows every true value, with no error or delay."


def exhibits(result: Simulated) -> list[Exhibit]:
    landmarks = result.spec.evaluation.landmarks
    landmark = result.viewed("landmark", usual_landmark(result.spec), landmarks)
    shown = [auc_over_time(result), gain_over_time(result), gains(result), timeline(result)]
    shown += [
        losses(result),
        *paired(result),
        *net_benefit(result, landmark),
    ]
    return shown + sensitivity(result)


def usual_landmark(spec: Simulation) -> float:
    """For net benefit: late enough for the schedules to have parted."""
    landmarks = spec.evaluation.landmarks
    return landmarks[len(landmarks) * 3 // 4]


def auc_over_time(result: Simulated) -> Exhibit:
    exhibit = _shared(result).auc(_provenance(result, _band(result)), f"AUC for {_risk(result)}")
    return _with_ceiling(result, exhibit, "estimate")


def gain_over_time(result: Simulated) -> Exhibit:
    caption = _provenance(result, "Bands hold 95% of single studies.")
    exhibit = _shared(result).gain(f"Gain over {_reference(result)}", caption, "Gain in AUC (ΔAUC)")
    return _with_ceiling(result, exhibit, "attainable_gain")


def gains(result: Simulated) -> Exhibit:
    rows = result["schedules"]
    others = rows[rows.schedule != result.summary["reference"]]
    table = pd.DataFrame(
        {
            "Schedule": marked_schedules(rows),
            "Measurements": cells("{:.3g}", rows.planned_measurements),
            "AUC": cells("{:.3f}", rows.auc),
            "Gain (ΔAUC)": cells("{:z.3f}", others.gain),
            "In one study": cells("{:z.3f} to {:z.3f}", others.gain_lower, others.gain_upper),
            "Chance to show": cells(chance, others.chance_of_showing),
            "Of ceiling": cells("{:.0%}", others.share_of_attainable),
        }
    ).fillna("")
    caption = (
        f"Measurements are for one person who comes to every visit. Gains are over "
        f"{_reference(result)}, averaged over "
        f"{_judged(result)}, with the range of 95% of single studies. The chance to show one is "
        f"that the 95% interval of a study of {result.summary['people']:,} people lies above "
        "zero. The last column is the share of the ceiling's gain."
    )
    return Exhibit("What each schedule gains", caption, table=table)


def losses(result: Simulated) -> Exhibit:
    rows = result["schedules"]
    table = pd.DataFrame(
        {
            "Schedule": marked_schedules(rows),
            "Loss in AUC": cells("{:.4f}", rows.loss),
            "95% interval": cells("{:.4f} to {:.4f}", rows.loss_lower, rows.loss_upper),
            "Share of gain lost": cells("{:.0%}", rows.loss_share),
            "Loss in the worst half": worst_half(rows),
        }
    )
    caption = (
        f"Against the best schedule, averaged over {_judged(result)}. A schedule is enough if "
        "the interval, the simulation's own uncertainty, lies under your margin of "
        f"{result.spec.evaluation.margin:g}, and so does its loss in every half of the years."
    )
    return Exhibit("What each schedule loses", caption, table=table)


def timeline(result: Simulated) -> Exhibit:
    plan = Plan.of(result.spec)
    visits = {schedule.name: plan.visits(schedule) for schedule in plan.schedules}
    table = pd.DataFrame(
        [(name, time) for name, times in visits.items() for time in times],
        columns=["schedule", "years"],
    )
    caption = f"Predictions are made {prediction_times(result.spec.evaluation)}."
    fig = charts.timeline(visits, result.spec.scenario.follow_up)
    return Exhibit("When people are measured", caption, fig, table)


def paired(result: Simulated) -> list[Exhibit]:
    shared = _shared(result)
    return [
        shared.paired(metric, f"{metric.label} over {_reference(result)}", _band(result))
        for metric in shared.metrics("paired")
        if len(shared.names) > 1
    ]


def net_benefit(result: Simulated, landmark: float) -> list[Exhibit]:
    if "treat_all" not in result.tables:
        return []
    gain = result["net_benefit_gain"]
    return _shared(result).net_benefit(
        landmark,
        gain[gain.schedule != result.summary["reference"]],
        f"{_risk(result).capitalize()} predicted at year {landmark:.3g}.",
        f"Over {_reference(result)}. {_band(result)}",
        smooth=False,
    )


def sensitivity(result: Simulated) -> list[Exhibit]:
    shown = []
    if "map" in result.tables:
        markers = result.spec.scenario.markers
        marker = next(m for m in markers if m.name == result.spec.sensitivity)
        caption = (
            f"The best schedule's gain in AUC over {_reference(result)}, and the cheapest schedule "
            f"that is enough ('?' marks a close call), for '{marker.name}'. The ring is where you "
            "are. The gain falls again at the lowest correlations, where even a new measurement "
            "goes stale early in the horizon."
        )
        fig = own_charts.gain_map(result["map"], (marker.correlation, marker.hazard_ratio))
        shown.append(Exhibit("Gain by correlation and hazard ratio", caption, fig, result["map"]))
    if "flips" in result.summary:
        rows = result["flips"]
        enough = [
            "" if name is None else label(name) + ("" if sure else " (close call)")
            for name, sure in zip(rows.cheapest_enough, rows.sure, strict=True)
        ]
        table = pd.DataFrame(
            {
                "Assumption": rows.assumption.str.removesuffix(" the"),
                "Now": rows.now,
                "Tried": rows.tried,
                "Best gain": cells("{:.3f} ± {:.3f}", rows.gain, rows.mc_se),
                "Cheapest that is enough": enough,
                "Flips": np.where(rows.flips, np.where(rows.sure, "Yes", "Perhaps"), ""),
            }
        ).loc[[0, *rows[1:].sort_values(["flips", "sure"], ascending=False, kind="stable").index]]
        caption = f"{result.summary['flips']} Gains are in AUC, ± the simulation's error."
        shown.append(Exhibit("One assumption at a time", caption, table=table))
    return shown


def figure_1(result: Result[Any]) -> Exhibit:
    caption = (
        f"The gain from a second measurement at year 5, in {result.spec.replicates:,} cohorts of "
        "10,000 people aged 60 for each setting. As in the paper, a Weibull model is fitted to the "
        "first five years and predicts the next five, during which true values stand still. So a "
        "lower correlation always raises the gain here, but not where values keep moving, as "
        "above. Bars, often too short to see, are 95% Monte "
        f"Carlo intervals. Failed fits: {result.summary['failed_replicates']}."
    )
    table = result["figure_1"]
    return Exhibit("Figure 1, redrawn", caption, own_charts.figure_1(table), table)


def methods(result: Simulated) -> dict[str, str]:
    spec, plan = result.spec, Plan.of(result.spec)
    schedules = []
    for schedule in plan.schedules:
        visits = {marker: plan.waves[at] for marker, at in schedule.taken.items()}
        words = wording.visits_in_words(visits, len(spec.scenario.markers), schedule.rule)
        schedules.append(f"{quoted(schedule.name)} ({words})")
    error = result["schedules"].gain_mc_se.max()
    return {
        "Aims": f"To find how many repeat measurements the prediction of {_risk(result)} needs, "
        f"following {wording.METHOD_SOURCE}. We compared {listed(schedules)}.",
        "Data-generating mechanism": describe(spec.scenario),
        "Estimands": "The expected cumulative/dynamic AUC, at each landmark, of a model developed "
        "in a study of this size under each schedule, and its differences between schedules. "
        "The tables give any other metrics in the same way."
        + (
            " The ceiling is the AUC of the true risk given each marker's hidden state at the "
            "landmark, with later values at their expectations."
        )
        * spec.ceiling,
        "Methods": f"{wording.model_in_words(spec.model)} "
        f"{wording.evaluation_in_words(spec.evaluation)} All schedules were compared on the same "
        f"simulated people. {wording.verdict_in_words(spec.evaluation)}"
        + "".join(f" In some studies: {remark}" for remark in result.summary["remarks"]),
        "Performance measures": f"We simulated {result.summary['replicates']:,} studies (seed "
        f"{spec.seed}), of which {result.summary['failed_replicates']:,} failed and were left out. "
        "Estimates are means over studies, with Monte Carlo standard errors"
        + (f" (at most {error:.4f} for a mean gain in AUC)" if np.isfinite(error) else "")
        + ". Ranges hold 95% of single studies. The chance of showing a gain is that of a 95% "
        "interval lying above zero, from further studies that were each analysed as a real "
        "cohort would be, smoothed by a normal curve."
        + (
            f" Each other assumption was tried in {result.summary['sensitivity_replicates']} "
            f"studies of {min(spec.scenario.people, MOST_PEOPLE):,} people."
            if "flips" in result.summary
            else ""
        ),
    }


def _names(result: Simulated) -> list[str]:
    return list(result.spec.schedules)


def _banded(result: Simulated) -> str:
    names = _names(result)
    return next((name for name in names if name != result.summary["reference"]), names[0])


def _shared(result: Simulated) -> ScoreExhibits:
    return ScoreExhibits(result, _names(result), result.summary["reference"], _banded(result))


def _band(result: Simulated) -> str:
    return f"The band holds 95% of single studies with {quoted(_banded(result))}."


def _reference(result: Simulated) -> str:
    name = label(result.summary["reference"])
    return "baseline only" if name == label("baseline") else f"“{name}”"


def _risk(result: Simulated) -> str:
    return f"{duration(result.spec.evaluation.horizon).removesuffix('s').replace(' ', '-')} risk"


def _judged(result: Simulated) -> str:
    return f"predictions {prediction_times(result.spec.evaluation)}"


def _provenance(result: Simulated, bands: str) -> str:
    people, studies = result.summary["people"], result.summary["replicates"]
    if result.summary["state"] == "sketch":
        return f"First sketch, from a single cohort of {people:,}: the curves will still move."
    return f"Means of {studies:,} simulated studies of {people:,} people. {bands}"


def _with_ceiling(result: Simulated, exhibit: Exhibit, column: str) -> Exhibit:
    assert exhibit.figure is not None
    exhibit.figure.layout.height = 440
    if "ceiling" not in result.tables:
        return exhibit
    ceiling = result["ceiling"][["landmark"]].assign(estimate=result["ceiling"][column])
    own_charts.add_ceiling(exhibit.figure, *ceiling.to_numpy().T)
    table = pd.concat([exhibit.table, ceiling.assign(schedule="ceiling")])
    return Exhibit(exhibit.title, f"{exhibit.caption} {CEILING}", exhibit.figure, table)
