"""What the tests of the develop analysis share."""

import numpy as np
import pandas as pd

import riskcore
from riskcore.analyses.develop import report
from riskcore.analyses.develop.report.common import model_of
from riskcore.io import CohortSpec, from_frames
from tests.support import gbsg

FIVE = ("age", "grade", "lognodes", "logpgr", "hormon")
YEARS_5 = 1825 / 365.25


def cohort(frame, fixed, **roles):
    outcome = {"end_time": "time", "status": "status", "event_codes": (1,)}
    return from_frames(CohortSpec(fixed=tuple(fixed), **outcome | roles), frame)


def breast(fixed=FIVE, frame=None, **roles):
    frame = gbsg() if frame is None else frame
    return cohort(frame, fixed, end_time="rfstime", time_unit="days", **roles)


def run(data, horizon=YEARS_5, **settings):
    """Without the bootstrap, unless `replicates` is given."""
    validation = "bootstrap" if "replicates" in settings else "apparent"
    evaluation = {"horizon": horizon, "validation": validation} | settings.pop("evaluation", {})
    return riskcore.run({"analysis": "develop", "evaluation": evaluation, **settings}, data)


def validate(built, data):
    return run(data, None, saved_model=report.files(built)["model.json"])


def metric(result, name, column="estimate"):
    return result["metrics"].query("metric == @name")[column].iloc[0]


def coefficients(result, column="estimate"):
    return result["coefficients"].set_index("term")[column]


def risks(result, frame, stratum=None):
    model = model_of(result)
    people = frame.to_dict("records")
    return np.array([model.predict(p, str(p[stratum]) if stratum else "everyone") for p in people])


def points_from(bands, values):
    """As a reader would look them up in the printed rows."""
    lows = [-np.inf if v.startswith(("under", "any")) else float(v.split()[0]) for v in bands.value]
    return bands.points.to_numpy()[np.searchsorted(lows, values, side="right") - 1]


def simulated(n, seed=0, effects=(0.7, 0.4, 0)):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, len(effects)))).add_prefix("x")
    onset = rng.exponential(12 * np.exp(-frame.to_numpy() @ effects))
    end = rng.uniform(2, 12, n)
    return frame.assign(time=np.minimum(onset, end), status=1 * (onset < end))


def competing(n, seed=0):
    """x0 raises both hazards and x1 only the event's, which grows with time while the other's is
    constant."""
    rng = np.random.default_rng(seed)
    x0, x1 = rng.normal(size=(2, n))
    onset = 9 * np.sqrt(rng.exponential(size=n) / np.exp(0.5 * x0 + 0.6 * x1))
    times = np.array([rng.uniform(2, 14, n), onset, rng.exponential(8 / np.exp(0.8 * x0))])
    return pd.DataFrame({"x0": x0, "x1": x1, "time": times.min(0), "status": times.argmin(0)})
