"""The answer and the caveats of the trajectories analysis."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from riskcore.analyses.trajectories.fits import Tables
from riskcore.analyses.trajectories.spec import TrajectoriesSpec
from riskcore.analyses.trajectories.subject import MOST_STRATA
from riskcore.core.spec import PER_YEAR, duration, natural_unit
from riskcore.core.words import listed

UNSTRATIFIED = (
    " The change is not adjusted for the strata, and misleads if they differ in both level and "
    f"attendance. The mixed model adjusts for up to {MOST_STRATA}."
)


def marker_label(spec: TrajectoriesSpec) -> str:
    name = str(spec.model.marker)
    return f"log {name}" if name in spec.cohort.log else name


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def answer(spec: TrajectoriesSpec, tables: Tables) -> str:
    label, tests = marker_label(spec), tables["tests"].set_index("test")["p"]
    last = tables["fitted"]["time"].max()
    if spec.model.kind == "mixed":
        unit = natural_unit(last)
        rows, factor, when = tables["slopes"], 1 / PER_YEAR[unit], f"a {unit[:-1]}"
    else:
        rows = tables["changes"].query("wave == @last").head(tables["fitted"]["group"].nunique())
        factor, when = 1.0, f"in {duration(last - tables['fitted']['time'].min())}"
    amounts = [_amount(row, factor) for _, row in rows.iterrows()]
    if spec.model.group is None:
        return f"Mean {label} changes by {amounts[0]} {when}.{_agreement(tables['correlations'])}"
    p = tests["Groups change differently"]
    verdict = "differs" if p < 0.05 else "is not shown to differ"
    each = ", ".join(f"by {a} in group {g}" for a, g in zip(amounts, rows["group"], strict=True))
    detail = (
        f" {when.capitalize() if when.startswith('in') else 'Each' + when[1:]} it changes {each}."
    )
    return f"The course of {label} {verdict} by {spec.model.group} ({p_value(p)})." + (
        detail if len(rows) <= 3 else ""
    )


def unadjusted(spec: TrajectoriesSpec, ends_differ_by: tuple[str, ...]) -> str:
    left = [n for n in ends_differ_by if n not in (spec.model.group, *spec.model.covariates)]
    return (
        f" Follow-up depends on {listed(left)}, which can pass for a change: adjust for that in "
        "the mixed model."
    ) * bool(left)


def notes(spec: TrajectoriesSpec, tables: Tables, yes: str | None, left_out: int) -> Iterator[str]:
    if left_out:
        yield (
            f"{left_out:,} people are not in this analysis: they never had '{spec.model.marker}' "
            "measured, or lack a group or covariate."
        )
    if spec.model.kind == "mixed":
        curved = tables["tests"]["p"].iloc[-1]
        if curved < 0.05:
            yield (
                f"The mean does not follow a straight line ({p_value(curved)}), so the slope is an "
                "average over follow-up. Response profiles make no such assumption."
            )
        elif np.isnan(curved):
            yield "Curvature was not tested: that needs three waves in every group."
        if len(tables["variance"]) < 4:
            yield (
                "With two waves, differences between people's slopes cannot be told from "
                "measurement error. The model has a random intercept only."
            )
        if tables["variance"]["se"].isna().all() and not spec.model.robust:
            yield (
                "The variance components have no intervals, because people's lines hardly vary "
                "in one direction and the estimate lies on its bound."
            )
    elif left := sorted(
        set(tables["means"].query("people > 0")["wave"]) - set(tables["fitted"]["time"])
    ):
        waves = ", ".join(map(duration, left[:8])) + (" and later" if len(left) > 8 else "")
        yield f"Response profiles leave out the waves at {waves}."
    if yes is not None:
        share = f"the share with '{yes}'" if yes else "set by the share with the higher one"
        yield f"'{spec.model.marker}' has two values, so its mean is {share}." + (
            "" if spec.model.robust else " Only robust standard errors are right for that."
        )
    if (tables["attendance"].eval("missed + stopped") > 0).any() or "event" in tables["attendance"]:
        yield (
            "The model uses everyone's measurements, and assumes that absence depends only on "
            "values already seen. It describes the course had nobody left or died, so it can lie "
            "far from the means of those who were measured."
        )


def _amount(row: pd.Series, factor: float) -> str:
    estimate, lower, upper = (row[key] * factor for key in ("estimate", "lower", "upper"))
    places = max(0, 1 - int(np.floor(np.log10(upper - lower))))
    return f"{estimate:+.{places}f} (95% interval {lower:.{places}f} to {upper:.{places}f})"


def _agreement(pairs: pd.DataFrame) -> str:
    pairs = pairs.query("earlier == 0").dropna(subset="correlation")
    if pairs.empty:
        return ""
    pairs = pairs[pairs["people"] >= pairs["people"].max() / 4]
    ends = pairs.iloc[[0, -1]].drop_duplicates("later")
    both = [f"{r:.2f} after {duration(gap)}" for r, gap in ends[["correlation", "gap"]].to_numpy()]
    return f" Its correlation with the first measurement is {' and '.join(both)}."
