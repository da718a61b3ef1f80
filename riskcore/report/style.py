"""One look for all charts. Backgrounds and text are left to the page, so dark mode works."""

import html
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from riskcore.core.spec import PER_YEAR, natural_unit

# Okabe and Ito's colours for colour-blind readers, less black and yellow, which each vanish on
# one background. Line styles repeat with another period, so no two of 35 curves look alike.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#8C7AA9")
DASHES = ("solid", "dash", "dot", "dashdot", "longdash")
GREY = "#888888"  # reference lines
# By default Plotly labels the tick at 0.2 as "2".
LOG_AXIS = {"type": "log", "dtick": "D2", "minorloglabels": "complete"}


def figure(x_title: str = "", y_title: str = "", *, height: int = 380, **layout: Any) -> go.Figure:
    """An empty chart. Pass user text in the titles through `text`."""
    chart = go.Figure(
        layout={
            "template": {"layout": {"hovermode": "closest"}},  # the default one costs 15 ms
            "height": height,
            "margin": {"l": 60, "r": 20, "t": 40, "b": 50},
            "xaxis": {"title": {"text": x_title}, "automargin": True, "zeroline": False},
            "yaxis": {"title": {"text": y_title}, "automargin": True},
            "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        }
    )
    return chart.update_layout(**layout) if layout else chart


def colour(index: int, opacity: float = 1.0) -> str:
    code = COLOURS[index % len(COLOURS)]
    red, green, blue = bytes.fromhex(code[1:])
    return code if opacity == 1 else f"rgba({red},{green},{blue},{opacity})"


def line_style(index: int) -> dict[str, Any]:
    return {"color": colour(index), "dash": DASHES[index % len(DASHES)], "width": 2.5}


def add_curve(
    fig: go.Figure,
    name: str,
    index: int,
    x: ArrayLike,
    y: ArrayLike,
    lower: ArrayLike | None = None,
    upper: ArrayLike | None = None,
    **trace: Any,
) -> None:
    """A line with its band; both break where a value is missing. `name` is escaped here."""
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    shared = {"type": "scatter", "name": text(name), "legendgroup": text(name)}
    axes = {key: trace[key] for key in ("xaxis", "yaxis") if key in trace}
    line = shared | {
        "x": x,
        "y": y,
        "mode": "lines+markers" if len(x) <= 25 else "lines",
        "line": line_style(index),
        "hovertemplate": "%{x:.4~g}: %{y:.4~g}",
    }
    if lower is not None and upper is not None:
        low, high = np.asarray(lower, dtype=float), np.asarray(upper, dtype=float)
        known = np.flatnonzero(np.isfinite(low + high))
        runs = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
        if any(len(run) == 1 for run in runs):  # a band of one point has no width
            alone = np.isin(np.arange(len(x)), [run[0] for run in runs if len(run) == 1])
            above, below = np.where(alone, high - y, np.nan), np.where(alone, y - low, np.nan)
            line["error_y"] = {"array": above, "arrayminus": below, "color": colour(index, 0.6)}
        if wide := [run for run in runs if len(run) > 1]:
            band = {
                "x": np.concatenate([np.r_[x[run], x[run[::-1]], np.nan] for run in wide]),
                "y": np.concatenate([np.r_[high[run], low[run[::-1]], np.nan] for run in wide]),
                "mode": "none",
                "fill": "toself",
                "fillcolor": colour(index, 0.13),
                "hoverinfo": "skip",
                "showlegend": False,
            }
            fig.add_trace(shared | band | axes)
    fig.add_trace(line | trace)


def text(user_text: object) -> str:
    """Text that Plotly shows as it is: it would otherwise follow tags and fill in `%{...}`."""
    return html.escape(str(user_text), quote=False).replace("%{", "%&#123;")


def time_axis(years: ArrayLike) -> tuple[float, str]:
    """The factor that turns these times into their natural unit, and the unit's name."""
    longest = float(np.nanmax(np.asarray(years, dtype=float), initial=0))
    unit = natural_unit(longest) if longest else "years"
    return PER_YEAR[unit], unit
