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


def intervals(
    rows: pd.DataFrame,
    labels: Sequence[str],
    styles: Sequence[int],
    title: str,
    marks: Sequence[float],
) -> go.Figure:
    """A dot with its interval for each row (estimate, lower, upper), top to bottom."""
    fig = style.figure(title, height=110 + 32 * len(rows), showlegend=False)
    position, estimate = np.arange(len(rows)), rows.estimate.to_numpy()
    for index in dict.fromkeys(styles):
        own = np.equal(styles, index)
        bars = {"array": (rows.upper - estimate)[own], "arrayminus": (estimate - rows.lower)[own]}
        fig.add_trace(
            {
                "type": "scatter",
                "mode": "markers",
                "x": estimate[own],
                "y": position[own],
                "marker": {"color": style.colour(index), "size": 10},
                "error_x": bars | {"color": style.colour(index)},
                "hovertemplate": "%{x:.4~g}<extra></extra>",
            }
        )
    fig.layout.margin.t = 10
    fig.layout.shapes = [guide(x=mark) for mark in marks]
    fig.layout.yaxis.update(
        tickvals=position,
        ticktext=[style.text(text) for text in labels],
        range=[len(rows) - 0.5, -0.5],
        zeroline=False,
    )
    return fig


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
