"""Exhibits of the fitted models."""

import pandas as pd

from riskcore.analyses.compare import charts as own_charts
from riskcore.analyses.compare.fits import ALL_TERMS
from riskcore.analyses.compare.report.view import Compared, View
from riskcore.report import charts, style
from riskcore.report.cells import cells
from riskcore.report.exhibit import Exhibit
from riskcore.schedules.history import FEATURES
from riskcore.schedules.schedule import label, quoted


def terms(result: Compared, schedule: str | None = None) -> list[str]:
    """Those with a fitted shape or with residuals to plot."""
    tables = [result[name] for name in ("shapes", "schoenfeld") if name in result.tables]
    own = [rows if schedule is None else rows[rows.schedule == schedule] for rows in tables]
    return list(dict.fromkeys(term for rows in own for term in rows.term))


def term_label(term: str) -> str:
    column, _, feature = term.rpartition(":")
    return f"{column}, {FEATURES[feature]}" if column and feature in FEATURES else term


def hazard_ratios(view: View) -> list[Exhibit]:
    if not view.has("hazard_ratios"):
        return []
    rows = view.result["hazard_ratios"]
    own = rows[rows.schedule == view.schedule]
    labels = [
        term_label(t) + (f" (per {p:g})" if p != 1 else "")
        for t, p in zip(own.term, own.per, strict=True)
    ]
    styles = [view.names.index(view.schedule)] * len(own)
    fig = charts.forest_plot(own, labels, styles, "Hazard ratio with its 95% interval", [1])
    fig.layout.xaxis.update(style.LOG_AXIS)
    logged = view.result.spec.cohort.log
    caption = (
        f"Under {quoted(view.schedule)}, fitted to everyone; the table has all schedules. Each is "
        "per unit unless stated, with the other terms held still, and averaged over the prediction "
        "times if it drifts. A marker's latest value and mean share its effect between them."
        + (f" Per unit of the natural logarithm: {', '.join(logged)}." if logged else "")
    )
    return [Exhibit("Hazard ratios", caption, fig if len(own) else None, rows)]


def shape(view: View, term: str) -> list[Exhibit]:
    rows = view.result["shapes"][view.result["shapes"].term == term]
    if rows.empty:
        return []
    name = term_label(term)
    fig = own_charts.by_schedule(
        rows, view.names, "value", name, "Hazard ratio against the median", 1
    )
    fig.layout.yaxis.update(style.LOG_AXIS)
    df = "; ".join(
        f"{label(s)}: {df}" for s, df in rows.groupby("schedule", sort=False).df.first().items()
    )
    caption = f"Over the middle 96% of values, with 95% intervals. Degrees of freedom: {df}."
    return [Exhibit(f"Shape of the effect: {name}", caption, fig, rows)]


def proportional_hazards(view: View, term: str | None = None) -> list[Exhibit]:
    """The tests, and the residuals of one term: by default the one with the smallest p."""
    if not view.has("proportional_hazards"):
        return []
    tests = view.result["proportional_hazards"]
    tests = tests[tests.schedule == view.schedule]
    if tests.empty:
        return []
    term = term or tests[tests.term != ALL_TERMS].sort_values("p").term.iloc[0]
    rows = view.result["schoenfeld"]
    rows = rows[(rows.schedule == view.schedule) & (rows.term == term)]
    on_age = view.result.spec.model.time_scale == "age"
    factor, unit = (1.0, "years") if on_age else style.time_axis(rows.time)
    clock = "Age, years" if on_age else f"{unit.capitalize()} since entry"
    fig = own_charts.by_schedule(
        rows.assign(time=rows.time * factor),
        view.names,
        "time",
        clock,
        "Log hazard ratio per unit",
        0,
    )
    table = {
        "Term": tests.term.map(term_label),
        "Chi-square": cells("{:.2f}", tests.chi_square),
        "df": tests.df,
        "p": cells(lambda p: "< 0.001" if p < 0.001 else f"{p:.3f}", tests.p),
    }
    return [
        Exhibit(
            f"Schoenfeld residuals: {term_label(term)}",
            "Scaled residuals, averaged over groups of consecutive events. A level line means "
            "that the effect holds steady.",
            fig,
            rows,
        ),
        Exhibit(
            "Are the hazards proportional?",
            f"The test of R's cox.zph under {quoted(view.schedule)}, in a time-dependent Cox "
            "model with the same terms as straight lines. A small p means that the effect changes "
            "over time.",
            table=pd.DataFrame(table),
        ),
    ]
