"""Charts of how a marker moves. `label` is the marker's name as the user knows it."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from riskcore.report import style
from riskcore.report.charts import add_points, time_figure

STATES = {
    "measured": ("Measured", 0),
    "missed": ("Missed, came later", 5),
    "stopped": ("Not measured again", 4),
    "event": ("Had an event", 1),
    "follow_up_ended": ("Follow-up ended", 6),
}


def mean_profiles(
    means: pd.DataFrame, fitted: pd.DataFrame, label: str, by: str | None
) -> go.Figure:
    fig, factor = time_figure(fitted["time"], f"Mean {label}")
    for index, (group, rows) in enumerate(fitted.groupby("group", sort=False)):
        names = (f"{by} {group}: model", "those measured") if by else ("Model", "Those measured")
        band = rows["estimate"], rows["lower"], rows["upper"]
        style.add_curve(fig, names[0], index, rows["time"] * factor, *band)
        seen = means[means["group"] == group]
        add_points(fig, names[1], index, seen["wave"] * factor, seen)
    return fig


def individual_paths(paths: pd.DataFrame, label: str) -> go.Figure:
    """`paths` has person, group, time and value, and `fitted` if there is a mixed model."""
    fig, factor = time_figure(paths["time"], label)
    groups = paths["group"].cat.categories
    # A blank row after each person breaks the line, so that a group is one trace.
    breaks = paths.drop_duplicates("person")[["person", "group"]]
    paths = pd.concat([paths, breaks]).sort_values("person", kind="stable")
    for index, group in enumerate(groups):
        rows, prefix = paths[paths["group"] == group], f"{group}: " if len(groups) > 1 else ""
        shared = {"x": rows["time"] * factor, "hoverinfo": "x+y"}
        fig.add_scatter(
            y=rows["value"],
            name=style.text(f"{prefix}measured"),
            mode="lines+markers",
            line={"color": style.colour(index, 0.4), "width": 1},
            marker={"size": 4},
            **shared,
        )
        if "fitted" in rows:
            line = style.line_style(index) | {"width": 1.5}
            name = style.text(f"{prefix}fitted line")
            fig.add_scatter(y=rows["fitted"], name=name, mode="lines", line=line, **shared)
    return fig


def correlation_matrix(pairs: pd.DataFrame) -> go.Figure:
    factor, unit = style.time_axis(pairs["later"])
    grid = pairs.pivot(index="later", columns="earlier", values="correlation")
    fig = style.figure(f"Earlier wave ({unit})", f"Later wave ({unit})")
    cells = grid.to_numpy()
    fig.add_heatmap(
        z=cells,
        x=[f"{wave * factor:.3g}" for wave in grid.columns],
        y=[f"{wave * factor:.3g}" for wave in grid.index],
        text=np.where(np.isnan(cells), "", np.char.mod("%.2f", cells)),
        texttemplate="%{text}" if len(grid) <= 14 else "",
        colorscale=[[0, "#f4f8fb"], [1, "#56B4E9"]],
        textfont={"color": "#111111"},
        zmin=min(0.0, np.nanmin(cells, initial=0)),
        zmax=1,
        showscale=len(grid) > 14,
        hoverongaps=False,
        hovertemplate="%{x} and %{y}: %{z:.2f}<extra></extra>",
        xgap=1,
        ygap=1,
    )
    fig.update_xaxes(type="category", showgrid=False)
    return fig.update_yaxes(type="category", showgrid=False, autorange="reversed")


def against_gap(pairs: pd.DataFrame) -> go.Figure:
    factor, unit = style.time_axis(pairs["gap"])
    fig = style.figure(f"{unit.capitalize()} between the two measurements", "Correlation, or ratio")
    first = pairs[pairs["earlier"] == 0]
    for index, (column, name) in enumerate(
        {"correlation": "Correlation", "dilution": "Regression dilution ratio"}.items()
    ):
        band = (first[column + end] for end in ("", "_lower", "_upper"))
        style.add_curve(fig, name, index, first["gap"] * factor, *band)
    if len(later := pairs[pairs["earlier"] > 0]):
        fig.add_scatter(
            x=later["gap"] * factor,
            y=later["correlation"],
            name="Correlation of two later waves",
            mode="markers",
            marker={"color": style.colour(0, 0.35), "size": 6},
            hovertemplate="%{x:.3~g}: %{y:.2f}",
        )
    # The wide bands of thin late waves would otherwise flatten the rest.
    values = np.concatenate([[0, 1], pairs["correlation"].dropna(), first["dilution"].dropna()])
    fig.update_yaxes(range=[values.min() - 0.05, values.max() + 0.1])
    return fig.update_xaxes(rangemode="tozero")


def attendance(counts: pd.DataFrame) -> go.Figure:
    counts = counts.drop(columns="group").groupby("wave").sum()
    factor, unit = style.time_axis(counts.index)
    fig = style.figure(f"Wave ({unit} since entry)", "People", barmode="stack")
    waves = [f"{wave * factor:.3g}" for wave in counts.index]
    for state, people in counts.items():
        name, index = STATES[str(state)]
        fig.add_bar(x=waves, y=people, name=name, marker_color=style.colour(index))
    return fig.update_xaxes(type="category").update_layout(legend_traceorder="normal")


def leavers(means: pd.DataFrame, label: str) -> go.Figure:
    fig, factor = time_figure(means["wave"], f"Mean {label}")
    apart = 0.008 * means["wave"].max()  # keeps the bars of one wave from hiding each other
    for index, (fate, rows) in enumerate(means.groupby("next", sort=False)):
        if rows["estimate"].notna().any():
            add_points(fig, f"Then {fate}", index, (rows["wave"] + index * apart) * factor, rows)
    return fig.update_layout(showlegend=True)
