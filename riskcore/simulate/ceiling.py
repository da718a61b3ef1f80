"""The best that any schedule and model could do: risk given the hidden truth at the landmark."""

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.core.cohort import COMPETING, EVENT
from riskcore.simulate.cohorts import Truth
from riskcore.simulate.hazard import step_hazards


def true_risk(truth: Truth, landmark: float, horizon: float, *, foresight: bool = False) -> Floats:
    """Everyone's risk within the horizon, knowing their true values up to the landmark.

    Later values are set to their expectations. That leaves the level of risk a little low, but
    hardly touches its order, which is all that the AUC reads. With `foresight` they are taken as
    they turn out, which gives each person's exact chance of the event.
    """
    world = truth.world
    now = int(world.step_at(landmark))
    last = max(now, int(world.step_at(landmark + horizon - 1e-6)))
    path, forecast_sd = (truth.path[: last + 1], None) if foresight else _forecast(truth, now, last)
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


def _forecast(truth: Truth, now: int, last: int) -> tuple[Floats, Floats]:
    """The path with expectations after step `now`, and their standard deviations."""
    process = truth.world.process
    level = truth.level[: truth.path.shape[1]] + process.progress(last + 1)[now:]
    left = process.carried ** np.arange(last + 1 - now)[:, None]
    path = truth.path[: last + 1].copy()
    path[now:] = level + left[:, :, None] * (path[now] - level[0])
    forecast_sd = np.zeros(path.shape[:2])
    forecast_sd[now:] = np.sqrt(np.diag(process.drift_covariance) * (1 - left**2))
    return path, forecast_sd
