"""Charts of one risk model, from the tables of the `develop` analysis."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from riskcore.report import style
from riskcore.report.charts import guide

FAINT = {"color": style.GREY, "width": 1, "dash": "dot"}


def _diagonal(top: float) -> dict[str, Any]:
    return {"type": "line", "x0": 0, "y0": 0, "x1": top, "y1": top, "line": FAINT}


def _bars(rows: pd.DataFrame, middle: str, factor: float = 1) -> dict[str, Any]:
    above, below = rows.upper - rows[middle], rows[middle] - rows.lower
    return {"array": factor * above.to_numpy(), "arrayminus": factor * below.to_numpy(), "width": 0}


def roc(cutoffs: pd.DataFrame) -> go.Figure:
    fig = style.figure("False positives (1 - specificity), %", "Sensitivity, %", showlegend=False)
    fig.add_scatter(
        x=np.append(100 * (1 - cutoffs.specificity), 0),
        y=np.append(100 * cutoffs.sensitivity, 0),
        customdata=np.append(100 * cutoffs.cutoff, 100),
        mode="lines",
        line=style.line_style(0),
        hovertemplate="Cut-off %{customdata:.3~g}%: sensitivity %{y:.0f}%, "
        "false positives %{x:.0f}%<extra></extra>",
    )
    return fig.update_layout(shapes=[_diagonal(100)], xaxis_range=[-1, 101], yaxis_range=[-1, 101])


def calibration(groups: pd.DataFrame, smooth: pd.DataFrame) -> go.Figure:
    fig = style.figure("Predicted risk, %", "Observed risk, %")
    fig.add_scatter(
        x=100 * groups.predicted.to_numpy(),
        y=100 * groups.observed.to_numpy(),
        error_y=_bars(groups, "observed", 100) | {"color": style.colour(0, 0.5)},
        name="By tenths",
        mode="markers",
        marker={"color": style.colour(0), "size": 8},
        hovertemplate="Predicted %{x:.3~g}%, observed %{y:.3~g}%<extra></extra>",
    )
    style.add_curve(fig, "Smoothed", 1, 100 * smooth.predicted, 100 * smooth.observed)
    top = min(101, 108 * np.nanmax([*groups.predicted, *groups.upper, *smooth.predicted]))
    ends = [-0.01 * top, top]
    return fig.update_layout(shapes=[_diagonal(top)], xaxis_range=ends, yaxis_range=ends)


def distribution(bands: pd.DataFrame, cutoff: float) -> go.Figure:
    """People with the event above the axis, and those without it below."""
    fig = style.figure("Predicted risk, %", "Share of the group, %", barmode="overlay")
    width = 100 * bands.risk_from.iloc[1]
    groups = ("With the event", bands.with_event, 1), ("Without the event", bands.without_event, -1)
    for index, (name, share, side) in zip((1, 0), groups, strict=True):
        fig.add_bar(
            x=100 * bands.risk_from.to_numpy() + width / 2,
            y=100 * side * share.to_numpy(),
            customdata=100 * share.to_numpy(),
            width=0.92 * width,
            name=name,
            marker_color=style.colour(index),
            hovertemplate="%{customdata:.1f}%",
        )
    step = 5 * np.ceil(100 * max(bands.with_event.max(), bands.without_event.max()) / 15)
    ticks = step * np.arange(-3, 4)
    line = guide(x=100 * cutoff) | {"line": {"color": style.GREY, "width": 2.5}}
    fig.layout.yaxis.update(tickvals=ticks, ticktext=[f"{abs(tick):g}" for tick in ticks])
    return fig.update_layout(shapes=[line])


def shapes(table: pd.DataFrame, risk_title: str, logged: bool) -> go.Figure:
    fig = style.figure(style.text(table.predictor.iloc[0]), risk_title)
    for index, (coding, own) in enumerate(table.groupby("coding", sort=False)):
        style.add_curve(fig, str(coding).capitalize(), index, own.value, 100 * own.risk)
    if logged:
        fig.layout.xaxis.update(style.LOG_AXIS)
    return fig.update_layout(yaxis_rangemode="tozero")


def over_time(rows: pd.DataFrame, title: str) -> go.Figure:
    factor, unit = style.time_axis(rows.landmark)
    fig = style.figure(f"Follow-up cut at, {unit}", title, height=300, showlegend=False)
    style.add_curve(fig, title, 0, factor * rows.landmark, rows.estimate, rows.lower, rows.upper)
    return fig


def _rows_figure(title: str, names: list[str], row_height: int) -> go.Figure:
    fig = style.figure(title, height=100 + row_height * len(names), showlegend=False)
    fig.layout.margin.t = 10
    fig.layout.yaxis.update(
        tickvals=list(range(len(names))),
        ticktext=[style.text(name) for name in names],
        range=[len(names) - 0.4, -0.6],
        zeroline=False,
        showgrid=False,
    )
    return fig


def stability(table: pd.DataFrame) -> go.Figure:
    fig = _rows_figure("Resamples in which it was chosen, %", list(table.predictor), 28)
    fig.add_bar(
        x=100 * table.chosen.to_numpy(),
        y=np.arange(len(table)),
        orientation="h",
        marker_color=style.colour(0),
        hovertemplate="%{x:.0f}%<extra></extra>",
    )
    return fig.update_layout(xaxis_range=[0, 100])


def nomogram(marks: pd.DataFrame, risk_titles: dict[str, str]) -> go.Figure:
    """The predictors' rulers share the top scale, and the risks share the scale of the total."""
    predictors, risks = (marks[marks.kind == kind] for kind in ("predictor", "risk"))
    total = max(risks.points.to_numpy().max(initial=100), 100)
    step = next(size for size in (10, 20, 50, 100, 200, 500, 1000) if total / size <= 12)
    top = step * np.ceil(total / step)
    tens, totals = np.arange(0, 101, 10), np.arange(0, top + 1, step)
    rulers = [
        ("Points", tens, [f"{mark:g}" for mark in tens], style.GREY),
        *(
            (str(name), own.points.to_numpy(), list(own.label), style.colour(0))
            for name, own in predictors.groupby("ruler", sort=False)
        ),
        ("Total points", totals * 100 / top, [f"{mark:g}" for mark in totals], style.GREY),
        *(
            (
                risk_titles[str(name)],
                own.points.to_numpy() * 100 / top,
                list(own.label),
                style.colour(1),
            )
            for name, own in risks.groupby("ruler", sort=False)
        ),
    ]
    fig = _rows_figure("", [ruler[0] for ruler in rulers], 52)
    for row, (_, places, labels, colour) in enumerate(rulers):
        order = np.argsort(places)
        places, labels = places[order], [labels[i] for i in order]
        sides, shown = _spread_labels(places, labels)
        fig.add_scatter(
            x=places,
            y=np.full(len(places), row),
            mode="lines+markers+text",
            text=shown,
            textposition=sides,
            hovertext=[style.text(label) for label in labels],
            hoverinfo="text",
            line={"color": colour, "width": 2},
            marker={"symbol": "line-ns", "size": 9, "line": {"color": colour, "width": 1.5}},
            cliponaxis=False,
        )
    fig.layout.xaxis.update(range=[-4, 104], showticklabels=False, dtick=10, showgrid=True)
    return fig


def _spread_labels(places: np.ndarray, labels: list[str]) -> tuple[list[str], list[str]]:
    """Each label goes above its mark, or below if that is taken, or is left to the tooltip.

    The two ends go first: a short ruler has room for no others, and cannot be read without them.
    """
    taken: dict[str, list[int]] = {"top center": [], "bottom center": []}
    half = [1.2 * len(label) + 0.3 for label in labels]  # wide enough for a tablet
    sides, shown = ["top center"] * len(labels), [""] * len(labels)
    for k in dict.fromkeys([0, len(labels) - 1, *range(len(labels))]):
        for side, others in taken.items():
            if all(abs(places[k] - places[j]) >= half[k] + half[j] for j in others):
                others.append(k)
                sides[k], shown[k] = side, style.text(labels[k])
                break
    return sides, shown
