"""A cohort's predictors on the simulator's standardised scale."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from riskcore.core.arrays import Floats
from riskcore.core.cohort import Cohort
from riskcore.errors import FitError
from riskcore.models.newton import Derivatives, maximise

FEWEST_PAIRS = 30  # of measurements on one person, behind any statement about change
SKEWED = 1.5  # blood pressure and BMI come near 1
MOST_LEVELS = 10  # of a categorical predictor, or strata, that get hazard ratios of their own


@dataclass(frozen=True, eq=False)
class Column:
    """One predictor, with an entry per visit (a marker) or per person (a fixed one).

    The standardised value of a yes/no predictor is never seen: only on which side of `point` it
    lies. That of any other is `point` itself.
    """

    name: str
    settings: dict[str, Any]  # for its Marker or Fixed: mean, sd, prevalence, age_trend
    point: Floats  # NaN where unmeasured
    residual: Floats  # the value, or 0/1, minus what is usual at that age
    side: Floats  # +1 yes, -1 no, 0 for a continuous predictor
    codes: tuple[float, float] = (0.0, 1.0)  # how the file writes no and yes
    rise: float = 0.0  # of the standardised measurements, per year since entry
    rise_se: float = 0.0

    @property
    def prevalence(self) -> float | None:
        return self.settings.get("prevalence")

    def expected(self) -> Floats:
        """The mean of the standardised value, given this one entry."""
        if self.prevalence is None:
            return self.point
        return self.side * _tail_mean(self.side * self.point)


def skewed_markers(cohort: Cohort) -> dict[str, float]:
    """Those far nearer to normal as logarithms, with what to add so that a 0 has one."""

    def skewness(values: Floats) -> float:
        apart = values - values.mean()
        return float(np.mean(apart**3) / np.mean(apart**2) ** 1.5)

    found = {}
    for name, values in cohort.markers.items():
        first = values[cohort.first_visit]
        if name in cohort.levels or len(np.unique(first)) < 10 or np.nanmin(values) < 0:
            continue
        shift = 0.0 if np.nanmin(values) > 0 else float(values[values > 0].min()) / 2
        if skewness(first) > max(SKEWED, 2 * abs(skewness(np.log(first + shift)))):
            found[name] = shift
    return found


def marker_columns(cohort: Cohort, aged: Floats, weight: Floats) -> list[Column]:
    """`aged` is each visit's age minus the middle entry age. Markers with many categories wait."""
    return [
        _progressing(
            _column(name, values, weight[cohort.person], aged, cohort.first_visit), cohort, weight
        )
        for name, values in cohort.markers.items()
        if len(cohort.levels.get(name, ())) <= 2 and np.ptp(values[cohort.first_visit]) > 0
    ]


def fixed_columns(cohort: Cohort, weight: Floats) -> dict[str, list[Column]]:
    """By predictor: one column, or one for each category after the commonest."""
    given, levels = dict(cohort.fixed), dict(cohort.levels)
    if cohort.stratum is not None:
        given["stratum"], levels["stratum"] = cohort.stratum.astype(float), cohort.stratum_names
    columns = {}
    for name, values in given.items():
        codes, counts = np.unique(values, return_counts=True)
        if len(codes) == 2 or (len(codes) > 2 and name not in levels):
            columns[name] = [_column(name, values, weight)]
        elif 2 < len(codes) <= MOST_LEVELS:
            columns[name] = [
                _column(f"{name}={levels[name][int(code)]}", 1.0 * (values == code), weight)
                for code in np.delete(codes, counts.argmax())
            ]
    return columns


def _column(
    name: str,
    values: Floats,
    weight: Floats,
    aged: Floats | None = None,
    entry: np.ndarray | slice = slice(None),
) -> Column:
    seen = ~np.isnan(values)
    # The trend with age is that between people at entry. An SD under a year says little of it.
    trending = aged is not None and aged[entry].std() > 1
    X = np.stack([np.ones(len(values)), *([aged] if aged is not None and trending else [])])
    low, high = values[seen].min(), values[seen].max()
    if ((values[seen] == low) | (values[seen] == high)).all():
        side = np.where(values == high, 1.0, -1.0)
        coef = _probit(X[:, entry], side[entry], weight[entry])
        prevalence = float(ndtr(coef[0]).clip(0.001, 0.999))
        coef[0] = ndtri(prevalence)
        settings = {"prevalence": prevalence}
        if trending:
            settings["age_trend"] = coef[1] * _density(coef[0])
        point = np.where(seen, -coef @ X, np.nan)
        return Column(name, settings, point, (side > 0) - ndtr(-point), side, (low, high))

    weighted = X[:, entry] * weight[entry]
    coef = np.linalg.solve(weighted @ X[:, entry].T, weighted @ values[entry])
    residual = values - coef @ X
    sd = np.sqrt(np.cov(residual[entry], aweights=weight[entry]))
    if sd < 1e-6 * values[seen].std():
        raise FitError(f"'{name}' follows exactly from age. Leave it out of the markers.")
    settings = {"mean": coef[0], "sd": float(sd)} | ({"age_trend": coef[1]} if trending else {})
    return Column(name, settings, residual / sd, residual, np.zeros(len(values)))


def _progressing(column: Column, cohort: Cohort, weight: Floats) -> Column:
    """With the mean change within people, which deaths distort far less than the means by wave.

    A ratio estimator, in SDs per year: rise = sum w (change since entry) / sum w (SD * years). For
    a yes/no marker the normal density at its threshold stands in for the SD. The standard error is
    from the influence function, by person.
    """
    rows = np.flatnonzero(~np.isnan(column.point) & (cohort.time > 0))
    if len(rows) < FEWEST_PAIRS:
        return column
    person = cohort.person[rows]
    change = column.residual[rows] - column.residual[cohort.first_visit[person]]
    unit = column.settings["sd"] if column.prevalence is None else _density(column.point[rows])
    years = unit * cohort.time[rows] * weight[person]
    rise = weight[person] @ change / years.sum()
    influence = np.bincount(person, weight[person] * change - rise * years) / years.sum()
    variance = influence @ influence
    if "age_trend" in column.settings and cohort.age is not None:  # it was taken off the changes
        told = np.mean(column.expected()[cohort.first_visit] ** 2)
        variance += np.mean(weight**2) / (len(cohort) * cohort.age.var() * told)
    return replace(column, rise=float(rise), rise_se=float(np.sqrt(variance)))


def _density(point: Floats) -> Floats:
    return np.exp(-(point**2) / 2) / np.sqrt(2 * np.pi)


def _probit(X: Floats, side: Floats, weight: Floats) -> Floats:
    """Probit regression, P(yes) = Phi(coef X): the liability-threshold model. `side` is +-1."""

    def derivatives(coef: Floats) -> Derivatives:
        margin = side * (coef @ X)
        pull = _tail_mean(-margin)
        information = (X * (weight * pull * (pull + margin))) @ X.T
        return Derivatives(weight @ log_ndtr(margin), X @ (weight * side * pull), information)

    # The slight penalty gives a finite answer where age alone separates yes from no.
    return maximise(derivatives, np.zeros(len(X)), penalty=np.diag([0.01, 10.0][: len(X)])).coef


def _tail_mean(point: Floats) -> Floats:
    """The mean of a standard normal, given that it exceeds `point`.

    The inverse Mills ratio, phi(point) / (1 - Phi(point)).
    """
    return np.exp(-(point**2) / 2 - log_ndtr(-point)) / np.sqrt(2 * np.pi)
