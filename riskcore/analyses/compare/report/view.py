"""A comparison's result, with the landmark and the pair of schedules being looked at."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from riskcore.analyses.compare.spec import ResolvedCompareSpec
from riskcore.core.result import Result
from riskcore.core.spec import duration
from riskcore.report import style
from riskcore.report.scores import ScoreExhibits
from riskcore.schedules.schedule import quoted

Compared = Result[ResolvedCompareSpec]
CHOICES = "landmark", "reference", "schedule"


@dataclass(frozen=True, eq=False)
class View:
    result: Compared
    landmark: float
    reference: str
    schedule: str

    @classmethod
    def usual(cls, result: Compared) -> "View":
        """The dearest schedule against the reference, late enough for the two to have parted."""
        times = _scored(result)
        cheapest, dearest = result.summary["cheapest_and_dearest"]
        reference = result.summary["reference"]
        usable = reference in result.spec.schedules and reference != dearest
        return cls(result, times[len(times) * 2 // 3], reference if usable else cheapest, dearest)

    @classmethod
    def chosen(cls, result: Compared) -> "View":
        usual = cls.usual(result)
        own = {n: result.viewed(n, getattr(usual, n), usual.options(n)) for n in CHOICES}
        return replace(usual, **own)

    def options(self, choice: str) -> list[Any]:
        return _scored(self.result) if choice == "landmark" else self.names

    @property
    def names(self) -> list[str]:
        return list(self.result.spec.schedules)

    @property
    def shared(self) -> ScoreExhibits:
        return ScoreExhibits(self.result, self.names, self.reference)

    @property
    def risk(self) -> str:
        return f"the risk over the next {duration(self.result.spec.evaluation.horizon)}"

    @property
    def when(self) -> str:
        return f"For {self.risk}, predicted {duration(self.landmark)} after entry."

    @property
    def against(self) -> str:
        return quoted(self.reference)

    def at_landmark(self, table: str) -> pd.DataFrame:
        rows = self.result[table]
        return rows[rows.landmark == self.landmark]

    def has(self, table: str) -> bool:
        """False while the analysis has not got that far, or where there is nothing to show."""
        return table in self.result.tables and not self.result[table].empty


def _scored(result: Compared) -> list[float]:
    table = result["landmarks"]
    return [*table.landmark[table.reason_if_blank == ""]] or [*table.landmark]


def in_natural_unit(years: pd.Series, title: str) -> dict[str, pd.Series]:
    """A column of times, headed with its unit."""
    factor, unit = style.time_axis(years)
    return {f"{title}, {unit}": (years * factor).round(2)}
