"""Exhibits and methods text of the next-visit forecast."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from riskcore.analyses.next_visit.spec import ResolvedNextVisitSpec
from riskcore.core.result import Result
from riskcore.core.spec import duration
from riskcore.core.words import chance, period, times
from riskcore.metrics.catalog import catalog
from riskcore.report import estimate, wording
from riskcore.report.cells import cells, with_interval
from riskcore.report.charts import forest_plot
from riskcore.report.exhibit import Exhibit
from riskcore.report.scores import ScoreExhibits
from riskcore.schedules.schedule import label

Forecast = Result[ResolvedNextVisitSpec]
FOLLOWS = {
    "auto": "current true values or their running means",
    "current": "current true values",
    "mean": "running means of the true values",
}
BAND = "Intervals hold 95% of the futures that this study may see."


def exhibits(result: Forecast) -> list[Exhibit]:
    benefit = net_benefit(result, result.viewed("landmark", judged(result)[-1], judged(result)))
    return [*choices(result), *over_time(result), *benefit, *backtest(result), *checks(result)]


def judged(result: Forecast) -> list[float]:
    marks = result["landmarks"]
    return marks["landmark"][marks["judged"]].tolist() or marks["landmark"].tolist()


def choices(result: Forecast) -> list[Exhibit]:
    rows, evaluation = result["choices"], result.spec.evaluation
    labels = [label(name) for name in rows["schedule"]]
    chart = _gains(rows, labels, range(1, len(rows) + 1), evaluation.margin)
    caption = (
        f"Today is {duration(result.summary['today'])} from entry, with "
        f"{result.summary['followed']:,} people still followed. The gain is in predicting the "
        f"next {duration(evaluation.horizon)}, averaged over predictions made for as long "
        f"after the visit. {BAND}"
    )
    shown = {"Choice": labels, "Gain in AUC": _ranges(rows, "", 3)}
    years = period(*result.summary["window"])
    shown[f"Over {years}"] = cells("{:z.3f}", rows.gain_over_window).tolist()
    shown["Beats margin"] = [chance(share) if share >= 0 else "" for share in rows["chance"]]
    for metric, (title, factor, places) in _metrics(result).items():
        if metric in rows:
            shown[title] = _ranges(rows, metric, places, factor)
    spent = "cost" if rows["cost"].notna().any() else "measurements"
    shown |= {key.capitalize(): [f"{n:,.0f}" for n in rows[key]] for key in ("visits", spent)}
    detail = (
        f"Each against not measuring again. When to measure is decided by the gain over {years} "
        "since entry, of which a late visit helps only the end. Net benefit is in extra true "
        "positives per 1,000 people. Only those alive and attending are paid for. Verdicts rest "
        "on the AUC, as NRI can be large for a change of no use."
    )
    return [
        Exhibit("What each choice would gain", caption, chart, rows),
        Exhibit("Gains and costs", detail, table=pd.DataFrame(shown)),
    ]


def over_time(result: Forecast) -> list[Exhibit]:
    caption = (
        f"{BAND} People at risk and events are expected numbers; all risk here is extrapolated. "
        "Before a visit is made, it can matter only through the fitted model."
    )
    levels = "These levels lean on how risk will rise with age, so they are less sure than gains."
    return [_shared(result).gain("Gain over time", caption), _shared(result).auc(levels)]


def net_benefit(result: Forecast, landmark: float) -> list[Exhibit]:
    when = f"For predictions made at {duration(landmark)} from entry."
    of_gain = f"{when} Extra true positives, net of false ones, over not measuring again. {BAND}"
    gain = result["net_benefit_gain"]
    return _shared(result).net_benefit(landmark, gain, when, of_gain, smooth=True)[::-1]


def backtest(result: Forecast) -> list[Exhibit]:
    if "backtest" not in result.tables:
        return []
    table, hidden = result["backtest"], result.summary["backtest"]
    rows, sources = table.query("metric == 'delta_auc'"), ["Forecast", "What really happened"]
    shown = []
    for metric, (title, factor, places) in (
        {"delta_auc": ("Gain in AUC", 1, 3)} | _metrics(result)
    ).items():
        if len(own := table[table["metric"] == metric]):
            shown.append([title, *_ranges(own, "", places, factor)])
    how = (
        f"The forecast saw nothing after {duration(hidden['today'])} from entry. Both predict at "
        f"{duration(hidden['landmark'])} for the next {duration(hidden['horizon'])}, in which "
        f"{hidden['events']:,} events really occurred. One backtest can show a gross miss, "
        "but cannot prove the forecast right."
    )
    chart = _gains(rows, sources, [5, 6], result.spec.evaluation.margin)
    return [
        Exhibit("Backtest", hidden["sentence"], chart, table),
        Exhibit(
            "Backtest on every measure",
            how,
            table=pd.DataFrame(shown, columns=["Measure", *sources]),
        ),
    ]


def checks(result: Forecast) -> list[Exhibit]:
    return estimate.exhibits(result.tables) if "scenario" in result.tables else []


def methods(result: Forecast) -> dict[str, str]:
    spec = result.spec
    return {
        "Aims": "To forecast what a further visit would add to risk prediction in this study, "
        f"following section 5 of {wording.METHOD_SOURCE}.",
        "Data-generating mechanism": f"Only records up to {duration(spec.today)} from entry "
        f"were used, with waves at {times(spec.waves)}. Each marker was a linear "
        "trend with age and with time since entry, a stable level, an autoregressive drift and "
        "measurement error, estimated from the variance of its changes; a "
        "yes/no marker was a threshold on such a scale. "
        "Cause-specific hazards were log-linear in the "
        f"{FOLLOWS[spec.risk_follows]} and in the fixed "
        "predictors, with a Gompertz or Weibull baseline on age. Each form was used as often as "
        "its likelihood warranted, and was estimated by regression "
        f"calibration with a Kalman filter. In each of {result.summary['futures']} futures, every "
        "survivor's true values were drawn given their own measurements and survival, and then "
        "their later values, attendance, measurements and outcome. The settings were drawn "
        "afresh from their approximate posterior for each pair of futures.",
        "Estimands": "The difference in AUC, continuous NRI, IDI and net benefit between each "
        "choice of visits and no further visit, as this study would observe it: over one horizon "
        "after the last visit, for what that is worth, and over the window, for when to hold it.",
        "Methods": f"{wording.model_in_words(spec.model, spec.cohort.age is not None)} "
        + wording.evaluation_in_words(spec.evaluation).replace(
            "a fresh cohort from the same scenario", "a second future of the same people"
        )
        + " Estimates, fits and scores were weighted by the sampling weights."
        * bool(spec.cohort.weight)
        + " Risks were cumulative incidences from cause-specific models."
        * result.summary["competing"],
        "Performance measures": "The mean over futures with its Monte Carlo error, the range "
        "holding 95% of futures, and the share in which the gain in AUC beat the margin. "
        + wording.verdict_in_words(spec.evaluation),
        "Limits": "Risk beyond today is extrapolated. Markers are assumed to keep moving and "
        "acting as they have so far, with straight-line effects on the log hazard.",
    }


def _shared(result: Forecast) -> ScoreExhibits:
    names = result["metrics"]["schedule"].unique().tolist()
    return ScoreExhibits(result, names, names[0])


def _metrics(result: Forecast) -> dict[str, tuple[str, int, int]]:
    """Title, factor and decimal places."""
    threshold = f"{100 * result.spec.evaluation.thresholds[0]:g}%"
    paired = {m.name: (m.label, 1, m.digits) for m in catalog().values() if m.form == "paired"}
    return paired | {
        "net_benefit": (f"Net benefit at {threshold}", 1000, 1),
    }


def _ranges(rows: pd.DataFrame, metric: str, places: int, factor: int = 1) -> list[str]:
    """`metric` has columns of its own in the table of choices; "" reads the plain ones."""
    columns = ["estimate", "lower", "upper"]
    own = rows[[metric, f"{metric}_lower", f"{metric}_upper"] if metric else columns]
    return with_interval(own.set_axis(columns, axis=1) * factor, f".{places}f").tolist()


def _gains(
    rows: pd.DataFrame, labels: list[str], styles: Sequence[int], margin: float
) -> go.Figure:
    chart = forest_plot(rows, labels, styles, "Gain in AUC over not measuring again", [0, margin])
    above = {"y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False}
    chart.add_annotation(x=margin, text="Your margin", **above)
    return chart.update_layout(margin_t=30, height=chart.layout.height + 30)
