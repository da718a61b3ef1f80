"""What was estimated from a cohort, and how well a simulation of it matches the cohort."""

from collections.abc import Mapping

import pandas as pd
import plotly.graph_objects as go

from riskcore.report import style
from riskcore.report.charts import add_points, time_figure
from riskcore.report.exhibit import Exhibit

PER = {
    "hazard_ratio_SD": " per SD",
    "hazard_ratio_mean": " per SD, running mean",
    "hazard_ratio_yes": " for yes",
}
SETTINGS = dict.fromkeys(PER, "Hazard ratio") | {
    "reliability": "Reliability",
    "correlation": "Five-year correlation",
    "stable_share": "Stable share",
    "progression": "Progression, SD a year",
}


def exhibits(tables: Mapping[str, pd.DataFrame]) -> list[Exhibit]:
    """`tables` come from `simulate.estimate_check.check`."""
    shown = [_settings(tables["scenario"])]
    if len(pairs := tables["check_correlations"]):
        chart = _side_by_side(pairs, "marker", "gap", "Correlation with the value at entry")
        caption = (
            "Marks are your cohort, with 95% intervals; lines are a large cohort simulated from "
            "the estimates. Where a line misses its marks, trust that marker's forecast less."
        )
        shown.append(Exhibit("Simulated against observed correlations", caption, chart, pairs))
    if len(risks := tables["check_survival"]):
        chart = _side_by_side(risks, "group", "time", "Share who have had the event")
        caption = (
            "Marks are your cohort, with 95% intervals; lines are new people, simulated to have "
            "about the same overall rate of events. The spread between the groups checks the "
            "strongest marker's hazard ratio. Simulated markers are normal, so a skewed one will "
            "miss here; a next-visit forecast keeps the real values."
        )
        chart.update_yaxes(tickformat=".0%")
        shown.append(Exhibit("Simulated against observed survival", caption, chart, risks))
    return shown


def _settings(table: pd.DataFrame) -> Exhibit:
    cells: dict[str, dict[str, str]] = {}
    for name, setting, estimate, lower, upper in table.itertuples(index=False):
        per = PER.get(setting, "")
        row = cells.setdefault(name, {"Predictor": name} | dict.fromkeys(SETTINGS.values(), ""))
        row[SETTINGS[setting]] = f"{estimate:z.2f} ({lower:z.2f} to {upper:z.2f}){per}"
    return Exhibit(
        "What your cohort says",
        "With 95% intervals. Hazard ratios are for the true values, allowing for "
        "measurement error, age and the other predictors, so they exceed those of a single "
        "measurement. Markers that move together can get large, opposite ratios: then keep only "
        "one of them. 'Yes' is the higher, or later listed, of two values.",
        table=pd.DataFrame(cells.values()),
    )


def _side_by_side(table: pd.DataFrame, by: str, time: str, y_title: str) -> go.Figure:
    fig, factor = time_figure(table[time], y_title)
    for index, (name, rows) in enumerate(table.groupby(by, sort=False)):
        x, label = rows[time] * factor, str(name)
        style.add_curve(fig, label, index, x, rows["simulated"], mode="lines")
        if len(rows) == 1:  # a line needs two points
            fig.data[-1].update(mode="markers", marker={"symbol": "line-ew-open", "size": 28})
        seen = rows.rename(columns={"observed": "estimate"})
        add_points(fig, label, index, x, seen, showlegend=False, legendgroup=style.text(label))
    return fig.update_xaxes(rangemode="tozero").update_yaxes(rangemode="tozero")
