"""Summaries over draws: simulated studies, futures or bootstrap samples."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from riskcore.core.arrays import Floats

Columns = dict[str, Floats]


FEWEST_FOR_PERCENTILES = 40  # with fewer, no draw lies as far out as 2.5%


@dataclass(frozen=True, eq=False)
class Moments:
    """A cell is blank where under a `least` share of draws have it: they are a biased sample."""

    count: Floats
    mean: Floats
    sd: Floats

    @classmethod
    def of(cls, values: Floats, least: float = 0.5) -> "Moments":
        """Over the first axis."""
        known = np.isfinite(values)
        count = _enough(known.sum(axis=0), least * len(values))
        mean = np.where(known, values, 0).sum(axis=0) / count
        squares = np.where(known, (values - mean) ** 2, 0).sum(axis=0)
        return cls(count, mean, np.sqrt(squares / _degrees(count)))

    @property
    def mc_se(self) -> Floats:
        return self.sd / np.sqrt(self.count)

    def mc_half_width(self, level: float = 0.975) -> Floats:
        """Of the Monte Carlo interval of the mean."""
        return self._t(level) * self.mc_se

    def columns(self) -> Columns:
        """Lower and upper are the 95% prediction interval of a normal draw."""
        half = self._t(0.975) * self.sd * np.sqrt(1 + 1 / self.count)
        return {
            "estimate": self.mean,
            "lower": self.mean - half,
            "upper": self.mean + half,
            "mc_se": self.mc_se,
            "replicates": self.count,
        }

    def _t(self, level: float) -> Floats:
        counts, where = np.unique(self.count, return_inverse=True)
        return stdtrit(_degrees(counts), level)[where]


class Sums:
    """Running sums of curves, which are too many to keep draw by draw."""

    def __init__(self) -> None:
        self.draws = 0
        self.count = self.total = self.squares = np.zeros(())

    def add(self, values: Floats) -> None:
        known = np.isfinite(values)
        values = np.where(known, values, 0.0)
        self.count, self.total = self.count + known, self.total + values
        self.draws, self.squares = self.draws + 1, self.squares + values**2

    def moments(self) -> Moments:
        count = _enough(self.count, self.draws / 2)
        mean = self.total / count
        squares = np.maximum(self.squares - count * mean**2, 0)
        return Moments(count, mean, np.sqrt(squares / _degrees(count)))


def summarise(values: Floats) -> Columns:
    """Of independent draws: the mean, its Monte Carlo error, and where 95% of single ones lie."""
    moments = Moments.of(values)
    columns = moments.columns()
    if (many := moments.count >= FEWEST_FOR_PERCENTILES).any():
        ends = central_range(values, moments.count)
        for name, end in zip(("lower", "upper"), ends, strict=True):
            columns[name] = np.where(many, end, columns[name])
    return columns


def summarise_pairs(values: Floats, least: float = 0.8) -> Columns:
    """The same for draws that come in dependent pairs."""
    moments = Moments.of(values, least)
    apart = np.where(np.isfinite(values), values - moments.mean, 0)
    pairs = np.add.reduceat(apart, np.arange(0, len(values), 2))
    lower, upper = central_range(values, moments.count)
    mc_se = np.sqrt((pairs**2).sum(axis=0)) / moments.count
    return {"estimate": moments.mean, "lower": lower, "upper": upper, "mc_se": mc_se}


def _enough(count: np.ndarray, fewest: float) -> Floats:
    return np.where((count >= fewest - 1e-9) & (count > 0), count, np.nan)


def _degrees(count: Floats) -> Floats:
    return np.where(count > 1, count - 1, np.nan)


def central_range(values: Floats, count: Floats) -> tuple[Floats, Floats]:
    """Where 95% of new draws will fall, from `count` known values along the first axis.

    A new draw falls below the k-th of n with chance k / (n + 1). Blank where `count` is.
    """
    ordered = np.sort(np.where(np.isfinite(values), values, np.nan), axis=0)  # blanks go last

    def quantile(share: float) -> Floats:
        rank = (share * (count + 1) - 1).clip(0, count - 1)
        at = np.nan_to_num(rank)[None]
        below, above = (
            np.take_along_axis(ordered, f(at).astype(int), 0)[0] for f in (np.floor, np.ceil)
        )
        return below + (above - below) * (rank % 1)

    return quantile(0.025), quantile(0.975)


def by_column(
    summary: Callable[[Floats], Columns], draws: Mapping[str, Floats]
) -> dict[str, Columns]:
    """Each metric's draws summed up, and laid out for `tables.metrics_table`."""
    each = {metric: summary(values) for metric, values in draws.items()}
    return {column: {metric: each[metric][column] for metric in each} for column in each["auc"]}
