"""The cohort itself: the paper's Table 1, survival, and what each schedule measures."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from riskcore.core.arrays import Floats
from riskcore.core.cohort import CENSORED, COMPETING, EVENT, SAME_TIME, Cohort
from riskcore.evaluation.evaluator import LandmarkEvaluator
from riskcore.metrics.influence import Z95, standard_error
from riskcore.metrics.ipcw import IPCWOutcomes
from riskcore.metrics.repeats import by_wave, wave_pairs
from riskcore.schedules.cost import Prices
from riskcore.schedules.schedule import Schedule


def waves(cohort: Cohort, weight: Floats) -> pd.DataFrame:
    """Per wave: alive and followed, participation, mean age, correlation with the wave before.

    Someone who attends a wave early and leaves before its planned time counts as alive at it.
    """
    attended = np.zeros((len(cohort), len(cohort.waves)), dtype=bool)
    correlations = {}
    for name, values in cohort.markers.items():
        table = by_wave(cohort, values).values
        attended |= ~np.isnan(table)
        # On two levels Pearson's correlation is Spearman's; more levels have no order.
        if len(cohort.levels.get(name, ())) <= 2:
            pairs = wave_pairs(table, weight)
            enough = np.where(pairs["people"] >= 10, pairs["correlation"], np.nan)
            correlations[f"correlation: {name}"] = np.append(np.nan, enough.diagonal(1))
    alive = attended | (cohort.end[:, None] > cohort.waves + SAME_TIME)
    followed = np.where(alive.any(axis=0), weight @ alive, np.nan)
    columns = {
        "wave": cohort.waves,
        "alive": alive.sum(axis=0),
        "participation": weight @ attended / followed,
    }
    if cohort.age is not None:
        columns["mean_age"] = (weight * cohort.age) @ alive / followed + cohort.waves
    return pd.DataFrame(columns | correlations)


def survival(cohort: Cohort) -> pd.DataFrame:
    """Kaplan-Meier survival free of any event, and each cause's incidence if causes compete.

    On an even grid, so that no one's own time can be read from it.
    """
    from lifelines import KaplanMeierFitter

    grid = np.linspace(0, float(np.quantile(cohort.end, 0.98)) * (1 - 1e-5), 41)
    with warnings.catch_warnings(action="ignore"):  # that weights void its interval: blanked below
        fit = KaplanMeierFitter().fit(
            cohort.end, cohort.status != CENSORED, timeline=grid, weights=cohort.weight
        )
    ends = fit.confidence_interval_.reindex(grid, method="ffill").to_numpy().T
    free = fit.survival_function_.iloc[:, 0], *(ends if cohort.weight is None else ends * np.nan)
    rows = [("event_free", *row) for row in zip(grid, *free, strict=True)]
    if (cohort.status == COMPETING).any():
        swapped = np.choose(cohort.status, [CENSORED, COMPETING, EVENT])
        for curve, status in (("event", cohort.status), ("competing_event", swapped)):
            for time in grid[::2]:
                seen = IPCWOutcomes(cohort.end, status, time, cohort.weight)
                risk = seen.observed_risk
                influence = seen.with_censoring(seen.case_weight) - risk * seen.sampling
                reach = Z95 * standard_error(influence / seen.total)
                rows.append((curve, time, risk, max(risk - reach, 0), min(risk + reach, 1)))
    return pd.DataFrame(rows, columns=["curve", "time", "estimate", "lower", "upper"])


def planned(cohort: Cohort, schedules: Sequence[Schedule]) -> pd.DataFrame:
    rows = [
        (schedule.name, marker, wave)
        for schedule in schedules
        for marker, taken in schedule.taken.items()
        for wave in cohort.waves[taken]
    ]
    return pd.DataFrame(rows, columns=["schedule", "marker", "wave"])


def effort(
    evaluator: LandmarkEvaluator,
    schedules: Sequence[Schedule],
    cost_per_visit: float,
    prices: dict[str, float],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each schedule's visits, measurements and cost per person; and its values' mean age."""
    cohort, spent, ages = evaluator.cohort, [], []
    share = evaluator.weight[cohort.person] / evaluator.weight.sum()
    firsts = np.flatnonzero(np.diff(cohort.person * len(cohort.waves) + cohort.wave, prepend=-1))
    for schedule in schedules:
        taken = {name: ~np.isnan(v) for name, v in schedule.apply(cohort).markers.items()}
        # Within a wave, markers that have their own dates still share a visit.
        each = [np.add.reduceat(share * own, firsts) for own in taken.values()]
        visits = np.max([np.zeros(len(firsts)), *each], axis=0).sum()
        counts = {name: share @ own for name, own in taken.items()}
        cost = Prices.of(cost_per_visit, prices, counts).cost(visits, list(counts.values()))
        spent.append((schedule.name, visits, sum(counts.values()), cost))
        if taken:
            index = np.arange(len(share))
            latest = [
                np.maximum.accumulate(index * (own | (cohort.time == 0))) for own in taken.values()
            ]
            measured = np.mean([cohort.time[visit] for visit in latest], axis=0)
            ages += [
                (
                    schedule.name,
                    rows.time,
                    np.average(rows.time - measured[rows.visit], weights=share[rows.visit]),
                )
                for rows in evaluator.rows
                if len(rows.visit)
            ]
    return (
        pd.DataFrame(spent, columns=["schedule", "visits", "measurements", "cost"]),
        pd.DataFrame(ages, columns=["schedule", "landmark", "estimate"]),
    )
