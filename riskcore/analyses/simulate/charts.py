"""Charts of a simulation that comparisons on real data have no use for."""

import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from riskcore.core.arrays import Floats
from riskcore.metrics.catalog import label_of
from riskcore.metrics.influence import Z95
from riskcore.report import style
from riskcore.report.charts import guide
from riskcore.schedules.schedule import label


def add_ceiling(fig: go.Figure, landmarks: Floats, values: Floats) -> None:
    factor, _ = style.time_axis(landmarks)
    fig.add_trace(
        {
            "type": "scatter",
            "name": "Ceiling",
            "x": landmarks * factor,
            "y": values,
            "mode": "lines" if len(values) > 1 else "markers",
            "line": {"color": style.GREY, "width": 1.5},
            "marker": {"symbol": "line-ew-open", "size": 40},
            "hovertemplate": "%{x:.4~g}: %{y:.4~g}",
        }
    )


def gain_map(table: pd.DataFrame, now: tuple[float, float]) -> go.Figure:
    """`now` is the marker's own correlation and hazard ratio."""
    words = [
        "" if name is None else f"{gain:.3f}<br>{_narrow(label(name))}{'' if sure else '?'}"
        for gain, name, sure in zip(table.gain, table.cheapest_enough, table.sure, strict=True)
    ]
    cells = table.assign(words=words).pivot(index="hazard_ratio", columns="correlation")
    gain = cells["gain"].astype(float)
    fig = style.figure("Covariate correlation", "Hazard ratio", height=480)
    fig.add_trace(
        {
            "type": "heatmap",
            "x": gain.columns.to_numpy(),
            "y": gain.index.to_numpy(),
            "z": gain.to_numpy(),
            "text": cells["words"].fillna("").to_numpy().tolist(),
            "texttemplate": "%{text}",
            "textfont": {"size": 12, "color": "#111111"},
            "colorscale": [[0, "#F0F6FB"], [1, style.COLOURS[5]]],
            "zmin": 0,
            "zmax": max(float(np.nanmax(gain.to_numpy(), initial=0)), 0.02),
            "showscale": False,  # each cell has its number
            "xgap": 3,
            "ygap": 3,
            "hovertemplate": "%{text}<extra></extra>",
        }
    )
    ring = {"symbol": "circle-open", "size": 66, "color": style.COLOURS[1], "line": {"width": 2}}
    fig.add_trace(
        {
            "type": "scatter",
            "name": "Your assumptions",
            "x": [now[0]],
            "y": [now[1]],
            "mode": "markers",
            "marker": ring,
            "showlegend": False,
            "hoverinfo": "name",
        }
    )
    fig.layout.margin.t = 10
    fig.layout.xaxis.update(tickvals=gain.columns.to_numpy(), showgrid=False)
    fig.layout.yaxis.update(tickvals=gain.index.to_numpy(), showgrid=False)
    return fig


def _narrow(name: str) -> str:
    """On two short lines, which fit a cell on a tablet."""
    lines = textwrap.wrap(
        name.replace(" years", "\N{NO-BREAK SPACE}years"), 9, max_lines=2, placeholder="…"
    )
    return "<br>".join(map(style.text, lines))


def figure_1(
    table: pd.DataFrame, metrics: Sequence[str] = ("nri", "idi", "delta_auc")
) -> go.Figure:
    """A panel for each metric, with 95% Monte Carlo intervals."""
    fig, axes, shapes = style.figure(), {}, []
    for panel, metric in enumerate(metrics):
        x, y = (f"{axis}{panel + 1 if panel else ''}" for axis in "xy")
        for index, (beta, rows) in enumerate(table[table.metric == metric].groupby("beta")):
            style.add_curve(
                fig,
                f"Hazard ratio {np.exp(beta):.2f} (β = {beta})",
                index,
                rows.correlation,
                rows.estimate,
                error_y={"array": Z95 * rows.mc_se.to_numpy(), "thickness": 1},
                showlegend=not panel,
                xaxis=x,
                yaxis=y,
            )
        left = panel / len(metrics) * 1.08
        axes[x.replace("x", "xaxis")] = {
            "domain": [left, left + 0.75 / len(metrics)],
            "anchor": y,
            "title": {"text": "Covariate correlation"},
            "range": [-0.05, 0.85],
            "dtick": 0.2,
            "zeroline": False,
        }
        axes[y.replace("y", "yaxis")] = {
            "anchor": x,
            "title": {"text": label_of(metric), "standoff": 4},
            "rangemode": "tozero",
        }
        shapes.append(guide(y=0) | {"xref": f"{x} domain", "yref": y})
    return fig.update_layout(axes, shapes=shapes)
