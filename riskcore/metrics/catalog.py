"""The metrics that schedules are scored by. To add one, define `METRIC` in a file of this folder.

Study files, scoring, intervals, tables and charts all read this catalog.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cache
from math import inf
from typing import Any, Literal

from riskcore.core.arrays import Floats, Ints
from riskcore.core.plugins import declared
from riskcore.metrics.ipcw import IPCWOutcomes


@dataclass(frozen=True, eq=False)
class Scoring:
    """What the risks of one landmark are scored against."""

    outcomes: IPCWOutcomes
    fold: Ints | None  # risks of different folds come from different fits
    cuts: Floats  # the user's risk thresholds


@dataclass(frozen=True, eq=False)
class Metric:
    """The estimator's arguments follow from `form`:

    single  (risk, scoring) -> a number
    paired  (old risk, new risk, scoring) -> a number, and then one for each of `parts`
    curve   (risk, scoring, thresholds) -> a number for each threshold
    """

    name: str
    label: str
    meaning: str  # a sentence for under its chart
    source: str
    estimator: Callable[..., Any]
    form: Literal["single", "paired", "curve"] = "single"
    # Each person's influence with the risks held fixed. Without it, intervals need refits.
    influence: Callable[[Floats, Scoring], Floats] | None = None
    limits: tuple[float, float] = (-inf, inf)
    scale: Literal["plain", "log"] = "plain"  # on which its interval is symmetric
    ideal: float | None = None  # drawn as a guide line
    digits: int = 3
    difference: str = ""  # the label of delta_NAME, if schedules are compared by it
    parts: dict[str, str] = field(default_factory=dict)  # labels by name; each has half the limits
    detail_of: str = ""  # it comes with this metric on a real cohort, and cannot be listed itself
    place: int = 100  # in tables

    @property
    def needs_refits(self) -> bool:
        return self.influence is None

    @property
    def comparisons(self) -> dict[str, str]:
        """The labels of its rows that set a schedule against a reference, by name."""
        if self.form == "paired":
            return {self.name: self.label} | self.parts
        return {f"delta_{self.name}": self.difference} if self.difference else {}


@cache
def catalog() -> dict[str, Metric]:
    found = sorted(declared("riskcore.metrics", "METRIC"), key=lambda metric: metric.place)
    return {metric.name: metric for metric in found}


def listable() -> tuple[str, ...]:
    """What `[evaluation] metrics` may hold."""
    return tuple(name for name, metric in catalog().items() if not metric.detail_of)


def chosen(names: Collection[str], *, details: bool = False) -> list[Metric]:
    return [
        metric
        for metric in catalog().values()
        if metric.name in names or (details and metric.detail_of in names)
    ]


def label_of(row: str) -> str:
    """Of any value of a table's column `metric`."""
    labels = ({metric.name: metric.label} | metric.comparisons for metric in catalog().values())
    return next(own[row] for own in labels if row in own)


def limits_of(row: str) -> tuple[float, float]:
    for metric in catalog().values():
        if row == metric.name:
            return metric.limits
        if row in metric.parts:
            return metric.limits[0] / 2, metric.limits[1] / 2
    return -inf, inf
