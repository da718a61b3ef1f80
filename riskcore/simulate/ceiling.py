"""The best that any schedule and model could do: risk given the hidden truth at the landmark."""

import numpy as np
from numpy.random import Generator

from riskcore.core.arrays import Floats
from riskcore.core.cohort import COMPETING, EVENT, SAME_TIME
from riskcore.simulate.cohorts import Truth
from riskcore.simulate.hazard import step_hazards


def ceiling_risk(truth: Truth, landmark: float, horizon: float, rng: Generator) -> Floats:
    """Everyone's risk within the horizon, knowing their true values up to the landmark.

    Later values are set to their expectations. That leaves the level of risk a little low, but
    hardly touches its order, which is all that the AUC reads.
    """
    last = _steps(truth, landmark, horizon)[1]
    return _risk(truth, landmark, horizon, *_forecast(truth, landmark, last, rng))


def true_chance(truth: Truth, landmark: float, horizon: float) -> Floats:
    """Each person's exact chance of the event, with later values as they turn out."""
    last = _steps(truth, landmark, horizon)[1]
    return _risk(truth, landmark, horizon, truth.path[: last + 1], None)


def _steps(truth: Truth, landmark: float, horizon: float) -> tuple[int, int]:
    now = int(truth.world.step_at(landmark))
    return now, max(now, int(truth.world.step_at(landmark + horizon - 1e-6)))


def _risk(
    truth: Truth, landmark: float, horizon: float, path: Floats, forecast_sd: Floats | None
) -> Floats:
    world, (now, last) = truth.world, _steps(truth, landmark, horizon)
    edges = world.edges[now : last + 2].clip(landmark, landmark + horizon)
    hazards = {
        cause: step_hazards(
            baseline,
            world.hazard_ratios(truth.level, path, truth.age, cause, forecast_sd, now),
            truth.age,
            edges,
        )
        for cause, baseline in world.baselines.items()
    }
    if COMPETING not in hazards:
        return -np.expm1(-hazards[EVENT].sum(axis=0))
    both = hazards[EVENT] + hazards[COMPETING]
    gone = -np.expm1(-both.cumsum(axis=0))
    share = np.divide(hazards[EVENT], both, out=np.zeros_like(both), where=both > 0)
    return (np.diff(gone, axis=0, prepend=0) * share).sum(axis=0)


def _forecast(truth: Truth, landmark: float, last: int, rng: Generator) -> tuple[Floats, Floats]:
    """The path with expectations after the landmark, and their standard deviations."""
    process, scenario = truth.world.process, truth.world.scenario
    values, (place,) = truth.at(np.array([landmark]), rng)
    now = float(place if scenario.step else landmark / scenario.time_step)
    ahead = int(now + SAME_TIME) + 1
    level = truth.level[: truth.path.shape[1]]
    drift = values[place] - level - now * process.progression[:, None]
    left = process.carried ** (np.arange(ahead, last + 1) - now)[:, None]
    path = truth.path[: last + 1].copy()
    path[ahead:] = level + process.progress(last + 1)[ahead:] + left[:, :, None] * drift
    forecast_sd = np.zeros(path.shape[:2])
    forecast_sd[ahead:] = np.sqrt(np.diag(process.drift_covariance) * (1 - left**2))
    return path, forecast_sd
