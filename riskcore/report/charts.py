"""Charts that compare schedules, from tidy tables. A schedule's place in `names` is its style."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from riskcore.core.arrays import Floats
from riskcore.report import style
from riskcore.schedules.schedule import label

_SMOOTHING = 0.02  # SD of the kernel, in risk


def against(metrics: pd.DataFrame, metric: str, reference: str) -> pd.DataFrame:
    """Every other schedule's gain over `reference`, whichever of a pair was listed first."""
    rows = metrics[metrics.metric == metric]
    ahead, behind = rows[rows.reference == reference], rows[rows.schedule == reference]
    behind = behind[~behind.reference.isin(ahead.schedule)]
    if behind.empty:
        return ahead
    turned = behind.assign(
        schedule=behind.reference,
        reference=reference,
        estimate=-behind.estimate,
        lower=-behind.upper,
        upper=-behind.lower,
    )
    return pd.concat([turned, ahead], ignore_index=True)


def over_time(
    rows: pd.DataFrame,
    names: Sequence[str],
    title: str,
    counts: pd.DataFrame | None = None,
    level: float | None = None,
) -> go.Figure:
    """One metric's rows by landmark, with their bands.

    `counts` has landmark, at_risk and events, which go under the axis. `level` is a guide line.
    """
    landmarks = rows.landmark if counts is None else counts.landmark
    factor, unit = style.time_axis(landmarks)
    below = "" if counts is None else " (below: people at risk, events)"
    fig = style.figure(f"Prediction made at, {unit} since entry{below}", title)
    schedule, values = rows.schedule.to_numpy(), _columns(rows, "landmark")
    for index, name in enumerate(names):
        if (own := schedule == name).any():
            x, y, lower, upper = values[:, own]
            style.add_curve(fig, label(name), index, x * factor, y, lower, upper, showlegend=True)
    if counts is not None:
        shown = counts.iloc[:: -(-len(counts) // 12)]
        fig.layout.xaxis.tickvals = shown.landmark.to_numpy() * factor
        fig.layout.xaxis.tickangle = 0
        fig.layout.xaxis.ticktext = [
            f"<b>{time * factor:.3g}</b><br>{people:,.0f}<br>{events:,.0f}"
            for time, people, events in zip(
                shown.landmark, shown.at_risk, shown.events, strict=True
            )
        ]
    if level is not None:
        fig.layout.shapes = [guide(y=level)]
    return fig


def net_benefit(
    curves: pd.DataFrame,
    names: Sequence[str],
    treat_all: pd.DataFrame,
    marked: Sequence[float] = (),
) -> go.Figure:
    """One landmark's rows of the net_benefit and treat_all tables, per 1,000 people."""
    fig = _threshold_figure("Net benefit per 1,000 people", curves, marked)
    x = treat_all.threshold.to_numpy() * 100
    for name, y, dash in (
        ("Treat all", treat_all.estimate * 1000, "solid"),
        ("Treat none", x * 0, "dot"),
    ):
        line = {"color": style.GREY, "width": 1.2, "dash": dash}
        fig.add_trace({"type": "scatter", "x": x, "y": np.asarray(y), "name": name, "line": line})
    for index, name in enumerate(names):
        own = curves[curves.schedule == name]
        style.add_curve(fig, label(name), index, own.threshold * 100, own.estimate * 1000)
    top = float(np.nanmax(curves.estimate.to_numpy() * 1000, initial=1.0))
    fig.layout.yaxis.range = [-0.1 * top, 1.08 * top]
    return fig


def net_benefit_difference(
    differences: pd.DataFrame,
    names: Sequence[str],
    curves: pd.DataFrame,
    marked: Sequence[float] = (),
    smooth: bool = False,
) -> go.Figure:
    """One landmark's differences, with bands if they have any. `curves` sets the axis."""
    fig = _threshold_figure("Gain in net benefit per 1,000 people", curves, marked)
    fig.layout.shapes = [*fig.layout.shapes, guide(y=0)]
    widest = fig.layout.xaxis.range[1]
    schedule, values = differences.schedule.to_numpy(), _columns(differences, "threshold")
    for index, name in enumerate(names):
        if (own := schedule == name).any():
            x, lines = values[0, own], values[1:, own] * 1000
            lines = _smoothed(x, lines) if smooth else lines
            seen = x * 100 <= widest
            style.add_curve(
                fig,
                label(name),
                index,
                x[seen] * 100,
                *lines[:, seen],
                mode="lines",
                showlegend=True,
            )
    return fig


def pairwise_grid(metrics: pd.DataFrame, metric: str, names: Sequence[str]) -> go.Figure:
    """A panel for each pair: above 0, the schedule of the column beats that of the row."""
    rows, size = metrics[metrics.metric == metric], len(names) - 1
    factor, unit = style.time_axis(rows.landmark)
    fig = style.figure(height=120 + 170 * size, showlegend=False)
    axes, captions, shapes, width = {}, [], [], 1 / max(size, 1)
    pairs = [(r, s) for r in range(size) for s in range(size, r, -1)]
    for panel, (r, s) in enumerate(pairs, start=1):
        x, y = (f"{axis}{panel if panel > 1 else ''}" for axis in "xy")
        left, top = (size - s) * width, 1 - r * width
        own = rows[(rows.schedule == names[s]) & (rows.reference == names[r])]
        time, *lines = _columns(own, "landmark")
        style.add_curve(fig, label(names[s]), s, time * factor, *lines, xaxis=x, yaxis=y)
        shared: dict[str, object] = {"automargin": True, "zeroline": False}
        axes[x.replace("x", "xaxis")] = shared | {
            "domain": [left, left + 0.9 * width],
            "anchor": y,
            "title": {"text": f"{unit.capitalize()} since entry" if s == r + 1 else ""},
        }
        axes[y.replace("y", "yaxis")] = shared | {
            "domain": [max(top - 0.72 * width, 0), top],
            "anchor": x,
            "matches": "y" if panel > 1 else None,
            "showticklabels": s == size,
            "title": {"text": f"against<br>{style.text(label(names[r]))}" if s == size else ""},
        }
        shapes.append(guide(y=0) | {"xref": f"{x} domain", "yref": y})
        if r == 0:
            place = {"xref": f"{x} domain", "yref": "paper", "x": 0.5, "y": 1, "yanchor": "bottom"}
            captions.append(place | {"text": style.text(label(names[s])), "showarrow": False})
    return fig.update_layout(axes, annotations=captions, shapes=shapes)


def timeline(visits: Mapping[str, Sequence[float]], span: float) -> go.Figure:
    """A row of dots for each schedule's visit times, over `span` years."""
    factor, unit = style.time_axis([span])
    fig = style.figure(f"{unit.capitalize()} since entry", height=100 + 36 * len(visits))
    for index, (name, times) in enumerate(visits.items()):
        fig.add_trace(
            {
                "type": "scatter",
                "name": style.text(label(name)),
                "x": np.array(times, dtype=float) * factor,
                "y": np.full(len(times), index),
                "mode": "lines+markers",
                "line": style.line_style(index) | {"width": 1},
                "marker": {"size": 12},
                "hovertemplate": f"%{{x:.3~g}} {unit}",
                "showlegend": False,
            }
        )
    fig.layout.margin.t = 10
    fig.layout.xaxis.range = [-0.03 * span * factor, 1.03 * span * factor]
    fig.layout.yaxis.update(
        tickvals=list(range(len(visits))),
        ticktext=[style.text(label(name)) for name in visits],
        range=[len(visits) - 0.5, -0.5],
        zeroline=False,
    )
    return fig


def guide(x: float | None = None, y: float | None = None) -> dict[str, object]:
    """A thin grey line across the chart, as a layout shape."""
    line = {"type": "line", "line": {"color": style.GREY, "width": 1, "dash": "dot"}}
    if x is None:
        return line | {"xref": "x domain", "x0": 0, "x1": 1, "y0": y, "y1": y}
    return line | {"yref": "y domain", "y0": 0, "y1": 1, "x0": x, "x1": x}


def _columns(rows: pd.DataFrame, x: str) -> Floats:
    blank = np.full(len(rows), np.nan)
    return np.array([rows.get(name, blank) for name in (x, "estimate", "lower", "upper")], float)


def _threshold_figure(title: str, curves: pd.DataFrame, marked: Sequence[float]) -> go.Figure:
    """The axis stops a little past the last threshold at which any schedule is of much use."""
    estimate, threshold = curves.estimate.to_numpy(), curves.threshold.to_numpy()
    useful = threshold[estimate > 0.02 * np.nanmax(estimate, initial=0)]
    widest = min(1.0, 1.2 * max(useful.max(initial=0.1), *marked, 0.1))
    fig = style.figure("Risk threshold, %", title)
    fig.layout.xaxis.range = [0, 100 * widest]
    fig.layout.shapes = [guide(x=100 * threshold) for threshold in marked]
    return fig


def _smoothed(x: Floats, lines: Floats) -> Floats:
    """A local straight-line fit, which does not bend the curve at its ends."""
    gap = x - x[:, None]
    kernel = np.exp(-0.5 * (gap / _SMOOTHING) ** 2)
    first, second = ((kernel * gap**power).sum(axis=1, keepdims=True) for power in (1, 2))
    weight = kernel * (second - gap * first)
    return lines @ (weight / weight.sum(axis=1, keepdims=True)).T


def forest_plot(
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


def time_figure(years: Floats | pd.Series, y_title: str) -> tuple[go.Figure, float]:
    """An empty chart on time since entry, and the factor from years to its unit."""
    factor, unit = style.time_axis(years)
    return style.figure(f"{unit.capitalize()} since entry", style.text(y_title)), factor


def add_points(
    fig: go.Figure, name: str, index: int, x: object, rows: pd.DataFrame, **trace: object
) -> None:
    """Estimates with their intervals, as open marks beside a fitted line."""
    symbols = ("circle", "square", "diamond", "triangle-up")
    above, below = rows["upper"] - rows["estimate"], rows["estimate"] - rows["lower"]
    bars = {"color": style.colour(index, 0.5), "thickness": 1, "width": 2}
    marker = {"color": style.colour(index), "symbol": symbols[index % 4] + "-open", "size": 8}
    fig.add_scatter(
        x=x,
        y=rows["estimate"],
        name=style.text(name),
        mode="markers",
        marker=marker | {"line": {"width": 2}},
        error_y=bars | {"array": above, "arrayminus": below},
        hovertemplate="%{x:.4~g}: %{y:.4~g}",
        **trace,
    )
