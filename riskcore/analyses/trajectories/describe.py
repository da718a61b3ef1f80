"""What the measurements show before any model: means, correlations and dropout."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from riskcore.analyses.trajectories.subject import FEWEST, Subject
from riskcore.core.arrays import Floats
from riskcore.core.cohort import CENSORED
from riskcore.metrics.repeats import ByWave, wave_pairs

FEWEST_PAIRS = 10


def means(subject: Subject, table: ByWave) -> pd.DataFrame:
    """The mean of those who were measured, by group and wave."""
    rows = [
        {"group": name, "wave": wave}
        | _mean(column[subject.group == group], subject.weight[subject.group == group])
        for group, name in enumerate(subject.group_names)
        for wave, column in zip(subject.cohort.waves, table.values.T, strict=True)
    ]
    return pd.DataFrame(rows)


def correlations(subject: Subject, table: ByWave) -> pd.DataFrame:
    """Pearson's correlation and the regression dilution ratio of every pair of waves.

    Values are centred within groups and strata, so that differences between these do not count. The
    formulas are in `wave_pairs`.
    """
    values, waves, cell = table.values.copy(), subject.cohort.waves, subject.group
    if subject.cohort.stratum is not None:
        cell = cell + len(subject.group_names) * subject.cohort.stratum
    for column in values.T:
        weight = ~np.isnan(column) * subject.weight
        total = np.bincount(cell, np.nan_to_num(column) * weight)
        column -= (total / np.bincount(cell, weight).clip(1e-300))[cell]
    seen = 1.0 * ~np.isnan(values)
    pairs, people = wave_pairs(values, subject.weight), seen.T @ seen
    earlier, later = at = np.nonzero(np.triu(pairs["people"] > FEWEST_PAIRS - 0.5, 1))
    when = {"earlier": waves[earlier], "later": waves[later], "gap": waves[later] - waves[earlier]}
    found = {name: matrix[at] for name, matrix in pairs.items()}
    return pd.DataFrame(when | found | {"people": people[at].astype(int)})


def attendance(subject: Subject, table: ByWave, outcome: bool) -> pd.DataFrame:
    """Where everyone is at each wave. The counts of a row add up to the group."""
    states = _states(subject, table, outcome)
    return pd.DataFrame(
        {"group": name, "wave": wave}
        | {state: int(is_[subject.group == group, at].sum()) for state, is_ in states.items()}
        for group, name in enumerate(subject.group_names)
        for at, wave in enumerate(subject.cohort.waves)
    )


def leavers(subject: Subject, table: ByWave, outcome: bool) -> pd.DataFrame:
    """Of those measured at a wave: their mean there, by what became of them at the next one."""
    states, waves = _states(subject, table, outcome), subject.cohort.waves
    fates = {"came back": states["measured"], "stayed away": states["missed"] | states["stopped"]}
    if outcome:
        fates |= {"had an event": states["event"], "follow-up ended": states["follow_up_ended"]}
    rows = [
        {"wave": waves[at], "next": fate}
        | _mean(table.values[is_[:, at + 1], at], subject.weight[is_[:, at + 1]])
        for at in range(len(waves) - 1)
        for fate, is_ in fates.items()
    ]
    return pd.DataFrame(rows, columns=["wave", "next", "people", "estimate", "lower", "upper"])


def _states(subject: Subject, table: ByWave, outcome: bool) -> dict[str, np.ndarray]:
    cohort, measured = subject.cohort, ~np.isnan(table.values)
    comes_again = np.logical_or.accumulate(measured[:, ::-1], axis=1)[:, ::-1]
    gone = ~comes_again & (cohort.end[:, None] <= cohort.waves) & outcome
    states = {"measured": measured, "missed": comes_again & ~measured}
    states["stopped"] = ~comes_again & ~gone
    if outcome:
        censored = cohort.status[:, None] == CENSORED
        states |= {"event": gone & ~censored, "follow_up_ended": gone & censored}
    return states


def _mean(values: Floats, weight: Floats) -> dict[str, float]:
    """The weighted mean with a 95% t interval on n - 1 df, in the marker's units.

    variance = n / (n - 1) sum w^2 (value - mean)^2 / (sum w)^2.
    """
    values, weight = values[~np.isnan(values)], weight[~np.isnan(values)]
    people, mean, half_width = len(values), np.nan, np.nan
    if people >= FEWEST:
        share = weight / weight.sum()
        mean = share @ values
        variance = share**2 @ (values - mean) ** 2 * people / (people - 1)
        half_width = stdtrit(people - 1, 0.975) * np.sqrt(variance)
    lower, upper = mean - half_width, mean + half_width
    return {"people": people, "estimate": mean, "lower": lower, "upper": upper}
