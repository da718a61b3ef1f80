"""One marker wave by wave: how well its values agree, and who stops giving them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from riskcore.core.arrays import Floats
from riskcore.core.cohort import Cohort
from riskcore.metrics.influence import Z95


@dataclass(frozen=True, eq=False)
class ByWave:
    """People x waves, NaN where unmeasured."""

    values: Floats
    times: Floats


def by_wave(cohort: Cohort, values: Floats) -> ByWave:
    """Lay out one value per visit. Of several in a wave, the nearest to its time counts."""
    rows = np.flatnonzero(~np.isnan(values))
    wave = cohort.wave[rows]
    cell = cohort.person[rows] * len(cohort.waves) + wave
    off = np.abs(cohort.time[rows] - cohort.waves[wave])
    new = np.diff(cell, prepend=-1) > 0
    nearest = np.flatnonzero(off == np.minimum.reduceat(off, np.flatnonzero(new))[new.cumsum() - 1])
    nearest = nearest[np.diff(cell[nearest], prepend=-1) > 0]
    tables = np.full((2, len(cohort) * len(cohort.waves)), np.nan)
    tables[:, cell[nearest]] = values[rows[nearest]], cohort.time[rows[nearest]]
    return ByWave(*tables.reshape(2, len(cohort), -1))


def wave_pairs(values: Floats, weight: Floats) -> dict[str, Floats]:
    """For every earlier and later wave, as [earlier, later], among people measured at both: their
    effective number, the correlation, and the regression dilution ratio (the slope of later on
    earlier), each with its 95% interval.

    Pearson's r has the limits tanh(atanh(r) +- 1.96 / sqrt(n - 3)), by Fisher's z. The ratio is
    cov(earlier, later) / var(earlier), with a t interval on n - 2 df; on regression dilution see
    Clarke et al. (1999). n is Kish's effective sample size, (sum w)^2 / sum w^2.
    """
    seen = 1.0 * ~np.isnan(values)
    centre = np.nansum(values, axis=0) / np.maximum(seen.sum(axis=0), 1)
    apart = np.nan_to_num(values - centre)
    total = (seen.T * weight) @ seen
    with np.errstate(divide="ignore", invalid="ignore"):
        people = total**2 / ((seen.T * weight**2) @ seen)
        mean = (apart.T * weight) @ seen / total
        square = (apart.T**2 * weight) @ seen / total
        variance = np.where(square - mean**2 > 1e-12 * square, square - mean**2, np.nan)
        covariance = (apart.T * weight) @ apart / total - mean * mean.T
        correlation = (covariance / np.sqrt(variance * variance.T)).clip(-1, 1)
        slope_se = np.sqrt(variance.T / variance * (1 - correlation**2) / (people - 2))
        fisher = np.arctanh(correlation.clip(-1 + 1e-15, 1 - 1e-15))
        fisher_half_width = Z95 / np.sqrt(people - 3)
        slope_half_width = stdtrit(people - 2, 0.975) * slope_se
    slope = covariance / variance
    return {
        "people": people,
        "correlation": correlation,
        "correlation_lower": np.tanh(fisher - fisher_half_width),
        "correlation_upper": np.tanh(fisher + fisher_half_width),
        "dilution": slope,
        "dilution_lower": slope - slope_half_width,
        "dilution_upper": slope + slope_half_width,
    }
