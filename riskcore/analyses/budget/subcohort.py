"""How well a small subcohort, measured more often, would pin down the marker's correlation."""

import numpy as np
import pandas as pd

from riskcore.analyses.budget.space import Design, Space, as_cell
from riskcore.core.arrays import Floats
from riskcore.metrics.influence import Z95
from riskcore.runtime.replicates import generator
from riskcore.schedules.schedule import WAVE_MATCH
from riskcore.simulate import draw
from riskcore.simulate.scenario import GAP

SIZES = (50, 100, 200, 500, 1000)
PILOT_PEOPLE = 20_000
COLUMNS = ["schedule", "people", "years_apart", "estimate", "lower", "upper", "extra_cost"]


def subcohort_table(space: Space, main: Design) -> pd.DataFrame:
    """Where 95% of subcohorts' estimates would fall: measured twice, or at every possible time.

    The extra cost is that of the subcohort's measurements that `main` does not take anyway.

    The limits are tanh(atanh(r) +- 1.96 sd / ((1 - r^2) sqrt(people))), by Fisher's z and the delta
    method, with r and sd from `pooled_correlation`.
    """
    spec, waves = space.spec, space.waves
    index = spec.marker_index
    values = _measurements(space, spec.markers[index])
    gap = waves[1:][np.abs(waves[1:] - GAP).argmin()]
    every_pair = np.argwhere(np.abs(waves - waves[:, None] - gap) < WAVE_MATCH)
    rows = []
    for pairs in (every_pair[:1], every_pair)[: len(every_pair)]:
        correlation, sd = pooled_correlation(values[:, pairs[:, 0]], values[:, pairs[:, 1]])
        pattern = main.pattern
        pattern[index, pairs.ravel()] = True
        times = as_cell(waves[np.unique(pairs)])
        for people in (size for size in SIZES if size <= main.people and np.isfinite(sd)):
            extra = space.cost(Design.of(pattern, people)) - space.cost(
                main._replace(people=people)
            )
            # Symmetric on Fisher's scale, where the estimate is near normal.
            centre = np.clip(correlation, -1 + 1e-9, 1 - 1e-9)
            half_width = Z95 * sd / (1 - centre**2) / np.sqrt(people)
            limits = np.tanh(np.arctanh(centre) + np.array([-half_width, half_width]))
            rows.append((times, people, gap, correlation, *limits, extra))
    return pd.DataFrame(rows, columns=COLUMNS)


def pooled_correlation(first: Floats, second: Floats) -> tuple[float, float]:
    """Over all pairs [person, pair] that are complete; and its standard error x sqrt(people).

    Pearson's r. On standardised x and y a pair's influence is x y - r (x^2 + y^2) / 2. It is summed
    within people, as their pairs are not independent.
    """
    complete = np.isfinite(first + second)
    if complete.sum() < 10 or not (first[complete].std() and second[complete].std()):
        return np.nan, np.nan
    x, y = (
        np.where(complete, (v - v[complete].mean()) / v[complete].std(), 0) for v in (first, second)
    )
    correlation = float((x * y).sum() / complete.sum())
    influence = (x * y - correlation * (x**2 + y**2) / 2).sum(axis=1) / complete.sum(axis=1).mean()
    return correlation, float(influence.std())


def _measurements(space: Space, marker: str) -> Floats:
    """[person, wave], less each wave's mean and the trend with age; NaN for the absent."""
    scenario = space.spec.scenario.changed(people=min(PILOT_PEOPLE, space.most_simulated))
    cohort = draw(scenario, space.waves, generator(space.spec.seed, 0))
    assert cohort.age is not None
    people = np.bincount(cohort.wave)[cohort.wave]
    measured, age = (
        column - np.bincount(cohort.wave, column)[cohort.wave] / people
        for column in (cohort.markers[marker], cohort.age[cohort.person])
    )
    values = np.full((len(cohort), len(space.waves)), np.nan)
    values[cohort.person, cohort.wave] = measured - age * (age @ measured) / (age @ age + 1e-30)
    return values
