"""Exhibits of how well a model does, and of what a new marker adds to it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from riskcore.analyses.develop import charts
from riskcore.analyses.develop.added import WITH, WITHOUT
from riskcore.analyses.develop.performance import MODEL
from riskcore.analyses.develop.report.common import (
    Developed,
    measures,
    overall,
    p_is,
    with_limits,
    within,
)
from riskcore.report import charts as schedules
from riskcore.report.cells import with_interval
from riskcore.report.charts import forest_plot
from riskcore.report.exhibit import Exhibit

MEASURES = {
    "harrell_c": ("C", "0.5 is chance, 1 is perfect"),
    "auc": ("AUC at the horizon", "0.5 is chance, 1 is perfect"),
    "calibration_slope": ("Calibration slope", "Under 1: risks too extreme"),
    "competing_slope": ("Slope for the competing event", "Under 1: its model too extreme"),
    "calibration_in_the_large": ("Calibration in the large", "Over 0: risks too low"),
    "oe_ratio": ("Observed / expected", "Over 1: risks too low"),
    "brier": ("Brier score", "Lower is better"),
    "r2": ("R² at the horizon", "Share of variation explained"),
    "royston_d": ("Royston and Sauerbrei's D", "Log hazard ratio of the halves"),
    "r2_d": ("R² from D", "Share of variation explained"),
    "schemper_v": ("Schemper and Henderson's V", "Share of inaccuracy removed"),
}
GAINS = {
    "delta_c": ("Change in C", "Over 0 is better"),
    "delta_brier": ("Change in Brier score", "Under 0 is better"),
    "nri_categorical": ("Categorical NRI", "Net share in a better category"),
    "nri_categorical_events": ("… among events", "Net share moved up"),
    "nri_categorical_nonevents": ("… among non-events", "Net share moved down"),
    "nri": ("Continuous NRI", "-2 to 2; counts any move"),
    "nri_events": ("… among events", "Net share whose risk rose"),
    "nri_nonevents": ("… among non-events", "Net share whose risk fell"),
    "idi": ("IDI", "Wider gap in mean risk"),
}
POOLED = {"harrell_c": "C", "royston_d": "D", "schemper_v": "V"}


def roc(result: Developed) -> Exhibit:
    area = with_limits(overall(result, MODEL).loc["auc"], ".2f")
    return Exhibit(
        "Does it rank people rightly?",
        f"ROC curve for an event {within(result)}, in these data. The area under it is {area}; "
        "the diagonal is chance.",
        charts.roc(result["cutoffs"]),
        result["cutoffs"],
    )


def calibration(result: Developed) -> Exhibit:
    test = result.summary["hosmer_lemeshow"]
    caption = f"Risk {within(result)}, with 95% intervals. On the diagonal, the risks are right."
    if test["df"] > 0:
        form = " in its survival form" if result.summary["censored_before_horizon"] else ""
        caption += (
            f" Hosmer–Lemeshow test{form}: chi-square {test['chi_square']:.1f} on {test['df']} "
            f"degrees of freedom, {p_is(test['p'])}."
        )
    figure = charts.calibration(result["calibration"], result["calibration_smooth"])
    return Exhibit("Are its risks the right size?", caption, figure, result["calibration"])


def summary(result: Developed) -> Exhibit:
    scores, caption = overall(result, MODEL), "With 95% intervals."
    if result.spec.model.kind == "logistic":
        scores = scores.drop("auc")  # it is C
    if "shrinkage" in result.summary:
        caption += (
            " Allowing for overfitting, they are what to expect in new people like these. The "
            f"shrinkage factor is {result.summary['shrinkage']:.3f}."
        )
    return Exhibit("Performance", caption, table=measures(scores, MEASURES, "In these data"))


def usual_cutoff(result: Developed) -> float:
    """The cohort's own risk, rounded."""
    grid = result["cutoffs"].cutoff
    return float(grid[(grid - float(f"{result.summary['observed_risk']:.2g}")).abs().idxmin()])


def chosen_cutoff(result: Developed) -> float:
    percent = (result.asked or result.spec).view.get("cutoff_percent")
    return percent / 100 if isinstance(percent, int | float) else usual_cutoff(result)


def at_cutoff(result: Developed, cutoff: float) -> Exhibit:
    table = result["cutoffs"]
    row = table.loc[(table.cutoff - cutoff).abs().idxmin()]
    return Exhibit(
        f"At a cut-off of {100 * row.cutoff:.3g}%: sensitivity {row.sensitivity:.0%}, "
        f"specificity {row.specificity:.0%}",
        f"Predicted risks of the people with and without an event {within(result)}. Those at or "
        "above the cut-off count as positive. The last bar includes all higher risks.",
        charts.distribution(result["risk_distribution"], row.cutoff),
        result["risk_distribution"],
    )


def net_benefit(result: Developed, names: tuple[str, ...] = (MODEL,)) -> Exhibit:
    table = result["net_benefit"]
    own, everyone = table[table.schedule.isin(names)], table[table.schedule == "treat all"]
    return Exhibit(
        "Net benefit" if names == (MODEL,) else "Net benefit with and without the marker",
        "Events found, less false alarms weighted by the odds of the threshold, in these data. "
        "At the risk at which you would treat, the highest curve is the best policy.",
        schedules.net_benefit(own, names, everyone),
        pd.concat([own, everyone]),
    )


def over_time(result: Developed) -> Iterator[Exhibit]:
    metrics = result["metrics"]
    for metric, letter in POOLED.items() if "studies" in result.tables else ():
        rows = metrics[(metrics.metric == metric) & metrics.landmark.notna()]
        caption = "With its 95% interval."
        if metric == "schemper_v" and result["studies"].study.notna().any():
            caption += " Each time uses only the strata still followed then."
        if len(rows):
            table = rows[["landmark", "estimate", "lower", "upper"]]
            yield Exhibit(f"{letter} over time", caption, charts.over_time(rows, letter), table)


def by_study(result: Developed) -> Iterator[Exhibit]:
    table = result.tables.get("studies")
    if table is None or table.study.isna().all():
        return
    c = table[table.metric == "harrell_c"]
    names = list(c.study.fillna("All together"))
    shown = pd.DataFrame(
        {
            "Stratum": names,
            "People": c.people.to_numpy(),
            "Events": c.events.to_numpy(),
            "Longest follow-up, years": c.follow_up.round(2).to_numpy(),
        }
    )
    for metric, letter in POOLED.items():
        if len(rows := table[table.metric == metric]):
            shown[letter] = with_interval(rows).to_numpy()
    caption = (
        "One model, judged within each stratum, with 95% intervals. V grows with follow-up, so "
        "compare strata of unlike length by C or D."
    )
    yield Exhibit("Each study or stratum", caption, table=shown)
    figure = forest_plot(c, names, [0] * len(c), "C", [c.estimate.iloc[0]])
    yield Exhibit("C in each study or stratum", "Pairs are formed within strata.", figure)


def marker_answer(result: Developed) -> str:
    """An added marker is judged by its likelihood ratio. A replacement makes two models that are
    not nested, so it is judged by the interval of the change in C."""
    spec, gains = result.spec.added_value, overall(result, WITH)
    test, corrected = result["marker_tests"].iloc[0], "delta_c_corrected" in gains.index
    change = gains.loc["delta_c_corrected" if corrected else "delta_c"]
    changes = (
        f"changes C by {with_limits(change)}, {'after' if corrected else 'before'} allowing for "
        "overfitting."
    )
    if spec.replaces:
        verdict = "These data cannot tell which of the two models ranks people better."
        if change.lower > 0 or change.upper < 0:
            verdict = f"The model ranks people {'better' if change.lower > 0 else 'worse'} for it."
        return f"Using {test.adding} in place of {', '.join(spec.replaces)} {changes} {verdict}"
    evidence = "evidence" if test.p < result.spec.model.alpha else "no clear evidence"
    return (
        f"Adding {test.adding} {changes} There is {evidence} that it adds to what the other "
        f"predictors tell (likelihood ratio test, {p_is(test.p)})."
    )


def _how_to_decide(result: Developed) -> str:
    advice = "Go by that test: the NRI tends to flatter a useless marker."
    if result.spec.added_value.replaces:
        advice = (
            "Go by that interval: each likelihood ratio above says only what one adds to a model "
            "that has the other."
        )
    if "shrinkage" in result.summary:
        return f"{advice} The intervals allow for refitting both models."
    return f"{advice} The NRI and IDI get intervals only from the check for overfitting."


def marker(result: Developed) -> Iterator[Exhibit]:
    if "marker_tests" not in result.tables:
        return
    models, tests = result["marker_models"], result["marker_tests"]
    shown = pd.DataFrame(
        {
            "Model": models.model.str.capitalize(),
            "Predictors": models.predictors,
            "C in these data": with_interval(models),
        }
    )
    ratios = " ".join(
        f"Likelihood ratio for {test.adding}, given all the rest: {test.chi_square:.2f} on "
        f"{round(test.df, 1):g} df, {p_is(test.p)}."
        for test in tests.itertuples()
    )
    yield Exhibit("The two models", ratios, table=shown)
    yield Exhibit(
        "What the marker adds",
        f"{marker_answer(result)} {_how_to_decide(result)}",
        table=measures(overall(result, WITH), GAINS, "In these data"),
    )
    table = result["reclassification"]
    moved = table.pivot_table("people", ["outcome", "without_marker"], "with_marker", sort=False)
    moved = np.round(moved, 1).add_prefix("With it: ").rename_axis(columns=None)
    yield Exhibit(
        "Reclassification",
        f"People by their risk {within(result)} under each model. Those with the event should "
        "move right, and the others left. Fractions come from allowing for censoring or imputing.",
        table=moved.reset_index(names=["Outcome", "Without the marker"]),
    )
    yield net_benefit(result, (WITHOUT, WITH))
