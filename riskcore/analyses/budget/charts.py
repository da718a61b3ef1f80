"""Charts of a budget search, from its tables."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from riskcore.report import style
from riskcore.report.charts import guide


def frontier(
    designs: pd.DataFrame,
    labels: Sequence[str],
    y_title: str,
    total: float | None,
    goal: float | None,
) -> go.Figure:
    """Cost against gain. Each point's custom data is its row in `designs`."""
    fig = style.figure("Expected cost", y_title, height=440, clickmode="event+select")
    designs = designs.assign(label=[style.text(label) for label in labels])
    others = ~(designs.frontier | designs.tied | designs.evenly_spaced)
    groups = [
        ("Best for its cost", designs.frontier, 0, "circle", 9),
        ("Other finalists", others, 5, "circle", 7),
        ("Evenly spaced", designs.evenly_spaced, 1, "square-open", 14),
        ("Tied with the recommended", designs.tied, 3, "diamond-open", 11),
        ("Cheapest for the target", designs.cheapest_for_target, 4, "triangle-up", 16),
        ("Recommended", designs.recommended, 2, "star", 20),
    ]
    for name, member, index, symbol, size in groups:
        if (rows := designs[member]).empty:
            continue
        outline = {"width": 2} if symbol.endswith("open") else {"width": 0}
        trace = {
            "type": "scatter",
            "name": name,
            "x": rows.cost.to_numpy(),
            "y": rows.gain.to_numpy(),
            "customdata": rows.index.tolist(),
            "text": rows.label.tolist(),
            "mode": "markers",
            "marker": {
                "color": style.colour(index),
                "symbol": symbol,
                "size": size,
                "line": outline,
            },
            "unselected": {"marker": {"opacity": 0.6}},
            "hovertemplate": "%{text}<br>Cost %{x:,.0f}, gain %{y:.3~g}<extra></extra>",
        }
        if index == 0:
            trace |= {"mode": "lines+markers", "line": style.line_style(0) | {"width": 1.5}}
            trace["error_y"] = _whiskers(rows.gain, rows.gain_lower, rows.gain_upper, index)
        fig.add_trace(trace)
    wide = designs.cost.max() > 12 * designs.cost.min()
    fig.layout.xaxis.update(tickformat=",.3~r", type="log" if wide else "linear")
    if wide:
        fig.layout.xaxis.dtick = "D2"
    # A line far from every design would squeeze them into a corner.
    if total is not None and designs.cost.min() / 3 <= total <= 1.5 * designs.cost.max():
        place = {"text": " Budget", "textposition": "start", "textangle": 0, "xanchor": "left"}
        fig.add_shape(guide(x=total) | {"label": place | {"yanchor": "bottom"}})
    if goal is not None and abs(goal) <= 2 * designs.gain.abs().max():
        place = {"text": "Target", "textposition": "end", "yanchor": "top"}
        fig.add_shape(guide(y=goal) | {"label": place})
    return fig


def measurements(times: Mapping[str, Sequence[float]], possible: Sequence[float]) -> go.Figure:
    """A row for each marker: filled where it is measured, hollow where it could have been."""
    factor, unit = style.time_axis(possible)
    fig = style.figure(f"{unit.capitalize()} since entry", height=90 + 32 * len(times))
    for row, taken in enumerate(times.values()):
        for at, marker in (
            (possible, {"color": style.GREY, "symbol": "circle-open", "size": 7}),
            (taken, {"color": style.colour(2), "size": 16}),
        ):
            x, y = np.array(at) * factor, np.full(len(at), row)
            fig.add_scatter(
                x=x, y=y, mode="markers", marker=marker, hoverinfo="x", showlegend=False
            )
    fig.layout.margin.t = 10
    fig.layout.yaxis.update(
        tickvals=list(range(len(times))),
        ticktext=[style.text(marker) for marker in times],
        range=[len(times) - 0.5, -0.5],
        zeroline=False,
    )
    if len(possible) <= 21:
        fig.layout.xaxis.update(tickvals=np.array(possible) * factor, tickformat=".3~g")
    return fig


def whom(rules: pd.DataFrame, labels: Sequence[str], x_title: str) -> go.Figure:
    """A bar for each rule; the first row is everyone."""
    fig = style.figure(x_title, height=100 + 46 * len(rules))
    fig.add_bar(
        x=rules.gain.to_numpy(),
        y=list(labels),
        orientation="h",
        marker_color=[style.colour(2), *[style.colour(5)] * (len(rules) - 1)],
        error_x=_whiskers(rules.gain, rules.gain_lower, rules.gain_upper, 0),
        hovertemplate="%{x:.3~g}<extra></extra>",
    )
    fig.add_shape(guide(x=rules.gain.iloc[0]))
    fig.layout.margin.t = 10
    fig.layout.yaxis.autorange = "reversed"
    return fig


def subcohorts(table: pd.DataFrame, labels: Mapping[str, str]) -> go.Figure:
    fig = style.figure("People in the subcohort", "Estimated correlation", height=340)
    for index, (schedule, rows) in enumerate(table.groupby("schedule", sort=False)):
        fig.add_scatter(
            x=[f"{people:,}" for people in rows.people],
            y=rows.estimate.to_numpy(),
            name=labels[str(schedule)],
            mode="markers",
            marker={"color": style.colour(index), "size": 9, "symbol": index},
            error_y=_whiskers(rows.estimate, rows.lower, rows.upper, index),
            offsetgroup=str(index),
            hovertemplate="%{y:.2f}",
        )
    return fig.update_layout(scattermode="group", scattergap=0.7, xaxis_type="category")


def chance_by_size(table: pd.DataFrame, wanted: float, planned: int) -> go.Figure:
    fig = style.figure("People recruited", "Chance of showing the gain", height=300)
    style.add_curve(fig, "Chance", 0, table.people, table.chance, mode="lines", showlegend=False)
    for shape in (guide(y=wanted), guide(x=planned)):
        fig.add_shape(shape)
    fig.layout.margin.t = 10
    fig.layout.yaxis.update(range=[0, 1.03], tickformat=".0%")
    fig.layout.xaxis.update(rangemode="tozero", tickformat=",")
    return fig


def _whiskers(
    middle: pd.Series, lower: pd.Series, upper: pd.Series, index: int
) -> dict[str, object]:
    return {
        "array": (upper - middle).to_numpy(),
        "arrayminus": (middle - lower).to_numpy(),
        "color": style.colour(index, 0.7),
        "thickness": 1.5,
        "width": 3,
    }
