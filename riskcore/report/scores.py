"""The exhibits of every comparison of schedules: a metric over time, and net benefit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from riskcore.core.result import Result
from riskcore.metrics.catalog import Metric, catalog, chosen
from riskcore.report import charts
from riskcore.report.exhibit import Exhibit


@dataclass(frozen=True, eq=False)
class ScoreExhibits:
    result: Result[Any]
    names: Sequence[str]
    reference: str
    banded: str | None = None  # bands of like width would hide the curves, so one stands for all

    def metrics(self, form: str) -> list[Metric]:
        """Those of this form that were scored."""
        return [m for m in chosen(self.result.spec.evaluation.metrics) if m.form == form]

    def rows(self, metric: str) -> pd.DataFrame:
        return self.result["metrics"][self.result["metrics"].metric == metric]

    def auc(self, caption: str, axis: str = "AUC") -> Exhibit:
        rows = self.rows("auc")
        fig = charts.over_time(self._bands(rows), self.names, axis, self.result["landmarks"])
        return Exhibit("AUC over time", caption, fig, rows)

    def gain(self, title: str, caption: str, axis: str = "Gain in AUC") -> Exhibit:
        rows = charts.against(self.result["metrics"], "delta_auc", self.reference)
        fig = charts.over_time(rows, self.names, axis, self.result["landmarks"], level=0)
        return Exhibit(title, caption, fig, rows)

    def single(self, metric: Metric, bands: str) -> Exhibit:
        rows = self.rows(metric.name)
        fig = charts.over_time(self._bands(rows), self.names, metric.label, level=metric.ideal)
        return Exhibit(metric.label, f"{metric.meaning} {bands}", fig, rows)

    def paired(self, metric: Metric, axis: str, bands: str) -> Exhibit:
        rows = charts.against(self.result["metrics"], metric.name, self.reference)
        fig = charts.over_time(self._bands(rows), self.names, axis, level=0)
        return Exhibit(metric.label, f"{metric.meaning} {bands}", fig, rows)

    def net_benefit(
        self, landmark: float, gain: pd.DataFrame, when: str, of_gain: str, *, smooth: bool
    ) -> list[Exhibit]:
        """`gain` has each other schedule's gain over the reference."""
        curves, treat_all, gain = (
            rows[rows.landmark == landmark]
            for rows in (self.result["net_benefit"], self.result["treat_all"], gain)
        )
        if not curves.estimate.notna().any():
            return []
        names, marked = self.names, self.result.spec.evaluation.thresholds
        return [
            Exhibit(
                "Net benefit",
                f"{when} {catalog()['net_benefit'].meaning}",
                charts.net_benefit(curves, names, treat_all, marked),
                pd.concat([curves, treat_all.assign(schedule="treat_all")]),
            ),
            Exhibit(
                "Gain in net benefit",
                of_gain,
                charts.net_benefit_difference(self._bands(gain), names, curves, marked, smooth),
                gain,
            ),
        ]

    def _bands(self, rows: pd.DataFrame) -> pd.DataFrame:
        if self.banded is None:
            return rows
        own = rows.schedule == self.banded
        return rows.assign(lower=rows.lower.where(own), upper=rows.upper.where(own))
