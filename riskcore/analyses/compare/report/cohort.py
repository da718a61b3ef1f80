"""Exhibits of the cohort itself, and of what each prediction had to go on."""

import numpy as np
import pandas as pd

from riskcore.analyses.compare import charts as own_charts
from riskcore.analyses.compare.report.view import View, in_natural_unit
from riskcore.report import charts, style
from riskcore.report.cells import cells
from riskcore.report.exhibit import Exhibit


def described(view: View) -> list[Exhibit]:
    shown = [_waves(view), _survival(view)] if view.has("waves") else []
    return [*shown, _timeline(view), _landmarks(view), _staleness(view)]


def _waves(view: View) -> Exhibit:
    rows = view.result["waves"]
    table = in_natural_unit(rows.wave, "Wave") | {
        "Alive and followed": rows.alive,
        "Participation": cells("{:.0%}", rows.participation),
    }
    if "mean_age" in rows:
        table["Mean age"] = cells("{:.1f}", rows.mean_age)
    table |= {name: cells("{:.2f}", rows[name]) for name in rows if name.startswith("correlation")}
    caption = (
        "Correlations are with the wave before: Pearson's, which for a yes/no marker equals "
        "Spearman's. Those of fewer than 10 people are blank."
    )
    return Exhibit("The cohort, wave by wave", caption, table=pd.DataFrame(table))


def _survival(view: View) -> Exhibit:
    rows = view.result["survival"]
    caption = "Kaplan-Meier survival, and cumulative incidences where events compete."
    return Exhibit("Survival", caption, own_charts.survival(rows), rows)


def _timeline(view: View) -> Exhibit:
    rows = view.result["schedules"]
    visits = {name: [*np.unique(rows.wave[rows.schedule == name])] for name in view.names}
    fig = charts.timeline(visits, max(view.result.spec.cohort.waves or ()) or 1.0)
    return Exhibit("The schedules", "The waves at which each measures anything.", fig, rows)


def _landmarks(view: View) -> Exhibit:
    rows = view.result["landmarks"]
    table = in_natural_unit(rows.landmark, "Predicted at") | {
        "At risk": rows.at_risk,
        "Events": rows.events,
        **({"Competing": rows.competing_events} if rows.competing_events.any() else {}),
        "Censored": rows.censored,
        "Observed risk": cells("{:.1%}", rows.observed_risk),
        "Weight in the average": cells("{:.0%}", rows.weight),
        **({"Why blank": rows.reason_if_blank} if rows.reason_if_blank.any() else {}),
    }
    caption = (
        "Events and censoring within the horizon. Each time counts by the years it stands for."
    )
    return Exhibit("People behind each prediction", caption, table=pd.DataFrame(table))


def _staleness(view: View) -> Exhibit:
    rows = view.result["age_of_measurements"]
    factor, unit = style.time_axis(rows.landmark)
    fig = charts.over_time(
        rows.assign(estimate=rows.estimate * factor),
        view.names,
        f"Mean age of the latest value, {unit}",
    )
    caption = "Time since each marker was last measured, averaged over markers and people at risk."
    return Exhibit("How old the measurements are", caption, fig, rows)
