"""Missed visits, dropout, and how both depend on risk, by maximum likelihood.

A hidden Markov model with two states, taking part and dropped out for good. With d the doublings of
a person's hazard:

    rate of dropout, per year = rate * ratio^d
    odds of missing a visit while taking part = odds * ratio^d

log(ratio) has a normal prior with mean 0 and SD 0.5.
"""

from dataclasses import dataclass

import numpy as np

from riskcore.core.arrays import Bools, Floats
from riskcore.core.cohort import SAME_TIME, Cohort
from riskcore.simulate.estimate.kalman import Spells

MOST_PEOPLE = 20_000  # in the fit; more would add time and no useful precision


@dataclass(frozen=True, eq=False)
class Attendance:
    settings: dict[str, float]  # for the Scenario
    staying: Floats  # each person's chance of not having dropped out by the end of follow-up
    waves: int  # completed waves after entry


def estimate_attendance(
    cohort: Cohort, spells: Spells, doublings: Floats, weight: Floats
) -> Attendance:
    """`doublings` is log2 of each spell's hazard over that of an average person at entry."""
    from scipy.optimize import minimize

    opens, closes, middle = _completed_waves(cohort)
    came = np.zeros((len(cohort.waves), len(cohort)), dtype=bool)
    came[cohort.wave, cohort.person] = True
    came, due = came[list(middle)], cohort.end > closes[:, None]
    if not (due & ~came).any():
        return Attendance({}, np.ones(len(cohort)), len(middle))

    # Risk as it was known just before the wave, since only those who come are measured in it.
    span = cohort.end.max() + 1
    before = span * np.arange(len(cohort)) + opens[:, None] - 1e-6
    risk = doublings[np.searchsorted(span * spells.person + spells.start, before) - 1].clip(-8, 8)
    times = np.array([0, *middle.values()])
    some = slice(None, None, len(cohort) // MOST_PEOPLE + 1)

    def deviance(logs: Floats) -> float:
        chance, _ = _follow(logs, times, came[:, some], due[:, some], risk[:, some])
        return (4 * logs[2] ** 2 - 2 * weight[some] @ np.log(chance)) / len(chance)

    # After one wave nobody can have come back, so every absence is taken for dropout.
    bounds = [(-12, 2.9 if len(middle) > 1 else -12), (-12, 1), (-1.6, 1.6)]
    logs = minimize(deviance, [bounds[0][1] - 5, -3.5, 0], method="L-BFGS-B", bounds=bounds).x
    odds, rate, ratio = np.exp(logs)
    _, staying = _follow(logs, times, came, due, risk)
    unwatched = np.maximum(cohort.end - times[-1], 0)
    staying *= np.exp(-rate * unwatched * ratio ** risk[-1])
    staying[cohort.person[cohort.time > closes[-1]]] = 1  # seen in the wave under way
    settings = {"missed_visits": odds / (1 + odds), "dropout": -np.expm1(-rate)}
    settings = {key: round(value, 4) for key, value in settings.items()}
    return Attendance(settings | {"absence_ratio": round(ratio, 2)}, staying, len(middle))


def _completed_waves(cohort: Cohort) -> tuple[Floats, Floats, dict[int, float]]:
    """First visit, last visit and mean time of each wave, less any that is still under way."""
    windows = {}
    for wave in range(1, len(cohort.waves)):
        times = cohort.time[cohort.wave == wave]
        if len(times) and times.max() + times.std() / 4 < cohort.end.max() + SAME_TIME:
            windows[wave] = times.min(), times.max(), times.mean()
    opens, closes, middle = np.array(list(windows.values())).reshape(-1, 3).T
    return opens, closes, dict(zip(windows, middle, strict=True))


def _follow(
    logs: Floats, times: Floats, came: Bools, due: Bools, risk: Floats
) -> tuple[Floats, Floats]:
    """The chance of each person's attendance, and of their still taking part given it.

    The forward algorithm, over the waves.
    """
    inside, outside = np.ones(came.shape[1]), np.zeros(came.shape[1])
    for wave, gap in enumerate(np.diff(times)):
        reluctance = np.exp(logs[2] * risk[wave])
        stays = inside * np.exp(-np.exp(logs[1]) * gap * reluctance)
        outside += inside - stays
        comes = 1 / (1 + np.exp(logs[0]) * reluctance)
        inside = stays * np.where(due[wave], np.where(came[wave], comes, 1 - comes), 1)
        outside[came[wave] & due[wave]] = 0
    total = inside + outside + 1e-300
    return total, inside / total
