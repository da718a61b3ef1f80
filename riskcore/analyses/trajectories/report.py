"""Exhibits and methods text of the trajectories analysis."""

import numpy as np
import pandas as pd

from riskcore.analyses.trajectories import TrajectoriesSpec, charts
from riskcore.analyses.trajectories.words import marker_label, p_value
from riskcore.core.result import Result
from riskcore.core.spec import duration
from riskcore.report.exhibit import Exhibit

COMPONENTS = {
    "var_intercept": "Variance between people at entry",
    "cov_intercept_slope": "Covariance of level at entry and yearly slope",
    "var_slope": "Variance of people's yearly slopes",
    "var_residual": "Variance around a person's own line",
}
HEADINGS = {
    "se": "Standard error",
    "lower": "Lower 95%",
    "upper": "Upper 95%",
    "p": "p",
    "df": "df",
}


def exhibits(result: Result[TrajectoriesSpec]) -> list[Exhibit]:
    return [mean_course(result), *model(result), *agreement(result), *dropout(result)]


def mean_course(result: Result[TrajectoriesSpec]) -> Exhibit:
    label = marker_label(result.spec)
    by_stratum = result.summary["by_stratum"]
    adjusted = ", at average covariates" if result.spec.model.covariates or by_stratum else ""
    return Exhibit(
        f"Mean {label} over time",
        f"Lines are the model's estimate for everyone who entered{adjusted}. Open marks are plain "
        "means of those measured at each wave, shown for five people or more. The two part when "
        "the people who leave differ from those who stay. Intervals are 95%.",
        charts.mean_profiles(result["means"], result["fitted"], label, result.spec.model.group),
        result["means"],
    )


def model(result: Result[TrajectoriesSpec]) -> list[Exhibit]:
    label, mixed = marker_label(result.spec), result.spec.model.kind == "mixed"
    tests = Exhibit(
        "Tests",
        "Wald tests. A small p is evidence for the statement.",
        table=_readable(result["tests"]),
    )
    if not mixed:
        changes = result["changes"].assign(wave=result["changes"]["wave"].map(duration))
        first = result["fitted"]["time"].min()
        since = f"the wave at {duration(first)}" if first else "entry"
        caption = f"Mean {label} at each wave minus that at {since}."
        if result.spec.model.group:
            caption += " A 'minus' row is how much more one group changed than the reference."
        return [tests, Exhibit("Change from baseline", caption, table=_readable(changes))]
    variance = result["variance"].assign(component=result["variance"]["component"].map(COMPONENTS))
    return [
        tests,
        Exhibit(
            "Fixed effects",
            f"In units of {label}. 'time' is the change per year"
            + (" in the reference group." if result.spec.model.group else "."),
            table=_readable(result["coefficients"].drop(columns=["schedule", "landmark"])),
        ),
        Exhibit(
            "Variance components",
            "The last row holds measurement error and short-lived swings.",
            table=_readable(variance),
        ),
    ]


def agreement(result: Result[TrajectoriesSpec]) -> list[Exhibit]:
    pairs = result["correlations"]
    if pairs.empty:
        return [Exhibit("Correlation between waves", "No two waves share ten people.")]
    within = ", within groups" if result.spec.model.group else ""
    return [
        Exhibit(
            "How fast a measurement goes stale",
            "Lines compare each wave with the measurement at entry, with 95% intervals. The "
            "dilution ratio is the slope of the later value on the first: the share of a "
            "difference at entry that remains.",
            charts.against_gap(pairs),
            pairs,
        ),
        Exhibit(
            "Correlation between waves",
            f"Pearson correlation among people measured at both waves{within}; blank under ten.",
            charts.correlation_matrix(pairs),
            pairs[["earlier", "later", "people", "correlation"]],
        ),
    ]


def dropout(result: Result[TrajectoriesSpec]) -> list[Exhibit]:
    label = marker_label(result.spec)
    ended = "Events include competing ones."
    if "event" not in result["attendance"]:
        ended = "Without an outcome in the file, deaths count as not measured again."
    return [
        Exhibit(
            "Who is still measured",
            f"Where everyone stands at each wave. {ended} The table is by group.",
            charts.attendance(result["attendance"]),
            result["attendance"],
        ),
        Exhibit(
            "Who drops out",
            f"Mean {label} at each wave, by what had become of people at the next one, with 95% "
            "intervals. If the marks part, those who remain are not typical of those who entered.",
            charts.leavers(result["leavers"], label),
            result["leavers"],
        ),
    ]


def methods(result: Result[TrajectoriesSpec]) -> dict[str, str]:
    chosen, label = result.spec.model, marker_label(result.spec)
    count, people = result.summary["measurements"], result.summary["people"]
    data = f"{count:,} measurements of {label} on {people:,} people"
    if chosen.kind == "mixed":
        random = "intercept and slope" if len(result["variance"]) == 4 else "intercept"
        terms = ["years since entry", *chosen.covariates]
        terms += result.spec.cohort.strata if result.summary["by_stratum"] else []
        terms += [f"{chosen.group} and its interaction with time"] if chosen.group else []
        fitted = (
            f"A linear mixed model with a random {random} per person was fitted by restricted "
            f"maximum likelihood to {data}, at their actual times. Fixed effects were "
            f"{', '.join(terms)}. Curvature was tested by adding squared time."
        )
        assumed = "Each person's values scatter independently around a straight line."
    else:
        by = f" and level of {chosen.group}" if chosen.group else ""
        fitted = (
            f"The data were {data}. Response profiles were fitted by restricted maximum "
            f"likelihood, with a mean for each wave{by} and one unstructured covariance, at "
            f"{', '.join(map(duration, chosen.waves or ()))}. Each visit counted for its nearest "
            "wave. Main effects weigh groups and waves equally."
        )
        assumed = "Visits were close to their waves, and groups share one covariance."
    if result.spec.cohort.weight:
        fitted += " People were weighted by their sampling weights."
    errors = "robust (sandwich)" if chosen.robust else "model-based"
    return {
        "Methods": f"{fitted} Tests and intervals are Wald's, with {errors} standard errors.",
        "Assumptions": f"{assumed} Measurements are missing at random, given those already made.",
        "Limits": "Wald tests and intervals are large-sample ones, and are too narrow with under "
        "about 30 people. Death is treated like any other reason for a missing value.",
    }


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    """Numbers as text, since a page's table would round a small one to zero."""
    shown = table.map(_written)
    if "p" in table:
        shown["p"] = [
            p_value(p).removeprefix("p ").lstrip("= ") if p >= 0 else "" for p in table["p"]
        ]
    return shown.rename(columns=lambda c: HEADINGS.get(c, c.replace("_", "-").capitalize()))


def _written(cell: object) -> object:
    if not isinstance(cell, float):
        return cell
    return "" if np.isnan(cell) else np.format_float_positional(cell, 4, fractional=False, trim="-")
