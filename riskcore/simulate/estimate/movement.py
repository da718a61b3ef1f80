"""Measurement error, drift and stable share of one marker, from how it changes between waves.

Half the variance of a change over a gap, as a share of the variance between people, is error +
drift (1 - exp(-gap / memory)): the variogram. Changes are used rather than correlations because
deaths narrow the range of the survivors' values far more than their changes. Three unknowns need
three well-spaced gaps. With fewer, many curves fit alike, so the result is a posterior sample of
curves, and what the data leave open becomes uncertainty in the forecast.

This is the semivariogram of a random intercept, an Ornstein-Uhlenbeck process (Uhlenbeck and
Ornstein 1930) and a nugget. Gaps and memory are in years. For a continuous marker, reliability = 1
- error and stable share = (1 - error - drift) / reliability.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import log_ndtr, ndtri_exp

from riskcore.core.arrays import Floats
from riskcore.core.cohort import Cohort
from riskcore.metrics.repeats import by_wave
from riskcore.simulate.estimate.columns import FEWEST_PAIRS, Column
from riskcore.simulate.process import binary_correlation, latent_correlation
from riskcore.simulate.scenario import GAP

SHORTEST_MEMORY = 0.2  # years; of a quicker drift, nothing shows in a five-year correlation
MOVES = ("reliability", "stable_share", "correlation", "progression")
LEAST_RELIABLE = 0.05
GRID, DRAWS = 48, 40  # memories, and curves drawn at each


@dataclass(frozen=True, eq=False)
class Movement:
    """Rows of the settings in MOVES, as a Marker takes them."""

    best: Floats
    curves: Floats
    gaps: int  # how many different gaps the data had
    error_assumed: bool  # the data leave most of the split between error and drift open


@dataclass(frozen=True, eq=False)
class _Variogram:
    value: Floats  # by bin of similar gaps
    covariance: Floats
    gaps: Floats  # the mean real gap of each pair of waves
    share: Floats  # [bin, pair of waves]


def estimate_movement(
    cohort: Cohort, column: Column, weight: Floats, reliability: float | None, rng: Generator
) -> Movement:
    """`reliability` is a value known from elsewhere, if there is one."""
    seen = _variogram(cohort, column, weight)
    # With no repeats at all: a five-year correlation of 0.6, give or take 0.15.
    points = seen or _Variogram(np.array([0.4]), np.eye(1) * 0.15**2, np.array([GAP]), np.eye(1))
    shortest, typical = points.gaps.min(), np.exp(np.log(points.gaps).mean())
    quickest, slowest = np.maximum([shortest / 2, 10 * points.gaps.max()], SHORTEST_MEMORY)
    memory = np.geomspace(quickest, slowest, GRID)
    faded = -np.expm1(-typical / memory)

    # Given the memory the curve is linear in the error and in the drift over a typical gap.
    # Their prior is nearly flat on the scale of the changes seen.
    shape = -np.expm1(-points.gaps / memory[:, None]) @ points.share.T / faded[:, None]
    X = np.stack([np.ones_like(shape), shape], axis=2)
    size = max(points.value.mean(), 1e-4)
    prior_mean, prior_sd = np.full(2, size / 2), np.full(2, size)
    if reliability is not None:
        prior_mean[0], prior_sd[0] = 1 - _to_latent(np.array(reliability), column), 1e-5
    mean, covariance, evidence = _posterior(X, points, prior_mean, prior_sd)

    sd = np.sqrt(covariance[:, :1, 0])
    error, inside = _truncated(mean[:, :1], sd, 1 - LEAST_RELIABLE, rng.random((GRID, DRAWS)))
    slope = covariance[:, :1, 1] / sd**2
    drift, also_inside = _truncated(
        mean[:, 1:] + slope * (error - mean[:, :1]),
        np.sqrt(covariance[:, 1:, 1] - (slope * sd) ** 2),
        (1 - error) * faded[:, None],
        rng.random((GRID, DRAWS)),
    )
    log_chance = (evidence[:, None] + inside + also_inside).ravel()
    chance = np.exp(log_chance - log_chance.max())
    picked = rng.choice(len(chance), 1000, p=chance / chance.sum())
    rise = rng.normal(column.rise, column.rise_se, len(picked))
    draws = np.stack(
        [error.flat[picked], drift.flat[picked], -np.log(memory[picked // DRAWS]), rise]
    )

    def settings(error: Floats, drift: Floats, log_speed: Floats, rise: Floats) -> Floats:
        speed = np.exp(log_speed)
        lasting = np.maximum(1 - error + drift / np.expm1(-typical * speed), 0)
        latent = [1 - error, lasting, lasting + (1 - error - lasting) * np.exp(-GAP * speed)]
        same_day, lasting, at_gap = _from_latent(np.array(latent), column)
        progression = (rise / np.sqrt(1 - error)).clip(-50, 50)
        return np.stack([same_day, lasting / same_day, at_gap, progression], axis=-1)

    curves, gaps = settings(*draws), len(points.value) if seen else 0
    assumed = curves[:, 0].std() > (0.05 if gaps >= 3 else 0.005)
    return Movement(settings(*draws.mean(axis=1)), curves, gaps, bool(assumed))


def _variogram(cohort: Cohort, column: Column, weight: Floats) -> _Variogram | None:
    """The empirical semivariogram: var(change) / (2 var(value at entry)), in bins of similar gaps.

    Its covariance is from the influence functions. None if no bin has FEWEST_PAIRS people.
    """
    table, waves = by_wave(cohort, column.residual), cohort.waves
    values, times = table.values.T.copy(), table.times.T.copy()
    between = column.residual[cohort.first_visit]
    between = (between - np.average(between, weights=weight)) ** 2
    variance = np.average(between, weights=weight)
    bins: dict[int, list[tuple[np.ndarray, Floats, float]]] = {}
    for earlier, later in zip(*np.triu_indices(len(waves), 1), strict=True):
        change = values[later] - values[earlier]
        who = np.flatnonzero(~np.isnan(change))
        if len(who) >= 5:
            change = change[who] - np.average(change[who], weights=weight[who])
            gap = np.average((times[later] - times[earlier])[who], weights=weight[who])
            square = change**2 / 2 * len(who) / (len(who) - 1)
            if column.prevalence is not None:
                # Deaths shift a prevalence. In simulations the variance at entry then gave too
                # high a correlation, and that of the pair too low a one, by as much.
                both = values[np.ix_([earlier, later], who)]
                both -= np.average(both, axis=1, weights=weight[who], keepdims=True)
                own = np.average((both**2).mean(axis=0), weights=weight[who])
                square *= np.sqrt(variance / max(own, 1e-9))
            similar = round(np.log(waves[later] - waves[earlier]) / np.log(1.3))
            bins.setdefault(similar, []).append((who, square, gap))

    value, influence, shares, gaps = [], [], [], []
    for _, pairs in sorted(bins.items()):
        who, square = (np.concatenate([pair[i] for pair in pairs]) for i in (0, 1))
        if np.count_nonzero(np.bincount(who)) < FEWEST_PAIRS:
            continue
        total = weight[who].sum()
        value.append(weight[who] @ square / total / variance)
        own = np.bincount(who, square / variance - value[-1], len(cohort)) / total
        influence.append(weight * (own - value[-1] * (between / variance - 1) / weight.sum()))
        shares.append([weight[pair[0]].sum() / total for pair in pairs])
        gaps += [pair[2] for pair in pairs]
    if not value:
        return None

    # A yes/no marker is fitted on the Gaussian scale beneath it.
    seen = 1 - np.array(value)
    near = seen.clip(0.01, 0.99)
    stretch = (_to_latent(near + 0.01, column) - _to_latent(near - 0.01, column)) / 0.02
    scaled = np.array(influence) * stretch[:, None]
    covariance = scaled @ scaled.T
    covariance += np.diag(0.01 * covariance.diagonal() + 1e-10)
    member = np.arange(len(shares))[:, None] == np.repeat(
        range(len(shares)), list(map(len, shares))
    )
    share = member * np.concatenate(shares)
    return _Variogram(1 - _to_latent(seen, column), covariance, np.array(gaps), share)


def _posterior(
    X: Floats, points: _Variogram, prior_mean: Floats, prior_sd: Floats
) -> tuple[Floats, Floats, Floats]:
    """Mean, covariance and log evidence at each memory. A poor fit widens the errors to match.

    Bayesian generalised least squares with a normal prior. With C the points' covariance, the
    precision is X' C^-1 X + diag(prior_sd^-2). The evidence is the marginal likelihood, up to a
    constant.
    """
    left, widen = points.value - X @ prior_mean, 1.0
    for _ in range(2):
        weighted = np.linalg.inv(points.covariance * widen)
        precision = X.mT @ weighted @ X + np.diag(prior_sd**-2.0)
        covariance = np.linalg.inv(precision).astype(float)
        shift = (covariance @ X.mT @ weighted @ left[..., None])[..., 0]
        missed = left - (X @ shift[..., None])[..., 0]
        misfit = np.sum(missed @ weighted * missed, axis=1)
        widen = max(1.0, misfit.min() / max(len(points.value) - 2, 1))
    distance = misfit + np.sum((shift / prior_sd) ** 2, axis=1)
    return prior_mean + shift, covariance, -(distance + np.linalg.slogdet(precision)[1]) / 2


def _truncated(
    mean: Floats, sd: Floats, top: Floats | float, uniform: Floats
) -> tuple[Floats, Floats]:
    """Normal draws held between 0 and `top`, and the log chance of falling there."""
    flip = np.where(mean < top / 2, -1.0, 1.0)  # into the lower tail, where logs are exact
    ends = flip * -mean / sd, flip * (top - mean) / sd
    below, above = log_ndtr(np.minimum(*ends)), log_ndtr(np.maximum(*ends))
    inside = above + np.log1p(-np.exp(below - above))
    draws = mean + flip * sd * ndtri_exp(np.logaddexp(below, np.log(uniform) + inside))
    return draws.clip(0, top), inside


def _to_latent(seen: Floats, column: Column) -> Floats:
    return seen if column.prevalence is None else latent_correlation(seen, column.prevalence)


def _from_latent(latent: Floats, column: Column) -> Floats:
    return latent if column.prevalence is None else binary_correlation(latent, column.prevalence)
