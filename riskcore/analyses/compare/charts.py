"""Charts of one real cohort's comparison: losses, calibration, fitted effects and survival."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from riskcore.report import style
from riskcore.report.charts import guide
from riskcore.schedules.schedule import label

_CURVES = {
    "event_free": "Free of any event",
    "event": "Event",
    "competing_event": "Competing event",
}


def calibration(groups: pd.DataFrame, names: Sequence[str]) -> go.Figure:
    """One landmark's groups."""
    fig = style.figure("Predicted risk, %", "Observed risk, %", height=420)
    top = 105 * float(np.nanmax(groups[["predicted", "observed"]].to_numpy(float), initial=0.01))
    line = {"color": style.GREY, "width": 1, "dash": "dot"}
    fig.layout.shapes = [{"type": "line", "x0": 0, "y0": 0, "x1": top, "y1": top, "line": line}]
    _add_schedules(fig, groups, names, ["predicted", "observed", "lower", "upper"], 100)
    return fig


def by_schedule(
    rows: pd.DataFrame, names: Sequence[str], x: str, x_title: str, y_title: str, level: float
) -> go.Figure:
    """One term's curve under each schedule, with bands. Titles are escaped here."""
    fig = style.figure(style.text(x_title), style.text(y_title), height=340)
    fig.layout.shapes = [guide(y=level)]
    _add_schedules(fig, rows, names, [x, "estimate", "lower", "upper"])
    return fig


def survival(curves: pd.DataFrame) -> go.Figure:
    factor, unit = style.time_axis(curves.time)
    fig = style.figure(f"{unit.capitalize()} since entry", "Share of the cohort, %")
    for index, (curve, name) in enumerate(_CURVES.items()):
        if len(own := curves[curves.curve == curve]):
            lines = 100 * own[["estimate", "lower", "upper"]].to_numpy().T
            style.add_curve(
                fig, name, index + 4, own.time * factor, *lines, mode="lines", showlegend=True
            )
    fig.layout.yaxis.range = [0, 101]
    return fig


def _add_schedules(
    fig: go.Figure, rows: pd.DataFrame, names: Sequence[str], columns: list[str], factor: float = 1
) -> None:
    for index, name in enumerate(names):
        if len(own := rows[rows.schedule == name]):
            lines = factor * own[columns].to_numpy(float).T
            style.add_curve(fig, label(name), index, *lines, showlegend=True)
