"""Exhibits of how well each schedule predicts."""

import pandas as pd

from riskcore.analyses.compare import charts as own_charts
from riskcore.analyses.compare.report.view import View
from riskcore.analyses.compare.sensitivity import NOISE_CONTROL
from riskcore.core.words import period
from riskcore.evaluation.sentences import prediction_times
from riskcore.metrics.catalog import chosen
from riskcore.report import charts, wording
from riskcore.report.cells import cells, marked_schedules, with_interval, worst_half
from riskcore.report.exhibit import Exhibit
from riskcore.schedules.schedule import label, quoted

_BANDS = "Bands are 95% intervals."


def auc_over_time(view: View) -> Exhibit:
    result = view.result
    scored = wording.VALIDATIONS[result.spec.evaluation.validation]
    caption = (
        f"How often someone with the event was ranked above someone without, for {view.risk}. "
        f"{_BANDS} They overlap even where a difference is sure, as all schedules are scored on "
        f"the same people. Validation: {scored.lower()}."
    )
    return view.shared.auc(caption)


def losses(view: View) -> Exhibit:
    rows, judged = view.result["losses"], view.result.summary["judged_landmarks"]
    table = {
        "Schedule": marked_schedules(rows),
        "Measurements": cells("{:.3g}", rows.planned_measurements),
        **({"Cost": cells("{:,.2f}", rows.planned_cost)} if "cost" in rows else {}),
        "AUC": cells("{:.3f}", rows.auc),
        "Loss (95% interval)": with_interval(rows, estimate="loss"),
        "Share of gain lost": cells(_share, rows.share_of_gain),
        "Loss in the worst half": worst_half(rows),
    }
    caption = (
        "Against the best schedule, averaged over predictions "
        f"{prediction_times(view.result.spec.evaluation)}. The gain is the best schedule's over "
        f"baseline only. Measurements{' and costs' * ('cost' in rows)} are for one person who "
        "comes to every visit."
        if judged
        else "No prediction time can be judged, so there are no losses."
    )
    return Exhibit("What each schedule loses", caption, table=pd.DataFrame(table))


def timeline(view: View) -> Exhibit:
    rows = view.result["schedules"]
    visits = {name: sorted({*rows.wave[rows.schedule == name]}) for name in view.names}
    fig = charts.timeline(visits, rows.wave.max() or view.result.spec.evaluation.horizon)
    caption = "The waves of your cohort at which each schedule measures anything."
    return Exhibit("When people are measured", caption, fig, rows)


def verdict(view: View) -> list[Exhibit]:
    shown = [
        view.shared.gain("Gain in AUC", f"Over {view.against}. Bands are paired 95% intervals.")
    ]
    if view.result.summary["judged_landmarks"]:
        rows, margin = view.result["losses"], view.result.spec.evaluation.margin
        fig = charts.forest_plot(
            rows.assign(estimate=rows.loss),
            [label(name) for name in view.names],
            range(len(rows)),
            "Loss in AUC against the best schedule",
            [0, margin],
        )
        caption = (
            f"A schedule is enough if its whole bar lies left of your margin of {margin:g}, and "
            "so does its loss in every half of the years. The best schedule has a bar too, as it "
            "may have come first by luck."
        )
        shown += [Exhibit("Losses against your margin", caption, fig, rows), _averages(view)]
    return shown


def net_benefit(view: View) -> list[Exhibit]:
    if not view.has("net_benefit"):
        return []
    differences = view.at_landmark("net_benefit_difference")
    gain = charts.against(differences.assign(metric=""), "", view.reference).drop(columns="metric")
    of_gain = f"Over {view.against}, smoothed; the table is not. {_BANDS} Lines mark thresholds."
    shown = view.shared.net_benefit(view.landmark, gain, view.when, of_gain, smooth=True)
    if view.has("positives"):
        flagged = view.at_landmark("positives")
        base = flagged[flagged.schedule == view.reference].drop(columns=["schedule", "landmark"])
        rows = gain.merge(flagged).merge(base, on="threshold", suffixes=("", "_base"))
        rows = rows.sort_values("threshold", kind="stable")
        table = {
            "Threshold": cells(lambda threshold: f"{100 * threshold:g}%", rows.threshold),
            "Schedule": rows.schedule.map(label),
            "Extra true positives": cells("{:z.1f}", rows.true_per_1000 - rows.true_per_1000_base),
            "Extra false positives": cells(
                "{:z.1f}", rows.false_per_1000 - rows.false_per_1000_base
            ),
            "Net extra true positives": with_interval(
                1000 * rows[["estimate", "lower", "upper"]], ".1f"
            ),
        }
        caption = f"Over {view.against}. Net of false positives, at the threshold's odds."
        shown.append(Exhibit("Extra true positives per 1,000", caption, table=pd.DataFrame(table)))
    return shown


def reclassification(view: View) -> list[Exhibit]:
    shown = []
    for metric in view.shared.metrics("paired"):
        rows = view.shared.rows(metric.name)
        how = "Above 0, the schedule on top beats the one on the left."
        fig = charts.pairwise_grid(rows, metric.name, view.names)
        shown.append(
            Exhibit(f"{metric.label} of each pair", f"{metric.meaning} {how} {_BANDS}", fig, rows)
        )
    if view.has("reclassification") and view.schedule != view.reference:
        old, new = sorted([view.reference, view.schedule], key=view.names.index)
        rows = view.at_landmark("reclassification")
        rows = rows[(rows.schedule == new) & (rows.reference == old)]
        table = rows.pivot_table("people", ["outcome", "old_risk"], "new_risk", sort=False).round(1)
        table = table.add_prefix("Now ").rename_axis(["Outcome", "Risk before"]).reset_index()
        nri = view.at_landmark("metrics")
        nri = nri[
            (nri.metric == "nri_categorical") & (nri.schedule == new) & (nri.reference == old)
        ]
        caption = (
            f"People by risk category before, under {quoted(old)}, and now, under {quoted(new)}, "
            f"weighted for censoring. {view.when}"
            + "".join(f" Categorical NRI: {text}." for text in with_interval(nri) if text)
        )
        shown.append(
            Exhibit("Who changes risk category", caption, table=table.rename_axis(columns=None))
        )
    return shown


def calibration(view: View) -> list[Exhibit]:
    shown = []
    if view.has("calibration"):
        groups = view.at_landmark("calibration")
        caption = f"{view.when} People are grouped by predicted risk; on the diagonal it came true."
        shown.append(
            Exhibit("Calibration", caption, own_charts.calibration(groups, view.names), groups)
        )
    others = [metric for metric in view.shared.metrics("single") if metric.name != "auc"]
    others.sort(key=lambda metric: metric.ideal is None)
    return shown + [view.shared.single(metric, _BANDS) for metric in others]


def sensitivity(view: View) -> list[Exhibit]:
    if not view.has("sensitivity"):
        return []
    rows = view.result["sensitivity"]
    summary = view.result.summary
    dearest, reference = quoted(summary["cheapest_and_dearest"][1]), quoted(summary["reference"])
    others = rows[1:][(rows.variation != NOISE_CONTROL)[1:] & rows.gain[1:].notna()]
    caption = f"The gain is that of {dearest} over {reference}."
    if len(others):
        same = (others.verdict == rows.verdict[0]).sum()
        caption = f"The verdict is the same under {same} of {len(others)} other choices. {caption}"
    if rows.lower[rows.variation == NOISE_CONTROL].notna().any():
        caption += (
            " Warning: a gain remains when the later visits are pure noise, so these settings "
            "flatter more measurements, or attendance itself predicts the outcome."
            if rows.lower.iloc[-1] > 0
            else " With the later visits shuffled into noise, no sure gain remains."
        )
    table = {
        "Choice": rows.variation,
        "Verdict": rows.verdict,
        "Gain in AUC (95% interval)": with_interval(rows, estimate="gain"),
        "Why not": rows.problem,
    }
    shown = pd.DataFrame(table)
    return [Exhibit("Does the answer hold?", caption, table=shown.loc[:, (shown != "").any()])]


def _share(share: float) -> str:
    return "over 100%" if share > 1.005 else f"{share:.0%}"


def _averages(view: View) -> Exhibit:
    overall, columns = view.result["overall"], {}
    for metric in chosen(("auc", *view.result.spec.evaluation.metrics)):
        for name, title in metric.comparisons.items():
            rows = charts.against(overall, name, view.reference).set_index("schedule")
            columns[title] = with_interval(rows, f".{metric.digits}f")
    table = pd.DataFrame(columns).rename(index=label).T.rename_axis(index="Measure", columns=None)
    years = period(*view.result.summary["window"])
    caption = f"Over {view.against}, averaged over {years}, with 95% intervals."
    return Exhibit("Average gains", caption, table=table.reset_index(allow_duplicates=True))
