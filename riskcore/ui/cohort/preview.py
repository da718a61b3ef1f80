"""What was understood from the file. These show individuals, so they are for the screen only."""

import numpy as np
import pandas as pd
import streamlit as st

from riskcore.core.cohort import CENSORED, COMPETING, EVENT, Cohort
from riskcore.core.spec import duration
from riskcore.io import Loaded
from riskcore.io.checks import as_in_file
from riskcore.io.datafile import DataFile
from riskcore.io.suggestion.profile import unique_columns
from riskcore.report import style
from riskcore.report.exhibit import Exhibit, readable
from riskcore.ui import kit

_SHOWN = 20
_ENDINGS = {
    EVENT: ("Event", "x", 1),
    COMPETING: ("Competing event", "diamond", 3),
    CENSORED: ("Censored", "circle-open", 2),
}


def sentence(data: Loaded) -> str:
    cohort = data.cohort
    text = f"{len(cohort):,} people with {len(cohort.time):,} visits"
    if data.has_outcome:
        events = int((cohort.status == EVENT).sum())
        median = duration(float(np.median(cohort.end)))
        text += f" and {events:,} events, followed for a median of {median}"
    if lost := int(data.ledger.people[0]) - len(cohort):
        text += f"; {lost:,} more in the file are left out"
    return text + ("." if data.has_outcome else ". No outcome is given.")


def exhibits(data: Loaded) -> list[Exhibit]:
    cohort = data.cohort
    shown = [_timelines(cohort, data.has_outcome)]
    if cohort.time.max() > 0:
        shown.append(_visit_times(cohort))
    if cohort.markers:
        shown.append(_missingness(data.everyone, data.has_outcome))
    if data.lacking:
        shown.append(_values(data))
    return shown


def show_first_rows(files: list[DataFile]) -> None:
    for table in [table for file in files for table in file.visible][:6]:
        head = table.head(8)
        cells = {name: head.cells[name].to_pylist() for name in unique_columns(head)[:100]}
        st.caption(kit.plain(f"{table.name}: {len(table):,} rows, {len(table.columns):,} columns"))
        st.dataframe(pd.DataFrame(cells, dtype="string").fillna(""), hide_index=True)


def ledger(data: Loaded) -> Exhibit:
    table = readable(data.ledger.rename(columns=str.capitalize))
    caption = "The first line is your file; the changes below it add up to the last line."
    return Exhibit("From the file to the analysis", caption, table=table)


def _timelines(cohort: Cohort, has_outcome: bool) -> Exhibit:
    keep = np.zeros(len(cohort), dtype=bool)
    keep[np.linspace(0, len(cohort) - 1, _SHOWN).astype(int)] = True
    some = cohort.subset(keep)
    factor, unit = style.time_axis(some.end)
    line = np.arange(len(some))
    chart = style.figure(f"{unit.capitalize()} since entry", "Person", height=130 + 16 * len(some))
    chart.add_scatter(
        x=np.column_stack([0 * line, some.end * factor, line * np.nan]).ravel(),
        y=line.repeat(3),
        mode="lines",
        line={"color": style.GREY, "width": 1},
        hoverinfo="skip",
        showlegend=False,
    )
    points = {"mode": "markers", "hovertemplate": "%{x:.4~g}"}
    marker = {"color": style.colour(0), "size": 6}
    chart.add_scatter(x=some.time * factor, y=some.person, name="Visit", marker=marker, **points)
    for status, (name, symbol, colour) in _ENDINGS.items() if has_outcome else ():
        who = some.status == status
        marker = {"color": style.colour(colour), "size": 9, "symbol": symbol}
        chart.add_scatter(x=some.end[who] * factor, y=line[who], name=name, marker=marker, **points)
    ids = [style.text(str(person)[:12]) for person in some.ids]
    chart.update_yaxes(
        tickvals=line, ticktext=ids, autorange="reversed", showgrid=False, zeroline=False
    )
    return Exhibit(f"{len(some)} of your people", "Compare a few with your own records.", chart)


def _visit_times(cohort: Cohort) -> Exhibit:
    factor, unit = style.time_axis(cohort.time)
    counts, edges = np.histogram(
        cohort.time[cohort.time > 0] * factor, 100, (0, cohort.time.max() * factor)
    )
    chart = style.figure(f"{unit.capitalize()} since entry", "Repeat visits", height=280, bargap=0)
    chart.add_bar(
        x=(edges[1:] + edges[:-1]) / 2, y=counts, name="Visits", marker_color=style.colour(0)
    )
    waves = cohort.waves * factor
    chart.add_scatter(
        x=waves.repeat(3),
        y=np.tile([0, counts.max() * 1.05, np.nan], len(waves)),
        name="Waves",
        mode="lines",
        line={"color": style.colour(1), "dash": "dot", "width": 1.5},
    )
    caption = (
        f"Waves at {', '.join(f'{wave:.3g}' for wave in waves)} {unit}. Each visit belongs to its "
        "nearest wave, and schedules keep or skip whole waves."
    )
    return Exhibit("Visit times and waves", caption, chart)


def _missingness(everyone: Cohort, has_outcome: bool) -> Exhibit:
    waves = everyone.waves
    factor, unit = style.time_axis(waves)
    end = everyone.end if has_outcome else np.full(len(everyone), np.inf)
    followed = len(end) - np.searchsorted(np.sort(end), waves, side="right")
    counted = (end[everyone.person] > waves[everyone.wave]) & (
        (everyone.wave > 0) | (everyone.time == 0)
    )
    shares = []
    for values in everyone.markers.values():
        at = np.flatnonzero(counted & ~np.isnan(values))
        once = np.diff(everyone.person[at] * len(waves) + everyone.wave[at], prepend=-1) > 0
        measured = np.bincount(everyone.wave[at[once]], minlength=len(waves))
        shares.append(100 * (1 - measured / np.where(followed, followed, np.nan)))
    chart = style.figure(f"Wave ({unit})", height=130 + 28 * len(shares))
    chart.add_heatmap(
        z=np.array(shares),
        x=[f"{wave:.3g}" for wave in waves * factor],
        y=[style.text(name) for name in everyone.markers],
        zmin=0,
        zmax=100,
        colorscale=[[0, "#F3F6F8"], [1, style.colour(1)]],
        showscale=False,
        texttemplate="%{z:.0f}",
        hovertemplate="%{z:.1f}% missing<extra></extra>",
        xgap=1,
        ygap=1,
    )
    chart.update_xaxes(type="category").update_yaxes(type="category", autorange="reversed")
    among = "the people still followed" if has_outcome else "all people"
    caption = f"Per cent of {among} who have no value at each wave, before any are left out for it."
    return Exhibit("Missing values", caption, chart)


def _values(data: Loaded) -> Exhibit:
    everyone, rows = data.everyone, []
    ages = {} if everyone.age is None else {everyone.age_name: everyone.age}
    for name, values in (everyone.markers | everyone.fixed | ages).items():
        present = as_in_file(values, name, data.spec)
        if name in everyone.levels:
            read_as = "Categories: " + ", ".join(everyone.levels[name])
        elif len(present):
            low, middle, high = np.quantile(present, [0, 0.5, 1])
            read_as = f"Numbers from {low:.5g} to {high:.5g}, median {middle:.4g}"
        else:
            read_as = "No values"
        rows.append((name, read_as, int(data.lacking[name].sum())))
    table = readable(
        pd.DataFrame(rows, columns=["Predictor", "Read as", "People lacking it at entry"])
    )
    return Exhibit(
        "Predictors", "In the file's own units. The first category is the reference.", table=table
    )
